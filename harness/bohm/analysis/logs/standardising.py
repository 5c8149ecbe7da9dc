"""Pass rates on one common mix of requests.

A side is a set of tools: one tool, a group, or all but a few. Its rate is what the log would have passed, had every
request gone to that side. So in each context its routes stand in for the others, and the contexts keep their shares.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from bohm.analysis.logs.rates import WeightedRates, largest, pairs, problem_shares, ratio, totals
from bohm.analysis.statistics.paired import ALPHA
from bohm.attribution.arrays import Flags, Floats, Ints

MOST_UNTRIED = 0.05  # of the mix
LEAST_EFFECTIVE = 10
_SMALL_CONTEXT = 0.01  # of the mix
_UNSEEN_ODDS = 20  # where a side was never tried, its odds of passing may be this many times higher or lower
_MOST_LEVERAGE = 3
_DECIMALS = 12  # beyond these, equal rates differ by rounding


@dataclass(frozen=True)
class Traffic:
    """The routes with a known outcome. `tool` is one past the last tool for a route with no valid pick."""

    problem: Ints
    context: Ints
    tool: Ints
    score: Floats
    propensity: Floats | None  # None unless most routes have one
    reach: Floats  # by tool: at most this share of the requests could have gone to it
    pooled: int  # a context's code that stands for all the small ones

    @classmethod
    def of(cls, problem: Ints, context: Ints, tool: Ints, score: Floats, propensity: Floats, tools: int) -> Self:
        tool, known, logged = np.where(tool < 0, tools, tool), ~np.isnan(score), propensity > 0
        weighed = 2 * logged.sum() > len(logged)
        reach = _reach(problem[logged], tool[logged], propensity[logged], tools) if weighed else np.ones(tools + 1)
        problem, context = problem[known], context[known]
        size = np.bincount(pairs(context, problem)[0])
        # A context seen once compares nothing. Propensities need no contexts, but do need several routes in each.
        least = max(2, min(10 * tools, MOST_UNTRIED * size.sum())) if weighed else 2
        context = np.where(size[context] < least, len(size), context)
        chances = np.where(logged, propensity, np.nan)[known] if weighed else None
        return cls(problem, context, tool[known], score[known], chances, reach, len(size))

    @cached_property
    def share(self) -> Floats:
        return problem_shares(self.problem)

    @cached_property
    def problems(self) -> int:
        return int(np.count_nonzero(np.bincount(self.problem)))

    @cached_property
    def mix(self) -> Floats:
        """Each context's share."""
        return totals(self.context, self.share)

    @cached_property
    def passes(self) -> Floats:
        """Each context's part of the pass rate."""
        return totals(self.context, self.share * self.score)

    @property
    def pass_rate(self) -> float:
        return float(self.passes.sum())


def _reach(problem: Ints, tool: Ints, propensity: Floats, tools: int) -> Floats:
    """Inverse propensities add up to the share of requests on which a tool had a chance. This is a bound on it."""
    weight = problem_shares(problem) / propensity
    _, owner, unit = pairs(problem, tool)
    weight, sides = totals(unit, weight), tools + 1
    chance = np.sqrt(totals(owner, weight**2, sides)) + largest(owner, weight, sides)
    return np.asarray(np.minimum(totals(owner, weight, sides) + 3 * chance, 1))


@dataclass(frozen=True)
class Standardised:
    """Each side's rate on the common mix. Arrays are by side unless they say otherwise."""

    rates: WeightedRates  # NaN for a side with no route
    effective: Floats  # the number of equally weighted problems that would tell as much
    untried: Floats  # the share of the mix that is known to be out of the side's experience
    missed: Ints  # the largest context that the side was never tried on, or -1
    side: Ints  # by route
    weight: Floats  # by route; each side's add up to 1
    surprise: Floats  # by route: its score less what the other problems of its context and side predict
    tilt: Floats  # by route: its side's rate in its context, less the side's rate overall
    borrowed: Floats  # the part of the variance that comes from other sides' routes

    @property
    def sound(self) -> Flags:
        return np.asarray((self.untried <= MOST_UNTRIED + 1e-9) & (self.effective.round(6) >= LEAST_EFFECTIVE))


