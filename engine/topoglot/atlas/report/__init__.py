"""Pictures of an atlas: its report and its figures."""

from typing import TYPE_CHECKING

from topoglot.lazy import lazy_exports

if TYPE_CHECKING:
    from topoglot.atlas.report.figures import write_figures as write_figures
    from topoglot.atlas.report.page import write_report as write_report

__getattr__ = lazy_exports(__name__, {"write_figures": ".figures", "write_report": ".page"})
