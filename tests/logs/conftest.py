from dataclasses import replace
from importlib import import_module
from itertools import count
from pathlib import Path

import numpy as np
import pandas
import pytest

from bohm.analysis.logs.reading import LogReader, read_log
from bohm.analysis.stored.evidence import gather
from bohm.analysis.stored.loading import load
from bohm.analysis.stored.selection import Selection
from bohm.analysis.stored.traces import Routes
from bohm.analysis.stored.trees import Tree
from bohm.ingest.importing import import_files
from bohm.store.access import reading


@pytest.fixture
def imported(tmp_path):
    """Imports rows, or a file, into a new database."""
    numbers = count()

    def store(rows, **options):
        db = tmp_path / f"log{next(numbers)}.duckdb"
        import_files(rows if isinstance(rows, Path) else pandas.DataFrame(rows), db, **options)
        return db

    return store


@pytest.fixture
def read(imported):
    """What a log of one cell shows, without the paper's replay."""

    def findings(rows, **options):
        with reading(imported(rows, **options)) as connection:
            [trace] = load(connection, Selection())
        return read_log(gather(trace))

    return findings


@pytest.fixture(scope="session")
def tally():
    """Rows from (tool, context, passes, routes), with any other columns as functions of the tool."""

    def rows(*counts, **columns):
        return [
            {"tool": tool, "context": context, "passed": int(route < passes)}
            | {name: value(tool) for name, value in columns.items()}
            for tool, context, passes, routes in counts
            for route in range(routes)
        ]

    return rows


@pytest.fixture(scope="session")
def confounded(tally):
    """`big` is better on both kinds of request, but got the hard ones."""
    counts = (
        ("big", "easy", 98, 100),
        ("big", "hard", 450, 900),
        ("small", "easy", 810, 900),
        ("small", "hard", 20, 100),
    )
    return tally(*counts, cost={"big": 0.01, "small": 0.001}.get, latency={"big": 2.0, "small": 0.5}.get)


@pytest.fixture(scope="session")
def confounded_db(confounded, tmp_path_factory):
    import_files(pandas.DataFrame(confounded), db := tmp_path_factory.mktemp("logs") / "confounded.duckdb")
    return db


@pytest.fixture
def made_up(monkeypatch):
    """The simulated logs of the benchmarks."""
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return import_module("made_up_logs")


@pytest.fixture
def calibration(made_up):
    """The script that measures coverage and false alarms."""
    return import_module("log_calibration")


@pytest.fixture
def shown(made_up):
    """What a flat log of picks shows, with no database between, which is much quicker."""

    def findings(rows):
        log = pandas.DataFrame(rows)
        log = log if "problem" in log else log.assign(problem=range(len(log)))
        log = log.reindex(columns=["problem", "tool", "context", "passed", "propensity", "time"]).sort_values("problem")
        (problem, _), (tool, tools), (context, contexts) = (
            pandas.factorize(log[name].astype(object).fillna("(none)"), sort=True)
            for name in ("problem", "tool", "context")
        )
        time = (pandas.to_datetime(log.time) - pandas.Timestamp(0)).dt.total_seconds()
        numbers = {"score": log.passed, "propensity": log.propensity, "time": time}
        columns = {name: values.to_numpy(float) for name, values in numbers.items()}
        routes = Routes.of(
            problem, route=np.arange(len(log)), deployed=tool >= 0, tool=tool, context=context, **columns
        )
        trace = replace(made_up.trace(routes, len(tools)), tree=Tree.flat(tools), context_names=tuple(contexts))
        return LogReader(trace).findings()

    return findings
