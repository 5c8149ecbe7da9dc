"""`batch = true`, through the real SDK against a Batch API on loopback."""

import logging
import subprocess
import sys
from collections import Counter

import pytest

from bohm.errors import BohmError
from bohm.simulated.server import serving
from bohm.study.caller import Caller
from bohm.study.checking import check
from bohm.study.planning import plan
from bohm.study.running import run
from scripted import error, make_study, menu_of, number_of, priced, results, rows, says, write_toml
from scripted_agents import agent_study, calling, results_of
from scripted_batches import BatchServer

CALLS = 4 * (3 + 5)


@pytest.fixture
def api(monkeypatch, quick_retries):
    monkeypatch.setattr("bohm.study.parcel.POLL_SECONDS", (0.001, 0.01))
    monkeypatch.setattr("bohm.endpoints.batches.CREATION_SECONDS", 0.01)
    api = BatchServer()
    with serving(api.handle) as api.url:
        yield api


@pytest.fixture
def study(tmp_path, api):
    def settings(batch=True, retries=3, **others):
        return priced(make_study(tmp_path, api.url, endpoint={"batch": batch, "retries": retries}, **others))

    return settings


def once(step, response):
    left = [response]
    return lambda name: left.pop() if name == step and left else None


def test_a_study_takes_one_wave_at_half_the_price_and_gives_what_live_calls_give(study, api, db, tmp_path, caplog):
    caplog.set_level(logging.INFO, "bohm")
    planned = plan(study(), db)
    assert planned.cost == pytest.approx(plan(study(batch=False), db).cost / 2) and "batch rate" in planned.notes[0]
    outcome = run(study(), db)
    assert (outcome.complete, outcome.calls, api.waves, len(api.batches), api.live_calls) == (True, CALLS, 1, 4, 0)
    assert "Waiting for 32 calls" in caplog.text and "batch_3" in caplog.text
    stored = rows(
        db, "SELECT sum(cost) FROM costs UNION ALL SELECT sum(cost) FROM (FROM routes UNION ALL BY NAME FROM answers)"
    )
    assert [outcome.cost, *(cost for (cost,) in stored)] == pytest.approx([CALLS * 0.06] * 3)
    assert run(study(batch=False), db).calls == 0
    live = run(study(batch=False), tmp_path / "live.duckdb")
    assert live.cost == pytest.approx(2 * outcome.cost) and results(db) == results(tmp_path / "live.duckdb")
    assert run(study(), tmp_path / "live.duckdb").calls == 0


def test_calls_that_follow_from_replies_take_one_more_wave_each(study, api, db):
    def script(body, _):
        if body["model"] == "marker":
            return "Score: 1"
        return '{"tool": "z"}' if menu_of(body) and len(body["messages"]) == 1 else None

    api.chat.script, settings = script, study(read_back=True, coalitions="none")
    judge = {"endpoint": "main", "model": "marker", "rubric": "Is it right?"}
    settings["benchmarks"]["numbers"] |= {"grader": "judge", "judge": judge}
    assert run(settings, db).complete and api.waves == 3  # answers and picks; judge and re-asks; read-backs
    assert dict(rows(db, "SELECT role, count(*) FROM calls GROUP BY 1")) == {
        "answer": 12,
        "judge": 12,
        "pick": 8,
        "read_back": 4,
    }


def test_a_judge_that_cannot_be_read_is_not_asked_without_end(study, api, db):
    api.chat.script = lambda body, _: "Hm." if body["model"] == "marker" else None
    settings = study(tools="a", problems=1)
    judge = {"endpoint": "main", "model": "marker", "rubric": "Is it right?"}
    settings["benchmarks"]["numbers"] |= {"grader": "judge", "judge": judge}
    assert "could not be graded" in run(settings, db).problems[0] and api.waves == 3


def test_an_agent_takes_a_wave_a_turn_and_its_tools_run_once(study, api, db):
    ran = []

    def echo(n: int) -> int:
        return ran.append(n) or n

    def script(body, _):
        return f"Answer: {number_of(body)}" if len(results_of(body)) == 2 else calling(("echo", {"n": 1}))

    api.chat.script = script
    assert run(agent_study(study, {"echo": echo}, problems=3), db).complete
    assert (api.waves, len(ran), rows(db, "SELECT DISTINCT passed FROM routes")) == (3, 6, [(True,)])


def test_a_users_own_agent_cannot_wait_for_a_batch(study, db):
    drivers = {"mine": {"steps": 2, "function": lambda problem, tools: "", "version": "1"}}
    with pytest.raises(BohmError, match="without batch"):
        run(study() | {"drivers": drivers}, db)


@pytest.mark.parametrize(("limit", "value"), [("MAX_LINES", 7), ("MAX_BYTES", 4000)])
def test_files_keep_to_the_limits(study, api, db, monkeypatch, limit, value):
    monkeypatch.setattr(f"bohm.endpoints.batches.{limit}", value)
    assert run(study(), db).calls == CALLS and api.waves == 1
    assert len(api.submitted) > 4 and max(map(len, api.submitted)) <= 7


