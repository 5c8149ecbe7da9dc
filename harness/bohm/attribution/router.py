"""The substrate as a live router inside your own system."""

import operator
import secrets
from dataclasses import dataclass
from functools import partial
from numbers import Real
from threading import Lock
from typing import Any, Self
from weakref import WeakSet

import numpy as np
import orjson

from bohm.attribution.arrays import Floats
from bohm.attribution.compiling import kernel
from bohm.attribution.draws import uniform
from bohm.attribution.hierarchy import as_hierarchy
from bohm.attribution.layout import WIDTH, Layout, lay_out, leaf_shares, stacked
from bohm.attribution.settings import EPSILON, ETA, check_rates
from bohm.attribution.substrate import Slot, learn, pick
from bohm.attribution.tree import Attribution
from bohm.errors import BohmError

_FORMAT = "bohm-router-1"
_SEEDS = 2**63

# These calls take well under a microsecond. To let go of the GIL for them would cost far more than it frees.
_brief_kernel = partial(kernel, nogil=False)


@dataclass(frozen=True, eq=False)
class Choice:
    """One pick of a router. Hand it back to `report` with the outcome."""

    leaf: str
    path: tuple[str, ...]


class Router:
    """Picks components by Algorithm 1 of the paper, and learns from their outcomes.

    This is the paper's substrate, and a costly way to route live traffic: beside a model that passes 60%, it goes on
    sending 37% of the requests to one that passes 30%. For that job, use `bohm.Policy`.

    Threads and asyncio tasks may share one. With a seed, the same calls in the same order give the same choices.

    >>> router = Router({"large": ["a", "b"], "small": ["c"]}, seed=1)
    >>> for _ in range(500):
    ...     choice = router.choose()
    ...     router.report(choice, passed=choice.leaf == "b")
    >>> router.attribution().leaves["b"] > 0.8
    True
    """

    def __init__(
        self, hierarchy: object, *, eta: float = ETA, epsilon: float = EPSILON, seed: int | None = None
    ) -> None:
        check_rates(eta, epsilon)
        self.hierarchy = as_hierarchy(hierarchy)
        self._eta = float(eta)
        self._seed = secrets.randbelow(_SEEDS) if seed is None else operator.index(seed) % _SEEDS
        self._layout = lay_out(self.hierarchy, epsilon)
        self._weights = stacked(self._layout.start, 1)[0]
        self._picks = np.zeros(len(self.hierarchy.leaves), np.int64)
        self._choices = 0
        self._reported: WeakSet[Choice] = WeakSet()
        self._lock = Lock()
        # Load the compiled code now, so that no request waits for it.
        _choose(self._layout, self._weights, self._seed, 0)
        _learn(self._layout, self._weights.copy(), 0, 1.0, self._eta)

    def choose(self) -> Choice:
        """Pick a leaf. Nothing is learnt until its outcome is reported."""
        with self._lock:
            leaf = _choose(self._layout, self._weights, self._seed, self._choices)
            self._choices += 1
        return Choice(self.hierarchy.leaves[leaf], self.hierarchy.leaf_paths[leaf])

    def report(self, choice: Choice | str, passed: float | None) -> None:
        """Learn from a pass, a fail or a score from 0 to 1, however late and in whatever order. None changes nothing.

        A leaf's name may stand for a choice that was made elsewhere. The same Choice cannot be reported twice.
        """
        leaf = self.hierarchy.index("/".join(choice.path) if isinstance(choice, Choice) else choice)
        if passed is None:
            return
        if not (isinstance(passed, Real | np.bool_) and 0 <= passed <= 1):
            raise BohmError(f"passed must be True, False, a score from 0 to 1, or None, not {passed!r}.")
        with self._lock:
            if isinstance(choice, Choice):
                if choice in self._reported:
                    raise BohmError(f"This choice of {choice.leaf!r} was reported already. Report each one once.")
                self._reported.add(choice)
            _learn(self._layout, self._weights, leaf, float(passed), self._eta)
            self._picks[leaf] += 1

    def attribution(self) -> Attribution:
        """The attribution at this moment, at every level."""
        with self._lock:
            return Attribution(self.hierarchy, leaf_shares(self._layout, self._weights[None])[0], self._picks.copy())

    def save(self) -> str:
        """The whole state as JSON text. `Router.restore` carries on from it exactly."""
        settings = {"hierarchy": self.hierarchy.to_nested(), "eta": self._eta, "epsilon": self._layout.epsilon}
        with self._lock:
            state = {"choices": self._choices, "picks": self._picks.tolist(), "weights": self._weights.tolist()}
        # As text, because a JSON store may round numbers this long.
        return orjson.dumps({"format": _FORMAT} | settings | {"seed": str(self._seed)} | state).decode()

    @classmethod
    def restore(cls, saved: str | bytes) -> Self:
        """The router that `save` wrote."""
        try:
            state = orjson.loads(saved)
            if state["format"] != _FORMAT:
                raise ValueError(f"its format is {state['format']!r}, and this version reads {_FORMAT!r}")
            router = cls(state["hierarchy"], eta=state["eta"], epsilon=state["epsilon"], seed=int(state["seed"], 10))
            router._adopt(state["choices"], state["picks"], state["weights"])
        except (KeyError, OverflowError, TypeError, ValueError) as error:
            raise BohmError(f"This is not a saved router ({error}). Pass the text that Router.save() gave.") from None
        return router

    def _adopt(self, choices: int, picks: list[int], weights: list[float]) -> None:
        self._choices = operator.index(choices)
        self._picks[:] = np.reshape(picks, self._picks.shape)
        self._weights[:] = np.reshape(weights, self._weights.shape)
        if not 0 <= self._choices < _SEEDS or self._picks.min() < 0:
            raise ValueError("its counts are out of range")
        sums = self._weights.reshape(-1, WIDTH).sum(1)
        if (np.sign(self._weights) != np.sign(self._layout.start)).any() or not np.allclose(sums, 1):
            raise ValueError("its weights do not fit its hierarchy")

    def __reduce__(self) -> tuple[Any, ...]:
        return self.restore, (self.save(),)

    def __repr__(self) -> str:
        return f"<Router over {len(self._picks):,} leaves: {self._choices:,} choices, {self._picks.sum():,} outcomes>"


@_brief_kernel
def _choose(layout: Layout, weights: Floats, seed: int, choices: int) -> int:
    """Takes the draws that a simulation takes in its round of the same number."""
    slot, position = Slot(0), choices * (layout.picks + 1)
    while layout.below[slot] > 0:
        slot = pick(layout, weights, None, slot, uniform(seed, position))
        position += 1
    return int(~layout.below[slot])


_learn = _brief_kernel(learn)
