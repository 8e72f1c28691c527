"""The space in which people are reported: the range limits, without the excluded boxes."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..core.geometry import to_world
from ..core.settings import Settings

_CHEST_FRACTION = 0.3  # of the way from the neck to the pelvis


class RegionOfInterest(NamedTuple):
    """The settings ``min_range``, ``max_range`` and ``exclude`` for one frame."""

    settings: Settings
    box_pose: np.ndarray | None  #: (4, 4) of the optical frame in the frame of the boxes; None if they are the same

    def contains(self, neck: np.ndarray, pelvis: np.ndarray, tolerance_m: float = 0.0) -> bool:
        """Return whether the chest of a torso in the optical frame is within ``tolerance_m`` of the region."""
        settings = self.settings
        chest = [top + _CHEST_FRACTION * (bottom - top) for top, bottom in zip(neck.tolist(), pelvis.tolist())]
        if not settings.min_range - tolerance_m <= math.hypot(*chest) <= settings.max_range + tolerance_m:
            return False
        if not settings.exclude:
            return True
        boxes = np.reshape(settings.exclude, (-1, 2, 3))
        point = to_world(np.array(chest), self.box_pose)
        is_between = (boxes.min(axis=1) + tolerance_m <= point) & (point <= boxes.max(axis=1) - tolerance_m)
        return not is_between.all(axis=1).any()
