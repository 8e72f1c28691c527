import numpy as np
import pytest
from bag_files import build_header_at, write_bag
from demo_clip import DEPTH, K
from depth_forms import FORMS, IMAGE
from simulated_cameras import compute_pose_error

from pose_hybrid_ros.cli.main import main
from pose_hybrid_ros.fusion.rig import read_rig
from pose_hybrid_ros.messages.classes import get_bag_class

CROP_COLUMNS = 8


def write_cameras(path, frame_count, names=("left", "right")):
    """Write cameras at one position. The second has a cropped image, so its people are estimated independently."""
    cropped_K = K - [[0, 0, CROP_COLUMNS], [0, 0, 0], [0, 0, 0]]
    messages = []
    for index, depth in enumerate(DEPTH[:frame_count]):
        for name, view in zip(names, [(depth, K), (depth[:, CROP_COLUMNS:].copy(), cropped_K)]):
            pairs = FORMS["16UC1"](get_bag_class, build_header_at(index, f"{name}_optical"), *view)
            messages += [(f"/{name}{topic}", message) for topic, message in pairs]
    return str(write_bag(path, messages))


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    return write_cameras(tmp_path_factory.mktemp("calibrate") / "bag", 40)


def test_the_cameras_of_a_bag_are_calibrated_in_a_level_world(bag, tmp_path):
    assert main(["calibrate", bag, "-o", str(tmp_path / "rig.yaml")]) == 0
    left, right = read_rig(tmp_path / "rig.yaml").cameras.values()
    assert (right.depth_topic, right.frame_id) == (f"/right{IMAGE}", "right_optical")
    distance_m, angle_deg = compute_pose_error(right.pose, left.pose)
    assert distance_m < 0.03
    assert angle_deg < 1
    np.testing.assert_allclose(left.pose[:2, 3], 0)
    assert left.pose[2, 1] < -0.9  # the image's down is the world's


def test_the_launch_settings_of_a_rig_file_are_kept(bag, tmp_path):
    (tmp_path / "rig.yaml").write_text("cameras: {left: {arguments: {camera: oak}}, right: {host: shelf}}")
    assert main(["calibrate", bag, "--rig-file", str(tmp_path / "rig.yaml"), "-o", str(tmp_path / "new.yaml")]) == 0
    left, right = read_rig(tmp_path / "new.yaml").cameras.values()
    assert (left.arguments, right.host) == ({"camera": "oak"}, "shelf")


def test_a_file_that_the_user_wrote_is_not_replaced(bag, tmp_path, capsys):
    (tmp_path / "rig.yaml").write_text("cameras: {left: {}}")
    assert main(["calibrate", bag, "-o", str(tmp_path / "rig.yaml")]) == 1
    assert "--force" in capsys.readouterr().err
    assert (tmp_path / "rig.yaml").read_text() == "cameras: {left: {}}"


@pytest.mark.parametrize(("names", "cause"), [(["left"], "at least 2 cameras"), (["left", "right"], "views overlap")])
def test_too_little_data_is_refused_and_writes_nothing(tmp_path, capsys, names, cause):
    assert main(["calibrate", write_cameras(tmp_path / "bag", 6, names), "-o", str(tmp_path / "rig.yaml")]) == 1
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "rig.yaml").exists()
