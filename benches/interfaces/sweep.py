"""Times every call through every interface, at several batch sizes, on freshly drawn rows.

Usage: python benches/interfaces/sweep.py [FEATURE...], with the package and Polars installed. It
builds what else it needs, and prints a Markdown table of nanoseconds a row.

The native programs read a table of doubles, 15 to a row: a book's columns in the order drawn here,
with words as their codes in bsnn.h. An option's last is the amount of each of four even dividends.
A leg has its quantity in the place of the price, and SABR its parameters in that of Heston's.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import bsnn
import numpy as np
import polars as pl

ROOT = Path(__file__).parents[2]
RELEASE = ROOT / "target/release"
CODES = {"call": 1, "put": 2, "european": 1, "american": 2, "exponential": 3}
DIVIDEND_DATES = (0.2, 0.4, 0.6, 0.8)
RANDOM = np.random.default_rng()
SABR = ROOT / "models/sabr.onnx"
SABR_BOX = {"alpha": (0.2, 0.5), "beta": (0.3, 1.0), "nu": (0.1, 1.0), "rho": (-0.8, 0.3)}
ONE_THREAD = bsnn.Engine([SABR], threads=1)
# The native programs have these too.
OUTPUTS = ["price", "delta", "gamma"]
TRADING = {"cost": 0.001, "risk_aversion": 0.001, "rebalance": 0.004}
MARKET: dict[str, Any] = {"spot": 100.0, "rate": 0.04, "dividend_yield": 0.01}


def uniform(count: int, **ranges: tuple[float, float]) -> dict[str, Any]:
    return {name: RANDOM.uniform(*ends, count).round(5) for name, ends in ranges.items()}


def options(exercise: str, heston: bool = False, dividend: float = 0) -> Callable[[int], Any]:
    def draw(count: int) -> dict[str, Any]:
        book = {
            "type": RANDOM.choice(["call", "put"], count),
            "exercise": np.full(count, exercise),
            **uniform(count, spot=(90, 110), strike=(90, 110), expiry=(0.1, 1.5)),
            **uniform(count, rate=(0.001, 0.06), dividend_yield=(0.001, 0.05)),
            **uniform(count, vol=(0, 0) if heston else (0.15, 0.6)),
            **uniform(count, variance=(0.04, 0.3), mean_reversion=(1, 4)),
            **uniform(count, long_variance=(0.04, 0.3), vol_of_vol=(0.2, 0.8)),
            **uniform(count, correlation=(-0.7, 0)),
        }
        book |= {"price": np.zeros(count), "dividend": np.full(count, dividend)}
        if not heston:
            # The price to invert gets a few cents, to stay above that of exercising now.
            book["price"] = (bsnn.price(**keywords("price", book)) + 0.05).round(2)
        return book

    return draw


def learned_americans(count: int) -> dict[str, Any]:
    """Under Heston, less the few that take the solver's milliseconds."""
    book = options("american", heston=True)(2 * count + 20)
    statuses = bsnn.Engine(solver="never").price(**keywords("price", book), errors="nan").status
    return {name: column[statuses == 0][:count] for name, column in book.items()}


def chain(count: int) -> dict[str, Any]:
    shared = {name: np.full(count, value) for name, value in MARKET.items()}
    return dict(options("american")(count)) | shared


def legs(count: int) -> dict[str, Any]:
    return chain(count) | {"price": RANDOM.choice([-1.0, 1.0], count)}


def sabr(count: int) -> dict[str, Any]:
    book = dict(options("european", heston=True)(count))
    parameters = zip(bsnn.Heston._fields, uniform(count, **SABR_BOX).values(), strict=False)
    return book | uniform(count, spot=(0.95, 1.05), strike=(0.95, 1.05)) | dict(parameters)


