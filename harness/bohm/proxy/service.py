"""What all of a proxy's requests share, as a restart takes it up again from the database."""

from collections import OrderedDict
from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

from bohm.endpoints.budget import Budget
from bohm.endpoints.faults import Stopped
from bohm.endpoints.secrets import Secrets
from bohm.proxy.conversations import Conversations
from bohm.proxy.learner import KEPT_OUTCOMES, Learner
from bohm.proxy.ledger import NAMED, ROUTED, Served, cell_of
from bohm.proxy.models import ServedModel
from bohm.proxy.refusal import Refusal, invalid
from bohm.proxy.tickets import UNANSWERED, Ticket
from bohm.records import CellState, Feedback, Keep, Route, Step
from bohm.study.settings import Study
from bohm.tables.sql import Connection


class Service:
    def __init__(
        self,
        study: Study,
        models: Mapping[str, ServedModel],
        learner: Learner,
        budget: Budget | None,
        secrets: Secrets,
        stores_text: bool,
        stored: Connection,
        keep: Keep,
    ) -> None:
        self.models, self.learner, self.secrets = models, learner, secrets
        self.stores_text, self.budget, self._keep = stores_text, budget, keep
        served = Served(stored, study.name)
        time, known = served.next_time(), served.config_ids()
        self.cells = {
            driver: cell_of(study, driver, {name: models[name].id for name in names}, time)
            for driver, names in ((ROUTED, learner.tools), (NAMED, sorted(models)))
        }
        for state in [state for cell in self.cells.values() for state in served.making_way_for(cell)]:
            keep(state)
        # A new cell is stored with its first route, so that results show no empty one.
        self._unstored = {cell.config_id for cell in self.cells.values()}
        for cell in self.cells.values():
            if cell.config_id in known:
                self._announce(cell)
        self._config_ids = {id[:8]: id for id in (*known, *self._unstored)}
        self.sequence = count(served.next_sequence())
        self._broken_off = OrderedDict.fromkeys(served.broken_off(KEPT_OUTCOMES))
        for route_id, score in served.scores():
            learner.learn(route_id, score)
        self.conversations = Conversations()
        for marks, conversation in served.turns():
            self.conversations.remember(marks, conversation)

    def awake(self, tools: list[str]) -> list[str]:
        """Those that are not resting, or else all: a try is better than a certain error."""
        return [tool for tool in tools if not self.models[tool].is_resting] or tools

    def store(self, cell: CellState, route: Route, steps: Sequence[Step]) -> None:
        self._announce(cell)
        for record in (*steps, route):
            self._keep(record)

    def note_broken_off(self, route_id: str) -> None:
        """Its id was sent before the outage, and so cannot tell of it."""
        self._broken_off[route_id] = None
        if len(self._broken_off) > KEPT_OUTCOMES:
            self._broken_off.popitem(last=False)

    def out_of_budget(self, stop: Stopped) -> Refusal:
        assert self.budget
        self.budget.exhausted = None  # a study stops here, but a smaller request may still fit
        return Refusal(429, "insufficient_quota", str(stop), {"x-should-retry": "false"})

    def take_feedback(self, body: dict[str, Any]) -> dict[str, Any]:
        route_id, score = body.get("route_id"), _score_in(body)
        if not isinstance(route_id, str):
            raise invalid("route_id: give the value of the reply's header x-bohm-route-id.")
        ticket = Ticket.read(route_id)
        if not (ticket and (config_id := self._config_ids.get(ticket.cell))):
            raise Refusal(404, "route_not_found", "No route of this study has that id. Copy it from x-bohm-route-id.")
        if ticket.arm == UNANSWERED or route_id in self._broken_off:
            raise Refusal(422, "no_outcome", "That request got no whole reply. An outage is not a fail: send nothing.")
        self._keep(Feedback(route_id=route_id, config_id=config_id, score=score))
        self.learner.learn(route_id, score)
        return {"route_id": route_id, "score": score}

    def _announce(self, cell: CellState) -> None:
        if cell.config_id in self._unstored:
            self._unstored.remove(cell.config_id)
            self._keep(cell)


def _score_in(body: dict[str, Any]) -> float:
    match body.get("passed"), body.get("score"):
        case (True | False | 0 | 1) as passed, None:
            return float(passed)
        case None, (int() | float()) as score if 0 <= score <= 1:
            return float(score)
    raise invalid("Give either passed, as true or false, or score, as a number from 0 to 1.")
