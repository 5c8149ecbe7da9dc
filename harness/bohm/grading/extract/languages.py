"""The few words and signs that reading needs from other languages. What they miss, a study settles by asking again."""

import re
import unicodedata

ANSWER = (
    r"(?<![^\W\d])(?:antwort|antwoord|réponse|respuesta|resposta|risposta|răspuns(?:ul)?|svar(?:et)?|vastaus|odpowiedź"
    r"|odpověď|válasz|cevap|yanıt|jawaban(?:nya)?|jawapan|jibu|sagot|đáp\ án|trả\ lời|ответ|відповідь|απάντηση"
    r"|الإجابة|الجواب|پاسخ|جواب|התשובה|תשובה|उत्तर|উত্তর|సమాధానం|பதில்)(?![^\W\d])"
    r"|答案|答え|正解|解答|回答|정답|답|ค\u0e4d\u0e32ตอบ|答(?=:)"
)
"""The noun "answer"."""

DENIAL = re.compile(
    r"\b(?:not|no|non|nicht|kein\w*|pas|não|nao|nie|niet|inte|ikke|ei|nem|nu|değil\w*|bukan|tidak|không|не|нет|δεν"
    r"|fals\w+|faux|fausse|fout|fel|in?corre[ct]\w+|unrichtig|errad\w|errat\w|erron\w+|sbagliat\w|błędn\w+|niepoprawn\w+"
    r"|yanlış\w*|salah|sai|не(?:верн|правил|вірн)\w*|ошиб\w+|ليس\w*|خطأ|خاطئ\w*|غير|לא|exclu\w+|ausgeschlossen)\b"
    r"|[不非错錯誤误]|排除|な[いく]|ません|違|틀[렸린립리]|아[니닙닌]|않|오답|नहीं|गलत|ভুল|নয়|ไม่|ผิด",
    re.IGNORECASE,
)
"""Words for "not" and "wrong"."""

CONTRAST = r"\b(?:sondern|sino|mais)\b|而是|(?<=なく)|(?<=아니라)"
"""Where "not A but B" turns."""

OR = r"(?:or|oder|ou|o|oppure|lub|veya|atau|eller|или|або|أو|या|或者?|还是|または|か|또는)"

SCALES = {
    -2: r"%|per ?cent\b|prozent\b|pour ?cent\b|por c(?:i)?ento\b|процент\w*",
    2: r"hundreds?\b",
    3: r"thousands?\b|tausend\b|mille\b|mila?\b|тыс(?:яч\w*)?\b|हज़?ार|ألف|آلاف|千(?![克米瓦卡])|천",
    4: r"[万萬만]",
    5: r"lakhs?\b|लाख|লাখ",
    6: r"mill?[ij]?[oó]e?n(?:s|en|es|er|[eiy]|ów)?\b|milh(?:ão|ões)|mio\b|млн|миллион\w*|مليون|juta\b|triệu",
    7: r"crores?\b|करोड़|কোটি",
    8: r"[亿億억]",
    9: r"billions?\b|bn\b|mil[lj]i?ard\w*|mrd\b|млрд|миллиард\w*|مليار",
    12: r"trillions?\b",
}
"""What can follow a number to multiply it, by the power of ten."""

_ENGLISH = re.compile(r"(?i)\b(?:the|and|is|are|not|of|that|this|it|we|she|they|with|what|which|how|be|but|can)\b")
_CONTINENTAL = re.compile(
    r"\b(?:der|das|ist|sind|und|antwort|le|les|est|et|el|es|la|los|il|sono|de|os|het|antwoord|svar|jest|adalah"
    r"|respuesta|resposta|risposta|jawaban|cevap)\b|(?-i:[à-öø-ž])|[α-ωа-я]{3}|\d ?(?:€|euro)",
    re.IGNORECASE,
)
_RAISED = re.compile("[⁰¹²³⁴-⁹⁺⁻ⁿ]+")
_FRACTION = re.compile(r"(?:(?<=\d)(?P<whole>))?(?P<parts>[¼-¾⅐-⅞]|[⁰¹²³⁴-⁹]{1,9}[⁄/][₀-₉]+)")
_MARKS = str.maketrans("−‐‑⁄∕٫٬،٪’", "---//.,,%'", "\u00ad\u200b\u200e\u200f\u2060\ufeff\ufe0f")


def is_english(text: str) -> bool:
    return bool(_ENGLISH.search(text))


def is_foreign(text: str) -> bool:
    """Whether it is surely in another language. A few words may be neither this nor surely English."""
    return bool(_CONTINENTAL.search(text) or re.search(r"[^\W -ʯα-ω]", text)) and not is_english(text)


def has_decimal_commas(text: str) -> bool:
    """Whether it is in one of the languages that write twelve thousand and a half as 12.000,5."""
    return bool(_CONTINENTAL.search(text)) and not is_english(text)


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
