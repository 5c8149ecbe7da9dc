import pytest
from hypothesis import given
from hypothesis import strategies as st

from bohm.actors.choices import Question
from bohm.actors.prompts import fill
from bohm.endpoints.replies import Reply
from bohm.endpoints.tool_calls import ToolCall

CHOICE = Question("tool", ["coder", "coder-large", "Qwen/Qwen2.5-14B", "a"], others=["prover"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{"tool": "coder"}', "coder"),
        ('```json\n{"why": "not coder", "tool": "Coder-Large"}\n```', "coder-large"),
        ('Here you go: {"tool": "coder"}', "coder"),
        ("**coder-large**.", "coder-large"),
        ("<think>coder? No.</think>qwen/qwen2.5-14b", "Qwen/Qwen2.5-14B"),
        ("I would use coder-large for a problem like this.", "coder-large"),
        ("Tool: coder\nOn reflection, tool: a", "a"),
        ("coder\n\nIt is quicker than coder-large.", "coder"),
        ("a", "a"),
        ("I need a moment.", None),
        ("Either coder or coder-large.", None),
        ("- coder\n- coder-large", None),
        ("Do not use coder.", None),
        ("Anything but coder.", None),
        ("Use prover, although coder is fine.", None),
        ('{"tool": "prover", "second": "coder"}', None),
        ('{"tool": ["coder", "a"]}', None),
        ("encoder", None),
        ("", None),
    ],
)
def test_only_a_plain_choice_from_the_menu_is_a_pick(text, expected):
    assert CHOICE.read(Reply("", text=text)) == expected


@pytest.mark.parametrize(
    ("text", "expected"), [("coder", None), ('{"tool": "coder', None), ("coder\nbecause", "coder")]
)
def test_reply_that_was_cut_off_counts_only_if_its_pick_is_whole(text, expected):
    assert CHOICE.read(Reply("", "truncated", text)) == expected


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [(['{"tool": "a"}'] * 2, "a"), (['{"tool": "a"}', '{"tool": "coder"}'], None), (['{"tool": "a'], None)],
)
def test_several_tool_calls_must_agree_and_be_whole(arguments, expected):
    assert (
        CHOICE.read(Reply("", text="coder", tool_calls=tuple(ToolCall("1", "choose_tool", text) for text in arguments)))
        == expected
    )


def test_verdict_is_not_read_from_its_own_denial():
    texts = ("Incorrect. It is 12.", "It is wrong. The correct answer is 12.")
    verdict = Question("verdict", ("correct", "incorrect"))
    assert [verdict.read(Reply("", text=text)) for text in texts] == [
        "incorrect",
        None,
    ]


@given(
    st.lists(st.text(min_size=1, max_size=6), min_size=1, max_size=4), st.text(), st.sampled_from(["ok", "truncated"])
)
def test_any_reply_gives_a_name_from_the_menu_or_none(menu, noise, status):
    for text in (noise, f"{noise} {menu[0]}", f"tool: {noise}"):
        assert Question("tool", menu).read(Reply("", status, text)) in (*menu, None)


def test_braces_in_a_problem_or_a_template_stay_text():
    assert fill(r"{problem} \boxed{x} {menu}", problem="{menu}", menu="m") == r"{menu} \boxed{x} m"
