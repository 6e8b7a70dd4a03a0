"""From the text of web pages to their domains, against scikit-learn and MiniLM with k-means."""

import sys
import time

from benchmarks.measure import parser, print_table, run

CLUSTERS = 32
MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def topoglot_domains(texts):
    """The steps of `build` that the peers have too: all but cleaning, names and files."""
    from threadpoolctl import threadpool_limits

    from topoglot.atlas.settings import AtlasSettings
    from topoglot.cluster.domains import find_domains
    from topoglot.som.training import Map
    from topoglot.text.tokenizer import Tokenizer
    from topoglot.vectors.samples import DenseSamples
    from topoglot.vectors.subjects import Subjects

    settings, count = AtlasSettings(), len(texts)
    with threadpool_limits(1, "blas"):
        corpus = Tokenizer().encode_documents(texts)
        subjects, vectors = Subjects.fit_transform(corpus, settings.terms.for_documents(count))
        samples = DenseSamples(vectors)
        map_ = Map.start(samples, settings.map.for_documents(count)).train(samples)
        found = find_domains(corpus, subjects.vectorizer, vectors, map_, settings.clusters, count)
    return found[1].documents


def whole_build(texts):
    import topoglot

    atlas = topoglot.Atlas.build([{"id": i, "text": t} for i, t in enumerate(texts)], lms=False)
    ids = (int(entry.id) for entry in atlas.entries())
    kept = dict(zip(ids, atlas.labels.domains.tolist(), strict=True))
    return [kept.get(position, 0) for position in range(len(texts))]


def k_means(vectors):
    from sklearn.cluster import KMeans
    from sklearn.preprocessing import normalize

    return KMeans(CLUSTERS, random_state=0).fit_predict(normalize(vectors))


def scikit_learn(texts):
    from sklearn.decomposition import TruncatedSVD
    from sklearn.feature_extraction.text import TfidfVectorizer

    terms = TfidfVectorizer(sublinear_tf=True, min_df=5, max_df=0.3, stop_words="english")
    return k_means(TruncatedSVD(100, random_state=0).fit_transform(terms.fit_transform(texts)))


def minilm():
    """Return a function that embeds the first 128 tokens of texts, with int8 weights."""
    import torch
    from transformers import AutoModel, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(MINILM)
    model = torch.ao.quantization.quantize_dynamic(AutoModel.from_pretrained(MINILM).eval())

    @torch.inference_mode()
    def embed(texts):
        openings = [text[:1500] for text in texts]
        batch = tokenizer(openings, padding=True, truncation=True, max_length=128)
        batch = batch.convert_to_tensors("pt")
        return (model(**batch)[0] * batch["attention_mask"][..., None]).sum(dim=1)

    def cluster(texts):
        batches = [embed(texts[start : start + 32]) for start in range(0, len(texts), 32)]
        return k_means(torch.cat(batches).numpy())

    return cluster


METHODS = {
    "topoglot": lambda: topoglot_domains,
    "topoglot, all of Atlas.build(lms=False)": lambda: whole_build,
    "scikit-learn": lambda: scikit_learn,
    "MiniLM": minilm,
}


def measure(name, data, every):
    """Runs in a process of its own, for its peak memory. A short run first loads all code."""
    from pathlib import Path

    from sklearn.metrics import normalized_mutual_info_score

    from benchmarks.map_data import web_pages

    pages, method = web_pages(Path(data))[::every], METHODS[name]()
    texts = [page["text"] for page in pages]
    method(texts[: 32 if name == "MiniLM" else 400])
    start = time.perf_counter(), time.process_time()
    found = method(texts)
    seconds, cpu_seconds = time.perf_counter() - start[0], time.process_time() - start[1]
    score = normalized_mutual_info_score([page["topic"] for page in pages], found)
    print(seconds * every, cpu_seconds * every, score if every == 1 else "nan")


def main():
    arguments = parser(__doc__)
    arguments.add_argument(
        "--minilm-every", type=int, default=1, help="embed every Nth page, and scale the time"
    )
    options, rows = arguments.parse_args(), []
    for name in METHODS:
        every = options.minilm_every if name == "MiniLM" else 1
        call = f"measure({name!r}, {str(options.data)!r}, {every})"
        done = run([sys.executable, "-c", f"from benchmarks.subjects import measure; {call}"])
        seconds, cpu_seconds, score = map(float, done.stdout.split()[-3:])
        ratio = seconds / (rows[0][2] if rows else seconds)
        rows.append([name, score, seconds, ratio, cpu_seconds, done.peak_mb])
    print_table(["Method", "NMI", "Seconds", "Ratio", "CPU seconds", "Peak MB"], rows)


if __name__ == "__main__":
    main()
