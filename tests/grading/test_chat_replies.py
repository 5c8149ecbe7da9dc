"""Whole replies in the manner of chat models, which explain, dismiss, suppose and correct themselves."""

import pytest

from bohm.grading import Status
from bohm.grading.checks.choice import MultipleChoice
from bohm.grading.checks.exact import Exact
from bohm.grading.checks.math import Math
from bohm.grading.checks.number import Number

DEGREE = MultipleChoice("B", options=("0", "4", "2", "6"))


@pytest.mark.parametrize(
    "reply",
    [
        "**B. 4**\n\nOption A is impossible, and option C ignores sqrt(3).",
        "B. 4\n\nA. 0 is impossible\nC. 2 is too small",
        "B. 4\n\nWhy not the others:\nA. 0 is impossible\nC. 2 is too small\nD. 6 is too large",
        "**B) 4**\n\n- **A** is impossible.\n- **C** forgets a root.\n- **D** counts one twice.",
        "(B) 4. Option (C) ignores a root, and (D) counts one twice.",
        "B\n\nOption C would hold for one root only.",
        "The answer is B.\n\nNote: if sqrt(3) were absent, the answer would be C.",
        "**B. 4**\n\nIf sqrt(3) were absent, the answer would be C.",
        "Answer: B\n\nWithout the second root, C would be correct.",
        "Answer: B\n\nA common mistake is to think the answer is C.",
        "The correct answer is **B**.\n\n**Why the other options are wrong:**\n- A: no degree is 0\n- C: one root only",
        "The answer is C. Actually, wait: it is B.",
        "Answer: C\n\nWait, that's wrong. There are two roots, so the degree is 4.",
        "Answer: C\n\n**Correction:** B",
        "Answer: B\n\nWait, let me check. Two roots, each of degree 2. Yes.",
        "Answer: B\n\nActually, it's quite simple: multiply the degrees.",
        "One might think the answer is C, but the degree is 4.",
        "C is tempting, but B is correct.",
        "Option C can be eliminated. The degree is 4.",
        "**Answer:**\n\nA. 0 is impossible.\nB. 4 counts both roots.\nC. 2 counts one.\n\nSo B is correct.",
        "### Answer\n**B. 4**\n\nA. 0 is impossible",
        "Let's see:\n\n- A. 0 ❌\n- B. 4 ✅\n- C. 2 ❌\n- D. 6 ❌",
        "A. 0 - Incorrect.\nB. 4 - Correct.\nC. 2 - Incorrect.\nD. 6 - Incorrect.",
        "✅ **Answer: B**\n\nLet me know if you'd like more on option C!",
        "Final answer: 👉 **B**",
        "Option B best describes the degree.",
        "If I had to guess, the answer would be B.",
        "The answer is B, not C.",
        "Answer: B (4)",
        "Answer: B (not A or C)",
        "The answer is (B) not less than four.",
        "Answer: B\n\nIs it C? No, that is incorrect.",
        "Though C is tempting, the answer is B.",
        "Answer: A degree of 4, so B.",
        "Two roots count, and so (B) must be the correct answer.",
        "**Correct option:** B\n\n(A) and (C) are too small.",
        '```json\n{"reasoning": "The answer is not C.", "answer": "B"}\n```',
        '{"answer": "B", "explanation": "With one root the answer is C."}',
        "Therefore, the degree is 4, which corresponds to option **B**.",
    ],
)
def test_the_option_that_a_reply_stands_by_is_read(judge, reply):
    assert judge(DEGREE, reply).extracted == "B"


@pytest.mark.parametrize(
    "reply",
    [
        "Option B can be eliminated. The degree is 2.",
        "B is tempting, but the degree is 2.",
        "The answer is B. Actually, wait: it is C.",
        "Answer: B. Wait, actually it is C.",
        "Answer: B\n\nHmm, on second thought, it's C because one root is redundant.",
        "B. 4\n\nOn reflection, option C fits better.",
    ],
)
def test_an_option_that_is_dismissed_or_taken_back_gives_way(judge, reply):
    assert judge(DEGREE, reply).extracted == "C"


