"""The vocabulary: what columns and marks are called, and what each means. In every sign, more is better."""

from dataclasses import dataclass, field
from typing import Self


class Term(str):
    """A column's name, with a meaning that is given where the name first appears."""

    meaning: str

    def __new__(cls, name: str, meaning: str = "") -> Self:
        term = super().__new__(cls, name)
        term.meaning = meaning
        return term


@dataclass(frozen=True)
class Mark:
    """A caution that stays with a value, a finding or a table in every form that it takes."""

    name: str
    meaning: str = field(default="", compare=False)
    sign: str = field(default="", compare=False)  # such as "*": stands for the name in a crowded table

    def __str__(self) -> str:
        return self.name

    @property
    def explanation(self) -> str:
        return f"{self.sign} {self.name}".strip() + (f": {self.meaning}." if self.meaning else ".")


SIMULATED = Mark("simulated", "the data is invented, and says nothing about any real model")
INCOMPLETE = Mark("incomplete", "computed on the problems that are finished, which are not all")
UNTRIED = Mark("untried", "never picked, so its BOHM weight is left over, not earned")
ESTIMATED = Mark("estimated", "from a sample of menus; the interval allows for that")
INVALID_PICKS = Mark("invalid picks", "the driver sometimes named no tool on the menu, which counts as a fail")
MODEL_CHANGED = Mark("model changed", "the server did not answer with the same model throughout")

DRIVER = Term("driver", "the model, agent or router that chooses among the tools")
COST = Term("cost a problem", "of the driver and its tools, in the currency of the prices")
BEST_TOOL = Term("best tool", "the pass rate from always using the tool that passes most on the benchmark")
RANDOM_PICK = Term("random pick", "the pass rate from picking a tool by chance")
ANY_TOOL = Term("any tool", "how often at least one tool passes, which no driver can beat")
VS_BEST = Term(
    "vs best tool", "points of pass rate gained (+) or lost (−) against each benchmark's best tool, used alone"
)
VS_RANDOM = Term("vs random", "points of pass rate gained (+) or lost (−) against picking a tool by chance")
IF_DROPPED = Term("if dropped", "points of pass rate gained (+) or lost (−) by taking the tool off the menu")
BOHM = Term("BOHM", "the share of trust earned on the routes really taken; the tools' shares add up to 1")
SHAPLEY = Term("Shapley", "what a tool adds to the pass rate, averaged over all the menus that it could join")
TAU = Term("τ", "+1 if BOHM and Shapley rank the tools alike, −1 if in reverse; it is no score of the driver")
DELTA = Term("Δ", "how much higher τ is where the driver's top pick is the best tool")
ALONE = Term("alone", "the agent's pass rate with no tools")
ADJUSTED = Term("fair rate", "the pass rate on one common mix of requests, whatever the router sent to each tool")
RAW = Term("logged rate", "the pass rate on the requests that the router happened to send")
