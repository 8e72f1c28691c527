"""Joint accuracy: in 3D, and by the papers' PCP in the image."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..core.skeleton import ELBOW, HAND, HEAD, HIP, JOINTS, NECK, SHOULDER, SIDES
from ..labels.skeletons import Skeletons
from ..pose.baselines import UPPER_BODY
from .matching import Matches
from .pose_groups import classify_poses

MAX_CORRECT_ERROR_M = 0.1
MAX_PRECISE_ERROR_M = 0.05
MAX_OFFSET_M = 0.15  # a larger constant error is not a difference between skeleton conventions
MIN_ACTIVE_DISPLACEMENT_M = 0.25  # of a hand from its median position relative to the neck
HIGH_CONFIDENCE = 0.8
LOW_CONFIDENCE = 0.5
PCP_RATIO = 0.5
PCP_RATIOS = np.arange(21) / 40
DISTANCES_M = np.arange(21) / 100
_MIN_DEPTH_M = 1e-3

#: The papers' nine parts, by their two end joints.
PARTS = {
    "head": (HEAD, NECK),
    "shoulders": (SHOULDER, SHOULDER + 1),
    **{f"{name}_side": (SHOULDER + side, HIP + side) for side, name in enumerate(SIDES)},
    "waist": (HIP, HIP + 1),
    **{f"{name}_upper_arm": (SHOULDER + side, ELBOW + side) for side, name in enumerate(SIDES)},
    **{f"{name}_forearm": (ELBOW + side, HAND + side) for side, name in enumerate(SIDES)},
}


def compute_pose_metrics(matches: Matches) -> dict[str, Any]:
    """Return the metrics over the required people, by JSON key. A joint without an estimate is incorrect."""
    offsets = compute_constant_offsets(matches)
    is_required = matches.labels.required
    labels = matches.labels.take(is_required)
    raw = matches.matched_estimates.take(is_required)
    aligned = translate_joints(raw, -offsets, matches.focal_lengths[is_required])
    is_labelled = np.isfinite(labels.joints).all(axis=2)
    if np.isfinite(raw.pixels).any() and np.isnan(raw.joints).all():  # a 2D predictor has no 3D metrics
        is_labelled[:] = False
    raw_errors = np.linalg.norm(raw.joints - labels.joints, axis=2)
    errors = np.linalg.norm(aligned.joints - labels.joints, axis=2)
    is_correct = errors < MAX_CORRECT_ERROR_M
    is_confident = is_labelled & (raw.confidence >= HIGH_CONFIDENCE)
    has_confidence = np.isfinite(raw.confidence).any()

    def compute_group_metrics(is_member: np.ndarray) -> dict[str, Any]:
        is_counted = is_labelled & is_member[:, None]
        return {
            "people": int(is_counted.any(axis=1).sum()),
            "offset_free": _summarize_errors(errors, is_counted),
            "raw": _summarize_errors(raw_errors, is_counted),
            "confident": compute_mean(is_confident, is_counted) if has_confidence else None,
            "confident_right": compute_mean(is_correct, is_confident & is_counted),
        }

    return {
        "offset_free": _compute_3d_metrics(errors, labels, is_labelled) | _compute_pcp(aligned, labels),
        "raw": _compute_3d_metrics(raw_errors, labels, is_labelled) | _compute_pcp(raw, labels),
        "offsets_cm": {name: (100 * offsets[j]).tolist() for j, name in enumerate(JOINTS) if is_labelled[:, j].any()},
        "confident": compute_mean(is_confident, is_labelled) if has_confidence else None,
        "confident_right": compute_mean(is_correct, is_confident),
        "doubtful_right": compute_mean(is_correct, is_labelled & (raw.confidence < LOW_CONFIDENCE)),
        "groups": {key: compute_group_metrics(mask) for key, mask in classify_poses(labels.joints).items()},
    }


def compute_constant_offsets(matches: Matches) -> np.ndarray:
    """Return each joint's (17, 3) median error in metres, which is mostly a difference of skeleton conventions."""
    differences = matches.matched_estimates.joints - matches.labels.joints
    offsets = np.nan_to_num(compute_median(differences[matches.labels.required]))
    return offsets * MAX_OFFSET_M / np.maximum(np.linalg.norm(offsets, axis=1, keepdims=True), MAX_OFFSET_M)


