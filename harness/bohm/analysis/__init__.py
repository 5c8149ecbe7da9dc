"""Every result, from the stored routes alone.

`replaying` reads each cell from what is `stored`, has `cells` put together what `measuring` finds, and then asks
`summary` and `deciding` what the cells say together. `measures` has the numbers as data, `showing` puts them in words
and tables, and `results` joins the two. `agents`, `logs` and `matrices` have what is particular to each.
"""

from bohm.analysis.comparing import compare
from bohm.analysis.measures import Decision, DriverRecord, Rating, Summary
from bohm.analysis.replaying import replay
from bohm.analysis.results import Cell, Comparison, Replay
from bohm.analysis.statistics.gaps import Gap

__all__ = ["Cell", "Comparison", "Decision", "DriverRecord", "Gap", "Rating", "Replay", "Summary", "compare", "replay"]
