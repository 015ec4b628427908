"""Measures the lattice against itself five times as fine, and searches for its worst price.

Usage: python benches/lattice_errors.py, with the Python package installed.
"""

from typing import Any

import bsnn
import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float64]
GREEKS = ["price", "delta", "gamma", "vega", "theta", "rho", "vanna", "volga"]
FINE = bsnn.Engine(refinement=5)


def markets(points: Points) -> dict[str, Any]:
    """An American for each point of the unit cube. Vol × √expiry is kept under 2."""
    call, strike, root, vol, rate, slope, borrow, first, paid, monthly, earnings, jump = points.T
    expiry = (0.05 + 1.53 * root) ** 2
    vol = np.minimum(0.03 * (2.5 / 0.03) ** vol, 2 / np.sqrt(expiry))
    gap = np.where(monthly > 0.9, 1 / 12, 0.25)[:, None]
    dates = gap * (np.arange(31) + 0.01 + 0.99 * first[:, None])
    amounts = 0.003 * (0.1 / 0.003) ** paid[:, None] * gap
    tenors = np.array([0.08, 0.25, 0.5, 1, 2, 3])
    rates = 0.07 * rate[:, None] + 0.04 * (slope[:, None] - 0.5) * (1 - np.exp(-tenors))
    days = np.add.outer(0.25 * np.arange(11), [0, 1 / 365]).ravel()
    days = days + 0.003 + 0.24 * earnings[:, None]
    vols = np.sqrt(1 + 0.1 * jump[:, None] * (np.arange(1, 23) // 2) / days)

    def pairs(times: Points, values: Points) -> Points:
        return np.stack(np.broadcast_arrays(times, values), axis=-1)

    return dict(
        type=np.where(call > 0.5, "call", "put"),
        exercise="american",
        spot=1.0,
        strike=np.exp(5 * (strike - 0.5) * np.minimum(vol * np.sqrt(expiry), 0.7)),
        expiry=expiry,
        vol=vol,
        dividend_yield=np.where(borrow > 0.9, 5 * (borrow - 0.9), 0.004 * borrow),
        dividends=pairs(dates, amounts),
        rate_curve=pairs(tenors, rates),
        vol_curve=pairs(days, vols),
    )


def errors(points: Points, names: list[str]) -> dict[str, Points]:
    """Scaled as a certificate scales them."""
    terms = markets(points)
    usual, fine = bsnn.evaluate(names, **terms), FINE.evaluate(names, **terms)
    size, vol, root = np.maximum(terms["strike"], 1), terms["vol"], np.sqrt(terms["expiry"])
    scales = dict(delta=1, gamma=vol * root, theta=root / size, vanna=vol, volga=vol / size)
    return {
        name: np.abs(np.asarray(usual[name]) - fine[name]) * scales.get(name, 1 / size)
        for name in names
    }


def main() -> None:
    random = np.random.default_rng()
    points = random.random((5000, 12))
    found = errors(points, GREEKS)
    for name, error in found.items():
        p90, p99 = np.quantile(error, [0.9, 0.99])
        print(f"{name:6} rms {np.mean(error**2) ** 0.5:.1e} p90 {p90:.1e} p99 {p99:.1e}", end=" ")
        print(f"max {error.max():.1e}")
    worst = np.argsort(found["price"])[-100:]
    points, error = points[worst], found["price"][worst]
    for step in np.geomspace(0.1, 0.005, 60):
        trials = np.clip(points + random.normal(0, step, points.shape), 0, 1)
        tried = errors(trials, ["price"])["price"]
        points, error = np.where((tried > error)[:, None], trials, points), np.maximum(tried, error)
    terms = markets(points[[error.argmax()]])
    print(f"searched max {error.max():.1e} at", *(terms[name][0] for name in ("type", "strike")))
    print("expiry", terms["expiry"], "vol", terms["vol"], "dividends", terms["dividends"][0, :2])


if __name__ == "__main__":
    main()
