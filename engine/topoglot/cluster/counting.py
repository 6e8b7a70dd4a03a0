"""How many domains a crawl gets: as many as its size allows, provided that they are real.

Any documents can be divided. A branch of Ward's tree is real if the two halves of a document tend
to lean to the same side of it. Where documents differ only by chance, they do not.
"""

import math

import numpy as np
from numpy.typing import NDArray

from topoglot.cluster import centres
from topoglot.cluster.likelihood import halves
from topoglot.cluster.settings import MAX_AUTO_CLUSTERS
from topoglot.som.training import spaced
from topoglot.text.corpus import Corpus
from topoglot.vectors.projection import Floats, project
from topoglot.vectors.vectorizer import Vectorizer

_COMPARED = 3000
# A correlation must be so many standard errors above zero, within these bounds.
_STANDARD_ERRORS, _LEAST_CORRELATIONS = 4, (0.25, 0.85)


def count_domains(
    text: Corpus, vectorizer: Vectorizer, vectors: Floats, cells: NDArray[np.int32]
) -> int:
    """Return the cut just below the last real branch in the tree of the documents' `cells`."""
    leaves = centres.numbered(cells)
    tree = centres.tree_of(centres.centres_of(vectors, leaves, leaves.max() + 1))
    most = min(MAX_AUTO_CLUSTERS, math.ceil(math.sqrt(len(vectors)) / 2), tree.n_leaves)
    chosen = spaced(len(vectors), _COMPARED)
    # The product of a column with the documents is the difference of a branch's two means.
    contrasts = np.zeros((len(chosen), most - 1), np.float32)
    for branch in range(most - 1):
        nodes = tree.cut(branch + 2)[leaves[chosen]]
        for sign, side in zip((1, -1), tree.merges[-1 - branch, :2], strict=True):
            contrasts[nodes == side, branch] = sign / max(int((nodes == side).sum()), 1)
    rows = vectorizer.normalized().transform(halves(text, chosen))
    leanings = project(rows.rows, project(rows.columns, np.repeat(contrasts, 2, axis=0)))
    # A document must have no part in the means that it is compared with.
    matrix = rows.block(0, len(rows))
    shared = matrix[0::2].multiply(matrix[1::2]).sum(axis=1)
    own = (np.diff(rows.rows.offsets) > 0) + np.repeat(shared, 2)
    first, second = (leanings[half::2] - own[half::2, None] * contrasts for half in (0, 1))
    real = [
        branch
        for branch, members in enumerate(contrasts.T != 0)
        if _agree(first[members, branch], second[members, branch])
    ]
    return max(real, default=-1) + 2


def _agree(first: Floats, second: Floats) -> bool:
    if len(first) < 3 or not first.std() * second.std():
        return False
    correlation = np.corrcoef(first, second)[0, 1]
    least = np.clip(_STANDARD_ERRORS / math.sqrt(len(first)), *_LEAST_CORRELATIONS)
    return bool(correlation >= least)
