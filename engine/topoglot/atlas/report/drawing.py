"""A figure as a list of shapes, written as SVG or PNG. Units are pixels; y runs downwards."""

import re
import unicodedata
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple

from markupsafe import Markup

INK, FAINT, MUTED = "#1f2933", "#dde2e8", "#66727f"
_FONT = "system-ui, 'DejaVu Sans', sans-serif"
# Matplotlib's own font lacks the scripts of Asia, which these have.
_FALLBACK_FONTS = re.compile(r"Noto Sans (CJK JP|Thai|Devanagari)$|Arial Unicode|WenQuanYi")
_KEY_ROW = 20

Points = list[tuple[float, float]]


class Area(NamedTuple):
    points: Points
    colour: str


class Lines(NamedTuple):
    runs: list[Points]
    colour: str = INK
    width: float = 1.5


class Label(NamedTuple):
    x: float
    y: float  # This is the height of the text's middle.
    text: str
    anchor: Literal["start", "middle", "end"] = "start"
    colour: str = INK
    size: float = 12
    halo: bool = False  # A halo is a white outline, for text on top of areas.


@dataclass
class Figure:
    title: str
    width: float
    height: float
    areas: list[Area] = field(default_factory=list)
    lines: list[Lines] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)
    phone_labels: list[Label] = field(default_factory=list)  # A narrow page shows these instead.

    def with_key(self, key: list[tuple[str, str]]) -> "Figure":
        """Return the figure with its title below it, and then each colour with its meaning."""
        column = max(text_width(text, 12) for _, text in key) + 30
        across, top = max(int(self.width // column), 1), self.height + 16
        areas, labels = [*self.areas], [*self.labels, Label(6, top, self.title, size=15)]
        for index, (colour, text) in enumerate(key):
            x, y = 6 + index % across * column, top + 6 + (index // across + 1) * _KEY_ROW
            areas.append(swatch(x, y, colour))
            labels.append(Label(x + 18, y, text))
        return replace(self, height=labels[-1].y + 16, areas=areas, labels=labels)

    def svg(self) -> Markup:
        """The groups `areas`, `lines` and `labels` hold one element per shape, in order."""
        area = Markup('<path d="{}Z" fill="{}"/>')
        line = Markup('<path d="{}" stroke="{}" stroke-width="{}"/>')
        label = Markup(
            '<text x="{0.x:.1f}" y="{0.y:.1f}" dy=".35em" text-anchor="{0.anchor}"'
            ' fill="{0.colour}" font-size="{0.size}" stroke-width="{1}">{0.text}</text>'
        )
        return Markup(
            '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {0.width:.0f} {0.height:.0f}"'
            ' role="img" aria-label="{0.title}" font-family="{1}" stroke-linejoin="round">'
            '<rect width="100%" height="100%" fill="#fff"/><g class="areas">{2}</g>'
            '<g class="lines" fill="none" stroke-linecap="round">{3}</g>'
            '<g class="labels" stroke="#fff" paint-order="stroke">{4}</g>'
            '<g class="phone-labels" display="none" stroke="#fff" paint-order="stroke">{5}</g>'
            "</svg>"
        ).format(
            self,
            _FONT,
            Markup().join(area.format(_path(a.points), a.colour) for a in self.areas),
            Markup().join(line.format("".join(map(_path, s[0])), *s[1:]) for s in self.lines),
            *(
                Markup().join(label.format(text, text.size / 4 * text.halo) for text in labels)
                for labels in (self.labels, self.phone_labels)
            ),
        )

    def save_png(self, path: Path) -> None:
        from matplotlib import collections, figure, font_manager, patheffects

        installed = sorted(font_manager.get_font_names())
        fonts = ["DejaVu Sans", *filter(_FALLBACK_FONTS.match, installed)]
        canvas = figure.Figure((self.width / 72, self.height / 72))  # A pixel becomes a point.
        axes = canvas.add_axes((0, 0, 1, 1), xlim=(0, self.width), ylim=(self.height, 0))
        axes.set_axis_off()
        colours = [area.colour for area in self.areas]
        outlines = [area.points for area in self.areas]
        axes.add_collection(collections.PolyCollection(outlines, facecolors=colours, linewidths=0))
        for runs, colour, width in self.lines:
            lines = collections.LineCollection(runs, colors=colour, linewidths=width)
            lines.set_capstyle("round")
            axes.add_collection(lines)
        for x, y, text, anchor, colour, size, halo in self.labels:
            axes.text(
                x,
                y,
                text,
                ha={"start": "left", "middle": "center", "end": "right"}[anchor],
                va="center",
                color=colour,
                size=size,
                family=fonts,
                parse_math=False,
                path_effects=[patheffects.withStroke(linewidth=3.5, foreground="w")] * halo,
            )
        canvas.savefig(path, format="png", dpi=144)


def swatch(left: float, y: float, colour: str) -> Area:
    """Return a small square of a colour."""
    return Area([(left + dx, y + dy) for dx, dy in ((0, -6), (12, -6), (12, 6), (0, 6))], colour)


def text_width(text: str, size: float) -> float:
    """Estimate the width of a text in a wide font."""
    return size * sum(1 if unicodedata.east_asian_width(c) in "WF" else 0.57 for c in text)


def _path(points: Points) -> str:
    return "M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
