"""How people spell names, numbers, outcomes, lists and times, as SQL over one text expression."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from bohm.tables.sql import literal, stable_hash

# A spreadsheet writes true and false in its own language.
_ABROAD = {"ja": "nein", "wahr": "falsch", "oui": "non", "vrai": "faux", "sí": "no", "verdadero": "falso", "是": "否"}
_ABROAD |= {"sim": "não", "verdadeiro": "falso", "vero": "falso", "waar": "onwaar", "да": "нет", "истина": "ложь"}
PASSED: tuple[str, ...] = ("1", "true", "t", "yes", "y", "pass", "passed", "correct", "right", "success")
PASSED += ("succeeded", "ok", "solved", "✓", "✔", "✅", "👍", "thumbs_up", "thumbs up", "positive", *_ABROAD)
FAILED: tuple[str, ...] = ("0", "false", "f", "no", "n", "fail", "failed", "incorrect", "wrong", "failure")
FAILED += ("unsolved", "✗", "✘", "❌", "👎", "thumbs_down", "thumbs down", "negative", *_ABROAD.values())
UNKNOWN = ("", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "unknown", "-", "–", "—", "?")

_SPACE = " \t\r\n\u00a0\u3000\ufeff"
_EXPONENT = r"([eE][+-]?\d+)?%?"
# A number with a decimal point and commas between thousands, and the same with the two marks swapped.
POINT_STYLE = literal(rf"[+-]?(([1-9]\d{{0,2}}(,\d{{3}})+|\d+)(\.\d*)?|\.\d+){_EXPONENT}")
COMMA_STYLE = literal(rf"[+-]?(([1-9]\d{{0,2}}(\.\d{{3}})+|\d+)(,\d*)?|,\d+){_EXPONENT}")

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_DATES_IN_WORDS = [day + clock for day in ("%d %b %Y", "%b %d %Y") for clock in _CLOCKS]


def caseless(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


def folded(name: str) -> str:
    """A column name without its case, spacing and punctuation."""
    return re.sub(r"[\s_\-]+", "", caseless(name))


def tidy(name: str) -> str:
    """What `name` does in SQL, for a name that is already in Python."""
    return unicodedata.normalize("NFC", name.strip(_SPACE))


def is_blank(cells: Iterable[str]) -> bool:
    return not "".join(cells).strip(_SPACE)


def is_tidy(text: str) -> str:
    """A quick sign that `name` would change nothing."""
    return f"strlen({text}) = length({text}) AND unicode({text}) > 32 AND unicode(right({text}, 1)) > 32"


def name(text: str) -> str:
    """Without the spaces around it, with accents in one form, and NULL when blank."""
    return f"if({is_tidy(text)}, {text}, nullif(nfc_normalize(trim({text}, {literal(_SPACE)})), ''))"


def is_filled(cells: Sequence[str]) -> str:
    """Whether any of these cells is not blank. The first usually tells."""
    return f"if({cells[0]} > '!' AND {cells[0]} < '~', true, trim(concat({', '.join(cells)}), {literal(_SPACE)}) > '')"


def is_among(text: str, words: Iterable[str]) -> str:
    return f"lower(coalesce({name(text)}, '')) IN ({', '.join(map(literal, words))})"


def digits(text: str) -> str:
    """A number without its currency sign, and without the spaces or apostrophes between its thousands."""
    grouped = r"'[\x{a0}\x{202f}\x{2009} ''](\d{3}\b|%)'"
    return rf"regexp_replace(translate({name(text)}, '−$€£¥', '-'), {grouped}, '\1', 'g')"


def number(text: str, *, decimal_comma: bool) -> str:
    """NULL unless it is a number in the given style."""
    style, marks = (COMMA_STYLE, "',.%'") if decimal_comma else (POINT_STYLE, "'.,%'")
    value = f"try_cast(translate({digits(text)}, {marks}, '.') AS DOUBLE) / if(contains({text}, '%'), 100, 1)"
    spelled = f"if(regexp_full_match({digits(text)}, {style}), {value}, NULL)"
    plain = f"try_cast({text} AS DOUBLE)"
    return spelled if decimal_comma else f"if(isfinite({plain}), {plain}, {spelled})"


def fingerprint(text: str) -> str:
    """64 bits that are the same for a tidy text, however a kind of file writes its value. NULL if unknown."""
    number, instant = f"try_cast({text} AS DOUBLE)", f"try_cast({text} AS TIMESTAMPTZ)"
    return f"""CASE WHEN if({text} < ':', abs({number}) < 1e15, false) THEN {_bits(f"{number} + 0")}
        WHEN if(strlen({text}) < 8, lower({text}) IN {UNKNOWN}, false) THEN NULL
        WHEN if(strlen({text}) < 8, lower({text}) IN ('true', 'false'), false) THEN {stable_hash(f"lower({text})")}
        WHEN if({text} LIKE '____-__-__%', {instant} NOTNULL, false) THEN {_bits(f"epoch_us({instant})")}
        WHEN if({text}[1] IN ('[', '{{'), json_valid({text}), false) THEN {stable_hash(f"json({text})::VARCHAR")}
        ELSE {stable_hash(text)} END"""


def _bits(number: str) -> str:
    """Far quicker than a hash. The last is flipped, as 0 stands for a blank."""
    return f"xor(({number})::BIT::UBIGINT, 1::UBIGINT)"


def items(text: str) -> str:
    """A JSON list, a list as Python prints one, or values joined by `|`."""
    return f"""CASE WHEN {name(text)} IS NULL THEN NULL
        WHEN NOT contains({text}, '[') THEN string_split({text}, '|')
        WHEN NOT (starts_with({name(text)}, '[') AND ends_with({name(text)}, ']')) THEN string_split({text}, '|')
        WHEN json_valid({text}) THEN json_extract_string({text}, '$[*]')
        ELSE coalesce(try_cast({text} AS VARCHAR[]), string_split({text}, '|')) END"""


def is_plain_time(text: str) -> str:
    """Whether it has its year first and is in UTC, so that a cast reads it."""
    return rf"regexp_matches({text}, '^\d{{4}}[-/]\d\d?[-/]\d\d?([ T][\d:.]+(Z|\+00(:00)?)?)?$')"


def time(text: str) -> str:
    """UTC, from a date that starts with its year or names its month, or from seconds to nanoseconds since 1970."""
    raw, text = text, name(text)
    scale = f"pow(1000, 2 - (length(split_part({text}, '.', 1)) - 9) // 3)"
    # Only a time with an offset takes the slow way through the calendar library.
    return rf"""CASE WHEN {is_plain_time(raw)} THEN try_cast({raw} AS TIMESTAMP)
        WHEN regexp_matches({text}, '^\d{{4}}[-/]')
            THEN make_timestamp(epoch_us(try_cast({text} AS TIMESTAMPTZ)))
        WHEN regexp_full_match({text}, '(\d{{9,10}}|\d{{13}}|\d{{16}}|\d{{19}})(\.\d+)?')
            THEN make_timestamp((try_cast({text} AS DOUBLE) * {scale})::BIGINT)
        WHEN regexp_matches({text}, '\b\d{{4}}\b') THEN {_time_in_words(text)} END"""


def date_part(text: str, place: int) -> str:
    """Of a date such as 31.01.2026 or 1/31/2026: its first number, its second, or from 3 on all the rest."""
    return rf"nullif(regexp_extract({name(text)}, '^(\d\d?)[./-](\d\d?)[./-](\d{{4}}\b.*)', {place}), '')"


def with_month_named(text: str, *, day_first: bool) -> str:
    day, month = (date_part(text, place) for place in ((1, 2) if day_first else (2, 1)))
    month = f"{_MONTH.strip('()').split('|')}[{month}::INTEGER]"
    return f"coalesce({day} || ' ' || {month} || ' ' || {date_part(text, 3)}, {text})"


def _time_in_words(text: str) -> str:
    """Such as "2 Jan 2026" or "Friday, January 2nd, 2026 at 2:05 PM"."""
    plain = f"lower({text})"
    for pattern, replacement in (
        (r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|\bat\b|gmt|utc", ""),
        (r"(\d)(st|nd|rd|th)\b", r"\1"),
        (rf"[-./ ]*{_MONTH}[a-z]*[-./ ]*", r" \1 "),
        (r"[,\s\x{202f}]+", " "),
    ):
        plain = f"regexp_replace({plain}, '{pattern}', '{replacement}', 'g')"
    plain = rf"regexp_extract({plain}, '^ ?((\d+ [a-z]+|[a-z]+ \d+) \d{{4}}\b[^+-]*)', 1)"
    # With %z, DuckDB would take 31 February, and give a time without an offset that of the row before.
    offset = rf"regexp_extract({text}, ':\d\d\D*?([+-].*)', 1)"
    local = f"try_strptime(trim({plain}), {_DATES_IN_WORDS})::VARCHAR"
    return f"make_timestamp(epoch_us(try_cast({local} || {offset} AS TIMESTAMPTZ)))"
