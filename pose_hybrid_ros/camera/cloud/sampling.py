"""Samples of a cloud's points, and their viewing rays."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

#: The rotation from the optical frame to REP-103's x forward, y left, z up, in which ZED and Gazebo publish clouds.
X_FORWARD = np.array([[0.0, 0.0, 1.0], [-1.0, 0.0, 0.0], [0.0, -1.0, 0.0]])
MIN_POINT_COUNT = 32  # fewer readings contain no person and do not determine a camera
FIT_SAMPLE_COUNT = 4096  # points sampled to fit a camera
MAX_RAY_SLOPE = 2.75  # x/z at 70 degrees from the optical axis; points farther out are dropped
MIN_VISIBLE_FRACTION = 0.7  # of the points must be within MAX_RAY_SLOPE of the optical axis

Coordinates = tuple[np.ndarray, np.ndarray, np.ndarray]  #: x, y and z, each (H, W)


def sample_points(cloud: Coordinates, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the valid readings at ``count`` fixed random indices: (N, 3) points and (N, 2) columns and rows."""
    rows, columns, pixels = _get_sample_indices(cloud[0].shape, count)
    points = np.array([values[rows, columns] for values in cloud], np.float64).T
    is_valid = is_valid_point(points)
    return points[is_valid], pixels[is_valid]


def is_valid_point(points: np.ndarray) -> np.ndarray:
    """Return which of the (..., 3) points are readings. Drivers mark the others with NaN, Inf or three zeros."""
    magnitude = np.abs(points).sum(axis=-1)
    return (magnitude > 0) & (magnitude < np.inf)


def to_optical(points: np.ndarray, axes: np.ndarray | None) -> np.ndarray:
    """Rotate (N, 3) points from the cloud's axes to the optical frame."""
    return points if axes is None else points @ axes


def compute_rays(points: np.ndarray, axes: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Return (N, 2) x/z and y/z in the optical frame, and which points are in front of the camera."""
    optical = to_optical(points, axes)
    return optical[:, :2] / optical[:, 2:], optical[:, 2] > 0


@lru_cache(maxsize=8)
def _get_sample_indices(shape: tuple[int, ...], count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    size = shape[0] * shape[1]
    indices = np.arange(size) if count >= size else np.random.default_rng(0).integers(0, size, count)
    rows, columns = np.divmod(indices, max(shape[1], 1))
    return rows, columns, np.stack([columns, rows], axis=1)
