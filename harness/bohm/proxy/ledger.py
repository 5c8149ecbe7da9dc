"""The proxy's part of the database: its cells, and what a restart takes up again."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from secrets import token_hex

import orjson

from bohm.attribution.hierarchy import Hierarchy
from bohm.errors import BohmError
from bohm.identity import digest
from bohm.proxy.conversations import KEPT_TURNS, Conversation
from bohm.proxy.learner import KEPT_OUTCOMES
from bohm.proxy.tickets import Ticket
from bohm.records import CellState, now
from bohm.study.settings import Study
from bohm.tables.sql import Connection, literal

# Requests that name their model were not routed, so they are kept apart from those that were.
ROUTED, NAMED, BENCHMARK = "proxy", "caller", "live"
BROKEN_OFF = "broken off"  # the result of a step whose stream failed after its first byte

log = logging.getLogger(__name__)


def cell_of(study: Study, driver: str, tool_ids: Mapping[str, str], time: datetime) -> CellState:
    """The same for every proxy over these models, so that their databases merge."""
    tools = [study.tools[name] for name in tool_ids]
    return CellState(
        config_id=digest("proxy", study.name, driver, tool_ids),
        run_id=token_hex(8),
        study=study.name,
        driver=driver,
        benchmark=BENCHMARK,
        origin="proxy",
        simulated=any(study.endpoints[study.models[f"tools.{name}"].endpoint].simulated for name in tool_ids),
        tools=[{"name": tool.name, "tool_id": tool_ids[tool.name], "family": tool.family} for tool in tools],
        hierarchy=Hierarchy.from_paths(tool.path for tool in tools).to_nested(),
        time=time,
    )


class Served:
    """What earlier proxies of a study have stored."""

    def __init__(self, connection: Connection, study: str) -> None:
        self._connection, self._study = connection, literal(study)
        self._ours = f"SEMI JOIN (FROM cell_log WHERE origin = 'proxy' AND study = {self._study}) USING (config_id)"

    def next_time(self) -> datetime:
        """The newest row decides what a cell is, so time must move on even if the clock was set back."""
        [(last,)] = self._connection.execute("SELECT max(time) FROM cell_log").fetchall()
        return max(now(), last + timedelta(microseconds=2)) if last else now()

    def config_ids(self) -> list[str]:
        return [id for (id,) in self._connection.execute(f"SELECT config_id FROM cell_log {self._ours}").fetchall()]

    def next_sequence(self) -> int:
        [(last,)] = self._connection.execute(f"SELECT max(sequence) FROM route_log {self._ours}").fetchall()
        return 0 if last is None else int(last) + 1

    def making_way_for(self, cell: CellState) -> Iterator[CellState]:
        """The routes of other models are neither mixed in nor hidden: their cell is renamed by when it ended."""
        rows = self._connection.execute(f"""SELECT config_id, benchmark, origin, simulated, tools, hierarchy::VARCHAR
            FROM cell_settings WHERE study = {self._study} AND driver = {literal(cell.driver)}""").fetchall()
        earlier = replace(cell, time=cell.time - timedelta(microseconds=1))
        for config_id, benchmark, origin, simulated, tools, hierarchy in rows:
            if config_id == cell.config_id and benchmark != BENCHMARK:
                yield replace(earlier, benchmark=benchmark, active=False)
            elif config_id != cell.config_id and benchmark == BENCHMARK:
                if origin != "proxy":
                    raise BohmError(
                        f"The database has other routes of {cell.driver!r} on {BENCHMARK!r}. Name another with --db."
                    )
                name = f"{BENCHMARK} until {cell.time:%Y-%m-%d %H:%M:%S}"
                log.warning(f"The models have changed, so earlier routes of {cell.driver!r} are now under {name!r}.")
                old = {"config_id": config_id, "simulated": simulated, "tools": tools}
                yield replace(cell, **old, benchmark=name, hierarchy=orjson.loads(hierarchy))
                yield replace(earlier, config_id=config_id, active=False)

    def scores(self) -> list[tuple[str, float]]:
        """The newest score of each of the routes that had feedback last, in the order of their first."""
        return self._connection.execute(f"""SELECT route_id, score FROM (
            SELECT route_id, arg_max(score, time) AS score, min(time) AS first
            FROM (FROM feedback_log {self._ours} ORDER BY time DESC LIMIT {5 * KEPT_OUTCOMES})
            GROUP BY ALL ORDER BY first DESC LIMIT {KEPT_OUTCOMES}) ORDER BY first""").fetchall()

    def broken_off(self, most: int) -> list[str]:
        rows = self._connection.execute(f"""SELECT route_id FROM step_log {self._ours}
            WHERE starts_with(result, {literal(BROKEN_OFF)}) ORDER BY time DESC LIMIT {most}""").fetchall()
        return [route_id for (route_id,) in reversed(rows)]

    def turns(self) -> Iterator[tuple[list[int], Conversation]]:
        self._connection.execute(f"""SELECT marks, route_id, problem, tool, propensity FROM route_log {self._ours}
            WHERE marks NOTNULL AND sequence >= {self.next_sequence() - KEPT_TURNS} ORDER BY sequence""")
        while rows := self._connection.fetchmany(2048):
            for marks, route_id, problem, tool, propensity in rows:
                if ticket := Ticket.read(route_id):
                    yield marks, Conversation(problem, tool, ticket.expected, propensity)
