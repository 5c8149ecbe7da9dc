"""promptfoo's output, as JSON or JSON lines: each provider, with each prompt, on each test."""

from collections.abc import Iterator
from pathlib import Path

from bohm.ingest.routes.episodes import LoggedCall, LoggedEpisode, Use, store_episodes
from bohm.ingest.sources import Document, LogFormat, Source, Store
from bohm.ingest.values import amount, content_id, dig, first, instant

_ERROR = 2  # its reason for a failure that no assertion caused


def _recognises(_: Source, document: Document) -> bool:
    result = _results(document)[0]
    return result.keys() >= {"provider", "success"} and not result.keys().isdisjoint(("vars", "testCase", "testIdx"))


def _results(document: Document) -> list[Document]:
    held = document.get("results", [document])
    return list(held.get("results", ()) if isinstance(held, dict) else held)


def _read(source: Source) -> Store:
    prompts = set(source.read_each("promptfoo's output", lambda document, _: map(_prompt, _results(document))))

    def episodes(document: Document, _: Path) -> Iterator[LoggedEpisode]:
        time = instant(dig(document, "results.timestamp"))
        return (_episode(result, time, len(prompts) > 1) for result in _results(document))

    return store_episodes(source, source.read_each("promptfoo's output", episodes), ["success"])


def _prompt(result: Document) -> str:
    """By its hash, since its label is often its whole text."""
    return str(result["promptId"][:8] if result.get("promptId") else content_id(dig(result, "prompt.label"))[:8])


def _episode(result: Document, time: int | None, names_prompt: bool) -> LoggedEpisode:
    provider, test = result["provider"], result.get("testCase") or {}
    tool = provider if isinstance(provider, str) else first(provider, "label", "id")
    reason = result.get("failureReason", _ERROR if result.get("error") and not result.get("gradingResult") else 0)
    tokens, milliseconds = dig(result, "response.tokenUsage") or {}, amount(result.get("latencyMs"))
    use = Use(tokens.get("prompt"), tokens.get("completion"), result.get("cost"), milliseconds and milliseconds / 1000)
    scores = {"success": result["success"], "score": result.get("score"), **(result.get("namedScores") or {})}
    variables = first(test, "vars") or result.get("vars")
    tool = f"{tool} with prompt {_prompt(result)}" if names_prompt else tool
    # With --repeat, each try of a test has an index of its own.
    problem = [variables, test.get("assert"), test.get("description")] if variables or test else result["testIdx"]
    return LoggedEpisode(
        id=result.get("id") or content_id([time, result]),
        calls=[LoggedCall(tool, error=reason == _ERROR, use=use)],
        is_pick=True,
        driver="promptfoo",
        problem=content_id(problem),
        scores={} if reason == _ERROR else scores,
        record=result,
        text=dig(result, "prompt.raw"),
        use=use,
        time=time,
    )


FORMAT = LogFormat("promptfoo", _recognises, _read, containers=["results"])
