"""One self-contained HTML page about a run."""

from fewpoint.ui.report.page import write_report

__all__ = ["write_report"]
