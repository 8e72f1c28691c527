from dataclasses import fields

import pytest
import yaml

from pose_hybrid_ros import InputError
from pose_hybrid_ros.messages.topics import CLOUD, IMAGE, INFO
from pose_hybrid_ros.ros.launch.arguments import (
    NODE_ARGUMENTS,
    build_node_remappings,
    build_parameter_overrides,
    build_rviz_remappings,
    get_transport_environment,
    select_bag_topics,
    select_driver_arguments,
)
from pose_hybrid_ros.ros.launch.cameras import find_driver
from pose_hybrid_ros.ros.parameters import Parameters
from pose_hybrid_ros.ros.testing.harness import find_config_directory

CONFIG = find_config_directory()
TABLE = CONFIG / "cameras.yaml"
DEFAULTS = dict.fromkeys(NODE_ARGUMENTS, "") | {"rviz": "false", "use_sim_time": "false"}
# From the drivers' sources: alone, and as the left one of two.
TOPICS = {
    "realsense": ("/camera/camera/depth/image_rect_raw", "/camera/left/depth/image_rect_raw"),
    "orbbec": ("/camera/depth/image_raw", "/left/depth/image_raw"),
    "azure_kinect": ("/depth/image_raw", "/left/depth/image_raw"),
    "openni2": ("/camera/depth/image_raw", "/left/depth/image_raw"),
    "kinect1": ("/depth/image_raw", "/left/depth/image_raw"),
    "kinect2": ("/kinect2/sd/image_depth_rect", "/left/sd/image_depth_rect"),
    "zed": ("/zed/zed_node/depth/depth_registered", "/left/zed_node/depth/depth_registered"),
    "oak": ("/oak/stereo/image_raw", "/left/stereo/image_raw"),
    "gazebo": ("/rgbd_camera/depth_image", "/rgbd_camera/depth_image"),
}


@pytest.mark.parametrize("camera", yaml.safe_load(TABLE.read_text()))
def test_each_cameras_topic_is_where_its_driver_publishes(camera):
    driver = find_driver(camera, [TABLE])
    assert (driver.resolve({}).depth_topic, driver.resolve({}, "left").depth_topic) == TOPICS[camera]


def test_the_users_arguments_reach_the_driver_and_move_the_topic():
    driver = find_driver("orbbec", [TABLE]).resolve({"serial_number": "007", "camera_name": "top"}, "left", "/robot")
    assert driver.arguments == {"camera_name": "top", "enable_point_cloud": "false", "serial_number": "007"}
    assert driver.depth_topic == "/robot/top/depth/image_raw"


def test_a_user_adds_a_camera_and_mistakes_are_named(tmp_path):
    table = tmp_path / "mine.yaml"
    text = (
        "tof: {package: p, launch: a.launch.py, points_topic: cloud}\nbad: {package: p, lunch: a}\nbare: {package: p}"
    )
    table.write_text(text, "utf-8-sig")
    driver = find_driver("tof", [TABLE, table])
    assert driver.resolve({}).points_topic == "/cloud"
    for camera, reason in {"bad": "lunch", "bare": "launch or executable", "tofu": "realsense.*tof,"}.items():
        with pytest.raises(InputError, match=reason):
            find_driver(camera, [TABLE, table])
    (tmp_path / "b.launch.py").touch()
    assert driver.find_launch_file(tmp_path, "b.launch.py") == tmp_path / "b.launch.py"
    with pytest.raises(InputError, match="no launch file a.launch.py.*b.launch.py"):
        driver.find_launch_file(tmp_path)


def test_only_arguments_that_are_given_override_the_parameter_file():
    assert build_parameter_overrides(DEFAULTS) == {}
    arguments = DEFAULTS | {
        "depth_scale": "1",
        "rviz": "True",
        "namespace": "left",
        "depth_topic": "/a/b/compressedDepth",
    }
    assert build_parameter_overrides(arguments) == {"depth_scale": 1.0, "view_frame": "left_pose_hybrid_view"}
    assert build_node_remappings(arguments) == [("depth/image", "/a/b/compressedDepth")]


@pytest.mark.parametrize(
    "image, info", [("", "depth/camera_info"), ("raw", "camera_info"), ("/a/b/compressedDepth", "/a/camera_info")]
)
def test_rviz_gets_the_camera_info_under_the_absolute_name_that_image_transport_derives(image, info):
    assert (
        dict(build_rviz_remappings(DEFAULTS | {"namespace": "left", "depth_topic": image}))["/depth/camera_info"]
        == info
    )


