"""Finding level surfaces in a thumbnail, and the floor among them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..camera.thumbnail import NO_READING_CM, Thumbnail
from ..core.jit import kernel

_RADIUS = 2  # cells from a sample to the neighbours that give its normal; also the spacing of samples
_MAX_CURVATURE = 0.04  # of the inverse depth, relative: more is an edge
_CONE_COSINES = (0.8, 0.9, 0.97, 0.98)  # of the normals that count in each step of the mean shift
_MIN_SAMPLE_COUNT = 14  # of a level surface, out of about 1000
_BIN_M = 0.06  # of the histogram of heights; a plane's inliers span three bins
_BIN_COUNT = 200
_MIN_FLOOR_AREA_M2 = 0.6  # a smaller surface may be a seat or a table
_MIN_LEVEL_AREA_M2 = 0.4  # a smaller surface may be a cushion or a lap, which is not level
_MIN_DEPTH_BELOW_M = 0.2  # plus 3% of the distance: a point this far under a plane contradicts it as the floor
_MAX_FRACTION_BELOW = 0.04  # tolerates reflections and outliers


class LevelSurface(NamedTuple):
    """The lowest large surface whose normal is near a given direction, in the optical frame."""

    plane: np.ndarray  #: (4,) unit normal and offset; the offset is the camera's height above it
    area_m2: float
    is_floor: bool  #: it is large, and almost nothing is below it

    @property
    def normal(self) -> np.ndarray:
        """The (3,) unit normal."""
        return self.plane[:3]


def find_level_surface(thumbnail: Thumbnail, up: np.ndarray, is_up_known: bool = False) -> LevelSurface | None:
    """Return the surface within about 35 degrees of ``up``, or within 12 degrees if ``is_up_known``."""
    image = thumbnail.get_image()
    plane = np.zeros(4)
    plane[:3] = up
    first_cone = len(_CONE_COSINES) - 1 if is_up_known else 0
    area_m2, fraction_below = _fit_level_surface(image.depth_cm, *image.intrinsics, first_cone, plane)
    if area_m2 < _MIN_LEVEL_AREA_M2:
        return None
    return LevelSurface(plane, area_m2, area_m2 >= _MIN_FLOOR_AREA_M2 and fraction_below <= _MAX_FRACTION_BELOW)


@kernel
def _fit_level_surface(
    depth_cm: np.ndarray, focal: float, centre_column: float, centre_row: float, first_cone: int, plane: np.ndarray
) -> tuple[float, float]:
    """Refine ``plane`` in place. Return its area, 0 if there is none, and the fraction of points below it."""
    # Each sample is a point and its normal, which is 0 at an edge. On a plane, inverse depth is linear in the pixel.
    samples = np.zeros((depth_cm.size // _RADIUS**2 + 1, 6))
    count = 0
    for row in range(_RADIUS, depth_cm.shape[0] - _RADIUS, _RADIUS):
        for column in range(_RADIUS, depth_cm.shape[1] - _RADIUS, _RADIUS):
            if not 0 < depth_cm[row, column] < NO_READING_CM:
                continue
            ray_x = (column - centre_column) / focal
            ray_y = (row - centre_row) / focal
            z = depth_cm[row, column] / 100
            samples[count, 0], samples[count, 1], samples[count, 2] = ray_x * z, ray_y * z, z
            left = 100 / (depth_cm[row, column - _RADIUS] + 1e-6)
            right = 100 / (depth_cm[row, column + _RADIUS] + 1e-6)
            above = 100 / (depth_cm[row - _RADIUS, column] + 1e-6)
            below = 100 / (depth_cm[row + _RADIUS, column] + 1e-6)
            if abs(left + right - 2 / z) + abs(above + below - 2 / z) < _MAX_CURVATURE / z:
                nx = (left - right) * focal / (2 * _RADIUS)
                ny = (above - below) * focal / (2 * _RADIUS)
                nz = -1 / z - nx * ray_x - ny * ray_y
                length = np.sqrt(nx * nx + ny * ny + nz * nz)
                samples[count, 3], samples[count, 4], samples[count, 5] = nx / length, ny / length, nz / length
            count += 1

    nx, ny, nz = plane[0], plane[1], plane[2]
    for cone in range(first_cone, len(_CONE_COSINES)):
        x, y, z = 1e-6 * nx, 1e-6 * ny, 1e-6 * nz
        for i in range(count):
            if samples[i, 3] * nx + samples[i, 4] * ny + samples[i, 5] * nz > _CONE_COSINES[cone]:
                x, y, z = x + samples[i, 3], y + samples[i, 4], z + samples[i, 5]
        length = np.sqrt(x * x + y * y + z * z)
        nx, ny, nz = x / length, y / length, z / length

    # The level samples by their distance below the camera: count, sum of distances and area.
    histogram = np.zeros((_BIN_COUNT + 2, 3))
    for i in range(count):
        drop = -(samples[i, 0] * nx + samples[i, 1] * ny + samples[i, 2] * nz)
        is_level = samples[i, 3] * nx + samples[i, 4] * ny + samples[i, 5] * nz > _CONE_COSINES[2]
        if is_level and _BIN_M < drop < _BIN_M * _BIN_COUNT:
            index = int(drop / _BIN_M)
            histogram[index, 0] += 1
            histogram[index, 1] += drop
            histogram[index, 2] += (_RADIUS * samples[i, 2] / focal) ** 2 * samples[i, 2] / drop
    best_count = area = 0.0
    for index in range(_BIN_COUNT, 0, -1):  # the lowest local maximum
        window_count = histogram[index - 1, 0] + histogram[index, 0] + histogram[index + 1, 0]
        if window_count < best_count:
            break
        if window_count >= _MIN_SAMPLE_COUNT:
            best_count = window_count
            plane[3] = (histogram[index - 1, 1] + histogram[index, 1] + histogram[index + 1, 1]) / window_count
            area = histogram[index - 1, 2] + histogram[index, 2] + histogram[index + 1, 2]
    plane[0], plane[1], plane[2] = nx, ny, nz

    below_count = 0
    for i in range(count):
        height = samples[i, 0] * nx + samples[i, 1] * ny + samples[i, 2] * nz + plane[3]
        below_count += height < -_MIN_DEPTH_BELOW_M - 0.03 * samples[i, 2]
    return area, below_count / (count + 1e-9)
