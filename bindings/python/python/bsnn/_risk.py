"""Joins a book with its market and its chain, and adds up the positions' risks, in pandas."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _bsnn
from ._results import QueryError, Risk

SPOT_MOVES = tuple(step / 50 for step in range(-10, 11))
_LISTS = [name for name, kind in _bsnn.KINDS.items() if kind == "list"]
_OPTION = [
    "type",
    "exercise",
    "spot",
    "strike",
    "expiry",
    "rate",
    "dividend_yield",
    "future",
    *_LISTS,
]
_ACTIONS = np.array(["hold", "exercise", "assigned"], dtype=object)
_NO_MARKET = "the market has no row for its underlying"
# How many profits are held at once, before they are added up.
_PROFITS_AT_ONCE = 1 << 22


def _frame(table: Any) -> Any:
    """A pandas frame from one, from a Polars frame, or from a dict of columns."""
    import pandas as pd

    is_polars = hasattr(table, "to_dict") and not isinstance(table, pd.DataFrame)
    frame = pd.DataFrame(table.to_dict(as_series=False) if is_polars else table).copy()
    names = frame["underlying"] if "underlying" in frame else pd.Series("", frame.index)
    frame["underlying"] = names.fillna("").astype(str).str.strip().str.upper()
    return frame.reset_index(drop=True)


def _join(book: Any, market: Any) -> Any:
    """Fills the book's gaps from the market, and says which rows have none."""
    if market["underlying"].duplicated().any():
        raise ValueError("market has two rows for one underlying")
    if len(market) == 1 and not book["underlying"].any():
        book["underlying"] = market["underlying"][0]
    rows = book[["underlying"]].merge(market, how="left", on="underlying")
    for name in rows.columns.drop("underlying"):
        book[name] = (
            book[name].where(book[name].notna(), rows[name]) if name in book else rows[name]
        )
    return ~book["underlying"].isin(market["underlying"]).to_numpy()


def _middles(quotes: Any) -> Any:
    sides = quotes.reindex(columns=["price", "bid", "ask"]).astype(float)
    is_market = (sides["ask"] > 0) & (sides["bid"] <= sides["ask"])
    return sides["price"].fillna((0.5 * (sides["bid"] + sides["ask"])).where(is_market))


def _keys(options: Any, mirrored: bool = False) -> list[Any]:
    puts = _bsnn.encode("type", options["type"].to_numpy(object))
    minutes = (options["expiry"].astype(float) * 365 * 1440).round()
    strikes = options["strike"].astype(float).round(6)
    return list(
        zip(options["underlying"], 1 - puts if mirrored else puts, strikes, minutes, strict=True)
    )


def _keywords(book: Any, *more: str) -> dict[str, Any]:
    columns = {name: book[name] for name in [*_OPTION, *more] if name in book}
    return {
        name: column.tolist() if name in _LISTS else column.to_numpy()
        for name, column in columns.items()
    } | {"errors": "nan"}


def _imply_vols(implied_vol: Callable[..., Any], book: Any, chain: Any, is_option: Any) -> Any:
    """Gives the options that have no vol that of their mark. Returns why some have none."""
    quotes: dict[Any, float] = {}
    if chain is not None:
        names = set(book["underlying"][is_option]) | set(chain["underlying"])
        if len(names - {""}) == 1:
            chain["underlying"] = book["underlying"][is_option].max()
        for key, middle in zip(_keys(chain), _middles(chain), strict=True):
            quotes[key] = middle if quotes.get(key, middle) == middle else math.nan
    statuses = np.zeros(len(book), np.uint32)
    # Deep in the money a mark often has no vol. The other type at its strike has the same one.
    for mirrored in (False, True):
        options = book[is_option & book["vol"].isna()]
        marks = np.array([quotes.get(key, math.nan) for key in _keys(options, mirrored)])
        if mirrored:
            options = options.assign(
                type=["put" if key[1] else "call" for key in _keys(options, True)]
            )
        else:
            marks = np.where(_middles(options).isna(), marks, _middles(options))
        if (options := options[~np.isnan(marks)]).empty:
            continue
        vols, found = implied_vol(**_keywords(options), price=marks[~np.isnan(marks)])
        book.loc[options.index, "vol"] = vols
        statuses[options.index] = (
            np.where(found == 0, 0, statuses[options.index]) if mirrored else found
        )
    return statuses


def _totals(positions: Any, by: list[str]) -> Any:
    good = positions["detail"] == ""
    groups = positions.assign(positions=good, left_out=~good).groupby(by, dropna=False)
    return groups[[*_bsnn.RISK_FIGURES, "positions", "left_out"]].sum(min_count=1).reset_index()


