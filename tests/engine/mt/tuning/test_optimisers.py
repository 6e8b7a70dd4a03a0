import numpy as np
import pytest
from scipy.optimize import approx_fprime

from topoglot.evaluate.bleu import bleu
from topoglot.mt.tuning.mert import best_step, mert
from topoglot.mt.tuning.mira import mira
from topoglot.mt.tuning.pool import Pool, best_statistics, merge, score, sentence_range, unit
from topoglot.mt.tuning.risk import expected_log_bleu, minimise_risk

TRUTH = unit(np.array([1.0, 0.5, -0.5, 0.0]))
START = unit(np.array([1.0, 0.1, 0.0, 0.5]))


def random_pool(seed, n_sentences=60, size=30):
    """Candidates whose matches rise with their score under TRUTH."""
    random = np.random.default_rng(seed)
    features = random.normal(size=(n_sentences * size, 4)).astype(np.float32)
    lengths = random.integers(18, 23, size=len(features))
    totals = lengths[:, None] - np.arange(4)
    quality = np.clip(0.4 + 0.12 * features @ TRUTH, 0, 1)
    matches = np.rint(totals * quality[:, None] ** np.linspace(1, 2, 4))
    statistics = np.column_stack([matches, totals, np.full(len(features), 20)]).astype(np.int32)
    return Pool(features, statistics, np.arange(n_sentences + 1) * size)


OPTIMISERS = {
    "risk": lambda pool, seed: minimise_risk(pool, START, START, 0.0),
    "mira": lambda pool, seed: mira(pool, START, np.random.default_rng(seed)),
    "mert": lambda pool, seed: mert(pool, START, np.random.default_rng(seed)),
}


@pytest.mark.parametrize("name", OPTIMISERS)
def test_each_optimiser_finds_the_true_weights_repeatably(name):
    pool = random_pool(0)
    weights = OPTIMISERS[name](pool, 1)
    assert weights @ TRUTH > 0.97
    assert bleu(best_statistics(pool, weights)) > bleu(best_statistics(pool, START)) + 3
    assert np.array_equal(weights, OPTIMISERS[name](pool, 1))


@pytest.mark.parametrize("name", OPTIMISERS)
def test_a_pool_without_choices_leaves_the_weights_alone(name):
    assert OPTIMISERS[name](random_pool(0, size=1), 0) == pytest.approx(START)


def test_a_strong_prior_holds_the_weights():
    assert minimise_risk(random_pool(0), START, START, 100.0) @ START > 0.9999


def test_the_risk_gradient_equals_finite_differences():
    pool = random_pool(1)
    numeric = approx_fprime(START, lambda w: expected_log_bleu(pool, w)[0], 1e-3)
    assert expected_log_bleu(pool, START)[1] == pytest.approx(numeric, abs=2e-4)


@pytest.mark.parametrize("seed", range(5))
def test_the_line_search_is_as_good_as_a_fine_grid(seed):
    pool, random = random_pool(seed, 10), np.random.default_rng(seed)
    direction, repeats = unit(random.normal(size=4)), random.integers(3, size=10)

    def quality(step):
        return bleu(repeats @ pool.statistics[score(pool, START + step * direction)[1]])

    step = best_step(pool, START, direction, 1.0, repeats)
    assert quality(step) >= max(map(quality, np.linspace(-1, 1, 500)))


def test_merging_drops_repeats_and_keeps_sentences_apart():
    first, second = random_pool(0, 3, 4), random_pool(1, 3, 2)
    merged = merge([first, second, first])
    assert merged.offsets.tolist() == [0, 6, 12, 18]
    rows = [sentence_range(pool, 1, 2) for pool in (merged, first, second)]
    found, *given = ({*map(tuple, np.hstack([p.features, p.statistics]))} for p in rows)
    assert found == given[0] | given[1]