def test_expired_cancelled_and_failed_lines_alone_are_asked_again(study, api, db):
    fates = [("expired", 2), ("cancelled", 0), ("server_error", 0)]
    api.fate = lambda lines: fates.pop() if fates else None
    api.chat.script = lambda *_: error(500) if len(api.chat.bodies) == 5 else None
    assert run(study(), db).calls == CALLS and len(api.chat.bodies) == CALLS + 1 and api.waves == 2
    assert rows(db, "SELECT count(*), count(DISTINCT call_id) FROM calls") == [(CALLS, CALLS)]


def test_lines_mean_what_live_replies_mean(study, api, db):
    replies = {"a": error(400, code="context_length_exceeded"), "b": error(400, "odd"), "c": says("4", "length")}
    api.chat.script = lambda body, _: replies.get(body["model"])
    outcome = run(study(problems=1), db)
    assert outcome.problems == ("1 × no outcome from b: HTTP 400: odd",) and api.waves == 1
    assert rows(db, "SELECT tool, status FROM answers ORDER BY 1") == [("a", "too_long"), ("c", "truncated")]


def test_a_model_whose_batches_all_fail_is_given_up(study, api, db):
    api.fate = lambda lines: ("invalid_request", 0) if lines[0]["body"]["model"] == "a" else None
    outcome = run(study(retries=1), db)
    assert (outcome.complete, outcome.calls, api.waves) == (False, CALLS - 4, 2)
    assert "failed with invalid_request" in outcome.problems[0]


def test_waves_shrink_to_the_servers_queue(study, api, db):
    api.fate = lambda lines: ("token_limit_exceeded", 0) if len(lines) > 10 else None
    assert run(study(), db).complete and len(api.chat.bodies) == CALLS


def test_an_outage_at_each_step_submits_nothing_twice(study, api, db):
    outages = {step: error(502) for step in ("upload", "create", "after create", "list", "poll", "download")}
    api.step = lambda name: outages.pop(name, None)
    assert run(study(tools="a"), db).complete and set(api.times_submitted.values()) == {1} and not outages


def test_a_kill_at_any_step_submits_nothing_twice_and_loses_nothing(study, api, db, tmp_path):
    path = write_toml(tmp_path / "trace.toml", study(budget={"money": 100}))
    code = "import bohm, bohm.endpoints.batches as b, sys; b.CREATION_SECONDS = 0.01; bohm.run(sys.argv[1])"

    def killing_at(step):
        def hook(name):
            if name == step:
                process.kill()
                return error(500)
            return None

        return hook

    for step in ("create", "after create", "after download"):
        api.step = killing_at(step)
        process = subprocess.Popen([sys.executable, "-c", code, path])
        assert process.wait() == -9
    api.step = lambda name: None
    assert "out in batches" in " ".join(plan(path).notes)
    assert run(path).complete and Counter(api.times_submitted.values()) == {1: CALLS}
    assert rows(db, "SELECT count(*) FROM calls") == [(CALLS,)] and plan(path).notes[-1].endswith(": 1.92 spent.")


def test_a_run_that_ends_halfway_through_the_results_stores_each_once(study, api, db, monkeypatch):
    store = Caller.store
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Caller, "store", lambda self, *call: 1 / (self._tally.calls - 6) and store(self, *call))
        run(study(), db)
    assert run(study(), db).calls == CALLS - 6 and len(api.batches) == 4
    assert rows(db, "SELECT count(*) FROM calls") == [(CALLS,)]


def test_batches_that_are_out_are_collected_after_batch_is_switched_off(study, api, db, caplog):
    api.step = lambda name: error(500) if name == "poll" else None
    assert not run(study(), db).complete and "Batches still out: 4" in caplog.text
    api.step = lambda name: None
    assert run(study(batch=False, problems=5), db).complete and (len(api.batches), api.live_calls) == (4, 8)


def test_results_that_the_server_has_deleted_are_asked_again_and_stay_counted(study, api, db):
    api.step, settings = once("download", error(404)), study(tools="a", budget={"calls": 100})
    assert run(settings, db).complete and set(api.times_submitted.values()) == {2}
    assert "4 spent, 4 set aside" in plan(settings, db).notes[-1]


def test_a_budget_holds_while_batches_are_out_and_over_waves(study, api, db):
    api.step = lambda name: error(500) if name == "poll" else None
    for _ in range(2):
        run(study(budget={"calls": 10}), db)
    assert sum(api.times_submitted.values()) == 10
    api.step = lambda name: None
    outcome = run(study(budget={"money": 1.5}), db)
    assert "budget.money" in outcome.problems[0] and 1 < 0.06 * len(api.chat.bodies) <= 1.5


def test_a_server_without_the_api_is_found_by_check_and_stops_a_run(study, api, db):
    assert check(study(tools="a")).ok
    api.step = lambda name: error(404, "no such page")
    assert ["Remove batch = true" in found.detail for found in check(study(tools="a")).findings if not found.ok] == [
        True
    ]
    assert "Remove batch = true" in run(study(), db).problems[0]
    assert run(study(batch=False), db).complete
