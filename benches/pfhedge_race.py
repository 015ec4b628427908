"""Trains a band for one contract with pfhedge and with bsnn, and compares their CPU times.

Usage: python benches/pfhedge_race.py, after `cargo build -p trainer`, with pfhedge installed.
"""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import torch
from pfhedge.instruments import BrownianStock, EuropeanOption
from pfhedge.nn import BlackScholes, Clamp, Hedger, MultiLayerPerceptron

ROOT = Path(__file__).parents[1]


class Band(torch.nn.Module):  # type: ignore[misc, unused-ignore]
    """The no-transaction band network of Imaki and others (2021)."""

    def __init__(self, option: EuropeanOption) -> None:
        super().__init__()
        self.delta, self.widths, self.clamp = (
            BlackScholes(option),
            MultiLayerPerceptron(out_features=2),
            Clamp(),
        )

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        market, held = features[..., :-1], features[..., -1:]
        delta, widths = self.delta(market), torch.nn.functional.leaky_relu(self.widths(market))
        return self.clamp(held, min=delta - widths[..., :1], max=delta + widths[..., 1:])


def main() -> None:
    torch.set_num_threads(1)
    option = EuropeanOption(BrownianStock(sigma=0.2, cost=1e-3, dt=1 / 365), maturity=28 / 365)
    band = Band(option)
    start = time.process_time()
    Hedger(band, [*band.delta.inputs(), "prev_hedge"]).fit(
        option, n_epochs=200, n_paths=10_000, verbose=False, validation=False
    )
    print(
        f"pfhedge, 200 epochs of 10,000 paths: {time.process_time() - start:.1f} CPU-seconds",
        flush=True,
    )

    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            [
                ROOT / "target/debug/trainer",
                "--out",
                folder,
                "train",
                ROOT / "examples/one_contract.toml",
            ],
            check=True,
        )
    used = os.times()
    print(
        f"bsnn, with its certificate and report: {used.children_user + used.children_system:.1f} CPU-seconds"
    )


if __name__ == "__main__":
    main()
