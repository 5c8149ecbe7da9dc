"""Writing an answer as the LaTeX that says just what it means."""

import re

_IGNORED = re.compile(r"\\(?:left|right|displaystyle|[!,;: ])(?![a-z]{2})|\\?\$|\\[()\[\]]|\s|~|\^\{?\\circ\}?|°")
_TEXT = re.compile(r"\\(?:text|textbf|textrm|textit|mathrm|mathit|mathbf|mbox|operatorname)\s*\{([^{}]*)\}")
_FUNCTIONS = "arcsin|arccos|arctan|sinh|cosh|tanh|sin|cos|tan|sec|csc|cot|ln|log|exp"
_SIGNS = {
    "π": r"\pi ", "θ": r"\theta ", "∞": r"\infty ", "∪": r"\cup ", "∈": r"\in ", "±": r"\pm ", "≠": r"\ne ",
    "≤": r"\le ", "≥": r"\ge ", "<=": r"\le ", ">=": r"\ge ", "×": r"\times ", "·": r"\cdot ", "√": " sqrt",
    r"\leqslant": r"\le", r"\geqslant": r"\ge", r"\lor": " or ", r"\vee": " or ", "{:}": ":", r"\(": "", r"\)": "",
}  # fmt: skip
_CALLS = {"abs": ("|", "|"), "cbrt": (r"\sqrt[3]{", "}"), "factorial": ("(", ")!"), "^": ("^{", "}")}
_CALLS[r"\sqrt"] = (r"\sqrt{", "}")
_SET_BUILDER = re.compile(
    r"^\s*(?:\\left)?\\\{\s*[a-z](?:\s*\\in\s*\\mathbb\{R\})?\s*(?:\\mid|[|:])(.+?)(?:\\right)?\\\}\s*$"
)
_ORDINAL = re.compile(r"(?<=\d)\s*(?:\^\s*\{\s*(?:st|nd|rd|th)\s*\}|\^?-?(?:st|nd|rd|th)\b)")
_SHORT_UNITS = "[cmkd]m|[km]g|m[lLi]|ft|in|yd|oz|lbs?|hrs?|min|sec|mph|deg|rad|sq|cu|per|day"
_SPACE = r"(?:\s|~|\\[ ,;:!])"
_POWER = r"(?:\^\{?[23]\}?)?"
_WORD = rf"(?:(?!(?:{_FUNCTIONS}|sqrt|infty|infinity)\b)[A-Za-z]{{4,}}|{_SHORT_UNITS}|[mgshlLNJVWK])\b\.?{_POWER}"
_SET_UNIT = rf"\\(?:text\w*|mathrm|mbox)\s*\{{(?![\s~]*[^\W\dmgshlLNJVWKCF]\}})(?:[^{{}}\d\\]|\\ |\^[23])*\}}{_POWER}"
_UNIT = re.compile(
    rf"(?<=[\d}})iπ])(?:(?:{_SPACE}*/?{_SET_UNIT}){{1,3}}|(?:(?:{_SPACE}+|(?<=[a-z])/){_WORD}){{1,3}}|[cmk]m{_POWER})$"
)


def compact(text: str) -> str:
    """Without the differences that cannot change the meaning."""
    return re.sub(r"\\[dt]frac", r"\\frac", _IGNORED.sub("", _TEXT.sub(r"\1", text))).removesuffix(".")


def split_unit(text: str) -> tuple[str, str]:
    r"""The value and its unit. A single letter is a variable, unless it is a unit's and set apart.

    >>> split_unit(r"5\text{ cm}^2"), split_unit("6 h"), split_unit("6h"), split_unit(r"2\mathrm{e}")
    (('5', 'cm^2'), ('6', 'h'), ('6h', ''), ('2\\mathrm{e}', ''))
    """
    unit = _UNIT.search(text := text.strip())
    if not unit or re.search(r"\b(?:or|not|least|most|times|squared|cubed|pi|\w+illion|thousand)\b", unit[0]):
        return text, ""
    value, name = text[: unit.start()], compact(unit[0])
    is_variable = len(name) == 1 and "{" not in unit[0] and not re.fullmatch(r"[-\d.,/]+", value)
    return (text, "") if is_variable else (value, name)


