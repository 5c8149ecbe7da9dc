"""One request, from top to bottom: pick a model, fail over, pass the reply on, and store the route."""

from collections.abc import AsyncIterator, Sequence
from typing import TypeVar

from aiohttp import web

from bohm.endpoints.budget import NOTHING
from bohm.endpoints.faults import Fault, Stopped
from bohm.endpoints.replies import Reply
from bohm.errors import suggest
from bohm.proxy import MODEL
from bohm.proxy.attempt import Attempt
from bohm.proxy.chat import Chat, Message
from bohm.proxy.conversations import Conversation, marks_left, marks_sought
from bohm.proxy.door import deliver
from bohm.proxy.ledger import NAMED, ROUTED
from bohm.proxy.refusal import Refusal
from bohm.proxy.service import Service
from bohm.proxy.streams import as_events
from bohm.proxy.tickets import UNANSWERED, Ticket
from bohm.records import Route, now

_JSON = {"Content-Type": "application/json"}
_EVENTS = {"Content-Type": "text/event-stream", "Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
_BAD_REQUEST = (400, 413, 422)
_NO_ARM = "f" * 8  # of a model that no policy picked

_Number = TypeVar("_Number", int, float)


class Relay:
    def __init__(self, service: Service, request: web.BaseRequest, chat: Chat) -> None:
        if chat.model != MODEL and chat.model not in service.models:
            hint = suggest(chat.model[:100], [MODEL, *service.models])
            raise Refusal(404, "model_not_found", f"There is no model {chat.model[:100]!r}. {hint}")
        self._service, self._request, self._chat = service, request, chat
        self._is_routed = chat.model == MODEL
        self._cell = service.cells[ROUTED if self._is_routed else NAMED]
        self._menu = service.learner.tools if self._is_routed else [chat.model]
        self._time, self._text = now(), chat.text
        self._attempts: list[Attempt] = []
        self._route_id = Ticket(self._cell.config_id[:8], UNANSWERED, 0).issue()
        self._is_answered = self._is_stored = False
        self._marks: list[int] | None = None
        found = service.conversations.find(marks_sought(chat)) if self._is_routed else None
        self._is_first = found is None or found.tool not in self._menu
        self._conversation = found if found and not self._is_first else self._first_pick()

    async def carry_out(self) -> web.StreamResponse:
        try:
            while (response := await self._try()) is None:
                if not self._move_on():
                    return await self._give_up()
            return response
        except Stopped as stop:
            raise self._service.out_of_budget(stop) from None
        finally:
            self._store()

    def _first_pick(self) -> Conversation:
        problem = self._route_id[:16]
        if not self._is_routed:
            return Conversation(problem, self._chat.model, 0, None)
        self._menu = self._service.awake(self._menu)
        choice = self._service.learner.choose(self._text, self._menu)
        conversation = Conversation(problem, choice.tool, choice.expected, choice.probability)
        if self._chat.session:  # its next request may not wait for this one
            self._service.conversations.remember(marks_left(self._chat, None), conversation)
        return conversation

    async def _try(self) -> web.StreamResponse | None:
        """None if nothing has been sent to the client."""
        service = self._service
        attempt = Attempt(service.models[self._conversation.tool], self._chat, service.secrets, service.budget)
        self._attempts.append(attempt)
        async with attempt.made() as events:
            if events:
                return await self._stream(attempt, events)
        if not isinstance(reply := attempt.outcome, Reply):
            return None
        attempt.model.answered()
        self._answered(attempt, reply.message)
        if attempt.status >= 300 or attempt.events.error:  # such as a prompt that is too long: the model's own outcome
            return await self._send_error(attempt, reply.raw)
        if self._chat.streams:
            return await self._send(200, _EVENTS, as_events(reply))
        return await self._send(200, _JSON, reply.raw.encode())

    def _move_on(self) -> bool:
        """After a fault: whether there is another try to make."""
        attempt = self._attempts[-1]
        fault, model = attempt.outcome, attempt.model
        assert isinstance(fault, Fault)
        if attempt.status not in _BAD_REQUEST:
            model.failed(fault)
        elif attempt.added_stream_options and "stream_options" in fault.raw:
            model.counts_streams = False
            return True
        elif fault.kind == "rejected":
            return False
        # A request that one model cannot take, as for its tools, is no reason to keep others' requests from it.
        tried = {attempt.model.tool.name for attempt in self._attempts}
        left = [tool for tool in self._service.learner.tools if tool not in tried]
        if not (left and self._is_routed):
            return False
        choice = self._service.learner.choose(self._text, self._service.awake(left))
        self._conversation = Conversation(self._conversation.problem, choice.tool, choice.expected, None)
        return True

    async def _give_up(self) -> web.StreamResponse:
        faults = [(a, a.outcome) for a in self._attempts if isinstance(a.outcome, Fault)]
        last, fault = faults[-1]
        if last.status in _BAD_REQUEST and (
            fault.kind == "rejected" or all(a.status in _BAD_REQUEST for a, _ in faults)
        ):
            return await self._send_error(last, fault.raw)
        said = " ".join(f"{attempt.model.tool.name}: {fault.message}" for attempt, fault in faults)
        if all(fault.kind == "busy" for _, fault in faults):
            wait = {"Retry-After": f"{min(fault.wait or 1 for _, fault in faults):.0f}"}
            return await self._send(503, _JSON | wait, Refusal(503, "busy", f"Every model is busy. {said}").body())
        return await self._send(502, _JSON, Refusal(502, "no_answer", f"No model answered. {said}").body())

    def _answered(self, attempt: Attempt, reply: Message | None) -> None:
        arm = self._service.learner.arms[attempt.model.tool.name] if self._is_routed else _NO_ARM
        self._route_id = Ticket(self._cell.config_id[:8], arm, self._conversation.expected).issue()
        self._is_answered = True
        self._remember(reply)

    def _remember(self, reply: Message | None) -> None:
        if self._is_routed:
            self._marks = marks_left(self._chat, reply)
            self._service.conversations.remember(self._marks, self._conversation)

    async def _stream(self, attempt: Attempt, events: AsyncIterator[bytes]) -> web.StreamResponse:
        self._answered(attempt, None)
        response, is_remembered = web.StreamResponse(headers=self._headers(_EVENTS)), False
        await deliver(self._request, response.prepare(self._request))
        async for data in events:
            if attempt.events.is_finished and not is_remembered:
                is_remembered = True
                self._remember(attempt.events.message)
            await deliver(self._request, response.write(data))
        end = b""
        if isinstance(fault := attempt.outcome, Fault):
            attempt.model.failed(fault)
            self._service.note_broken_off(self._route_id)
            end = Refusal(502, "broken_off", f"{attempt.model.tool.name} broke off. {fault.message}").body()
        elif not attempt.events.error:
            attempt.model.answered()
        else:  # the model's own outcome, such as a filter's
            end = Refusal(400, "broken_off", self._service.secrets.scrub_message(attempt.events.error)).body()
        await deliver(self._request, response.write_eof(end and b"data: %b\n\n" % end))
        return response

    async def _send_error(self, attempt: Attempt, raw: str) -> web.StreamResponse:
        status = attempt.status if attempt.status >= 400 else 400
        return await self._send(status, _JSON, self._service.secrets.scrub_message(raw).encode())

    async def _send(self, status: int, headers: dict[str, str], body: bytes) -> web.StreamResponse:
        self._store()
        response = web.Response(status=status, headers=self._headers(headers), body=body)
        await deliver(self._request, response.prepare(self._request))
        await deliver(self._request, response.write_eof())
        return response

    def _headers(self, headers: dict[str, str]) -> dict[str, str]:
        return headers | {"x-bohm-route-id": self._route_id, "x-bohm-tool": self._conversation.tool}

    def _store(self) -> None:
        attempts = [attempt for attempt in self._attempts if attempt.was_sent]
        if self._is_stored or not attempts:
            return
        self._is_stored = True
        service, conversation, last = self._service, self._conversation, attempts[-1]
        # A model that the client did not wait for was picked all the same. One that was down has no outcome.
        has_tool = self._is_answered or last.outcome is None
        charged = sum((attempt.charged for attempt in attempts), NOTHING)
        route = Route(
            route_id=self._route_id,
            config_id=self._cell.config_id,
            problem=conversation.problem,
            context=self._chat.context,
            kind="deployed",
            sequence=next(service.sequence),
            menu=sorted({*self._menu, conversation.tool}) if self._is_routed else None,
            tool=conversation.tool if has_tool else None,
            propensity=conversation.propensity if has_tool else None,
            status=last.outcome.status if isinstance(last.outcome, Reply) and last.outcome.status != "ok" else None,
            session=self._chat.session,
            text=service.secrets.scrub(self._text) if service.stores_text and self._is_first else None,
            prompt_tokens=_total([attempt.used.prompt_tokens for attempt in attempts]),
            completion_tokens=_total([attempt.used.completion_tokens for attempt in attempts]),
            cost=_total([attempt.cost for attempt in attempts]),
            latency=sum(attempt.latency for attempt in attempts),
            model=last.model.tool.model,
            marks=self._marks,
            charged={"calls": charged.calls, "tokens": charged.tokens, "money": charged.money},
            time=self._time,
        )
        is_plain = len(attempts) == 1 and not isinstance(last.outcome, Fault)
        steps = (a.as_step(route, self._cell.driver, place, service.stores_text) for place, a in enumerate(attempts))
        service.store(self._cell, route, [] if is_plain else list(steps))
        if service.budget:
            service.budget.confirm(charged)


def _total(parts: Sequence[_Number | None]) -> _Number | None:
    known = [part for part in parts if part is not None]
    return sum(known) if len(known) == len(parts) else None
