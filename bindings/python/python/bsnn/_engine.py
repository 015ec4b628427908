"""The engine, with keywords named like the columns of the `bsnn` command."""

import functools
import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from . import _bsnn, _own, _risk, _values
from ._bsnn import Operation
from ._columns import Columns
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
    Values,
    method_names,
)

Numbers: TypeAlias = ArrayLike
Words: TypeAlias = ArrayLike
Pairs: TypeAlias = Iterable[Any] | None
Errors: TypeAlias = Literal["raise", "nan"]
Solver: TypeAlias = Literal["when-needed", "always", "never"]

Method = TypeVar("Method", bound=Callable[..., Any])


def _single(values: Sequence[Any], raises: bool) -> Any:
    return values[0] if raises else Checked(*values)


def _sensitivities(values: Sequence[Any], raises: bool) -> Any:
    return Heston(*values[:-1]) if raises else Checked(Heston(*values[:-1]), values[-1])


# For each operation, how many outputs it has, and what makes its result from those and the statuses.
_RESULTS: dict[Operation, tuple[int, Callable[[Sequence[Any], bool], Any]]] = {
    Operation.Price: (1, _single),
    Operation.Boundary: (1, _single),
    Operation.ImpliedVol: (1, _single),
    Operation.Sensitivities: (5, _sensitivities),
    Operation.Greeks: (8, lambda values, _: Greeks(*values)),
    Operation.Allocate: (2, lambda values, _: Allocation(*values)),
    Operation.Hedge: (3, lambda values, _: Band(*values)),
}


def _named(outputs: Sequence[str], answer: Sequence[Any]) -> dict[str, Values]:
    *values, method, status = answer
    return dict(zip(outputs, values, strict=True), method=method_names(method), status=status)


def _direct(operation: Operation) -> Callable[[Method], Method]:
    """Lets the extension answer a small call on plain inputs, before the method's own general path."""
    # Only `evaluate` has an argument with no keyword: its outputs.
    result = _RESULTS[operation][1] if operation in _RESULTS else None
    takes_own = operation in (Operation.Price, Operation.Greeks, Operation.Evaluate)

    def decorate(general: Method) -> Method:
        @functools.wraps(general)
        def call(self: "Engine", *outputs: Any, **keywords: Any) -> Any:
            own, model, wanted = None, None, outputs[0] if outputs else None
            if takes_own and "parameters" in keywords and (own := _own.chosen(self._own, keywords)):
                model = (own.name, list(own.in_order(keywords["parameters"]).values()))
                wanted = [own.output(name) for name in outputs[0]] if outputs else None
            if (
                len(outputs) != (result is None)
                or (answer := self._native.direct(operation, keywords, wanted, model)) is None
            ):
                return general(self, *outputs, **keywords)
            if not answer[-1]:
                Columns(keywords, own=own).raise_first(self._native, answer[-2])
            if result is None:
                return _named(outputs[0], answer[:-1])
            return result(answer[:-1], keywords.get("errors") != "nan")

        return cast(Method, call)

    return decorate


def _read(model: str | os.PathLike[str] | bytes) -> bytes:
    if isinstance(model, bytes):
        return model
    with open(model, "rb") as file:
        return file.read(_bsnn.MAX_FILE_BYTES + 1)


