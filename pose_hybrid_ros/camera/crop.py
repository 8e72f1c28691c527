"""A person as seen by a virtual camera that points at them: upright, and in cells of a fixed size in metres.

That removes resolution, distance, lens and roll from the problem. Mirroring removes one more symmetry: a crop is
flipped where needed to put the farther shoulder on the right, and the joints named "left" are those of that side.
Whether they are the person's left is one decision for the whole body, so the forest never has to tell chest from back.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..core.jit import inner_kernel, kernel
from ..core.skeleton import NECK, PELVIS, SHOULDER
from .resampler import DepthResampler

SIZE = 112  #: cells a side
CELL = 0.0225  #: metres, at the distance of the torso
MIDDLE = 128  #: the value of a cell at the torso's distance
FAR = 255  #: the value of a cell far behind the torso, or without a reading

_VIEW_STEPS_PER_M = 256
_MIN_DISTANCE_M = 0.45
_MAX_DISTANCE_M = 20.0
_GRAVITY_WEIGHT_M = 0.2  # gravity counts as this length of torso, so it sets the roll when that points at the camera
_LYING_GRAVITY_FRACTION = 0.4  # of that weight, for a horizontal torso


class Crop(NamedTuple):
    """Points in a crop are metres along its axes, from the camera."""

    image: np.ndarray  #: (size, size) int16 centimetres: MIDDLE at ``distance``, 0 to FAR
    rotation: np.ndarray  #: (3, 3) whose columns are the crop's axes in the optical frame; a reflection if mirrored
    distance: float  #: metres to the middle of the torso
    mirrored: bool


class TorsoProposal(NamedTuple):
    """The estimated position of a torso, in metres in the optical frame."""

    neck: np.ndarray
    pelvis: np.ndarray
    mirrored: bool = False


@kernel
def compute_yaw_score(joints: np.ndarray) -> float:
    """Return -1 to 1 for (17, 3) joints in the optical frame: negative if their crop should be mirrored."""
    rotation, _ = _compute_view(joints[NECK], joints[PELVIS], 0.5, np.zeros(3), False)
    across = along = 0.0
    for k in range(3):
        width = joints[SHOULDER, k] - joints[SHOULDER + 1, k]
        across += width * rotation[k, 0]
        along += width * rotation[k, 2]
    return 2 * across * along / (across**2 + along**2 + 1e-9)


def extract_crop(
    resampler: DepthResampler,
    proposal: TorsoProposal,
    up: np.ndarray,
    size: int = SIZE,
    cell_m: float = CELL,
    centre_fraction: float = 0.5,
) -> Crop:
    """Return the crop that is centred ``centre_fraction`` of the way from the neck to the pelvis."""
    rotation, distance = _compute_view(proposal.neck, proposal.pelvis, centre_fraction, up, proposal.mirrored)
    centre = (size - 1) / 2
    image = resampler(rotation, (distance / cell_m, centre, centre), (size, size), round(distance * 100) - MIDDLE, FAR)
    return Crop(image, rotation, distance, proposal.mirrored)


@inner_kernel
def _quantise(length_m: float) -> float:
    """Round a crop's input, so that a rounding error does not change a cell and then grow along a track."""
    return np.rint(length_m * _VIEW_STEPS_PER_M) / _VIEW_STEPS_PER_M


@kernel
def _compute_view(
    neck: np.ndarray, pelvis: np.ndarray, centre_fraction: float, up: np.ndarray, is_mirrored: bool
) -> tuple[np.ndarray, float]:
    """Return a crop's rotation, and its distance in whole centimetres."""
    rotation = np.empty((3, 3))
    for i in range(3):
        rotation[i, 2] = _quantise(neck[i] + centre_fraction * (pelvis[i] - neck[i]))
        rotation[i, 1] = _quantise(pelvis[i] - neck[i] - _GRAVITY_WEIGHT_M * up[i]) + 1e-6 * (i + 1)
    rotation[2, 2] = max(rotation[2, 2], 0.1)
    distance = _normalise_column(rotation, 2)
    along = rotation[0, 1] * rotation[0, 2] + rotation[1, 1] * rotation[1, 2] + rotation[2, 1] * rotation[2, 2]
    for i in range(3):
        rotation[i, 1] -= along * rotation[i, 2]
    _normalise_column(rotation, 1)
    for i in range(3):
        j, k = (i + 1) % 3, (i + 2) % 3
        cross = rotation[j, 1] * rotation[k, 2] - rotation[k, 1] * rotation[j, 2]
        rotation[i, 0] = -cross if is_mirrored else cross
    rounded = np.rint(min(distance, _MAX_DISTANCE_M) * 100) / 100
    return rotation, rounded if distance > _MIN_DISTANCE_M else _MIN_DISTANCE_M


@kernel
def attenuate_up_vector(neck: np.ndarray, pelvis: np.ndarray, up: np.ndarray) -> np.ndarray:
    """Return ``up``, shortened for someone who lies: at full length it would roll their crop away from the torso."""
    fraction = min(max(2 * compute_uprightness(neck, pelvis, up), _LYING_GRAVITY_FRACTION), 1.0)
    attenuated = np.empty(3)
    for k in range(3):
        attenuated[k] = fraction * up[k]
    return attenuated


@inner_kernel
def compute_uprightness(neck: np.ndarray, pelvis: np.ndarray, up: np.ndarray) -> float:
    """Return the cosine between a torso and ``up``."""
    rise = (neck[0] - pelvis[0]) * up[0] + (neck[1] - pelvis[1]) * up[1] + (neck[2] - pelvis[2]) * up[2]
    return rise / (compute_distance(neck, pelvis) + 1e-9)


@inner_kernel
def _normalise_column(matrix: np.ndarray, column: int) -> float:
    length = np.sqrt(matrix[0, column] ** 2 + matrix[1, column] ** 2 + matrix[2, column] ** 2)
    for i in range(3):
        matrix[i, column] /= length
    return length


@inner_kernel
def unproject_cell(column: float, row: float, value: int, distance: float) -> tuple[float, float, float]:
    """Return the point that a cell of a full-size crop shows."""
    z = distance + (value - MIDDLE) / 100
    return (column - (SIZE - 1) / 2) * CELL * z / distance, (row - (SIZE - 1) / 2) * CELL * z / distance, z


@kernel
def unproject_cells(image: np.ndarray, distance: float, cells: np.ndarray) -> np.ndarray:
    """Return the (N, 3) points at ``cells``, whose first two columns are a column and a row inside the image."""
    points = np.empty((len(cells), 3))
    for i in range(len(cells)):
        column, row = cells[i, 0], cells[i, 1]
        points[i, 0], points[i, 1], points[i, 2] = unproject_cell(column, row, image[row, column], distance)
    return points


@inner_kernel
def project_to_cell(point: np.ndarray, distance: float) -> tuple[float, float, float]:
    """Return the column, row and value of a point in a full-size crop."""
    scale = distance / (CELL * max(point[2], 0.1))
    return point[0] * scale + (SIZE - 1) / 2, point[1] * scale + (SIZE - 1) / 2, (point[2] - distance) * 100 + MIDDLE


@inner_kernel
def compute_distance(first: np.ndarray, second: np.ndarray) -> float:
    return np.sqrt((first[0] - second[0]) ** 2 + (first[1] - second[1]) ** 2 + (first[2] - second[2]) ** 2)
