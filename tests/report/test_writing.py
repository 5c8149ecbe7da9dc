"""What `bohm report` writes, and what it leaves out."""

import base64
import csv
import gzip
import json
import re
import shutil
import subprocess
from html import escape
from xml.etree import ElementTree

import pandas
import pytest

from bohm.analysis import replay
from bohm.errors import BohmError
from bohm.report import contents, passages, write_report
from bohm.study.running import run
from scripted import number_of, says, usual_text

pytestmark = pytest.mark.filterwarnings("error")


def database(report):
    return report.path.with_name("trace.duckdb")


def packed(report):
    """The data behind the page's lists of routes."""
    [text] = re.findall(r'id="data">([^<]*)', report.path.read_text("utf-8"))
    return json.loads(gzip.decompress(base64.b64decode(text)))


def everything(report):
    return report.path.read_text("utf-8") + json.dumps(packed(report))


def exported(report, ending):
    return [path.read_text("utf-8") for path in report.exported if path.name.endswith(ending)]


def test_the_command_takes_replays_options_and_exports_its_numbers_unrounded(cli, studied, tmp_path):
    (tmp_path / "tree.json").write_text('{"new": ["a", "d"], "old": ["b"]}')
    options = "--driver", "one", "--hierarchy", "tree.json", "--eta", 0.2, "--seeds", 3, "--signal", "verdict"
    done = cli("report", database(studied), "-o", "deep/r.html", "--export", "out", *options, "--format", "json")
    assert json.loads(done.stdout)["bytes"] == (tmp_path / "deep/r.html").stat().st_size
    settings = {"hierarchy": tmp_path / "tree.json", "eta": 0.2, "seeds": 3, "signal": "verdict"}
    nodes = csv.DictReader((tmp_path / "out/unrounded-nodes.csv").read_text().splitlines())
    assert {row["path"]: float(row["bohm"]) for row in nodes} == replay(database(studied), **settings).cell("one").nodes


def test_the_same_database_gives_the_same_bytes(studied, tmp_path):
    again = write_report(database(studied), tmp_path / "again.html", seeds=20)
    assert again.path.read_bytes() == studied.path.read_bytes()


def test_marks_are_in_every_file_of_the_cells_that_they_touch(studied):
    for path in studied.exported:
        text = path.read_text("utf-8")
        assert "simulated" in text
        if "_numbers_" in path.name:
            is_touched = path.name.startswith("test_two")
            assert ("incomplete" in text) == ("invalid picks" in text.replace("_", " ")) == is_touched, path.name


def test_exported_tables_read_back_as_the_replays_numbers(studied):
    cell, folder = studied.replay.cell("two"), studied.exported[0].parent
    frame = pandas.read_csv(folder / "test_two_numbers_attribution.csv", index_col=0)
    found = frame.loc["dense/d", ["Shapley", "Shapley_low", "Shapley_high"]].tolist()
    assert found == pytest.approx([cell.shapley["d"], *cell.shapley_interval["d"]], abs=1e-12)
    for text in exported(studied, ".csv"):
        values = [value for row in csv.reader(text.splitlines()) for value in row]
        assert not [value for value in values if re.fullmatch(r"'.*|[+−]\d.*|[\d.]+(%| s)|.*\d\)", value)]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_all_exported_latex_compiles_together(studied, hostile, confounded, tmp_path):
    tables = "\\clearpage\n".join(text for each in (studied, hostile, confounded) for text in exported(each, ".tex"))
    source = r"\documentclass{article}\usepackage{booktabs}\begin{document}" + tables + r"\end{document}"
    (tmp_path / "all.tex").write_text(source, "utf-8")
    for _ in range(2):  # labels are checked on the second pass
        said = subprocess.check_output(["pdflatex", "-halt-on-error", "all.tex"], cwd=tmp_path, input=b"")
    assert b"multiply defined" not in said


def test_no_table_or_figure_of_a_log_puts_the_worse_tool_above_the_better(confounded):
    [ranking] = exported(confounded, "_tools.svg")
    assert ranking.index(">big<") < ranking.index(">small<")
    frames = [pandas.read_csv(path) for path in confounded.exported if path.match("*_log_*.csv")]
    for frame in frames:
        for column in {"BOHM", "passes"} & set(frame):
            means = frame.groupby("tool")[column].mean()
            assert means["big"] > means["small"], column
    assert any("BOHM" in frame for frame in frames)


