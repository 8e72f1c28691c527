from importlib.util import find_spec

import numpy as np
import pytest
from node_fixture import get_stamp_ns, get_still, stack_joints, start_node
from numba.core import event
from std_srvs.srv import SetBool
from visualization_msgs.msg import Marker

from pose_hybrid_ros import JOINTS, Frame
from pose_hybrid_ros.messages.decode import view_image_array
from pose_hybrid_ros.messages.outputs import OUTPUT_TYPES, OutputSerializer
from pose_hybrid_ros.ros.testing.harness import FRAME_ID
from pose_hybrid_ros.visualization.drawing import draw_people

MARKERS = ("visualization_msgs/msg/MarkerArray", "pose_hybrid/markers")


def test_joints_and_markers_show_the_people_and_are_emptied_when_they_leave():
    depth, _, expected = get_still()
    with start_node(min_confidence=0) as fixture:
        joints = fixture.subscribe("sensor_msgs/msg/MultiDOFJointState", "pose_hybrid/joints")
        markers, camera = fixture.subscribe(*MARKERS), fixture.create_camera()
        fixture.publish_until(camera, depth, lambda: joints and markers)
        assert joints[0].header.frame_id == FRAME_ID
        assert [name.rpartition("_")[0] for name in joints[0].joint_names] == list(JOINTS) * len(expected)
        positions = [(t.translation.x, t.translation.y, t.translation.z) for t in joints[0].transforms]
        np.testing.assert_allclose(positions, stack_joints(expected).reshape(-1, 3), atol=1e-5)
        assert {"skeletons", "extrema", "assignments", "labels"} <= {marker.ns for marker in markers[0].markers}

        fixture.publish_until(
            camera, np.zeros_like(depth), lambda: not joints[-1].joint_names and len(markers[-1].markers) == 1
        )
        assert markers[-1].markers[0].action == Marker.DELETEALL


def test_pausing_unsubscribes_and_clears_the_markers():
    with start_node() as fixture:
        markers, camera = fixture.subscribe(*MARKERS), fixture.create_camera()
        fixture.publish_until(camera, get_still()[0], lambda: markers)
        assert fixture.call_service(SetBool, "set_enabled", data=False).success
        fixture.wait_until(lambda: not any(publisher.get_subscription_count() for publisher in camera.publishers))
        fixture.wait_until(lambda: len(markers[-1].markers) == 1)
        assert fixture.call_service(SetBool, "set_enabled", data=True).success
        assert fixture.get_people(camera, get_still()[0])


@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
def test_depth_is_read_as_cv_bridge_writes_it(dtype):
    depth = get_still()[0].astype(dtype)
    np.testing.assert_array_equal(
        view_image_array(pytest.importorskip("cv_bridge").CvBridge().cv2_to_imgmsg(depth)), depth
    )


def test_an_output_without_a_subscriber_is_not_built(monkeypatch):
    built_names = set()
    serialize = OutputSerializer.serialize

    def record_name(serializer, name, result):
        built_names.add(name)
        return serialize(serializer, name, result)

    monkeypatch.setattr(OutputSerializer, "serialize", record_name)
    with start_node() as fixture:
        assert fixture.get_people(fixture.create_camera(), get_still()[0])
        assert built_names == {"joint_cloud"}


def test_people_get_unused_ids_after_a_pause():
    depth, _, expected = get_still()
    with start_node(track=True) as fixture:
        camera = fixture.create_camera()
        ids_before = {person.id for person in fixture.track_people(camera, depth, len(expected))}
        for is_enabled in (False, True):
            fixture.call_service(SetBool, "set_enabled", data=is_enabled)
        fixture.get_people(camera, depth)
        assert ids_before.isdisjoint(person.id for person in fixture.track_people(camera, depth, len(expected)))


def test_every_output_describes_the_same_people():
    depth, K, expected = get_still()
    names = [name for name, type_name in OUTPUT_TYPES.items() if name != "tf" and find_spec(type_name.split("/")[0])]
    with start_node(track=True, min_confidence=0) as fixture, event.install_recorder("numba:compile") as compilations:
        received = {name: fixture.subscribe(OUTPUT_TYPES[name], f"pose_hybrid/{name}") for name in names}
        camera = fixture.create_camera()
        fixture.publish_until(camera, depth, lambda: all(received.values()))
        people = fixture.track_people(camera, depth, len(expected))
        stamp_ns = get_stamp_ns(fixture.clouds[-1])

        def find_messages():
            stamps = {
                name: [get_stamp_ns(m.markers[0] if name == "markers" else m) for m in received[name]] for name in names
            }
            return {name: received[name][stamps[name].index(stamp_ns)] for name in names if stamp_ns in stamps[name]}

        fixture.wait_until(lambda: len(find_messages()) == len(names))
        messages = find_messages()
    assert not compilations.buffer, "a kernel was compiled after the node reported that it was ready"
    ids = [person.id for person in people]
    pelvis_pixels = tuple(
        np.array([person.pixels[JOINTS.index("pelvis")] for person in people]).round().astype(int).T[::-1]
    )

    mask = np.frombuffer(messages["mask"].data, np.uint8).reshape(depth.shape)
    assert set(np.unique(mask)) == {0, *ids}
    filtered_depth = view_image_array(messages["depth_without_people/image"])
    assert not filtered_depth[mask > 0].any()
    assert (filtered_depth == depth)[mask == 0].mean() > 0.95
    np.testing.assert_array_equal(messages["depth_without_people/camera_info"].k, K.ravel())

    assert [status.name for status in messages["gestures"].status] == list(map(str, ids))
    assert {name.rpartition("_")[2] for name in messages["joint_states"].name} == set(map(str, ids))
    assert set(np.frombuffer(messages["people_points"].data, np.uint32)[3::4]) == set(ids)
    positions = [(pose.position.x, pose.position.y, pose.position.z) for pose in messages["poses"].poses]
    np.testing.assert_allclose(positions, [person.floor_pose[:3, 3] for person in people], atol=1e-4)
    if "detections" in messages:
        assert [detection.id for detection in messages["detections"].detections] == list(map(str, ids))

    overlay = np.frombuffer(messages["overlay"].data, np.uint8).reshape(*depth.shape, 3)
    plain = draw_people(Frame.from_depth(depth, K), [])
    assert (overlay[pelvis_pixels] != plain[pelvis_pixels]).any(axis=1).all()
    assert (overlay == plain).mean() > 0.8


def test_detections_are_advertised_once_they_have_a_subscriber():
    pytest.importorskip("vision_msgs")
    with start_node(track=True) as fixture:
        topic = fixture.driver.resolve_topic_name("pose_hybrid/detections")
        assert not fixture.driver.count_publishers(topic)
        fixture.subscribe(OUTPUT_TYPES["detections"], topic)
        fixture.wait_until(lambda: fixture.driver.count_publishers(topic))
