"""Results of τ²-bench. The simulated user's calls, tokens and cost are not the agent's."""

from collections.abc import Iterator
from pathlib import Path

from bohm.ingest.messages import logged_calls, request_text, tokens_used
from bohm.ingest.routes.episodes import LoggedEpisode, store_episodes
from bohm.ingest.sources import Document, LogFormat, Source, Store
from bohm.ingest.values import content_id, dig, instant


def _recognises(_: Source, document: Document) -> bool:
    return "simulations" in document and "agent_info" in document["info"]


def _read(source: Source) -> Store:
    return store_episodes(source, source.read_each("results of tau2-bench", _episodes), ["reward"])


def _episodes(results: Document, _: Path) -> Iterator[LoggedEpisode]:
    for simulation in results["simulations"]:
        messages, reward = simulation.get("messages") or [], simulation.get("reward_info") or {}
        is_outage = simulation.get("termination_reason") == "infrastructure_error"
        yield LoggedEpisode(
            id=simulation.get("id") or content_id(simulation),
            calls=logged_calls(messages),
            driver=dig(results, "info.agent_info.llm"),
            benchmark=dig(results, "info.environment_info.domain_name"),
            problem=simulation["task_id"],
            repeat=simulation.get("trial"),
            scores={} if is_outage else {"reward": reward.get("reward"), **(reward.get("reward_breakdown") or {})},
            record=simulation,
            text=request_text(messages),
            use=tokens_used(messages)._replace(cost=simulation.get("agent_cost"), latency=simulation.get("duration")),
            time=instant(simulation.get("start_time")),
        )


FORMAT = LogFormat("tau2", _recognises, _read, containers=["simulations"])
