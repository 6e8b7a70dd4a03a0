"""Finding the subjects of new documents that an atlas lacks.

Old and new documents are cut into small cells together, blind to which is which. A cell that is
far richer in new documents than the rest of their domain is the core of a new subject. A core then
grows for as long as it gains new documents much faster than old ones. `detector_fitting` then
learns to recognise the result, so that one rule still gives every label.

When a large crawl is added to a small atlas, the atlas has too few documents for that, and its rule
knows too few words. All the documents are then divided as in a build, and get new centres.
"""

import math

import numpy as np
from numpy.typing import NDArray

from topoglot.cluster import centres
from topoglot.cluster.centres import Groups
from topoglot.cluster.counting import count_domains
from topoglot.cluster.domains import centres_like, divide_into_topics
from topoglot.cluster.labels import NONE
from topoglot.cluster.rule import Centres
from topoglot.cluster.tree import Tree
from topoglot.som.training import spaced
from topoglot.text.corpus import Corpus
from topoglot.vectors.projection import Floats
from topoglot.vectors.vectorizer import Vectorizer

Mask = NDArray[np.bool_]

OUTSIDE = -1  # This is the subject of a document that is in no new one.

_OLD_PER_NEW, _FEWEST_OLD = 15, 2000  # Cells are made of at most so many old documents.
_MOST_CELLS = 256
_CORE_DOCUMENTS = 5
_CORE_SHARE = 0.6  # At least this share of a core's documents are new.
_CORE_ODDS = 4  # In a core, the odds of being new are at least so many times those in its domain.
_CORE_CHANCE = 1e-4  # Chance alone would give a core so many new documents at most this often.
_ROUNDS = 8
# An atlas is outgrown if it has fewer documents than this, and gains so many times as many.
_FEW_OLD, _OUTNUMBERED = 1000, 4
_MATCHING = 0.6  # A fresh domain is an old one if their centres have this cosine.
_SAME_SUBJECT = 0.12  # Cores are joined while their mean cosine is at least this.
_GROWTH_ROUNDS = 4
_SHRINKAGE = 0.3
_LEAST_RATIO = 0.6
_MOST_OLD_SHARE = 0.15  # A subject never grows over more of the old documents.


def find_subjects(
    vectors: Floats, is_new: Mask, domains: NDArray[np.int32], least: float, most: int
) -> tuple[Groups, Groups]:
    """Return each document's new subject, counted from 0, or `OUTSIDE`; and its cell.

    Args:
        vectors: Subject vectors that were learnt from the old and the new documents.
        is_new: Which documents are new. Only these can be in a new subject.
        domains: The domains of old documents, and those that the old rule gives the new ones.
        least: The fewest documents that make a subject.
        most: The largest number of subjects.
    """
    subjects = np.full(len(vectors), OUTSIDE)
    if is_new.all() or is_new.sum() < least or most < 1:
        return subjects, subjects
    old, used = np.flatnonzero(~is_new), is_new.copy()
    used[old[spaced(len(old), max(_FEWEST_OLD, _OLD_PER_NEW * int(is_new.sum())))]] = True
    means = _cell_centres(vectors[used])
    cells = centres.nearest(vectors, means)
    is_core = _cores(cells[used], len(means), is_new[used], domains[used])
    if not is_core.any():
        return subjects, cells
    of_cell = np.full(len(means), OUTSIDE)
    of_cell[is_core] = _joined(means[is_core], most)
    subjects = np.where(is_new, of_cell[cells], OUTSIDE)
    for _ in range(_GROWTH_ROUNDS):
        subjects = without_small(subjects, least / 2)
        if subjects.max() > OUTSIDE:
            subjects = _grown(vectors, is_new, subjects)
    return without_small(subjects, least), cells


def is_outgrown(n_old: int, n_new: int) -> bool:
    return 0 < n_old < _FEW_OLD and _OUTNUMBERED * n_old <= n_new


