"""Instance masks at the resolution of the input: each silhouette is segmented on a grid, and then refined by depth."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import NamedTuple

import numpy as np

from ...body.vectors import cross, dot, normalize, orthonormalize, subtract
from ...camera.frame import Frame
from ...core.errors import InputError
from ...core.jit import kernel
from .capsules import CapsuleBody
from .silhouette import segment_silhouette

MAX_MARGIN_M = 1.0
CELL_SIZE_M = 0.026  # Smaller cells follow fingers better; the time grows with their number.
MAX_CELL_COUNT = 10_000  # Bounds the time for someone who is very near.
SEARCH_RADIUS_M = 0.45  # Around the joints: the reach of a limb that the pose missed.
NEIGHBOUR_DISTANCE_M = 1.5  # People whose hips are further apart touch at most with their hands.
DEPTH_TOLERANCE_M = 0.05  # Of a pixel, from the samples around it: the noise and the slope within a cell.
MIN_DEPTH_M = 0.2
# Depth cameras mix a body's outline with the background. Those readings trail behind it, and would be obstacles in a
# costmap, so a margin reaches further along the ray. A longer trail removes more of a wall that is close behind.
TRAIL_PER_MARGIN, MAX_TRAIL_M = 2.5, 0.125


class _Silhouette(NamedTuple):
    person_id: int
    top: int
    left: int
    stride: int  #: Pixels per cell.
    cells: np.ndarray  #: float32 metres at the centre of each cell; 0 outside the silhouette
    cell_size_m: float


class Segmentation:
    """The silhouettes in one frame. Computing them once serves masks with any number of margins."""

    def __init__(self, frame: Frame, bodies: Mapping[int, CapsuleBody], floor_plane: np.ndarray | None) -> None:
        """``bodies`` are by id, nearest first. They and ``floor_plane`` are in the optical frame."""
        self._frame = frame
        self._silhouettes = []
        self._has_neighbours = False
        distorted = {key: body._replace(ends=_distort_points(frame, body.ends)) for key, body in bodies.items()}
        for person_id, body in distorted.items():
            neighbours = list_neighbours(body, list(distorted.values()))
            self._has_neighbours |= bool(neighbours)
            plane = _distort_plane(frame, floor_plane, bodies[person_id].ends[-1, 0])
            silhouette = _segment_person(frame, person_id, body, neighbours, plane)
            if silhouette is not None:
                self._silhouettes.append(silhouette)

    def render_mask(self, margin: float = 0.0) -> np.ndarray:
        """Return (H, W) uint8: a person's id where a reading is within ``margin`` metres of them, else 0."""
        if not (isinstance(margin, Real) and 0 <= margin <= MAX_MARGIN_M):
            raise InputError(f"margin must be from 0 to {MAX_MARGIN_M:g} metres, not {margin!r}")
        mask = np.zeros(self._frame.depth.shape, np.uint8)
        # A pixel keeps its first id, so no margin takes the pixels of a neighbour.
        for pass_margin in (0.0, float(margin)) if margin and self._has_neighbours else (float(margin),):
            for silhouette in self._silhouettes:
                _paint_silhouette(mask, self._frame, silhouette, pass_margin)
        return mask


def list_neighbours(body: CapsuleBody, bodies: Sequence[CapsuleBody]) -> list[CapsuleBody]:
    """Return those of ``bodies``, other than ``body``, that may touch it."""
    others = (other for other in bodies if other is not body)
    return [other for other in others if math.dist(other.centre, body.centre) < NEIGHBOUR_DISTANCE_M]


def _distort_points(frame: Frame, points: np.ndarray) -> np.ndarray:
    """Move (..., 3) points to where a pinhole camera would see them at their pixels of the distorted image."""
    if frame.lens is None:
        return points
    flat = points.reshape(-1, 3)
    rays = (frame.project(flat) - frame.K[:2, 2]) / frame.K.diagonal()[:2]
    return np.column_stack([rays * flat[:, 2:], flat[:, 2]]).reshape(points.shape)


