"""The node alone, on topics that exist already."""

from pathlib import Path

from ament_index_python import get_package_share_path
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, OpaqueFunction
from launch_ros.actions import Node

from pose_hybrid_ros.core.errors import InputError
from pose_hybrid_ros.ros.launch.arguments import (
    PARAMETER_ARGUMENTS,
    build_node_remappings,
    build_parameter_overrides,
    build_rviz_remappings,
    get_transport_environment,
    parse_boolean,
)

CONFIG_DIRECTORY = get_package_share_path("pose_hybrid_ros") / "config"
ARGUMENTS = [
    ("namespace", "", "Of the node, and of RViz."),
    ("params_file", str(CONFIG_DIRECTORY / "pose_hybrid.yaml"), "The node's parameters; arguments take precedence."),
    ("rviz", "false", "Open RViz."),
    ("use_sim_time", "false", "Take the time from /clock."),
    ("depth_topic", "", "The depth image, in place of depth/image."),
    ("info_topic", "", "Its CameraInfo, if that is not camera_info beside it."),
    ("points_topic", "", "The point cloud, in place of depth/points."),
    *((name, "", description) for name, description in PARAMETER_ARGUMENTS.items()),
]


def generate_launch_description() -> LaunchDescription:
    declared = [DeclareLaunchArgument(name, default_value=value, description=text) for name, value, text in ARGUMENTS]
    return LaunchDescription([GroupAction([*declared, OpaqueFunction(function=create_nodes)])])


def create_nodes(context: LaunchContext) -> list[Node]:
    arguments = context.launch_configurations
    params_file = Path(arguments["params_file"]).expanduser()
    if not params_file.is_file():
        raise InputError(f"the params_file {params_file} does not exist")
    overrides = build_parameter_overrides(arguments)
    namespace = arguments["namespace"] or None
    pose_node = Node(
        package="pose_hybrid_ros",
        executable="pose_node",
        namespace=namespace,
        parameters=[params_file, overrides] if overrides else [params_file],
        remappings=build_node_remappings(arguments),
        additional_env=get_transport_environment(CONFIG_DIRECTORY),  # the node publishes large images too
        output="screen",
    )
    if not parse_boolean("rviz", arguments):
        return [pose_node]
    rviz = Node(
        package="rviz2",
        executable="rviz2",
        namespace=namespace,
        arguments=["-d", str(CONFIG_DIRECTORY / "pose_hybrid.rviz"), "-f", overrides["view_frame"]],
        parameters=[{"use_sim_time": parse_boolean("use_sim_time", arguments)}],
        remappings=build_rviz_remappings(arguments),
        output="screen",
    )
    return [pose_node, rviz]
