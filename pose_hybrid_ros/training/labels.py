"""Labelled skeletons as the stages see them: through an imperfect proposal, with a crop's own left and right."""

from __future__ import annotations

import numpy as np

from ..camera.crop import Crop, TorsoProposal, compute_yaw_score
from ..core.skeleton import ELBOW, HAND, HEAD, HIP, MIRROR, NECK, PELVIS, SHOULDER, WRIST
from ..pose.parts import BACKGROUND, PART_LIMBS, TRUNK, find_nearest_parts
from ..synthesis.scene import LabelledFrame

_PART_MARGINS_M = np.where(PART_LIMBS == TRUNK, 0.11, 0.06)  # outside a part's capsule, for clothes
_MATCH_DISTANCE_M = 0.25  # a proposal that is nearer to a person is a positive example
_MISMATCH_DISTANCE_M = 0.45  # one that is further from everybody is a negative example


def complete_joints(joints: np.ndarray) -> np.ndarray:
    """Return (P, 17, 3) labels in which the joints that other skeletons lack are interpolated from their neighbours."""
    joints = joints.copy()
    rules = [(NECK, SHOULDER, SHOULDER + 1, 0.5), (PELVIS, HIP, HIP + 1, 0.5)]
    for side in (0, 1):
        rules += [(WRIST + side, ELBOW + side, HAND + side, 0.78), (HAND + side, ELBOW + side, WRIST + side, 1.28)]
    for joint, start, end, fraction in rules:
        interpolated = joints[:, start] + fraction * (joints[:, end] - joints[:, start])
        joints[:, joint] = np.where(np.isnan(joints[:, joint]), interpolated, joints[:, joint])
    return joints


def _has_labelled_torso(frame: LabelledFrame) -> np.ndarray:
    return np.isfinite(frame.joints[:, NECK : SHOULDER + 2]).all(axis=(1, 2))


def select_required_people(frame: LabelledFrame) -> np.ndarray:
    """Return the (P, 17, 3) people whose head and torso are visible and labelled."""
    return frame.joints[frame.required & _has_labelled_torso(frame)]


def find_detectable_people(frame: LabelledFrame) -> np.ndarray:
    """Return (P,) bool: enough of the person is visible to learn from, with or without the head."""
    return (frame.required if frame.is_detectable is None else frame.is_detectable) & _has_labelled_torso(frame)


def perturb_proposal(joints: np.ndarray, rng: np.random.Generator, sigma_m: float = 0.035) -> TorsoProposal:
    """Return a proposal with the errors of a track or of screening, so that no stage learns to rely on its proposal."""
    shift, neck_error, pelvis_error = rng.normal(0, sigma_m * rng.choice([0.6, 1, 2]), (3, 3))
    is_mirrored = (compute_yaw_score(joints) + rng.normal(0, 0.3) < 0) != (rng.random() < 0.02)
    neck = joints[NECK] + shift + 0.5 * neck_error
    return TorsoProposal(neck, joints[PELVIS] + shift + 1.2 * pelvis_error, bool(is_mirrored))


def match_proposal(frame: LabelledFrame, proposal: TorsoProposal) -> tuple[int | None, float]:
    """Return the index of the person whose joints are the target, if any, and a label.

    The label is 1 for a person, 0 for nobody, and NaN where either answer is acceptable.
    """
    if not len(frame.joints):
        return None, 0.0
    neck_errors = np.linalg.norm(frame.joints[:, [HEAD, NECK]] - proposal.neck, axis=2)
    pelvis_errors = np.linalg.norm(frame.joints[:, PELVIS] - proposal.pelvis, axis=1)
    torso_errors = (neck_errors[:, 1] + pelvis_errors) / 2
    errors = np.fmin(np.fmin.reduce(neck_errors, axis=1) + 0.03, torso_errors - 0.05)
    is_near = errors < _MISMATCH_DISTANCE_M
    if not is_near.any():
        return None, 0.0
    person = int(np.argmin(np.where(is_near, np.nan_to_num(torso_errors, nan=0.3), np.inf)))
    if not find_detectable_people(frame)[person]:
        return None, np.nan
    return person, 1.0 if errors[person] < _MATCH_DISTANCE_M else np.nan


def transform_to_crop(joints: np.ndarray, crop: Crop) -> tuple[np.ndarray, bool]:
    """Return the (17, 3) target joints in a crop, and whether their sides are swapped."""
    joints = (joints[MIRROR] if crop.mirrored else joints) @ crop.rotation
    x, _, z = joints[SHOULDER] - joints[SHOULDER + 1]
    return (joints[MIRROR], True) if x + z < 0 else (joints, False)


def label_parts(points: np.ndarray, joints: np.ndarray) -> np.ndarray:
    """Return the body part that each of (N, 3) surface points is on, or BACKGROUND."""
    parts, distances = find_nearest_parts(np.ascontiguousarray(points, float), np.ascontiguousarray(joints, float))
    return np.where(distances < _PART_MARGINS_M[parts], parts, BACKGROUND)
