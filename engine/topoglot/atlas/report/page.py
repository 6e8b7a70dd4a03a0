"""The report: one HTML file that needs nothing else."""

import base64
import hashlib
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup

from topoglot.atlas.documents import Entry
from topoglot.atlas.report import colours
from topoglot.atlas.report.figures import tree_figures
from topoglot.atlas.report.map_figure import VIEWS, MapFigure
from topoglot.atlas.stored import StoredAtlas

# These limits keep the file at a few megabytes for any crawl.
_MOST_DOCUMENTS = 10_000
_MOST_PER_UNIT = 40
_MOST_SNAPSHOT_CELLS = 200_000
_MOST_CHARACTERS = 500  # A longer id is cut, and a longer URL is left out.


def write_report(atlas: StoredAtlas, path: Path, ngrams: list[list[int]] | None = None) -> None:
    """Given the model's `component_counts` as `ngrams`, this does not open the model."""
    map_ = MapFigure(atlas)
    shown = _shown_documents(atlas)
    data = {
        "clusters": {
            c.id: [c.name, colours.of_cluster(c.id), c.documents, c.terms] for c in atlas.clusters
        },
        "columns": atlas.map.grid.columns,
        "cluster": atlas.partition.units.tolist(),
        "counts": map_.counts.tolist(),
        "terms": atlas.unit_terms,
        "fills": map_.fills,
        "empty": colours.EMPTY,
        "documents": [
            [int(atlas.map.units[at]), entry.title, _link(entry), entry.id[:_MOST_CHARACTERS]]
            for at, entry in shown.items()
        ],
        "epochs": _epochs(atlas),
    }
    assets = files(__package__) / "assets"
    script = (assets / "report.js").read_text("utf-8")
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters["number"] = "{:,}".format
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = templates.get_template("report.html").render(
        atlas=atlas,
        ngrams=ngrams or atlas.mixture.component_counts,
        details=atlas.manifest.details,
        map=map_.draw("clusters").svg(),
        views=VIEWS,
        figures={name: figure.svg() for name, figure in tree_figures(atlas).items()},
        colour=colours.of_cluster,
        entries=shown,
        data=data,
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    path.write_text(page, encoding="utf-8")


def _shown_documents(atlas: StoredAtlas) -> dict[int, Entry]:
    """By position: the first documents of each unit, and each cluster's typical ones."""
    units = atlas.map.units
    order = np.argsort(units, kind="stable")
    ranks = np.arange(len(units)) - np.searchsorted(units[order], units[order])
    fitting = np.searchsorted(np.bincount(ranks).cumsum(), _MOST_DOCUMENTS, side="right")
    wanted = {*order[ranks < np.clip(fitting, 1, _MOST_PER_UNIT)].tolist()}
    wanted.update(at for cluster in atlas.clusters for at in cluster.typical)
    return {at: entry for at, entry in enumerate(atlas.entries()) if at in wanted}


def _link(entry: Entry) -> str:
    url = entry.url or ""
    return url if len(url) <= _MOST_CHARACTERS else ""


def _epochs(atlas: StoredAtlas) -> list[dict[str, Any]]:
    """For each snapshot and unit: its documents, and the cluster that most of them end up in."""
    history, size = atlas.map.history, len(atlas.map.grid)
    ids, groups = np.unique(atlas.partition.documents[history.followed], return_inverse=True)
    count = min(len(history.epochs), max(2, _MOST_SNAPSHOT_CELLS // size))
    snapshots = []
    for at in np.linspace(0, len(history.epochs) - 1, count).round().astype(int):
        cells = history.units[at].astype(np.int64) * len(ids) + groups
        votes = np.bincount(cells, minlength=size * len(ids)).reshape(size, -1)
        epoch = int(history.epochs[at])
        snapshots.append(
            {
                "epoch": epoch,
                "error": round(float(history.errors[epoch - 1]), 4) if epoch else None,
                "cluster": np.where(votes.any(axis=1), ids[votes.argmax(axis=1)], 0).tolist(),
                "documents": colours.of_counts(history.counts[at]),
            }
        )
    return snapshots
