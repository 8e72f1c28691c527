from itertools import combinations

import mannequin
import numpy as np

from pose_hybrid_ros.core.geometry import to_world
from pose_hybrid_ros.synthesis.multi_camera import (
    make_camera_ring,
    render_multi_camera_sequence,
    simulate_crossing_people,
)


def test_all_cameras_see_the_same_people():
    rng = np.random.default_rng(0)
    cameras = make_camera_ring(4, rng)
    frame_sets = list(render_multi_camera_sequence(mannequin.studio(), cameras, rng, duration_s=0.2))
    assert len(frame_sets) == 6
    for frames in frame_sets:
        world_joints = [to_world(frame.joints, camera.pose) for frame, camera in zip(frames, cameras)]
        np.testing.assert_allclose(world_joints, [world_joints[0]] * 4, atol=1e-6)
        assert np.sum([frame.required for frame in frames], axis=0).min() >= 2


def test_people_cross_and_turn_without_colliding():
    trajectories = simulate_crossing_people(4, 600, np.random.default_rng(0))
    for first, second in combinations(trajectories, 2):
        assert np.linalg.norm(first.positions - second.positions, axis=1).min() > 0.45
    for trajectory in trajectories:
        assert np.ptp(trajectory.positions, axis=0).max() > 2
        assert np.ptp(trajectory.headings) > np.pi
        assert np.linalg.norm(np.diff(trajectory.positions, axis=0), axis=1).max() < 0.06
