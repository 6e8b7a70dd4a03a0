"""The tasks that only a very large crawl needs give the same models as a small crawl's."""

from tests.engine.cluster.topics import topical_texts
from topoglot import Atlas, runtime
from topoglot.atlas.pipeline import layer_shards, layers
from topoglot.lm.layers import outline, shards


def test_the_shards_are_the_same_however_their_work_is_divided(monkeypatch):
    def shard_files(threads):
        with runtime.use(threads=threads):
            atlas = Atlas.build(texts, lang="en", keep="all")
        return [path.read_bytes() for path in sorted(atlas.path.rglob("*.shard"))]

    def write_cells(path, records, cells, *settings):
        runs.append(len(cells))
        original(path, records, cells, *settings)

    texts = [f"{'Of the of the. ' * 8}{text}." for text in topical_texts([40, 30], length=20)[0]]
    runs, original = [], shards.write_cells
    monkeypatch.setattr(shards, "write_cells", write_cells)
    monkeypatch.setattr(shards, "_MERGED_CELLS", 2)
    monkeypatch.setattr(outline, "CELL_TOKENS", 100)  # Many cells are then empty, too.
    monkeypatch.setattr(layers, "_SHARD_TOKENS", 1000)
    together = shard_files(1)
    assert len(together) > 2 and shard_files(2) == together
    monkeypatch.setattr(layer_shards, "DIRECT_TOKENS", 0)
    assert shard_files(2) == together and not runs
    monkeypatch.setattr(layer_shards, "LARGE_SHARD_TOKENS", 0)
    monkeypatch.setattr(layer_shards, "AHEAD_TOKENS", 400)
    assert shard_files(2) == together
    assert min(runs) == 1 and max(runs) > 2
