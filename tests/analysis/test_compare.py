import json

import numpy as np
import pytest
from scipy.stats import binomtest

import bohm
from bohm.analysis import compare, replay
from bohm.analysis.sizes import detectable
from bohm.analysis.statistics.gaps import contrast
from bohm.errors import BohmError
from bohm.ingest.importing import import_files


def log(driver, scores, benchmark="b", **columns):
    rows = enumerate(scores)
    return [
        {"driver": driver, "benchmark": benchmark, "problem": n, "tool": "t", "score": s, **columns} for n, s in rows
    ]


@pytest.fixture(scope="module")
def rivals(tmp_path_factory):
    rows = log("x", [1] * 12 + [0] * 3 + [1] * 5, cost=2, latency=1) + log("org/y", [0] * 12 + [1] * 8, cost=0.5)
    rows += log("x", [1, 1, 0, 0, None, 1], "c", cost=2) + log("org/y", [0, 1, 0, 0, 1], "c", cost=0.5)
    import_files(rows + log("z", [1], "d"), db := tmp_path_factory.mktemp("rivals") / "db.duckdb", study="s")
    return db


def test_the_command_gives_the_paired_difference_and_scipys_exact_p(rivals, cli):
    found = json.loads(cli("compare", rivals, "x", "org/y", "--format", "json").stdout)
    assert (found["problems"], found["points"]) == (24, pytest.approx(100 * 10 / 24))
    assert found["p"] == pytest.approx(binomtest(13, 16).pvalue) and 0 < found["interval"][0] < found["points"]
    assert [(part["benchmark"], part["points"]) for part in found["benchmarks"]] == [("b", 45), ("c", 25)]
    assert (found["cost"]["difference"], found["latency"]) == (1.5, None)
    differing = {(row["benchmark"], int(row["problem"]), row["a"]) for row in found["differing"]}
    assert differing == {("c", 0, 1), *(("b", n, n < 12) for n in range(15))}
    assert found["sentence"].startswith("x passes 42 points more") and "org/y is cheaper" in found["sentence"]


def test_swapping_the_sides_changes_only_the_signs(rivals):
    one, other = compare(rivals, "x", "org/y"), compare(rivals, "s/org/y", "s/x")
    assert (other.points, other.p, other.sentence) == (-one.points, one.p, one.sentence)
    assert other.interval == (-one.interval[1], -one.interval[0])
    assert "1 problem with an outcome for x only" in repr(one) and "incomplete" in repr(one)


def test_a_lead_on_fewer_problems_than_the_pass_rates_have_says_so(rivals):
    first, second, *_ = replay(rivals, driver=["x", "org/y"], seeds=1).decisions["s"].sentences
    assert "on the 24 problems that both have" in first and second.startswith("org/y is the cheaper")


def test_an_undecided_comparison_says_how_many_more_problems_and_their_cost(rivals):
    found = compare(rivals, "x", "org/y", benchmark="c")
    assert "cannot tell" in found.sentence and found.outlay.cost == 2.5
    assert f"About {found.more_problems} more problems (cost " in found.sentence


@pytest.mark.parametrize(
    ("names", "message"), [("x x", "same driver"), ("x org/u", "Did you mean"), ("x z", "no benchmark in common")]
)
def test_a_comparison_that_cannot_be_made_says_why(rivals, names, message):
    with pytest.raises(BohmError, match=message):
        compare(rivals, *names.split())


def test_repeats_are_averaged_and_do_not_count_as_more_problems(stored):
    rows = [row for scores in ([1, 1, 0.5], [1, 0.5, 0.5]) for row in log("x", scores)] + log("y", [0, 0.25, 0.5])
    found = compare(stored([row | {"try": n} for n, row in enumerate(rows * 5)]), "x", "y")
    assert (found.problems, found.points, found.real) == (3, 50, False)


def test_one_driver_in_two_studies_is_paired_by_the_text_of_its_problems(study, db, tmp_path):
    settings = study(problems=40, coalitions="none")
    bohm.run(settings | {"name": "before"}, db)
    path = tmp_path / "problems.jsonl"
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    path.write_text("\n".join(json.dumps(row | {"id": 39 - row["id"]}) for row in rows[:30]))
    bohm.run(settings | {"name": "after", "problems": 30}, db)
    found = compare(db, "after", "before")
    assert (found.a, found.problems, found.points, found.differing) == ("after/one", 30, 0, ())


def test_the_decision_and_the_report_have_the_same_gap_as_compare(four, four_drivers):
    found, decision = compare(four_drivers[0], "good", "hasty"), four.decisions["four"]
    lead = decision.leads["hasty"]
    assert (decision.driver, lead.points, lead.interval, lead.p) == ("good", found.points, found.interval, found.p)
    assert four.comparison_tables("four", "good", "hasty")[0] == found.tables()[0]
    assert replay(four_drivers[0], driver=["hasty", "random"], seeds=1).decisions["four"].driver is None


@pytest.mark.parametrize("repeats", [1, 4])
def test_the_difference_that_a_pilot_says_can_be_shown_is_shown_four_times_in_five(stored, repeats):
    random = np.random.default_rng(repeats)

    def scores(problems, repeats, points):
        chances = random.choice([0.2, 0.8], (problems, 1)) + random.uniform(-0.1, 0.1, (problems, 2))
        return random.random((repeats, problems, 2)) < np.clip(chances + np.array([points, -points]) / 200, 0, 1)

    tries = enumerate(scores(150, 2, 0) * 1)
    db = stored(
        [row for n, both in tries for d, s in zip("xy", both.T, strict=True) for row in log(d, s.tolist(), n=n)]
    )
    found = detectable({"b": 200}, repeats, db, "imported")
    assert found.basis == "stored results" and found.points < detectable({"b": 200}, repeats, None, "log").points
    studies = (scores(200, repeats, found.points).mean(0) @ [1, -1] for _ in range(400))
    assert np.mean([contrast(study).judged().real for study in studies]) == pytest.approx(found.power, abs=0.1)


def test_a_study_of_three_problems_is_said_to_be_too_small():
    found = detectable({"b": 3}, 1, None, "new")
    assert found.points is None and "too small" in found.sentence
