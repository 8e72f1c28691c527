"""The space that a person occupies: a pose on the floor, an oriented box, and the surface of a capsule model."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..core.skeleton import ANKLE, HIP, N_JOINTS, NECK, PELVIS, SHOULDER
from .proportions import ANKLE_HEIGHT_M, CAPSULES
from .vectors import add_scaled, cross, normalize, orthonormalize, subtract

MODEL_POINT_SPACING_M = 0.05
FOOT_LENGTH_M = 0.17  # In front of the ankle.

_JOINT_RADII = np.array([max(radius for *ends, radius in CAPSULES if joint in ends) for joint in range(N_JOINTS)])
_CAPSULE_ENDS = np.array([capsule[:2] for capsule in CAPSULES])
_CAPSULE_RADII = np.array([capsule[2] for capsule in CAPSULES])


class OrientedBox(NamedTuple):
    pose: np.ndarray  #: (4, 4) of the centre: x forward, y left, z against gravity
    size: np.ndarray  #: (3,) metres along those axes


def compute_floor_pose(joints: np.ndarray, up: np.ndarray, floor_plane: np.ndarray | None, scale: float) -> np.ndarray:
    """Return the (4, 4) pose below the pelvis of complete ``joints``; without a plane, at the lowest joint."""
    normal = up if floor_plane is None else floor_plane[:3]
    offset = ANKLE_HEIGHT_M * scale - (joints @ normal).min() if floor_plane is None else floor_plane[3]
    points, z_axis = joints.tolist(), normal.tolist()
    left = add_scaled(subtract(points[SHOULDER], points[SHOULDER + 1]), subtract(points[HIP], points[HIP + 1]), 1.0)
    # The first term vanishes for someone who lies on one side, and the second for someone who bows.
    chest_normal = cross(left, normalize(subtract(points[NECK], points[PELVIS])))
    x_axis = orthonormalize(add_scaled(cross(left, z_axis), chest_normal, 0.3), z_axis)
    pose = np.eye(4)
    pose[:3, :3] = np.array([x_axis, cross(z_axis, x_axis), z_axis]).T
    pose[:3, 3] = joints[PELVIS] - (joints[PELVIS] @ normal + offset) * normal
    return pose


def compute_bounding_box(joints: np.ndarray, floor_pose: np.ndarray, scale: float) -> OrientedBox:
    """Return the box on the axes of ``floor_pose`` that holds the body of complete ``joints``."""
    local = (joints - floor_pose[:3, 3]) @ floor_pose[:3, :3]
    radii = scale * _JOINT_RADII[:, None]
    lower, upper = (local - radii).min(axis=0), (local + radii).max(axis=0)
    upper[0] = max(upper[0], local[ANKLE:, 0].max() + scale * FOOT_LENGTH_M)
    pose = floor_pose.copy()
    pose[:3, 3] += floor_pose[:3, :3] @ (lower + upper) / 2
    return OrientedBox(pose, upper - lower)


def sample_model_surface(joints: np.ndarray, scale: float) -> np.ndarray:
    """Return (N, 3) points on the capsules around complete ``joints``."""
    points = []
    for (start, end), radius in zip(joints[_CAPSULE_ENDS], scale * _CAPSULE_RADII):
        length = math.dist(start, end)
        axis = normalize(subtract(end, start), default=(0.0, 0.0, 1.0))
        x_axis = orthonormalize((1.0, 0.0, 0.0), axis)
        # A spiral of golden angles is uniform on a sphere and on a cylinder: both have equal area per unit of axis.
        count = math.ceil(2 * math.pi * radius * (min(length, 1.0) + 2 * radius) / MODEL_POINT_SPACING_M**2) + 1
        along = np.linspace(-radius, length + radius, count)
        ring_radii = np.sqrt(np.maximum(radius**2 - (along - along.clip(0, length)) ** 2, 0))
        angles = np.arange(count) * math.pi * (3 - math.sqrt(5))
        local = np.array([ring_radii * np.cos(angles), ring_radii * np.sin(angles), along])
        points.append(start + local.T @ np.array([x_axis, cross(axis, x_axis), axis]))
    return np.concatenate(points)
