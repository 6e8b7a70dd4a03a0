"""Finding a dictionary's phrases in tokenised text, in any inflection."""

from itertools import pairwise
from typing import NamedTuple

from topoglot.dictionary.index import Dictionary, Translation
from topoglot.text.corpus import Corpus
from topoglot.text.lemmas import forms_of, joined, lemmas_of


class Match(NamedTuple):
    words: tuple[str, ...]  # As in the text
    positions: list[int]  # In `Corpus.tokens`
    form: str
    key: str

    def translations(self, dictionary: Dictionary) -> list[Translation]:
        """Those of the phrase as it stands, if it is listed so; then those of its other forms."""
        exact, related = dictionary.translations([self.form, self.key])
        return [t for t in exact if t.source_form == self.form] + [
            t for t in related if t.source_form != self.form
        ]


def find_matches(dictionary: Dictionary, text: Corpus, longest: int) -> list[Match]:
    """Each distinct run of up to `longest` tokens that the dictionary lists."""
    words = text.vocabulary.words()
    forms, lemmas = forms_of(words), lemmas_of(words, dictionary.languages[0])
    # A word that no article mentions ends every run, which leaves few to look up.
    possible = [
        not lemma or "-" in word or len(articles) > 0 or held
        for word, lemma, articles, held in zip(
            words,
            lemmas,
            dictionary.source.articles(lemmas),
            dictionary.source.strings.ids(forms).astype(bool) | dictionary.source.holds(lemmas),
            strict=True,
        )
    ]
    longest = min(longest, 2 * dictionary.longest - 1)  # Hyphens may be tokens.
    tokens, runs = text.tokens.tolist(), dict[tuple[int, ...], list[int]]()
    for first, last in pairwise(text.sentence_offsets.tolist()):
        for start in range(first, last):
            for stop in range(start + 1, min(last, start + longest) + 1):
                if not (possible[tokens[stop - 1]] and forms[tokens[start]]):
                    break
                if forms[tokens[stop - 1]]:
                    runs.setdefault(tuple(tokens[start:stop]), []).append(start)
    run_forms = [joined(map(forms.__getitem__, run)) for run in runs]
    run_keys = [joined(map(lemmas.__getitem__, run)) for run in runs]
    held = dictionary.source.holds(run_forms) | dictionary.source.holds(run_keys)
    found = zip(runs.items(), run_forms, run_keys, held.tolist(), strict=True)
    return [
        Match(tuple(words[token] for token in run), positions, form, key)
        for (run, positions), form, key, listed in found
        if listed
    ]
