"""An atlas's figures as files."""

from pathlib import Path

from topoglot.arrayfile import atomic_path
from topoglot.atlas.report.map_figure import VIEWS, MapFigure
from topoglot.atlas.report.tree_figures import tree_figures
from topoglot.atlas.stored import StoredAtlas


def write_figures(atlas: StoredAtlas, folder: Path) -> list[Path]:
    """Write each figure as SVG and as PNG, and return the paths."""
    map_ = MapFigure(atlas)
    figures = {f"map-{v}": map_.draw(v).with_key(map_.colourings[v].key) for v in VIEWS}
    figures |= tree_figures(atlas, map_.palette)
    folder.mkdir(parents=True, exist_ok=True)
    for name, figure in figures.items():
        with atomic_path(folder / f"{name}.svg") as draft:
            draft.write_text(figure.svg(), encoding="utf-8")
        with atomic_path(folder / f"{name}.png") as draft:
            figure.save_png(draft)
    return [folder / f"{name}.{suffix}" for name in figures for suffix in ("svg", "png")]
