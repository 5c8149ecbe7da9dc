import csv
import io
import json
from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from bohm import read_matrix
from bohm.analysis.matrices.matrix import attribute
from bohm.attribution.hierarchy import Hierarchy
from bohm.cli import app
from bohm.errors import BohmError
from bohm.ingest.importing import import_files

WIDE = pd.DataFrame(
    {
        "problem": ["p1", "p2", "p3", "p4", "p5"],
        "a": [1, 1, 1, 0, 0],
        "b": [1, 1, 0, 0, 0],
        "c": [1, 0, 0, 0, 0],
        "d": [0, 0, 0, 1, 0],
    }
)
GROUPS = {"g": ["a", "b"], "h": ["c", "d"]}


def long(wide):
    return wide.melt([name for name in wide if name in ("problem", "topic")], var_name="model", value_name="passed")


def drawn(rates, problems, seed=0):
    passed = np.random.default_rng(seed).random((problems, len(rates))) < rates
    return pd.DataFrame(passed, columns=[f"m{model}" for model in range(len(rates))])


def test_a_small_matrix_gives_the_values_worked_out_by_hand():
    found = attribute(WIDE, GROUPS)
    assert found.shapley == pytest.approx({"a": 11 / 30, "b": 5 / 30, "c": 2 / 30, "d": 6 / 30})
    assert found.pass_rates == {"a": 0.6, "b": 0.4, "c": 0.2, "d": 0.2}
    assert found.baselines["flat_win_rate"] == pytest.approx({"a": 3 / 7, "b": 2 / 7, "c": 1 / 7, "d": 1 / 7})
    assert found.baselines["uniform_within_tier"] == pytest.approx({"a": 5 / 14, "b": 5 / 14, "c": 1 / 7, "d": 1 / 7})
    assert found.nodes["g"] == pytest.approx(found.bohm["a"] + found.bohm["b"])
    assert sum(found.picks.values()) == 5 * 2000
    assert found.agreement["or"].tau == pytest.approx(3 / 30**0.5)


def test_the_hierarchical_win_rate_normalises_within_each_group():
    found = attribute(WIDE, ["a", {"rest": ["b", "c", "d"]}]).baselines["hierarchical_win_rate"]
    assert found == pytest.approx({"a": 9 / 13, "b": 2 / 13, "c": 1 / 13, "d": 1 / 13})


def test_the_online_win_rate_sees_only_what_was_picked():
    found = attribute(pd.DataFrame({"a": [1], "b": [0]}), seeds=1)
    share = 4 / 7 if found.picks["a"] else 3 / 5  # 2/3 against an unseen 1/2, or that against 1/3
    assert found.baselines["online_win_rate"] == pytest.approx({"a": share, "b": 1 - share})
    assert "untried" in repr(found)


def test_pruning_curves_count_the_problems_that_stay_solved():
    pruning = attribute(WIDE, GROUPS).pruning
    assert (pruning["shapley"].removed, pruning["shapley"].coverage) == (["c", "b", "d", "a"], [0.8, 0.8, 0.8, 0.6])
    assert pruning["shapley"].area == pytest.approx(2.3 / 3)
    assert pruning["inverse_bohm"].removed == pruning["bohm"].removed[::-1]
    every_order = [[WIDE[list(order[gone:])].any(axis=1).mean() for gone in range(4)] for order in permutations("abcd")]
    assert pruning["random"].coverage == pytest.approx(np.mean(every_order, axis=0))


def test_the_layout_and_order_of_the_table_change_no_number():
    assert attribute(long(WIDE).sample(frac=1, random_state=1)).to_json() == attribute(WIDE).to_json()


def test_without_a_hierarchy_it_builds_tiers_says_so_and_recovers_the_ranking():
    found = attribute(drawn(np.linspace(0.1, 0.8, 18), 880), seeds=200)
    assert list(found.final.level(1)) == ["tier A", "tier B", "tier C"]
    assert "quality tiers" in found.notes[0]
    assert found.agreement["bohm"].tau > 0.85
    assert found.agreement["bohm_averaged"].tau_per_seed > found.agreement["bohm"].tau_per_seed + 0.05


