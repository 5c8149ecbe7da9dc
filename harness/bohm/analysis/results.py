"""What `replay` and `compare` give, and the forms that it takes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from bohm.analysis.measures import CellMeasures, Decision, Disagreement, DriverRecord, Paired, ReplaySettings, Summary
from bohm.analysis.pairing import Pair, ProblemResults, paired, pairs_of
from bohm.analysis.showing import flat_rows
from bohm.analysis.showing.cell_tables import about, cell_tables, credit_table
from bohm.analysis.showing.comparison_tables import comparison_findings, comparison_tables, differing_table
from bohm.analysis.showing.study_tables import StudyTables
from bohm.errors import BohmError, suggest
from bohm.present import SIMULATED, Mark, Result, Table
from bohm.store.results import save_replay

if TYPE_CHECKING:
    import pandas

_SHOWN_PROBLEMS = 5
_MORE = "--details shows every cell in full; --driver and --benchmark choose some."


@dataclass(frozen=True, kw_only=True, repr=False)
class Cell(CellMeasures, Result):
    """One driver on one benchmark, in numbers and in words."""

    sentence: str  # goes after the driver's name
    notes: tuple[str, ...]  # what limits the numbers

    def tables(self, *, detailed: bool = False, named: bool = True) -> Sequence[Table]:
        return cell_tables(self, self.sentence, self.notes, detailed=detailed, named=named)


@dataclass(frozen=True, repr=False)
class Replay(Result):
    """What to do about each study, and the cells behind that, by study, driver and benchmark."""

    decisions: Mapping[str, Decision]
    cells: tuple[Cell, ...]
    drivers: tuple[DriverRecord, ...]
    summary: Summary
    studies: Mapping[str, Summary]
    contexts: Mapping[str, Summary]  # empty unless the cells are split by context
    settings: ReplaySettings
    _performances: tuple[ProblemResults, ...] = field(compare=False)  # of each cell

    def cell(
        self,
        driver: str | None = None,
        benchmark: str | None = None,
        context: str | None = None,
        study: str | None = None,
    ) -> Cell:
        """The one cell with these names."""
        cells: Sequence[Cell] = self.cells
        for kind, name in {"study": study, "driver": driver, "benchmark": benchmark, "context": context}.items():
            known = sorted({getattr(cell, kind) for cell in cells} - {None})
            if name is not None and not (cells := [cell for cell in cells if getattr(cell, kind) == name]):
                raise BohmError(f"No cell has the {kind} {name!r}. {suggest(name, known)}")
        if len(cells) > 1:
            raise BohmError(f"{len(cells)} cells match. Name the driver, benchmark, context or study.")
        return cells[0]

    def tables(self) -> Sequence[Table]:
        return [table for study in self.studies for table in self._usual(study, brief=False)]

    def overview(self) -> Result:
        """About one screen: the decision, the drivers, τ, and one cell's BOHM and Shapley values."""
        return _View(self, [table for study in self.studies for table in self._usual(study, brief=True)])

    def details(self) -> Result:
        """All about each study, then each of its cells in full."""
        tables: list[Table] = []
        for study in self.studies:
            tables += self.study_tables(study)
            tables += [table for cell in self._cells_of(study) for table in cell.tables(detailed=True)]
        return _View(self, tables)

    def study_tables(self, study: str) -> list[Table]:
        """All about a study that is not one cell's, the decision first."""
        made = self._made(study)
        checks = made.checks(self.contexts if len(self.studies) == 1 else {})
        first = [*made.decided(), *made.ranked_drivers(), *made.losses(), *made.baselines()]
        return [*first, *made.repeats(), *made.judges(), *made.taus(), *checks, *made.every_cell()]

    def comparison_tables(self, study: str, a: str, b: str) -> list[Table]:
        """Two of a study's drivers side by side, on their complete problems. Empty if they share none."""
        cells = [(cell, own) for cell, own in zip(self.cells, self._performances, strict=True) if cell.routes]
        sides = ({c.column: own for c, own in cells if (c.study, c.driver) == (study, name)} for name in (a, b))
        return list(Comparison.of(a, b, pairs).tables()) if (pairs := pairs_of(*sides)) else []

    def _usual(self, study: str, *, brief: bool) -> Iterator[Table]:
        """At most one cell is shown whole: the only one, or of logs and agents the leader's largest."""
        made, cells = self._made(study), self._cells_of(study)
        leader = made.decision.leader
        others = sorted((c for c in cells if c.log or c.agent), key=lambda c: (c.driver != leader, -c.routes))
        whole = others[:1] or (cells if len(cells) == 1 and not brief else [])
        yield from made.decided()
        yield from made.ranked_drivers() if leader else ()
        yield from (table for cell in whole for table in cell.tables(named=len(self.cells) > 1))
        yield from made.gists(others[1:])
        yield from () if brief else made.losses(brief=True)
        yield from (*made.repeats(), *made.judges(), *made.taus())
        credited = [c for c in cells if c.bohm and not c.log and (c.agent or all(c is not shown for shown in whole))]
        if own := [cell for cell in credited if leader in (None, cell.driver)]:
            worst = max(own, key=lambda cell: cell.routing.lost.points if cell.routing else 0)
            yield about(worst, credit_table(worst))
        if len(cells) > 1 and not brief:
            yield Table("", notes=[_MORE])

    def ranked_drivers(self, study: str) -> list[str]:
        """The one to use first, then by pass rate."""
        return [record.driver for record in self._made(study).ranked()]

    def _cells_of(self, study: str) -> list[Cell]:
        return [cell for cell in self.cells if cell.study == study]

    def _made(self, study: str) -> StudyTables:
        drivers = [driver for driver in self.drivers if driver.study == study]
        return StudyTables(self._cells_of(study), drivers, self.studies[study], self.decisions[study])

    def rows(self, per: Literal["cell", "tool", "node", "driver"] = "cell") -> list[flat_rows.FlatRow]:
        """Unrounded: a row for each cell, for each tool or node of a cell, or for each driver."""
        makers = {
            "cell": (flat_rows.cell_row(cell, cell.sentence) for cell in self.cells),
            "tool": flat_rows.tool_rows(self.cells),
            "node": flat_rows.node_rows(self.cells),
            "driver": flat_rows.driver_rows(self.drivers),
        }
        if per not in makers:
            raise BohmError(f"There is no row per {per!r}. {suggest(per, makers)}")
        return list(makers[per])

    def main_table(self) -> Table:
        records = self.rows()
        return Table("Cells", list(records[0]), [list(record.values()) for record in records])

    def to_frame(self, per: Literal["cell", "tool", "node", "driver"] = "cell") -> "pandas.DataFrame":
        """The `rows` as a data frame."""
        import pandas

        return pandas.DataFrame(self.rows(per))

    def save(self, db: str | Path, name: str) -> None:
        """Keep this result and its settings in the database, for the views `saved_cells` and `saved_tools`."""
        save_replay(db, name, self.to_json(), self.rows("cell"), self.rows("tool"))


