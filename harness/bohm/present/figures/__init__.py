"""Tables as SVG figures, drawn from their own values and marks.

Text and rules take the colour of the page around them, so one figure serves a light page, a dark page and a paper.
"""

from bohm.present.content import Branches, Content, Dots, Lines, Scatter, Shades
from bohm.present.figures import plots, rows


def as_svg(table: Content) -> str | None:
    """None if the table has no chart, or nothing to draw in it."""
    match table.chart if table.rows else None:
        case Dots() as chart:
            return rows.dots(table, chart)
        case Branches() as chart:
            return rows.branches(table, chart)
        case Shades() as chart:
            return rows.shades(table, chart)
        case Lines() | Scatter() as chart if {chart.x, chart.y} <= set(table.columns):
            return plots.plot(table, chart)
    return None
