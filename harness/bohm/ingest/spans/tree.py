"""One trace's spans as a route, with nothing counted twice."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from bohm.ingest.messages import request_text
from bohm.ingest.routes.episodes import LoggedCall, LoggedEpisode, Use
from bohm.ingest.spans.span import Span
from bohm.ingest.values import seconds_between

_MEASURES = ("prompt_tokens", "completion_tokens", "cost")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}")  # some frameworks call an unnamed agent by a new one each time


class _Node(NamedTuple):
    span: Span
    parent: int  # its place among the nodes; -1 for a root
    agents: tuple[str, ...]
    call: int  # the place of the tool call that it is, or is inside; -1 for none


def as_episode(spans: Sequence[Span], *, models_are_tools: bool, has_grown: bool) -> LoggedEpisode:
    """The spans are in order of time. A log with no agent or tool at all is a router's, whose picks are models."""
    nodes = _nodes(spans)
    echoes = _echoes(nodes)
    used = [_used(nodes, echoes, measure) for measure in _MEASURES]
    failed = {node.call for node in nodes if node.span.kind == "tool" and node.span.error}
    calls = [
        LoggedCall(
            span.subject or "",
            agents or ((span.agent,) if span.agent else ()),
            place in failed,
            span.input,
            span.output,
            Use._make([*(by_call.get(place) for _, by_call in used), seconds_between(span.began, span.ended)]),
            span.began,
        )
        for place, (span, _, agents, call) in enumerate(nodes)
        if call == place
    ] or list(_model_calls(nodes, echoes, models_are_tools))
    calls.sort(key=lambda call: call.time or 0)
    began = min((span.began for span in spans if span.began), default=None)
    ended = max((span.ended for span in spans if span.ended), default=None)

    def outermost(field: str) -> Any:
        return next((value for node in nodes if (value := getattr(node.span, field)) is not None), None)

    service = next((node.span.service for node in nodes if node.span.kind and node.span.service), None)
    return LoggedEpisode(
        id=spans[0].trace,
        calls=calls,
        is_pick=models_are_tools and len(calls) == 1,
        driver=outermost("driver") or service,
        benchmark=outermost("benchmark"),
        problem=outermost("problem"),
        context=outermost("context"),
        session=outermost("session"),
        scores={"score": outermost("score")},
        text=next((_request(node.span.input) for node in nodes if node.span.input and node.call < 0), None),
        use=Use._make([*(whole for whole, _ in used), seconds_between(began, ended)]),
        time=began,
        has_grown=has_grown,
    )


def _nodes(spans: Sequence[Span]) -> list[_Node]:
    """Breadth first. A span whose parent is missing is a root, and so is one of any circle."""
    children = defaultdict(list)
    ids = {span.id for span in spans}
    for span in spans:
        children[span.parent if span.parent in ids else None].append(span)
    nodes: list[_Node] = []
    while children:
        queue = [(span, -1) for span in children.pop(None if None in children else next(iter(children)))]
        for span, parent in queue:
            above = nodes[parent] if parent >= 0 else None
            agents, call = (above.agents, above.call) if above else ((), -1)
            if span.kind == "agent" and span.subject and span.subject not in agents and not _UUID.match(span.subject):
                agents = (*agents, span.subject)
            # Two libraries may each report one call, one inside the other.
            is_echo = call >= 0 and (nodes[call].span.subject, nodes[call].agents) == (span.subject, agents)
            if span.kind == "tool" and not is_echo:
                call = len(nodes)
            queue += [(child, len(nodes)) for child in children.pop(span.id, ())]
            nodes.append(_Node(span, parent, agents, call))
    return nodes


def _innermost_models(nodes: Sequence[_Node]) -> list[int]:
    wraps = set()
    for place in reversed(range(len(nodes))):
        kind = nodes[place].span.kind
        if kind == "model" or (kind is None and place in wraps):
            wraps.add(nodes[place].parent)
    return [place for place, node in enumerate(nodes) if node.span.kind == "model" and place not in wraps]


