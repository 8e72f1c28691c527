from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scipy.spatial.transform import Rotation
from skeletons import FLOOR_PLANE, build_joints, build_person
from standing_person import build_standing_person

from pose_hybrid_ros import JOINTS, Frame, InputError, Lens, people_from_cloud
from pose_hybrid_ros.body.state import BodyState
from pose_hybrid_ros.messages.body_frames import build_model_frames, serialize_body_frames
from pose_hybrid_ros.messages.classes import get_ros_class
from pose_hybrid_ros.messages.decode import view_image_array
from pose_hybrid_ros.messages.definitions import VISION_DEFINITIONS
from pose_hybrid_ros.messages.encode import unproject_depth
from pose_hybrid_ros.messages.hri import BodySerializer
from pose_hybrid_ros.messages.outputs import OUTPUT_TYPES, CameraView, FrameResult, OutputSerializer, build_result
from pose_hybrid_ros.messages.points import read_fields
from pose_hybrid_ros.messages.poses import PoseEncoder
from pose_hybrid_ros.messages.transforms import TransformBuffer

TYPES = get_typestore(Stores.ROS2_JAZZY)
for type_name, definition in VISION_DEFINITIONS.items():
    TYPES.register(get_types_from_msg(definition, type_name))

K = np.array([[144.0, 0, 70], [0, 144, 60], [0, 0, 1]])
DEPTH = np.tile(np.arange(3000, 3160, dtype=np.uint16), (120, 1))
MASK = np.zeros((120, 160), np.uint8)
MASK[20:100, 50:70] = 3
X_FORWARD = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])
POINTING = BodyState(1.8, "sitting", frozenset({"pointing", "left_hand_raised"}), 1)


def build_view(depth=DEPTH, frame_id="camera", mirrored=False, **frame_fields):
    return CameraView(Frame.from_depth(depth, K, **frame_fields), frame_id, lambda margin: MASK, mirrored)


def build_message(name, people=(), serializer=None, **result_fields):
    data = (serializer or OutputSerializer()).serialize(name, FrameResult(5, "camera", people, **result_fields))
    return TYPES.deserialize_cdr(data, OUTPUT_TYPES[name])


def to_list(vector):
    return [getattr(vector, name) for name in "xyzw" if hasattr(vector, name)]


def to_matrix(pose):
    position, rotation = (
        (pose.position, pose.orientation) if hasattr(pose, "position") else (pose.translation, pose.rotation)
    )
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_quat(to_list(rotation)).as_matrix()
    matrix[:3, 3] = to_list(position)
    return matrix


def remove_joints(person, *names):
    return replace(person, joints=np.where(np.isin(JOINTS, names)[:, None], np.nan, person.joints))


def assert_same_message(actual, expected):
    """Compare an rclpy message with rosbags'."""
    if hasattr(actual, "get_fields_and_field_types"):
        for name in actual.get_fields_and_field_types():
            assert_same_message(getattr(actual, name), getattr(expected, name))
    elif isinstance(actual, list):
        for actual_item, expected_item in zip(actual, expected, strict=True):
            assert_same_message(actual_item, expected_item)
    else:
        np.testing.assert_array_equal(actual[0] if isinstance(actual, bytes) else actual, expected)


@pytest.mark.parametrize("name", OUTPUT_TYPES)
def test_rosbags_and_rclpy_agree_with_every_output_at_every_alignment(name):
    serialization = pytest.importorskip("rclpy.serialization")
    pytest.importorskip(OUTPUT_TYPES[name].partition("/")[0])
    people = [
        replace(build_standing_person(7), received_state=POINTING),
        remove_joints(build_standing_person(42), "left_wrist"),
        build_standing_person(3),
    ]
    for length in range(8):
        frame_id = "é"[: length % 2] + "f" * length
        result = FrameResult(3 * 10**9 + 5, frame_id, people[: length % 4], FLOOR_PLANE, build_view(frame_id=frame_id))
        data = OutputSerializer().serialize(name, result)
        if data is None:
            assert name == "tf" and not result.people
            continue
        message = TYPES.deserialize_cdr(data, OUTPUT_TYPES[name])
        assert bytes(TYPES.serialize_cdr(message, OUTPUT_TYPES[name])) == data
        assert_same_message(serialization.deserialize_message(data, get_ros_class(OUTPUT_TYPES[name])), message)


def test_a_stamp_that_no_message_can_hold_is_refused():
    with pytest.raises(InputError, match="stamp"):
        OutputSerializer().serialize("joints", FrameResult(2**31 * 10**9, "camera", []))


