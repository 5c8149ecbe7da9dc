"""The ways of writing one number, and its exact value."""

import re
import unicodedata
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

from bohm.grading.extract.languages import SCALES, normalised
from bohm.grading.extract.statements import undecorated

NUMBER = re.compile(
    rf"""
    (?:(?<![A-Za-z\d_)])(?P<minus>-))? (?<![\d.^])(?<!\^\{{)(?<!\^\{{-)
    (?: (?P<whole>\d{{1,9}})\ (?=\d{{1,3}}/\d) )?
    (?P<digits> (?:\d{{1,3}}(?:,\d{{3}}){{1,30}}(?!\d) | \d{{1,300}}) (?:\.\d{{1,300}})? | \.\d{{1,300}} ) (?!\d)
    (?: (?:[eE] | \ ?[×x*]\ ?10\^\{{?) (?P<exponent>[-+]?\d{{1,3}}) (?!\d) \}}?
      | \ ?/\ ?(?P<below>[1-9]\d{{0,30}})(?!\d|\.\d) )?
    (?: \ {{0,2}}(?P<scale> (?i-x:{"|".join(SCALES.values())}) | (?<=\d)[kKMB]\b ) )?
    """,
    re.VERBOSE,
)
_SMALL = (  # noqa: SIM905
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen"
).split()
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
WORDS = _SMALL + [f"{tens}-{unit}".removesuffix("-zero") for tens in _TENS for unit in _SMALL[:10]]
_LETTERS = {"k": 3, "m": 6, "b": 9}
_UNITS = {3: r"kelvin|temperature|\d ?K\b|\dk\b", 6: r"molar|concentration|\d ?M\b", 9: r"byte|\dB\b"}  # K, M and B
_ASKS_PERCENT = re.compile(
    r"(?:what|which|in|as an?|nearest|how many) per ?cent|percentage|(?:in|as an?) %|\(%\)", re.IGNORECASE
)
_GROUPED = re.compile(r"(?<![\d.,])\d{1,30}(?:[.,'_]\d{1,30}){1,30}")
_PLACES = {"십": 10, "백": 100, "천": 1000, "만": 10**4, "억": 10**8} | {
    sign: int(unicodedata.numeric(sign)) for sign in "十百千万萬亿億"
}
_HAN_DIGITS = {
    sign: str(value)
    for value, signs in enumerate(["零〇", "一", "二两兩", "三", "四", "五", "六", "七", "八", "九"])
    for sign in signs
}
_PLACE = f"[{''.join(_PLACES)}](?![克米瓦卡分])"
_COMPOUND = re.compile(rf"(?<![\d.,])(?:\d{{1,4}}(?:{_PLACE}){{1,2}} ?){{1,8}}(?:\d{{1,4}}(?![\d.]))?")


@dataclass(frozen=True)
class Amount:
    written: Fraction
    power: int
    """Of the scale that follows it: 6 for "million", -2 for "%"."""

    @classmethod
    def of(cls, number: re.Match[str]) -> "Amount":
        if number[0].isdecimal():
            return cls(Fraction(int(number[0])), 0)
        value = Fraction(number["digits"].replace(",", "")) / int(number["below"] or 1) + int(number["whole"] or 0)
        value *= Fraction(10) ** int(number["exponent"] or 0)
        scale = (number["scale"] or "").lower()
        powers = (power for power, words in SCALES.items() if re.fullmatch(words, scale))
        return cls(-value if number["minus"] else value, next(powers, _LETTERS.get(scale, 0)) if scale else 0)

    @property
    def value(self) -> Fraction:
        return self.written * Fraction(10) ** self.power if self.power else self.written

    def equals(self, key: "Amount", question: str = "") -> bool:
        """By value; or as written, if one of the two names a unit that the question counts in."""
        if _close(self.value, key.value):
            return True
        if (self.power and key.power) or not _close(self.written, key.written):
            return False
        if (power := self.power or key.power) < 0:
            # Up to 1, a bare number may itself be the share.
            return abs(key.written) > 1 or bool(_ASKS_PERCENT.search(question))
        return bool(re.search(rf"(?i:{SCALES[power]})|{_UNITS.get(power, '(?!)')}", question))


