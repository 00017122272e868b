"""Each test passes alone, but one fails in a full run."""

import decimal
from decimal import Decimal

import pytest


def round_to_cents(amount):
    return Decimal(amount).quantize(Decimal("0.01"))


@pytest.mark.parametrize("dollars", range(12))
def test_whole_dollars(dollars):
    assert round_to_cents(dollars) == dollars


def test_discount_rounds_down():
    decimal.getcontext().rounding = decimal.ROUND_DOWN
    assert round_to_cents("1.999") == Decimal("1.99")


@pytest.mark.parametrize("expression", ["a+b", "a-b", "a b", "A+B"])
def test_expression_is_not_an_amount(expression):
    with pytest.raises(decimal.InvalidOperation):
        round_to_cents(expression)


def test_tax_rounds_to_nearest():
    assert round_to_cents("0.826") == Decimal("0.83")


@pytest.mark.parametrize("cents", range(12))
def test_whole_cents(cents):
    assert round_to_cents(Decimal(cents) / 100) * 100 == cents
