import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from attribution.algorithm_one import trees
from bohm.attribution.hierarchy import Hierarchy
from bohm.errors import BohmError


def test_a_list_may_mix_names_and_groups():
    tree = Hierarchy.from_nested(["solo", {"moe": ["Qwen/Qwen3-32B", "b"]}, ["c", "d"]])
    assert tree.keys == ("solo", "moe", "moe/Qwen/Qwen3-32B", "moe/b", "group3", "group3/c", "group3/d")
    assert tree.leaves == ("solo", "Qwen/Qwen3-32B", "b", "c", "d")
    assert tree.index("Qwen/Qwen3-32B") == tree.index("moe/Qwen/Qwen3-32B") == 1


def test_a_name_under_two_parents_is_known_by_its_paths():
    tree = Hierarchy.from_paths([("OH", "Adams"), ("IL", "Adams"), ("OH", "Knox")])
    assert tree.leaves == ("OH/Adams", "Knox", "IL/Adams")


def test_a_leaf_that_ends_early_is_carried_down_so_that_each_level_is_whole():
    tree = Hierarchy.from_nested(["a", {"g": ["b", "c"]}])
    assert [tree.keys[node] for node in tree.level(2)] == ["a", "g/b", "g/c"]
    assert tree.totals(np.array([[1.0, 2, 4], [0, 1, 1]])).tolist() == [[1, 6, 2, 4], [0, 2, 1, 1]]


@given(trees)
def test_any_tree_survives_json_and_paths(tree):
    assert Hierarchy.from_nested(json.loads(json.dumps(tree.to_nested()))) == tree
    assert Hierarchy.from_paths(tree.leaf_paths) == tree


def test_eighteen_models_make_the_papers_tiers():
    tiers = Hierarchy.tiers({f"m{rank}": 1 - rank / 18 for rank in range(18)}).to_nested()
    assert tiers["tier A"] == {"1": ["m0", "m1"], "2": ["m2", "m3"], "3": ["m4", "m5"]}
    assert tiers["tier C"]["3"] == ["m16", "m17"]


@pytest.mark.parametrize("count", range(1, 45))
def test_tiers_keep_the_ranking_and_never_dilute_the_better_ones_more(count):
    tree = Hierarchy.tiers({f"m{rank}": -rank for rank in reversed(range(count))})
    assert tree.leaves == tuple(f"m{rank}" for rank in range(count))
    sizes = tree.totals(np.ones(count))
    assert all((np.diff(sizes[members]) >= 0).all() for members in tree.children.values())


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        ({}, "empty at the top level"),
        ({"g": []}, "empty at 'g'"),
        ({"g": ["a", "a"]}, "'g/a' is in the hierarchy twice"),
        (["g", {"g": ["a"]}], "both a group and a leaf"),
        ([{"g": ["a"]}, "g"], "both a group and a leaf"),
        (["g/a", {"g": ["a"]}], "read as 'g/a'"),
        ({"g": [1]}, "has 1 at 'g'"),
        ({"g": [""]}, "none of them empty"),
        ("a", "tables and lists"),
    ],
)
def test_a_bad_hierarchy_is_refused_with_its_place(data, complaint):
    with pytest.raises(BohmError, match=complaint):
        Hierarchy.from_nested(data)


def test_a_hierarchy_that_holds_itself_is_refused():
    (loop := []).append(loop)
    with pytest.raises(BohmError, match="more than 64 levels"):
        Hierarchy.from_nested(loop)


_names = st.text("ab/", max_size=3)


@given(st.recursive(_names | st.none() | st.integers(), lambda inner: st.lists(inner) | st.dictionaries(_names, inner)))
def test_any_nested_data_gives_unique_keys_or_a_clear_refusal(data):
    try:
        tree = Hierarchy.from_nested(data)
    except BohmError:
        return
    assert len(set(tree.keys)) == len(tree.paths)
    assert [tree.index(leaf) for leaf in tree.leaves] == list(range(len(tree.leaves)))
