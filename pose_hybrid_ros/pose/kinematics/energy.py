"""The terms of the fit's energy. Each returns its energy, and can add its residuals to the normal equations."""

from __future__ import annotations

import math

import numpy as np

from ...core.jit import inner_kernel
from ...core.skeleton import N_JOINTS
from .chain import add_residual, add_target
from .layout import (
    CAPSULE_COUNT,
    CURRENT,
    FREE_SPACE_COST,
    GRID_SIZE,
    HIDDEN_FRACTION,
    ORIGIN,
    OUTSIDE_FRACTION,
    SUPPORT,
)
from .points import GRID_CELL_M, NO_READING, OCCLUDED
from .vectors import Record, Vector, add_scaled, clamp, dot, get_joint, get_origin, get_point, normalize, subtract

# A key is a distance in fixed point with an index in its low bits, so that an integer minimum is a vectorised argmin.
_CAPSULE_BITS, _POINT_BITS = 5, 10
_CAPSULE_MASK = 2**_CAPSULE_BITS - 1
_KEYS_PER_M = 8192
_HIDDEN_DEPTH_M = 0.06  # of a capsule's surface behind the observed one
_FREE_SPACE_TOLERANCE_M = 0.01


@inner_kernel
def compute_loss(model: Record, squared_distance: float) -> tuple[float, float]:
    """Return the robust loss, and its derivative by ``squared_distance``, which is the residual's weight."""
    narrow_variance, wide_variance, wide_weight = model.loss[0], model.loss[1], model.loss[2]
    narrow = narrow_variance / (narrow_variance + squared_distance)
    wide = wide_variance / (wide_variance + squared_distance)
    return squared_distance * (narrow + wide_weight * wide), narrow * narrow + wide_weight * wide * wide


@inner_kernel
def get_surface_distance(state: Record, index: int) -> float:
    """Return the signed distance in metres from a point to the body's surface."""
    return (state.keys[CAPSULE_COUNT, index] >> _CAPSULE_BITS) / _KEYS_PER_M


@inner_kernel
def update_capsules(state: Record, model: Record, block: int) -> None:
    """Move a block's capsules to its links' frames, and find each point's nearest capsule."""
    capsules, frames, points, keys, f4 = state.capsules, state.frames, state.points, state.keys, np.float32
    for capsule in range(model.blocks[block, 2], model.blocks[block, 3]):
        for end in range(2):
            link = model.capsule_links[capsule, end]
            for k in range(3):
                position = frames[link, ORIGIN, k] - (capsules[capsule, k] if end else 0.0)
                for axis in range(3):
                    position += state.scale * model.capsule_offsets[capsule, end, axis] * frames[link, axis, k]
                capsules[capsule, 3 * end + k] = position
            radius = state.scale * model.capsule_radii[capsule, end]
            capsules[capsule, 6 + end] = radius - (capsules[capsule, 6] if end else 0.0)
        x, y, z = f4(capsules[capsule, 0]), f4(capsules[capsule, 1]), f4(capsules[capsule, 2])
        dx, dy, dz = f4(capsules[capsule, 3]), f4(capsules[capsule, 4]), f4(capsules[capsule, 5])
        start_radius, taper = f4(capsules[capsule, 6]), f4(capsules[capsule, 7])
        inverse = f4(1) / (dx * dx + dy * dy + dz * dz + f4(1e-9))
        for index in range(state.point_count):
            u, v, w = points[0, index] - x, points[1, index] - y, points[2, index] - z
            t = (u * dx + v * dy + w * dz) * inverse
            t = t if t > f4(0) else f4(0)
            t = t if t < f4(1) else f4(1)
            u, v, w = u - t * dx, v - t * dy, w - t * dz
            distance = math.sqrt(u * u + v * v + w * w) - start_radius - t * taper
            keys[capsule, index] = np.int32(distance * f4(_KEYS_PER_M)) << _CAPSULE_BITS | capsule
    for index in range(state.point_count):
        nearest = keys[0, index]
        for capsule in range(1, CAPSULE_COUNT):
            nearest = min(nearest, keys[capsule, index])
        keys[CAPSULE_COUNT, index] = nearest


@inner_kernel
def _get_axis_point(state: Record, capsule: int, t: float) -> tuple[Vector, float]:
    """Return the point at the fraction ``t`` of a capsule's axis, and the radius there."""
    row = state.capsules[np.uint64(capsule)]
    return (row[0] + t * row[3], row[1] + t * row[4], row[2] + t * row[5]), row[6] + t * row[7]


@inner_kernel
def _project_to_axis(state: Record, capsule: int, point: Vector) -> float:
    row = state.capsules[np.uint64(capsule)]
    axis = (row[3], row[4], row[5])
    return clamp(dot(subtract(point, (row[0], row[1], row[2])), axis) / (dot(axis, axis) + 1e-9), 0.0, 1.0)


