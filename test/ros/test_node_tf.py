import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Quaternion, Transform, TransformStamped, Vector3
from node_fixture import get_stamp_ns, get_still, stack_joints, start_node
from rclpy.qos import qos_profile_sensor_data
from scipy.spatial.transform import Rotation
from std_srvs.srv import SetBool

from pose_hybrid_ros import JOINTS, PoseEstimator, people_from_cloud
from pose_hybrid_ros.messages.classes import get_ros_class
from pose_hybrid_ros.messages.encode import build_cloud_message, build_header, unproject_depth
from pose_hybrid_ros.ros import inputs
from pose_hybrid_ros.ros.publisher import LATCHED_QOS
from pose_hybrid_ros.ros.testing.harness import FRAME_ID

TFMessage = pytest.importorskip("tf2_msgs.msg").TFMessage
PRIVATE_TF = ("/tf:=tf", "/tf_static:=tf_static")
PELVIS = JOINTS.index("pelvis")


def build_tf_message(stamp_ns, parent, child, pose):
    translation = Vector3(**dict(zip("xyz", pose[:3, 3].tolist())))
    rotation = Quaternion(**dict(zip("xyzw", Rotation.from_matrix(pose[:3, :3]).as_quat().tolist())))
    header = build_header(get_ros_class, stamp_ns, parent)
    transform = Transform(translation=translation, rotation=rotation)
    return TFMessage(transforms=[TransformStamped(header=header, child_frame_id=child, transform=transform)])


def build_translation(x):
    pose = np.eye(4)
    pose[0, 3] = x
    return pose


@pytest.fixture(scope="module")
def camera_pose():
    """The pose of the demo's optical frame in a base frame on the floor, with z up."""
    depth, K, _ = get_still()
    estimator = PoseEstimator()
    for index in range(10):
        people = estimator(depth, K, stamp=index / 30)
    up = estimator.up
    height = -people[0].floor_pose[:3, 3] @ up
    left = np.cross(up, [0, 0, 1]) / np.linalg.norm(np.cross(up, [0, 0, 1]))
    pose = np.eye(4)
    pose[:3, :3] = np.cross(left, up), left, up
    pose[2, 3] = height
    return pose


def transform_points(points, pose):
    return points @ pose[:3, :3].T + pose[:3, 3]


def publish_static(fixture, parent, child, pose):
    fixture.driver.create_publisher(TFMessage, "tf_static", LATCHED_QOS).publish(
        build_tf_message(0, parent, child, pose)
    )


def create_sender_with_tf(fixture, camera, depth, pose):
    publisher = fixture.driver.create_publisher(TFMessage, "tf", 100)

    def send(stamp_ns):
        publisher.publish(build_tf_message(stamp_ns, "odom", FRAME_ID, pose))
        camera.publish_depth(depth, stamp_ns)

    return send


def test_output_frame_is_reached_at_the_images_stamp_and_nothing_is_published_without_it(camera_pose):
    depth, K, _ = get_still()
    with start_node(*PRIVATE_TF, world_frame="odom", output_frame="odom") as fixture:
        get_status, camera = fixture.subscribe_to_status(), fixture.create_camera()
        masks = fixture.subscribe("sensor_msgs/msg/Image", "pose_hybrid/mask")
        fixture.publish_until(camera, depth, lambda: masks and "no people are published" in get_status().message)
        assert get_status().level == DiagnosticStatus.ERROR
        assert not fixture.clouds

        publish_static(fixture, "base", FRAME_ID, camera_pose)
        odometry = fixture.driver.create_publisher(TFMessage, "tf", 100)

        def send(stamp_ns):
            """The robot drives at 1 m/s, and its odometry never has the image's own stamp."""
            odometry.publish(build_tf_message(stamp_ns, "arm", "gripper", np.eye(4)))
            for odometry_ns in (stamp_ns - 10**7, stamp_ns + 10**7):
                odometry.publish(build_tf_message(odometry_ns, "odom", "base", build_translation(odometry_ns / 1e9)))
            camera.publish_depth(depth, stamp_ns)

        fixture.send_until(send, lambda: len(fixture.clouds) > 5)
    cloud = fixture.clouds[-1]
    pose = build_translation(get_stamp_ns(cloud) / 1e9) @ camera_pose
    expected = transform_points(stack_joints(PoseEstimator(track=False)(depth, K, camera_pose=pose)), pose)
    np.testing.assert_allclose(stack_joints(people_from_cloud(cloud)), expected, atol=1e-3)


