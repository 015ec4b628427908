"""Whatever NumPy, pandas or Polars can hold is read rightly or refused."""

import datetime
from decimal import Decimal

import bsnn
import numpy as np
import pandas as pd
import polars as pl
import pytest

PUT = dict(type="put", exercise="american", spot=36, strike=40, expiry=1, rate=0.06, vol=0.2)
TIMES, AMOUNTS = [0.25, 0.75], [0.5, 0.9]
PAIRS = list(zip(TIMES, AMOUNTS, strict=True))
MONTH = np.timedelta64(30, "D")
NOT_NUMBERS = [
    MONTH,
    MONTH.astype("m8[ns]"),
    np.datetime64("2027-06-18"),
    datetime.timedelta(30),
    datetime.date(2027, 6, 18),
    pd.Timedelta(days=30),
    "30",
    b"30",
    1j,
]


@pytest.mark.parametrize(
    "dividends",
    [
        pl.DataFrame({"time": TIMES, "amount": AMOUNTS}),
        pl.DataFrame({"amount": AMOUNTS, "time": TIMES}),
        pd.DataFrame({"cash": AMOUNTS, "years": TIMES}),
        pd.DataFrame(PAIRS),
        np.array(PAIRS),
        np.array(
            list(zip(AMOUNTS, TIMES, strict=True)), dtype=[("amount", float), ("time", float)]
        ),
        [(Decimal("0.25"), np.float32(0.5)), np.array([0.75, 0.9])],
        pl.Series([[list(pair) for pair in PAIRS]]),
        np.array([PAIRS]),
    ],
)
def test_every_table_of_dividends_is_read_by_rows(dividends):
    assert bsnn.price(**PUT, dividends=dividends) == bsnn.price(**PUT, dividends=PAIRS)


@pytest.mark.parametrize("value", NOT_NUMBERS, ids=repr)
def test_durations_dates_and_text_are_refused_wherever_they_hide(value):
    for expiry in [value, [value, 0.5], [value, None], pd.Series([value, 0.5], dtype=object)]:
        with pytest.raises(TypeError, match="expiry must be numbers"):
            bsnn.price(**PUT | dict(expiry=expiry))
    for dividends in [[(value, 1.0)], [(0.5, value)], [[(value, 1.0)], None]]:
        with pytest.raises(TypeError, match="dividends must be"):
            bsnn.price(**PUT, dividends=dividends)


def test_a_table_that_could_mean_something_else_is_refused():
    for dividends in [pl.DataFrame({"days": [30], "amount": [1]}), {0.5: 1}, "0.5:1"]:
        with pytest.raises(TypeError, match="dividends must be"):
            bsnn.price(**PUT, dividends=dividends)
    with pytest.raises(TypeError, match="give the column"):
        bsnn.price(**PUT | dict(spot=pd.DataFrame({"spot": [36, 37]}), strike=[40, 41]))


def test_what_is_masked_or_blank_is_a_bad_row():
    mask = [False, True]
    for inputs in [
        dict(type=np.ma.masked_array(["put", "call"], mask)),
        dict(exercise=np.ma.masked_array(["a", "e"], mask)),
        dict(spot=[np.ma.masked_array([36, 37], mask)]),
        dict(spot=pd.Series([36, pd.NA], dtype=object)),
        dict(rate=pl.Series([0.06, None])),
        dict(dividends=np.ma.masked_array([[[2, 1]], [[0.5, 1]]], [[[0, 0]], [[0, 1]]])),
    ]:
        prices, status = bsnn.price(**PUT | inputs, errors="nan")
        assert prices.flat[0] == bsnn.price(**PUT) and status.flat[1], inputs
