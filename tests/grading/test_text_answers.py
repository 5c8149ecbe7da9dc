import pytest
from hypothesis import given
from hypothesis import strategies as st

from bohm.grading import Status
from bohm.grading.checks import math as maths
from bohm.grading.checks.choice import MultipleChoice
from bohm.grading.checks.exact import Exact
from bohm.grading.checks.math import Math
from bohm.grading.checks.number import Number
from bohm.grading.extract.expressions import closing_expression, marked_expression
from bohm.grading.extract.reasoning import split_reasoning

CITY = MultipleChoice("D", options=("Rome", "Oslo", "A town in Spain", "Paris"))


@pytest.mark.parametrize(
    ("reply", "reasoning", "answer"),
    [
        ("<think>A? No.</think>Answer: D", "A? No.", "Answer: D"),
        ("A? No.</think>\n\nAnswer: D", "A? No.", "Answer: D"),
        ("It's A, isn't it? It's</think>It's D", "It's A, isn't it? It's", "It's D"),
        ("<think>Perhaps B, but", "Perhaps B, but", ""),
        ("[THINK]a[/THINK]b", "a", "b"),
        ("<Thinking>a</Thinking>b<think>c</think>d", "a\nc", "bd"),
        ("<|channel|>analysis<|message|>a<|channel|>final<|message|>b", "a", "b"),
        ("<think>a</think>\n    return 1", "a", "    return 1"),
        ("s.split('</think>')", "", "s.split('</think>')"),
    ],
)
def test_reasoning_is_kept_apart_from_the_answer(reply, reasoning, answer):
    assert split_reasoning(reply) == (reasoning, answer)


@pytest.mark.parametrize(
    "reply",
    [
        *("D", "d", "(D)", "D.", "**D**", "D. Paris", "D) Paris\n\nIt is the capital.", "Paris", "Paris."),
        *("**Answer:** D", "Answer: **D**", "Answer: $D$", "Answer: *D*", "answer: (d)", "Answer: [D]", "Answer：D"),
        *("Answer: `D`", "__Answer__: D", "ANSWER - D", "Answer:\n\nD", "## Answer\nD. Paris", "Answer: Option D"),
        *(r"\boxed{D}", r"$\boxed{\text{(D)}}$", r"\boxed{\textbf{D. Paris}}", r"\text{Answer: } D", "答案是D"),
        *('{"answer": "D"}', "<answer>D</answer>", "The answer is Paris.", "The correct option is (D)."),
        "Answer: B\n\nThat was a slip. Answer: D",
        "<think>Answer: A</think>Answer: D",
        "The answer is D. This answer is a good one, unlike (A).",
        "The answer is not A. The answer is D because it is the capital.",
        "A capital is wanted, and I think D is correct.",
        "A. Rome is in Italy.\nB. Oslo is in Norway.\nD. Paris is in France.\n\nSo I choose D.",
        "Answer: I think it is option D",
        "The capital of France is **D. Paris**.",
        "Answer: D, and A is wrong",
        "The city that we want is D.",
        "To name the capital is to say D. Paris, which is not small.",
        "(A) is in Italy and (B) in Norway.\nThat leaves (D).",
        "Of these, only Paris lies in France.\n\nD",
    ],
)
def test_a_letter_is_read_however_it_is_dressed(judge, reply):
    grade = judge(CITY, reply)
    assert (grade.status, grade.extracted) == (Status.PASSED, "D")


@pytest.mark.parametrize(
    "reply",
    [
        *("", "I cannot tell.", "A lot depends on the year.", "Answer: X", "Answer: D or B", "Answer: A, B, C, D"),
        *(
            "The answer is a city.",
            "It is not (D).",
            "1. Option A lies in Italy.\n2. Option D lies on the Seine.",
            "It is not D. Paris",
            "Which? A. Rome B. Oslo C. A town in Spain D. Paris",
            "A. Rome\nB. Oslo\nC. A town in Spain\nD. Paris",
        ),
    ],
)
def test_a_reply_without_one_letter_is_unparsed_and_not_wrong(judge, reply):
    assert judge(CITY, reply).status is Status.UNPARSED


