"""REP-155's topics, subscribed to with the names, types and durability that libhri uses."""

from xml.etree import ElementTree

import numpy as np
import pytest
from node_fixture import get_still, start_driver, start_node
from rclpy.serialization import deserialize_message
from skeletons import build_joints, build_person
from std_srvs.srv import SetBool

from pose_hybrid_ros import JOINTS
from pose_hybrid_ros.messages.hri import BODY_TOPIC_TYPES, BodySerializer
from pose_hybrid_ros.messages.result import FrameResult
from pose_hybrid_ros.ros import pipeline
from pose_hybrid_ros.ros.outputs import PeoplePublishers
from pose_hybrid_ros.ros.parameters import OutputParameters
from pose_hybrid_ros.ros.publisher import LATCHED_QOS

hri_msgs = pytest.importorskip("hri_msgs.msg")
pytest.importorskip("tf2_msgs.msg")
TRACKED = ("hri_msgs/msg/IdsList", "/humans/bodies/tracked")


def test_a_body_has_its_topics_urdf_and_frames_while_it_is_tracked():
    depth, _, expected = get_still()
    with start_node("/tf:=tf", namespace="", track=True, publish_hri=True) as fixture:
        tracked, transforms = fixture.subscribe(*TRACKED), fixture.subscribe("tf2_msgs/msg/TFMessage", "tf")
        camera = fixture.create_camera()
        fixture.track_people(camera, depth, len(expected))
        fixture.publish_until(camera, depth, lambda: tracked and len(tracked[-1].ids) == len(expected))
        body_id = tracked[-1].ids[0]
        prefix = f"/humans/bodies/{body_id}"
        received = {
            name: fixture.subscribe(type_name, f"{prefix}/{name}") for name, type_name in BODY_TOPIC_TYPES.items()
        }
        received["urdf"] = fixture.subscribe("std_msgs/msg/String", f"{prefix}/urdf", LATCHED_QOS)
        fixture.publish_until(camera, depth, lambda: transforms and all(received.values()))
        person = fixture.get_people(camera, depth)[0]
        last = {name: messages[-1] for name, messages in received.items()}
        frames = {transform.child_frame_id: transform.header.frame_id for transform in transforms[-1].transforms}

        fixture.publish_until(camera, np.zeros_like(depth), lambda: not tracked[-1].ids)
        fixture.wait_until(lambda: not fixture.driver.count_publishers(f"{prefix}/roi"))

    assert body_id == f"b{person.id}"
    urdf = ElementTree.fromstring(last["urdf"].data)
    assert set(last["joint_states"].name) == {
        joint.get("name") for joint in urdf.iter("joint") if joint.get("type") != "fixed"
    }
    assert {frames[link.get("name")] for link in urdf.iter("link")} == {camera.frame_id, f"body_{body_id}"}

    positions = person.pixels / depth.shape[::-1]
    roi = last["roi"]
    assert 0 <= roi.xmin < positions[:, 0].min() < positions[:, 0].max() < roi.xmax <= 1
    for name in ("left_wrist", "right_knee", "neck", "right_shoulder", "left_hip"):
        keypoint = last["skeleton2d"].skeleton[getattr(hri_msgs.Skeleton2D, name.upper())]
        assert (keypoint.x, keypoint.y) == pytest.approx(positions[JOINTS.index(name)], abs=0.02)
    assert last["skeleton2d"].skeleton[hri_msgs.Skeleton2D.LEFT_EYE].c == 0
    point = last["position"].point
    assert (point.x, point.y, point.z) == pytest.approx(person.joints[JOINTS.index("pelvis")], abs=0.05)
    assert last["velocity"].header.frame_id == f"body_{body_id}"
    assert last["posture"].posture == hri_msgs.BodyPosture.STANDING


@pytest.mark.parametrize("cause", ["pause", "camera stops", "parameter"])
def test_no_body_stays_tracked_when_results_end(cause, monkeypatch):
    with start_node("/tf:=tf", track=True, publish_hri=True) as fixture:
        tracked = fixture.subscribe(*TRACKED)
        fixture.publish_until(fixture.create_camera(), get_still()[0], lambda: tracked and tracked[-1].ids)
        assert tracked[-1].ids[0].startswith(f"{fixture.driver.get_namespace()[1:]}_")
        if cause == "pause":
            fixture.call_service(SetBool, "set_enabled", data=False)
        elif cause == "parameter":
            assert fixture.set_parameter("publish_hri", False).successful
        else:
            monkeypatch.setattr(pipeline, "OUTPUT_TIMEOUT_S", 0.1)
        fixture.wait_until(lambda: not tracked[-1].ids)


def test_people_without_a_camera_view_have_no_image_topics():
    with start_driver() as fixture:
        PeoplePublishers(fixture.driver, OutputParameters(publish_hri=True)).publish(
            FrameResult(5, "map", [build_person()])
        )
        names = {
            publisher.topic.rpartition("/")[2]
            for publisher in fixture.driver.publishers
            if "/humans/" in publisher.topic
        }
    assert names == {"tracked", "urdf", "joint_states", "position", "velocity", "posture", "gesture"}


@pytest.mark.parametrize(
    "degrees, gesture, handedness",
    [
        ({}, "OTHER", "INDEPENDENT"),
        ({"l_p_shoulder": 170}, "LEFT_HAND_RAISED", "LEFT"),
        ({"r_p_shoulder": 170}, "RIGHT_HAND_RAISED", "RIGHT"),
        ({"p_shoulder": 170}, "BOTH_HANDS_RAISED", "INDEPENDENT"),
    ],
)
def test_raised_hands_get_the_constants_of_hri_msgs(degrees, gesture, handedness):
    person = build_person(build_joints(**degrees))
    data = BodySerializer(person, "b1").serialize("gesture", FrameResult(5, "map", [person]), person)
    message = deserialize_message(data, hri_msgs.Gesture)
    assert (message.gesture, message.handedness) == (getattr(message, gesture), getattr(message, handedness))
