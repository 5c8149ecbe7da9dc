"""A database of each released format opens whole, and its replies are still found."""

import gzip
import json
import os
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import duckdb
import pytest

import bohm
from bohm.records import RECORDS
from bohm.store.access import writing
from bohm.store.segments import journal_folder, pending
from scripted import results, rows

FORMAT_1 = Path(__file__).with_name("format_1")
ROW_COUNTS = {
    "answer_log": 9,
    "attempt_log": 1,
    "call_log": 63,
    "cell_log": 10,
    "estimate_log": 9,
    "failure_log": 1,
    "import_log": 1,
    "outcome_log": 2,
    "price_log": 18,
    "problem_log": 3,
    "replay_log": 1,
    "route_log": 103,
    "runs": 3,
    "screen_log": 3,
    "verdict_log": 18,
}


@pytest.fixture
def released(db):
    db.write_bytes(gzip.decompress((FORMAT_1 / "trace.duckdb.gz").read_bytes()))
    return db


def test_format_1_opens_whole_and_gives_the_same_results(released, tmp_path):
    assert {table: rows(released, f"SELECT count(*) FROM {table}")[0][0] for table in ROW_COUNTS} == ROW_COUNTS
    routes = "SELECT study, count(*), count(*) FILTER (passed) FROM routes GROUP BY 1 ORDER BY 1"
    assert rows(released, routes) == [("fixture", 72, 58), ("log", 4, 3)]
    assert bohm.replay(released, "fixture").cell("one").shapley == pytest.approx({"a": 0.5, "b": 0.5, "d": 0})
    bohm.write_report(released, tmp_path / "report.html")
    assert "fixture" in (tmp_path / "report.html").read_text()


def test_study_of_format_1_is_not_paid_for_again(released):
    assert bohm.run(FORMAT_1 / "study.toml", released, offline=True).complete


@pytest.fixture
def with_journal(db):
    """Two of its six problems are in the file, and the rest wait beside it. Its tool c never marks its answers."""
    db.write_bytes(unpacked("trace.duckdb"))
    journal_folder(db).mkdir()
    (journal_folder(db) / "1-a.rows").write_bytes(unpacked("journal.rows"))
    return db


def unpacked(name):
    return gzip.decompress((FORMAT_1 / "with_journal" / f"{name}.gz").read_bytes())


def rounded(values):
    return json.loads(json.dumps(values), parse_float=lambda number: round(float(number), 9))


def assert_as_released(db):
    expected = json.loads(unpacked("expected.json"))
    for view, old_rows in expected["views"].items():
        columns = ", ".join(f'"{column}"' for column in old_rows[0])
        found = bohm.query(db, f"SELECT {columns} FROM {view} ORDER BY ALL").to_json()
        assert rounded(found) == rounded(old_rows), view
    cell = bohm.replay(db).to_json()["cells"][0]
    assert rounded({field: cell[field] for field in expected["replay"]}) == rounded(expected["replay"])


@pytest.fixture
def its_study(study):
    return study(problems=6, read_back=True, endpoint={"same_as": "http://127.0.0.1/released"})


def test_reading_format_1_with_its_journal_gives_what_the_release_gave_and_changes_nothing(with_journal):
    assert_as_released(with_journal)
    assert with_journal.read_bytes() == unpacked("trace.duckdb") and len(pending(with_journal)) == 1


def test_migration_keeps_every_row_and_the_study_makes_no_call(with_journal, its_study, server):
    before = results(with_journal)
    with writing(with_journal):
        pass
    assert rows(with_journal, "SELECT version FROM trace_format") == [(2,)] and not pending(with_journal)
    assert_as_released(with_journal)
    assert bohm.plan(its_study, with_journal).calls == 0
    assert bohm.run(its_study, with_journal).complete and not server.bodies
    assert results(with_journal) == before


def test_format_1_is_a_source_for_import(with_journal, tmp_path):
    bohm.import_files(with_journal, merged := tmp_path / "merged.duckdb")
    assert results(merged) == results(with_journal) and with_journal.read_bytes() == unpacked("trace.duckdb")


def test_outage_that_format_1_stored_as_a_reply_is_asked_again_once(with_journal, its_study, server):
    nothing = '{"choices": [{"message": {"content": null}, "finish_reason": null}]}'
    with writing(with_journal) as connection:
        connection.execute("UPDATE call_log SET reply = ? WHERE actor = 'a'", [nothing])
    assert bohm.run(its_study, with_journal).calls == 6 == len(server.take())
    assert bohm.run(its_study | {"coalitions": "decisive"}, with_journal).calls == 0


def test_kill_during_migration_leaves_format_1_whole(with_journal):
    code = f"""if True:
        import os
        from bohm.store import access, schema
        schema._views = lambda: os.kill(os.getpid(), 9)
        access.writing({str(with_journal)!r}).__enter__()"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == -9
    assert rows(with_journal, "SELECT version FROM trace_format") == [(1,)]
    assert rows(with_journal, "SELECT count(*) FROM routes") == [(6 * 8,)]


def test_migrated_and_new_files_have_one_schema_that_holds_every_record_and_released_column(released, tmp_path):
    def columns(path):
        with duckdb.connect(path, read_only=True) as connection:
            return set(
                connection.execute(
                    "SELECT table_name, column_name, data_type FROM information_schema.columns"
                ).fetchall()
            )

    old = columns(released)
    for path in (released, fresh := tmp_path / "fresh.duckdb"):
        with writing(path):
            pass
    assert columns(released) == columns(fresh)
    names = {(table, column) for table, column, _ in columns(fresh)}
    assert {(table, column) for table, column, _ in old} <= names
    assert {(table, field.name) for table, record in RECORDS.items() for field in fields(record)} <= names


def test_duckdb_1_reads_every_view(released):
    old = Path(sys.prefix, "duckdb-1")
    if not old.is_dir():
        pytest.skip("`make test` installs DuckDB 1.x beside the current one")
    with writing(released) as connection:
        views = [
            view for (view,) in connection.execute("SELECT view_name FROM duckdb_views WHERE NOT internal").fetchall()
        ]
        counts = [len(connection.execute(f"FROM {view}").fetchall()) for view in views]
    code = """if True:
        import duckdb, sys
        connection = duckdb.connect(sys.argv[1], read_only=True)
        connection.execute("SET enable_progress_bar = false")
        print(duckdb.__version__[0], *(len(connection.execute(f"FROM {view}").fetchall()) for view in sys.argv[2:]))"""
    environment = os.environ | {"PYTHONPATH": str(old)}
    done = subprocess.run(
        [sys.executable, "-c", code, released, *views], env=environment, capture_output=True, text=True
    )
    assert done.stdout.split() == ["1", *map(str, counts)] and "saved_tools" in views, done.stderr
