"""One spelling for the characters that Unicode writes in several ways."""

import re
import unicodedata

_RAISED = re.compile("[⁰¹²³⁴-⁹⁺⁻ⁿ]+")
_FRACTION = re.compile(r"(?:(?<=\d)(?P<whole>))?(?P<parts>[¼-¾⅐-⅞]|[⁰¹²³⁴-⁹]{1,9}[⁄/][₀-₉]+)")
_MARKS = str.maketrans("−‐‑⁄∕٫٬،٪’", "---//.,,%'", "\u00ad\u200b\u200e\u200f\u2060\ufeff\ufe0f")


def normalised(text: str) -> str:
    """NFKC, with the digits of every script as 0 to 9. Powers and fractions keep their value, as NFKC's would not.

    >>> normalised("Ｂ: ১৮, 2½ and 10⁻³")
    'B: 18, 2 1/2 and 10^{-3}'
    """
    if text.isascii():
        return text
    text = _FRACTION.sub(_fraction, text)
    text = _RAISED.sub(lambda power: f"^{{{power[0]}}}", text)
    text = unicodedata.normalize("NFKC", text.replace("º", "°")).translate(_MARKS)
    return re.sub(r"[^\D0-9]", lambda digit: str(int(digit[0])), text)


def _fraction(found: re.Match[str]) -> str:
    parts = unicodedata.normalize("NFKC", found["parts"])
    return parts if found["whole"] is None else f" {parts}"
