"""Reading EvalPlus's test scripts as cases.

The hub's scripts were generated from the official grader and lost some of its rules on the way: one fails every
solution, three pass any, and two lack their second accepted reading. So only their data are used.
"""

import re

from bohm.grading.suites import Cases
from bohm.grading.verdicts import NotGradable

_RULES = {
    # Any root will do.
    "find_zero": "result is not None and abs(sum(c * result**i for i, c in enumerate(arguments[0]))) <= 1e-4",
    # A match object, or None, may stand for a truth value.
    **dict.fromkeys(
        ("check_str", "text_match_three", "text_starta_endb"),
        "not isinstance(result, bool) and expected == (result is not None)",
    ),
    # The order is not specified.
    **dict.fromkeys(
        (
            *("similar_elements", "find_char_long", "common_in_nested_lists", "extract_singly"),
            *("larg_nnum", "intersection_array", "find_dissimilar", "Diff"),
        ),
        "set(result) == set(expected)",
    ),
    # The height may be the pyramid's own, and not that of a face.
    "surface_Area": "result == round(arguments[0] ** 2 + 2 * arguments[0] * (arguments[0] ** 2 / 4 + arguments[1] ** 2) ** 0.5)",
    # The shorter number may be padded with zeros.
    "digit_distance_nums": (
        "result == sum(abs(int(a) - int(b)) for a, b in zip(*(str(n).zfill(len(str(max(arguments)))) for n in arguments)))"
    ),
}


def plus_cases(script: str, entry: str, reference: str, opening: str = "", preamble: str = "") -> Cases:
    lines = script.split("\n")
    data = {
        match[1]: match.string[match.end() :] for line in lines if (match := re.match(r" *(inputs|results) = ", line))
    }
    if "inputs" not in data:
        raise NotGradable("its `test` lacks EvalPlus's added inputs; the file must have the hub's layout")
    # Where results would be too long to write out, a reference function follows the script's helpers.
    support = (
        ""
        if "results" in data
        else re.split(
            r"^def check\(|^inputs = ",
            script.partition("assert exact_match\n")[2] or script.partition('exp: {exp}"\n')[2],
            flags=re.M,
        )[0]
    )
    if entry in _RULES:
        support += f"\ndef accepts(result, expected, *arguments): return {_RULES[entry]}"
    tolerance = re.search(r", ([\d.e-]+)\)\s*$", script[-100:])
    return Cases(
        inputs=data["inputs"],
        results=data.get("results", ""),
        tolerance=float(tolerance[1]) if tolerance else 0,
        support=support,
        entry=entry,
        opening=opening,
        preamble=preamble,
        references=[reference],
        seconds=60,
        call_seconds=4,
    )
