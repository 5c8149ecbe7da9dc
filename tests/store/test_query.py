import json
import re
from pathlib import Path

import pandas
import pytest

from bohm.analysis import replay
from bohm.errors import BohmError
from bohm.ingest.importing import import_files
from bohm.simulated.server import serving
from bohm.store.query import query
from bohm.store.show import show_route
from bohm.study.running import run
from scripted import Server, error, make_study, menu_of, number_of, passes, picks, rows, says

ROOT = Path(__file__).parents[2]
QUERIES = {path.stem: path.read_text() for path in (ROOT / "traces" / "queries").glob("*.sql")}


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    """Eight problems and three tools, of which `a` has a price and `c` runs out of tokens on odd problems."""
    folder, server = tmp_path_factory.mktemp("trace"), Server()
    server.script = lambda body, _: says("\x1b[2J", "length") if body["model"] == "c" and number_of(body) % 2 else None
    with serving(server.handle) as url:
        study = make_study(folder, url, problems=8, read_back=True)
        study["tools"]["a"]["price"] = {"input": 1, "output": 10}
        run(study, folder / "trace.duckdb")
    return folder / "trace.duckdb"


@pytest.fixture(scope="module")
def solved(trace):
    """The tools that pass each problem."""
    numbers = [int(problem) for (problem,) in rows(trace, "SELECT problem FROM problems")]
    return {n: [tool for tool in "abc" if passes(tool, n) and not (tool == "c" and n % 2)] for n in numbers}


def test_the_views_agree_with_the_script_behind_the_study(trace, solved):
    def value(menu):
        return sum(picks("one", n, menu) in tools for n, tools in solved.items()) / 8

    odd = sum(n % 2 for n in solved)
    assert rows(trace, "SELECT planned, problems, pass_rate, routes FROM cells") == [(8, 8, value("abc"), 64)]
    coalitions = rows(trace, "SELECT coalition, value FROM coalition_values")
    assert len(coalitions) == 7 and all(found == value(menu) for menu, found in coalitions)
    rates = rows(trace, "SELECT tool, pass_rate, truncated FROM tool_pass_rates ORDER BY 1")
    assert rates == [("a", value("a"), 0), ("b", value("b"), 0), ("c", value("c"), odd)]
    assert rows(trace, "SELECT actor, counts_as, status FROM failures") == [("c", "fail", "truncated")] * odd


def test_a_model_without_a_price_is_not_free(trace):
    costs = rows(trace, "SELECT actor, cost, unpriced_calls FROM costs WHERE role = 'answer'")
    assert costs == [("a", pytest.approx(8 * 200e-6), 0), ("b", None, 8), ("c", None, 8)]
    total = query(trace, QUERIES["spending"]).to_json()[0]
    assert (total["cost"], total["priced_part"], total["unpriced_calls"]) == (None, pytest.approx(8 * 200e-6), 16)


def test_an_outage_is_missing_coverage_and_an_open_failure_until_a_run_mends_it(study, server, db, quick_retries):
    run(study(problems=1), db)
    first = number_of(server.take()[0])
    server.script = lambda body, _: error(400) if len(menu_of(body)) == 2 and number_of(body) != first else None
    assert not run(study(problems=2), db).complete
    [cell] = replay(db, seeds=2).cells
    assert rows(db, "SELECT planned, problems, pass_rate FROM cells") == [
        (2, cell.problems, passes(picks("one", first, "abc"), first))
    ]
    assert set(rows(db, "SELECT problems, planned FROM coalition_values")) == {(1, 2)}
    assert rows(db, "SELECT role, counts_as FROM failures") == [("pick", "unknown")] * 3
    server.script = None
    run(study(problems=2), db)
    assert (rows(db, "SELECT problems FROM cells"), rows(db, "FROM failures")) == ([(2,)], [])


def test_every_ready_query_gives_the_right_answer(trace, solved):
    found = {name: query(trace, sql).to_json() for name, sql in QUERIES.items()}
    picked = {n: picks("one", n, "abc") for n in solved}
    won = sum(picked[n] in solved[n] for n in solved)
    assert {row["tool"]: row["shapley"] for row in found.pop("shapley")} == pytest.approx(
        replay(trace, seeds=2).to_json()["cells"][0]["shapley"]
    )
    shares = {tool: list(picked.values()).count(tool) / 8 for tool in picked.values()}
    assert {row["tool"]: row["share"] for row in found.pop("pick_shares")} == shares
    missed = {str(n): tools for n, tools in solved.items() if tools and picked[n] not in tools}
    assert {row["problem"]: row["would_pass"] for row in found.pop("missed_chances")} == missed
    assert sum(row["problems"] for row in found.pop("sole_solvers")) == sum(len(t) == 1 for t in solved.values())
    assert sum(row["pass_rate"] * row["known"] for row in found.pop("by_context")) == pytest.approx(won)
    assert [(row["judged"], row["wrong_accepted"]) for row in found.pop("read_back")] == [(8, 8 - won)]
    assert [(row["picks"], row["chance"]) for row in found.pop("first_place")] == [(40, pytest.approx(13 / 30))]
    assert [(row["value"],) for row in found.pop("best_menus")] == rows(
        trace, "SELECT value FROM coalition_values ORDER BY 1 DESC LIMIT 3"
    )
    assert [(row["actor"], row["status"]) for row in found.pop("trouble")] == [("c", "truncated")]
    assert list(found) == ["spending"]