def test_each_context_is_attributed_as_if_it_were_the_whole_matrix():
    parts = {"code": drawn([0.9, 0.2], 200), "text": drawn([0.2, 0.9], 100)}
    table = pd.concat(part.assign(topic=name) for name, part in parts.items()).assign(problem=range(300))
    found = attribute(long(table), context="topic", seeds=50)
    assert found.contexts["code"].bohm["m0"] > 0.8 < found.contexts["text"].bohm["m1"]
    assert found.contexts["code"].to_json() == attribute(parts["code"], seeds=50).to_json()
    assert found.to_frame()["context"].tolist() == ["code", "code", "text", "text"]


def test_a_missing_outcome_is_never_a_fail():
    found = attribute(long(WIDE).drop(index=4), GROUPS)
    assert (found.problems, found.pass_rates["a"]) == (4, 0.75)
    assert "4 of 5 problems" in repr(found)
    with pytest.raises(BohmError, match="'d' lacks the most"):
        attribute(WIDE.assign(d=np.nan))


def test_a_hierarchy_may_choose_among_the_models_but_not_invent_or_repeat_one():
    assert "name them: c and d." in attribute(WIDE, ["a", "b"]).notes[0]
    with pytest.raises(BohmError, match=r"names 'A', which is not in the matrix.* Did you mean 'a'"):
        attribute(WIDE, ["A", "b"])
    with pytest.raises(BohmError, match="'a' more than once"):
        attribute(WIDE, {"g": ["a"], "h": ["a", "b"]})


@pytest.mark.parametrize("table", [{"a": [0, 0], "b": [0, 0]}, {"a": [1, 1], "b": [1, 1]}, {"a": [1, 0]}])
def test_a_matrix_with_no_ranking_has_no_tau_and_no_nan(table):
    found = attribute(pd.DataFrame(table), seeds=3)
    assert found.tau is found.agreement["bohm"].tau is None
    assert "nan" not in (json.dumps(found.to_json()) + repr(found) + found._repr_html_()).lower()


def test_the_command_gives_what_the_function_gives(cli, tmp_path):
    long(WIDE).to_csv(matrix := tmp_path / "matrix.csv", index=False)
    (groups := tmp_path / "groups.json").write_text(json.dumps(GROUPS))
    command = ["attribute", str(matrix), "--hierarchy", str(groups), "--points", "5", "--format", "json"]
    assert json.loads(CliRunner().invoke(app, command).stdout) == attribute(WIDE, GROUPS, points=5).to_json()
    done = cli("attribute", "matrix.csv", "--format", "csv")
    assert "quality tiers" in done.stderr
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert (rows[0]["model"], float(rows[0]["shapley"])) == ("a", pytest.approx(11 / 30))


def test_on_real_matrices_the_averaged_read_out_gains_a_tenth_in_tau_per_seed(shared_data):
    found = [
        attribute(shared_data / "matrices" / f"{name}.csv.gz", seeds=100)
        for name in ("livecodebench_v5", "math_level5", "mmlu_pro")
    ]
    gains = [one.agreement["bohm_averaged"].tau_per_seed - one.agreement["bohm"].tau_per_seed for one in found]
    assert np.mean(gains) >= 0.1


def test_too_few_problems_to_move_the_weights_are_pointed_out():
    assert "few problems" in repr(attribute(WIDE, GROUPS))
    assert "few problems" not in repr(attribute(drawn([0.2, 0.8], 100), seeds=2))


def test_simulated_outcomes_say_so_in_every_view():
    found = attribute(replace(read_matrix(WIDE), simulated=True))
    assert "(simulated)" in repr(found)
    assert found.to_json()["simulated"]
    assert found.to_frame()["simulated"].all()
    assert "simulated" not in repr(attribute(WIDE))


