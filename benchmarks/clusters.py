"""How well domains agree with known subjects, by default and with the thesis's settings."""

from functools import cache, partial
from pathlib import Path

from sklearn.metrics import normalized_mutual_info_score

from benchmarks.map_data import read_table, web_pages
from benchmarks.measure import parser, print_table
from topoglot import Atlas
from topoglot.cluster.scores import external_scores
from topoglot.text.documents import read_documents
from topoglot.text.files import expand, read_lines

SETTINGS = {"default": {}, "thesis": {"vectors": "terms", "basis": "vectors", "clusters": "knee"}}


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


def reuters(data):
    documents = read_documents(data / "reuters" / "train.jsonl.gz")
    return [(d.text, d.labels[0]) for d in documents if len(d.labels) == 1]


COLLECTIONS = {
    "web": lambda data: [(page["text"], page["topic"]) for page in web_pages(data)],
    "crawl": crawl,
    "crawl-2000": lambda data: crawl(data)[-2000:],
    "crawl-500": lambda data: crawl(data)[-2500:-2000],
    "german": partial(parallel, "de-en"),
    "french": partial(parallel, "fr-en"),
    "genres": genres,
    "sections": sections,
    "reuters": reuters,
}


def scores_of(labelled, **options):
    records = [{"id": at, "text": text} for at, (text, _) in enumerate(labelled)]
    atlas = Atlas.build(records, lms=False, **options)
    labels, domains = [labelled[int(e.id)][1] for e in atlas.entries()], atlas.labels.domains
    purity = external_scores(labels, domains)["purity"]
    return len(atlas.clusters), normalized_mutual_info_score(labels, domains), purity


def span(values):
    ends = (f"{end:.3f}"[1:] if end < 1 else f"{end:g}" for end in (min(values), max(values)))
    return "–".join(dict.fromkeys(ends))


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    arguments.add_argument("--collections", nargs="*", choices=COLLECTIONS, default=COLLECTIONS)
    arguments.add_argument("--settings", choices=SETTINGS, default="default")
    arguments.add_argument("--file", type=Path, help="further documents, each with a label")
    options, rows = arguments.parse_args(), []
    collections = {name: COLLECTIONS[name] for name in options.collections}
    if file := options.file:
        collections[file.name] = lambda _: [(d.text, d.labels[0]) for d in read_documents(file)]
    for name, collection in collections.items():
        labelled, settings = collection(options.data), SETTINGS[options.settings]
        runs = [scores_of(labelled, seed=seed, **settings) for seed in options.seeds]
        rows.append([name, f"{len(labelled):,}", *map(span, zip(*runs, strict=True))])
    print_table(["Collection", "Documents", "Domains", "NMI", "Purity"], rows)


if __name__ == "__main__":
    main()
