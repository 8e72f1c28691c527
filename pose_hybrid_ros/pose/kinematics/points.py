"""Selecting the person's own points in a crop, and recording what the camera saw around them."""

from __future__ import annotations

import numpy as np

from ...camera.crop import CELL, FAR, MIDDLE, SIZE, Crop
from ...camera.resampler import DepthResampler
from ...core.jit import inner_kernel
from ...core.skeleton import N_JOINTS
from .layout import GRID_SIZE, MAX_POINT_COUNT, MEASURED, POINT_ALIGNMENT
from .vectors import Record, clamp, dot, get_joint, subtract

GRID_STRIDE = SIZE // GRID_SIZE
GRID_CELL_M = CELL * GRID_STRIDE
#: Values of ``depth_grid`` that are no depth: outside the image or occluded, far behind the person, and no reading.
OCCLUDED, DISTANT, NO_READING = 0.0, 100.0, 200.0
#: In the long-range image that tells DISTANT from NO_READING, which are both FAR in a crop.
NO_READING_CM = 30_000
LONG_RANGE_SIZE = GRID_SIZE // 2

# A block's label: whether the forest calls it a body part, plus the decision on its region; or one of two others.
_UNLABELLED, _PART, _REJECTED, _ACCEPTED, _NEAR, _EXCLUDED = 0, 1, 2, 4, 6, 7
_SAME_SURFACE_CM = 6  # between the cells of a block
_BEHIND_FACTOR = 2.0  # on the depth of a point behind a bone, where a wall or a backrest may be
_HOLE_FRACTIONS = (0.35, 0.75)  # of the background without a reading, between which holes turn from unknown to free


def sample_long_range_image(resampler: DepthResampler, crop: Crop) -> np.ndarray:
    """Return the view of ``crop`` in LONG_RANGE_SIZE cells a side: int16 centimetres, or NO_READING_CM."""
    centre = (LONG_RANGE_SIZE - 1) / 2
    lens = (crop.distance / (2 * GRID_CELL_M), centre, centre)
    return resampler(crop.rotation, lens, (LONG_RANGE_SIZE, LONG_RANGE_SIZE), 0, NO_READING_CM)


