import json
from itertools import combinations

import numpy as np
import pytest

import bohm
import made_up_agents
from bohm.analysis.whatif import forecast, whatif
from bohm.analysis.whatif.proposal import Proposal
from bohm.errors import BohmError

OPEN_BANDIT = {"tool": "item_id", "passed": "click", "time": "timestamp", "propensity": "propensity_score"}


def only(result):
    [cell] = result.cells
    return cell


@pytest.mark.parametrize(
    "question, to_big",
    [
        ({"without": "small"}, 1),
        ({"without": ["big"]}, 0),
        ({"share": {"big": 0.2}}, 0.2),
        ({"share": {"big": 0.3, "small": 0.7}}, 0.3),
        ({"uniform": True}, 0.5),
    ],
)
def test_moved_requests_pass_as_their_new_tool_does_on_their_kind(confounded_db, question, to_big):
    cell = only(whatif(confounded_db, **question))
    assert cell.pass_rate == pytest.approx(0.74 * to_big + 0.55 * (1 - to_big))
    assert cell.cost == pytest.approx(0.01 * to_big + 0.001 * (1 - to_big))
    assert cell.points == pytest.approx(100 * (cell.pass_rate - 0.689))
    assert cell.interval[0] < cell.pass_rate < cell.interval[1]
    assert cell.effective_sample < 1000


def test_a_dropped_tools_requests_are_shared_as_the_router_shared_that_contexts_others(imported, tally):
    easy = ("a", "easy", 27, 30), ("b", "easy", 5, 10), ("c", "easy", 0, 60)
    hard = ("a", "hard", 2, 10), ("b", "hard", 20, 40), ("c", "hard", 50, 50)
    db = imported(tally(*easy, *hard), hierarchy={"kept": ["a", "b"], "gone": ["c"]})
    assert only(whatif(db, without="c")).pass_rate == pytest.approx((32 / 40 + 22 / 50) / 2)
    assert only(whatif(db, without="kept")).pass_rate == pytest.approx(0.5)
    assert only(whatif(db, without="c", uniform=True)).pass_rate == pytest.approx((0.9 + 0.5 + 0.2 + 0.5) / 4)


def test_where_the_log_cannot_say_there_is_a_reason_and_no_number(imported, tally):
    db = imported(tally(("big", "easy", 90, 100), ("big", "hard", 50, 100), ("small", "easy", 80, 100)))
    [cell] = whatif(db, without="big").to_json()["cells"]
    assert cell["pass_rate"] is cell["interval"] is cell["cost"] is None
    assert "small was never tried" in cell["reason"]
    assert "'hard'" in repr(whatif(db, uniform=True))
    assert "No tool is left" in only(whatif(db, without=["big", "small"])).reason
    assert only(whatif(db, without="small")).pass_rate == pytest.approx(0.9 * 2 / 3 + 0.5 / 3)


def test_a_large_share_cannot_rest_on_a_few_routes(imported, tally):
    db = imported(tally(("usual", None, 500, 1000), ("new", None, 2, 2)))
    assert "new has too few routes" in only(whatif(db, share={"new": 0.2})).reason


def test_a_window_uses_only_its_routes(imported, tally):
    early, late = tally(("a", None, 18, 20), ("b", None, 10, 20)), tally(("a", None, 4, 20), ("b", None, 10, 20))
    rows = [
        row | {"time": f"2026-03-{day}T10:{n:02}"}
        for day, part in (("01", early), ("09", late))
        for n, row in enumerate(part)
    ]
    db = imported(rows)
    assert only(whatif(db, without="b", since="2026-03-05")).pass_rate == pytest.approx(0.2)
    assert only(whatif(db, without="b", until="2026-03-05")).pass_rate == pytest.approx(0.9)


@pytest.mark.parametrize(
    "question, message",
    [
        ({}, "Say what would change"),
        ({"without": "bog"}, "no cell has the tool 'bog'.*big"),
        ({"share": {"big": 20}}, "from 0 to 1"),
        ({"share": {"big": float("nan")}}, "from 0 to 1"),
        ({"share": {"big": 0.7, "small": 0.7}}, "add up to 1.4"),
        ({"share": {"big": 0.5}, "without": "big"}, "one or the other"),
    ],
)
def test_a_question_that_makes_no_sense_is_refused(confounded_db, question, message):
    with pytest.raises(BohmError, match="(?i)" + message):
        whatif(confounded_db, **question)


