import numpy as np
import pytest
from room_scenes import ROOM_K, add_panel, render_room
from scipy.spatial.transform import Rotation
from standing_person import build_standing_person

from pose_hybrid_ros import Frame, PoseEstimator
from pose_hybrid_ros.camera.resampler import DepthResampler
from pose_hybrid_ros.camera.thumbnail import Thumbnail
from pose_hybrid_ros.core.clock import FrameClock
from pose_hybrid_ros.core.settings import Settings
from pose_hybrid_ros.detection.gravity import IMAGE_UP, GravityEstimator


@pytest.mark.parametrize(("pitch_deg", "roll_deg"), [(0, 0), (15, 0), (35, 10), (20, -25), (48, 0)])
def test_the_floor_gives_the_up_vector_and_the_camera_height(pitch_deg, roll_deg):
    up = Rotation.from_euler("xz", (pitch_deg, roll_deg), degrees=True).apply(IMAGE_UP)
    estimator = PoseEstimator(track=False)
    estimator(render_room(up, 1.4, 8.0), ROOM_K)
    np.testing.assert_allclose(estimator.up, up, atol=0.02)
    np.testing.assert_allclose(estimator.floor_plane, [*up, 1.4], atol=0.04)


def test_a_wall_has_no_floor():
    estimator = PoseEstimator()
    estimator(np.full((240, 320), 2.0), ROOM_K)
    assert estimator.floor_plane is None


def test_a_tilted_skeleton_does_not_override_a_visible_floor():
    joints = build_standing_person().joints
    tilted = Rotation.from_euler("z", 60, degrees=True).apply(joints - joints[2]) + joints[2]
    thumbnail = Thumbnail(DepthResampler(Frame.from_depth(add_panel(render_room(), 0, 3), ROOM_K)))
    gravity = GravityEstimator()
    clock = FrameClock()
    for index in range(40):
        gravity.update(thumbnail, clock.advance(index / 4), Settings(), None, [tilted])
    np.testing.assert_allclose(gravity.up, IMAGE_UP, atol=0.02)
