import json
import random
from itertools import combinations

import pytest

from bohm.ingest.importing import import_files

GROUPS = {"moe": ["a", "b", "c"], "dense": ["d", "e"]}


@pytest.fixture
def stored(tmp_path):
    """Imports rows of a route log into a new database."""

    def store(rows, name="log", **options):
        (log := tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
        import_files(log, db := tmp_path / f"{name}.duckdb", **options)
        return db

    return store


def _lattice_log(rates, drivers, problems=60, benchmark="bench", seed=0):
    """Every route of some drivers, each a function of the shuffled menu and a random source."""
    chance, rows = random.Random(seed), []
    for problem in range(problems):
        passed = {tool: chance.random() < rate for tool, rate in rates.items()}
        order = chance.sample(list(rates), len(rates))
        subsets = [list(menu) for size in range(len(order)) for menu in combinations(order, size + 1)]
        for driver, pick in drivers.items():
            for kind, menu in [("deployed", order), *(("subset", menu) for menu in subsets)]:
                tool = pick(menu, chance)
                place = {"driver": driver, "benchmark": benchmark, "problem": f"p{problem:03}", "kind": kind}
                context = "odd" if problem % 2 else "even"
                rows.append(place | {"menu": menu, "tool": tool, "passed": passed[tool], "context": context})
    return rows


@pytest.fixture(scope="session")
def lattice_log():
    return _lattice_log


@pytest.fixture(scope="session")
def four_drivers(tmp_path_factory):
    """A database and its rows: five tools from strong to weak, and drivers of known character on two benchmarks."""
    drivers = {
        "good": lambda menu, chance: min(menu),
        "stuck": lambda menu, chance: max(menu),
        "random": lambda menu, chance: chance.choice(menu),
        "hasty": lambda menu, chance: menu[0],
    }
    rows = _lattice_log(dict(zip("abcde", (0.95, 0.6, 0.5, 0.4, 0.05), strict=True)), drivers, 80, "easy", 1)
    rows += _lattice_log(dict(zip("abcde", (0.5, 0.2, 0.15, 0.1, 0), strict=True)), drivers, 80, "hard", 2)
    folder = tmp_path_factory.mktemp("four")
    (folder / "log.jsonl").write_text("\n".join(map(json.dumps, rows)))
    import_files(folder / "log.jsonl", folder / "four.duckdb", hierarchy=GROUPS, study="four")
    return folder / "four.duckdb", rows


@pytest.fixture(scope="session")
def four(four_drivers):
    from bohm.analysis import replay

    return replay(four_drivers[0])
