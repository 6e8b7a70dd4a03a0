"""`Atlas.build`, `update`, `route` and `save` against the commands that do the same."""

import gc
import json
import subprocess
import sys

import pyarrow as pa
import pytest

from tests.api.crawls import assignments, documents, write
from topoglot import Atlas
from topoglot.errors import InputError
from topoglot.folders import files_under

BASE = documents("art", 30) + documents("bio", 25, host="bio.example")
MORE = documents("car", 25) + documents("art", 10, seed=1)
TEXTS = [record["text"] for record in BASE]


def contents(folder, without=()):
    return {
        name: (folder / name).read_bytes() for name in files_under(folder) if name not in without
    }


@pytest.fixture(scope="module")
def atlas():
    return Atlas.build(BASE, order=3)


def test_build_and_update_give_the_files_and_summaries_of_the_command(topoglot, tmp_path):
    base, more = write(tmp_path / "base.jsonl", BASE), write(tmp_path / "more.jsonl", MORE)
    first = topoglot("build", base, "--order", 3, "--out", tmp_path / "job1", "--json").json
    built = Atlas.build(base, order=3)
    built.save(tmp_path / "own1")
    assert contents(tmp_path / "own1") == contents(tmp_path / "job1")
    assert built.summary.items() <= first.items()

    options = "--from", tmp_path / "job1", "--remove-id", "art-0-3", "--order", 2, "--json"
    second = topoglot("build", more, *options, "--out", tmp_path / "job2").json
    updated = built.update([more], remove_ids=["art-0-3"], order=2)
    updated.save(tmp_path / "own2")
    assert contents(tmp_path / "own2") == contents(tmp_path / "job2")
    assert updated.summary.items() <= second.items()
    assert updated.summary["changes"]["removed"] == {"by id": 1}


@pytest.mark.parametrize(
    "convert",
    [
        iter,
        pa.Table.from_pylist,
        lambda records: {name: [record[name] for record in records] for name in records[0]},
    ],
)
def test_records_in_memory_give_the_atlas_of_their_file(convert, tmp_path):
    from_file = Atlas.build(str(write(tmp_path / "base.jsonl", BASE)), order=2)
    built = Atlas.build(convert(BASE), order=2)
    assert contents(built.path, ["sources.json"]) == contents(from_file.path, ["sources.json"])


def test_strings_are_numbered_and_a_missing_one_is_counted(atlas):
    built = Atlas.build(pa.chunked_array([[None], TEXTS], pa.string()), order=3)
    assert (built.path / "model.lm").read_bytes() == (atlas.path / "model.lm").read_bytes()
    assert built.summary["dropped"] == {"empty": 1}
    assert [id_.split(":")[1] for id_ in assignments(built.path)][:2] == ["2", "3"]
    updated = built.update([record["text"] for record in MORE])
    assert len(assignments(updated.path)) == len(BASE) + len(MORE)  # No id repeats.


def test_strings_update_an_atlas_that_was_read_in_another_format(tmp_path):
    (tmp_path / "lines.txt").write_text("\n".join(text.replace("\n", " ") for text in TEXTS))
    built = Atlas.build(tmp_path / "lines.txt", format="lines", order=2)
    updated = built.update(MORE)
    assert set(assignments(updated.path)) >= {record["id"] for record in MORE}


def test_route_agrees_with_the_command(atlas, topoglot, tmp_path):
    records = documents("bio", 2, seed=2) + documents("art", 1, seed=2)
    file = write(tmp_path / "new.jsonl", records)
    printed = [*map(json.loads, topoglot("route", atlas.path, file).out.splitlines())]
    routed = atlas.route(records)
    assert routed == atlas.route(file) == atlas.route(pa.Table.from_pylist(records))
    assert [(r.id, r.cluster, r.name) for r in routed] == [
        (row["id"], row["cluster"], row["name"]) for row in printed
    ]
    known = assignments(atlas.path)
    found = atlas.route([records[0]["text"], "", records[2]["text"]])
    assert [r.cluster for r in found] == [known["bio-0-0"], None, known["art-0-0"]]
    assert atlas.route([]) == []


def test_an_update_can_be_saved_over_its_base_but_not_over_other_files(atlas, tmp_path):
    atlas.save(tmp_path / "atlas")
    updated = Atlas.load(tmp_path / "atlas").update(remove_hosts="bio.example")
    updated.save(tmp_path / "atlas")
    temporary = updated.path
    del updated
    gc.collect()
    assert not temporary.exists()
    assert len(assignments(tmp_path / "atlas")) == 30
    assert {found.st_nlink for found in files_under(tmp_path / "atlas").values()} == {1}
    with pytest.raises(InputError, match="holds something else"):
        atlas.save(tmp_path)


def test_an_update_with_nothing_new_warns(atlas):
    with pytest.warns(UserWarning, match="nothing is new"):
        assert atlas.update(BASE).clusters == atlas.clusters


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        ([], {}, "no documents"),
        ([__file__], {}, "names of files"),
        (["a text", 7], {}, "document 2 is of the type int"),
        ([{"body": "a text"}], {}, "the fields are body"),
        (TEXTS, {"ordre": 3}, "ordre"),
        (TEXTS, {"date": "May"}, "not a date"),
    ],
)
def test_wrong_input_is_explained(given, options, message):
    with pytest.raises(InputError, match=message):
        Atlas.build(given, **options)


def test_the_library_loads_nothing_of_the_service(tmp_path):
    program = f"""
import sys, topoglot
topoglot.Atlas.build({TEXTS[:20]!r}, order=2).update({TEXTS[20:30]!r}).save({str(tmp_path)!r})
service = "celery", "sqlalchemy", "sqlite3", "topoglot_tasks", "topoglot_storage"
assert not [name for name in service if name in sys.modules]
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_an_atlas_loads_from_where_it_was_saved_in_the_home_folder(tmp_path, monkeypatch):
    atlas = Atlas.build(["The cat sat on the mat.", "Banks lend money to firms."], lms=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    atlas.save("~/web")
    assert Atlas.load("~/web").clusters == atlas.clusters
