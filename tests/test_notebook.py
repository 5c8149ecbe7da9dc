"""The library in a real Jupyter kernel."""

import re
from pathlib import Path

from jupyter_client.manager import start_new_kernel

API_PAGE = Path(__file__).parents[1] / "docs" / "api.md"


def test_example_of_the_manual_runs_and_a_result_shows_once(tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    manager, client = start_new_kernel(cwd=tmp_path)

    def outputs(code):
        messages = []
        reply = client.execute_interactive(code, output_hook=messages.append, timeout=300)["content"]
        assert reply["status"] == "ok", reply.get("traceback")
        return [message["content"]["data"] for message in messages if "data" in message["content"]]

    try:
        outputs(re.search(r"^```python\n(.*?)^```", API_PAGE.read_text(), re.MULTILINE | re.DOTALL)[1])
        [shown] = outputs("bohm.query(run.db, 'SELECT DISTINCT tool FROM answers')")
        assert "multiply" in shown["text/plain"] and "<table" in shown["text/html"]
        [text] = outputs("str(bohm.replay(run.db))")
        assert "multiply" in text["text/plain"]
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
