"""Detection of two cameras that publish on one topic."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np

from .errors import MixedCamerasError

# A camera that is absent for this many frames has stopped. It covers rates of 30 Hz beside 5 Hz.
HISTORY_FRAMES = 8
# Two drivers with default settings share a frame_id, so only the depth tells them apart. An object that passes close
# to one camera also makes the view change and return, but not this many times in succession.
MIN_RETURNS_BY_DEPTH = 4
MAX_DEPTH_RATIO = 1.05  # between two readings of the same surface
MAX_CHANGED_AGREEMENT = 0.5  # Below this fraction of agreeing samples, the view has changed.
MIN_RETURNED_AGREEMENT = 0.8  # Above it, an earlier view has returned. Noise and motion stay between the two.
MIN_COMPARED_SAMPLES = 12
_GRID_SIZE = 7  # samples along each image axis

_ADVICE = "give each camera its own namespace"

View = TypeVar("View")


class CameraSelector:
    """Follows one camera of a topic on which the frames of several alternate. A lasting change of camera passes."""

    def __init__(self) -> None:
        self._frame_ids: _AlternationFilter[str] = _AlternationFilter(lambda a, b: float(a == b), min_returns=1)
        self._depths = _AlternationFilter(_compute_agreement, MIN_RETURNS_BY_DEPTH)

    def check_frame(self, frame_id: str, depth: np.ndarray) -> None:
        """Raise ``MixedCamerasError`` if the (H, W) image ``depth`` is not from the camera that is being followed."""
        if not self._frame_ids.accept(frame_id):
            raise MixedCamerasError(
                f"two cameras publish on one topic: the frames of {self._frame_ids.history[-1]!r} are used, "
                f"and those of {frame_id!r} are skipped; {_ADVICE}"
            )
        if not self._depths.accept(_sample_depth(depth)):
            raise MixedCamerasError(
                f"two cameras publish on one topic: two views alternate under the frame_id {frame_id!r}, "
                f"and only one is used; {_ADVICE}"
            )


class _AlternationFilter(Generic[View]):
    """Accepts every view until one has left and returned ``min_returns`` times, and then only that view."""

    def __init__(self, compute_agreement: Callable[[View, View], float], min_returns: int) -> None:
        self.history: deque[View] = deque(maxlen=HISTORY_FRAMES)  #: the accepted views, the latest last
        self._compute_agreement = compute_agreement
        self._min_returns = min_returns
        self._return_count = 0
        self._unchanged_count = 0  # successive views that agreed with the one before
        self._rejected_count = 0  # successive views that were rejected

    def accept(self, view: View) -> bool:
        if not self.history or self._compute_agreement(view, self.history[-1]) >= MAX_CHANGED_AGREEMENT:
            self._unchanged_count += 1
            if self._unchanged_count > HISTORY_FRAMES:
                self._return_count = 0
        else:
            self._unchanged_count = 0
            if self._return_count < self._min_returns:
                agreement = max(self._compute_agreement(view, earlier) for earlier in self.history)
                self._return_count = self._return_count + 1 if agreement > MIN_RETURNED_AGREEMENT else 0
            elif self._rejected_count < HISTORY_FRAMES:
                self._rejected_count += 1
                return False
            else:
                self._return_count = 0
                self.history.clear()
        self._rejected_count = 0
        self.history.append(view)
        return True


def _sample_depth(depth: np.ndarray) -> list[float]:
    row_step, column_step = (max(side // _GRID_SIZE, 1) for side in depth.shape)
    grid = depth[row_step // 2 :: row_step, column_step // 2 :: column_step]
    return grid[:_GRID_SIZE, :_GRID_SIZE].ravel().tolist()


def _compute_agreement(first: list[float], second: list[float]) -> float:
    """Return the fraction that agree of the samples with a reading in both views, or 1 if these are too few."""
    agreements = [
        a < b * MAX_DEPTH_RATIO and b < a * MAX_DEPTH_RATIO
        for a, b in zip(first, second)
        if 0 < a < math.inf and 0 < b < math.inf
    ]
    return sum(agreements) / len(agreements) if len(agreements) >= MIN_COMPARED_SAMPLES else 1.0
