"""Every result, from the stored routes alone.

loading → evidence → credit, baselines, habits, reliability, spending → cells → summary, deciding → results.
`measures` has the numbers as data, and `showing` puts them in words and tables. `paired` and `gaps` judge differences.
"""

from bohm.analysis.comparing import compare
from bohm.analysis.gaps import Gap
from bohm.analysis.measures import Decision, DriverRecord, Rating, Summary
from bohm.analysis.replaying import replay
from bohm.analysis.results import Cell, Comparison, Replay

__all__ = ["Cell", "Comparison", "Decision", "DriverRecord", "Gap", "Rating", "Replay", "Summary", "compare", "replay"]