@pytest.mark.parametrize(
    "reply",
    [
        "Option B ignores a root.",
        "We can rule out option B.",
        "(B) counts a root twice.",
        "B. 4 is too large.",
        "B. 4 is incorrect.",
        "**B** doesn't work here.",
        "The answer is B. Wait, that's not right.",
        "The answer is B (or possibly C).",
        "Answer: B. 4 or C. 2",
        "Either C or B is correct.",
        "The answer is either B or C.",
        "B is tempting.",
        "There are two roots, so (B), (C) and (D) are incorrect.",
        "If the roots were independent, the answer would be B.",
        "B. 4\nC. 2",
        "The degree is not 4.",
        "Answer:\nA. 0\nB. 4\nC. 2\nD. 6",
    ],
)
def test_a_reply_that_settles_on_no_option_is_unparsed(judge, reply):
    assert judge(DEGREE, reply).status is Status.UNPARSED


@pytest.mark.parametrize(
    "reply",
    [
        "**Answer:**\n\n1. Eggs left: 16-3-4=9\n2. Money: 9*2=18\n\nShe makes $18.",
        "Here is how to get the answer:\n\nStep 1: 16-3-4=9 eggs.\nStep 2: 9*2=18.\nShe makes $18.",
        "## Answer\n\nJanet has 16 eggs.\n\nShe uses 7.\n\nShe makes $18.",
        "Answer:\n16 - 3 - 4 = 9 eggs\n9 * 2 = 18 dollars",
        "Answer:\n- 16 eggs are laid\n- 9 are sold\n- she makes $18",
        "To find the answer: 16 - 3 - 4 = 9 eggs. 9 x 2 = 18.",
        "**Answer:**\nShe makes $18 a day.\n\n**Explanation:**\nShe sells 9 eggs at $2.",
        "Answer: She makes $18.\n\nThat is 9 eggs at $2.",
        "**$18**\n\nShe has 16 - 7 = 9 eggs, and sells each for $2.",
        "Janet makes **$18** per day.\n\nHere's why:\n- She lays 16 eggs\n- She sells 9 at $2",
        "She makes $18 a day (9 eggs at $2).",
        "She makes $18, not $32.",
        "She makes $18.\n\nCheck: 18 / 2 = 9.",
        "She makes **$18** from 9 eggs.\n\nLet me know if you need more!",
        "The answer is 18.\n\nIf she ate none, the answer would be 24.",
        "She makes $18. A common mistake is to forget the 4 muffin eggs.",
        "The answer is 20. Wait, no, it's 18.",
        "Answer: 18\n\nWait, let me verify: 16 - 7 = 9. Good.",
        "### Final Answer\n\\[\n\\boxed{18 \\text{ dollars}}\n\\]",
        "**Final Answer:** 💰 $18/day",
        "Answer: 18 - she sells 9 eggs.",
        "Answer: eighteen dollars",
        "| Eggs | 9 |\n|---|---|\n| **Income** | **$18** |",
    ],
)
def test_the_number_that_a_reply_stands_by_is_read(judge, reply):
    grade = judge(Number("18"), reply)
    assert grade.passed, grade


@pytest.mark.parametrize(
    "reply",
    [
        *("The answer is 18 million", "18k", "Answer: $18M", "Answer: 18 Thousand", "Answer: 18 000"),
        *("Answer: 18 to 20", "Answer: 18-20", "It is 16 or 18.", "Answer: 18 dollars or 20 dollars"),
        "Answer: between 16 and 18",
        "Answer: 18 (or maybe 20)",
        "The answer is 18. Actually, it should be 20.",
        "Answer: 18\n\nOops, I made a mistake. She makes $20.",
        "She makes $20, not $18.",
        "**18**\n\nShe sells 10 eggs at $2.\nSo she makes $20.",
    ],
)
def test_a_number_that_is_scaled_hedged_or_taken_back_does_not_pass(judge, reply):
    assert not judge(Number("18"), reply).passed


