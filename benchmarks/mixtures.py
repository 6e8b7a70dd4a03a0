"""How much better an atlas's mixture predicts held-out web pages than its total model does.

The weights come from the first half of a page's words, and the known words of the rest are scored.
"""

import numpy as np

from benchmarks.map_data import web_pages
from benchmarks.measure import parser, print_table
from topoglot import Atlas
from topoglot.atlas.routing import Evidence
from topoglot.lm.mixture_weights import fit_weights

HELD_OUT_EVERY = 10


def log_probs(atlas, text, columns):
    """Return the summed log probability under the mixture of `columns`, and the count of words."""
    evidence, total, words = Evidence.of(atlas.mixture, text), 0.0, 0
    for start, stop in zip(text.document_offsets, text.document_offsets[1:], strict=False):
        first, second = np.array_split(evidence.rows(start, stop)[:, columns], 2)
        total += np.log(second @ fit_weights(first, len(columns) - 1)).sum()
        words += len(second)
    return total, words


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    arguments.add_argument("--exact-lms", action="store_true")
    options, rows = arguments.parse_args(), []
    pages = web_pages(options.data)
    for seed in options.seeds:
        used = [page for at, page in enumerate(pages) if at % HELD_OUT_EVERY != seed]
        atlas = Atlas.build(used, seed=seed, exact_lms=options.exact_lms)
        text = atlas.tokenizer.encode_documents(p["text"] for p in pages[seed::HELD_OUT_EVERY])
        sizes = 0, len(atlas.clusters), len(atlas.components)
        sums = [log_probs(atlas, text, [*range(size), -1]) for size in sizes]
        total, *mixed = (float(np.exp(-log_prob / words)) for log_prob, words in sums)
        rows.append([seed, total, *(f"{1 - each / total:.1%}" for each in mixed)])
    print_table(["Seed", "Total model's perplexity", "Lower with domains", "And topics"], rows)


if __name__ == "__main__":
    main()
