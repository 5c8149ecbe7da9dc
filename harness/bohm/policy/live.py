"""A policy inside your own program."""

import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from random import Random
from threading import Lock
from typing import Any, Self
from weakref import WeakSet

import numpy as np

from bohm.errors import BohmError, choose
from bohm.files import replacing
from bohm.policy.beliefs import Beliefs
from bohm.policy.file import decoded, encoded
from bohm.policy.lesson import Lesson, Predictor, SeenProblems, passes_and_costs


@dataclass(frozen=True, eq=False)
class PolicyChoice:
    """One pick of a policy. Hand it back to `report` with the outcome."""

    tool: str
    probability: float  # that this tool would be picked: log it as the route's propensity
    expected: float  # the score that the policy was taught to expect of this tool on this text


class Policy:
    """Picks a tool for each text, and goes on learning from feedback. Threads and asyncio tasks may share one.

    >>> policy = Policy(["small", "large"], seed=1)
    >>> for _ in range(100):
    ...     choice = policy.choose("What is 2 + 2?", explore=True)
    ...     policy.report(choice, passed=choice.tool == "large")
    >>> policy.choose("And 3 + 3?")
    PolicyChoice(tool='large', probability=1.0, expected=0.5)
    """

    def __init__(
        self, tools: Iterable[str] | Lesson, *, seed: int | None = None, beliefs: Beliefs | None = None
    ) -> None:
        """Over these tools, with nothing learnt. With a seed, the same calls give the same choices."""
        if isinstance(tools, str | os.PathLike):
            raise BohmError("Give Policy a list of the tools' names. To read a file, use Policy.load(path).")
        self._lesson = tools if isinstance(tools, Lesson) else _untaught(tuple(tools))
        self.tools = self._lesson.tools
        self._places = {tool: place for place, tool in enumerate(self.tools)}
        self._beliefs = beliefs or Beliefs(np.zeros(len(self.tools)), np.zeros(len(self.tools)))
        self._random = Random(seed)
        self._reported: WeakSet[PolicyChoice] = WeakSet()
        self._lock = Lock()
        self._loaded: int | None = None  # a hash of its file, which may have been written on another machine

    def choose(
        self, text: str = "", *, explore: bool = False, exclude: Collection[str] = (), at_random: float = 0.002
    ) -> PolicyChoice:
        """The best tool for this text, other than those excluded.

        With `explore`, each tool is picked as often as it is likely to be the best, so that feedback can correct it.
        A share of those picks is made `at_random`, so that a log can speak of every tool.
        """
        if not isinstance(text, str):
            raise BohmError(f"A policy chooses for a text, not for a {type(text).__name__}. Pass the request's words.")
        passes, costs = passes_and_costs(self._lesson.predictor.outputs(text))
        worth = passes + self._lesson.head_start - self._lesson.price * costs
        if excluded := {self._place(tool) for tool in ([exclude] if isinstance(exclude, str) else exclude)}:
            if len(excluded) == len(self.tools):
                raise BohmError("Every tool of the policy is excluded. Leave at least one.")
            worth[list(excluded)] = -np.inf
        with self._lock:
            worth += self._beliefs.surplus
            if explore:
                chances = self._beliefs.chances(worth, _share(at_random, "at_random is a share")).tolist()
                [place] = self._random.choices(range(len(chances)), chances)
                probability = min(chances[place], 1.0)
            else:
                place, probability = int(worth.argmax()), 1.0
        return PolicyChoice(self.tools[place], probability, float(passes[place]))

    def report(
        self,
        choice: PolicyChoice | str,
        passed: float | None = None,
        *,
        score: float | None = None,
        expected: float | None = None,
        text: str | None = None,
    ) -> None:
        """Learn from a pass, a fail or a score from 0 to 1, however late. None, as for an outage, changes nothing.

        Where the choice is gone, as after a restart, give the tool's name, and the choice's `expected` or its `text`.
        """
        place = self._place(choice.tool if isinstance(choice, PolicyChoice) else choice)
        if passed is not None and score is not None:
            raise BohmError("Report either passed or score, not both.")
        if (outcome := score if passed is None else passed) is None:
            return
        if isinstance(choice, PolicyChoice):
            expected = choice.expected
        elif expected is None:
            if text is None and len(self._lesson.predictor.buckets):
                raise BohmError(
                    "This policy gives some tools easier problems than others, so an outcome says little by itself. "
                    "Report the choice itself, or add its expected= or its text=."
                )
            expected = self.predict(text or "")[self.tools[place]]
        surplus = _share(outcome, "An outcome is True, False or a score") - _share(expected, "expected is a number")
        with self._lock:
            if isinstance(choice, PolicyChoice):
                if choice in self._reported:
                    raise BohmError(f"This choice of {choice.tool!r} was reported already. Report each one once.")
                self._reported.add(choice)
            self._beliefs.add(place, surplus)

    def predict(self, text: str) -> dict[str, float]:
        """The score that it was taught to expect of each tool on this text."""
        passes, _ = passes_and_costs(self._lesson.predictor.outputs(text))
        return dict(zip(self.tools, passes.tolist(), strict=True))

    def has_seen(self, text: str) -> bool:
        """Whether `bohm learn` learnt from this problem. A score on it would flatter the policy."""
        return text in self._lesson.seen

    def save(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write all that it has learnt, in place of the file that it came from or one that bohm wrote."""
        path = Path(path).expanduser()
        is_own = path.is_file() and hash(path.read_bytes()) == self._loaded
        with replacing(path, force=force or is_own) as draft:
            draft.write_bytes(self.to_bytes())

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, seed: int | None = None) -> Self:
        """The policy that `bohm learn` or `save` wrote."""
        try:
            content = Path(path).expanduser().read_bytes()
        except OSError as error:
            raise BohmError(f"Cannot read the policy {path}: {error.strerror}. `bohm learn` writes one.") from None
        return cls.from_bytes(content, path, seed=seed)

    def to_bytes(self) -> bytes:
        """What `save` writes, for a store of your own."""
        with self._lock:
            beliefs = Beliefs(self._beliefs.surplus.copy(), self._beliefs.evidence.copy())
        return encoded(self._lesson, beliefs)

    @classmethod
    def from_bytes(cls, content: bytes, where: object = "This", *, seed: int | None = None) -> Self:
        lesson, beliefs = decoded(content, where)
        policy = cls(lesson, seed=seed, beliefs=beliefs)
        policy._loaded = hash(content)
        return policy

    def _place(self, tool: str) -> int:
        return self._places[choose(str(tool), self._places, "tool", "The policy", "its name")]

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_bytes, (self.to_bytes(),)

    def __repr__(self) -> str:
        return f"<Policy over {', '.join(self.tools)}: taught on {len(self._lesson.seen.digests):,} problems>"


def _untaught(tools: tuple[str, ...]) -> Lesson:
    return Lesson(tools, Predictor.constant(np.zeros(2 * len(tools))), 0.0, np.zeros(len(tools)), SeenProblems.of([]))


def _share(value: object, what: str) -> float:
    if not (isinstance(value, Real | np.bool_) and 0 <= float(value) <= 1):
        raise BohmError(f"{what} from 0 to 1, not {value!r}.")
    return float(value)
