"""Turns keyword inputs into the flat columns that the extension takes."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _bsnn
from ._results import QueryError

_WORDS = ("type", "exercise", "utility")

Schedule = list[tuple[float, float]]


class Columns:
    """Inputs broadcast against each other. One that has a single value is not copied out."""

    def __init__(
        self, operation: _bsnn.Operation, names: Sequence[str], inputs: Sequence[Any]
    ) -> None:
        self._given = dict(zip(names, inputs, strict=True))
        self.schedules: list[Schedule] = []
        arrays = []
        for place, (name, value) in enumerate(self._given.items()):
            if name in _WORDS:
                arrays.append(_codes(operation, place, value))
            elif name == "dividends":
                self.schedules, numbers = _schedules(value)
                arrays.append(numbers)
            else:
                arrays.append(_numbers(name, value))
        try:
            self.shape = np.broadcast(*arrays).shape
        except ValueError:
            shapes = ", ".join(
                f"{name} {array.shape}"
                for name, array in zip(names, arrays, strict=True)
                if array.shape
            )
            raise ValueError(f"the inputs do not broadcast together: {shapes}") from None
        self.count = math.prod(self.shape)
        self.flat = [_flattened(array, self.shape) for array in arrays]

    def raise_first(self, statuses: NDArray[np.uint32]) -> None:
        """Raises for the first bad row, naming it and the input at fault."""
        bad = np.flatnonzero(statuses)
        if not bad.size:
            return
        row = tuple(int(index) for index in np.unravel_index(bad[0], self.shape))
        status = int(statuses[bad[0]])
        message = _bsnn.status_text(status)
        # A message begins with the name of its input.
        name = message.split()[0]
        if name in self._given and name != "dividends":
            given = self._given[name]
            masked = np.broadcast_to(np.ma.getmask(given), self.shape).item(bad[0])
            value = np.broadcast_to(np.asarray(given), self.shape).item(bad[0])
            link = ", but is" if " must " in message else ", and is"
            message += f"{link} {'masked' if masked else repr(value)}"
        if row:
            message = f"row {row[0] if len(row) == 1 else row}: {message} ({bad.size} of {self.count} rows are bad)"
        raise QueryError(message, row, status)


def _flattened(array: NDArray[np.float64], shape: tuple[int, ...]) -> NDArray[np.float64]:
    # NumPy's helpers take microseconds each, which is many rows, so they are called only if needed.
    if array.size != 1 and array.shape != shape:
        array = np.broadcast_to(array, shape)
    return array.ravel() if array.flags.aligned else array.flatten()


def _numbers(name: str, value: Any) -> NDArray[np.float64]:
    array = np.asarray(value)
    # NumPy would turn dates and text into numbers without a word.
    if array.dtype.kind not in "fiuO":
        raise TypeError(f"{name} must be numbers, not {array.dtype}")
    try:
        numbers = array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} must be numbers: {error}") from None
    return (
        np.where(np.ma.getmaskarray(value), np.nan, numbers)
        if np.ma.isMaskedArray(value)
        else numbers
    )


def _codes(operation: _bsnn.Operation, place: int, value: Any) -> NDArray[np.float64]:
    words = np.asarray(value)
    return _bsnn.encode(operation, place, words.ravel()).reshape(words.shape)


def _schedules(dividends: Any) -> tuple[list[Schedule], NDArray[np.float64]]:
    """The schedules, and the number of each row's: one for all rows, or one each."""
    try:
        entries = [] if dividends is None else list(dividends)
        # pandas leaves NaN in a blank cell.
        entries = [None if isinstance(e, float) and math.isnan(e) else e for e in entries]
        shared = all(
            entry is not None and len(entry) == 2 and isinstance(entry[0], Real)
            for entry in entries
        )
        schedules = [
            [] if rows is None else [(float(time), float(amount)) for time, amount in rows]
            for rows in ([entries] if shared else entries)
        ]
    except (TypeError, ValueError):
        raise TypeError(
            "dividends must be (time, amount) pairs, or a list of such pairs for each row"
        ) from None
    return schedules, np.zeros(()) if shared else np.arange(len(schedules), dtype=np.float64)
