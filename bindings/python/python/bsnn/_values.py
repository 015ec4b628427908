"""Turns one input into numbers, refusing whatever NumPy would convert to something else."""

import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _bsnn

_TIME_HEADER = re.compile("time|year|when|expir|tenor|maturit|^t$|^ex", re.IGNORECASE)
_NOT_YEARS = re.compile("day|week|month", re.IGNORECASE)


def _is_number(kind: type) -> bool:
    # NumPy's durations count as integers.
    return issubclass(kind, Real | Decimal) and not issubclass(kind, bool | np.timedelta64)


def _is_blank(kind: type) -> bool:
    return kind.__name__ in ("NoneType", "NAType", "MaskedConstant")


def _unmasked(name: str, value: Any) -> tuple[NDArray[Any], Any]:
    """The values, and where they are masked if anywhere."""
    if isinstance(value, list | tuple) and np.ma.MaskedArray in set(map(type, value)):
        value = np.ma.stack(value)
    array = np.asarray(value)
    if hasattr(value, "columns") and array.shape[1:] == (1,):
        raise TypeError(
            f"{name} is a frame of one column, which would broadcast against rows: give the column"
        )
    return array, np.ma.getmaskarray(value) if np.ma.isMaskedArray(value) else None


def numbers(name: str, value: Any) -> NDArray[np.float64]:
    """Numbers, with NaN for blanks. A flag may also be true or false."""
    if type(value) is float or type(value) is np.ndarray and value.dtype == np.float64:
        return np.asarray(value)
    array, mask = _unmasked(name, value)
    flags = (bool, np.bool_) if _bsnn.KINDS.get(name) == "flag" else ()
    kinds = set(map(type, array.flat)) if array.dtype.kind == "O" else {array.dtype.type}
    for kind in kinds:
        if not (_is_number(kind) or _is_blank(kind) or kind in flags):
            raise TypeError(f"{name} must be numbers, not {kind.__name__}")
    if any(map(_is_blank, kinds)):
        array = np.reshape(
            [np.nan if _is_blank(type(item)) else item for item in array.flat], array.shape
        )
    array = array.astype(np.float64, copy=False)
    return array if mask is None else np.where(mask, np.nan, array)


def codes(name: str, value: Any) -> NDArray[np.float64]:
    """The code of each word, with NaN for one that is unknown or masked."""
    words, mask = _unmasked(name, value)
    found = _bsnn.encode(name, words.ravel()).reshape(words.shape)
    return found if mask is None else np.where(mask, np.nan, found)


def lists(name: str, value: Any) -> _bsnn.Lists:
    """A list of pairs for all rows, or one for each row."""
    found = _bsnn.read_lists(name, value) or _bsnn.read_lists(name, _plain(name, value))
    if found is None:
        raise TypeError(
            f"{name} must be pairs of a time and a value, or a list of such pairs for each row"
        )
    return found


def _plain(name: str, value: Any, depth: int = 0) -> Any:
    """Arrays, frames and other containers as nested lists of floats."""
    kind = type(value)
    if _is_number(kind):
        return float(value)
    if _is_blank(kind):
        return np.nan
    if hasattr(value, "columns"):
        return _pairs(name, {header: value[header] for header in value.columns})
    if isinstance(value, np.ndarray) and value.dtype.names:
        return _pairs(name, {header: value[header] for header in value.dtype.names})
    if isinstance(value, np.ndarray) and value.dtype.kind != "O":
        return numbers(name, value).tolist()
    if depth > 2 or isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        raise TypeError(
            f"{name} must be pairs of numbers, with times in years, not {kind.__name__}"
        )
    return [_plain(name, item, depth + 1) for item in value]


def _pairs(name: str, columns: dict[Any, Any]) -> Any:
    """A table's rows. Its times come first, unless its headers say otherwise."""
    headers = sorted(columns, key=lambda header: not _TIME_HEADER.search(str(header)))
    if len(headers) != 2 or any(_NOT_YEARS.search(str(header)) for header in headers):
        raise TypeError(
            f"{name} must be two columns, times in years and their values, not {list(columns)}"
        )
    return np.column_stack([numbers(name, columns[header]) for header in headers]).tolist()
