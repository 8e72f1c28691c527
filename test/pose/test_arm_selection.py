import numpy as np
from constant_networks import create_linear_network

from pose_hybrid_ros.body.person import NO_EXTREMA, PATH_POINTS, Extrema
from pose_hybrid_ros.camera.crop import MIDDLE, SIZE, Crop
from pose_hybrid_ros.core.skeleton import ELBOW, HAND, N_JOINTS, SHOULDER
from pose_hybrid_ros.pose import arm_selection
from pose_hybrid_ros.pose.fitter import NO_POSE
from pose_hybrid_ros.pose.refine import RefinedPose, initialise_joints
from pose_hybrid_ros.pose.votes import GRID, PEAKS, Votes

CROP = Crop(np.full((SIZE, SIZE), MIDDLE, np.int16), np.eye(3), 2.0, False)
VOTES = Votes(np.zeros((N_JOINTS, PEAKS, 4), np.float32), np.zeros((GRID, GRID), np.uint8))
POSE = RefinedPose(initialise_joints(VOTES.peaks, 2.0), np.zeros(N_JOINTS, np.float32), 0.0, 0.0)
FINGERTIP = POSE.joints[SHOULDER] + (0, -0.65, 0)
RAISED_ARM = Extrema(
    FINGERTIP[None],
    np.array([ELBOW]),
    np.linspace(FINGERTIP, POSE.joints[SHOULDER], PATH_POINTS)[None],
    np.zeros(1, bool),
)
FOREARM_Y_INPUT = 4


def select_hands(forearm_y_weight, extrema, predicted_joints=NO_POSE):
    weights = [(FOREARM_Y_INPUT, arm_selection.LOGIT_OFFSET + 2, forearm_y_weight)]
    network = create_linear_network(arm_selection.INPUT_COUNT, np.zeros(arm_selection.OUTPUT_COUNT), weights)
    return arm_selection.select_arms(network, CROP, VOTES, POSE, extrema, predicted_joints).joints[HAND : HAND + 2]


def test_an_extremum_becomes_the_hand_where_the_network_prefers_it():
    left, _ = select_hands(-3, RAISED_ARM)
    np.testing.assert_allclose(left, FINGERTIP + (0, 0.07, 0.025), atol=1e-3)


def test_an_extremum_is_rejected_where_the_network_prefers_the_skeleton():
    np.testing.assert_allclose(select_hands(3, RAISED_ARM), POSE.joints[HAND : HAND + 2], atol=1e-3)


def test_the_track_decides_between_equal_hypotheses():
    predicted_joints = POSE.joints.copy()
    predicted_joints[HAND] += (0.3, 0, 0)
    np.testing.assert_allclose(select_hands(0, NO_EXTREMA, predicted_joints)[0], predicted_joints[HAND], atol=1e-3)


def test_duplicate_hypotheses_count_once():
    hypotheses = arm_selection.generate_arm_hypotheses(VOTES.peaks, POSE.joints, NO_EXTREMA, POSE.joints + 0.01)
    assert hypotheses.sides.tolist() == [0, 1]
