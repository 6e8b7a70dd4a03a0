"""How many of the pages that `select` picks have the subject of the sample.

For each subject of the web pages, ten pages are the sample and all others are the candidates. The
peer ranks the candidates by their tf-idf cosine with the sample, using scikit-learn.
"""

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.measure import parser, print_table
from topoglot import Atlas
from topoglot.atlas.selection import select
from topoglot.text import read_documents
from topoglot.text.documents import ReadSettings

SAMPLE_PAGES = 10


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--file", default="web-en.jsonl.gz")
    arguments.add_argument("--label-field", default="topic")
    arguments.add_argument("--words", type=int, default=20_000)
    arguments.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    options = arguments.parse_args()
    reading = ReadSettings(label_field=options.label_field)
    pages = list(read_documents(options.data / options.file, None, reading))
    atlas = Atlas.build([page.text for page in pages[:20]], order=1)  # It only gives the tokenizer.
    subjects = np.array([page.labels[0] for page in pages])
    lengths = np.array([len(page.text.split()) for page in pages])
    vectors = TfidfVectorizer(sublinear_tf=True, min_df=2, max_df=0.3).fit_transform(
        page.text for page in pages
    )
    rows = []
    for seed in options.seeds:
        random, shares = np.random.default_rng(seed), []
        for subject in np.unique(subjects):
            sample = random.choice(np.flatnonzero(subjects == subject), SAMPLE_PAGES, replace=False)
            rest = np.setdiff1d(np.arange(len(pages)), sample)
            texts = [pages[i].text for i in sample]
            picked = select(atlas, [pages[i] for i in rest], texts, options.words)
            cosines = vectors[rest] @ np.asarray(vectors[sample].sum(axis=0)).ravel()
            ranked = rest[np.argsort(-cosines)]
            theirs = subjects[ranked[lengths[ranked].cumsum() <= options.words]]
            ours = [page.labels[0] == subject for page in picked]
            shares.append([np.mean(ours), np.mean(theirs == subject)])
        rows.append([seed, *np.mean(shares, axis=0).tolist(), float(np.min(shares, axis=0)[0])])
    print_table(["Seed", "On the subject", "Tf-idf cosine", "Our worst subject"], rows)


if __name__ == "__main__":
    main()