@inner_kernel
def label_blocks(
    state: Record, model: Record, image: np.ndarray, long_range_image: np.ndarray, parts: np.ndarray
) -> None:
    """Fill ``depth_grid`` with the nearest depth of each block of cells, and label the blocks from ``parts``."""
    depth_grid, labels, floor = state.depth_grid, state.labels, state.floor
    part_stride = (SIZE + len(parts) - 1) // len(parts)
    for column in range(GRID_SIZE):
        state.queue[column] = column * GRID_STRIDE // part_stride
    hole_count, background_count = 0, 1
    for row in range(GRID_SIZE):
        part_row = np.uint64(state.queue[row])
        y = (row - (GRID_SIZE - 1) / 2) * GRID_CELL_M / state.crop_distance
        for column in range(GRID_SIZE):
            upper = min(image[2 * row, 2 * column], image[2 * row, 2 * column + 1])
            value = min(upper, min(image[2 * row + 1, 2 * column], image[2 * row + 1, 2 * column + 1]))
            label = _EXCLUDED
            if value >= FAR:
                is_hole = long_range_image[row // 2, column // 2] >= NO_READING_CM
                depth = NO_READING if is_hole else DISTANT
                hole_count += is_hole
            elif value <= 0:
                depth = OCCLUDED
            else:
                depth = state.crop_distance + (value - MIDDLE) * 0.01
                x = state.mirror_sign * (column - (GRID_SIZE - 1) / 2) * GRID_CELL_M / state.crop_distance
                if (floor[0] * x + floor[1] * y + floor[2]) * depth + floor[3] > model.floor_margin_m:
                    part_column = np.uint64(state.queue[column])
                    label = _UNLABELLED
                    if parts[part_row, part_column] > 0:
                        voter_value = image[part_row * np.uint64(part_stride), part_column * np.uint64(part_stride)]
                        if abs(voter_value - value) <= 2 * _SAME_SURFACE_CM:
                            label = _PART
            background_count += label != _PART and value > 0
            depth_grid[row, column] = depth
            labels[row * GRID_SIZE + column] = label
    # Where the background has readings, a hole may be a dark garment. Where it has none, a hole is the background.
    lower, upper_fraction = _HOLE_FRACTIONS
    state.hole_weight = clamp((hole_count / background_count - lower) / (upper_fraction - lower), 0.0, 1.0)


@inner_kernel
def label_near_points(state: Record, model: Record) -> None:
    """Label the blocks of the points that are on the visible side of a bone between the MEASURED joints."""
    points, distances, f4 = state.points, state.pairs[0], np.float32
    for index in range(state.point_count):
        distances[index] = 1
    for joint in range(N_JOINTS):
        start = get_joint(state, MEASURED + model.parent_joints[joint])
        axis = subtract(get_joint(state, MEASURED + joint), start)
        x, y, z, dx, dy, dz = f4(start[0]), f4(start[1]), f4(start[2]), f4(axis[0]), f4(axis[1]), f4(axis[2])
        inverse, limit = f4(1 / (dot(axis, axis) + 1e-9)), f4((state.scale * model.bone_reaches[joint]) ** 2)
        for index in range(state.point_count):
            u, v, w = points[0, index] - x, points[1, index] - y, points[2, index] - z
            t = (u * dx + v * dy + w * dz) * inverse
            t = t if t > f4(0) else f4(0)
            t = t if t < f4(1) else f4(1)
            u, v, w = u - t * dx, v - t * dy, w - t * dz
            w = f4(_BEHIND_FACTOR) * w if w > f4(0) else w
            distance = u * u + v * v + w * w - limit
            distances[index] = distance if distance < distances[index] else distances[index]
    for index in range(state.point_count):
        if distances[index] < 0 and points[3, index] > 0:
            state.labels[state.point_blocks[index]] = _NEAR


@inner_kernel
def _get_neighbour(state: Record, block: int, direction: int) -> tuple[int, float]:
    """Return the block in one of four directions and by how much it is deeper; at the grid's edge, ``block`` and 0."""
    row, column = block // GRID_SIZE, block % GRID_SIZE
    next_row = min(max(row + (direction == 0) - (direction == 1), 0), GRID_SIZE - 1)
    next_column = min(max(column + (direction == 2) - (direction == 3), 0), GRID_SIZE - 1)
    return next_row * GRID_SIZE + next_column, state.depth_grid[next_row, next_column] - state.depth_grid[row, column]


@inner_kernel
def _label_region(state: Record, model: Record, seed: int) -> None:
    """Accept the continuous surface around ``seed`` if it may be a limb, and reject it if it is part of the room."""
    labels, queue = state.labels, state.queue
    labels[seed] |= _ACCEPTED
    queue[0] = seed
    head, tail, is_background = 0, 1, False
    occluded_edge_count = unlabelled_count = 0
    while head < tail and not is_background:
        for direction in range(4):
            neighbour, depth_step = _get_neighbour(state, np.int64(queue[head]), direction)
            label = labels[neighbour]
            if label >= _ACCEPTED:
                continue
            if abs(depth_step) > model.max_depth_step_m:
                occluded_edge_count += depth_step < 0 and not label & _PART
            elif label & _REJECTED:
                is_background = True
            else:
                labels[neighbour] |= _ACCEPTED
                queue[tail] = neighbour
                tail += 1
                unlabelled_count += label == _UNLABELLED
        is_background |= unlabelled_count > model.max_region_size
        head += 1
    # A limb is in front of its surroundings. A strip of a floor or wall at a grazing angle is behind the next one.
    if is_background or occluded_edge_count > model.max_occluded_edges_per_point * tail:
        for index in range(tail):
            labels[queue[index]] ^= _ACCEPTED | _REJECTED


@inner_kernel
def label_regions(state: Record, model: Record) -> None:
    """Decide on the body parts that are far from the bones, and on the other surfaces that adjoin the body."""
    for block in range(GRID_SIZE * GRID_SIZE):
        if state.labels[block] == _PART:
            _label_region(state, model, block)
        elif state.labels[block] == _NEAR:
            for direction in range(4):
                neighbour, depth_step = _get_neighbour(state, block, direction)
                is_adjoining = -model.max_depth_step_m <= depth_step <= model.max_occlusion_step_m
                if is_adjoining and state.labels[neighbour] == _UNLABELLED:
                    _label_region(state, model, neighbour)


@inner_kernel
def extract_points(state: Record, model: Record, image: np.ndarray) -> None:
    """Make a weighted point of each of the person's blocks: the mean of the cells on its nearest surface."""
    points, count = state.points, 0
    for block in range(GRID_SIZE * GRID_SIZE):
        weight = model.label_weights[state.labels[block]]
        if weight == 0 or count == MAX_POINT_COUNT:
            continue
        row, column = divmod(block, GRID_SIZE)
        limit = (state.depth_grid[row, column] - state.crop_distance) * 100 + MIDDLE + _SAME_SURFACE_CM + 0.5
        cell_count = row_sum = column_sum = value_sum = 0
        for cell in range(4):
            cell_row, cell_column = 2 * row + cell // 2, 2 * column + cell % 2
            value = image[cell_row, cell_column]
            is_on_surface = value < min(limit, FAR)
            cell_count += is_on_surface
            row_sum += is_on_surface * cell_row
            column_sum += is_on_surface * cell_column
            value_sum += is_on_surface * value
        z = state.crop_distance + (value_sum / cell_count - MIDDLE) * 0.01
        cell_size = CELL * z / state.crop_distance
        points[0, count] = state.mirror_sign * (column_sum / cell_count - (SIZE - 1) / 2) * cell_size
        points[1, count] = (row_sum / cell_count - (SIZE - 1) / 2) * cell_size
        points[2, count] = z
        points[3, count] = cell_count / 4 * weight
        state.point_blocks[count] = block
        count += z > 0.05
    while count % POINT_ALIGNMENT:  # copies of the first point, without weight
        for row in range(4):
            points[row, count] = points[row, 0] if row < 3 else 0.0
        count += 1
    state.point_count = count
