"""The report in a real browser."""

import shlex
import shutil
import subprocess

import pytest

from bohm.present import Points
from bohm.report import write_report
from scripted import rows

PHONE = {"width": 360, "height": 740}
OPEN_ALL = "document.querySelectorAll('details').forEach(each => each.open = true)"
LABELS = """figures => figures.map(figure => [figure, ...figure.querySelectorAll('text')].map(label => {
    const {left, top, right, bottom} = label.getBoundingClientRect();
    return {text: label.textContent, left, top: top + 2, right, bottom: bottom - 2};
}))"""
BROKEN_WORDS = """cells => cells.flatMap(cell => {
    const texts = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT), broken = [];
    while (texts.nextNode()) for (const word of texts.currentNode.data.matchAll(/[A-Za-z]{2,20}(?![A-Za-z])/g)) {
        const range = new Range();
        range.setStart(texts.currentNode, word.index);
        range.setEnd(texts.currentNode, word.index + word[0].length);
        if (range.getClientRects().length > 1) broken.push(word[0]);
    }
    return broken;
})"""


def figure(scope, title):
    return scope.locator("figure", has=scope.page.locator("figcaption", has_text=title))


def table(scope, title):
    found = figure(scope, title).locator("tbody tr")
    return found.evaluate_all("rows => rows.map(row => [...row.cells].map(cell => cell.textContent.trim()))")


def list_routes(cell, name):
    cell.locator("tr", has=cell.page.get_by_role("rowheader", name=name, exact=True)).locator("a").first.click()
    cell.locator(".routes[open] > summary:focus").wait_for()
    return cell.locator(".routes [role=status]").inner_text()


def brightness(element, property):
    colour = element.evaluate(f"each => getComputedStyle(each).{property}.match(/\\d+/g).map(Number)")
    return sum(colour[:3]) / 3


def test_the_replays_decision_comes_first_and_the_drivers_are_ranked(visit, studied):
    main = visit(studied).locator("main")
    assert main.locator("h2").first.inner_text() == "What to do"
    assert main.locator(".findings li").first.inner_text().startswith(str(studied.replay.decisions["test"].findings[0]))
    ranked = sorted(studied.replay.drivers, key=lambda driver: -driver.pass_rate)
    assert [row[0].split()[0] for row in table(main, "Drivers, best")] == [driver.driver for driver in ranked]


def test_marks_follow_their_cell_on_the_page(visit, studied):
    page = visit(studied)
    banners = ["Simulated:", "Incomplete in part:", "Invalid picks in part:"]
    assert page.locator(".banner strong").all_inner_texts() == banners
    assert page.locator("#cell-0 > summary mark").all_inner_texts() == ["simulated"]
    assert page.locator("#cell-1 > summary mark").all_inner_texts() == ["simulated", "incomplete", "invalid picks"]
    assert table(page.locator("main"), "What is missing") == [["two", "numbers", "39 of 40", "0", "0"]]


def test_in_a_mixed_report_only_the_simulated_study_is_marked_and_each_keeps_its_links(
    visit, logged, studied, tmp_path
):
    shutil.copy(studied.path.with_name("trace.duckdb"), tmp_path)
    db = logged([{"study": "real", "tool": "a", "passed": True}])
    real, simulated = visit(write_report(db, tmp_path / "r.html", seeds=2)).locator("article").all()
    assert "simulated" not in real.text_content().lower()
    assert simulated.locator("nav mark").inner_text() == "simulated"
    for study in real, simulated:
        study.get_by_role("link", name="Settings").click()
        assert study.locator("h2:focus").inner_text() == "Settings"


def test_a_square_of_the_map_shows_what_is_lost_and_leads_to_its_cell_and_back(visit, studied, tmp_path):
    report = write_report(studied.path.with_name("trace.duckdb"), tmp_path / "r.html", by_context=True, seeds=2)
    page = visit(report)
    square = page.locator(".map").first.locator("tr", has_text="two").get_by_role("link").last
    assert square.inner_text() == Points(-report.replay.cell("two", context="odd").routing.lost.points).text
    square.press("Enter")
    assert page.locator(".cell[open] > summary:focus h3").inner_text() == "two on numbers [odd]"
    page.go_back()
    page.locator(".map a:focus").wait_for()


