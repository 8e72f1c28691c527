import numpy as np
import pytest
from bag_files import transform
from depth_forms import build_ripple_scene
from scipy.spatial.transform import Rotation, Slerp
from standing_person import build_standing_person

from pose_hybrid_ros import Frame, InputError
from pose_hybrid_ros.camera.cloud.projector import X_FORWARD
from pose_hybrid_ros.messages.transforms import TransformBuffer, transform_people

SECOND = 10**9


def build_buffer(*transforms, static=False):
    buffer = TransformBuffer()
    buffer.add(transforms, static)
    return buffer


def build_moving_transforms(*seconds):
    """The base is as many metres along x as the time says."""
    return [transform("odom", "base", round(time * SECOND), (time, 0, 0)) for time in seconds]


@pytest.mark.parametrize("seed", range(5))
def test_poses_are_interpolated_as_scipy_does(seed):
    rotations = Rotation.from_quat(np.random.default_rng(seed).normal(size=(2, 4)))
    buffer = build_buffer(*(transform("odom", "base", 100 * i, (i, 0, 2), rotations[i].as_quat()) for i in (1, 0)))
    pose = buffer.lookup("odom", "base", 30)
    np.testing.assert_allclose(pose[:3, :3], Slerp([0, 100], rotations)(30).as_matrix(), atol=1e-9)
    np.testing.assert_allclose(pose[:3, 3], [0.3, 0, 2])


def test_a_path_goes_up_one_branch_and_down_another_without_the_links_above_them():
    quarter = Rotation.from_euler("z", 90, degrees=True).as_quat()
    buffer = build_buffer(*build_moving_transforms(0))
    buffer.add([transform("base", "/camera", 0, (1, 0, 0)), transform("/base", "arm", 0, (0, 0, 1), quarter)], True)
    np.testing.assert_allclose(buffer.lookup("arm", "camera", 99 * SECOND)[:3, 3], [0, -1, -1], atol=1e-9)
    np.testing.assert_array_equal(TransformBuffer().lookup("camera", "/camera", 0), np.eye(4))


def test_a_late_transform_is_stood_in_for_briefly():
    buffer = build_buffer(*build_moving_transforms(1, 2))
    assert buffer.lookup("odom", "base", round(2.3 * SECOND))[0, 3] == 2
    with pytest.raises(InputError, match="'odom' to 'base' is 3.0 s older"):
        buffer.lookup("odom", "base", 5 * SECOND)


def test_time_that_starts_again_forgets_the_old_poses():
    buffer = build_buffer(*build_moving_transforms(8, 9, 1))
    assert buffer.lookup("odom", "base", round(1.2 * SECOND))[0, 3] == 1


def test_history_is_bounded():
    buffer = build_buffer(*build_moving_transforms(*range(100)))
    assert buffer.lookup("odom", "base", 90 * SECOND)[0, 3] == 90
    with pytest.raises(InputError, match="newer"):
        buffer.lookup("odom", "base", 70 * SECOND)


@pytest.mark.parametrize(
    ("transforms", "cause"),
    [
        ([], "it is empty"),
        ([transform("map", "base", 0)], "'base' leads to 'map'"),
        ([transform("arm", "base", 0), transform("base", "arm", 0)], "loop"),
        ([transform("odom", "base", 0, rotation=(0, 0, 0, 0))], "unit length"),
        ([transform("odom", "base", 0, (np.nan, 0, 0))], "not a number"),
    ],
)
def test_a_missing_or_broken_link_is_named(transforms, cause):
    with pytest.raises(InputError, match=cause):
        build_buffer(*transforms).lookup("odom", "base", 0)


@pytest.mark.parametrize("frame_id", ["camera_link", "camera_optical_frame"], ids=["ZED", "Gazebo"])
def test_an_x_forward_cloud_gets_the_optical_pose_whichever_frame_it_names(frame_id):
    optical = transform("camera_link", "camera_optical_frame", 0, rotation=(-0.5, 0.5, -0.5, 0.5))
    buffer = build_buffer(transform("map", "camera_link", 0, (0, 0, 1)), optical, static=True)
    frame = Frame.from_depth(*build_ripple_scene(), axes=X_FORWARD)
    pose = buffer.camera_pose("map", frame_id, frame, 0)
    np.testing.assert_allclose(pose[:3, :3], X_FORWARD, atol=1e-9)
    (person,) = transform_people([build_standing_person().moved(X_FORWARD)], frame, pose)
    np.testing.assert_allclose(person.joints[0], [3, 0, 1.7], atol=1e-9)


@pytest.mark.parametrize("odd_stamp_s", [0, 5])
def test_a_single_odd_stamp_keeps_the_history(odd_stamp_s):
    buffer = build_buffer(*build_moving_transforms(7, 8, odd_stamp_s, 9))
    assert buffer.lookup("odom", "base", round(7.5 * SECOND))[0, 3] == 7.5


def test_two_earlier_stamps_in_succession_restart_the_history():
    buffer = build_buffer(*build_moving_transforms(8, 9, 1, 2))
    assert buffer.lookup("odom", "base", round(1.5 * SECOND))[0, 3] == 1.5
    with pytest.raises(InputError, match="older"):
        buffer.lookup("odom", "base", 8 * SECOND)
