import pytest

from topoglot.text.conventions import localised, with_paired_quotes


@pytest.mark.parametrize(
    ("languages", "copied", "expected"),
    [
        ("fr en", "43,8 % 0,001 1,5-2,5mg 2-2,5", "43.8 % 0.001 1.5-2.5mg 2-2.5"),
        ("de en-GB", "1.000 12.345,67", "1,000 12,345.67"),
        ("de en", "4.4 0.001 1.2.2003 1,2,3 10.100.100.1 3. 12:30 1,5@a.example", None),
        ("en de", "0.5 1,000 2.5 % $ 1.25", "0,5 1.000 2,5 % $ 1,25"),
        ("en de", "section 4.4 of 3.11", None),
        ("de fr", "1,5", None),
        ("en de-CH", "0.5", None),
    ],
)
def test_copied_numbers_get_the_marks_of_the_target_language(languages, copied, expected):
    words = copied.split()
    assert localised(words, words, languages.split()) == (expected or copied).split()


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("1,000 men", None),  # The table has translated it already.
        ("A acute case of a unusual or a early one", "An acute case of an unusual or an early one"),
        ("a european , a one-off , a unit , a unanimous use , point a and type A ink a", None),
        ("Callie' 's", "Callie 's"),
    ],
)
def test_english_words_fit_their_neighbours(words, expected):
    assert localised(words.split(), ["1.000"], ("de", "en")) == (expected or words).split()


def test_a_quotation_ends_with_the_mark_that_opened_it():
    assert with_paired_quotes(['"', "yes", "'"]) == ['"', "yes", '"']
    for words in (['"', "the", "boys", "'", "car"], ["'", "yes", "'", '"']):
        assert with_paired_quotes(words) == words
