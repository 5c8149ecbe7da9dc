"""Drawing problems."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from importlib import import_module

from bohm.errors import BohmError, suggest
from bohm.identity import digest
from bohm.problems.benchmark import Catalogue, Problem
from bohm.problems.settings import BenchmarkSettings

Ids = Mapping[str, str]  # each id under which a statement is stored → the id that it first had


def catalogue(settings: BenchmarkSettings) -> Catalogue:
    found: Catalogue = import_module(f"bohm.problems.kinds.{settings.kind}").BENCHMARK(settings)
    return found


def shuffled(settings: BenchmarkSettings, seed: int) -> Iterator[Problem]:
    """Every problem, lazily, in an order that the seed fixes. Adding rows never reorders those already there."""
    return (problem for _, problem in with_first_ids(settings, seed, {}))


def with_first_ids(settings: BenchmarkSettings, seed: int, stored: Mapping[str, Ids]) -> Iterator[tuple[str, Problem]]:
    """As `shuffled`, but a statement that is `stored` keeps the id that it first had, and so its place in the order."""
    found = catalogue(settings)
    known = sorted(set(filter(None, found.contexts.values())))
    for context in (context for context in settings.only if context not in known):
        raise BohmError(f"only: no {settings.kind} problem has the context {context!r}. {suggest(context, known)}")
    first = _first_ids(found, stored)
    ids = [id for id, context in found.contexts.items() if not settings.only or context in settings.only]
    ids.sort(key=lambda id: digest(seed, first.get(id, id)))
    return ((first.get(id, id), found.problem(id)) for id in ids)


def _first_ids(found: Catalogue, stored: Mapping[str, Ids]) -> dict[str, str]:
    """By the id that it has now, the first id of each problem that has moved, or has had its own id taken by one."""

    @cache
    def statement(id: str) -> str | None:
        with suppress(BohmError):  # a bad row is refused only when it is drawn
            return found.problem(id).statement if id in found.contexts else None
        return None

    # Most runs find every problem where it was, and need not read the others.
    places = {id: None for ids in stored.values() for id in ids if statement(id) in stored}
    if stored.keys() - set(map(statement, places)):
        places = {id: None for id in found.contexts if statement(id) in stored}
    first = {id: (ids := stored[statement(id) or ""]).get(id) or min(ids.values()) for id in places}
    taken = set(first.values())
    displaced = [id for id in found.contexts if id in taken and id not in first]
    vacated = [id for id in first if id not in taken]
    return first | dict(zip(displaced, vacated, strict=False))
