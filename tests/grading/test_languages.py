"""Replies in other scripts and languages, and with what chat templates and base models leave in them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bohm.grading import split_reasoning
from bohm.grading.checks.choice import MultipleChoice
from bohm.grading.checks.exact import Exact
from bohm.grading.checks.number import Number

PLANETS = ("Venus", "Earth", "Mars", "Jupiter")


def options_passed(judge, reply):
    return [key for key in "ABCD" if judge(MultipleChoice(key, "Which planet is red?", PLANETS), reply).passed]


@pytest.mark.parametrize(
    "reply",
    [
        *(
            "Ｃ",
            "答案：Ｃ",
            "答案是选项C。",
            "正确答案为（C）",
            "本题应选C项。",
            "B不对，D也不对，应该选C",
            "选C，不选A",
        ),
        *("A、B、D都不对，故选C。", "C是正确的", "正解はCです。", "Cを選びます。", "Bは違います。Cが正しいです。"),
        *("정답은 C입니다.", "C가 맞습니다", "A는 아닙니다. 정답: C", "คำตอบคือ C", "उत्तर C है।", "الإجابة هي C"),
        *("La bonne réponse est C.", "Je choisis C.", "Réponse : C", "A es incorrecta, la correcta es la C."),
        *("A resposta correta é a letra C.", "Ответ: C", "Вариант B неверен. Правильный вариант — C."),
        *("C ist richtig.", "Antwort: C, nicht D", "Antwort: C\nFalsche Antwort: A", "Cevap: C", "Oplossing: C"),
        *("答案：C。A是金星，D是木星。", "Antwort: C, weil A die Venus ist.", "Answer: C since A is too hot."),
        "<|channel>thought\nThe answer is B? No.\n<channel|>Answer: C<turn|>",
        "<|channel>thought\n<channel|>C",
        "analysisThe answer is D, maybe.assistantfinalAnswer: C",
        "We need a planet. Not B.assistantfinalC",
        "<|channel|>analysis<|message|>B?<|end|><|start|>assistant<|channel|>final<|message|>C<|return|>",
        "C<|im_end|>\n<|im_start|>user\nAnd the largest?<|im_end|>\n<|im_start|>assistant\n<think>Hm</think>Answer: D",
        *("Answer: C<｜end▁of▁sentence｜>Answer: A", "<s> C</s>", "C<|endoftext|>Answer: B", "Answer: C[|endofturn|]A"),
        *("不是A而是C", "AではなくCです。", "Answer: C\n\nWhich is ours?\nA. Venus\nB. Earth\nAnswer: B"),
        "<|im_start|>assistant\nC<|im_end|>",
        "The answer is (C).\n\nQ: Which is largest?\nA: The answer is (D).",
        "C\n\nQuestion 2: Which is largest?\nAnswer: D",
        "C. Mars\n\n**Question:** Which is ours?\n**Answer:** B",
        "Question: Which planet is red?\nAnswer: C\n\nQuestion: Which is ours?\nAnswer: B",
        "Let me restate it.\n\nQuestion: what planet looks red?\nAnswer: C",
    ],
)
def test_one_option_is_read_in_any_language_and_template(judge, reply):
    assert options_passed(judge, reply) == ["C"]


@pytest.mark.parametrize(
    "reply",
    [
        *("答案：A、C", "答案是C和D", "答案：C或D", "答案：AC", "答案：A，C", "答案：C 与 D", "答案：(A)(C)", "选A和C"),
        *("答えはAとCです。", "정답은 A와 C입니다", "Antwort: A und C", "Respuesta: C y D", "Ответ: A или C"),
        *("Answer: C; D", "Answer: A + C", "Answer: A C", "C不对", "C ist falsch.", "Die Antwort ist nicht C."),
        *(
            "Ce n'est pas C.",
            "(C)는 틀렸습니다.",
            "答案不是C",
            "Antwort C ist falsch.",
            "B, C 都是错的",
            "Cではありません",
        ),
        *("<|channel>thought\nAnswer: C", "analysisThe answer is C. But wait"),
    ],
)
def test_several_options_a_denied_one_and_mere_thinking_pass_for_no_key(judge, reply):
    assert options_passed(judge, reply) == []


@pytest.mark.parametrize(
    "text",
    [
        "It was <s>red</s> blue.",
        '```python\nEND = """a </s> b\n<|endoftext|> c"""\n```',
        "Split on `<|im_end|>` first.",
        "analysis of the data shows 3.",
    ],
)
def test_text_that_only_looks_like_a_control_token_is_kept(text):
    assert split_reasoning(text) == ("", text)


@pytest.mark.parametrize("token", ["<|eot_id|>", "</s>", "<eos>", "<|end|>", "<turn|>", "<|END_OF_TURN_TOKEN|>"])
def test_an_end_token_is_no_part_of_the_answer(judge, token):
    assert judge(Exact("Lima"), f"Answer: Lima{token}").passed


@pytest.mark.parametrize(
    ("reply", "key", "other"),
    [
        ("الإجابة هي ٤٢", "42", "4"),
        ("جواب: ۴۲٫۵", "42.5", "42"),
        ("उत्तर ४२ है।", "42", "4"),
        ("คำตอบคือ ๔๒", "42", "2"),
        ("答案：４２", "42", "2"),
        ("一共有42个。", "42", "1"),
        ("答案是四十二。", "42", "4"),
        ("答案是1万2000元", "12000", "2000"),
        ("答えは3.5万円です。", "35000", "3.5"),
        ("정답은 4만 5천 원입니다.", "45000", "4"),
        ("答案是5千克", "5", "5000"),
        ("答案是1亿", "100000000", "1"),
        ("答：共42本（每箱6本）。", "42", "6"),
        ("La réponse est 42 pommes en 6 jours.", "42", "6"),
        ("La respuesta es 42 huevos en 6 días.", "42", "6"),
        ("Ответ: 42 яйца за 6 дней", "42", "6"),
        ("La respuesta es 4.250 euros.", "4250", "4.25"),
        ("Antwort: 4.250", "4250", "4.25"),
        ("Answer: 4.250", "4.25", "4250"),
        ("Die Antwort ist 2,5 Liter.", "2.5", "2"),
        ("Die Antwort ist 1.234,56 €.", "1234.56", "1.234"),
        ("Die Antwort ist 3 Millionen.", "3000000", "3"),
        ("La réponse est 12\u202f500,5.", "12500.5", "12500"),
        ("Answer: 1.234.567", "1234567", "1.234"),
        ("Answer: CHF 12’500", "12500", "12"),
        ("Answer: Rs. 1,23,45,678", "12345678", "1"),
        ("Answer: 2.5 lakh", "250000", "2.5"),
        ("Answer: 0,125", "0.125", "125"),
        ("Answer: 3¼ cups", "3.25", "7.75"),
        ("Answer: 3 ⅛", "3.125", "3"),
        ("Answer: -1½", "-1.5", "-0.5"),
        ("Answer: 3⁄8", "0.375", "3"),
        ("Answer: 1²⁄₅", "1.4", "2.4"),
        ("Answer: 3 × 10⁴", "30000", "3104"),
        ("Answer: 12 m²", "12", "122"),
        ("It takes 12 m².", "12", "2"),
        ("2 + 7 = 9\n#### 9 boxes (with 3 left)\nHope that helps!", "9", "3"),
        ("#### $9 for 2 tickets", "9", "2"),
        ("#### 1. Count\nThere are 4 + 5 = 9.", "9", "1"),
        ("She has 9 pens.\n\nQuestion: Bo has 2 and gets 5. How many?\nAnswer: 7", "9", "7"),
        ("Answer: 9\nProblem: Add 3 and 4.\nAnswer: 7", "9", "7"),
    ],
)
def test_a_number_has_one_value_however_it_is_written(judge, reply, key, other):
    assert (judge(Number(key), reply).passed, judge(Number(other), reply).passed) == (True, False)


@pytest.mark.parametrize(
    "reply", ["答案是18或20", "Antwort: 18 oder 20", "Answer: 18,19,20", "18²", "18:30", "答案不是18"]
)
def test_alternatives_lists_powers_and_times_are_not_their_first_number(judge, reply):
    assert not judge(Number("18"), reply).passed


@given(st.integers(0, 10**12), st.sampled_from("0٠۰०০๐０"), st.sampled_from(["", ",", " ", "'", "\u202f"]))
def test_any_scripts_digits_in_any_grouping_equal_the_number(judge, number, zero, mark):
    written = "".join(chr(ord(zero) + int(sign)) if sign.isdigit() else mark for sign in f"{number:,}")
    assert judge(Number(str(number)), f"Answer: {written}").passed
    assert not judge(Number(str(number + 1)), f"Answer: {written}").passed


@pytest.mark.parametrize(
    ("key", "reply"),
    [
        ("Zürich", "Answer: Zu\u0308rich"),
        ("ABC", "ＡＢＣ"),
        ("Wien", "Die Antwort ist Wien."),
        ("北京", "答案是北京。"),
    ],
)
def test_words_are_compared_in_one_unicode_form(judge, key, reply):
    assert judge(Exact(key), reply).passed
