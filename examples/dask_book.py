"""Revalues a book on a Dask cluster, one partition at a time, so that no process holds it all.

Usage: python dask_book.py [SCHEDULER_ADDRESS]. With no address it starts a local cluster.
"""

import sys
from typing import Any

import bsnn
import numpy as np
from distributed import Client


def load_partition(index: int, rows: int) -> dict[str, Any]:
    """Stands in for reading one file of a book."""
    random = np.random.default_rng(index)
    return {
        "type": random.choice(["call", "put"], rows),
        "exercise": random.choice(["european", "american"], rows),
        "spot": random.uniform(70, 130, rows),
        "strike": 100.0,
        "expiry": random.uniform(0.02, 2, rows),
        "rate": 0.04,
        "dividend_yield": 0.01,
        "vol": random.uniform(0.1, 0.6, rows),
    }


def revalue_partition(index: int, rows: int, engine: bsnn.Engine) -> tuple[float, float]:
    """The partition's value and delta."""
    greeks = engine.greeks(**load_partition(index, rows))
    return float(greeks.price.sum()), float(greeks.delta.sum())


def revalue(
    client: Any, engine: bsnn.Engine, partitions: int, rows: int
) -> list[tuple[float, float]]:
    """Each partition's totals. The engine travels to each worker once, with its loaded models."""
    shared = client.scatter(engine, broadcast=True)
    return list(
        client.gather(client.map(revalue_partition, range(partitions), rows=rows, engine=shared))
    )


if __name__ == "__main__":
    with Client(*sys.argv[1:2]) as client:
        # Dask already has a task on each core.
        totals = revalue(client, bsnn.Engine(threads=1), partitions=100, rows=1_000_000)
    print("value {:,.2f}, delta {:,.2f}".format(*np.sum(totals, axis=0)))
