import numpy as np
import pytest
from depth_forms import FORMS, IMAGE, INFO, POINTS
from node_fixture import CameraPublisher, get_stamp_ns, get_still, load_recording, stack_joints, start_node
from rclpy.qos import QoSProfile, qos_profile_sensor_data
from std_srvs.srv import SetBool

from pose_hybrid_ros import PoseEstimator
from pose_hybrid_ros.messages.classes import get_ros_class
from pose_hybrid_ros.messages.decode import Decoder
from pose_hybrid_ros.messages.encode import build_header
from pose_hybrid_ros.messages.joint_cloud import people_from_cloud
from pose_hybrid_ros.ros.publisher import LATCHED_QOS
from pose_hybrid_ros.ros.testing.harness import spin_until


@pytest.mark.parametrize("is_cloud", [False, True])
def test_a_tracked_sequence_gives_the_joints_of_the_python_call(is_cloud):
    depths, K = load_recording()
    estimator, errors = PoseEstimator(), []
    with start_node(track=True) as fixture:
        camera = fixture.create_camera(is_cloud)
        fixture.get_people(camera, np.zeros_like(depths[0]))
        for is_enabled in (False, True):  # restarts the tracks and their clock
            fixture.call_service(SetBool, "set_enabled", data=is_enabled)
        fixture.wait_until(lambda: camera.is_connected() and fixture.node.is_ready)
        spin_until(fixture.driver, lambda: False, 0.2)
        for index, depth in enumerate(depths[:20]):
            stamp = 10**12 + index * 33_333_333
            camera.publish_depth(depth, stamp)
            fixture.wait_until(lambda stamp=stamp: get_stamp_ns(fixture.clouds[-1]) == stamp)
            actual, expected = people_from_cloud(fixture.clouds[-1]), estimator(depth, K, stamp=stamp / 1e9)
            assert len(actual) == len(expected)
            errors += [np.linalg.norm(a.joints - b.joints, axis=1).mean() for a, b in zip(actual, expected)]
    assert len(errors) >= 10
    assert np.mean(errors) < (0.02 if is_cloud else 1e-5)


@pytest.mark.parametrize(
    "form",
    [
        "big-endian 32FC1",
        "oddly padded rows",
        "png of floats",
        "rvl",
        "distorted rational_polynomial",
        "rectified beside raw coefficients",
        "cloud unorganised x-forward",
    ],
)
def test_each_kind_of_message_reaches_the_decoder_whole(form):
    depth, K, _ = get_still()
    topics_and_messages = FORMS[form](get_ros_class, build_header(get_ros_class, 1, "camera"), depth, K)
    decoder = Decoder(rectified="rectified" in form)
    if INFO in dict(topics_and_messages):
        decoder.set_info(dict(topics_and_messages)[INFO])
    expected = PoseEstimator(track=False).estimate(decoder.decode(topics_and_messages[-1][1]))
    image = topics_and_messages[-1][0] if "rectified" in form else IMAGE
    with start_node(f"depth/image:={image[1:]}", f"depth/points:={POINTS[1:]}") as fixture:
        actual = people_from_cloud(fixture.get_next_cloud(fixture.create_sender(topics_and_messages)))
    assert actual
    np.testing.assert_allclose(stack_joints(actual), stack_joints(expected), atol=1e-5)


def test_camera_info_latched_before_the_node_subscribes_is_received_beside_a_volatile_publisher():
    depth, K, expected = get_still()
    with start_node() as fixture:
        fixture.call_service(SetBool, "set_enabled", data=False)
        camera = CameraPublisher(fixture.driver, K, qos=LATCHED_QOS)
        camera.publishers[0].publish(camera.build_messages(depth, 1)[0])
        fixture.driver.create_publisher(camera.publishers[0].msg_type, "depth/camera_info", qos_profile_sensor_data)
        fixture.call_service(SetBool, "set_enabled", data=True)
        cloud = fixture.get_next_cloud(
            lambda stamp: camera.publishers[1].publish(camera.build_messages(depth, stamp)[1])
        )
    np.testing.assert_allclose(stack_joints(people_from_cloud(cloud)), stack_joints(expected), atol=1e-5)


def test_an_image_that_comes_before_its_camera_info_is_processed():
    with start_node() as fixture:
        camera = fixture.create_camera()
        fixture.wait_until(
            lambda: (
                camera.is_connected()
                and fixture.driver.count_publishers(fixture.driver.resolve_topic_name("depth/image"))
            )
        )
        info, image = camera.build_messages(get_still()[0], 5)
        camera.publishers[1].publish(image)
        spin_until(fixture.driver, lambda: False, 0.3)
        assert not fixture.clouds
        camera.publishers[0].publish(info)
        fixture.wait_until(lambda: fixture.clouds)
        assert get_stamp_ns(fixture.clouds[0]) == 5


