"""Several cameras and their fusion, from one YAML file. See docs/multi_camera.md."""

from pathlib import Path

from ament_index_python import get_package_share_path
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, IncludeLaunchDescription, OpaqueFunction
from launch.launch_description_sources import AnyLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from pose_hybrid_ros.core.errors import InputError
from pose_hybrid_ros.fusion.rig import read_rig
from pose_hybrid_ros.ros.fusion.launch_plan import plan_camera_launches
from pose_hybrid_ros.ros.launch.arguments import parse_boolean

SHARE = get_package_share_path("pose_hybrid_ros")
ARGUMENTS = [
    ("rig_file", None, "The YAML file of the cameras."),
    ("host", "", "Start the cameras that have this host. If empty: those that have none, and the fusion."),
    ("params_file", "", "Parameters of the fusion node."),
    ("publish_tf", "", "The fusion node's parameter of this name, over params_file."),
    ("publish_hri", "", "The fusion node's parameter of this name, over params_file."),
    ("rviz", "true", "Open RViz beside the fusion."),
    ("use_sim_time", "false", "Take the time from /clock."),
]


def generate_launch_description() -> LaunchDescription:
    declared = [DeclareLaunchArgument(name, default_value=value, description=text) for name, value, text in ARGUMENTS]
    return LaunchDescription([GroupAction([*declared, OpaqueFunction(function=create_actions)])])


def create_actions(context: LaunchContext) -> list[Action]:
    arguments = context.launch_configurations
    rig_file = Path(arguments["rig_file"]).expanduser().absolute()
    rig = read_rig(rig_file)
    # Without forwarding, a camera's launch file passes none of these arguments on to its driver.
    parent = {"ros_namespace": LaunchConfiguration("ros_namespace")} if "ros_namespace" in arguments else {}
    actions: list[Action] = []
    for file_name, camera_arguments in plan_camera_launches(rig, arguments["host"], arguments["use_sim_time"]):
        source = AnyLaunchDescriptionSource(str(SHARE / "launch" / file_name))
        include = IncludeLaunchDescription(source, launch_arguments=camera_arguments.items())
        actions.append(GroupAction([include], forwarding=False, launch_configurations=parent))
    if arguments["host"]:
        return actions

    files = [Path(arguments["params_file"]).expanduser()] if arguments["params_file"] else []
    if files and not files[0].is_file():
        raise InputError(f"the params_file {files[0]} does not exist")
    clock = {"use_sim_time": parse_boolean("use_sim_time", arguments)}
    flags = {name: parse_boolean(name, arguments) for name in ("publish_tf", "publish_hri") if arguments[name]}
    parameters = [*files, {"rig_file": str(rig_file), **flags, **clock}]
    actions.append(Node(package="pose_hybrid_ros", executable="fusion_node", parameters=parameters, output="screen"))
    if parse_boolean("rviz", arguments):
        rviz_arguments = ["-d", str(SHARE / "config/pose_hybrid.rviz"), "-f", rig.world_frame]
        remappings = [("pose_hybrid/markers", "pose_fusion/markers")]
        actions.append(
            Node(
                package="rviz2", executable="rviz2", arguments=rviz_arguments, parameters=[clock], remappings=remappings
            )
        )
    return actions
