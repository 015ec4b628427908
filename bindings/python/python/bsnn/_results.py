"""What the engine returns. Each field is a number for scalar inputs, or else an array."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

# A float or an array of them. Which depends on every input at once, so it is left open.
Values: TypeAlias = Any
# Zero where a row is good, or else a code for `status_text`.
Status: TypeAlias = Any

_METHODS = np.array(["", "exact", "network", "solver"], dtype=object)


def method_names(codes: Values) -> Any:
    # A row that failed has NaN.
    return _METHODS[np.fmax(codes, 0).astype(np.intp)]


class QueryError(ValueError):
    """A bad row. `row` is its index in the broadcast shape, and `status` its code."""

    def __init__(self, message: str, row: tuple[int, ...] = (), status: int = 0) -> None:
        super().__init__(message)
        self.row = row
        self.status = status


class Checked(NamedTuple):
    """A result that is NaN where its status is not zero."""

    value: Values
    status: Status


class Greeks(NamedTuple):
    """A price and its plain derivatives per unit. Theta is per year of passing time."""

    price: Values
    delta: Values
    gamma: Values
    vega: Values
    theta: Values
    rho: Values
    dividend_rho: Values
    method_code: Values
    status: Status = 0

    @property
    def method(self) -> Any:
        """How each row was priced: "exact", "network" or "solver", or "" if it failed."""
        return method_names(self.method_code)


class Heston(NamedTuple):
    """One value for each of Heston's parameters."""

    variance: Values
    mean_reversion: Values
    long_variance: Values
    vol_of_vol: Values
    correlation: Values


class Allocation(NamedTuple):
    """What to hold in the stock, as a share of wealth and in money."""

    fraction: Values
    amount: Values
    status: Status = 0


class Band(NamedTuple):
    """The shares between which not to trade, and the shares to hold now."""

    lower: Values
    upper: Values
    target: Values
    status: Status = 0


class BookBand(NamedTuple):
    """The same for a book, with the shares that would leave it with no delta."""

    lower: Values
    upper: Values
    target: Values
    delta_hedge: Values
    status: Status = 0


class Forwards(NamedTuple):
    """For each quote, what the quotes of its expiry imply.

    Add the shifts to `rate` and `dividend_yield` to price on that forward. For a future or an
    unknown spot the yield is NaN: price with `spot=forward, future=True`.
    """

    forward: Values
    rate: Values
    dividend_yield: Values
    rate_shift: Values
    yield_shift: Values
    forward_error: Values
    rate_error: Values
    strikes: Values
    stale: Values
    status: Status


class Risk(NamedTuple):
    """A book's risk, as pandas frames like `bsnn risk`'s tables."""

    underlyings: Any
    expiries: Any
    ladder: Any
    exercise: Any
    positions: Any


class Calibration(NamedTuple):
    """A fit. Check `converged` and `undetermined`, the names of parameters that the quotes leave open.

    For a model of your own the first two fields are dicts, and the first is best read as `parameters`.
    """

    heston: Any
    standard_errors: Any
    converged: bool
    undetermined: tuple[str, ...]
    rms_vol_error: float
    market_price: NDArray[np.float64]
    market_vol: NDArray[np.float64]
    model_price: NDArray[np.float64]
    model_vol: NDArray[np.float64]
    status: NDArray[np.uint32]

    @property
    def parameters(self) -> dict[str, float]:
        """The fitted parameters by name."""
        return dict(self.heston._asdict() if isinstance(self.heston, Heston) else self.heston)
