"""The engine, with keywords named like the columns of the `bsnn` command."""

import json
import os
from collections.abc import Iterable, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _bsnn
from ._bsnn import Operation
from ._columns import Columns
from ._results import Allocation, Band, Calibration, Checked, Greeks, Heston, Values

Numbers: TypeAlias = ArrayLike
Words: TypeAlias = ArrayLike
Dividends: TypeAlias = Iterable[Any] | None
Errors: TypeAlias = Literal["raise", "nan"]
Solver: TypeAlias = Literal["when-needed", "always", "never"]

_OPTION = ("type", "exercise", "spot", "strike", "expiry", "rate", "dividend_yield", "dividends")
_PRICED = (*_OPTION, "vol", *Heston._fields)
_INVESTOR = ("utility", "exponent", "risk_aversion", "wealth", "horizon", "drift", "vol", "rate")
_HEDGER = (
    "type",
    "spot",
    "strike",
    "expiry",
    "vol",
    "variance",
    "rate",
    "cost",
    "risk_aversion",
    "rebalance",
    "quantity",
    "position",
)


def _read(model: str | os.PathLike[str] | bytes) -> bytes:
    if isinstance(model, bytes):
        return model
    with open(model, "rb") as file:
        return file.read(_bsnn.MAX_FILE_BYTES + 1)


