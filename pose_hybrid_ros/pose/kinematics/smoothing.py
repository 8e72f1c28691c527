"""Steady joints without lag: a small step is taken for noise, and a large one for motion."""

from __future__ import annotations

import math

import numpy as np

from ...core.jit import inner_kernel
from ...core.skeleton import N_JOINTS
from .chain import add_target, apply_step, update_frames
from .layout import CURRENT, FITTED, LINK_COUNT, SMOOTHED, WHOLE_BODY
from .vectors import Record, add_scaled, dot, get_joint, get_origin, set_joint, subtract

_PROJECTION_ITERATIONS = 2
_TARGET_WEIGHT = 20.0  # far above the damping, so that two iterations converge


@inner_kernel
def smooth_body(state: Record, model: Record, elapsed_s: float, smoothing: float) -> None:
    """Move the SMOOTHED joints towards the FITTED ones, and project them onto the body with its settled lengths."""
    strength = 2 * smoothing + 1e-9  # 1 at the default setting
    min_gain = 1 - math.exp(-model.min_smoothing_rate_hz * elapsed_s / strength)
    for joint in range(N_JOINTS):
        previous = get_joint(state, SMOOTHED + joint)
        step = subtract(get_joint(state, FITTED + joint), previous)
        noise = strength * model.smoothing_noise_m * (1 + model.smoothing_doubt_factor * (1 - state.confidence[joint]))
        gain = max(dot(step, step) / (dot(step, step) + noise * noise), min_gain) if smoothing > 0 else 1.0
        set_joint(state, SMOOTHED + joint, add_scaled(previous, step, gain))
    for link in range(LINK_COUNT):
        if model.length_joints[link] >= 0:
            state.poses[CURRENT, link] = state.output_lengths[link]
    for iteration in range(_PROJECTION_ITERATIONS + 1):
        update_frames(state, model, np.int64(WHOLE_BODY))
        for joint in range(N_JOINTS):
            link = model.joint_links[joint]
            if iteration < _PROJECTION_ITERATIONS:
                add_target(state, link, get_joint(state, SMOOTHED + joint), _TARGET_WEIGHT)
            else:
                set_joint(state, SMOOTHED + joint, get_origin(state, link))
        if iteration < _PROJECTION_ITERATIONS:
            apply_step(state, model, np.int64(WHOLE_BODY), np.bool_(True))
