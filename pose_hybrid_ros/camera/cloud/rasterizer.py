"""Kernels that render points into a depth image."""

from __future__ import annotations

import numpy as np

from ...core.jit import inner_kernel, kernel
from .sampling import MAX_RAY_SLOPE

MIN_SPLAT_RADIUS_PX = 1.5  # covers the eight neighbours, since the points are rounded to pixels
MAX_SPLAT_RADIUS_PX = 24.0  # bounds the cost of points very near the camera
SURFACE_THICKNESS_RADII = 3.0  # points within this many radii of a surface belong to it
EROSION_RATIO = 0.65  # of the radius; under 1, because a voxel's centroid lies inside the silhouette
INTERPOLATION_RATIO = 1.2  # of the radius; larger values blur the relief


@kernel
def scatter_points(
    right: np.ndarray, down: np.ndarray, forward: np.ndarray, intrinsics: np.ndarray, depth: np.ndarray
) -> int:
    """Write each pixel's nearest point to ``depth``, and count the points within MAX_RAY_SLOPE that miss it."""
    fx, fy, cx, cy = intrinsics[0], intrinsics[1], intrinsics[2], intrinsics[3]
    height, width = np.float32(depth.shape[0]), np.float32(depth.shape[1])
    outside_count = 0
    for i in range(forward.shape[0]):
        for j in range(forward.shape[1]):
            z = forward[i, j]
            if not 0 < z < np.inf:
                continue
            inverse_z = np.float32(1) / z
            x, y = right[i, j] * inverse_z, down[i, j] * inverse_z
            u, v = x * fx + cx, y * fy + cy
            if u >= 0 and u < width and v >= 0 and v < height:
                row, column = np.uint32(v), np.uint32(u)
                nearest = depth[row, column]
                if nearest == 0 or z < nearest:
                    depth[row, column] = z
            elif abs(x) < MAX_RAY_SLOPE and abs(y) < MAX_RAY_SLOPE:
                outside_count += 1
    return outside_count


def splat_points(centres: np.ndarray, focal_length: float, radius: float) -> np.ndarray:
    """Return the surfaces through the nonzero pixels of ``centres``, whose gaps are under twice ``radius``.

    This is a morphological closing with discs of a fixed metric size, followed by interpolation. Dilation alone
    would thicken heads and limbs until they are no longer recognised.
    """
    dilated = np.full(centres.shape, np.inf, np.float32)
    _dilate_points(centres, radius * focal_length, dilated)
    closed = np.zeros_like(centres)
    _erode_surfaces(dilated, EROSION_RATIO * radius * focal_length, closed)
    depth = np.zeros_like(centres)
    weights = np.zeros_like(centres)
    thickness = SURFACE_THICKNESS_RADII * radius
    _interpolate_points(centres, INTERPOLATION_RATIO * radius * focal_length, closed, thickness, depth, weights)
    return np.divide(depth, weights, out=closed, where=weights > 0)


@inner_kernel
def _compute_radius_px(radius_px_at_unit_depth: float, z: float) -> float:
    return min(max(radius_px_at_unit_depth / z, MIN_SPLAT_RADIUS_PX), MAX_SPLAT_RADIUS_PX)


@kernel
def _dilate_points(centres: np.ndarray, radius_px_at_unit_depth: float, nearest: np.ndarray) -> None:
    height, width = centres.shape
    for row in range(height):
        for column in range(width):
            z = centres[row, column]
            if z == 0:
                continue
            radius_px = _compute_radius_px(radius_px_at_unit_depth, z)
            for i in range(max(row - int(radius_px), 0), min(row + int(radius_px) + 1, height)):
                half_width = int(np.sqrt(radius_px**2 - (i - row) ** 2))
                for j in range(max(column - half_width, 0), min(column + half_width + 1, width)):
                    nearest[i, j] = min(nearest[i, j], z)


@kernel
def _erode_surfaces(nearest: np.ndarray, radius_px_at_unit_depth: float, eroded: np.ndarray) -> None:
    """Write the farthest of eight samples on a circle around each pixel, or 0 if one of them is empty."""
    height, width = nearest.shape
    for row in range(height):
        for column in range(width):
            farthest = nearest[row, column]
            radius_px = min(radius_px_at_unit_depth / farthest, MAX_SPLAT_RADIUS_PX)
            for i in range(-1, 2):
                for j in range(-1, 2):
                    step = int(radius_px * (0.707 if i and j else 1.0) + 0.5)
                    sample = nearest[min(max(row + i * step, 0), height - 1), min(max(column + j * step, 0), width - 1)]
                    farthest = max(farthest, sample)
            if farthest < np.inf:
                eroded[row, column] = farthest


@kernel
def _interpolate_points(
    centres: np.ndarray,
    radius_px_at_unit_depth: float,
    surface: np.ndarray,
    thickness: float,
    sums: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Accumulate each point's weighted depth in the surrounding pixels whose ``surface`` it lies on."""
    height, width = centres.shape
    for row in range(height):
        for column in range(width):
            z = centres[row, column]
            if z == 0:
                continue
            radius_px = _compute_radius_px(radius_px_at_unit_depth, z)
            extent = int(radius_px)
            for i in range(max(row - extent, 0), min(row + extent + 1, height)):
                for j in range(max(column - extent, 0), min(column + extent + 1, width)):
                    weight = 1.001 - ((i - row) ** 2 + (j - column) ** 2) / radius_px**2
                    if weight > 0 and surface[i, j] > 0 and abs(z - surface[i, j]) < thickness:
                        weights[i, j] += weight * weight
                        sums[i, j] += weight * weight * z
