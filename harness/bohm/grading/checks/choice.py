"""Answers that are one of several lettered options."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from string import ascii_uppercase
from typing import Self

from bohm.grading.check import KeyCheck, Means
from bohm.grading.extract.languages import CONTRAST, DENIAL, is_english, is_foreign
from bohm.grading.extract.revisions import settled
from bohm.grading.extract.statements import folded, is_labelled, last_line, statements, undecorated
from bohm.grading.grades import Grade, Status, compared

_LEADING = re.compile(
    r"""[\s"'*_>-]* (?:(?i:option|choice|letter)\s*:?\s*)? (?P<open>[(\[{<])? \s*
    (?P<letter>[A-Za-z]) (?![A-Za-z0-9]|['.-][a-z]) (?P<close>[)\]}>])? (?P<rest>.*)""",
    re.VERBOSE | re.DOTALL,
)
_ALTERNATIVE = re.compile(
    r"\s*(?:,|/|&|,? ?and)\s*\(?([A-Z])\)?(?:\s*$|[.,]| or | and | are )"
    r"|(?:(?!not |n't )[^.\n]){0,20}?\bor (?:maybe |possibly |perhaps )?(?:option )?\(?([A-Z])\b"
    # In any language, one sign or short word may join two letters.
    r"|[\s)*]*(?P<link>[、・+;/&]?|(?<= )[^\W\dA-Z]{1,4}(?= )|[^\W\d -ʯ]{1,3})\s*\(?([A-Z])"
    r"(?![A-Za-z\d']| ?[=+^-]| (?!s[aãio]\w*\b)[A-Za-z])"
)
_ARTICLE = r"(?<![\w,] )[AEI] (?!(?:ist?|est?|é|è) |\w{1,4} [A-J]\b)[a-z]"
_LONE_LETTER = re.compile(rf"(?<![A-Za-zÀ-ž\d'°])(?!{_ARTICLE})[A-Z](?![A-Za-zÀ-ž\d'])")
_ENDORSEMENT = re.compile(
    r"(?<![\w'])\(?([A-Z])\)? (?:is|seems|(?:would|must) be) (?:the |my )?(?:only )?"
    r"(?:correct|right|best|closest|answer|most \w+)\b"
    r"|(?<![\w'])\(?([B-HJ-Z]|(?<=ption )[AI])\)? "
    r"(?:(?:fits|aligns|matches) (?:best|better|most)|best \w+s|correctly \w+s)\b"
    r"|\b(?:I|I'd|I'll|I would|I will|[Ww]e) (?:choose|pick|select|say|go with) (?:option )?\(?([A-Z])\b"
    r"|\b(?:corresponds to|matches|which is|[Ii]t is|[Ii]t's|[Ss]o) (?:option |choice )?\(?([A-Z])\)?"
    r"(?:[.:]|,(?! \(?[A-HJ-Z]\b)|$)"
)
_MENTION = re.compile(
    r"\(([A-Z])\)|\b(?:[Oo]ption|[Cc]hoice) ([A-Z])\b|\*\*([A-Z])(?:[.):]|\*\*)|^([A-Z])[.)] "
    r"|\b(?:is|are|be):? ([A-Z])(?:\.(?!\S)|$)",
    re.M,
)
_LISTED = re.compile(r"^[\W\d]{0,6}(?:Option |(?=.[.):]))([A-Z])\b", re.M)
_AGAINST = (
    r"n't\b|\b(?:not|cannot|incorrect|wrong|false|impossible|too \w+"
    r"|eliminat\w+|rul\w+ out|exclud\w+|reject\w*|discard\w*)\b"
)
_DISMISSED = re.compile(
    rf"[\s)*]*(?:cannot|(?:is|does|ca)n't|(?:(?:is|does|can|must|should|be|clearly|also) ){{1,4}}(?:{_AGAINST}))"
)
# A letter that is the subject of a sentence is being discussed, and only an endorsement makes it the answer.
_SUBJECT = re.compile(r"[)*]* (?:is|was|can|cannot|could|would|might|may|must|should|has|(?!as\b)[a-z]+(?:s|n't))\b")
_TICK = re.compile(r"[✅✔✓]|[-–—:(.] ?\**(?:This is )?[Cc]orrect\**(?:[.!):]|$)")
_SEVERAL = "several"


def question(text: str, options: Sequence[str]) -> str:
    lines = (f"{letter}. {option}" for letter, option in zip(ascii_uppercase, options, strict=False))
    return f"{text.strip()}\n\n" + "\n".join(lines)


@dataclass(frozen=True)
class MultipleChoice(KeyCheck):
    """The reply names the key's letter, or spells out its option."""

    options: tuple[str, ...] = ()
    """Empty where the question's own text lists them."""
    id = "choice"
    instruction = 'End your reply with a line "Answer: X", where X is the letter of the right option.'
    follow_up = "Reply with the letter of the option that you chose, and nothing else."

    @classmethod
    def of(cls, key: str, question: str, options: tuple[str, ...]) -> Self:
        if key.upper() not in list(ascii_uppercase[: len(options) or 10]):
            raise ValueError("it is not the letter of an option")
        return cls(key.upper(), question, options)

    def identity(self) -> object:
        return [self.key, self.options, self.question]

    async def grade(self, answer: str, means: Means) -> Grade:
        reply = settled(answer, self.question)
        marked = next(filter(None, self._marked(reply)), None)
        grade = self._compare(marked or next(filter(None, self._guesses(reply)), None))
        return replace(grade, guessed=not marked and not is_labelled(reply))

    def _compare(self, letter: str | None) -> Grade:
        if letter == _SEVERAL:
            return Grade(Status.UNPARSED, "the reply gives several answers")
        if letter is None:
            return Grade(Status.UNPARSED, "the reply names no option")
        return compared(letter == self.key, letter, self.key)

    @property
    def _letters(self) -> str:
        return ascii_uppercase[: len(self.options) or 10]

    def _marked(self, reply: str) -> Iterator[str | None]:
        """What the reply states, the last first, or holds alone."""
        for statement in statements(reply):
            if _LISTED.findall(statement.passage)[:2] == ["A", "B"] and _LISTED.match(statement.text):
                yield self._opening(statement.passage)
            else:
                yield self._named(statement.text)
                if statement.labelled:
                    yield self._mentioned(statement.text) or self._undenied(statement.text)
        if self._alone(reply) or self._spelled(reply):
            yield self._named(reply)

    def _guesses(self, reply: str) -> Iterator[str | None]:
        """What the reply could mean, the surest reading first."""
        for endorsement in reversed(list(_ENDORSEMENT.finditer(undecorated(reply)))):
            before = endorsement.string[max(0, endorsement.start() - 20) : endorsement.start()]
            if (letter := endorsement[endorsement.lastindex or 0]) in self._letters:
                yield _SEVERAL if re.search(r"\b[A-Z]\)? n?or (?:option )?$", before) else letter
        yield self._ticked(reply)
        lines = [line for line in reply.splitlines() if line.strip()]
        if not lines:
            return
        yield self._undenied(reply)
        if is_foreign(reply) and DENIAL.search(reply):
            return
        yield self._quoted(reply)
        # A reply that goes through the options one by one starts and ends with a letter, and means neither.
        for line in (lines[-1], lines[0]):
            discussed = {*_LISTED.findall(reply), *re.findall(r"\(([A-Z])\)", line.partition(". ")[0])}
            if len(folded(line).strip("()")) == 1 or (len(discussed) < 2 and not self._is_discussion(line)):
                yield self._named(line)
        yield self._opening(reply)
        if not _LISTED.match(lines[-1]):
            yield self._mentioned(lines[-1])
        yield self._mentioned(reply)
        yield self._concluded(lines[-1])

    def _named(self, text: str) -> str | None:
        """The option that the text starts with."""
        match = _LEADING.match(undecorated(text))
        if match and (letter := match["letter"].upper()) in self._letters and _is_label(match):
            remark = self._remark(letter, match["rest"])
            other = _ALTERNATIVE.match(remark)
            if other and other[other.lastindex or 0] in self._letters and not DENIAL.search(other["link"] or ""):
                return _SEVERAL
            clause = re.split(r"[.,;。(]", remark)[0][:20]
            is_denied = DENIAL.search(clause) and not re.search(r"(?i)\bnot?\b|\b[A-J]\b", clause, re.ASCII)
            return None if is_denied or _DISMISSED.match(remark) else letter
        return self._spelled(text)

    def _spelled(self, text: str) -> str | None:
        spelled = [self._letters[i] for i, option in enumerate(self.options) if folded(option) == folded(text)]
        return spelled[0] if len(spelled) == 1 else None

    def _remark(self, letter: str, rest: str) -> str:
        """What follows a letter, less the text of its option."""
        option = folded(dict(zip(self._letters, self.options, strict=False)).get(letter, ""))
        text = undecorated(rest).lstrip(".):(*-–— ")
        return text[len(option) :].lstrip(")") if option and text.casefold().startswith(option) else rest

    def _is_discussion(self, line: str) -> bool:
        match = _LEADING.match(undecorated(line))
        return bool(match and _SUBJECT.match(self._remark(match["letter"].upper(), match["rest"])))

    def _opening(self, text: str) -> str | None:
        """The option that stands alone in the first sentence, if no line holds another in that way."""
        first, *others = text.splitlines()
        first = re.split(r"(?<=\S\S\.) (?=[A-Z])", first)[0]
        alone = [self._alone(line) for line in (first, *others)]
        return self._named(first) if alone[0] and {*alone} <= {alone[0], None} else None

    def _alone(self, text: str) -> str | None:
        """The letter of a text that holds nothing else, but perhaps its option."""
        match = _LEADING.match(undecorated(text))
        return match["letter"] if match and not self._remark(match["letter"], match["rest"]).strip(" .*。") else None

    def _undenied(self, text: str) -> str | None:
        """In a language whose phrases are not known: the one letter that nothing denies, or that the text ends on."""
        if is_english(text) or (re.search(_AGAINST, text, re.IGNORECASE) and not is_foreign(text)):
            return None
        kept: list[list[str]] = []
        for clause in re.split(rf"{CONTRAST}|[.;!?。\n]|,(?! ?[A-Z](?![a-z]))|(?<![A-Z]),", undecorated(text)[-2000:]):
            letters = [letter for letter in _LONE_LETTER.findall(clause) if letter in self._letters]
            if DENIAL.search(clause):
                kept = kept if letters else kept[:-1]
            elif letters:
                kept.append(letters)
        if not kept or len({*kept[-1]}) > 1:
            return None
        letter = kept[-1][0]
        ends_on_it = re.search(rf"\w\W{{0,4}}{letter}\W*$", last_line(text))
        return letter if ends_on_it or (is_foreign(text) and all({*letters} == {letter} for letters in kept)) else None

    def _ticked(self, text: str) -> str | None:
        """The only option in a list that is marked as right."""
        ticked = {found[1] for line in text.splitlines() if (found := _LISTED.match(line)) and _TICK.search(line)}
        return ticked.pop() if len(ticked) == 1 and ticked <= {*self._letters} else None

    def _concluded(self, line: str) -> str | None:
        """The option whose text ends the reply, as in "So the degree is 4"."""
        sentence = line[-500:].rpartition(". ")[2]
        ending = re.fullmatch(r"(.*)\b(?:is|are|equals):? (.+)", sentence)
        return self._spelled(ending[2]) if ending and not re.search(rf"{_AGAINST}|\b[Ii]f\b", ending[1]) else None

    def _quoted(self, text: str) -> str | None:
        """The only option that the text gives in full, with its letter."""
        listed, text = set(_LISTED.findall(text)), " ".join(undecorated(text).split())
        labels = (
            (match[1], text[match.end() : match.end() + 2000])
            for match in islice(re.finditer(r"(?<!not )\b([A-Z])[.):] ", text), 200)
        )
        options = dict(zip(self._letters, map(folded, self.options), strict=False))
        quoted = {
            letter
            for letter, rest in labels
            if letter in options
            and rest.casefold().startswith(options[letter])
            and not _DISMISSED.match(rest[len(options[letter]) :])
        }
        return quoted.pop() if len(quoted) == 1 and listed <= quoted else None

    def _mentioned(self, text: str) -> str | None:
        """The only option that the text mentions, unless it speaks against it or merely about it."""
        mentions = {m[m.lastindex or 0]: m for m in _MENTION.finditer(text) if m[m.lastindex or 0] in self._letters}
        if len(mentions) != 1:
            return None
        [(letter, mention)] = mentions.items()
        before = re.split(r"[.,;] |\n", text[: mention.start()][-200:])[-1]
        remark = self._remark(letter, text[mention.end() :])
        denied = re.search(r"\b(?:not|incorrect|wrong)\b", last_line(text)) or re.search(_AGAINST, before)
        return None if denied or _SUBJECT.match(remark) or _DISMISSED.match(remark) else letter


def _is_label(match: re.Match[str]) -> bool:
    """Whether a letter stands for an option, unlike those in "a cat", "A cat" and "I think"."""
    rest = match["rest"]
    if match["close"] or not rest.strip(" .*_\"'"):
        return True
    if match["letter"].islower():
        return rest.startswith(". ")
    if _ALTERNATIVE.match(rest):
        return True
    if re.match(r" ?[=+^]", rest):
        return False
    return match["letter"] not in "AI" or not re.match(r" (?!because|since|as |is |or |and )[a-z0-9]", rest)
