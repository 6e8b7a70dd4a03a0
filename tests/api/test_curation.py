import json
from collections import Counter

import pytest

import topoglot as library
from tests.api.crawls import assignments, documents, write
from tests.engine.curation.results import dropped, rows, rows_of, shards
from tests.engine.text import archives
from topoglot.folders import files_under
from topoglot_storage.bucket import Bucket

OPTIONS = ["--lang", "en", "--keep", "other-languages"]
ADDED = {"language", "domain", "domain_name", "topic", "fluency"}


@pytest.fixture
def records():
    return [r | {"topic": "mine"} for topic in ("bank", "park") for r in documents(topic, 20)]


@pytest.fixture
def atlas(topoglot, records, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "crawl").mkdir()
    write(tmp_path / "crawl/a.jsonl", records[::2])
    write(tmp_path / "crawl/b.jsonl", [*records[1::2], records[0] | {"id": "copy"}])
    assert topoglot("build", "crawl", "--clusters", 2, *OPTIONS, "--out", "atlas").code == 0
    return tmp_path / "atlas"


def test_label_adds_to_every_row_what_route_says(topoglot, atlas, records, tmp_path):
    summary = topoglot("label", atlas, "crawl", "--out", "out", "--json").json
    out = tmp_path / "out"
    assert shards(out) == ["a.jsonl.gz", "b.jsonl.gz"] and not dropped(out)
    assert summary["documents"] == sum(d["documents"] for d in summary["domains"]) == 41
    routes = map(json.loads, topoglot("route", atlas, "crawl").out.splitlines())
    for row, route, given in zip(rows(out), routes, records[::2] + records[1::2], strict=False):
        own = {name.removeprefix("original_"): row[name] for name in row.keys() - ADDED}
        assert own == given and row["domain"] == assignments(atlas)[row["id"]]
        ours = [row[name] for name in ("domain", "domain_name", "topic", "fluency")]
        assert ours == [route[name] for name in ("cluster", "name", "topic", "fluency")]

    library.label(atlas, out, again := tmp_path / "again")
    assert rows(again) == rows(out)
    (atlas / "fluency.bin").unlink()  # An atlas of 0.2.0 has none.
    assert topoglot("label", atlas, "crawl", "--split", "--out", "split").code == 0
    assert sorted(map(str, rows(tmp_path / "split"))) == sorted(map(str, rows(out)))
    for name in shards(tmp_path / "split"):
        found = {row["domain"] for row in rows_of(tmp_path / "split/documents" / name)}
        assert found == {int(name.split("-")[0])}


def test_build_and_clean_drop_the_same_documents(topoglot, atlas, records, tmp_path):
    shown = topoglot("clean", "crawl", *OPTIONS, "--out", "out").out
    assert "Documents written: 40." in shown and "1 duplicate" in shown
    lost = {"id": "copy", "reason": "duplicate", "url": records[0]["url"]}
    assert dropped(atlas) == dropped(tmp_path / "out") == [lost | {"duplicate_of": "bank-0-0"}]
    assert [row["id"] for row in rows(tmp_path / "out")] == list(assignments(atlas))
    assert topoglot("build", "--from", atlas, "--order", 2, "--out", "next").code == 0
    assert dropped(tmp_path / "next") == dropped(atlas)
    assert "Reused" in topoglot("clean", "crawl", *OPTIONS, "--to", "parquet", "--out", "out").err


def test_a_failed_label_job_resumes_from_its_finished_shards(topoglot, atlas, monkeypatch):
    monkeypatch.setattr("topoglot.atlas.pipeline.reading._PART_BYTES", 1)
    (last := atlas.parent / "crawl/c.jsonl").write_text("{broken")
    command = ["label", atlas, "crawl", "--threads", 1, "--out", "out"]
    assert "crawl/c.jsonl:1: broken JSON" in topoglot(*command).err
    write(last, [{"text": "mended"}])
    assert "Reused 3 of" in topoglot(*command).err


def test_route_names_the_records_that_it_skips(topoglot, atlas, tmp_path):
    pages = [archives.page(1, "of1 the1 bank1"), archives.page(2, "gone", "404 Not Found")]
    (tmp_path / "a.warc").write_bytes(b"".join(pages))
    done = topoglot("route", atlas, "a.warc", "--json")
    assert "Skipped <urn:2>: error page" in done.err and done.json["dropped"] == {"error page": 1}


@pytest.mark.parametrize("is_cleaned", [False, True])
def test_default_ids_differ_between_files_of_one_name(topoglot, tmp_path, monkeypatch, is_cleaned):
    monkeypatch.chdir(tmp_path)
    for week in range(3):
        texts = [{"text": record["text"]} for record in documents("bank", 10, week)]
        crawl = write(tmp_path / "crawl.jsonl", texts).name
        if is_cleaned:
            assert topoglot("clean", crawl, *OPTIONS, "--out", "clean").code == 0
            crawl = "clean"
        base = ["--from", f"atlas{week - 1}"] if week else OPTIONS
        assert topoglot("build", crawl, *base, "--out", f"atlas{week}").code == 0
    names = Counter(id_.split(":")[0] for id_ in assignments(tmp_path / "atlas2"))
    assert list(names.values()) == [10, 10, 10] and "crawl.jsonl" in names


def test_a_result_on_s3_is_read_without_its_notes(topoglot, s3, records, tmp_path):
    library.clean(
        [*records, records[0]], out := tmp_path / "out", lang="en", keep="other-languages"
    )
    bucket = s3.new_url()
    for name in files_under(out):
        Bucket(bucket).upload(f"clean/{name}", out / name)
    assert topoglot("clean", f"{bucket}/clean", *OPTIONS, "--out", tmp_path / "again").code == 0
    assert rows(tmp_path / "again") == rows(out) and not dropped(tmp_path / "again")


def test_workers_give_the_rows_of_the_library(topoglot, cluster, records, tmp_path, monkeypatch):
    cluster.worker()
    monkeypatch.chdir(tmp_path)
    crawl = write(tmp_path / "crawl.jsonl", [*records, records[0] | {"id": "copy"}])
    (tmp_path / "weights").write_text("1 3\n2 1\n")
    for command in (
        ["clean", crawl, *OPTIONS, "--out", "clean"],
        ["build", "clean", "--clusters", 2, *OPTIONS, "--out", "atlas"],
        ["label", "atlas", crawl, "--clean", *OPTIONS[2:], "--out", "label"],
        [
            "sample",
            "label",
            "--weights",
            "weights",
            "--words",
            2000,
            "--to",
            "parquet",
            "--out",
            "mix",
        ],
    ):
        done = topoglot(*command)
        assert done.code == 0, done.err
    library.label("atlas", "clean", "ours")
    library.sample("ours", "our-mix", weights="weights", words=2000)
    assert rows(tmp_path / "mix") == rows(tmp_path / "our-mix") != []
