"""The logit that a detection is a person.

A network alone is overconfident on furniture that it has never seen, so a logistic regression adds other features.
"""

from __future__ import annotations

import numpy as np

from ..camera.crop import compute_uprightness
from ..core.jit import kernel
from ..core.skeleton import NECK, PELVIS, SHOULDER

#: The features: the network's person logit, its mean logit of the torso's joints, the agreement of the votes for
#: those, the cosine between the torso and the up vector, and a constant 1.
NETWORK_LOGIT, TORSO_LOGIT, VOTE_AGREEMENT, UPRIGHTNESS, CONSTANT, FEATURE_COUNT = range(6)
# The networks' outputs are arbitrary below this agreement, as on a blank wall.
_MIN_VOTE_AGREEMENT = 0.5
_TORSO_JOINT_COUNT = SHOULDER + 2  # head, neck, pelvis and shoulders are the first joints


@kernel
def extract_score_features(
    network_logit: float, joint_logits: np.ndarray, peaks: np.ndarray, joints: np.ndarray, up: np.ndarray
) -> np.ndarray:
    """A crop is rotated upright, so only these features can account for how rarely people are upside down."""
    features = np.zeros(FEATURE_COUNT)
    features[NETWORK_LOGIT] = network_logit
    features[UPRIGHTNESS] = compute_uprightness(joints[NECK], joints[PELVIS], up)
    features[CONSTANT] = 1
    for j in range(_TORSO_JOINT_COUNT):
        features[TORSO_LOGIT] += joint_logits[j] / _TORSO_JOINT_COUNT
        features[VOTE_AGREEMENT] += np.log1p(peaks[j, 0, 3]) / _TORSO_JOINT_COUNT
    return features


def compute_person_logit(features: np.ndarray, weights: np.ndarray) -> float:
    return float(features @ weights) if features[VOTE_AGREEMENT] >= _MIN_VOTE_AGREEMENT else -np.inf