def fresh_centres(
    text: Corpus,
    vectorizer: Vectorizer,
    vectors: Floats,
    old_topics: NDArray[np.int32],
    n_topics: float,
    first_id: int,
) -> tuple[Centres, dict[int, int]]:
    """Make centres for an outgrown atlas, whose documents are the first and have `old_topics`.

    Returns:
        The centres, and for each added topic its new subject, counted from 0.
    """
    n_old, old = len(old_topics), centres_like(vectors[: len(old_topics)], old_topics)
    cells = centres.nearest(vectors, _cell_centres(vectors))
    count = count_domains(text, vectorizer, vectors, cells.astype(np.int32))
    groups = centres.divided(vectors, cells, count, _ROUNDS)
    # A group continues an old topic if it resembles that topic, or holds most of its documents.
    means = centres.centres_of(vectors[n_old:], groups[n_old:], groups.max() + 1)
    matches = old.choose(means)
    for id_ in old.ids:
        votes = np.bincount(groups[:n_old][old_topics == id_], minlength=len(means))
        cosine = means[votes.argmax()] @ old.of_topics[old.ids == id_][0]
        if 2 * votes.max() > votes.sum() and cosine >= _MATCHING / 2:
            matches.topics[votes.argmax()], matches.typicality[votes.argmax()] = id_, 1
    topics = np.append(old_topics, matches.topics[groups[n_old:]])
    is_far = (matches.typicality < _MATCHING)[groups] & (np.arange(len(groups)) >= n_old)
    subjects = without_small(np.where(is_far, groups, OUTSIDE), _CORE_DOCUMENTS)
    old = centres_like(vectors[subjects == OUTSIDE], topics[subjects == OUTSIDE])
    if not (inside := subjects > OUTSIDE).any():
        return old, {}
    vectors, subjects = vectors[inside], subjects[inside]
    finer = divide_into_topics(vectors, subjects, cells[inside], n_topics * inside.mean())
    owners = subjects[np.unique(finer, return_index=True)[1]]
    added = Centres(
        centres.centres_of(vectors, subjects, subjects.max() + 1),
        centres.centres_of(vectors, finer, len(owners)),
        owners + len(old.of_groups),
        np.arange(first_id, first_id + len(owners), dtype=np.int32),
    )
    joined = Centres._make(np.concatenate([old[at], added[at]]) for at in range(len(old)))
    return joined, dict(zip(added.ids.tolist(), owners.tolist(), strict=True))


def _cell_centres(vectors: Floats) -> Floats:
    count = min(math.ceil(2.5 * math.sqrt(len(vectors))), len(vectors) // 10 + 2, _MOST_CELLS)
    seeds = np.random.default_rng(0).permutation(len(vectors))[:count]
    cells = centres.numbered(
        centres.refined(vectors, centres.nearest(vectors, vectors[seeds]), _ROUNDS)
    )
    return centres.centres_of(vectors, cells, cells.max() + 1)


def _cores(cells: Groups, n_cells: int, is_new: Mask, domains: NDArray[np.int32]) -> Mask:
    from scipy.special import bdtrc

    sizes, new = (np.bincount(own, minlength=n_cells) for own in (cells, cells[is_new]))
    odds = (new + 0.5) / (sizes - new + 0.5)
    is_core = np.zeros(n_cells, bool)
    for cell in np.flatnonzero((new >= _CORE_DOCUMENTS) & (new >= _CORE_SHARE * sizes)):
        ids, counts = np.unique(domains[is_new & (cells == cell)], return_counts=True)
        host = ids[counts.argmax()]
        residents = ~is_new & (domains == host)
        usual = np.median(odds[cells[residents if residents.any() and host != NONE else ~is_new]])
        chance = bdtrc(new[cell] - 1, sizes[cell], usual / (1 + usual))
        is_core[cell] = odds[cell] >= _CORE_ODDS * usual and chance <= _CORE_CHANCE
    return is_core


def _joined(means: Floats, most: int) -> Groups:
    tree = Tree.of_gram(means @ means.T, "average", normalize=True)
    apart = np.count_nonzero(tree.merges[:, 2] > math.sqrt(2 - 2 * _SAME_SUBJECT))
    return centres.numbered(tree.cut(min(int(apart) + 1, most)))


def without_small(subjects: Groups, least: float, counted: Mask | None = None) -> Groups:
    """Dissolve the subjects that have fewer than `least` documents, or so many `counted` ones."""
    kept = (subjects > OUTSIDE) & (np.bincount(subjects + 1, counted)[subjects + 1] >= least)
    result = np.full_like(subjects, OUTSIDE)
    result[kept] = centres.numbered(subjects[kept])
    return result


def _grown(vectors: Floats, is_new: Mask, subjects: Groups) -> Groups:
    """Rank documents by Fisher's discriminant, and take in new ones while most are of a subject."""
    inside = subjects > OUTSIDE
    means = centres.centres_of(vectors[inside], subjects[inside], subjects.max() + 1)
    rest = vectors[~inside]
    spread = np.atleast_2d(np.cov(rest.T, bias=True))
    spread += np.eye(len(spread)) * (_SHRINKAGE * spread.diagonal().mean() + 1 / len(rest))
    axes = np.linalg.solve(spread, (means - rest.mean(axis=0)).T)
    scores = (vectors @ (axes / np.linalg.norm(axes, axis=0)).astype(np.float32)).max(axis=1)
    # New documents on old subjects score as the old documents do, which shows how many there are.
    # Where the new are twice as dense as that explains, most of them are on a new subject.
    ordinary = 2 * np.mean(scores[is_new] <= np.median(scores[~is_new]))
    gains = np.where(is_new, 1 / is_new.sum(), -max(2 * ordinary, _LEAST_RATIO) / (~is_new).sum())
    floor = float(np.quantile(scores[~is_new], 1 - _MOST_OLD_SHARE))
    taken = is_new & (scores >= max(_best_threshold(scores, gains), floor))
    return np.where(taken, centres.nearest(vectors, means), OUTSIDE)


def _best_threshold(scores: Floats, gains: NDArray[np.float64]) -> float:
    """Return the score above which the `gains` have the largest sum."""
    order = np.argsort(-scores, kind="stable")
    last = gains[order].cumsum().argmax()
    return float(scores[order[last : last + 2]].mean())
