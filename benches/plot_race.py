"""Draws the README's plot from the race's output.

Usage: benches/race/run | python benches/plot_race.py docs/race.svg, with matplotlib installed.
"""

import re
import sys

import matplotlib.pyplot as plt

PANELS = {"Americans, against": "American, Black-Scholes", "Europeans under": "European, Heston"}
# A contestant's name, then its time, speed-up, rms error and max error.
LINE = re.compile(r"^(.{44}) +(\d+) +\S+ +(\S+) +\S+$", re.MULTILINE)


def main() -> None:
    heats = sys.stdin.read().split("\n\n")
    plt.rcParams["svg.fonttype"] = "none"
    figure, panels = plt.subplots(1, 2, figsize=(9, 3.2), sharey=True, layout="constrained")
    for axes, (start, title) in zip(panels, PANELS.items(), strict=True):
        for name, time, error in LINE.findall(next(h for h in heats if h.startswith(start))):
            if "greeks" in name or "forced" in name:
                continue
            ours, point = name.startswith("bsnn"), (float(time), float(error))
            label = name.strip() if ours else "QuantLib," + name.split(",")[1].rstrip()
            axes.plot(*point, "o", color="#0072b2" if ours else "#d55e00")
            offset = (-8, -14) if "batch" in name else (-8, 7) if ours else (-50, 7)
            axes.annotate(label, point, xytext=offset, textcoords="offset points", fontsize=9)
        axes.set(title=title, xlabel="ns a price", xscale="log", yscale="log")
        axes.set(xlim=(50, 2e6), ylim=(1e-9, 1e-3))
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("rms error ÷ max(spot, strike)")
    figure.savefig(sys.argv[1], metadata={"Date": None})


if __name__ == "__main__":
    main()
