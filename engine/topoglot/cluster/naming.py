"""What sets a group of documents apart: its distinctive terms and its typical documents."""

import re
from collections.abc import Callable, Collection
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from topoglot.cluster.summary import Cluster
from topoglot.text.lemmas import stop_words_of
from topoglot.vectors.samples import SparseSamples, group_sums

_BLOCK = 8192
_NO_WORD = re.compile(r"^[ -~]{1,2}$|^'|[.&<>/=]")


def describe(
    samples: SparseSamples,
    spell: Callable[[int], str],
    cluster_ids: NDArray[np.int32],
    lengths: NDArray[np.integer],
    language: str,
) -> list[Cluster]:
    """Describe the clusters in order of id, given each document's cluster and number of words."""
    ids, groups, sizes = np.unique(cluster_ids, return_inverse=True, return_counts=True)
    sums, words = group_sums(samples, groups, len(ids)), np.bincount(groups, lengths)
    typical = typical_documents(samples, groups, sums, 5)
    having = group_sums(samples, groups, len(ids), presence=True)
    stop_words = stop_words_of(language)
    return [
        Cluster(
            id=int(ids[group]),
            name=name_of(terms),
            terms=terms,
            documents=int(sizes[group]),
            words=int(words[group]),
            typical=tuple(typical[group]),
        )
        for group, terms in enumerate(distinctive_terms(sums, spell, 12, stop_words, having))
    ]


def unit_terms(
    samples: SparseSamples,
    spell: Callable[[int], str],
    units: NDArray[np.int32],
    n_units: int,
    language: str,
) -> list[tuple[str, ...]]:
    """The distinctive terms of each unit's documents."""
    sums = group_sums(samples, units, n_units)
    return distinctive_terms(sums, cache(spell), 8, stop_words_of(language), exclusive=False)


def distinctive_terms(
    sums: sparse.csr_array,
    spell: Callable[[int], str],
    count: int,
    stop_words: Collection[str] = (),
    having: sparse.csr_array | None = None,
    exclusive: bool = True,
) -> list[tuple[str, ...]]:
    """For each row of `group_sums`, the terms that add most to its divergence from all rows.

    With `exclusive`, a term counts the less, the more other rows use it too. With `having`, the
    row's documents that have each term, it counts the more, the more of them do. Stop words,
    markup and abbreviations go last.
    """
    in_all_rows = (1 / np.maximum(sums.sum(axis=1), 1e-30)) @ sums
    overall = sums.sum(axis=0) / max(sums.sum(), 1e-30)
    result = []
    for row, (start, stop) in enumerate(pairwise(sums.indptr)):
        features, weights = sums.indices[start:stop], sums.data[start:stop]
        shares = weights / max(weights.sum(), 1e-30)
        # The small constant ranks a lone group's terms by their weight.
        scores = shares * (np.log(shares / overall[features]) + 0.01)
        factors = shares / in_all_rows[features] if exclusive else 1
        if having is not None:
            factors = np.sqrt(factors * having[[row]].toarray()[0, features])
        scores *= factors
        best = np.flatnonzero(scores >= np.sort(scores)[-4 * count :].min(initial=np.inf))
        best = best[np.lexsort((features[best], -scores[best]))[: 4 * count]]
        terms = [spell(feature) for feature in features[best].tolist()]
        terms.sort(key=lambda term: term in stop_words or _NO_WORD.search(term) is not None)
        result.append(tuple(terms[:count]))
    return result


def name_of(terms: tuple[str, ...]) -> str:
    """The first three terms that do not look like forms of one another."""
    chosen: list[str] = []
    for term in terms:
        if not any(term[:5] in other or other[:5] in term for other in chosen):
            chosen.append(term)
    return ", ".join(chosen[:3]) or "unnamed"


def typical_documents(
    samples: SparseSamples, groups: NDArray[np.integer], sums: sparse.csr_array, count: int
) -> list[list[int]]:
    """For each group, the members whose vectors agree most with its sum."""
    agreement, centres = np.empty(len(samples), np.float32), sums.toarray()
    for start in range(0, len(samples), _BLOCK):
        block = samples.block(start, min(start + _BLOCK, len(samples)))
        rows = np.repeat(np.arange(block.shape[0]), np.diff(block.indptr))
        products = block.data * centres[groups[start + rows], block.indices]
        agreement[start : start + _BLOCK] = np.bincount(rows, products, block.shape[0])
        samples.release()
    ranked = np.lexsort((-agreement, groups))
    bounds = np.searchsorted(groups[ranked], np.arange(1, len(centres)))
    return [members[:count].tolist() for members in np.split(ranked, bounds)]
