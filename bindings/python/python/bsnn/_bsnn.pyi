from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

VERSION: str
MAX_FILE_BYTES: int

_Columns = Sequence[NDArray[np.float64]]
_Schedules = Sequence[Sequence[tuple[float, float]]]

class Operation:
    Price: ClassVar[Operation]
    Greeks: ClassVar[Operation]
    Sensitivities: ClassVar[Operation]
    Boundary: ClassVar[Operation]
    ImpliedVol: ClassVar[Operation]
    Allocate: ClassVar[Operation]
    Hedge: ClassVar[Operation]

class Engine:
    def with_model(self, file: bytes) -> Engine: ...
    def with_solver(self, setting: str) -> Engine: ...
    def describe(self, family: str) -> str | None: ...
    def direct(
        self, operation: Operation, inputs: tuple[object, ...]
    ) -> tuple[Any, ...] | None: ...
    def batch(
        self,
        operation: Operation,
        inputs: _Columns,
        schedules: _Schedules,
        outputs: _Columns,
        statuses: NDArray[np.uint32],
        threads: int | None,
    ) -> None: ...
    def calibrate(
        self, count: int, inputs: _Columns, schedules: _Schedules, start: Sequence[float] | None
    ) -> tuple[
        list[float], list[float], list[bool], bool, float, list[tuple[int, list[float]]]
    ]: ...

def shipped_model(family: str) -> bytes: ...
def status_text(status: int) -> str: ...
def encode(operation: Operation, input: int, words: NDArray[Any]) -> NDArray[np.float64]: ...