def test_an_option_that_starts_like_a_letter_is_read_as_that_option(judge):
    grade = judge(CITY, "Answer: A town in Spain")
    assert (grade.status, grade.extracted, grade.reason) == (Status.WRONG, "C", "expected D")


def test_no_answer_is_taken_from_a_reply_that_was_cut_off(judge):
    grades = [judge(CITY, "Perhaps Answer: D, but", truncated=True), judge(CITY, "<think>Answer: D")]
    assert [(grade.status, grade.extracted) for grade in grades] == [(Status.TRUNCATED, None)] * 2


@pytest.mark.parametrize(
    ("key", "reply", "passes"),
    [
        ("1,200", "Answer: $1200.00", True),
        ("1200", r"So \boxed{\$1{,}200}.", True),
        ("18", "The answer is 18. Check: this answer is consistent with 9 * 2.", True),
        ("18", "Answer: 9 * 2 = 18", True),
        ("18", "Answer: 18 (9 * 2 = 18) after 3 days", True),
        ("18", "Answer: After 3 days she has 18 eggs.", True),
        ("18", "She makes **$18** in 7 days.", True),
        ("18", "9*2=18\n#### 18\nThat took 2 steps.", True),
        ("18", "Answer: 18\nNo, wait. Answer: 20", False),
        ("18", "Answer: 18 or 19", False),
        ("18", "Answer: -18", False),
        ("18", "Answer: 18.5", False),
        ("18", "Answer: 18^2", False),
        ("18", "Answer: 18 + 2", False),
        ("18", r"\boxed{18\pi}", False),
        ("18", "Answer: 18 m^2", True),
        ("-3", "Answer: −$3", True),
        ("3", "That leaves 5-3", True),
        ("0.75", r"\boxed{\frac{3}{4}}", True),
        ("1.5", "Answer: 1 1/2", True),
        ("0.25", "Answer: 25%", True),
        ("25", "Answer: 25%", True),
        ("1500000", "Answer: 1.5 million", True),
        ("1000000000001", "Answer: 1000000000000", False),
        ("3", "Answer: three", True),
        ("1", "Answer: 1/0", False),
        ("25", "Answer: twenty-five", True),
        *(("-5", reply, True) for reply in ("Answer: –5", "Answer: minus 5", "It is negative 5.", r"\boxed{- 5}")),
        *(("5", reply, True) for reply in ("Answer:\n> 5", "Answer:\n- 5", "x -> 5", r"$\approx 5$", "It is <i>5</i>")),
        *(("5", rf"\boxed{{{part}}}", False) for part in (r"\sqrt{5}", "√5", r"\frac{x}{5}", r"\frac{5}{x}", "±5")),
        *(("5", f"Answer: {part}", False) for part in ("x > 5", "< 5", "more than 5", "5 and 7", "5 and a half")),
    ],
)
def test_the_number_that_a_reply_ends_on_is_compared_by_value(judge, key, reply, passes):
    assert judge(Number(key), reply).passed is passes


@given(st.integers(-(10**30), 10**30), st.sampled_from(["{}", "{:,}", "Answer: {:,}.", "After 2 steps: **{}**"]))
def test_a_whole_number_equals_itself_and_not_its_neighbour(judge, number, form):
    assert judge(Number(str(number)), form.format(number)).passed
    assert not judge(Number(str(number + 1)), form.format(number)).passed


@pytest.mark.parametrize(
    ("key", "reply", "passes"),
    [
        ("New York", 'It is large.\nAnswer: **"new  york"**.', True),
        ("New York", "new york", True),
        ("York", "Answer: New York", False),
        ("Paris", "Answer: not Paris", False),
        ("C++", "Answer: C", False),
        ("!", "Answer: .", False),
    ],
)
def test_an_exact_answer_may_differ_only_in_case_spacing_and_decoration(judge, key, reply, passes):
    assert judge(Exact(key), reply).passed is passes