def standardise(traffic: Traffic, sides: Ints, count: int = 0) -> Standardised:
    """`sides` numbers each tool's side from 0, and has a last entry for routes with no valid pick."""
    count, side, score = count or int(sides.max()) + 1, sides[traffic.tool], traffic.score
    # A stratum is one side in one context, and a unit is one problem in one stratum.
    context, owner, stratum = pairs(traffic.context, side)
    _, unit_stratum, unit = pairs(traffic.problem, stratum)
    size, mix, held = np.bincount(unit_stratum), traffic.mix[context], totals(stratum, traffic.share)
    within, doubt = _stand_ins(traffic, stratum, unit, held / mix)
    rate = totals(stratum, within * score)

    # Where a side was never tried, it is taken to lead the others by as much as it does where both were.
    peers = np.bincount(context, size)[context] - size
    peer_rate = ratio(traffic.passes[context] - totals(stratum, traffic.share * score), mix - held, 0)
    overlap = size * peers / (size + peers)
    missing, compared = np.maximum(1 - totals(owner, mix, count), 0), totals(owner, overlap, count)
    lent = missing[owner] * ratio(overlap, compared[owner], ratio(mix, 1 - missing[owner]))
    elsewhere = traffic.pass_rate - totals(owner, traffic.passes[context], count)
    shift = np.where(compared > 0, elsewhere - totals(owner, lent * peer_rate, count), 0)
    mean = np.clip(totals(owner, (mix + lent) * rate, count) + shift, 0, 1).round(_DECIMALS)
    spread = traffic.share @ (score - traffic.pass_rate) ** 2
    borrowed = spread * (missing / traffic.problems + totals(owner, ratio(lent**2, peers, 0), count))

    unit_owner, part = owner[unit_stratum], totals(unit, within)
    unit_weight, unit_score = part * (mix + lent)[unit_stratum], totals(unit, within * score) / part
    prior = 1 / size[unit_stratum]  # the side's own rate counts as one more problem, for strata of one
    surprise = unit_score - (rate[unit_stratum] - part * unit_score + prior * mean[unit_owner]) / (1 - part + prior)
    tilt = (rate - mean[owner]) * size / (size + 1)
    variance = totals(unit_owner, (unit_weight * surprise) ** 2, count) + borrowed
    variance += totals(owner, mix * tilt**2, count) / traffic.problems

    untried = np.where(compared > 0, _untried(traffic, context, owner, held, count), missing)
    untried = np.maximum(untried, 1 - np.minimum(totals(sides, traffic.reach, count), 1))
    doubted = np.abs(totals(traffic.tool, doubt * mix[stratum] * score, len(sides)))
    slack = untried * _unseen(mean) + totals(sides, doubted, count)
    used, grain = np.bincount(owner, minlength=count) > 0, np.sqrt(totals(unit_owner, unit_weight**3, count))
    return Standardised(
        WeightedRates(np.where(used, mean, np.nan), variance, grain, slack),
        effective=ratio(np.ones(count), totals(unit_owner, unit_weight**2, count), 0),
        untried=untried,
        missed=_missed(traffic, context, owner, count),
        side=side,
        weight=within * (mix + lent)[stratum],
        surprise=surprise[unit],
        tilt=tilt[stratum],
        borrowed=borrowed,
    )


def _stand_ins(traffic: Traffic, stratum: Ints, unit: Ints, held: Floats) -> tuple[Floats, Floats]:
    """Each route's weight in its stratum, and the part of it that is in doubt. `held` is the stratum's of its context.

    A route stands for itself, and for requests that went elsewhere in proportion to the odds that it would have too.
    That is the doubly robust estimate, with weighted means as the model of outcomes. But those odds describe all the
    requests that its tool did not get, and some of these went to the same side: hence the doubt.
    """
    if traffic.propensity is None:
        weight = 1 / np.bincount(unit)[unit]
        return weight / totals(stratum, weight)[stratum], np.zeros(len(unit))
    *_, cell = pairs(stratum, traffic.tool)
    share, logged = traffic.share, ~np.isnan(traffic.propensity)
    odds = np.where(logged, 1 / traffic.propensity - 1, 0)
    usual = ratio(totals(cell, share * odds), totals(cell, share * logged), 0)[cell]
    relative = np.where(logged, ratio(odds, usual, 1), 1)
    plain, own = share / totals(stratum, share)[stratum], held[stratum]
    correction = plain * (1 - own) * (relative - 1)
    same_side = own * (1 - totals(cell, plain)[cell])
    return plain + correction, correction * np.minimum(ratio(same_side, 1 - own, 0), _MOST_LEVERAGE)


