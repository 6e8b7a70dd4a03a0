"""The report: one HTML file that needs nothing else."""

import base64
import hashlib
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from topoglot.atlas.report import colours, listing
from topoglot.atlas.report.map_figure import VIEWS, MapFigure
from topoglot.atlas.report.tree_figures import tree_figures
from topoglot.atlas.stored import StoredAtlas

_SCRIPTS = "common.js", "map.js", "search.js", "panel.js"  # Each uses only those before it.


def write_report(
    atlas: StoredAtlas,
    path: Path,
    ngrams: list[list[int]] | None = None,
    documents: list[list[Any]] | None = None,
) -> None:
    """Write an atlas's report.

    Given the model's `component_counts` as `ngrams`, this does not open the model. Given the
    `documents` of `listing`, it does not open the parts.
    """
    if documents is None and atlas.manifest.has_documents:
        documents = listing.documents(atlas.labels, atlas.map.units, atlas.entries_at)
    map_ = MapFigure(atlas)
    data = {
        **listing.groups(atlas, map_.palette),
        "documents": documents or [],
        "total": len(atlas.map.units),
        "language": atlas.tokenizer.without_region().language,
        "columns": atlas.map.grid.columns,
        "units": {
            "domains": atlas.partition.units.tolist(),
            "counts": map_.counts.tolist(),
            "terms": atlas.unit_terms,
        },
        "titles": {view: title for view, (_, title) in VIEWS.items()},
        "colourings": map_.colourings,
        "snapshots": map_.snapshots(),
        "noDomain": colours.NO_DOMAIN,
    }
    assets = files(__package__) / "assets"
    script = "\n".join((assets / name).read_text("utf-8") for name in _SCRIPTS)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters["number"] = "{:,}".format
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    page = templates.get_template("report.html").render(
        atlas=atlas,
        ngrams=atlas.components and (ngrams or atlas.mixture.component_counts),
        details=atlas.manifest.details,
        map=map_.draw("clusters", for_phones_too=True).svg(),
        views=VIEWS,
        figures={name: figure.svg() for name, figure in tree_figures(atlas, map_.palette).items()},
        palette=map_.palette,
        data=data,
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    path.write_text(page, encoding="utf-8", errors="replace")
