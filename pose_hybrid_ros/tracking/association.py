"""Matching detections to tracks by position and body size."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..camera.context import FrameContext
from ..core.geometry import to_camera
from ..core.skeleton import NECK, PELVIS
from ..pose.fitter import Detection
from .config import AssociationConfig, ReidentificationConfig
from .pose_filter import PoseFilter
from .track import Track

_FORBIDDEN_COST = 1e3
_MIN_JOINT_WEIGHT = 0.1  # of a hidden joint, against 1.1 for a certain one


class Gate(NamedTuple):
    """Where a track's person can be in this frame, in the optical frame."""

    predicted_joints: np.ndarray  #: (17, 3)
    last_joints: np.ndarray  #: (17, 3) at the last detection: the person may have stopped
    stop_penalty_m: float
    radius_m: float

    def compute_cost(self, detection: Detection) -> float:
        """Return the distance to ``detection`` in gate radii: below 1 inside the gate."""
        distance_m = compute_torso_distance(detection, self.predicted_joints)
        if distance_m > self.stop_penalty_m:
            distance_m = min(distance_m, compute_torso_distance(detection, self.last_joints) + self.stop_penalty_m)
        return distance_m / self.radius_m


def create_gate(pose_filter: PoseFilter, context: FrameContext, config: AssociationConfig) -> Gate:
    """Return the gate of a track at the context's time."""
    elapsed_s = context.time_s - pose_filter.last_update_time_s
    growth_m = max(
        config.max_speed_m_per_s * min(context.step_s, config.max_gate_growth_s),
        config.gate_growth_m_per_s * min(elapsed_s, config.max_gate_growth_s),
    )
    return Gate(
        to_camera(pose_filter.predict_joints(context.time_s), context.camera_pose),
        to_camera(pose_filter.joints, context.camera_pose),
        config.stop_penalty_m_per_s * elapsed_s,
        config.gate_radius_m + growth_m,
    )


def compute_torso_distance(detection: Detection, joints: np.ndarray) -> float:
    """Return the mean distance of the necks and of the pelvises, weighted so that a hidden one counts little."""
    joint_logits = detection.refined.joint_logits
    total_m = total_weight = 0.0
    for joint in (NECK, PELVIS):
        weight = _MIN_JOINT_WEIGHT + 0.5 + 0.5 * math.tanh(joint_logits.item(joint) / 2)
        total_m += weight * math.dist(detection.joints[joint].tolist(), joints[joint].tolist())
        total_weight += weight
    return total_m / total_weight


def is_size_compatible(first: PoseFilter, second: PoseFilter, config: AssociationConfig, std_count: float) -> bool:
    """Return whether two body heights can be those of one person."""
    uncertainty_m = std_count * math.hypot(first.height_std_m, second.height_std_m)
    return not abs(first.height_m - second.height_m) > config.max_height_difference_m + uncertainty_m


def match_by_size(candidate: PoseFilter, tracks: Sequence[Track], config: ReidentificationConfig) -> Track | None:
    """Return the only one of ``tracks`` that has the candidate's height, or None if that is uncertain."""
    differences_m = [abs(track.pose_filter.height_m - candidate.height_m) for track in tracks]
    order = sorted(range(len(tracks)), key=differences_m.__getitem__)
    if not order or not differences_m[order[0]] <= config.max_height_difference_m:
        return None
    if len(order) > 1 and differences_m[order[1]] - differences_m[order[0]] < config.min_runner_up_margin_m:
        return None
    track = tracks[order[0]]
    return track if max(candidate.height_std_m, track.pose_filter.height_std_m) <= config.max_height_std_m else None


def match_by_position(
    candidates: Sequence[PoseFilter],
    tracks: Sequence[Track],
    context: FrameContext,
    config: AssociationConfig,
    std_count: float,
) -> dict[int, Track]:
    """Return the track of each candidate that has one, by the candidate's index, at the lowest total cost."""
    costs = np.full((len(candidates), len(tracks)), _FORBIDDEN_COST)
    for column, track in enumerate(tracks):
        elapsed_s = context.time_s - track.pose_filter.last_update_time_s
        if elapsed_s >= config.position_timeout_s:
            continue
        gate = create_gate(track.pose_filter, context, config)
        for row, candidate in enumerate(candidates):
            cost = gate.compute_cost(candidate.estimate.detection)
            if cost < 1 and is_size_compatible(candidate, track.pose_filter, config, std_count):
                costs[row, column] = cost + config.age_cost_per_s * elapsed_s
    pairs = zip(*linear_sum_assignment(costs))
    return {int(row): tracks[column] for row, column in pairs if costs[row, column] < _FORBIDDEN_COST}
