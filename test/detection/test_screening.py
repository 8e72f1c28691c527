import numpy as np
import pytest
from constant_networks import create_linear_network

from pose_hybrid_ros import Frame
from pose_hybrid_ros.camera.crop import TorsoProposal
from pose_hybrid_ros.camera.resampler import DepthResampler
from pose_hybrid_ros.detection import screening

K = np.array([[300.0, 0, 160], [0, 300, 120], [0, 0, 1]])
UP = np.array([0, -1.0, 0])
NECK, PELVIS = np.array([[0, -0.15, 3], [0, 0.35, 3]])


def create_wall(distance_m):
    return DepthResampler(Frame.from_depth(np.full((240, 320), distance_m, np.float32), K))


@pytest.mark.parametrize(("is_mirrored", "expected_x"), [(False, 0.2), (True, -0.2)])
def test_a_correction_is_applied_along_the_axes_of_the_crop(is_mirrored, expected_x):
    network = create_linear_network(screening.INPUT_COUNT, [2, 0, 0, 0, 0, 0, -1, 4])
    screener = screening.Screener(network, screening.UPPER_BODY_VIEW)
    proposal, logit = screening.screen_proposal(screener, create_wall(3), TorsoProposal(NECK, PELVIS, is_mirrored), UP)
    assert proposal.neck - NECK == pytest.approx((expected_x, 0, 0), abs=1e-3)
    assert (proposal.pelvis == PELVIS).all()
    assert proposal.mirrored != is_mirrored
    assert logit == 4


def test_inputs_do_not_depend_on_the_distance_of_a_far_background():
    proposal = TorsoProposal(NECK, PELVIS)
    near, far = (
        screening.extract_screening_input(screening.UPPER_BODY_VIEW, create_wall(z), proposal, UP) for z in (4, 8)
    )
    assert (near[1] == far[1]).all()
