"""Curves, ladders and refinement."""

import pickle

import bsnn
import numpy as np
import pytest

PUT = dict(type="put", exercise="american", strike=105, expiry=1)
RATES = [(0.2, 0.05), (1.0, 0.04)]


def test_a_curve_stands_in_for_its_number_alone_and_by_row():
    flat = bsnn.price(**PUT, spot=100, rate=0.04, vol=0.3)
    assert bsnn.price(**PUT, spot=100, rate_curve=[(2, 0.04)], vol_curve=[(2, 0.3)]) == flat
    curved = bsnn.price(**PUT, spot=100, rate_curve=np.array(RATES), vol=0.3)
    by_row = bsnn.price(**PUT, spot=100, rate_curve=[RATES, [(1, 0.04)]], vol=0.3)
    assert curved < flat - 0.01 and list(by_row) == [curved, flat]
    assert bsnn.implied_vol(**PUT, spot=100, rate_curve=RATES, price=curved) == pytest.approx(0.3)


def test_a_bad_curve_and_a_missing_rate_are_named():
    with pytest.raises(bsnn.QueryError, match="rate_curve has times that are out of order"):
        bsnn.price(**PUT, spot=100, rate_curve=RATES[::-1], vol=0.3)
    with pytest.raises(TypeError, match="rate_curve"):
        bsnn.price(**PUT, spot=100, vol=0.3)


def test_a_ladder_agrees_with_lone_calls():
    terms = dict(**PUT, rate_curve=RATES, vol=0.3, dividends=[(0.5, 1.0)])
    spots = np.linspace(70, 130, 13)
    ladder = bsnn.ladder(["price", "vanna"], **terms, spot=spots)
    assert ladder["price"] == pytest.approx(bsnn.price(**terms, spot=spots), abs=2e-3)
    assert set(ladder["method"]) == {"solver"} and np.isfinite(ladder["vanna"]).all()
    with pytest.raises(bsnn.QueryError, match="row 1: spot"):
        bsnn.ladder(["price"], **terms, spot=[100, -1])
    with pytest.raises(ValueError, match="only the spot"):
        bsnn.ladder(["price"], **{**terms, "vol": [0.2, 0.3]}, spot=[100, 101])


def test_a_refined_engine_pickles_and_agrees():
    terms = dict(**PUT, spot=100, rate_curve=RATES, vol=0.3)
    finer = pickle.loads(pickle.dumps(bsnn.Engine(refinement=3)))
    assert 0 < abs(finer.price(**terms) - bsnn.price(**terms)) < 1e-3
    with pytest.raises(ValueError, match="refinement must be from 1 to 8"):
        bsnn.Engine(refinement=9)
