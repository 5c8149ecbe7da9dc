"""Simulated production logs whose true rates are known, for the scripts that test and time their analysis."""

from dataclasses import dataclass

import numpy as np

from bohm.analysis.stored.traces import NO_ROWS, Answers, Draws, Estimates, Routes, Steps, Trace
from bohm.analysis.stored.trees import Tree

DAY = 86400
START = 1_767_225_600  # 2026-01-01
_EMPTY = {"steps": Steps, "answers": Answers, "estimates": Estimates, "draws": Draws}


@dataclass(frozen=True)
class World:
    """Arrays are (contexts, kinds, tools). The router sees a request's kind, and the log does not."""

    mix: np.ndarray  # of the contexts; kinds are equally common
    passes: np.ndarray
    picks: np.ndarray

    @classmethod
    def random(cls, random, tools, contexts, *, confounding=1.0, kinds=1, odds=0.0):
        """Requests differ in difficulty, tools have strengths of their own, and the router goes by difficulty."""
        ease = random.normal(0, 1, (contexts, 1, 1)) + np.linspace(-1, 1, kinds)[:, None] * (kinds > 1)
        logit = odds + ease + random.normal(0, 0.7, tools) + random.normal(0, 0.4, (contexts, kinds, tools))
        appeal = np.exp(confounding * ease * random.normal(0, 1, tools))
        picks = 0.9 * appeal / appeal.sum(-1, keepdims=True) + 0.1 / tools
        return cls(random.dirichlet(np.full(contexts, 3.0)), 1 / (1 + np.exp(-logit)), picks)

    def rate(self, picks) -> float:
        return float(self.mix @ (picks * self.passes).sum(-1).mean(1))

    def routes(self, random, count, *, propensities=False, days=14, context=None, shift=None) -> Routes:
        """`context(times)` replaces the steady mix, and `shift(times, tools)` is added to the chance of a pass."""
        time = START + np.sort(random.random(count)) * days * DAY
        context = context(time) if context else random.choice(len(self.mix), count, p=self.mix)
        kind = random.integers(self.picks.shape[1], size=count)
        # One search serves every row, since each (context, kind) has a unit of the running total.
        row, tools = context * self.picks.shape[1] + kind, self.picks.shape[2]
        tool = (np.searchsorted(self.picks.cumsum(), row + random.random(count)) - row * tools).clip(0, tools - 1)
        chance = self.passes[context, kind, tool] + (shift(time, tool) if shift else 0)
        return Routes.of(
            np.arange(count),
            route=np.arange(count),
            deployed=np.ones(count, bool),
            complete=np.ones(count, bool),
            context=context,
            tool=tool,
            score=(random.random(count) < chance).astype(float),
            propensity=self.picks[context, kind, tool] if propensities else np.full(count, np.nan),
            time=time,
        )


def trace(routes: Routes, tools: int) -> Trace:
    """A cell as it would be read from a database."""
    return Trace(
        study="made up",
        driver="router",
        benchmark="log",
        config_id="log",
        origin="import",
        is_agent=False,
        repeats=1,
        simulated=True,
        coalitions=None,
        in_order=False,
        family=None,
        sample=None,
        copies=0,
        families={},
        left_out={},
        model_doubts=(),
        tree=Tree.flat(names(tools)),
        context_names=tuple(f"context {number}" for number in range(routes.context.max() + 1)),
        menus=np.zeros((0, tools), bool),
        routes=routes,
        **{name: kind.of(NO_ROWS) for name, kind in _EMPTY.items()},
    )


def names(tools: int) -> list[str]:
    return [f"tool{number:03}" for number in range(tools)]