def test_a_change_over_time_is_dated_and_drawn(confounded):
    assert "2026-03-09" in confounded.path.read_text("utf-8")
    [drawn] = exported(confounded, "over-time.svg")
    assert "<polygon" in drawn
    assert " Mar<" in drawn


def test_a_window_of_time_lists_only_its_own_routes(confounded, tmp_path):
    report = write_report(database(confounded), tmp_path / "r.html", since="2026-03-09", until="2026-03-09", seeds=2)
    assert [route["time"][:10] for route in packed(report)["cells"]["cell-0"]["routes"]] == ["2026-03-09"] * 300


def test_an_untried_tool_is_marked_in_every_figure_and_table_that_weighs_it(logged, tmp_path):
    rows = [
        {"problem": n, "kind": kind, "menu": menu, "tool": tool, "passed": n % 3 > 0, "cost": len(tool)}
        for n in range(9)
        for kind, menu, tool in [("deployed", "a|idle", "a"), ("subset", "a", "a"), ("subset", "idle", "idle")]
    ]
    report = write_report(logged(rows), tmp_path / "r.html", export=tmp_path / "out", seeds=2)
    naming = {path.name: text for path in report.exported if "idle" in (text := path.read_text("utf-8"))}
    assert {"imported_router_log_attribution-tree.svg", "imported_router_log_tools.csv"} <= naming.keys()
    assert [name for name, text in naming.items() if "untried" not in text and "_log_" in name] == []


def test_no_address_path_or_prompt_of_the_study_is_published(studied):
    for private in ("127.0.0.1", str(studied.path.parent), "You route problems"):
        assert private not in everything(studied)


def test_without_text_no_problem_reply_key_or_error_is_quoted(studied, tmp_path):
    bare = write_report(database(studied), tmp_path / "bare.html", text=False, seeds=2)
    for quote in ("Say its number", "No idea", "expected 1", "private detail"):
        assert quote in everything(studied)
        assert quote not in everything(bare)
    assert (studied.quotes_text, bare.quotes_text) == (True, False)


def test_without_text_no_request_argument_or_result_of_an_agent_is_quoted(agent_log, tmp_path):
    bare = write_report(database(agent_log), tmp_path / "bare.html", text=False, seeds=2)
    assert all(f"secret {kind}" in everything(agent_log) for kind in ("request", "argument", "result"))
    assert "secret" not in everything(bare)
    assert [step["tool"] for step in packed(bare)["cells"]["cell-0"]["routes"][1]["steps"]] == ["search", "mail"]


def test_without_text_a_passage_that_a_log_used_as_an_id_or_a_context_is_not_quoted(logged, tmp_path):
    hidden = {
        "problem": "What is the secret?",
        "context": "The secret is 4711.",
        "route_id": "secret words",
        "tool": "a",
    }
    rows = [{"problem": f"q-{n}", "context": "plain", "route_id": f"r{n}", "tool": "ab"[n % 2]} for n in range(60)]
    rows += [hidden | {name: f"{hidden[name]} {n}" for name in ("problem", "route_id")} for n in range(60)]
    db = logged([row | {"passed": n % 3 > 0} for n, row in enumerate(rows)])
    assert "The secret is" in write_report(db, tmp_path / "r.html", seeds=2).path.read_text("utf-8")
    bare = write_report(db, tmp_path / "r.html", export=tmp_path / "out", text=False, seeds=2)
    assert "secret" not in everything(bare) + "".join(exported(bare, ""))
    assert "q-2" in everything(bare)


def test_the_routes_that_are_counted_are_those_that_each_cell_counts(logged, tmp_path):
    """Of context x, which has subset routes, the last problem lacks one. Context y has none, and needs none."""
    menus = [("deployed", "a|b"), ("subset", "a|b"), ("subset", "a"), ("subset", "b")]
    rows = [{"problem": p, "kind": k, "menu": m, "tool": m[0], "context": "x"} for p in "pqr" for k, m in menus][:-1]
    rows += [{"problem": p, "kind": "deployed", "menu": "a|b", "tool": "a", "context": "y"} for p in "st"]
    db = logged([row | {"passed": True} for row in rows])
    for by_context, counted in (False, ["pq"]), (True, ["pq", "st"]):
        report = write_report(db, tmp_path / "r.html", by_context=by_context, seeds=2)
        cells = packed(report)["cells"].values()
        assert ["".join(route["problem"] for route in cell["routes"] if route["counted"]) for cell in cells] == counted
        assert [cell.routes for cell in report.replay.cells] == list(map(len, counted))


