import pytest

from topoglot.errors import InputError
from topoglot.lm.preparation.reading import collect, text_pieces
from topoglot.lm.preparation.tokenizer import UnitTokenizer, tokenizer_from_json
from topoglot.text.documents import ReadSettings
from topoglot.text.tokenizer import Tokenizer


@pytest.mark.parametrize(
    ("step", "line", "tokens"),
    [
        ("invisible", "Ge\u00adfahr a\x07b \u200b \ufeffc", "Gefahr ab c"),
        (
            "encoding",
            "fÃ¼r u\u0308ber GrÃ¶ÃŸe â€žsoâ€œ SÃO Ångström",
            "für über Größe „so“ SÃO Ångström",
        ),
        (
            "split-words",
            "Bewaff- net Ein- und Ausgang Nord- Süd a - b",
            "Bewaffnet Ein- und Ausgang Nord- Süd a - b",
        ),
        (
            "leading-punctuation",
            "-Haus ...und -5 ... 's 'll @-@ &amp;",
            "Haus und -5 ... 's 'll @-@ &amp;",
        ),
        ("repeats", "der der der Hund ! ! 1 1 der", "der Hund ! ! 1 1 der"),
        ("long-tokens", f"{'a' * 49} {'b' * 50} c", f"{'a' * 49} c"),
        ("numbers", "12 -1,000.5 B12 3.", "@card @card B12 3."),
        (
            "dates",
            "12.03.2020 2020-03-12 3/4/99 1.2.3 10.000.000",
            "@date @date @date 1.2.3 10.000.000",
        ),
    ],
)
def test_cleaning_steps(step, line, tokens):
    tokenizer = UnitTokenizer(lowercase=False, pretokenized=True, cleaning=[step])
    corpus = tokenizer.encode([line, "", line])
    assert [corpus.words(index) for index in range(3)] == [tokens.split(), [], tokens.split()]
    assert tokenizer.encode_documents([line]).words(0) == tokens.split()


def test_characters():
    corpus = UnitTokenizer(units="character").encode(["Größe, 1", "", "a"])
    assert ["".join(corpus.words(index)) for index in range(3)] == ["größe▁,▁1", "", "a"]
    assert len(corpus.tokens) == 10


def test_settings_survive_json():
    for tokenizer in (Tokenizer("de"), UnitTokenizer(units="character", cleaning=["noise"])):
        assert tokenizer_from_json(tokenizer.to_json()) == tokenizer
    with pytest.raises(InputError, match="no cleaning step 'soap'"):
        UnitTokenizer(cleaning=["soap"])


@pytest.mark.parametrize("ending", ["", "\n", "\n\n"])
@pytest.mark.parametrize("size", [1, 7, 30])
def test_the_size_of_the_pieces_does_not_change_the_text(tmp_path, size, ending):
    (path := tmp_path / "text").write_text(
        "A b, c.\n\nlonger than a piece\r\nb a\n" * 3 + "z" + ending
    )
    whole, cut = (
        collect(text_pieces([path], Tokenizer(), ReadSettings(), n), tmp_path / str(n))
        for n in (1000, size)
    )
    assert cut.vocabulary.words() == whole.vocabulary.words()
    assert cut.tokens.tolist() == whole.tokens.tolist()
    assert cut.sentence_offsets.tolist() == whole.sentence_offsets.tolist()
