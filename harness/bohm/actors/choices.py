"""Asking a model to choose one of some names, in each pick mode, and reading which it chose."""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from bohm.actors.backends import Body
from bohm.endpoints.replies import Reply
from bohm.endpoints.settings import ModelSettings
from bohm.grading import split_reasoning

Mode = Literal["json", "tool_call", "text"]

_DECORATION = " \t\r\n*_`'\"“”‘’[]()<>.,:;!-•"
_LABEL = re.compile(r"\b(?:tool|answer|pick|choice|verdict|action)\b[*_\"' ]*[:=]([^\n]*)", re.IGNORECASE)
_NEGATED = re.compile(
    r"(?:\b(?:not|never|no|avoid|skip|except|cannot|unable|anything but|rather than|instead of)\b|n['’]t\b)[^.!?\n]*$"
)
_FENCE = re.compile(r"\A```\w*|```\Z")
# A pick is short. Past this length, only the end of a reply is read.
_LONGEST = 4000


@dataclass(frozen=True)
class Question:
    """One `field` ("tool" or "verdict") with its options. `others` are names that exist but are not on offer."""

    field: str
    options: Sequence[str]
    others: Collection[str] = ()

    def request(self, settings: ModelSettings, mode: Mode, question: str) -> Body:
        schema = {
            "type": "object",
            "properties": {self.field: {"type": "string", "enum": list(self.options)}},
            "required": [self.field],
            "additionalProperties": False,
        }
        # One function with an enum, since a model's id is often not a legal function name.
        name = f"choose_{self.field}"
        extra: Body = {}
        if mode == "json":
            json_schema = {"name": name, "strict": True, "schema": schema}
            extra = {"response_format": {"type": "json_schema", "json_schema": json_schema}}
        elif mode == "tool_call":
            function = {"name": name, "description": f"Give the {self.field}.", "strict": True, "parameters": schema}
            extra = {"tools": [{"type": "function", "function": function}], "tool_choice": "required"}
        return extra | settings.body(f"{question}\n\n{self._how(mode)}")

    def again(self, first: Body, mode: Mode, reply: Reply) -> Body:
        """The one re-ask. A tool call is quoted as text, which spares servers the demand for its result."""
        said = " ".join((split_reasoning(reply.text)[1], *(call.arguments for call in reply.tool_calls))).strip()
        correction = f"That is not exactly one of: {', '.join(self.options)}. {self._how(mode)}"
        turns = [{"role": "assistant", "content": said[:500] or "(nothing)"}, {"role": "user", "content": correction}]
        return first | {"messages": first["messages"] + turns}

    def _how(self, mode: Mode) -> str:
        what = "the tool's name" if self.field == "tool" else " or ".join(self.options)
        if mode == "json":
            return f'Reply with a JSON object whose key "{self.field}" holds {what}.'
        if mode == "tool_call":
            return f"Call choose_{self.field} with {what}."
        return f"Reply with {what} and nothing else."

    def read(self, reply: Reply) -> str | None:
        """The option that the reply plainly chooses. Anything doubtful is None, never a guess."""
        if reply.status in ("refused", "too_long"):
            return None
        if calls := reply.with_written_calls([f"choose_{self.field}"]).tool_calls:
            chosen = {self._from_json(call.arguments) for call in calls}
            name = chosen.pop() if len(chosen) == 1 else None
        else:
            text = split_reasoning(reply.text)[1].strip()[-_LONGEST:]
            name = self._from_json(text)
            if name is None and reply.status == "ok":
                name = self._from_prose(text)
            elif name is None and reply.status == "truncated" and "\n" in text:
                # The cap may have cut "coder-large" to "coder", or a line of thought before its end.
                name = self._exactly(text.partition("\n")[0])
        return name if name in self.options else None

    def _exactly(self, text: str) -> str | None:
        if text in self.options:
            return text
        bare = text.strip(_DECORATION).casefold()
        matches = [name for name in {*self.options, *self.others} if name.strip(_DECORATION).casefold() == bare]
        return matches[0] if len(matches) == 1 else None

    def _from_json(self, text: str) -> str | None:
        """The name in a JSON reply, "" if that is no known name, and None for a reply that is not a JSON object."""
        try:
            value = json.loads(_FENCE.sub("", text))
        except (ValueError, RecursionError):
            return None
        if not isinstance(value, dict):
            return None
        given = value.get(self.field, next(iter(value.values())) if len(value) == 1 else None)
        return (self._exactly(given) if isinstance(given, str) else None) or ""

    def _from_prose(self, text: str) -> str | None:
        if name := self._exactly(text):
            return name
        if labelled := _LABEL.findall(text):
            return self._exactly(labelled[-1].strip(" }")) or self._only_mention(labelled[-1] or text)
        lines = text.splitlines()
        alone = {name for line in lines if (name := self._exactly(line))}
        if len(alone) == 1 and any(map(self._exactly, (lines[0], lines[-1]))):
            return alone.pop()
        return self._only_mention(text)

    def _only_mention(self, text: str) -> str | None:
        if self.field != "tool":  # a verdict's words turn up in its denial: "the correct answer is 12"
            return self._exactly(re.split(r"[.,:!\n]", text.strip(_DECORATION))[0])
        names = {name.casefold(): name for name in sorted((*self.options, *self.others), key=len, reverse=True)}
        # A name such as "a" is also a word, so it counts only where no word follows it.
        patterns = (re.escape(name) + (r"(?! \w)" if len(name) < 3 else "") for name in names)
        text = text.casefold()
        found = list(re.finditer(rf"(?<![\w/'’-])(?:{'|'.join(patterns)})(?![\w/-]|\.\w)", text))
        if len({match[0] for match in found}) != 1 or any(_NEGATED.search(text[: match.start()]) for match in found):
            return None
        return names[found[0][0]]
