import json

import pandas
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bohm.errors import BohmError
from bohm.ingest.importing import import_files
from bohm.study.running import run
from scripted import rows

PLAIN = "tool,passed\na,1\na,1\nb,0\n"
WITH_PROBLEMS = "problem,tool,passed\n1,a,1\n1,a,1\n2,b,0\n"


@pytest.fixture
def add(tmp_path, db):
    def write_and_import(text, name="log.csv", **options):
        (tmp_path / name).write_text(text, "utf-8")
        return import_files(tmp_path / name, db, **options).new

    return write_and_import


def logged(db, columns="tool, passed"):
    return rows(db, f"SELECT {columns} FROM routes ORDER BY sequence")


def test_a_plain_log_is_one_deployed_cell_with_a_problem_for_each_row(add, db):
    assert add(PLAIN + "b,\n,0\n") == 5
    assert logged(db, "kind, tool, passed, status") == [
        ("deployed", "a", True, "passed"),
        ("deployed", "a", True, "passed"),
        ("deployed", "b", False, "wrong"),
        ("deployed", "b", None, "unknown"),
        ("deployed", None, False, "invalid"),
    ]
    assert rows(db, "SELECT planned, problems, pass_rate, invalid FROM cells") == [(5, 4, 0.5, 1)]


@pytest.mark.parametrize(("log", "more"), [(PLAIN, "a,1\n"), (WITH_PROBLEMS, "1,a,1\n")])
def test_a_log_adds_nothing_twice_and_only_its_new_rows_once_grown(add, db, log, more):
    assert (add(log), add(log), add(log, "copy.csv"), add(log + more, "grown.csv"), add(log)) == (3, 0, 0, 1, 0)
    assert logged(db) == [("a", True), ("a", True), ("b", False), ("a", True)]


def test_the_same_log_in_another_format_adds_nothing(add, db):
    add(PLAIN)
    assert import_files(pandas.DataFrame({"Tool": list("aab"), "success": ["PASS", "yes", "no"]}), db).new == 0


def test_two_days_of_bare_rows_are_both_kept_although_their_rows_are_alike(add, db):
    assert add(PLAIN, "monday.csv") + add("tool,passed\na,1\nb,0\nb,0\na,1\n", "tuesday.csv") == 7
    assert add(PLAIN + "b,1\n", "monday.csv") == 1
    assert rows(db, "SELECT count(*), count(DISTINCT problem), count(DISTINCT route_id) FROM routes") == [(8, 8, 8)]


def test_logs_with_times_may_overlap_but_dates_alone_do_not_tell_routes_apart(add):
    def log(days, hour=""):
        return "time,tool,passed\n" + "".join(f"2026-01-0{day}{hour},a,1\n" for day in days)

    assert add(log("12345", " 10:30")) + add(log("4567", " 10:30")) == 7
    assert add(log("12"), driver="daily") + add(log("33"), driver="daily") == 4
    with pytest.raises(BohmError, match="no hour to tell routes apart"):
        add(log("34"), driver="daily")


@pytest.mark.parametrize("log", [PLAIN, WITH_PROBLEMS])
def test_an_edited_log_is_refused_unless_it_is_said_to_be_new(add, db, log):
    add(log)
    with pytest.raises(BohmError, match="--append"):
        add(edited := log.replace("b,0", "b,1"))
    assert (add(edited, append=True), add(edited, append=True), add(edited), len(logged(db))) == (3, 0, 0, 6)


def test_a_logs_own_ids_are_kept_and_stand_for_one_route_of_a_cell(add, db):
    log = "route_id,tool,passed\n1,a,1\n2,a,1\n"
    assert (add(log), add(log, driver="other"), add("route_id,tool,passed\n2,a,1\n3,b,0\n")) == (2, 2, 1)
    with pytest.raises(BohmError, match="line 3: route '2' is stored with another"):
        add(log.replace("2,a,1", "2,a,0"))
    with pytest.raises(BohmError, match="line 4: an earlier row has the route_id '1'"):
        add(log + "1,a,1\n")


