"""The report in a real browser."""

import shlex
import shutil
import subprocess
from dataclasses import replace

import pytest

from bohm.report import write_report
from scripted import rows

PHONE = {"width": 360, "height": 740}
OPEN_ALL = "document.querySelectorAll('details').forEach(each => each.open = true)"
LABELS = """[...document.querySelectorAll('text')].map(label => {
    const {left, top, right, bottom} = label.getBoundingClientRect();
    return {text: label.textContent, left, top: top + 2, right, bottom: bottom - 2};
})"""


def table(scope, title):
    found = scope.locator("figure", has=scope.page.locator("figcaption", has_text=title)).locator("tbody tr")
    return found.evaluate_all("rows => rows.map(row => [...row.cells].map(cell => cell.textContent.trim()))")


def list_routes(cell, node):
    cell.locator("tr", has=cell.page.get_by_role("cell", name=node, exact=True)).locator("[data-tools]").click()
    cell.locator(".routes[open] .route").first.wait_for()
    return cell.locator(".routes .note").inner_text()


def test_findings_come_first_and_are_the_replays_own(visit, studied):
    page = visit(studied)
    assert page.locator("h2").first.inner_text() == "Findings"
    for cell, finding in zip(studied.replay.cells, page.locator(".findings li").all(), strict=True):
        assert f"{cell.driver} {cell.sentence}. {cell.routing.verdict}" in finding.inner_text()


def test_simulated_and_incomplete_data_are_marked_on_the_page_and_in_each_figure(visit, studied):
    page = visit(studied)
    assert page.locator(".banner strong").all_inner_texts() == ["Simulated data.", "Incomplete."]
    assert page.locator(".map small").all_inner_texts() == ["39 of 40"]
    assert table(page.locator("main"), "Coverage") == [["two", "numbers", "39", "40", "0", "0"]]
    figures = {path.name: path.read_text("utf-8") for path in studied.exported if path.suffix == ".svg"}
    assert len(figures) == 10
    for name, svg in figures.items():
        assert "simulated data" in svg
        assert ("incomplete" in svg) == ("_one_" not in name)


def test_real_and_complete_data_carry_no_such_mark(visit, crowded):
    text = visit(crowded).locator("body").text_content().lower()
    assert "simulated" not in text
    assert "incomplete" not in text


def test_a_square_of_the_map_shows_its_cells_tau_and_opens_that_cell(visit, studied):
    page = visit(studied)
    page.locator("#cell-1 > summary").click()
    square = page.locator(".map tr", has_text="two").get_by_role("link")
    assert square.inner_text().rstrip("*") == f"{studied.replay.cell('two').tau:+.2f}"
    square.click()
    assert page.locator(".cell[open]:target h3").inner_text() == "two on numbers"


def test_a_count_of_picks_leads_to_just_those_routes(visit, studied):
    cell, picks = visit(studied).locator("#cell-1"), studied.replay.cell("two").picks
    assert list_routes(cell, "moe") == f"{picks['a'] + picks['b']} deployed routes."
    list_routes(cell, "dense/d")
    assert [(problem,) for problem in cell.locator(".route > summary .link").all_inner_texts()] == rows(
        studied.path.with_name("trace.duckdb"),
        "SELECT problem FROM routes WHERE driver = 'two' AND kind = 'deployed' AND tool = 'd' ORDER BY sequence",
    )


def test_invalid_picks_unparsed_answers_and_wrong_answers_are_told_apart(visit, studied):
    page = visit(studied)
    assert table(page.locator("main"), "Answers in the whole study")[0] == ["a", "29", "3", "8"]
    assert ["pick", "two", "invalid pick", "a fail", "5", "–"] in table(page.locator("main"), "Invalid picks")
    cell, colours = page.locator("#cell-1"), set()
    cell.get_by_text("Routes behind").click()
    for outcome in ("invalid pick", "unparsed", "wrong", "passed"):
        cell.get_by_label("Outcome").select_option(outcome)
        chips = cell.locator(".route > summary .chip")
        assert set(chips.all_inner_texts()) == {outcome}
        colours.add(chips.first.evaluate("chip => getComputedStyle(chip).backgroundColor"))
    assert len(colours) == 4


def test_a_route_opens_to_its_problem_and_its_reply_as_plain_text(visit, studied):
    page = visit(studied)
    cell = page.locator("#cell-1")
    cell.get_by_text("Routes behind").click()
    cell.get_by_label("Outcome").select_option("unparsed")
    problem = cell.locator(".route > summary .link").first.inner_text()
    cell.locator(".route > summary").first.click()
    cell.get_by_text("7 routes, behind the Shapley values").click()
    assert cell.locator("pre").all_inner_texts()[:2] == [
        f"Problem #{problem}. Say its number.",
        r"No idea \x1b[m</script><img src=x onerror=document.title=src>",
    ]
    assert cell.locator(".route tr").nth(1).inner_text().split() == ["a", "a", "unparsed"]
    assert cell.locator(".routes img").count() == 0


def test_an_untried_tool_is_marked_wherever_its_weight_is_shown(visit, production):
    cell = visit(production).locator("#cell-0")
    assert [row[:2] for row in table(cell, "Attribution, with") if "untried" in row[1]] == [
        ["local/idle", "0, untried"]
    ]
    figures = [path.read_text("utf-8") for path in production.exported if path.suffix == ".svg"]
    assert len(figures) == 3
    assert all("untried" in svg for svg in figures)