@inner_kernel
def _compute_point_residuals(state: Record, model: Record, count: int) -> np.float32:
    """Turn ``count`` columns of ``pairs`` into residuals, and return the energy that their keys leave out.

    The loop has float32 arithmetic and no branch, so that it vectorises.
    """
    pairs, f4 = state.pairs, np.float32
    zero, one, epsilon, energy = f4(0), f4(1), f4(1e-12), f4(0)
    for index in range(count):
        x, y, z = pairs[8, index], pairs[9, index], pairs[10, index]
        dx, dy, dz = pairs[3, index], pairs[4, index], pairs[5, index]
        u, v, w = pairs[0, index] - x, pairs[1, index] - y, pairs[2, index] - z
        t = -(u * dx + v * dy + w * dz) / (dx * dx + dy * dy + dz * dz + epsilon)
        t = t if t > zero else zero
        t = t if t < one else one
        u, v, w = u + t * dx, v + t * dy, w + t * dz
        radius, squared_offset = pairs[6, index] + t * pairs[7, index], u * u + v * v + w * w + epsilon
        distance = math.sqrt(squared_offset) - radius
        energy -= pairs[11, index] * compute_loss(model, distance * distance)[0]
        # A point behind the axis cannot be on the far side, so its nearest visible surface is the capsule's outline.
        along_ray = u * x + v * y + w * z
        behind = along_ray / (x * x + y * y + z * z) if along_ray < zero else zero
        lateral = math.sqrt(abs(squared_offset - behind * along_ray) + epsilon)
        shrink = one - radius / lateral
        nx, ny, nz = (
            (u - behind * x) * shrink + behind * x,
            (v - behind * y) * shrink + behind * y,
            (w - behind * z) * shrink + behind * z,
        )
        squared_residual = nx * nx + ny * ny + nz * nz + epsilon
        residual = math.sqrt(squared_residual)
        residual = residual if shrink > zero else -residual
        loss, slope = compute_loss(model, squared_residual)
        energy += pairs[11, index] * loss
        pairs[0, index], pairs[1, index], pairs[2, index] = x + u, y + v, z + w
        pairs[3, index], pairs[4, index], pairs[5, index] = nx / residual, ny / residual, nz / residual
        pairs[6, index], pairs[7, index], pairs[8, index] = residual, pairs[11, index] * slope, t
    return energy


@inner_kernel
def add_point_terms(state: Record, model: Record, block: int, is_linearized: bool) -> float:
    """Every point lies on the side of a capsule that faces the camera."""
    first, end = model.blocks[block, 2], model.blocks[block, 3]
    statistics, pairs, keys, queue = state.statistics, state.pairs, state.keys, state.queue
    energy, count = np.float32(0), np.int64(0)
    for index in range(state.point_count):
        distance = np.float32(np.int32(keys[CAPSULE_COUNT, index] >> _CAPSULE_BITS)) * np.float32(1 / _KEYS_PER_M)
        energy += state.points[3, index] * compute_loss(model, distance * distance)[0]
    for index in range(state.point_count):
        capsule = keys[CAPSULE_COUNT, index] & _CAPSULE_MASK
        queue[np.uint64(count)] = index
        count += (first <= capsule) & (capsule < end)
    for pair in range(count):
        point = np.uint16(queue[pair])
        for row in range(8):
            pairs[row, pair] = state.capsules[keys[CAPSULE_COUNT, point] & _CAPSULE_MASK, row]
        for row in range(4):
            pairs[8 + row, pair] = state.points[row, point]
    energy += _compute_point_residuals(state, model, count)
    for capsule in range(first, end):
        for column in range(statistics.shape[1]):
            statistics[capsule, column] = 0.0
    for pair in range(count):
        capsule = keys[CAPSULE_COUNT, np.uint16(queue[pair])] & _CAPSULE_MASK
        residual, weight = pairs[6, pair] + 0.0, pairs[7, pair] + 0.0
        if is_linearized:
            link = model.capsule_links[capsule, np.int64(pairs[8, pair] >= model.capsule_splits[capsule])]
            centre = (pairs[0, pair] + 0.0, pairs[1, pair] + 0.0, pairs[2, pair] + 0.0)
            direction = (pairs[3, pair] + 0.0, pairs[4, pair] + 0.0, pairs[5, pair] + 0.0)
            add_residual(state, link, centre, direction, residual, weight)
        else:
            statistics[capsule, SUPPORT] += weight
    return energy + 0.0


