import csv
import datetime
import decimal
import gzip
import json
import random
from collections import Counter

import pyarrow as pa
import pytest
from pyarrow import parquet

import topoglot
from tests.api.crawls import documents, write
from tests.engine.curation.results import dropped, rows, shards
from tests.engine.text import archives
from topoglot.atlas.pipeline import reading
from topoglot.errors import InputError
from topoglot.text.documents import pieces

ENGLISH = "The children were playing in the Garden while their parents talked about the weather."
GERMAN = "Die Kinder spielten im Garten, während ihre Eltern sich über das Wetter unterhielten."
FORMATS = ["jsonl", "parquet", "csv", "tsv", "warc", "wet", "vert", "sdewac", "txt", "html"]


@pytest.fixture(scope="module")
def atlas():
    crawl = documents("bank", 15) + documents("park", 15)
    return topoglot.Atlas.build(crawl, clusters=2, order=2, lang="en", keep="other-languages")


def random_texts(rng):
    """One-line texts, of which some are empty, foreign, copies or near copies."""
    texts = []
    for _ in range(rng.randint(1, 25)):
        fresh = f"{ENGLISH} " + " ".join(rng.choices(ENGLISH.lower().split(), k=80))
        earlier = rng.choice(texts or [fresh])
        texts.append(rng.choice([fresh, fresh, earlier, f"{earlier} too", GERMAN * 3, "-"]))
    return texts


def write_as(kind, texts, folder):
    """Write the texts in a format, with damage if it allows that. Return the number written."""
    path, records = folder / f"a.{kind}", [{"id": f"d{i}", "text": t} for i, t in enumerate(texts)]
    if kind == "jsonl":
        path.write_text(write(path, records).read_text() + '{"text": \n[1]\n{"id": "x"}\n')
        return len(texts) + 3
    if kind == "parquet":
        parquet.write_table(pa.table({"text": [*map(str.encode, texts), b"\xff", None]}), path)
        return len(texts) + 2
    if kind in ("csv", "tsv"):
        with path.open("w", newline="") as file:
            table = [["id", "text"], *(r.values() for r in records), ["too", "many", "cells"]]
            csv.writer(file, delimiter="," if kind == "csv" else "\t").writerows(table)
        return len(texts) + 1
    if kind == "warc":
        image = archives.response(b"\0", "Content-Type: image/png", number=100)
        log = archives.record("Opening WARC", "resource").replace(b"http://", b"metadata://")
        pages = map(archives.page, range(len(texts)), texts)
        path.write_bytes(b"".join([*pages, image, archives.page(101, "", "404 No"), log]))
        return len(texts) + 2
    if kind == "wet":
        path.write_bytes(b"".join(archives.record(t, number=i) for i, t in enumerate(texts)))
    elif kind == "vert":
        path.write_text("".join("\n".join(["<doc>", *t.split(), "</doc>\n"]) for t in texts))
    elif kind == "sdewac":
        path.write_text("".join(f'<source="{i}"/> {t}\n' for i, t in enumerate(texts)))
    else:
        for index, text in enumerate(texts):
            (folder / f"{index}.{kind}").write_text(text if kind == "txt" else f"<p>{text}</p>")
    return len(texts)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", FORMATS)
def test_rows_in_equal_rows_out_plus_rows_dropped(kind, seed, atlas, tmp_path):
    (crawl := tmp_path / "crawl").mkdir()
    count = write_as(kind, random_texts(random.Random(f"{kind}{seed}")), crawl)
    options = {"skip_bad": True, "to": "parquet" if seed == 1 else "jsonl"}
    ids = []
    for name, run in {
        "clean": lambda out: topoglot.clean(crawl, out, lang="en", **options),
        "label": lambda out: topoglot.label(atlas, crawl, out, **options),
        "both": lambda out: topoglot.label(atlas, crawl, out, clean=True, **options),
    }.items():
        summary, kept, lost = run(out := tmp_path / name), rows(out), dropped(out)
        ids.append({row["id"] for row in kept + lost})
        assert len(kept) + len(lost) == len(ids[-1]) == count
        assert summary["documents"] == len(kept)
        assert summary["dropped"] == Counter(row["reason"] for row in lost)
        assert all(("duplicate" in row["reason"]) == ("duplicate_of" in row) for row in lost)
        assert {row.get("duplicate_of") for row in lost} <= {None, *ids[-1]}
    assert ids[0] == ids[1] == ids[2]


