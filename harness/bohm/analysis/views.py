"""A study at a glance: findings, and the paper's Tables 4, 17 and 18."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import TypeVar

from bohm.analysis.grouping import grouped
from bohm.analysis.results import Cell, Driver, Gap, Split, Summary
from bohm.analysis.wording import (
    counted,
    listed,
    menu_finding,
    percent,
    position_finding,
    signed,
    span,
    unearned_weight,
)
from bohm.present import MISSING, Table

T = TypeVar("T")

MOST_TOOLS = 30
_FEW_CELLS = 8
_MOST_COLUMNS = 10
_DRIVERS_ACROSS = 5

REAL = "! marks a difference that stands after correcting for the choice of the best and for the number of cells."
UNTRIED = "An untried tool was never picked: its BOHM weight is left over, and is no sign of trust."
_CHECKS = {
    "flat": "a flat hierarchy",
    "pooled_best": "best tool pooled over drivers",
    "same_family": "driver and top pick of one family",
    "cross_family": "driver and top pick of different families",
    "by_verdict": "the driver's verdict as the signal",
}


def titled(title: str, cells: Sequence[Cell]) -> str:
    return title + (" (simulated data)" if any(cell.simulated for cell in cells) else "")


def gap_text(gap: Gap | None, *, marked: bool = True) -> str | None:
    """The mark is for tables, which explain it."""
    if gap is None:
        return None
    return (
        f"{gap.points:+z.0f}"
        + (f" ({span(gap.interval, 'z.0f')})" if gap.interval else "")
        + " !" * (marked and gap.real)
    )


def yes_or_no(answer: bool | None) -> str | None:
    return None if answer is None else "yes" if answer else "no"


def findings(cells: Sequence[Cell], drivers: Sequence[Driver], *, brief: bool) -> Table:
    """A sentence per cell or, of many cells, those where most is lost. Then what limits the numbers."""
    shown = list(cells)
    lines = []
    if len(cells) > _FEW_CELLS:
        losing = sorted((c for c in cells if c.routing and c.routing.lost.real), key=lambda cell: -_lost(cell))
        shown = [worst[0] for worst in grouped(losing, lambda cell: cell.driver).values() if _lost(worst[0]) > 0]
        covered = {cell.driver for cell in shown if brief}
        lines = [f"Overall, {driver.driver} {driver.sentence}." for driver in drivers if driver.driver not in covered]
    lines += [f"On {cell.column}, {cell.driver} {cell.sentence}." for cell in shown]
    if not brief:
        lines += _other_findings(cells)
    short = [cell for cell in cells if cell.problems < cell.planned]
    if short:
        done, planned = sum(cell.problems for cell in short), sum(cell.planned for cell in short)
        lines.append(f"Incomplete: {counted(len(short), 'cell')}, computed on {done:,} of {planned:,} problems.")
    return Table(titled(f"Findings in {cells[0].study}", cells), (), (), lines)


def _other_findings(cells: Sequence[Cell]) -> Iterator[str]:
    """Each kind once per driver."""
    for finding in menu_finding, position_finding:
        for first, *others in grouped(filter(finding, cells), lambda cell: cell.driver).values():
            more = f" --details has the like for {counted(len(others), 'more cell')}." if others else ""
            yield f"On {first.column}, {first.driver} {finding(first)}.{more}"


def _lost(cell: Cell) -> float:
    return cell.routing.lost.points if cell.routing else 0


def cautions(cells: Sequence[Cell]) -> Iterator[Table]:
    noted = grouped(((note, cell) for cell in cells for note in cell.notes), lambda pair: pair[0])
    lines = []
    for note, ((_, first), *others) in noted.items():
        where = f"{first.driver} on {first.column}" + (f" and {len(others):,} more" if others else "")
        lines.append(note if len(others) + 1 == len(cells) else f"{where}: {note}")
    if len(lines) > _FEW_CELLS + 1:
        lines[_FEW_CELLS:] = [f"… and {len(lines) - _FEW_CELLS:,} more: see --details."]
    if lines:
        yield Table("Notes", (), (), lines)


def tau_table(cells: Sequence[Cell], drivers: Sequence[Driver], summary: Summary) -> Iterator[Table]:
    """The paper's Table 4."""
    if all(cell.shapley is None for cell in cells):
        return
    columns = dict(sorted(grouped(cells, lambda cell: cell.column).items()))
    marks = {True: " ", False: "*", None: "?"}
    texts = {(c.driver, c.column): None if c.tau is None else f"{signed(c.tau)}{marks[c.top_is_best]}" for c in cells}
    grid: list[Sequence[object]] = [["driver", *columns, "mean"]]
    grid += [[d.driver, *(texts.get((d.driver, name)) for name in columns), signed(d.mean_tau)] for d in drivers]
    for label, field in ("(always the best tool)", "tau_best_pick"), ("(a uniform pick)", "tau_uniform"):
        grid.append([label, *(_mean_text(members, field) for members in (*columns.values(), cells))])
    if len(columns) > max(_MOST_COLUMNS, len(drivers)):
        grid = list(zip(["benchmark", *grid[0][1:]], *grid[1:], strict=True))
    head, *rows = grid
    notes = [
        "* The top pick is not the best tool." + " ? That is not known." * any("?" in str(t) for t in texts.values()),
        "τ is not a score of the driver: see what the two in brackets would get from the same answers.",
        _sides(summary),
        summary.sentence,
    ]
    yield Table(
        titled("Kendall's τ between BOHM and Shapley", cells), list(map(str, head)), rows, [n for n in notes if n]
    )


