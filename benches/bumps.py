"""Measures the Greeks that a risk engine gets by bumping and repricing.

Usage: python benches/bumps.py, after installing the package. It prints the 99th percentile of the
scaled error of central differences, against the solvers' own Greeks. A spot's bump is a share of
it; a vol's is added to it.
"""

from typing import Any

import bsnn
import numpy as np

BUMPS = (1e-2, 1e-3, 1e-4)
RANDOM = np.random.default_rng(1)
Book = dict[str, Any]


def contracts(count: int, exercise: str) -> Book:
    return {
        "type": RANDOM.choice(["call", "put"], count),
        "exercise": exercise,
        "strike": 100.0,
        "expiry": RANDOM.uniform(0.3, 1.7, count) ** 2,
        "rate": RANDOM.uniform(0, 0.1, count),
        "dividend_yield": RANDOM.uniform(0, 0.1, count),
    }


def black_scholes(count: int, vol: float | None = None) -> Book:
    book = contracts(count, "american")
    book["vol"] = RANDOM.uniform(0.1, 0.8, count) if vol is None else np.full(count, vol)
    return {**book, "spot": 100 * np.exp(RANDOM.uniform(-2, 2, count) * deviation(book))}


def heston(count: int, exercise: str, vol: float | None = None, distance: float = 0) -> Book:
    """With a `distance`, the spot is that many deviations to either side of the strike."""
    book = contracts(count, exercise) | {
        "variance": RANDOM.uniform(0.12, 0.68, count) ** 2 if vol is None else vol**2,
        "mean_reversion": RANDOM.uniform(0.2, 5, count),
        "long_variance": RANDOM.uniform(0.1, 0.6, count) ** 2,
        "vol_of_vol": RANDOM.uniform(0.1, 1, count),
        "correlation": RANDOM.uniform(-0.95, 0.3, count),
    }
    away = RANDOM.uniform(-2, 2, count)
    away = np.sign(away) * distance if distance else away
    return {**book, "spot": 100 * np.exp(away * deviation(book))}


def deviation(book: Book) -> Any:
    if "vol" in book:
        return book["vol"] * np.sqrt(book["expiry"])
    lasting = -np.expm1(-book["mean_reversion"] * book["expiry"]) / book["mean_reversion"]
    excess = book["variance"] - book["long_variance"]
    return np.sqrt(book["long_variance"] * book["expiry"] + excess * lasting)


def errors(book: Book, truth: bsnn.Greeks, bump: float) -> list[float]:
    spot, step = book["spot"], bump * book["spot"]
    below, here, above = (bsnn.price(**book | {"spot": spot + by * step}) for by in (-1, 0, 1))
    name, power = ("vol", 1) if "vol" in book else ("variance", 2)
    calmer, wilder = (
        bsnn.price(**book | {name: (book[name] ** (1 / power) + by) ** power})
        for by in (-bump, bump)
    )
    scaled = (
        (above - below) / (2 * step) - truth.delta,
        ((above - 2 * here + below) / step**2 - truth.gamma) * spot * deviation(book),
        ((wilder - calmer) / (2 * bump) - truth.vega) / np.maximum(spot, book["strike"]),
    )
    return [float(np.quantile(np.abs(error), 0.99)) for error in scaled]


def main() -> None:
    books = {
        "American": black_scholes(5000),
        "American, vol on the box's edge": black_scholes(5000, vol=1.5),
        "American, cash dividends": black_scholes(1000) | {"dividends": [(0.05, 1), (0.3, 1)]},
        "Heston European": heston(5000, "european"),
        "Heston European, in the handover": heston(5000, "european", distance=14.5),
        "Heston American": heston(300, "american"),
        "Heston American, vol on the edge": heston(200, "american", vol=0.7),
        "Heston American, in the handover": heston(200, "american", distance=4.75),
    }
    print("| delta, gamma, vega |", " | ".join(f"{1e4 * bump:g} bp" for bump in BUMPS), "|")
    for name, book in books.items():
        truth = bsnn.Engine(solver="always").greeks(**book)
        cells = (", ".join(f"{error:.0e}" for error in errors(book, truth, bump)) for bump in BUMPS)
        print(f"| {name} |", " | ".join(cells).replace("e-0", "e-"), "|", flush=True)


if __name__ == "__main__":
    main()
