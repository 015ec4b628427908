"""The package as a guest in a Python process."""

import os
import subprocess
import sys

import pytest

# Left to run, each of these would take hours.
SLOW = """
import signal, bsnn, numpy as np
book = dict(type="put", exercise="american", spot=100, rate=0.05, expiry=2, strike=np.linspace(90, 110, 99_999))
heston = bsnn.Heston(0.04, 1, 0.04, 2.0, -0.7)._asdict()
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.3)
"""


def python(code, **environment):
    return subprocess.run(
        [sys.executable, "-c", code],
        capture_output=True,
        text=True,
        timeout=300,
        env=os.environ | environment,
    )


@pytest.mark.parametrize(
    "call", ["greeks(**book, **heston)", "calibrate(**book, implied_vol=0.2, dividends=[(0.5, 1)])"]
)
def test_a_signal_stops_a_long_call(call):
    assert python(f"{SLOW}bsnn.{call}").stderr.endswith("KeyboardInterrupt\n")


def test_a_refused_thread_leaves_its_rows_to_the_caller():
    code = "import bsnn; print(bsnn.Engine(threads=4).price(type='p', exercise='a', spot=36, strike=[40] * 500, expiry=1, rate=0.06, vol=3).min() > 30)"
    run = python(code, RUST_MIN_STACK=str(1 << 60))
    assert (run.stdout, run.stderr) == ("True\n", "")