def test_text_keeps_its_case_and_layout_and_loses_its_boilerplate(tmp_path):
    def body(number):
        return f"Report {number}\n\n  if (x > {number}) {{\n}}\n\n{number}: {ENGLISH} fÃ¼r"

    texts = [f"Home | About us\n\n{body(n)}\n\nAll rights reserved here" for n in range(11)]
    summary = topoglot.clean(texts, tmp_path, keep="near-duplicates")
    first, *rest = [row["text"] for row in rows(tmp_path)]
    assert first == texts[0].replace("Ã¼", "ü") and summary["languages"] == {"en": 11}
    assert rest == [body(n).replace("Ã¼", "ü") for n in range(1, 11)]


@pytest.mark.parametrize("is_split", [False, True])
def test_every_field_is_kept(tmp_path, monkeypatch, is_split):
    if is_split:
        monkeypatch.setattr(reading, "_SPLIT_BYTES", 0)
        monkeypatch.setattr(pieces, "PIECE_CHARACTERS", 1)
    big = 2**64 + 1
    records = [
        {"key": big, "id": 7, "page": {"Body": ENGLISH, "hash": [big]}, "u": "http://a.org/"},
        {"key": big + 1, "page": {"Body": "Hi"}, "language": "eng_Latn", "text": "a summary"},
    ]
    crawl = write(tmp_path / "a.jsonl", records)
    topoglot.clean(crawl, tmp_path / "out", text_field="page.body", id_field="key")
    assert rows(tmp_path / "out") == [
        {"id": str(big), "text": ENGLISH, "url": "http://a.org/", "language": "en"}
        | {"key": big, "original_id": 7, "page": {"hash": [big]}, "u": "http://a.org/"},
        {"id": str(big + 1), "text": "Hi", "language": "eng_Latn"}
        | {"key": big + 1, "page": {}, "original_text": "a summary"},
    ]


def test_the_columns_of_parquet_keep_their_types(atlas, tmp_path):
    moment = datetime.datetime(2025, 1, 2, 3, 4, 5, tzinfo=datetime.UTC)
    columns = {
        "text": pa.array([ENGLISH, "of1 the1 bank1"], pa.large_string()),
        "seen": pa.array([1735787045123456789, None], pa.timestamp("ns", "Europe/Oslo")),
        "day": [moment.date(), None],
        "hour": [moment.time(), None],
        "wait": [datetime.timedelta(3), None],
        "price": [decimal.Decimal("1.10"), None],
        "score": pa.array([0.1, None], pa.float32()),
        "hash": pa.array([2**64 - 1, 1], pa.uint64()),
        "raw": [b"\xff\0", None],
        "kind": pa.array(["a", "b"]).dictionary_encode(),
        "never": pa.array([None, None], pa.int8()),
        "vector": pa.array([[1, 2], [3, 4]], pa.list_(pa.float32(), 2)),
        "visits": [[{"at": moment, "key": b"\x80"}], []],
        "metadata": pa.array([{"url": "http://a.org/"}, {}], pa.map_(pa.string(), pa.string())),
    }
    parquet.write_table(pa.table(columns), crawl := tmp_path / "a.parquet")
    topoglot.clean(crawl, tmp_path / "clean", to="parquet", lang="en", keep="all")
    topoglot.label(atlas, tmp_path / "clean", tmp_path / "label", to="parquet")
    found = parquet.read_table(tmp_path / "label/documents")
    assert found.select(list(columns)).equals(parquet.read_table(crawl))
    assert found["url"].to_pylist() == ["http://a.org/", None]
    topoglot.label(atlas, crawl, tmp_path / "json")
    row = rows(tmp_path / "json")[0]
    assert (row["raw"], row["price"], row["day"]) == ("/wA=", "1.10", "2025-01-02")


