"""What the proxy learns and stores, and what is left of that after a restart."""

import asyncio
import subprocess
import sys

import pytest

import bohm
from bohm.proxy.learner import Learner
from bohm.proxy.tickets import Ticket
from bohm.store.segments import pending
from proxied import Client, eventually, models_at, tool_of
from scripted import error, rows, says, write_toml


def teach(client, best, requests=60, **options):
    replies = [client.ask(f"Question {n}", **options) for n in range(requests)]
    for reply in replies:
        assert client.rate(reply, passed=tool_of(reply) == best).is_success
    return replies


def test_it_learns_from_feedback_and_results_can_be_read_while_it_serves(serve, db, tmp_path):
    client = serve()
    teach(client, "b", 80, headers={"x-bohm-context": "billing"})
    eventually(lambda: rows(db, "SELECT count(*), count(passed), max(context) FROM routes") == [(80, 80, "billing")])
    [cell] = bohm.replay(db).cells
    assert list(cell.ranking) == ["b", "a"]
    assert bohm.whatif(db, without=["a"]).cells[0].pass_rate == pytest.approx(1)
    bohm.write_report(db, tmp_path / "report.html")
    assert client.shares()["b"] > 0.8


def test_once_feedback_comes_even_the_worst_model_keeps_a_chance_that_the_log_can_use():
    def chance_of_best(learner):
        return max(learner.choose("", "ab").probability for _ in range(20))

    policy = bohm.Policy(["a", "b"])
    for _ in range(100):
        policy.report("a", True)
        policy.report("b", False)
    usual, even = (Learner(policy.to_bytes(), {"a": "1", "b": "2"}, True, share) for share in (None, 1))
    assert (chance_of_best(usual), chance_of_best(even)) == pytest.approx((0.999, 0.5))
    usual.learn(Ticket("0" * 8, usual.arms["a"], 0.5).issue(), 1)
    assert chance_of_best(usual) == pytest.approx(0.97)


def test_feedback_counts_once_however_often_it_comes_and_a_correction_replaces_it():
    learner = Learner(None, {"a": "1", "b": "2"}, True, None)
    route_id = Ticket("0" * 8, learner.arms["a"], 0.5).issue()

    def chance_of_a():
        choice = learner.choose("", "ab")
        return choice.probability if choice.tool == "a" else 1 - choice.probability

    async def corrected(expected):
        correcting = asyncio.create_task(learner.keep_correcting())
        learner.learn(route_id, 0)
        await asyncio.to_thread(eventually, lambda: chance_of_a() == pytest.approx(expected))
        correcting.cancel()

    learner.learn(route_id, 1)
    once = chance_of_a()
    for _ in range(20):
        learner.learn(route_id, 1)
    assert chance_of_a() == pytest.approx(once) and once > 0.6
    asyncio.run(corrected(1 - once))


def test_after_a_restart_only_the_newest_score_of_each_route_has_been_learnt(serve):
    client = serve()
    for reply in teach(client, "a", 40):
        client.rate(reply, passed=tool_of(reply) == "b")
    client.proxy.close()
    assert serve(explore=False).shares(3) == {"a": 0, "b": 1}


def test_bad_feedback_is_refused_and_stores_nothing(serve, db, tmp_path):
    client = serve()
    reply = client.ask()
    for outcome in ({}, {"passed": "yes"}, {"passed": 2}, {"score": 1.5}, {"score": "1"}, {"passed": True, "score": 0}):
        assert client.rate(reply, **outcome).status_code == 400, outcome
    route_id = reply.headers["x-bohm-route-id"]
    others = serve("xy", db=tmp_path / "other.duckdb").ask().headers["x-bohm-route-id"]
    for wrong in ("", "mine", route_id[:-2], ("1" if route_id[0] == "0" else "0") + route_id[1:], others):
        assert client.post("feedback", json={"route_id": wrong, "passed": True}).status_code == 404
    client.proxy.close()
    assert rows(db, "FROM feedback_log") == []


