import numba
import numpy as np
import pytest

from tests.engine.lm.reference import ReferenceModel, random_sentences
from topoglot import lm
from topoglot.errors import InputError
from topoglot.lm.stepping import has_room, new_stepper, restart, take_steps
from topoglot.text.corpus import Corpus

CLUSTERS = [random_sentences(seed, count=20 + seed, words=10 + 2 * seed) for seed in range(19)]
TEXT = [sentence for cluster in CLUSTERS for sentence in cluster]
HELD_OUT = random_sentences(99, count=500, words=60) + TEXT[::7]


@numba.njit
def begin(stepper, states, start):
    restart(stepper, states, 0, start)


@numba.njit
def advance(stepper, states, count):
    if has_room(stepper, count):
        take_steps(stepper, states, count)


def stateful(model, sentences, weights=None):
    """Each token's score and signature, from one batch for each position in the sentences."""
    words, width = model.token_ids(Corpus.from_sentences(sentences)), model.state_width
    lengths = np.array([len(sentence) + 1 for sentence in sentences])
    stepper = new_stepper(model.scorer(weights), len(sentences), len(words) * model.order)
    states, scores = np.full((len(words) + 2, width), 7, np.uint64), np.empty(len(words))
    begin(stepper, states.ravel(), width)
    for position in range(lengths.max()):
        tokens = (lengths.cumsum() - lengths + position)[lengths > position]
        steps = stepper.steps[: len(tokens)]
        steps["state"] = (tokens + 1) * width if position else width
        steps["next_state"], steps["word"] = (tokens + 2) * width, words[tokens]
        advance(stepper, states.ravel(), len(tokens))
        scores[tokens] = steps["log10_prob"]
    return scores, states[2:, 0]


@pytest.mark.parametrize(("order", "prune"), [(1, (0,)), (3, (0,)), (5, (0, 0, 1))])
def test_mixture_is_the_weighted_sum_of_its_components(order, prune):
    model = lm.train_mixture([Corpus.from_sentences(c) for c in CLUSTERS], order, prune=prune)
    words = model.vocabulary.words()[3:]
    references = [ReferenceModel(text, order, prune, words) for text in [*CLUSTERS, TEXT]]
    expected = np.stack([reference.token_probs(HELD_OUT) for reference in references], axis=1)
    corpus = Corpus.from_sentences(HELD_OUT)
    np.testing.assert_allclose(model.component_probs(corpus), expected, 1e-5)

    weights = np.random.default_rng(0).dirichlet(np.ones(model.n_components))
    mixed, plain = stateful(model, HELD_OUT, weights), stateful(model, HELD_OUT)
    np.testing.assert_allclose(10 ** mixed[0], expected @ weights, 1e-5)
    np.testing.assert_allclose(10 ** model.token_log10_probs(corpus, weights), 10 ** mixed[0], 1e-5)
    np.testing.assert_allclose(10 ** plain[0], expected[:, -1], 1e-5)
    np.testing.assert_allclose(10 ** model.token_log10_probs(corpus), expected[:, -1], 1e-5)
    assert (mixed[1] == plain[1]).all()

    few = weights * (np.arange(len(weights)) % 3 == 0)  # The total model is not among them.
    np.testing.assert_allclose(
        10 ** stateful(model, HELD_OUT, few)[0], expected @ few / few.sum(), 1e-5
    )


def test_state_is_the_longest_context_that_is_continued():
    model, reference = lm.train(TEXT, 4, prune=(0, 0, 1)), ReferenceModel(TEXT, 4, (0, 0, 1))
    contexts = []
    for sentence in HELD_OUT:
        marked = ("<s>", *sentence, "</s>")
        for end in range(2, len(marked) + 1):
            suffixes = (marked[start:end] for start in range(end + 1))
            contexts.append(next(s for s in suffixes if s in reference.backoffs))
    signatures = stateful(model, HELD_OUT)[1].tolist()
    assert [signature & 31 for signature in signatures] == [len(c) for c in contexts]
    pairs = set(zip(contexts, signatures, strict=True))
    assert len(pairs) == len(set(contexts)) == len(set(signatures))


@pytest.mark.parametrize("weights", [[1, 1], [-1], [0], [np.nan]])
def test_bad_weights_are_refused(weights):
    with pytest.raises(InputError, match="weights"):
        lm.train(TEXT, 2).scorer(weights)