def test_a_bags_depth_is_found_or_asked_for():
    topics = {"/a/depth/image": IMAGE, "/a/depth/camera_info": INFO, "/a/color/image": IMAGE, "/a/depth/points": CLOUD}
    assert select_bag_topics(topics, {}) == {"depth_topic": "/a/depth/image", "info_topic": "/a/depth/camera_info"}
    assert select_bag_topics(topics, {"points_topic": "a/depth/points"}) == {
        "points_topic": "/a/depth/points",
        "input": "points",
    }
    with pytest.raises(InputError, match="with depth_topic:="):
        select_bag_topics(topics | {name.replace("/a/", "/b/"): kind for name, kind in topics.items()}, {})
    with pytest.raises(InputError, match="no messages on /c"):
        select_bag_topics(topics, {"depth_topic": "/c"})


def test_the_transport_profile_defers_to_the_users_own_and_opens_no_interface_that_they_closed():
    assert set(get_transport_environment(CONFIG, {}).values()) == {str(CONFIG / "fastdds.xml")}
    assert get_transport_environment(CONFIG, {"FASTRTPS_DEFAULT_PROFILES_FILE": "mine.xml"}) == {}
    (confined,) = set(get_transport_environment(CONFIG, {"ROS_LOCALHOST_ONLY": "1"}).values())
    with open(confined) as file:
        assert "UDPv4" not in file.read()


def test_every_parameter_is_a_launch_argument_of_its_own_type():
    defaults = {setting.name: setting.default for setting in fields(Parameters)}
    texts = {name: str(list(value) if isinstance(value, tuple) else value) for name, value in defaults.items()}
    texts |= {"publish_tf": "true", "up": "[0, -1, 0]", "exclude": "0,0,0, 1,1,1.5", "world_frame": "007"}
    overrides = build_parameter_overrides(DEFAULTS | texts)
    expected = Parameters(publish_tf=True, up=(0, -1, 0), exclude=(0, 0, 0, 1, 1, 1.5), world_frame="007")
    assert Parameters(**overrides) == expected


@pytest.mark.parametrize("name, text", [("max_people", "2.5"), ("up", "[a]"), ("track", "yes"), ("max_range", "far")])
def test_an_argument_of_the_wrong_type_is_named(name, text):
    with pytest.raises(InputError, match=f"{name} must be"):
        build_parameter_overrides(DEFAULTS | {name: text})


def test_the_driver_gets_unknown_arguments_and_prefixed_ones():
    arguments = {"publish_tf": "true", "driver.publish_tf": "false", "serial_no": "_1", "ros_namespace": "/a"}
    assert select_driver_arguments(arguments, set(NODE_ARGUMENTS)) == {"publish_tf": "false", "serial_no": "_1"}


@pytest.mark.parametrize(
    "camera, version, expected_launch, expected_topic",
    [
        ("openni2", "2.0.3", "camera_with_cloud_norgb.launch.py", "/camera/depth/image_raw"),
        ("openni2", "2.2.0", "camera_with_cloud_norgb.launch.py", "/camera/depth/image_raw"),
        ("openni2", "2.2.1", "camera_with_cloud_norgb.launch.py", "/camera/depth_raw/image"),
        ("openni2", "2.10.0", "camera_with_cloud_norgb.launch.py", "/camera/depth_raw/image"),
        ("oak", "2.13.0", "camera.launch.py", "/oak/stereo/image_raw"),
        ("oak", "3.0.7", "driver.launch.py", "/oak/stereo/image_raw"),
    ],
)
def test_the_installed_version_of_a_driver_is_followed(tmp_path, camera, version, expected_launch, expected_topic):
    (tmp_path / "package.xml").write_text(f"<package><version>{version}</version></package>")
    driver = find_driver(camera, [TABLE]).select_version(tmp_path).resolve({})
    assert (driver.launch, driver.depth_topic) == (expected_launch, expected_topic)


def test_rviz_shows_compressed_depth_only_in_place_of_the_image_and_accepts_a_best_effort_cloud():
    layout = yaml.safe_load((CONFIG / "pose_hybrid.rviz").read_text())
    displays = {display["Name"]: display for display in layout["Visualization Manager"]["Displays"]}
    assert displays["Points"]["Topic"]["Reliability Policy"] == "Best Effort"
    compressed = displays["Compressed depth"]
    subscribed_topic = f"{compressed['Depth Map Topic']}/{compressed['Depth Map Transport Hint']}"
    remappings = dict(build_rviz_remappings(DEFAULTS | {"depth_topic": "/a/image/compressedDepth"}))
    assert remappings[subscribed_topic] == "/a/image/compressedDepth"
    assert subscribed_topic not in dict(build_rviz_remappings(DEFAULTS | {"depth_topic": "/a/image"}))
