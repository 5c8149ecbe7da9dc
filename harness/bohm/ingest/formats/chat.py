"""Chat transcripts: a list of messages for each episode, alone or with its `reward`."""

from collections import Counter
from pathlib import Path

from bohm.ingest.messages import logged_calls, request_text, role, tokens_used
from bohm.ingest.routes.episodes import LoggedEpisode, Use, store_episodes
from bohm.ingest.sources import Document, LogFormat, Source, Store
from bohm.ingest.values import content_id, first, instant

_MESSAGES = ("messages", "conversation", "conversations", "trajectory", "transcript")
_SCORES = ("passed", "reward", "score", "success", "resolved", "correct", "is_correct", "solved", "outcome")


def _recognises(_: Source, document: Document) -> bool:
    return role(first(document, *_MESSAGES)[0]) is not None


def _read(source: Source) -> Store:
    ids = _Ids()
    episodes = source.read_each("a transcript", lambda record, path: [_episode(record, ids.of(record, path))])
    return store_episodes(source, episodes, _SCORES)


def _messages(record: Document) -> list[Document]:
    """LangChain wraps each as the `data` of its type."""
    return [one if "role" in one else one.get("data", one) for one in first(record, *_MESSAGES) or record["messages"]]


def _episode(record: Document, id: str) -> LoggedEpisode:
    messages, agent = _messages(record), first(record, "agent", "agent_name")
    problem = first(record, "problem_id", "task_id", "instance_id", "problem")
    usage, counted = record.get("usage") or {}, tokens_used(messages)
    return LoggedEpisode(
        id=id,
        calls=[call._replace(agents=[agent] if isinstance(agent, str) else ()) for call in logged_calls(messages)],
        driver=first(record, "driver", "model"),
        benchmark=record.get("benchmark"),
        problem=content_id(problem) if " " in str(problem) else problem,  # its text is not stored
        repeat=first(record, "repeat", "trial"),
        session=first(record, "session", "session_id", "conversation_id", "thread_id"),
        scores={key: record[key] for key in _SCORES if key in record},
        record=record,
        text=request_text(messages),
        use=Use(
            first(usage, "prompt_tokens", "input_tokens") or counted.prompt_tokens,
            first(usage, "completion_tokens", "output_tokens") or counted.completion_tokens,
            first(record, "cost", "total_cost"),
            first(record, "latency", "duration"),
        ),
        time=instant(first(record, "time", "timestamp", "created_at")),
    )


class _Ids:
    """Equal transcripts are as many episodes within a file, and copies across files.

    A conversation that is logged again as it goes on is one episode. Another with the same id is one more.
    """

    def __init__(self) -> None:
        self._copies: Counter[tuple[Path, str]] = Counter()
        self._given: dict[tuple[str, int], str] = {}
        self._uses: Counter[tuple[str, str]] = Counter()
        self._open: dict[tuple[str, str], tuple[int, str, str]] = {}  # of one with no outcome: length, messages and id

    def of(self, record: Document, path: Path) -> str:
        own = first(record, "episode", "episode_id", "trace_id", "id", "conversation_id")
        # Without its outcome, so that a transcript is known again once it has been graded.
        content = content_id(record if own is not None else {key: record[key] for key in record if key not in _SCORES})
        self._copies[path, content] += 1
        copy = content, self._copies[path, content]
        if own is None:
            return f"{content}-{copy[1]}"
        if copy not in self._given:
            self._given[copy] = self._next(record, (str(record.get("model")), str(own)))
        return self._given[copy]

    def _next(self, record: Document, key: tuple[str, str]) -> str:
        messages = _messages(record)
        length, opening, id = self._open.pop(key, (len(messages), "", ""))
        if length >= len(messages) or content_id(messages[:length]) != opening:
            id = f"{key[1]}.{self._uses[key]}" if self._uses[key] else key[1]
            self._uses[key] += 1
        if first(record, *_SCORES) is None:
            self._open[key] = len(messages), content_id(messages), id
        return id


FORMAT = LogFormat("chat", _recognises, _read, joins_files=True)
