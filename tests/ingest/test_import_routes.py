import json

import pandas
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bohm.errors import BohmError
from bohm.ingest.importing import import_files
from bohm.store.access import writing
from bohm.study.running import run
from scripted import rows

PLAIN = "tool,passed\na,1\na,1\nb,0\n"
WITH_PROBLEMS = "problem,tool,passed\n1,a,1\n1,a,1\n2,b,0\n"


@pytest.fixture
def add(tmp_path, db):
    def write_and_import(text, name="log.csv", /, **options):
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


@settings(max_examples=3)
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
def test_a_bad_row_is_named(add, text, message):
    with pytest.raises(BohmError, match=message):
        add(text)


def test_a_bad_file_keeps_the_good_ones_out_too(db):
    with pytest.raises(BohmError, match="maybe"):
        import_files([pandas.DataFrame({"tool": ["a"], "passed": [word]}) for word in ("yes", "maybe")], db)
    assert not db.exists()


def test_an_import_leaves_no_working_copy(add, tmp_path, monkeypatch):
    (folder := tmp_path / "working").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    assert add("A title\n\n" + PLAIN) == 3 and not list(folder.iterdir())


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
    assert "filled in the outcome of 1 stored route" in repr(import_files(tmp_path / "part.duckdb", db))
    assert logged(db) == [("a", True), ("a", False)]


def test_a_log_with_its_own_column_names_is_not_taken_for_a_matrix(add):
    log = "Request,Routed To,Resolved?,latency_ms\nr1,gpt,no,882\nr2,llama,yes,120\nr3,gpt,yes,75\n"
    with pytest.raises(BohmError, match=r"no format that bohm knows.*Routed To.*--column tool=NAME") as refusal:
        add(log)
    assert "--threshold" not in str(refusal.value)
    assert add(log, columns={"tool": "Routed To", "passed": "Resolved?"}) == 3


def hosted(host, outcome=1, more=""):
    return f"host,time,tool,passed{more and ',cost'}\n{host},2026-01-01T10:00:00,a,{outcome}{more}\n"


def test_rows_that_differ_only_in_an_ignored_column_are_two_routes(add, db):
    assert [add(hosted(host), f"{host}.csv") for host in ("w1", "w2", "w1", "w2")] == [1, 1, 0, 0]
    assert [add(f"host,tool,passed\n{host},a,1\n", f"{host}.csv", driver="bare") for host in "xyx"] == [1, 1, 0]
    assert add(hosted("w2", more=",0.5")) == 0, "a column that the earlier log lacked makes no new route"
    assert (
        add(hosted("w3", "") + "w1,2026-01-01T10:00:00,a,1\n"),
        add(hosted("w4", 0)),
        add(hosted("w3", 0, ",0.5")),
    ) == (1, 1, 0)
    assert rows(db, "SELECT count(*), count(score) FROM routes WHERE driver = 'router'") == [(4, 4)]


def test_ignored_columns_are_the_same_in_any_kind_of_file_and_row_numbers_are_no_column(add, db):
    add(",problem,tool,passed,load,warm,at\n7,p,a,1,1.50,True,2026-01-01T10:00:00\n")
    frame = pandas.DataFrame([{"problem": "p", "tool": "a", "passed": 1, "load": 1.5, "warm": True}])
    assert import_files(frame.assign(at=pandas.Timestamp("2026-01-01 10:00")), db).new == 0


def test_any_value_of_an_ignored_column_tells_its_row_apart(db):
    values = [0, -1, 2**63, 2**63 + 1, "1e400", "1969-12-31 23:59:59.999999", "9999-99-99", "[", "true", None]
    log = [{"problem": 1, "tool": "a", "passed": 1, "note": value} for value in values]
    assert (import_files(log[::2], db).new, import_files(log[1::2], db).new) == (5, 5)


