"""What an agent would do with one particular menu, where it was not run.

Hardly any draw is that very menu, but the draws from the same region differ from it only in tools that were not needed.
Their errors are regressed on those differences, over all cases, and read off where there is no difference. That takes
the effects of such tools to add up near the menu. It is doubtful for a draw that needed other tools than its region's
source did, so a share of what those contribute counts as a further standard error.
"""

from collections.abc import Sequence
from math import sqrt

import numpy as np

from bohm.attribution.agent_survey import Survey
from bohm.attribution.arrays import Flags, Floats, Ints
from bohm.attribution.menus import members, sum_by

_DOUBT_PER_TOOL, _MOST_DOUBT = 0.1, 0.5  # the further a menu is from the full one, the less the search knows of it
_LEAST_DRAWS, _LEAST_PER_SLOPE, _AMPLE_PER_SLOPE = 5, 3, 40
_RIDGE = 3  # in draws, where the errors are pure noise


def correction(survey: Survey, menu: int, swaying: Sequence[int]) -> tuple[Floats, Floats]:
    """How far the outcomes lie from those of the regions' sources: (cases, measures), and the doubt in each measure."""
    routes, outcomes, holding = survey.routes, survey.outcomes, survey.regions.holding(menu)
    sources, is_open = survey.source[holding], survey.is_open[holding]
    by_case, doubt = np.zeros_like(outcomes[sources]), np.zeros(outcomes.shape[1])
    run = np.flatnonzero((routes.present == menu) & ~survey.drawn)
    by_case[routes.case[run]] = outcomes[run] - outcomes[sources[routes.case[run]]]

    # Errors follow other rules where a region is open, or where its source needed nothing and so told nothing.
    kind = np.select([is_open, survey.needed[sources] == 0], [1, 2])
    kind[routes.case[run]] = -1
    fixed = np.bitwise_count(survey.regions.present | survey.regions.absent)[holding]
    differing = routes.present ^ np.uint64(menu)
    wishes = [(holding[survey.region] | is_open[routes.case], _LEAST_DRAWS)]
    wishes += [(differing >> player & 1 == 0, _LEAST_PER_SLOPE * survey.players) for player in swaying]
    for cases in (kind == one for one in np.unique(kind[kind >= 0])):
        rows = _nearest(survey.drawn & cases[routes.case], wishes, np.bitwise_count(differing), survey.players)
        case = routes.case[rows]
        # A region that leaves more tools free gets more draws, which must not make its case count for more.
        weights = np.bincount(fixed[cases])[fixed[case]] / np.bincount(fixed[case])[fixed[case]]
        # Where draws of other regions must help out, all that they show is how well their own source predicts them.
        source = np.where(is_open[case], sources[case], survey.source[survey.region[rows]])
        errors = outcomes[rows] - outcomes[source]
        parts, influence = _intercept(members(differing[rows], survey.players), errors, weights / weights.mean())
        by_case[cases] += parts.sum(0)
        by_case += cases.sum() * sum_by(case, influence, survey.cases)
        doubt += cases.mean() * parts[survey.needed[rows] != survey.needed[source]].sum(0)
    return by_case, doubt * min(_MOST_DOUBT, _DOUBT_PER_TOOL * (survey.players - menu.bit_count()))


def _nearest(usable: Flags, wishes: Sequence[tuple[Flags, int]], distance: Ints, slopes: int) -> Ints:
    """Each wish is granted if it leaves enough draws. The more there are, the closer they are kept."""
    for wish, least in wishes:
        if (usable & wish).sum() >= least:
            usable = usable & wish
    rows = np.flatnonzero(usable)
    if (kept := int(sqrt(len(rows) * _AMPLE_PER_SLOPE * slopes))) >= len(rows):
        return rows
    return np.asarray(rows[distance[rows] <= max(np.partition(distance[rows], kept)[kept], 2)])


def _intercept(differences: Floats, errors: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Each row's part in the intercept of a weighted ridge regression, and how far that would fall without the row.

    Each measure's ridge follows the share of its errors that is noise, so one that the tools explain is fitted exactly.
    """
    count, weights = len(errors), weights[:, None]
    centre = (weights * differences).mean(0)
    strengths, axes = np.linalg.eigh((differences - centre).T @ (weights * (differences - centre)))
    strengths, axes = strengths[strengths > 1e-9, None], axes[:, strengths > 1e-9]
    places, centred = (differences - centre) @ axes, errors - (weights * errors).mean(0)
    pulls, total = places.T @ (weights * centred), (weights * np.square(centred)).sum(0)
    unexplained = 1 - (np.square(pulls) / strengths).sum(0) / (total + 1e-300)
    spare = count - 1 - len(strengths)
    noise = np.clip(unexplained * (count - 1) / spare, 0, 1) if spare >= _LEAST_DRAWS else np.ones_like(total)
    inverse = 1 / (strengths + _RIDGE * noise)
    shares = weights * (1 / count - places @ (inverse * (centre @ axes)[:, None]))
    leverage = np.minimum(weights * (1 / count + np.square(places) @ inverse), 0.99)
    influence = shares * (centred - places @ (inverse * pulls)) / (1 - leverage)
    return shares * errors, influence - influence.mean(0)