def test_the_command_reads_a_share_as_a_percentage_and_refuses_one_without_a_number(cli, confounded_db):
    [cell] = json.loads(cli("whatif", confounded_db, "--share", "big=20%", "--format", "json").stdout)["cells"]
    assert cell["pass_rate"] == pytest.approx(0.588)
    assert "TOOL=0.2" in cli("whatif", confounded_db, "--share", "big", code=1).stderr


def test_measured_menus_are_read_off_exactly(imported):
    passed = dict(zip("abc", np.random.default_rng(0).random((3, 40)) < [[0.2], [0.8], [0.5]], strict=True))
    menus = [("deployed", "abc"), *(("subset", menu) for size in (1, 2, 3) for menu in combinations("abc", size))]
    rows = [
        {"problem": n, "kind": kind, "menu": "|".join(menu), "tool": menu[0], "passed": passed[menu[0]][n]}
        for n in range(40)
        for kind, menu in menus
    ]
    db, (a, b, c) = imported(rows), (scores.mean() for scores in passed.values())
    cell = only(whatif(db, without="a"))
    assert (cell.method, cell.pass_rate, cell.points) == ("measured", b, pytest.approx(100 * (b - a)))
    assert cell.points_interval[0] > 0
    assert only(whatif(db, uniform=True)).pass_rate == pytest.approx((a + b + c) / 3)
    assert only(whatif(db, share={"c": 0.25})).pass_rate == pytest.approx(0.25 * c + 0.75 * a)


def test_the_open_bandit_thompson_log_foretells_the_random_policys_clicks(imported, shared_data):
    cell = only(whatif(imported(shared_data / "agent-logs/obd-men-bts.csv.gz", columns=OPEN_BANDIT), uniform=True))
    plain = cell.weighting
    assert (plain.ips, plain.standard_error, plain.self_normalised) == pytest.approx(
        (0.003009, 0.000774, 0.003189), abs=5e-7
    )
    assert (plain.mean_weight, plain.largest_weight, cell.effective_sample) == pytest.approx(
        (0.9433, 178.3, 655.7), rel=3e-4
    )
    assert abs(cell.pass_rate - 0.0046) < 1.96 * np.hypot(0.000774, 0.000677)
    assert 0.001 < cell.interval[0] < 0.0046 < cell.interval[1] < 0.015


def test_a_studys_answers_agree_with_its_replay(demo_db):
    replayed = bohm.replay(demo_db, driver="shrewd").cells
    without, uniform = (
        whatif(demo_db, driver="shrewd", **ask).cells for ask in ({"without": "atlas"}, {"uniform": True})
    )
    assert [cell.points for cell in without] == pytest.approx([cell.menus.without["atlas"].points for cell in replayed])
    assert [cell.pass_rate for cell in uniform] == pytest.approx([cell.routing.uniform for cell in replayed])
    assert [cell.baseline_cost for cell in uniform] == pytest.approx([cell.spending.cost for cell in replayed])
    assert "Of 9 cells" in repr(whatif(demo_db, without="atlas"))


@pytest.mark.parametrize("coalitions, method", [("all", "measured"), ("sampled", "estimated"), ("none", None)])
def test_an_agent_loses_the_problems_that_only_the_dropped_tools_solve(coalitions, method):
    def agent(problem, offered):
        used = sorted(offered & ({"bing", "google"} if problem % 4 else {"add"}))[:1]
        return used, len(used)

    tools = {"engines": ["bing", "google"], "local": ["add", "clock", "dice", "echo"]}
    trace = made_up_agents.cell(agent, tools, 40, coalitions)
    one, both = (forecast(trace, Proposal.of(name, None, False)) for name in ("bing", "engines"))
    assert (one.method, both.method) == (method, method)
    assert [one.pass_rate, both.pass_rate] == (pytest.approx([1, 0.25], abs=0.02) if method else [None, None])
    assert "no pick" in forecast(trace, Proposal.of(None, None, True)).reason