def test_models_and_groups_that_are_alike_tie():
    table = drawn([0.7, 0.3], 200).set_axis(["a", "c"], axis=1).assign(b=lambda t: t.a, d=lambda t: t.c)
    found = attribute(table, ["a", "b", "c"], seeds=50)
    assert found.bohm["a"] == found.bohm["b"] and found.tau == found.agreement["bohm"].tau == pytest.approx(1)
    mirrored = attribute(table, {"g": ["a", "c"], "h": ["d", "b"]}, seeds=50).bohm
    assert mirrored["a"] == mirrored["b"] > mirrored["c"] == mirrored["d"]
    uneven = attribute(table, ["a", {"g": ["b", "c"]}], seeds=50).bohm
    assert uneven["a"] > uneven["b"]


def test_equal_pass_rates_share_a_tier():
    def tiers(*rates):
        return Hierarchy.tiers(dict(zip("abcdef", rates, strict=False))).to_nested()

    assert tiers(1, 1, 1, 1, 1) == list("abcde")
    assert tiers(3, 2, 2, 1, 1, 1) == {"tier A": list("abc"), "tier B": list("def")}


def test_a_column_that_is_left_out_is_named_in_the_result():
    assert "no outcomes stand in 'b'" in attribute(WIDE.assign(b="timeout"), seeds=2).notes[0]


def test_several_benchmarks_point_to_the_option_that_chooses_one():
    one, other = long(WIDE).assign(benchmark="x"), long(WIDE).assign(benchmark="y")
    assert "--benchmark: x, y" in attribute(pd.concat([one, other]), seeds=2).notes[0]
    assert "--benchmark" not in repr(attribute(pd.concat([one, other]), seeds=2, benchmark="x"))
    with pytest.raises(BohmError, match="--benchmark: x, y"):
        attribute(pd.concat([one, other.assign(model=other.model + "2")]))


def test_a_database_of_routes_points_to_replay_and_with_outcomes_gives_its_own_groups(db):
    import_files(pd.DataFrame({"tool": ["a"], "passed": [1]}), db, benchmark="quiz", hierarchy=GROUPS)
    with pytest.raises(BohmError, match="bohm replay"):
        attribute(db)
    import_files(WIDE, db, benchmark="quiz")
    assert attribute(db, seeds=5).bohm == attribute(WIDE, GROUPS, seeds=5).bohm
    assert "own groups are used" in repr(attribute(db, seeds=5))


def test_scores_go_in_as_they_are_and_a_threshold_turns_them_into_passes():
    scores = pd.DataFrame({"problem": ["p1", "p2"], "a": [0.9, 0.2], "b": [0.5, 0.6]})
    found = attribute(scores, seeds=20)
    assert found.pass_rates == pytest.approx({"a": 0.55, "b": 0.55})
    assert found.shapley == pytest.approx({"a": (0.25 + 0.4 + 0.1) / 2, "b": (0.25 + 0.1 + 0.4) / 2})
    assert found.pruning["random"].coverage == pytest.approx([0.75, 0.55])
    assert sum(found.picks.values()) == 40
    assert "mean score" in repr(found)
    assert attribute(scores, seeds=2, threshold=0.5).pass_rates == {"a": 0.5, "b": 1}
    # Either pick of one round gives the same weights, which a pass drawn with this chance would not.
    assert attribute(scores[:1].assign(a=0.75, b=0.25), seeds=1).bohm["a"] == pytest.approx(0.95 / 2 + 0.05 * 0.75)


def test_the_best_model_is_named_first_and_only_called_ahead_when_that_is_shown():
    assert "m1 has the highest pass rate" in (clear := repr(attribute(drawn([0.2, 0.8], 100), seeds=2)))
    assert ", ahead of m0" in clear
    assert "not clearly ahead of b" in repr(attribute(WIDE, seeds=2))
