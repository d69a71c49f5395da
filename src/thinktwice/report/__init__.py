"""Records in; claims, tables, figures and a page out. No model is needed."""

from thinktwice.report.api import build_report, figures, headlines, ledger, tables

__all__ = ["build_report", "figures", "headlines", "ledger", "tables"]
