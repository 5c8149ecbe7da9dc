"""Expressions that look alike and are not, and those that are alike and do not look it."""

import pytest

from bohm.grading.checks.math import Math

COLUMN = r"\begin{{pmatrix}} {} \\ {} \end{{pmatrix}}".format


@pytest.mark.parametrize(
    ("key", "given"),
    [
        (COLUMN(3, 6), rf"A^2 \mathbf{{v}} = 3 {COLUMN(1, 2)} = {COLUMN(3, 6)}"),
        ("(3,6)", r"\mathbf{u} + \mathbf{v} = (1,2) + (2,4) = (3,6)"),
        *(("5", given) for given in ("x = 5", "f(2) = 5", "2 + 3 = 5", "AB = 5", r"\angle B = 5^\circ", "a_{10} = 5")),
        *(("5", given) for given in (r"5\text{ cm}^2", "5 cm", "5cm", "5 m", r"5\,\mathrm{m/s}", "5 square units")),
        *(
            ("21", given)
            for given in ("21st", r"21^{\text{st}}", r"21^{st}", r"21\text{st}", r"21^\mathrm{st}", "21ˢᵗ")
        ),
        ("12", r"12^{\text{th}} \text{ grade}"),
        (r"12^{\mathrm{th}}", "12"),
        ("2x+3y=6", "3y + 2x - 6 = 0"),
        ("y=2x+1", "2x+1"),
        ("1,2", r"x=2 \text{ or } x=1"),
        ("(1,2)", "(x,y) = (1,2)"),
        (r"(-\infty,4)", "x < 4"),
        ("(-2,5]", r"-2 < y \le 5"),
        ("(-2,5]", r"x > -2 \text{ and } x \leq 5"),
        (r"(-\infty,-1]\cup[3,\infty)", "x ≥ 3 or x ≤ -1"),
        (r"x<1 \text{ or } x>4", r"(-\infty,1)\cup(4,\infty)"),
        (r"x \ge 2", r"x \in [2,\infty)"),
        (r"(-\infty,2)\cup(2,\infty)", r"x \neq 2"),
        *((r"\text{(C)}", given) for given in (r"\text{(C) Ellipse}", "(C) 12", r"\textbf{(C)}\ \text{Plane}")),
        (r"3x^{12}+\ln 2", "3*x**12 + ln(2)"),
        (r"e^{-2}", "exp(-2)"),
        (r"\frac{\sqrt{3}}{2}", "sin(pi/3)"),
        (r"\sqrt{2+\sqrt{3}}", "sqrt(2 + sqrt(3))"),
        (r"2^{n+1}", "2^(n+1)"),
        ("1024", "2**10"),
        (r"2\pi", "2*pi"),
        (r"\frac{5}{2}", "2½"),
        (r"x^{10}", "x¹⁰"),
        ("3", "log2(8)"),
        (r"6|x| + \sqrt[3]{2}", "factorial(3)*abs(x) + cbrt(2)"),
        (r"[3,\infty)", r"\{x \mid x \ge 3\}"),
        (r"4:05 \text{ p.m.}", "04:05 PM"),
        ("2:3", "4:6"),
        (r"\frac{1}{2^{90}}", "4^{-45}"),
        (r"\frac{1}{3}", "0.3333333"),
        ("3e", r"3\mathrm{e}"),
        ("1+2i", r"2\mathrm{i}+1"),
        (r"\frac{2}{e}", r"2{\rm e}^{-1}"),
        ("2s+t", "t + 2 s"),
        (r"\frac{1}{2}gh", r"\frac{hg}{2}"),
        (r"1-\sin^2 t", r"\cos^2 t"),
        ("abc", "cba"),
        (r"\text{even}", "Even"),
        (r"25\%", r"\frac{1}{4}"),
    ],
)
def test_expressions_that_mean_the_same_pass(judge, key, given):
    grade = judge(Math(key), f"Answer: {given}")
    assert grade.passed, grade