@settings(max_examples=5)
@given(st.lists(st.tuples(st.sampled_from("ab"), st.booleans()), min_size=2, max_size=8), st.integers(1, 7))
def test_a_log_imported_as_it_grows_equals_the_log_imported_whole(tmp_path_factory, routes, cut):
    frame, folder = pandas.DataFrame(routes, columns=["tool", "passed"]), tmp_path_factory.mktemp("grown")
    import_files([frame[:cut], frame], folder / "db")
    expected = [(f"router#{number}", *route) for number, route in enumerate(routes, 1)]
    assert logged(folder / "db", "problem, tool, passed") == expected


def test_own_column_names_nested_fields_and_a_threshold_are_given_by_flags(cli, tmp_path, db):
    lines = [{"chosen": "a", "judge": {"score": 0.8}, "time": "noon"}, {"chosen": "b", "judge": {"score": 0.2}}]
    (tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, lines)))
    command = ["import", "log.jsonl", "--db", db, "--column", "tool=chosen", "--column", "passed=judge.score"]
    assert "line 1: judge.score is '0.8'" in cli(*command, "--column", "time=", code=1).stderr
    done = cli(*command, "--column", "time=", "--threshold", 0.5, "--driver", "prod", "--format", "json")
    assert json.loads(done.stdout)["new"] == 2
    assert logged(db, "driver, tool, passed") == [("prod", "a", True), ("prod", "b", False)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tool,passed\na,1\nb,maybe\n", "line 3: passed is 'maybe'"),
        ("tool,passed\na,1\n,1\n", "line 3: the route passed, but names no tool"),
        ("tool,passed\n,-\na,1\n", "line 2: the row has no tool"),
        ("tool,passed\na,\n", "has no outcome"),
        ("tool,passed\n,0\n", "names no tool"),
        ("tool,passed\nab,1\nab,1\nAb,1\n", "line 4: tool is 'Ab'"),
        ("tool,passd\na,1\n", "Did you mean 'passd'"),
        ("model,passed\na,1\n", "--column tool=NAME"),
        ("pick,ok\na,1\na,0\n", "--column tool=NAME"),
        ("tool,passed,kind\na,1,live\n", "line 2: kind is 'live'"),
        ("tool,passed,kind,problem\na,1,subset,1\n", "line 2: a subset route needs the menu"),
        ("tool,passed,kind,menu\na,1,subset,a\n", "line 2: a subset route needs a problem"),
        ("tool,passed,menu\na,1,a|b\nc,1,a|b\n", "line 3: the tool is not on the menu"),
        ("tool,passed,menu\na,1,a|a\n", "line 2: menu is 'a|a'"),
        ("tool,passed,time\na,1,01/02/2026\n", "line 2: time is .*--column time="),
        ("tool,passed,cost\na,1,-2\n", "line 2: cost is '-2'"),
        ("tool,passed,driver\na,1,d\na,1,\n", "line 3: driver is empty"),
        ("tool,passed,hierarchy\na,1,top\n", "line 2: hierarchy is 'top'"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_imported(tmp_path, db, text, message):
    (tmp_path / "good.csv").write_text(PLAIN)
    (tmp_path / "bad.csv").write_text(text)
    with pytest.raises(BohmError, match=message):
        import_files([tmp_path / "good.csv", tmp_path / "bad.csv"], db)
    assert not db.exists()


def test_a_conflict_with_stored_rows_undoes_the_files_before_it(add, tmp_path, db):
    add(WITH_PROBLEMS)
    (tmp_path / "other.csv").write_text("driver,tool,passed\nd,a,1\n")
    (tmp_path / "log.csv").write_text(WITH_PROBLEMS.replace("b,0", "b,1"))
    with pytest.raises(BohmError, match="line 4 differs"):
        import_files([tmp_path / "other.csv", tmp_path / "log.csv"], db)
    assert rows(db, "SELECT driver, routes FROM cells") == [("router", 3)]


def test_a_missing_tool_is_a_skip_only_where_no_pick_could_matter(add, db):
    menus = ["1,a,a,1", "1,b,b,1", "1,a|b,,1", "2,a,a,0", "2,b,b,0", "2,a|b,,0", "3,a,a,1", "3,b,b,0", "3,a | b,,0"]
    add("kind,problem,menu,tool,passed\n" + "".join(f"Subset,{row}\n" for row in menus))
    unpicked = rows(db, "SELECT menu, status FROM routes WHERE tool IS NULL ORDER BY problem")
    assert unpicked == [(["a", "b"], "skipped"), (["a", "b"], "skipped"), (["a", "b"], "invalid")]


def test_a_hierarchy_stays_with_its_cell_and_must_hold_every_tool(add, db):
    with pytest.raises(BohmError, match=r"'b' .* not in its hierarchy"):
        add(PLAIN, hierarchy={"x": ["a"]})
    add(PLAIN, hierarchy={"x": ["a", "b"], "y": ["unused"]})
    add(PLAIN + "b,1\n")
    assert logged(db, "count(*) OVER ()")[0] == (4,)
    assert rows(db, "SELECT hierarchy FROM cell_settings") == [('{"x":["a","b"],"y":["unused"]}',)]
    with pytest.raises(BohmError, match=r"'c' .* not in its hierarchy"):
        add(PLAIN + "b,1\nc,1\n")


def test_an_import_never_hides_or_joins_the_cell_of_a_run(add, study, db):
    run(study(problems=1), db)
    names = {"study": "test", "benchmark": "numbers"}
    with pytest.raises(BohmError, match="which a run made"):
        add(PLAIN, driver="one", **names)
    with pytest.raises(BohmError, match="which a run made"):
        add("problem,model,passed\n1,a,1\n", **names)
    assert add(PLAIN, driver="two", **names) == 3
    assert rows(db, "SELECT driver, routes FROM cells") == [("one", 8), ("two", 3)]


def test_a_flag_renames_one_value_but_does_not_join_several(add):
    with pytest.raises(BohmError, match="--driver would join"):
        add("driver,tool,passed\nx,a,1\ny,a,1\n", driver="z")


@pytest.mark.parametrize("key", ["route_id", "problem", "time"])
def test_an_outcome_that_becomes_known_is_filled_in_and_never_changed(add, db, key):
    def log(*outcomes):
        return f"{key},tool,passed\n" + "".join(f"{1767249540 + n},a,{x}\n" for n, x in enumerate(outcomes))

    before, after = log(1, ""), log(1, 1, 0)
    assert (add(before), add(after), add(after), add(before)) == (2, 1, 0, 0)
    assert logged(db, "passed, status") == [(True, "passed"), (True, "passed"), (False, "wrong")]
    with pytest.raises(BohmError, match="stored"):
        add(log(1, 0, 0))


def test_equal_pending_rows_are_filled_in_one_by_one(add, db):
    for outcomes in (1, "", ""), (1, "", 1), (1, 0, 1, ""):
        add("problem,tool,passed\n" + "".join(f"p,a,{outcome}\n" for outcome in outcomes))
    assert rows(db, "SELECT passed FROM routes ORDER BY 1") == [(False,), (True,), (True,), (None,)]


def test_a_merge_fills_in_what_the_other_part_knows(add, db, tmp_path):
    add("route_id,tool,passed\n1,a,\n2,a,0\n")
    import_files(pandas.DataFrame({"route_id": [1], "tool": ["a"], "passed": [1]}), tmp_path / "part.duckdb")
    assert "filled in 1 outcome" in repr(import_files(tmp_path / "part.duckdb", db))
    assert logged(db) == [("a", True), ("a", False)]


def test_a_log_with_its_own_column_names_is_not_taken_for_a_matrix(add):
    log = "Request,Routed To,Resolved?,latency_ms\nr1,gpt,no,882\nr2,llama,yes,120\nr3,gpt,yes,75\n"
    with pytest.raises(BohmError, match=r"looks like a route log.*--column tool=NAME.*Routed To") as refusal:
        add(log)
    assert "--threshold" not in str(refusal.value)
    assert add(log, columns={"tool": "Routed To", "passed": "Resolved?"}) == 3
