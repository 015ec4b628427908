"""Races the Python package against qox and fastvol, on one thread and fresh American puts.

Usage: OMP_NUM_THREADS=1 python benches/interfaces/python_peers.py, with all three and Polars
installed. Errors are shares of max(spot, strike), against bsnn's solver.
"""

import functools
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

import bsnn
import fastvol
import numpy as np
import qox
import torch
from sweep import best_nanoseconds, keywords, options

ROWS = 2_000


def by_qox(book: dict[str, Any], nodes: int, steps: int) -> Callable[[], Any]:
    now, days = datetime(2027, 1, 4, tzinfo=UTC), qox.DayCountConvention.ACT_365_FIXED
    grid = qox.FdmConfig(time_steps=steps, grid_nodes=nodes)
    config = qox.Config().add_policy(qox.InstrumentPolicy().american().fdm(grid))

    def valuation(row: int) -> Any:
        market = qox.OptionMarketFrame(
            book["spot"][row],
            qox.RateCurve.continuous(book["rate"][row], days),
            qox.VolSurface.flat(book["vol"][row], days),
            borrow_curve=qox.RateCurve.continuous(book["dividend_yield"][row], days),
        )
        option = qox.VanillaOption(
            book["strike"][row],
            now + timedelta(days=365 * book["expiry"][row]),
            qox.OptionType.Put,
            qox.ExerciseStyle.American,
        )
        return option.valuation().market(market).at(now).config(config)

    valuations = [valuation(row) for row in range(ROWS)]
    return lambda: [valuation.compute().price for valuation in valuations]


def main() -> None:
    book = keywords("price", options("american")(ROWS))
    # qox does not exercise a call early for a yield, which it takes as a cost of borrowing.
    book["type"][:] = "put"
    truth = bsnn.Engine(solver="always").price(**book)
    columns = [book["spot"], book["strike"], book["type"] == "call"]
    columns += [book[name] for name in ("expiry", "vol", "rate", "dividend_yield")]
    columns = [torch.from_numpy(column) for column in columns]
    contestants: dict[str, Callable[[], Any]] = {
        "bsnn": functools.partial(bsnn.Engine(threads=1).price, **book),
        "qox, 100 nodes x 10 steps": by_qox(book, 100, 10),
        "qox, 500 nodes x 50 steps": by_qox(book, 500, 50),
        "fastvol, binomial tree of 512 steps": lambda: fastvol.american.bopm.price(*columns),
        "fastvol, network": lambda: fastvol.american.neural.price(*columns),
    }
    print(f"{'':<36} {'ns a row':>9} {'rms':>9} {'max':>9}")
    for name, price in contestants.items():
        errors = (np.ravel(price()) - truth) / np.maximum(book["spot"], book["strike"])
        rms, worst = np.sqrt(np.mean(errors**2)), np.max(np.abs(errors))
        print(f"{name:<36} {best_nanoseconds(price) / ROWS:>9.0f} {rms:>9.1e} {worst:>9.1e}")


if __name__ == "__main__":
    main()
