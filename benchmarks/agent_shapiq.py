"""shapiq's estimates for agent_sampling.py, which runs this with the Python of an environment that has shapiq.

It reads outcomes (problems, menus) on standard input, and writes each estimator's values (problems, tools).
"""

import io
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


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    outcomes, written = np.load(io.BytesIO(sys.stdin.buffer.read())).astype(float), io.BytesIO()
    np.savez(written, **{name: list(estimates(name, outcomes, int(sys.argv[1]))) for name in ESTIMATORS})
    sys.stdout.buffer.write(written.getvalue())
