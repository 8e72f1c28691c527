import numpy as np
import pytest

from pose_hybrid_ros.camera.crop import FAR, MIDDLE, SIZE, Crop
from pose_hybrid_ros.core.skeleton import HEAD
from pose_hybrid_ros.pose.votes import STRIDE, VOTES_PER_LEAF, cast_votes
from pose_hybrid_ros.predictors.trees import Trees
from pose_hybrid_ros.predictors.voting import WEIGHT_SCALE, VotingForest

PART = 7


def create_single_leaf_forest():
    """Every voter is on PART, and votes for a head 20 cm behind itself."""
    votes = np.zeros((1, VOTES_PER_LEAF, 5), np.int8)
    votes[0, 0] = HEAD, 0, 0, 20, WEIGHT_SCALE
    trees = Trees(np.array([[0, ~0 << 8]], np.int32), np.zeros(1, np.int32))
    return VotingForest(trees, votes, np.array([[PART, WEIGHT_SCALE, WEIGHT_SCALE]], np.int8))


def test_voters_on_a_surface_are_labelled_and_their_votes_form_a_peak():
    image = np.full((SIZE, SIZE), FAR, np.int16)
    image[46:66, 46:66] = MIDDLE
    votes = cast_votes(create_single_leaf_forest(), Crop(image, np.eye(3), 2.0, False))
    is_surface = image[::STRIDE, ::STRIDE] == MIDDLE
    assert not votes.parts[~is_surface].any()
    assert (votes.parts[is_surface] == PART).all()
    assert votes.peaks[HEAD, 0, 2] == pytest.approx(2.2)
    assert votes.peaks[HEAD, 0, 3] == pytest.approx(9.4, rel=0.25)  # the kernel's integral, in grid cells
