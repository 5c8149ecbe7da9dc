"""Time `bohm report` as a whole command, weigh its file, and time a browser opening it.

    python benchmarks/speed_report.py [--db full.duckdb]

`--db` is a study of the paper's size; without it, `bohm demo --full` makes one, which takes about two minutes. The
other inputs are made-up logs. The browser is Chromium from PATH, and each of its times is the median of three.
"""

import argparse
import shutil
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import duckdb
from playwright.sync_api import Browser, sync_playwright
from speed_traces import LOG
from timing import timed

from bohm.present import Table

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"

# Five drivers and five tools, with a deployed route and 31 subset routes for each problem.
LATTICE = """
SELECT 'driver ' || d AS driver, 'benchmark ' || b AS benchmark, 'p' || p AS problem,
       if(m = 32, 'deployed', 'subset') AS kind,
       [name FOR name, place IN ['a', 'b', 'c', 'd', 'e'] IF (least(m, 31) >> (place - 1)) & 1] AS menu,
       menu[(hash(d, b, p, m) % len(menu) + 1)::INTEGER] AS tool,
       hash(b, p, tool) % 100 < 30 + 10 * (ascii(tool) - 97) AS passed
FROM range(5) t(d), range({benchmarks}) u(b), range({problems}) v(p), range(1, 33) w(m)
"""
LOGS = {
    "ten times the problems": LATTICE.format(benchmarks=7, problems=1000),
    "ten times the cells": LATTICE.format(benchmarks=70, problems=100),
    "a million deployed routes, 35 cells": LOG.format(rows=1_000_000),
    "a million deployed routes, one cell": f"SELECT tool, passed FROM ({LOG.format(rows=1_000_000)})",
}


def browse(browser: Browser, report: Path) -> tuple[float, float, float]:
    """Wall and the renderer's CPU seconds until the page is painted; then from a click until its routes are listed."""
    with browser.new_page() as page:
        (devtools := page.context.new_cdp_session(page)).send("Performance.enable")
        start = time.perf_counter()
        page.goto(report.as_uri())
        page.evaluate(PAINTED)
        opened = time.perf_counter()
        metrics = {metric["name"]: metric["value"] for metric in devtools.send("Performance.getMetrics")["metrics"]}
        page.evaluate("document.querySelector('.cell').open = document.querySelector('.routes').open = true")
        page.locator(".route").first.wait_for()
        return opened - start, metrics["ProcessTime"], time.perf_counter() - opened


def measure(browser: Browser, folder: str, db: str) -> list[object]:
    _, replay, _ = timed(folder, "-m", "bohm", "replay", db)
    written = timed(folder, "-m", "bohm", "report", db, "-o", "report.html")
    report = Path(folder, "report.html")
    times = zip(*(browse(browser, report) for _ in range(3)), strict=True)
    return [replay, *written, f"{report.stat().st_size / 1e6:.1f}", *(f"{median(each):.2f}" for each in times)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--db", type=Path)
    given = parser.parse_args().db
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        paper = str(given.absolute()) if given else "paper.duckdb"
        if not given:
            timed(folder, "-m", "bohm", "demo", "--full", "--db", paper)
        timed(folder, "-m", "bohm", "report", paper)  # warms the caches of compiled code and fonts
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        rows = [["the paper's size", *measure(browser, folder, paper)]]
        for number, (name, log) in enumerate(LOGS.items()):
            with duckdb.connect(config={"memory_limit": "200MB"}) as connection:
                connection.execute(f"COPY ({log}) TO '{Path(folder, 'log.parquet')}'")
            timed(folder, "-m", "bohm", "import", "log.parquet", "--db", f"{number}.duckdb")
            rows.append([name, *measure(browser, folder, f"{number}.duckdb")])
    columns = (
        "input",
        "replay alone, CPU s",
        "wall s",
        "CPU s",
        "peak MB",
        "file MB",
        "opens in s",
        "its CPU s",
        "lists routes in s",
    )
    Table("bohm report, on simulated and made-up data", columns, rows).print(sys.stdout)


if __name__ == "__main__":
    main()
