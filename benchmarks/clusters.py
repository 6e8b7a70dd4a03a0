"""The number and purity of clusters under each rule, on collections with known domains."""

from functools import cache, partial

from benchmarks.map_data import read_table
from benchmarks.measure import parser, print_table
from topoglot.atlas.settings import MapOptions, TermOptions
from topoglot.cluster.partition import Partition
from topoglot.cluster.scores import external_scores
from topoglot.cluster.settings import ClusterSettings
from topoglot.cluster.usage import Usage
from topoglot.som import Vectorizer
from topoglot.som.training import Map
from topoglot.text.documents import read_documents
from topoglot.text.files import expand, read_lines
from topoglot.text.tokenizer import Tokenizer
from topoglot.vectors.terms import Terms

RULES = {
    "auto": ClusterSettings(),
    "knee": ClusterSettings(clusters="knee"),
    "the thesis's knee": ClusterSettings(clusters="knee", basis="vectors"),
}


@cache
def crawl(data):
    labels = read_table(data / "crawl-en-labels.tsv.gz")
    documents = [d for file in expand([data / "crawl-en"]) for d in read_documents(file)]
    return [(d.text, labels[d.id]) for d in documents]


def runs_of(lines, label, size=20):
    return [("\n".join(lines[i : i + size]), label) for i in range(0, len(lines) - size, size)]


def parallel(pair, data):
    """Runs of 20 source lines from each domain of a language pair."""
    files = sorted((data / "parallel" / pair).glob(f"*/train.{pair[:2]}.gz"))
    return [d for f in files for d in runs_of(list(read_lines(f))[:40_000], f.parent.name)]


def genres(data):
    """German news articles, runs of 20 quotations, and runs of 8 paragraphs of novels."""
    novels, news, quotations = (
        [d.text for d in read_documents(data / "mono-de" / f"{name}.jsonl.gz")]
        for name in ("novels", "news", "quotations")
    )
    pieces = [piece for novel in novels for piece in runs_of(novel.split("\n"), "novels", 8)]
    return [*pieces, *((text, "news") for text in news), *runs_of(quotations, "quotations")]


def sections(data):
    return [(d.text, d.labels[0]) for d in read_documents(data / "mono-de" / "news.jsonl.gz")]


COLLECTIONS = {
    "crawl": ("en", crawl),
    "crawl-2000": ("en", lambda data: crawl(data)[-2000:]),
    "crawl-500": ("en", lambda data: crawl(data)[-2500:-2000]),
    "german": ("de", partial(parallel, "de-en")),
    "french": ("fr", partial(parallel, "fr-en")),
    "genres": ("de", genres),
    "sections": ("de", sections),
}


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    arguments.add_argument("--collections", nargs="+", choices=COLLECTIONS, default=COLLECTIONS)
    options, rows = arguments.parse_args(), []
    for name in options.collections:
        language, collection = COLLECTIONS[name]
        texts, labels = zip(*collection(options.data), strict=True)
        corpus = Tokenizer(language).encode_documents(texts)
        _, samples = Vectorizer.fit_transform(corpus, TermOptions().for_documents(len(labels)))
        for seed in options.seeds:
            settings = MapOptions(seed=seed).for_documents(len(labels))
            map_ = Map.start(samples, settings).train(samples)
            usage = Usage.measure(map_, [Terms.count_words(corpus)], [corpus])
            rows.append([name, f"{len(labels):,}", seed])
            for rule in RULES.values():
                found = Partition.find(map_, samples, usage, rule)
                purity = external_scores(labels, found.documents)["purity"]
                rows[-1].append(f"{len(found.ids)}, {purity:.3f}")
    print_table(["Collection", "Documents", "Seed", *RULES], rows)


if __name__ == "__main__":
    main()
