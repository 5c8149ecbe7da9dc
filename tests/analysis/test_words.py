"""No sentence contradicts the number beside it, over many simulated studies and logs. Only the printed text is read."""

import json
import random
import re
from collections import Counter
from itertools import combinations, pairwise

import pytest

import bohm

STUDIES = 60
NUMBER = r"([+−]?[\d,]+(?:\.\d+)?)%?"
SPAN = rf"\({NUMBER} to {NUMBER}\)"
# Each claim is followed by its size and interval.
CLAIMS = {
    rf"{NUMBER} points more {SPAN}": lambda size, low, high: low > 0,
    rf"beats [^;]*? by {NUMBER} points {SPAN}": lambda size, low, high: low > 0,
    rf"cannot tell [^;]*?, at {NUMBER} points {SPAN}": lambda size, low, high: low <= 0 <= high,
    rf"is shown to gain\. [^;]*?, at {NUMBER} points {SPAN}": lambda size, low, high: low <= 0 < size,
    rf"no tool alone passed more\. [^;]*?, at {NUMBER} points {SPAN}": lambda size, low, high: size <= 0,
    rf"{NUMBER} points {SPAN}, which may be luck": lambda size, low, high: low <= 0,
    rf"{NUMBER} {SPAN} \[beyond luck": lambda size, low, high: high < 0 or low > 0,
    rf"{NUMBER} {SPAN} +beats the best tool": lambda size, low, high: low > 0,
    rf"{NUMBER} {SPAN} +good\b": lambda size, low, high: size >= -5 and low <= 0 <= high,
    rf"{NUMBER} {SPAN} +(?:undecided|better than chance)": lambda size, low, high: low <= 0 <= high,
    rf"{NUMBER} {SPAN} +behind the best tool": lambda size, low, high: high < 0 and -15 <= size <= -5,
    rf"{NUMBER} {SPAN} +far behind the best tool": lambda size, low, high: high < 0 and size <= -15,
    rf"Δ = {NUMBER} {SPAN}, p = \S+ the data does not show": lambda size, low, high: low <= 0,
    rf"{NUMBER}(?: points| points more)? {SPAN}": lambda size, low, high: low <= size <= high,
}


def study_rows(number):
    """Tools and drivers of any quality, on few problems or many. Every fourth has only its deployed routes."""
    draw = random.Random(number)
    tools, spread = "abc"[: draw.choice([2, 3])], draw.choice([0, 0.1, 0.4])
    menus = [list(menu) for size in range(len(tools)) for menu in combinations(tools, size + 1)]
    habits = {"x": draw.choice([0, 0.5, 1]), "y": draw.choice([-1, 0, 0.3])}  # how often it knows which tools pass
    for benchmark in range(draw.choice([1, 2])):
        rates = {tool: 0.5 + draw.uniform(-spread, spread) for tool in tools}
        for problem in range(draw.choice([4, 30, 150])):
            passed = {tool: draw.random() < rate for tool, rate in rates.items()}
            place = {"study": f"s{number}", "benchmark": f"b{benchmark}", "problem": problem}
            for driver, insight in habits.items():
                for kind, menu in [("deployed", menus[-1]), *(("subset", menu) for menu in menus if number % 4)]:
                    ranked = sorted(draw.sample(menu, len(menu)), key=lambda tool: passed[tool] != (insight > 0))
                    tool = ranked[0] if draw.random() < abs(insight) else min(menu)
                    yield place | {"driver": driver, "kind": kind, "menu": menu, "tool": tool, "passed": passed[tool]}


@pytest.fixture(scope="module")
def replayed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("words")
    rows = (row for number in range(STUDIES) for row in study_rows(number))
    (folder / "log.jsonl").write_text("\n".join(map(json.dumps, rows)))
    bohm.import_files(folder / "log.jsonl", folder / "all.duckdb")
    return bohm.replay(folder / "all.duckdb", seeds=2)


def test_each_claim_agrees_with_its_size_and_interval(replayed):
    text, seen = f"{replayed}\n{replayed.details()}", Counter()
    for line in text.splitlines():
        for claim, holds in CLAIMS.items():
            for found in re.findall(claim, line) if " to " in line else ():
                assert holds(*(float(part.replace("−", "-").replace(",", "")) for part in found)), line
                seen[claim] += 1
    assert set(seen) == set(CLAIMS)
    assert not re.search(r"[+−]0(\.0+)?[ )%]|\b(nan|inf|None)\b|about 0 ", text)


def test_the_driver_to_use_leads_its_table_and_a_change_names_the_best_tool(replayed):
    kinds = Counter()
    for study, decision in replayed.decisions.items():
        rates = {record.driver: record.pass_rate for record in replayed.drivers if record.study == study}
        for finding in decision.findings:
            kinds[finding.kind] += 1
            if finding.kind == "use":
                assert finding.sentence.startswith(f"Use {max(rates, key=rates.get)}:")
            if named := re.search(r"always use (\w) in place", finding.sentence):
                about = finding.about
                records = replayed.cell(about.driver, about.benchmark, study=study).tools
                assert records[named[1]].pass_rate == max(record.pass_rate for record in records.values())
        assert decision.findings[0].kind in ("use", "undecided")
    assert min(kinds[kind] for kind in ("use", "undecided", "change", "keep", "worst")) > 0


def test_the_usual_view_of_any_study_fits_about_a_screen(replayed):
    starts = [n for n, line in enumerate(str(replayed).splitlines()) if line.startswith("What to do in")]
    assert len(starts) == STUDIES and max(b - a for a, b in pairwise(starts)) <= 55


def test_drivers_on_different_problems_are_not_ranked(stored):
    rates = ("first", 40), ("second", 10)
    rows = [{"driver": "tiny", "benchmark": "other", "tool": "a", "passed": True}]
    rows += [{"driver": name, "problem": n, "tool": "a", "passed": n < rate} for name, rate in rates for n in range(50)]
    rows = [{"benchmark": "main", "problem": "only"} | row for row in rows]
    [paired] = bohm.replay(stored(rows[:-10])).decisions.values()
    assert paired.sentences[0].endswith("second, on the 40 problems that both have (100% against 25%).")
    apart = bohm.replay(stored(rows[:51], "apart"))
    assert "Drivers, best first" not in str(apart.details()) and str(apart).startswith("first on main")
