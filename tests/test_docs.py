"""The manual's examples run and print what it shows, its links lead somewhere, and its reference is current."""

import os
import re
import runpy
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

import bohm
from bohm.cli import app

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
PAGES = [README, ROOT / "CHANGELOG.md", ROOT / "traces" / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
PROXY_PORT = "8420"


def name_of(page):
    return str(page.relative_to(ROOT))


def blocks(page):
    return re.findall(r"^```(sh|python|text)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def not_printed(shown, printed):
    """The lines that a page shows and the output lacks. A page may leave out lines, and the ends of a line."""
    printed = " ".join(printed.split())
    return [line for line in shown.splitlines() if " ".join(line.split()) not in printed]


@pytest.fixture
def shell(tmp_path, monkeypatch):
    """Runs a script in an empty folder, and gives its output. To be quick, `bohm` runs in this process."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")

    def run(part):
        if not part.startswith("bohm "):
            return subprocess.run(["bash", "-ec", part], stdout=subprocess.PIPE, text=True, check=True).stdout
        arguments = shlex.split(part, comments=True)[1:]
        if arguments[-1] == "&":
            command = [sys.executable, "-um", "bohm", *arguments[:-1]]
            server = cleanup.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
            cleanup.callback(server.terminate)
            return next(line for line in server.stdout if "http://" in line)
        done = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert done.exit_code == 0, part + done.output
        return done.stdout

    with ExitStack() as cleanup:
        cleanup.callback(signal.signal, signal.SIGTERM, signal.getsignal(signal.SIGTERM))
        yield lambda script: "".join(map(run, filter(str.strip, re.split(r"(?m)^(bohm .*)\n", script))))


@pytest.mark.parametrize("page", [page for page in PAGES if page != README and blocks(page)], ids=name_of)
def test_examples_run_in_order_and_print_what_is_shown(page, shell, demo_db):
    text = page.read_text("utf-8")
    # Guides must work from a wheel: they get no file of the repository, and the demo only if they run it themselves.
    if page.parent.name != "guides" or "bohm demo\n" in text:
        shutil.copy(demo_db, "demo.duckdb")
    if page.parent.name != "guides":
        Path("traces").symlink_to(ROOT / "traces")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        free_port = str(listener.getsockname()[1])
    notebook, printed = {"__name__": "__main__"}, ""
    for language, code in blocks(page):
        code = code.replace(PROXY_PORT, free_port)
        if language == "sh":
            printed = shell(code)
        elif language == "python":
            exec(code, notebook)
        else:
            assert not_printed(code, printed) == [], printed


def test_readme_shows_what_the_demo_prints(demo_db):
    [(_, shown)] = blocks(README)
    printed = repr(bohm.replay(demo_db).overview())
    assert not_printed(shown, printed) == [], printed


def test_every_command_and_option_that_a_page_names_exists():
    commands = typer.main.get_command(app).commands
    options = {
        name: {flag for given in command.params for flag in (*given.opts, *given.secondary_opts)}
        for name, command in commands.items()
    }
    known = {"--help", "--version"}.union(*options.values())
    for page in PAGES:
        text = page.read_text("utf-8")
        code = re.findall(r"(?<=`)bohm [^`]*", text) + re.findall(r"(?s)```console(.*?)```", text)
        for name, rest in re.findall(r"\bbohm ([a-z]+)\b(.*)", "\n".join(code)):
            assert set(re.findall(r"--[\w-]+", rest)) <= options[name], (name_of(page), name, rest)
        if page.name not in ("CHANGELOG.md", "figures.md"):  # these also name former options, and the benchmarks' own
            assert set(re.findall(r"`(--[a-z-]+)[` ]", text)) <= known, name_of(page)


def leads_somewhere(target, anchor):
    if not (target.exists() and anchor):
        return target.exists()
    headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
    return anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_files_and_headings(page):
    prose = re.sub(r"^```.*?^```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose)
    assert [
        (name, anchor) for name, anchor in links if not leads_somewhere(page.parent / name if name else page, anchor)
    ] == []


def test_pages_that_messages_presets_and_scripts_name_exist():
    files = [path for folder in ("harness", "benchmarks", "drivers", "tools") for path in (ROOT / folder).rglob("*")]
    text = "\n".join(path.read_text("utf-8") for path in files if path.suffix in (".py", ".toml", ".sql", ".html"))
    links = re.findall(r"\b((?:docs|traces)/[\w/-]+\.md)#?([\w-]*)", text)
    assert links and [(name, anchor) for name, anchor in links if not leads_somewhere(ROOT / name, anchor)] == []


def test_the_reference_is_current():
    pages = runpy.run_path(str(ROOT / "docs" / "generate.py"))["pages"]()
    stale = [page.name for page, text in pages.items() if page.read_text("utf-8") != text]
    assert stale == [], "Run `make docs`."


def test_help_shows_no_python_type_and_cuts_no_summary():
    for name in ["", *typer.main.get_command(app).commands]:
        shown = CliRunner().invoke(app, [*name.split(), "--help"]).stdout
        assert "Usage:" in shown and not re.search(r"<[a-z]|\{[A-Z]|[a-z]\.\.\.", shown), shown