def _echoes(nodes: Sequence[_Node]) -> dict[int, int]:
    """Model spans that report another's call, as two libraries do side by side: in its time, by another name."""
    timed = [place for place in _innermost_models(nodes) if nodes[place].span.began and nodes[place].span.ended]
    echoes: dict[int, int] = {}
    running: list[int] = []
    for place in sorted(timed, key=lambda place: (nodes[place].span.began, -(nodes[place].span.ended or 0))):
        span = nodes[place].span
        running = [other for other in running[-64:] if (nodes[other].span.ended or 0) > (span.began or 0)]
        for other in running:
            if nodes[other].call == nodes[place].call and _is_same_call(nodes[other].span, span):
                echoes[place] = other
                running.remove(other)
                break
        else:
            running.append(place)
    return echoes


def _is_same_call(outer: Span, inner: Span) -> bool:
    tokens = ((outer.prompt_tokens, inner.prompt_tokens), (outer.completion_tokens, inner.completion_tokens))
    short, long = sorted(((span.subject or "").rpartition("/")[2] for span in (outer, inner)), key=len)
    return (
        outer.name != inner.name
        and (outer.ended or 0) >= (inner.ended or 0)
        and long.startswith(short)
        and all(one is None or other is None or one == other for one, other in tokens)
    )


def _used(nodes: Sequence[_Node], echoes: dict[int, int], measure: str) -> tuple[float | None, dict[int, float]]:
    """The whole trace's tokens or cost, and each tool call's own. One model call that lacks it makes the whole unknown.

    A span that reports as much as those inside it repeats them or sums them up. But a model span may also stay open
    while its tools run, and what they use comes on top.
    """
    own: list[float | None] = [getattr(node.span, measure) for node in nodes]
    if all(value is None for value in own):
        return None, {}
    for echo, original in echoes.items():
        own[original], own[echo] = own[echo] if own[original] is None else own[original], 0
    direct: defaultdict[int, float] = defaultdict(float)  # by model calls right under a span
    nested: defaultdict[int, float] = defaultdict(float)  # inside the tools and agents under it
    by_call: dict[int, float] = {}
    in_inner_calls: defaultdict[int, float] = defaultdict(float)
    for place in reversed(range(len(nodes))):
        (span, parent, _, call), value = nodes[place], own[place]
        if span.kind == "model":
            unreported = 0 if span.error else math.nan
            direct[parent] += _greater(value, direct.get(place, unreported))
            nested[parent] += nested[place]
        elif span.kind is None and value is None:
            if place in direct:
                direct[parent] += direct[place]
            nested[parent] += nested[place]
        else:
            whole = _greater(value, direct[place] + nested[place])
            (nested if span.kind else direct)[parent] += whole
            if call == place and not math.isnan(share := whole - in_inner_calls[place]):
                in_inner_calls[nodes[parent].call if parent >= 0 else -1] += whole
                if share > 0 or value is not None:
                    by_call[place] = share
    whole = direct[-1] + nested[-1]
    return None if math.isnan(whole) else whole, by_call


def _greater(own: float | None, inside: float) -> float:
    return inside if own is None or inside > own else own


def _model_calls(nodes: Sequence[_Node], echoes: dict[int, int], models_are_tools: bool) -> Iterator[LoggedCall]:
    """Where no tool has a span: the models themselves, or else the tools that they asked for."""
    echo_of = {original: nodes[echo].span for echo, original in echoes.items()}
    for place in (place for place in _innermost_models(nodes) if place not in echoes):
        span, _, agents, _ = nodes[place]
        if models_are_tools:
            use = Use(span.prompt_tokens, span.completion_tokens, span.cost, seconds_between(span.began, span.ended))
            yield LoggedCall(span.subject or span.name or "", error=bool(span.error), use=use, time=span.began)
        else:
            asked = span.asks or echo_of.get(place, span).asks or ()
            yield from (LoggedCall(tool, agents, time=span.ended) for tool in asked)


def _request(given: str) -> str:
    """The user's words, if the input is a list of messages."""
    with suppress(ValueError, TypeError, LookupError):
        parsed = json.loads(given)
        if isinstance(parsed, str):
            return _request(parsed)
        return request_text(parsed["messages"] if isinstance(parsed, dict) else parsed) or given
    return given
