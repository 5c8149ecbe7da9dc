"""Trajectories of τ-bench. Only the file's name says which model made them."""

from pathlib import Path

from bohm.ingest.messages import logged_calls, request_text
from bohm.ingest.routes.episodes import LoggedEpisode, store_episodes
from bohm.ingest.sources import Document, LogFormat, Source, Store
from bohm.ingest.values import content_id


def _recognises(_: Source, document: Document) -> bool:
    return document.keys() >= {"task_id", "reward", "traj"}


def _read(source: Source) -> Store:
    # Both domains number their tasks from 0. The policy that opens an episode names its own.
    name = Path(source.path.name.removesuffix(".gz")).stem
    openings = source.read_each("an episode of tau-bench", lambda record, _: record["traj"][:1])
    hints = f"{name} {str(next(openings, ''))[:100]}".lower()
    domain = next((f"-{domain}" for domain in ("airline", "retail") if domain in hints), "")
    episodes = source.read_each("an episode of tau-bench", lambda record, _: [_episode(record, name, domain)])
    return store_episodes(source, episodes, ["reward"])


def _episode(record: Document, name: str, domain: str) -> LoggedEpisode:
    messages = record["traj"]
    has_crashed = not messages and "error" in (record.get("info") or {})
    return LoggedEpisode(
        id=content_id([record["task_id"], record.get("trial"), messages]),
        calls=logged_calls(messages),
        driver=name,
        benchmark=f"tau-bench{domain}",
        problem=record["task_id"],
        repeat=record.get("trial"),
        scores={"reward": None if has_crashed else record["reward"]},
        record=record,
        text=request_text(messages),
    )


FORMAT = LogFormat("tau-bench", _recognises, _read)