class Engine:
    """Answers queries. It never changes, is safe from any number of threads, and pickles.

    `models` are paths or the bytes of model files, which replace the shipped ones of their
    families. `solver` forces or forbids the classical solvers. `threads` caps the cores that a
    large batch uses.

    Inputs are in years and decimals, and broadcast as in NumPy; pandas and Polars columns are
    read by position. `dividends` is (time, amount) pairs, or a list of them for each row. A bad
    row raises `QueryError`; with `errors="nan"` it gives NaN and a status instead.
    """

    def __init__(
        self,
        models: Iterable[str | os.PathLike[str] | bytes] = (),
        solver: Solver = "when-needed",
        threads: int | None = None,
    ) -> None:
        if isinstance(models, str | bytes | os.PathLike):
            raise TypeError("models must be a list of paths or of bytes")
        if threads is not None and threads < 1:
            raise ValueError("threads must be at least 1")
        self._files, self._solver, self._threads = (
            [_read(model) for model in models],
            solver,
            threads,
        )
        self._native = _bsnn.Engine().with_solver(solver)
        for file in self._files:
            self._native = self._native.with_model(file)

    def __reduce__(self) -> tuple[Any, ...]:
        return Engine, (self._files, self._solver, self._threads)

    def certificate(self, family: str) -> dict[str, Any] | None:
        """The checksum, box, training config and certificate of a family's model, if there is one."""
        description = self._native.describe(family)
        return None if description is None else dict(json.loads(description))

    def _answer(
        self,
        operation: Operation,
        names: Sequence[str],
        inputs: tuple[Any, ...],
        width: int,
        errors: Errors,
    ) -> Sequence[Any]:
        """The `width` outputs, and then the statuses."""
        if errors not in ("raise", "nan"):
            raise ValueError("errors must be 'raise' or 'nan'")
        if answer := self._native.direct(operation, inputs):
            return answer
        columns = Columns(operation, names, inputs)
        outputs, statuses = (
            [np.empty(columns.count) for _ in range(width)],
            np.empty(columns.count, np.uint32),
        )
        self._native.batch(
            operation, columns.flat, columns.schedules, outputs, statuses, self._threads
        )
        if errors == "raise":
            columns.raise_first(statuses)
        arrays: list[Any] = [*outputs, statuses]
        return [array.reshape(columns.shape) if columns.shape else array.item() for array in arrays]

    def _single(
        self, operation: Operation, names: Sequence[str], inputs: tuple[Any, ...], errors: Errors
    ) -> Values:
        value, status = self._answer(operation, names, inputs, 1, errors)
        return value if errors == "raise" else Checked(value, status)

    def price(
        self,
        *,
        type: Words,
        exercise: Words,
        spot: Numbers,
        strike: Numbers,
        expiry: Numbers,
        rate: Numbers,
        vol: Numbers | None = None,
        dividend_yield: Numbers = 0.0,
        dividends: Dividends = None,
        variance: Numbers | None = None,
        mean_reversion: Numbers | None = None,
        long_variance: Numbers | None = None,
        vol_of_vol: Numbers | None = None,
        correlation: Numbers | None = None,
        errors: Errors = "raise",
    ) -> Values:
        """The price, under Black-Scholes with `vol` or under Heston with the five parameters.

        In a batch that mixes the two, each row has NaN for what it does not use. With
        `errors="nan"` the result is a `Checked`.
        """
        return self._single(
            Operation.Price,
            _PRICED,
            (
                type,
                exercise,
                spot,
                strike,
                expiry,
                rate,
                dividend_yield,
                dividends,
                vol,
                variance,
                mean_reversion,
                long_variance,
                vol_of_vol,
                correlation,
            ),
            errors,
        )

    def greeks(
        self,
        *,
        type: Words,
        exercise: Words,
        spot: Numbers,
        strike: Numbers,
        expiry: Numbers,
        rate: Numbers,
        vol: Numbers | None = None,
        dividend_yield: Numbers = 0.0,
        dividends: Dividends = None,
        variance: Numbers | None = None,
        mean_reversion: Numbers | None = None,
        long_variance: Numbers | None = None,
        vol_of_vol: Numbers | None = None,
        correlation: Numbers | None = None,
        errors: Errors = "raise",
    ) -> Greeks:
        """The price, the Greeks and the method. Under Heston, vega is against the variance's root."""
        inputs = (
            type,
            exercise,
            spot,
            strike,
            expiry,
            rate,
            dividend_yield,
            dividends,
            vol,
            variance,
            mean_reversion,
            long_variance,
            vol_of_vol,
            correlation,
        )
        return Greeks(*self._answer(Operation.Greeks, _PRICED, inputs, 8, errors))

    def heston_sensitivities(
        self,
        *,
        type: Words,
        exercise: Words,
        spot: Numbers,
        strike: Numbers,
        expiry: Numbers,
        rate: Numbers,
        variance: Numbers,
        mean_reversion: Numbers,
        long_variance: Numbers,
        vol_of_vol: Numbers,
        correlation: Numbers,
        dividend_yield: Numbers = 0.0,
        dividends: Dividends = None,
        errors: Errors = "raise",
    ) -> Any:
        """The price's derivative against each parameter, as a `Heston`; with `errors="nan"`, in a `Checked`."""
        *against, status = self._answer(
            Operation.Sensitivities,
            _PRICED,
            (
                type,
                exercise,
                spot,
                strike,
                expiry,
                rate,
                dividend_yield,
                dividends,
                None,
                variance,
                mean_reversion,
                long_variance,
                vol_of_vol,
                correlation,
            ),
            5,
            errors,
        )
        return Heston(*against) if errors == "raise" else Checked(Heston(*against), status)

    def implied_vol(
        self,
        *,
        type: Words,
        exercise: Words,
        spot: Numbers,
        strike: Numbers,
        expiry: Numbers,
        rate: Numbers,
        price: Numbers,
        dividend_yield: Numbers = 0.0,
        dividends: Dividends = None,
        errors: Errors = "raise",
    ) -> Values:
        """The Black-Scholes vol at which `Engine.price` gives `price`."""
        return self._single(
            Operation.ImpliedVol,
            (*_OPTION, "price"),
            (type, exercise, spot, strike, expiry, rate, dividend_yield, dividends, price),
            errors,
        )

    def exercise_boundary(
        self,
        *,
        type: Words,
        strike: Numbers,
        expiry: Numbers,
        rate: Numbers,
        vol: Numbers,
        dividend_yield: Numbers = 0.0,
        errors: Errors = "raise",
    ) -> Values:
        """The spot at or below which an American put is exercised now, or at or above which a call is."""
        inputs = (
            type,
            "american",
            1.0,
            strike,
            expiry,
            rate,
            dividend_yield,
            None,
            vol,
            *(None,) * 5,
        )
        return self._single(Operation.Boundary, _PRICED, inputs, errors)

    def allocate(
        self,
        *,
        utility: Words,
        wealth: Numbers,
        horizon: Numbers,
        drift: Numbers,
        vol: Numbers,
        rate: Numbers,
        exponent: Numbers | None = None,
        risk_aversion: Numbers | None = None,
        errors: Errors = "raise",
    ) -> Allocation:
        """What to hold in the stock under "log", "power" or "exponential" utility."""
        inputs = (utility, exponent, risk_aversion, wealth, horizon, drift, vol, rate)
        return Allocation(*self._answer(Operation.Allocate, _INVESTOR, inputs, 2, errors))

    def hedge(
        self,
        *,
        type: Words,
        spot: Numbers,
        strike: Numbers,
        expiry: Numbers,
        rate: Numbers,
        cost: Numbers,
        rebalance: Numbers,
        quantity: Numbers,
        position: Numbers,
        vol: Numbers | None = None,
        variance: Numbers | None = None,
        risk_aversion: Numbers | None = None,
        errors: Errors = "raise",
    ) -> Band:
        """The no-trade band, in shares.

        `risk_aversion` is your own, for the whole position, per unit of money at expiry. A policy
        trained on Heston paths reads `variance` in place of `vol`.
        """
        inputs = (
            type,
            spot,
            strike,
            expiry,
            vol,
            variance,
            rate,
            cost,
            risk_aversion,
            rebalance,
            quantity,
            position,
        )
        return Band(*self._answer(Operation.Hedge, _HEDGER, inputs, 3, errors))

    def calibrate(
        self,
        *,
        type: Words,
        exercise: Words,
        spot: Numbers,
        strike: Numbers,
        expiry: Numbers,
        rate: Numbers,
        price: Numbers | None = None,
        implied_vol: Numbers | None = None,
        weight: Numbers = 1.0,
        dividend_yield: Numbers = 0.0,
        dividends: Dividends = None,
        start: Sequence[float] | None = None,
        errors: Errors = "raise",
    ) -> Calibration:
        """Fits Heston's parameters to quotes, each a `price` or else an `implied_vol`.

        With `errors="nan"`, a quote that is bad or has no implied vol is left out of the fit.
        """
        columns = Columns(
            Operation.Price,
            (*_OPTION, "price", "implied_vol", "weight"),
            (
                type,
                exercise,
                spot,
                strike,
                expiry,
                rate,
                dividend_yield,
                dividends,
                price,
                implied_vol,
                weight,
            ),
        )
        heston, standard_errors, open_ones, converged, rms, quotes = self._native.calibrate(
            columns.count, columns.flat, columns.schedules, start
        )
        statuses = np.array([status for status, _ in quotes], np.uint32)
        if errors != "nan":
            columns.raise_first(statuses)
        market_price, market_vol, model_price, model_vol = np.array(
            [fit for _, fit in quotes]
        ).T.reshape(4, *columns.shape)
        undetermined = tuple(
            name for name, is_open in zip(Heston._fields, open_ones, strict=True) if is_open
        )
        return Calibration(
            Heston(*heston),
            Heston(*standard_errors),
            converged,
            undetermined,
            rms,
            market_price,
            market_vol,
            model_price,
            model_vol,
            statuses.reshape(columns.shape),
        )
