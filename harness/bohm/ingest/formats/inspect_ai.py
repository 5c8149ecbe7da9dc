"""Logs of Inspect AI: a `.eval` archive, or one JSON document. Samples that called tools are also routes."""

import json
import sys
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import comb
from pathlib import Path
from statistics import median, mode

from bohm.errors import BohmError
from bohm.ingest.answers import Reducer, ScoredSample, score_name, store_samples
from bohm.ingest.messages import logged_calls, request_text
from bohm.ingest.routes.episodes import LoggedCall, LoggedEpisode, Use, store_episodes
from bohm.ingest.sources import MISSHAPEN, Added, Document, LogFormat, Source, Store, UnscoredError
from bohm.ingest.values import content_id, instant, total
from bohm.tables.sql import Connection

_GRADES = {"C": 1, "P": 0.5, "I": 0, "N": 0}  # correct, partial, incorrect, no answer
_USAGE = ("input_tokens", "output_tokens", "total_cost")
_REDUCERS: dict[str, Reducer] = {"max": max, "min": min, "median": median, "mode": mode}


def _recognises(source: Source, document: Document) -> bool:
    return source.path.suffix.lower() == ".eval" or document["eval"].keys() >= {"task", "model"}


def _read(source: Source) -> Store:
    path, samples, episodes, log = source.path, [], [], {}
    try:
        for log in _archive(path) if path.suffix.lower() == ".eval" else source.read_each("", lambda piece, _: [piece]):
            for sample in log.get("samples") or ():
                samples.append(_sample(log["eval"]["task"], sample["id"], sample))
                episodes.append(_episode(log["eval"], sample, samples[-1], source.options.text))
        model, config = str(log["eval"]["model"]), log["eval"].get("config") or {}
        reducer = (config.get("epochs_reducer") or ["mean"])[0]
        if (reduce := _reducer(reducer)) is None and reducer != "mean" and any(sample.repeat for sample in samples):
            samples = _reduced_by_inspect(path, log, reducer, samples)
    except MISSHAPEN as error:
        raise BohmError(f"{path} is not a whole Inspect log ({type(error).__name__}: {error}).") from None
    if not any(episode.calls for episode in episodes):
        return store_samples(source, model, samples, reduce)
    try:
        name, answers = [score_name(source, samples)], store_samples(source, model, samples, reduce)
    except UnscoredError:
        return store_episodes(source, episodes)
    named = replace(source, options=replace(source.options, driver=source.options.driver or source.options.tool))
    return partial(_store_both, answers, store_episodes(named, episodes, name))


def _store_both(answers: Store, routes: Store, connection: Connection) -> Added:
    answers(connection)
    return routes(connection)


def _archive(path: Path) -> Iterator[Document]:
    """In pieces of one sample, for the transcripts can run to gigabytes."""
    if sys.version_info >= (3, 14):
        import zipfile

        from compression.zstd import ZstdError
    else:
        from backports.zstd import ZstdError, zipfile

    try:
        with zipfile.ZipFile(path) as archive:
            names = dict.fromkeys(archive.namelist())
            # A run that was cut short has only the journal.
            header = json.loads(archive.read("header.json" if "header.json" in names else "_journal/start.json"))
            whole = [name for name in names if name.startswith("samples/") and name.endswith(".json")]
            yield from (header | {"samples": [json.loads(archive.read(name))]} for name in whole)
            journal = [name for name in names if name.startswith("_journal/summaries/")]
            for name in [] if whole else ["summaries.json"] if "summaries.json" in names else journal:
                yield header | {"samples": json.loads(archive.read(name))}
            if "reductions.json" in names:
                header |= {"reductions": json.loads(archive.read("reductions.json"))}
            yield header
    except (zipfile.BadZipFile, zlib.error, ZstdError, EOFError) as error:
        raise ValueError(error) from None


def _sample(task: str, id: object, sample: Document) -> ScoredSample:
    scores: dict[str, object] = {}
    # An error or an invalidated sample says nothing about the model.
    is_void = sample.get("error") or sample.get("invalidation")
    for scorer, score in () if is_void else (sample.get("scores") or {}).items():
        value = score["value"]
        named = {f"{scorer}.{key}": value[key] for key in value} if isinstance(value, dict) else {scorer: value}
        scores |= {name: _GRADES.get(str(value), value) for name, value in named.items()}
    labels, repeat = sample.get("metadata") or {}, sample.get("epoch", 1) - 1
    return ScoredSample(str(task), str(id), f"sample {id}", scores, labels, repeat)


