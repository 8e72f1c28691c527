"""One frame of one person, as the classifiers of posture and gestures read it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

from .vectors import Vector

Value = TypeVar("Value")


class Observation(NamedTuple):
    stamp: float  #: Seconds.
    joints: Sequence[Vector]  #: Metres; NaN where the method has no such joint.
    confidence: Sequence[float]
    up: Vector
    floor_offset: float | None  #: ``up @ point + floor_offset`` is the height above the floor.
    scale: float  #: The person's standing height over ``REFERENCE_HEIGHT_M``.
    seat_detector: Callable[[], bool] | None = None  #: Returns whether a seat is visible; None without depth.


class Debounced(Generic[Value]):
    """An immutable value that changes only after a different input has lasted for a delay."""

    __slots__ = ("value", "_change_stamp")

    def __init__(self, value: Value, change_stamp: float | None = None) -> None:
        self.value = value
        self._change_stamp = change_stamp

    def update(self, value: Value, stamp: float, delay_s: float) -> Debounced[Value]:
        if value == self.value:
            return Debounced(value)
        change_stamp = stamp if self._change_stamp is None else self._change_stamp
        return Debounced(value) if stamp - change_stamp >= delay_s else Debounced(self.value, change_stamp)
