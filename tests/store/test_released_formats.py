"""A database of each released format opens whole, and its replies are still found."""

import gzip
from pathlib import Path

import pytest

import bohm
from bohm.store.database import create
from bohm.store.schema import FORMAT_VERSION
from scripted import rows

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


def test_schema_changes_only_with_the_format_version(released, tmp_path):
    create(fresh := tmp_path / "fresh.duckdb")
    columns = """SELECT table_name, column_name, data_type FROM duckdb_columns()
                 WHERE database_name = current_database() AND NOT internal ORDER BY ALL"""
    assert FORMAT_VERSION > 1 or rows(fresh, columns) == rows(released, columns)
