"""A person's visible surface, from their crop. The crop is a small copy, so the input may be reused in the meantime."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...camera.crop import CELL, FAR, MIDDLE, Crop
from ...camera.resampler import OUTSIDE
from .capsules import CapsuleBody
from .silhouette import segment_silhouette


def compute_surface_points(
    crop: Crop, body: CapsuleBody, neighbours: Sequence[CapsuleBody], floor_plane: np.ndarray | None
) -> np.ndarray:
    """Return (N, 3) points, one for each cell of the silhouette. All geometry is in the optical frame."""
    body, *neighbours = (other._replace(ends=other.ends @ crop.rotation) for other in (body, *neighbours))
    plane = None if floor_plane is None else np.append(floor_plane[:3] @ crop.rotation, floor_plane[3])
    first_ray, step = _get_rays(crop)
    cells = segment_silhouette(convert_crop_to_depth(crop), (first_ray, first_ray, step, step), body, neighbours, plane)
    return unproject_crop(crop, cells)


def convert_crop_to_depth(crop: Crop) -> np.ndarray:
    """Return the metres along the crop's z axis of each cell; 0 without a reading."""
    has_reading = (crop.image > OUTSIDE) & (crop.image < FAR)
    return np.where(has_reading, crop.distance + (crop.image - MIDDLE) / 100, 0.0)


def unproject_crop(crop: Crop, depth_m: np.ndarray) -> np.ndarray:
    """Return the (N, 3) points in the optical frame of the cells where ``depth_m`` is not 0."""
    first_ray, step = _get_rays(crop)
    rows, columns = np.nonzero(depth_m > 0)
    rays = np.array([first_ray + step * columns, first_ray + step * rows, np.ones(len(rows))])
    return (rays * depth_m[rows, columns]).T @ crop.rotation.T


def _get_rays(crop: Crop) -> tuple[float, float]:
    """Return x/z of the first column, and its step per column. Rows have the same values."""
    step = CELL / crop.distance
    return -step * (len(crop.image) - 1) / 2, step
