"""Algorithm 1 as one would first write it in Numba: one seed on a balanced tree, with the final weights alone."""

import numba
import numpy as np


@numba.njit
def route(widths, rates, rounds, eta=0.05, epsilon=0.05):
    """Returns the weights of one level after another. Node n of a level has the children from n × width on."""
    weights = np.repeat(1 / widths, np.cumprod(widths))
    firsts, picks = np.zeros_like(widths), np.zeros_like(widths)
    for _ in range(rounds):
        node, start, nodes = 0, 0, 1
        for level, width in enumerate(widths):
            firsts[level] = start + node * width
            picks[level] = _pick(weights, firsts[level], firsts[level] + width - 1, epsilon)
            node, start, nodes = picks[level] - start, start + nodes * width, nodes * width
        passed = np.random.random() < rates[node]
        for level, width in enumerate(widths):
            _update(weights, firsts[level], firsts[level] + width, picks[level], passed, eta)
    return weights


@numba.njit(inline="always")
def _pick(weights, first, last, epsilon):
    if np.random.random() < epsilon:
        return first + np.random.randint(last + 1 - first)
    draw = np.random.random()
    for node in range(first, last):
        if draw < weights[node]:
            return node
        draw -= weights[node]
    return last


@numba.njit(inline="always")
def _update(weights, first, stop, picked, passed, eta):
    own, factor = weights[picked], 1 - eta
    if not passed:
        weights[picked] = others = 0.0
        for node in range(first, stop):
            others += weights[node]
        factor = (others + eta * own) / others
    for node in range(first, stop):
        weights[node] *= factor
    weights[picked] = own * (1 - eta) + eta * passed