@pytest.mark.parametrize(
    ("key", "given"),
    [
        (COLUMN(3, 6), rf"\mathbf{{p}} = {COLUMN(3, 6)} - {COLUMN(0, 1)} = {COLUMN(3, 5)}"),
        *(("6", given) for given in ("2x + 3y = 6", "2x = 6", "x^2 = 6", "xy = 6", r"\frac{x}{2} - y = 6", "x < 6")),
        ("1,2", "x + y = 1, x - y = 2"),
        ("2x+3y=6", "x - y = 6"),
        ("y=3", "x + y = 3"),
        *(("1", given) for given in (r"\sin x + \cos x = 1", "|x|+|y|=1", "f(x)+g(x)=1", "the line is 3x + 4y = 1")),
        ("x^2+1=0", "x^2+2=0"),
        ("52_8", "52_9"),
        (r"(-\infty,4)", r"x \le 4"),
        (r"(-\infty,1)\cup(4,\infty)", r"x<1 \text{ and } x>4"),
        (r"(-\infty,1)\cup(4,\infty)", "x>4"),
        ("x>1", "y>1"),
        (r"\text{(C)}", r"\text{(B) Circle}"),
        ("23", "2**3"),
        *(("3:45", given) for given in ("1:15", "4:60", r"\frac{1}{15}")),
        (r"4:30 \text{ p.m.}", r"4:30 \text{ a.m.}"),
        (r"4:30 \text{ p.m.}", r"2:15 \text{ p.m.}"),
        (r"\frac{1}{2^{2004}}", r"\frac{1}{2^{2005}}"),
        (r"\frac{1}{50!}", r"\frac{1}{51!}"),
        (r"3 \times 10^{-40}", r"2.9 \times 10^{-40}"),
        (r"\frac{1}{2^{30}}", "0.0"),
        (r"\frac{\sqrt{2}}{10^{30}}", r"\frac{\sqrt{3}}{10^{30}}"),
        (r"\frac{x}{3^{70}}", r"\frac{x}{3^{71}}"),
        (r"\frac{x}{3^{70}}", r"\frac{y}{3^{70}}"),
        (r"(1, 5^{-60})", r"(1, 5^{-61})"),
        (r"y = \frac{x}{3^{70}}", r"y = \frac{x}{3^{71}}"),
        (r"\pi", r"\pi + 2^{-200}"),
        *(
            ("3", given)
            for given in (r"3\mathrm{i}", r"3\text{e}", r"3\,\mathrm{e}^3", r"3\mathrm{\pi}", r"3\mathbf{v}")
        ),
        *(("3", given) for given in ("3t", "3s", "3 x", "3ab", "3 t", r"3 \text{ or more}", r"3 \text{ million}")),
        ("3000", "3k"),
        ("3d", "3c"),
        ("x+2h", "x+2"),
        (r"\frac{1}{2}m", r"\frac{1}{2}"),
        (r"5\text{ cm}", r"5\text{ m}"),
        *(("north", given) for given in ("thorn", r"\text{thorn}")),
        (r"\text{no}", "on"),
        (r"\text{Amy}", r"\text{May}"),
        (r"\text{odd function}", r"\text{function odd}"),
    ],
)
def test_expressions_that_differ_fail(judge, key, given):
    assert not judge(Math(key), rf"So \boxed{{{given}}}.").passed


@pytest.mark.parametrize(
    ("question", "key", "reply", "passes"),
    [
        ("Find $a+b$.", "7", r"\boxed{a + b = 7}", True),
        ("Given $a+b=7$, find the locus.", "7", r"\boxed{a + b = 7}", False),
        ("Find the ratio.", "1:15", r"\boxed{2:30}", True),
    ],
)
def test_the_question_settles_what_an_answer_alone_cannot(judge, question, key, reply, passes):
    assert judge(Math(key, question), reply).passed is passes
