"""The body parts that the forests classify, each a capsule on the skeleton."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..camera.crop import compute_distance
from ..core.jit import kernel
from ..core.skeleton import HEAD, N_JOINTS, NECK, PELVIS, SHOULDER

BACKGROUND = 0
TRUNK, ARM, LEG = 0, 1, 3  # limbs; add 1 to ARM or LEG for the right one


class Part(NamedTuple):
    start: np.ndarray  #: (17,) the weights of the joints at one end
    end: np.ndarray
    radius_m: float  #: on an adult
    limb: int
    rank: int  #: along its limb, from 0 at the torso


def _split_capsule(start: np.ndarray, end: np.ndarray, count: int, radius_m: float, limb: int, rank: int) -> list[Part]:
    ends = np.linspace(start, end, count + 1)
    return [Part(ends[i], ends[i + 1], radius_m, limb, rank if limb == TRUNK else rank + i) for i in range(count)]


def _build_parts() -> list[Part]:
    joint = np.eye(N_JOINTS)
    parts = [Part(joint[HEAD], joint[HEAD], 0.0, TRUNK, 0), Part(joint[HEAD], joint[HEAD], 0.105, TRUNK, 0)]
    parts += _split_capsule(joint[NECK], 0.6 * joint[NECK] + 0.4 * joint[HEAD], 1, 0.07, TRUNK, 0)
    for side in (0, 1):
        shoulder, elbow, wrist, hand, hip, knee, ankle = joint[SHOULDER + side :: 2]
        chest = 0.4 * shoulder + 0.47 * joint[NECK] + 0.13 * joint[PELVIS]
        parts += _split_capsule(chest, 0.6 * hip + 0.4 * joint[PELVIS], 3, 0.115, TRUNK, 0)
        parts += _split_capsule(0.8 * shoulder + 0.2 * joint[NECK], shoulder, 1, 0.07, TRUNK, 0)
        parts += _split_capsule(0.8 * shoulder + 0.2 * elbow, elbow, 2, 0.053, ARM + side, 0)
        parts += _split_capsule(elbow, wrist, 2, 0.045, ARM + side, 2)
        parts += _split_capsule(0.7 * hand + 0.3 * wrist, 1.7 * hand - 0.7 * wrist, 1, 0.045, ARM + side, 4)
        parts += _split_capsule(0.8 * hip + 0.2 * knee, knee, 2, 0.08, LEG + side, 0)
        parts += _split_capsule(knee, 0.15 * knee + 0.85 * ankle, 2, 0.06, LEG + side, 2)
        parts += _split_capsule(ankle, ankle, 1, 0.07, LEG + side, 4)
    return parts


#: The first stands for BACKGROUND.
PARTS = _build_parts()
N_PARTS = len(PARTS)
PART_LIMBS = np.array([part.limb for part in PARTS])
PART_RANKS = np.array([part.rank for part in PARTS])
_END_WEIGHTS = np.array([(part.start, part.end) for part in PARTS])
_RADII_M = np.array([part.radius_m for part in PARTS])
_ADULT_TORSO_M = 0.53  # from the pelvis to the neck


@kernel
def find_nearest_parts(points: np.ndarray, joints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the nearest part of a (17, 3) skeleton to each of (N, 3) float64 points, and the metres outside it.

    A part with a NaN joint is never the nearest.
    """
    f4 = np.float32
    count = len(points)
    coordinates = np.empty((3, count), np.float32)
    parts = np.zeros(count, np.int32)
    distances = np.empty(count, np.float32)
    for i in range(count):
        coordinates[0, i], coordinates[1, i], coordinates[2, i] = points[i, 0], points[i, 1], points[i, 2]
        distances[i] = 100
    scale = min(max(compute_distance(joints[NECK], joints[PELVIS]) / _ADULT_TORSO_M, 0.6), 1.1)
    ends = np.zeros((N_PARTS, 2, 3))
    for part in range(1, N_PARTS):
        for end in range(2):
            for j in range(N_JOINTS):
                for k in range(3 if _END_WEIGHTS[part, end, j] else 0):
                    ends[part, end, k] += _END_WEIGHTS[part, end, j] * joints[j, k]
        x, y, z = f4(ends[part, 0, 0]), f4(ends[part, 0, 1]), f4(ends[part, 0, 2])
        dx, dy, dz = f4(ends[part, 1, 0]) - x, f4(ends[part, 1, 1]) - y, f4(ends[part, 1, 2]) - z
        squared_length = dx * dx + dy * dy + dz * dz + f4(1e-9)
        radius = f4(_RADII_M[part] * scale)
        for i in range(count if squared_length < 1 else 0):
            u, v, w = coordinates[0, i] - x, coordinates[1, i] - y, coordinates[2, i] - z
            t = min(max((u * dx + v * dy + w * dz) / squared_length, f4(0)), f4(1))
            distance = np.sqrt((u - t * dx) ** 2 + (v - t * dy) ** 2 + (w - t * dz) ** 2) - radius
            parts[i] = np.int32(part) if distance < distances[i] else parts[i]
            distances[i] = min(distance, distances[i])
    return parts, distances
