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
        for level in range(len(widths)):
            width = widths[level]
            pick = firsts[level] = start + node * width
            if np.random.random() < epsilon:
                pick += np.random.randint(width)
            else:
                draw = np.random.random()
                while weights[pick] <= draw and pick + 1 < firsts[level] + width:
                    draw, pick = draw - weights[pick], pick + 1
            picks[level], node, start, nodes = pick, pick - start, start + nodes * width, nodes * width
        passed = np.random.random() < rates[node]
        for level in range(len(widths)):
            siblings, own, factor = range(firsts[level], firsts[level] + widths[level]), weights[picks[level]], 1 - eta
            if not passed:
                weights[picks[level]] = others = 0.0
                for sibling in siblings:
                    others += weights[sibling]
                factor = 1 + eta * own / others
            for sibling in siblings:
                weights[sibling] *= factor
            weights[picks[level]] = own * (1 - eta) + eta * passed
    return weights
