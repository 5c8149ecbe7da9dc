"""Which tools hold BOHM weight that their own record does not back."""

import numpy as np

from bohm.attribution.arrays import Flags, Floats, Ints
from bohm.attribution.ranking import dense_ranks

FEW_PICKS = 20


def unearned(bohm: Floats, passes: Floats, picks: Ints, tried: Flags, best: Flags) -> Flags:
    """The tried tools that BOHM learnt nothing from, and those that lead them all on few picks or a worse record.

    A tool that is `best` on all the problems deserves its lead, whatever problems it was picked for.
    """
    ranks = np.where(tried, dense_ranks(np.log(bohm)), -1)
    doubtful = picks == 0
    for leader in np.flatnonzero((ranks == ranks.max()) & ~best):
        has_few = picks[leader] < min(FEW_PICKS, picks.max() / 2)
        rivals = picks >= min(FEW_PICKS, picks[leader])
        doubtful[leader] |= has_few or (passes * picks[leader] > passes[leader] * picks)[rivals].any()
    return np.asarray(doubtful & tried)
