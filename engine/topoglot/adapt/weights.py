"""The feature weights of each mode, which a system keeps in its manifest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topoglot import arrayfile
from topoglot.adapt.domain import Domain
from topoglot.adapt.models import DOMAIN_LM, FAMILIARITY, Models
from topoglot.adapt.settings import Mode
from topoglot.lm.mixture_weights import fit_weights
from topoglot.mt import system as systems
from topoglot.mt.features import Weights
from topoglot.mt.profiles import Profile, buckets_of, pack, unpack
from topoglot.mt.system import System
from topoglot.mt.unknown.mining import TERMS
from topoglot.text.corpus import Corpus

_META_KEY = "tuned"
# A mode that was never tuned takes the weights of the first of these that was.
_STAND_INS = ("total", "mix", "nearest")
# An anchor that explains this share of a passage counts as much as the shared weights.
_ENOUGH = 0.2
# Over this range of familiarity, the system's own weights take over from the shared ones.
_FAMILIAR = (0.6, 0.95)
_FAMILIAR_ATLAS_SHARE = 0.2  # The atlas then keeps this share of the language models' weight.


@dataclass(frozen=True, eq=False)
class Anchor:
    """A document of the development set, and the weights that suit it."""

    profile: Profile  # This is of its source text.
    weights: Weights


@dataclass(frozen=True)
class ModeWeights:
    shared: Weights
    anchors: list[Anchor] = field(default_factory=list)

    @classmethod
    def of(cls, models: Models, mode: Mode) -> "ModeWeights":
        """Those tuned for `mode`; else another mode's; else the system's, its LM weight split."""
        system, key = models.system, _key(models, mode)
        tuned, added = system.meta.get(_META_KEY, {}), models.added_features(mode)
        base = system.weights
        with arrayfile.checking(Path(system.folder or "", systems.MANIFEST_FILE), systems.FORMAT):
            if mode != "none" and key in tuned:
                return cls._from_json(tuned[key])._fitted([*system.weights, *added], added)
            if DOMAIN_LM in added:
                rest = 1 - models.atlas_share(mode)
                lighter = {name: [rest * base[name][0]] for name in system.lm_features}
                others = [Weights.from_json(tuned[m]["shared"]) for m in _STAND_INS if m in tuned]
                base = others[0] if others else base.updated(lighter)
        names = [*system.weights, *added]
        return cls(Weights({name: base.get(name) or added[name] for name in names}))

    def stored_in(self, models: Models, mode: Mode) -> System:
        system = models.system
        if mode == "none":
            guessing = self.shared.get(TERMS, ())
            return replace(system, weights=self.shared.without(TERMS), guess_weights=guessing)
        anchors = [
            {"profile": pack(a.profile), "weights": a.weights.to_json()} for a in self.anchors
        ]
        entry = {"shared": self.shared.to_json(), "anchors": anchors}
        tuned = system.meta.get(_META_KEY, {}) | {_key(models, mode): entry}
        return replace(system, meta=system.meta | {_META_KEY: tuned})

    def for_passage(self, models: Models, domain: Domain, source: Corpus) -> Weights:
        """Return the weights with which `mix` translates a passage.

        The shared weights suit the development set. Text that is like the training text and unlike
        the atlas is better served by those that the system has without an atlas.
        """
        system, shared = models.system, self.shared
        if domain.familiarity is not None and domain.familiarity[0] > _FAMILIAR[0]:
            lms = {name: system.weights[name][0] for name in system.lm_features}
            own = {name: [(1 - _FAMILIAR_ATLAS_SHARE) * weight] for name, weight in lms.items()}
            own |= {DOMAIN_LM: [_FAMILIAR_ATLAS_SHARE * sum(lms.values())], FAMILIARITY: [0.0]}
            step = shared.updated(system.weights).updated(own).vector - shared.vector
            step *= np.interp(domain.familiarity[0], _FAMILIAR, (0, 1))
            shared = shared.with_vector(shared.vector + step)
        if not self.anchors:
            return shared
        return self.blend(buckets_of(source), models.training_profile, shared)

    def blend(self, buckets: NDArray[np.int64], usual: Profile, shared: Weights) -> Weights:
        """Return the weights of the anchors that a passage resembles, or else the shared ones.

        Args:
            buckets: Those of the passage's source tokens.
            usual: The profile of the training text, which explains what no anchor does.
            shared: The weights for text that is like no anchor.
        """
        frequencies, vectors = self._anchor_arrays
        others = (usual[buckets] + 1) / (usual.sum() + len(usual))
        explained = fit_weights(np.column_stack([frequencies[buckets], others]), len(self.anchors))
        shares = (explained[:-1] / _ENOUGH) ** 4
        return shared.with_vector((shares @ vectors + shared.vector) / (shares.sum() + 1))

    @cached_property
    def _anchor_arrays(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The anchors' relative frequencies as columns, and their weights as rows."""
        counts = np.column_stack([anchor.profile for anchor in self.anchors])
        return counts / counts.sum(axis=0).clip(1), np.array(
            [a.weights.vector for a in self.anchors]
        )

    def _fitted(self, names: Sequence[str], added: Mapping[str, Sequence[float]]) -> "ModeWeights":
        """For the features in use, which a dictionary or a later release may have changed."""
        new = {name: weights for name, weights in added.items() if name not in self.shared}
        gone = [name for name in self.shared if name not in names]
        anchors = [replace(a, weights=a.weights.without(*gone).updated(new)) for a in self.anchors]
        return ModeWeights(self.shared.without(*gone).updated(new), anchors)

    @classmethod
    def _from_json(cls, data: dict[str, Any]) -> "ModeWeights":
        shared = Weights.from_json(data["shared"])
        anchors = [Anchor(unpack(a["profile"]), Weights(a["weights"])) for a in data["anchors"]]
        arrayfile.require(all(a.weights.vector.shape == shared.vector.shape for a in anchors))
        return cls(shared, anchors)


def _key(models: Models, mode: Mode) -> str:
    return f"{mode} without an atlas" if models.atlas is None else mode
