"""What `bohm report` writes, and what it leaves out."""

import base64
import csv
import gzip
import json
import re
from xml.etree import ElementTree

import matplotlib
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bohm.analysis import replay
from bohm.errors import BohmError
from bohm.report import contents, routes, write_report
from bohm.report.sheet import fitted, house_style, width_of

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


def test_the_same_database_gives_the_same_bytes_whatever_the_users_plot_settings(studied, tmp_path):
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
        again = write_report(database(studied), tmp_path / "again.html", seeds=20)
        assert matplotlib.rcParams["font.size"] == 30
    assert again.path.read_bytes() == studied.path.read_bytes()


def test_no_address_path_or_prompt_of_the_study_is_published(studied):
    for private in ("127.0.0.1", str(studied.path.parent), "You route problems"):
        assert private not in everything(studied)


def test_without_text_no_problem_reply_key_or_error_is_quoted(studied, tmp_path):
    bare = write_report(database(studied), tmp_path / "bare.html", text=False, seeds=2)
    for quote in ("Say its number", "No idea", "expected 1", "private detail"):
        assert quote in everything(studied)
        assert quote not in everything(bare)
    assert (studied.quotes_text, bare.quotes_text) == (True, False)


def test_split_by_context_each_cell_lists_its_own_routes(studied, tmp_path):
    report = write_report(database(studied), tmp_path / "r.html", by_context=True, driver="one", seeds=2)
    listed = [[route["context"] for route, *_ in cell["routes"]] for cell in packed(report)["cells"]]
    assert listed == [["even"] * 20, ["odd"] * 20]


def test_the_routes_of_an_incomplete_problem_are_not_among_those_counted(logged, tmp_path):
    menus = [("deployed", "a|b"), ("subset", "a|b"), ("subset", "a"), ("subset", "b")]
    rows = [{"problem": p, "kind": k, "menu": m, "tool": m[0], "passed": True} for p in "xyz" for k, m in menus]
    [cell] = packed(write_report(logged(rows[:-1]), tmp_path / "r.html", seeds=2))["cells"]
    assert {route["problem"]: route["counted"] for route, *_ in cell["routes"]} == {"x": True, "y": True, "z": False}


def test_past_the_limits_the_cells_that_lose_most_are_kept_and_the_page_says_so(logged, tmp_path, monkeypatch):
    monkeypatch.setattr(contents, "MOST_DRAWN_NODES", 7)
    monkeypatch.setattr(contents, "MOST_TABLED_NODES", 14)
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
    assert "1 of the 3 cells have figures and 2 have tables and routes" in page
    assert re.findall(r"<h3>(\w+)", page) == ["poor", "worst"]
    assert [path.name for path in report.exported if "tree" in path.name] == ["imported_worst_log_attribution-tree.svg"]
    assert len(exported(report, "unrounded-cells.csv")[0].splitlines()) == 1 + 3


def test_long_text_keeps_its_start_and_end_within_the_limit(studied, tmp_path, monkeypatch):
    monkeypatch.setattr(routes, "MOST_TEXT_BYTES", 1400)
    passages = packed(write_report(database(studied), tmp_path / "r.html", seeds=2))["passages"]
    cut = [text.split("\n[… cut to keep the report small …]\n") for text in passages]
    assert 700 < sum(len(part) for parts in cut for part in parts) <= 1400
    assert sum(parts[0].startswith("Prob") and parts[-1].endswith("ber.") and len(parts) == 2 for parts in cut) == 40


def test_names_stay_text_in_every_export_and_cannot_leave_the_folder(hostile):
    assert {path.parent for path in hostile.exported} == {hostile.path.with_name("export")}
    assert all(re.fullmatch(r"[a-z0-9_-]+\.(svg|csv|tex)", path.name) for path in hostile.exported)
    assert not any("\x1b" in text for text in exported(hostile, ""))
    values = {value for text in exported(hostile, ".csv") for row in csv.reader(text.splitlines()) for value in row}
    assert {"'=1+1", "'@SUM(A1)"} <= values
    assert not any(value.startswith(("=", "@")) for value in values)
    assert r"\$\textbackslash{}frac\{a\$ 50\% \& \{\{7{*}7\}\}" in exported(hostile, "alone.tex")[0]
    labels = [label.strip() for label in ElementTree.fromstring(exported(hostile, "tree.svg")[0]).itertext()]
    assert r"$\frac{a$ 50% & {{7*7}}" in labels


def test_names_that_differ_only_in_case_or_script_get_their_own_files(logged, tmp_path):
    db = logged([{"driver": driver, "tool": "a", "passed": True} for driver in ("a/b", "A B", "模", "型")])
    report = write_report(db, tmp_path / "r.html", export=tmp_path / "out", seeds=2)
    assert len({path.name.lower() for path in report.exported if "tree" in path.name}) == 4


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ([{"tool": "a", "passed": True}], "sends 100% of problems to a"),
        (
            [{"driver": f"d{known}", "tool": "a", "passed": known} for known in (None, True)],
            "has no complete problem yet",
        ),
        ([{"tool": None, "passed": False, "status": "invalid"}], "made no valid pick"),
        ([{"tool": "a", "passed": True, "kind": "subset", "menu": "a", "problem": 1}], "has no deployed routes"),
    ],
)
def test_a_cell_with_next_to_nothing_in_it_still_gets_a_report(logged, tmp_path, rows, said):
    report = write_report(logged(rows), tmp_path / "r.html", export=tmp_path / "out", seeds=2)
    assert said in report.path.read_text("utf-8")


def test_a_hierarchy_whose_most_picked_nodes_are_all_groups_still_has_its_tools_drawn(logged, tmp_path):
    hierarchy = {f"group {n}": [f"tool {n}a", f"tool {n}b"] for n in range(35)}
    db = logged([{"tool": tool, "passed": True} for tools in hierarchy.values() for tool in tools])
    report = write_report(db, tmp_path / "r.html", export=tmp_path / "out", hierarchy=hierarchy, seeds=2)
    assert exported(report, "bohm-by-tool.svg")[0].count(">tool ") == 30
    assert "Only the most picked of 70 tools are drawn." in report.path.read_text("utf-8")


def test_the_database_cannot_be_overwritten_by_naming_it_as_the_output(studied):
    before = database(studied).read_bytes()
    with pytest.raises(BohmError, match=r"ends in \.html"):
        write_report(database(studied), database(studied))
    with pytest.raises(BohmError, match="Name a folder"):
        write_report(database(studied), studied.path, export=database(studied))
    assert database(studied).read_bytes() == before


@given(st.text(max_size=300), st.integers(70, 200))
def test_any_name_is_folded_to_fit_and_holds_no_control_character(name, room):
    with house_style():
        label = fitted(name, room)
        assert width_of(label) <= room
    assert label.count("\n") <= 2
    assert not re.search("[\x00-\x09\x0b-\x1f]", label)
