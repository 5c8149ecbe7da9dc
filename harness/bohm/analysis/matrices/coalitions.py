"""Shapley values of any game, given as a table or a function of coalitions."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from math import isfinite
from typing import TYPE_CHECKING, Any

import numpy as np

from bohm.attribution.shapley import shapley_values
from bohm.errors import BohmError
from bohm.present import Quantity, Result, Table, progress_bar

if TYPE_CHECKING:
    import pandas
    from rich.progress import Progress

Coalition = frozenset[str]

MAX_EXACT_PLAYERS = 16  # of a function; a table that is given whole is always used whole
PERMUTATIONS = 500


class _AnyScale(Quantity):
    """A game of the user's own may be played in any unit."""

    @classmethod
    def spell(cls, number: float, extra: int = 0) -> str:
        return f"{number:.4g}".replace("-", "−")


@dataclass(frozen=True, repr=False)
class ShapleyValues(Result):
    """Each player's share of v(all) − v(∅). An estimate comes with standard errors; exact values have None."""

    values: dict[str, float]
    standard_errors: dict[str, float] | None = None

    @property
    def exact(self) -> bool:
        return self.standard_errors is None

    def to_frame(self) -> "pandas.DataFrame":
        import pandas

        return pandas.DataFrame({"shapley": self.values, "standard_error": self.standard_errors}, dtype=float)

    def to_json(self) -> dict[str, Any]:
        return {"shapley": self.values, "exact": self.exact, "standard_errors": self.standard_errors}

    def tables(self) -> list[Table]:
        errors = self.standard_errors or {}
        rows = [
            {"player": player, "value": _AnyScale(value), "standard error": _AnyScale(errors.get(player))}
            for player, value in sorted(self.values.items(), key=lambda pair: (-pair[1], pair[0]))
        ]
        return [Table.of("Exact Shapley values" if self.exact else "Shapley values, estimated from permutations", rows)]


def shapley(
    game: Mapping[Coalition, float] | Callable[[Coalition], float],
    players: Iterable[str] | None = None,
    *,
    permutations: int | None = None,
    seed: int = 2,
    progress: bool = True,
) -> ShapleyValues:
    """Shapley values of a game: a table or a function that gives a value for a frozenset of names.

    They are exact for a table, which may leave out v(∅) = 0, and for a function of up to 16 `players`. For more, or if
    `permutations` is given, they are estimated from that many random orders (500 by default).

    >>> shapley({frozenset("a"): 0.5, frozenset("b"): 0.75, frozenset("ab"): 1.0}).values
    {'a': 0.375, 'b': 0.625}
    """
    if isinstance(game, Mapping):
        names = sorted(set().union(*game)) if players is None else list(players)
        game = _looked_up(game, names)
    elif players is None:
        raise BohmError("A game that is a function needs its players: shapley(game, players).")
    elif len(names := list(players)) > MAX_EXACT_PLAYERS and permutations is None:
        permutations = PERMUTATIONS
    if not names or len(set(names)) < len(names):
        raise BohmError("A game needs at least one player, and each needs a name of its own.")
    with progress_bar(progress) as bar:
        if permutations is None:
            return _exact(game, names, bar)
        return _sampled(game, names, permutations, seed, bar)


def _looked_up(table: Mapping[Coalition, float], names: list[str]) -> Callable[[Coalition], float]:
    values = {Coalition(): 0.0} | {Coalition(members): value for members, value in table.items()}

    def game(coalition: Coalition) -> float:
        if coalition not in values:
            raise BohmError(f"The table has no value for {sorted(coalition)}. It needs every coalition of {names}.")
        return values[coalition]

    return game


def _value(game: Callable[[Coalition], float], coalition: Coalition) -> float:
    value = game(coalition)
    if value is None or not isfinite(value):
        raise BohmError(f"The game gives {value} for {sorted(coalition)}. Every coalition needs a finite value.")
    return value


def _exact(game: Callable[[Coalition], float], names: list[str], bar: "Progress") -> ShapleyValues:
    table, task = [], bar.add_task("Coalitions", total=2 ** len(names))
    for mask in range(2 ** len(names)):
        table.append(_value(game, Coalition(name for bit, name in enumerate(names) if mask >> bit & 1)))
        bar.advance(task)
    return ShapleyValues(dict(zip(names, shapley_values(table).tolist(), strict=True)))


def _sampled(
    game: Callable[[Coalition], float], names: list[str], permutations: int, seed: int, bar: "Progress"
) -> ShapleyValues:
    if permutations < 2:
        raise BohmError(f"An estimate needs at least 2 permutations, not {permutations}.")
    random = np.random.default_rng(seed)
    value = lru_cache(2**20 // len(names))(lambda coalition: _value(game, coalition))
    gains = np.empty((permutations, len(names)))
    for row in bar.track(gains, description="Permutations"):
        order = random.permutation(len(names))
        joining = [names[player] for player in order]
        row[order] = np.diff([value(Coalition(joining[:size])) for size in range(len(names) + 1)])
    means, errors = gains.mean(0), gains.std(0, ddof=1) / permutations**0.5
    return ShapleyValues(*(dict(zip(names, column.tolist(), strict=True)) for column in (means, errors)))
