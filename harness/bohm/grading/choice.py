"""Answers that are one of several lettered options."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from string import ascii_uppercase

from bohm.grading.statements import folded, last_line, statements, undecorated
from bohm.grading.verdicts import Check, Grade, Status, compared
from bohm.grading.workers import Workers

INSTRUCTION = 'End your reply with a line "Answer: X", where X is the letter of the right option.'

_LEADING = re.compile(
    r"""[\s"'*_>-]* (?:(?i:option|choice|letter)\s*:?\s*)? (?P<open>[(\[{（<])? \s*
    (?P<letter>[A-Za-z]) (?![A-Za-z0-9]|['’.-][a-z]) (?P<close>[)\]}）>])? (?P<rest>.*)""",
    re.VERBOSE | re.DOTALL,
)
_ALTERNATIVE = re.compile(r"\s*(?:,|/|&|,? ?or|,? ?and)\s*\(?([A-Z])\)?(?:\s*$|[.,]| or | and | are )")
_VERDICT = re.compile(
    r"(?<![\w'])\(?([A-Z])\)? (?:is|seems|would be) (?:the |my )?(?:correct|right|best|answer|most \w+)\b"
    r"|\b(?:I|I'd|I'll|I would|I will|[Ww]e) (?:choose|pick|select|say|go with) (?:option )?\(?([A-Z])\b"
    r"|\b(?:corresponds to|matches|which is|[Ii]t is|[Ii]t's) (?:option |choice )?\(?([A-Z])\)?(?:[.,:]|$)"
)
_MENTION = re.compile(
    r"\(([A-Z])\)|\b(?:[Oo]ption|[Cc]hoice) ([A-Z])\b|\*\*([A-Z])(?:[.):]|\*\*)|^([A-Z])[.)] "
    r"|\b(?:is|are|be):? ([A-Z])(?:\.(?!\S)|$)",
    re.M,
)
_LISTED = re.compile(r"^[\W\d]{0,6}(?:Option |(?=.[.):]))([A-Z])\b", re.M)
_SEVERAL = "several"


def question(text: str, options: Sequence[str]) -> str:
    lines = (f"{letter}. {option}" for letter, option in zip(ascii_uppercase, options, strict=False))
    return f"{text.strip()}\n\n" + "\n".join(lines)


@dataclass(frozen=True)
class Choice(Check):
    """The reply names the key's letter, or spells out its option."""

    key: str
    options: tuple[str, ...] = ()
    """Empty where the question's own text lists them."""
    instant = True

    def identity(self) -> object:
        return [self.key, self.options]

    def judge(self, answer: str, workers: Workers) -> Grade:
        letter = next(filter(None, self._readings(answer)), None)
        if letter == _SEVERAL:
            return Grade(Status.UNPARSED, "the reply gives several answers")
        if letter is None:
            return Grade(Status.UNPARSED, "the reply names no option")
        return compared(letter == self.key, letter, self.key)

    @property
    def _letters(self) -> str:
        return ascii_uppercase[: len(self.options) or 10]

    def _readings(self, reply: str) -> Iterator[str | None]:
        """What the reply could mean, the surest reading first."""
        for statement in statements(reply):
            yield self._named(statement.text) or (self._mentioned(statement.text) if statement.labelled else None)
        for verdict in reversed(_VERDICT.findall(undecorated(reply))):
            yield letter if (letter := "".join(verdict)) in self._letters else None
        yield self._quoted(reply)
        # A reply that goes through the options one by one starts and ends with a letter, and means neither.
        lines = [line for line in reply.splitlines() if line.strip()]
        for line in (lines[-1], lines[0]):
            discussed = {*_LISTED.findall(reply), *re.findall(r"\(([A-Z])\)", line.partition(". ")[0])}
            if len(folded(line).strip("()")) == 1 or len(discussed) < 2:
                yield self._named(line)
        if not _LISTED.match(lines[-1]):
            yield self._mentioned(lines[-1])
        yield self._mentioned(reply)

    def _named(self, text: str) -> str | None:
        """The option that the text starts with."""
        match = _LEADING.match(undecorated(text))
        if match and match["letter"].upper() in self._letters and _is_label(match):
            other = _ALTERNATIVE.match(match["rest"])
            return _SEVERAL if other and other[1] in self._letters else match["letter"].upper()
        spelled = [self._letters[i] for i, option in enumerate(self.options) if folded(option) == folded(text)]
        return spelled[0] if len(spelled) == 1 else None

    def _quoted(self, text: str) -> str | None:
        """The only option that the text gives in full, with its letter."""
        listed, text = set(_LISTED.findall(text)), " ".join(undecorated(text).split())
        labels = (
            (match[1], text[match.end() : match.end() + 2000])
            for match in islice(re.finditer(r"(?<!not )\b([A-Z])[.):] ", text), 200)
        )
        options = dict(zip(self._letters, map(folded, self.options), strict=False))
        quoted = {
            letter for letter, rest in labels if letter in options and rest.casefold().startswith(options[letter])
        }
        return quoted.pop() if len(quoted) == 1 and listed <= quoted else None

    def _mentioned(self, text: str) -> str | None:
        """The only option that the text mentions."""
        letters = {"".join(groups) for groups in _MENTION.findall(text)} & set(self._letters)
        denied = re.search(r"\b(?:not|incorrect|wrong)\b", last_line(text))
        return letters.pop() if len(letters) == 1 and not denied else None


def _is_label(match: re.Match[str]) -> bool:
    """Whether a letter stands for an option, unlike those in "a cat", "A cat" and "I think"."""
    rest = match["rest"]
    if match["close"] or not rest.strip(" .*_\"'"):
        return True
    if match["letter"].islower():
        return rest.startswith(". ")
    if re.match(r" ?[=+^]| (?:is not|isn't|is wrong|is incorrect)", rest):
        return False
    return match["letter"] not in "AI" or not re.match(r" (?!because|since|as |is |or |and )[a-z0-9]", rest)
