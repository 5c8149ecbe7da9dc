import json
import pickle
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest

from bohm import BohmError, Policy, Router


def play(policy, rates, rounds, seed=0):
    random, picks = Random(seed), Counter()
    for _ in range(rounds):
        choice = policy.choose(explore=True)
        policy.report(choice, random.random() < rates[choice.tool])
        picks[choice.tool] += 1
    return picks


def test_it_explores_only_when_asked_to():
    policy = Policy(["a", "b", "c"])
    policy.report("b", True)
    assert {(choice.tool, choice.probability) for choice in map(policy.choose, "x" * 50)} == {("b", 1)}
    assert {policy.choose(explore=True).tool for _ in range(500)} == {"a", "b", "c"}


@pytest.mark.parametrize("exclude", [(), "a"])
def test_each_tool_is_picked_as_often_as_its_choices_say(exclude):
    policy = Policy(["a", "b", "c", "d"], seed=1)
    for tool, score in [("a", 0.7), ("b", 0.6), ("c", 0.5), ("d", 0.45)] * 5:
        policy.report(tool, score=score)
    choices = [policy.choose(explore=True, exclude=exclude) for _ in range(3000)]
    stated = {choice.tool: choice.probability for choice in choices}
    assert stated.keys() == {"a", "b", "c", "d"} - set(exclude)
    assert sum(stated.values()) == pytest.approx(1)
    picked = Counter(choice.tool for choice in choices)
    assert {tool: count / 3000 for tool, count in picked.items()} == pytest.approx(stated, abs=0.025)


def test_a_hopeless_tool_keeps_its_part_of_the_random_picks():
    policy = Policy(["a", "b"], seed=0)
    for tool in "ab" * 50:
        policy.report(tool, tool == "a")
    choices = (policy.choose(explore=True, at_random=0.2) for _ in range(200))
    assert {choice.tool: choice.probability for choice in choices} == pytest.approx({"a": 0.9, "b": 0.1})


def test_it_leaves_a_poor_tool_that_the_substrate_goes_on_using():
    rates, random, router, poor = {"good": 0.6, "poor": 0.3}, Random(0), Router(["good", "poor"], seed=0), 0
    for _ in range(3000):
        leaf = router.choose().leaf
        router.report(leaf, random.random() < rates[leaf])
        poor += leaf == "poor"
    assert poor / 3000 == pytest.approx(0.37, abs=0.03)
    assert play(Policy(rates, seed=0), rates, 3000)["poor"] < 60


def test_it_follows_when_the_best_and_the_worst_swap():
    policy = Policy(["a", "b", "c"], seed=0)
    play(policy, {"a": 0.8, "b": 0.5, "c": 0.2}, 2000)
    play(policy, {"a": 0.2, "b": 0.5, "c": 0.8}, 3000)
    assert policy.choose().tool == "c"


def test_what_it_has_learnt_is_saved_loaded_and_pickled(tmp_path):
    policy = Policy(["a", "β"], seed=0)
    play(policy, {"a": 0.1, "β": 0.9}, 50)
    policy.save(tmp_path / "policy.json")
    for copy in Policy.load(tmp_path / "policy.json"), pickle.loads(pickle.dumps(policy)):
        assert copy.choose().tool == "β"
        assert copy.to_bytes() == policy.to_bytes()


def test_it_replaces_the_file_that_it_came_from_but_no_other(tmp_path):
    (copied := tmp_path / "copied.json").write_bytes(Policy(["a", "b"]).to_bytes())
    (other := tmp_path / "other.json").write_text("mine")
    policy = Policy.load(copied)
    policy.report("b", True)
    policy.save(copied)
    assert Policy.load(copied).choose().tool == "b"
    with pytest.raises(BohmError, match="--force"):
        policy.save(other)
    assert other.read_text() == "mine"


def test_threads_lose_no_report():
    shared, alone = Policy(["a"]), Policy(["a"])
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: shared.report(shared.choose(explore=True), True), range(400)))
    for _ in range(400):
        alone.report("a", True)
    assert shared.to_bytes() == alone.to_bytes()


def test_an_unknown_outcome_changes_nothing_and_a_known_one_counts_once():
    policy = Policy(["a", "b"])
    choice, before = policy.choose(), policy.to_bytes()
    policy.report(choice, None)
    assert policy.to_bytes() == before
    policy.report(choice, False)
    with pytest.raises(BohmError, match="reported already"):
        policy.report(choice, False)


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda policy: Policy([]), "from 1 to"),
        (lambda policy: Policy(["a", "a"]), "each given once"),
        (lambda policy: Policy("policy.json"), "Policy.load"),
        (lambda policy: policy.choose([{"role": "user"}]), "not for a list"),
        (lambda policy: policy.choose(exclude=["big", "small"]), "Leave at least one"),
        (lambda policy: policy.choose(exclude=["smal"]), "Did you mean 'small'"),
        (lambda policy: policy.report("big", 5), "from 0 to 1"),
        (lambda policy: policy.report("big", "yes"), "from 0 to 1"),
        (lambda policy: policy.report("big", score=float("nan")), "from 0 to 1"),
        (lambda policy: policy.report("big", True, score=1), "not both"),
        (lambda policy: Policy.load("nowhere.json"), "Cannot read"),
    ],
)
def test_misuse_is_explained(misuse, message):
    with pytest.raises(BohmError, match=message):
        misuse(Policy(["big", "small"]))


def test_a_newer_file_asks_for_an_upgrade():
    newer = json.loads(Policy(["a"]).to_bytes()) | {"version": 2, "arrays": None}
    with pytest.raises(BohmError, match="Upgrade bohm"):
        Policy.from_bytes(json.dumps(newer).encode())


def test_a_damaged_file_is_refused_or_reads_as_it_was():
    policy, random = Policy(["a", "b"], seed=0), Random(0)
    play(policy, {"a": 0.1, "b": 0.9}, 20)
    whole = policy.to_bytes()
    damaged = [whole[:cut] for cut in range(0, len(whole) - 2, 97)] + [b"[]", b"{}", b"\xff"]
    for at in (random.randrange(len(whole)) for _ in range(1000)):
        damaged.append(whole[:at] + bytes([random.choice(b'A1"[- ')]) + whole[at + 1 :])
    for key in json.loads(whole):
        damaged += [json.dumps(json.loads(whole) | {key: odd}).encode() for odd in (None, "ab", [], [[], 1], {}, -1)]
    for content in damaged:
        try:
            read = Policy.from_bytes(content)
        except BohmError:
            continue
        assert json.loads(read.to_bytes())["arrays"] == json.loads(whole)["arrays"]


def test_loading_and_choosing_need_only_numpy(tmp_path):
    Policy(["a", "b"]).save(tmp_path / "policy.json")
    code = "import bohm, sys; bohm.Policy.load('policy.json').choose('x', explore=True); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split()
    assert not {"scipy", "numba", "duckdb", "pandas"} & set(loaded)
