import h5py
import numpy as np
import pytest
from labelled_data import (
    CAMERA,
    STANDING,
    make_joints_message,
    make_stamps_ns,
    make_tf_message,
    make_transform,
    make_walk,
    save_bag,
    save_clip,
    save_csv,
)
from rosbags.typesys import Stores, get_typestore
from scipy.spatial.transform import Rotation

from pose_hybrid_ros import JOINTS, InputError
from pose_hybrid_ros.body.person import Person
from pose_hybrid_ros.labels.labelled_recording import open_labelled_recordings
from pose_hybrid_ros.messages.outputs import OUTPUT_TYPES, OutputSerializer
from pose_hybrid_ros.messages.result import FrameResult

TYPESTORE = get_typestore(Stores.ROS2_JAZZY)
TRUTH = make_walk(6, 2)
STAMPS = make_stamps_ns(6)
CAMERA_ROTATION = Rotation.from_euler("xyz", [-100, 5, -80], degrees=True)
CAMERA_POSITION = np.array([4.0, -2.0, 1.5])
IN_WORLD = TRUTH @ CAMERA_ROTATION.as_matrix().T + CAMERA_POSITION
MOUNT = (
    "/tf_static",
    make_tf_message(0, "world", {CAMERA: make_transform(CAMERA_POSITION, CAMERA_ROTATION.as_quat())}),
    STAMPS[0],
)


def read_labels(path, **options):
    (recording,) = open_labelled_recordings([path], **options)
    return [truth for _, truth in recording]


def assert_truth(frames):
    np.testing.assert_allclose([truth.joints for truth in frames], TRUTH, atol=1e-5)
    np.testing.assert_allclose(frames[0].pixels[0, 0], [16, 12 - 40 * 0.7 / 3], atol=1e-3)
    assert len({tuple(truth.ids) for truth in frames}) == 1


def make_topic_records(joints=TRUTH, name="/truth", delay_ns=0, frame_id=CAMERA):
    return [(name, make_joints_message(t + delay_ns, people, frame_id), t) for t, people in zip(STAMPS, joints)]


def test_a_bags_only_joints_topic_is_found(tmp_path):
    assert_truth(read_labels(save_bag(tmp_path / "a.mcap", STAMPS, make_topic_records())))


def test_the_nodes_own_output_is_not_taken_for_the_truth(tmp_path):
    own = make_topic_records(TRUTH + 1, "/front/pose_hybrid/joints")
    assert_truth(read_labels(save_bag(tmp_path / "a.mcap", STAMPS, own + make_topic_records())))
    with pytest.raises(InputError, match="--labels.*/front/pose_hybrid/joints"):
        read_labels(save_bag(tmp_path / "b.mcap", STAMPS, own))


def test_labels_in_the_world_are_moved_by_tf(tmp_path):
    bag = save_bag(tmp_path / "a.mcap", STAMPS, [MOUNT, *make_topic_records(IN_WORLD, frame_id="world")])
    assert_truth(read_labels(bag))
    assert_truth(read_labels(bag, label_source=str(save_csv(tmp_path / "a.csv", IN_WORLD, frame_id="world"))))


def test_labels_in_a_frame_that_cannot_be_reached_are_refused(tmp_path):
    with pytest.raises(InputError, match="TF does not connect"):
        read_labels(save_bag(tmp_path / "a.mcap", STAMPS, make_topic_records(IN_WORLD, frame_id="world")))
    table = save_csv(tmp_path / "a.csv", IN_WORLD, frame_id="world")
    with pytest.raises(InputError, match="in 'world'"):
        read_labels(save_clip(tmp_path / "a.npz", TRUTH), label_source=str(table))


def test_tf_frames_that_arrive_late_and_one_by_one(tmp_path):
    records = [
        (
            "/tf",
            make_tf_message(t + 1000 * j, "world", {f"{prefix}/{name}": make_transform(people[p % 2, j])}),
            t + 300_000_000,
        )
        for t, people in zip(STAMPS, IN_WORLD)
        for p, prefix in enumerate(("mocap_ann", "mocap_bob", "robot"))
        for j, name in enumerate(JOINTS)
    ]
    assert_truth(read_labels(save_bag(tmp_path / "a.mcap", STAMPS, [MOUNT, *records]), label_source="tf:mocap*"))


