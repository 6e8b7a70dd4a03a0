"""A removal lasts until its bar is lifted."""

import json
import random

import pytest

import topoglot as library
from tests.api.crawls import documents, write
from tests.engine.curation import results
from topoglot import Atlas
from topoglot.atlas.page_lists import read_page_list
from topoglot.atlas.sources import barring_hosts, host_name
from topoglot.errors import InputError
from topoglot_api.summaries import describe_atlas

CARS = documents("car", 10, host="www.cars.example")
BASE = documents("art", 40) + documents("bio", 40) + CARS


def ids(atlas):
    return {entry.id for entry in atlas.entries()}


def dropped(atlas):
    lines = map(json.loads, (atlas.path / "dropped.jsonl").read_text().splitlines())
    return {line["id"]: line["reason"] for line in lines}


@pytest.fixture(scope="module")
def atlas():
    return Atlas.build(BASE, lms=False)


def test_a_removed_page_is_known_by_its_id_its_address_and_its_text(atlas):
    removed = atlas.update(remove_ids=[record["id"] for record in BASE[:4]])
    removed = removed.update(remove_ids=BASE[0]["id"], remove_hosts="cars.example")
    new = documents("art", 8, seed=1)
    returning = [
        new[0] | {"id": BASE[0]["id"]},
        new[1] | {"url": "http://WWW.example.org/art-0-1/"},
        new[2] | {"text": BASE[2]["text"]},
        new[3] | {"text": BASE[3]["text"] + " and more"},
    ]
    updated = removed.update([*returning, *new[4:], CARS[0]])
    assert ids(updated) - ids(removed) == {record["id"] for record in new[4:]}
    expected = {record["id"]: "removed page" for record in returning}
    assert dropped(updated) == expected | {CARS[0]["id"]: "removed host"}
    assert b"example.org" not in (updated.path / "bars.json").read_bytes()

    lifted = updated.update([BASE[2], BASE[3], CARS[0]], lift_bars=["art-0-2", "Cars.example"])
    assert ids(lifted) - ids(updated) == {"art-0-2", "car-0-0"}
    assert (lifted.bars().hosts, [*lifted.bars().pages]) == ((), ["art-0-0", "art-0-1", "art-0-3"])


def test_neither_a_place_in_a_file_nor_a_shared_address_bars_other_pages(tmp_path):
    def crawl(records):
        rows = [{"text": record["text"], "url": "https://example.org/book"} for record in records]
        return [write(tmp_path / "week.jsonl", rows)]

    first = Atlas.build(crawl(BASE), lms=False)
    removed = first.update(remove_ids=min(ids(first)))
    updated = removed.update(crawl([*documents("art", 5, seed=1), BASE[0]]))
    assert len(ids(updated) - ids(removed)) == 5
    assert [*dropped(updated).values()] == ["removed page"]


def test_a_mistyped_host_or_bar_is_refused(atlas):
    with pytest.raises(InputError, match=r"did you mean cars\.example"):
        atlas.update(remove_hosts=["example.org", "crs.example"])
    with pytest.raises(InputError, match=r"no bar on 'cars\.example'"):
        atlas.update(lift_bars="cars.example")
    spam = documents("art", 2, seed=1, host="spam.example")
    barred = atlas.update(spam, remove_hosts="spam.example", bar_hosts="later.example")
    assert barred.bars().hosts == ("later.example", "spam.example") and ids(barred) == ids(atlas)


@pytest.mark.parametrize("url", ["//a.bücher.example/x", "https://XN--BCHER-KVA.example.:80/"])
def test_a_host_is_found_however_it_is_written(url):
    assert barring_hosts(url, frozenset({host_name("Bücher.example")}))


