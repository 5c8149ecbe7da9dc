"""A steady estimate of an agent's Shapley values, from the sampled routes of all its problems together.

Dividing each draw's error by its chance is unbiased, but about as noisy as one random order of the tools. Most of that
noise is credit for tools that had no part in the outcome. So:

1. Find the tools that sway outcomes without being needed, and cut every region in two by each of them.
2. Take the menus of a region to be alike, and value it by the mean of its routes. One with no route gets what a
   regression over all problems expects, and those that a draw happened to visit correct that in its stead.
"""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from bohm.attribution.agent_survey import Survey
from bohm.attribution.arrays import Floats, Ints
from bohm.attribution.menus import Regions, members, sum_by

_MOST_SWAYING = 3  # each doubles the regions
_SWAYS = 8.0  # the squared z that a tool must pass. A needless cut adds noise, but no bias


@dataclass(frozen=True)
class Pieces:
    """A survey's regions, cut by some tools."""

    regions: Regions
    swaying: tuple[int, ...]
    parent: Ints  # the survey's region; the piece of the same number is the one that has all those tools
    lacks: Ints  # a bit for each cut, set where the piece is the one without the tool
    place: Ints  # each route's piece

    def cut(self, survey: Survey, player: int) -> Self:
        tool, old = np.uint64(1 << player), self.regions
        is_free = (old.present | old.absent) & tool == 0
        twin = np.where(is_free, len(is_free) + is_free.cumsum() - 1, np.arange(len(is_free)))
        regions = Regions(
            np.concatenate([old.case, old.case[is_free]]),
            np.concatenate([np.where(is_free, old.present | tool, old.present), old.present[is_free]]),
            np.concatenate([old.absent, old.absent[is_free] | tool]),
        )
        return type(self)(
            regions,
            (*self.swaying, player),
            np.concatenate([self.parent, self.parent[is_free]]),
            np.concatenate([2 * self.lacks, 2 * self.lacks[is_free] + 1]),
            np.where(survey.routes.absent & tool, twin[self.place], self.place),
        )

    def means(self, rows: Floats) -> Floats:
        """For each route, the mean of these rows over the routes of its piece."""
        return np.asarray(sum_by(self.place, rows, 0)[self.place] / np.bincount(self.place)[self.place, None])


def pooled_shapley(survey: Survey, pieces: Pieces) -> tuple[Floats, Floats]:
    """(cases, players) twice: with the outcomes seen put in, and with the draws' errors divided by their chances."""
    expected, observed = _values(survey, pieces)
    worth = partial(Regions.shapley, players=survey.players)
    modelled = survey.total(worth, pieces.regions, observed, pieces.place, np.ones_like(survey.chance))
    return modelled, survey.total(worth, pieces.regions, expected, pieces.place, survey.chance)


def cut_by_sway(survey: Survey) -> Pieces:
    count = len(survey.source)
    pieces = Pieces(survey.regions, (), np.arange(count), np.zeros(count, np.int64), survey.region)
    rows = np.column_stack([survey.outcomes[:, 0], members(survey.routes.present, survey.players)])
    for _ in range(_MOST_SWAYING):
        # Were a tool idle, the outcomes within a piece could be shuffled among its routes.
        centred, routes = rows - pieces.means(rows), np.bincount(pieces.place)[pieces.place]
        scores, offered = centred[:, 0], centred[:, 1:]
        spread = pieces.means(np.square(centred[:, :1]))[:, 0] * routes / np.maximum(routes - 1, 1)
        sway = np.square(scores @ offered) / (spread @ np.square(offered) + 1e-9)
        if sway.max() < _SWAYS:
            break
        pieces = pieces.cut(survey, int(sway.argmax()))
    return pieces


def _values(survey: Survey, pieces: Pieces) -> tuple[Floats, Floats]:
    """Each piece's score as expected before its own draws are seen, and as estimated with them."""
    drawn, scores, parent, case = survey.drawn, survey.outcomes[:, 0], pieces.parent, pieces.regions.case
    visits, totals = (np.bincount(pieces.place[drawn], weights, len(parent)) for weights in (None, scores[drawn]))
    source, is_open = survey.outcomes[survey.source[parent], 0], survey.is_open[parent]
    is_predicted = ~is_open & (pieces.lacks == 0)
    mean = (source + totals) / (1 + visits)
    nearby, alone, best = np.where(is_open, source, mean[parent]), survey.score_at(0)[case], np.zeros(survey.cases)
    np.maximum.at(best, survey.routes.case[~drawn], scores[~drawn])

    expected = np.where(is_predicted, source, np.where(is_open, alone, nearby))
    is_deployed = survey.regions.absent[parent] == 0
    kind = 3 * pieces.lacks + np.select([is_open, is_deployed], [2, 1])
    signs = np.column_stack([np.ones(len(parent)), nearby, alone, best[case]])
    for rows in (np.flatnonzero(~is_predicted & (kind == one)) for one in np.unique(kind)):
        gram = signs[rows].T @ (signs[rows] * visits[rows, None]) + np.eye(signs.shape[1])
        expected[rows] += signs[rows] @ np.linalg.solve(gram, (totals - visits * expected)[rows] @ signs[rows])

    draws = np.bincount(survey.routes.case, drawn)[case]
    reached = -np.expm1(draws * np.log1p(-np.minimum(pieces.regions.mass(), 0.999)))
    surprise = np.divide(totals - visits * expected, visits * reached, out=np.zeros(len(parent)), where=visits > 0)
    return expected, np.where(is_predicted, mean, expected + surprise)
