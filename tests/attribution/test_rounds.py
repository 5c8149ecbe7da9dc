import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import bohm
from attribution.algorithm_one import balanced
from bohm.attribution.compiling import kernel
from bohm.attribution.rounds import play
from bohm.attribution.settings import first_primes
from bohm.errors import BohmError


@pytest.mark.parametrize("rows", [1, 777], ids=["simulation", "matrix"])
@pytest.mark.parametrize("tree", [balanced(3, 4), balanced(2, 11)], ids=["narrow", "wide"])
def test_a_seed_gives_the_same_bits_whatever_the_threads_pauses_and_other_seeds(tree, rows):
    chance = np.random.default_rng(0).random((rows, len(tree.leaves)))
    alone = play(tree, chance, [59], 777, threads=1)
    for threads, points in ((1, 1), (2, 50), (7, 777)):
        among = play(tree, chance, first_primes(43), 777, threads=threads, points=points)
        assert (among.final[16] == alone.final[0]).all()
        assert (among.averaged[16] == alone.averaged[0]).all()
        assert len(np.unique(among.final, axis=0)) == 43


def test_each_seed_meets_every_problem_once_in_an_even_shuffle():
    one_solved = np.array([[1] * 3, [0] * 3, [0] * 3, [0] * 3])
    runs = play(balanced(3), one_solved, first_primes(4000), 4, points=4)
    assert (runs.outcomes.sum(2) == [3, 1]).all()
    met_it_first = runs.trajectory[:, 0].max(1) > 0.36  # a pass lifts a weight to 0.367, and a fail to 0.342
    assert met_it_first.mean() == pytest.approx(1 / 4, abs=0.025)


def test_leaves_pass_at_their_rates():
    outcomes = play(balanced(3), np.array([0, 0.3, 1]), [2], 300_000, epsilon=1).outcomes[0]
    assert outcomes[1] / outcomes.sum(0) == pytest.approx([0, 0.3, 1], abs=0.005)


def test_progress_counts_every_round_of_every_seed():
    told = []
    play(balanced(3), np.full(3, 0.5), range(25), 1000, points=3, progress=told.append)
    assert sum(told) == 25_000


def test_an_interruption_ends_a_run_that_would_take_days():
    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        play(balanced(3), np.full(3, 0.5), range(40), 10**12, progress=interrupt)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"rounds": 0}, "rounds must be"),
        ({"eta": 1}, "learning rate"),
        ({"eta": float("nan")}, "learning rate"),
        ({"epsilon": -0.1}, "exploration rate"),
        ({"chance": [0.5, 2]}, "from 0 to 1"),
        ({"chance": [[0.5, 0.5]] * 3}, "for each round"),
        ({"threads": 0}, "threads must be"),
        ({"rounds": 10**9, "points": 10**9}, "fewer seeds or points"),
    ],
)
def test_bad_settings_are_refused(change, complaint):
    with pytest.raises(BohmError, match=complaint):
        play(balanced(2), **{"chance": [0.5, 0.5], "seeds": [2], "rounds": 10} | change)


def test_seeds_are_the_first_primes():
    assert first_primes(1) == [2]
    assert first_primes(20)[-3:] == [61, 67, 71]
    assert first_primes(10**6)[-1] == 15_485_863


def test_compiled_code_is_cached_until_a_file_that_it_inlines_changes(tmp_path):
    shutil.copytree(Path(bohm.__file__).parent, tmp_path / "bohm", ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "bohm/attribution/__pycache__").touch()  # like a read-only install, nothing can be written there
    (tmp_path / "bohm/attribution/probe.py").write_text(
        "from bohm.attribution.compiling import kernel\n"
        "from bohm.attribution.rule import redistribute\n"
        "win = kernel(lambda: redistribute(0.5, 0.5, True, 0.5)[0])\n"
        "print(win(), sum(win.stats.cache_hits.values()))\n"
    )

    def run(cache):
        environment = os.environ | {"HOME": str(cache), "XDG_CACHE_HOME": str(cache), "NUMBA_CACHE_DIR": ""}
        command = [sys.executable, "-m", "bohm.attribution.probe"]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    assert run(tmp_path / "cache") == ["0.75", "0"]
    assert run(tmp_path / "cache") == ["0.75", "1"]
    rule = tmp_path / "bohm/attribution/rule.py"
    rule.write_text(rule.read_text().replace("(1 - eta) * own", "own"))
    assert run(tmp_path / "cache") == ["1.0", "0"]


def test_a_kernel_with_nowhere_to_be_cached_is_compiled_all_the_same():
    assert kernel(eval("lambda: 3"))() == 3
