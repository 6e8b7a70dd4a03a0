import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import softmax

from topoglot.lm.mixture_weights import fit_weights, nearest_model, perplexity


def sample(weights, n_tokens, seed=0):
    """Probabilities of tokens drawn from a mixture of random unigram models."""
    random = np.random.default_rng(seed)
    models = random.dirichlet(np.full(200, 0.2), len(weights))
    return models[:, random.choice(200, n_tokens, p=np.asarray(weights) @ models)].T


@pytest.mark.parametrize("seed", range(3))
def test_weights_match_a_general_optimiser(seed):
    table = sample([0.5, 0.3, 0.15, 0.05], 300, seed)

    def loss(logits):
        weights = softmax(logits)
        return -np.log(table @ weights).sum() - 20 * np.log(weights[3])

    expected = softmax(minimize(loss, np.zeros(4)).x)
    assert fit_weights(table, total=3, prior_tokens=20) == pytest.approx(expected, abs=2e-3)


def test_a_long_document_recovers_its_source_and_drops_unused_models():
    weights = fit_weights(sample([0.7, 0.3, 0.0], 120_000))
    assert weights == pytest.approx([0.7, 0.3, 0.0], abs=0.01)
    assert weights[2] == 0


def test_short_documents_stay_close_to_the_total_model():
    shares = [fit_weights(sample([1, 0, 0], n), total=2)[2] for n in (0, 3, 30, 3000)]
    assert shares[0] == 1
    assert shares[1] > 0.6
    assert shares == sorted(shares, reverse=True)
    assert shares[3] < 0.02


def test_impossible_tokens_do_no_harm():
    assert fit_weights([[0, 0], [0.5, 0.0], [0.5, 0.0]])[0] > 0.99


def test_the_nearest_model_is_the_total_one_only_without_evidence():
    assert nearest_model(sample([0.1, 0.3, 0.6], 500) + 1e-3, total=2) == 1
    assert nearest_model(np.empty((0, 3)), total=2) == 2


def test_perplexity():
    assert perplexity([[0.5, 0.0], [0.25, 0.25]], [0.5, 0.5]) == pytest.approx(4)
