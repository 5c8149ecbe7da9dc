import asyncio
import json

import pandas as pd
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


def posed(rows):
    return {problem.id: problem for problem in shuffled(BenchmarkSettings(kind="custom", data=rows), 0)}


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


@pytest.mark.parametrize(
    ("key", "lookalike"),
    [("3.10", "3.1"), ("02134", "2134"), ("2B", "2000000000"), ("12E3", "12000"), ("4.9.1", "4.9")],
)
def test_a_column_with_a_code_in_it_is_text_throughout(table, key, lookalike):
    file = table(f"question,answer\nWhich one?,{key}\nWhich other?,3.9\n")
    assert statuses(file, {0: f"Answer: {key}", 1: "Answer: 3.9"}) == ["passed", "passed"]
    assert statuses(file, {0: f"Answer: {lookalike}", 1: "Answer: 3.90"}) == ["wrong", "wrong"]


@pytest.mark.parametrize("rows", ["How much is left?,2.50", "First?,2.50\nSecond?,4.00", "Find $x / 2$.,2.50"])
def test_amounts_keep_their_value_whatever_zeros_they_carry(table, rows):
    assert statuses(table(f"question,answer\n{rows}\n"), {0: "Answer: 2.5"}) == ["passed"]


def test_a_code_added_to_a_column_does_not_change_what_the_other_rows_are_asked():
    rows = [{"id": "a", "question": "Which zip?", "answer": "90210"}, {"id": "b", "question": "?", "answer": "02134"}]
    assert posed(rows[:1])["a"].instruction == posed(rows)["a"].instruction


@pytest.mark.parametrize(
    ("key", "right", "wrong"),
    [
        (["Mumbai", "Bombay"], "bombay", "Delhi"),
        ("['Mumbai', 'Bombay']", "Mumbai", "Mumbai or Delhi"),
        ([4, -4], "-4.0", "2"),
        (["12", "a dozen"], "a dozen", "13"),
        ({"text": ["Oslo"], "answer_start": [3]}, "Oslo", "3"),
        ("[1, 2]", "[1, 2]", "1"),
        ("['a', 'b']", "['a', 'b']", "['b', 'a']"),
    ],
)
def test_any_answer_in_a_list_passes_but_text_in_brackets_is_one_answer(jsonl, key, right, wrong):
    file = jsonl([{"question": "?", "answer": key}])
    assert statuses(file, {0: f"Answer: {right}"}) + statuses(file, {0: f"Answer: {wrong}"}) == ["passed", "wrong"]


@pytest.mark.parametrize(
    ("row", "statement", "context"),
    [
        ({"context": "Ann is five.", "question": "Age?"}, "Ann is five.\n\nAge?", None),
        ({"Context": "Ann has two cats", "question": "Pets?", "topic": "pets"}, "Ann has two cats\n\nPets?", "pets"),
        ({"context": "安五岁。", "question": "几岁"}, "安五岁。\n\n几岁", None),
        ({"context": "world history", "question": "When?"}, "When?", "world history"),
        ({"passage": "Ann", "question": "Who?"}, "Ann\n\nWho?", None),
        ({"instruction": "Translate.", "input": "Hund"}, "Translate.\n\nHund", None),
        ({"instruction": "Name a pet.", "input": ""}, "Name a pet.", None),
        ({"question": "Who?", "input": "Q: Who? A:"}, "Who?", None),
        ({"input": "Who?"}, "Who?", None),
    ],
)
def test_a_passage_and_an_input_are_part_of_the_problem_and_never_a_label(row, statement, context):
    [problem] = posed([row | {"output": "x"}]).values()
    assert (problem.statement, problem.context) == (statement, context)


def test_a_list_among_a_programs_outputs_is_one_answer(jsonl):
    file = jsonl([{"question": "What is printed?", "answer": key} for key in ("['a', 'b']", "[1, 2]")])
    assert statuses(file, {0: "Answer: a"}) + statuses(file, {0: "Answer: ['a', 'b']"}) == ["wrong", "passed"]


def test_nan_in_a_json_line_is_a_missing_value(jsonl):
    nan = float("nan")
    rows = [
        {"question": "?", "choices": nan, "answer": "4", "tests": nan},
        {"question": "?", "choices": ["x", "y"], "answer": "B"},
    ]
    assert statuses(jsonl(rows), {0: "4", 1: "B"}) == ["passed", "passed"]


@pytest.mark.parametrize("name", ["path", "data"])
def test_problems_can_be_a_data_frame_or_a_dataset(name):
    from datasets import Dataset

    rows = [{"question": "2+2?", "answer": 4}, {"question": "3+3?", "answer": 6}]
    for source in (pd.DataFrame(rows[1:]), Dataset.from_list(rows).select([1])):
        [problem] = shuffled(BenchmarkSettings.model_validate({"kind": "custom", name: source}), 0)
        assert (problem.statement, problem.check.key) == ("3+3?", "6")


def test_answers_can_be_a_data_frame_too():
    problems, answers = [{"question": "2+2?", "answer": 4}], pd.DataFrame({"problem": [0, 0], "response": ["4", "5"]})
    assert [row.score for row in grade("custom", answers, problems=pd.DataFrame(problems)).rows] == [1, 0]


def test_answers_can_be_a_dict_by_id_and_bare_texts_are_not_taken_for_pairs():
    problems = [{"id": id, "question": "?", "answer": 2} for id in ("1", "12")]
    assert [(row.problem, row.passed) for row in grade("custom", {"12": "3"}, problems=problems).rows] == [
        ("12", False)
    ]
    with pytest.raises(BohmError, match="not as '12'"):
        grade("custom", ["12"], problems=problems)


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
    table("question,answer\n2+2?,4\n3+3?,6\nUnknown?,\n")
    answers = [{"problem": 1, "response": "6"}, {"problem": "0", "response": None}, {"problem": 0, "response": "5"}]
    answers += [{"problem": 0, "response": "4", "finish_reason": "length"}, {"problem": 2, "response": "1"}]
    jsonl(answers, "answers.jsonl")
    command = ("grade", "custom", "--problems", "problems.csv", "--answers", "answers.jsonl")
    rows = json.loads(cli(*command, "--format", "json").stdout)
    assert [(row["problem"], row["status"], row["passed"]) for row in rows] == [
        ("1", "passed", True),
        ("0", "unparsed", False),
        ("0", "wrong", False),
        ("0", "truncated", False),
        ("2", "not_gradable", None),
    ]


def test_an_answer_to_no_problem_is_named(table):
    with pytest.raises(BohmError, match=r"Answer 1: .*problems.csv has no problem '2'"):
        statuses(table("question,answer\n2+2?,4\n"), {2: "6"})


def test_the_command_fails_when_nothing_could_be_graded(cli, table, jsonl):
    table("question,answer\nUnknown?,\n")
    jsonl([{"problem": 0, "response": "6"}], "answers.jsonl")
    command = ("grade", "custom", "--problems", "problems.csv", "--answers", "answers.jsonl")
    assert "Nothing could be graded. Problem 0: it has no key" in cli(*command, code=1).stderr