@pytest.mark.parametrize("output_frame", ["", "odom"])
def test_ids_and_the_frame_of_the_outputs_outlast_a_gap_in_tf(camera_pose, output_frame):
    depth, _, expected = get_still()
    with start_node(*PRIVATE_TF, track=True, world_frame="odom", output_frame=output_frame) as fixture:
        get_status, camera = fixture.subscribe_to_status(), fixture.create_camera()
        send_with_tf = create_sender_with_tf(fixture, camera, depth, camera_pose)
        fixture.send_until(
            send_with_tf, lambda: len(fixture.clouds) > 10 and fixture.clouds[-1].width == 17 * len(expected)
        )
        ids = [person.id for person in people_from_cloud(fixture.clouds[-1])]
        fixture.publish_until(camera, depth, lambda: "older than the image" in get_status().message)
        assert [person.id for person in people_from_cloud(fixture.get_next_cloud(send_with_tf))] == ids
    assert {cloud.header.frame_id for cloud in fixture.clouds} == {output_frame or FRAME_ID}


def test_a_box_of_exclude_stays_in_the_world_before_and_after_tf_is_available(camera_pose):
    depth, _, (excluded, *others) = get_still()
    centre = transform_points(excluded.joints[PELVIS], camera_pose)
    box = [*(centre - [0.4, 0.4, 1]), *(centre + [0.4, 0.4, 1])]
    with start_node(*PRIVATE_TF, track=True, world_frame="odom", exclude=list(map(float, box))) as fixture:
        get_status, camera = fixture.subscribe_to_status(), fixture.create_camera()
        fixture.publish_until(camera, depth, lambda: "boxes of exclude" in get_status().message)
        assert not fixture.clouds
        fixture.send_until(create_sender_with_tf(fixture, camera, depth, camera_pose), lambda: len(fixture.clouds) > 10)
        fixture.publish_until(camera, depth, lambda: "older than the image" in get_status().message)
    for cloud in fixture.clouds[10:]:
        pelvises = [person.joints[PELVIS] for person in people_from_cloud(cloud)]
        np.testing.assert_allclose(pelvises, [person.joints[PELVIS] for person in others], atol=0.2)


def test_a_volatile_publisher_on_tf_static_hides_no_latched_transform(camera_pose):
    with start_node(*PRIVATE_TF, track=True, output_frame="base") as fixture:
        fixture.call_service(SetBool, "set_enabled", data=False)
        publish_static(fixture, "base", FRAME_ID, camera_pose)
        fixture.driver.create_publisher(TFMessage, "tf_static", qos_profile_sensor_data)
        fixture.call_service(SetBool, "set_enabled", data=True)
        fixture.get_people(fixture.create_camera(), get_still()[0])
    assert fixture.clouds[-1].header.frame_id == "base"


def test_an_image_under_an_x_forward_frame_id_is_a_warning():
    with start_node(*PRIVATE_TF, track=True, world_frame="odom") as fixture:
        get_status, camera = fixture.subscribe_to_status(), fixture.create_camera()
        x_forward_pose = np.eye(4)
        x_forward_pose[2, 3] = 1.0
        publish_static(fixture, "odom", FRAME_ID, x_forward_pose)
        fixture.publish_until(camera, get_still()[0], lambda: "must be an optical frame" in get_status().message)
        assert get_status().level == DiagnosticStatus.WARN


