"""How far a crawl's documents bear out the names of their domains and topics.

A document bears out a name if it has one of its terms, in any form with the same stem.
"""

from pathlib import Path

import numpy as np
import Stemmer

from benchmarks.measure import parser, print_table
from topoglot import Atlas
from topoglot.text.languages import language


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("atlases", type=Path, nargs="+")
    rows = []
    for path in arguments.parse_args().atlases:
        atlas = Atlas.load(path)
        stem = Stemmer.Stemmer(language(atlas.tokenizer.language).stemmer).stemWords
        texts = []
        for part in atlas.corpora():
            stems = np.array(stem(part.vocabulary.words()), object)
            bounds = part.sentence_offsets[part.document_offsets][1:-1]
            texts += (f" {' '.join(stems[tokens])} " for tokens in np.split(part.tokens, bounds))
        levels = {"domains": atlas.clusters, "topics": atlas.topics}
        for level, groups in levels.items():
            shares = []
            for group in groups:
                terms = [stem(atlas.tokenizer.tokenize(term)) for term in group.name.split(", ")]
                members = np.flatnonzero(getattr(atlas.labels, level) == group.id)
                hits = [any(f" {' '.join(t)} " in texts[i] for t in terms) for i in members]
                shares.append(float(np.mean(hits)))
            most = sum(share > 0.5 for share in shares)
            rows.append([path.name, level, len(groups), float(np.mean(shares)), min(shares), most])
    print_table(["Atlas", "Level", "Groups", "Mean share", "Least", "Groups above half"], rows)


if __name__ == "__main__":
    main()