@dataclass(frozen=True, repr=False)
class Comparison(Paired, Result):
    """A less B over all the problems that they share, each of which counts the same."""

    a: str
    b: str
    sentence: str
    benchmarks: tuple[Paired, ...]
    differing: tuple[Disagreement, ...]  # the largest differences first
    simulated: bool
    marks: tuple[Mark, ...]
    notes: tuple[str, ...]

    @classmethod
    def of(
        cls,
        a: str,
        b: str,
        pairs: Mapping[str, Pair],
        differing: Sequence[Disagreement] = (),
        notes: Sequence[str] = (),
    ) -> Self:
        overall = paired(list(pairs.values()))
        marks = tuple(dict.fromkeys(mark for pair in pairs.values() for mark in (*pair.a.marks, *pair.b.marks)))
        return cls(
            **vars(overall),
            a=a,
            b=b,
            sentence=" ".join(map(str, comparison_findings(a, b, overall, marks))),
            benchmarks=tuple(paired([pair], name) for name, pair in pairs.items()),
            differing=tuple(differing),
            simulated=SIMULATED in marks,
            marks=marks,
            notes=tuple(notes),
        )

    def tables(self, most: int = _SHOWN_PROBLEMS) -> Sequence[Table]:
        tables = list(comparison_tables(self.a, self.b, [*self.benchmarks, self], self.notes, self.marks))
        return (
            [*tables, differing_table(self.a, self.b, self.differing, most, self.marks)] if self.differing else tables
        )

    def details(self) -> Result:
        """With every problem on which they differ."""
        return _View(self, self.tables(len(self.differing)))

    def to_json(self) -> Any:
        return super().to_json() | {"marks": [mark.name for mark in self.marks]}

    __repr__ = Result.__repr__


@dataclass(frozen=True, repr=False)
class _View(Result):
    result: Result
    shown: Sequence[Table]

    def tables(self) -> Sequence[Table]:
        return self.shown

    def to_json(self) -> object:
        return self.result.to_json()

    def main_table(self) -> Table:
        return self.result.main_table()
