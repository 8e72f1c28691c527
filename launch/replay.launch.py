"""Plays a bag, in simulated time, into the node and RViz."""

import sys
from pathlib import Path

import rosbag2_py
from ament_index_python import get_package_share_path
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    GroupAction,
    IncludeLaunchDescription,
    OpaqueFunction,
    RegisterEventHandler,
    SetLaunchConfiguration,
    Shutdown,
)
from launch.event_handlers import OnProcessExit
from launch.launch_description_sources import AnyLaunchDescriptionSource
from launch_ros.actions import Node

from pose_hybrid_ros.core.errors import InputError
from pose_hybrid_ros.ros.launch.arguments import get_transport_environment, parse_boolean, select_bag_topics

SHARE_DIRECTORY = get_package_share_path("pose_hybrid_ros")
ARGUMENTS = [
    ("bag", None, "A rosbag2: its directory, or an .mcap or .db3 file."),
    ("rate", "1.0", "The speed of playback."),
    ("loop", "false", "Restart the bag at its end."),
    ("rviz", "true", "Open RViz. Without it, the launch ends with the bag."),
]
DISCOVERY_DELAY_S = 4  # Fast DDS takes either 0.1 s or 3 s


def generate_launch_description() -> LaunchDescription:
    declared = [DeclareLaunchArgument(name, default_value=value, description=text) for name, value, text in ARGUMENTS]
    source = AnyLaunchDescriptionSource(str(SHARE_DIRECTORY / "launch/pose.launch.py"))
    node = IncludeLaunchDescription(source, launch_arguments=[("use_sim_time", "true")])
    return LaunchDescription([GroupAction([*declared, OpaqueFunction(function=prepare_player), node])])


def prepare_player(context: LaunchContext) -> list[Action]:
    arguments = context.launch_configurations
    bag_path = Path(arguments["bag"]).expanduser()
    topics = read_topic_types(bag_path)
    command = ["ros2", "bag", "play", str(bag_path), "--rate", arguments["rate"], "--disable-keyboard-controls"]
    # A loop shows its first frames again, and would repeat the delay in each pass.
    command += ["--loop"] if parse_boolean("loop", arguments) else ["--delay", str(DISCOVERY_DELAY_S)]
    if "/clock" not in topics:
        command.append("--clock")
    player = ExecuteProcess(
        cmd=command,
        additional_env=get_transport_environment(SHARE_DIRECTORY / "config"),
        output="screen",
        on_exit=None if parse_boolean("rviz", arguments) else Shutdown(),
    )
    # A first start compiles for longer than many bags last, so the player starts when the node is ready.
    waiter = Node(
        executable=sys.executable,
        exec_name="wait_until_ready",
        arguments=["-m", "pose_hybrid_ros.ros.launch.wait_until_ready"],
        namespace=arguments.get("namespace") or None,
        on_exit=lambda event, _: [player] if event.returncode == 0 else None,
    )
    stop_with_pose_node = OnProcessExit(
        target_action=lambda action: isinstance(action, Node) and action.node_executable == "pose_node",
        on_exit=[Shutdown()],
    )
    return [
        *(SetLaunchConfiguration(name, value) for name, value in select_bag_topics(topics, arguments).items()),
        RegisterEventHandler(stop_with_pose_node),
        waiter,
    ]


def read_topic_types(bag_path: Path) -> dict[str, str]:
    """Return the type of each topic that has messages."""
    try:
        entries = rosbag2_py.Info().read_metadata(str(bag_path), "").topics_with_message_count
    except RuntimeError as error:
        advice = "`pose-hybrid process` also reads ROS 1 bags and truncated ones"
        raise InputError(f"cannot play {bag_path}: {error}; {advice}") from None
    return {entry.topic_metadata.name: entry.topic_metadata.type for entry in entries if entry.message_count}
