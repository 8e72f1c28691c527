"""Which side of the body is its left, and thereby which is its front: a log-odds that a track accumulates."""

from __future__ import annotations

import math

import numpy as np

from ...core.jit import inner_kernel
from ...core.skeleton import HIP, N_JOINTS, SHOULDER
from .layout import MEASURED, PREDICTED
from .vectors import Record, Vector, add_scaled, clamp, cross, dot, get_joint, normalize, set_joint, subtract

_EVIDENCE_INTERVAL_S = 0.1  # frames that are closer in time are not independent evidence
_MIN_RETENTION = 0.3  # of the log-odds, when the measured sides are at right angles to the predicted ones


@inner_kernel
def _swap_sides(state: Record, first_row: int) -> None:
    """Exchange left and right in the 17 rows of ``joints`` and ``joint_weights`` that start at ``first_row``."""
    for joint in range(SHOULDER, N_JOINTS, 2):
        row = first_row + joint
        left = get_joint(state, row)
        set_joint(state, row, get_joint(state, row + 1))
        set_joint(state, row + 1, left)
        if first_row <= PREDICTED:
            weights = state.joint_weights
            weights[row], weights[row + 1] = weights[row + 1], weights[row]


@inner_kernel
def reverse_facing(state: Record) -> None:
    """Exchange left and right in all joints, which exchanges the body's front and back."""
    for first_row in range(0, len(state.joints), N_JOINTS):
        _swap_sides(state, first_row)
    state.is_swapped ^= 1
    state.facing_logit = -state.facing_logit


@inner_kernel
def _get_left_direction(state: Record, first_row: int) -> Vector:
    shoulders = subtract(get_joint(state, first_row + SHOULDER), get_joint(state, first_row + SHOULDER + 1))
    hips = subtract(get_joint(state, first_row + HIP), get_joint(state, first_row + HIP + 1))
    return normalize(add_scaled(shoulders, hips, 1.0))[0]


@inner_kernel
def align_sides(state: Record, model: Record, side_swap_logit: float, elapsed_s: float) -> None:
    """Give the MEASURED joints the track's left and right, and add the networks' and the motion's evidence."""
    state.evidence_weight = 1.0
    if not state.has_previous:
        state.is_swapped = side_swap_logit > 0
        state.facing_logit = min(abs(side_swap_logit), 2 * model.max_facing_step)
    else:
        state.evidence_weight = min(elapsed_s / _EVIDENCE_INTERVAL_S, 1.0)
        left = _get_left_direction(state, np.int64(PREDICTED))
        agreement = dot(left, _get_left_direction(state, np.int64(MEASURED)))
        state.is_swapped = agreement < 0
        evidence = side_swap_logit if agreement < 0 else -side_swap_logit
        evidence = clamp(evidence, -model.max_facing_step, model.max_facing_step)
        up, _ = normalize(subtract(get_joint(state, PREDICTED + SHOULDER), get_joint(state, PREDICTED + HIP)))
        forward_speed = dot(cross(left, up), (state.velocity[0], state.velocity[1], state.velocity[2]))
        evidence += model.walking_logit_per_m_s * clamp(forward_speed, -1.0, 1.0)
        retention = min(abs(agreement) + _MIN_RETENTION, 1.0) * math.exp(-max(elapsed_s - _EVIDENCE_INTERVAL_S, 0.0))
        state.facing_logit = min(
            retention * state.facing_logit + state.evidence_weight * evidence, model.max_facing_logit
        )
    if state.is_swapped:
        _swap_sides(state, np.int64(MEASURED))
