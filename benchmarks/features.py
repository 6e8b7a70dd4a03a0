"""The features that `benchmarks.interfaces` times.

A feature may read what those above it wrote: their `--out`, or NAME.out for their standard output.
"""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import feature_calls as calls
from benchmarks.feature_calls import NEURAL_MODEL, NGRAMS_KEPT, OUT, WORDS_SELECTED, lines, texts
from topoglot.adapt.settings import MODES
from topoglot.translate.settings import DocumentFormat


class Feature(NamedTuple):
    command: str
    library: Callable[[], object] | None = None  # None: it exists only as a job.
    # Over HTTP: "job", a request that is given references to its `uploads`, or None for no way.
    http: str | Callable[..., object] | None = "job"
    uploads: tuple[str, ...] = ()
    also_reads: tuple[str, ...] = ()  # Besides what its command names.
    is_timed: bool = True

    @property
    def out(self) -> str:
        return self.command.partition(" --out ")[2]

    def writing_aside(self) -> list[str]:
        """The command's words, with an --out that leaves the first result alone."""
        return self.command.replace("--out ", f"--out {OUT}/").split()


def _translation(mode: str) -> Feature:
    def request(client: Any, system: str, atlas: str) -> object:
        return client.translate(lines("test.fr"), system, atlas=atlas, adapt=mode)

    command = f"translate tuned test.fr --atlas atlas --adapt {mode}"
    return Feature(command, partial(calls.translate, mode), request, ("tuned", "atlas"))


def _document(name: str, format_: DocumentFormat) -> Feature:
    def request(client: Any, system: str, atlas: str) -> object:
        return client.translate(Path(name).read_text("utf-8"), system, atlas=atlas, format=format_)

    call = partial(calls.translate_document, name, format_)
    return Feature(f"translate tuned {name} --atlas atlas", call, request, ("tuned", "atlas"))


FEATURES = {
    "build": Feature("build crawl.jsonl --out atlas", calls.build),
    "build-no-lms": Feature(
        "build crawl.jsonl --no-lms --out domains", partial(calls.build, lms=False)
    ),
    "update": Feature(
        "build more.jsonl --from atlas --out updated",
        calls.edit(lambda atlas: atlas.update("more.jsonl")),
    ),
    "remove": Feature(
        "build --from atlas --remove-ids removed.txt --out smaller",
        calls.edit(lambda atlas: atlas.update(remove_ids=lines("removed.txt"))),
    ),
    "domains-rename": Feature(
        "domains rename atlas 1 First --out renamed",
        calls.edit(lambda atlas: atlas.rename_domain(1, "First")),
    ),
    # By default, a tiny crawl has only one domain.
    "eight-domains": Feature("build crawl.jsonl --clusters 8 --out eight", is_timed=False),
    "domains-merge": Feature(
        "domains merge eight 1 2 --out merged",
        calls.edit(lambda atlas: atlas.merge_domains([1, 2]), "eight"),
    ),
    "domains-drop": Feature(
        "domains drop eight 2 --out fewer",
        calls.edit(lambda atlas: atlas.drop_domains([2]), "eight"),
    ),
    "share": Feature("share atlas --out shared", calls.edit(lambda atlas: atlas.share())),
    "route": Feature(
        "route atlas crawl.jsonl",
        calls.route,
        lambda client, atlas: client.route(texts("crawl.jsonl"), atlas),
        ("atlas",),
    ),
    "clean": Feature("clean crawl.warc.gz --out cleaned", calls.clean),
    "label": Feature("label atlas cleaned --out labelled", calls.label),
    "sample": Feature(f"sample labelled --words {WORDS_SELECTED} --out sampled", calls.sample),
    "select": Feature(
        f"select atlas crawl.jsonl --like dev.en --words {WORDS_SELECTED}", calls.select
    ),
    "export": Feature("export atlas --for dev.en --out exported", calls.export),
    "classify": Feature("classify --train labelled.jsonl --test unseen.jsonl"),
    "lm-build": Feature("lm build crawl.jsonl --out crawl.lm", calls.lm_build),
    "lm-build-compact": Feature(
        "lm build crawl.jsonl --compact --out compact.lm", calls.lm_build_compact
    ),
    "lm-score": Feature(
        "lm score crawl.lm train.en",
        calls.lm_score,
        lambda client, model: client.score(lines("train.en"), model),
        ("crawl.lm",),
    ),
    "second-lm": Feature("lm build train.en --out train.lm", is_timed=False),
    "lm-mix": Feature("lm mix crawl.lm train.lm --tune dev.en --out mixed.lm", calls.lm_mix),
    "lm-prune": Feature(
        f"lm prune crawl.lm --ngrams {NGRAMS_KEPT} --out pruned.lm", calls.lm_prune
    ),
    "lm-convert": Feature("lm convert crawl.lm --out crawl.arpa", calls.lm_convert),
    "lm-stats": Feature("lm stats crawl.jsonl"),
    "align": Feature("align --src train.fr --tgt train.en", calls.align),
    "train": Feature("train --src train.fr --tgt train.en --out system", calls.train),
    "export-moses": Feature("export-moses system --out moses", calls.export_moses, None),
    "import": Feature("import moses/moses.ini --out imported", calls.import_moses),
    "tune": Feature("tune system --src dev.fr --tgt dev.en --atlas atlas --out tuned", calls.tune),
    **{f"translate-{mode}": _translation(mode) for mode in MODES},
    "translate-short": Feature(
        "translate tuned short.jsonl --atlas atlas",
        calls.translate_short,
        lambda client, *models: client.translate_documents(texts("short.jsonl"), *models),
        ("tuned", "atlas"),
    ),
    "translate-po": _document("test.po", "po"),
    "translate-html": _document("test.html", "html"),
    "translate-markdown": _document("test.md", "markdown"),
    "translate-memory": Feature(
        "translate tuned test.fr --atlas atlas --tm memory.tsv",
        calls.translate_with_memory,
        lambda client, system, atlas, tm: client.translate(
            lines("test.fr"), system, atlas=atlas, tm=tm
        ),
        ("tuned", "atlas", "memory.tsv"),
    ),
    "german-atlas": Feature("build german.jsonl --lang de --out german-atlas", is_timed=False),
    "translate-neural": Feature(
        f"translate {NEURAL_MODEL} neural.en --src-lang en --atlas german-atlas",
        calls.translate_neural,
        lambda client, system, atlas: client.translate(
            lines("neural.en"), system, atlas=atlas, src_lang="en"
        ),
        (NEURAL_MODEL, "german-atlas"),
        is_timed=bool(find_spec("torch") and find_spec("transformers")),
    ),
    "n-best": Feature("translate system test.fr --n-best 20", is_timed=False),
    "rescore": Feature("rescore atlas n-best.out", calls.rescore, None),
    "evaluate": Feature("evaluate --ref test.en translate-mix.out", calls.evaluate, None),
    "experiment": Feature(
        "experiment experiment.toml --out results", also_reads=("system", "atlas")
    ),
    "german-lm": Feature("lm build news.de --out de.lm", is_timed=False),
    "mwe": Feature("mwe test.en --dictionary ding.txt.gz --lm de.lm", calls.mwe, None),
}


def sources_of(names: list[str]) -> set[str]:
    """The features whose results these read, directly or through others."""
    sources, read = set(), set()
    for name, feature in reversed(FEATURES.items()):
        if {feature.out, f"{name}.out"} & read:
            sources.add(name)
        if name in names or name in sources:
            words = (*feature.command.partition(" --out ")[0].split(), *feature.also_reads)
            read |= {word.partition("/")[0] for word in words}
    return sources
