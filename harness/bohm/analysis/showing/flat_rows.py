"""Results as flat, unrounded rows, for CSV, data frames and saving."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from bohm.analysis.measures import CellMeasures, DriverRecord, Routing
from bohm.analysis.showing.nodes import by_path
from bohm.analysis.statistics.gaps import Gap
from bohm.analysis.statistics.resampling import Interval

FlatRow = dict[str, object]


def _fields(source: object, names: str, prefix: str = "") -> FlatRow:
    return {prefix + name: None if source is None else getattr(source, name) for name in names.split()}


def _ends(name: str, interval: Interval | None) -> FlatRow:
    return dict(zip((f"{name}_low", f"{name}_high"), interval or (None, None), strict=True))


def _gap(name: str, gap: Gap | None) -> FlatRow:
    return {name: gap and gap.points, **_ends(name, gap.interval if gap else None), f"{name}_real": gap and gap.real}


def _routing(routing: Routing | None) -> FlatRow:
    return {
        **_fields(routing, "best_tool uniform oracle", "pass_rate_"),
        **_gap("points_lost", routing.lost if routing else None),
        **_gap("points_over_uniform", routing.over_uniform if routing else None),
        "verdict": routing and routing.verdict.value,
    }


def _identity(cell: CellMeasures) -> FlatRow:
    return _fields(cell, "study driver benchmark context simulated")


def _of(values: Mapping[str, Any] | None, key: str) -> Any:
    return values.get(key) if values else None


def cell_row(cell: CellMeasures, sentence: str) -> FlatRow:
    own = cell.log or cell.agent
    return {
        **_identity(cell),
        **_fields(cell, "problems planned pass_rate top_pick top_share top_is_best"),
        "best_tools": "|".join(cell.best_tools) or None,
        **_fields(cell, "shapley_kind tau"),
        **_ends("tau", cell.tau_interval),
        **_fields(cell, "tau_best_pick tau_uniform tau_flat tau_by_verdict"),
        **_routing(cell.routing),
        **_fields(cell.spending, "cost_per_pass latency_per_pass"),
        **_fields(cell.habits, "invalid self_consistency read_back_agreement"),
        "sentence": own.sentences[0] if own and own.sentences else sentence,
        **_ends("pass_rate", cell.pass_rate_interval),
        "alone": cell.alone,
        **_fields(cell.repeats, "tries spread", "repeat_"),
        "judge_agreement": cell.judge and cell.judge.agreement,
        "marks": "|".join(map(str, cell.marks)) or None,
        "ranking": "|".join(cell.ranking) or None,
    }


def tool_rows(cells: Iterable[CellMeasures]) -> Iterator[FlatRow]:
    for cell in cells:
        ranks = {tool: place for place, tool in enumerate(cell.ranking, 1)}
        for tool in {**ranks, **cell.leaves} if cell.log else cell.leaves:
            yield {
                **_identity(cell),
                "tool": tool,
                "path": cell.leaves[tool],
                "picks": cell.picks[tool],
                "untried": not cell.picks[tool],
                "bohm": _of(cell.bohm, tool),
                **_ends("bohm", _of(cell.bohm_interval, tool)),
                "shapley": _of(cell.shapley, tool),
                **_ends("shapley", _of(cell.shapley_interval, tool)),
                "shapley_kind": cell.shapley_kind,
                **_fields(cell.tools[tool], "pass_rate graded"),
                **_fields(cell.tools[tool].spending, "cost_per_pass latency_per_pass"),
                **_gap("points_if_dropped", cell.menus.without[tool] if cell.menus else None),
                "rank": ranks.get(tool),
                "adjusted": _of(cell.adjusted, tool),
                **_ends("adjusted", _of(cell.adjusted_interval, tool)),
                "settled_weight": _of(cell.log.weights if cell.log else None, tool),
            }


def node_rows(cells: Iterable[CellMeasures]) -> Iterator[FlatRow]:
    for cell in cells:
        shapley = by_path(cell, cell.shapley, cell.group_shapley)
        spans = by_path(cell, cell.shapley_interval, cell.group_shapley_interval)
        for path, picks in cell.node_picks.items():
            yield {
                **_identity(cell),
                "path": path,
                "picks": picks,
                "untried": not picks,
                "bohm": _of(cell.nodes, path),
                **_ends("bohm", _of(cell.node_interval, path)),
                "shapley": shapley.get(path),
                **_ends("shapley", spans.get(path)),
            }


def driver_rows(drivers: Iterable[DriverRecord]) -> Iterator[FlatRow]:
    for driver in drivers:
        yield {
            **_fields(driver, "study driver simulated cells mean_tau"),
            "pass_rate": driver.pass_rate,
            **_ends("pass_rate", driver.pass_rate_interval),
            **_routing(driver.routing),
            "sentence": driver.sentence,
        }
