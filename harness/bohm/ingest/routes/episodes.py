"""Routes that a format reads one at a time. It yields `LoggedEpisode`s, and `store_episodes` does the rest."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from bohm.errors import BohmError
from bohm.ingest.choices import LABELS, FieldChoice
from bohm.ingest.routes.log import COLUMNS, STEP, USE, RouteLog
from bohm.ingest.routes.storing import store_routes
from bohm.ingest.sources import DEFAULT_STUDY, ImportOptions, Source, Store
from bohm.ingest.values import amount, label, timestamp
from bohm.tables.sql import scratch
from bohm.tables.staging import stage


class Use(NamedTuple):
    """None where the log does not say."""

    prompt_tokens: float | None = None
    completion_tokens: float | None = None
    cost: float | None = None
    latency: float | None = None


class LoggedCall(NamedTuple):
    tool: str
    agents: Sequence[str] = ()  # from the outermost to the one that made the call
    error: bool | None = None
    arguments: object = None
    result: object = None
    use: Use = Use()
    time: int | None = None  # microseconds since 1970


@dataclass(frozen=True, slots=True, kw_only=True)
class LoggedEpisode:
    """One route. Of two with one id in a cell, the later stands."""

    id: str
    calls: Sequence[LoggedCall]
    is_pick: bool = False  # its one call is a router's pick, and not an agent's step
    driver: object = None
    benchmark: object = None
    problem: object = None
    repeat: int | None = None
    context: object = None
    session: object = None
    scores: Mapping[str, object] = field(default_factory=dict)  # as they were written
    record: object = None  # where `--column` looks
    text: object = None
    use: Use = field(default_factory=Use)
    time: int | None = None
    has_grown: bool = False


MAX_AGENT_DEPTH = 32
_FIELDS = (*LABELS, "study", "route_id", "repeat", "tool", "text", *USE, "time", "steps", "has_grown")
_COLUMNS = {name: COLUMNS[name] for name in _FIELDS}
_UNNAMED = {"driver": "agent", "benchmark": "log"}


def store_episodes(source: Source, episodes: Iterable[LoggedEpisode], usual_scores: Sequence[str] = ()) -> Store:
    """The outcome is the score that `--column passed` names, else the first of `usual_scores` that an episode has."""
    return partial(store_routes, episode_log(source, episodes, usual_scores))


def episode_log(source: Source, episodes: Iterable[LoggedEpisode], usual_scores: Sequence[str]) -> RouteLog:
    choice = FieldChoice(source, usual_scores)
    records = (_row(source.options, choice, episode) for episode in episodes)
    rows, notes = choice.read_all(records, _COLUMNS, "printf('episode ''%s''', route_id)")
    by_id = f"FROM {rows.sql} GROUP BY hash(driver, benchmark, route_id)"
    with scratch() as connection:
        twice = f"SELECT min(route_id), min(score) < max(score) {by_id} HAVING count(*) > 1 ORDER BY 2 DESC, 1 LIMIT 1"
        for id, differs in connection.execute(twice).fetchall():
            if differs:
                raise BohmError(f"{source.name} has episode {id!r} twice, with different outcomes. Import them apart.")
            rows = stage(connection, f"FROM {rows.sql} WHERE row IN (SELECT max(row) {by_id}) ORDER BY row")
    return RouteLog(rows, {*_COLUMNS, "score"}, source, lambda _: source.name, notes, has_episodes=True)


def _row(options: ImportOptions, choice: FieldChoice, episode: LoggedEpisode) -> tuple[object, ...]:
    def text(value: object) -> str | None:
        return label(value) if options.text else None

    def whole(use: Use) -> tuple[float | None, ...]:
        prompt, completion, cost, latency = map(amount, use)
        return prompt and round(prompt), completion and round(completion), cost, latency

    steps = []
    for tool, agents, error, arguments, result, use, time in episode.calls:
        # An agent that calls itself, or hands back, is the same agent.
        path = [name for name in dict.fromkeys(map(label, agents)) if name][-MAX_AGENT_DEPTH:]
        name = label(tool) or "unnamed"
        step = path, name, name, error, text(arguments), text(result), *whole(use), timestamp(time)
        steps.append(dict(zip(STEP, step, strict=True)))
    labels = {name: choice.label(name, episode.record, getattr(episode, name)) for name in LABELS}
    labels |= {name: getattr(options, name) or labels[name] or unnamed for name, unnamed in _UNNAMED.items()}
    return (
        *labels.values(),
        options.study or DEFAULT_STUDY,
        label(episode.id) or "unnamed",
        episode.repeat if isinstance(episode.repeat, int) and 0 <= episode.repeat < 2**30 else None,
        steps[0]["tool"] if episode.is_pick else None,
        text(episode.text),
        *whole(episode.use),
        timestamp(episode.time),
        steps,
        episode.has_grown,
        choice.outcome(episode.scores, episode.record),
    )