def _untried(traffic: Traffic, context: Ints, owner: Ints, held: Floats, count: int) -> Floats:
    """Every large context that a side missed, and of the small ones, what a random router would not have missed."""
    small = (traffic.mix > 0) & (traffic.mix < _SMALL_CONTEXT)
    large_missed, small_missed = (
        traffic.mix[kind].sum() - totals(owner, (traffic.mix * kind)[context], count) for kind in (~small, small)
    )
    sizes, contexts = np.unique((traffic.mix[small] * traffic.problems).round(), return_counts=True)
    chance = np.maximum(1 - totals(owner, held, count), 0)[:, None] ** sizes
    expected = chance @ (contexts * sizes) + 3 * np.sqrt((chance * (1 - chance)) @ (contexts * sizes**2))
    return np.asarray(np.maximum(large_missed, 0) + np.maximum(small_missed - expected / traffic.problems, 0)).round(9)


def _missed(traffic: Traffic, context: Ints, owner: Ints, count: int) -> Ints:
    large = np.flatnonzero(traffic.mix >= _SMALL_CONTEXT)
    large = np.append(large[np.argsort(-traffic.mix[large], kind="stable")], -1)
    column = np.full(len(traffic.mix), len(large))
    column[large[:-1]] = np.arange(len(large) - 1)
    tried = np.zeros((count, len(large) + 1), np.bool_)
    tried[owner, column[context]] = True
    return np.asarray(large[tried[:, :-1].argmin(1)])


def _unseen(mean: Floats) -> Floats:
    """How far below and above its own rate a side may pass on requests that it never saw."""
    odds = np.array([[1 / _UNSEEN_ODDS], [_UNSEEN_ODDS]])
    return np.asarray(np.abs(odds * mean / (odds * mean + 1 - mean) - mean))


@dataclass(frozen=True)
class Blend:
    """The pass rate under another routing."""

    rate: WeightedRates  # of one
    weight: Floats  # by route
    logged: float  # the log's own rate
    lead_variance: float  # of the difference between the two

    def lead(self, alpha: float = ALPHA) -> tuple[float, tuple[float, float]]:
        """The rate less the log's own. They share routes, so its interval is the rate's, scaled."""
        gain, scale = self.rate.mean[0] - self.logged, ratio(np.array([self.lead_variance]), self.rate.variance, 1)
        below, above = (self.rate.margins(alpha) * np.sqrt(scale) + self.rate.slack)[:, 0]
        return float(gain), (float(max(gain - below, -1)), float(min(gain + above, 1)))


def blend(traffic: Traffic, sides: Standardised, shares: Floats) -> Blend:
    """Each side gets its share of the requests, at random. One with no route must have next to none."""
    shares = np.where(np.isnan(sides.rates.mean), 0, shares)
    used = np.flatnonzero(shares)
    unseen, shares = max(1 - shares.sum(), 0), shares / shares.sum()
    rates, weight = sides.rates[used], shares[sides.side] * sides.weight
    tilt = ratio(totals(traffic.context, weight * sides.tilt), totals(traffic.context, weight), 0)
    influence = weight * sides.surprise + traffic.share * tilt[traffic.context]
    lead = influence - traffic.share * (traffic.score - traffic.pass_rate)
    variance, lead_variance = (
        np.square(totals(traffic.problem, part)).sum() + shares**2 @ sides.borrowed for part in (influence, lead)
    )
    grain = np.sqrt((totals(traffic.problem, weight) ** 3).sum(keepdims=True))
    mean = (rates.mean @ shares[used, None]).round(_DECIMALS)
    slack = rates.slack @ shares[used, None] + unseen * _unseen(mean)
    return Blend(WeightedRates(mean, np.array([variance]), grain, slack), weight, traffic.pass_rate, lead_variance)
