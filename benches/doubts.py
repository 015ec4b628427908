"""Searches an American Heston model for its worst errors, and fits doubts that cover them.

Usage: python benches/doubts.py MODEL [ROUNDS], after installing the package. The model must have
the shipped ranges. Each round solves 2,000 markets at 26 spots, which takes about a minute, and
prints the worst errors that are left. For a model with no doubts it then prints them as TOML.
"""

import json
import sys
from typing import Any, NamedTuple

import bsnn
import numpy as np

Array = Any
RANDOM = np.random.default_rng()
SOLVER = bsnn.Engine(solver="always")
MARKETS = 2_000
# An error's severity is its share of these.
PRICE, RHO = 3e-4, 0.05
# Errors of the first severity draw a doubt towards them, and those of the second must be covered.
NOTABLE, SEVERE = 0.78, 0.89
# Deviations from the exercise boundary, at which each market is measured.
OFFSETS = np.r_[-0.5, -0.3, -0.2, -0.13, -0.08, -0.04, -0.02, 0.002, np.geomspace(0.02, 4, 18)]
# Each doubt's `from_boundary`, `up_to` and `fade`.
SHAPES = [(True, 0.1, 0.15), (True, 0.4, 0.3), (False, -0.95, 0.9)]
SHAPES += [(False, 0.7, 0.5), (False, -0.1, 0.5), (False, 0.3, 0.5)]
RANGES = {
    "expiry": (0.019, 3),
    "rate": (0, 0.1),
    "dividend_yield": (0, 0.1),
    "variance": (0.01, 0.49),
    "mean_reversion": (0.2, 5),
    "long_variance": (0.01, 0.36),
    "vol_of_vol": (0.1, 1),
    "correlation": (-0.95, 0.3),
}


def markets(cube: Array) -> dict[str, Array]:
    """Columns for points of the unit cube, whose last coordinate says call or put."""
    found = {"type": np.where(cube[:, -1:] < 0.5, "put", "call")}
    for share, (name, ends) in zip(cube.T, RANGES.items(), strict=False):
        power = 0.5 if name in ("expiry", "variance", "long_variance") else 1
        values = np.interp(share, [0, 1], np.power(ends, power)) ** (1 / power)
        found[name] = values.clip(*ends)[:, None]
    return found


def factors(cube: Array) -> dict[str, Array]:
    """What a doubt may raise to a power, as docs/conventions.md defines it."""
    m = markets(cube)
    call, decay = m["type"] == "call", m["mean_reversion"] * m["expiry"]
    correlation = np.where(call, -1, 1) * m["correlation"]
    rates = np.array([m["rate"], m["dividend_yield"]])
    earned, forgone = np.where(call, rates[::-1], rates)
    lasting = -np.expm1(-decay) / decay
    return {name: m[name] for name in ("expiry", *bsnn.Heston._fields[:4])} | {
        "earned": earned + 1e-30,
        "forgone": forgone + 0.01,
        "lead": 1 + correlation,
        "lag": 1 - correlation,
        "damping": 1 + decay / 2,
        "mean_variance": m["long_variance"] + (m["variance"] - m["long_variance"]) * lasting,
    }


def logs(cube: Array) -> Array:
    return np.log(np.hstack(list(factors(cube).values())))


def options(cube: Array, distances: Array) -> dict[str, Any]:
    """Americans with strike 1, so many deviations out of the money."""
    m, f = markets(cube), factors(cube)
    away = np.where(m["type"] == "call", -1, 1) * np.sqrt(f["mean_variance"] * f["expiry"])
    return m | {"exercise": "american", "strike": 1.0, "spot": np.exp(away * distances)}


def boundaries(engine: bsnn.Engine, cube: Array) -> Array:
    """The distance of the last spot that is exercised, or -4.3 if there is none."""
    low = np.full((len(cube), 1), -4.0)
    for steps in (np.linspace(0, 4, 81), np.linspace(0, 0.05, 51)):
        rows = options(cube, low + steps)
        payoff = np.where(rows["type"] == "call", 1, -1) * (rows["spot"] - 1)
        exercised = engine.price(**rows, errors="nan").value <= payoff
        low += (exercised * steps).max(axis=1, keepdims=True)
    return np.where(low > -4, low, -4.3)


def shares(distances: Array, boundary: Array) -> Array:
    """The solver's share under each shape of doubt, along a new first axis."""
    found = []
    for from_boundary, up_to, fade in SHAPES:
        depth = (1 - (distances - from_boundary * boundary - up_to) / fade).clip(0, 1)
        found.append(depth**3 * (10 + depth * (6 * depth - 15)) * (distances > boundary - fade))
    return np.array(found)


class Sample(NamedTuple):
    cube: Array
    boundary: Array
    price_errors: Array
    rho_errors: Array

    def severity(self) -> Array:
        return np.maximum(self.price_errors / PRICE, self.rho_errors / RHO)

    def after(self, doubts: Array) -> "Sample":
        """With the errors that are left by doubts, which are rows of powers and a constant."""
        holds = doubts[:, :-1] @ logs(self.cube).T + doubts[:, -1:] > 0
        left = 1 - (shares(self.boundary + OFFSETS, self.boundary) * holds[..., None]).max(axis=0)
        return Sample(self.cube, self.boundary, self.price_errors * left, self.rho_errors * left)


def covered(network: bsnn.Engine, cube: Array) -> Array:
    """Those that the box has, and that may be exercised early."""
    statuses = network.price(**options(cube, 2.0), errors="nan").status
    return cube[((statuses == 0) & (factors(cube)["earned"] > 2e-4))[:, 0]]


