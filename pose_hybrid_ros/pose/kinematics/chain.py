"""Forward and inverse kinematics, and the Gauss-Newton step.

Every residual belongs to a point that moves rigidly with one link, so its Jacobian is a 6-vector for that link's twist.
The articulated-body recursion (Featherstone, 1983) then solves the normal equations in time linear in the links.
"""

from __future__ import annotations

import math

import numpy as np

from ...core.jit import inner_kernel
from ...core.skeleton import HEAD, HIP, NECK, PELVIS, SHOULDER
from .layout import (
    ABDUCTION,
    CURRENT,
    FLEXION,
    HINGE,
    LIMB_COUNT,
    LINK_COUNT,
    LOWER_LENGTH,
    NECK_PITCH_LINK,
    NECK_ROLL_LINK,
    ORIGIN,
    POSE_SIZE,
    TWIST,
    UPPER_LENGTH,
    WHOLE_BODY,
)
from .vectors import (
    Record,
    Vector,
    add_scaled,
    clamp,
    cross,
    dot,
    get_frame_row,
    get_joint,
    get_origin,
    normalize,
    subtract,
)

_MAX_STEP = 0.6  # radians or metres in one iteration; the linearisation does not hold farther
_STRAIGHT_LIMB_BIAS = 0.1  # sine of the flexion below which a limb's twist tends to its rest value
# Columns of ``factors``: the link's unit twist, the gains on its parent's twist, its own step, and its total twist.
_GAIN, _STEP, _TOTAL = 6, 12, 13


@inner_kernel
def copy_pose(state: Record, source: int, destination: int) -> None:
    poses = state.poses
    for index in range(POSE_SIZE):
        poses[destination, index] = poses[source, index]


