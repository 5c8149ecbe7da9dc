import asyncio
import json

import pytest

from bohm.errors import BohmError
from bohm.problems import BenchmarkSettings, shuffled
from bohm.problems.answers import grade


@pytest.fixture
def table(tmp_path):
    def write(text, name="problems.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def statuses(file, answers, **settings):
    return [row.status for row in grade("custom", answers.items(), problems=file, **settings).rows]


def test_each_row_is_graded_as_its_key_suggests(table):
    file = table("My quiz\n\nID;Question;Answer\n007;6 × 7?;42\nb;Capital?;Paris\nc;Half?;\\frac{x}{2}\nd;Unknown?;\n")
    answers = {"007": "It is 42.0.", "b": "Answer: paris", "c": "\\boxed{\\dfrac{x}{2}}", "d": "?"}
    assert statuses(file, answers) == ["passed", "passed", "passed", "not_gradable"]
    assert statuses(file, {"007": "42.0"}, grader="exact") == ["wrong"]


@pytest.mark.parametrize(
    "text",
    ["question,choices,answer\nPick.,red|green|blue,green\n", "question,A,B,C,D,answer\nPick.,red,green,blue,,b\n"],
)
def test_options_come_from_a_list_or_from_lettered_columns(table, text):
    [problem] = shuffled(BenchmarkSettings(kind="custom", path=table(text)), 0)
    assert (problem.statement, problem.check.key) == ("Pick.\n\nA. red\nB. green\nC. blue", "B")


def test_a_column_of_texts_is_not_taken_for_letters(table):
    file = table("question,choices,answer\nBlood?,O|A|B,A\nSky?,red|blue,blue\n")
    assert statuses(file, {0: "Answer: B"}) == ["passed"]


def test_a_column_of_positions_is_not_taken_for_the_options_text(table):
    file = table("question,choices,answer\n1+1?,2|1|3,0\nSky?,red|blue,1\n")
    assert statuses(file, {0: "A", 1: "B"}) == ["passed", "passed"]
    with pytest.raises(BohmError, match="from 0 or from 1"):
        statuses(table("question,choices,answer\n1+1?,1|2|3,1\nSky?,red|blue,1\n"), {0: "A"})


def test_a_decimal_comma_in_a_key_is_read_as_the_column_reads(table):
    file = table("question;answer\nHalf of 3?;1,5\nAn eighth of 9?;1,125\n")
    assert statuses(file, {0: "So it is 1.5", 1: "Answer: 1.125"}) == ["passed", "passed"]


def test_columns_can_be_named_and_a_missing_one_says_how(table):
    file = table("Frage,Lösung\n2+2?,4\n")
    assert statuses(file, {0: "4"}, columns={"question": "Frage", "answer": "Lösung"}) == ["passed"]
    with pytest.raises(BohmError, match=r"no column 'question'.*columns = "):
        statuses(file, {0: "4"})


def test_a_repeated_id_is_named_by_its_line(table):
    with pytest.raises(BohmError, match="line 3: the id 'a' is used twice"):
        statuses(table("id,question,answer\na,?,1\na,?,2\n"), {})


def test_tests_that_test_nothing_never_give_a_pass(jsonl):
    file = jsonl([{"question": "?", "tests": "def verify(): assert f(1)"}, {"question": "?", "tests": "assert ("}])
    assert statuses(file, {0: "def f(x): pass", 1: "def f(x): pass"}) == ["not_gradable"] * 2


def test_grading_works_inside_a_running_event_loop(table):
    async def notebook():
        return statuses(table("question,answer\n2+2?,4\n"), {0: "4"})

    assert asyncio.run(notebook()) == ["passed"]


def test_the_command_gives_a_row_for_each_answer_in_order(cli, table, jsonl):
    table("question,answer\n2+2?,4\n3+3?,6\n")
    answers = [{"problem": 1, "response": "6"}, {"problem": "0", "response": None}, {"problem": 0, "response": "5"}]
    jsonl([*answers, {"problem": 0, "response": "4", "finish_reason": "length"}], "answers.jsonl")
    command = ("grade", "custom", "--problems", "problems.csv", "--answers", "answers.jsonl")
    rows = json.loads(cli(*command, "--format", "json").stdout)
    assert [(row["problem"], row["status"], row["passed"]) for row in rows] == [
        ("1", "passed", True),
        ("0", "unparsed", False),
        ("0", "wrong", False),
        ("0", "truncated", False),
    ]
    jsonl([{"problem": 2, "response": "6"}], "answers.jsonl")
    assert "Answer 1: problems.csv has no problem '2'" in cli(*command, code=1).stderr


def test_the_command_fails_when_nothing_could_be_graded(cli, table, jsonl):
    table("question,answer\n2+2?,4\nUnknown?,\n")
    command = ("grade", "custom", "--problems", "problems.csv", "--answers", "answers.jsonl")
    jsonl([{"problem": 1, "response": "6"}], "answers.jsonl")
    assert "Nothing could be graded. Problem 1: it has no key" in cli(*command, code=1).stderr
    jsonl([{"problem": 1, "response": "6"}, {"problem": 0, "response": "5"}], "answers.jsonl")
    assert "1 wrong" in cli(*command).stdout
