import tracemalloc
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from tests.engine.lm.reference import ReferenceModel, random_sentences
from topoglot import lm, runtime
from topoglot.errors import InputError
from topoglot.lm.estimation import count, files, merge, partition
from topoglot.lm.estimation.names import TOTALS
from topoglot.lm.estimation.reduce import reduce
from topoglot.lm.marked import MarkedText
from topoglot.text.corpus import Corpus
from topoglot.text.vocabulary import Vocabulary

TEXT, HELD_OUT = random_sentences(1), random_sentences(2, words=45)


@pytest.mark.parametrize(
    ("order", "prune", "shards"),
    [
        (1, (0,), 1),
        (1, (25,), 3),
        (2, (0,), 1),
        (2, (0, 1), 5),
        (3, (0,), 7),
        (5, (0,), 1),
        (5, (0, 0, 1), 7),
        (4, (20, 20), 4),
        (7, (0, 1, 1, 2), 2),
        (20, (0,), 3),
    ],
)
def test_model_equals_the_reference(order, prune, shards):
    model = lm.train(TEXT, order, prune=prune, shards=shards)
    reference = ReferenceModel(TEXT, order, prune)
    assert model.counts == [sum(len(g) == n + 1 for g in reference.probs) for n in range(order)]
    for sentences in (TEXT, HELD_OUT):
        found = model.token_log10_probs(Corpus.from_sentences(sentences))
        np.testing.assert_allclose(found, np.log10(reference.token_probs(sentences)), atol=1e-5)


def test_shards_threads_and_memory_do_not_change_a_byte(tmp_path):
    corpus = Corpus.from_sentences(random_sentences(3, count=6000, words=500))
    stored = set()
    for shards, threads, memory in [(1, 1, 2**33), (7, 3, 2**33), (64, 2, 2**33), (1, 2, 2**18)]:
        with runtime.use(threads=threads, memory_bytes=memory):
            lm.train(corpus, 4, prune=(0, 0, 0, 1), shards=shards).save(tmp_path / "model")
        stored.add((tmp_path / "model").read_bytes())
    assert len(stored) == 1


@pytest.mark.parametrize(("order", "prune"), [(1, ()), (2, ()), (4, (0, 0, 1))])
def test_positions_beyond_32_bits_do_not_change_a_byte(tmp_path, monkeypatch, order, prune):
    """The text is numbered as if billions of tokens came before it."""
    corpus = Corpus.from_sentences(random_sentences(3, count=6000, words=500))
    lm.train(corpus, order, prune=prune).save(tmp_path / "short")
    for start in (2**32 - 20_000, 3 * 2**32 - 7):
        monkeypatch.setattr(partition, "MarkedText", partial(LateText, start))
        monkeypatch.setattr(merge, "MarkedText", partial(LateText, start))
        with runtime.use(memory_bytes=2**18):  # This makes several blocks.
            lm.train(corpus, order, prune=prune, shards=3).save(tmp_path / "long")
        assert (tmp_path / "long").read_bytes() == (tmp_path / "short").read_bytes()


class LateText(MarkedText):
    def __init__(self, start, *arguments):
        super().__init__(*arguments)
        assert len(self) > 2
        self.first_positions += start


def test_a_word_may_occur_more_often_than_32_bits_can_count(tmp_path):
    outline = partition.partition(
        Corpus.from_sentences([["a", "b"]]), lm.LmSettings(order=1), 1, tmp_path
    )
    counts = np.array([0, 0, 2**32 + 5, 6 * 2**32, 2**32 + 5])
    outline = replace(outline, word_counts=counts, block_starts=np.array([0, counts.sum()]))
    reduce(outline, [], tmp_path)
    probs = files.load(tmp_path / TOTALS).arrays["unigram_probs"]
    np.testing.assert_allclose(probs[2:], [1 / 8, 6 / 8, 1 / 8], 1e-6)


def test_a_pair_of_words_too_frequent_for_one_cell_is_refused(monkeypatch):
    monkeypatch.setattr(count, "_MAX_CELL_RECORDS", 100)
    with pytest.raises(InputError, match="one pair of tokens"):
        lm.train([["a", "a"]] * 101, 3)


@pytest.mark.parametrize("sentences", [[[]], [["a"]], [["a", "b"], ["b"], [], ["a", "b"]]])
@pytest.mark.parametrize("shards", [1, 9])
def test_tiny_texts(sentences, shards):
    found = lm.train(sentences, 5, shards=shards).token_log10_probs(
        Corpus.from_sentences(sentences)
    )
    np.testing.assert_allclose(10**found, ReferenceModel(sentences, 5).token_probs(sentences), 1e-5)


def test_no_text_is_refused():
    with pytest.raises(InputError, match="no text"):
        lm.train([])


def test_markers_among_words_never_cut_a_sentence():
    sentences = [["<s>", "a", "</s>", "<unk>"]]
    assert lm.train(sentences, 2).counts == [7, 5]
    with pytest.raises(InputError, match="implied"):
        lm.train(Corpus.from_sentences(sentences))


def test_working_memory_stays_inside_the_limit():
    vocabulary = Vocabulary.from_words(f"w{n}" for n in range(2000))
    tokens = np.random.default_rng(0).integers(3, len(vocabulary), 1_500_000, np.int32)
    offsets = np.arange(0, len(tokens) + 1, 20)
    corpus = Corpus(vocabulary, tokens, offsets, np.array([0, len(offsets) - 1]))
    lm.train(TEXT, 3)  # Loading kernels takes memory too.
    limit, peaks = 32 << 20, []
    for memory in (limit, 64 * limit):
        tracemalloc.start()
        with runtime.use(threads=2, memory_bytes=memory):
            lm.train(corpus, 3)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[0] < limit < peaks[1]
