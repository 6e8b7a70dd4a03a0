import pytest

from topoglot.text.conventions import fitted_to_neighbours, with_paired_quotes


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("A acute case of a unusual or a early one", "An acute case of an unusual or an early one"),
        ("a european , a one-off , a unit , a unanimous use , point a and type A ink a", None),
        ("Callie' 's", "Callie 's"),
    ],
)
def test_english_words_fit_their_neighbours(words, expected):
    assert fitted_to_neighbours(words.split(), "en") == (expected or words).split()


def test_a_quotation_ends_with_the_mark_that_opened_it():
    assert with_paired_quotes(['"', "yes", "'"]) == ['"', "yes", '"']
    for words in (['"', "the", "boys", "'", "car"], ["'", "yes", "'", '"']):
        assert with_paired_quotes(words) == words
