"""The test for two detections of one person."""

from __future__ import annotations

import numpy as np

from ..camera.crop import compute_distance
from ..core.jit import inner_kernel, kernel
from ..core.skeleton import BONES, HEAD, N_JOINTS, NECK, PELVIS
from ..pose.fitter import Detection

_BONES = np.array(BONES)
_MAX_PELVIS_DISTANCE_M = 1.5  # of two skeletons that can overlap
_ADULT_TORSO_M = 0.5  # the distances below shrink with a shorter torso, down to the next fraction
_MIN_SCALE = 0.7
_MIN_NECK_DISTANCE_M = 0.24
_MIN_CORE_DISTANCE_M = 0.156  # of two heads, or two pelvises
_MIN_VISIBLE_LOGIT = -1.5  # a less certain head or neck is a guess, and two guesses may coincide
_LIMB_RADIUS_M = 0.11  # a joint this near to a bone of the other skeleton is inside that body
_MAX_OVERLAP_FRACTION = 0.6  # people who touch share a few joints; a duplicate shares most of its visible ones


def is_same_person(first: Detection, second: Detection) -> bool:
    """Return whether two skeletons share a pelvis, a visible head or neck, or most visible joints of either."""
    return _is_same_skeleton(first.joints, first.refined.joint_logits, second.joints, second.refined.joint_logits)


@kernel
def _is_same_skeleton(
    first: np.ndarray, first_logits: np.ndarray, second: np.ndarray, second_logits: np.ndarray
) -> bool:
    pelvis_distance = compute_distance(first[PELVIS], second[PELVIS])
    if pelvis_distance > _MAX_PELVIS_DISTANCE_M:
        return False
    torso = min(compute_distance(first[NECK], first[PELVIS]), compute_distance(second[NECK], second[PELVIS]))
    scale = min(max(torso / _ADULT_TORSO_M, _MIN_SCALE), 1.0)
    if pelvis_distance < scale * _MIN_CORE_DISTANCE_M:
        return True
    for joint, min_distance in ((HEAD, _MIN_CORE_DISTANCE_M), (NECK, _MIN_NECK_DISTANCE_M)):
        is_visible = max(first_logits[joint], second_logits[joint]) > _MIN_VISIBLE_LOGIT
        if is_visible and compute_distance(first[joint], second[joint]) < scale * min_distance:
            return True
    radius = scale * _LIMB_RADIUS_M
    first_overlap = _compute_overlap(first, first_logits, second, radius)
    return max(first_overlap, _compute_overlap(second, second_logits, first, radius)) > _MAX_OVERLAP_FRACTION


@inner_kernel
def _compute_overlap(joints: np.ndarray, logits: np.ndarray, other: np.ndarray, radius: float) -> float:
    """Return the fraction of ``joints``, weighted by their probability, within ``radius`` of a bone of ``other``."""
    inside = 0.0
    total = 1e-9
    for joint in range(N_JOINTS):
        weight = 1 / (1 + np.exp(-logits[joint]))
        total += weight
        for bone in range(len(_BONES)):
            start, end = _BONES[bone, 0], _BONES[bone, 1]
            along = offset_squared = 0.0
            length_squared = 1e-9
            for axis in range(3):
                offset = joints[joint, axis] - other[start, axis]
                direction = other[end, axis] - other[start, axis]
                along += offset * direction
                offset_squared += offset * offset
                length_squared += direction * direction
            fraction = min(max(along / length_squared, 0.0), 1.0)
            if offset_squared - 2 * fraction * along + fraction * fraction * length_squared < radius * radius:
                inside += weight
                break
    return inside / total
