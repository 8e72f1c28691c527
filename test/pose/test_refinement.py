import numpy as np
import pytest
from constant_networks import create_linear_network

from pose_hybrid_ros.camera.crop import MIDDLE, SIZE, Crop
from pose_hybrid_ros.core.skeleton import HAND, HEAD, N_JOINTS, NECK, PELVIS
from pose_hybrid_ros.pose import refine
from pose_hybrid_ros.pose.votes import PEAKS

CROP = Crop(np.full((SIZE, SIZE), MIDDLE, np.int16), np.eye(3), 2.0, False)
NO_PEAKS = np.zeros((N_JOINTS, PEAKS, 4), np.float32)


def test_a_strong_peak_sets_its_joint_and_a_joint_without_votes_takes_the_rest_pose():
    peaks = NO_PEAKS.copy()
    peaks[HAND, 0] = 0.7, -0.6, 1.8, 30
    joints = refine.initialise_joints(peaks, 2.0)
    np.testing.assert_allclose(joints[HAND], (0.7, -0.6, 1.8), atol=1e-3)
    np.testing.assert_allclose((joints[NECK] + joints[PELVIS]) / 2, (0, 0, 2), atol=1e-9)


def test_corrections_add_up_and_person_logits_are_averaged():
    def create_stage(head_x, person_logit, swap_logit):
        biases = np.zeros(refine.OUTPUT_COUNT)
        biases[[3 * HEAD, refine.PERSON_OUTPUT, refine.SIDE_SWAP_OUTPUT]] = head_x, person_logit, swap_logit
        return create_linear_network(refine.INPUT_COUNT, biases)

    initial = refine.initialise_joints(NO_PEAKS, 2.0)
    pose = refine.refine_pose([create_stage(1, 4, 9), create_stage(0.5, -2, -3)], CROP, NO_PEAKS, initial)
    assert pose.joints[HEAD] - initial[HEAD] == pytest.approx((0.15, 0, 0), abs=1e-6)
    assert (pose.joints[NECK:] == initial[NECK:]).all()
    assert (pose.person_logit, pose.side_swap_logit) == (1, -3)


@pytest.mark.parametrize("seed", range(4))
def test_inputs_are_bounded_for_joints_anywhere(seed):
    rng = np.random.default_rng(seed)
    image = rng.integers(0, 256, (SIZE, SIZE)).astype(np.int16)
    peaks = np.abs(rng.normal(0, 3, NO_PEAKS.shape)).astype(np.float32)
    inputs = refine.extract_refinement_inputs(image, 2.0, peaks, rng.normal((0, 0, 2), 2, (N_JOINTS, 3)))
    per_joint = inputs[0, : N_JOINTS * 36].reshape(N_JOINTS, 36)
    assert np.abs(per_joint[:, 3:]).max() <= 2.001
    assert inputs[0, -1] == 1
