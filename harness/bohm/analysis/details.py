"""One cell in full."""

from collections.abc import Iterator

from bohm.analysis.results import Cell, Interval, Spending
from bohm.analysis.views import UNTRIED, by_path, gap_text, shortened, shown_paths, table_of, titled
from bohm.analysis.wording import counted, money, other_findings, percent, seconds, signed, span, unearned_weight
from bohm.present import Table


def cell_tables(cell: Cell) -> Iterator[Table]:
    name = f"{cell.driver} on {cell.column}"
    if cell.problems:
        yield table_of(titled(f"{name}: attribution, with 95% intervals", [cell]), _nodes(cell), _node_notes(cell))
        yield table_of(titled(f"{name}: each tool alone", [cell]), _tools(cell), _tool_notes(cell))
    lines = [*_routing(cell), *_agreement(cell), *_habits(cell), *_spending(cell)]
    findings = [f"{cell.driver} {found}." for found in other_findings(cell)]
    if lines := [*findings, *lines, *cell.notes]:
        yield Table(titled(f"{name}: the driver", [cell]), (), (), lines)


def _with_interval(value: float | None, interval: Interval | None, style: str) -> str | None:
    if value is None:
        return None
    return f"{value:{style}}" + (f" ({span(interval, style)})" if interval else "")


def _nodes(cell: Cell) -> list[dict[str, object]]:
    nodes, spans = cell.nodes or {}, cell.node_interval or {}
    shapley = by_path(cell, cell.shapley, cell.group_shapley)
    shapley_spans = by_path(cell, cell.shapley_interval, cell.group_shapley_interval)
    return [
        {
            "node": path,
            "picks": f"{cell.node_picks[path]:,}" if cell.node_picks[path] else "0, untried",
            "BOHM": _with_interval(nodes.get(path), spans.get(path), ".3f"),
            f"Shapley ({cell.shapley_kind})": _with_interval(shapley.get(path), shapley_spans.get(path), "+z.3f"),
        }
        for path in shown_paths(cell)
    ]


def _weight_cautions(cell: Cell) -> list[str]:
    return [UNTRIED] * bool(cell.untried) + list(filter(None, [unearned_weight(cell)]))


def _node_notes(cell: Cell) -> list[str]:
    notes = _weight_cautions(cell) + shortened([cell])
    if cell.bohm_seed_error:
        error = max(cell.bohm_seed_error.values())
        notes.append(f"BOHM is the mean of {counted(cell.seeds, 'seed')}; their standard error is up to {error:.4f}.")
    return notes


def _tools(cell: Cell) -> list[dict[str, object]]:
    tools = {path: tool for tool, path in cell.leaves.items()}
    return [
        {
            "tool": tool,
            "passes": percent(record.pass_rate),
            "of": f"{record.graded:,}",
            "cost per pass": money(record.spending.cost_per_pass),
            "time per pass": seconds(record.spending.latency_per_pass),
            "points if dropped": gap_text(cell.menus.without[tool] if cell.menus else None),
            "fails": ", ".join(f"{count:,} {status}" for status, count in record.failures.items()) or None,
        }
        for tool, record in ((tools[path], cell.tools[tools[path]]) for path in shown_paths(cell) if path in tools)
    ]


def _tool_notes(cell: Cell) -> list[str]:
    if not cell.best_tools:
        return ["The tools were graded on different problems, so their pass rates do not rank them."]
    return [f"Best on these problems: {', '.join(cell.best_tools)}."]


def _routing(cell: Cell) -> Iterator[str]:
    if found := cell.routing:
        yield (
            f"Passes {percent(found.driver)}; the best tool {percent(found.best_tool)}, a uniform pick "
            f"{percent(found.uniform)}, and an oracle {percent(found.oracle)}."
        )
    if cell.menus:
        gain = cell.menus.gain
        doubt = ", more than luck explains" if gain.real else ", which may be luck"
        size = f"{gap_text(gain, marked=False)}{doubt}"
        yield f"Best menu here: {', '.join(cell.menus.best)}, for a gain in points of {size}."


def _agreement(cell: Cell) -> Iterator[str]:
    if cell.tau is None:
        return
    seeds = f"; other seeds would give {span(cell.tau_seed_interval)}" if cell.tau_seed_interval else ""
    yield f"τ = {_with_interval(cell.tau, cell.tau_interval, '+z.2f')}{seeds}."
    others = {f"within {group}": tau for group, tau in cell.tau_siblings.items() if group}
    others |= {
        "among the top level's tools": cell.tau_siblings.get("") if cell.group_shapley else None,
        "flat": cell.tau_flat,
        "by its own verdicts": cell.tau_by_verdict,
        "for always the best tool": cell.tau_best_pick,
        "for a uniform pick": cell.tau_uniform,
    }
    yield "τ " + ", ".join(f"{name} {signed(tau)}" for name, tau in others.items() if tau is not None) + "."


def _habits(cell: Cell) -> Iterator[str]:
    habits = cell.habits
    if (first := habits.first_place) and habits.positions:
        size = f"{gap_text(first, marked=False)}{', more than luck explains' * first.real}"
        places = " ".join(str(percent(share)) for share in habits.positions[:10]) + " …" * (len(habits.positions) > 10)
        yield f"Picks by place on a full menu: {places}. First, in points over chance: {size}."
    if habits.asked_twice:
        yield f"Asked twice, it picks the same tool for {percent(habits.self_consistency)} of {habits.asked_twice:,}."
    if habits.read_back:
        yield (
            f"Its read-back agrees with the grader on {percent(habits.read_back_agreement)} of {habits.read_back:,}: "
            f"it accepted {habits.false_passes:,} wrong answers and rejected {habits.false_fails:,} right ones."
        )


def _spending(cell: Cell) -> Iterator[str]:
    def per_pass(spending: Spending) -> str:
        cost, time = money(spending.cost_per_pass), seconds(spending.latency_per_pass)
        return f"cost {cost or 'unknown'}, time {time or 'unknown'}"

    if cell.pass_rate and cell.driver_spending != Spending():
        yield f"Per pass: {per_pass(cell.spending)}. Of that, the driver: {per_pass(cell.driver_spending)}."
