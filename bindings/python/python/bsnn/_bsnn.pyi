from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ._columns import Columns

VERSION: str
VOL_UNDETERMINED: int
MAX_FILE_BYTES: int
RISK_FIGURES: list[str]
KINDS: Mapping[str, str]

class Operation:
    Price: ClassVar[Operation]
    Greeks: ClassVar[Operation]
    Evaluate: ClassVar[Operation]
    Sensitivities: ClassVar[Operation]
    Boundary: ClassVar[Operation]
    ImpliedVol: ClassVar[Operation]
    Allocate: ClassVar[Operation]
    Hedge: ClassVar[Operation]
    Risk: ClassVar[Operation]

class Lists:
    rows: int | None

class Engine:
    def __init__(
        self, files: Sequence[bytes], solver: str, threads: int | None, refinement: int
    ) -> None: ...
    def describe(self, family: str) -> str | None: ...
    def own_models(self) -> dict[str, list[str]]: ...
    def hedge_book(
        self, legs: Columns, spots: list[float], trading: Sequence[float]
    ) -> NDArray[np.float64]: ...
    def explain_book(self, status: int) -> str: ...
    def explain(self, status: int, utility: str | None) -> tuple[str, str | None]: ...
    def direct(
        self,
        operation: Operation,
        keywords: dict[str, Any],
        wanted: Sequence[str] | None,
        own: tuple[str, list[Any]] | None,
    ) -> tuple[Any, ...] | None: ...
    def batch(
        self,
        operation: Operation,
        request: tuple[Sequence[str], Sequence[Sequence[float]]],
        columns: Columns,
        outputs: NDArray[np.uint64],
        statuses: NDArray[np.uint32],
    ) -> None: ...
    def ladder(self, wanted: Sequence[str], columns: Columns) -> NDArray[np.float64]: ...
    def forwards(
        self, columns: Columns, bids: list[float], asks: list[float]
    ) -> NDArray[np.float64]: ...
    def calibrate(
        self,
        columns: Columns,
        model: str | None,
        known: Sequence[tuple[float | None, float | None]],
    ) -> tuple[
        list[float], list[float], list[bool], bool, float, list[tuple[int, list[float]]]
    ]: ...

def shipped_model(family: str) -> bytes: ...
def risk_aversion(would_pay: float, to_shed: float) -> float: ...
def status_text(status: int) -> str: ...
def encode(input: str, words: NDArray[Any]) -> NDArray[np.float64]: ...
def linear_kind(word: str) -> tuple[bool, bool]: ...
def read_lists(input: str, value: object) -> Lists | None: ...