def hedgers(count: int) -> dict[str, Any]:
    return {
        "type": RANDOM.choice(["call", "put"], count),
        **uniform(count, spot=(80, 120), strike=(90, 110), expiry=(0.05, 0.9), vol=(0.1, 0.5)),
        **uniform(count, rate=(0, 0.06), cost=(0.0002, 0.005), risk_aversion=(0.02, 0.2)),
        **uniform(count, rebalance=(0.004, 0.02)),
        "quantity": RANDOM.choice([-1.0, 1.0], count),
        **uniform(count, position=(-1, 1)),
    }


def investors(count: int) -> dict[str, Any]:
    return {
        "utility": np.full(count, "exponential"),
        **uniform(count, risk_aversion=(0.01, 0.03), wealth=(50, 150), horizon=(0.1, 2)),
        **uniform(count, drift=(0, 0.15), vol=(0.1, 0.5), rate=(0, 0.06)),
    }


class Feature(NamedTuple):
    call: str
    draw: Callable[[int], dict[str, Any]]
    # `bsnn price` always gives the Greeks.
    command: list[str]
    most_rows: int = 1_000_000


FEATURES = {
    "european": Feature("price", options("european"), []),
    "european_greeks": Feature("greeks", options("european"), ["price"]),
    "european_vol": Feature("implied_vol", options("european"), ["implied-vol"]),
    "american": Feature("price", options("american"), []),
    "american_greeks": Feature("greeks", options("american"), ["price"]),
    "american_vol": Feature("implied_vol", options("american"), ["implied-vol"]),
    "dividends": Feature("price", options("american", dividend=1), [], 10_000),
    "dividends_greeks": Feature("greeks", options("american", dividend=1), ["price"], 10_000),
    "dividends_vol": Feature(
        "implied_vol", options("american", dividend=1), ["implied-vol"], 10_000
    ),
    "heston": Feature("price", options("european", heston=True), []),
    "heston_greeks": Feature("greeks", options("european", heston=True), ["price"]),
    "heston_sensitivities": Feature("heston_sensitivities", options("european", heston=True), []),
    "heston_american": Feature("price", learned_americans, []),
    "heston_american_greeks": Feature("greeks", learned_americans, ["price"]),
    "chain": Feature("evaluate", chain, ["price"]),
    "own_model": Feature("own_price", sabr, ["price", "--model", str(SABR)]),
    "hedge_book": Feature("hedge_book", legs, ["hedge-book"], 100_000),
    "hedge": Feature("hedge", hedgers, ["hedge"]),
    "allocate": Feature("allocate", investors, ["allocate"]),
}


def keywords(call: str, book: dict[str, Any]) -> dict[str, Any]:
    """The columns that a call takes."""
    if "dividend" not in book:
        return book
    if call == "own_price":
        parameters = zip(SABR_BOX, bsnn.Heston._fields, strict=False)
        return dict(list(book.items())[:7]) | {name: book[place] for name, place in parameters}
    unused = {"dividend", "vol" if call == "implied_vol" else "price"}
    unused |= set(bsnn.Heston._fields) if book["vol"].any() else {"vol"}
    taken = {name: column for name, column in book.items() if name not in unused}
    if book["dividend"].any():
        rows = zip(book["expiry"].tolist(), book["dividend"].tolist(), strict=True)
        taken["dividends"] = [[(end * at, paid) for at in DIVIDEND_DATES] for end, paid in rows]
    return taken | {"quantity": book["price"]} if call == "hedge_book" else taken


def in_python(call: str, inputs: dict[str, Any]) -> Callable[[], object]:
    """A call, ready to make. What its rows share is given once."""
    if call == "own_price":
        parameters = {name: inputs.pop(name) for name in SABR_BOX}
        return partial(ONE_THREAD.price, **inputs, parameters=parameters)
    if call == "evaluate":
        return partial(ONE_THREAD.evaluate, OUTPUTS, **(inputs | MARKET))
    shared = MARKET | TRADING if call == "hedge_book" else {}
    return partial(getattr(ONE_THREAD, call), **(inputs | shared))


