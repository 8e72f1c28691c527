"""The cells of a coarse depth grid that show one person.

A cell's clearance is its distance outside the nearest capsule. Connected surfaces with a large clearance are the
environment if they are extensive, and then continue towards the body for as long as they stay planar. The silhouette
is whatever else is connected to the inside of the capsules, above the floor, and nearer to this person than to others.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...core.jit import inner_kernel, kernel
from .capsules import CapsuleBody

SEED_CLEARANCE_M = 0.02
BODY_CLEARANCE_M = 0.07  # Covers clothes and errors of the pose; more would take more of a seat.
MAX_CLEARANCE_M = 0.6  # A surface that reaches further is the environment.
MIN_ENVIRONMENT_CLEARANCE_M = -0.015
FLOOR_THICKNESS_M = 0.03  # Covers the noise of the floor; more would cut the shoes.
MAX_STEP_M = 0.08  # In depth, between neighbouring cells of one surface.
MAX_OCCLUDING_STEP_M = 0.35  # To a small surface in front, such as a hand that hides its own forearm.
PLANE_TOLERANCE_M = 0.012

_EMPTY, _SEED, _NEAR, _DISTANT, _ATTACHED, _ENVIRONMENT, _PERSON = range(7)
_NO_FLOOR = np.array([0.0, 0.0, 0.0, 1.0])


def segment_silhouette(
    depth_m: np.ndarray,
    rays: tuple[float, float, float, float],
    body: CapsuleBody,
    other_bodies: Sequence[CapsuleBody],
    floor_plane: np.ndarray | None,
) -> np.ndarray:
    """Return the (h, w) float32 grid ``depth_m`` with 0 in each cell that does not show ``body``.

    ``rays`` is x/z and y/z of the first cell, and their steps per column and row. All geometry is in the grid's frame.
    """
    ends = np.concatenate([body.ends, *(other.ends for other in other_bodies)], dtype=np.float32)
    radii = np.concatenate([body.radii, *(other.radii for other in other_bodies)], dtype=np.float32)
    # An empty border saves the kernels all bounds checks.
    padded = np.zeros((depth_m.shape[0] + 2, depth_m.shape[1] + 2), np.float32)
    padded[1:-1, 1:-1] = depth_m
    plane = _NO_FLOOR if floor_plane is None else np.array(floor_plane, float)
    labels, clearances = _label_cells(padded, np.array(rays, float), ends, radii, len(body.radii), plane)
    max_cell_count = body.max_attached_area_m2 / (rays[2] * rays[3] * max(body.centre[2], 0.3) ** 2)
    _grow_silhouette(padded.ravel(), padded.shape[1], labels, clearances, int(max_cell_count))
    return padded[1:-1, 1:-1]


@kernel
def _label_cells(
    depth: np.ndarray, rays: np.ndarray, ends: np.ndarray, radii: np.ndarray, own_count: int, plane: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the flat labels and clearances. The first ``own_count`` capsules are the person's, the rest others'."""
    height, width = depth.shape
    labels = np.zeros(depth.size, np.uint8)
    clearances = np.empty(depth.size, np.float32)
    near, far = 1e9, 0.0
    for capsule in range(own_count):
        near = min(near, ends[capsule, 0, 2], ends[capsule, 1, 2])
        far = max(far, ends[capsule, 0, 2], ends[capsule, 1, 2])
    near, far = max(near - MAX_CLEARANCE_M, 0.0), far + MAX_CLEARANCE_M / 2

    xs, ys, zs = np.empty_like(clearances), np.empty_like(clearances), np.empty_like(clearances)
    own, others = np.empty_like(clearances), np.empty_like(clearances)
    indices = np.empty(depth.size, np.uint32)
    count = 0
    for row in range(1, height - 1):
        for column in range(1, width - 1):
            z = depth[np.uint32(row), np.uint32(column)]
            if not near < z < far:
                continue
            x = (rays[0] + rays[2] * (column - 1)) * z
            y = (rays[1] + rays[3] * (row - 1)) * z
            if plane[0] * x + plane[1] * y + plane[2] * z + plane[3] > FLOOR_THICKNESS_M:
                slot = np.uint32(count)
                xs[slot], ys[slot], zs[slot] = x, y, z
                own[slot] = others[slot] = 1e9
                indices[slot] = row * width + column
                count += 1

    for capsule in range(len(radii)):
        _update_clearances(xs, ys, zs, count, ends[capsule], radii[capsule], own if capsule < own_count else others)
    for point in range(count):
        clearance = own[point]
        if others[point] < min(clearance, BODY_CLEARANCE_M):
            continue
        clearances[indices[point]] = clearance if clearance < others[point] + BODY_CLEARANCE_M else 1e9
        labels[indices[point]] = _SEED if clearance < SEED_CLEARANCE_M else _NEAR
        if clearance > BODY_CLEARANCE_M:
            labels[indices[point]] = _DISTANT
    return labels, clearances


