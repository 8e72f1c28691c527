"""Skeletons indexed by stamp."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from math import nan
from typing import NamedTuple

import numpy as np

from ..core.errors import InputError
from ..core.skeleton import JOINTS, N_JOINTS
from .skeletons import Skeletons

MAX_PEOPLE = 256  # at one stamp; matching takes quadratic time

# The columns of a stored joint. _IS_SET tells a joint that was added without coordinates from one never added.
_POSITION = slice(0, 3)
_PIXEL = slice(3, 5)
_CONFIDENCE, _REQUIRED, _IS_SET = range(5, 8)
_COLUMN_COUNT = 8


class JointRecord(NamedTuple):
    """One joint of one person at one stamp. Unknown values are NaN."""

    person: str
    joint: int  #: index into JOINTS
    position: Sequence[float]  #: x, y, z in metres
    pixel: Sequence[float] = (nan, nan)
    confidence: float = nan
    is_required: bool = True


class Snapshot(NamedTuple):
    """All people at one stamp."""

    frame_id: str  #: empty for the camera's own frame
    people: Skeletons


class Timeline:
    """Joints that are added in any order, and looked up by stamp."""

    def __init__(self) -> None:
        self._frame_ids: dict[int, str] = {}
        self._people: dict[int, dict[str, np.ndarray]] = {}
        self._numeric_ids: dict[str, int] = {}
        self._sorted_stamps_ns: list[int] = []

    @property
    def stamps_ns(self) -> list[int]:
        """The labelled stamps, sorted."""
        if len(self._sorted_stamps_ns) != len(self._people):
            self._sorted_stamps_ns = sorted(self._people)
        return self._sorted_stamps_ns

    def add_stamp(self, stamp_ns: int, frame_id: str) -> None:
        """Mark a stamp as labelled, even if no joint follows."""
        if self._people.setdefault(stamp_ns, {}) and frame_id != self._frame_ids[stamp_ns]:
            raise InputError(f"one stamp has joints in two frames, {self._frame_ids[stamp_ns]!r} and {frame_id!r}")
        self._frame_ids[stamp_ns] = frame_id

    def add_joint(self, stamp_ns: int, record: JointRecord) -> None:
        """Add a joint at a stamp that ``add_stamp`` has marked. An exact duplicate is ignored."""
        people = self._people[stamp_ns]
        if record.person not in people:
            if len(people) == MAX_PEOPLE:
                raise InputError(f"one stamp has more than {MAX_PEOPLE} people")
            people[record.person] = np.full((N_JOINTS, _COLUMN_COUNT), np.nan)
            self._numeric_ids.setdefault(record.person, len(self._numeric_ids) + 1)
        row = people[record.person][record.joint]
        values = (*record.position, *record.pixel, record.confidence, float(record.is_required), 1.0)
        if row[_IS_SET] == 1 and not np.array_equal(row, values, equal_nan=True):
            raise InputError(
                f"{JOINTS[record.joint]} has two positions for person {record.person!r} at stamp "
                f"{stamp_ns / 1e9:.9f}: were the stamps rounded, or do several people share an id?"
            )
        row[:] = values

    def find_nearest(self, stamp_ns: int, tolerance_ns: int) -> Snapshot | None:
        """Return the snapshot nearest to ``stamp_ns``, or None if there is none within the tolerance."""
        nearest_ns = find_nearest_stamp(self.stamps_ns, stamp_ns, tolerance_ns)
        if nearest_ns is None:
            return None
        people = self._people[nearest_ns]
        rows = np.reshape(list(people.values()), (-1, N_JOINTS, _COLUMN_COUNT))
        skeletons = Skeletons.from_columns(
            ids=[self._numeric_ids[person] for person in people],
            joints=rows[..., _POSITION],
            pixels=rows[..., _PIXEL],
            confidence=rows[..., _CONFIDENCE],
            required=(rows[..., _REQUIRED] != 0).all(axis=1),
        )
        return Snapshot(self._frame_ids[nearest_ns], skeletons)


def find_nearest_stamp(sorted_stamps_ns: Sequence[int], stamp_ns: int, tolerance_ns: int) -> int | None:
    """Return the stamp nearest to ``stamp_ns``, or None if there is none within the tolerance."""
    index = bisect_left(sorted_stamps_ns, stamp_ns)
    neighbours = sorted_stamps_ns[max(index - 1, 0) : index + 1]
    candidates = [neighbour for neighbour in neighbours if abs(neighbour - stamp_ns) <= tolerance_ns]
    return min(candidates, key=lambda candidate: abs(candidate - stamp_ns), default=None)
