"""A body in a pose, with its joints, garments and carried objects."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..core.skeleton import ANKLE, HAND, HEAD, HIP, KNEE, N_JOINTS, PELVIS, SHOULDER
from . import rig
from .bodies import Bodies
from .render import compute_pivots, skin_vertices
from .rig import FOOT, FOREARM, PALM, RIGHT, SHIN, SKULL, THIGH, UPPER_ARM
from .shapes import Mesh

#: The regions of a person's surface. Each returns its own fraction of readings.
SKIN, HAIR, UPPER_GARMENT, LOWER_GARMENT, CARRIED = range(5)
REGION_COUNT = 5
ADULT_HEIGHT_M = 1.72

# The segment whose pivot is each joint; the head, the pelvis and the hands are then offset from theirs.
_JOINT_SEGMENTS = [SKULL, rig.NECK_BASE, rig.HIPS]
_JOINT_SEGMENTS += [left + side for left in (UPPER_ARM, FOREARM, PALM, PALM, THIGH, SHIN, FOOT) for side in (0, RIGHT)]
assert len(_JOINT_SEGMENTS) == N_JOINTS
_LANDMARK_JOINTS = [HEAD, HAND, HAND + 1]
_LANDMARK_SEGMENTS = [SKULL, PALM, PALM + RIGHT]
# For these postures, the height in metres of each supporting pair of joints. A toe or a finger may then be under the
# floor; resting on the lowest vertex, as other postures do, would lift the whole body.
_SUPPORT_HEIGHTS_M = {
    "lying": {SHOULDER: 0.09, HIP: 0.09},
    "kneeling": {KNEE: 0.06, ANKLE: 0.03},
    "all_fours": {KNEE: 0.06, ANKLE: 0.09, HAND: -0.04},
    "on_floor": {HIP: 0.1, ANKLE: 0.02},
}


class Accessory(NamedTuple):
    mesh: Mesh
    region: int


class PosedBody(NamedTuple):
    """A person on the floor, with the pelvis above the origin."""

    joints: np.ndarray  #: (17, 3) metres
    mesh: Mesh
    face_regions: np.ndarray  #: (F,) uint8
    pose: np.ndarray  #: (21, 3, 3)
    scale: float  #: standing height over ``ADULT_HEIGHT_M``
    accessories: list[Accessory]


def compute_face_regions(bodies: Bodies) -> np.ndarray:
    """Return the (F,) uint8 region of each face of the body mesh."""
    limb_regions = [UPPER_GARMENT] * 3 + [SKIN] + [LOWER_GARMENT] * 3
    segment_regions = np.array([LOWER_GARMENT] + [UPPER_GARMENT] * 3 + [SKIN] * 3 + limb_regions * 2)
    segments = bodies.weights[bodies.faces].sum(axis=1).argmax(axis=1)
    return np.where(bodies.is_hair, HAIR, segment_regions[segments]).astype(np.uint8)


def pose_body(
    bodies: Bodies,
    face_regions: np.ndarray,
    index: int,
    pose: np.ndarray,
    posture: str = "standing",
    scale: float = 1.0,
) -> PosedBody:
    """Pose body ``index``, resized by ``scale``, and rest it on the floor as its ``posture`` requires."""
    rotations = (pose @ bodies.to_t_pose[index] * scale).astype(np.float32)
    rest_pivots = bodies.pivots[index]
    pivots = compute_pivots(rest_pivots, rig.PARENTS, rotations)
    vertices = skin_vertices(bodies.vertices[index], bodies.weights, rest_pivots, pivots, rotations)
    joints = pivots[_JOINT_SEGMENTS]
    landmark_offsets = bodies.landmarks[index] - rest_pivots[_LANDMARK_SEGMENTS]
    joints[_LANDMARK_JOINTS] += (rotations[_LANDMARK_SEGMENTS] @ landmark_offsets[..., None])[..., 0]
    joints[PELVIS] = (joints[HIP] + joints[HIP + 1]) / 2
    if posture in _SUPPORT_HEIGHTS_M:
        supports = _SUPPORT_HEIGHTS_M[posture].items()
        floor_height = min(joints[left : left + 2, 2].min() - height for left, height in supports)
    else:
        floor_height = vertices[:, 2].min()
    origin = np.array([joints[PELVIS, 0], joints[PELVIS, 1], floor_height], np.float32)
    relative_height = scale * float(bodies.heights[index]) / ADULT_HEIGHT_M
    return PosedBody(joints - origin, Mesh(vertices - origin, bodies.faces), face_regions, pose, relative_height, [])
