"""shapiq's estimates from so many menus a problem: from outcomes.npy (problems, menus) to values.npz (problems, tools).

python sampled_shapley.py MENUS
"""

import sys
import warnings

import numpy as np
from shapiq import approximator

# SPEX and ProxySPEX are left out: they are made for far larger budgets.
ESTIMATORS = {
    "KernelSHAP": {},
    "KernelSHAP, paired": {"pairing_trick": True},
    "UnbiasedKernelSHAP": {},
    "kADDSHAP": {"max_order": 1},
    "SVARM": {},
    "PermutationSamplingSV": {},
    "StratifiedSamplingSV": {},
    "OwenSamplingSV": {},
}


def estimates(name, outcomes, routes):
    tools = outcomes.shape[1].bit_length() - 1
    estimator = getattr(approximator, name.split(",")[0])(n=tools, random_state=0, **ESTIMATORS[name])
    for row in outcomes:
        found = estimator.approximate(routes, lambda menus, row=row: row[np.atleast_2d(menus) @ 2 ** np.arange(tools)])
        yield [found[(tool,)] for tool in range(tools)]


warnings.simplefilter("ignore")
outcomes = np.load("outcomes.npy").astype(float)
np.savez("values.npz", **{name: list(estimates(name, outcomes, int(sys.argv[1]))) for name in ESTIMATORS})