def test_no_rejected_crawl_and_no_other_version_undoes_a_removal(topoglot, tmp_path):
    def update(*arguments, base="web"):
        return topoglot("build", "--from", base, "--name", "web", "--json", *arguments)

    crawl = write(tmp_path / "first.jsonl", BASE)
    topoglot("build", crawl, "--name", "web", "--no-lms")
    rng, words = random.Random(0), " ".join(record["text"] for record in BASE).split()
    junk = [{"text": " ".join(rng.choices(words, k=120))} for _ in range(20)]
    junk = write(tmp_path / "junk.jsonl", junk)
    assert not update(junk).json["promote"]

    summary = update(junk, "--remove-host", "cars.example").json
    assert summary["promote"] and summary["documents"] == 80
    assert "junk" in summary["left_out"].popitem()[1]
    for refused in (
        topoglot("models", "promote", "web@2"),
        topoglot("models", "rollback", "web"),
        update("--remove-id", "art-0-0", base="web@1"),
    ):
        assert refused.code and "web@3 bars cars.example" in refused.err
    jobs = topoglot("jobs", "list", "--json").json
    assert "web@3 bars cars.example" in topoglot("build", crawl, "--name", "web").err
    assert topoglot("jobs", "list", "--json").json == jobs  # A fresh build does not even start.
    assert topoglot("domains", "rename", "web", 1, "mine", "--name", "web").code == 0
    assert topoglot("bars", "web", "--json").json == {"hosts": ["cars.example"], "ids": []}

    assert update(crawl, "--lift-bar", "all").json["documents"] == 90
    assert topoglot("models", "promote", "web@1").code == 0


def test_a_url_removes_every_crawl_of_its_page_until_it_is_lifted(atlas):
    url, later = "http://www.example.org/art-0-1/#top", "https://example.org/later"
    second, third, other = documents("art", 3, seed=1)
    both = atlas.update([second | {"url": BASE[1]["url"]}])
    removed = both.update(remove_ids=[url, later])
    assert ids(both) - ids(removed) == {BASE[1]["id"], second["id"]}
    assert removed.summary["not_found"] == [later]
    returning = [second, third | {"url": BASE[1]["url"]}, other | {"url": later}]
    with pytest.warns(UserWarning, match="3 removed page"):
        assert ids(removed.update(returning)) == ids(removed)
    lifted = removed.update(returning, lift_bars=url)
    assert ids(lifted) - ids(removed) == {second["id"], third["id"]}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("plain.txt", "\ufeffa,1\r\n\r\n b \r\n"),
        ("assignments.tsv", "a,1\t3\nb\t0\n"),
        ("sheet.csv", 'Takedowns;\nReason;URL\nlaw, EU;a,1\n;\nother;"b"\n'),
        ("column.csv", 'id\n"a,1"\nb\n'),
    ],
)
def test_a_list_of_pages_may_be_a_table(tmp_path, name, text):
    (tmp_path / name).write_text(text, encoding="utf-8")
    assert read_page_list(tmp_path / name) == ["a,1", "b"]


@pytest.mark.parametrize("shared", [False, True])
def test_removed_words_leave_the_names_of_domains_and_their_history(shared):
    secret = documents("art" if shared else "secret", 25, seed=1, host="gone.example")
    secret = [r | {"text": r["text"].replace("art1 ", "secret ")} for r in secret]
    before = Atlas.build(BASE[20:] + secret, lms=False)
    assert any("secret" in domain.name for domain in before.clusters)
    after = before.update(remove_hosts="gone.example")
    assert "secret" not in describe_atlas(after.summary)
    files = (file for file in after.path.rglob("*") if file.is_file())
    assert not [file.name for file in files if b"secret" in file.read_bytes()]


@pytest.mark.parametrize("clean", [False, True])
def test_removed_pages_do_not_return_to_a_training_set(atlas, tmp_path, clean):
    removed = atlas.update(remove_ids=[BASE[0]["id"], BASE[1]["url"]], remove_hosts="cars.example")
    summary = library.label(removed, BASE, tmp_path / "out", clean=clean)
    assert {row["id"] for row in results.rows(tmp_path / "out")} == ids(removed)
    assert summary["dropped"] == {"removed page": 2, "removed host": 10}
