"""What goes into a report, and in what order."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, combinations
from urllib.parse import urlencode

from bohm.analysis import Cell, Replay
from bohm.analysis.showing.nodes import shown_paths
from bohm.analysis.showing.study_tables import marks_of
from bohm.present import Mark, Shades, Subject, Table, counted
from bohm.present.content import explained
from bohm.present.text import file_stem
from bohm.present.web import Linker
from bohm.report.appendix import Extras
from bohm.report.frontier import cost_against_quality
from bohm.report.pictures import cell_pictures

MOST_NODES = 3_500  # rows of the hierarchy, over all the cells shown in full. The paper's 35 cells have 245
MOST_COMPARED_DRIVERS = 8
_LEAST_NODES = 7
_FEW_CELLS = 2
_LEADING = ("decision", "drivers", "losses")


@dataclass(frozen=True)
class Exhibit:
    """A table as the page shows it."""

    table: Table
    figure: str  # SVG, or empty
    explanations: Sequence[str]
    files: Mapping[str, str]  # names, by format


@dataclass(frozen=True)
class CellPart:
    id: str
    cell: Cell
    gist: str
    exhibits: Sequence[Exhibit]


@dataclass(frozen=True)
class Section:
    id: str
    title: str
    exhibits: Sequence[Exhibit] = ()
    intro: str = ""
    choices: Mapping[str, Sequence[Exhibit]] = field(default_factory=dict)  # one is shown at a time
    cells: Sequence[CellPart] = ()


@dataclass(frozen=True)
class StudyPart:
    id: str
    name: str
    facts: Sequence[str]
    marks: Sequence[Mark]
    shared_marks: Sequence[Mark]  # by all its cells
    sections: Sequence[Section]


class Contents:
    """A replay, arranged and drawn."""

    def __init__(self, replay: Replay, cells: Mapping[str, Cell], extras: Mapping[str, Extras], *, text: bool) -> None:
        """`cells` are those to show in full, and `extras` are by study."""
        self._replay, self._extras, self._text = replay, extras, text
        self.files: dict[str, str] = {}  # every download, by name
        self._ids = {cell.subject: id for id, cell in cells.items()}
        self.studies = [self._study(name, number) for number, name in enumerate(replay.studies, 1)]

    def linker(self, within: CellPart | None = None) -> Linker:
        """Gives the address of a subject on the page, if it has one and the reader is not there already."""

        def address(subject: Subject) -> str | None:
            id = self._ids.get(replace(subject, tools=()))
            if id and subject.tools:
                return f"#{id}?{urlencode({'tool': subject.tools}, doseq=True)}"
            return f"#{id}" if id and not (within and within.id == id) else None

        return address

    def _study(self, name: str, number: int) -> StudyPart:
        cells = [cell for cell in self._replay.cells if cell.study == name]
        marks = marks_of(cells)
        sections = [replace(section, id=f"{section.id}-{number}") for section in self._sections(name, cells)]
        return StudyPart(
            f"study-{number}",
            name,
            list(self._facts(cells)),
            marks,
            shared_marks=[mark for mark in marks if all(mark in cell.marks for cell in cells)],
            sections=[section for section in sections if section.exhibits or section.choices or section.cells],
        )

    def _facts(self, cells: Sequence[Cell]) -> Iterator[str]:
        yield counted(len({cell.driver for cell in cells}), "driver")
        yield counted(len({cell.benchmark for cell in cells}), "benchmark")
        yield counted(len({tool for cell in cells for tool in cell.leaves}), "tool")
        yield counted(sum(cell.logged_routes for cell in cells), "route")
        for option in ("driver", "benchmark", "context", "since", "until"):
            if given := getattr(self._replay.settings, option):
                yield f"{option}: {', '.join(given) if isinstance(given, list | tuple) else given}"

    def _sections(self, study: str, cells: Sequence[Cell]) -> Iterator[Section]:
        """The cells come before the evidence if they are few, or if their own findings are all there is."""
        tables, drivers = self._replay.study_tables(study), self._replay.ranked_drivers(study)
        has_decision = any(table.name == "decision" for table in tables)
        leading = _LEADING if has_decision else ()
        lead = [replace(t, title="") if t.name == "decision" else t for t in tables if t.name in leading]
        lead += cost_against_quality(cells) if has_decision and len(cells) > 1 else ()
        yield Section("findings", "What to do", self._exhibits(lead, study))
        yield Section("router", "A learnt router", self._exhibits(self._extras[study].learnt, study))
        yield Section("pairs", "Side by side", choices=dict(self._pairs(study, drivers)))
        evidence = Section("evidence", "Evidence", self._exhibits([t for t in tables if t.name not in leading], study))
        in_detail = self._cells("In detail" if lead else "What to do", cells, drivers)
        yield from (evidence, in_detail) if len(cells) > _FEW_CELLS and lead else (in_detail, evidence)
        yield Section("coverage", "Coverage", self._exhibits(self._extras[study].coverage, study))
        yield Section("settings", "Settings", self._exhibits(self._extras[study].settings, study))

    def _pairs(self, study: str, drivers: Sequence[str]) -> Iterator[tuple[str, list[Exhibit]]]:
        for a, b in combinations(drivers[:MOST_COMPARED_DRIVERS], 2):
            if tables := self._replay.comparison_tables(study, a, b):
                yield f"{a} with {b}", self._exhibits(tables, study, a, b)

    def _cells(self, title: str, cells: Sequence[Cell], drivers: Sequence[str]) -> Section:
        shown = sorted(
            (cell for cell in cells if cell.subject in self._ids), key=lambda cell: drivers.index(cell.driver)
        )
        cut = (
            f"To keep the report small, {len(shown):,} of {len(cells):,} are here: those that lose the most. "
            "--study, --driver and --benchmark choose others."
        )
        parts = list(map(self._cell, shown))
        return Section("cells", title, intro=cut if len(shown) < len(cells) else "", cells=parts)

    def _cell(self, cell: Cell) -> CellPart:
        tables = [table if self._text else _without_reasons(table) for table in cell.tables(named=False, detailed=True)]
        # Replayed over a log, BOHM favours the tool that had the easy requests.
        first, *others = (table for table in tables if not (cell.log and table.name == "attribution"))
        ordered = [
            replace(first, title=""),
            *sorted([*others, *cell_pictures(cell)], key=lambda table: not table.columns),
        ]
        exhibits = self._exhibits(ordered, cell.study, cell.driver, cell.column)
        return CellPart(self._ids[cell.subject], cell, str(first.findings[0]) if first.findings else "", exhibits)

    def _exhibits(self, tables: Iterable[Table], *names: str) -> list[Exhibit]:
        return [self._exhibit(table, explanations, names) for table, explanations in explained(tables)]

    def _exhibit(self, table: Table, explanations: Sequence[str], names: Sequence[str]) -> Exhibit:
        if not table.columns:
            return Exhibit(table, "", explanations, {})
        stem = first = file_stem(*names, table.name or table.title)
        repeats = 1
        while f"{stem}.csv" in self.files:
            stem = f"{first}_{(repeats := repeats + 1)}"
        svg = table.to_svg() or ""
        forms = {
            "SVG": (f"{stem}.svg", svg),
            "CSV": (f"{stem}.csv", table.to_csv()),
            "LaTeX": (f"{stem}.tex", "" if table.is_only_drawn else table.to_latex(stem)),
        }
        self.files |= {name: body for name, body in forms.values() if body}
        files = {form: name for form, (name, body) in forms.items() if body}
        return Exhibit(table, "" if isinstance(table.chart, Shades) else svg, explanations, files)


def _without_reasons(table: Table) -> Table:
    """Why a tool is not ranked may quote a context, which in some logs is a whole passage."""
    kept = [index for index, name in enumerate(table.columns) if name != "why"]
    return replace(table, columns=[table.columns[i] for i in kept], rows=[[row[i] for i in kept] for row in table.rows])


def shown_in_full(cells: Sequence[Cell]) -> dict[str, Cell]:
    """As many cells as fit, in their own order, by id. Those that lose the most to routing are taken first."""
    lost = [cell.routing.lost.points if cell.routing else 0 for cell in cells]
    ranked = sorted(range(len(cells)), key=lambda index: (-lost[index], -cells[index].routes))
    sizes = accumulate(max(_LEAST_NODES, len(shown_paths(cells[index]))) for index in ranked)
    shown = [cells[index] for index, size in sorted(zip(ranked, sizes, strict=True)) if size <= MOST_NODES]
    return {f"cell-{number}": cell for number, cell in enumerate(shown)}
