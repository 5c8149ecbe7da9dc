"""How far outcomes can be relied on: from one repeat to the next, and from a judge to the keys."""

import numpy as np

from bohm.analysis.measures import JudgeAgreement, Repeats
from bohm.analysis.statistics.paired import rate_interval
from bohm.analysis.stored.evidence import means
from bohm.analysis.stored.traces import Answers, Routes
from bohm.attribution.arrays import Floats, Ints

MOST_TRIES = 100


def repeats(deployed: Routes) -> Repeats | None:
    """Over as many tries as nearly all the problems have. In a log, those that were tried more are the failures."""
    counts = np.unique(deployed.problem, return_counts=True)[1]
    if not len(counts) or (tries := min(int(np.sort(counts)[len(counts) // 20]), MOST_TRIES)) < 2:
        return None
    score, counts = deployed.score[np.repeat(counts >= tries, counts)], counts[counts >= tries]
    problem = np.arange(len(counts)).repeat(counts)
    place = np.arange(len(problem)) - (counts.cumsum() - counts)[problem]
    squares = np.bincount(problem, np.square(score - means(problem, score, len(counts))[problem]))
    ordered = score[np.lexsort([score, problem])]
    return Repeats(
        tries=tries,
        problems=len(counts),
        pass_rates=tuple(means(place, score, tries)[:tries].tolist()),
        spread=100 * float(np.sqrt((squares / (counts - 1)).sum())) / len(counts),
        varying=float((squares > 1e-18).mean()),
        pass_at_k=_extremes(ordered, place, counts, tries),
        pass_hat_k=_extremes(ordered, counts[problem] - 1 - place, counts, tries),
    )


def _extremes(score: Floats, beats: Ints, counts: Ints, tries: int) -> dict[int, float]:
    """The mean score of the winner among k of a problem's tries, where each try `beats` so many of the others.

    On passes these are the unbiased estimates of pass@k (Chen et al., 2021) and pass^k (Yao et al., 2024).
    """
    total = counts.repeat(counts)
    chance, found = 1 / total, {}
    for k in range(1, tries + 1):
        found[k] = min(float(chance @ score) / len(counts), 1.0)
        chance = chance * (k + 1) / k * np.maximum(beats - k + 1, 0) / np.maximum(total - k, 1)
    return found


def judge_agreement(answers: Answers | Routes) -> JudgeAgreement | None:
    keyed = answers.where(~np.isnan(answers.key_passed))
    if not len(keyed):
        return None
    error = (keyed.score >= 0.5) - keyed.key_passed
    problems, problem = np.unique(keyed.problem, return_inverse=True)
    agrees = means(problem, 1 - np.abs(error), len(problems))
    wrong = int((error > 0).sum()), int((error < 0).sum())
    return JudgeAgreement(float(agrees.mean()), rate_interval([agrees]), len(keyed), *wrong)