class Engine:
    """Answers queries. It never changes, is safe from any number of threads, and pickles.

    `models` are paths or the bytes of model files, which replace the shipped ones of their
    families, or add models of your own. `solver` forces or forbids the classical solvers. `threads` caps the cores that a
    large batch uses. `refinement` makes the lattice and the grid up to 8 times as fine.

    Inputs are in years and decimals, and broadcast as in NumPy; pandas and Polars columns are
    read by position. `dividends`, `proportional_dividends` and the curves are (time, value) pairs,
    or a list of them for each row. With a `rate_curve`, `rate` is added to it and may be left out;
    a missing `vol` is taken from the `vol_curve`. `future` says that the spot is a future's price.
    A bad row raises `QueryError`; with `errors="nan"` it gives NaN and a status instead.
    """

    def __init__(
        self,
        models: Iterable[str | os.PathLike[str] | bytes] = (),
        solver: Solver = "when-needed",
        threads: int | None = None,
        refinement: int = 1,
    ) -> None:
        if isinstance(models, str | bytes | os.PathLike):
            raise TypeError("models must be a list of paths or of bytes")
        if threads is not None and threads < 1:
            raise ValueError("threads must be at least 1")
        self._settings = ([_read(model) for model in models], solver, threads, refinement)
        self._native = _bsnn.Engine(*self._settings)
        self._own = self._native.own_models()

    def __reduce__(self) -> tuple[Any, ...]:
        return Engine, self._settings

    def certificate(self, family: str) -> dict[str, Any] | None:
        """The checksum, box, training config and certificate of a family's model, or of your own by name."""
        description = self._native.describe(family)
        return None if description is None else dict(json.loads(description))

    def _batch(
        self,
        operation: Operation,
        keywords: dict[str, Any],
        width: int,
        wanted: Sequence[str] = (),
        grid: Sequence[Sequence[float]] = ((), (), ()),
    ) -> list[Any]:
        """The `width` outputs, and then the statuses."""
        own = _own.chosen(self._own, keywords)
        columns = Columns(keywords, own=own)
        wanted = [own.output(name) for name in wanted] if own else wanted
        outputs, statuses = np.empty((width, columns.count)), np.empty(columns.count, np.uint32)
        self._native.batch(
            operation, (wanted, grid), columns, outputs.ravel().view(np.uint64), statuses
        )
        if keywords["errors"] == "raise":
            columns.raise_first(self._native, statuses)
        arrays: list[Any] = [*outputs, statuses]
        return [array.reshape(columns.shape) if columns.shape else array.item() for array in arrays]

    def _answer(self, operation: Operation, keywords: dict[str, Any]) -> Any:
        width, result = _RESULTS[operation]
        return result(self._batch(operation, keywords, width), keywords["errors"] == "raise")

    @_direct(Operation.Price)
    def price(
        self,
        *,
        type: Words,
        exercise: Words,
        spot: Numbers,
        strike: Numbers,
        expiry: Numbers,
        rate: Numbers | None = None,
        vol: Numbers | None = None,
        dividend_yield: Numbers = 0.0,
        dividends: Pairs = None,
        proportional_dividends: Pairs = None,
        rate_curve: Pairs = None,
        yield_curve: Pairs = None,
        vol_curve: Pairs = None,
        future: Numbers = False,
        variance: Numbers | None = None,
        mean_reversion: Numbers | None = None,
        long_variance: Numbers | None = None,
        vol_of_vol: Numbers | None = None,
        correlation: Numbers | None = None,
        model: str | None = None,
        parameters: Mapping[str, Numbers] | None = None,
        errors: Errors = "raise",
    ) -> Values:
        """The price, under Black-Scholes with `vol`, under Heston with the five parameters, or under a
        `model` of your own with its `parameters` by name.

        In a batch that mixes the first two, each row has NaN for what it does not use. With
        `errors="nan"` the result is a `Checked`.
        """
        return self._answer(Operation.Price, locals())

    @_direct(Operation.Greeks)
    def greeks(
        self,
        *,
        type: Words,
        exercise: Words,
        spot: Numbers,
        strike: Numbers,
        expiry: Numbers,
        rate: Numbers | None = None,
        vol: Numbers | None = None,
        dividend_yield: Numbers = 0.0,
        dividends: Pairs = None,
        proportional_dividends: Pairs = None,
        rate_curve: Pairs = None,
        yield_curve: Pairs = None,
        vol_curve: Pairs = None,
        future: Numbers = False,
        variance: Numbers | None = None,
        mean_reversion: Numbers | None = None,
        long_variance: Numbers | None = None,
        vol_of_vol: Numbers | None = None,
        correlation: Numbers | None = None,
        model: str | None = None,
        parameters: Mapping[str, Numbers] | None = None,
        errors: Errors = "raise",
    ) -> Greeks:
        """The price, the Greeks and the method. Under Heston, vega is against the variance's root."""
        return cast(Greeks, self._answer(Operation.Greeks, locals()))

    @_direct(Operation.Evaluate)
    def evaluate(
        self,
        outputs: Sequence[str],
        *,
        type: Words,
        exercise: Words,
        spot: Numbers,
        strike: Numbers,
        expiry: Numbers,
        rate: Numbers | None = None,
        vol: Numbers | None = None,
        dividend_yield: Numbers = 0.0,
        dividends: Pairs = None,
        proportional_dividends: Pairs = None,
        rate_curve: Pairs = None,
        yield_curve: Pairs = None,
        vol_curve: Pairs = None,
        future: Numbers = False,
        variance: Numbers | None = None,
        mean_reversion: Numbers | None = None,
        long_variance: Numbers | None = None,
        vol_of_vol: Numbers | None = None,
        correlation: Numbers | None = None,
        model: str | None = None,
        parameters: Mapping[str, Numbers] | None = None,
        errors: Errors = "raise",
    ) -> dict[str, Values]:
        """The `outputs` named, such as "price", "delta" or "by_alpha", with "method" and "status".

        Only the work that they need is done. One that a row's model does not have is NaN.
        """
        return _named(outputs, self._batch(Operation.Evaluate, locals(), len(outputs) + 1, outputs))

    def ladder(
        self,
        outputs: Sequence[str],
        *,
        type: Words,
        exercise: Words,
        spot: Numbers,
        strike: Numbers,
        expiry: Numbers,
        rate: Numbers | None = None,
        vol: Numbers | None = None,
        dividend_yield: Numbers = 0.0,
        dividends: Pairs = None,
        proportional_dividends: Pairs = None,
        rate_curve: Pairs = None,
        yield_curve: Pairs = None,
        vol_curve: Pairs = None,
        future: Numbers = False,
        variance: Numbers | None = None,
        mean_reversion: Numbers | None = None,
        long_variance: Numbers | None = None,
        vol_of_vol: Numbers | None = None,
        correlation: Numbers | None = None,
        model: str | None = None,
        parameters: Mapping[str, Numbers] | None = None,
        errors: Errors = "raise",
    ) -> dict[str, Values]:
        """`Engine.evaluate` for one option at many spots, which share a lattice where they need one."""
        own = _own.chosen(self._own, locals())
        columns = Columns(locals(), own=own)
        others = [array for name, array in columns.flat.items() if name != "spot"]
        if any(array.size != 1 for array in others + (columns.own[1] if columns.own else [])):
            raise ValueError("in a ladder only the spot may have several values")
        wanted = [own.output(name) for name in outputs] if own else outputs
        table = self._native.ladder(wanted, columns).reshape(columns.count, len(outputs) + 2)
        *values, status = table.T.reshape(len(outputs) + 2, *columns.shape)
        status = status.astype(np.uint32)
        if errors == "raise":
            columns.raise_first(self._native, status)
        return _named(outputs, [*values, status])

    @_direct(Operation.Sensitivities)
    def heston_sensitivities(
        self,
        *,
        type: Words,
        exercise: Words,
        spot: Numbers,
        strike: Numbers,
        expiry: Numbers,
        rate: Numbers | None = None,
        variance: Numbers,
        mean_reversion: Numbers,
        long_variance: Numbers,
        vol_of_vol: Numbers,
        correlation: Numbers,
        dividend_yield: Numbers = 0.0,
        dividends: Pairs = None,
        proportional_dividends: Pairs = None,
        rate_curve: Pairs = None,
        yield_curve: Pairs = None,
        future: Numbers = False,
        errors: Errors = "raise",
    ) -> Any:
        """The price's derivative against each parameter, as a `Heston`; with `errors="nan"`, in a `Checked`."""
        return self._answer(Operation.Sensitivities, locals())

    @_direct(Operation.ImpliedVol)
    def implied_vol(
        self,
        *,
        type: Words,
        exercise: Words,
        spot: Numbers,
        strike: Numbers,
        expiry: Numbers,
        rate: Numbers | None = None,
        price: Numbers,
        dividend_yield: Numbers = 0.0,
        dividends: Pairs = None,
        proportional_dividends: Pairs = None,
        rate_curve: Pairs = None,
        yield_curve: Pairs = None,
        vol_curve: Pairs = None,
        future: Numbers = False,
        errors: Errors = "raise",
    ) -> Values:
        """The Black-Scholes vol at which `Engine.price` gives `price`."""
        return self._answer(Operation.ImpliedVol, locals())

    @_direct(Operation.Boundary)
    def exercise_boundary(
        self,
        *,
        type: Words,
        strike: Numbers,
        expiry: Numbers,
        rate: Numbers | None = None,
        vol: Numbers | None = None,
        dividend_yield: Numbers = 0.0,
        dividends: Pairs = None,
        proportional_dividends: Pairs = None,
        rate_curve: Pairs = None,
        yield_curve: Pairs = None,
        vol_curve: Pairs = None,
        future: Numbers = False,
        errors: Errors = "raise",
    ) -> Values:
        """The spot at or below which an American put is exercised now, or at or above which a call is."""
        return self._answer(Operation.Boundary, locals())

    @_direct(Operation.Allocate)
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
        return cast(Allocation, self._answer(Operation.Allocate, locals()))

    @_direct(Operation.Hedge)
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
        return cast(Band, self._answer(Operation.Hedge, locals()))

    def hedge_book(
        self,
        *,
        type: Words,
        exercise: Words,
        strike: Numbers,
        expiry: Numbers,
        quantity: Numbers,
        vol: Numbers | None = None,
        spot: Numbers,
        rate: float | None = None,
        dividend_yield: float = 0.0,
        dividends: Pairs = None,
        proportional_dividends: Pairs = None,
        rate_curve: Pairs = None,
        yield_curve: Pairs = None,
        vol_curve: Pairs = None,
        future: bool = False,
        cost: float | None = None,
        cost_per_share: float | None = None,
        risk_aversion: float,
        rebalance: float,
        path_vol: float = 0.0,
        position: float = 0.0,
        errors: Errors = "raise",
    ) -> BookBand:
        """One no-trade band for the net of a book, in shares, at each `spot`.

        The keywords up to `vol` have a value for each leg, whose `type` may be "stock". The rest are the whole
        book's. `risk_aversion` is per unit of today's money: see `bsnn.risk_aversion`. `path_vol` is the vol at
        which the underlying moves, or if zero the legs' mean, weighted by the size of their vegas.
        """
        legs, spots = Columns(locals() | {"spot": 1.0}), _values.numbers("spot", spot)
        for name, array in legs.flat.items():
            if (
                name not in ("type", "exercise", "strike", "expiry", "quantity", "vol")
                and array.size != 1
            ):
                raise ValueError(f"a book has one {name}")
        if cost is None and cost_per_share is None:
            raise TypeError("give cost, cost_per_share or both")
        trading = [cost or 0.0, cost_per_share or 0.0, risk_aversion, rebalance, path_vol, position]
        table = self._native.hedge_book(legs, spots.ravel().tolist(), trading).reshape(
            spots.size, 5
        )
        statuses = table[:, 4].astype(np.uint32)
        if errors == "raise" and (bad := np.flatnonzero(statuses)).size:
            status = int(statuses[bad[0]])
            raise QueryError(
                self._native.explain_book(status),
                tuple(map(int, np.unravel_index(bad[0], spots.shape))),
                status,
            )
        return BookBand._make(
            array.reshape(spots.shape) if spots.shape else array.item()
            for array in [*table.T[:4], statuses]
        )

    def implied_forwards(
        self,
        *,
        type: Words,
        exercise: Words,
        strike: Numbers,
        expiry: Numbers,
        bid: Numbers,
        ask: Numbers,
        spot: Numbers = 0.0,
        rate: Numbers | None = None,
        dividend_yield: Numbers = 0.0,
        dividends: Pairs = None,
        proportional_dividends: Pairs = None,
        rate_curve: Pairs = None,
        yield_curve: Pairs = None,
        vol_curve: Pairs = None,
        future: Numbers = False,
        errors: Errors = "raise",
    ) -> Forwards:
        """For each quote of one underlying's chain, the forward of its expiry.

        Europeans also give their own rate, for which `rate` is only a first guess, and need no spot.
        Quotes that have no bid or are crossed, and a minority of stale ones, do not count.
        """
        keywords = dict(locals())
        sides = np.broadcast_arrays(_values.numbers("bid", bid), _values.numbers("ask", ask))
        columns = Columns(keywords, sides[0].shape)
        bids, asks = (np.broadcast_to(side, columns.shape).ravel().tolist() for side in sides)
        table = self._native.forwards(columns, bids, asks).reshape(
            columns.count, len(Forwards._fields)
        )
        *values, status = table.T.reshape(len(Forwards._fields), *columns.shape)
        if errors == "raise":
            columns.raise_first(self._native, status)
        return Forwards._make([*values, status.astype(np.uint32)])

    def risk(
        self,
        positions: Any,
        *,
        market: Any = None,
        chain: Any = None,
        spot_moves: Iterable[float] = _risk.SPOT_MOVES,
        vol_moves: Iterable[float] = (-0.1, -0.05, 0.0, 0.05, 0.1),
        days_ahead: Iterable[float] = (0.0,),
        errors: Errors = "raise",
    ) -> Risk:
        """A book's value and Greeks in money, its ladder, and what may be exercised. It needs pandas.

        `positions` is a frame with `quantity`, and the columns of `Engine.price` with `vol` or
        `price`; optionally `underlying` and `multiplier`. A `type` may be "stock" or "future".
        `market` has a row for each `underlying`, and fills what the positions leave out. `chain`
        has `type`, `strike`, `expiry`, and `price` or `bid` and `ask`, for options with no vol
        or price of their own. With `errors="nan"` a bad position is left out, and counted.
        """
        grid = [[float(step) for step in steps] for steps in (spot_moves, vol_moves, days_ahead)]

        def assess(keywords: dict[str, Any], width: int) -> list[Any]:
            years = [days / 365 for days in grid[2]]
            return self._batch(Operation.Risk, keywords, width, grid=[*grid[:2], years])

        return _risk.of_book(self.implied_vol, assess, (positions, market, chain), grid, errors)

    def calibrate(
        self,
        *,
        type: Words,
        exercise: Words,
        spot: Numbers,
        strike: Numbers,
        expiry: Numbers,
        rate: Numbers | None = None,
        price: Numbers | None = None,
        implied_vol: Numbers | None = None,
        weight: Numbers = 1.0,
        dividend_yield: Numbers = 0.0,
        dividends: Pairs = None,
        proportional_dividends: Pairs = None,
        rate_curve: Pairs = None,
        yield_curve: Pairs = None,
        future: Numbers = False,
        model: str | None = None,
        start: Sequence[float] | Mapping[str, float] | None = None,
        held: Mapping[str, float] | None = None,
        errors: Errors = "raise",
    ) -> Calibration:
        """Fits Heston's parameters, or those of a `model` of your own, to quotes, each a `price` or else an `implied_vol`.

        `start` has values to search from, in order or by name, and `held` those to hold.

        With `errors="nan"`, a quote that is bad, has no implied vol or cannot be priced is left out.
        """
        columns = Columns(locals())
        own = _own.chosen(self._own, locals())
        sought = own or _own.OwnModel("Heston", list(Heston._fields))
        names, held = sought.parameters, held or {}
        if start is not None and not isinstance(start, Mapping) and len(start) != len(names):
            raise ValueError(f"start must have a value for each of {', '.join(names)}")
        first = (
            start
            if isinstance(start, Mapping)
            else dict(zip(names, () if start is None else start, strict=False))
        )
        sought.check([*first, *held])
        known = [(first.get(name), held.get(name)) for name in names]
        values, standard_errors, open_ones, converged, rms, quotes = self._native.calibrate(
            columns, model, known
        )
        statuses = np.array([status for status, _ in quotes], np.uint32)
        if errors != "nan":
            columns.raise_first(self._native, statuses)
        market_price, market_vol, model_price, model_vol = np.array(
            [fit for _, fit in quotes]
        ).T.reshape(4, *columns.shape)
        undetermined = tuple(
            name for name, is_open in zip(names, open_ones, strict=True) if is_open
        )
        found: list[Any] = [
            dict(zip(names, each, strict=True)) if own else Heston(*each)
            for each in (values, standard_errors)
        ]
        return Calibration(
            found[0],
            found[1],
            converged,
            undetermined,
            rms,
            market_price,
            market_vol,
            model_price,
            model_vol,
            statuses.reshape(columns.shape),
        )
