"""The features that `benchmarks.interfaces` times.

A feature may read what those above it wrote: their `--out`, or NAME.out for their standard output.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from benchmarks import feature_calls as calls
from benchmarks.feature_calls import NGRAMS_KEPT, OUT, WORDS_SELECTED, lines, texts
from topoglot.adapt.settings import MODES


class Feature(NamedTuple):
    command: str
    library: Callable[[], object] | None = None  # None: it exists only as a job.
    # Over HTTP: "job", a request that is given references to its `models`, or None for no way.
    http: str | Callable[..., object] | None = "job"
    models: tuple[str, ...] = ()
    also_reads: tuple[str, ...] = ()  # Besides what its command names.
    is_timed: bool = True

    def writing_aside(self) -> list[str]:
        """The command's words, with an --out that leaves the first result alone."""
        return self.command.replace("--out ", f"--out {OUT}/").split()


def _translation(mode: str) -> Feature:
    def request(client: Any, system: str, atlas: str) -> object:
        return client.translate(lines("test.fr"), system, atlas=atlas, adapt=mode)

    command = f"translate tuned test.fr --atlas atlas --adapt {mode}"
    return Feature(command, partial(calls.translate, mode), request, ("tuned", "atlas"))


FEATURES = {
    "build": Feature("build crawl.jsonl --out atlas"),
    "update": Feature("build more.jsonl --from atlas --out updated"),
    "route": Feature(
        "route atlas crawl.jsonl",
        calls.route,
        lambda client, atlas: client.route(texts("crawl.jsonl"), atlas),
        ("atlas",),
    ),
    "clean": Feature("clean crawl.jsonl --out cleaned", calls.clean),
    "label": Feature("label atlas cleaned --out labelled", calls.label),
    "sample": Feature(f"sample labelled --words {WORDS_SELECTED} --out sampled", calls.sample),
    "select": Feature(
        f"select atlas crawl.jsonl --like dev.en --words {WORDS_SELECTED}", calls.select
    ),
    "export": Feature("export atlas --for dev.en --out exported", calls.export),
    "classify": Feature("classify --train labelled.jsonl --test unseen.jsonl"),
    "lm-build": Feature("lm build crawl.jsonl --out crawl.lm", calls.lm_build),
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
    "n-best": Feature("translate system test.fr --n-best 20", is_timed=False),
    "rescore": Feature("rescore atlas n-best.out", calls.rescore, None),
    "evaluate": Feature("evaluate --ref test.en translate-mix.out", calls.evaluate, None),
    "experiment": Feature(
        "experiment experiment.toml --out results", also_reads=("system", "atlas")
    ),
    "german-lm": Feature("lm build news.de --out de.lm", is_timed=False),
    "mwe": Feature("mwe test.en --dictionary ding.txt.gz --lm de.lm", calls.mwe, None),
}


def with_sources(names: list[str]) -> list[str]:
    """The features, and those whose results they read, in the order in which they can run."""
    chosen, read = [], set()
    for name, feature in reversed(FEATURES.items()):
        arguments, _, out = feature.command.partition(" --out ")
        if name in names or {out, f"{name}.out"} & read:
            chosen.append(name)
            read |= {word.partition("/")[0] for word in (*arguments.split(), *feature.also_reads)}
    return chosen[::-1]