def _reducer(name: str) -> Reducer | None:
    """Worked out anew, since the log's own reductions still count samples that were invalidated later."""
    kind, _, count = name.rpartition("_")
    if not count.isdigit():
        return _REDUCERS.get(name)
    k = int(count)

    def chance(tries: list[float], of_passes: bool) -> float:
        return comb(sum((score >= 1) == of_passes for score in tries), k) / comb(len(tries), k)

    by_kind: dict[str, Reducer] = {
        "at_least": lambda tries: float(sum(score >= 1 for score in tries) >= k),
        "pass_at": lambda tries: 1 - chance(tries, False) if len(tries) >= k else None,
        "pass_k": lambda tries: chance(tries, True) if len(tries) >= k else None,
    }
    return by_kind.get(kind)


def _reduced_by_inspect(path: Path, log: Document, reducer: str, samples: Sequence[ScoredSample]) -> list[ScoredSample]:
    """For a reducer of the user's own. A problem with an unscored epoch is unknown."""
    reductions = [found for found in log.get("reductions") or () if found.get("reducer") in (reducer, None)]
    if not reductions:
        raise BohmError(f"{path} reduces epochs by {reducer!r}, but lacks the result. Run `inspect score` on it.")
    unscored = {sample.problem for sample in samples if not sample.scores}
    problems, reduced = {sample.problem: sample for sample in samples}, []
    for found in reductions:
        for score in found["samples"]:
            if (id := str(score["sample_id"])) in problems:
                scores = {} if id in unscored else _sample("", id, {"scores": {found["scorer"]: score}}).scores
                reduced.append(replace(problems[id], repeat=0, scores=scores))
    return reduced


def _episode(run: Document, sample: Document, scored: ScoredSample, keeps_text: bool) -> LoggedEpisode:
    events = sample.get("events") or (sample.get("transcript") or {}).get("events")
    attachments, used = sample.get("attachments") or {}, sample.get("model_usage") or {}
    calls = list(_calls(events, (), attachments)) if events else logged_calls(sample.get("messages") or ())
    prompt, completion, cost = (total(usage.get(key) for usage in used.values()) for key in _USAGE)
    request = sample.get("input") if keeps_text else None
    return LoggedEpisode(
        id=sample.get("uuid") or content_id([run.get("task_id") or run.get("run_id"), scored.problem, scored.repeat]),
        calls=calls if keeps_text else [call._replace(arguments=None, result=None) for call in calls],
        driver=run["model"],
        benchmark=scored.benchmark,
        problem=scored.problem,
        repeat=scored.repeat,
        scores=scored.scores,
        record=scored.labels,
        text=request_text(request) if isinstance(request, list) else request,
        use=Use(prompt, completion, cost, sample.get("total_time")),
        time=instant(sample.get("started_at") or (events[0].get("timestamp") if events else None)),
    )


def _calls(events: Sequence[Document], agents: tuple[str, ...], attachments: Document) -> Iterator[LoggedCall]:
    """An agent is a span of that type, or in older logs a tool that holds events. What a scorer calls is left out."""
    within: dict[object, tuple[str, ...] | None] = {}
    for event in events:
        if event["event"] == "span_begin":
            above = None if event.get("type") in ("scorer", "scorers") else within.get(event.get("parent_id"), agents)
            is_agent = event.get("type") == "agent"
            within[event["id"]] = (*above, event["name"]) if above is not None and is_agent else above
        elif (path := within.get(event.get("span_id"), agents)) is not None:
            if event["event"] == "tool":
                if isinstance(result := event.get("result"), str):
                    result = attachments.get(result.removeprefix("attachment://"), result)
                error, time = bool(event.get("error") or event.get("failed")), instant(event.get("timestamp"))
                use = Use(latency=event.get("working_time"))
                yield LoggedCall(event["function"], path, error, event.get("arguments"), result, use, time)
            inner = (*path, event.get("agent") or event["function"]) if event["event"] == "tool" else path
            yield from _calls(event.get("events") or (), inner, attachments)


FORMAT = LogFormat("inspect", _recognises, _read, containers=["samples"])
