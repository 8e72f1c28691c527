"""The cells of a crop that show its person."""

from __future__ import annotations

import numpy as np

from ..camera.crop import FAR, SIZE, Crop, unproject_cells
from ..core.jit import kernel
from .parts import find_nearest_parts
from .votes import GRID, STRIDE

_MAX_SURFACE_STEP_CM = 8  # in depth, between neighbours on one surface
_SKELETON_MARGIN_M = 0.05  # outside a part's capsule, for a cell that the forest labels background
_LABELLED_MARGIN_M = 0.3  # the same for a cell that it labels body
_GRID_CELLS = np.argwhere(np.ones((GRID, GRID), bool))[:, ::-1].astype(np.int32, order="C") * STRIDE


def compute_person_mask(crop: Crop, parts: np.ndarray, joints: np.ndarray) -> np.ndarray:
    """Return (SIZE, SIZE) bool: the grid cells on the skeleton or labelled body, and the surface between them."""
    _, distances = find_nearest_parts(unproject_cells(crop.image, crop.distance, _GRID_CELLS), joints)
    margins = np.where(parts > 0, _LABELLED_MARGIN_M, _SKELETON_MARGIN_M)
    return _dilate_on_surface(crop.image, distances.reshape(GRID, GRID) < margins)


@kernel
def _dilate_on_surface(image: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    mask = np.zeros((SIZE, SIZE), np.bool_)
    for row in range(0, SIZE, STRIDE):
        for column in range(0, SIZE, STRIDE):
            if seeds[row // STRIDE, column // STRIDE] and 0 < image[row, column] < FAR:
                for r in range(max(row - 1, 0), min(row + 2, SIZE)):
                    for c in range(max(column - 1, 0), min(column + 2, SIZE)):
                        is_connected = abs(image[r, c] - image[row, column]) <= _MAX_SURFACE_STEP_CM
                        mask[r, c] |= is_connected and 0 < image[r, c] < FAR
    return mask