def _distort_plane(frame: Frame, plane: np.ndarray | None, near_point: np.ndarray) -> np.ndarray | None:
    """Return the plane that ``_distort_points`` makes of ``plane`` around ``near_point``."""
    if plane is None or frame.lens is None:
        return plane
    normal = plane[:3].tolist()
    first_axis = orthonormalize((1.0, 0.0, 0.0), normal)
    centre = near_point - (near_point @ plane[:3] + plane[3]) * plane[:3]
    corners = centre + 0.2 * np.array([(0.0, 0.0, 0.0), first_axis, cross(normal, first_axis)])
    origin, first, second = _distort_points(frame, corners).tolist()
    distorted_normal = normalize(cross(subtract(first, origin), subtract(second, origin)), default=normal)
    return np.array([*distorted_normal, -dot(distorted_normal, origin)])


def _segment_person(
    frame: Frame, person_id: int, body: CapsuleBody, neighbours: Sequence[CapsuleBody], floor_plane: np.ndarray | None
) -> _Silhouette | None:
    (fx, _, cx), (_, fy, cy), _ = frame.K.tolist()
    min_x, min_y, max_x, max_y = _compute_ray_bounds(body.ends)
    height, width = frame.depth.shape
    left, right = max(math.floor(min_x * fx + cx), 0), min(math.ceil(max_x * fx + cx), width)
    top, bottom = max(math.floor(min_y * fy + cy), 0), min(math.ceil(max_y * fy + cy), height)
    if left >= right or top >= bottom:
        return None
    pixel_size_m = max(body.centre[2], MIN_DEPTH_M) / math.sqrt(fx * fy)
    min_stride = math.ceil(math.sqrt((right - left) * (bottom - top) / MAX_CELL_COUNT))
    stride = max(round(CELL_SIZE_M / pixel_size_m), min_stride)
    first_row, first_column = top + stride // 2, left + stride // 2
    depth_m = frame.depth[first_row:bottom:stride, first_column:right:stride] * np.float32(frame.unit)
    rays = ((first_column - cx) / fx, (first_row - cy) / fy, stride / fx, stride / fy)
    cells = segment_silhouette(depth_m, rays, body, neighbours, floor_plane)
    rows, columns = np.flatnonzero(cells.any(axis=1)), np.flatnonzero(cells.any(axis=0))
    if not len(rows):
        return None
    cells = cells[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1].copy()
    top, left = top + stride * int(rows[0]), left + stride * int(columns[0])
    return _Silhouette(person_id, top, left, stride, cells, stride * pixel_size_m)


def _compute_ray_bounds(ends: np.ndarray) -> list[float]:
    """Return the minimum x/z and y/z, and then their maximum, within ``SEARCH_RADIUS_M`` of the (C, 2, 3) ends."""
    points = ends.reshape(-1, 3)
    inverse_depths = 1 / np.maximum(points[:, 2], MIN_DEPTH_M)
    rays, radii = points.T[:2] * inverse_depths, SEARCH_RADIUS_M * inverse_depths
    return (rays - radii).min(axis=1).tolist() + (rays + radii).max(axis=1).tolist()


def _paint_silhouette(mask: np.ndarray, frame: Frame, silhouette: _Silhouette, margin: float) -> None:
    person_id, stride = silhouette.person_id, silhouette.stride
    # The extra cell reaches the edge of the body, which lies between two samples.
    radius_m = margin + 1.5 * silhouette.cell_size_m
    padding = int(radius_m / silhouette.cell_size_m)
    bounds = _compute_depth_bounds(silhouette.cells, padding, silhouette.cell_size_m, radius_m, margin)
    top, left = silhouette.top - stride * padding, silhouette.left - stride * padding
    region = np.s_[max(top, 0) : top + stride * bounds.shape[1], max(left, 0) : left + stride * bounds.shape[2]]
    depth = frame.depth[region].astype(np.float32, order="C")
    _paint_pixels(mask, depth, frame.unit, bounds, top, left, stride, person_id)