def test_a_foreign_logs_deployed_route_stands_in_for_the_full_menu(db):
    log = {"kind": ["deployed", "subset", "subset"], "menu": [None, "a", "b"], "tool": list("aab"), "passed": [1, 1, 0]}
    import_files(pandas.DataFrame(log | {"problem": 1}), db)
    assert {row["tool"]: row["shapley"] for row in query(db, QUERIES["shapley"]).to_json()} == {"a": 1, "b": 0}


def test_json_is_a_list_of_row_objects_with_no_nan(cli, trace):
    sql = (
        "SELECT 1 a, 2 a, 'nan'::DOUBLE n, 1.5 d, ['x'] l, TIMESTAMPTZ '2026-01-02 03:00:00+01' t, {'k': 1 / 0} s; -- !"
    )
    assert json.loads(cli("query", trace, sql, "--format", "json").stdout) == [
        {"a": 1, "a_": 2, "n": None, "d": 1.5, "l": ["x"], "t": "2026-01-02T02:00:00+00:00", "s": {"k": None}}
    ]


def test_formulas_and_escapes_stay_text_and_csv_has_every_row(trace):
    result = query(trace, "SELECT '=1+1' AS f, chr(27) || '[2J' AS e, '<b>' AS h, NULL AS n FROM range(1001)")
    assert result.main_table().to_csv() == "f,e,h,n\n" + "'=1+1,\\x1b[2J,<b>,\n" * 1001
    assert "<b>" not in result._repr_html_() and "The first 1,000 of 1,001 rows" in result._repr_html_()
    assert query(trace, "PIVOT answers ON tool USING count(*) GROUP BY study;").rows == [("test", 8, 8, 8)]


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM route_log",
        "SELECT 1; DELETE FROM route_log",
        "COPY routes TO '{folder}/out.csv'",
        "COPY (PIVOT answers ON tool) TO '{folder}/out.csv'",
        "EXPLAIN ANALYZE COPY routes TO '{folder}/out.csv'",
        "ATTACH '{folder}/other.duckdb'",
        "FROM read_text('{folder}/mine.txt')",
        "SET enable_external_access = true",
        "SELECT nothing FROM routes",
        "",
    ],
)
def test_a_query_only_reads_and_only_the_database(trace, tmp_path, sql):
    (tmp_path / "mine.txt").write_text("text")
    with pytest.raises(BohmError):
        query(trace, sql.format(folder=tmp_path))
    assert ([path.name for path in tmp_path.iterdir()], rows(trace, "SELECT count(*) FROM routes")) == (
        ["mine.txt"],
        [(64,)],
    )


def test_show_tells_a_route_from_prompt_to_verdict(cli, trace, solved):
    number = next(n for n in solved if picks("one", n, "abc") in solved[n])
    tool = picks("one", number, "abc")
    story = show_route(trace, problem=str(number))
    text = cli("show", trace, story.route["route_id"][:10]).stdout
    steps = [
        "Sent to the driver",
        f"Problem #{number}.",
        f'{{"tool": "{tool}"}}',
        f"Sent to {tool}",
        f"Answer: {number}",
    ]
    steps += ["to read back", "Passed", "The driver judged it correct."]
    assert re.search(".*".join(map(re.escape, steps)), text, re.DOTALL)
    assert json.loads(json.dumps(story.to_json()))["answer"]["extracted"] == str(number)


def test_show_spells_out_escapes_and_says_what_it_cannot_find(trace):
    [(route,)] = rows(trace, "SELECT min(route_id) FROM routes WHERE status = 'truncated'")
    assert "\\x1b[2J" in (text := repr(show_route(trace, route))) and "Failed (truncated)" in text
    with pytest.raises(BohmError, match="Did you mean 'one'"):
        show_route(trace, driver="onne")
    with pytest.raises(BohmError, match="no route 'zz'"):
        show_route(trace, "zz")