def test_joints_are_named_by_person_and_uncertain_ones_are_left_out_but_never_the_pelvis():
    uncertain = replace(build_standing_person(7), confidence=np.where(np.array(JOINTS) == "left_hand", 0.9, 0.1))
    message = build_message("joints", [uncertain, build_standing_person(3)], OutputSerializer(0.5))
    assert message.joint_names == ["pelvis_7", "left_hand_7", *(f"{name}_3" for name in JOINTS)]
    pose = to_matrix(message.transforms[1])
    np.testing.assert_allclose(pose[:3, 3], uncertain.joints[JOINTS.index("left_hand")])
    np.testing.assert_allclose(pose[:3, :3], uncertain.rotations[JOINTS.index("left_hand")], atol=1e-9)


@pytest.mark.parametrize(
    "name, list_rotations",
    [
        ("joints", lambda message: [transform.rotation for transform in message.transforms]),
        ("tf", lambda message: [stamped.transform.rotation for stamped in message.transforms]),
        ("poses", lambda message: [pose.orientation for pose in message.poses]),
        ("detections", lambda message: [detection.bbox.center.orientation for detection in message.detections]),
    ],
)
def test_quaternions_are_continuous_through_two_full_turns(name, list_rotations):
    serializer = OutputSerializer()
    people = [build_person(build_joints(heading=heading, elbow=40)) for heading in range(0, 720, 20)]
    quaternions = np.array([list(map(to_list, list_rotations(build_message(name, [p], serializer)))) for p in people])
    assert (quaternions[1:] * quaternions[:-1]).sum(axis=2).min() > 0.95


def test_tf_frames_follow_rep_155():
    person, buffer = build_standing_person(3), TransformBuffer()
    transforms = build_message("tf", [person]).transforms
    buffer.add(transforms, static=True)
    assert {(t.header.frame_id, t.child_frame_id == "body_3") for t in transforms} == {
        ("camera", True),
        ("body_3", False),
    }
    body = buffer.lookup("camera", "body_3", 0)
    np.testing.assert_allclose(body[:3, :3].T, [[0, 0, -1], [1, 0, 0], [0, -1, 0]], atol=1e-9)  # facing the camera
    links = {"body": "pelvis", "waist": "pelvis", "torso": "neck", "neck": "neck", "l_wrist": "left_wrist"}
    for link, joint in links.items():
        np.testing.assert_allclose(
            buffer.lookup("camera", f"{link}_3", 0)[:3, 3], person.joints[JOINTS.index(joint)], atol=1e-9
        )
    for parent, child in (
        ("l_shoulder", "l_elbow"),
        ("r_elbow", "r_wrist"),
        ("l_hip", "l_knee"),
        ("r_knee", "r_ankle"),
    ):
        offset = buffer.lookup(f"{parent}_3", f"{child}_3", 0)[:3, 3]
        np.testing.assert_allclose(offset / np.linalg.norm(offset), [0, 0, -1], atol=1e-6)
    namespaced = build_message("tf", [person], OutputSerializer(namespace="/robot/front"))
    assert "body_robot_front_3" in [transform.child_frame_id for transform in namespaced.transforms]


def test_the_urdf_and_the_joint_states_give_the_published_frames_and_joints():
    serializer = BodySerializer(build_person(), "b1")
    person = build_person(build_joints(heading=50, scale=1.1, waist=30, elbow=70, r_p_shoulder=80, knee=-40))
    result = FrameResult(5, "world", [person])
    urdf = ElementTree.fromstring(TYPES.deserialize_cdr(serializer.serialize_urdf(), "std_msgs/msg/String").data)
    state = TYPES.deserialize_cdr(serializer.serialize("joint_states", result, person), "sensor_msgs/msg/JointState")
    positions = dict(zip(state.name, state.position))
    buffer = TransformBuffer()
    data = serialize_body_frames(5, "world", [build_model_frames(person, "b1", PoseEncoder())])
    buffer.add(TYPES.deserialize_cdr(data, OUTPUT_TYPES["tf"]).transforms, static=True)

    poses = {"body_b1": buffer.lookup("world", "body_b1", 0)}
    for joint in urdf.iter("joint"):
        step = np.eye(4)
        step[:3, 3] = joint.find("origin").get("xyz").split()
        if joint.get("type") != "fixed":
            motion = np.array(joint.find("axis").get("xyz").split(), float) * positions[joint.get("name")]
            if joint.get("type") == "revolute":
                step[:3, :3] = Rotation.from_rotvec(motion).as_matrix()
            else:
                step[:3, 3] += motion
        poses[joint.find("child").get("link")] = poses[joint.find("parent").get("link")] @ step
    for link, pose in poses.items():
        np.testing.assert_allclose(buffer.lookup("world", link, 0), pose, atol=1e-4)
    for link, joint in {"r_wrist": "right_wrist", "l_ankle": "left_ankle", "head": "head"}.items():
        np.testing.assert_allclose(poses[f"{link}_b1"][:3, 3], person.joints[JOINTS.index(joint)], atol=1e-4)