def of_book(
    implied_vol: Callable[..., Any],
    assess: Callable[[dict[str, Any], int], list[Any]],
    tables: tuple[Any, Any, Any],
    grid: list[list[float]],
    errors: str,
) -> Risk:
    import pandas as pd

    if errors not in ("raise", "nan"):
        raise ValueError("errors must be 'raise' or 'nan'")
    book = _frame(tables[0])
    market, chain = (None if table is None else _frame(table) for table in tables[1:])
    # A market's multiplier is that of the contracts, and its vol is for options that have no mark.
    own_size, own_vol = (
        book.reindex(columns=[name])[name].astype(float) for name in ("multiplier", "vol")
    )
    no_market = np.zeros(len(book), bool) if market is None else _join(book, market)
    for name in ("type", "quantity", "spot"):
        if name not in book:
            raise TypeError(f"neither the positions nor the market have a column {name!r}")
    if "side" in book:
        raise TypeError("give a short position a negative quantity, in place of a column 'side'")
    book = book.reindex(columns=book.columns.union(["exercise", "strike", "expiry", "rate", "vol"]))
    if not book["underlying"].any():
        book["underlying"] = "at " + book["spot"].astype(str)
        if chain is not None:
            chain["underlying"] = book["underlying"].max() if book["spot"].nunique() == 1 else ""
    if "rate_curve" in book:
        book["rate"] = book["rate"].where(book["rate"].notna() | book["rate_curve"].isna(), 0.0)
    kinds = np.array([_bsnn.linear_kind(str(word)) for word in book["type"]], bool)
    is_share, is_future = kinds.reshape(len(book), 2).T
    is_option = ~(is_share | is_future)
    book["future"] = book["future"].astype(float).fillna(0.0) if "future" in book else 0.0
    usual_vol = book["vol"].astype(float)
    book["vol"] = own_vol.mask(own_vol.isna() & (book["expiry"] == 0), 0.0)
    statuses = _imply_vols(implied_vol, book, chain, is_option)
    # A mark at parity fits any low vol, and says that the option is to be exercised.
    at_parity = statuses == _bsnn.VOL_UNDETERMINED
    statuses[at_parity] = 0
    book["vol"] = book["vol"].fillna(usual_vol)
    if "vol_curve" in book:
        at_parity &= book["vol_curve"].isna().to_numpy()
    book.loc[at_parity & book["vol"].isna(), "vol"] = 0.0

    size = book["multiplier"].astype(float) if "multiplier" in book else 1.0
    book["shares"] = book["quantity"] * np.where(is_share, own_size.fillna(1.0), size)
    if "price" in book:
        book["spot"] = book["price"].where(is_future & book["price"].notna(), book["spot"])
    held = book.assign(
        type=book["type"].where(is_option, "stock"),
        future=np.where(is_option, book["future"], is_future),
        quantity=book["shares"],
    )
    codes, names = pd.factorize(book["underlying"], sort=True)
    count, own = math.prod(map(len, grid)), len(_bsnn.RISK_FIGURES) + 2
    results, profits = np.empty((len(book), own)), np.zeros((len(names), count))
    wave = max(1, _PROFITS_AT_ONCE // max(count, 1))
    for first in range(0, len(book), wave):
        rows = slice(first, first + wave)
        *numbers, found = assess(_keywords(held[rows], "vol", "quantity"), own + count)
        statuses[rows] = np.where(statuses[rows] == 0, found, statuses[rows])
        good = (statuses[rows] == 0) & ~no_market[rows]
        table = np.where(good, numbers, np.nan).T
        results[rows] = table[:, :own]
        np.add.at(profits, codes[rows][good], table[good, own:])

    texts = {
        status: _bsnn.status_text(status) if status else "" for status in map(int, set(statuses))
    }
    details = np.where(no_market, _NO_MARKET, [texts[status] for status in statuses.tolist()])
    if errors == "raise" and (bad := np.flatnonzero(details != "")).size:
        message = f"row {bad[0]}: {details[bad[0]]} ({bad.size} of {len(book)} rows are bad)"
        raise QueryError(message, (int(bad[0]),), int(statuses[bad[0]]))
    positions = book[["underlying", "type", "strike", "expiry", "shares", "spot", "vol"]].assign(
        **dict(zip(_bsnn.RISK_FIGURES, results.T, strict=False)),
        action=_ACTIONS[np.nan_to_num(results[:, -2]).astype(int)],
        at_stake=results[:, -1],
        status=statuses,
        detail=details,
    )
    underlyings = _totals(positions, ["underlying"])
    axes = ["underlying", "days_ahead", "vol_move", "spot_move"]
    ladder = pd.MultiIndex.from_product([names, *grid[::-1]], names=axes).to_frame(index=False)
    ladder["profit"] = np.where(underlyings[["positions"]] > 0, profits, np.nan).ravel()
    ladder["left_out"] = underlyings["left_out"].to_numpy().repeat(count)
    exercise = positions[positions["action"] != "hold"].drop(
        columns=[*_bsnn.RISK_FIGURES, "vol", "status", "detail"]
    )
    return Risk(
        underlyings, _totals(positions, ["underlying", "expiry"]), ladder, exercise, positions
    )