@pytest.mark.parametrize(
    ("question", "key", "reply", "passes"),
    [
        *(("", "70000", reply, True) for reply in ("70 000", "$70k", "$70K", r"\boxed{70\ 000}", "70 thousand")),
        ("", "1500000", "Answer: $1.5M", True),
        ("", "18", "Answer: 18 km", True),
        ("", "18", "Answer: 18m", True),
        ("", "3", "Answer: 3 100-dollar bills", True),
        ("How many million live there?", "18", "18 million", True),
        ("Give the cost in thousands.", "18", "$18k", True),
        ("Give the cost in thousands.", "18", "18 million", False),
        ("What is its temperature?", "300", "Answer: 300K", True),
    ],
)
def test_a_scale_counts_unless_it_is_the_questions_unit(judge, question, key, reply, passes):
    assert judge(Number(key, question), reply).passed is passes


@pytest.mark.parametrize(
    ("reply", "passes"),
    [
        ("The capital of France is **Paris**.", True),
        ("**Paris**\n\nIt lies on the Seine.", True),
        ("Paris\n\nIt lies on the Seine.", True),
        ("The answer is **Paris**, which lies on the Seine.", True),
        ("The answer is Paris because the government sits there.", True),
        ("**Answer:** Paris ✅", True),
        ("Answer: Lyon\n\nSorry, I meant Paris.", True),
        ("The answer is Paris. If this were 1941, the answer would be Vichy.", True),
        ("Answer: Paris\n\nWait, no, it's Lyon.", False),
        ("Answer: Paris or Lyon", False),
        ("The largest city is **Paris**, but the capital is Lyon.", False),
        ("Paris\nLyon\nNice", False),
    ],
)
def test_the_words_that_a_reply_stands_by_are_compared(judge, reply, passes):
    assert judge(Exact("Paris"), reply).passed is passes


def test_underscores_that_the_key_has_are_part_of_it(judge):
    replies = "Answer: `__init__`", "Answer: __INIT__.", "Answer: init"
    assert [judge(Exact("__init__"), reply).passed for reply in replies] == [True, True, False]


@pytest.mark.parametrize(
    ("reply", "passes"),
    [
        ("**Answer:**\n\n1. Add the parts.\n2. Divide by 3.\n\nWe get $\\frac{14}{3}$.", True),
        ("## Answer\n\nThere are 3 parts.\n\nTheir mean is $\\frac{14}{3}$.", True),
        ("**Final answer:**\n\n$$\n\\frac{14}{3}\n$$", True),
        ("The answer is $\\frac{14}{3}$.\n\nIf x were 1, the answer would be 5.", True),
        ("The answer is $\\frac{14}{3} \\approx 4.67$.", True),
        ("$$\\boxed{\\dfrac{14}{3} \\approx 4.67}$$", True),
        ("Answer: 14/3 (about 4.67)", True),
        ("So $f(2) = \\mathbf{\\frac{14}{3}}$.", True),
        ("The sum is **14/3**.", True),
        ("\\boxed{5}\n\nWait, that's wrong. The sum is $\\frac{14}{3}$.", True),
        ("\\boxed{\\frac{14}{3}}\n\nActually, it should be $5$.", False),
        ("The answer is $\\frac{14}{3}$ or $5$.", False),
        ("It is either \\boxed{5} or \\boxed{\\frac{14}{3}}.", False),
        ("The answer is not $5$. It is $\\frac{14}{3}$.", True),
        ("The answer is not $\\frac{14}{3}$.", False),
    ],
)
def test_the_expression_that_a_reply_stands_by_is_compared(judge, reply, passes):
    assert judge(Math(r"\frac{14}{3}"), reply).passed is passes