def typeset(text: str) -> str:
    r"""LaTeX for what may have been typed as a program would, with upright constants as constants.

    >>> typeset("exp(2) - sqrt(1 + 2**(n+1))"), typeset(r"9^{\text{th}}")
    ('\\exp(2) - \\sqrt{1 + 2^{n+1}}', '9')
    """
    text = re.sub(r"\{\\rm\s+([^{}]*)\}", r"\\mathrm{\1}", text).replace(r"\uppi", r"\pi")
    text = _TEXT.sub(_upright, text)
    text = _ORDINAL.sub("", re.sub(r"\b(?:math|np|numpy|sympy)\.(?=[a-z])", "", text))
    for sign, command in _SIGNS.items():
        text = text.replace(sign, command)
    text = re.sub(r"(?<![\\A-Za-z])inf(?:inity|ty)?\b|\boo\b", r"\\infty ", text.replace("**", "^"))
    text = re.sub(r"\ba(?=(?:sin|cos|tan)\()", "arc", _SET_BUILDER.sub(r"\1", text))
    text = re.sub(r"\blog(2|10)\(", r"log_{\1}(", text)
    text = re.sub(rf"(?<![\\A-Za-z])({_FUNCTIONS}|sqrt|pi|theta|alpha|beta)(?![A-Za-z])", r"\\\1", text)
    text = re.sub(r"(\^|\\sqrt)\s*(-?\d+(?:\.\d+)?|-[a-z])", r"\1{\2}", text)
    text = re.sub(r"(?<![\d.^/])(\d+) (\d+)/(\d+)", r"(\1+\2/\3)", text)
    text = re.sub(r"(\d*)\.(\d*)\\(?:overline|bar)\{(\d+)\}", _repeating, text)
    text = re.sub(r"(?<=\d)e(-?\d+)$", r"\\times 10^{\1}", text)
    return _calls_written_out(text).replace("*", r" \cdot ")


def split_at(separator: str, text: str) -> list[str]:
    """The parts between those separators that stand outside all brackets."""
    parts, depth, start = [], 0, 0
    for found in re.finditer(rf"([({{\[]|\\begin)|([)}}\]]|\\end)|{separator}", text):
        if found[1] or found[2]:
            depth += 1 if found[1] else -1
        elif not depth:
            parts.append(text[start : found.start()])
            start = found.end()
    return [*parts, text[start:]]


def _upright(found: re.Match[str]) -> str:
    """Upright letters, suffixes and names of functions lose their wrapper; words keep it."""
    inner = found[1].strip(" ~")
    if inner in ("st", "nd", "rd", "th"):
        return inner
    return f" {inner} " if re.fullmatch(rf"[A-Za-z]|\\[a-z]+|{_FUNCTIONS}|or|and|[-\d.]+", inner) else found[0]


def _repeating(decimal: re.Match[str]) -> str:
    whole, fixed, period = decimal.groups()
    return rf"({whole or 0}+\frac{{{fixed + period}-{fixed or 0}}}{{{'9' * len(period) + '0' * len(fixed)}}})"


def _calls_written_out(text: str) -> str:
    """Round brackets, after a power or a function that LaTeX has a sign for, become that sign's own."""
    closers: list[str] = []

    def written(bracket: re.Match[str]) -> str:
        if bracket[0] == ")":
            return closers.pop() if closers else ")"
        opener, closer = _CALLS.get(bracket[1], ("(", ")"))
        closers.append(closer)
        return opener

    return re.sub(rf"(?:({'|'.join(map(re.escape, _CALLS))})\s*)?\(|\)", written, text)
