"""Unorganised clouds: fit a grid of rays to the points, and project them onto it.

Drivers make such a cloud by dropping the pixels that have no reading, so the rays lie on the lattice of the original
image, which is recovered exactly. A distorted cloud gets the finest grid that leaves no holes in surfaces. A
voxel-filtered cloud has no such grid, since its angular spacing depends on range, so its points are drawn as discs.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from ..frame import Frame
from .rasterizer import scatter_points, splat_points
from .sampling import (
    FIT_SAMPLE_COUNT,
    MAX_RAY_SLOPE,
    MIN_POINT_COUNT,
    MIN_VISIBLE_FRACTION,
    X_FORWARD,
    Coordinates,
    compute_rays,
    is_valid_point,
    sample_points,
    to_optical,
)
from .viewpoint import CloudFrameError

MAX_PIXEL_COUNT = 4_000_000
MAX_HALF_SIDE_PX = 4000
MAX_OUTSIDE_FRACTION = 0.002  # of the points may miss a cached grid before it is fitted again
MAX_HOLE_FRACTION = 0.02  # of a surface's pixels may be empty; a lower value gives a coarser image
MAX_LATTICE_HOLE_FRACTION = 0.15  # above a sensor's speckle, so a filter has thinned the points
MAX_LATTICE_ERROR_PX = 0.05  # mean; rays that are on no lattice give 0.25
MIN_RAY_GAP = 2e-5  # well above float32 rounding, and below any camera's pixel
POINT_COUNT_RATIO_RANGE = (0.6, 1.6)  # outside it, a grid that was chosen for a point density is fitted again
MIN_SPLAT_SPACING = 1 / 250  # radians between neighbouring points; denser clouds need no splatting
SPLAT_FOCAL_LENGTH_PX = 260.0  # a pixel is 1 cm at 2.6 m, half of a cell of the estimator's crop
SPLAT_RADIUS_SPACINGS = 0.85  # closes an irregular lattice; larger discs join the arms to the torso
_EMPTY_FRAME = Frame.from_depth(np.zeros((120, 160), np.float32), [143, 0, 80, 0, 143, 60, 0, 0, 1], is_projected=True)


class Grid(NamedTuple):
    """A virtual pinhole camera for an unorganised cloud."""

    focal_length: np.ndarray  #: (2,) pixels per unit of x/z and of y/z
    centre: np.ndarray  #: (2,) column and row of the optical axis
    shape: tuple[int, int]
    axes: np.ndarray | None  #: (3, 3) from the optical frame to the cloud's, where they differ
    point_count: int | None = None  #: of the cloud whose density it was chosen for; None for a recovered lattice
    splat_radius: float = 0.0  #: in the cloud's unit; 0 draws each point as one pixel


def project_on_grid(cloud: Coordinates, grid: Grid | None, unit: float) -> tuple[Frame, Grid | None]:
    """Return the frame, and the grid to pass with the next cloud."""
    if cloud[0].size < MIN_POINT_COUNT:
        return _make_empty_frame(grid), grid
    if any(values.dtype != np.float32 or values.flags.forc for values in cloud):
        # Strided float32, as a message's fields are, so that one compiled signature serves all inputs.
        x, y, z = np.moveaxis(np.stack(cloud, axis=2).astype(np.float32, copy=False), 2, 0)
        cloud = (x, y, z)
    if grid is not None and _is_grid_valid(grid, cloud):
        depth, outside_count = _render_depth(cloud, grid)
        if outside_count <= MAX_OUTSIDE_FRACTION * cloud[0].size:
            return _make_frame(depth, grid, unit), grid
    fitted = _fit_grid(cloud, grid)
    if fitted is None:
        return _make_empty_frame(grid), grid
    depth, _ = _render_depth(cloud, fitted)
    return _make_frame(depth, fitted, unit), fitted


def _make_frame(depth: np.ndarray, grid: Grid, unit: float) -> Frame:
    fx, fy = grid.focal_length
    cx, cy = grid.centre
    return Frame.from_depth(depth, [fx, 0, cx, 0, fy, cy, 0, 0, 1], unit, axes=grid.axes, is_projected=True)


def _make_empty_frame(grid: Grid | None) -> Frame:
    return _EMPTY_FRAME if grid is None else _make_frame(np.zeros(grid.shape, np.float32), grid, 1.0)


def _is_grid_valid(grid: Grid, cloud: Coordinates) -> bool:
    """Return whether a grid that was fitted to an earlier cloud also suits this one."""
    points, _ = sample_points(cloud, 64)
    rays, is_in_front = compute_rays(points, grid.axes)
    if 2 * is_in_front.sum() < len(points):
        return False
    if grid.point_count is not None:
        return POINT_COUNT_RATIO_RANGE[0] < cloud[0].size / grid.point_count < POINT_COUNT_RATIO_RANGE[1]
    pixels = rays[is_in_front] * grid.focal_length + grid.centre
    if len(pixels) < 16:
        return True
    rounded = np.rint(pixels)
    if not np.abs(pixels - rounded).mean() < MAX_LATTICE_ERROR_PX:
        return False
    # A camera that halves its resolution stays on the lattice, but uses every other line of it.
    return np.gcd.reduce((rounded - rounded[0]).astype(int)).max() <= 1


def _fit_grid(cloud: Coordinates, previous: Grid | None) -> Grid | None:
    points, _ = sample_points(cloud, 8 * FIT_SAMPLE_COUNT)
    if len(points) < MIN_POINT_COUNT:
        return None
    axes, rays = _select_axes(points)
    return (
        _fit_lattice_grid(cloud, rays, axes, previous)
        or _fit_splat_grid(cloud, rays, axes)
        or _fit_dense_grid(cloud, rays, axes)
    )


def _select_axes(points: np.ndarray) -> tuple[np.ndarray | None, np.ndarray]:
    """Return the axis convention under which the points are in front of the camera, and their rays."""
    candidates = []
    for axes in (None, X_FORWARD):
        rays, is_in_front = compute_rays(points, axes)
        visible_rays = rays[is_in_front & (np.abs(rays).max(axis=1) < MAX_RAY_SLOPE)]
        if len(visible_rays) > MIN_VISIBLE_FRACTION * len(points):
            candidates.append((axes, visible_rays))
    if not candidates:
        raise CloudFrameError("its points are not in front of its z or x axis")
    return min(candidates, key=lambda candidate: np.abs(candidate[1]).mean())


def _fit_lattice_grid(
    cloud: Coordinates, rays: np.ndarray, axes: np.ndarray | None, previous: Grid | None
) -> Grid | None:
    """Return the grid of the image that the cloud was made from, if the rays still lie on it."""
    lattices = [_fit_lattice(values) for values in rays.T]
    if lattices[0] is None or lattices[1] is None:
        return None
    focal_length, phase = np.array(lattices).T
    max_slope = np.abs(rays).max(axis=0)
    if previous is not None and np.allclose(previous.focal_length, focal_length, rtol=1e-3):
        max_slope = np.maximum(max_slope, (previous.centre - 2) / focal_length)  # the field of view only grows
    half_size = max_slope * focal_length
    if not ((2 * half_size + 6).prod() < MAX_PIXEL_COUNT and half_size.max() < MAX_HALF_SIDE_PX):
        return None
    if focal_length.min() < 1:
        return None
    grid = _make_grid(focal_length, phase, max_slope, axes)
    return grid if _compute_hole_fraction(cloud, grid) < MAX_LATTICE_HOLE_FRACTION else None


def _fit_splat_grid(cloud: Coordinates, rays: np.ndarray, axes: np.ndarray | None) -> Grid | None:
    """Return a grid that draws discs, if the points are sparse and evenly spaced in metres rather than in angle."""
    solid_angle = np.maximum(np.ptp(rays, axis=0), 0.05).prod()
    if cloud[0].size * MIN_SPLAT_SPACING**2 > 4 * solid_angle:
        return None
    points = np.stack(cloud, axis=2).reshape(-1, 3)
    points = to_optical(points[is_valid_point(points)], axes)
    queries = points[:: len(points) // 1024 + 1]
    queries = queries[np.argsort(queries[:, 2])]
    # On a surface, the fourth-nearest neighbour is one voxel away.
    spacings = cKDTree(points, balanced_tree=False).query(queries, [5])[0][:, 0]
    near_spacing, far_spacing = (np.median(half) for half in np.array_split(spacings, 2))
    near_z, far_z = (np.median(half) for half in np.array_split(queries[:, 2], 2))
    is_metric = far_spacing / near_spacing < 1.05 * np.sqrt(far_z / near_z)
    if not (is_metric and near_spacing / near_z > MIN_SPLAT_SPACING):
        return None
    grid = _make_grid(np.full(2, SPLAT_FOCAL_LENGTH_PX), np.zeros(2), 1.05 * np.abs(rays).max(axis=0), axes)
    return grid._replace(point_count=cloud[0].size, splat_radius=SPLAT_RADIUS_SPACINGS * float(near_spacing))


def _fit_dense_grid(cloud: Coordinates, rays: np.ndarray, axes: np.ndarray | None) -> Grid:
    """Start from one pixel for each point, were they spread evenly, and coarsen until the surfaces have no holes."""
    max_slope = np.abs(rays).max(axis=0)
    solid_angle = np.maximum(np.ptp(rays, axis=0), 0.05).prod()
    max_focal_length = min(1.3 * (cloud[0].size / solid_angle) ** 0.5, 1000 / max(max_slope.max(), 0.5))
    for step in range(24):
        focal_length = np.full(2, max(max_focal_length * 0.9**step, 1.0))
        grid = _make_grid(focal_length, np.zeros(2), 1.05 * max_slope, axes)
        if _compute_hole_fraction(cloud, grid) < MAX_HOLE_FRACTION:
            break
    return grid._replace(point_count=cloud[0].size)


def _make_grid(focal_length: np.ndarray, phase: np.ndarray, max_slope: np.ndarray, axes: np.ndarray | None) -> Grid:
    half_size = np.ceil(max_slope * focal_length) + 1
    width, height = (2 * half_size + 2).astype(int).tolist()
    return Grid(focal_length, half_size + phase, (height, width), axes)


def _fit_lattice(values: np.ndarray) -> tuple[float, float] | None:
    """Return the focal length and the phase in [0, 1) that make every ``values * focal_length + phase`` an integer."""
    ordered = np.sort(values)
    gaps = np.diff(ordered)
    is_new_line = gaps > MIN_RAY_GAP
    if not 8 <= is_new_line.sum() < len(values) / 2:
        return None
    line_indices = np.concatenate([[0], np.cumsum(np.rint(gaps / np.median(gaps[is_new_line])))])
    if not line_indices[-1]:
        return None
    focal_length, offset = np.polyfit(ordered, line_indices, 1)
    error_px = np.abs(ordered * focal_length + offset - line_indices).mean()
    return (focal_length, offset % 1) if error_px < MAX_LATTICE_ERROR_PX / 2 else None


def _compute_hole_fraction(cloud: Coordinates, grid: Grid) -> float:
    """Count empty pixels between two filled ones and isolated filled pixels, relative to all filled pixels."""
    is_filled = _render_depth(cloud, grid)[0] > 0
    padded = np.pad(is_filled, 1)
    above, below, left, right = padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]
    is_isolated = ~(above | below | left | right)
    is_enclosed = (above & below) | (left & right)
    return float(np.where(is_filled, is_isolated, is_enclosed).sum() / max(is_filled.sum(), 1))


def _render_depth(cloud: Coordinates, grid: Grid) -> tuple[np.ndarray, int]:
    """Return the depth image, and the number of points that miss it."""
    right, down, forward = (values.view() for values in (cloud if grid.axes is None else (*cloud[1:], cloud[0])))
    for values in (right, down, forward):
        values.flags.writeable = False
    focal_length = grid.focal_length if grid.axes is None else -grid.focal_length  # y is left and z is up
    depth = np.zeros(grid.shape, np.float32)
    intrinsics = np.array([*focal_length, *grid.centre + 0.5], np.float32)
    outside_count = scatter_points(right, down, forward, intrinsics, depth)
    if grid.splat_radius:
        depth = splat_points(depth, float(grid.focal_length[0]), grid.splat_radius)
    return depth, outside_count