def test_all_parquet_shards_get_the_same_columns(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "_PART_BYTES", 1)
    own = [
        {"n": 1, "mixed": 1, "meta": {}, "tags": [], "hash": -1},
        {"n": 2.5, "mixed": {"a": 1}, "meta": {"a": 1}, "tags": ["x"], "hash": 2**64 - 1},
        {"mixed": "x", "meta": {"b": "c"}, "late": 2**70},
    ]
    crawl = [write(tmp_path / f"{i}.jsonl", [{"text": f"a {i}"} | r]) for i, r in enumerate(own)]
    topoglot.clean(crawl, out := tmp_path / "out", to="parquet")
    assert len({parquet.read_schema(out / "documents" / name) for name in shards(out)}) == 1
    table = parquet.read_table(out / "documents").drop_columns(["id", "text", "language"])
    assert table.to_pydict() == {
        "n": [1, 2.5, None],
        "mixed": ["1", '{"a":1}', "x"],
        "meta": [None, {"a": 1, "b": None}, {"a": None, "b": "c"}],
        "tags": [[], ["x"], None],
        "hash": [-1, 2**64 - 1, None],
        "late": [None, None, str(2**70)],
    }


def test_the_card_names_the_fields_of_all_shards(tmp_path):
    deep = json.loads("[" * 100 + "]" * 100)
    records = [{"text": "a", "n": None}, {"text": "b", "n": 1.5, "m": [{"k": ["x"]}], "d": deep}]
    topoglot.clean(records, tmp_path)
    header = (tmp_path / "README.md").read_text().split("dataset_info: ")[1].splitlines()[0]
    assert json.loads(header)["features"][3:] == [
        {"name": "n", "dtype": "float64"},
        {"name": "m", "list": [{"name": "k", "list": "string"}]},
        {"name": "d", "dtype": "string"},
    ]
    assert rows(tmp_path)[1]["d"] == deep


def test_a_small_file_does_not_decide_the_language(tmp_path):
    english = write(tmp_path / "a.jsonl", [{"text": f"{n} {ENGLISH}"} for n in range(3000)])
    german = write(tmp_path / "b.jsonl", [{"text": f"{n} {GERMAN * 3}"} for n in range(500)])
    summary = topoglot.clean([english, german], tmp_path / "out", keep="near-duplicates")
    assert summary["languages"] == {"en": 3000}


def test_a_crawl_is_split_by_language_or_cut_down_to_one(tmp_path):
    texts = [ENGLISH, ENGLISH[::-1].lower()[:20], GERMAN, f"{ENGLISH[30:]} It rained on the roof."]
    assert topoglot.clean(texts, tmp_path / "all", split=True)["dropped"] == {}
    assert shards(tmp_path / "all") == [f"{code}/00000.jsonl.gz" for code in ("de", "en", "und")]
    topoglot.clean(texts, tmp_path / "one")
    assert [(r["reason"], r["detail"]) for r in dropped(tmp_path / "one")] == [
        ("other language", "de")
    ]


@pytest.mark.parametrize(
    "fields",
    [
        {"u": "http://a.org/x"},
        {"url": None, "warc_headers": {"warc-target-uri": "http://a.org/x"}},
        {"meta": {"warc_headers": {"WARC-Target-URI": "http://a.org/x"}}},
        {"metadata": {"url": "http://a.org/x"}},
        {"metadata": json.dumps({"url": "http://a.org/x"})},
    ],
)
def test_urls_are_found_where_corpora_keep_them(tmp_path, fields):
    records = [{"text": "a"} | fields]
    parquet.write_table(pa.Table.from_pylist(records), tmp_path / "a.parquet")
    for path in (write(tmp_path / "a.jsonl", records), tmp_path / "a.parquet"):
        assert [d.url for d in topoglot.text.read_documents(path)] == ["http://a.org/x"]


@pytest.mark.parametrize("to", ["jsonl", "parquet"])
def test_a_result_without_rows_has_an_empty_shard(atlas, tmp_path, to):
    out = tmp_path / "out"
    assert topoglot.clean([""], out, to=to)["dropped"] == {"empty": 1}
    assert len(shards(out)) == 1 and rows(out) == []
    with pytest.raises(InputError, match="this file is empty"):
        topoglot.label(atlas, out, tmp_path / "next")


def test_a_result_replaces_neither_its_input_nor_other_files(tmp_path):
    topoglot.clean([ENGLISH], out := tmp_path / "out")
    with pytest.raises(InputError, match="also among the inputs"):
        topoglot.clean(out, out)
    (out / "notes.gz").write_bytes(gzip.compress(b"mine"))
    with pytest.raises(InputError, match="holds something else"):
        topoglot.clean([ENGLISH], out)
