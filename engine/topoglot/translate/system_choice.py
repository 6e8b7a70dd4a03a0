"""Chooses among systems that were tuned on different domains, from the source text alone."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from topoglot import arrayfile
from topoglot.adapt.settings import TranslationSettings
from topoglot.errors import InputError
from topoglot.mt import system as systems
from topoglot.mt.profiles import TUNED_ON, buckets_of, unpack
from topoglot.text.languages import primary_code
from topoglot.translate.translator import Translator

_SMOOTHING = 0.3  # The share of all systems' text in each one's word distribution.


class SystemSelector:
    """Gives each document to the system whose development set it most resembles.

    The methods are those of Mavroeidis (2007): the lowest source-side perplexity, or naive Bayes.
    Both rest on the profiles of those sets. The second counts a repeated word only once.
    """

    def __init__(self, translators: Mapping[str, Translator], settings: TranslationSettings):
        self._names, self._settings = list(translators), settings
        first = translators[self._names[0]].system
        self._tokenizer = first.source_tokenizer
        profiles = []
        for name, system in ((name, t.system) for name, t in translators.items()):
            same_input = (
                system.source_tokenizer.without_region() == self._tokenizer.without_region()
            )
            if not same_input or primary_code(system.target_language) != primary_code(
                first.target_language
            ):
                cause = f"its languages or tokenising differ from those of {self._names[0]}"
                raise InputError(cause, "give systems for the same kind of text", name)
            if TUNED_ON not in system.meta:
                cause = "this system was never tuned, so it has no domain to be chosen for"
                raise InputError(cause, "run `topoglot tune` on text of its domain", name)
            manifest = Path(system.folder or "", systems.MANIFEST_FILE)
            with arrayfile.checking(manifest, systems.FORMAT):
                profiles.append(unpack(system.meta[TUNED_ON]))
        counts = np.column_stack([*profiles, np.sum(profiles, axis=0)])
        shares = counts / counts.sum(axis=0).clip(1)
        smoothed = (1 - _SMOOTHING) * shares[:, :-1] + _SMOOTHING * shares[:, -1:]
        self._log_probs = np.log(np.where(smoothed > 0, smoothed, 1))

    def choose(self, lines: Sequence[str]) -> str:
        """The name of the best system; the first if no word is known."""
        buckets = buckets_of(self._tokenizer.encode(lines))
        if self._settings.choose == "bayes":
            buckets = np.unique(buckets)
        return self._names[self._log_probs[buckets].sum(axis=0).argmax()]
