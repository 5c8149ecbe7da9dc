"""One HTML file that presents a replay. It draws the tables that the replay offers, and works out no result of its own.

`contents` arranges those tables with the `pictures` and the `appendix`, `routes` fetches the routes behind them, `page`
fills the template, and `writing` puts the files in place.
"""

from bohm.report.writing import WrittenReport, write_report

__all__ = ["WrittenReport", "write_report"]
