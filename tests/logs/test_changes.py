from datetime import date

import numpy as np
import pandas
import pytest

from bohm.present import Lines

START = pandas.Timestamp("2026-03-01")


def fortnight(chance, routes=4200, seed=0, **columns):
    """`chance` and the other columns are functions of the rows so far. `day` counts from 0."""
    random = np.random.default_rng(seed)
    log = pandas.DataFrame({"day": np.sort(random.random(routes)) * 14, "tool": random.choice(list("abc"), routes)})
    log = log.assign(
        luck=random.random(routes), time=START + pandas.to_timedelta(log.day, "D").dt.floor("s"), **columns
    )
    return log.assign(passed=random.random(routes) < chance(log)).drop(columns=["day", "luck"])


def test_a_bad_day_is_named_dated_and_drawn(read):
    log = read(fortnight(lambda log: np.where((log.tool == "b") & (log.day // 1 == 7), 0.2, 0.9)))
    [change] = log.changes
    assert (change.tool, change.start.date(), change.end.date()) == ("b", date(2026, 3, 8), date(2026, 3, 8))
    assert (change.before, change.during) == pytest.approx((0.9, 0.2), abs=0.08)
    assert any("of b fell" in sentence and "on 2026-03-08 (" in sentence for sentence in log.sentences)
    [figure] = [table for table in log.tables() if isinstance(table.chart, Lines)]
    assert figure.chart.spans == [(change.start, change.end)]
    line = next(line for line in log.series if line.tool == "b")
    assert line.times[np.argmin(line.points)].date() == date(2026, 3, 8)


@pytest.mark.parametrize("day", [0, 13])
def test_a_bad_first_or_last_day_is_the_change_and_the_rest_is_the_usual(shown, day):
    [change] = shown(fortnight(lambda log: np.where((log.tool == "b") & (log.day // 1 == day), 0.2, 0.9))).changes
    assert (change.start.day, change.end.day, change.ongoing) == (day + 1, day + 1, day == 13)
    assert change.during < 0.4 < change.before


def test_a_lasting_fall_runs_to_the_end_and_says_how_to_look_at_it(shown):
    log = shown(fortnight(lambda log: np.where((log.tool == "a") & (log.day > 5), 0.5, 0.85)))
    [change] = log.changes
    assert (change.tool, change.start.day, change.ongoing) == ("a", 6, True)
    assert any("since 2026-03-06" in sentence and "--since" in sentence for sentence in log.sentences)


def test_two_outages_of_one_tool_are_both_measured_against_its_usual_rate(shown):
    log = shown(fortnight(lambda log: np.where((log.tool == "c") & (log.day // 1).isin([2, 10]), 0.1, 0.9)))
    assert sorted(change.start.day for change in log.changes) == [3, 11]
    assert [change.before for change in log.changes] == pytest.approx([0.9, 0.9], abs=0.03)


def test_a_week_of_harder_requests_is_no_change(shown):
    def context(log):
        return np.where(log.luck < np.where(log.day > 7, 0.9, 0.1), "hard", "easy")

    log = shown(fortnight(lambda log: np.where(log.context == "hard", 0.3, 0.9), context=context))
    assert log.changes == log.shared_changes == ()


def test_a_day_on_which_every_tool_falls_is_blamed_on_none(shown):
    log = shown(fortnight(lambda log: np.where(log.day // 1 == 4, 0.4, 0.85)))
    [change] = log.shared_changes
    assert (log.changes, change.tool, change.start.day) == ((), None, 5)


def test_a_router_that_starts_to_send_a_tool_the_hard_requests_does_not_make_it_worse(shown):
    hard = np.random.default_rng(1).random(4200) < 0.5

    def for_a(log):
        return np.where(log.day > 7, np.where(hard, 0.85, 0.15), 0.5)

    rows = fortnight(
        lambda log: np.where(hard, 0.3, 0.9),
        to_a=for_a,
        pick=lambda log: np.where(log.luck < log.to_a, "a", "b"),
        propensity=lambda log: np.where(log.pick == "a", log.to_a, 1 - log.to_a),
    )
    rows = rows.assign(tool=rows.pick).drop(columns=["pick", "to_a"])
    assert shown(rows).changes == ()
    assert shown(rows.drop(columns="propensity")).changes


def test_one_problem_failing_again_and_again_is_no_change(shown):
    rows = fortnight(lambda log: 0.9).assign(problem=lambda log: log.index.astype(str))
    retries = {"problem": "stuck", "tool": "a", "passed": False}
    burst = pandas.DataFrame(retries | {"time": pandas.date_range("2026-03-05 10:00", periods=60, freq="s")})
    assert shown(pandas.concat([rows, burst])).changes == ()


def test_a_log_with_dates_alone_still_dates_its_changes(read):
    rows = fortnight(lambda log: np.where((log.tool == "b") & (log.day // 1 == 7), 0.3, 0.9))
    log = read(rows.assign(time=rows.time.dt.strftime("%Y-%m-%d")))
    assert any("on 2026-03-08 (" in sentence for sentence in log.sentences)


def test_a_one_day_fall_of_30_points_is_found_and_a_steady_log_is_left_alone(calibration):
    random = np.random.default_rng(5)
    falls = [calibration.changes(random, 2, 14, "fall") for _ in range(60)]
    assert np.mean([any(calibration.is_the_fall(one, at) for one in found) for found, at in falls]) >= 0.95
    assert np.mean([bool(calibration.changes(random, 2, 14, "steady")[0]) for _ in range(60)]) <= 0.05


def test_the_same_problems_run_every_day_show_a_tools_bad_day(read):
    luck = np.random.default_rng(0).random((8, 40, 2))
    rows = [
        {
            "time": f"2026-03-0{day + 1}",
            "problem": n,
            "tool": "ab"[tool],
            "passed": draw < 0.9 - 0.7 * (day == 4) * tool,
        }
        for (day, n, tool), draw in np.ndenumerate(luck)
    ]
    assert [(change.tool, change.start.day) for change in read(rows).changes] == [("b", 5)]
