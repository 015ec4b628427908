"""Turns keyword inputs into the flat columns that the extension takes."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _bsnn, _values
from ._own import OwnModel
from ._results import QueryError

_BLANK = np.array(np.nan)


class Columns:
    """The inputs among some keywords, broadcast. One that has a single value is not copied out."""

    def __init__(
        self, keywords: Mapping[str, Any], shape: tuple[int, ...] = (), own: OwnModel | None = None
    ) -> None:
        if keywords.get("errors", "raise") not in ("raise", "nan"):
            raise ValueError("errors must be 'raise' or 'nan'")
        if keywords.get("rate") is None and keywords.get("rate_curve") is None:
            raise TypeError("missing the keyword argument 'rate', or a 'rate_curve'")
        self._given = {name: value for name, value in keywords.items() if name in _bsnn.KINDS}
        self.lists: dict[str, _bsnn.Lists] = {}
        arrays = {}
        for name, value in self._given.items():
            if _bsnn.KINDS[name] == "word":
                arrays[name] = _values.codes(name, value)
            elif _bsnn.KINDS[name] != "list":
                arrays[name] = _BLANK if value is None else _values.numbers(name, value)
            elif value is not None:
                self.lists[name] = lists = _values.lists(name, value)
                if lists.rows is not None:
                    arrays[name] = np.arange(lists.rows, dtype=np.float64)
        given = {} if own is None else own.in_order(keywords["parameters"])
        parameters = {name: _values.numbers(name, value) for name, value in given.items()}
        try:
            self.shape = np.broadcast(
                np.empty(shape, bool), *arrays.values(), *parameters.values()
            ).shape
        except ValueError:
            shapes = ", ".join(
                f"{name} {array.shape}"
                for name, array in (arrays | parameters).items()
                if array.shape
            )
            raise ValueError(f"the inputs do not broadcast together: {shapes}") from None
        self.count = math.prod(self.shape)
        self.flat = {name: _flattened(array, self.shape) for name, array in arrays.items()}
        values = [_flattened(array, self.shape) for array in parameters.values()]
        self.own = None if own is None else (own.name, values)

    def raise_first(self, engine: _bsnn.Engine, statuses: Any) -> None:
        """Raises for the first bad row, naming it and the input at fault."""
        bad = np.flatnonzero(statuses)
        if not bad.size:
            return
        row = tuple(int(index) for index in np.unravel_index(bad[0], self.shape))
        status = int(np.ravel(statuses)[bad[0]])

        def given(name: str) -> Any:
            return np.broadcast_to(np.asarray(self._given[name]), self.shape).item(bad[0])

        message, name = engine.explain(
            status, str(given("utility")) if "utility" in self._given else None
        )
        if name is not None and name in self.flat and name not in self.lists:
            masked = np.broadcast_to(np.ma.getmask(self._given[name]), self.shape).item(bad[0])
            link = ", but is" if " must " in message else f"; {name} is"
            message += f"{link} {'masked' if masked else repr(given(name))}"
        if row:
            message = f"row {row[0] if len(row) == 1 else row}: {message} ({bad.size} of {self.count} rows are bad)"
        raise QueryError(message, row, status)


def _flattened(array: NDArray[np.float64], shape: tuple[int, ...]) -> NDArray[np.float64]:
    # NumPy's helpers take microseconds each, which is many rows, so they are called only if needed.
    if array.size != 1 and array.shape != shape:
        array = np.broadcast_to(array, shape)
    return array.ravel() if array.flags.aligned else array.flatten()
