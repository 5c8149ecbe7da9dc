"""Attribution and diagnostics for each cell, from the stored routes alone.

loading → evidence → credit, baselines, habits → cells → summary → results, which wording and views put into words.
"""

from bohm.analysis.replay_result import Replay
from bohm.analysis.replaying import replay
from bohm.analysis.results import Cell, Driver, Gap, Summary, Verdict

__all__ = ["Cell", "Driver", "Gap", "Replay", "Summary", "Verdict", "replay"]
