"""What a user can choose about translating."""

from dataclasses import dataclass, fields, replace
from typing import Literal, get_args

from topoglot.errors import InputError
from topoglot.mt.decoder.settings import SearchSettings

Mode = Literal["none", "total", "nearest", "mix"]
MODES: tuple[Mode, ...] = get_args(Mode)
Routing = Literal["perplexity", "map"]  # How text in the target language is placed on an atlas.
ClusterUse = Literal["general", "cluster", "both"]  # Whose tables, or LMs, a mode decodes with.
Choice = Literal["perplexity", "bayes"]  # How one of several tuned systems is chosen.

TUNED_ON = "tuned_on"  # The key, in a system's `meta`, of an excerpt of its development sources.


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


@dataclass(frozen=True, kw_only=True)
class TranslationSettings:
    """A limit of `None` means the system's own."""

    adapt: Mode | None = None
    route: Routing = "perplexity"
    choose: Choice = "perplexity"
    copy_unknown: bool = False  # Whether `mix` refrains from guessing at unknown words.
    pop_limit: int | None = None
    distortion_limit: int | None = None
    table_limit: int | None = None
    n_best: int = 1
    details: bool = False  # Whether candidates carry their features and word links.

    def __post_init__(self) -> None:
        self.search(SearchSettings())
        for name, allowed in (("route", get_args(Routing)), ("choose", get_args(Choice))):
            if (value := getattr(self, name)) not in allowed:
                raise InputError(f"{name} is {value!r}", f"use {' or '.join(allowed)}")

    def search(self, defaults: SearchSettings) -> SearchSettings:
        chosen = {field.name: getattr(self, field.name, None) for field in fields(defaults)}
        return replace(defaults, **{k: value for k, value in chosen.items() if value is not None})


@dataclass(frozen=True, kw_only=True)
class OutputSettings:
    scores: bool = False
    alignments: bool = False
    n_best: bool = False  # Lines in Moses's n-best format.
    records: bool = False  # JSON Lines for text files too.
    json: bool = False  # One JSON object for everything.
