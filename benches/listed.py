"""Prices a universe of listed options with their Greeks, and inverts the prices, through C, Python and the command.

Usage: python benches/listed.py [OPTIONS], after `cargo build --release` and with the Python package installed.
"""

import ctypes
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import bsnn
import numpy as np
from numpy.typing import NDArray

RELEASE = Path(__file__).resolve().parents[1] / "target/release"
CHAIN = 200
DAYS = np.array([3, 10, 17, 24, 31, 45, 73, 101, 136, 164, 255, 346, 381, 710])
LISTS = ["dividends", "rate_curve", "yield_curve", "vol_curve"]
RATES = [(0.08, 0.043), (0.25, 0.0425), (0.5, 0.041), (1.0, 0.039), (2.0, 0.037), (3.0, 0.0365)]
Pairs = list[tuple[float, float]]
Book = dict[str, Any]


def market(random: np.random.Generator, spot: float) -> dict[str, Pairs]:
    """Half the names pay dividends, one in thirty is hard to borrow, and all report earnings."""
    quarters = np.arange(8) * 91
    amount = round(spot * random.uniform(0.001, 0.012), 2)
    days = random.integers(1, 91) + quarters[: 8 * random.integers(2)]
    borrow = random.uniform(0.02, 0.5) if random.random() < 1 / 30 else random.uniform(0, 0.004)
    jump = random.uniform(0.01, 0.08)
    times = np.add.outer(random.integers(1, 91) + quarters, [0, 1]).ravel() / 365
    vols = 0.3 * np.sqrt(1 + jump * (np.arange(1, 17) // 2) / times)
    lists = [
        [(day / 365, amount) for day in days],
        RATES,
        [(0.1, borrow), (1.0, 0.7 * borrow)],
        [*zip(times, vols, strict=True), (3.0, vols[-1])],
    ]
    return {
        name: [(round(float(when), 6), round(float(value), 6)) for when, value in pairs]
        for name, pairs in zip(LISTS, lists, strict=True)
    }


def draw(count: int) -> Book:
    """Chains of 200 Americans, at 14 expiries from three days to two years."""
    random, names = np.random.default_rng(), count // CHAIN
    spots = np.round(np.exp(random.uniform(2, 6.5, names)), 2)
    markets = [market(random, spot) for spot in spots]
    spot, expiry = np.repeat(spots, CHAIN), np.round(random.choice(DAYS, count) / 365, 6)
    vol = np.repeat(np.exp(random.uniform(-1.9, 0, names)), CHAIN) * random.uniform(0.9, 1.2, count)
    strike = spot * np.exp(random.uniform(-2.5, 2.5, count) * np.minimum(vol * expiry**0.5, 0.5))
    return dict(
        type=random.choice(["call", "put"], count),
        spot=spot,
        strike=np.round(strike, 2),
        expiry=expiry,
        vol=np.round(vol, 4),
        **{name: [lists[name] for lists in markets for _ in range(CHAIN)] for name in LISTS},
    )


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def through_python(book: Book, prices: NDArray[np.float64], cores: int) -> list[float]:
    engine = bsnn.Engine(threads=cores)
    terms: Book = dict(book, exercise="american", errors="nan")
    quotes: Book = dict(terms, price=prices)
    del quotes["vol"]
    return [seconds(lambda: engine.greeks(**terms)), seconds(lambda: engine.implied_vol(**quotes))]


def through_c(book: Book, prices: NDArray[np.float64], cores: int) -> list[float]:
    """The structs of bsnn.h are filled word by word, and each thread makes batch calls."""
    library, engine = ctypes.CDLL(str(RELEASE / "libbsnn.so")), ctypes.c_void_p()
    library.bsnn_engine_new(ctypes.byref(engine))
    count = len(prices)
    options, markets = np.zeros((count, 6)), np.zeros((count, 10))
    options.view(np.uint32)[:, 0] = np.where(book["type"] == "call", 1, 2)
    options.view(np.uint32)[:, 1] = 2
    options[:, 1], options[:, 2] = book["strike"], book["expiry"]
    markets[:, 0], markets[:, 3] = book["spot"], book["vol"]
    lists = [[np.array(book[name][row]) for name in LISTS] for row in range(0, count, CHAIN)]
    spans = np.array([[(one.ctypes.data, len(one)) for one in four] for four in lists], np.uint64)
    curves = np.zeros((len(lists), 16), np.uint64)
    curves[:, :6] = spans[:, 1:].reshape(-1, 6)
    markets.view(np.uint64)[:, 5:7] = np.repeat(spans[:, 0], CHAIN, axis=0)
    markets.view(np.uint64)[:, 8] = np.repeat([row.ctypes.data for row in curves], CHAIN)

    def timed(function: Any, *arrays: NDArray[np.float64]) -> float:
        def call(first: int) -> None:
            rows = [ctypes.c_void_p(array[first:].ctypes.data) for array in arrays]
            function(engine, ctypes.c_size_t(min(2000, count - first)), *rows, None)

        with ThreadPoolExecutor(cores) as pool:
            return seconds(lambda: list(pool.map(call, range(0, count, 2000))))

    quotes = np.empty((count, 8))
    times = [
        timed(library.bsnn_greeks_batch, options, markets, quotes),
        timed(library.bsnn_implied_vol_batch, options, markets, prices, np.empty(count)),
    ]
    assert np.array_equal(quotes[:, 0], prices), "C and Python must agree to the bit"
    return times


def through_the_command(book: Book, prices: NDArray[np.float64], cores: int) -> list[float]:
    with tempfile.NamedTemporaryFile("w", suffix=".csv") as file:
        columns = [name for name in book if name not in LISTS]
        print(*columns, "price", *LISTS, sep=",", file=file)
        for first in range(0, len(prices), CHAIN):
            lists = [" ".join(f"{a}:{b}" for a, b in book[name][first]) for name in LISTS]
            values = [*(book[name] for name in columns), prices]
            for row in zip(*(one[first : first + CHAIN].tolist() for one in values), strict=True):
                print(*row, *lists, sep=",", file=file)
        file.flush()

        def run(command: str) -> None:
            cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
            words = [str(RELEASE / "bsnn"), command, file.name, "--exercise", "american"]
            ended = subprocess.run(
                ["taskset", "-c", cpus, *words], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
            )
            # A price at its exercise value has no implied vol, which makes the status 1.
            assert ended.returncode in (0, 1), ended.stderr

        return [seconds(lambda: run("price")), seconds(lambda: run("implied-vol"))]


def main() -> None:
    book = draw(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
    quotes = bsnn.evaluate(["price"], **book, exercise="american")
    prices = np.asarray(quotes["price"])
    methods = zip(*np.unique(quotes["method"], return_counts=True), strict=True)
    print(f"{len(prices)} options:", *(f"{n / len(prices):.0%} {name}" for name, n in methods))
    print(f"{'seconds':20} cores  Greeks    vols")
    for interface in (through_c, through_python, through_the_command):
        for cores in sorted({1, len(os.sched_getaffinity(0))}):
            greeks, vols = interface(book, prices, cores)
            print(f"{interface.__name__:20} {cores:5} {greeks:7.2f} {vols:7.2f}", flush=True)


if __name__ == "__main__":
    main()
