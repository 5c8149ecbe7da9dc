"""The result of a replay, and the forms it takes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import orjson

from bohm.analysis import rows, views
from bohm.analysis.details import cell_tables
from bohm.analysis.results import Cell, Driver, Settings, Summary
from bohm.errors import BohmError, suggest
from bohm.present import Result, Table
from bohm.store.results import save_replay

if TYPE_CHECKING:
    import pandas

_DETAILED_CELLS = 2


@dataclass(frozen=True, repr=False)
class Replay(Result):
    """Attribution and diagnostics for some cells, by study, driver and benchmark."""

    cells: tuple[Cell, ...]
    drivers: tuple[Driver, ...]
    summary: Summary
    studies: Mapping[str, Summary]
    contexts: Mapping[str, Summary]  # empty unless the cells are split by context
    settings: Settings

    def cell(
        self,
        driver: str | None = None,
        benchmark: str | None = None,
        context: str | None = None,
        study: str | None = None,
    ) -> Cell:
        """The one cell with these names."""
        cells: Sequence[Cell] = self.cells
        for field, name in {"study": study, "driver": driver, "benchmark": benchmark, "context": context}.items():
            known = sorted({getattr(cell, field) for cell in cells} - {None})
            if name is not None and not (cells := [cell for cell in cells if getattr(cell, field) == name]):
                raise BohmError(f"No cell has the {field} {name!r}. {suggest(name, known)}")
        if len(cells) > 1:
            raise BohmError(f"{len(cells)} cells match. Name the driver, benchmark, context or study.")
        return cells[0]

    def overview(self) -> Result:
        """One screen: the τ table, each driver's points lost to routing, and the findings."""
        tables: list[Table] = []
        for cells, drivers, summary in self._by_study():
            tables += views.tau_table(cells, drivers, summary)
            tables += views.driver_table(cells, drivers, brief=True)
            tables.append(views.findings(cells, drivers, brief=True))
        return _View(self, tables)

    def details(self) -> Result:
        """The usual view, with every cell in full."""
        return _View(self, list(self._tables(detailed=True)))

    def tables(self) -> Sequence[Table]:
        return list(self._tables(detailed=len(self.cells) <= _DETAILED_CELLS))

    def _tables(self, *, detailed: bool) -> Iterator[Table]:
        for cells, drivers, summary in self._by_study():
            yield views.findings(cells, drivers, brief=False)
            yield from () if detailed else views.cautions(cells)
            if len(cells) > len(drivers):
                yield from views.driver_table(cells, drivers)
            if len(cells) > 1:
                yield from views.tau_table(cells, drivers, summary)
                yield from views.check_table(summary, self.contexts if len(self.studies) == 1 else {})
            yield views.cell_table(cells)
            yield from (t for cell in cells for t in cell_tables(cell)) if detailed else views.credit_tables(cells)

    def _by_study(self) -> Iterator[tuple[list[Cell], list[Driver], Summary]]:
        for study, summary in self.studies.items():
            yield [c for c in self.cells if c.study == study], [d for d in self.drivers if d.study == study], summary

    def to_json(self) -> Any:
        return orjson.loads(orjson.dumps(self))

    def main_table(self) -> Table:
        records = list(rows.cell_rows(self.cells))
        return Table("Cells", list(records[0]), [list(record.values()) for record in records])

    def to_frame(self, per: Literal["cell", "tool", "node", "driver"] = "cell") -> "pandas.DataFrame":
        """A row for each cell, for each tool or node of a cell, or for each driver."""
        import pandas

        makers = {"cell": rows.cell_rows, "tool": rows.tool_rows, "node": rows.node_rows}
        if per != "driver" and per not in makers:
            raise BohmError(f"There is no row per {per!r}. {suggest(per, [*makers, 'driver'])}")
        return pandas.DataFrame(rows.driver_rows(self.drivers) if per == "driver" else makers[per](self.cells))

    def save(self, db: str | Path, name: str) -> None:
        """Keep this result and its settings in the database, for the views `saved_cells` and `saved_tools`."""
        cells, tools = list(rows.cell_rows(self.cells)), list(rows.tool_rows(self.cells))
        save_replay(db, name, self.to_json(), cells, tools)


@dataclass(frozen=True, repr=False)
class _View(Result):
    replay: Replay
    shown: Sequence[Table]

    def tables(self) -> Sequence[Table]:
        return self.shown

    def to_json(self) -> object:
        return self.replay.to_json()

    def main_table(self) -> Table:
        return self.replay.main_table()
