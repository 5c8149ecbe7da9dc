"""Real MCP servers as an agent's tools."""

import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

import bohm
from bohm.actors.tools.mcp import McpServer
from scripted import number_of, rows, write_toml
from scripted_agents import agent_study, calling, offered, once, results_of

NOTES = ["python", str(Path(__file__).with_name("notes_server.py"))]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_gone(process):
    with suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{process}/stat").read_text().rpartition(") ")[2][0] == "Z"
    return True


def test_time_server_is_a_group_of_its_tools_and_its_errors_are_results(study, server, db):
    good = {"source_timezone": "Asia/Tokyo", "time": "09:00", "target_timezone": "Asia/Dubai"}
    server.script = once(("convert_time", good), ("get_current_time", {"timezone": "Mars/Base"}))
    assert bohm.run(agent_study(study, {"clock": {"mcp": ["python", "-m", "mcp_server_time"]}}), db).complete
    converted, refused = results_of(server.bodies[-1])
    assert "T04:00:00" in converted and refused.startswith("Error:")
    assert rows(db, "SELECT hierarchy FROM cell_settings") == [('{"clock":["get_current_time","convert_time"]}',)]


def test_server_gets_no_other_key_offers_no_writer_and_leaves_no_process(study, server, db, monkeypatch, caplog):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-for-the-server-1")
    monkeypatch.setenv("MY_KEY", "sk-for-the-server-2")
    server.script = once(("variables", {}), ("linger", {}), ("write", {"text": "x"}))
    settings = agent_study(study, {"notes": {"mcp": NOTES, "env": {"NOTES_KEY": "${MY_KEY}"}}})
    assert "notes/write" in repr(bohm.plan(settings, db))
    bohm.run(settings, db)
    assert sorted(offered(server.bodies[0])) == ["crash", "linger", "notes_count", "stall", "variables"]
    variables, processes, refusal = results_of(server.bodies[-1])
    assert variables == "NOTES_KEY=[hidden]" and "no tool" in refusal
    assert "sk-" not in str(rows(db, "SELECT settings::VARCHAR FROM runs UNION ALL SELECT request || reply FROM calls"))
    wait_until(lambda: all(map(is_gone, processes.split())))


def test_hard_kill_leaves_no_process_either(study, server, tmp_path):
    server.script = lambda body, _: calling(("stall" if results_of(body) else "linger", {}))
    path = write_toml(tmp_path / "s.toml", agent_study(study, {"notes": {"mcp": NOTES}}))
    with subprocess.Popen([sys.executable, "-m", "bohm", "run", path]) as run:
        wait_until(lambda: len(server.bodies) == 2)
        run.kill()
    wait_until(lambda: all(map(is_gone, results_of(server.bodies[1])[0].split())))


def test_dead_server_is_unknown_and_a_slow_tool_is_an_error(study, server, db, tmp_path):
    server.script = lambda body, _: calling((["crash", "stall"][n], {})) if (n := len(results_of(body))) < 2 else None
    settings = agent_study(study, {"notes": {"mcp": NOTES, "folder": str(tmp_path), "timeout": 2}})
    outcome = bohm.run(settings, db)
    assert not outcome.complete and "not answering" in outcome.problems[0] and rows(db, "FROM routes") == []
    (tmp_path / "mended").touch()
    assert bohm.run(settings, db).complete
    assert rows(db, "SELECT tool, error FROM steps ORDER BY step") == [("crash", False), ("stall", True)]


def test_named_writer_is_offered_and_a_fresh_server_forgets_the_last_route(study, server, db):
    server.script = once(("write", {"text": "x"}), ("notes_count", {}))
    notes = {"mcp": NOTES, "tools": ["write", "notes.count"], "fresh": True}
    bohm.run(agent_study(study, {"notes": notes}, problems=2), db)
    assert rows(db, "SELECT result FROM steps WHERE tool = 'notes.count'") == [("1",), ("1",)]


def test_server_over_http_and_its_outage(study, server, db):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def is_up():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    def script(body, _):
        if len(server.bodies) > 2:
            process.kill()
            process.wait()
        return f"Answer: {number_of(body)}" if results_of(body) else calling(("notes_count", {}))

    server.script = script
    settings = agent_study(study, {"notes": {"mcp": f"http://127.0.0.1:{port}/mcp"}})
    with subprocess.Popen([sys.executable, NOTES[1], str(port)], stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(is_up)
            assert bohm.run(settings, db).complete
            assert not bohm.run(settings | {"problems": 2}, db).complete
        finally:
            process.kill()
    assert rows(db, "SELECT result, error FROM steps") == [("0", False)]


def test_server_is_told_apart_by_its_arguments_but_not_by_its_keys():
    def identity(word):
        return McpServer(name="s", mcp=["serve", word])._way.identity

    assert identity("/prod/data.db") != identity("/test/data.db")
    assert identity("--api-key=sk-first-111") == identity("--api-key=sk-second-222")


@pytest.mark.parametrize(
    ("command", "message"), [(["no-such-program"], "No such file"), (["python", "-m", "no_such"], "No module named")]
)
def test_server_that_cannot_start_says_why(study, db, command, message):
    with pytest.raises(bohm.BohmError, match=f"tools.s: .*{message}"):
        bohm.run(agent_study(study, {"s": {"mcp": command}}), db)
