"""The recipes of docs/recipes.md, over real DDS."""

import itertools
import runpy
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import yaml
from node_fixture import get_stamp_ns, get_still, start_driver, start_node
from rclpy.qos import qos_profile_sensor_data
from scipy.spatial import cKDTree
from skeletons import build_joints, build_person

from pose_hybrid_ros import JOINTS
from pose_hybrid_ros.messages.classes import get_ros_class
from pose_hybrid_ros.messages.outputs import FrameResult, OutputSerializer
from pose_hybrid_ros.messages.points import read_fields
from pose_hybrid_ros.ros.testing.harness import find_config_directory, spin_until

EXAMPLES = Path(__file__).parents[2] / "examples"
CLOUD_TYPE = "sensor_msgs/msg/PointCloud2"


@contextmanager
def start_example(file_name, class_name, type_name, topic):
    """Yield a function that publishes people for a duration in 10 Hz steps, and returns the example's new messages."""
    with start_driver() as fixture:
        driver = fixture.driver
        example = runpy.run_path(str(EXAMPLES / file_name))[class_name](
            context=driver.context, namespace=driver.get_namespace()
        )
        driver.executor.add_node(example)
        messages = fixture.subscribe(type_name, topic)
        publisher = driver.create_publisher(get_ros_class(CLOUD_TYPE), "pose_hybrid/joint_cloud", 10)
        fixture.wait_until(
            lambda: publisher.get_subscription_count() == 2 and example.publisher.get_subscription_count()
        )
        stamps = itertools.count(10**9, 10**8)

        def publish_people(people, duration_s=0.1):
            messages.clear()
            for stamp_ns in itertools.islice(stamps, round(duration_s * 10)):
                publisher.publish(OutputSerializer().serialize("joint_cloud", FrameResult(stamp_ns, "map", people)))
                fixture.wait_until(lambda stamp_ns=stamp_ns: stamp_ns in map(get_stamp_ns, fixture.clouds))
                for _ in range(4):  # the example's callback, and the one for its message
                    driver.executor.spin_once(0.002)
            spin_until(driver, lambda: False, 0.03)
            return list(messages)

        yield publish_people
        example.destroy_node()


def get_xy(goal):
    return goal.pose.position.x, goal.pose.position.y


def test_the_follower_keeps_to_the_person_who_raised_a_hand_until_they_stop_it():
    def place_person(person_id, x, **degrees):
        return build_person(build_joints(**degrees) + [x, 1, 0], person_id)

    bystander = place_person(1, 1.0)
    with start_example("follow_person.py", "PersonFollower", "geometry_msgs/msg/PoseStamped", "goal_update") as publish:
        assert not publish([bystander, place_person(2, 3.0)])
        assert get_xy(publish([bystander, place_person(2, 3.0, r_p_shoulder=170)])[-1]) == pytest.approx((3, 1))
        assert get_xy(publish([place_person(1, 1.0, r_p_shoulder=170), place_person(2, 4.0)])[-1]) == pytest.approx(
            (4, 1)
        )
        assert not publish([bystander, place_person(2, 4.0, p_shoulder=170)])
        assert not publish([bystander, place_person(2, 4.0, r_p_shoulder=170)])  # one hand comes down first
        assert not publish([bystander, place_person(2, 4.0)])


def test_steady_pointing_sends_one_goal_and_a_sweeping_arm_none():
    def point_arm(heading):
        return build_person(build_joints(heading=heading, r_p_shoulder=62))

    with start_example("go_where_pointed.py", "PointingGoal", "geometry_msgs/msg/PoseStamped", "goal_pose") as publish:
        assert not publish([build_person()], 1.2)
        assert not any(publish([point_arm(heading)], 0.2) for heading in range(0, 140, 20))
        (goal,) = publish([point_arm(180)], 2.0)
    shoulder = point_arm(180).joints[JOINTS.index("right_shoulder")]
    expected = shoulder[:2] + [0, shoulder[2] * np.tan(np.radians(62))]
    assert get_xy(goal) == pytest.approx(expected, abs=0.02)
    assert goal.header.frame_id == "map"


def test_the_handover_target_is_in_front_of_a_hand_that_is_held_out_and_still():
    offering = build_person(build_joints(r_y_shoulder=90, r_p_shoulder=50, r_elbow=40))
    hand = offering.joints[JOINTS.index("right_hand")]
    with start_example(
        "hand_over.py", "HandoverTarget", "geometry_msgs/msg/PointStamped", "handover_target"
    ) as publish:
        assert not publish([build_person()], 0.8)
        assert not publish([offering], 0.4)
        point = publish([offering], 0.3)[-1].point
        assert (point.x, point.y, point.z) == pytest.approx(hand + [0.15, 0, 0], abs=1e-3)
        assert not publish([build_person(offering.joints + [0.2, 0, 0])], 0.3)


def test_the_clouds_for_nav2_and_moveit_arrive_best_effort_and_separate_people_from_the_scene():
    nav2 = yaml.safe_load((find_config_directory() / "nav2_costmap.yaml").read_text())
    moveit = yaml.safe_load((find_config_directory() / "moveit_sensors_3d.yaml").read_text())
    global_layer, local_layer = (nav2[name][name]["ros__parameters"]["depth_layer"] for name in nav2)
    scene_topic, people_topic = (local_layer[source]["topic"] for source in local_layer["observation_sources"].split())
    assert global_layer["scene"]["topic"] == moveit[moveit["sensors"][0]]["point_cloud_topic"] == scene_topic

    depth, _, expected = get_still()
    with start_node(track=True) as fixture:
        scenes = fixture.subscribe(CLOUD_TYPE, scene_topic[1:], qos_profile_sensor_data)
        surfaces = fixture.subscribe(CLOUD_TYPE, people_topic[1:], qos_profile_sensor_data)
        camera = fixture.create_camera()
        people = fixture.track_people(camera, depth, len(expected))
        scenes.clear()
        surfaces.clear()
        fixture.publish_until(camera, depth, lambda: scenes and surfaces)
    scene, surface = (
        np.stack(read_fields(cloud, "xyz"), axis=2).reshape(-1, 3) for cloud in (scenes[-1], surfaces[-1])
    )
    scene = scene[np.isfinite(scene[:, 0])]
    assert len(scene) > 0.5 * np.count_nonzero(depth[::2, ::2])
    upper_bodies = np.concatenate([person.joints[: JOINTS.index("left_knee")] for person in people])
    assert cKDTree(scene).query(upper_bodies)[0].min() > 0.12
    assert np.median(cKDTree(surface).query(upper_bodies)[0]) < 0.12
