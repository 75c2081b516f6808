"""One self-contained HTML page about a run."""

from fewpoint.ui.report.page import report_on, report_on_review, write_report

__all__ = ["report_on", "report_on_review", "write_report"]
