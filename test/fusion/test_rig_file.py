import numpy as np
import pytest
from simulated_cameras import make_camera_pose

from pose_hybrid_ros import InputError
from pose_hybrid_ros.fusion.rig import derive_camera_names, format_rig, read_rig

TEXT = """
cameras:
  left:  # 20\xb0 down
    arguments: {camera: realsense, serial_no: 012345, publish_tf: true}
  right:
    depth_topic: /kinect/depth/image_raw
    host: shelf
"""


def read_text(tmp_path, text):
    (tmp_path / "rig.yaml").write_bytes(text.encode("cp1252"))
    return read_rig(tmp_path / "rig.yaml")


def test_a_calibration_round_trips_and_keeps_the_other_settings(tmp_path):
    pose = make_camera_pose(30)
    rig = read_text(tmp_path, format_rig(read_text(tmp_path, TEXT).with_pose("right", "kinect_optical", pose, 0.04)))
    np.testing.assert_allclose(rig.get_camera_pose("/kinect/depth/image_raw"), pose, atol=1e-4)
    assert rig.cameras["left"].arguments == {"camera": "realsense", "serial_no": "012345", "publish_tf": "true"}
    assert rig.cameras["right"].host == "shelf"


@pytest.mark.parametrize(
    ("topic", "cause"),
    [("/left/depth/image", "no position"), ("/top/depth", "no camera"), ("/kinect/depth/image_raw", "in frame a")],
)
def test_a_missing_pose_is_refused(tmp_path, topic, cause):
    with pytest.raises(InputError, match=cause):
        read_text(tmp_path, TEXT).with_pose("right", "a", np.eye(4), 0.0).get_camera_pose(topic, "b")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "mapping"),
        ("cameras: [a, b]", "must map"),
        ("cameras: {left camera: {}}", "namespace"),
        ("cameras: {a: {postion: [0, 0, 0]}}", "unknown key 'postion'"),
        ("cameras: {a: {position: [0, 0, 0]}}", "a.orientation"),
        ("cameras: {a: {position: [0, 0], orientation: [0, 0, 0, 1]}}", "3 finite numbers"),
        ("cameras: {a: {position: [0, 0, 0], orientation: [0, 0, 90, 1]}}", "unit quaternion"),
        ("cameras: {a: ", "cannot read"),
    ],
)
def test_an_invalid_file_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read_text(tmp_path, text)


@pytest.mark.parametrize(
    ("topics", "expected"),
    [
        (["/left/depth/image", "/right/depth/image"], ["left", "right"]),
        (["/camera/a/depth", "/camera/b/depth"], ["camera_a", "camera_b"]),
        (["/1/depth", "/2/depth"], ["camera_1", "camera_2"]),
    ],
)
def test_camera_names_are_distinct_namespaces(topics, expected):
    assert derive_camera_names(topics) == expected
