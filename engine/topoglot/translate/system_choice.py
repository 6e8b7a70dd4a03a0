"""Chooses among systems that were tuned on different domains, from the source text alone."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

import topoglot
from topoglot.adapt.domain import from_excerpt
from topoglot.adapt.settings import TUNED_ON, TranslationSettings
from topoglot.atlas.routing import Evidence
from topoglot.errors import InputError
from topoglot.lm.mixture_weights import nearest_model
from topoglot.text.corpus import Corpus
from topoglot.text.languages import primary_code
from topoglot.text.vocabulary import UNK
from topoglot.translate.progress import translate_each
from topoglot.translate.streams import Translated, Window
from topoglot.translate.translator import Translator

_ORDER = 3
_SMOOTHING = 0.1  # The share of all systems' text in each one's word distribution.

# From source text to each known token's probability under each system, and under all of them.
_Classifier = Callable[[Corpus], NDArray[np.floating]]


class SystemSelector:
    """Gives each document to the system whose development set it most resembles.

    The methods are those of Mavroeidis (2007): the lowest source-side perplexity, or naive Bayes.
    """

    def __init__(self, translators: Mapping[str, Translator], settings: TranslationSettings):
        self.translators, self._settings = dict(translators), settings
        self._names = list(translators)
        if len(translators) == 1:
            return
        first = translators[self._names[0]].system
        self._tokenizer = first.source_tokenizer
        texts = []
        for name, system in ((name, t.system) for name, t in translators.items()):
            same_input = (
                system.source_tokenizer.without_region() == self._tokenizer.without_region()
            )
            if not same_input or primary_code(system.target_language) != primary_code(
                first.target_language
            ):
                cause = f"its languages or tokenising differ from those of {self._names[0]}"
                raise InputError(cause, "give systems for the same kind of text", name)
            if not (text := str(system.meta.get(TUNED_ON, "")).strip()):
                cause = "this system was never tuned, so it has no domain to be chosen for"
                raise InputError(cause, "run `topoglot tune` on text of its domain", name)
            texts.append(from_excerpt(text))
        self._classify = _naive_bayes(texts) if settings.choose == "bayes" else _perplexity(texts)

    def choose(self, lines: Sequence[str]) -> str:
        """The name of the best system; the first if no word is known."""
        rows = self._classify(self._tokenizer.encode(lines))
        return self._names[nearest_model(rows, len(self._names)) % len(self._names)]

    def translate_windows(self, windows: Sequence[Window]) -> list[Translated]:
        """Translate windows of any documents, in parallel."""

        def translate(window: Window) -> Translated:
            name = self.choose(window.lines) if len(self._names) > 1 else None
            translator = self.translators[name or self._names[0]]
            passages = translator.translate_window(window.lines, self._settings)
            return window, [replace(passage, system=name) for passage in passages]

        return translate_each(translate, windows)


def _perplexity(texts: list[Corpus]) -> _Classifier:
    model = topoglot.lm.train_mixture(texts, _ORDER)
    return lambda source: Evidence.of(model, source).probabilities


def _naive_bayes(texts: list[Corpus]) -> _Classifier:
    whole = Corpus.concatenate(texts)
    counts = [whole.take_documents([i]).counts() for i in range(len(texts))]
    table = np.column_stack([*counts, whole.counts()]).astype(np.float64)
    table /= table.sum(axis=0)
    table = (1 - _SMOOTHING) * table + _SMOOTHING * table[:, -1:]

    def classify(source: Corpus) -> NDArray[np.floating]:
        tokens = source.recoded(whole.vocabulary).tokens
        return table[tokens[tokens != UNK]]

    return classify
