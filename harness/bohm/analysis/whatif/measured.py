"""Another routing, judged from menus and answers that were tried on the same problems."""

from dataclasses import replace

import numpy as np

from bohm.analysis.agents.games import game_of
from bohm.analysis.logs.rates import each_known
from bohm.analysis.measuring.spending import route_totals
from bohm.analysis.sampled.cases import masks_of, whole_cases
from bohm.analysis.sampled.picks import picker_game
from bohm.analysis.statistics.gaps import contrast
from bohm.analysis.statistics.paired import rate_interval
from bohm.analysis.stored.evidence import Evidence, means
from bohm.analysis.stored.traces import Routes
from bohm.analysis.whatif.forecasts import Forecast
from bohm.analysis.whatif.proposal import Allotment, CannotSay
from bohm.attribution.agent_games import WholeGame
from bohm.attribution.arrays import Flags, Floats
from bohm.attribution.menus import mean_by, reconciled
from bohm.attribution.picker_game import PickerGame

_ALL_MENUS = 'Run the study with `coalitions = "all"`; calls that are stored are not paid for again.'


def from_study(cell: Forecast, evidence: Evidence, split: Allotment) -> Forecast:
    if not len(evidence.problems):
        raise CannotSay("None of its problems is complete. Run the study again.")
    return (_of_agent if evidence.trace.is_agent else _of_picker)(cell, evidence, split)


def _of_agent(cell: Forecast, evidence: Evidence, split: Allotment) -> Forecast:
    if split.shares.any():
        raise CannotSay("An agent has no pick to share out. Ask what it would do `--without` a tool.")
    if (game := game_of(evidence)[1]) is None:
        raise CannotSay('Only the full menu was tried. Run the study with `coalitions = "sampled"`.')
    full, menu = (1 << game.players) - 1, sum(1 << tool for tool in np.flatnonzero(split.routed).tolist())
    before, after = (np.delete(game.at(tools), 1, axis=1).T for tools in (full, menu))  # all but the tokens
    return replace(compared(cell, before, after), method="measured" if isinstance(game, WholeGame) else "estimated")


def _of_picker(cell: Forecast, evidence: Evidence, split: Allotment) -> Forecast:
    cases = whole_cases(evidence)
    evidence, game = (cases.evidence, picker_game(cases)) if cases else (evidence, None)
    shares, last = split.shares, split.routed.sum() == 1
    shares = shares + split.rest * split.routed if last else shares  # a menu of one leaves no choice
    after = _alone(evidence)[..., shares > 0] @ shares[shares > 0]
    closer = 0.0
    if split.rest and not last:
        routed = _with_menu(evidence, split.routed)
        if game:  # the problems on which this menu was drawn are no fair sample
            (routed, closer), cell = _estimated(evidence, game, split.routed), replace(cell, method="estimated")
        elif np.isnan(routed[0]).any():
            raise CannotSay(f"That menu was not tried on all its problems. {_ALL_MENUS}")
        after += split.rest * routed
    before, full = _per_problem(evidence, evidence.deployed), _with_menu(evidence, np.ones_like(split.routed))
    if not np.isnan(full[0]).any() and (not split.shares.any() or np.isnan(before[0]).any()):
        before = full  # as `replay` compares menus
    if not (both := ~np.isnan(after[0] + before[0])).any():
        raise CannotSay("Those tools have not answered its problems. Run the study again.")
    return compared(cell, before[:, both], after[:, both], split.rest * closer)


def compared(cell: Forecast, before: Floats, after: Floats, closer: float = 0) -> Forecast:
    """Each has a column for each problem, of its score, cost and latency.

    The closest estimate of the new pass rate lies `closer` above its mean.
    """
    rate, (low, high) = float(np.clip(after[0].mean() + closer, 0, 1)), rate_interval([after[0]])
    gap = contrast(after[0] - before[0]).judged()
    (was, cost_was, latency_was), (_, cost, latency) = each_known(before.mean(1)), each_known(after.mean(1))
    return replace(
        cell,
        pass_rate=rate,
        interval=(min(low, rate), max(high, rate)),
        cost=cost,
        latency=latency,
        points=float(np.clip(gap.points + 100 * closer, *gap.interval)),
        points_interval=gap.interval,
        baseline_pass_rate=was,
        baseline_cost=cost_was,
        baseline_latency=latency_was,
        effective_sample=before.shape[1],
        method=cell.method or "measured",
    )


def _with_menu(evidence: Evidence, menu: Flags) -> Floats:
    routes, codes = evidence.routes, np.flatnonzero((evidence.trace.menus == menu).all(1))
    return _per_problem(evidence, routes.where(~routes.deployed & np.isin(routes.menu, codes)))


def _estimated(evidence: Evidence, game: PickerGame, menu: Flags) -> tuple[Floats, float]:
    """As `_with_menu`, from sampled menus, and how far the closest estimate lies above the mean of those scores.

    The driver's own call is taken to cost what it does on the full menu.
    """
    deployed, mask = evidence.deployed, int(masks_of(menu[None])[0])
    if menu.all():
        return _per_problem(evidence, deployed), 0
    problems, problem = np.unique(game.problem, return_inverse=True)
    closest, scores = reconciled(*(mean_by(problem, by_case) for by_case in game.at(mask)))
    picked = np.column_stack([game.expected(mask, by_tool[game.problem]) for by_tool in _alone(evidence)[1:]])
    own = np.column_stack([evidence.per_problem(deployed, spent) for spent in (deployed.cost, deployed.latency)])
    found = np.full((3, len(evidence.problems)), np.nan)
    found[:, problems] = np.hstack([scores, own[problems] + mean_by(problem, picked)]).T
    return found, float(closest[0] - scores.mean())


def _per_problem(evidence: Evidence, routes: Routes) -> Floats:
    """(3, problems): score, cost and latency."""
    return np.array([evidence.per_problem(routes, row) for row in (routes.score, *route_totals(evidence, routes))])


def _alone(evidence: Evidence) -> Floats:
    """(3, problems, tools): each tool's own score, cost and latency."""
    shape = len(evidence.problems), len(evidence.tools)
    rows = evidence.answers
    spent = (means(rows.problem * shape[1] + rows.tool, v, shape[0] * shape[1]) for v in (rows.cost, rows.latency))
    scores, (problem, tool, score) = np.full(shape, np.nan), evidence.graded
    scores[problem, tool] = score
    return np.array([scores, *(values.reshape(shape) for values in spent)])