@inner_kernel
def _compute_free_space_offset(state: Record, sample: Vector, radius: float) -> Vector:
    """Return the vector to ``sample`` from the nearest position that is at least ``radius`` behind a point."""
    points, f4 = state.points, np.float32
    ray_x, ray_y, front = f4(sample[0] / sample[2]), f4(sample[1] / sample[2]), f4(sample[2] - radius)
    nearest = np.int32(2**31 - 1)
    for index in range(state.point_count):
        z = points[2, index]
        u, v, w = ray_x * z - points[0, index], ray_y * z - points[1, index], z - front
        w = w if w > f4(0) else f4(0)
        key = np.int32(np.int32((u * u + v * v + w * w) * f4(_KEYS_PER_M)) << _POINT_BITS | index)
        nearest = min(nearest, key)
    x, y, z = get_point(state, np.int64(nearest & (2**_POINT_BITS - 1)))
    depth = max(z + radius, sample[2])
    return subtract(sample, (x * depth / z, y * depth / z, depth))


@inner_kernel
def add_axis_terms(state: Record, model: Record, block: int, is_linearized: bool) -> float:
    """No capsule is in observed free space, inside another one, or under the floor."""
    energy, floor, centre_cell = 0.0, state.floor, GRID_SIZE / 2
    floor_normal = (floor[0], floor[1], floor[2])
    for capsule in range(model.blocks[block, 2], model.blocks[block, 3]):
        sample_count = model.sample_counts[capsule]
        for sample_index in range(sample_count):
            t = (sample_index + 1) / sample_count
            sample, radius = _get_axis_point(state, capsule, t)
            link = model.capsule_links[capsule, np.int64(t >= model.capsule_splits[capsule])]

            cells_per_m = state.crop_distance / (GRID_CELL_M * sample[2])
            column = state.mirror_sign * sample[0] * cells_per_m + centre_cell
            row = sample[1] * cells_per_m + centre_cell
            depth = OCCLUDED
            if sample[2] > 0.1 and 0 <= row < GRID_SIZE and 0 <= column < GRID_SIZE:
                depth = state.depth_grid[int(row), int(column)]
            weight = state.hole_weight if depth == NO_READING else 1.0
            if depth < sample[2] - radius - _HIDDEN_DEPTH_M or weight == 0:
                state.statistics[capsule, HIDDEN_FRACTION] += 1 / sample_count
                state.statistics[capsule, OUTSIDE_FRACTION] += (depth == OCCLUDED) / sample_count
            elif depth > sample[2] and state.point_count > 0:
                direction, residual = normalize(_compute_free_space_offset(state, sample, radius / 2))
                residual = max(residual - _FREE_SPACE_TOLERANCE_M, 0.0)
                loss, slope = compute_loss(model, (residual / model.free_space_loss_scale) ** 2)
                loss *= weight * model.free_space_weight * model.free_space_loss_scale**2
                state.statistics[capsule, FREE_SPACE_COST] += loss
                energy += loss
                if is_linearized:
                    add_residual(state, link, sample, direction, residual, weight * model.free_space_weight * slope)

            direction, weight = floor_normal, model.floor_weight
            penetration = radius - dot(sample, floor_normal) - floor[3]
            for slot in range(model.obstacles.shape[1]):
                obstacle = model.obstacles[capsule, slot]
                if obstacle < 0:
                    break
                centre, obstacle_radius = _get_axis_point(state, obstacle, _project_to_axis(state, obstacle, sample))
                offset = subtract(sample, centre)
                contact_distance = radius + obstacle_radius - model.collision_tolerance_m * state.scale
                if dot(offset, offset) < contact_distance**2:
                    normal, distance = normalize(offset)
                    if contact_distance - distance > penetration:
                        direction, weight, penetration = normal, model.collision_weight, contact_distance - distance
            if penetration > 0:
                loss, slope = compute_loss(model, (penetration / model.free_space_loss_scale) ** 2)
                energy += weight * model.free_space_loss_scale**2 * loss
                if is_linearized:
                    add_residual(state, link, sample, direction, -penetration, weight * slope)
    return energy


@inner_kernel
def add_prior_terms(state: Record, model: Record, block: int, is_linearized: bool) -> float:
    """Joints are near the networks' and the predicted ones, and links near rest, which ``apply_step`` linearizes."""
    first, end, energy = model.blocks[block, 0], model.blocks[block, 1], 0.0
    for link in range(first, end):
        energy += model.prior_weights[link] * (state.poses[CURRENT, link] - state.rest_values[link]) ** 2
    for joint in range(N_JOINTS):
        link = model.joint_links[joint]
        if not first <= link < end:
            continue
        position, pull, total_weight = get_origin(state, link), (0.0, 0.0, 0.0), 1e-12
        for row in (joint, joint + N_JOINTS):
            offset = subtract(get_joint(state, row), position)
            loss, slope = compute_loss(model, dot(offset, offset) / model.joint_loss_scale**2)
            energy += state.joint_weights[row] * model.joint_loss_scale**2 * loss
            pull = add_scaled(pull, offset, state.joint_weights[row] * slope)
            total_weight += state.joint_weights[row] * slope
        if is_linearized:
            add_target(state, link, add_scaled(position, pull, 1 / total_weight), total_weight)
    return energy
