"""Looking at domains, editing them, and sharing an atlas."""

import json
from collections import Counter

import pytest

from tests.engine.cluster.topics import topical_texts
from topoglot import Atlas
from topoglot.errors import InputError

TEXTS, TOPICS = topical_texts([70, 55, 40, 30])
NEW_TEXTS, NEW_TOPICS = topical_texts([10, 10, 10, 10], seed=1)


@pytest.fixture(scope="module")
def atlas():
    records = [
        {"id": f"private-{i}", "url": f"https://private.example/{i}", "text": text}
        | {"title": f"Private \x1b[31m{i}"}
        for i, text in enumerate([*TEXTS, TEXTS[0]])
    ]
    return Atlas.build(records, clusters=4, order=2)


def sizes(atlas):
    lines = (atlas.path / "assignments.tsv").read_text().splitlines()
    counts = Counter(int(line.split("\t")[1]) for line in lines)
    assert counts == {domain.id: domain.documents for domain in atlas.clusters}
    return counts


def test_domains_are_listed_and_shown(topoglot, atlas):
    listed = topoglot("domains", "list", atlas.path, "--json").json["domains"]
    assert {domain["id"]: domain["documents"] for domain in listed} == {1: 70, 2: 55, 3: 40, 4: 30}
    assert listed[1]["name"] in topoglot("domains", "list", atlas.path).out.splitlines()[2]
    shown = topoglot("domains", "show", atlas.path, listed[1]["name"].upper(), "--json").json
    assert sum(topic["documents"] for topic in shown["topics"]) == 55
    assert {TOPICS[int(page["id"].split("-")[1])] for page in shown["typical"]} == {1}
    text = topoglot("domains", "show", atlas.path, 2).out
    assert shown["typical"][0]["url"] in text and "\x1b" not in text


def test_edits_outlast_updates(topoglot, atlas, tmp_path):
    out = tmp_path / "edited"
    for edit in (
        ("rename", atlas.path, 2, " Mine  <b> "),
        ("merge", out, "mine <b>", 4),
        ("drop", out, 3),
    ):
        done = topoglot("domains", *edit, "--out", out)
        assert done.code == 0 and "Mine <b>" in done.out, done.err
    edited = Atlas.load(out)
    assert sizes(edited) == {1: 70, 2: 85}
    assert "Mine &lt;b&gt;" in (out / "report.html").read_text()
    assert not any(word.startswith("ccc") for word in edited.vocabulary.words())

    updated = edited.update(NEW_TEXTS)
    assert sizes(updated) == {1: 80, 2: 105}
    assert updated.clusters[1].name == "Mine <b>"
    routed = [found.cluster for found in updated.route(NEW_TEXTS)]
    assert routed == [(1, 2, None, 2)[topic] for topic in NEW_TOPICS]
    # More of just one of the merged domains does not split it off again.
    assert sizes(updated.update(topical_texts([0, 0, 40, 40], seed=2)[0])) == {1: 80, 2: 145}


def test_the_library_edits_too_and_leaves_the_original_alone(atlas):
    edited = atlas.rename_domain(1, "First").merge_domains(["first", 2]).drop_domains([4])
    assert sizes(edited) == {1: 125, 3: 40}
    assert edited.describe_domain("First")["documents"] == 125
    assert Atlas.load(atlas.path).clusters == atlas.clusters


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (("rename", 9, "x"), "no domain '9'"),
        (("rename", 1, " "), "cannot be a domain's name"),
        (("rename", 1, "2"), "cannot be a domain's name"),
        (("merge", 1, 1), "only one domain"),
        (("drop", 1, 2, 3, 4), "no domain would be left"),
    ],
)
def test_a_wrong_edit_is_refused(topoglot, atlas, tmp_path, edit, message):
    done = topoglot("domains", edit[0], atlas.path, *edit[1:], "--out", tmp_path / "out")
    assert done.code == 2 and message in done.err


def test_two_domains_cannot_have_one_name(atlas):
    with pytest.raises(InputError, match="domain 2 is already called"):
        atlas.rename_domain(1, atlas.clusters[1].name)


def test_a_shared_atlas_works_without_any_trace_of_the_documents(topoglot, atlas, tmp_path):
    out, new = tmp_path / "shared", tmp_path / "new.jsonl"
    new.write_text("\n".join(json.dumps({"text": text}) for text in NEW_TEXTS))
    assert topoglot("share", atlas.path, "--out", out).code == 0
    files = [path for path in out.rglob("*") if path.is_file()]
    assert [path.name for path in files if b"private" in path.read_bytes().lower()] == []
    assert topoglot("route", out, new).out == topoglot("route", atlas.path, new).out != ""
    assert topoglot("domains", "show", out, 1, "--json").json["typical"] == []
    assert topoglot("domains", "rename", out, 1, "x", "--out", tmp_path / "renamed").code == 0
    for command in (("build", new, "--from", out), ("export", out, "--spoken")):
        refused = topoglot(*command, "--out", tmp_path / "no")
        assert refused.code == 2 and "shared without its documents" in refused.err


def test_an_atlas_can_be_shared_without_its_models(atlas):
    shared = atlas.share(lms=False)
    assert not [*shared.path.rglob("*.lm")]
    corpus = atlas.tokenizer.encode_documents(NEW_TEXTS)
    assert shared.labels_of(corpus).domains.tolist() == (NEW_TOPICS + 1).tolist()
