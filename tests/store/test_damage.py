"""Races, full disks and damaged files cost no row, and are explained."""

import resource
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bohm
from bohm.records import Route, Screening
from bohm.store import access, schema
from bohm.store.database import create
from bohm.store.journal import journalling
from bohm.store.segments import encode, journal_folder, load
from bohm.tables.sql import scratch
from scripted import rows


def log(folder, name, count=3):
    (path := folder / f"{name}.csv").write_text("driver,tool,passed\n" + f"{name},a,1\n" * count)
    return path


def limited(size):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


def test_commands_that_race_to_make_one_database_all_store_their_rows(cli, db, tmp_path):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: cli("import", log(tmp_path, name), "--db", db), "xyz"))
    assert rows(db, "SELECT driver, count(*) FROM routes GROUP BY 1 ORDER BY 1") == [("x", 3), ("y", 3), ("z", 3)]


def test_threads_of_one_program_take_turns_too(db, tmp_path):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: bohm.import_files(log(tmp_path, name), db), "xyz"))
    assert rows(db, "SELECT count(*) FROM routes") == [(9,)]


def test_import_with_no_room_is_all_or_nothing_and_says_so(cli, db, tmp_path):
    assert "disk space" in cli("import", log(tmp_path, "x"), "--db", db, code=1, **limited(100_000)).stderr
    assert not list(tmp_path.glob("*trace*"))
    bohm.import_files(log(tmp_path, "x"), db)
    before = db.read_bytes()
    assert "disk space" in cli("import", log(tmp_path, "y"), "--db", db, code=1, **limited(100_000)).stderr
    assert "disk space" in cli("replay", db, "--save", "kept", code=1, **limited(100_000)).stderr
    assert db.read_bytes() == before


def test_rows_that_only_fit_beside_the_file_are_said_to_wait_there(cli, db, tmp_path):
    create(db)
    said = cli("import", log(tmp_path, "x"), "--db", db, **limited(db.stat().st_size)).stderr
    assert f"wait in {db}.wal" in said and rows(db, "SELECT count(*) FROM routes") == [(3,)]


@pytest.mark.parametrize("share", [0.001, 0.3, 0.7])
def test_truncated_database_is_named_as_damaged_and_left_as_it_is(demo_db, db, share):
    db.write_bytes(kept := demo_db.read_bytes()[: int(share * demo_db.stat().st_size)])
    for use in (bohm.replay, lambda db: bohm.query(db, "FROM calls, (FROM routes LIMIT 1)")):
        with pytest.raises(bohm.BohmError, match="damaged"):
            use(db)
    assert db.read_bytes() == kept


def test_unsound_lines_of_a_journal_are_set_aside_and_the_rest_is_kept(db, caplog):
    create(db)
    good = [encode(Screening(problem_key=key, environment="e")) for key in "ab"]
    route = encode(Route(route_id="r", config_id="c", problem="p", kind="deployed", sequence=0, menu=None))
    unsound = [
        b"junk\n",
        b"\xff\t\xff\n",
        b"no_such_table\t{}\n",
        good[0].replace(b"{", b'{"surprise":1,'),
        route.replace(b'"passed":null', b'"passed":0.3'),
    ]
    journal_folder(db).mkdir()
    (journal_folder(db) / "1-a.rows").write_bytes(b"".join([good[0], *unsound, bytes(99), good[1]]))
    assert rows(db, "SELECT problem_key FROM screen_log ORDER BY 1") == [("a",), ("b",)]
    assert Path(f"{db}.damaged").read_bytes() == b"".join(unsound) and "5 damaged lines" in caplog.text
    assert not journal_folder(db).exists()


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    with scratch() as connection:
        schema.add_tables(connection, [])
        yield connection, tmp_path_factory.mktemp("fuzz") / "1.rows"


@given(st.integers(0, 400), st.integers(0, 8), st.binary(max_size=8) | st.sampled_from([b"9" * 30, b"'", b"\\u0000"]))
def test_any_damage_to_a_line_is_survived(tables, place, length, junk):
    connection, segment = tables
    line = encode(Route(route_id="r", config_id="c", problem="p", kind="subset", sequence=0, menu=["a"]))
    segment.write_bytes(line[:place] + junk + line[place + length :] + b"\n" + line)
    connection.execute("DELETE FROM route_log")
    load(connection, segment)
    assert connection.execute("FROM route_log WHERE route_id = 'r' AND menu = ['a']").fetchall()


def test_copy_without_its_journal_says_that_it_is_behind(db, tmp_path, caplog):
    with journalling(db):
        subprocess.run(["cp", db, copy := tmp_path / "copy.duckdb"], check=True)
    rows(db, "FROM routes")
    assert not caplog.text
    rows(copy, "FROM routes")
    assert "may be behind" in caplog.text


def test_query_during_a_run_sees_the_journal_and_copies_nothing(db, monkeypatch):
    monkeypatch.delattr(access, "_snapshot")
    with journalling(db):
        (journal_folder(db) / "9-a.rows").write_bytes(encode(Screening(problem_key="a", environment="e")))
        assert bohm.query(db, "SELECT problem_key FROM screen_log").rows == [("a",)]
        assert ("screen_log", "table") in [row[:2] for row in bohm.query(db).rows]


def test_read_only_database_is_read_with_its_journal_and_never_written(db, tmp_path):
    create(db)
    journal_folder(db).mkdir()
    (journal_folder(db) / "1-a.rows").write_bytes(encode(Screening(problem_key="a", environment="e")))
    db.chmod(0o444)
    before = db.read_bytes()
    assert rows(db, "SELECT problem_key FROM screen_log") == [("a",)]
    with pytest.raises(bohm.BohmError, match="read-only"):
        bohm.import_files(log(tmp_path, "x"), db)
    assert db.read_bytes() == before


def test_views_in_the_file_follow_the_code(db):
    create(db)
    with duckdb.connect(db) as connection:
        connection.execute("CREATE OR REPLACE VIEW routes AS SELECT 1; UPDATE trace_format SET views = 'earlier'")
    assert rows(db, "SELECT route_id FROM routes") == []
    with access.writing(db):
        pass
    with duckdb.connect(db) as connection:
        assert connection.execute("SELECT route_id FROM routes").fetchall() == []
