"""Language model tasks keep to the memory that they declare, and to `--memory`."""

import tracemalloc
from functools import partial

import numpy as np
import pytest

from topoglot import lm, runtime
from topoglot.atlas import layout
from topoglot.atlas.components import Component
from topoglot.atlas.pipeline import layer_shards, layers
from topoglot.atlas.pipeline.parts import Part
from topoglot.cluster.labels import Labels
from topoglot.lm.estimation.plan import CorpusFile, plan_language_model
from topoglot.lm.layers import outline, records
from topoglot.planning import Ref
from topoglot.planning.local import LocalPlan
from topoglot.text.corpus import Corpus
from topoglot.text.tokenizer import Tokenizer
from topoglot.text.vocabulary import Vocabulary

VOCABULARY = Vocabulary.from_words(f"w{n}" for n in range(2000))
COMPONENTS = [Component(kind, n) for kind in ("domain", "topic") for n in range(1, 21)]


def zipfian_text(seed, tokens):
    ranks = np.random.default_rng(seed).uniform(0, np.log(len(VOCABULARY) - 3), tokens)
    offsets = np.arange(0, tokens + 1, 20)
    documents = np.arange(0, len(offsets), 10)
    return Corpus(VOCABULARY, 2 + np.exp(ranks).astype(np.int32), offsets, documents)


def peak_of(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


class MeasuredPlan(LocalPlan):
    """Runs each task at once, and notes its name, peak memory and declared memory."""

    def __init__(self, folder):
        super().__init__(folder)
        self.measured = []

    def add(self, task, needs=None, /, **arguments):
        ref = super().add(task, needs, **arguments)
        peak = peak_of(lambda: self.summary(ref))
        self.measured.append((task.function.__name__, peak, needs.memory_bytes))
        return ref


def measure_layer(folder, n_parts, tokens):
    parts = [Part(Ref("text", str(n)), tokens // 200, tokens) for n in range(n_parts)]
    for seed, part in enumerate(parts):
        own = folder / "text" / part.folder.member
        own.mkdir(parents=True)
        zipfian_text(seed, tokens).save(own / layout.PART_TEXT)
        ids = np.arange(part.documents, dtype=np.int32) % 20 + 1
        Labels(ids, ids, np.ones(len(ids), np.float32)).save(own / "labels")
    plan = MeasuredPlan(folder)
    plan._done["text"] = {}
    labels = [part.folder / "labels" for part in parts]
    layers.plan_layers(plan, parts, labels, COMPONENTS, lm.LmSettings(), Tokenizer())
    return plan.measured


@pytest.mark.parametrize("direct_tokens", [0, layer_shards.DIRECT_TOKENS])
def test_no_task_of_a_layer_exceeds_its_declared_memory_or_grows_with_the_text(
    tmp_path, monkeypatch, direct_tokens
):
    monkeypatch.setattr(layer_shards, "DIRECT_TOKENS", direct_tokens)
    for module, name in [
        (layers, "_SHARD_TOKENS"),
        (layer_shards, "_WORKING_BYTES"),
        (outline, "CELL_TOKENS"),
        (records, "_BLOCK_TOKENS"),
    ]:
        monkeypatch.setattr(module, name, getattr(module, name) // 16)
    monkeypatch.setattr(layers, "_BATCH_TOKENS", (300_000, 300_000))
    with runtime.use(threads=2):
        measure_layer(tmp_path / "warm", 1, 2000)  # Loading kernels takes memory too.
        small, large = (measure_layer(tmp_path / str(n), n, 100_000) for n in (6, 18))
    assert [row for row in small + large if row[1] > row[2]] == []
    assert max(row[1] for row in large) < 1.3 * max(row[1] for row in small)


@pytest.mark.parametrize(("shards", "compact"), [(3, False), (1, True)])
def test_no_task_of_a_single_model_exceeds_its_declared_memory(tmp_path, shards, compact):
    for tokens in (2000, 1_000_000):  # The first run loads the kernels, which takes memory too.
        (folder := tmp_path / str(tokens) / "text").mkdir(parents=True)
        zipfian_text(0, tokens).save(folder / "corpus")
        with runtime.use(threads=2):
            plan = MeasuredPlan(folder.parent)
            plan._done["text"] = {}
            corpus = CorpusFile(artifact=Ref("text"), name="corpus", tokens=tokens)
            settings = lm.LmSettings(shards=shards)
            plan_language_model(plan, corpus, settings, Tokenizer(), compact=compact)
    assert plan.measured and [row for row in plan.measured if row[1] > row[2]] == []


@pytest.mark.parametrize("options", [(), ("--compact", "--shards", 3)])
def test_the_memory_option_bounds_a_build(tmp_path, topoglot, options):
    def build(tokens, *limit):
        words = zipfian_text(tokens, tokens).tokens.reshape(-1, 20).tolist()
        (tmp_path / "text").write_text("".join(f"{' '.join(map(str, row))}\n" for row in words))
        command = "lm", "build", tmp_path / "text", "--out", tmp_path / "model", "--threads", 2
        return peak_of(lambda: outcomes.append(topoglot(*command, *options, *limit)))

    outcomes = []
    build(2000)
    assert build(1_500_000, "--memory", "64M") < 64 << 20 < build(1_500_020)
    assert [outcome.code for outcome in outcomes] == [0, 0, 0]


@pytest.mark.parametrize("compact", [False, True])
def test_writing_a_model_stays_inside_the_limit(tmp_path, compact):
    model, limit, peaks = lm.train(zipfian_text(0, 2_000_000), 3), 32 << 20, []
    lm.write_ngrams(tmp_path / "warm", lm.ngrams_of(lm.train([["a"]], 3)), None, compact=compact)
    for memory in (limit, 64 * limit):
        with runtime.use(threads=2, memory_bytes=memory):
            write = partial(lm.write_ngrams, tmp_path / "model", lm.ngrams_of(model), None)
            peaks.append(peak_of(partial(write, compact=compact)))
    assert peaks[0] < limit < peaks[1]
