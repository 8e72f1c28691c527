from copy import deepcopy

import numpy as np
import pytest
from depth_forms import FORMS, IMAGE, POINTS
from node_fixture import get_still, stack_joints, start_node
from rclpy.serialization import serialize_message

from pose_hybrid_ros.messages.classes import get_ros_class
from pose_hybrid_ros.messages.encode import build_header

INTERNAL_ERROR = "internal error"


def truncate_data(message):
    message.data = message.data[: len(message.data) // 2]


def move_field_past_the_end(cloud):
    cloud.fields[2].offset = cloud.point_step - 1


@pytest.mark.parametrize(
    "form, index, damage",
    [
        ("16UC1", 1, lambda image: image.data.extend(bytes(7))),
        ("16UC1", 1, lambda image: setattr(image, "width", 0)),
        ("16UC1", 1, lambda image: setattr(image, "height", 2**32 - 1)),
        ("16UC1", 0, lambda info: info.k.fill(np.nan) or info.p.fill(np.nan)),
        ("16UC1", 0, lambda info: info.k.fill(0) or info.p.fill(0)),
        ("png", 1, truncate_data),
        ("rvl", 1, truncate_data),
        ("cloud", 0, truncate_data),
        ("cloud", 0, move_field_past_the_end),
    ],
    ids="oversized empty vast NaN-intrinsics zero-intrinsics png rvl short-cloud field".split(),
)
def test_a_damaged_message_is_refused_and_the_next_is_processed(form, index, damage, capfd):
    depth, K, _ = get_still()
    valid_messages = FORMS[form](get_ros_class, build_header(get_ros_class, 1, "camera"), depth, K)
    damaged_messages = deepcopy(valid_messages)
    damage(damaged_messages[index][1])
    with start_node(f"depth/image:={IMAGE[1:]}", f"depth/points:={POINTS[1:]}") as fixture:
        get_status = fixture.subscribe_to_status()
        fixture.send_until(fixture.create_sender(damaged_messages), lambda: "Cannot use" in get_status().message)
        assert not fixture.clouds
        assert fixture.get_next_cloud(fixture.create_sender(valid_messages)).width
    assert INTERNAL_ERROR not in "".join(capfd.readouterr())


def test_truncated_serialised_messages_do_not_stop_the_node():
    depth = get_still()[0]
    with start_node() as fixture:
        get_status, camera = fixture.subscribe_to_status(), fixture.create_camera()
        halves = [serialize_message(message)[:100] for message in camera.build_messages(depth, 1)]
        fixture.send_until(lambda _: camera.publish_messages(halves), lambda: "is damaged" in get_status().message)
        assert fixture.get_people(camera, depth)


def test_degenerate_frames_give_nobody_and_do_not_affect_later_frames(capfd):
    depth, _, expected = get_still()
    noise = np.random.default_rng(0).integers(0, 8000, depth.shape, np.uint16)
    with start_node() as fixture:
        camera = fixture.create_camera()
        for empty in (np.zeros_like(depth), np.full_like(depth, 200), noise, np.full((1, 1), 2000, np.uint16)):
            assert not fixture.get_people(camera, empty)
        np.testing.assert_allclose(stack_joints(fixture.get_people(camera, depth)), stack_joints(expected), atol=1e-5)
    assert INTERNAL_ERROR not in "".join(capfd.readouterr())