def test_a_joint_cloud_parses_back_into_its_people():
    pointing = replace(
        build_standing_person(9), received_state=POINTING, is_visible=False, floor_plane=np.array([0, -1, 0, 0.9])
    )
    people = [pointing, remove_joints(build_standing_person(2, x=1.0), "left_wrist")]
    cloud = build_message("joint_cloud", people)
    types = [(field.name, field.datatype) for field in cloud.fields[:8]]
    assert types == [*((name, 7) for name in ("x", "y", "z", "confidence", "u", "v")), ("person", 6), ("joint", 2)]
    parsed = people_from_cloud(cloud)
    for expected, actual in zip(people, parsed, strict=True):
        for name in ("id", "score", "joints", "pixels", "confidence", "velocity", "height", "up", "floor_pose"):
            np.testing.assert_allclose(getattr(actual, name), getattr(expected, name), rtol=1e-6, atol=1e-6)
        assert (actual.is_visible, actual.state[1:]) == (expected.is_visible, expected.state[1:])
    np.testing.assert_allclose(parsed[0].pointing_target, pointing.pointing_target, atol=1e-5)
    assert people_from_cloud(build_message("joint_cloud")) == []


def test_a_joint_cloud_with_only_the_fields_of_version_0_1_parses():
    cloud = build_message("joint_cloud", [build_standing_person(9)])
    cloud.fields = cloud.fields[:12]
    assert [field.name for field in cloud.fields[8:]] == ["score", "vx", "vy", "vz"]
    (person,) = people_from_cloud(cloud)
    assert (person.id, person.is_visible, person.posture) == (9, True, "standing")
    cloud.fields = cloud.fields[:3]
    with pytest.raises(InputError, match="no field confidence"):
        people_from_cloud(cloud)


def test_markers_show_the_skeleton_the_trusted_extrema_and_the_assigned_paths():
    person = build_standing_person()
    clear, bones, joints, trusted, untrusted, paths, label = markers = build_message("markers", [person]).markers
    assert [marker.ns for marker in markers] == ["", *["skeletons"] * 2, *["extrema"] * 2, "assignments", "labels"]
    assert (clear.action, len(bones.points), len(joints.points), label.text) == (3, 32, 17, "1")
    assert [to_list(point) for point in trusted.points + untrusted.points] == person.extrema.points.tolist()
    assert len(trusted.points) == 1 and trusted.color != untrusted.color
    corners = person.extrema.paths[:2, [0, 2, 4, 7, 9, 11]]
    assert [to_list(point) for point in paths.points[::2]] == corners[:, :-1].reshape(-1, 3).tolist()
    assert [to_list(point) for point in paths.points[1::2]] == corners[:, 1:].reshape(-1, 3).tolist()
    assert label.pose.position.y < person.joints[0, 1] and bones.lifetime.sec > 0


def test_markers_are_frame_locked_so_that_rviz_shows_them_when_tf_lags():
    assert all(marker.frame_locked for marker in build_message("markers", [build_standing_person()]).markers)


def test_a_label_names_the_posture_and_the_gestures():
    label = build_message("markers", [replace(build_standing_person(4), received_state=POINTING)]).markers[-1]
    assert label.text.split() == ["4", "sitting", "left_hand_raised", "pointing"]


def test_markers_of_two_people_are_distinct_and_those_who_left_are_deleted():
    markers = build_message("markers", [build_standing_person(1), build_standing_person(2)]).markers
    assert len({(marker.ns, marker.id) for marker in markers}) == len(markers) == 13
    assert [marker.action for marker in build_message("markers").markers] == [3]


def test_a_method_with_fewer_joints_gets_bridging_bones_and_no_nan():
    person = remove_joints(build_standing_person(), "pelvis", "neck", "left_wrist", "right_wrist")
    points = np.array([to_list(point) for point in build_message("markers", [person]).markers[1].points])
    assert np.isfinite(points).all()
    assert (
        person.joints[[JOINTS.index("left_elbow"), JOINTS.index("left_hand")]].tolist()
        in points.reshape(-1, 2, 3).tolist()
    )
    assert len(build_message("joints", [person]).transforms) == len(build_message("tf", [person]).transforms) - 1 == 13
    assert np.isfinite(build_message("joint_states", [person]).position).all()


