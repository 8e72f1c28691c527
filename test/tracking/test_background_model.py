import numpy as np
import pytest
from room_scenes import ROOM_K, add_panel, create_level_pose, render_room
from standing_person import build_standing_person

from pose_hybrid_ros import Frame
from pose_hybrid_ros.camera.context import FrameContext
from pose_hybrid_ros.camera.resampler import DepthResampler
from pose_hybrid_ros.camera.thumbnail import Thumbnail
from pose_hybrid_ros.core.settings import Settings
from pose_hybrid_ros.tracking.background import BackgroundModel

STEP_S = 0.125
FLOOR_PLANE = np.array([0, -1.0, 0, 1.0])


def observe_panel(camera_speed, panel_speed, has_pose=False, lift_m=0.0):
    """Return the observations of a skeleton on a panel among furniture. Speeds are sideways, in m/s."""
    model = BackgroundModel()
    observations = []
    for index in range(16):
        camera_x = camera_speed * index * STEP_S
        panel_x = panel_speed * index * STEP_S - camera_x
        depth = render_room()
        for furniture_x in (-1.9, -1.3, 1.3, 1.9):
            depth = add_panel(depth, furniture_x - camera_x, 4.0, 0.3, -1.5)
        depth = add_panel(depth, panel_x, 3.0, top_m=-0.85 - lift_m, bottom_m=1.0 - lift_m)
        frame = Frame.from_depth(depth, ROOM_K)
        resampler = DepthResampler(frame)
        camera_pose = create_level_pose(camera_x) if has_pose else None
        step_s = STEP_S if index else 0.0
        context = FrameContext(
            frame, resampler, camera_pose, index * STEP_S, step_s, FLOOR_PLANE[:3], FLOOR_PLANE, Settings()
        )
        model.update(Thumbnail(resampler), context)
        observations.append(model.observe_body(build_standing_person(x=panel_x).joints - (0, lift_m, 0), context))
    return observations


@pytest.mark.parametrize(("camera_speed", "has_pose"), [(0, False), (0, True), (-0.2, True)])
def test_a_body_that_moves_becomes_foreground(camera_speed, has_pose):
    assert any(seen.foreground_fraction > 0.5 for seen in observe_panel(camera_speed, 0.6, has_pose))


@pytest.mark.parametrize("camera_speed", [0, 0.1, 0.5, 1.0])
@pytest.mark.parametrize("has_pose", [False, True])
def test_furniture_is_never_foreground_however_the_camera_moves(camera_speed, has_pose):
    assert not any(seen.foreground_fraction > 0.3 for seen in observe_panel(camera_speed, 0, has_pose))


def test_the_static_time_of_furniture_grows():
    assert observe_panel(0, 0)[-1].static_time_s == pytest.approx(15 * STEP_S)


@pytest.mark.parametrize(("lift_m", "is_unsupported"), [(0, False), (0.7, True), (-1.5, True)])
def test_a_body_in_the_air_or_under_the_floor_is_unsupported(lift_m, is_unsupported):
    assert observe_panel(0, 0, lift_m=lift_m)[-1].is_unsupported == is_unsupported