def test_a_log_adds_nothing_when_its_columns_are_read_another_way(add, db):
    log = "problem,tool,passed,cost,topic,level,trace_id\n1,a,1,0.5,law,easy,t1\n2,a,,0.5,art,hard,t2\n"
    assert [add(log, columns=columns) for columns in ({"context": "topic"}, {"context": "level", "cost": ""})] == [2, 0]
    with pytest.raises(BohmError, match="line 2 differs"):
        add(log.replace("0.5,law", "0.7,law"))
    import_files([], db, outcomes=[{"trace_id": "t2", "passed": 0}])
    assert logged(db, "context, passed") == [("easy", True), ("hard", False)]


@pytest.mark.parametrize("columns", [{"time": "day"}, {"problem": "who"}, {"route_id": "who"}])
def test_a_log_is_not_doubled_when_another_column_makes_its_rows_look_new(add, columns):
    add(log := "day,who,tool,passed\n2026-01-01 10:00,x,a,1\n2026-01-02 10:00,y,b,0\n")
    with pytest.raises(BohmError, match="count twice"):
        add(log + "2026-01-03 10:00,z,b,1\n", "grown.csv", columns=columns)


def test_costs_and_latencies_that_are_named_later_are_filled_in_and_milliseconds_become_seconds(add, db):
    add(log := "tool,passed,price,wait (ms)\na,1,0.5,1500\n")
    assert add(log, columns={"cost": "price", "latency": "wait (ms)"}) == 0
    assert logged(db, "cost, latency") == [(0.5, 1.5)]