def test_a_kill_loses_no_route_feedback_or_learning_and_late_feedback_still_lands(serve, server, db, tmp_path):
    study = write_toml(tmp_path / "shop.toml", models_at(server.url))
    command = [sys.executable, "-m", "bohm", "serve", study, "--db", db, "--port", "0", "--format", "csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            process.stdout.readline()
            with Client(process.stdout.readline().split(",")[0]) as client:
                teach(client, "a")
                late = client.ask()
            eventually(lambda: any(late.headers["x-bohm-route-id"] in path.read_text() for path in pending(db)))
        finally:
            process.kill()
    client = serve()
    assert client.rate(late, score=0.5).is_success and client.shares()["a"] > 0.8
    client.proxy.close()
    assert rows(db, "SELECT count(*), count(score), count(DISTINCT sequence) FROM routes") == [(121, 61, 121)]


def test_two_proxies_merge_and_either_takes_the_others_feedback(serve, db, tmp_path):
    one, two = serve(), serve(db=tmp_path / "two.duckdb")
    for _ in range(5):
        assert two.rate(one.ask(), passed=True).is_success and one.rate(two.ask(), passed=False).is_success
    one.proxy.close()
    two.proxy.close()
    for _ in range(2):
        bohm.import_files([db, two.proxy.db], db=tmp_path / "all.duckdb")
    counts = "SELECT origin, count(DISTINCT problem), sum(score), count(score) FROM routes GROUP BY ALL"
    assert rows(tmp_path / "all.duckdb", counts) == [("proxy", 10, 5, 10)]


def test_other_models_start_another_cell_and_what_was_learnt_of_the_same_ones_stays(serve, db):
    client = serve("abc")
    teach(client, "a", 90)
    late = client.ask()
    client.proxy.close()
    client = serve("ab")
    assert client.rate(late, passed=True).is_success and client.shares(30)["a"] > 0.7
    client.proxy.close()
    cells = "SELECT benchmark = 'live', count(*), count(score) FROM routes GROUP BY benchmark ORDER BY ALL"
    assert rows(db, cells) == [(False, 91, 91), (True, 30, 0)]
    serve("abc").proxy.close()
    assert rows(db, cells) == [(False, 30, 0), (True, 91, 91)]


def test_the_budget_holds_across_requests_and_restarts(serve, server, db):
    server.script = lambda body, _: says("Hi", usage=(20, body["max_tokens"]))
    study = {"budget": {"tokens": 1000}}
    client = serve({"a": {}}, study=study)
    assert client.ask().json()["error"]["code"] == "insufficient_quota"  # the default cap alone is over it
    assert [client.ask(max_tokens=100).status_code for _ in range(3)] == [200] * 3
    client.proxy.close()
    client = serve({"a": {"max_tokens": 100}}, study=study)
    assert [client.ask().status_code for _ in range(5)] == [200, 200, 200, 429, 429]
    client.proxy.close()
    assert rows(db, "SELECT sum(prompt_tokens + completion_tokens) FROM routes") == [(720,)]


def test_a_request_is_held_in_the_database_before_it_is_sent_and_its_cost_is_in_the_view(serve, server, db):
    held = []

    async def script(body, _):
        held.append(await asyncio.to_thread(rows, db, "SELECT arg_max(money, sequence) FROM hold_log"))
        return error(500) if len(held) == 1 else says("Hi", cached=(60, 0))

    server.script, price = script, {"price": {"input": 1, "output": 2, "cached_input": 0.5}, "max_tokens": 1000}
    client = serve({"a": price, "b": price}, study={"budget": {"money": 1}})
    assert [client.ask().status_code for _ in range(2)] == [200, 200]
    client.proxy.close()
    assert [money > 2000e-6 for [(money,)] in held] == [True] * 3
    assert rows(db, "SELECT arg_max(money, sequence) FROM hold_log") == [(0,)]
    assert rows(db, "SELECT role, actor = model, calls, cost FROM costs") == [("serve", True, 2, pytest.approx(180e-6))]


def test_a_whole_study_is_served_from_its_own_file_and_shares_its_database_and_budget(study, server, db):
    settings = study(coalitions="none", budget={"calls": 100})
    assert bohm.run(settings, db).complete
    settings["budget"]["calls"] = len(server.take()) + 2
    server.script = lambda *_: "Hi"
    with bohm.serve(settings, db=db, port=0, wait=False) as proxy, Client(proxy.url) as client:
        assert [client.ask().status_code for _ in range(3)] == [200, 200, 429]
    assert sorted(cell.driver for cell in bohm.replay(db).cells) == ["one", "proxy"]
    assert not bohm.run(settings | {"problems": 5}, db).complete and len(server.bodies) == 2


def test_a_policy_for_other_tools_is_refused(serve):
    with pytest.raises(bohm.BohmError, match="picks among x and y"):
        serve(policy=bohm.Policy(["x", "y"]))
