import topoglot as library
from tests.engine.curation.results import dropped, rows
from topoglot_api.commands.demo import EXAMPLE


def test_a_training_set_is_made_on_the_server(stocked, topoglot, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    remote = ["--server", stocked.url]
    monkeypatch.setenv("TOPOGLOT_TOKEN", stocked.token)
    for command in (
        ["clean", EXAMPLE / "crawl.jsonl", "--out", "clean"],
        ["label", "web", "clean", "--split", "--out", "label"],
        ["sample", "label", "--words", 500, "--out", "mix"],
    ):
        done = topoglot(*command, *remote)
        assert done.code == 0, done.err
    library.sample("label", "ours", words=500)
    assert rows(tmp_path / "mix") == rows(tmp_path / "ours") != []
    assert len(rows(tmp_path / "mix") + dropped(tmp_path / "mix")) == len(rows(tmp_path / "clean"))
