"""Nothing paid for is lost: to a kill, a full disk, or another program on the file."""

import asyncio
import resource
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import duckdb
import pytest

from bohm import replay
from bohm.errors import BohmError
from bohm.records import Screening
from bohm.simulated.server import serving
from bohm.store.access import writing
from bohm.store.database import create
from bohm.store.segments import encode, journal_folder
from bohm.study.running import run
from scripted import Server, make_study, results, rows, write_toml

CALLS = 12 * 8


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    with serving(Server().handle) as url:
        assert run(make_study(folder, url, problems=12), folder / "trace.duckdb").calls == CALLS
    return results(folder / "trace.duckdb")


@pytest.fixture
def unbroken(study, tmp_path, expected):
    """A study's file, and the results of running it in one go."""
    return write_toml(tmp_path / "trace.toml", study(problems=12, endpoint={"concurrency": 4})), expected


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextmanager
def held_after(server, calls):
    """The server answers this many calls, and then keeps the rest waiting."""

    async def script(*_):
        number = len(server.bodies)
        while server.script and number > calls:
            await asyncio.sleep(0.01)

    server.script = script
    try:
        yield lambda: wait_until(lambda: len(server.bodies) > calls)
    finally:
        server.script = None


def start(path, **options):
    return subprocess.Popen(
        [sys.executable, "-m", "bohm", "run", path],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def stored_calls(db):
    return rows(db, "SELECT count(*) FROM calls")[0][0]


def test_killed_run_is_readable_and_carries_on_without_paying_twice(unbroken, server, db):
    path, expected = unbroken
    with held_after(server, 40) as reached, start(path) as process:
        reached()
        wait_until(lambda: stored_calls(db) == 40)
        process.kill()
    assert stored_calls(db) == 40
    assert run(path).calls == CALLS - 40
    assert results(db) == expected and not journal_folder(db).exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_interrupt_waits_for_the_replies_on_their_way(unbroken, server, db, number):
    path, expected = unbroken
    with start(path) as process:
        with held_after(server, 40) as reached:
            reached()
            process.send_signal(number)
            assert "Waiting" in process.stderr.readline()
        assert "Traceback" not in process.stderr.read() and process.wait() == 130
    assert run(path).complete and len(server.bodies) == CALLS and results(db) == expected


def test_full_disk_stops_the_run_and_loses_nothing(unbroken, server, db):
    path, expected = unbroken
    create(db)
    with start(path, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))) as process:
        message = process.stderr.read()
    assert process.returncode == 1 and "Free some disk space" in message and "Traceback" not in message
    assert run(path).complete and len(server.bodies) == CALLS and results(db) == expected


def test_second_run_is_refused_while_readers_are_answered(unbroken, server, db, cli, monkeypatch):
    monkeypatch.setattr("bohm.store.journal.PATIENCE_SECONDS", 0.1)
    path, expected = unbroken
    with ThreadPoolExecutor() as pool:
        with held_after(server, 40) as reached:
            running = pool.submit(run, path)
            reached()
            wait_until(lambda: stored_calls(db) == 40)
            with pytest.raises(BohmError, match="Another `bohm run`"):
                run(path)
            assert cli("query", db, "SELECT count(*) n FROM calls", "--format", "csv").stdout.split() == ["n", "40"]
            assert replay(db, seeds=2).cells
        assert running.result().complete
    assert results(db) == expected


@pytest.mark.parametrize("read_only", [True, False])
def test_notebook_that_holds_the_file_costs_no_reply_and_keeps_its_lock(unbroken, server, db, read_only, monkeypatch):
    monkeypatch.setattr("bohm.store.journal.PATIENCE_SECONDS", 0.1)
    path, expected = unbroken
    create(db)
    with duckdb.connect(db, read_only=read_only):
        assert run(path).complete and results(db) == expected and journal_folder(db).exists()
        other = subprocess.run(
            [sys.executable, "-c", f"import duckdb; duckdb.connect({str(db)!r})"], capture_output=True
        )
        assert b"lock" in other.stderr
    assert run(path).calls == 0 and results(db) == expected and not journal_folder(db).exists()


def test_torn_line_is_dropped_and_a_segment_is_folded_once(study, db):
    create(db)
    (folder := journal_folder(db)).mkdir()
    line = encode(Screening(problem_key="kept", environment="e\n\t\x00"))
    for _ in range(2):  # as after a kill between the commit and the segment's removal
        folder.mkdir(exist_ok=True)
        (folder / "1-a.rows").write_bytes(line + line[:-9])
        assert rows(db, "SELECT environment FROM screen_log WHERE problem_key = 'kept'") == [("e\n\t\x00",)]
        run(study(tools="a", problems=1), db)
    assert rows(db, "SELECT count(*) FROM screen_log WHERE problem_key = 'kept'") == [(1,)]


@pytest.mark.parametrize("kind", ["newer", "foreign", "text"])
def test_file_that_is_not_ours_to_write_is_refused_and_left_untouched(study, server, db, kind):
    if kind == "newer":
        with writing(db) as connection:
            connection.execute("UPDATE trace_format SET version = version + 1")
    elif kind == "foreign":
        duckdb.connect(db).execute("CREATE TABLE mine (a INT)").close()
    else:
        db.write_text("tool,passed\n")
    before = db.read_bytes()
    expected = {"newer": "Upgrade bohm", "foreign": "not a bohm trace", "text": "cannot be opened"}[kind]
    for use in (lambda: run(study(), db), lambda: rows(db, "FROM routes"), lambda: writing(db).__enter__()):
        with pytest.raises(BohmError, match=expected):
            use()
    assert db.read_bytes() == before and not server.bodies and not journal_folder(db).exists()
