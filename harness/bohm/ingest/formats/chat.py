"""Chat transcripts: a list of messages for each episode, alone or with its `reward`."""

from collections import Counter
from collections.abc import Iterator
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
    seen: Counter[tuple[Path, str]] = Counter()
    versions: dict[tuple[object, str], list[tuple[int, str]]] = {}

    def episodes(record: Document, path: Path) -> Iterator[LoggedEpisode]:
        messages = first(record, *_MESSAGES) or record["messages"]
        messages = [message.get("data", message) if "role" not in message else message for message in messages]
        if (id := first(record, "episode", "episode_id", "trace_id", "id", "conversation_id")) is None:
            # Equal transcripts in one file are as many episodes.
            id = content_id({key: value for key, value in record.items() if key not in _SCORES})
            seen[path, id] += 1
            name = f"{id}-{seen[path, id]}"
        else:
            known = versions.setdefault((str(record.get("model")), str(id)), [])
            name = _version(str(id), known, [record.get("trial"), *messages])
        usage, counted = record.get("usage") or {}, tokens_used(messages)
        agent, problem = (
            first(record, "agent", "agent_name"),
            first(record, "problem_id", "task_id", "instance_id", "problem"),
        )
        yield LoggedEpisode(
            id=name,
            calls=[
                call._replace(agents=[agent]) if isinstance(agent, str) else call for call in logged_calls(messages)
            ],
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

    return store_episodes(source, source.read_each("a transcript", episodes), _SCORES)


def _version(id: str, known: list[tuple[int, str]], messages: list[object]) -> str:
    """A conversation that is logged again as it goes on is one episode. Another with the same id is one more."""
    place = next(
        (place for place, (length, whole) in enumerate(known) if content_id(messages[:length]) == whole), len(known)
    )
    known[place : place + 1] = [(len(messages), content_id(messages))]
    return f"{id}.{place}" if place else id


FORMAT = LogFormat("chat", _recognises, _read, joins_files=True)
