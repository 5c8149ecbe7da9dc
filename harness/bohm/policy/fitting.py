"""Predicting each tool's pass and cost from a text.

Ridge regressions on the words give signals: of each tool's score, of its cost, and of the context. A second stage
weighs these and the text's shape. Both stages are linear, so they end as one `Predictor`. The solvers are
written out, since importing scikit-learn takes longer than most fits, and it solves for one target at a time.
"""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from bohm.attribution.arrays import Floats, Ints
from bohm.policy.examples import Examples
from bohm.policy.features import BUCKETS, features_of
from bohm.policy.lesson import Predictor

FOLDS = 5
_WORDS = 2**16  # the commonest are kept
_CONTEXTS = 16  # likewise
_WORD_PENALTY = 3.0
_WORD_TOLERANCE = 0.03  # of a fit to the words: a closer one takes longer, and predicts no better
_PASS_PENALTY = 200.0  # a few hundred problems hardly move a tool from its overall rate
_SCORES_LEAD = 2.5  # the signals of the scores themselves may weigh this much more than hints of cost, context or shape
_COST_PENALTY = 10.0
_FREE = 1e-9  # of the dearest tool's cost, to have a logarithm


@dataclass(frozen=True, eq=False)
class Fit:
    predictor: Predictor  # from all the problems; its costs are shares of the dearest tool's mean cost
    held_out: Floats  # each problem's outputs, by a predictor that saw no outcome of its fold


def fit(examples: Examples) -> Fit:
    buckets, rarity, words, shapes = _featured(examples.texts)
    costs = _relative_costs(examples)
    targets = np.hstack([examples.scores, _logarithms(costs), _commonest(examples.contexts)])
    folds = folds_of(examples.scores)

    # The second stage must learn from signals that knew neither its own rows nor the rows that will score it. So each
    # fit leaves out two folds, and a signal is a mean over the fits that may be used.
    signals = np.zeros((FOLDS, *targets.shape))  # [fold to be scored, problem]
    word_weights, offsets = np.zeros((len(buckets), targets.shape[1])), np.zeros(targets.shape[1])
    pairs = list(combinations(range(FOLDS), 2))
    for pair in pairs:
        train = ~np.isin(folds, pair)
        weights, offset = _on_words(words[train], targets[train])
        word_weights += weights / len(pairs)
        offsets += offset / len(pairs)
        for scored, other in (pair, pair[::-1]):
            rows = folds == other
            signals[scored, rows] = words[rows] @ weights + offset
            signals[other, rows] += signals[scored, rows] / (FOLDS - 1)

    held_out = np.zeros((len(folds), 2 * len(examples.tools)))
    for fold in range(FOLDS):
        inputs, test = np.hstack([signals[fold], shapes]), folds == fold
        weights, base = _on_signals(inputs[~test], examples.scores[~test], costs[~test])
        held_out[test] = inputs[test] @ weights + base
    unseen = signals[folds, np.arange(len(folds))]
    weights, base = _on_signals(np.hstack([unseen, shapes]), examples.scores, costs)
    by_signal, by_shape = np.split(weights, [targets.shape[1]])
    shape_range = np.array([shapes.min(0), shapes.max(0)])
    by_word = (word_weights @ by_signal).astype(np.float16)
    return Fit(Predictor(buckets, rarity, by_word, shape_range, by_shape, base + offsets @ by_signal), held_out)


def _featured(texts: list[str]) -> tuple[NDArray[np.int32], NDArray[np.float16], Any, Floats]:
    """The buckets to keep, their rarity, the texts' words as `Predictor` weighs them, and their shapes."""
    each_buckets, strengths, shapes = zip(*map(features_of, texts), strict=True)
    starts = np.cumsum([0, *map(len, strengths)])
    counts = csr_array((np.concatenate(strengths), np.concatenate(each_buckets), starts), (len(texts), BUCKETS))
    uses = np.bincount(counts.indices, minlength=BUCKETS)
    commonest = np.argsort(-uses, kind="stable")[:_WORDS]
    # A word of one problem alone teaches nothing, and could give that problem away.
    buckets = np.sort(commonest[: max(1, np.count_nonzero(uses > 1))]).astype(np.int32)
    rarity = (1 + np.log((1 + len(texts)) / (1 + uses[buckets]))).astype(np.float16)
    words = counts[:, buckets].astype(np.float32)
    words.data *= rarity[words.indices]
    words.data /= np.repeat(np.sqrt(words.power(2).sum(1)), np.diff(words.indptr))
    return buckets, rarity, words, np.array(shapes)


def _relative_costs(examples: Examples) -> Floats:
    if examples.costs is None:
        return np.ones_like(examples.scores)
    costs: Floats = examples.costs / (np.nanmean(examples.costs, 0).max() or 1) + _FREE
    return costs


