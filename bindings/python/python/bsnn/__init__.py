"""Option prices, Greeks and hedges from certified neural networks.

>>> import bsnn
>>> round(bsnn.price(type="put", exercise="american", spot=36, strike=40, expiry=1, rate=0.06, vol=0.2), 2)
4.49

The functions here are those of an `Engine` with the shipped models.
"""

from ._bsnn import VERSION, risk_aversion, shipped_model, status_text
from ._engine import Engine
from ._results import (
    Allocation,
    Band,
    BookBand,
    Calibration,
    Checked,
    Forwards,
    Greeks,
    Heston,
    QueryError,
    Risk,
)

__version__ = VERSION
__all__ = [
    "Allocation",
    "Band",
    "BookBand",
    "Calibration",
    "Checked",
    "Engine",
    "Forwards",
    "Greeks",
    "Heston",
    "QueryError",
    "Risk",
    "allocate",
    "calibrate",
    "certificate",
    "evaluate",
    "exercise_boundary",
    "greeks",
    "hedge",
    "hedge_book",
    "heston_sensitivities",
    "implied_forwards",
    "implied_vol",
    "ladder",
    "price",
    "risk",
    "risk_aversion",
    "shipped_model",
    "status_text",
]

_shipped = Engine()
price = _shipped.price
greeks = _shipped.greeks
evaluate = _shipped.evaluate
ladder = _shipped.ladder
heston_sensitivities = _shipped.heston_sensitivities
implied_vol = _shipped.implied_vol
exercise_boundary = _shipped.exercise_boundary
implied_forwards = _shipped.implied_forwards
risk = _shipped.risk
allocate = _shipped.allocate
hedge = _shipped.hedge
hedge_book = _shipped.hedge_book
calibrate = _shipped.calibrate
certificate = _shipped.certificate
