"""The tasks that only a very large crawl needs give the same models as a small crawl's."""

from tests.engine.cluster.topics import topical_texts
from topoglot import Atlas
from topoglot.atlas.pipeline import layers
from topoglot.lm.layers import outline, shards


def test_cells_that_are_counted_by_their_own_tasks_give_the_same_shards(monkeypatch):
    def shard_files():
        atlas = Atlas.build(texts, lang="en", keep="all")
        return [path.read_bytes() for path in sorted(atlas.path.rglob("*.shard"))]

    def write_cell(path, records, cell, **settings):
        cells.append(cell)
        original(path, records, cell, **settings)

    texts = [f"{'Of the of the. ' * 8}{text}." for text in topical_texts([40, 30], length=20)[0]]
    cells, original = [], shards.write_cell
    monkeypatch.setattr(shards, "write_cell", write_cell)
    monkeypatch.setattr(shards, "_MERGED_CELLS", 2)
    monkeypatch.setattr(outline, "CELL_TOKENS", 100)  # Many cells are then empty, too.
    monkeypatch.setattr(layers, "_SHARD_TOKENS", 1000)
    together = shard_files()
    assert len(together) > 2 and not cells
    monkeypatch.setattr(layers, "LARGE_CELL_TOKENS", 200)
    assert shard_files() == together
    assert len(cells) > 1
