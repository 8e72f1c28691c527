"""A person as capsules, which seed the silhouette and separate it from those of other people."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...body.extent import FOOT_LENGTH_M
from ...body.proportions import CAPSULES, REFERENCE_HEIGHT_M, measure_height
from ...body.vectors import add_scaled, cross, dot, normalize, subtract
from ...core.skeleton import ANKLE, HIP, KNEE, N_JOINTS

FOOT_RADIUS_M = 0.05
# A limb with less confidence may be placed inside furniture, so its capsule shrinks by the penalty.
MIN_CONFIDENCE, LOW_CONFIDENCE_PENALTY_M = 0.3, 0.04
# A surface that touches the capsules and ends within this area is part of the person: a limb that the pose missed, a
# coat or a bag. Beside someone who sits or lies, such fragments are more often the seat.
MAX_ATTACHED_AREA_M2, MAX_SUPPORTED_ATTACHED_AREA_M2 = 0.2, 0.03
MIN_UPRIGHT_THIGH_COSINE = 0.7

_ENDS = np.array([capsule[:2] for capsule in CAPSULES] + [(ANKLE + side, N_JOINTS + side) for side in (0, 1)])
_RADII = np.array([capsule[2] for capsule in CAPSULES] + [FOOT_RADIUS_M] * 2)
_TRUNK_CAPSULE = _ENDS.tolist().index([HIP, HIP + 1])
_CONFIDENCE_JOINTS = np.where(_ENDS[:, 1] < N_JOINTS, _ENDS[:, 1], _ENDS[:, 0])


class CapsuleBody(NamedTuple):
    ends: np.ndarray  #: (C, 2, 3) metres
    radii: np.ndarray  #: (C,) metres
    max_attached_area_m2: float

    @property
    def centre(self) -> list[float]:
        """A point of the trunk."""
        return self.ends[_TRUNK_CAPSULE, 0].tolist()


def build_capsule_body(joints: np.ndarray, confidence: np.ndarray, up: np.ndarray) -> CapsuleBody:
    """Build the capsules around (17, 3) finite ``joints``."""
    points = joints.tolist()
    scale = min(max(measure_height(points) / REFERENCE_HEIGHT_M, 0.5), 1.25)
    left = subtract(points[HIP], points[HIP + 1])
    thigh_cosines = []
    for side in (0, 1):
        forward = normalize(cross(left, subtract(points[KNEE + side], points[ANKLE + side])))
        points.append(add_scaled(points[ANKLE + side], forward, scale * (FOOT_LENGTH_M - FOOT_RADIUS_M)))
        thigh_cosines.append(dot(normalize(subtract(points[HIP + side], points[KNEE + side])), up.tolist()))
    penalties = np.where(confidence[_CONFIDENCE_JOINTS] < MIN_CONFIDENCE, LOW_CONFIDENCE_PENALTY_M, 0.0)
    is_upright = max(thigh_cosines) > MIN_UPRIGHT_THIGH_COSINE
    max_area_m2 = MAX_ATTACHED_AREA_M2 if is_upright else MAX_SUPPORTED_ATTACHED_AREA_M2
    return CapsuleBody(np.array(points)[_ENDS], scale * _RADII - penalties, max_area_m2)