@lru_cache(maxsize=1024)
def amount(text: str) -> Amount | None:
    """Of a text that is one number and nothing else."""
    number = NUMBER.fullmatch(plain(normalised(text)))
    return Amount.of(number) if number else None


def plain(text: str, decimal_commas: bool = False) -> str:
    """The text with its numbers as `NUMBER` reads them.

    >>> plain("₹1,25,000, 1.234,5 and 1万2千"), plain("12.500"), plain("12.500", decimal_commas=True)
    ('125000, 1234.5 and 12000', '12.500', '12500')
    """
    text = re.sub(r"\{,\}|,\\!|(?<=\d)\\,(?=\d{3})", ",", text)
    text = re.sub(r"(?<![\d.,/])\d{1,3}(?:\\? \d{3}){1,30}(?![\w/-])", lambda n: re.sub(r"\\? ", "", n[0]), text)
    text = re.sub(r"(?<=\d)(?=\\[dt]?frac)", " ", text)
    text = re.sub(r"\\[dt]?frac\{(-?\d+)\}\{(\d+)\}", r"\1/\2", text)
    text = text.replace("\\%", "%").replace("\\times", "×")
    text = _COMPOUND.sub(_summed, _GROUPED.sub(lambda number: _ungrouped(number[0], decimal_commas), text))
    return re.sub(r"[¢-¥₠-₿]|^\+", "", undecorated(text))


def spelled(text: str) -> str | None:
    """The digits of a small number in words, or of one in Chinese numerals, alone or with its unit."""
    text = text.lower().strip(" .*。")
    if han := re.fullmatch(rf"((?:[{''.join(_HAN_DIGITS)}]|{_PLACE}){{1,20}})[^\W\d分点半]{{0,3}}", text):
        return str(_by_places("".join(_HAN_DIGITS.get(sign, sign) for sign in han[1])))
    words = re.fullmatch(r"([a-z-]+)(?: (?!\w+ths$|thirds|halves|quarters|\w+ions|hundreds|thousands)[a-z]+s)?", text)
    return str(WORDS.index(words[1])) if words and words[1] in WORDS else None


def _ungrouped(number: str, decimal_commas: bool) -> str:
    """Only one mark before three digits can be read two ways, and there the language decides."""
    marks, groups = re.findall(r"\D", number), re.split(r"\D", number)
    is_decimal = marks[-1] in ".," and marks.count(marks[-1]) == 1
    if len(marks) == 1 and is_decimal and len(groups[1]) == 3 and len(groups[0]) <= 3 and int(groups[0]):
        is_decimal = (marks == [","] and not number.endswith("0")) if decimal_commas else marks == ["."]
    whole = groups[:-1] if is_decimal else groups
    # Groups have three digits; in India, two before the last.
    if not re.fullmatch(r"\d+|\d{1,3}(?:(?: \d\d)+ \d{3}|(?: \d{3})+)", " ".join(whole)):
        return number
    return "".join(whole) + (f".{groups[-1]}" if is_decimal else "")


def _summed(number: re.Match[str]) -> str:
    """A number with one scale is left as it is, since the question may count in that unit."""
    return number[0] if NUMBER.fullmatch(number[0].strip()) else f"{_by_places(number[0])} "


def _by_places(text: str) -> int:
    total = group = count = 0
    place = 1
    for part in re.findall(r"\d+|\S", text):
        if part.isdigit():
            count = int(part)
        elif (place := _PLACES[part]) < 10**4:
            group, count = group + (count or 1) * place, 0
        else:
            total, group, count = total + ((group + count) or 1) * place, 0, 0
    # One last digit counts in the next place down: 1万2 is 12,000.
    return total + group + (count * place // 10 if re.search(r"\D[1-9]$", text) else count)


def _close(given: Fraction, key: Fraction) -> bool:
    return given == key or (key.denominator > 1 and abs(given - key) <= min(abs(key) / 10**6, Fraction(1, 10**4)))
