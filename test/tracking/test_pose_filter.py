"""The fitted body of a track, through the estimator, on the bundled recording."""

import numpy as np
from demo_clip import DEPTH, STAMPS, K
from scipy.spatial.transform import Rotation

from pose_hybrid_ros import PoseEstimator
from pose_hybrid_ros.core.skeleton import BONES, ELBOW, HAND, KNEE

LIMB_BONES = np.array([bone for bone in BONES if ELBOW <= bone[1] <= HAND + 1 or bone[1] >= KNEE])


def track_nearest_person(frames, camera_pose=None, **settings):
    estimator = PoseEstimator(**settings)
    return np.array([estimator(DEPTH[frame], K, STAMPS[frame], camera_pose)[0].joints for frame in frames])


def test_limb_lengths_vary_less_than_a_centimetre_after_a_second():
    joints = track_nearest_person(range(len(DEPTH)))[STAMPS - STAMPS[0] >= 1]
    lengths = np.linalg.norm(joints[:, LIMB_BONES[:, 0]] - joints[:, LIMB_BONES[:, 1]], axis=2)
    assert np.ptp(lengths, axis=0).max() < 0.01


def test_smoothing_setting_reduces_acceleration():
    raw, smoothed = (track_nearest_person(range(30), smoothing=smoothing) for smoothing in (0.0, 1.0))
    assert np.median(np.abs(np.diff(smoothed, 2, axis=0))) < 0.7 * np.median(np.abs(np.diff(raw, 2, axis=0)))


def test_joints_do_not_depend_on_the_origin_and_heading_of_the_world():
    level_camera = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 1.2], [0, 0, 0, 1]])
    other_world = np.eye(4)
    other_world[:3, :3] = Rotation.from_euler("z", 130, degrees=True).as_matrix()
    other_world[:2, 3] = 500, -300
    expected = track_nearest_person(range(10), level_camera)
    actual = track_nearest_person(range(10), other_world @ level_camera)
    assert np.percentile(np.linalg.norm(actual - expected, axis=2), 90) < 0.005