@inner_kernel
def update_frames(state: Record, model: Record, block: int) -> None:
    """Compute the frames of a block's links from the CURRENT pose, and clear their normal equations."""
    frames, equations = state.frames, state.equations
    for index in range(12):
        frames[0, index // 3, index % 3] = state.poses[CURRENT, LINK_COUNT + index]
    for link in range(model.blocks[block, 0], model.blocks[block, 1]):
        parent, axis = np.uint64(model.parents[link]), np.uint64(model.axes[link])
        value = model.signs[link] * state.poses[CURRENT, link]
        for row in range(4):
            for k in range(3):
                frames[link, row, k] = frames[parent, row, k]
        if model.is_prismatic[link]:
            for k in range(3):
                frames[link, ORIGIN, k] += value * frames[parent, axis, k]
        else:
            first, second = (model.axes[link] + 1) % 3, (model.axes[link] + 2) % 3
            cosine, sine = math.cos(value), math.sin(value)
            for k in range(3):
                u, v = frames[parent, first, k], frames[parent, second, k]
                frames[link, first, k] = cosine * u + sine * v
                frames[link, second, k] = cosine * v - sine * u
        for row in range(6):
            for column in range(7):
                equations[link, row, column] = 0.0


@inner_kernel
def add_residual(state: Record, link: int, point: Vector, direction: Vector, residual: float, weight: float) -> None:
    """Add ``weight * (residual + direction @ displacement of point)²`` to the normal equations."""
    moment = cross(point, direction)
    jacobian = (direction[0], direction[1], direction[2], moment[0], moment[1], moment[2], residual)
    equations, index = state.equations, np.uint64(link)
    for row in range(6):
        weighted = weight * jacobian[row]
        for column in range(7):
            if column >= row:
                equations[index, row, column] += weighted * jacobian[column]


@inner_kernel
def add_target(state: Record, link: int, target: Vector, weight: float) -> None:
    """Add ``weight`` times the squared distance between a link's origin and ``target`` to the normal equations."""
    origin = get_origin(state, link)
    for k in range(3):
        direction = (1.0 * (k == 0), 1.0 * (k == 1), 1.0 * (k == 2))
        add_residual(state, link, origin, direction, origin[k] - target[k], weight)


@inner_kernel
def get_limits(state: Record, model: Record, link: int) -> tuple[float, float]:
    scale = state.scale if model.is_prismatic[link] else 1.0
    return scale * model.limits[link, 0], scale * model.limits[link, 1]


@inner_kernel
def apply_step(state: Record, model: Record, block: int, is_projection: bool) -> None:
    """Solve the normal equations with the links' priors and limits, and update the CURRENT pose.

    With ``is_projection`` the priors do not apply, and the body's dimensions are constant.
    """
    equations, factors = state.equations, state.factors
    first, end = model.blocks[block, 0], model.blocks[block, 1]
    for reverse_index in range(end - first):
        link = np.uint64(end - 1 - reverse_index)
        parent, value = np.uint64(model.parents[link]), state.poses[CURRENT, link]
        axis = add_scaled((0.0, 0.0, 0.0), get_frame_row(state, np.int64(link), model.axes[link]), model.signs[link])
        if model.is_prismatic[link]:
            twist, damping = (axis[0], axis[1], axis[2], 0.0, 0.0, 0.0), model.translation_damping
        else:
            moment = cross(get_origin(state, np.int64(link)), axis)
            twist, damping = (moment[0], moment[1], moment[2], axis[0], axis[1], axis[2]), model.rotation_damping
        prior_weight = 0.0 if is_projection else model.prior_weights[link]
        curvature, gradient = prior_weight + damping, prior_weight * (value - state.rest_values[link])
        for row in range(6):
            product = 0.0
            for column in range(6):
                product += equations[link, min(row, column), max(row, column)] * twist[column]
            factors[link, row] = twist[row]
            factors[link, _GAIN + row] = product
            curvature += product * twist[row]
            gradient += equations[link, row, 6] * twist[row]
        factors[link, _STEP] = gradient
        lower, upper = get_limits(state, model, np.int64(link))
        is_constant = model.prior_weights[link] == 0 or (is_projection and model.length_joints[link] >= 0)
        is_at_limit = value <= lower if gradient > 0 else value >= upper
        inverse = 0.0 if is_constant or is_at_limit else 1 / curvature
        for row in range(6):
            gain = factors[link, _GAIN + row] * inverse
            for column in range(7):
                if column >= row:
                    equations[parent, row, column] += (
                        equations[link, row, column] - gain * factors[link, _GAIN + column]
                    )
            factors[link, _GAIN + row] = gain
        factors[link, _STEP] = gradient * inverse
    for child in range(first, end):
        parent, step = np.uint64(model.parents[child]), -factors[child, _STEP]
        for row in range(6):
            inherited = factors[parent, _TOTAL + row] if model.parents[child] >= first else 0.0
            factors[child, _TOTAL + row] = inherited
            step -= factors[child, _GAIN + row] * inherited
        if step != 0:
            lower, upper = get_limits(state, model, child)
            value = state.poses[CURRENT, child]
            state.poses[CURRENT, child] = clamp(value + clamp(step, -_MAX_STEP, _MAX_STEP), lower, upper)
            for row in range(6):
                factors[child, _TOTAL + row] += (state.poses[CURRENT, child] - value) * factors[child, row]


@inner_kernel
def _to_link_axes(state: Record, link: int, vector: Vector) -> Vector:
    frames = state.frames
    return (
        frames[link, 0, 0] * vector[0] + frames[link, 0, 1] * vector[1] + frames[link, 0, 2] * vector[2],
        frames[link, 1, 0] * vector[0] + frames[link, 1, 1] * vector[1] + frames[link, 1, 2] * vector[2],
        frames[link, 2, 0] * vector[0] + frames[link, 2, 1] * vector[1] + frames[link, 2, 2] * vector[2],
    )


@inner_kernel
def _set_angle(state: Record, model: Record, link: int, sine: float, cosine: float) -> float:
    """Set a link as near to a rotation about its unsigned axis as its limits allow, and return the result."""
    lower, upper = model.limits[link, 0], model.limits[link, 1]
    angle = model.signs[link] * math.atan2(sine, cosine)
    angle -= 2 * math.pi * np.rint((angle - (lower + upper) / 2) / (2 * math.pi))
    state.poses[CURRENT, link] = clamp(angle, lower, upper)
    return model.signs[link] * state.poses[CURRENT, link]


@inner_kernel
def set_limb_pose(state: Record, model: Record, limb: int, middle: Vector, end: Vector) -> None:
    """Point a limb at the positions of its middle and end joints. The frames of the torso must be up to date."""
    first = model.blocks[limb, 0]
    for link in range(first, model.blocks[limb, 1]):
        state.poses[CURRENT, link] = state.rest_values[link]
    root = get_origin(state, first - 1)
    upper, _ = normalize(_to_link_axes(state, first - 1, subtract(middle, root)))
    lower = add_scaled(
        _to_link_axes(state, first - 1, subtract(end, root)), upper, -state.rest_values[first + UPPER_LENGTH]
    )
    (x, y, z), _ = normalize(lower)
    angle = _set_angle(state, model, first + FLEXION, -upper[0], -upper[2])
    x, z = math.cos(angle) * x - math.sin(angle) * z, math.sin(angle) * x + math.cos(angle) * z
    angle = _set_angle(state, model, first + ABDUCTION, upper[1], math.sqrt(upper[0] ** 2 + upper[2] ** 2))
    y, z = math.cos(angle) * y + math.sin(angle) * z, math.cos(angle) * z - math.sin(angle) * y
    bend_sign = -model.signs[first + HINGE]
    angle = model.signs[first + TWIST] * state.rest_values[first + TWIST]
    sine = bend_sign * y + _STRAIGHT_LIMB_BIAS * math.sin(angle)
    cosine = bend_sign * x + _STRAIGHT_LIMB_BIAS * math.cos(angle)
    angle = _set_angle(state, model, first + TWIST, sine, cosine)
    _set_angle(state, model, first + HINGE, -math.cos(angle) * x - math.sin(angle) * y, -z)


@inner_kernel
def compute_middle_joint(state: Record, model: Record, limb: int, pole: Vector, end: Vector) -> Vector:
    """Return the position of the elbow or knee, nearest to ``pole``, with which a limb reaches ``end``."""
    first = model.blocks[limb, 0]
    root = get_origin(state, first - 1)
    upper, lower = state.rest_values[first + UPPER_LENGTH], state.rest_values[first + LOWER_LENGTH]
    axis, reach = normalize(subtract(end, root))
    along = clamp((upper * upper - lower * lower + reach * reach) / (2 * reach), -upper, upper)
    offset = subtract(pole, root)
    outwards, _ = normalize(add_scaled(offset, axis, -dot(offset, axis)))
    return add_scaled(add_scaled(root, axis, along), outwards, math.sqrt(max(upper * upper - along * along, 0.0)))


@inner_kernel
def set_body_pose(state: Record, model: Record, first_row: int) -> None:
    """Set the CURRENT pose from the 17 joints that start at ``first_row`` of ``joints``."""
    for link in range(LINK_COUNT):
        state.poses[CURRENT, link] = state.rest_values[link]
    pelvis, neck = get_joint(state, first_row + PELVIS), get_joint(state, first_row + NECK)
    up, _ = normalize(subtract(neck, pelvis))
    left = (0.0, 1e-6, 2e-6)  # keeps the frame orthonormal if all joints coincide
    for row in (first_row + SHOULDER, first_row + HIP):
        left = add_scaled(left, subtract(get_joint(state, row), get_joint(state, row + 1)), 1.0)
    forward, _ = normalize(cross(normalize(left)[0], up))
    base = (forward, cross(up, forward), up, pelvis)
    for index in range(12):
        state.poses[CURRENT, LINK_COUNT + index] = base[index // 3][index % 3]
    update_frames(state, model, np.int64(WHOLE_BODY))
    x, y, z = _to_link_axes(state, np.int64(NECK_PITCH_LINK - 1), subtract(get_joint(state, first_row + HEAD), neck))
    _set_angle(state, model, np.int64(NECK_PITCH_LINK), x, z)
    _set_angle(state, model, np.int64(NECK_ROLL_LINK), -y, math.sqrt(x * x + z * z))
    for limb in range(LIMB_COUNT):
        row = first_row + model.middle_joints[limb]
        set_limb_pose(state, model, limb, get_joint(state, row), get_joint(state, row + 2))
