"""Brings the manifest of a system from an earlier release up to the present format."""

from typing import Any

from topoglot.mt.features import DICTIONARY
from topoglot.mt.profiles import TUNED_ON, buckets_of_words, pack, profile_of

_SPLITS = 3  # In version 1, this value of `DICTIONARY` counted the cuts in a guessed compound.


def upgrade(manifest: dict[str, Any]) -> None:
    """Change `manifest` in place. Version 1 also kept development text, which becomes profiles."""
    if manifest["version"] > 1:
        return
    meta, all_weights = manifest["meta"], [manifest["weights"]]
    if TUNED_ON in meta:
        meta[TUNED_ON] = _packed(meta[TUNED_ON])
    for tuned in meta.get("tuned", {}).values():
        tuned["anchors"] = [
            {"profile": _packed(anchor["source"]), "weights": anchor["weights"]}
            for anchor in tuned["anchors"]
        ]
        all_weights += [tuned["shared"], *(anchor["weights"] for anchor in tuned["anchors"])]
    for weights in all_weights:
        if DICTIONARY in weights:
            del weights[DICTIONARY][_SPLITS]


def _packed(text: str) -> str:
    return pack(profile_of(buckets_of_words(text.split())))
