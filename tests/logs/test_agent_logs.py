import numpy as np
import pytest

import bohm
from bohm.analysis.whatif import whatif


def episodes(*routes):
    """Rows of a plain log from (task, tools, passed)."""
    return [
        {"episode": number, "problem": task, "tool": tool, "passed": passed}
        for number, (task, tools, passed) in enumerate(routes)
        for tool in tools
    ]


def by_name(log):
    return {use.name: use for use in log.uses}


def test_a_tools_rates_count_routes_however_often_a_route_calls_it(read):
    uses = by_name(read(episodes(("p", ["search"], 1), ("q", ["search"] * 3, 0), ("r", ["think"], 1))))
    search = uses["search"]
    assert (search.calls, search.routes, search.pass_rate, search.pass_rate_without) == (4, 2, 0.5, 1)


def test_a_tool_that_hard_tasks_need_is_not_blamed_but_one_that_spoils_trials_is(read):
    random, routes = np.random.default_rng(0), []
    for task in range(80):
        for _ in range(4):
            hard, guessed = task % 2, random.random() < 0.5
            needs = ["solver"] if random.random() < (0.9 if hard else 0.1) else []
            passed = random.random() < (0.45 if hard else 0.95) - 0.4 * guessed
            routes.append((task, ["read", *needs, *(["guess"] if guessed else [])], int(passed)))
    log = read(episodes(*routes))
    solver, guess = by_name(log)["solver"], by_name(log)["guess"]
    assert solver.pass_rate < solver.pass_rate_without - 0.2
    assert not solver.edge.real
    assert guess.edge.interval[0] < -40 < guess.edge.interval[1] < 0
    assert by_name(log)["read"].edge is None
    assert log.ranking == ("solver", "guess")
    assert log.sentences[1].startswith("guess goes with failure")
    assert "associations, not causes" in log.notes[0]


def test_a_sub_agent_counts_a_route_once_whichever_of_its_tools_it_used(read):
    rows = episodes(("p", ["find", "fetch"], 0), ("q", ["fetch"], 1), ("r", ["add"], 1))
    helper = by_name(read(rows, hierarchy={"research": ["find", "fetch"], "maths": ["add"]}))["research"]
    assert (helper.calls, helper.routes, helper.pass_rate, helper.pass_rate_without) == (3, 2, 0.5, 1)


def test_a_log_with_no_outcomes_shows_use_and_says_how_to_add_them(read, imported):
    rows = [{"tool": tool, "cost": 0.5, "latency": 2} for tool in "aab"]
    log = read(rows, columns={"passed": ""})
    assert "--outcomes" in log.sentences[0]
    assert [(use.calls, use.cost, use.latency, use.pass_rate) for use in log.uses] == [
        (2, 1, 2, None),
        (1, 0.5, 2, None),
    ]
    assert log.ranking == ()
    assert "no outcomes" in whatif(imported(rows, columns={"passed": ""}), uniform=True).cells[0].reason


def test_an_agents_log_cannot_say_what_it_would_do_without_a_tool(imported):
    [cell] = whatif(imported(episodes(("p", ["a", "b"], 1), ("q", ["a"], 0))), without="b").cells
    assert cell.pass_rate is None
    assert "study" in cell.reason


@pytest.fixture
def chain():
    """`small` passes 80 of 100, and `big` 16 of the other 20."""
    tries = [[("small", 1, 1)]] * 80 + [[("small", 0, 1), ("big", int(n < 16), 10)] for n in range(20)]
    return [
        {"episode": number, "tool": tool, "passed": passed, "cost": cost}
        for number, route in enumerate(tries)
        for tool, passed, cost in route
    ]


def test_a_fallback_chain_passes_when_any_try_does_and_its_fallback_is_not_ranked_on_leftovers(read, chain):
    log = read(chain)
    assert (log.kind, log.findings[0].size.value) == ("chains", pytest.approx(0.96))
    assert log.adjusted == {"small": pytest.approx(0.8), "big": None}
    assert "only after another" in log.nodes[-1].reason
    assert {use.tool: use.cost_per_pass for use in log.uses} == pytest.approx({"small": 100 / 80, "big": 200 / 16})


def test_a_chain_shows_exactly_what_its_last_resort_adds_and_nothing_of_its_first_try(imported, chain):
    db = imported(chain)
    [cell] = whatif(db, without="big").cells
    assert (cell.pass_rate, cell.points, cell.cost, cell.baseline_cost) == pytest.approx((0.8, -16, 1, 3))
    assert whatif(db, without="small").cells[0].pass_rate is None


def test_tau_bench_gives_its_counts_by_episode(imported, shared_data):
    db = imported(shared_data / "agent-logs/tau-bench-gpt-4o-airline.json.gz")
    [cell] = bohm.replay(db).to_json()["cells"]
    uses = {use["tool"]: use for use in cell["log"]["uses"] if use["tool"]}
    assert cell["pass_rate"] == pytest.approx(0.31)
    assert [uses["book_reservation"][name] for name in ("calls", "routes", "passes")] == [38, 15, 1]
    assert sum(use["errors"] for use in uses.values()) == 63


def test_a_tool_that_starts_to_raise_errors_is_dated_even_with_no_outcomes(read):
    random = np.random.default_rng(0)
    rows = [
        {"episode": f"{day}.{n}", "time": f"2026-03-{day:02}T{n % 24:02}:00", "tool": tool}
        | {"error": random.random() < (0.6 if (tool, day) == ("fetch", 5) else 0.03)}
        for day in range(1, 11)
        for n in range(48)
        for tool in ("find", "fetch")
    ]
    log = read(rows)
    assert [(change.tool, change.start.day, change.end.day) for change in log.error_changes] == [("fetch", 5, 5)]
    assert "errors of fetch rose" in log.sentences[-1]
