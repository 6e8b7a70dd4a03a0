from contextlib import ExitStack

import numpy as np
import pytest

from tests.api.crawls import documents, write
from topoglot import Atlas
from topoglot.atlas.pipeline import layers
from topoglot.lm.layers import description
from topoglot_api.command import Run

BASE = documents("art", 120) + documents("bio", 100)


@pytest.fixture
def build(topoglot, tmp_path, monkeypatch):
    """Each call builds the next version of a name. It gives the atlas and its shards' inodes."""
    monkeypatch.setattr(description, "LEAST_LAYER_TOKENS", 0)
    monkeypatch.setattr(layers, "_SHARD_TOKENS", 10_000)
    monkeypatch.setattr(layers, "_BATCH_TOKENS", (1, 1))
    crawls = []

    def run(records, *options):
        base = ["--from", "web"] if crawls else []
        crawls.append([write(tmp_path / f"{len(crawls)}.jsonl", records)] if records else [])
        outcome = topoglot("build", *crawls[-1], *base, "--name", "web", "--json", *options)
        assert outcome.code == 0, outcome.err
        assert topoglot("models", "promote", f"web@{len(crawls)}").code == 0
        with ExitStack() as resources:
            atlas = Atlas.load(Run(resources).model("web"))
        folders = sorted((atlas.path / "models").glob("*"))
        return atlas, [{file.stat().st_ino for file in folder.iterdir()} for folder in folders]

    return run


def perplexity(atlas, records):
    text = atlas.tokenizer.encode_documents([record["text"] for record in records])
    return 10 ** -np.mean(atlas.mixture.token_log10_probs(text))


def test_new_text_is_a_layer_until_it_has_grown(build):
    first, (shards,) = build(BASE)
    assert len(shards) == 4
    added, held_out = documents("zoo", 30), documents("zoo", 10, 1) + documents("art", 10, 1)
    second, files = build(added)
    assert files[0] == shards and len(files) == 2
    fresh = Atlas.build([record["text"] for record in BASE + added], lang="en")
    assert perplexity(second, held_out) == pytest.approx(perplexity(fresh, held_out), 0.03)
    assert perplexity(second, held_out) < perplexity(first, held_out) / 2

    _, grown = build(documents("art", 2, 2))
    assert grown[:2] == files and len(grown) == 3
    _, merged = build(documents("bio", 30, 2))
    assert len(merged) == 1 and not merged[0] & shards


def test_a_removal_takes_the_text_out_of_every_layer(build):
    secrets = [documents(word, 1, host=f"{word}.example") for word in ("oldsecret", "newsecret")]
    _, (shards,) = build(BASE + secrets[0])
    atlas, _ = build(documents("art", 10, 1) + secrets[1])
    assert {"oldsecret1", "newsecret1"} <= {*atlas.vocabulary.words()}

    atlas, files = build([], "--remove-host", "newsecret.example")
    assert files[0] == shards and len(files) == 2
    assert b"newsecret" not in (atlas.path / "model.lm").read_bytes()
    atlas, files = build([], "--remove-host", "oldsecret.example")
    assert len(files) == 1 and not files[0] & shards
    assert b"secret" not in (atlas.path / "model.lm").read_bytes()


def test_changed_options_estimate_all_the_models_again(build):
    build(BASE)
    atlas, files = build(documents("art", 5, 1), "--order", 4)
    assert atlas.mixture.order == 4 and len(files) == 1
    atlas, files = build(documents("art", 5, 2), "--exact-lms")
    assert atlas.mixture.order == 4 and not files
    _, files = build(documents("art", 5, 3), "--no-exact-lms")
    assert len(files) == 1
