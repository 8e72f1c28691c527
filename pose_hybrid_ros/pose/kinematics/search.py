"""Optimising the body from several starts, first as a whole and then limb by limb. The lowest energy wins."""

from __future__ import annotations

import math

import numpy as np

from ...core.jit import inner_kernel, kernel
from ...core.skeleton import ELBOW, HEAD, HIP, N_JOINTS, NECK, SHOULDER
from .body_model import MODEL_DTYPE
from .chain import apply_step, copy_pose, set_body_pose, set_limb_pose, update_frames
from .energy import add_axis_terms, add_point_terms, add_prior_terms, update_capsules
from .facing import reverse_facing
from .layout import (
    BEST,
    BOTH_ARMS,
    BOTH_LEGS,
    CURRENT,
    FITTED,
    LIMB_COUNT,
    MEASURED,
    OPPOSITE,
    PREDICTED,
    PREVIOUS,
    STATE_DTYPE,
    WHOLE_BODY,
)
from .starts import get_start, list_limb_starts, list_pair_starts
from .vectors import Record, add_scaled, clamp, compute_distance, get_joint, get_origin, set_joint, subtract

_LIMB_BLOCK_ORDER = (BOTH_ARMS, BOTH_LEGS, 3, 2, 1, 0)  # legs first, since an arm could take the points of a kick


@inner_kernel
def optimize_block(state: Record, model: Record, block: int, iteration_count: int, best_energy: float) -> float:
    """Improve a block of the CURRENT pose and return its energy, stopping early if it cannot reach ``best_energy``."""
    energy = 0.0
    for iteration in range(iteration_count + 1):
        is_linearized = iteration < iteration_count
        update_frames(state, model, block)
        update_capsules(state, model, block)
        energy = add_point_terms(state, model, block, is_linearized)
        energy += add_axis_terms(state, model, block, is_linearized)
        energy += add_prior_terms(state, model, block, is_linearized)
        margin = model.abandon_margin * (iteration_count - iteration) ** 2
        if not is_linearized or energy > best_energy + margin:
            break
        apply_step(state, model, block, np.bool_(False))
    return energy


@inner_kernel
def _search_body(state: Record, model: Record) -> None:
    """Choose the facing and the best start of the whole body, and leave the result in the CURRENT pose."""
    torso_difference = 0.0
    for joint in (HEAD, NECK, SHOULDER, SHOULDER + 1, HIP, HIP + 1):
        difference = compute_distance(get_joint(state, MEASURED + joint), get_joint(state, PREDICTED + joint))
        torso_difference = max(torso_difference, difference)
    is_facing_uncertain = state.facing_logit < model.certain_facing_logit
    iteration_count = model.body_iterations if state.has_previous else model.first_body_iterations
    best_energy = opposite_energy = math.inf
    if is_facing_uncertain or not state.has_previous or torso_difference > model.min_torso_difference_m:
        for slot in (OPPOSITE, BEST):
            if slot == OPPOSITE and not is_facing_uncertain:
                continue
            if slot == OPPOSITE:
                reverse_facing(state)
            set_body_pose(state, model, np.int64(MEASURED))
            opposite_energy = best_energy
            best_energy = optimize_block(state, model, np.int64(WHOLE_BODY), iteration_count, math.inf)
            copy_pose(state, np.int64(CURRENT), slot)
            if slot == OPPOSITE:
                reverse_facing(state)
    if is_facing_uncertain:
        evidence = model.facing_logit_per_energy * (opposite_energy - best_energy)
        state.facing_logit += state.evidence_weight * clamp(evidence, -model.max_facing_step, model.max_facing_step)
    if state.facing_logit < (-model.facing_hysteresis if state.has_previous else 0.0):
        reverse_facing(state)
        copy_pose(state, np.int64(OPPOSITE), np.int64(BEST))
    elif state.has_previous:
        copy_pose(state, np.int64(PREVIOUS), np.int64(CURRENT))
        if optimize_block(state, model, np.int64(WHOLE_BODY), iteration_count, math.inf) < best_energy:
            copy_pose(state, np.int64(CURRENT), np.int64(BEST))
            return
    copy_pose(state, np.int64(BEST), np.int64(CURRENT))
    optimize_block(state, model, np.int64(WHOLE_BODY), np.int64(0), math.inf)


@inner_kernel
def _search_limbs(state: Record, model: Record, peaks: np.ndarray, paths: np.ndarray, anchors: np.ndarray) -> None:
    """Try other starts for each pair of limbs, then for each limb. The CURRENT pose must have been evaluated last."""
    for block in _LIMB_BLOCK_ORDER:
        if block < LIMB_COUNT:
            first_limb, limb_count = block, 1
            list_limb_starts(state, model, block, peaks, paths, anchors)
        else:
            first_limb, limb_count = 2 * (block - BOTH_ARMS), 2
            list_pair_starts(state, model, first_limb)
        if state.start_count == limb_count:
            continue
        best_energy = math.inf
        for index in range(0, state.start_count, limb_count):
            if index > 0:
                for offset in range(limb_count):
                    middle, end = get_start(state, index + offset)
                    set_limb_pose(state, model, first_limb + offset, middle, end)
            energy = optimize_block(state, model, block, model.limb_iterations if index > 0 else 1, best_energy)
            if index == 0 or energy < best_energy:
                best_energy = energy
                copy_pose(state, np.int64(CURRENT), np.int64(BEST))
        copy_pose(state, np.int64(BEST), np.int64(CURRENT))
        optimize_block(state, model, block, np.int64(0), math.inf)


@kernel
def search_pose(
    state_bytes: np.ndarray, model_bytes: np.ndarray, peaks: np.ndarray, paths: np.ndarray, anchors: np.ndarray
) -> None:
    """Find the pose of the lowest energy, and store it as the PREVIOUS pose and the FITTED joints."""
    state, model = state_bytes.view(STATE_DTYPE)[0], model_bytes.view(MODEL_DTYPE)[0]
    _search_body(state, model)
    for joint in range(ELBOW, HIP):  # an arm that nothing is known of moves with its shoulder
        shoulder = SHOULDER + (joint - ELBOW) % 2
        shift = subtract(get_origin(state, model.joint_links[shoulder]), get_joint(state, PREDICTED + shoulder))
        set_joint(state, PREDICTED + joint, add_scaled(get_joint(state, PREDICTED + joint), shift, 1.0))
    _search_limbs(state, model, peaks, paths, anchors)
    optimize_block(state, model, np.int64(WHOLE_BODY), model.final_iterations, math.inf)
    copy_pose(state, np.int64(CURRENT), np.int64(PREVIOUS))
    for joint in range(N_JOINTS):
        set_joint(state, FITTED + joint, get_origin(state, model.joint_links[joint]))
