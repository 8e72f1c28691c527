"""Classification of labelled poses by view and posture, for a camera that is roughly level."""

from __future__ import annotations

import numpy as np

from ..core.skeleton import ANKLE, HEAD, SHOULDER

#: The JSON key of each group, and its name in tables. "hard" is every pose that is not frontal.
GROUP_TITLES = {
    "all": "all",
    "frontal": "upright and frontal",
    "hard": "hard: all others",
    "turned": "turned 30 to 60°",
    "side_or_back": "side or back",
    "kicking": "kicking",
    "bent": "bent or seated",
    "head_low": "head low",
}

MAX_FRONTAL_YAW_DEG = 30.0
MIN_SIDE_YAW_DEG = 60.0
MIN_KICK_HEIGHT_M = 0.4  # of one ankle above the other
STANDING_PERCENTILE = 75  # of the head's heights above the ankles, taken as the standing height
# The head's height, as fractions of the standing height:
MIN_UPRIGHT_HEIGHT = 0.85
MIN_KICKING_HEIGHT = 0.6
MAX_HEAD_LOW_HEIGHT = 0.5


def classify_poses(joints: np.ndarray) -> dict[str, np.ndarray]:
    """Return an (N,) mask for each group, from (N, 17, 3) labels in the optical frame.

    All poses share one standing height. Without any labelled head and ankle, only "all" has members.
    """
    shoulder_axis = joints[:, SHOULDER] - joints[:, SHOULDER + 1]
    yaw_deg = np.degrees(np.abs(np.arctan2(shoulder_axis[:, 2], shoulder_axis[:, 0])))
    left_y, right_y = joints[:, [ANKLE, ANKLE + 1], 1].T
    feet_y = (np.fmin(left_y, right_y) + np.fmax(left_y, right_y)) / 2  # the mean of the labelled ankles
    head_height_m = feet_y - joints[:, HEAD, 1]
    standing_height_m = np.nan
    if np.isfinite(head_height_m).any():
        standing_height_m = np.nanpercentile(head_height_m, STANDING_PERCENTILE)
    is_classifiable = bool(standing_height_m > 0 and np.isfinite(yaw_deg).any())
    height = head_height_m / (standing_height_m if is_classifiable else np.nan)

    has_body = np.isfinite(np.delete(joints, HEAD, axis=1)).any(axis=(1, 2))  # not only a head
    is_kick = np.abs(left_y - right_y) > MIN_KICK_HEIGHT_M
    is_upright = height > MIN_UPRIGHT_HEIGHT
    is_frontal = is_upright & ~is_kick & (yaw_deg < MAX_FRONTAL_YAW_DEG)
    return {
        "all": np.ones(len(joints), bool),
        "frontal": is_frontal,
        "hard": ~is_frontal & has_body & is_classifiable,
        "turned": is_upright & (yaw_deg >= MAX_FRONTAL_YAW_DEG) & (yaw_deg < MIN_SIDE_YAW_DEG),
        "side_or_back": is_upright & (yaw_deg >= MIN_SIDE_YAW_DEG),
        "kicking": is_kick & (height > MIN_KICKING_HEIGHT),
        "bent": (height <= MIN_UPRIGHT_HEIGHT) & (height > MAX_HEAD_LOW_HEIGHT),
        "head_low": height <= MAX_HEAD_LOW_HEIGHT,
    }