@inner_kernel
def _update_clearances(
    xs: np.ndarray, ys: np.ndarray, zs: np.ndarray, count: int, ends: np.ndarray, radius: float, clearances: np.ndarray
) -> None:
    zero, one = np.float32(0), np.float32(1)
    start_x, start_y, start_z = ends[0, 0], ends[0, 1], ends[0, 2]
    axis_x, axis_y, axis_z = ends[1, 0] - start_x, ends[1, 1] - start_y, ends[1, 2] - start_z
    inverse = one / (axis_x * axis_x + axis_y * axis_y + axis_z * axis_z + np.float32(1e-9))
    for point in range(count):  # Unlike min() and max(), conditional expressions vectorise.
        x, y, z = xs[point] - start_x, ys[point] - start_y, zs[point] - start_z
        fraction = (x * axis_x + y * axis_y + z * axis_z) * inverse
        fraction = fraction if fraction > zero else zero
        fraction = fraction if fraction < one else one
        x, y, z = x - fraction * axis_x, y - fraction * axis_y, z - fraction * axis_z
        clearance = np.sqrt(x * x + y * y + z * z) - radius
        clearances[point] = clearance if clearance < clearances[point] else clearances[point]


@kernel
def _grow_silhouette(
    depth: np.ndarray, width: int, labels: np.ndarray, clearances: np.ndarray, max_attached_count: int
) -> None:
    """Set each cell of the flat grid ``depth`` that does not show the person to 0."""
    queue = np.empty(len(depth), np.uint32)
    steps = (-1, 1, -width, width)

    end = 0
    for index in range(len(depth)):
        if labels[index] != _DISTANT:
            continue
        start = end
        queue[start], labels[index] = index, _ATTACHED
        end = _flood_fill(depth, steps, labels, queue, start, start + 1, _DISTANT, _DISTANT, _ATTACHED)
        is_environment = end - start > max_attached_count
        for position in range(start, end):
            is_environment |= clearances[queue[position]] > MAX_CLEARANCE_M
        if not is_environment:
            end = start
        for position in range(start, end):
            labels[queue[position]] = _ENVIRONMENT

    position = 0
    while position < end:
        index = queue[position]
        position += 1
        for step in steps:
            neighbour = index + step
            is_candidate = labels[neighbour] == _NEAR or labels[neighbour] == _SEED
            if is_candidate and labels[index - step] == _ENVIRONMENT:
                is_planar = abs(depth[neighbour] - 2 * depth[index] + depth[index - step]) < PLANE_TOLERANCE_M
                if is_planar and MIN_ENVIRONMENT_CLEARANCE_M < clearances[neighbour] < clearances[index]:
                    queue[end], labels[neighbour] = neighbour, _ENVIRONMENT
                    end += 1

    end = 0
    for index in range(len(depth)):
        if labels[index] == _SEED:
            queue[end], labels[index] = index, _PERSON
            end += 1
    _flood_fill(depth, steps, labels, queue, 0, end, _NEAR, _ATTACHED, _PERSON)
    for index in range(len(depth)):
        if labels[index] != _PERSON:
            depth[index] = 0


@inner_kernel
def _flood_fill(
    depth: np.ndarray,
    steps: tuple[int, int, int, int],
    labels: np.ndarray,
    queue: np.ndarray,
    start: int,
    end: int,
    min_label: int,
    max_label: int,
    new_label: int,
) -> int:
    """Relabel the cells in the label range that connect to ``queue[start:end]``, and return the new ``end``."""
    while start < end:
        index = queue[np.uint32(start)]
        start += 1
        for step in steps:
            neighbour = np.uint32(index + step)
            if not min_label <= labels[neighbour] <= max_label:
                continue
            max_forward_step = MAX_OCCLUDING_STEP_M if labels[neighbour] == _ATTACHED else MAX_STEP_M
            if -max_forward_step < depth[neighbour] - depth[index] < MAX_STEP_M:
                queue[end], labels[neighbour] = neighbour, new_label
                end += 1
    return end