def test_poses_and_detections_are_on_the_floor_and_face_where_the_person_does():
    person = build_person(build_joints(heading=90) + [2, 1, 0], person_id=6)
    (pose,) = build_message("poses", [person]).poses
    np.testing.assert_allclose(to_matrix(pose)[:3], [[0, -1, 0, 2], [1, 0, 0, 1], [0, 0, 1, 0]], atol=1e-6)
    (detection,) = build_message("detections", [person]).detections
    hypothesis = detection.results[0].hypothesis
    assert (detection.id, hypothesis.class_id, hypothesis.score) == ("6", "standing", person.score)
    np.testing.assert_allclose(to_matrix(detection.bbox.center), person.bounding_box.pose, atol=1e-9)
    assert detection.bbox.size.z == pytest.approx(1.7, abs=0.1)


def test_joint_states_are_named_by_joint_and_person():
    message = build_message("joint_states", [build_person(build_joints(l_elbow=60), 4), build_person(person_id=12)])
    angles = dict(zip(message.name, np.degrees(message.position)))
    assert (angles["l_elbow_4"], angles["l_elbow_12"]) == pytest.approx((60, 0), abs=0.1)


def test_gestures_are_one_status_for_each_person():
    person = build_person(build_joints(r_p_shoulder=60), 4, received_state=POINTING)
    (status,) = build_message("gestures", [person]).status
    values = {value.key: value.value for value in status.values}
    assert (status.name, values["posture"], values["pointing"], values["waving"]) == ("4", "sitting", "true", "false")
    np.testing.assert_allclose(np.array(values["pointing_target"].split(), float), person.pointing_target, atol=1e-3)


def test_the_floor_plane_moves_into_the_output_frame_with_the_people():
    camera_pose = np.eye(4)
    camera_pose[:3, :3] = X_FORWARD
    camera_pose[2, 3] = 1.2
    result = build_result(5, "camera", [], np.array([0, -1, 0, 1.0]), build_view(), "map", camera_pose)
    message = TYPES.deserialize_cdr(OutputSerializer().serialize("floor_plane", result), OUTPUT_TYPES["floor_plane"])
    assert message.header.frame_id == "map"
    np.testing.assert_allclose(to_matrix(message.pose)[:3, 2:].T, [[0, 0, 1], [0, 0, 0.2]], atol=1e-9)
    assert OutputSerializer().serialize("floor_plane", FrameResult(5, "camera", [])) is None


@pytest.mark.parametrize("depth, unit", [(DEPTH, 0.001), (DEPTH * 4, 0.00025), (DEPTH / np.float32(1000), 1.0)])
def test_depth_without_people_is_in_the_units_of_rep_118(depth, unit):
    actual = view_image_array(build_message("depth_without_people/image", view=build_view(depth, unit=unit)))
    if unit == 0.001:
        np.testing.assert_array_equal(actual, np.where(MASK, 0, DEPTH))
    else:
        np.testing.assert_allclose(actual, np.where(MASK, np.nan, DEPTH / 1000), rtol=1e-6)


@pytest.mark.parametrize("mirrored, axes", [(False, None), (True, None), (False, X_FORWARD)])
def test_the_cloud_without_people_is_the_real_scene_on_the_inputs_axes(mirrored, axes):
    cloud = build_message("depth_without_people/points", view=build_view(mirrored=mirrored, axes=axes))
    expected = unproject_depth(np.where(MASK, 0, DEPTH), K)
    if mirrored:
        expected = expected[:, ::-1] * [-1, 1, 1]
    if axes is not None:
        expected = expected @ axes.T
    np.testing.assert_allclose(np.stack(read_fields(cloud, "xyz"), axis=2), expected, atol=1e-5)


def test_distorted_depth_is_published_rectified():
    lens = Lens(K, [0.2, 0, 0, 0, 0], "plumb_bob", DEPTH.shape)
    view = build_view(lens=lens)
    image = view_image_array(build_message("depth_without_people/image", view=view))
    info = build_message("depth_without_people/camera_info", view=view)
    assert image.shape == (info.height, info.width) and not info.d.any()
    points = unproject_depth(image, info.k.reshape(3, 3))[image > 0]
    np.testing.assert_allclose(view.frame.project(points)[:, 0], image[image > 0] - 3000, atol=0.6)


def test_an_x_forward_cloud_gives_no_image_under_its_frame_id():
    with pytest.raises(InputError, match="depth_without_people/points"):
        build_message("depth_without_people/image", view=build_view(axes=X_FORWARD))
