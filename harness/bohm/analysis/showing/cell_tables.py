"""One cell in full."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bohm.analysis.measures import CellMeasures, Rating, Spending
from bohm.analysis.showing.nodes import credit_of, shortened, shown_paths
from bohm.analysis.showing.sentences import other_findings, unearned_weight
from bohm.analysis.showing.study_tables import tone
from bohm.present import (
    ESTIMATED,
    UNTRIED,
    Count,
    Dots,
    Finding,
    Label,
    Money,
    Rate,
    Seconds,
    Signed,
    Table,
    counted,
    terms,
)


def cell_tables(cell: CellMeasures, sentence: str, notes: Sequence[str], *, detailed: bool, named: bool) -> list[Table]:
    """A log's or an agent's own findings stand in for a picker's, and its replay is a detail."""
    if cell.log:
        tables = list(cell.log.tables(detailed=detailed))
        if detailed and cell.bohm:
            caution = (
                "It follows the router's picks, so it rewards a tool for getting easy requests. Do not rank by it."
            )
            table = credit_table(cell)
            tables.append(replace(table, title="The paper's replay", notes=[caution, *table.notes], chart=None))
    elif cell.agent:
        first, *others = cell.agent.tables(detailed=detailed)
        tables = [replace(first, notes=[*first.notes, *notes]), *others, *([credit_table(cell)] if detailed else [])]
    else:
        tables = list(_picker(cell, sentence, notes))
    return [about(cell, table, named=named) for table in tables]


def about(cell: CellMeasures, table: Table, *, named: bool = True) -> Table:
    title = f"{cell.driver} on {cell.column}: {table.title}" if named else table.title
    return replace(table, title=title, marks=tuple(dict.fromkeys([*cell.marks, *table.marks])))


def _picker(cell: CellMeasures, sentence: str, notes: Sequence[str]) -> Iterator[Table]:
    rating = cell.routing.verdict if cell.routing else Rating.UNDECIDED
    findings = [Finding(f"On {cell.column}, {cell.driver} {sentence}.", tone(rating), kind="cell", about=cell.subject)]
    findings += [Finding(f"It {found}.", "bad", kind="habit") for found in other_findings(cell)]
    yield Table("Findings", notes=notes, findings=findings, name="findings")
    if cell.problems:
        yield Table.of("Each tool alone", _tools(cell), _tool_notes(cell), name="tools")
        yield credit_table(cell)
    if lines := [*_routing(cell), *_agreement(cell), *_habits(cell), *_spending(cell)]:
        yield Table("The driver", notes=lines, name="driver")


def credit_table(cell: CellMeasures) -> Table:
    """The paper's Table 17."""
    rows = [
        {"tool": Label(path), "picks": picks, terms.BOHM: bohm, terms.SHAPLEY: shapley}
        for path, (picks, bohm, shapley) in credit_of(cell).items()
    ]
    drawn = [name for name, values in ((terms.BOHM, cell.bohm), (terms.SHAPLEY, cell.shapley)) if values]
    return Table.of(
        " against ".join(drawn) or "Picks",
        rows,
        [*filter(None, [unearned_weight(cell), cell.sampling.sentence if cell.sampling else None]), *shortened(cell)],
        marks=[ESTIMATED] if cell.shapley_kind == "estimate" else [],
        chart=Dots(drawn, apart=True) if drawn else None,
        name="attribution",
    )


def _tools(cell: CellMeasures) -> list[dict[str, object]]:
    shown = set(shown_paths(cell))
    records = {tool: cell.tools[tool] for tool in (*cell.ranking, *cell.leaves) if cell.leaves[tool] in shown}
    return [
        {
            "tool": Label(tool, marks=(UNTRIED,) if tool in cell.untried else ()),
            "passes": Rate(record.pass_rate),
            "problems": Count(record.graded),
            "picks": Count(cell.picks[tool], about=replace(cell.subject, tools=(tool,))),
            terms.IF_DROPPED: cell.menus.without[tool].size if cell.menus else None,
            "cost per pass": Money(record.spending.cost_per_pass),
            "time per pass": Seconds(record.spending.latency_per_pass),
            "fails": ", ".join(f"{count:,} {status}" for status, count in record.failures.items()) or None,
        }
        for tool, record in records.items()
    ]


def _tool_notes(cell: CellMeasures) -> list[str]:
    return [] if cell.best_tools else ["The tools were graded on different problems, so their rates do not rank them."]


def _routing(cell: CellMeasures) -> Iterator[str]:
    if found := cell.routing:
        yield (
            f"It passes {Rate(found.driver)}; the best tool {Rate(found.best_tool)}, a random pick "
            f"{Rate(found.uniform)}, and at least one tool {Rate(found.oracle)}."
        )
    if (menus := cell.menus) and menus.gain.points > 0 and len(menus.best) > 1:
        luck = "more than luck explains" if menus.gain.real else "which may be luck"
        yield f"Its best menu here is {', '.join(menus.best)}, at {menus.gain.size.in_words}, {luck}."


def _agreement(cell: CellMeasures) -> Iterator[str]:
    if cell.bohm_seed_error:
        error = max(cell.bohm_seed_error.values())
        yield f"BOHM is the mean of {counted(cell.seeds, 'seed')}; their standard error is up to {error:.4f}."
    if cell.tau is None:
        return
    seeds = Signed(cell.tau, cell.tau_seed_interval).aside
    yield f"τ = {Signed(cell.tau, cell.tau_interval)}" + (f"; by the seeds alone {seeds}." if seeds else ".")
    others = {f"within {group}": tau for group, tau in cell.tau_siblings.items() if group}
    others |= {
        "among the top level's tools": cell.tau_siblings.get("") if cell.group_shapley else None,
        "with no groups": cell.tau_flat,
        "by its own verdicts": cell.tau_by_verdict,
        "for always the best tool": cell.tau_best_pick,
        "for a random pick": cell.tau_uniform,
    }
    if known := [f"{name} {Signed(tau)}" for name, tau in others.items() if tau is not None]:
        yield f"τ {', '.join(known)}."


def _habits(cell: CellMeasures) -> Iterator[str]:
    habits = cell.habits
    if (first := habits.first_place) and habits.positions:
        places = [str(Rate(share)) for share in habits.positions]
        shown = ", ".join(places if len(places) <= 10 else [*places[:10], "…"])
        yield f"Picks by place on a full menu: {shown}. The first is at {first.size.in_words} from chance."
    if habits.asked_twice:
        yield f"Asked twice, it picks the same tool for {Rate(habits.self_consistency)} of {habits.asked_twice:,}."
    if habits.read_back:
        yield (
            f"Its read-back agrees with the grader on {Rate(habits.read_back_agreement)} of {habits.read_back:,}: "
            f"it accepted {habits.false_passes:,} wrong answers and rejected {habits.false_fails:,} right ones."
        )


def _spending(cell: CellMeasures) -> Iterator[str]:
    for lead, spending in ("Per pass", cell.spending), ("Of which the driver", cell.driver_spending):
        if cell.pass_rate and spending != Spending():
            cost = "unknown" if spending.cost_per_pass is None else Money(spending.cost_per_pass)
            time = "unknown" if spending.latency_per_pass is None else Seconds(spending.latency_per_pass)
            yield f"{lead}: cost {cost}, time {time}."
