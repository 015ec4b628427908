"""Finds the largest jump in a price where one method hands over to another.

Usage: python benches/handovers.py, after installing the package. From drawn options it walks each
input far up and far down, and halves the walk until the change of method lies within a
billionth of it. Jumps are shares of max(spot, strike).
"""

from pathlib import Path
from typing import Any

import bsnn
import numpy as np
from bumps import RANDOM, Book, black_scholes, contracts, heston

ENGINE = bsnn.Engine([Path(__file__).parent.parent / "models/sabr.onnx"])
SABR = {"alpha": (0.1, 0.5), "beta": (0.3, 1), "nu": (0.1, 1), "rho": (-0.8, 0.3)}
RATES, CORRELATIONS = (-0.1, 0.5), (-0.99, 0.9)
ENDS = {
    "strike": (1, 1e4),
    "expiry": (1e-5, 10),
    "rate": RATES,
    "dividend_yield": RATES,
    "vol": (0.01, 3),
    "variance": (1e-4, 2),
    "mean_reversion": (0.01, 100),
    "long_variance": (1e-4, 2),
    "vol_of_vol": (0.01, 6),
    "correlation": CORRELATIONS,
    "alpha": (0.05, 0.7),
    "beta": (0.1, 1.1),
    "nu": (0.01, 1.5),
    "rho": CORRELATIONS,
}


def priced(book: Book) -> tuple[Any, Any]:
    """Each row's price and method."""
    inputs = {name: value for name, value in book.items() if name not in SABR}
    own = {name: book[name] for name in SABR if name in book} or None
    found = ENGINE.evaluate(["price"], **inputs, parameters=own, errors="nan")
    return found["price"], np.asarray(found["method"])


def jump(book: Book, name: str, end: float) -> float:
    """The largest jump at a change of method, on the way from each row to `end`."""
    near = np.broadcast_to(book[name], book["spot"].shape)
    far = np.full_like(near, end)
    _, first = priced(book)
    for _ in range(30):
        middle = (near + far) / 2
        same = priced(book | {name: middle})[1] == first
        near, far = np.where(same, middle, near), np.where(same, far, middle)
    (before, _), (after, method) = (priced(book | {name: side}) for side in (near, far))
    size = np.maximum(book["spot"], near if name == "strike" else book["strike"])
    gaps = (np.abs(after - before) / size)[method != first]
    return float(np.nanmax(gaps, initial=0))


def sabr(count: int) -> Book:
    book = contracts(count, "european") | {"strike": 1.0, "rate": 0.02, "dividend_yield": 0.02}
    own = {name: RANDOM.uniform(*ends, count) for name, ends in SABR.items()}
    return book | own | {"spot": RANDOM.uniform(0.8, 1.25, count)}


def main() -> None:
    books = {
        "American": black_scholes(2000),
        "Heston European": heston(2000, "european"),
        "Heston American": heston(12, "american"),
        "SABR": sabr(12),
    }
    for title, book in books.items():
        scale = {"strike": np.max(book["strike"]) / 100}
        jumps = {
            name: max(jump(book, name, end * scale.get(name, 1)) for end in ends)
            for name, ends in ENDS.items()
            if name in book
        }
        print(title, *(f"{name} {gap:.0e}" for name, gap in jumps.items()), sep=", ", flush=True)

    # The least dividend or bend in a curve takes an option from its flat route to the lattice.
    flat = black_scholes(5000)
    for name, trace in {
        "dividends": [(0.05, 1e-9)],
        "rate_curve": [(0.01, 0), (0.05, 1e-9)],
    }.items():
        gaps = np.abs(priced(flat | {name: trace})[0] - priced(flat)[0])
        print(f"a trace of {name}: {np.max(gaps / np.maximum(flat['spot'], flat['strike'])):.0e}")


if __name__ == "__main__":
    main()
