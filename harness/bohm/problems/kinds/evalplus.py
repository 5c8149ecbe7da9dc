"""HumanEval+: HumanEval's functions under some eighty times the tests. MBPP+ is read in the same way.

The hub's scripts were generated from the official grader and lost some of its rules on the way: one fails every
solution, three pass any, and two lack their second accepted reading. So only their data are used.
"""

import re

from bohm.grading.checks.suites import CaseSuite
from bohm.grading.grades import NotGradable
from bohm.problems.kinds.humaneval import statement
from bohm.problems.published import Hub, Published, SuiteData

_ANY_ROOT = """
def accepts(result, expected, coefficients):
    return result == expected or abs(sum(c * result**power for power, c in enumerate(coefficients))) <= 1e-4
"""
_MATCH_OR_TRUTH = """
def accepts(result, expected, *arguments):
    return bool(result) == expected
"""
_ANY_ORDER = """
def accepts(result, expected, *arguments):
    return set(result) == set(expected)
"""
_EITHER_HEIGHT = """
def accepts(result, expected, edge, height):
    return result in (expected, round(edge**2 + 2 * edge * (edge**2 / 4 + height**2) ** 0.5))
"""
_PADDED_OR_NOT = """
def accepts(result, expected, *numbers):
    first, second = (str(number).zfill(len(str(max(numbers)))) for number in numbers)
    return result in (expected, sum(abs(int(a) - int(b)) for a, b in zip(first, second)))
"""
_RULES = {
    "find_zero": _ANY_ROOT,
    "surface_Area": _EITHER_HEIGHT,
    "digit_distance_nums": _PADDED_OR_NOT,
    **dict.fromkeys(("check_str", "text_match_three", "text_starta_endb"), _MATCH_OR_TRUTH),
    **dict.fromkeys(("similar_elements", "find_char_long", "common_in_nested_lists", "extract_singly"), _ANY_ORDER),
    **dict.fromkeys(("larg_nnum", "intersection_array", "find_dissimilar", "Diff"), _ANY_ORDER),
}
# Where results would be too long to write out, the script has a reference function after its own comparison.
_REFERENCE = re.compile(r"^ +assert (?:exact_match|out == exp).*\n((?s:.*?))^(?:def check\(|inputs = )", re.MULTILINE)


def plus_cases(script: str, entry: str, reference: str, opening: str = "") -> CaseSuite:
    data = dict(re.findall(r"\n *(inputs|results) = (.*)", script))
    if "inputs" not in data:
        raise NotGradable(
            "its `test` lacks EvalPlus's added inputs. The file must have the hub's layout, "
            "as the release's OriginFmt file does, and not `base_input` and `plus_input`"
        )
    support = ("" if "results" in data else _REFERENCE.findall(script)[0]) + _RULES.get(entry, "")
    tolerance = re.search(r", ([\d.e-]+)\)\s*$", script[-100:])
    return CaseSuite(
        inputs=data["inputs"],
        results=data.get("results", ""),
        tolerance=float(tolerance[1]) if tolerance else 0,
        support=support,
        entry=entry,
        opening=opening,
        references=[reference],
        seconds=60,
        call_seconds=4,
    )


def suite(row: SuiteData) -> CaseSuite:
    return plus_cases(row["test"], row["entry_point"], row["prompt"] + row["canonical_solution"], row["prompt"])


BENCHMARK = Published(
    Hub("evalplus/humanevalplus"),
    lambda row: row.coded(statement(row), suite),
    columns=("prompt",),
    test_columns=("prompt", "canonical_solution", "entry_point", "test"),
    id_column="task_id",
)