@pytest.mark.parametrize("label_source", ["tf", "/tf", "/cloud"])
def test_the_nodes_own_forms_can_be_read(tmp_path, label_source):
    serializer = OutputSerializer()
    records = []
    for stamp, people_joints in zip(STAMPS, TRUTH):
        people = [
            Person(person_id, 1.0, joints, joints[:, :2], np.ones(17), np.zeros(3))
            for person_id, joints in enumerate(people_joints, 1)
        ]
        for topic, name in (("/tf", "tf"), ("/cloud", "joint_cloud")):
            data = serializer.serialize(name, FrameResult(stamp, CAMERA, people))
            records.append((topic, TYPESTORE.deserialize_cdr(data, OUTPUT_TYPES[name]), stamp))
    assert_truth(read_labels(save_bag(tmp_path / "a.mcap", STAMPS, records), label_source=label_source))


def test_stamps_match_within_the_tolerance_and_not_beyond(tmp_path):
    bag = save_bag(tmp_path / "a.mcap", STAMPS, make_topic_records(delay_ns=15_000_000))
    assert_truth(read_labels(bag, tolerance_s=0.015))
    with pytest.raises(InputError, match="no stamp within 0.014 s"):
        read_labels(bag, tolerance_s=0.014)


def test_a_frame_without_labels_differs_from_one_without_people(tmp_path):
    records = make_topic_records()
    records[1] = ("/truth", make_joints_message(STAMPS[1], []), STAMPS[1])
    del records[2]
    frames = read_labels(save_bag(tmp_path / "a.mcap", STAMPS, records))
    assert [truth and len(truth.ids) for truth in frames] == [2, 0, None, 2, 2, 2]
    joints, required = TRUTH.copy(), np.ones((6, 2), bool)
    joints[1:3], joints[3, 1], required[1] = np.nan, np.nan, False
    frames = read_labels(save_clip(tmp_path / "a.npz", joints, required=required))
    assert [truth and len(truth.ids) for truth in frames] == [2, 0, None, 1, 2, 2]


@pytest.mark.parametrize("unit", [100, 1000])
def test_labels_that_are_not_in_metres_are_refused(tmp_path, unit):
    with pytest.raises(InputError, match="use metres"):
        read_labels(save_clip(tmp_path / "a.npz", TRUTH * unit))


def test_several_recordings_need_a_csv_each(tmp_path):
    for name in "ab":
        save_clip(tmp_path / f"{name}.npz", TRUTH + 1)
        save_csv(tmp_path / f"{name}.csv", TRUTH)
    with pytest.raises(InputError, match="one CSV for 2 recordings"):
        open_labelled_recordings([tmp_path], label_source=str(tmp_path / "a.csv"))
    first, second = open_labelled_recordings([tmp_path, tmp_path / "a.npz"], label_source=str(tmp_path))
    assert (first.name, second.name) == ("a", "b")
    assert_truth([truth for _, truth in second])


def save_itop(directory):
    ids = np.array([b"00_00000", b"00_00001", b"00_00002", b"03_00000"])
    itop_joints = STANDING[[0, 1, 4, 3, 6, 5, 10, 9, 2, 12, 11, 14, 13, 16, 15]] * [1, -1, 1]
    with h5py.File(directory / "ITOP_side_test_depth_map.h5", "w") as file:
        file["id"], file["data"] = ids, (np.ones((4, 240, 320)) * np.c_[2:6][..., None]).astype(np.float16)
    with h5py.File(directory / "ITOP_side_test_labels.h5", "w") as file:
        file["id"], file["is_valid"] = ids, np.array([1, 0, 1, 1], np.uint8)
        file["real_world_coordinates"] = np.array([itop_joints] * 4, np.float16)


def test_itop_gives_each_subjects_valid_frames(tmp_path):
    save_itop(tmp_path)
    first, second = open_labelled_recordings(sorted(tmp_path.iterdir()))
    assert (first.name, second.name) == ("ITOP_side_test_00", "ITOP_side_test_03")
    assert [stamped.frame.depth[0, 0] * stamped.frame.unit for stamped, _ in first] == [2, 4]
    ((_, truth),) = second
    assert [JOINTS[j] for j in np.flatnonzero(~truth.has_position)] == ["pelvis", "left_wrist", "right_wrist"]
    np.testing.assert_allclose(truth.joints[truth.has_position], STANDING[truth.has_position[0]], atol=2e-3)
    assert truth.pixels[0, 0] == pytest.approx([160, 120 - 0.7 / 3 / 0.0035], abs=0.1)


def test_half_of_itop_or_a_damaged_one_is_refused(tmp_path):
    save_itop(tmp_path)
    labels = tmp_path / "ITOP_side_test_labels.h5"
    labels.write_bytes(labels.read_bytes()[:900])
    with pytest.raises(InputError, match="not a usable ITOP file"):
        open_labelled_recordings([tmp_path])
    labels.unlink()
    with pytest.raises(InputError, match="needs both"):
        open_labelled_recordings([tmp_path])
