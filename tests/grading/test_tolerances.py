import pytest

from bohm.grading.checks.outputs import OutputRule


@pytest.mark.parametrize(
    "promise",
    [
        "An error of at most 1e-5 is fine.",
        "The absolute or relative error must not exceed $10^{-5}$.",
        "Your answer may differ from ours by 0.00001.",
        "A tolerance of 10⁻⁵ applies.",
        "Outputs within 2 \\times 10^{-5} are accepted.",
        "Print it with precision 10^(-5).",
        "It must be accurate to 5 decimal places.",
        "Print at least 5 digits after the point.",
    ],
)
def test_the_error_that_a_problem_allows_is_allowed_and_no_more(promise):
    rule = OutputRule().allowing(f"Print the mean. {promise}")
    assert [rule.texts(output, "0.666666667") for output in ("0.66667", "0.6667")] == [True, False]


@pytest.mark.parametrize(
    "statement", ["Round to exactly 5 decimal places.", "Each p is at least 1e-5.", "Its error is 10 - 1 = 9."]
)
def test_a_problem_that_promises_no_error_gets_none(statement):
    assert not OutputRule().allowing(statement).texts("0.66667", "0.666666667")


@pytest.mark.parametrize(("kind", "passes"), [("absolute", False), ("absolute or relative", True)])
def test_an_error_is_relative_only_where_the_problem_says_so(kind, passes):
    assert OutputRule().allowing(f"The {kind} error may be 1e-6.").texts("1000000.5", "1000000.0") is passes
