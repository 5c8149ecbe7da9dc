"""How numbers are spelt."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bohm.present import Count, Money, Points, Quantity, Rate, Seconds, Signed

NUMBERS = st.floats(-100, 100).filter(lambda number: number == 0 or abs(number) > 1e-9)


def read(text):
    return float(text.replace("−", "-").replace(",", "").rstrip("% s"))


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (Rate(0.0046), "0.46%"),
        (Rate(0), "0%"),
        (Rate(1), "100%"),
        (Rate(0.1), "10%"),
        (Rate(0.7012, (0.6991, 0.7033)), "70.1% (69.9% to 70.3%)"),
        (Points(0, (0, 0)), "0"),
        (Points(-1e-15, (-1e-15, 1e-15)), "0"),
        (Points(2.04, (0.04, 5.2)), "+2 (+0.04 to +5)"),
        (Points(5, (float("nan"), 9)), "+5"),
        (Quantity(float("nan"), (0, 1)), "–"),
        (Money(0.5), "0.50"),
        (Money(None), "–"),
        (Count(1_000_000), "1,000,000"),
    ],
)
def test_a_value_reads_as_people_would_write_it(value, text):
    assert str(value) == text


@given(st.sampled_from([Quantity, Signed, Points, Money, Seconds, Count]), NUMBERS)
def test_rounding_keeps_the_sign_and_stays_close(kind, number):
    shown = read(kind(number).text)
    assert (shown > 0, shown < 0) == (number > 0, number < 0)
    assert abs(shown - number) <= min(0.5, abs(number))


@given(st.floats(1e-9, 1 - 1e-9))
def test_some_is_never_shown_as_none_nor_most_as_all(share):
    assert 0 < read(Rate(share).text) < 100
    assert read(Rate(share).text) == pytest.approx(100 * share, rel=0.051)
