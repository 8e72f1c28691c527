"""Arm poses by inverse kinematics: a palm target is sampled, and the elbow follows within its limits.

Targets are in metres, for the left arm of an average adult, from the midpoint of the shoulders.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from .rig import make_rotation, normalize, reflect_rotations

_SHOULDER_POSITION = np.array([0.18, 0.0, 0.0])
_HEAD_POSITION = np.array([0.0, -0.04, 0.26])
_UPPER_ARM_LENGTH_M = 0.27
_FOREARM_LENGTH_M = 0.31  # to the centre of the palm


class _Target(NamedTuple):
    """A normal distribution of palm positions."""

    mean: tuple[float, float, float]
    deviation: tuple[float, float, float]

    def sample(self, count: int, rng: Generator) -> np.ndarray:
        return rng.normal(self.mean, self.deviation, (count, 3))


_HANGING = _Target((0.235, -0.05, -0.60), (0.03, 0.06, 0.025))
_CROSSED = _Target((-0.13, -0.21, -0.04), (0.06, 0.06, 0.14))
_FOLDED = _Target((-0.13, -0.17, -0.21), (0.04, 0.025, 0.04))
# The probability of each target of a free gesture.
_FREE_TARGETS = {
    _HANGING: 0.04,
    _Target((-0.22, -0.32, 0.02), (0.14, 0.1, 0.22)): 0.08,  # across the body
    _Target((0.38, 0.22, -0.15), (0.14, 0.12, 0.3)): 0.04,  # swung back
    _Target((0.28, -0.22, 0.0), (0.3, 0.25, 0.35)): 0.16,  # anywhere
    _Target((0.75, -0.08, -0.08), (0.1, 0.15, 0.3)): 0.05,  # extended sideways
    _Target((0.14, -0.5, 0.0), (0.16, 0.1, 0.18)): 0.10,  # extended forwards
    _Target((0.08, -0.3, -0.1), (0.14, 0.08, 0.2)): 0.14,  # in front of the trunk
    _Target((0.02, -0.18, -0.24), (0.12, 0.03, 0.19)): 0.11,  # on the trunk
    _Target((0.09, -0.1, 0.25), (0.08, 0.11, 0.09)): 0.08,  # at the head
    _Target((0.33, -0.17, 0.22), (0.14, 0.1, 0.14)): 0.08,  # waving
    _Target((0.2, -0.12, 0.55), (0.17, 0.14, 0.08)): 0.05,  # overhead
    _Target((0.19, -0.06, -0.44), (0.03, 0.05, 0.07)): 0.05,  # on the hip or in a pocket
    _Target((0.08, 0.17, -0.45), (0.08, 0.04, 0.08)): 0.02,  # behind the back
}
# The probability of each relation between the two palms of a free gesture.
_RELATIONS = {
    "both_hanging": 0.13,
    "one_hanging": 0.29,
    "independent": 0.19,
    "symmetric": 0.16,
    "together": 0.12,
    "crossed": 0.06,
    "folded": 0.05,
}
# For each activity, the target of both palms, and the standard deviation of the difference between them.
_ACTIVITIES = {
    "carrying": (_Target((0.19, -0.31, -0.27), (0.045, 0.05, 0.1)), 0.012),
    "pushing": (_Target((0.26, -0.3, -0.46), (0.02, 0.05, 0.03)), 0.01),
    "lap": (_Target((0.14, -0.29, -0.42), (0.08, 0.08, 0.04)), 0.04),
    "desk": (_Target((0.15, -0.4, -0.25), (0.08, 0.07, 0.04)), 0.04),
    "reaching_down": (_Target((0.18, -0.08, -0.58), (0.1, 0.13, 0.07)), 0.07),
    "supporting": (_Target((0.22, -0.04, -0.62), (0.04, 0.08, 0.02)), 0.03),
    "leaning_back": (_Target((0.3, 0.2, -0.52), (0.06, 0.08, 0.03)), 0.03),
    "overhead": (_Target((0.25, -0.05, 0.62), (0.06, 0.06, 0.02)), 0.03),
}


def make_gestures(count: int, rng: Generator) -> dict[str, np.ndarray]:
    """Return at most ``count`` pairs of arms under "free", and fewer under the name of each activity.

    A pair is (2, 4, 3, 3): the collar, upper arm, forearm and palm of each side, relative to the chest.
    """
    gestures = {"free": _solve_arm_pairs(*_sample_free_targets(count, rng), rng)}
    for name, (target, asymmetry) in _ACTIVITIES.items():
        palms = target.sample(count // 50 + 20, rng)
        gestures[name] = _solve_arm_pairs(palms, rng.normal(palms, asymmetry), rng)
    return gestures


def _sample_free_targets(count: int, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    means = np.array([target.mean for target in _FREE_TARGETS])
    deviations = np.array([target.deviation for target in _FREE_TARGETS])
    indices = rng.choice(len(means), (2, count), p=list(_FREE_TARGETS.values()))
    first, second = rng.normal(means[indices], deviations[indices])
    relation = rng.choice(list(_RELATIONS), count, p=list(_RELATIONS.values()))[:, None]
    first = np.where(relation == "both_hanging", _HANGING.sample(count, rng), first)
    first = np.where(relation == "together", first * [0.7, 1, 1] - [0.03, 0.04, 0], first)
    first = np.where(relation == "crossed", _CROSSED.sample(count, rng), first)
    first = np.where(relation == "folded", _FOLDED.sample(count, rng), first)
    offset = rng.normal(0, 0.035, (count, 3))
    second = np.where(np.isin(relation, ["both_hanging", "one_hanging"]), _HANGING.sample(count, rng), second)
    second = np.where(np.isin(relation, ["symmetric", "crossed", "folded"]), first + offset, second)
    second = np.where(relation == "together", first * [-1, 1, 1] + [0.07, 0, 0] + offset, second)
    return first, second


def _solve_arm_pairs(first_palms: np.ndarray, second_palms: np.ndarray, rng: Generator) -> np.ndarray:
    first_arms, is_first_valid = _solve_left_arm(first_palms, rng)
    second_arms, is_second_valid = _solve_left_arm(second_palms, rng)
    arms = np.stack([first_arms, second_arms], axis=1)[is_first_valid & is_second_valid]
    arms[::2] = arms[::2, ::-1]
    arms[:, 1] = reflect_rotations(arms[:, 1])
    return arms


def _solve_left_arm(palms: np.ndarray, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return the (N, 4, 3, 3) rotations that reach ``palms``, and whether each arm is outside the trunk and head."""
    count = len(palms)
    direction = normalize(palms - _SHOULDER_POSITION)
    max_distance = (_UPPER_ARM_LENGTH_M + _FOREARM_LENGTH_M) * rng.uniform(0.965, 0.999, (count, 1))
    distance = np.linalg.norm(palms - _SHOULDER_POSITION, axis=1, keepdims=True).clip(0.16, max_distance)
    pole = rng.normal((0.55, 0.25, -0.8), (0.4, 0.25, 0.35), (count, 3))
    pole[:, 1] += np.maximum(-direction[:, 2], 0) ** 4 - 0.8 * np.maximum(direction[:, 2], 0)
    pole = normalize(pole - direction * (pole * direction).sum(1, keepdims=True))
    axial_length = (distance**2 + _UPPER_ARM_LENGTH_M**2 - _FOREARM_LENGTH_M**2) / (2 * distance)
    upper_bone = axial_length * direction + np.sqrt(np.maximum(_UPPER_ARM_LENGTH_M**2 - axial_length**2, 0)) * pole
    lower_bone = distance * direction - upper_bone

    hinge = np.cross(direction, pole)
    upper_axis = normalize(upper_bone)
    upper_arm, forearm = (
        np.stack([axis, np.cross(hinge, axis), hinge], axis=-1) for axis in (upper_axis, normalize(lower_bone))
    )
    pronation = rng.normal(-35, 45, count)
    palm = forearm @ make_rotation("yzx", rng.normal(0, 20, count), rng.normal(0, 10, count), pronation)
    elevation = 26 * np.maximum(upper_axis[:, 2] + 0.3, 0) + rng.normal(-1, 4, count)
    retraction = 14 * upper_axis[:, 1] + 22 * np.minimum(upper_axis[:, 0], 0) + rng.normal(0, 4, count)
    collar = make_rotation("yz", -elevation, retraction)
    rotations = np.stack([collar, upper_arm, forearm @ make_rotation("x", pronation / 2), palm], axis=1)

    points = _SHOULDER_POSITION + upper_bone + np.linspace(0, 1, 5)[:, None, None] * lower_bone
    is_in_trunk = (np.hypot(points[..., 0] / 0.185, (points[..., 1] + 0.02) / 0.14) < 1) & (points[..., 2] < 0.08)
    is_in_head = np.linalg.norm(points - _HEAD_POSITION, axis=-1) < 0.115
    return rotations.astype(np.float32), ~(is_in_trunk | is_in_head).any(0)