def test_a_cloud_in_base_link_is_refused_until_tf_gives_the_camera(camera_pose):
    depth, K, expected = get_still()
    points = transform_points(unproject_depth(depth, K)[depth > 0], camera_pose).astype(np.float32)
    with start_node(*PRIVATE_TF, track=True) as fixture:
        get_status = fixture.subscribe_to_status()
        publisher = fixture.driver.create_publisher(get_ros_class("sensor_msgs/msg/PointCloud2"), "depth/points", 1)

        def send(stamp_ns):
            publisher.publish(build_cloud_message(get_ros_class, build_header(get_ros_class, stamp_ns, "base"), points))

        fixture.send_until(send, lambda: "camera_frame" in get_status().message)
        assert not fixture.clouds
        publish_static(fixture, "base", FRAME_ID, camera_pose)
        fixture.send_until(send, lambda: fixture.clouds and fixture.clouds[-1].width == 17 * len(expected))
    assert fixture.clouds[-1].header.frame_id == FRAME_ID
    errors = stack_joints(people_from_cloud(fixture.clouds[-1])) - stack_joints(expected)
    assert np.linalg.norm(errors, axis=2).mean() < 0.08


def test_the_outputs_keep_the_images_frame_when_a_cloud_in_another_frame_replaces_it(monkeypatch):
    monkeypatch.setattr(inputs, "INPUT_TIMEOUT_S", 0.4)
    depth, _, expected = get_still()
    with start_node(*PRIVATE_TF, track=True) as fixture:
        publish_static(fixture, FRAME_ID, "colour_optical_frame", build_translation(0.5))
        fixture.track_people(fixture.create_camera(), depth, len(expected))
        clouds = fixture.create_camera(is_cloud=True)
        clouds.frame_id = "colour_optical_frame"
        fixture.get_people(clouds, depth)
        actual = fixture.track_people(clouds, depth, len(expected))
    assert {cloud.header.frame_id for cloud in fixture.clouds} == {FRAME_ID}
    offsets = stack_joints(actual)[:, PELVIS] - stack_joints(expected)[:, PELVIS]
    np.testing.assert_allclose(offsets, [[0.5, 0, 0]] * len(expected), atol=0.1)


def test_peoples_frames_carry_the_namespace_and_the_view_is_upright_and_outlasts_a_loop():
    depth = get_still()[0]
    with start_node(*PRIVATE_TF, track=True, view_frame="view") as fixture:
        dynamic = fixture.subscribe("tf2_msgs/msg/TFMessage", "tf")
        static, camera = fixture.subscribe("tf2_msgs/msg/TFMessage", "tf_static", LATCHED_QOS), fixture.create_camera()
        fixture.publish_until(camera, depth, lambda: static)
        assert not dynamic
        assert fixture.set_parameter("publish_tf", True).successful
        fixture.publish_until(camera, depth, lambda: dynamic)
        child_frames = [transform.child_frame_id for transform in dynamic[0].transforms]
        assert any(name.startswith(f"body_{fixture.driver.get_namespace()[1:]}_") for name in child_frames)
        assert len(static) == 1
        camera.publish_depth(depth, 5)
        fixture.wait_until(lambda: len(static) > 1)
    (view,) = static[-1].transforms
    assert (view.header.frame_id, view.child_frame_id) == (FRAME_ID, "view")
    rotation = view.transform.rotation
    forward_and_up = Rotation.from_quat([rotation.x, rotation.y, rotation.z, rotation.w]).apply([[1, 0, 0], [0, 0, 1]])
    np.testing.assert_allclose(forward_and_up, [[0, 0, 1], [0, -1, 0]], atol=1e-9)


def test_camera_frame_replaces_the_frame_id_of_an_image():
    with start_node(*PRIVATE_TF, track=True, camera_frame="left_optical_frame") as fixture:
        assert fixture.get_people(fixture.create_camera(), get_still()[0])
    assert fixture.clouds[-1].header.frame_id == "left_optical_frame"


def test_a_cloud_that_precedes_the_first_image_does_not_choose_the_frame_of_the_outputs(monkeypatch):
    monkeypatch.setattr(inputs, "INPUT_TIMEOUT_S", 60.0)
    depth = get_still()[0]
    with start_node(*PRIVATE_TF, track=True) as fixture:
        images, clouds = fixture.create_camera(), fixture.create_camera(is_cloud=True)
        clouds.frame_id = "colour_optical_frame"
        clouds.publish_depth(depth, next(fixture.stamps))
        for _ in range(5):
            fixture.driver.executor.spin_once(0.01)
        assert fixture.get_people(images, depth)
    assert {cloud.header.frame_id for cloud in fixture.clouds} == {FRAME_ID}
