"""A camera's driver, the node and RViz. Arguments that are not listed go to the driver, as does driver.NAME."""

from pathlib import Path

from ament_index_python import PackageNotFoundError, get_package_share_path
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    IncludeLaunchDescription,
    OpaqueFunction,
    SetEnvironmentVariable,
    SetLaunchConfiguration,
    UnsetLaunchConfiguration,
)
from launch.launch_description_sources import AnyLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node, PushRosNamespace

from pose_hybrid_ros.core.errors import InputError
from pose_hybrid_ros.ros.launch.arguments import (
    DRIVER_PREFIX,
    NODE_ARGUMENTS,
    get_transport_environment,
    select_driver_arguments,
)
from pose_hybrid_ros.ros.launch.cameras import Driver, find_driver

SHARE_DIRECTORY = get_package_share_path("pose_hybrid_ros")
ARGUMENTS = [
    ("camera", "", "realsense, orbbec, azure_kinect, openni2, kinect1, kinect2, zed, oak, gazebo, or your own."),
    ("cameras_file", "", "Your own cameras, in the form of config/cameras.yaml."),
    ("driver_launch", "", "Another of the driver's launch files, by name or path."),
    ("rviz", "true", "Open RViz."),
]
# Several drivers have a `namespace`, `params_file` or `publish_tf` of their own, which must not get these values.
OWN_ARGUMENT_NAMES = {*NODE_ARGUMENTS, *(name for name, _, _ in ARGUMENTS)} - {"use_sim_time"}


def generate_launch_description() -> LaunchDescription:
    declared = [DeclareLaunchArgument(name, default_value=value, description=text) for name, value, text in ARGUMENTS]
    node = IncludeLaunchDescription(AnyLaunchDescriptionSource(str(SHARE_DIRECTORY / "launch/pose.launch.py")))
    return LaunchDescription([GroupAction([*declared, OpaqueFunction(function=start_driver), node])])


def start_driver(context: LaunchContext) -> list[Action]:
    arguments = context.launch_configurations
    table_paths = [SHARE_DIRECTORY / "config/cameras.yaml"]
    if arguments["cameras_file"]:
        table_paths.append(Path(arguments["cameras_file"]).expanduser())
    driver = find_driver(arguments["camera"], table_paths)
    try:
        driver_share_directory = get_package_share_path(driver.package)
    except PackageNotFoundError:
        raise InputError(f"this camera needs the ROS package {driver.package}: install it, and source it") from None
    namespace = arguments.get("namespace", "")
    driver = driver.select_version(driver_share_directory).resolve(
        select_driver_arguments(arguments, OWN_ARGUMENT_NAMES), namespace, arguments.get("ros_namespace", "")
    )

    hidden_names = [*OWN_ARGUMENT_NAMES, *(name for name in arguments if name.startswith(DRIVER_PREFIX))]
    environment = get_transport_environment(SHARE_DIRECTORY / "config")
    scope = [UnsetLaunchConfiguration(name) for name in hidden_names]
    scope += [SetEnvironmentVariable(name, value) for name, value in environment.items()]
    if namespace and not driver.name:
        scope.append(PushRosNamespace(namespace))
    topics = {"depth_topic": driver.depth_topic, "points_topic": driver.points_topic}
    return [
        GroupAction([*scope, *create_driver_actions(driver, driver_share_directory, arguments["driver_launch"])]),
        *(SetLaunchConfiguration(name, topic) for name, topic in topics.items() if not arguments.get(name)),
    ]


def create_driver_actions(driver: Driver, share_directory: Path, launch_file_name: str) -> list[Action]:
    if driver.launch or launch_file_name:
        source = AnyLaunchDescriptionSource(str(driver.find_launch_file(share_directory, launch_file_name)))
        return [IncludeLaunchDescription(source, launch_arguments=driver.arguments.items())]
    parameters = {name: LaunchConfiguration(name) for name in driver.arguments}  # which converts "30" to an integer
    return [
        *(SetLaunchConfiguration(name, value) for name, value in driver.arguments.items()),
        Node(
            package=driver.package,
            executable=driver.executable,
            arguments=driver.command,
            parameters=[parameters] if parameters else None,
            output="screen",
        ),
    ]