def test_the_driver_restarts_with_another_resolution_and_reliability():
    depth, K, _ = get_still()
    smaller = (np.ascontiguousarray(depth[20:-20, 10:-10]), K - [[0, 0, 10], [0, 0, 20], [0, 0, 0]])
    with start_node() as fixture:
        for (image, intrinsics), qos in [
            ((depth, K), 5),
            (smaller, qos_profile_sensor_data),
            ((depth, K), LATCHED_QOS),
        ]:
            camera = CameraPublisher(fixture.driver, intrinsics, qos=qos)
            expected = PoseEstimator(track=False)(image, intrinsics)
            np.testing.assert_allclose(
                stack_joints(fixture.get_people(camera, image)), stack_joints(expected), atol=1e-5
            )
            expected_reliability = QoSProfile(depth=5).reliability if qos == 5 else qos.reliability
            topic = camera.publishers[1].topic_name
            fixture.wait_until(
                lambda topic=topic, expected_reliability=expected_reliability: (
                    [s.qos_profile.reliability for s in fixture.driver.get_subscriptions_info_by_topic(topic)]
                    == [expected_reliability]
                )
            )
            fixture.destroy_camera(camera)


def test_with_image_and_cloud_published_each_frame_is_processed_once_and_the_cloud_is_the_fallback():
    depth = get_still()[0]
    with start_node() as fixture:
        images, clouds = fixture.create_camera(), fixture.create_camera(is_cloud=True)

        def send(stamp):
            for camera in (clouds, images):
                camera.publish_depth(depth, stamp)

        fixture.send_until(send, lambda: len(fixture.clouds) > 5 and not clouds.is_connected())
        stamps = [get_stamp_ns(cloud) for cloud in fixture.clouds]
        assert stamps == sorted(set(stamps))
        assert fixture.get_people(clouds, depth)  # the image's publisher is still there, but has stalled


def test_after_a_flood_only_the_newest_frame_is_processed():
    with start_node() as fixture:
        camera = fixture.create_camera()
        fixture.get_people(camera, get_still()[0])
        stamps = [next(fixture.stamps) for _ in range(50)]
        for stamp in stamps:
            camera.publish_depth(get_still()[0], stamp)
        fixture.wait_until(lambda: get_stamp_ns(fixture.clouds[-1]) == stamps[-1])
        assert sum(get_stamp_ns(cloud) in stamps for cloud in fixture.clouds) < 10


@pytest.mark.parametrize("rectified", [True, "true"])
def test_a_rectified_image_under_a_name_without_rect_is_not_undistorted_again(rectified):
    depth, K, expected = get_still()
    form = FORMS["rectified beside raw coefficients"]
    (_, info), (_, image) = form(get_ros_class, build_header(get_ros_class, 1, "camera"), depth, K)
    with start_node(f"depth/image:={IMAGE[1:]}", rectified=rectified) as fixture:
        actual = people_from_cloud(fixture.get_next_cloud(fixture.create_sender([(INFO, info), (IMAGE, image)])))
    np.testing.assert_allclose(stack_joints(actual), stack_joints(expected), atol=1e-4)


def test_a_mirrored_image_gives_the_joints_of_the_real_scene():
    depth, K, expected = get_still()
    with start_node(track=True, mirrored=True) as fixture:
        camera = fixture.create_camera()
        camera.K = K.copy()
        camera.K[0, 2] = depth.shape[1] - 1 - K[0, 2]
        actual = fixture.track_people(camera, np.ascontiguousarray(depth[:, ::-1]), len(expected))
    assert np.linalg.norm(stack_joints(actual) - stack_joints(expected), axis=2).mean() < 0.06


def test_one_backward_stamp_keeps_the_ids():
    depth, _, expected = get_still()
    with start_node(track=True) as fixture:
        camera = fixture.create_camera()
        ids = [person.id for person in fixture.track_people(camera, depth, len(expected))]
        backward_stamp_ns = get_stamp_ns(fixture.clouds[-1]) - 10**6
        camera.publish_depth(depth, backward_stamp_ns)
        fixture.wait_until(lambda: backward_stamp_ns in map(get_stamp_ns, fixture.clouds))
        assert [person.id for person in fixture.get_people(camera, depth)] == ids


def test_of_two_cameras_on_one_topic_one_is_followed_and_the_other_is_a_warning():
    depth, _, expected = get_still()
    with start_node(track=True) as fixture:
        get_status, first, second = fixture.subscribe_to_status(), fixture.create_camera(), fixture.create_camera()
        second.frame_id = "second_optical_frame"

        def send(stamp_ns):
            first.publish_depth(depth, stamp_ns)
            spin_until(fixture.driver, lambda: False, 0.03)
            second.publish_depth(np.ascontiguousarray(depth[:, ::-1]), stamp_ns + 1)

        fixture.send_until(send, lambda: "second_optical_frame" in get_status().message)
        fixture.clouds.clear()
        fixture.send_until(send, lambda: len(fixture.clouds) > 5 and fixture.clouds[-1].width == 17 * len(expected))
    assert len({cloud.header.frame_id for cloud in fixture.clouds}) == 1
