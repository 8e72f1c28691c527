"""Starting positions for a limb: from the networks, the previous frame, Hough peaks, geodesic paths and the points."""

from __future__ import annotations

import math

import numpy as np

from ...core.jit import inner_kernel
from ...core.skeleton import ELBOW, HIP, N_JOINTS
from .chain import compute_middle_joint
from .energy import get_surface_distance
from .layout import FREE_SPACE_COST, LOWER_LENGTH, MAX_START_COUNT, MEASURED, PELVIS_LINK, PREDICTED, UPPER_LENGTH
from .vectors import Record, Vector, add_scaled, compute_distance, get_joint, get_origin, get_point, normalize, subtract

_MIN_RELATIVE_MASS = 0.1  # of a joint's strongest peak
_TIP_LENGTH_M = 0.13  # from a wrist to the fingertips, or from an ankle to the toes
_UNEXPLAINED_POINT_ENERGY = 0.003  # m², typical; converts a limb's free-space cost to a number of points
_HIDDEN_DEPTH_M = 0.3  # of a hidden limb's end behind the pelvis
_SURFACE_TO_AXIS = (0.0, 0.0, 0.035)


@inner_kernel
def get_start(state: Record, index: int) -> tuple[Vector, Vector]:
    row = state.starts[index]
    return (row[0], row[1], row[2]), (row[3], row[4], row[5])


@inner_kernel
def _append_start(state: Record, middle: Vector, end: Vector) -> None:
    row = state.starts[state.start_count]
    row[0], row[1], row[2] = middle
    row[3], row[4], row[5] = end
    state.start_count += 1


@inner_kernel
def _add_start(state: Record, model: Record, middle: Vector, end: Vector) -> None:
    """Append the positions of a limb's middle and end joints to ``starts``, unless similar ones are there."""
    for index in range(state.start_count):
        other_middle, other_end = get_start(state, index)
        if max(compute_distance(middle, other_middle), compute_distance(end, other_end)) < (
            model.min_start_difference_m * state.scale
        ):
            return
    if state.start_count < MAX_START_COUNT:
        _append_start(state, middle, end)


@inner_kernel
def _get_limb_geometry(state: Record, model: Record, limb: int) -> tuple[Vector, float, float]:
    """Return the position of a limb's shoulder or hip, and the lengths of its two segments."""
    first = model.blocks[limb, 0]
    return (
        get_origin(state, first - 1),
        state.rest_values[first + UPPER_LENGTH],
        state.rest_values[first + LOWER_LENGTH],
    )


@inner_kernel
def _find_unexplained_points(state: Record, model: Record, limb: int) -> tuple[float, Vector, Vector]:
    """Return the weight, centroid and farthest of the points that are off the body and within a limb's reach."""
    root, upper, lower = _get_limb_geometry(state, model, limb)
    reach = upper + lower + 1.5 * _TIP_LENGTH_M * state.scale
    total_weight, total, farthest, largest_distance = 1e-9, (0.0, 0.0, 0.0), root, 0.0
    for index in range(state.point_count):
        if get_surface_distance(state, index) > model.min_unexplained_distance_m:
            point = add_scaled(get_point(state, index), _SURFACE_TO_AXIS, state.scale)
            distance = compute_distance(point, root)
            if distance < reach:
                total_weight += state.points[3, index]
                total = add_scaled(total, point, state.points[3, index] + 0.0)
                if distance > largest_distance:
                    farthest, largest_distance = point, distance
    return total_weight, add_scaled((0.0, 0.0, 0.0), total, 1 / total_weight), farthest


@inner_kernel
def _add_tip_start(state: Record, model: Record, limb: int, pole: Vector, inner: Vector, tip: Vector) -> None:
    """Add the start that ends at ``tip``, arrives there from ``inner``, and bends towards ``pole``."""
    inwards, _ = normalize(subtract(inner, tip))
    end = add_scaled(tip, inwards, _TIP_LENGTH_M * state.scale * (1.0 if limb < 2 else 0.5))
    _add_start(state, model, compute_middle_joint(state, model, limb, pole, end), end)


@inner_kernel
def _get_peak(state: Record, peaks: np.ndarray, joint: int, rank: int) -> Vector:
    return state.mirror_sign * peaks[joint, rank, 0], peaks[joint, rank, 1] + 0.0, peaks[joint, rank, 2] + 0.0


