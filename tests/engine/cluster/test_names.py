"""The texts here are model-written."""

import numpy as np

from topoglot.cluster.names import Namer
from topoglot.text import Tokenizer

OTHER = "The kernel driver opens the device. A kernel has a driver for each device."


def namer(texts, language="en"):
    return Namer(Tokenizer(language).encode_documents(texts), language)


def name_against_other(texts, language="en"):
    ids = np.repeat([1, 7], len(texts))
    return namer([*texts, *[OTHER] * len(texts)], language).describe(ids)[1].name.split(", ")


def test_a_name_is_of_content_words_that_most_documents_share():
    text = "I don't sell &amp; it's a bit of grain, wheat or barley. Barley, wheat and grain don't."
    assert set(name_against_other([text] * 9 + ["Bursty " * 99])) == {"grain", "wheat", "barley"}


def test_forms_of_a_word_count_once():
    name = name_against_other(["Recipes, recipe, recipes, recipe; soup, soup; oven."] * 8)
    assert [word.rstrip("s") for word in name] == ["recipe", "soup", "oven"]


def test_a_word_comes_with_the_phrase_that_it_mostly_stands_in():
    texts = [f"{i} real estate {i} mortgage {i} real estate {i} tenant" for i in range(8)]
    assert name_against_other(texts) == ["real estate", "mortgage", "tenant"]
    texts = [f"{i} EU-Kommission {i} Haushalt {i} EU-Kommission" for i in range(8)]
    assert "kommission" in name_against_other(texts, "de")[0]


def test_groups_of_like_documents_get_different_names():
    texts = ["apple, pear, plum, fig, lime"] * 10 + [OTHER] * 10
    found = namer(texts).describe(np.repeat([1, 2, 3, 4], 5), np.repeat([1, 2], 10))
    assert len({description.name for description in found.values()}) == 4


def test_groups_without_words_are_unnamed_and_empty_units_have_no_terms():
    found = namer(["7 !", "", OTHER])
    assert found.describe(np.array([1, 1, 2]))[1] == ("unnamed", ())
    terms = found.unit_terms(np.array([0, 0, 2]), 3)
    assert terms[:2] == [(), ()] and set(terms[2][:3]) == {"kernel", "driver", "device"}


def test_a_lone_group_is_not_named_by_stop_words():
    texts = [f"The {word} and the {word}, and that." for word in ("oven", "soup", "rice")] * 9
    (found,) = namer([*texts, *["The one and that."] * 300]).describe(np.ones(327)).values()
    assert set(found.name.split(", ")) == {"oven", "soup", "rice"}
