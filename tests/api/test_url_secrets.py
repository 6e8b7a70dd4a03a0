import json

from tests.engine.cluster.topics import topical_texts
from topoglot import Atlas


def test_no_file_of_an_atlas_holds_the_secret_of_a_url(tmp_path):
    texts, _ = topical_texts([20, 20], 0)
    url = "https://ann:hunter2@a.example/{}?key=hunter2"
    rows = [
        {"id": url.format(i), "url": url.format(i), "text": f"{url.format(i)} {text}"}
        for i, text in enumerate(texts)
    ]
    (tmp_path / "crawl.jsonl").write_text("\n".join(map(json.dumps, [*rows, rows[0]])))
    atlas = Atlas.build(tmp_path / "crawl.jsonl", order=2)
    assert next(atlas.entries())[::2] == ("https://a.example/0", "https://a.example/0")
    files = [path for path in atlas.path.rglob("*") if path.is_file()]
    assert [path.name for path in files if b"hunter2" in path.read_bytes()] == []
    assert len([*atlas.update(remove_ids=[url.format(3)]).entries()]) == 39