@inner_kernel
def _add_peak_starts(state: Record, model: Record, limb: int, peaks: np.ndarray) -> None:
    """Add each strong peak of a limb's end joint, with the peak of its middle joint that suits the lengths best."""
    root, upper, lower = _get_limb_geometry(state, model, limb)
    joint = model.middle_joints[limb ^ state.is_swapped]
    for rank in range(peaks.shape[1]):
        end = _get_peak(state, peaks, joint + 2, rank)
        is_strong = peaks[joint + 2, rank, 3] > _MIN_RELATIVE_MASS * peaks[joint + 2, 0, 3]
        if not is_strong or compute_distance(end, root) > 1.2 * (upper + lower):
            continue
        pole, smallest_error = get_start(state, np.int64(0))[0], upper
        for middle_rank in range(peaks.shape[1]):
            middle = _get_peak(state, peaks, joint, middle_rank)
            error = abs(compute_distance(middle, root) - upper) + abs(compute_distance(middle, end) - lower)
            if peaks[joint, middle_rank, 3] > 0 and error < smallest_error:
                pole, smallest_error = middle, error
        _add_start(state, model, compute_middle_joint(state, model, limb, pole, end), end)


@inner_kernel
def _add_path_starts(state: Record, model: Record, limb: int, paths: np.ndarray, anchors: np.ndarray) -> None:
    """Lay a limb along each geodesic path that was assigned to a limb of its kind and ends within its reach."""
    root, upper, lower = _get_limb_geometry(state, model, limb)
    tip_length, anchor = _TIP_LENGTH_M * state.scale, ELBOW if limb < 2 else HIP
    for extremum in range(len(paths)):
        if not anchor <= anchors[extremum] <= anchor + 1:
            continue
        tip = inner = pole = root
        path_length = 0.0
        for step in range(paths.shape[1]):
            point = (paths[extremum, step, 0], paths[extremum, step, 1], paths[extremum, step, 2])
            point = add_scaled(point, _SURFACE_TO_AXIS, state.scale)
            if step == 0:
                tip = pole = point
            if path_length < tip_length:
                inner = point
            if path_length < lower + tip_length / 2:
                path_length += compute_distance(point, pole)
                pole = point
        if compute_distance(tip, root) < upper + lower + 2 * tip_length:
            _add_tip_start(state, model, limb, pole, inner, tip)


@inner_kernel
def _add_hidden_start(state: Record, model: Record, limb: int) -> None:
    """Add the start in which a limb is behind the pelvis, as the camera sees it."""
    pelvis = get_origin(state, np.int64(PELVIS_LINK))
    end = add_scaled(pelvis, normalize(pelvis)[0], _HIDDEN_DEPTH_M * state.scale)
    pole = add_scaled(get_origin(state, model.blocks[limb, 0] - 1), pelvis, 1.0)
    _add_start(state, model, compute_middle_joint(state, model, limb, pole, end), end)


@inner_kernel
def list_limb_starts(
    state: Record, model: Record, limb: int, peaks: np.ndarray, paths: np.ndarray, anchors: np.ndarray
) -> None:
    """Fill ``starts`` for one limb, with its present position first. One that fits badly gets more of them."""
    joint = model.middle_joints[limb]
    state.start_count = 0
    _add_start(
        state, model, get_origin(state, model.joint_links[joint]), get_origin(state, model.joint_links[joint + 2])
    )
    for row in range(MEASURED + joint, PREDICTED + joint + state.has_previous, N_JOINTS):
        _add_start(state, model, get_joint(state, row), get_joint(state, row + 2))
    unexplained_weight, centroid, farthest = _find_unexplained_points(state, model, limb)
    free_space_error = 0.0
    for capsule in range(model.blocks[limb, 2], model.blocks[limb, 3]):
        free_space_error += state.statistics[capsule, FREE_SPACE_COST] / _UNEXPLAINED_POINT_ENERGY
    if unexplained_weight + free_space_error > model.min_limb_error:
        _add_path_starts(state, model, limb, paths, anchors)
        _add_peak_starts(state, model, limb, peaks)
    if unexplained_weight > model.min_limb_error:
        _add_tip_start(state, model, limb, centroid, centroid, farthest)
    if free_space_error > model.min_hidden_error:
        _add_hidden_start(state, model, limb)


@inner_kernel
def list_pair_starts(state: Record, model: Record, left_limb: int) -> None:
    """Fill ``starts`` for both arms or both legs, two rows a start. The first two stand for the present position.

    Two limbs that have taken each other's points can only be corrected together.
    """
    state.start_count = 2
    left_joint = model.middle_joints[left_limb]
    for first_row in range(MEASURED, PREDICTED + state.has_previous, N_JOINTS):
        difference = math.inf
        for joint in range(left_joint, left_joint + 2):
            end = get_joint(state, first_row + joint + 2)
            difference = min(difference, compute_distance(end, get_origin(state, model.joint_links[joint + 2])))
        if difference > model.min_start_difference_m:
            for row in range(first_row + left_joint, first_row + left_joint + 2):
                _append_start(state, get_joint(state, row), get_joint(state, row + 2))
