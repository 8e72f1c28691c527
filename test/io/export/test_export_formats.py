"""BVH, TRC and Rerun files, each read back by an independent library."""

import sys

import bvh
import numpy as np
import pytest
import trc
from scipy.spatial.transform import Rotation
from skeletons import build_joints, build_person

from pose_hybrid_ros import JOINTS, Frame, InputError
from pose_hybrid_ros.cli import view
from pose_hybrid_ros.cli.main import build_parser
from pose_hybrid_ros.io.clips import write_clip
from pose_hybrid_ros.io.stamped_frame import Result, StampedFrame
from pose_hybrid_ros.io.writers import open_writer

K = np.array([[60.0, 0, 32], [0, 60, 24], [0, 0, 1]])
FRAME = Frame.from_depth(np.full((48, 64), 3000, np.uint16), K)
TO_Y_UP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])
BVH_JOINTS = {"Hips": "pelvis", "Neck": "neck", "Head": "head", "LeftArm": "left_shoulder", "LeftHand": "left_wrist"}
BVH_JOINTS |= {"RightForeArm": "right_elbow", "RightLeg": "right_knee", "LeftFoot": "left_ankle"}
MOTION = [
    build_joints(heading=50 * i, waist=4 * i, l_p_shoulder=18 * i, elbow=10 * i, r_hip=9 * i, knee=-9 * i)
    + (0.1 * i, 0, 0)
    for i in range(11)
]


def write_results(path, frames, stamps_ms=None):
    stamps_ms = range(0, 100 * len(frames), 100) if stamps_ms is None else stamps_ms
    with open_writer(path) as write_result:
        for people, stamp_ms in zip(frames, stamps_ms):
            write_result(Result(StampedFrame(FRAME, stamp_ms * 10**6), people, "map"))
    return path


def read_trc(path):
    data = trc.TRCData()
    data.load(path)
    return data


def compute_bvh_position(animation, name, frame_index):
    """Return metres, by the forward kinematics of the BVH format."""
    position = np.zeros(3)
    while True:
        channels = animation.joint_channels(name)
        values = animation.frame_joint_channels(frame_index, name, channels)
        rotation = Rotation.from_euler("".join(channel[0] for channel in channels[-3:]), values[-3:], degrees=True)
        position = rotation.apply(position) + animation.joint_offset(name) + (values[:3] if len(values) == 6 else 0)
        if animation.joint_parent(name) is None:
            return position / 100
        name = animation.joint_parent(name).name


def read_rerun_entities(path):
    reader = pytest.importorskip("rerun.chunk").RrdReader(path)
    entities = {}
    for chunk in reader.stream().to_chunks():
        batch = chunk.to_record_batch()
        columns = [name for name in batch.schema.names if name == "frame" or ":" in name]
        if not chunk.is_static:
            entities.setdefault(chunk.entity_path, []).extend(batch.select(columns).to_pylist())
    return entities


def test_bvh_reproduces_the_joints_with_y_up(tmp_path):
    animation = bvh.Bvh(write_results(tmp_path / "a.bvh", [[build_person(joints)] for joints in MOTION]).read_text())
    assert (animation.nframes, animation.frame_time) == (11, 0.1)
    for index, joints in enumerate(MOTION):
        positions = [compute_bvh_position(animation, name, index) for name in BVH_JOINTS]
        expected = joints[[JOINTS.index(name) for name in BVH_JOINTS.values()]] @ TO_Y_UP.T
        np.testing.assert_allclose(positions, expected, atol=1e-3)


def test_bvh_holds_the_pose_through_dropped_frames_and_absence(tmp_path):
    first, second = build_person(MOTION[0]), build_person(MOTION[5], person_id=4)
    frames = [[first], [first, second], [first], [first], [first]]
    animation = bvh.Bvh(write_results(tmp_path / "a.bvh", frames, [0, 100, 200, 600, 700]).read_text())
    assert animation.nframes == 8
    np.testing.assert_allclose(compute_bvh_position(animation, "Head_4", 7), TO_Y_UP @ MOTION[5][0], atol=1e-3)


def test_trc_is_level_and_in_millimetres_for_a_tilted_camera(tmp_path):
    tilt = Rotation.from_euler("x", 110, degrees=True).as_matrix()
    frames = [[build_person(joints).moved(tilt, tilt @ (0, 0, -1.5))] for joints in MOTION]
    data = read_trc(write_results(tmp_path / "a.trc", frames))
    assert (data["Markers"], data["DataRate"], data["Units"]) == (list(JOINTS), 10, "mm")
    markers = np.array([data[name] for name in JOINTS]).transpose(1, 0, 2)
    np.testing.assert_allclose(markers, 1000 * np.array(MOTION) @ TO_Y_UP.T, atol=0.1)


def test_trc_has_gaps_for_absent_people_and_increasing_times(tmp_path):
    frames = [[build_person(person_id=2), build_person(person_id=9)], [build_person(person_id=9)], []]
    data = read_trc(write_results(tmp_path / "a.trc", frames, [5000, 5100, 0]))
    assert np.isnan([data["head"], data["head_2"]])[..., 0].tolist() == [[False, False, True], [False, True, True]]
    assert data["Time"] == [0, 0.1, 0.2]


@pytest.mark.parametrize("suffix", [".bvh", ".trc", ".rrd"])
def test_own_output_is_replaced_also_without_people(tmp_path, suffix):
    if suffix == ".rrd":
        pytest.importorskip("rerun")
    path = write_results(tmp_path / f"a{suffix}", [[], []])
    empty_size = path.stat().st_size
    assert write_results(path, [[build_person()]] * 2).stat().st_size > empty_size
    assert list(tmp_path.iterdir()) == [path]


def test_rerun_has_depth_and_joints_and_clears_people_who_leave(tmp_path):
    pytest.importorskip("rerun")
    entities = read_rerun_entities(write_results(tmp_path / "a.rrd", [[build_person(MOTION[3])], []]))
    first_row, last_row = sorted(entities["/people/1/joints"], key=lambda row: row["frame"])
    np.testing.assert_allclose(first_row["Points3D:positions"], MOTION[3], atol=1e-6)
    assert len(entities["/cameras/camera_optical_frame/image/depth"]) == 2
    assert any(name.startswith("Clear") for name in last_row)


def test_missing_rerun_names_the_package(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "rerun", None)
    with pytest.raises(InputError, match="pip install rerun-sdk"):
        write_results(tmp_path / "a.rrd", [[]])


def test_view_passes_a_complete_recording_to_the_viewer(tmp_path, monkeypatch):
    pytest.importorskip("rerun")
    write_clip(tmp_path / "wall.npz", np.array([FRAME.depth] * 3), K, np.arange(3) / 30)
    monkeypatch.setattr(view, "VIEWER_COMMAND", ("cp", "--target-directory", str(tmp_path)))
    args = build_parser().parse_args(["view", str(tmp_path / "wall.npz")])
    args.run(args)
    assert len(read_rerun_entities(tmp_path / "view.rrd")["/cameras/camera_optical_frame/image/depth"]) == 3