def test_two_drivers_can_be_chosen_to_stand_side_by_side(visit, logged, tmp_path):
    passes = {"best": 18, "middle": 12, "worst": 3}
    log = [{"driver": d, "problem": n, "tool": "a", "passed": n < passes[d]} for d in passes for n in range(20)]
    page = visit(write_report(logged(log), tmp_path / "r.html", seeds=2))
    shown = page.locator(".choices tbody tr:visible").first
    assert "90%\t60%\t+30" in shown.inner_text()
    page.get_by_label("Compare").select_option("middle with worst")
    assert "60%\t15%\t+45" in shown.inner_text()


def test_a_table_sorts_by_its_numbers_from_the_keyboard_and_goes_back_to_its_own_order(visit, studied):
    cell, picks = visit(studied).locator("#cell-0"), studied.replay.cell("one").node_picks
    orders = []
    for _ in range(3):
        figure(cell, "BOHM against Shapley").get_by_role("button", name="picks").press("Enter")
        orders.append([int(row[1]) for row in table(cell, "BOHM against Shapley")])
    assert orders == [sorted(picks.values()), sorted(picks.values(), reverse=True), list(picks.values())]


def test_a_count_of_picks_leads_to_just_those_routes_and_back(visit, studied):
    page, picks = visit(studied), studied.replay.cell("two").picks
    cell = page.locator("#cell-1")
    assert list_routes(cell, "moe") == f"{picks['a'] + picks['b']} routes."
    page.go_back()
    assert page.locator("td a:focus").inner_text() == str(picks["a"] + picks["b"])
    list_routes(cell, "dense/d")
    assert [(problem,) for problem in cell.locator(".route > summary .link").all_inner_texts()] == rows(
        studied.path.with_name("trace.duckdb"),
        "SELECT problem FROM routes WHERE driver = 'two' AND kind = 'deployed' AND tool = 'd' ORDER BY sequence",
    )


def test_invalid_picks_unparsed_answers_and_wrong_answers_are_told_apart(visit, studied):
    page = visit(studied)
    assert table(page.locator("main"), "Answers in the whole study")[0] == ["a", "29", "3", "8"]
    assert ["two", "pick", "invalid pick", "a fail", "5", "–"] in table(page.locator("main"), "Invalid picks and")
    cell, colours = page.locator("#cell-1"), set()
    cell.get_by_text("Routes behind").click()
    for outcome in ("invalid pick", "unparsed", "wrong", "passed"):
        cell.get_by_label("Outcome").select_option(outcome)
        chips = cell.locator(".route > summary mark")
        assert set(chips.all_inner_texts()) == {outcome}
        colours.add(chips.first.evaluate("chip => getComputedStyle(chip).backgroundColor"))
    assert len(colours) == 4


def test_a_route_opens_to_its_problem_and_its_reply_as_plain_text(visit, studied):
    cell = visit(studied).locator("#cell-1")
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


def test_an_agents_route_is_shown_step_by_step_with_its_score(visit, agent_log):
    cell = visit(agent_log).locator("#cell-0")
    assert (list_routes(cell, "search"), list_routes(cell, "mail")) == ("10 routes.", "5 routes.")
    cell.locator(".route > summary", has_text="partial 0.25").first.click()
    cell.locator(".route li").first.wait_for()
    assert cell.locator(".route li b").all_inner_texts() == ["search", "mail"]
    arguments, result = cell.locator(".route li").last.locator("pre").all_inner_texts()
    assert "secret argument 1" in arguments
    assert result.startswith("secret result </script>")


def test_a_long_log_says_how_many_routes_are_cut_and_why_they_have_no_text(visit, production):
    cell = visit(production).locator("#cell-0")
    assert list_routes(cell, "big").startswith("2,001 routes. To keep the report small, 250 are")
    cell.get_by_label("Outcome").select_option("left out")
    assert cell.locator(".route").count() == 1
    assert list_routes(cell, "rare") == "1 route."
    cell.locator(".route > summary").click()
    assert "bohm import --text" in cell.locator(".route dl").inner_text()


def test_markup_in_names_stays_text(visit, hostile):
    page = visit(hostile)
    cell = page.locator("#cell-0")
    assert cell.locator("h3").inner_text() == r"""'"><svg onload=alert(1)> on \x1b[2J<b>x"""
    assert {row[0] for row in table(cell, "Each tool alone")} == set(hostile.replay.cells[0].leaves)
    for tool in hostile.replay.cells[0].leaves:
        assert list_routes(cell, tool) == "5 routes."
    assert page.locator("main :is(svg:not([viewBox]), b, i, script, img)").count() == 0
    assert page.title() == "BOHM report: ../up"


