"""What goes into a report, and in what order."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Any, Generic, TypeVar

from bohm.analysis import Cell, Driver, Replay, Summary, views
from bohm.analysis.details import cell_tables
from bohm.analysis.wording import menu_finding, position_finding
from bohm.attribution.hierarchy import Hierarchy
from bohm.present import Table, progress_bar
from bohm.report import credit_figures, plots, study_figures
from bohm.report.records import Records
from bohm.report.sheet import Picture, house_style
from bohm.report.study_figures import Square

# Counted in rows of the hierarchy. The paper's 35 cells have 245.
MOST_DRAWN_NODES = 280
MOST_TABLED_NODES = 3_500
_LEAST_NODES = 7
_CELL_FIGURES = (
    credit_figures.tree,
    credit_figures.bohm_beside_shapley,
    plots.trajectories,
    plots.cost_against_quality,
)

T = TypeVar("T", Table, Picture)


@dataclass(frozen=True)
class Exhibit(Generic[T]):
    """A table or figure, with the name of its file."""

    name: str
    item: T


@dataclass
class Catalogue:
    """Every exhibit, under a name that is safe on any file system and used once."""

    tables: dict[str, Table] = field(default_factory=dict)
    pictures: dict[str, Picture] = field(default_factory=dict)

    def add(self, item: T, *names: str) -> Exhibit[T]:
        shelf: dict[str, Any] = self.tables if isinstance(item, Table) else self.pictures
        words = (re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:50] for name in names)
        name = stem = "_".join(filter(None, words))
        repeats = 1
        while name in shelf:
            name = f"{stem}_{(repeats := repeats + 1)}"
        shelf[name] = item
        return Exhibit(name, item)


@dataclass(frozen=True)
class CellSection:
    cell: Cell
    number: int  # among the report's sections
    is_drawn: bool
    pictures: Sequence[Exhibit[Picture]]
    tables: Sequence[Exhibit[Table]]

    @cached_property
    def picked_tools(self) -> list[list[str]]:
        """For each row of the attribution table, the tools whose picks it counts."""
        hierarchy, tools = Hierarchy.from_nested(self.cell.hierarchy), self.cell.leaves
        paths = dict(zip(hierarchy.keys, hierarchy.paths, strict=True))
        nodes = [paths[key] for key in views.shown_paths(self.cell)]
        picked = {tool: paths[key] for tool, key in tools.items() if self.cell.picks[tool]}
        return [[tool for tool, path in picked.items() if path[: len(node)] == node] for node in nodes]


@dataclass(frozen=True)
class Finding:
    driver: Driver
    only_cell: Cell | None
    details: Sequence[tuple[Cell, str, int]]  # with the number of other cells that have the like


@dataclass(frozen=True)
class TauMap:
    table: Exhibit[Table]
    squares: Sequence[Sequence[Square]]
    picture: Exhibit[Picture] | None


@dataclass(frozen=True)
class StudySection:
    name: str
    summary: Summary
    cells: Sequence[Cell]
    findings: Sequence[Finding]
    pass_rates: Exhibit[Picture] | None
    losses: Sequence[Exhibit[Table]]
    tau: TauMap | None
    checks: Sequence[Exhibit[Table]]
    overview: Exhibit[Table]
    sections: Sequence[CellSection]
    coverage: Sequence[Exhibit[Table]]
    settings: Sequence[Exhibit[Table]]

    @property
    def incomplete(self) -> int:
        return sum(cell.problems < cell.planned for cell in self.cells)

    @property
    def tools(self) -> int:
        return len({tool for cell in self.cells for tool in cell.leaves})


class Contents:
    """A replay, drawn and tabulated."""

    def __init__(self, replay: Replay, records: Mapping[str, Records], *, progress: bool) -> None:
        self.replay, self.catalogue = replay, Catalogue()
        with house_style(), progress_bar(progress) as bar:
            drawn = set(map(id, _within(replay.cells, MOST_DRAWN_NODES)))
            numbered = enumerate(bar.track(with_sections(replay), description="Drawing"))
            self.sections = [self._cell(cell, number, id(cell) in drawn) for number, cell in numbered]
            self.studies = [self._study(name, records[name]) for name in replay.studies]

    def _cell(self, cell: Cell, number: int, is_drawn: bool) -> CellSection:
        names = cell.study, cell.driver, cell.column
        pictures = [picture for draw in _CELL_FIGURES if is_drawn and (picture := draw(cell))]
        return CellSection(
            cell,
            number,
            is_drawn,
            pictures=[self.catalogue.add(picture, *names, picture.title) for picture in pictures],
            tables=[self._table(table, *names, _kind(table.title.rpartition(": ")[2])) for table in cell_tables(cell)],
        )

    def _table(self, table: Table, *names: str) -> Exhibit[Table]:
        return self.catalogue.add(table, *names) if table.columns else Exhibit("", table)

    def _study(self, name: str, records: Records) -> StudySection:
        def listed(tables: Iterable[Table]) -> list[Exhibit[Table]]:
            return [self._table(table, name, _kind(table.title)) for table in tables]

        replay, summary = self.replay, self.replay.studies[name]
        cells = [cell for cell in replay.cells if cell.study == name]
        drivers = [driver for driver in replay.drivers if driver.study == name]
        rates = study_figures.pass_rates(drivers, cells)
        return StudySection(
            name,
            summary,
            cells,
            findings=[_finding(driver, [cell for cell in cells if cell.driver == driver.driver]) for driver in drivers],
            pass_rates=self.catalogue.add(rates, name, rates.title) if rates else None,
            losses=listed(views.driver_table(cells, drivers)),
            tau=next((self._tau(table, cells) for table in views.tau_table(cells, drivers, summary)), None),
            checks=listed(views.check_table(summary, replay.contexts if len(replay.studies) == 1 else {})),
            overview=self._table(views.cell_table(cells), name, "cells"),
            sections=[section for section in self.sections if section.cell.study == name],
            coverage=listed(records.coverage),
            settings=listed(records.settings),
        )

    def _tau(self, table: Table, cells: Sequence[Cell]) -> TauMap:
        squares = study_figures.squares(table, cells)
        picture = study_figures.tau_map(table, squares, cells)
        names = cells[0].study, "tau"
        return TauMap(self._table(table, *names), squares, self.catalogue.add(picture, *names) if picture else None)


def _kind(title: str) -> str:
    """A title without its qualifiers."""
    return re.split(r",| \(| in the ", title.replace("Δ", "delta"))[0]


def _lost(cell: Cell) -> float:
    return cell.routing.lost.points if cell.routing else 0


def with_sections(replay: Replay) -> list[Cell]:
    return _within(replay.cells, MOST_TABLED_NODES)


def _within(cells: Sequence[Cell], most_nodes: int) -> list[Cell]:
    """As many cells as fit, in their own order. Those that lose the most to routing are taken first."""
    ranked = sorted(range(len(cells)), key=lambda index: (-_lost(cells[index]), -cells[index].routes))
    sizes = accumulate(max(_LEAST_NODES, len(views.shown_paths(cells[index]))) for index in ranked)
    return [cells[index] for index, size in sorted(zip(ranked, sizes, strict=True)) if size <= most_nodes]


def _finding(driver: Driver, cells: Sequence[Cell]) -> Finding:
    """Each kind of finding once, from the cell that loses the most to routing."""
    cells = sorted(cells, key=lambda cell: -_lost(cell))
    only_cell = cells[0] if len(cells) == 1 else None
    telling = [cell for cell in cells if (cell.routing.lost.real if cell.routing else not driver.routing)]
    kinds = [[] if only_cell else [(cell, cell.sentence) for cell in telling]]
    kinds += [[(cell, found) for cell in cells if (found := find(cell))] for find in (menu_finding, position_finding)]
    return Finding(driver, only_cell, [(*kind[0], len(kind) - 1) for kind in kinds if kind])
