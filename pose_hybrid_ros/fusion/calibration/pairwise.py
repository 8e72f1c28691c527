"""The relative pose of two cameras: RANSAC over pairs of skeletons, then a robust fit to all joints."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...body.person import Person
from ...core.errors import InputError
from ...core.geometry import to_world
from ...core.skeleton import MIRROR, NECK
from .bundle import adjust_poses, compute_residual
from .correspondences import (
    MATCH_RADIUS_M,
    TORSO_JOINTS,
    SkeletonPairs,
    compute_torso_errors,
    extract_skeletons,
    list_candidate_pairs,
    select_matches,
)

HYPOTHESIS_COUNT = 300
REFINED_HYPOTHESIS_COUNT = 12
MAX_SCORED_PAIR_COUNT = 1500
MIN_MATCH_COUNT = 25
MIN_MATCHED_FRAME_FRACTION = 0.25  # of the frames in which both cameras see someone; chance matches give fewer
MIN_MOTION_M = 0.15  # without motion, the errors of the joints are the same in every frame and do not average out
INITIAL_FRAME_COUNT = 5  # motion is measured from the positions in these frames
MIN_SPREAD_M = 0.2  # RMS of the matched necks; at one spot, the rotation about the body's axis is not determined
MAX_RESIDUAL_M = 0.12  # the same people give 0.04 to 0.07
MAX_RIVAL_SCORE_RATIO = 0.9  # a different pose that explains this much of the data makes the result ambiguous
MIN_RIVAL_DISTANCE_M = 1.0


class CalibrationError(InputError):
    """The people whom the cameras saw do not determine their poses."""


@dataclass(frozen=True)
class CameraPoseEstimate:
    """The pose of one camera, and the evidence for it."""

    pose: np.ndarray  #: (4, 4) of the camera's frame in the reference frame
    residual_m: float  #: the median distance between the same joint as seen by two cameras
    match_count: int  #: the number of pairs of skeletons that it is based on


def estimate_camera_pose(
    reference_frames: Sequence[Sequence[Person]], other_frames: Sequence[Sequence[Person]]
) -> CameraPoseEstimate:
    """Return the other camera's pose in the reference camera's frame, from their people at the same instants.

    The two cameras' ids are unrelated. Raises ``InputError`` if the data do not determine the pose.
    """
    if len(reference_frames) != len(other_frames):
        raise InputError(
            f"reference_frames has {len(reference_frames)} frames and other_frames {len(other_frames)}, "
            "expected one list of people from each camera for each instant"
        )
    pairs = list_candidate_pairs(
        [extract_skeletons(people) for people in reference_frames],
        [extract_skeletons(people) for people in other_frames],
    )
    pose = find_relative_pose(pairs)
    for _ in range(2):
        matches = select_matches(pairs, pose)
        pose = adjust_poses([np.eye(4), pose], {(0, 1): matches})[1]
    return CameraPoseEstimate(pose, compute_residual([(matches, pose)]), len(matches))


def find_relative_pose(pairs: SkeletonPairs) -> np.ndarray:
    """Return the approximate pose that matches the most pairs, or raise ``CalibrationError``."""
    frame_count = len(np.unique(pairs.frame_indices))
    if frame_count < MIN_MATCH_COUNT:
        raise CalibrationError(
            f"both cameras see someone in only {frame_count} frames, expected at least {MIN_MATCH_COUNT}: "
            "walk where their views overlap, and check that their clocks agree"
        )
    generator = np.random.default_rng(0)
    sample = pairs.select(generator.permutation(len(pairs))[:MAX_SCORED_PAIR_COUNT])
    poses = sorted(_generate_hypotheses(sample, generator), key=lambda pose: -_score_pose(sample, pose))
    poses = [_refine_pose(sample, pose) for pose in poses[:REFINED_HYPOTHESIS_COUNT]]
    scores = np.array([_score_pose(sample, pose) for pose in poses])
    pose = poses[int(scores.argmax())]

    matches = select_matches(pairs, pose)
    matched_frame_count = len(np.unique(matches.frame_indices))
    is_sufficient = matched_frame_count >= max(MIN_MATCH_COUNT, MIN_MATCHED_FRAME_FRACTION * frame_count)
    if not is_sufficient or compute_residual([(matches, pose)]) > MAX_RESIDUAL_M:
        raise CalibrationError(
            f"the cameras' people do not agree under any pose (at best in {matched_frame_count} of {frame_count} "
            "frames): let one person walk where their views overlap, and check that their clocks agree"
        )
    _check_motion(matches)
    rival_scores = scores[[np.linalg.norm(other[:3, 3] - pose[:3, 3]) > MIN_RIVAL_DISTANCE_M for other in poses]]
    if rival_scores.max(initial=0) > MAX_RIVAL_SCORE_RATIO * scores.max():
        raise CalibrationError(
            "two different poses explain the people equally well: let one person walk a loop where the views overlap"
        )
    return pose


def _check_motion(matches: SkeletonPairs) -> None:
    necks = matches.reference[:, NECK, :3]
    initial_necks = necks[np.isin(matches.frame_indices, np.unique(matches.frame_indices)[:INITIAL_FRAME_COUNT])]
    motion_m = np.percentile(np.linalg.norm(necks[:, None] - initial_necks, axis=2).min(axis=1), 95)
    spread_m = float(np.sqrt(necks.var(axis=0).sum()))
    if spread_m < MIN_SPREAD_M or motion_m < MIN_MOTION_M:
        raise CalibrationError(
            f"the people move too little ({motion_m:.2f} m from where they started): "
            "walk through the whole area where the views overlap"
        )


def _generate_hypotheses(pairs: SkeletonPairs, generator: np.random.Generator) -> list[np.ndarray]:
    """Return the poses that align the torsos of single pairs, with the sides as given and exchanged."""
    weights = pairs.get_weights()[:, TORSO_JOINTS].sum(axis=1) ** 2 + 1e-12
    poses = []
    for index in generator.choice(len(pairs), HYPOTHESIS_COUNT // 2, p=weights / weights.sum()):
        reference = pairs.reference[index, TORSO_JOINTS]
        for joints in (TORSO_JOINTS, MIRROR[TORSO_JOINTS]):
            other = pairs.other[index, joints]
            poses.append(_fit_rigid_transform(other[:, :3], reference[:, :3], other[:, 3] * reference[:, 3]))
    return poses


def _score_pose(pairs: SkeletonPairs, pose: np.ndarray) -> float:
    """Return the number of matching pairs, with less weight for those near the edge of the match radius."""
    return float(np.maximum(1 - (compute_torso_errors(pairs, pose) / MATCH_RADIUS_M) ** 2, 0).sum())


def _refine_pose(pairs: SkeletonPairs, pose: np.ndarray) -> np.ndarray:
    for _ in range(6):
        matches = select_matches(pairs, pose)
        if not len(matches):
            break
        source = matches.other[:, TORSO_JOINTS, :3].reshape(-1, 3)
        target = matches.reference[:, TORSO_JOINTS, :3].reshape(-1, 3)
        squared_errors = ((to_world(source, pose) - target) ** 2).sum(axis=1)
        weights = matches.get_weights()[:, TORSO_JOINTS].ravel() / (1 + squared_errors / (MATCH_RADIUS_M / 2) ** 2)
        pose = _fit_rigid_transform(source, target, weights)
    return pose


def _fit_rigid_transform(source: np.ndarray, target: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the 4x4 transform that maps (N, 3) ``source`` onto ``target`` with the least weighted squared error."""
    weights = (weights + 1e-12) / (weights + 1e-12).sum()
    source_centre = weights @ source
    target_centre = weights @ target
    u, _, vt = np.linalg.svd(((target - target_centre) * weights[:, None]).T @ (source - source_centre))
    pose = np.eye(4)
    pose[:3, :3] = u @ np.diag([1, 1, np.linalg.det(u @ vt)]) @ vt
    pose[:3, 3] = target_centre - pose[:3, :3] @ source_centre
    return pose
