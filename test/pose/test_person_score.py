import numpy as np
import pytest

from pose_hybrid_ros.core.skeleton import N_JOINTS, NECK
from pose_hybrid_ros.pose import person_score
from pose_hybrid_ros.pose.votes import PEAKS


def extract_features(neck_y, peak_mass):
    joints = np.zeros((N_JOINTS, 3))
    joints[NECK, 1] = neck_y
    peaks = np.full((N_JOINTS, PEAKS, 4), peak_mass, np.float32)
    logits = np.arange(N_JOINTS, dtype=np.float32)
    return person_score.extract_score_features(3.0, logits, peaks, joints, np.array([0, -1.0, 0]))


def test_features_describe_the_torso():
    assert extract_features(-0.5, np.e - 1) == pytest.approx([3, 2, 1, 1, 1], abs=1e-5)


def test_an_inverted_torso_has_negative_uprightness():
    assert extract_features(0.5, 1)[person_score.UPRIGHTNESS] == pytest.approx(-1)


def test_votes_that_disagree_veto_the_network():
    weights = np.array([1.0, 0, 0, 0, -1])
    assert person_score.compute_person_logit(extract_features(-0.5, 2), weights) == 2
    assert person_score.compute_person_logit(extract_features(-0.5, 0.1), weights) == -np.inf
