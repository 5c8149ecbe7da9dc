"""Two drivers side by side."""

from collections.abc import Iterator, Sequence

from bohm.analysis.measures import TRAINED, Amounts, Disagreement, Paired
from bohm.analysis.showing.sentences import points, to_decide
from bohm.analysis.statistics.paired import ALPHA
from bohm.present import Count, Dots, Finding, Mark, Money, PValue, Quantity, Rate, Seconds, Table, Term, counted


def comparison_findings(a: str, b: str, overall: Paired, marks: Sequence[Mark]) -> Iterator[Finding]:
    if TRAINED in marks:
        yield Finding(f"Do not choose by this: {TRAINED.meaning}.", "caution", kind="trained")
    basis = f"on {counted(overall.problems, 'problem')}; p {'' if overall.p < 1e-4 else '= '}{PValue(overall.p)}"
    if overall.real:
        ahead, behind = (a, b) if overall.points > 0 else (b, a)
        sentence = f"{ahead} passes {points(overall, ' more')} than {behind}, {basis}."
        yield Finding(sentence, "good", kind="use", size=overall.size)
    else:
        sentence = f"The data cannot tell {a} from {b}, at {overall.size.in_words} {basis}."
        yield Finding(sentence, kind="undecided", size=overall.size)
        yield Finding(f"A{to_decide(overall, overall.outlay)[1:]}.", kind="more problems")
    for amounts, kind, word in (overall.cost, Money, "cheaper"), (overall.latency, Seconds, "quicker"):
        if amounts and amounts.p <= ALPHA:
            least, most = sorted([amounts.a, amounts.b])
            winner = a if amounts.difference < 0 else b
            yield Finding(f"{winner} is {word}: {kind(least)} a problem, against {kind(most)}.", kind=word)


def comparison_tables(
    a: str, b: str, parts: Sequence[Paired], notes: Sequence[str], marks: Sequence[Mark]
) -> Iterator[Table]:
    """The last of the `parts` is over all the others."""
    findings, shown = list(comparison_findings(a, b, parts[-1], marks)), parts if len(parts) > 2 else parts[:1]
    gain = Term("points", f"points of pass rate gained (+) or lost (−) by using {a} in place of {b}")
    rows = [
        {
            "benchmark": part.benchmark or "(all)",
            "problems": Count(part.problems),
            f"{a} passes": Rate(part.pass_rate_a),
            f"{b} passes": Rate(part.pass_rate_b),
            gain: part.size,
            "p": PValue(part.p),
        }
        for part in shown
    ]
    title = f"{a} against {b}, with 95% intervals"
    yield Table.of(title, rows, notes, findings=findings, marks=marks, chart=Dots([gain]), name="comparison")
    if parts[-1].cost or parts[-1].latency:
        rows = [
            {"benchmark": p.benchmark or "(all)", "cost": _saved(p.cost, Money), "time": _saved(p.latency, Seconds)}
            for p in shown
        ]
        yield Table.of(f"Saved on each problem by using {a}; less than 0 is spent", rows, marks=marks, name="savings")


def _saved(amounts: Amounts | None, kind: type[Quantity]) -> Quantity | None:
    if amounts is None:
        return None
    return kind(-amounts.difference, amounts.interval and (-amounts.interval[1], -amounts.interval[0]))


def differing_table(a: str, b: str, rows: Sequence[Disagreement], most: int, marks: Sequence[Mark]) -> Table:
    ahead, behind = [row for row in rows if row.a > row.b], [row for row in rows if row.a < row.b]
    shown = [*ahead[:most], *behind[:most]]
    notes = [f"{a} does better on {counted(len(ahead), 'problem')}, and {b} on {len(behind):,}."]
    notes += ["--details lists them all."] if len(shown) < len(rows) else []
    entries = [[row.benchmark, row.problem, Rate(row.a), Rate(row.b)] for row in shown]
    columns = ["benchmark", "problem", f"{a} passes", f"{b} passes"]
    return Table("Problems on which they differ", columns, entries, notes, marks=marks, name="differing")
