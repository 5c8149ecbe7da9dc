"""`bohm.learn`."""

from collections.abc import Mapping
from math import isfinite
from os import PathLike
from pathlib import Path

import numpy as np

from bohm.attribution.arrays import Ints
from bohm.errors import BohmError
from bohm.files import check_replaceable, replacing
from bohm.policy.beliefs import Beliefs
from bohm.policy.examples import Examples, read_examples
from bohm.policy.fitting import Fit, fit, smoothed_log_odds
from bohm.policy.lesson import Lesson, Predictor, SeenProblems, passes_and_costs
from bohm.policy.live import Policy
from bohm.policy.result import Learnt
from bohm.policy.scoring import Scorer
from bohm.policy.tradeoff import PRICES, Candidate, cheapest, most_passes
from bohm.present import listed
from bohm.tables import TableSource

_TRUSTED = 100  # live outcomes of a tool that weigh as much as all that was taught of it, since traffic differs


def learn(
    source: TableSource,
    output: str | PathLike[str] | None = None,
    *,
    allow: float | None = None,
    study: str | None = None,
    benchmark: str | None = None,
    columns: Mapping[str, str] | None = None,
    threshold: float | None = None,
    figure: str | PathLike[str] | None = None,
    force: bool = False,
) -> Learnt:
    """Learn which tool to send each problem to, and write the policy to `output`.

    The source is a trace database, or a table with `problem`, `text`, `model` and `passed`, and perhaps `cost`,
    `context` and `propensity`. The policy is the one that passes most, or with `allow` the cheapest that loses at most
    so many points to the best single tool. `figure` is an SVG file for cost against quality.
    """
    if allow is not None and not (isfinite(allow) and 0 <= allow <= 100):
        raise BohmError(f"--allow is in points of pass rate, from 0 to 100, not {allow}. For half a point, give 0.5.")
    policy_file, figure_file = (None if path is None else Path(path).expanduser() for path in (output, figure))
    _check_files(source, policy_file, figure_file, force)
    examples = read_examples(source, study=study, benchmark=benchmark, columns=columns, threshold=threshold)
    if examples.costs is None and allow is not None:
        raise BohmError(
            f"--allow trades passes for cost, and none is known for {listed(examples.unpriced)}. Name a table's "
            "with --column cost=NAME, give a model a `price`, or have a function call `bohm.report_cost`."
        )
    learnt = teach(examples, fit(examples), allow)
    if policy_file:
        learnt.policy.save(policy_file, force=force)
    if figure_file:
        with replacing(figure_file, force=force) as draft:
            draft.write_text(learnt.figure(), encoding="utf-8")
    return learnt


def _check_files(source: object, output: Path | None, figure: Path | None, force: bool) -> None:
    written = [path for path in (output, figure) if path]
    named = [*written, Path(source).expanduser()] if isinstance(source, str | PathLike) else written
    if len({path.resolve() for path in named}) < len(named):
        raise BohmError("The source, the policy and the figure need a file each. Give them different names.")
    if figure and figure.suffix.lower() != ".svg":
        raise BohmError(f"The figure is drawn as SVG. Name it {figure.stem}.svg.")
    for path in written:
        check_replaceable(path, force=force)


def teach(examples: Examples, fitted: Fit, allow: float | None = None) -> Learnt:
    """Choose a policy by the held-out predictions, and say how it did on them."""
    passes, costs = passes_and_costs(fitted.held_out)
    scorer = Scorer(examples, passes, costs)
    head_start = np.where(scorer.is_tried, 0.0, -1.0)

    def routing(price: float) -> Ints:
        picks: Ints = (passes + head_start - price * costs).argmax(1)
        return picks

    kept = most_passes(scorer, routing) if allow is None else cheapest(scorer, routing, allow)
    tools, seen = examples.tools, SeenProblems.of(examples.texts)
    if kept.price is None:
        lesson = _always(kept, examples, scorer, allow or 0, seen)
    else:
        lesson = Lesson(tools, fitted.predictor, kept.price, head_start, seen)
    untried = [tool for tool, is_tried in zip(tools, scorer.is_tried, strict=True) if not is_tried]
    notes = [f"Too seldom tried to be relied on, and so a last resort: {listed(untried)}."] if untried else []
    along = (routing(price) for price in (PRICES[::4] if scorer.costs is not None else ()))
    known = (picks for picks in along if scorer.is_tried[picks].all() and scorer.can_score(picks))
    curve = {(scorer.cost(picks) or 0, scorer.pass_rate(picks)) for picks in known}
    return Learnt(
        policy=Policy(lesson, beliefs=Beliefs(np.zeros(len(tools)), np.minimum(examples.effective, _TRUSTED))),
        problems=len(examples.texts),
        allow=allow,
        best_tool=tools[scorer.best],
        single_tool=tools[kept.picks[0]] if kept.price is None else None,
        held_out=scorer.performance(kept.picks),
        routed=scorer.performance(routing(0)),
        tools={tool: scorer.performance(scorer.always(place)) for place, tool in enumerate(tools)},
        shares={tool: float((kept.picks == place).mean()) for place, tool in enumerate(tools)},
        curve=sorted(curve),
        is_estimated=bool(np.isnan(examples.scores).any()),
        simulated=examples.simulated,
        notes=(*examples.notes, *notes),
    )


def _always(kept: Candidate, examples: Examples, scorer: Scorer, allow: float, seen: SeenProblems) -> Lesson:
    """One tool first, and behind it the others by their rates, for when it is excluded or feedback turns against it."""
    first = int(kept.picks[0])
    log_odds = smoothed_log_odds(scorer.rates * examples.effective, examples.effective)
    predictor = Predictor.constant(np.concatenate([log_odds, np.zeros(len(log_odds))]))
    rates = passes_and_costs(predictor.base)[0]
    lead = 0 if first == scorer.best else allow / 100
    head_start = np.minimum(rates[first] + lead - rates - 1e-6, 0)
    head_start[first] = lead
    return Lesson(examples.tools, predictor, 0.0, head_start, seen)