def translate_joints(people: Skeletons, translations: np.ndarray, focal_lengths: np.ndarray) -> Skeletons:
    """Move each joint by its (17, 3) translation, in 3D and in the image. ``focal_lengths`` is (P, 2)."""
    joints = people.joints + translations
    old_rays, new_rays = (xyz[..., :2] / np.maximum(xyz[..., 2:], _MIN_DEPTH_M) for xyz in (people.joints, joints))
    pixel_shifts = np.where(np.isnan(old_rays), 0, new_rays - old_rays) * focal_lengths[:, None]
    return people._replace(joints=joints, pixels=people.pixels + pixel_shifts)


def compute_mean(values: np.ndarray, is_counted: np.ndarray) -> float | None:
    """Return the mean of the counted values, which for booleans is a fraction; None if none is counted."""
    return float(values[is_counted].mean()) if is_counted.any() else None


def compute_median(values: np.ndarray) -> np.ndarray:
    """Return the median along the first axis, ignoring NaN. Unlike ``np.nanmedian``, it never warns."""
    if not len(values):
        return np.full(values.shape[1:], np.nan)
    return np.ma.median(np.ma.masked_invalid(values), axis=0, keepdims=True).filled(np.nan)[0]


def _summarize_errors(errors_m: np.ndarray, is_counted: np.ndarray) -> dict[str, float | None]:
    """A joint without an estimate counts as incorrect, but has no error to enter the mean."""
    return {
        "within_10cm": compute_mean(errors_m < MAX_CORRECT_ERROR_M, is_counted),
        "mean_error_cm": compute_mean(100 * errors_m, is_counted & np.isfinite(errors_m)),
    }


def _compute_3d_metrics(errors_m: np.ndarray, labels: Skeletons, is_labelled: np.ndarray) -> dict[str, Any]:
    is_correct = errors_m < MAX_CORRECT_ERROR_M
    hands = [HAND, HAND + 1]
    hands_from_neck = labels.joints[:, hands] - labels.joints[:, [NECK]]
    is_active = np.linalg.norm(hands_from_neck - compute_median(hands_from_neck), axis=2) > MIN_ACTIVE_DISPLACEMENT_M
    median_errors_cm = (100 * compute_median(errors_m)).tolist()
    return {
        **_summarize_errors(errors_m, is_labelled),
        "within_5cm": compute_mean(errors_m < MAX_PRECISE_ERROR_M, is_labelled),
        "upper_body": compute_mean(is_correct[:, UPPER_BODY], is_labelled[:, UPPER_BODY]),
        "active_hands": compute_mean(is_correct[:, hands], is_active & is_labelled[:, hands]),
        "joints": _compute_column_means(is_correct, is_labelled, JOINTS),
        "median_error_cm": {name: error for name, error in zip(JOINTS, median_errors_cm) if np.isfinite(error)},
        "distance_curve": [compute_mean(errors_m < distance, is_labelled) for distance in DISTANCES_M],
    }


def _compute_pcp(estimates: Skeletons, labels: Skeletons) -> dict[str, Any]:
    """A part is correct when both of its ends are within a ratio of its labelled length from their labels."""
    ends = np.array(list(PARTS.values())).T
    errors = np.linalg.norm(estimates.pixels - labels.pixels, axis=2)[:, ends].max(axis=1)
    lengths = np.linalg.norm(labels.pixels[:, ends[0]] - labels.pixels[:, ends[1]], axis=2)
    is_labelled = np.isfinite(lengths)
    is_correct = errors <= PCP_RATIO * lengths
    by_part = _compute_column_means(is_correct, is_labelled, tuple(PARTS))
    return {
        "pcp": {**by_part, "total": compute_mean(is_correct, is_labelled)},
        "pcp_curve": [compute_mean(errors <= ratio * lengths, is_labelled) for ratio in PCP_RATIOS],
    }


def _compute_column_means(values: np.ndarray, is_counted: np.ndarray, names: tuple[str, ...]) -> dict[str, Any]:
    """Return the mean of each column, and of each left and right pair under the name without the side."""
    columns_by_key: dict[str, list[int]] = {}
    for column, name in enumerate(names):
        for key in dict.fromkeys((name.removeprefix("left_").removeprefix("right_"), name)):
            columns_by_key.setdefault(key, []).append(column)
    return {key: compute_mean(values[:, columns], is_counted[:, columns]) for key, columns in columns_by_key.items()}
