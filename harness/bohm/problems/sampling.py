"""Drawing problems."""

from collections.abc import Iterator
from importlib import import_module

from bohm.errors import BohmError, suggest
from bohm.identity import digest
from bohm.problems.benchmark import Benchmark, Catalogue, Problem
from bohm.problems.settings import BenchmarkSettings


def catalogue(settings: BenchmarkSettings) -> Catalogue:
    benchmark: Benchmark = import_module(f"bohm.problems.kinds.{settings.kind}").BENCHMARK
    return benchmark(settings)


def shuffled(settings: BenchmarkSettings, seed: int) -> Iterator[Problem]:
    """Every problem, lazily, in an order that the seed fixes. Adding rows never reorders those already there."""
    found = catalogue(settings)
    known = sorted(set(filter(None, found.contexts.values())))
    for context in (context for context in settings.only if context not in known):
        raise BohmError(f"only: no {settings.kind} problem has the context {context!r}. {suggest(context, known)}")
    ids = [id for id, context in found.contexts.items() if not settings.only or context in settings.only]
    return map(found.problem, sorted(ids, key=lambda id: digest(seed, id)))
