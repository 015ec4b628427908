"""Times American prices through Python and the command, at several batch sizes.

Usage: python benches/interfaces.py, after `cargo build --release` and installing the package. The C
batch is called through ctypes on the same rows, in the same run.
"""

import ctypes
import functools
import subprocess
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import bsnn
import numpy as np

RELEASE = Path(__file__).parents[1] / "target/release"
NUMBERS = ("spot", "strike", "expiry", "rate", "dividend_yield", "vol")


def draw(count: int) -> dict[str, Any]:
    random = np.random.default_rng()
    ranges = [(70, 130), (90, 110), (0.02, 2), (0.001, 0.08), (0.001, 0.05), (0.1, 0.6)]
    numbers = {
        name: random.uniform(*ends, count).round(4)
        for name, ends in zip(NUMBERS, ranges, strict=True)
    }
    return {"type": random.choice(["call", "put"], count), "exercise": "american", **numbers}


def best_seconds(work: Callable[[], object]) -> float:
    timer = timeit.Timer(work)
    number = max(1, int(0.02 / timer.timeit(1)))
    return min(timer.repeat(5, number)) / number


def c_batch(book: dict[str, Any]) -> Callable[[], object]:
    library, engine, count = (
        ctypes.CDLL(str(RELEASE / "libbsnn.so")),
        ctypes.c_void_p(),
        len(book["spot"]),
    )
    library.bsnn_engine_new(ctypes.byref(engine))
    options, markets, prices = np.zeros((count, 6)), np.zeros((count, 10)), np.zeros(count)
    options.view(np.uint32)[:, 0], options.view(np.uint32)[:, 1] = (
        np.where(book["type"] == "call", 1, 2),
        2,
    )
    options[:, 1], options[:, 2] = book["strike"], book["expiry"]
    markets[:, :4] = np.column_stack(
        [book[name] for name in ("spot", "rate", "dividend_yield", "vol")]
    )
    arrays = [array.ctypes.data_as(ctypes.c_void_p) for array in (options, markets, prices)]
    return functools.partial(
        library.bsnn_price_batch, engine, ctypes.c_size_t(count), *arrays, None
    )


def time_command(rows: int) -> None:
    book = draw(100_000)
    lines = "".join(
        ",".join(map(str, row)) + "\n"
        for row in zip(book["type"], *(book[name] for name in NUMBERS), strict=True)
    )
    with tempfile.NamedTemporaryFile("w") as file:
        file.writelines([",".join(("type", *NUMBERS)) + "\n"] + [lines] * (rows // 100_000))
        file.flush()
        command = [
            "/usr/bin/time",
            "-f",
            "%M",
            str(RELEASE / "bsnn"),
            "price",
            file.name,
            "--exercise",
            "american",
        ]
        start = timeit.default_timer()
        peak = subprocess.run(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True
        ).stderr
        seconds = timeit.default_timer() - start
    print(
        f"bsnn price, all Greeks: {rows / seconds:,.0f} rows a second on {rows:,} rows, in {int(peak) / 1024:.0f} MB"
    )


def main() -> None:
    engine = bsnn.Engine(threads=1)
    scalar = best_seconds(
        lambda: bsnn.price(
            type="put", exercise="american", spot=36.0, strike=40.0, expiry=1.0, rate=0.06, vol=0.2
        )
    )
    print(
        f"one scalar call: {1e9 * scalar:.0f} ns\n{'rows':>9} {'C':>9} {'C, sorted':>9} {'Python':>9} {'all cores':>9}   (ns a row)"
    )
    for count in (1, 7, 1_000, 1_000_000):
        book = draw(count)
        order = np.lexsort((book["spot"] / book["strike"], book["type"]))
        calls = (
            c_batch(book),
            c_batch({name: np.broadcast_to(book[name], count)[order] for name in book}),
            functools.partial(engine.price, **book),
            functools.partial(bsnn.price, **book),
        )
        print(f"{count:>9}", *(f"{1e9 * best_seconds(call) / count:>9.0f}" for call in calls))
    time_command(10_000_000)


if __name__ == "__main__":
    main()
