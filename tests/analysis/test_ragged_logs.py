import json
import random
import re
from itertools import combinations

import pytest

from bohm.analysis import replay


def ragged_cell(chance, benchmark):
    """A few routes with holes, repeats, invalid picks and unknown outcomes anywhere."""
    tools, holes = "abc"[: chance.randint(1, 3)], chance.choice([0, 0.05, 0.5, 1])
    menus = [list(menu) for size in range(len(tools)) for menu in combinations(tools, size + 1)]
    for driver in "xy":
        for problem in range(chance.choice([1, 2, 3, 8])):
            for kind, menu in [("deployed", list(tools)), *(("subset", menu) for menu in menus)]:
                for _ in range(chance.choice([0, 2]) if chance.random() < holes else 1):
                    row = {"tool": chance.choice(menu), "passed": chance.random() < 0.6, "menu": menu}
                    if chance.random() < holes:
                        row |= chance.choice([{"passed": None}, {"tool": None, "passed": False}])
                    if kind == "deployed":
                        row |= {"verdict": chance.choice([True, False, None]), "menu": chance.choice([menu, None])}
                    names = {"driver": driver, "benchmark": benchmark, "problem": problem, "kind": kind}
                    yield row | names | {"context": [None, "near"][problem % 2]}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", [{}, {"by_context": True}, {"in_order": True, "signal": "verdict"}])
def test_any_small_log_gives_finite_numbers_that_add_up(stored, options):
    chance = random.Random(5)
    result = replay(stored([row for number in range(40) for row in ragged_cell(chance, f"b{number}")]), **options)
    for cell in result.cells:
        assert cell.problems <= cell.planned
        assert cell.bohm is None or sum(cell.bohm.values()) == pytest.approx(1)
        assert cell.menus is None or sum(cell.shapley.values()) == pytest.approx(cell.menus.full)
        assert "nan" not in str(vars(cell))
    assert sum(cell.tau is not None for cell in result.cells) > 5
    assert json.dumps(result.to_json(), allow_nan=False)
    for table in (*result.tables(), *result.overview().tables(), *result.details().tables()):
        assert not re.search(r"\b(None|nan|inf)\b", table.to_html())