@kernel
def _compute_depth_bounds(
    cells: np.ndarray, padding: int, cell_size_m: float, radius_m: float, margin: float
) -> np.ndarray:
    """Return (2, h, w) for the padded grid: the nearest and farthest depth of each cell that is near the person."""
    height, width = cells.shape
    bounds = np.zeros((2, height + 2 * padding, width + 2 * padding), np.float32)
    for row in range(bounds.shape[1]):
        for column in range(bounds.shape[2]):
            bounds[0, row, column] = np.inf
    side = 2 * padding + 1
    extents = np.empty((side, side), np.float32)  # Half the depth of the sphere around a sample.
    for row in range(side):
        for column in range(side):
            squared = ((row - padding) ** 2 + (column - padding) ** 2) * cell_size_m**2
            extent = DEPTH_TOLERANCE_M + margin * np.sqrt(max(1 - squared / radius_m**2, 0.0))
            extents[row, column] = extent if squared <= radius_m**2 else -np.inf
    trail = np.float32(min(TRAIL_PER_MARGIN * margin, MAX_TRAIL_M))
    for row in range(height):
        for column in range(width):
            z = cells[row, column]
            if z == 0:
                continue
            is_interior = 0 < row < height - 1 and 0 < column < width - 1
            if is_interior:
                vertical = max(abs(cells[row - 1, column] - z), abs(cells[row + 1, column] - z))
                horizontal = max(abs(cells[row, column - 1] - z), abs(cells[row, column + 1] - z))
                is_interior = max(vertical, horizontal) < DEPTH_TOLERANCE_M
            # The spheres of the samples on edges cover those of the interior.
            first, last = (padding, padding + 1) if is_interior else (0, side)
            for i in range(first, last):
                for j in range(first, last):
                    y, x, extent = np.uint32(row + i), np.uint32(column + j), extents[np.uint32(i), np.uint32(j)]
                    near, far = z - extent, z + extent + trail
                    bounds[0, y, x] = near if near < bounds[0, y, x] else bounds[0, y, x]
                    bounds[1, y, x] = far if far > bounds[1, y, x] else bounds[1, y, x]
    return bounds


@kernel
def _paint_pixels(
    mask: np.ndarray, depth: np.ndarray, unit: float, bounds: np.ndarray, top: int, left: int, stride: int, value: int
) -> None:
    """Paint the unpainted pixels within ``bounds``, whose grid starts at ``top`` and ``left``.

    ``depth`` is the part of the image that this grid covers.
    """
    first_row, first_column = max(top, 0), max(left, 0)
    height, width = depth.shape
    nearest, farthest = np.empty(bounds.shape[2] * stride, np.float32), np.empty(bounds.shape[2] * stride, np.float32)
    for row in range(height):
        grid_row, phase = divmod(first_row + row - top, stride)
        if phase == 0 or row == 0:
            for grid_column in range(bounds.shape[2]):
                near = np.float32(max(bounds[0, grid_row, grid_column], 1e-3) / unit)
                far = np.float32(bounds[1, grid_row, grid_column] / unit)
                for column in range(grid_column * stride, (grid_column + 1) * stride):
                    nearest[np.uint32(column)], farthest[np.uint32(column)] = near, far
        mask_row, depth_row = mask[first_row + row, first_column:], depth[row]
        near_row, far_row = nearest[first_column - left :], farthest[first_column - left :]
        for column in range(width):
            is_inside = (depth_row[column] >= near_row[column]) & (depth_row[column] <= far_row[column])
            mask_row[column] = np.uint8(value) if is_inside & (mask_row[column] == 0) else mask_row[column]
