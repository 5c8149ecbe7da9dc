"""One HTML file that presents a replay. Its numbers all come from `bohm.analysis` and the store's views.

writing → page (records, routes, and the figures drawn on a sheet) → templates
"""

from bohm.report.writing import Report, write_report

__all__ = ["Report", "write_report"]
