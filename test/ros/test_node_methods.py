import numpy as np
import pytest
from node_fixture import get_still, stack_joints, start_node

from pose_hybrid_ros import PoseEstimator


@pytest.mark.parametrize("method", ["reference", "poselets"])
def test_a_parameter_chooses_the_method(method):
    depth, K, _ = get_still()
    expected = stack_joints(PoseEstimator(method=method, track=False, vote_step=3)(depth, K))
    assert (np.isfinite(expected[..., 0]).sum(axis=1) == 11).all()
    with start_node(vote_step=3) as fixture:
        assert fixture.set_parameter("method", method).successful
        np.testing.assert_allclose(
            stack_joints(fixture.get_people(fixture.create_camera(), depth)), expected, atol=1e-4
        )
