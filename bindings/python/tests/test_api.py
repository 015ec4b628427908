import doctest
import io
import os
import pickle
import subprocess
from pathlib import Path

import bsnn
import numpy as np
import pandas as pd
import polars as pl
import pytest

ROOT = Path(__file__).parents[3]
PUT = dict(type="put", exercise="american", spot=36, strike=40, expiry=1, rate=0.06, vol=0.2)
HESTON = bsnn.Heston(0.04, 1.5, 0.06, 0.5, -0.7)


def test_the_docstring_and_the_manual_run():
    assert doctest.testmod(bsnn).failed == 0
    blocks = (ROOT / "docs/python.md").read_text().split("```python\n")[1:]
    scope = {}
    exec("\n".join(block.split("```")[0] for block in blocks), scope)
    assert scope["fit"].converged


def test_the_shared_cases_have_the_bits_of_the_command():
    output = subprocess.run(
        [os.environ["BSNN"], "price", ROOT / "tests/cases.csv"], capture_output=True, text=True
    ).stdout
    table = pl.read_csv(io.StringIO(output))
    inputs = {name: table[name] for name in table.columns[: table.columns.index("price")]}
    inputs["dividends"] = [
        [tuple(map(float, pair.split(":"))) for pair in text.split()]
        for text in table["dividends"].fill_null("")
    ]
    greeks = bsnn.greeks(**inputs, errors="nan")
    for name in bsnn.Greeks._fields[:7]:
        np.testing.assert_array_equal(getattr(greeks, name), table[name])
    assert list(greeks.method) == list(table["method"].fill_null(""))


def test_arrays_broadcast_and_match_scalar_calls():
    strikes, vols = np.array([[30], [40], [50]]), [0.1, 0.2]
    prices = bsnn.price(**PUT | dict(strike=strikes, vol=vols))
    assert prices.shape == (3, 2) and prices[1, 1] == bsnn.price(**PUT)
    assert type(bsnn.price(**PUT)) is float and bsnn.greeks(**PUT).method == "network"
    assert bsnn.price(**PUT | dict(strike=[])).shape == (0,)
    assert bsnn.price(**PUT | dict(strike=np.arange(30, 50.0)[::-5]))[1] == bsnn.price(
        **PUT | dict(strike=44)
    )


@pytest.mark.parametrize("kind", [list, np.array, lambda values: np.array(values, object)])
def test_a_small_plain_call_gives_what_the_general_path_does(kind):
    columns = dict(type=["P", "call", "put"], strike=[30.0, 40.0, 50.0], vol=[0.3])
    plain = bsnn.greeks(**PUT | {name: kind(values) for name, values in columns.items()})
    general = bsnn.greeks(**PUT | {name: pd.Series(values) for name, values in columns.items()})
    for ours, theirs in zip(plain, general, strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)
    strided = bsnn.price(**PUT | {name: kind(values)[::-1] for name, values in columns.items()})
    assert list(strided) == list(plain.price[::-1])
    with pytest.raises(TypeError, match="dividends must be"):
        bsnn.price(**PUT, dividends=kind([0.5, 1.0]))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_data_frame_columns_are_read(frame):
    book = frame({"type": ["P", "Call", "put"], "strike": [40, 41, 42]})
    prices = bsnn.price(**PUT | dict(type=book["type"], strike=book["strike"]))
    assert list(prices) == [
        bsnn.price(**PUT | dict(type=kind, strike=strike))
        for kind, strike in [("put", 40), ("call", 41), ("put", 42)]
    ]


def test_a_bad_row_raises_by_name_or_gives_nan_and_a_status():
    bad = PUT | dict(vol=[0.2, -0.3, 0.2], type=["put", "put", "straddle"])
    with pytest.raises(bsnn.QueryError, match=r"row 1: vol must be .* but is -0.3 \(2 of 3"):
        bsnn.price(**bad)
    prices, status = bsnn.price(**bad, errors="nan")
    assert prices[0] == bsnn.price(**PUT) and np.isnan(prices[1:]).all()
    assert [bsnn.status_text(code).split()[0] for code in status] == ["ok", "vol", "type"]
    with pytest.raises(bsnn.QueryError, match="vol must be .* but is None"):
        bsnn.price(**PUT | dict(vol=None))
    with pytest.raises(bsnn.QueryError, match="row 1: spot .* masked"):
        bsnn.price(**PUT | dict(spot=np.ma.masked_array([36, 37], [False, True])))
    with pytest.raises(TypeError, match="expiry must be numbers"):
        bsnn.price(**PUT | dict(expiry=np.timedelta64(30, "D")))
    with pytest.raises(ValueError, match=r"spot \(2,\), strike \(3,\)"):
        bsnn.price(**PUT | dict(spot=[1, 2], strike=[1, 2, 3]))


