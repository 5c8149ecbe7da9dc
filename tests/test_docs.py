"""The manual's examples run, its links lead somewhere, and it names every setting and command."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

import bohm
from bohm.cli import app
from bohm.endpoints.budget import BudgetSettings
from bohm.endpoints.settings import EndpointSettings
from bohm.problems import BenchmarkSettings
from bohm.study.settings import DRIVER_KINDS, TOOL_KINDS, Study

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "traces" / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES)


def examples(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: str(page.relative_to(ROOT)))
def test_examples_run_in_order(page, demo_db, tmp_path, monkeypatch):
    shutil.copy(demo_db, tmp_path / "demo.duckdb")
    (tmp_path / "traces").symlink_to(ROOT / "traces")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    notebook = {"__name__": "__main__"}
    for language, code in examples(page):
        if language == "python":
            exec(code, notebook)
        else:
            done = subprocess.run(["bash", "-ec", code], capture_output=True, text=True)
            assert done.returncode == 0, code + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_files_and_headings(page):
    prose = re.sub(r"^```.*?^```|`[^`\n]*`", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_every_setting_command_and_public_name_is_in_the_manual():
    tables = [Study, BudgetSettings, EndpointSettings, BenchmarkSettings, *DRIVER_KINDS, *TOOL_KINDS]
    expected = [rf"[`\[]{setting}\b" for table in tables for setting in table.model_fields]
    expected += [f"bohm {command}\\b" for command in typer.main.get_command(app).commands]
    expected += [f"`{name}\\b" for name in bohm.__all__]
    assert [pattern for pattern in expected if not re.search(pattern, MANUAL)] == []


def test_readme_shows_what_the_demo_prints(demo_db):
    shown = re.search(r"^```text\n(.*?)^```", PAGES[0].read_text(), re.MULTILINE | re.DOTALL)[1]
    printed = [line.rstrip() for line in repr(bohm.replay(demo_db).overview()).splitlines()]
    assert [line for line in shown.splitlines() if line not in printed] == []
