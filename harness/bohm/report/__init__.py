"""One HTML file that presents a replay. Its numbers all come from `bohm.analysis` and the store's views.

`writing` reads the replay, `records` and `routes`; `contents` arranges them, with figures drawn on a `sheet`; `page`
fills the templates.
"""

from bohm.report.writing import Report, write_report

__all__ = ["Report", "write_report"]
