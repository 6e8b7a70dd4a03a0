"""What a user can choose about translating."""

from dataclasses import dataclass, fields, replace
from typing import Literal, get_args

from topoglot.errors import InputError
from topoglot.mt.decoder.settings import SearchSettings
from topoglot.options import Settings, option, option_like

Mode = Literal["none", "total", "nearest", "mix"]
MODES: tuple[Mode, ...] = get_args(Mode)
Routing = Literal["perplexity", "map"]  # How text in the target language is placed on an atlas.
ClusterUse = Literal["general", "cluster", "both"]  # Whose tables, or LMs, a mode decodes with.
Choice = Literal["perplexity", "bayes"]  # How one of several tuned systems is chosen.
Device = Literal["cpu", "cuda", "mps"]
Dtype = Literal["float32", "bfloat16", "float16"]


def resolve_mode(adapt: Mode | None, has_atlas: bool, has_clusters: bool = True) -> Mode:
    """The mode to use: by default `mix` with an atlas and `none` without.

    Without an atlas, `nearest` and `mix` need a system whose parallel text was clustered.
    """
    if adapt is None:
        return "mix" if has_atlas else "none"
    if adapt not in MODES:
        raise InputError(f"there is no adaptation {adapt!r}", f"use one of {', '.join(MODES)}")
    if adapt != "none" and not has_atlas and (adapt == "total" or not has_clusters):
        raise InputError(f"--adapt {adapt} needs an atlas", "give --atlas, or use --adapt none")
    return adapt


def _search_limit(name: str) -> int | None:
    return option_like(SearchSettings, name, None, "By default it is the system's own.")


@dataclass(frozen=True, kw_only=True)
class TranslationSettings(Settings):
    """How text is translated."""

    adapt: Mode | None = option(
        None, "How to use the atlas. The default is mix with an atlas, and none without."
    )
    route: Routing = option("perplexity", "How the draft or sample is placed on the atlas.")
    choose: Choice = option("perplexity", "How a document's system is chosen among several.")
    copy_unknown: bool = option(False, "Copy unknown words instead of guessing at them.")
    retranslate: bool = option(False, "Translate anew the sentences that the training text holds.")
    skip_bad: bool = option(False, "Pass over bad records of a memory, glossary or dictionary.")
    pop_limit: int | None = _search_limit("pop_limit")
    distortion_limit: int | None = _search_limit("distortion_limit")
    table_limit: int | None = _search_limit("table_limit")
    n_best: int = option_like(SearchSettings, "n_best", 1)
    src_lang: str | None = option(None, "The language that a neural model reads.", "LANG")
    tgt_lang: str | None = option(
        None, "The language that a neural model writes. By default it is the atlas's.", "LANG"
    )
    beams: int | None = option(
        None, "A neural model's beam size. By default it is the model's own, or 4.", limits=(1, 100)
    )
    weight: float | None = option(
        None, "The atlas's weight beside a neural model. The default is 1.", limits=(0, 10)
    )
    device: Device = option("cpu", "Where a neural model runs.")
    dtype: Dtype = option("float32", "The numbers that a neural model computes with.")
    details: bool = False  # Whether candidates carry their features and word links.

    def search(self, defaults: SearchSettings) -> SearchSettings:
        chosen = {field.name: getattr(self, field.name, None) for field in fields(defaults)}
        return replace(defaults, **{k: value for k, value in chosen.items() if value is not None})


@dataclass(frozen=True, kw_only=True)
class OutputSettings(Settings):
    """How translations are written."""

    scores: bool = option(False, "Add each line's model score.")
    alignments: bool = option(False, "Add each line's word links.")
    n_best: bool = False  # Lines in Moses's n-best format.
    records: bool = option(False, "Give a record per document, with its domains.", name="jsonl")
    json: bool = False  # One JSON object for everything.
