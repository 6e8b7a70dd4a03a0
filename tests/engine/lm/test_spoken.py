import pytest

from topoglot import lm
from topoglot.errors import InputError
from topoglot.lm.preparation.tokenizer import tokenizer_from_json
from topoglot.lm.preparation.vocabularies import read_word_list

CAPITALS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ'"


@pytest.mark.parametrize(
    ("language", "written", "said"),
    [
        ("en", "Dr. O'Neil's patients' dose doesn’t, no!", "dr o'neil's patients dose doesn't no"),
        ("en", "A 'well-known' and/or U.S. R&D", "a well known and or u s r and d"),
        (
            "en",
            "2.50mg (5%) of 1,024",
            "two point five zero mg five percent of one thousand twenty four",
        ),
        (
            "en",
            "The 1990s, 2019 and the 21st",
            "the nineteen nineties twenty nineteen and the twenty first",
        ),
        (
            "en",
            "$1.5 million, not 3 € or $ ls",
            "one point five million dollars not three euros or ls",
        ),
        ("en", "COVID-19 at 007", "covid nineteen at zero zero seven"),
        ("en", "See http://a.org/b, a@b.org, <b>max_len</b> &nbsp; now", "see now"),
        ("en", "... $", ""),
        ("en", "9" * 5000, ""),
        (
            "fr",
            "L'homme d'aujourd'hui a 1 000,5 €",
            "l'homme d'aujourd'hui a mille virgule cinq euros",
        ),
        ("de", "Die EU-Kommission gibt's am 3. Mai", "die eu kommission gibt's am dritte mai"),
        ("hi", "हिन्दी भाषा, 5", "हिन्दी भाषा पाँच"),
        ("xx", "abc 5 %", "abc"),
    ],
)
def test_text_is_said(language, written, said):
    assert " ".join(lm.UnitTokenizer(language, spoken=True).tokenize(written)) == said


@pytest.mark.parametrize(
    ("language", "alphabet", "written", "said"),
    [
        ("en", CAPITALS + "| ", "It's a naïve χ2 Straße", "IT'S A NAIVE TWO STRASSE"),
        ("en", "abcdefghijklmnopqrstuvwxyz", "It's so-so", "its so so"),
        ("fr", "abcdefghijklmnopqrstuvwxyzé-", "L'été là-bas", "l été la-bas"),
    ],
)
def test_words_are_spelt_in_the_alphabet(language, alphabet, written, said):
    tokenizer = lm.UnitTokenizer(language, alphabet=alphabet)
    assert " ".join(tokenizer.tokenize(written)) == said
    assert tokenizer_from_json(tokenizer.to_json()) == tokenizer


def test_no_rule_reaches_across_sentences():
    tokenizer = lm.UnitTokenizer("fr", pretokenized=True, spoken=True)
    corpus = tokenizer.encode(["l'", "eau $", "5", "100 eau", "'s", ""])
    said = [["l"], ["eau"], ["cinq"], ["cent", "eau"], ["s"], []]
    assert [corpus.words(i) for i in range(corpus.n_sentences)] == said
    assert sorted(corpus.vocabulary.words()[3:]) == ["cent", "cinq", "eau", "l", "s"]


@pytest.mark.parametrize("alphabet", ["en", "vocab.json", "models/wav2vec2/alphabet", "0123456789"])
def test_what_is_no_alphabet_is_refused(alphabet):
    with pytest.raises(InputError, match="not an alphabet"):
        lm.UnitTokenizer(alphabet=alphabet)


def test_a_lexicon_is_spelt_as_the_text_is(tmp_path):
    (tmp_path / "lexicon").write_text("<s> SIL\nNaïve N AY IY V\ndoesn't D AH Z\nwell-known W\n")
    words = read_word_list(tmp_path / "lexicon", lm.UnitTokenizer(alphabet=CAPITALS)).words()
    assert words[3:] == ["NAIVE", "DOESN'T", "WELL", "KNOWN"]
