import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from bohm.analysis.matrices.leaves import limit_branching
from bohm.analysis.matrices.simulation import simulate
from bohm.cli import app
from bohm.errors import BohmError

TOWNS = pd.DataFrame(
    [("OH", "Adams", 10), ("OH", "Knox", 3000), ("IL", "Adams", 20), ("IL", "Cook", 20), ("DC", "DC", -5)],
    columns=["state", "town", "income"],
)


def towns(table=TOWNS, **options):
    return simulate(table, ["state", "town"], "income", **options)


def test_qualities_become_pass_rates_by_rank_and_ties_stay_tied():
    found = towns()
    expected = {"DC/DC": 0.05, "OH/Adams": 0.275, "IL/Adams": 0.6125, "IL/Cook": 0.6125, "OH/Knox": 0.95}
    assert found.pass_rates == pytest.approx(expected | {"DC": 0.05, "IL": 0.6125, "OH": 0.6125})
    assert [(level.name, level.nodes) for level in found.levels] == [("state", 3), ("town", 5)]
    assert max(found.final.leaves, key=found.final.leaves.get) == "Knox"
    assert found.to_frame().loc["IL/Cook", ["pass_rate", "equilibrium"]].tolist() == pytest.approx([0.6125, 0.5])
    assert "(simulated)" in repr(found)
    assert f"By town, BOHM puts about {(1 + found.levels[1].tau) / 2:.0%} of pairs" in repr(found)


def test_the_order_of_the_rows_and_the_threads_change_no_number():
    assert towns(TOWNS[::-1], threads=1).to_json() == towns(threads=3).to_json()


def test_the_averaged_read_out_recovers_the_papers_depth_four_tree():
    table = pd.DataFrame(product(range(3), repeat=4), columns=list("abcd")).assign(q=np.linspace(0.1, 0.9, 81))
    leaves = simulate(table, "a,b,c,d", "q", normalise=False, rounds=120_000, seeds=10).levels[-1]
    assert leaves.averaged.tau_per_seed >= 0.85
    assert 0.5 < leaves.final.tau_per_seed < 0.75


def test_noise_flips_outcomes_but_not_the_reference():
    table = pd.DataFrame({"leaf": list("abc"), "q": [0.2, 0.4, 0.6]})
    taus = [simulate(table, "leaf", "q", normalise=False, noise=noise).levels[0].tau for noise in (0, 1)]
    assert taus == [1, -1]


def test_rows_of_one_leaf_are_averaged_and_unknown_qualities_left_out():
    table = pd.DataFrame({"leaf": list("aabbc"), "q": [0.2, 0.6, 0.9, None, None]})
    found = simulate(table, "leaf", "q", normalise=False)
    assert found.pass_rates == pytest.approx({"a": 0.4, "b": 0.9})
    assert "Left out 2 row(s)" in found.notes[0]
    assert "such as 'a', have several rows" in found.notes[1]
    few = simulate(table, "leaf", "q", min_records=2)
    assert (list(few.nodes), few.levels[0].tau) == (["a"], None)


def test_a_leaf_may_end_early_but_may_not_skip_a_level():
    assert "DC" in towns(TOWNS.replace({"town": {"DC": None}})).final.level(2)
    with pytest.raises(BohmError, match="row 1: gap is empty"):
        simulate(TOWNS.assign(gap=None), "state,gap,town", "income")


def test_dropping_a_small_group_may_leave_its_parent_too_small():
    paths = [tuple(path) for path in ("Aa1", "Aa2", "Ab1", "Ba1", "Ba2", "Bb1", "Bb2")]
    assert limit_branching(paths, 2, None) == paths[3:]


def test_large_groups_are_cut_to_a_sample_that_ignores_order():
    paths = [(f"g{group}", f"{leaf:02}") for group in range(12) for leaf in range(30)]
    kept = limit_branching(paths, 2, 10)
    assert (len(kept), len({group for group, _ in kept})) == (100, 10)
    assert len({leaf for _, leaf in kept}) > 20
    assert sorted(limit_branching(paths[::-1], 2, 10)) == sorted(kept)


def test_leaves_that_too_few_rounds_never_reach_are_called_untried():
    assert "4 leaves are untried" in repr(towns(rounds=1, seeds=1))


def test_the_trajectory_ends_at_the_final_attribution():
    found = towns(rounds=1000, points=4)
    frame = found.trajectory.to_frame()
    assert frame.index.tolist() == [250, 500, 750, 1000]
    assert frame.loc[1000].to_dict() == pytest.approx(found.nodes)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"normalise": False}, "'DC/DC' has the quality -5"),
        ({"noise": 2}, "noise"),
        ({"min_children": 3}, "leave no leaf"),
        ({"max_children": 0}, "fewest children"),
        ({"seeds": 0}, "seeds must be"),
    ],
)
def test_bad_settings_are_refused(options, complaint):
    with pytest.raises(BohmError, match=complaint):
        towns(**options)


def test_a_misspelt_column_gets_a_suggestion():
    with pytest.raises(BohmError, match="Did you mean 'income'"):
        simulate(TOWNS, "state,town", "incom")


def test_the_command_gives_what_the_function_gives(tmp_path):
    TOWNS.to_csv(table := tmp_path / "towns.csv", index=False)
    command = ["simulate", str(table), "--levels", "state, town", "--quality", "income", "--format", "json"]
    assert json.loads(CliRunner().invoke(app, command).stdout) == towns().to_json()


def test_every_us_county_is_a_leaf_although_names_repeat(shared_data):
    table = shared_data / "hierarchies" / "us_counties.csv"
    found = simulate(table, "region,division,state,county", "median_household_income_2018")
    assert [level.nodes for level in found.levels] == [4, 9, 51, 3141]
    assert found.levels[-1].tau > 0.4


def test_a_total_row_is_refused_and_a_misspelt_group_is_pointed_out():
    with pytest.raises(BohmError, match="row 5 looks like a total"):
        towns(TOWNS.replace({"state": {"DC": "Total"}, "town": {"DC": None}}))
    assert "'OH' and 'oh.' are taken as two groups" in towns(TOWNS.replace({"state": {"DC": "oh."}})).notes[0]


def test_equal_siblings_tie_and_the_weight_says_which_read_out_it_is():
    found = simulate(pd.DataFrame({"leaf": list("abc"), "q": [0.6, 0.6, 0.2]}), "leaf", "q", rounds=500)
    assert found.nodes["a"] == found.nodes["b"] and found.levels[0].tau == pytest.approx(1)
    assert "averaged weight" in found.tables()[1].columns
