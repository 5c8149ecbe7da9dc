"""Setting aside what a reply does not stand by: answers that it takes back, supposes or warns against."""

import re
from itertools import islice

from bohm.grading.extract.languages import normalised
from bohm.grading.extract.statements import statements

_RETRACTION = re.compile(
    r"""
    (?:^|(?<=[.!…]\ )) [*_(]{0,3} (?:(?:but|hmm|oh)\W{1,3})?
    (?: (?:(?:actually|wait|no|oops|sorry|correction|on\ (?:second\ thoughts?|reflection))\W{1,4}){1,3}
        (?: (?:(?:it|that)(?:\ is|['’]s|\ should\ be|\ must\ be)|I\ meant?|make\ that)\ (?:actually\ )?
            (?=(?-i:[*(]{0,2}[-A-Z\d$\\])\S{0,30}(?:\ \w+)?(?:[.!,]\s|[.!]?$|\ because|\ since))
          | (?:that|this)(?:\ is|['’]s|\ was)\ (?:wrong|incorrect|not\ (?:right|correct))[.!,:;—]
          | I\ (?:was\ wrong|made\ an?\ (?:mistake|error))\W )
      | correction[*_]{0,2}: | scratch\ that\W )
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_CLAUSE_END = re.compile(r"(\n|(?<=[.!?;]) |, (?=but |however|yet |the (?:\w+ )?answer is))")
_WARNING = re.compile(
    r"\b(?:tempting|tempted|common (?:mistake|error|misconception|trap|wrong)|at first glance"
    r"|(?:one|you|some|many|people|students) (?:might|may|often) (?:think|say|answer|choose|pick|guess))\b",
    re.IGNORECASE,
)
_CONDITION = re.compile(r"\b(?:if(?! I had to)|had (?:the|it|we|s?he|they)|otherwise|without|unless)\b", re.IGNORECASE)
_OUTCOME = re.compile(r"\b(?:answer|result|it) would\b|\bwould (?:have|be (?:the )?(?:correct|right|answer))\b")
_UNREAL = re.compile(r"\b(?:were|had|instead|otherwise|note)\b", re.IGNORECASE)
_TURN = re.compile(
    r"""
    ^[#*\[ ]{0,6} (?: (?:Next\ |New\ )?(?:Question|Problem|Exercise)(?:\ \d+)? | Q\d* | [Uu]ser | Human | Instruction
                    | Frage | Pregunta | 问题 | 問題 | 질문 | Вопрос ) [*\] ]{0,3} [:\n] \W{0,20} (?P<headed>.*)
    | ^(?P<with_options>.{1,1000}\?) \n{1,2} \(?A[.)]\x20
    """,
    re.MULTILINE | re.VERBOSE,
)


def settled(reply: str, question: str = "") -> str:
    """The reply from its last retraction on, less its asides and any question that it goes on to set itself.

    >>> settled("It is B. Actually, wait: it is C.")
    'C.'
    """
    text = _RETRACTION.split(_before_running_on(normalised(reply), question))[-1]
    if not ("would" in text or _WARNING.search(text)):
        return text.strip()
    pieces = _CLAUSE_END.split(text)
    answered = False
    for place, clause in enumerate(pieces):
        if _is_aside(clause, answered):
            pieces[place] = ""
        elif not answered and len(clause) > 1:
            answered = any(statements(f"{clause} …"))
    return "".join(pieces).strip()


def _before_running_on(reply: str, question: str) -> str:
    """A base model goes on to the next question of its own. A reply may also restate the one that it was asked."""
    for turn in islice(_TURN.finditer(reply), 2):
        before, words = reply[: turn.start()].strip(), re.findall(r"\w+", turn[turn.lastindex or 0].casefold())
        if " ".join(words) in " ".join(re.findall(r"\w+", question.casefold())):
            continue
        is_answered = any(statements(before)) or re.match(r"\W*\w+\W*(?<![:*])\Z|\(?[A-J](?:[.)]|\n|\Z)", before)
        if is_answered or (re.search(r"\d.*\.$", before) and any(statements(reply[turn.end() :]))):
            return before
        break
    return reply


def _is_aside(clause: str, answered: bool) -> bool:
    """A mere condition, as in "if we round, the answer would be 5", is an aside only once an answer is given."""
    if "\\boxed" in clause:
        return False
    if _OUTCOME.search(clause) and _CONDITION.search(clause):
        return answered or ("answer" in clause and bool(_UNREAL.search(clause)))
    return bool(_WARNING.search(clause)) and not any(statement.labelled for statement in statements(clause))
