"""Interpolated modified Kneser-Ney estimation (Chen and Goodman 1998), equal to KenLM's lmplz.

The work is divided by an n-gram's next-to-last word, its *anchor*. A *cell* holds all the n-grams
of some anchors. So it has, with any n-gram, its left extensions, its suffixes down to the bigram
and the other continuations of its context. A very frequent anchor is *split* over several cells. A
*shard* is a run of cells that one task handles. The steps exchange files only:

    partition ─▶ count (per cell) ─▶ reduce ─▶ estimate (per cell) ─▶ merge

Each n-gram is named by the text position where it first ends. So results come out in text order
whatever the cells, and the merge joins probabilities to backoffs without sorting or hashing.
"""
