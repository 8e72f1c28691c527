"""Matching a camera's people to the fused tracks, and finding tracks of the same person."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..core.skeleton import NECK, PELVIS
from .config import FusionConfig
from .kernels import compute_torso_distances
from .track import FusedTrack
from .views import CameraView, Observation

_FORBIDDEN_COST = 1e3


def match_observations(
    observations: Sequence[Observation], tracks: Sequence[FusedTrack], view: CameraView, config: FusionConfig
) -> dict[int, FusedTrack]:
    """Return the track of each observation that has one, by the observation's index."""
    if not observations or not tracks:
        return {}
    joints = np.array([observation.joints for observation in observations])
    costs = compute_torso_distances(joints, np.array([track.predict_joints(view.time_s) for track in tracks]))
    rows = {observation.local_id: row for row, observation in enumerate(observations)}
    gate_radii = np.full(len(tracks), config.gate_radius_m)
    for column, track in enumerate(tracks):
        elapsed_s = min(abs(view.time_s - track.time_s), config.max_gate_growth_s)
        gate_radii[column] += config.gate_growth_m_per_s * elapsed_s
        if not track.camera_indices:
            costs[:, column] = _compute_reacquisition_costs(joints, track, costs[:, column], config)
        if (row := rows.get(track.local_ids.get(view.index, -1))) is not None:
            costs[row, column] -= config.same_id_bonus_m
    # Leaving a pair unmatched costs nothing, so two marginal matches never replace one good match.
    costs = np.minimum(costs - gate_radii, 0.0) / gate_radii
    pairs = zip(*(indices.tolist() for indices in linear_sum_assignment(costs)))
    return {row: tracks[column] for row, column in pairs if costs[row, column] < 0}


def find_neighbours(tracks: Sequence[FusedTrack], time_s: float, radius_m: float) -> list[tuple[int, int, float]]:
    """Return the pairs of tracks whose necks are within ``radius_m``: the lower index, the higher, and the distance."""
    if len(tracks) < 2:
        return []
    necks = np.array([track.joints[NECK] for track in tracks])
    necks += [track.velocity * (time_s - track.time_s) for track in tracks]
    distances = np.linalg.norm(necks[:, None] - necks, axis=2)
    pairs = zip(*(indices.tolist() for indices in np.nonzero(distances < radius_m)))
    return [(first, second, distances.item(first, second)) for first, second in pairs if first < second]


def _compute_reacquisition_costs(
    joints: np.ndarray, track: FusedTrack, costs: np.ndarray, config: FusionConfig
) -> np.ndarray:
    """Return the costs for a lost track, whose person may have stopped and has kept their size."""
    costs = np.minimum(costs, compute_torso_distances(joints, track.joints[None])[:, 0])
    torso_lengths = np.linalg.norm(joints[:, NECK, :3] - joints[:, PELVIS, :3], axis=1)
    track_length = math.dist(track.joints[NECK], track.joints[PELVIS])
    ratio = config.max_torso_length_ratio
    is_other_size = (torso_lengths > ratio * track_length) | (ratio * torso_lengths < track_length)
    return np.where(is_other_size, _FORBIDDEN_COST, costs)
