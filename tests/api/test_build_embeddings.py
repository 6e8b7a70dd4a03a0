import json

import numpy as np
import pytest

from tests.api.test_build import TEXTS, TOPICS, assignments, write_crawl
from topoglot import Atlas

IDS = [f"d{i}" for i in range(len(TEXTS))]
GROUPS = (TOPICS == 1).astype(int)  # Unlike the words, the embeddings join topics 0 and 2.
VECTORS = np.eye(5)[GROUPS] * 9 + np.random.default_rng(0).normal(size=(len(TEXTS), 5))


def save(path, ids, vectors):
    if path.suffix == ".npy":
        np.save(path, vectors)
    elif path.suffix == ".npz":
        np.savez(path, ids=ids[::-1], embeddings=vectors[::-1])
    else:
        records = [{"id": i, "embedding": list(v)} for i, v in zip(ids, vectors, strict=True)]
        path.write_text("\n".join(map(json.dumps, records[::-1])))
    return path


@pytest.fixture
def build(topoglot, tmp_path):
    crawl = write_crawl(tmp_path / "crawl.jsonl", TEXTS)
    options = "--out", tmp_path / "atlas", "--clusters", 2, "--basis", "vectors"
    return lambda path: topoglot("build", crawl, "--embeddings", path, *options)


@pytest.mark.parametrize("name", ["e.npy", "e.npz", "e.jsonl"])
def test_embeddings_decide_the_clusters_and_text_can_still_be_placed(build, tmp_path, name):
    assert build(save(tmp_path / name, IDS, VECTORS)).code == 0
    atlas = Atlas.load(tmp_path / "atlas")
    assert assignments(atlas.path)[1] == (GROUPS + 1).tolist()
    np.testing.assert_array_equal(atlas.assign(next(atlas.corpora())).clusters, GROUPS + 1)


@pytest.mark.parametrize(
    ("name", "ids", "vectors", "message"),
    [
        ("e.npy", IDS, VECTORS[1:], "149 embeddings without ids, but 150 documents"),
        ("e.npy", IDS, VECTORS * np.nan, "holds NaN"),
        ("e.npy", IDS, VECTORS.astype(object), "cannot be used"),
        ("e.npy", IDS, VECTORS[:, 0], "flat list of numbers"),
        ("e.npz", IDS[1:], VECTORS[1:], "document d0 has no embedding"),
        ("e.jsonl", ["d0", "d0"], VECTORS[:2], "e.jsonl:2: document d0 has two"),
        ("e.jsonl", IDS[:2], [[1], [1, 2]], "e.jsonl:2: an embedding has 1 numbers"),
    ],
)
def test_unusable_embeddings_get_one_message(build, tmp_path, name, ids, vectors, message):
    outcome = build(save(tmp_path / name, ids, vectors))
    assert outcome.code == 2 and message in outcome.err


def test_rows_without_ids_count_the_documents_that_cleaning_drops(topoglot, tmp_path):
    crawl = write_crawl(tmp_path / "crawl.jsonl", [TEXTS[0], *TEXTS])
    path = save(tmp_path / "e.npy", None, np.vstack([VECTORS[:1], VECTORS]))
    options = "--out", tmp_path / "atlas", "--clusters", 2, "--basis", "vectors", "--json"
    assert (
        topoglot("build", crawl, "--embeddings", path, *options).json["dropped"]["duplicate"] == 1
    )
    assert assignments(tmp_path / "atlas")[1] == (GROUPS + 1).tolist()
