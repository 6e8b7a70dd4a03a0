"""What a `moses.ini` asks for. Anything that would change scores and that we lack is refused."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from topoglot.errors import InputError
from topoglot.mt import features
from topoglot.mt.decoder.settings import MAX_DISTORTION, SearchSettings
from topoglot.mt.features import Weights
from topoglot.mt.moses.ini import Line, Section, read_sections

COUNTING_FEATURES = {
    "Distortion": features.DISTORTION,
    "WordPenalty": features.WORD_PENALTY,
    "PhrasePenalty": features.PHRASE_PENALTY,
    "UnknownWordPenalty": features.UNKNOWN_PENALTY,
}
_LMS = ("KENLM", "SRILM", "IRSTLM")
_BINARY_TABLES = ("PhraseDictionaryCompact", "PhraseDictionaryBinary", "PhraseDictionaryOnDisk")
_FILE_PARAMETERS = ("name", "num-features", "path", "factor", "input-factor", "output-factor")
_READ = "feature weight mapping input-factors distortion-limit max-phrase-length"
# These say how Moses searches or what it prints, not what the model is.
_HARMLESS = """
    threads verbose v stack s beam-threshold b cube-pruning-pop-limit cbp cube-pruning-diversity
    cube-pruning-lazy-scoring cube-pruning-deterministic-search stack-diversity
    early-discarding-threshold translation-option-threshold max-trans-opt-per-coverage
    max-partial-trans-opt n-best-list n-best-factor labeled-n-best-list report-segmentation
    print-alignment-info print-alignment-info-in-n-best include-segmentation-in-n-best
    output-hypo-score minphr-memory minlexr-memory use-persistent-cache persistent-cache-size
"""
# These are supported only with the values that change nothing.
_NEUTRAL = {
    "search-algorithm": {"0", "1"},
    "inputtype": {"0"},
    "output-factors": {"0"},
    "decoding-graph-backoff": {"0"},
    "xml-input": {"pass-through"},
    "factor-delimiter": {"|"},
}
# Removing any of these sections would give a model that loads but translates differently.
_FIXES = {
    "search-algorithm": "give a phrase-based model; hierarchical and syntax models need Moses",
    "inputtype": "only plain text is read; if the model has no input feature, set 0 and give text",
    "output-factors": "use a model of surface forms",
    "factor-delimiter": "use a model of surface forms",
    "decoding-graph-backoff": "merge the tables into one, or set 0 so that they compete, then tune",
    "xml-input": "remove the section, and give forced translations with --glossary instead of XML",
}


class TableFile(NamedTuple):
    path: Path
    n_scores: int


class LmFile(NamedTuple):
    path: Path
    toolkit: str  # The feature's type, which decides what an unknown word costs.
    order: int | None


@dataclass
class Config:
    """Features have our names here; `names` gives the file's."""

    tables: list[TableFile] = field(default_factory=list)
    lms: list[LmFile] = field(default_factory=list)
    reordering: Path | None = None
    names: dict[str, str] = field(default_factory=dict)
    weights: Weights = field(default_factory=lambda: Weights({}))
    search: SearchSettings = field(default_factory=SearchSettings)
    max_phrase_length: int = 20
    factored: bool = False  # Whether input words carry further factors, which are not used.

    @property
    def files(self) -> list[Path]:
        paths = [table.path for table in self.tables] + [lm.path for lm in self.lms]
        return paths if self.reordering is None else [*paths, self.reordering]


def read_config(path: Path, files: list[Path] | None = None) -> Config:
    """Read and check the file. Given `files`, ordered as `Config.files`, no other is sought."""
    sections = read_sections(path)
    _check_sections(path, sections)
    config = Config()
    lines = sections["feature"].lines
    sizes, limits, seen = {}, [], Counter[str]()
    # Features are read in the order of `Config.files`; the weights keep the file's order.
    for line in sorted(lines, key=_file_rank):
        kind = line.text.split()[0]
        ours, size, given = _read_feature(config, line, files)
        name = given.get("name", f"{kind}{seen[kind]}")
        if ours in config.names or name in config.names.values():
            fix = "give each a name of its own, in [weight] too"
            if ours in config.names:
                fix = "remove it and its weights, then tune"
            raise line.error(f"a second {kind} feature is not supported", fix)
        if line.integer(given.get("num-features", str(size))) != size:
            raise line.error(f"{kind} is supported with {size} values only", "correct num-features")
        if kind == "PhraseDictionaryMemory":
            limits.append(line.integer(given.get("table-limit", "20")))
        seen[kind] += "name" not in given
        config.names[ours], sizes[line] = name, (ours, size)
    if not config.tables or not config.lms:
        cause = f"the model has no {'language model' if config.tables else 'phrase table'}"
        raise sections["feature"].heading.error(cause, "add one to this section")
    _check_mapping(sections.get("mapping"), len(config.tables))
    config.weights = _read_weights(sections["weight"], dict(sizes[x] for x in lines), config.names)

    def number(name: str, default: int, low: int) -> int:
        given = sections[name].lines if name in sections else []
        return given[0].integer(low=low) if given else default

    distortion_limit = number("distortion-limit", -1, -1)
    config.search = SearchSettings(
        distortion_limit=min(distortion_limit if distortion_limit >= 0 else 99, MAX_DISTORTION),
        table_limit=min(limits) and max(limits),
    )
    config.max_phrase_length = number("max-phrase-length", config.max_phrase_length, 1)
    if "input-factors" in sections:
        factors = [line.text for line in sections["input-factors"].lines]
        if factors[:1] != ["0"]:
            raise sections["input-factors"].heading.error(
                "the first factor is not 0", "put 0 first"
            )
        config.factored = len(factors) > 1
    return config