def test_a_long_log_says_how_many_routes_are_cut_and_keeps_the_rare_ones(visit, production):
    cell = visit(production).locator("#cell-0")
    assert list_routes(cell, "hosted/rare") == "1 deployed route."
    assert list_routes(cell, "hosted/big").startswith("2,001 deployed routes. To keep the report small, 250 are")
    cell.get_by_label("Outcome").select_option("left out")
    assert cell.locator(".route").count() == 1


def test_markup_in_names_stays_text(visit, hostile):
    page = visit(hostile)
    cell = page.locator("#cell-0")
    assert cell.locator("h3").inner_text() == r"""'"><svg onload=alert(1)> on \x1b[2J<b>x"""
    assert [row[0] for row in table(cell, "Each tool alone")] == list(hostile.replay.cells[0].leaves)
    for tool in hostile.replay.cells[0].leaves:
        assert list_routes(cell, tool) == "5 deployed routes."
    assert page.locator("main :is(svg, b, i, script, img:not([alt]))").count() == 0
    assert page.title() == "BOHM report: ../up"
    page.evaluate("Promise.all([...document.images].map(image => (image.loading = 'eager', image.decode())))")


def test_the_command_under_a_route_shows_that_route(visit, logged, cli, tmp_path):
    names = {"driver": "it's $(id)", "benchmark": "-b", "route_id": "--x y", "problem": "the one"}
    db = logged([names | {"tool": "a", "passed": True}, names | {"driver": "z", "tool": "b", "passed": True}])
    cell = visit(write_report(db, tmp_path / "r.html", seeds=2)).locator("#cell-0")
    list_routes(cell, "a")
    cell.locator(".route > summary").click()
    shown = cli(*shlex.split(cell.locator("pre").inner_text())[1:]).stdout
    assert "it's $(id)" in shown
    assert "Route --x y" in shown


def test_a_download_is_the_exported_file(visit, studied):
    page, exported = visit(studied), {path.name: path for path in studied.exported}
    for caption, kind in ("Points lost", "CSV"), ("Points lost", "LaTeX"), ("Pass rates", "SVG"), ("Kendall", "SVG"):
        with page.expect_download() as download:
            page.locator("figcaption", has_text=caption).get_by_text(kind).click()
        assert download.value.path().read_bytes() == exported[download.value.suggested_filename].read_bytes()


@pytest.mark.parametrize("name", ["studied", "crowded", "hostile"])
def test_a_phone_never_scrolls_the_page_sideways(visit, name, request):
    page = visit(request.getfixturevalue(name), viewport=PHONE)
    page.evaluate(OPEN_ALL)
    page.locator(".route > summary").first.click()
    page.locator(".route dl").wait_for()
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


@pytest.mark.parametrize("name", ["studied", "crowded", "hostile"])
def test_no_label_of_a_figure_is_clipped_or_covers_another(browser, name, request):
    with browser.new_page() as page:
        for path in (path for path in request.getfixturevalue(name).exported if path.suffix == ".svg"):
            page.goto(path.as_uri())
            sheet, labels = page.locator("svg").bounding_box(), page.evaluate(LABELS)
            assert labels
            for number, a in enumerate(labels):
                assert 0 <= a["left"] < a["right"] <= sheet["width"], (path.name, a)
                assert 0 <= a["top"] < a["bottom"] <= sheet["height"], (path.name, a)
                for b in labels[:number]:
                    beside = a["right"] <= b["left"] or b["right"] <= a["left"]
                    assert beside or a["bottom"] <= b["top"] or b["bottom"] <= a["top"], (path.name, a, b)


@pytest.mark.parametrize("name", ["studied", "crowded"])
def test_printing_opens_every_cell_and_cuts_off_no_table(visit, name, request):
    page = visit(request.getfixturevalue(name), viewport={"width": 695, "height": 1000})  # A4, less its margins
    page.locator("#cell-0 > summary").click()
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert all(image.is_visible() for image in page.locator("img").all())
    assert page.evaluate("document.documentElement.scrollWidth") == 695


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="there is no pdftotext on PATH")
def test_a_pdf_has_the_figures_of_closed_cells_and_says_simulated_on_every_page(visit, studied, tmp_path):
    (tmp_path / "closed.html").write_bytes(studied.path.read_bytes().replace(b" open>", b">"))
    page = visit(replace(studied, path=tmp_path / "closed.html"))
    assert page.locator(".cell[open]").count() == 0
    sheets = subprocess.check_output(["pdftotext", "-", "-"], input=page.pdf()).decode().split("\f")[:-1]
    assert [sheet.count("routes replayed") for sheet in sheets if "Attribution tree" in sheet] == [1, 1]
    assert all("This report holds simulated data" in sheet for sheet in sheets)


def test_without_scripts_the_figures_and_tables_remain(visit, studied):
    page = visit(studied, java_script_enabled=False)
    assert page.locator("#cell-0 img:visible").count() == 4
    assert page.locator("#cell-0 table:visible").count() == 2
    assert page.locator(".downloads:visible, .routes:visible").count() == 0
