from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from topoglot import mt, runtime
from topoglot.adapt.cluster_scores import cluster_options, mixed_scores
from topoglot.errors import InputError
from topoglot.lm.mixture_weights import fit_weights
from topoglot.mt.clusters.clustering import cluster_pairs
from topoglot.mt.decoder import collect_options
from topoglot.mt.parallel.bitext import Bitext
from topoglot.text.corpus import Corpus

SIZES = {"desk": 300, "barn": 200, "ship": 100}


def domain_pairs(seed=0):
    """Domains with words of their own and shared ones. Each translates `maus` in its own way."""
    rng = np.random.default_rng(seed)
    rows = []
    for domain, size in SIZES.items():
        for _ in range(size):
            words = [f"{rng.choice([domain, 'all'])}{chr(97 + n)}" for n in rng.integers(0, 20, 6)]
            pairs = [(f"x{word}", word) for word in words]
            pairs.insert(rng.integers(7), ("maus", f"mouse{domain}"))
            rows.append((domain, *map(list, zip(*pairs[: rng.integers(5, 8)], strict=True))))
    return rows


def bitext(rows):
    return Bitext(*(Corpus.from_sentences([row[side] for row in rows]) for side in (1, 2)))


@pytest.mark.parametrize("shuffled", [False, True])
def test_finds_the_domains_and_numbers_them_by_size(shuffled):
    rows = domain_pairs()
    if shuffled:
        rows = [rows[i] for i in np.random.default_rng(0).permutation(len(rows))]
    labels = cluster_pairs(bitext(rows), 3)
    assert np.mean(labels == [list(SIZES).index(row[0]) for row in rows]) > 0.95
    with runtime.use(threads=3):
        assert (cluster_pairs(bitext(rows), 3) == labels).all()


@pytest.mark.parametrize("words", [["a"], ["a"] * 5, list("abcdef")])
@pytest.mark.parametrize("n_pairs", [1, 2, 50])
def test_text_with_nothing_to_tell_apart_is_one_cluster(words, n_pairs):
    assert not cluster_pairs(bitext([("", words, words)] * n_pairs), 8).any()


@pytest.fixture(scope="module")
def system(tmp_path_factory):
    sources, targets = ([" ".join(row[side]) for row in domain_pairs()] for side in (1, 2))
    folder = tmp_path_factory.mktemp("system")
    mt.train(sources, targets, folder, languages=("de", "en"), order=3, clusters=3)
    return mt.System.load(folder)


def options_of(system, text):
    options = collect_options(system.tables, system.source_tokenizer.encode([text]))
    return options, [" ".join(options.targets.words(i)) for i in range(len(options))]


def test_counts_by_cluster_add_up_to_the_tables_own(system):
    (offsets, cells), counts = system.tables[0].groups, system.tables[0].counts
    assert (np.add.reduceat(cells[:, 1], offsets[:-1]) == counts[:, 2]).all()
    assert (np.add.reduceat(cells[:, 2], offsets[:-1]) <= counts[:, 0]).all()
    assert [name[:4] in ("desk", "barn", "ship", "mous") for name in system.clusters.names] == [
        1
    ] * 3


@pytest.mark.parametrize("domain", SIZES)
def test_a_documents_source_words_choose_its_translations(system, domain):
    document = system.source_tokenizer.encode([f"x{domain}a xalla x{domain}b neu"] * 30)
    weights = fit_weights(system.clusters.probabilities(document), total=3)
    options, targets = options_of(system, "maus")
    scores = mixed_scores(system, options, weights)
    assert [targets[best] for best in scores.argmax(axis=0)] == [f"mouse{domain}"] * 3


def test_the_whole_texts_weights_change_nothing(system):
    options, _ = options_of(system, "maus xalla xdeska unbekannt")
    np.testing.assert_allclose(mixed_scores(system, options, np.eye(4)[3]), 0, atol=1e-5)
    assert not mixed_scores(system, options_of(system, "unbekannt")[0], np.eye(4)[0]).any()


def test_a_clusters_own_table_has_its_pairs_and_their_frequencies(system):
    options = cluster_options(system, options_of(system, "maus")[0], 1)
    (own,) = np.flatnonzero(options.table == 0)
    count = Counter(word for row in domain_pairs() for word in row[2])["mousebarn"]
    assert options.targets.words(own) == ["mousebarn"]
    assert options.scores["TranslationModel0"][own, 4] == pytest.approx(-1 / count, rel=0.02)
    assert options.scores["TranslationModel0"][own, [0, 2]] == pytest.approx(0, abs=0.01)


def test_damaged_counts_are_refused(system):
    table = system.tables[0]
    groups = table.groups._replace(group_counts=table.groups.group_counts + 3)
    damaged = replace(system, tables=[replace(table, groups=groups)])
    with pytest.raises(InputError, match="damaged"):
        mixed_scores(damaged, options_of(system, "maus")[0], np.eye(4)[0])