def _logarithms(costs: Floats) -> Floats:
    """A call that was free, as from a cache, is not infinitely cheap."""
    logarithms: Floats = np.log(costs + 0.01 * _known_mean(costs))
    return logarithms


def _known_mean(values: Floats) -> Floats:
    mean: Floats = np.nansum(values, 0) / np.maximum(np.isfinite(values).sum(0), 1)
    return mean


def _commonest(contexts: list[str | None]) -> Floats:
    """A context is only learnt from, as a hint of what texts have in common. Choosing needs none."""
    names = [name for name, _ in Counter(contexts).most_common(_CONTEXTS)]
    return np.array([[context == name for name in names] for context in contexts], float)


def folds_of(scores: Floats) -> Ints:
    """Alike in who passes. Otherwise a tool that leads in four folds trails in the fifth, and any pick looks bad."""
    pattern = np.nan_to_num(scores, nan=-1)[:, np.argsort(_known_mean(scores))]
    order = np.lexsort([np.random.default_rng(0).random(len(scores)), *pattern.T])
    return np.argsort(order) % FOLDS


def _on_words(words: Any, targets: Floats) -> tuple[Floats, Floats]:
    """Weights and offsets for how far each target is from its mean: ridge, by conjugate gradients, for all at once."""
    known = np.isfinite(targets)

    def mean(values: Floats) -> Floats:
        return _known_mean(np.where(known, values, np.nan))

    def centred(values: Floats) -> Floats:
        return np.where(known, values - mean(values), 0).astype(np.float32)

    step = residual = centred(targets)
    shares, left = np.zeros_like(residual), np.square(residual).sum(0)  # the weights are a mix of the problems' words
    enough = _WORD_TOLERANCE**2 * left + 1e-12
    while (is_open := left > enough).any():
        effect = centred(words @ (words.T @ step)) + _WORD_PENALTY * step
        length = np.divide(left, (step * effect).sum(0), np.zeros_like(left), where=is_open)
        shares, residual = shares + length * step, residual - length * effect
        before, left = left, np.square(residual).sum(0)
        step = residual + np.divide(left, before, np.zeros_like(left), where=is_open) * step
    weights = words.T @ shares
    return weights, -mean(words @ weights)


def _on_signals(inputs: Floats, scores: Floats, costs: Floats) -> tuple[Floats, Floats]:
    centre, scale = inputs.mean(0), inputs.std(0) + 1e-3
    scale[: scores.shape[1]] /= _SCORES_LEAD
    standard = (inputs - centre) / scale
    fits = [
        fit_one(standard[np.isfinite(column)], column[np.isfinite(column)])
        for fit_one, columns in ((_log_odds, scores.T), (_log_cost, costs.T))
        for column in columns
    ]
    weights = np.column_stack([weights for weights, _ in fits]) / scale[:, None]
    return weights, np.array([base for _, base in fits]) - centre @ weights


def _log_odds(inputs: Floats, scores: Floats) -> tuple[Floats, float]:
    if len(scores) < 2 or np.ptp(scores) == 0:
        return np.zeros(inputs.shape[1]), float(smoothed_log_odds(scores.sum(), len(scores)))
    # Logistic regression by Newton's method, in which a score is partly a pass and partly a fail.
    inputs, penalty = np.column_stack([inputs, np.ones(len(inputs))]), np.append([_PASS_PENALTY] * inputs.shape[1], 0)
    weights = np.append(np.zeros(inputs.shape[1] - 1), smoothed_log_odds(scores.sum(), len(scores)))
    for _ in range(50):
        chances = 1 / (1 + np.exp(-inputs @ weights))
        curvature = (inputs.T * (chances * (1 - chances))) @ inputs + np.diag(penalty)
        step = np.linalg.solve(curvature, inputs.T @ (scores - chances) - penalty * weights)
        weights += step / max(1, np.linalg.norm(step))  # a longer one could overshoot
        if np.abs(step).max() < 1e-4:
            break
    return weights[:-1], float(weights[-1])


def _log_cost(inputs: Floats, costs: Floats) -> tuple[Floats, float]:
    if not len(costs):
        return np.zeros(inputs.shape[1]), 0.0
    centred, penalty = inputs - inputs.mean(0), _COST_PENALTY * np.eye(inputs.shape[1])
    weights = np.linalg.solve(centred.T @ centred + penalty, centred.T @ _logarithms(costs))
    # It is the mean that is paid, and the mean of logarithms falls short of it.
    return weights, float(np.log(costs.mean() / np.exp(inputs @ weights).mean()))


def smoothed_log_odds(passes: Floats | float, outcomes: Floats | float) -> Floats:
    odds: Floats = np.log((passes + 0.5) / (outcomes - passes + 0.5))
    return odds