def _check_sections(path: Path, sections: dict[str, Section]) -> None:
    if "ttable-file" in sections:
        fix = "convert it with Moses's scripts/training/convert-moses-ini-to-v2.perl"
        raise sections["ttable-file"].heading.error("[ttable-file] is the format before 2013", fix)
    for name, section in sections.items():
        if name in _NEUTRAL:
            for line in section.lines:
                if line.text not in _NEUTRAL[name]:
                    raise line.error(f"[{name}] {line.text} is not supported", _fix_for(name))
        elif name not in _READ.split() + _HARMLESS.split():
            raise section.heading.error(f"[{name}] is not supported", _fix_for(name))
    for name in ("feature", "weight"):
        if name not in sections:
            raise InputError(f"there is no [{name}] section", "give a model's moses.ini", path)


def _fix_for(section: str) -> str:
    general = "the model loads without this section, but may then translate differently; tune again"
    return _FIXES.get(section, general)


def _file_rank(line: Line) -> int:
    kind = line.text.split()[0]
    return 2 if kind == "LexicalReordering" else int(kind in _LMS)


def _read_feature(
    config: Config, line: Line, files: list[Path] | None
) -> tuple[str, int, dict[str, str]]:
    """Add a feature's file to `config`. Returns our name for it, its size and its parameters."""

    def with_file(*others: str) -> tuple[dict[str, str], Path]:
        given = line.parameters((*_FILE_PARAMETERS, *others))
        for key, value in given.items():
            if key.endswith("factor") and value != "0":
                cause = f"factored models ({key}={value}) are not supported"
                raise line.error(cause, "use a model of surface forms")
        if "path" not in given or (files is not None and len(config.files) >= len(files)):
            raise line.error(f"{kind} has no file", "give it one")
        return given, line.locate(given["path"]) if files is None else files[len(config.files)]

    kind = line.text.split()[0]
    if kind in COUNTING_FEATURES:
        tuning = ["tuneable"] * (kind == "UnknownWordPenalty")
        return COUNTING_FEATURES[kind], 1, line.parameters(["name", "num-features", *tuning])
    if kind == "PhraseDictionaryMemory":
        given, path = with_file("table-limit", "cache-size")
        if "num-features" not in given:
            raise line.error(f"{kind} has no num-features", "give the number of scores")
        config.tables.append(TableFile(path, line.integer(given["num-features"], 1)))
        return features.table_feature(len(config.tables) - 1), config.tables[-1].n_scores, given
    if kind in _LMS:
        given, path = with_file("order", *(["lazyken", "load"] if kind == "KENLM" else []))
        order = line.integer(given["order"], 1) if "order" in given else None
        config.lms.append(LmFile(path, kind, order))
        return features.lm_feature(len(config.lms) - 1), 1, given
    if kind == "LexicalReordering":
        model = next((p[5:] for p in line.text.split() if p.startswith("type=")), "")
        if set(model.split("-")) - {"wbe", "phrase", "allff"} != {"msd", "bidirectional", "fe"}:
            cause = f"LexicalReordering of type {model!r} is not supported"
            raise line.error(cause, "use a table of type msd-bidirectional-fe")
        given, config.reordering = with_file("type")
        return features.REORDERING, 6, given
    if kind in (*_BINARY_TABLES, "ProbingPT"):
        fix = "name the text table that it was made from, as PhraseDictionaryMemory"
        raise line.error(f"{kind} is not supported", fix)
    raise line.error(f"the feature {kind} is not supported", "remove it and its weights, then tune")


def _check_mapping(section: Section | None, n_tables: int) -> None:
    """Each table must be a decoding path of its own."""
    if section is None:
        return
    steps = [["0", *line.text.split()][-3:] for line in section.lines]
    for index, (line, step) in enumerate(zip(section.lines, steps, strict=True)):
        if len(step) < 3 or step[1] != "T":
            raise line.error(f"the step {line.text!r} is not supported", "use steps like '0 T 0'")
        if step[0] in [earlier[0] for earlier in steps[:index]]:
            cause = "two translation steps on one decoding path are not supported"
            raise line.error(cause, "give each table its own path, as in '1 T 1'")
    if sorted(step[2] for step in steps) != sorted(map(str, range(n_tables))):
        cause = f"the mapping does not use each of the {n_tables} phrase tables once"
        raise section.heading.error(cause, "list them as '0 T 0', '1 T 1' and so on")


def _read_weights(section: Section, sizes: dict[str, int], names: dict[str, str]) -> Weights:
    ours = {theirs: name for name, theirs in names.items()}
    found = {features.UNKNOWN_PENALTY: [1.0]}
    for line in section.lines:
        label, _, rest = line.text.partition("=")
        if (name := ours.get(label.strip())) is None:
            raise line.error(f"there is no feature named {label.strip()}", "remove these weights")
        found[name] = [line.weight(text) for text in rest.split()]
        if len(found[name]) != sizes[name]:
            raise line.error(f"{label} has {len(found[name])} weights", f"give it {sizes[name]}")
    for name in sizes:
        if name not in found:
            raise section.heading.error(f"{names[name]} has no weights", "add them to this section")
    return Weights({name: found[name] for name in [*sizes, features.UNKNOWN_PENALTY]})
