"""Telling a model's thinking from its answer."""

import re

_NAMES = "think|thinking|thought|reasoning|scratchpad|seed:think"
_OPEN = (
    rf"<(?:{_NAMES})>|\[THINK\]|◁think▷|<\|(?:begin_of_thought|START_THINKING)\|>|<\|channel\|>analysis<\|message\|>"
)
_CLOSE = rf"</(?:{_NAMES})>|\[/THINK\]|◁/think▷|<\|(?:end_of_thought|END_THINKING)\|>|<\|channel\|>final<\|message\|>"
_TAG = re.compile(rf"(?=[<\[◁])(?:(?P<open>{_OPEN})|{_CLOSE})", re.IGNORECASE)


def split_reasoning(text: str) -> tuple[str, str]:
    """The reasoning and the answer in a reply.

    Some chat templates write the opening tag themselves, so a lone closing tag makes reasoning of all before it.
    Thinking that is never closed runs to the end.

    >>> split_reasoning("Answer: A? No.</think>Answer: D")
    ('Answer: A? No.', 'Answer: D')
    """
    reasoning: list[str] = []
    answer: list[str] = []
    position, thinking = 0, False
    for tag in _TAG.finditer(text):
        if _is_quoted(tag):
            continue
        if not thinking and not tag["open"]:
            reasoning += answer
            answer.clear()
        (answer if tag["open"] and not thinking else reasoning).append(text[position : tag.start()])
        position, thinking = tag.end(), bool(tag["open"])
    if not position:
        return "", text
    (reasoning if thinking else answer).append(text[position:])
    # Only line breaks go from the front: a function's body may start with its indent.
    return "\n".join(reasoning).strip(), re.sub(r"\A(\s*\n| (?! ))", "", "".join(answer)).rstrip()


def _is_quoted(tag: re.Match[str]) -> bool:
    """Whether the tag is only mentioned: it stands between quotes on its line, and touches one of them."""
    before = tag.string[max(0, tag.start() - 200) : tag.start()].rpartition("\n")[2].replace("```", " ")
    after = tag.string[tag.end() : tag.end() + 200].partition("\n")[0].replace("```", " ")
    return any(
        before.count(quote) % 2 and quote in after and (before.endswith(quote) or after.startswith(quote))
        for quote in "'\"`"
    )