def _mean_text(cells: Sequence[Cell], field: str) -> str | None:
    values = [value for cell in cells if (value := getattr(cell, field)) is not None]
    return signed(fmean(values)) if values else None


def _side(tau: float | None, cells: int) -> str | None:
    return f"{signed(tau)} ({counted(cells, 'cell')})" if cells else None


def _sides(split: Split) -> str:
    if split.delta is None:
        return ""
    best = _side(split.tau_top_is_best, split.cells_top_is_best)
    others = _side(split.tau_top_is_not_best, split.cells_top_is_not_best)
    return f"Mean τ is {best} where the top pick is the best tool, and {others} where it is not."


def driver_table(cells: Sequence[Cell], drivers: Sequence[Driver], *, brief: bool = False) -> Iterator[Table]:
    """The brief one fits 80 columns."""
    rows = [
        {
            "driver": driver.driver,
            "passes": percent(found.driver),
            "best" if brief else "best tool": percent(found.best_tool),
            "uniform": percent(found.uniform),
            "oracle": percent(found.oracle),
            "points lost": gap_text(found.lost),
            "over uniform": None if brief else gap_text(found.over_uniform),
            "verdict": found.verdict.value,
        }
        for driver in drivers
        if (found := driver.routing)
    ]
    if rows:
        yield table_of(titled("Points lost to routing, with 95% intervals", cells), rows, [REAL])


def cell_table(cells: Sequence[Cell]) -> Table:
    """The paper's Table 18, with each τ's interval and each verdict."""
    sizes = [f"{c.problems:,}" + (f" of {c.planned:,}" if c.problems < c.planned else "") for c in cells]
    alike = len(set(sizes)) == 1
    rows = [
        {
            "driver": cell.driver,
            "benchmark": cell.column,
            "problems": None if alike else size,
            "passes": percent(cell.pass_rate),
            "top pick": listed(cell.top_picks) if cell.top_picks else None,
            "share of routes": (share := percent(cell.top_share)) and share + " each" * (len(cell.top_picks) > 1),
            "best?": yes_or_no(cell.top_is_best),
            "τ": None if cell.tau is None else f"{signed(cell.tau)} ({span(cell.tau_interval) or MISSING})",
            "points lost": gap_text(cell.routing.lost if cell.routing else None),
            "verdict": cell.routing and cell.routing.verdict.value,
        }
        for cell, size in zip(cells, sizes, strict=True)
    ]
    title = titled(f"Cells (problems: {sizes[0]})" if alike else "Cells", cells)
    return table_of(title, rows, [REAL] * any(cell.routing for cell in cells))


