"""The proportions of an average body: its rest pose, its thickness, and standing height from bone lengths."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ..core.skeleton import ANKLE, BONES, ELBOW, HAND, HEAD, HIP, KNEE, N_JOINTS, NECK, PELVIS, SHOULDER, WRIST
from .vectors import Vector

REFERENCE_HEIGHT_M = 1.7  #: The lengths in this module are those of a person of this height.
ANKLE_HEIGHT_M = 0.08

PARENTS = {child: parent for parent, child in BONES}

#: (17, 3) metres from each joint's parent, standing with hanging arms: x forward, y left, z up.
REST_OFFSETS = np.zeros((N_JOINTS, 3))
REST_OFFSETS[[NECK, HEAD], 2] = 0.55, 0.15
REST_OFFSETS[SHOULDER : SHOULDER + 2] = (0.0, 0.17, -0.07), (0.0, -0.17, -0.07)
REST_OFFSETS[HIP : HIP + 2, 1] = 0.1, -0.1
for _joint, _length in ((ELBOW, 0.26), (WRIST, 0.24), (HAND, 0.07), (KNEE, 0.41), (ANKLE, 0.41)):
    REST_OFFSETS[_joint : _joint + 2, 2] = -_length
REST_LENGTHS: list[float] = np.linalg.norm(REST_OFFSETS, axis=1).tolist()

#: (first joint, second joint, radius in metres) of the capsules that approximate a clothed body.
CAPSULES = (
    (HEAD, HEAD, 0.115),
    (NECK, HEAD, 0.07),
    (PELVIS, NECK, 0.12),
    (SHOULDER, SHOULDER + 1, 0.075),
    (HIP, HIP + 1, 0.12),
    *(
        (first + side, second + side, radius)
        for first, second, radius in (
            (SHOULDER, HIP, 0.09),
            (SHOULDER, ELBOW, 0.055),
            (ELBOW, WRIST, 0.045),
            (WRIST, HAND, 0.06),
            (HIP, KNEE, 0.085),
            (KNEE, ANKLE, 0.065),
        )
        for side in (0, 1)
    ),
)

_HEIGHT_BONES = ((HEAD, 1.0), (NECK, 1.0), (KNEE, 0.5), (KNEE + 1, 0.5), (ANKLE, 0.5), (ANKLE + 1, 0.5))
_ARM_BONES = ((ELBOW, 1.0), (ELBOW + 1, 1.0), (SHOULDER, 1.0), (SHOULDER + 1, 1.0))


def measure_height(joints: Sequence[Vector]) -> float:
    """Return the standing height in metres that the bone lengths of one skeleton imply, in any posture."""
    for bones in (_HEIGHT_BONES, _HEIGHT_BONES[:2] + _ARM_BONES):
        lengths = [(math.dist(joints[joint], joints[PARENTS[joint]]), joint, weight) for joint, weight in bones]
        known = [bone for bone in lengths if math.isfinite(bone[0])]
        if len(known) > 2:
            break
    measured = sum(weight * length for length, _, weight in known)
    reference = sum(weight * REST_LENGTHS[joint] for _, joint, weight in known)
    return REFERENCE_HEIGHT_M * measured / reference if measured > 0 else REFERENCE_HEIGHT_M


def complete_skeleton(joints: np.ndarray, up: np.ndarray) -> np.ndarray:
    """Return (17, 3) ``joints`` with each NaN joint replaced by its position in an upright rest pose."""
    is_known = np.isfinite(joints).all(axis=1)
    if is_known.all():
        return joints
    joints = np.where(is_known[:, None], joints, np.nan)
    scale = measure_height(joints.tolist()) / REFERENCE_HEIGHT_M
    left = np.nan_to_num(joints[SHOULDER] - joints[SHOULDER + 1])
    left = left - (left @ up) * up
    left = left / max(float(np.linalg.norm(left)), 1e-9)
    offsets = scale * REST_OFFSETS @ np.array([np.cross(left, up), left, up])

    def fill_joint(joint: int, *candidates: np.ndarray) -> None:
        joints[joint] = next(point for point in (joints[joint], *candidates) if np.isfinite(point).all())

    centroid = joints[is_known].sum(axis=0) / max(is_known.sum(), 1)
    from_shoulders = (joints - offsets)[SHOULDER : SHOULDER + 2].mean(axis=0)
    fill_joint(NECK, from_shoulders, joints[HEAD] - offsets[HEAD], centroid)
    fill_joint(PELVIS, joints[HIP : HIP + 2].mean(axis=0), joints[NECK] - offsets[NECK])
    forearm_fraction = REST_LENGTHS[WRIST] / (REST_LENGTHS[WRIST] + REST_LENGTHS[HAND])
    for side in (0, 1):
        elbow, wrist, hand = joints[[ELBOW + side, WRIST + side, HAND + side]]
        if not is_known[WRIST + side]:
            joints[WRIST + side] = elbow + forearm_fraction * (hand - elbow)
        if not is_known[HAND + side]:
            joints[HAND + side] = elbow + (wrist - elbow) / forearm_fraction
    for parent, child in BONES:
        fill_joint(child, joints[parent] + offsets[child])
    return joints
