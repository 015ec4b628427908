"""Measures a desk's jobs on drawn inputs, through the command.

Usage: python benches/desk.py [forwards|risk|calibration|books]..., with Polars installed and
`bsnn` on the path.
"""

import io
import subprocess
import sys
import time
from typing import Any

import numpy as np
import polars as pl

RANDOM = np.random.default_rng(1)


def bsnn(words: str, table: pl.DataFrame) -> tuple[pl.DataFrame, float]:
    """A command's output for a table, and the best of three times in seconds."""
    text, times = table.write_csv(), list[float]()
    while len(times) < 3 and sum(times) < 3:
        start = time.perf_counter()
        run = subprocess.run(["bsnn", *words.split()], input=text, capture_output=True, text=True)
        times.append(time.perf_counter() - start)
    if run.returncode == 2:
        sys.exit(run.stderr)
    return pl.read_csv(io.StringIO(run.stdout), infer_schema_length=None), min(times)


def quarterly(amount: float) -> str:
    first = RANDOM.uniform(0.01, 0.25)
    return " ".join(f"{first + quarter / 4:.4f}:{amount:.2f}" for quarter in range(9) if amount)


def forwards() -> None:
    """American chains at a borrow of 0 to 25%, quoted in cents."""
    rows: list[dict[str, Any]] = []
    for name in range(200):
        spot, vol, borrow = RANDOM.uniform([20, 0.15, 0], [300, 0.8, 0.25])
        market = dict(
            underlying=f"U{name}",
            spot=spot,
            rate=0.04,
            exercise="american",
            dividends=quarterly(name % 2 * 0.005 * spot),
        )
        for expiry in (0.02, 0.1, 0.3, 0.7, 1.5):
            for x in np.linspace(-1.5, 1.5, 15):
                terms = dict(
                    strike=round(spot * np.exp(x * vol * expiry**0.5), 1),
                    expiry=expiry,
                    vol=vol * (1 - 0.1 * x),
                    dividend_yield=borrow,
                )
                rows += [market | terms | dict(type=kind) for kind in ("call", "put")]
    priced, _ = bsnn("price - --greeks none", pl.DataFrame(rows))
    half = 0.01 + 0.005 * pl.col("price")
    quotes = priced.with_columns(
        bid=((pl.col("price") - half) * 100).floor().clip(0) / 100,
        ask=((pl.col("price") + half) * 100).ceil() / 100,
    )
    found, _ = bsnn(
        "forwards -", quotes.drop("price", "vol", "dividend_yield", "method", "status", "detail")
    )
    # A call with no strike is worth the discounted forward.
    each = priced.unique(["underlying", "expiry"]).with_columns(
        type=pl.lit("call"), exercise=pl.lit("european"), strike=0, vol=0
    )
    true = bsnn("price - --greeks none", each.drop("price", "method", "status", "detail"))[0].join(
        found, on=["underlying", "expiry"]
    )
    ratios = true["forward"] / (true["price"] * (0.04 * true["expiry"]).exp())
    errors = 1e4 * np.abs(ratios.to_numpy() - 1)
    print(
        f"forwards: {len(errors)} expiries, error median {np.median(errors):.2f} bp, worst {errors.max():.2f} bp"
    )


def legs(count: int, longest: float, spot: float) -> pl.DataFrame:
    expiry, vol = (
        RANDOM.uniform(0.15 * longest**0.5, longest**0.5, count) ** 2,
        RANDOM.uniform(0.15, 0.6),
    )
    return pl.DataFrame(
        {
            "type": RANDOM.choice(["call", "put"], count),
            "exercise": "american",
            "spot": spot,
            "strike": (spot * np.exp(vol * expiry**0.5 * RANDOM.normal(size=count))).round(1),
            "expiry": expiry,
            "vol": vol * RANDOM.uniform(0.95, 1.05, count),
            "quantity": 100 * RANDOM.integers(1, 20, count) * RANDOM.choice([-1, 1], count),
        }
    )


def risk() -> None:
    """Ten thousand Americans on curves, half of them with dividends, on the default grid of 21 by 5."""
    curve = pl.lit("0.1:0.043 0.5:0.041 1:0.039 2:0.037")
    books = [
        legs(50, 2, 100).with_columns(
            underlying=pl.lit(f"U{name}"),
            dividends=pl.lit(quarterly(name % 2 * 0.5)),
            rate_curve=curve,
        )
        for name in range(200)
    ]
    print(f"risk: {bsnn('risk -', pl.concat(books))[1]:.2f} s")


def calibration() -> None:
    """Sixty American quotes with cash dividends."""
    rows = [
        dict(type="put" if strike <= 100 else "call", strike=strike, expiry=expiry)
        for expiry in (0.1, 0.25, 0.5, 0.75, 1, 1.5)
        for strike in range(82, 122, 4)
    ]
    chain = pl.DataFrame(rows).with_columns(dividends=pl.lit(quarterly(0.5)))
    market = "--spot 100 --rate 0.04 --exercise american"
    heston = "--variance 0.04 --mean-reversion 2.5 --long-variance 0.06 --vol-of-vol 0.8 --correlation -0.65"
    priced, once = bsnn(f"price - --greeks none {market} {heston}", chain)
    fit, took = bsnn(f"calibrate - {market}", chain.with_columns(price=priced["price"]))
    error = 1e4 * np.sqrt(np.mean(fit["vol_error"].to_numpy() ** 2))
    print(
        f"calibration: {took:.2f} s to {error:.2f} bp; pricing the chain on all cores takes {once:.2f} s"
    )


def books() -> None:
    """Twenty books of Americans with dividends and rates, on simulated paths."""
    for _ in range(20):
        book = legs(int(RANDOM.integers(2, 7)), 0.12, 100).with_columns(
            rate=RANDOM.uniform(0.01, 0.08),
            dividends=pl.lit(f"{RANDOM.uniform(0.01, 0.06):.4f}:{RANDOM.uniform(0.2, 1.5):.2f}"),
        )
        cost, aversion = 10 ** RANDOM.uniform([-4.3, -5.5], [-2.3, -4])
        found, _ = bsnn(
            f"backtest --book - --cost {cost} --risk-aversion {aversion} --rebalance 0.004 --paths 2000",
            book,
        )
        gaps = (found["risk_above_learned"] / found["risk_above_learned_error"]).to_list()
        print(
            f"{len(book)} legs at {1e4 * cost:.1f} bp: the policy beats delta by {gaps[1]:.1f} standard errors, and Whalley-Wilmott by {gaps[2]:.1f}"
        )


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (forwards, risk, calibration, books)}
    for name in sys.argv[1:] or jobs:
        jobs[name]()
