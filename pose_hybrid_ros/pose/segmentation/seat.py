"""Whether a seat is visible below a person's pelvis. It tells sitting from crouching where balance does not."""

from __future__ import annotations

import numpy as np

from ...camera.crop import CELL, Crop
from .capsules import CapsuleBody
from .surface import convert_crop_to_depth, unproject_crop

SEAT_RADIUS_M = 0.3  # Horizontally, from the pelvis.
SEAT_DEPTH_M = 0.25  # Below the pelvis; more would reach the floor under a deep squat.
MIN_SEAT_CLEARANCE_M = 0.05  # From the capsules; nearer points are clothes.
MIN_SEAT_AREA_M2 = 0.003  # A body hides most of its seat.


def detect_seat(crop: Crop, body: CapsuleBody, pelvis: np.ndarray, up: np.ndarray) -> bool:
    """Return whether a surface that is not the body is just below ``pelvis``. All geometry is in the optical frame."""
    depth_m = convert_crop_to_depth(crop)
    depth_m[np.abs(depth_m - pelvis @ crop.rotation[:, 2]) > SEAT_RADIUS_M + SEAT_DEPTH_M] = 0
    offsets = unproject_crop(crop, depth_m) - pelvis
    heights = offsets @ up
    is_near = (offsets * offsets).sum(axis=1) - heights**2 < SEAT_RADIUS_M**2
    points = pelvis + offsets[is_near & (heights < 0) & (heights > -SEAT_DEPTH_M)]

    axes = body.ends[:, 1] - body.ends[:, 0]
    from_starts = points[:, None] - body.ends[:, 0]
    fractions = np.einsum("pck,ck->pc", from_starts, axes) / ((axes * axes).sum(axis=1) + 1e-9)
    distances = np.linalg.norm(from_starts - fractions.clip(0, 1)[..., None] * axes, axis=2)
    seat_cell_count = np.count_nonzero((distances - body.radii > MIN_SEAT_CLEARANCE_M).all(axis=1))
    return bool(seat_cell_count * CELL**2 > MIN_SEAT_AREA_M2)