def test_an_import_points_to_an_unread_context_and_to_rows_that_are_steps(db):
    picks = [
        {"tool": "ab"[(n % 2) ^ (n % 9 == 0)], "passed": n % 3 > 0, "Topic area": n % 2, "host": n % 5}
        for n in range(90)
    ]
    steps = [{"task_id": n // 3, "tool": "ab"[n % 2], "passed": n // 3 % 2} for n in range(60)]
    said = repr(import_files([pandas.DataFrame(picks), pandas.DataFrame(steps)], db))
    assert "--column 'context=Topic area'" in said and "--column episode=task_id" in said and "host" not in said


def test_a_list_of_tools_in_each_row_is_an_agents_steps(add, db):
    log = "tool,passed\n\"['search', 'calc']\",1\n[],0\n"
    assert (add(log), add(log), logged(db)) == (2, 0, [(None, True), (None, False)])
    assert rows(db, "SELECT tool FROM steps ORDER BY step") == [("search",), ("calc",)]


def test_a_folder_says_which_tables_it_passed_over(tmp_path, db):
    (tmp_path / "log.csv").write_text(PLAIN)
    (tmp_path / "chats.jsonl").write_text('{"messages": [{"role": "user", "content": "Hello"}]}')
    [skipped] = import_files(tmp_path, db).skipped
    assert "log.csv" in skipped


def test_rows_that_were_stored_without_their_other_columns_are_not_added_again(add, db):
    add(hosted("w1"), "w1.csv")
    with writing(db) as connection:
        connection.execute("UPDATE route_log SET others = NULL, score = NULL, repeat = NULL")
    assert rows(db, "SELECT route_id FROM routes") == [("2d51b3ab5c2feb-1",)], "as release 0.1 made it"
    assert (add(hosted("w1"), "w1.csv"), add(hosted("w2"), "w2.csv")) == (0, 1)


def test_scores_and_propensities_are_kept_and_rows_of_one_problem_are_its_repeats(add, db):
    add("problem,tool,score,propensity\n1,a,0.25,0.5\n2,a,1,1\n2,b,0,0.1\n")
    add("problem,tool,score,propensity\n2,c,1,1\n", "more.csv")
    assert logged(db, "problem, repeat, score, passed, status, propensity") == [
        ("1", 0, 0.25, False, "partial", 0.5),
        ("2", 0, 1, True, "passed", 1),
        ("2", 1, 0, False, "wrong", 0.1),
        ("2", 2, 1, True, "passed", 1),
    ]


def test_a_score_beside_the_passes_is_the_outcome_only_when_chosen(add, db):
    log = "tool,passed,score\na,1,0.8\na,0,0.3\n"
    add(log)
    add(log, driver="scored", columns={"score": "score"})
    assert rows(db, "SELECT driver, sum(score) FROM routes GROUP BY 1 ORDER BY 1") == [("router", 1), ("scored", 1.1)]


def test_an_episode_is_one_route_however_many_calls_it_made(add, db):
    log = "episode,tool,passed,cost\n1,search,1,1\n2,search,0,1\n2,search,0,2\n2,calc,0,3\n3,,1,4\n"
    assert (add(log), add(log)) == (3, 0)
    assert logged(db, "tool, score, status, cost") == [
        (None, 1, "passed", 1),
        (None, 0, "wrong", 6),
        (None, 1, "passed", 4),
    ]
    assert rows(db, "SELECT route_id, step, tool, error FROM steps WHERE route_id = '2' ORDER BY step")[1:] == [
        ("2", 1, "search", None),
        ("2", 2, "calc", None),
    ]
    with pytest.raises(BohmError, match="both episodes and single picks"):
        add(PLAIN, "plain.csv")
    with pytest.raises(BohmError, match=r"route '1' is stored with another.*--append"):
        add(other := "episode,tool,passed\n1,calc,0\n")
    assert (add(other, append=True), add(other, append=True)) == (1, 0)


def test_a_fallback_chain_ends_as_its_last_try_did_and_may_arrive_in_parts(add, db):
    start = "episode,tool,passed\n1,small,1\n2,small,0\n"
    assert (add(start), add(start + "2,large,1\n3,small,0\n3,large,0\n"), add(start)) == (2, 1, 0)
    assert logged(db, "tool, score") == [(None, 1), (None, 1), (None, 0)]
    assert rows(db, "SELECT tool, sum(error::INTEGER) FROM steps GROUP BY 1 ORDER BY 1") == [("large", 1), ("small", 2)]
    with pytest.raises(BohmError, match="line 3, episode '9': it passes and then fails"):
        add("episode,tool,passed\n9,a,1\n9,b,0\n")


def test_agents_make_the_hierarchy_and_it_grows_with_the_log(add, db):
    add("episode,agent,tool,passed\n1,lead,search,1\n1,lead,helper,1\n")
    add("episode,agent,tool,passed\n2,lead|helper,search,0\n")
    assert json.loads(rows(db, "SELECT hierarchy FROM cell_settings")[0][0]) == {
        "lead": [{"helper": ["helper", "search"]}, "search"]
    }
    assert rows(db, "SELECT agent, player FROM steps ORDER BY route_id, step") == [
        ("lead", "lead/search"),
        ("lead", "helper"),
        ("helper", "lead/helper/search"),
    ]


def test_text_is_stored_only_when_asked_for(add, db):
    log = "problem,tool,passed,text\n1,a,1,my secret\n"
    add(log)
    assert b"my secret" not in db.read_bytes()
    assert add(log, text=True) == 0 and logged(db, "text") == [("my secret",)]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("runs.jsonl", '{"id": 1, "events": [{"a": 1}], "quality": 1}\n{"id": 2, "events": [], "quality": 0}'),
        ("runs.csv", "id,reward\n1,1\n2,0\n3,1\n"),
        ("runs.csv", "request_id,is_cached,latency\na,1,0.5\nb,0,0.2\nc,0,0.3\n"),
        ("runs.csv", "Modell;Gelöst;Dauer\nbig;erledigt;1381\nsmall;offen;682\nbig;offen;822\n"),
        ("package.json", '{"name": "x", "private": true}'),
    ],
)
def test_an_unknown_format_is_refused_as_that_and_never_read_as_a_matrix(add, db, name, text):
    with pytest.raises(BohmError, match="format that bohm knows"):
        add(text, name)
