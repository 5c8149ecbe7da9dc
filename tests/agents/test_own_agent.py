"""The user's own agent, as a function."""

import asyncio
import re
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, TypeAdapter

import bohm
from scripted import number_of, rows
from scripted_agents import agent_study, calling, offered, results_of

AGENTS_PAGE = Path(__file__).parents[2] / "docs" / "agents.md"


def echo(n: int) -> int:
    """Give the number back."""
    return n


def own(study, function, tools, **settings):
    drivers = {"mine": {"function": function, "version": "1", "steps": 3}}
    return agent_study(study, tools, **settings) | {"drivers": drivers}


def test_pydantic_ai_agent_of_the_manual_is_attributed(study, server, db, tmp_path, monkeypatch):
    def script(body, _):
        if "echo" in offered(body) and not results_of(body):
            return calling(("echo", {"n": number_of(body)}))
        return f"Answer: {''.join(results_of(body)) or -1}"

    server.script = script
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    code = re.search(r"^```py\n(.*?pydantic_ai.*?)^```", AGENTS_PAGE.read_text(), re.MULTILINE | re.DOTALL)[1]
    (tmp_path / "mine.py").write_text(code)
    settings = own(
        study, f"{tmp_path / 'mine.py'}:solve", {"echo": echo, "idle": lambda: ""}, problems=3, coalitions="all"
    )
    assert bohm.run(settings, db).complete
    assert bohm.replay(db, seeds=2).cell().shapley == {"echo": 1, "idle": 0}
    assert rows(db, "SELECT count(*), count(DISTINCT tool) FROM steps") == [(3 * 3, 1)]
    schema = next(tool["function"] for body in server.bodies for tool in body.get("tools", ()) if "echo" in str(tool))
    assert (
        schema["description"] == "Give the number back."
        and schema["parameters"]["properties"]["n"]["type"] == "integer"
    )


def test_stored_route_is_regraded_with_its_steps_and_without_running_the_function(study, db, tmp_path):
    runs = []

    def solve(problem, tools):
        runs.append(problem)
        return f"Answer: {tools[0](7)}"

    settings = own(study, solve, {"echo": echo})
    bohm.run(settings, db)
    problems = tmp_path / "problems.jsonl"
    problems.write_text(re.sub(r'"answer": \d+', '"answer": 7', problems.read_text()))
    assert bohm.run(settings, db, offline=True).complete and len(runs) == 1
    assert rows(db, "SELECT passed, arguments, result FROM routes JOIN steps USING (route_id)") == [
        (True, '{"n":7}', "7")
    ]


def test_outage_that_the_agent_swallows_is_still_unknown(study, db):
    def down() -> str:
        raise ConnectionError("refused")

    def solve(problem, tools):
        with suppress(Exception):
            tools[0]()
        return "Answer: 0"

    assert not bohm.run(own(study, solve, {"down": down}), db).complete and rows(db, "FROM routes") == []


def test_reported_costs_keep_to_a_budget_also_in_parallel_and_when_the_agent_fails(study, db):
    def solve(problem, tools):
        bohm.report_cost(1)
        raise RuntimeError("gave up")

    settings = own(study, solve, {"a": echo, "b": echo, "c": echo}, coalitions="all", budget={"money": 2.5})
    settings["drivers"]["mine"]["concurrency"] = 8
    assert [bohm.run(settings, db).cost for _ in range(2)] == [2, 0]
    assert rows(db, "SELECT sum(cost) FROM calls") == [(2,)]


def test_agent_may_be_an_object_call_from_another_loop_and_pass_models(study, db):
    class Point(BaseModel):
        x: int

    def move(point: Point) -> int:
        return point.x + 1

    class Solver:
        async def __call__(self, problem, tools):
            assert "x" in TypeAdapter(tools[0]).json_schema()["properties"]["point"]["properties"]
            return await asyncio.to_thread(asyncio.run, tools[0]({"x": 1}))

    assert bohm.run(own(study, Solver(), {"move": move}), db).complete
    assert rows(db, "SELECT result FROM steps") == [("2",)]


def test_agent_that_never_stops_runs_out_of_steps(study, db):
    async def solve(problem, tools):
        while True:
            await tools[0](n=1)

    assert bohm.run(own(study, solve, {"echo": echo}), db).complete
    assert rows(db, "SELECT status, (SELECT count(*) FROM steps) FROM routes") == [("out_of_turns", 3)]
