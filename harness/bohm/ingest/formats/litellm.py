"""LiteLLM's spend logs and logging payloads: a pick of a model for each request. Its status is no outcome."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bohm.ingest.messages import request_text
from bohm.ingest.routes.episodes import LoggedCall, LoggedEpisode, Use, store_episodes
from bohm.ingest.sources import Document, LogFormat, Source, Store
from bohm.ingest.values import content_id, first, instant, seconds_between


def _recognises(_: Source, document: Document) -> bool:
    request = _requests(document)[0]
    return request.keys() >= {"model", "startTime"} and not request.keys().isdisjoint(("spend", "response_cost"))


def _read(source: Source) -> Store:
    episodes = source.read_each("a request that LiteLLM logged", partial(_episodes, {}))
    return store_episodes(source, episodes)


def _requests(document: Document) -> list[Document]:
    """A page of its API holds several."""
    return list(document.get("data", [document.get("standard_logging_object", document)]))


def _episodes(first_seen: dict[str, int | None], document: Document, _: Path) -> Iterator[LoggedEpisode]:
    for request in _requests(document):
        began, ended = instant(request["startTime"]), instant(request.get("endTime"))
        cost, messages = first(request, "spend", "response_cost"), request.get("messages")
        use = Use(request.get("prompt_tokens"), request.get("completion_tokens"), cost, seconds_between(began, ended))
        model, has_failed = first(request, "model", "model_group"), request.get("status") == "failure"
        id = first(request, "request_id", "id") or content_id(request)
        # Tries of one request may share its id, a cached reply has that of the first, and some servers reuse ids.
        is_shared = has_failed or (str(request.get("cache_hit")) == "True" and "_cache_hit" not in id)
        is_shared = is_shared or first_seen.setdefault(id, began) != began
        yield LoggedEpisode(
            id=f"{id}@{began}" if is_shared else id,
            calls=[LoggedCall(model, error=has_failed, use=use, time=began)],
            is_pick=True,
            driver="litellm",
            context=request.get("model_group"),
            # The outcome of a session is no credit to a call that failed in it.
            session=None if has_failed else first(request, "session_id", "trace_id"),
            record=request,
            text=request_text(messages) if isinstance(messages, list) else None,
            use=use,
            time=began,
        )


FORMAT = LogFormat("litellm", _recognises, _read, containers=["data"], joins_files=True)