def table_of(title: str, rows: Sequence[Mapping[str, object]], notes: Sequence[str] = ()) -> Table:
    """Leaves out the columns of which nothing is known."""
    columns = [name for name in rows[0] if any(row[name] is not None for row in rows)] if rows else []
    return Table(title, columns, [[row[name] for name in columns] for row in rows], notes)


def credit_tables(cells: Sequence[Cell]) -> Iterator[Table]:
    """The paper's Table 17, for each benchmark."""
    for column, members in sorted(grouped((c for c in cells if c.problems), lambda cell: cell.column).items()):
        for first in range(0, len(members), _DRIVERS_ACROSS):
            yield _credit_table(column, members[first : first + _DRIVERS_ACROSS])


def _credit_table(column: str, cells: Sequence[Cell]) -> Table:
    paths = list(dict.fromkeys(path for cell in cells for path in shown_paths(cell)))
    texts = [_credit_texts(cell) for cell in cells]
    rows = [[path, *(text.get(path) for text in texts)] for path in paths]
    rows.append(["deployed pass rate", *(percent(cell.pass_rate) for cell in cells)])
    kinds = sorted({cell.shapley_kind for cell in cells if cell.shapley_kind})
    shapley = f", {' or '.join(kinds)} Shapley".replace("estimate", "estimated") if kinds else ""
    notes = [UNTRIED] * any(cell.untried for cell in cells) + shortened(cells)
    notes += [f"{cell.driver}: {caution}" for cell in cells if (caution := unearned_weight(cell))]
    title = titled(f"{column}: BOHM{shapley} (picks)", cells)
    return Table(title, ["tool", *(cell.driver for cell in cells)], rows, notes)


def _credit_texts(cell: Cell) -> dict[str, str]:
    picks, texts = cell.node_picks, {}
    shapley = by_path(cell, cell.shapley, cell.group_shapley)
    for path in shown_paths(cell):
        parts = [f"{cell.nodes[path]:.2f}" if cell.nodes else MISSING, signed(shapley.get(path))]
        texts[path] = " ".join(filter(None, [*parts, f"({picks[path]:,})" if picks[path] else "(untried)"]))
    return texts


def by_path(cell: Cell, tools: Mapping[str, T] | None, groups: Mapping[str, T] | None = None) -> dict[str, T]:
    return {cell.leaves[tool]: value for tool, value in (tools or {}).items()} | dict(groups or {})


def shown_paths(cell: Cell) -> list[str]:
    """Every node; or of a large hierarchy, the most picked."""
    if len(cell.leaves) <= MOST_TOOLS:
        return list(cell.node_picks)
    return sorted(cell.node_picks, key=lambda path: -cell.node_picks[path])[:MOST_TOOLS]


def shortened(cells: Sequence[Cell]) -> list[str]:
    return ["Only the most picked are shown; --format json has all."] * any(len(c.leaves) > MOST_TOOLS for c in cells)


def check_table(summary: Summary, contexts: Mapping[str, Summary]) -> Iterator[Table]:
    splits = {_CHECKS[name]: split for name, split in summary.checks.items()}
    splits |= {f"context {name}": split for name, split in contexts.items()}
    rows = [
        [
            name,
            _side(split.tau_top_is_best, split.cells_top_is_best),
            _side(split.tau_top_is_not_best, split.cells_top_is_not_best),
            signed(split.delta),
            None if split.p is None else f"{split.p:.2g}",
        ]
        for name, split in splits.items()
        if split.cells_top_is_best + split.cells_top_is_not_best > 1
    ]
    if rows:
        title = "Δ under other choices" + " (simulated data)" * summary.simulated
        yield Table(title, ["with", "τ, top is best", "τ, top is not", "Δ", "p, uncorrected"], rows)