def best_nanoseconds(work: Callable[[], object]) -> float:
    times: list[int] = []
    while sum(times) < 3e8:
        start = time.perf_counter_ns()
        work()
        times.append(time.perf_counter_ns() - start)
    return min(times)


def output(*command: object) -> str:
    return subprocess.check_output([str(word) for word in command], cwd=ROOT, text=True)


def time_python(call: str, book: dict[str, Any], size: int, count: int) -> float:
    def part(column: Any, first: int) -> Any:
        if size > 1:
            return column[first : first + size]
        return column[first] if isinstance(column, list) else column[first].item()

    columns = keywords(call, book)
    calls = [
        in_python(call, {name: part(column, first) for name, column in columns.items()})
        for first in range(0, count, size)
    ]
    return best_nanoseconds(lambda: [ready() for ready in calls]) / count


def time_command(feature: Feature, book: dict[str, Any], size: int, file: Path) -> float:
    columns = {name: column[:size] for name, column in keywords(feature.call, book).items()}
    if "dividends" in columns:
        cells = columns["dividends"]
        columns["dividends"] = [" ".join(f"{at}:{paid}" for at, paid in row) for row in cells]
    shared = TRADING | {"book": 1, "position": 0} if feature.call == "hedge_book" else {}
    pl.DataFrame(columns).with_columns(**shared).write_csv(file)
    command = [str(word) for word in (RELEASE / "bsnn", *feature.command, file)]
    return (
        best_nanoseconds(lambda: subprocess.check_call(command, stdout=subprocess.DEVNULL)) / size
    )


def time_all(feature: Feature, size: int, ordered: bool, folder: Path) -> list[float]:
    # Small calls take turns through many rows, so that the processor cannot learn them.
    count = size * max(1, min(feature.most_rows, 7_000) // size)
    book = feature.draw(count)
    table = np.zeros((count, 15))
    for place, column in enumerate(book.values()):
        is_word = column.dtype.kind == "U"
        table[:, place] = pl.Series(column).replace_strict(CODES) if is_word else column
    if ordered:
        order = np.lexsort((table[:, 2], table[:, 0], np.arange(count) // size))
        book, table = {name: column[order] for name, column in book.items()}, table[order]
    table.tofile(folder / "table")
    programs = (folder / "native", ROOT / "target/debug/interfaces")
    native = " ".join(output(program, feature.call, size, folder / "table") for program in programs)
    times = [*map(float, native.split()), time_python(feature.call, book, size, count)]
    if feature.command:
        times.append(time_command(feature, book, size, folder / "book.csv"))
    return times


def build(folder: Path) -> None:
    output("cargo", "build", "--release")
    output("cargo", "build", "--workspace", "--exclude", "bsnn-python", "--bin", "interfaces")
    output(
        *("c++", "-std=c++17", "-O2", "-Iinclude", "-Ibindings/cpp", "-o", folder / "native"),
        *("benches/interfaces/native.cpp", f"-L{RELEASE}", "-lbsnn", f"-Wl,-rpath,{RELEASE}"),
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        build(folder)
        first_engine = min(float(output(folder / "native")) for _ in range(5))
        model = bsnn.shipped_model("heston_american")
        loading = best_nanoseconds(lambda: bsnn.Engine([model]))
        print(f"first engine {first_engine / 1e6:.1f} ms, largest model {loading / 1e6:.1f} ms\n")
        print("| feature | rows | C | C++ | Rust | Python | command |\n" + "|---" * 7 + "|")
        for label in sys.argv[1:] or FEATURES:
            most = FEATURES[label].most_rows
            runs = [(size, False) for size in (1, 7, 1_000, 1_000_000) if size <= most]
            for size, ordered in [*runs, (most, True)]:
                times = time_all(FEATURES[label], size, ordered, folder)
                cells = [f"{value:,.0f}" for value in times] + [""] * (5 - len(times))
                rows = f"{size:,}{', sorted' if ordered else ''}"
                print("| " + " | ".join([label, rows, *cells]) + " |", flush=True)


if __name__ == "__main__":
    main()
