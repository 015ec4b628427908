from pathlib import Path

import bsnn
import numpy as np
import pandas as pd
import pytest

SABR = Path(__file__).parents[3] / "models" / "sabr.onnx"
CHAIN = dict(
    type=[["call"], ["put"]], exercise="american", strike=np.arange(90, 111, 2.5), expiry=0.5
)
MARKET = dict(spot=100, rate=0.04, dividends=[(0.2, 0.8)])


def test_forwards_find_the_borrow():
    prices = bsnn.price(**CHAIN, **MARKET, dividend_yield=0.06, vol=0.3)
    found = bsnn.implied_forwards(**CHAIN, **MARKET, bid=prices - 0.02, ask=prices + 0.02)
    assert found.forward.shape == prices.shape
    assert found.dividend_yield == pytest.approx(0.06, abs=1e-4)


def test_risk_joins_a_book_with_its_market_and_its_chain():
    put = dict(type="put", exercise="american", strike=95.0, expiry=0.5)
    mark = bsnn.price(**put, **MARKET, vol=0.3)
    rows = [put | dict(quantity=-10, multiplier=100), dict(type="stock", quantity=-300)]
    book = pd.DataFrame(rows).assign(underlying="acme")
    tables = dict(
        market=pd.DataFrame([MARKET | dict(underlying="ACME")]),
        chain=pd.DataFrame([put | dict(price=mark)]),
    )
    risk = bsnn.risk(book, **tables, spot_moves=[-0.1], vol_moves=[0.05])
    assert risk.positions.vol[0] == pytest.approx(0.3, abs=1e-5)
    assert risk.underlyings.value[0] == pytest.approx(-1000 * mark - 30_000)
    moved = bsnn.price(**put, **MARKET | dict(spot=90), vol=0.35)
    assert risk.ladder.profit[0] == pytest.approx(-1000 * (moved - mark) + 3000, abs=1)

    book.loc[2] = {"underlying": "other", "type": "stock", "quantity": 1}
    with pytest.raises(bsnn.QueryError, match="row 2: the market has no row"):
        bsnn.risk(book, **tables)
    assert bsnn.risk(book, **tables, errors="nan").underlyings.left_out.tolist() == [0, 1]


def test_a_mark_outranks_the_market_s_vol_and_one_at_parity_is_exercised():
    put = dict(type="put", exercise="american", expiry=0.5, quantity=1)
    mark = bsnn.price(
        type="put", exercise="american", strike=95, expiry=0.5, spot=100, rate=0.04, vol=0.3
    )
    rows = [
        dict(strike=95, price=mark),
        dict(strike=95, future=True),
        dict(strike=200, price=100),
        dict(strike=101, expiry=0, price=1),
    ]
    book, market = pd.DataFrame([put | row for row in rows]), dict(spot=[100], rate=0.04)
    positions = bsnn.risk(book, market=market | dict(vol=0.2)).positions
    assert positions.vol.tolist() == pytest.approx([0.3, 0.2, 0.2, 0], abs=1e-5)
    assert bsnn.risk(book[2:], market=market).exercise.strike.tolist() == [200, 101]


def test_a_book_has_one_band_at_each_spot():
    legs = dict(
        type=["call", "put", "stock"],
        exercise="american",
        strike=[105, 95, 0],
        expiry=[0.25, 0.25, 0],
        vol=0.3,
        quantity=[-1000, -1000, 200],
    )
    book = (
        legs
        | MARKET
        | dict(cost=1e-3, rebalance=1 / 252, risk_aversion=bsnn.risk_aversion(500, 3000))
    )
    band, ladder = bsnn.hedge_book(**book), bsnn.hedge_book(**book | dict(spot=[90, 100]))
    hedge = -np.dot(
        bsnn.greeks(**{name: book[name] for name in [*legs, *MARKET] if name != "quantity"}).delta,
        legs["quantity"],
    )
    assert band.lower < hedge < band.upper == ladder.upper[1] and ladder.upper[0] < hedge
    assert band.delta_hedge == pytest.approx(hedge)
    with pytest.raises(TypeError, match="give cost"):
        bsnn.hedge_book(**book | dict(cost=None))
    with pytest.raises(bsnn.QueryError, match="which is 0 to 0.03"):
        bsnn.hedge_book(**book | dict(cost=0.5))
    with pytest.raises(ValueError, match="a book has one rate"):
        bsnn.hedge_book(**book | dict(rate=[0.01, 0.02, 0.03]))


def test_a_model_of_your_own_takes_its_parameters_by_name():
    engine, values = bsnn.Engine(models=[SABR]), dict(rho=-0.4, alpha=0.25, beta=0.5, nu=0.6)
    chain = dict(
        type="put",
        exercise="european",
        spot=1,
        strike=np.linspace(0.8, 1.2, 9),
        expiry=1,
        rate=0.02,
    )
    down, up = engine.price(**chain, parameters=values | dict(nu=[[0.59], [0.61]]))
    found = engine.evaluate(["price", "by_nu"], **chain, model="sabr", parameters=values)
    assert found["by_nu"] == pytest.approx((up - down) / 0.02, abs=1e-4)
    fit = engine.calibrate(**chain, price=found["price"], model="sabr", held=dict(beta=0.5))
    assert fit.converged and fit.parameters == pytest.approx(values, abs=1e-3)
    assert engine.certificate("sabr")["family"] == "dynamics"
    with pytest.raises(TypeError, match="lacks 'beta'"):
        engine.price(**chain, parameters=dict(alpha=0.2))
    with pytest.raises(ValueError, match="which are: none"):
        bsnn.price(**chain, parameters=values)


@pytest.mark.parametrize("nu", [0.5, [0.5], [0.3, 0.5, np.nan]])
@pytest.mark.parametrize("outputs", [["by_nu", "price"], ["delta"] * 20])
def test_a_small_plain_call_on_a_model_of_your_own_gives_what_the_general_path_does(nu, outputs):
    engine = bsnn.Engine([SABR])
    put = dict(type="put", exercise="european", spot=1.0, strike=0.9, expiry=1.0, rate=0.03)
    put["parameters"] = dict(alpha=0.25, beta=0.5, nu=nu, rho=-0.4)
    plain = engine.evaluate(outputs, **put, errors="nan")
    general = engine.evaluate(outputs, **put | dict(spot=np.array(1.0)), errors="nan")
    assert list(plain) == list(general)
    for name, values in plain.items():
        assert type(values) is type(general[name])
        np.testing.assert_array_equal(values, general[name], strict=True)
    with pytest.raises(bsnn.QueryError, match="^row 1: strike"):
        engine.price(**put | dict(strike=[1.0, -1.0, 1.0]))
    with pytest.raises(TypeError, match="parameters"):
        engine.implied_vol(**put, price=0.1)
