"""A system and an atlas, as the features that the decoder sees."""

from __future__ import annotations

from collections.abc import Callable, Container
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from topoglot.adapt.cluster_scores import (
    MIXED_TABLE,
    STARTING_WEIGHTS,
    cluster_options,
    mixed_scores,
)
from topoglot.adapt.domain import Domain
from topoglot.adapt.settings import ClusterUse, Mode, resolve_mode
from topoglot.errors import InputError
from topoglot.mt.decoder import Mixture, Options, Translations, collect_options
from topoglot.mt.decoder.decoding import Decoder
from topoglot.mt.decoder.settings import SearchSettings
from topoglot.mt.features import Weights, lm_feature
from topoglot.mt.hyphens import lone_joiners
from topoglot.mt.profiles import N_BUCKETS, Profile, buckets_of_words
from topoglot.mt.system import System
from topoglot.mt.unknown.mining import TERMS, TermMiner, guess_weights
from topoglot.mt.verbatim import unfaithful
from topoglot.mt.words import word_counts
from topoglot.runtime import parallel_map
from topoglot.text.corpus import Corpus
from topoglot.text.languages import language
from topoglot.text.tokenizer import Tokenizer

if TYPE_CHECKING:
    from topoglot.atlas import Atlas

DOMAIN_LM = "DomainLM0"  # The natural-log probability from the atlas, as the mode chooses.
CLUSTER_LM = "ClusterLM0"  # This is the same from the nearest cluster of the parallel text.
# The system's own LM minus the atlas's, times how unusually well the former explains the draft.
# It moves weight to the own LM for text like the training data, which the atlas may lack.
FAMILIARITY = "Familiarity0"

_OWN_LM = lm_feature(0)
# A draft owes this share to the system's LM merely because that model chose its words.
_USUAL_FAMILIARITY = 0.35
_LEAST_SHARE = 0.2
# A text of so many tokens has unknown words, so another thread may make the guesser in advance.
_SURELY_UNKNOWN = 2000
_DRAFT = SearchSettings(pop_limit=10, distortion_limit=0, table_limit=5)


