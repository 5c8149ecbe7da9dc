import csv

import pandas
import pytest

from bohm.analysis import replay
from bohm.errors import BohmError
from bohm.ingest.export import export_routes
from bohm.ingest.importing import import_files
from bohm.study.running import run
from scripted import menu_of, number_of, rows

ROUTES = (
    "SELECT * EXCLUDE (sequence, config_id, problem_key, answer_id, call_ids, origin) FROM routes ORDER BY route_id"
)
NAMES = ["=1+1", "'=x", "-5", "'-5", "@a", "a|b", "[1]", 'say "x", y', "two\nlines", "\x1b[31m<b>", "NULL", "007", "é"]


def attribution(db):
    fields = ("problems", "bohm", "shapley", "shapley_interval", "tau", "top_pick", "top_is_best", "simulated")
    return [{field: cell[field] for field in fields} for cell in replay(db, seeds=20).to_json()["cells"]]


def test_export_then_import_gives_the_same_routes_and_replay(study, server, db, tmp_path):
    server.script = lambda body, _: "no idea" if len(menu_of(body)) == 3 and number_of(body) % 2 else None
    run(study(tools="abcd", problems=6, coalitions="decisive", read_back=True), db)
    assert {("skipped",), ("invalid",)} < set(rows(db, "SELECT status FROM routes"))
    routes = rows(db, ROUTES)
    for name in ("r.csv", "r.tsv.gz", "r.jsonl"):
        assert export_routes(db, tmp_path / name).routes == 6 * 16
        import_files(tmp_path / name, copy := tmp_path / f"{name}.duckdb")
        assert rows(copy, ROUTES) == routes
    assert attribution(tmp_path / "r.csv.duckdb") == attribution(db)
    assert "Say its number" not in (tmp_path / "r.csv").read_text()
    assert import_files(tmp_path / "r.csv", db).new == 0
    assert import_files(tmp_path / "r.csv", db, study="copy").new == 6 * 16


def test_csv_holds_no_formula_and_still_round_trips_any_name(db, tmp_path):
    columns = dict.fromkeys(("driver", "benchmark", "problem", "context", "route_id", "status", "tool"), NAMES)
    menus = [[name, "other"] for name in NAMES]
    import_files(pandas.DataFrame(columns | {"menu": menus, "passed": True, "simulated": True}), db)
    assert sorted(rows(db, "SELECT tool, menu FROM routes")) == sorted(zip(NAMES, menus, strict=True))
    export_routes(db, tmp_path / "r.csv")
    with (tmp_path / "r.csv").open(encoding="utf-8", newline="") as file:
        assert {cell for row in csv.reader(file) for cell in row if cell.startswith(tuple("=+-@"))} == {"-5"}
    import_files(tmp_path / "r.csv", tmp_path / "copy.duckdb")
    assert rows(tmp_path / "copy.duckdb", ROUTES) == rows(db, ROUTES)


def test_export_keeps_the_logged_order_and_writes_only_what_is_asked(cli, db, tmp_path):
    import_files(pandas.DataFrame({"study": list("xyxx"), "problem": list("9152"), "tool": "a", "passed": 1}), db)
    cli("export", db, "-o", "new/r.csv", "--study", "x")
    assert pandas.read_csv(tmp_path / "new" / "r.csv").problem.tolist() == [9, 5, 2]
    with pytest.raises(BohmError, match="no study 'z'"):
        export_routes(db, tmp_path / "r.csv", study="z")
    with pytest.raises(BohmError, match="End its name in"):
        export_routes(db, db)


def test_export_keeps_repeats_scores_propensities_and_steps(db, tmp_path):
    import_files([{"problem": 1, "tool": "a", "score": score, "propensity": 0.1} for score in (0.3, 1, None)], db)
    calls = [("1", "lead", "=a", ""), ("1", "lead|helper", "=a", "timeout"), ("2", "", "", "")]
    steps = [dict(zip(("episode", "agent", "tool", "error"), call, strict=True), cost=0.1) for call in calls]
    alone = {"problem": 1, "kind": "subset", "menu": [], "tool": None, "passed": 1, "steps": []}
    import_files([alone], db, driver="alone")
    import_files(steps, db, driver="bot", outcomes=[{"id": 1, "score": 0.5}])
    queries = ROUTES, "FROM steps ORDER BY ALL", "SELECT is_agent, hierarchy FROM cell_settings ORDER BY driver"
    expected = [rows(db, query) for query in queries]
    for name in ("r.csv", "r.parquet"):
        export_routes(db, tmp_path / name)
        import_files(tmp_path / name, copy := tmp_path / f"{name}.duckdb")
        assert [rows(copy, query) for query in queries] == expected
    assert import_files(tmp_path / "r.csv", db).new == 0


def test_export_replaces_only_its_own_file_unless_forced_and_never_a_database(db, tmp_path):
    (source := tmp_path / "log.csv").write_text(log := "tool,passed,note\na,1,keep me\n")
    import_files(source, db)
    with pytest.raises(BohmError, match="--force"):
        export_routes(db, source)
    assert source.read_text() == log
    assert export_routes(db, source, force=True).routes == export_routes(db, source).routes == 1
    with pytest.raises(BohmError, match="or a database"):
        export_routes(disguised := db.rename(tmp_path / "db.csv"), disguised, force=True)
