"""The body's size and segment lengths: guessed from the first joints, then averaged over a track's fits."""

from __future__ import annotations

import math

from ...core.jit import inner_kernel
from ...core.skeleton import ANKLE, HEAD, KNEE, N_JOINTS, NECK
from .layout import CURRENT, LIMB_COUNT, LINK_COUNT, LOWER_LENGTH, MEASURED, UPPER_LENGTH
from .vectors import Record, clamp, compute_distance, get_joint

REFERENCE_HEIGHT_M = 1.70
_MIN_SCALE, _MAX_SCALE = 0.85 / REFERENCE_HEIGHT_M, 2.1 / REFERENCE_HEIGHT_M
_MIN_RELATIVE_HEIGHT_STD, _MAX_RELATIVE_HEIGHT_STD = 0.02, 0.1  # with head and legs in view, and without either


@inner_kernel
def _set_rest_values(state: Record, model: Record) -> None:
    """Centre the priors on the mean lengths, shrunk towards the reference proportions at the body's scale."""
    for link in range(LINK_COUNT):
        rest = model.rest_values[link] * (state.scale if model.is_prismatic[link] else 1.0)
        opposite = model.opposite_links[link]
        total = state.length_weights[link] * state.mean_lengths[link] + model.length_prior_weight * rest
        total += state.length_weights[opposite] * state.mean_lengths[opposite]
        total_weight = state.length_weights[link] + state.length_weights[opposite] + model.length_prior_weight
        state.rest_values[link] = total / total_weight


@inner_kernel
def initialize_shape(state: Record, model: Record) -> None:
    """Set the scale from the distances between the MEASURED joints."""
    measured_total = reference_total = 0.0
    for joint in range(N_JOINTS):
        parent = model.parent_joints[joint]
        weight = state.measured_confidence[joint] * state.measured_confidence[parent] + 0.01
        measured_total += weight * compute_distance(
            get_joint(state, MEASURED + joint), get_joint(state, MEASURED + parent)
        )
        reference_total += weight * model.bone_lengths[joint]
    state.scale = clamp(measured_total / reference_total, _MIN_SCALE, _MAX_SCALE)
    _set_rest_values(state, model)


@inner_kernel
def update_shape(state: Record, model: Record) -> None:
    """Average the CURRENT pose's lengths into the shape, each by the confidence of its joint."""
    mean_total = reference_total = 1e-9
    for link in range(LINK_COUNT):
        joint = model.length_joints[link]
        if joint >= 0 and model.prior_weights[link] > 0:
            weight = (state.confidence[joint] * state.confidence[model.parent_joints[joint]]) ** 2 + 1e-3
            # Later fits start from a better shape, so the first ones are forgotten faster than in a plain mean.
            state.length_weights[link] = min(state.length_weights[link] + weight, model.max_length_weight)
            gain = model.length_gain * weight / (state.length_weights[link] + (model.length_gain - 1) * weight)
            state.mean_lengths[link] += gain * (state.poses[CURRENT, link] - state.mean_lengths[link])
            mean_total += state.length_weights[link] * state.mean_lengths[link]
            reference_total += state.length_weights[link] * model.rest_values[link]
    state.scale = clamp(mean_total / reference_total, _MIN_SCALE, _MAX_SCALE)
    _set_rest_values(state, model)


@inner_kernel
def update_height(state: Record, model: Record) -> None:
    """Set the standing height from the mean lengths, and its uncertainty from the least observed of them."""
    height = reference_height = 0.0
    for link in range(LINK_COUNT):
        height += model.height_fractions[link] * state.rest_values[link]
        reference_height += model.height_fractions[link] * model.rest_values[link]
    state.height_m = REFERENCE_HEIGHT_M * height / reference_height
    least_weight = math.inf
    for joint in (HEAD, NECK, KNEE, ANKLE):
        link = model.joint_links[joint]
        least_weight = min(least_weight, state.length_weights[link] + state.length_weights[model.opposite_links[link]])
    relative_std = _MIN_RELATIVE_HEIGHT_STD + (_MAX_RELATIVE_HEIGHT_STD - _MIN_RELATIVE_HEIGHT_STD) / (1 + least_weight)
    state.height_std_m = relative_std * state.height_m


@inner_kernel
def update_output_lengths(state: Record, model: Record, elapsed_s: float) -> None:
    """Let the reported lengths follow their means. Those of the limbs freeze, unless the first second misled."""
    state.age_s += elapsed_s
    is_settling = state.age_s < model.settling_time_s
    for limb in range(LIMB_COUNT):
        upper, lower = model.blocks[limb, 0] + UPPER_LENGTH, model.blocks[limb, 0] + LOWER_LENGTH
        length = state.rest_values[upper] + state.rest_values[lower]
        is_settling |= (
            abs(state.output_lengths[upper] + state.output_lengths[lower] - length) > model.resize_threshold * length
        )
    for link in range(LINK_COUNT):
        if is_settling or not model.is_limb_segment[link]:
            state.output_lengths[link] = state.rest_values[link]
