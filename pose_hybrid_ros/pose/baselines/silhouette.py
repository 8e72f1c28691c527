"""The input and the results of both papers' methods: one person without a background, and their joints."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...body.person import NO_EXTREMA, Extrema
from ...camera.crop import FAR, Crop, project_to_cell
from ...core.jit import kernel
from . import UPPER_BODY

UPPER_JOINT_COUNT = len(UPPER_BODY)
# Ranges of UPPER_BODY:
TORSO = slice(0, 6)
ELBOWS = slice(6, 8)
HANDS = slice(8, 10)
NO_CLAMP = FAR  #: the maximum depth difference of a feature that is not clamped


class Silhouette(NamedTuple):
    """A crop that shows only one person."""

    image: np.ndarray  #: (SIZE, SIZE) int16, with FAR outside the person
    distance: float  #: metres, as in the crop

    @classmethod
    def from_crop(cls, crop: Crop, mask: np.ndarray) -> Silhouette:
        """Keep the cells of ``crop`` in which the (SIZE, SIZE) ``mask`` is true."""
        image = np.where(mask & (crop.image > 0), crop.image, np.int16(FAR))
        # A feature offset that leaves the image reads its border.
        image[[0, -1]] = FAR
        image[:, [0, -1]] = FAR
        return cls(image, crop.distance)

    @property
    def mask(self) -> np.ndarray:
        return self.image < FAR


class HeatmapResult(NamedTuple):
    """A method's result in the image."""

    heatmaps: np.ndarray  #: (10, SIZE, SIZE) float32 votes for each joint
    cells: np.ndarray  #: (10, 2) column and row
    support: np.ndarray  #: (10,) the fraction of each joint's votes that agree with its cell
    extrema: Extrema = NO_EXTREMA


class UpperBodyPose(NamedTuple):
    """A method's result in 3D."""

    joints: np.ndarray  #: (17, 3) metres in the crop: the papers' ten and the pelvis; the others are NaN
    confidence: np.ndarray  #: (17,)
    extrema: Extrema


@kernel
def project_to_cells(points: np.ndarray, distance: float) -> np.ndarray:
    """Return the (N, 2) column and row of (N, 3) points in a crop."""
    cells = np.empty((len(points), 2))
    for index in range(len(points)):
        cells[index, 0], cells[index, 1], _ = project_to_cell(points[index], distance)
    return cells