def test_each_repeat_is_a_route_with_its_own_menus_and_answers(study, db, tmp_path):
    run(study(tools="ab", repeats=2), db, progress=False)
    report = write_report(db, tmp_path / "r.html", seeds=2)
    routes = packed(report)["cells"]["cell-0"]["routes"]
    assert sorted(route["repeat"] for route in routes) == [0] * 4 + [1] * 4
    assert {(len(route["subsets"]), len(route["answers"])) for route in routes} == {(3, 2)}
    assert "test_repeats.csv" in packed(report)["files"]


def test_a_model_that_changed_is_marked_on_the_page_and_in_its_files(study, server, db, tmp_path):
    def script(body, request):
        return says(usual_text(body), model="a-mini") if body["model"] == "a" and number_of(body) % 2 else None

    server.script = script
    run(study(tools="ab", problems=10), db, progress=False)
    report = write_report(db, tmp_path / "r.html", seeds=2)
    assert "<strong>Model changed:" in everything(report)
    assert "a-mini" in report.path.read_text("utf-8")
    files = [text for name, text in packed(report)["files"].items() if "_numbers_" in name]
    assert files
    assert all("model changed" in text.replace("_", " ") for text in files)


def test_past_the_limits_the_cells_that_lose_most_are_kept_and_the_page_says_so(logged, tmp_path, monkeypatch):
    monkeypatch.setattr(contents, "MOST_NODES", 14)
    rows = [
        {"driver": driver, "problem": n, "kind": kind, "menu": menu, "tool": tool, "passed": tool == "good"}
        for driver, mistakes in {"fine": 0, "poor": 5, "worst": 9}.items()
        for n in range(10)
        for kind, menu, tool in [
            ("deployed", "good|bad", "bad" if n < mistakes else "good"),
            *(("subset", tool, tool) for tool in ("good", "bad")),
        ]
    ]
    report = write_report(logged(rows), tmp_path / "r.html", export=tmp_path / "out", seeds=2)
    page = report.path.read_text("utf-8")
    assert "2 of 3 are here" in page
    assert re.findall(r"<h3>(\w+)", page) == ["poor", "worst"]
    assert len(exported(report, "unrounded-cells.csv")[0].splitlines()) == 1 + 3


def test_long_text_keeps_its_start_and_end_within_the_limit(studied, tmp_path, monkeypatch):
    monkeypatch.setattr(passages, "MOST_BYTES", 1400)
    quoted = packed(write_report(database(studied), tmp_path / "r.html", seeds=2))["passages"]
    cut = [text.split("\n[… cut to keep the report small …]\n") for text in quoted]
    assert 700 < sum(len(part) for parts in cut for part in parts) <= 1400
    assert sum(parts[0].startswith("Prob") and parts[-1].endswith("ber.") and len(parts) == 2 for parts in cut) == 40


def test_names_stay_text_in_every_export_and_cannot_leave_the_folder(hostile):
    assert {path.parent for path in hostile.exported} == {hostile.path.with_name("export")}
    assert all(re.fullmatch(r"[a-z0-9_-]+\.(svg|csv|tex)", path.name) for path in hostile.exported)
    assert not any("\x1b" in text for text in exported(hostile, ""))
    values = {value for text in exported(hostile, ".csv") for row in csv.reader(text.splitlines()) for value in row}
    assert {"'=1+1", "'@SUM(A1)"} <= values
    assert not any(value.startswith(("=", "@")) for value in values)
    assert r"\$\textbackslash{}frac\{a\$ 50\% \& \{\{7{*}7\}\}" in exported(hostile, "_tools.tex")[0]
    labels = [label.strip() for label in ElementTree.fromstring(exported(hostile, "tree.svg")[0]).itertext()]
    assert r"$\frac{a$ 50% & {{7*7}}" in labels


def test_names_that_differ_only_in_case_or_script_get_their_own_files(logged, tmp_path):
    db = logged([{"driver": driver, "tool": "a", "passed": True} for driver in ("a/b", "A B", "模", "型")])
    report = write_report(db, tmp_path / "r.html", export=tmp_path / "out", seeds=2)
    assert (
        len({path.name.lower() for path in report.exported if "tool-use" in path.name and path.suffix == ".csv"}) == 4
    )