def test_the_command_under_a_route_shows_that_route(visit, logged, cli, tmp_path):
    names = {"driver": "it's $(id)", "benchmark": "-b", "route_id": "--x y", "problem": "the one"}
    db = logged([names | {"tool": "a", "passed": True}, names | {"driver": "z", "tool": "b", "passed": True}])
    cell = visit(write_report(db, tmp_path / "r.html", seeds=2)).locator("#cell-0")
    cell.get_by_text("Routes behind").click()
    cell.locator(".route > summary").click()
    shown = cli(*shlex.split(cell.locator("pre").inner_text())[1:]).stdout
    assert "it's $(id)" in shown
    assert "Route --x y" in shown


def test_a_download_is_the_exported_file(visit, studied):
    main, exported = visit(studied).locator("main"), {path.name: path for path in studied.exported}
    for title, kind in ("Drivers, best", "CSV"), ("Drivers, best", "LaTeX"), ("Kendall", "SVG"):
        with main.page.expect_download() as download:
            figure(main, title).get_by_role("button", name=kind).click()
        assert download.value.path().read_bytes() == exported[download.value.suggested_filename].read_bytes()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_page_and_its_figures_follow_the_readers_theme_or_its_button(visit, studied, scheme):
    page = visit(studied, color_scheme=scheme)
    for is_dark in scheme == "dark", scheme != "dark":
        paper, ink = brightness(page.locator("body"), "backgroundColor"), brightness(page.locator("text").first, "fill")
        assert (ink - paper if is_dark else paper - ink) > 180
        page.get_by_role("button", name="Light or dark").click()


@pytest.mark.parametrize("name", ["studied", "crowded", "hostile"])
def test_on_a_phone_only_tables_scroll_sideways_and_they_keep_their_row_names(visit, name, request):
    page = visit(request.getfixturevalue(name), viewport=PHONE)
    page.evaluate(OPEN_ALL)
    page.locator(".route > summary").first.click()
    page.locator(".route dl").wait_for()
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert any(page.locator(".scroll").evaluate_all("all => all.map(each => (each.scrollLeft = 999, each.scrollLeft))"))
    boxes = "all => all.map(each => each.getBoundingClientRect().toJSON())"
    assert all(box["left"] >= 0 and box["width"] < 200 for box in page.locator(".scroll tbody th").evaluate_all(boxes))
    for box in page.locator("nav a, table a, button:visible").evaluate_all(boxes):
        assert min(box["width"], box["height"]) >= 24


@pytest.mark.parametrize("name", ["studied", "crowded", "hostile", "confounded"])
def test_no_label_of_a_figure_is_clipped_or_covers_another(browser, name, request):
    with browser.new_page() as page:
        exported = request.getfixturevalue(name).exported
        page.set_content("".join(path.read_text("utf-8") for path in exported if path.suffix == ".svg"))
        figures = page.locator("svg").evaluate_all(LABELS)
    assert figures
    for sheet, *labels in figures:
        for number, a in enumerate(labels):
            assert sheet["left"] <= a["left"] < a["right"] <= sheet["right"], a
            assert sheet["top"] <= a["top"] < a["bottom"] <= sheet["bottom"], a
            for b in labels[:number]:
                beside = a["right"] <= b["left"] or b["right"] <= a["left"]
                assert beside or a["bottom"] <= b["top"] or b["bottom"] <= a["top"], (a, b)


@pytest.mark.parametrize("name", ["studied", "crowded"])
def test_printing_opens_every_cell_cuts_off_no_table_and_breaks_no_word(visit, name, request):
    page = visit(request.getfixturevalue(name), viewport={"width": 695, "height": 1000})  # A4, less its margins
    page.locator("#cell-0 > summary").click()
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("svg:visible").count() == page.locator("svg").count() > 0
    assert page.evaluate("document.documentElement.scrollWidth") == 695
    assert page.locator("th, td").evaluate_all(BROKEN_WORDS) == []


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="there is no pdftotext on PATH")
def test_a_pdf_has_the_figures_of_closed_cells_and_says_simulated_on_every_page(visit, studied):
    page = visit(studied)
    page.locator("#cell-0 > summary").click()
    sheets = subprocess.check_output(["pdftotext", "-", "-"], input=page.pdf()).decode().split("\f")[:-1]
    assert "".join(sheets).count("routes replayed") == 2
    assert all("Simulated data" in sheet for sheet in sheets)


def test_without_scripts_the_figures_and_tables_remain(visit, studied):
    page = visit(studied, java_script_enabled=False)
    assert page.locator("#cell-0 svg:visible").count() == 4
    assert page.locator("#cell-0 table:visible").count() == 2
    assert page.locator(".downloads:visible, .routes:visible").count() == 0