def test_a_blank_in_a_column_of_dividends_is_none():
    prices = bsnn.price(**PUT, dividends=pd.Series([np.nan, None, [(0.5, 1)]]))
    assert prices[0] == prices[1] == bsnn.price(**PUT) < prices[2]


def test_threads_do_not_change_the_numbers():
    book = PUT | dict(spot=np.random.default_rng(1).uniform(20, 60, 10_001))
    np.testing.assert_array_equal(
        bsnn.Engine(threads=1).price(**book), bsnn.Engine(threads=3).price(**book)
    )


def test_every_other_call_of_the_c_abi_is_there():
    terms = {name: value for name, value in PUT.items() if name != "vol"}
    paying = dict(dividends=[(0.5, 1)])
    assert bsnn.implied_vol(**terms, **paying, price=bsnn.price(**PUT, **paying)) == pytest.approx(
        0.2, abs=1e-5
    )
    assert bsnn.exercise_boundary(
        type="put", strike=40, expiry=1, rate=0.06, vol=0.2
    ) == pytest.approx(32.9, abs=0.1)
    assert bsnn.allocate(
        utility="power", exponent=-1, wealth=100, horizon=1, drift=0.04, vol=0.2, rate=0
    ).amount == pytest.approx(50, abs=1)
    hedger = dict(
        type="call",
        spot=100,
        strike=100,
        expiry=0.25,
        vol=0.2,
        rate=0,
        cost=0.001,
        risk_aversion=0.1,
        rebalance=0.004,
        quantity=-1,
    )
    band = bsnn.hedge(**hedger, position=[0, 1])
    assert (
        list(band.target) == [band.lower[0], band.upper[0]] and band.lower[0] < 0.52 < band.upper[0]
    )
    against = bsnn.heston_sensitivities(**terms, **HESTON._asdict())
    assert 2 * 0.2 * against.variance == pytest.approx(
        bsnn.greeks(**terms, **HESTON._asdict()).vega, rel=1e-4
    )
    assert (
        len(bsnn.certificate("american")["checksum"]) == 64 and bsnn.certificate("european") is None
    )
    with pytest.raises(ValueError, match="not a bsnn model"):
        bsnn.Engine([b"nonsense"])


def test_an_engine_pickles_with_its_models_after_their_files_are_gone(tmp_path):
    file = tmp_path / "model.onnx"
    file.write_bytes(bsnn.shipped_model("european"))
    engine = bsnn.Engine([file], solver="never")
    file.unlink()
    copy = pickle.loads(pickle.dumps(engine))
    european = PUT | dict(exercise="european")
    assert copy.greeks(**european) == engine.greeks(**european) != bsnn.greeks(**european)
    with pytest.raises(bsnn.QueryError, match="forbidden"):
        copy.price(**PUT | dict(vol=3))


def test_a_dask_cluster_gets_the_same_numbers(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    import dask_book
    from distributed import Client

    engine = bsnn.Engine([ROOT / "models/european.onnx"], threads=1)
    with Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as client:
        totals = dask_book.revalue(client, engine, partitions=6, rows=5_000)
    assert totals == [dask_book.revalue_partition(index, 5_000, engine) for index in range(6)]
    assert totals[0] != dask_book.revalue_partition(0, 5_000, bsnn.Engine())


def test_outputs_are_given_by_name():
    found = bsnn.evaluate(["rho", "by_variance"], **PUT | dict(strike=[40, 41]))
    assert found["rho"][0] == bsnn.greeks(**PUT).rho and np.isnan(found["by_variance"]).all()
    assert (
        list(found) == ["rho", "by_variance", "method", "status"]
        and found["method"][1] == "network"
    )
    with pytest.raises(ValueError, match="not one of the outputs price"):
        bsnn.evaluate(["speed"], **PUT)


def test_futures_shares_and_indian_types_are_priced():
    call = dict(type="CE", exercise="e", spot=49, strike=50, expiry=0.3846, rate=0.05, vol=0.2)
    assert bsnn.greeks(**call, future=True).rho == pytest.approx(-0.747, abs=1e-3)
    assert list(bsnn.greeks(**call, future=pl.Series([False, True])).rho > 0) == [True, False]
    assert bsnn.greeks(**call | dict(type="stock", strike=None))[:7] == (49, 1, 0, 0, 0, 0, 0)


def test_a_keyword_that_is_missing_or_unknown_is_a_type_error():
    with pytest.raises(TypeError, match="price"):
        bsnn.price(**PUT, price=1)
    with pytest.raises(TypeError, match="rate"):
        bsnn.price(**{name: value for name, value in PUT.items() if name != "rate"})


def test_a_policys_refusal_gives_the_range():
    with pytest.raises(bsnn.QueryError, match="which is 0 to 2; horizon is 9"):
        bsnn.allocate(utility="log", wealth=1, horizon=9, drift=0.04, vol=0.2, rate=0)