@pytest.mark.parametrize(
    "rows",
    [
        [{"tool": "a", "passed": True}],
        [{"driver": f"d{known}", "tool": "a", "passed": known} for known in (None, True)],
        [{"tool": None, "passed": False, "status": "invalid"}],
        [{"tool": "a", "passed": True, "kind": "subset", "menu": "a", "problem": 1}],
    ],
)
def test_a_cell_with_next_to_nothing_in_it_still_gets_its_finding(logged, tmp_path, rows):
    report = write_report(logged(rows), tmp_path / "r.html", export=tmp_path / "out", seeds=2)
    for cell in report.replay.cells:
        assert escape(str(cell.tables()[0].findings[0])) in report.path.read_text("utf-8")


@pytest.mark.parametrize("name", ["r.html", "out/unrounded-cells.csv"])
def test_someone_elses_file_is_replaced_only_by_force_and_nothing_is_written_before(logged, tmp_path, name):
    db, mine = logged([{"tool": "a", "passed": True}]), tmp_path / name
    mine.parent.mkdir(exist_ok=True)
    mine.write_text("mine")
    options = {"db": db, "out": tmp_path / "r.html", "export": tmp_path / "out", "seeds": 2}
    with pytest.raises(BohmError, match="--force"):
        write_report(**options)
    assert [path.read_text() for path in (*tmp_path.glob("*.html"), *tmp_path.glob("out/*"))] == ["mine"]
    write_report(**options, force=True)
    write_report(**options)
    assert mine.read_text("utf-8") != "mine"


def test_the_database_cannot_be_overwritten_by_naming_it_as_the_output(studied):
    before = database(studied).read_bytes()
    with pytest.raises(BohmError, match=r"ends in \.html"):
        write_report(database(studied), database(studied))
    with pytest.raises(BohmError, match="Name a folder"):
        write_report(database(studied), studied.path, export=database(studied))
    assert database(studied).read_bytes() == before


def test_a_studys_cost_against_quality_has_each_driver_and_tool_and_a_learnt_curve_on_request(demo_db, tmp_path):
    report = write_report(demo_db, tmp_path / "r.html", export=tmp_path, learn=True, seeds=2)
    ways = pandas.read_csv(tmp_path / "demo_cost-against-quality.csv", index_col="way")
    for driver in report.replay.drivers:
        own = ways.loc[f"{driver.driver} (driver)"]
        assert (own["passes"], own["cost per 1,000 problems"]) == pytest.approx((driver.pass_rate, 1000 * driver.cost))
    rates = [cell.tools["dune"].pass_rate for cell in report.replay.cells]
    assert ways.loc["dune", "passes"] == pytest.approx(sum(rates) / len(rates))
    assert ways.loc["best random mix", "passes"].diff().dropna().gt(0).all()
    assert len(pandas.read_csv(tmp_path / "demo_curve.csv", index_col="way").loc["routing by text"]) > 2


def test_a_logs_cost_against_quality_shows_fair_rates(logged, tmp_path):
    counts = {("big", "easy"): (20, 20), ("big", "hard"): (90, 180), ("small", "easy"): (162, 180)}
    counts["small", "hard"] = 4, 20
    rows = [
        {"tool": tool, "context": context, "passed": n < passes, "cost": {"big": 0.01, "small": 0.001}[tool]}
        for (tool, context), (passes, routes) in counts.items()
        for n in range(routes)
    ]
    report = write_report(logged(rows), tmp_path / "r.html", export=tmp_path)
    [path] = [path for path in report.exported if path.name.endswith("cost-against-quality.csv")]
    ways = pandas.read_csv(path, index_col="way")
    assert ways.loc[["big", "small"]].to_numpy().ravel() == pytest.approx([10, 0.75, 1, 0.55])
    assert "is its fair rate" in everything(report)


def test_a_log_with_no_context_has_no_rate_that_is_called_fair(logged, tmp_path):
    rows = [{"tool": "ab"[n % 2], "passed": n % 3 > 0, "cost": 1 + n % 2} for n in range(60)]
    page = everything(write_report(logged(rows), tmp_path / "r.html"))
    assert "Cost against quality" in page and "fair rate" not in page