@pytest.mark.parametrize(
    ("key", "reply", "passes"),
    [
        (r"\frac{7}{8}", r"So \[ \boxed{\frac{7}{2^{3}}} \]", True),
        ("5", r"\boxed{4}. No: \boxed{\boxed{5}}", True),
        ("5", r"\boxed{5}, so put the answer in \boxed{}.", True),
        ("5", r"$\boxed 5$", True),
        ("5", r"\fbox{x = 5}", True),
        (r"\{1,2\}", r"\boxed{\{2, 1\}}", True),
        ("1,2", r"The roots are $\boxed{2}$ and $\boxed{1}$.", True),
        (r"2\sqrt{3}", r"The final answer is $\sqrt{12}$. I hope it is correct.", True),
        (r"2\sqrt{3}", '{"answer": "2√3"}', True),
        (r"\frac{\pi}{2}", r'{"answer": "\frac{\pi}{2}"}', True),
        (r"\frac12", r"Hence the probability equals \(0.5\).", True),
        ("x^2+2x+1", "Answer: (x+1)^2", True),
        (r"90^\circ", r"\boxed{90 \text{ degrees}}", True),
        (r"\text{Evelyn}", "The answer is Evelyn.", True),
        (r"\text{(C)}", r"\boxed{C}", True),
        (r"10,\!080", r"\boxed{10080}", True),
        ("(1,2)", r"\boxed{(2,1)}", False),
        ("(1,2]", r"\boxed{(1,2)}", False),
        (r"\sqrt{2}", r"\boxed{1.41}", False),
        ("0", r"\boxed{0.0000001}", False),
        *(("-5", reply, True) for reply in (r"\boxed{–5}", "The answer is negative 5.")),
        *(("5", f"The answer is {part}.", False) for part in ("less than $5$", "the square root of 5")),
        *(("5", reply, False) for reply in ("Answer: not 5", r"So the value is \sqrt{5}.")),
        ("(1,2)", r"\boxed{\{1,2\}}", False),
        (r"\frac{1}{3}", r"\boxed{0.\overline{3}}", True),
        (r"-\frac{31}{30}", r"\boxed{-1.0\overline{3}}", True),
        ("0.3", r"\boxed{0.\overline{3}}", False),
        ("2", r"\boxed{2, -1}", False),
        ("12", r"\boxed{1 \text{ or } 12}", False),
        (r"\text{east}", r"\boxed{\text{seat}}", False),
        (r"\text{east}", r"\boxed{seat}", False),
    ],
)
def test_the_final_expression_is_compared_by_meaning(judge, key, reply, passes):
    assert judge(Math(key), reply).passed is passes


def test_an_expression_that_hangs_sympy_times_out_and_grading_carries_on(judge, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(maths, "_SECONDS", 0.5)
        assert judge(Math("x+1"), r"\boxed{(10^{9})! - 9^{9^{9^{9}}}}").status is Status.TIMED_OUT
    assert judge(Math("x+1"), r"\boxed{1+x}").passed


def read_every_way(judge, reply):
    answer = split_reasoning(reply)[1]
    if answer.strip():
        for check in (CITY, Number("1"), Exact("a")):
            judge(check, answer)
        marked_expression(answer, several=True)
        closing_expression(answer)


PIECES = [
    *(
        "```",
        "python",
        "\n",
        " ",
        "    ",
        "def f():",
        "return 1",
        "Answer:",
        "answer is ",
        "\\boxed",
        "{",
        "}",
        "$",
        "*",
    ),
    *("<think>", "</think>", "(", "A", "1", ",", ".", "/", "e", "-", "=", '"', "\\", "\\(", "\0", "x = ", "if ", "٣"),
]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=25).map("".join), min_size=20, max_size=20))
def test_no_reply_makes_a_reader_raise(judge, replies):
    for reply in replies:
        read_every_way(judge, reply)
