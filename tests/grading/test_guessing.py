"""Which replies are worth a second question, and what is made of them without one."""

import json

import pytest

from bohm.grading.checks.choice import MultipleChoice
from bohm.grading.checks.exact import Exact
from bohm.grading.checks.math import Math
from bohm.grading.checks.number import Number
from bohm.problems.answers import grade

LIMA, NINE, HALF, MARS = (
    Exact("Lima"),
    Number("9"),
    Math(r"\frac{1}{2}"),
    MultipleChoice("B", options=("Venus", "Mars", "Earth")),
)


@pytest.mark.parametrize(
    ("check", "reply"),
    [
        *((LIMA, reply) for reply in ("Lima", "**Lima**", "Buenos Aires", "So.\nAnswer: Quito", "The answer is Lima.")),
        *((NINE, reply) for reply in ("9", "$8.", "9 pens", "nine", "Answer: none", "#### 7", '{"answer": 9}')),
        *((HALF, reply) for reply in ("1/2", r"So it is \boxed{3}.", r"$\frac{x}{2}$", "The answer is 0.5.")),
        *((MARS, reply) for reply in ("B", "(a)", "B. Mars", "Earth", "Answer: A or B", "It is red. Antwort: B")),
    ],
)
def test_a_reply_that_marks_its_answer_is_never_guessed_at(judge, check, reply):
    assert not judge(check, reply).guessed


@pytest.mark.parametrize(
    ("check", "reply"),
    [
        *((LIMA, reply) for reply in ("The capital of Peru is Lima.", "It's Lima", "Quito is where the king lives.")),
        *((NINE, reply) for reply in ("She has 9 pens in 3 boxes.", "I need more facts.", "4 + 4 = 8, so 8 it is")),
        *((HALF, reply) for reply in ("The chance is $1/2$ for each toss.", "That cannot be known.")),
        *((MARS, reply) for reply in ("I would go with B here.", "The red one, named for war.", "我选B")),
    ],
)
def test_a_reply_that_marks_no_answer_is_guessed_at_whether_right_or_wrong(judge, check, reply):
    assert judge(check, reply).guessed
    assert check.follow_up


def test_a_reply_that_was_cut_off_is_not_asked_again(judge):
    assert not judge(NINE, "She has 9 pens and", truncated=True).guessed


@pytest.mark.parametrize(
    ("question", "reply", "answer", "given"),
    [
        ("Bo reads 4 pages a day. How many in 7 days?", "Over 7 days, Bo reads 28 pages at 4 a day.", "28", "4"),
        ("Bo reads 4 pages a day. How many in seven days?", "28 pages make up the 7 days' reading.", "28", "7"),
        ("Bo reads 4 pages a day. How many in a week?", "Bo reads 28 pages in 7 days.", "28", "7"),
        ("Pens cost $2. What do 1,500 cost?", "It costs $3,000 to buy 1500 pens.", "3000", "1500"),
        ("Jo shares 9 figs among 3 friends. How many each?", "9 / 3 = 3\nEach gets 3 figs out of 9.", "3", "9"),
        ("A tap fills 2 tubs an hour. How many in 6 hours?", "Der Hahn füllt 12 Wannen binnen 6 Stunden.", "12", "6"),
        ("Al has 5 pens, and buys 20% more. How many?", "He has 6 pens after buying 20% more.", "6", "20"),
    ],
)
@pytest.mark.parametrize("kind", [Number, Math])
def test_a_number_that_the_question_gives_is_not_the_answer(judge, kind, question, reply, answer, given):
    assert (judge(kind(answer, question), reply).passed, judge(kind(given, question), reply).passed) == (True, False)


def test_a_reply_that_only_repeats_the_question_does_not_pass(judge):
    assert not judge(Number("5", "How many eggs in 5 weeks?"), "I cannot say how many in 5 weeks.").passed


@pytest.mark.parametrize(
    ("question", "key", "reply", "passes"),
    [
        ("What share is left?", "0.25", "0.25%", False),
        ("What share is left?", "0.25", "25%", True),
        ("What share is left?", "25%", "2500%", False),
        ("What share is left?", "0.5%", "0.5", False),
        ("What percentage is left?", "0.25", "0.25%", True),
    ],
)
def test_a_percentage_is_a_hundredth_unless_the_question_counts_in_them(judge, question, key, reply, passes):
    assert judge(Number(key, question), reply).passed is passes


def test_replies_that_other_graders_have_misjudged_are_graded_rightly(shared_data, tmp_path):
    cases = list(map(json.loads, (shared_data / "outputs/misgraded.jsonl").read_text().splitlines()))
    for kind in ("mmlu", "gsm8k", "math", "custom", "livecodebench"):
        chosen = [case for case in cases if case["benchmark"] == kind]
        problems = [case["problem"] | {"id": n, "unique_id": n, "question_id": n} for n, case in enumerate(chosen)]
        (file := tmp_path / f"{kind}.jsonl").write_text("\n".join(map(json.dumps, problems)))
        rows = grade(kind, enumerate(case["reply"] for case in chosen), problems=file).rows
        assert [case for case, row in zip(chosen, rows, strict=True) if row.passed != case["passes"]] == []
