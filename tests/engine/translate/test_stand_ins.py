"""What an engine that cannot be made to copy is shown in place of protected spans."""

import pytest

from tests.engine.translate.engines import translator_of


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("%d files were deleted", "17 files were deleted"),
        ("{name} has {count} new messages", "X1 has 17 new messages"),
        ("%lu files of 17 users", "23 files of 17 users"),
        ("%s files in line %d", "X1 files in line X2"),
    ],
)
def test_a_placeholder_that_counts_is_shown_as_a_number(source, shown):
    seen = []
    translator = translator_of(lambda text: seen.append(text) or text, ("en", "de"))
    assert translator.translate(source) == source
    assert seen == [shown]


def test_a_term_that_was_not_chosen_is_shown_in_the_target_language():
    outputs = {
        "The folder is empty.": "Der Ordner ist leer.",
        "The Mappe is empty.": "Die Mappe ist leer.",
    }
    translator = translator_of(outputs.__getitem__, ("en", "de"))
    translator = translator.with_terms(glossary={"folder": "Mappe"})
    assert translator.translate("The folder is empty.") == "Die Mappe ist leer."
