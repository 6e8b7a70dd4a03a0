"""The results of an experiment, as tables of settings by domains."""

import statistics
from dataclasses import dataclass
from typing import Any, NamedTuple

SIGNIFICANCE = 0.05
TITLES = {"bleu": "BLEU", "chrf": "chrF", "ter": "TER", "meteor": "METEOR", "length": "Length"}

Record = dict[str, Any]  # `Comparison.records` gives such records.


class Cell(NamedTuple):
    score: float
    deviation: float | None = None
    run_deviation: float | None = None
    p_value: float | None = None

    @classmethod
    def of(cls, record: Record, metric: str) -> "Cell":
        return cls(record[metric], *(record[f"{name}s"][metric] for name in cls._fields[1:]))

    @property
    def significant(self) -> bool:
        return self.p_value is not None and self.p_value < SIGNIFICANCE

    def __str__(self) -> str:
        return f"{self.score:.2f}{'*' if self.significant else ' '}"


@dataclass(frozen=True)
class Grid:
    settings: list[str]  # The first is the baseline.
    domains: dict[str, list[Record]]  # A record per setting
    means: list[Record]  # If there are several domains, these are some metrics' means over them.
    signatures: dict[str, str]

    @property
    def columns(self) -> list[str]:
        return [*self.domains, *["mean"] * bool(self.means)]

    def rows(self, metric: str) -> dict[str, list[Cell]]:
        """Each setting's cells, in the order of `columns`."""
        rows = {}
        for index, setting in enumerate(self.settings):
            cells = [Cell.of(records[index], metric) for records in self.domains.values()]
            if self.means and metric in self.means[index]:
                cells.append(Cell.of(self.means[index], metric))
            elif self.means:
                cells.append(Cell(statistics.fmean(cell.score for cell in cells)))
            rows[setting] = cells
        return rows

    def to_html(self, title: str) -> str:
        import jinja2

        templates = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__, "."), autoescape=True
        )
        page = templates.get_template("grid.html")
        return page.render(title=title, grid=self, titles=TITLES, level=SIGNIFICANCE)
