"""The launch files' arguments. This does not import the `launch` package, so ordinary tests reach it."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import yaml

from ...core.errors import InputError
from ...messages import topics as bag_topics
from ...messages.errors import AmbiguousTopicError, MissingCameraInfoError
from ..parameters import EMPTY_LIST_TEXT, Parameters, describe_parameter

#: Every parameter of the node is a launch argument. These are their descriptions.
PARAMETER_ARGUMENTS = {setting.name: describe_parameter(setting) for setting in fields(Parameters)}
#: The launch arguments that name topics, and the node's names for those.
TOPIC_ARGUMENTS = {"depth_topic": "depth/image", "info_topic": "depth/camera_info", "points_topic": "depth/points"}
#: Every argument of pose.launch.py.
NODE_ARGUMENTS = ("namespace", "params_file", "rviz", "use_sim_time", *TOPIC_ARGUMENTS, *PARAMETER_ARGUMENTS)
#: Passes an argument to the driver although the node has one of that name, as in ``driver.publish_tf:=false``.
DRIVER_PREFIX = "driver."

_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")


def flatten_namespace(namespace: str) -> str:
    """Return /robot/front as robot_front."""
    return "_".join(part for part in namespace.split("/") if part)


def parse_boolean(name: str, arguments: Mapping[str, Any]) -> bool:
    text = str(arguments[name]).lower()
    if text not in _BOOLEANS:
        raise InputError(f"{name} must be true or false, not {arguments[name]!r}")
    return _BOOLEANS[text]


def build_parameter_overrides(arguments: Mapping[str, str]) -> dict[str, Any]:
    """Return the parameters that launch arguments set, which take precedence over the parameter file."""
    overrides: dict[str, Any] = {}
    if parse_boolean("use_sim_time", arguments):
        overrides["use_sim_time"] = True
    if parse_boolean("rviz", arguments):
        namespace = f"{arguments.get('ros_namespace', '')}/{arguments['namespace']}"
        overrides["view_frame"] = flatten_namespace(f"{namespace}/pose_hybrid_view")
    for setting in fields(Parameters):
        if arguments[setting.name]:
            overrides[setting.name] = _parse_parameter(setting.name, type(setting.default), arguments)
    return overrides


def select_driver_arguments(arguments: Mapping[str, Any], own_names: set[str]) -> dict[str, str]:
    """Return the arguments that are not among the launch file's ``own_names``, and those with DRIVER_PREFIX."""
    texts = {name: value for name, value in arguments.items() if isinstance(value, str) and name != "ros_namespace"}
    plain = {name: value for name, value in texts.items() if name not in own_names}
    prefixed = {name.removeprefix(DRIVER_PREFIX): plain.pop(name) for name in texts if name.startswith(DRIVER_PREFIX)}
    return plain | prefixed


def build_node_remappings(arguments: Mapping[str, str]) -> list[tuple[str, str]]:
    return [(topic, arguments[argument]) for argument, topic in TOPIC_ARGUMENTS.items() if arguments[argument]]


def build_rviz_remappings(arguments: Mapping[str, str]) -> list[tuple[str, str]]:
    """Return the remappings for config/pose_hybrid.rviz."""
    depth_topic = arguments["depth_topic"] or "depth/image"
    image_topic = bag_topics.strip_transport(depth_topic)
    # A subscriber makes a driver compress every frame, so RViz gets the compressed topic only in place of the image.
    if depth_topic.endswith("/compressedDepth") or arguments["input"] == "compressed":
        image_remapping = ("depth/compressed_image/compressedDepth", f"{image_topic}/compressedDepth")
    else:
        image_remapping = ("depth/image", image_topic)
    return [
        image_remapping,
        # image_transport derives this absolute name, whatever the namespace and the image's remapping.
        ("/depth/camera_info", arguments["info_topic"] or "".join(image_topic.rpartition("/")[:2]) + "camera_info"),
        ("depth/points", arguments["points_topic"] or "depth/points"),
    ]


def select_bag_topics(topics: Mapping[str, str], arguments: Mapping[str, str]) -> dict[str, str]:
    """Return the launch arguments that connect the node to a bag's depth. ``topics`` maps names to types."""
    selected = {name: "/" + arguments[name].lstrip("/") for name in TOPIC_ARGUMENTS if arguments.get(name)}
    for topic in selected.values():
        if topic not in topics:
            raise InputError(f"the bag has no messages on {topic}; {bag_topics.format_topic_list(topics, [])}")
    try:
        depth_topic = selected.get("depth_topic") or selected.get("points_topic") or bag_topics.find_depth_topic(topics)
        if topics[depth_topic] == bag_topics.CLOUD:
            # With `input`, the node loads the kernels for clouds before it reports that it is ready.
            return {"points_topic": depth_topic, "input": "points"}
        info_topic = selected.get("info_topic") or bag_topics.find_info_topic(topics, depth_topic)
    except AmbiguousTopicError as error:
        raise InputError(f"{error} with depth_topic:=") from None
    except MissingCameraInfoError as error:
        raise InputError(f"{error} with info_topic:=" if error.candidates else str(error)) from None
    return selected | {"depth_topic": depth_topic, "info_topic": info_topic}


def get_transport_environment(config_directory: Path, environment: Mapping[str, str] = os.environ) -> dict[str, str]:
    """Return the variables for a process that publishes large frames over Fast DDS; none if the user has a profile."""
    if any(map(environment.get, (*_PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS"))):
        return {}
    if Path("DEFAULT_FASTRTPS_PROFILES.xml").exists() or Path("DEFAULT_FASTDDS_PROFILES.xml").exists():
        return {}
    is_localhost_only = environment.get("ROS_LOCALHOST_ONLY") == "1" or (
        environment.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST" and environment.get("ROS_DISTRO") != "humble"
    )
    profile_name = "fastdds_localhost.xml" if is_localhost_only else "fastdds.xml"
    return dict.fromkeys(_PROFILE_VARIABLES, str(config_directory / profile_name))


def _parse_parameter(name: str, value_type: type, arguments: Mapping[str, str]) -> Any:
    text = arguments[name]
    if value_type is bool:
        return parse_boolean(name, arguments)
    if value_type is str:
        return text.lower() if name == "rectified" else text
    try:
        if value_type is tuple:
            return [float(item) for item in yaml.safe_load(f"[{text.strip().strip('[]')}]")] or EMPTY_LIST_TEXT
        return value_type(text)
    except (TypeError, ValueError, yaml.YAMLError):
        expected = {tuple: "a list of numbers such as [0, -1, 0]", int: "a whole number", float: "a number"}[value_type]
        raise InputError(f"{name} must be {expected}, not {text!r}") from None