def measure(engine: bsnn.Engine, cube: Array) -> Sample:
    boundary = boundaries(engine, cube)
    rows = options(cube, (boundary + OFFSETS).clip(-3.99, 3.99))
    served, solved = engine.greeks(**rows), SOLVER.greeks(**rows)
    price, rho, dividend_rho = (
        np.abs(getattr(served, name) - getattr(solved, name)) / np.maximum(rows["spot"], 1)
        for name in ("price", "rho", "dividend_rho")
    )
    return Sample(cube, boundary, price, np.maximum(rho, dividend_rho))


def draw(known: Sample | None) -> Array:
    """Corners of the box, with long expiries and small rates, and neighbours of the worst known."""
    cube = RANDOM.random((3 * MARKETS, 9))
    cube = np.where(RANDOM.random(cube.shape) < 0.5, cube.round(), cube)
    cube[:, 0] = np.maximum(cube[:, 0], RANDOM.random(len(cube)))
    cube[:, 1:3] += (cube[:, 1:3] == 0) * 0.002 * 100 ** RANDOM.random((len(cube), 2))
    if known:
        odds = known.severity().max(axis=1).clip(0, NOTABLE) ** 5
        parents = RANDOM.choice(known.cube, len(cube), p=odds / odds.sum())
        moves = RANDOM.normal(0, 0.16, cube.shape) * (RANDOM.random(cube.shape) < 0.55)
        moves[:, 1:3] *= (5 * parents[:, 1:3]).clip(0, 1)
        cube = np.where(RANDOM.random((len(cube), 1)) < 0.75, (parents + moves).clip(0, 1), cube)
    return cube


def fit(sample: Sample, usual: Array, costs: Array, start: Array | None) -> tuple[float, Array]:
    """Doubts that cover the errors at the least share of `usual` markets, and that share."""
    severity = sample.severity()
    rows, places = np.nonzero(severity > NOTABLE)
    mends = ((1 - shares(sample.boundary + OFFSETS, sample.boundary)) * severity < NOTABLE)[
        :, rows, places
    ]
    mean, scale = usual.mean(axis=0), usual.std(axis=0)
    good, bad = (np.c_[(x - mean) / scale, np.ones(len(x))] for x in (usual, logs(sample.cube)))
    bad, weights = bad[rows], 2e-4 * severity[rows, places].clip(0, 1) ** 8
    doubts = np.c_[RANDOM.normal(0, 0.4, (len(SHAPES), len(mean))), -np.ones(len(SHAPES))]
    if start is not None:
        doubts = np.c_[start[:, :-1] * scale, start[:, -1] + start[:, :-1] @ mean]
    # Adam, on limits that harden as it goes.
    first, second = np.zeros_like(doubts), np.zeros_like(doubts)
    for progress in np.linspace(0, 1, 800):
        doubts /= (doubts[:, :-1] @ good[:, :-1].T).std(axis=1, keepdims=True)
        taken, held = (0.5 + 0.5 * np.tanh((2 + 7 * progress) * doubts @ x.T) for x in (good, bad))
        cover = (mends * held).sum(axis=0) + 1e-12
        slope = (costs * taken * (1 - taken)) @ good / len(good)
        slope -= (weights * (cover < 1) / cover * mends * held * (1 - held)) @ bad
        first, second = 0.9 * first + 0.1 * slope, 0.9 * second + 0.1 * slope**2
        doubts -= 0.02 * (1.05 - progress) * first / (np.sqrt(second) + 1e-9)
    # Each severe error that is left lowers the limit that is nearest to it.
    for point in np.nonzero((severity[rows, places] > SEVERE) & mends.any(axis=0))[0]:
        scores = np.where(mends[:, point], doubts @ bad[point], -np.inf)
        doubts[scores.argmax(), -1] += max(0.02 - scores.max(), 0)
    powers = doubts[:, :-1] / scale
    share = (costs * (doubts @ good.T > 0)).max(axis=0).mean()
    return share, np.c_[powers, doubts[:, -1] - powers @ mean] / np.abs(powers).max(axis=1)[:, None]


def main() -> None:
    engine, network = (bsnn.Engine(sys.argv[1:2], solver=use) for use in ("when-needed", "never"))
    is_done = "doubts" in json.dumps(engine.certificate("heston_american"))
    evenly = covered(network, RANDOM.random((12_000, 9)))
    costs = (shares(np.linspace(-4, 4, 81), boundaries(network, evenly)) > 0).mean(axis=2)
    sample, left = None, None
    doubts: Array = None
    for _ in range(int(sys.argv[2]) if sys.argv[2:] else 12):
        new = measure(engine, covered(network, draw(left))[:MARKETS])
        seen = new if doubts is None else new.after(doubts)
        print(f"price {seen.price_errors.max():.1e}, rhos {seen.rho_errors.max():.3f}", flush=True)
        sample = left = Sample(*map(np.vstack, zip(sample, new, strict=True))) if sample else new
        if not is_done:
            fits = (fit(sample, logs(evenly), costs, start) for start in (doubts, None, None))
            share, doubts = min(fits, key=lambda found: found[0])
            left = sample.after(doubts)
            print(f"doubts for {share:.1%} of the strikes within four deviations", flush=True)
    for (from_boundary, up_to, fade), row in zip(
        SHAPES, [] if doubts is None else doubts, strict=False
    ):
        pairs = zip(factors(evenly), row, strict=False)
        powers = ", ".join(f"{name} = {power:.3f}" for name, power in pairs)
        print(f"\n[[box.doubts]]\npowers = {{ {powers} }}\nabove = {np.exp(-row[-1]):.4g}")
        print(f"up_to = {up_to}\nfrom_boundary = {str(from_boundary).lower()}\nfade = {fade}")


if __name__ == "__main__":
    main()
