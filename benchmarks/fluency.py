"""How well fluency tells real pages from junk, and whether an atlas's own pages score better.

A model is fitted to half of one collection. The real pages are the other half, and those of the
other collection. Each kind of junk is made from them, or to their lengths.
"""

import gzip
import random
import string
from collections import Counter
from itertools import pairwise

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.measure import parser
from topoglot.atlas.fluency.fitting import fit_fluency
from topoglot.text import Tokenizer, read_documents

PAGES = 1000
ACADEMIC = ("ohsumed", "oanc-biomed")


def junk_of(pages, data):
    rng = random.Random(0)
    split = [page.split()[:400] for page in pages]
    counts = Counter(word.lower() for words in split for word in set(words))
    function_words = {word for word, _ in counts.most_common(150)}

    def is_keyword(word):
        return word.isalpha() and word.lower() not in function_words

    def letters(word):
        return "".join(rng.choices(string.ascii_lowercase, k=len(word)))

    def keywords(words):
        return rng.choices([*filter(is_keyword, words)][:30] or ["cheap"], k=len(words))

    def phrases(words):
        pairs = [f"{a} {b}," for a, b in pairwise(words) if is_keyword(a) and is_keyword(b)]
        return rng.choices(pairs or ["cheap flights,"], k=len(words) // 2)

    def paragraphs(name):
        with gzip.open(data / name, "rt") as file:
            lines = file.read().splitlines()
        return [" ".join(lines[start : start + 12]) for start in range(0, len(lines), 12)][:PAGES]

    made = {
        "shuffled words": (rng.sample(words, len(words)) for words in split),
        "random letters": (map(letters, words) for words in split),
        "keywords": map(keywords, split),
        "key phrases": map(phrases, split),
        "one phrase repeated": (words[:12] * 10 for words in split),
    }
    return {name: [*map(" ".join, texts)] for name, texts in made.items()} | {
        "German": [d.text for d in read_documents(data / "mono-de/news.jsonl.gz")][:PAGES],
        "French": paragraphs("parallel/fr-en/news/train.fr.gz"),
        "Greek": paragraphs("parallel/el-en/tatoeba/train.el.gz"),
    }


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--documents", type=int, default=100_000, help="the most to fit to")
    options = arguments.parse_args()
    data, encode = options.data, Tokenizer().encode_documents
    files = sorted((data / "crawl-en").iterdir())[:5]
    crawl = [document for file in files for document in read_documents(file)]
    with gzip.open(data / "crawl-en-sources.tsv.gz", "rt") as file:
        sources = dict(line.split() for line in file)
    academic = encode([d.text for d in crawl[1::2] if sources[d.id] in ACADEMIC])
    web = [document.text for document in read_documents(data / "web-en.jsonl.gz")]
    collections = {"web-en": web, "crawl-en": [document.text for document in crawl]}
    real = {name: texts[1::2][:PAGES] for name, texts in collections.items()}
    junk = {n: {k: encode(t) for k, t in junk_of(pages, data).items()} for n, pages in real.items()}
    for name, texts in collections.items():
        own = encode(texts[::2][: options.documents])
        model = fit_fluency([own], 1)
        print(f"Fitted to {own.n_documents:,} documents of {name}")
        for label, corpus in ("own", own), ("unseen", encode(texts[1::2])), ("academic", academic):
            fluency, perplexity = model.score(corpus)
            print(
                f"  {label}: median fluency {np.median(fluency):.3f}, {np.mean(fluency < 0):.1%}"
                f" below 0, median perplexity {np.nanmedian(perplexity):.0f}"
            )
        for tested, pages in real.items():
            good = model.score(encode(pages))
            for kind, corpus in junk[tested].items():
                bad = model.score(corpus)
                truth = np.arange(len(pages) + corpus.n_documents) < len(pages)
                area = roc_auc_score(truth, np.append(good.fluency, bad.fluency))
                print(
                    f"  {tested} against {kind}: AUC {area:.4f}, {np.mean(bad.fluency < 0):.1%}"
                    f" below 0, median perplexity {np.median(bad.perplexity):.0f}"
                )


if __name__ == "__main__":
    main()
