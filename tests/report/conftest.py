"""A real browser, and reports of a few small studies. Each is made once."""

import json
import random
import shutil
from datetime import datetime, timedelta

import pytest
from playwright.sync_api import sync_playwright

from bohm.ingest.importing import import_files
from bohm.report import write_report
from bohm.simulated.server import serving
from bohm.study.running import run
from scripted import Server, error, make_study, menu_of, number_of

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
MARKUP = "</script><img src=x onerror=document.title=src>"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on PATH")
    # Playwright keeps an event loop running in this thread, so it must not outlive these tests.
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def visit(browser):
    """Opens a report. By the end of the test it must have raised no error and asked for nothing."""
    pages, complaints = [], []

    def open_page(report, **options):
        pages.append(page := browser.new_page(**options))
        page.set_default_timeout(20_000)
        page.on("pageerror", complaints.append)
        page.on("console", lambda message: complaints.append(message.text))
        page.on("request", lambda asked: asked.url.startswith(("data:", "blob:", uri)) or complaints.append(asked.url))
        page.goto(uri := report.path.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert complaints == []


def report_of(folder, db):
    return write_report(db, folder / "report.html", export=folder / "export", seeds=20)


def import_log(folder, rows, hierarchy=None, **options):
    (folder / "log.jsonl").write_text("\n".join(map(json.dumps, rows)))
    import_files([folder / "log.jsonl"], folder / "trace.duckdb", hierarchy=hierarchy, **options)
    return folder / "trace.duckdb"


def mishaps(body, request):
    """Driver two gives no valid pick on problem 0 and is cut off on 1; tool a gives no number on 2 to 9."""
    number, model, menu = number_of(body), body["model"], menu_of(body)
    if model == "two" and menu and number < 2:
        return error(400, "private detail") if number else "I cannot choose."
    if model == "a" and 2 <= number < 10:
        return f"No idea \x1b[m{MARKUP}"
    return None


@pytest.fixture(scope="session")
def studied(tmp_path_factory):
    """A simulated study of two drivers, one of them incomplete."""
    folder, server = tmp_path_factory.mktemp("studied"), Server(script=mishaps)
    with serving(server.handle) as url:
        study = make_study(folder, url, "abd", ("one", "two"), {"simulated": True}, problems=40, read_back=True)
        for price, actor in enumerate([*study["drivers"].values(), *study["tools"].values()], 1):
            actor["price"] = {"input": price, "output": price}
        run(study, folder / "trace.duckdb", progress=False)
    return report_of(folder, folder / "trace.duckdb")


@pytest.fixture(scope="session")
def production(tmp_path_factory):
    """Deployed routes alone, with a rare tool at the very end and another that is never picked."""
    folder = tmp_path_factory.mktemp("production")
    rows = [{"tool": "big" if n % 3 else "small", "passed": n % 4 > 0} for n in range(3000)]
    rows += [{"tool": "rare", "passed": False}, {"tool": "big", "passed": None}]
    return report_of(folder, import_log(folder, rows, {"hosted": ["big", "rare"], "local": ["small", "idle"]}))


@pytest.fixture(scope="session")
def confounded(tmp_path_factory):
    """Two weeks in which the better tool gets the hard requests, and the worse one breaks on the ninth day."""
    folder, draw, rows = tmp_path_factory.mktemp("confounded"), random.Random(1), []
    rates = {("big", "easy"): 0.98, ("big", "hard"): 0.5, ("small", "easy"): 0.9, ("small", "hard"): 0.2}
    for n in range(4200):
        time, context = datetime(2026, 3, 1) + timedelta(n / 300), draw.choice(["easy", "hard"])
        tool = "big" if draw.random() < {"easy": 0.1, "hard": 0.9}[context] else "small"
        rate = 0.2 if (tool, time.day) == ("small", 9) else rates[tool, context]
        rows.append({"time": time.isoformat(), "context": context, "tool": tool, "passed": draw.random() < rate})
    return report_of(folder, import_log(folder, rows))


@pytest.fixture(scope="session")
def agent_log(tmp_path_factory):
    """Transcripts of an agent, with their text. It searches, and on odd tasks also sends mail, which then fails."""

    def transcript(task):
        messages = [{"role": "user", "content": f"secret request {task}"}]
        for id, tool in enumerate(["search", "mail"][: 1 + task % 2]):
            call = {"name": tool, "arguments": json.dumps({"about": f"secret argument {id}"})}
            messages.append(
                {"role": "assistant", "tool_calls": [{"id": f"c{id}", "type": "function", "function": call}]}
            )
            messages.append({"role": "tool", "tool_call_id": f"c{id}", "content": f"secret result {MARKUP}"})
        return {"messages": [*messages, {"role": "assistant", "content": "Done."}], "reward": 0.25 if task % 2 else 1}

    folder = tmp_path_factory.mktemp("agent_log")
    return report_of(folder, import_log(folder, map(transcript, range(10)), text=True))


@pytest.fixture(scope="session")
def crowded(tmp_path_factory):
    """Twenty tools with long names, three levels deep."""
    folder, draw = tmp_path_factory.mktemp("crowded"), random.Random(2)
    tools = [f"some-laboratory/Model-Family-4.1-Instruct-Turbo-{'FP8-' * n}{n}B" for n in range(19)] + ["模型" * 12]
    hierarchy = {"mixture of experts, hosted": {"large": tools[:6], "small": tools[6:12]}, "dense": tools[12:]}
    names = {"driver": "another-laboratory/Planner_Preview_2026_with_a_long_suffix", "benchmark": "LongBenchmark" * 5}
    rows = [names | {"tool": draw.choice(tools[1:]), "passed": draw.random() < 0.7} for _ in range(800)]
    return report_of(folder, import_log(folder, rows, hierarchy))


@pytest.fixture(scope="session")
def hostile(tmp_path_factory):
    """Names that mean something to a browser, a template, matplotlib, LaTeX, a spreadsheet, a terminal or a shell."""
    folder = tmp_path_factory.mktemp("hostile")
    tools = [MARKUP, "=1+1", r"$\frac{a$ 50% & {{7*7}}"]
    menus = [[tool for bit, tool in enumerate(tools) if mask >> bit & 1] for mask in range(1, 8)]
    rows = [
        {"study": "../up", "driver": driver, "benchmark": "\x1b[2J<b>x", "problem": f"<i>{n}", "kind": kind}
        | {"route_id": f"$(id) '{n} {place}", "menu": menu, "tool": (tool := menu[n % len(menu)])}
        | {"passed": n % 5 > tools.index(tool)}
        for driver in ("@SUM(A1)", "'\"><svg onload=alert(1)>")
        for n in range(15)
        for place, (kind, menu) in enumerate([("deployed", tools), *(("subset", menu) for menu in menus)])
    ]
    return report_of(folder, import_log(folder, rows))


@pytest.fixture
def logged(tmp_path):
    """Makes a database from rows of a route log."""
    return lambda rows: import_log(tmp_path, rows)
