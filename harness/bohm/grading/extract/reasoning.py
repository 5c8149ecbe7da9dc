"""Telling a model's answer from its thinking, and from its chat template's tokens."""

import re
from itertools import islice

_NAMES = r"(?:\w+:)?(?:think|thinking|thought|reasoning|scratchpad)"
_OPEN = (
    rf"<{_NAMES}>|\[THINK\]|◁think▷|<\|(?:begin_of_thought|START_THINKING)\|>"
    r"|<\|channel\|>analysis(?:<\|message\|>)?|<\|channel>(?:thought)?"
)
_CLOSE = (
    rf"</{_NAMES}>|\[/THINK\]|◁/think▷|<\|(?:end_of_thought|END_THINKING)\|>|<channel\|>|assistantfinal"
    r"|(?:<\|end\|>\s*)?(?:<\|start\|>assistant)?<\|channel\|>final(?:\s*<\|constrain\|>\w+)?(?:<\|message\|>)?"
)
_CONTROL = (
    r"<[|｜](?!(?:begin|end)_of_box)[\w▁]{1,40}[|｜]?>(?:(?:assistant|model)\b)?|<\w{1,40}\|>"
    r"|<(?:/?s|(?:\w+:)?eos|pad|(?:start|end)_of_turn|extra_id_\d+)>|\[/?INST\]|\[\|\w+\|\]|\[e~\["
)
_TAG = re.compile(rf"(?=[<\[◁]|assistantf)(?:(?P<open>{_OPEN})|(?P<close>{_CLOSE})|{_CONTROL})", re.IGNORECASE)
# A server that strips special tokens leaves the channels' names, joined to the text around them.
_BARE_OPEN = re.compile(r"\A\s*analysis(?=[A-Z]|.*assistantfinal)", re.DOTALL)
_MOST_TAGS = 1000


def split_reasoning(text: str) -> tuple[str, str]:
    """The reasoning and the answer in a reply.

    Some chat templates write the opening tag themselves, so a lone closing tag makes reasoning of all before it.
    Thinking that is never closed runs to the end. Any other control token ends the answer, once that has begun.

    >>> split_reasoning("Answer: A? No.</think>Answer: D<|eot_id|>And the next?")
    ('Answer: A? No.', 'Answer: D')
    """
    text = _BARE_OPEN.sub("<think>", text)
    reasoning: list[str] = []
    answer: list[str] = []
    position, thinking = 0, False
    for tag in islice(_TAG.finditer(text), _MOST_TAGS):
        before = text[position : tag.start()]
        if _is_quoted(tag) or (not tag.lastgroup and _is_content(tag)):
            continue
        if tag["close"] and not thinking:
            reasoning += answer
            answer.clear()
        (reasoning if thinking or tag["close"] else answer).append(before)
        position = tag.end()
        if tag.lastgroup:
            thinking = bool(tag["open"])
        elif not thinking and "".join(answer).strip():
            position = len(text)
            break
    if not position:
        return "", text
    (reasoning if thinking else answer).append(text[position:])
    # Only line breaks go from the front: a function's body may start with its indent.
    return "\n".join(reasoning).strip(), re.sub(r"\A(\s*\n| (?! ))", "", "".join(answer)).rstrip()


def _is_content(token: re.Match[str]) -> bool:
    """Whether a control token is only code, or HTML's mark for struck text."""
    before = token.string[: token.start()]
    if token[0] == "<s>":
        return bool(before.strip())
    in_code = before.count("```") % 2 and "```" in token.string[token.end() :]
    return bool(in_code) or (token[0] == "</s>" and before.lstrip()[1:].count("<s>") > before.count("</s>"))


def _is_quoted(tag: re.Match[str]) -> bool:
    """Whether the tag is only mentioned: it stands between quotes on its line, and touches one of them."""
    before = tag.string[max(0, tag.start() - 200) : tag.start()].rpartition("\n")[2].replace("```", " ")
    after = tag.string[tag.end() : tag.end() + 200].partition("\n")[0].replace("```", " ")
    return any(
        before.count(quote) % 2 and quote in after and (before.endswith(quote) or after.startswith(quote))
        for quote in "'\"`"
    )