class Models:
    def __init__(self, system: System, atlas: Atlas | None = None) -> None:
        if atlas is not None:
            _check_match(system, atlas)
        self.system, self.atlas = system, atlas
        self._own_miner = TermMiner(system)
        self._miner = TermMiner(system, atlas.mixture.vocabulary) if atlas else self._own_miner

    @cached_property
    def training_profile(self) -> Profile:
        """The profile of the source side of the first table's training text."""
        vocabulary = self.system.tables[0].source_vocabulary
        counts = word_counts(self.system, vocabulary)
        return np.bincount(buckets_of_words(vocabulary.words()), counts, N_BUCKETS).astype(np.int64)

    def mode(self, adapt: Mode | None) -> Mode:
        """The mode to use for a request, if these models allow it."""
        return resolve_mode(adapt, self.atlas is not None, self.system.clusters is not None)

    def uses_clusters(self, mode: Mode) -> bool:
        """Whether the mode adapts to the clusters of the system's own parallel text."""
        wanted = mode == "mix" or (mode == "nearest" and self.atlas is None)
        return wanted and self.system.clusters is not None

    def _guesses(self, mode: Mode) -> bool:
        """Whether unknown words are guessed at. Tokenised text is by default left to the tables."""
        as_moses = self.system.source_tokenizer.pretokenized and self.system.dictionary is None
        return mode != "none" or not as_moses

    def _use(self, mode: Mode, models: Literal["tables", "lms"]) -> ClusterUse:
        """Whether a mode has the general `models`, the clusters' in their place, or both."""
        if not self.uses_clusters(mode):
            return "general"
        if mode == "mix":
            return "both" if models == "tables" else "general" if self.atlas else "cluster"
        use = self.system.meta.get(f"nearest_{models}", "both")
        if use not in get_args(ClusterUse):
            fix = f"use one of {', '.join(get_args(ClusterUse))}"
            raise InputError(f"nearest_{models} is {use!r}", fix, self.system.folder)
        return use

    def added_features(self, mode: Mode) -> dict[str, tuple[float, ...]]:
        """The features that `mode` adds to the system's own, with weights to start from."""
        added: dict[str, tuple[float, ...]] = {}
        own = sum(self.system.weights[name][0] for name in self.system.lm_features)
        if mode != "none" and self.atlas is not None:
            added[DOMAIN_LM] = (self.atlas_share(mode) * own,)
        if self._use(mode, "tables") == "both":
            added[MIXED_TABLE] = STARTING_WEIGHTS
        if self._use(mode, "lms") == "both":
            added[CLUSTER_LM] = (0.1,)
        if self._guesses(mode):
            added[TERMS] = guess_weights(self.system)
        if mode == "mix" and self.atlas is not None:
            added[FAMILIARITY] = (own / 2,)
        if self.system.dictionary is not None:
            from topoglot.mt.dictionary.options import dictionary_weights

            added |= dictionary_weights(self.system)
        return added

    def atlas_share(self, mode: Mode) -> float:
        """The atlas's part of the language models' weight before tuning, by the roots of sizes."""
        assert self.atlas is not None
        ours = sum(model.unpruned_ngrams for model in self.system.language_models)
        theirs = self.atlas.mixture.unpruned_ngrams / (
            len(self.atlas.cluster_ids) if mode == "nearest" else 1
        )
        return float(np.clip(1 / (1 + np.sqrt(ours / theirs)), _LEAST_SHARE, 1 - _LEAST_SHARE))

    def options(
        self, sentences: Corpus, mode: Mode = "none", names: Container[str] = ()
    ) -> Options:
        """Return the known translations, and guesses at the unknown words other than `names`."""
        if not self._guesses(mode):
            return self._known(sentences)
        miner = self._own_miner if mode == "none" else self._miner
        steps: list[Callable[[], Any]] = [partial(self._known, sentences)]
        if len(sentences.tokens) >= _SURELY_UNKNOWN:
            steps.append(miner.guesser)
        return miner.extend(parallel_map(lambda step: step(), steps)[0], names)

    def _known(self, sentences: Corpus) -> Options:
        """What the tables offer. Tokenised text gets all of it, as it would from Moses."""
        if self.system.dictionary is None:
            options = collect_options(self.system.tables, sentences)
        else:
            from topoglot.mt.dictionary.options import options_with_terms

            options = options_with_terms(self.system, sentences)
        if self.system.source_tokenizer.pretokenized:
            return options
        dropped, emptied = unfaithful(options, self.system.languages), np.empty(0, np.int64)
        if not language(self.system.target_language).splits_hyphens:
            emptied, others = lone_joiners(options)
            dropped[others] = True
        return options.without(dropped, emptied) if dropped.any() or len(emptied) else options

    def draft(self, options: Options) -> Corpus:
        """A quick translation, good enough to tell the domain from."""
        return self.decode(options, "none", Domain(), self._draft_weights, _DRAFT).text

    @cached_property
    def _draft_weights(self) -> Weights:
        weights = self.system.weights.updated(self.added_features("none"))
        return weights.updated({TERMS: guess_weights(self.system)})

    def adapted(self, options: Options, mode: Mode, domain: Domain) -> Options:
        """Return the options with the scores that depend on the domain."""
        use, weights = self._use(mode, "tables"), domain.training
        if use == "general" or weights is None:
            return options
        if use == "both":
            return options.with_scores({MIXED_TABLE: mixed_scores(self.system, options, weights)})
        return (
            options
            if weights[-1]
            else cluster_options(self.system, options, weights.argmax().item())
        )

    def decode(
        self, options: Options, mode: Mode, domain: Domain, weights: Weights, search: SearchSettings
    ) -> Translations:
        """Translate all the sentences with a `decoder`."""
        decoder = self.decoder(options, mode, domain, weights, search)
        return decoder.translate(0, options.source.n_sentences)

    def decoder(
        self, options: Options, mode: Mode, domain: Domain, weights: Weights, search: SearchSettings
    ) -> Decoder:
        """Return what translates options that were `adapted` to the domain.

        `FAMILIARITY` goes into the weights of the two models; `features` gives it back.
        """
        if domain.familiarity is not None:
            moved = weights[FAMILIARITY][0] * (domain.familiarity[0] - _USUAL_FAMILIARITY)
            own, atlas = weights[_OWN_LM][0] + moved, weights[DOMAIN_LM][0] - moved
            weights = weights.without(FAMILIARITY).updated({_OWN_LM: [own], DOMAIN_LM: [atlas]})
        models = {name: Mixture(model) for name, model in self.system.lm_features.items()}
        if domain.atlas is not None and self.atlas is not None:
            models[DOMAIN_LM] = Mixture(self.atlas.mixture, domain.atlas)
        if (use := self._use(mode, "lms")) != "general":
            name = CLUSTER_LM if use == "both" else _OWN_LM
            models[name] = Mixture(self.system.language_models[0], domain.training)
        as_moses = self.system.source_tokenizer.pretokenized
        return Decoder(options, models, weights, search, shortcuts=not as_moses)


def features(found: Translations, domain: Domain, weights: Weights) -> NDArray[np.float64]:
    """The hypotheses' features, laid out like the `weights` that `Models.decode` was given."""
    values = {name: found.features[:, found.weights.columns(name)] for name in found.weights}
    if domain.familiarity is not None:
        share = domain.familiarity[0] - _USUAL_FAMILIARITY
        values[FAMILIARITY] = share * (values[_OWN_LM] - values[DOMAIN_LM])
    return np.hstack([values[name] for name in weights])


def _check_match(system: System, atlas: Atlas) -> None:
    ours, theirs = system.target_tokenizer.without_region(), atlas.tokenizer.without_region()
    if ours.language != theirs.language:
        cause = f"the system translates into {ours.language}, but the atlas is in {theirs.language}"
        raise InputError(cause, f"give an atlas of text in {ours.language}", atlas.path)
    if ours != theirs:
        cause = f"the system's output is {_describe(ours)}, but the atlas is {_describe(theirs)}"
        raise InputError(cause, "build both with the same tokenising options", atlas.path)


def _describe(tokenizer: Tokenizer) -> str:
    split = "split at whitespace" if tokenizer.pretokenized else "tokenised by topoglot"
    if not tokenizer.segmenting:
        split += " 0.2.0"
    return f"{split} and {'lowercased' if tokenizer.lowercase else 'cased'}"
