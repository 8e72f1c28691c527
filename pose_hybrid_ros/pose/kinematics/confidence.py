"""Each joint's confidence, from the networks' own and from how well the fitted body explains the depth."""

from __future__ import annotations

import math

import numpy as np

from ...core.jit import inner_kernel
from ...core.skeleton import N_JOINTS, SHOULDER
from .energy import get_surface_distance
from .layout import (
    FEATURE_COUNT,
    FITTED,
    FREE_SPACE_COST,
    HIDDEN_FRACTION,
    MEASURED,
    OUTSIDE_FRACTION,
    PREDICTED,
    SUPPORT,
)
from .vectors import Record, clamp, compute_distance, dot, get_joint, get_point, subtract

_AGREEMENT_M = 0.08  # the distance between two estimates of a joint at which their agreement is one half
_MAX_POINT_RESIDUAL_M = 0.15
_NEIGHBOURHOOD_M = 0.3  # around a joint, in which unexplained points count against it
_UNEXPLAINED_FEATURE = FEATURE_COUNT - 1


@inner_kernel
def _compute_agreement(state: Record, joint: int, first_row: int) -> float:
    distance = compute_distance(get_joint(state, FITTED + joint), get_joint(state, first_row + joint))
    return 1 / (1 + (distance / _AGREEMENT_M) ** 2)


@inner_kernel
def update_confidence(state: Record, model: Record) -> None:
    """Set ``confidence`` and ``residual_m`` from the FITTED joints and the last evaluation of the whole body."""
    statistics = state.statistics
    for joint in range(N_JOINTS):
        state.features[joint, _UNEXPLAINED_FEATURE] = 0.0
    residual_total = total_weight = 0.0
    for index in range(state.point_count):
        distance, weight = get_surface_distance(state, index), state.points[3, index]
        residual_total += weight * min(abs(distance), _MAX_POINT_RESIDUAL_M)
        total_weight += weight
        if distance > model.min_unexplained_distance_m:
            for joint in range(N_JOINTS):
                offset = subtract(get_point(state, index), get_joint(state, FITTED + joint))
                state.features[joint, _UNEXPLAINED_FEATURE] += weight * (dot(offset, offset) < _NEIGHBOURHOOD_M**2)
    state.residual_m = residual_total / total_weight if total_weight > 0 else _MAX_POINT_RESIDUAL_M

    for joint in range(N_JOINTS):
        capsule, parent = model.joint_capsules[joint], model.parent_joints[joint]
        input_joint = model.opposite_joints[joint] if state.is_swapped else joint
        probability = clamp(state.measured_confidence[input_joint], 0.01, 0.99)
        measured_logit = math.log(probability / (1 - probability))
        agreement = _compute_agreement(state, joint, np.int64(MEASURED))
        features = (
            1.0,
            measured_logit,
            agreement,
            measured_logit * agreement,
            _compute_agreement(state, parent, np.int64(MEASURED)),
            _compute_agreement(state, joint, np.int64(PREDICTED)) * state.has_previous,
            math.log1p(statistics[capsule, SUPPORT] / (state.scale**2 * model.capsule_areas[capsule])),
            statistics[model.joint_capsules[parent], HIDDEN_FRACTION],
            statistics[capsule, HIDDEN_FRACTION],
            statistics[capsule, OUTSIDE_FRACTION],
            math.log1p(statistics[capsule, FREE_SPACE_COST] / model.narrow_scale_m**2),
            math.log1p(math.exp(-state.facing_logit / 2)) * (joint >= SHOULDER),
            math.log1p(state.features[joint, _UNEXPLAINED_FEATURE]),
        )
        logit = 0.0
        for index in range(FEATURE_COUNT):
            state.features[joint, index] = features[index]
            logit += model.confidence_weights[index] * features[index]
        state.confidence[joint] = 1 / (1 + math.exp(-logit))
