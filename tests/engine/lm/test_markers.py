import pytest

from topoglot import lm
from topoglot.lm.preparation.reading import read_text
from topoglot.text.documents.settings import ReadSettings
from topoglot.text.tokenizer import Tokenizer

LINES = ["the fox ran", "the dog sat", "", "a fox sat"]


def sentences_of(tmp_path, text):
    (tmp_path / "text.txt").write_bytes(text.encode())
    paths, spill = [tmp_path / "text.txt"], tmp_path / "spill"
    corpus = read_text(paths, Tokenizer.whitespace(), ReadSettings(), spill)
    return [" ".join(corpus.words(index)) for index in range(corpus.n_sentences)]


@pytest.mark.parametrize(
    "form",
    ["<s> {} </s>\n", " <S>\t{}\t</S> \r\n", "<s> {} </s> (speaker_1)\n", "<s>\xa0{}\xa0</s>\n"],
)
def test_wrapped_lines_give_the_bare_text(tmp_path, caplog, form):
    wrapped = [form.format(line) for line in LINES]
    assert sentences_of(tmp_path, "\ufeff" + "".join(wrapped)) == LINES
    assert "off 4 line(s) of text.txt" in caplog.text
    model = lm.train(wrapped, 2)
    assert model.vocabulary == lm.train(LINES, 2).vocabulary
    assert model.score(wrapped).tolist() == model.score(LINES).tolist()


def test_wrapped_lists_of_words():
    assert lm.train([["<s>", "a", "</s>"]], 2).vocabulary.words()[3:] == ["a"]


def test_markers_inside_text_stay_words(tmp_path, caplog):
    lines = ["old <s> price </s> <unk>", "<s> 9 </s> or <s> 8 </s>", "now 7"]
    escaped = [line.replace("<", "&lt;").replace(">", "&gt;") for line in lines]
    assert sentences_of(tmp_path, "\n".join(lines)) == escaped
    assert not caplog.text


@pytest.mark.parametrize("form", ["{} </s>\n", "<s> {}\n", "<s>{}</s>\n"])
def test_other_markers_on_most_lines_get_a_warning(tmp_path, caplog, form):
    sentences_of(tmp_path, "".join(map(form.format, LINES)))
    assert "count as words" in caplog.text
