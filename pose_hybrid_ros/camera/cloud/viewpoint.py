"""Clouds whose frame is not the camera's: detect them, or transform them back with a known camera pose."""

from __future__ import annotations

import numpy as np

from ...core.errors import InputError
from ...core.geometry import to_camera
from .sampling import (
    FIT_SAMPLE_COUNT,
    MAX_RAY_SLOPE,
    MIN_POINT_COUNT,
    Coordinates,
    compute_rays,
    is_valid_point,
    sample_points,
    to_optical,
)

# In real rooms, edges and filters occlude up to 0.015 of the points. A viewpoint 1.2 m off occludes 0.04 or more.
MAX_OCCLUDED_FRACTION = 0.03
OCCLUSION_DEPTH_RATIO = 1.1  # a point this many times farther than the surface on its ray is occluded
OCCLUSION_FOCAL_LENGTH_PX = 60.0  # coarse, so that a sample of the points closes the surfaces


class CloudFrameError(InputError):
    """The origin of the cloud's frame is not the camera, so the camera's pose in that frame is required."""

    def __init__(self, evidence: str) -> None:
        super().__init__(
            f"the cloud is not in the camera's own frame: {evidence}. "
            "Use the driver's untransformed cloud, or give the camera's pose in the cloud's frame"
        )


def transform_to_camera(cloud: Coordinates, camera_pose: np.ndarray, unit: float) -> Coordinates:
    """Return the cloud in the frame of a camera whose pose, in metres, is ``camera_pose``."""
    points = np.stack(cloud, axis=2).astype(np.float64)  # float32 would lose millimetres far from a map's origin
    transformed = to_camera(points * unit, camera_pose) / unit
    # A driver's zeros for "no reading" are the camera's position once the cloud has been transformed.
    is_valid = is_valid_point(points) & (np.abs(transformed).max(axis=2) * unit > 1e-3)
    transformed[~is_valid] = np.nan
    x, y, z = np.moveaxis(transformed.astype(np.float32), 2, 0)
    return x, y, z


def check_viewpoint(cloud: Coordinates, axes: np.ndarray | None) -> None:
    """Raise ``CloudFrameError`` if the cloud was not measured from its origin.

    A camera measures one point on each ray, so from its position no point is behind another.
    """
    points, _ = sample_points(cloud, 8 * FIT_SAMPLE_COUNT)
    if len(points) < MIN_POINT_COUNT:
        return
    occluded_fraction = _compute_occluded_fraction(to_optical(points, axes))
    if occluded_fraction > MAX_OCCLUDED_FRACTION:
        raise CloudFrameError(f"seen from its origin, {occluded_fraction:.0%} of its points are behind other points")


def _compute_occluded_fraction(points: np.ndarray) -> float:
    """Return the fraction of (N, 3) points in an optical frame that are hidden by others."""
    rays, is_in_front = compute_rays(points, None)
    is_in_view = is_in_front & (np.abs(rays[:, 0]) < MAX_RAY_SLOPE) & (np.abs(rays[:, 1]) < MAX_RAY_SLOPE)
    if not is_in_view.any():
        return 0.0
    side = int(2 * MAX_RAY_SLOPE * OCCLUSION_FOCAL_LENGTH_PX) + 3
    columns, rows = ((rays[is_in_view] + MAX_RAY_SLOPE) * OCCLUSION_FOCAL_LENGTH_PX + 1).astype(int).T
    indices = rows * side + columns
    z = points[is_in_view, 2]
    far_to_near = np.argsort(-z)
    nearest = np.full(side * side, np.inf)
    nearest[indices[far_to_near]] = z[far_to_near]
    # The four neighbouring pixels must be in front too, which excludes the edges of silhouettes.
    surface = nearest[indices + np.c_[[0, -1, 1, -side, side]]].max(axis=0)
    return float((surface * OCCLUSION_DEPTH_RATIO < z).mean())
