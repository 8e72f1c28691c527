"""Organised clouds: fit the intrinsics and the lens that map each point to its own row and column."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..lens import Lens
from .sampling import FIT_SAMPLE_COUNT, MIN_POINT_COUNT, X_FORWARD, Coordinates, compute_rays, sample_points

CHECK_SAMPLE_COUNT = 96  # points sampled in every cloud to detect a change of camera
MAX_PINHOLE_ERROR_PX = 0.5  # RMS; above it, distortion coefficients are fitted too
MAX_REPROJECTION_ERROR_PX = 1.5  # RMS; above it, the rows and columns are not those of a camera at the origin
MAX_RAY_SLOPE = 100.0  # x/z; larger values make the least-squares problem ill-conditioned
MAX_PARAMETER_MAGNITUDE = 1e5


class CloudCamera(NamedTuple):
    """The camera of an organised cloud."""

    shape: tuple[int, ...]
    K: np.ndarray
    lens: Lens | None
    axes: np.ndarray | None  #: (3, 3) from the optical frame to the cloud's, where they differ


def is_camera_valid(camera: CloudCamera, cloud: Coordinates) -> bool:
    """Return whether a camera that was fitted to an earlier cloud also explains this one."""
    if camera.shape != cloud[0].shape:
        return False
    points, pixels = sample_points(cloud, CHECK_SAMPLE_COUNT)
    return not len(points) or _compute_reprojection_error(camera, points, pixels) < MAX_REPROJECTION_ERROR_PX


def fit_camera(cloud: Coordinates) -> CloudCamera | None:
    """Return the cloud's camera, or None if no camera explains the rows and columns or there are too few readings."""
    points, pixels = sample_points(cloud, FIT_SAMPLE_COUNT)
    if len(points) < MIN_POINT_COUNT:
        return None
    height, width = cloud[0].shape
    for axes in (None, X_FORWARD):
        rays, is_in_front = compute_rays(points, axes)
        if not is_in_front.all() or not np.abs(rays).max() < MAX_RAY_SLOPE:
            continue
        K, coefficients, error_px = _fit_intrinsics(rays, pixels, is_distorted=False)
        if error_px > MAX_PINHOLE_ERROR_PX:
            K, coefficients, error_px = _fit_intrinsics(rays, pixels, is_distorted=True)
        is_bounded = np.abs([*K.flat, *coefficients]).max() < MAX_PARAMETER_MAGNITUDE
        if error_px < MAX_REPROJECTION_ERROR_PX and K.diagonal()[:2].min() >= 1 and is_bounded:
            lens = Lens(K, coefficients, "plumb_bob", (height, width)) if coefficients.any() else None
            camera = CloudCamera((height, width), K, lens, axes)
            if _compute_reprojection_error(camera, points, pixels) < MAX_REPROJECTION_ERROR_PX:
                return camera
    return None


def _compute_reprojection_error(camera: CloudCamera, points: np.ndarray, pixels: np.ndarray) -> float:
    rays, is_in_front = compute_rays(points, camera.axes)
    if not is_in_front.all():
        return np.inf
    if camera.lens is not None:
        rays = camera.lens.distort(rays)
    residuals = rays * camera.K.diagonal()[:2] + camera.K[:2, 2] - pixels
    return float(np.vdot(residuals, residuals) / len(residuals)) ** 0.5


def _fit_intrinsics(rays: np.ndarray, pixels: np.ndarray, is_distorted: bool) -> tuple[np.ndarray, np.ndarray, float]:
    """Return K, plumb_bob's five coefficients and the RMS error in pixels. Each image axis is a linear problem."""
    r2 = (rays**2).sum(axis=1)
    xy = rays.prod(axis=1)
    term_count = 7 if is_distorted else 2
    solutions = np.zeros((2, 7))
    squared_error = 0.0
    for axis, ray in enumerate(rays.T):
        tangential = [2 * xy, r2 + 2 * ray**2] if axis == 0 else [r2 + 2 * ray**2, 2 * xy]
        terms = np.stack([np.ones_like(ray), ray, ray * r2, ray * r2**2, *tangential, ray * r2**3], axis=1)
        solutions[axis, :term_count] = np.linalg.lstsq(terms[:, :term_count], pixels[:, axis], rcond=None)[0]
        squared_error += np.mean((terms @ solutions[axis] - pixels[:, axis]) ** 2)
    cx, cy = solutions[:, 0]
    fx, fy = solutions[:, 1]
    coefficients = (solutions[:, 2:] / solutions[:, 1:2]).mean(axis=0)
    return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]]), coefficients, squared_error**0.5
