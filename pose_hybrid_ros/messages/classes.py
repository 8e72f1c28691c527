"""Message classes by name, from ROS for the node or from rosbags for files. Both take any subset of their fields."""

from __future__ import annotations

from array import array
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from typing import Any

import numpy as np

from .definitions import VISION_DEFINITIONS

#: From a name such as "sensor_msgs/msg/Image" to a constructor of that message that takes keywords.
MessageClass = Callable[[str], Any]
TF_TYPES = ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage")


@cache
def get_ros_class(name: str) -> Any:
    package, _, type_name = name.split("/")
    return getattr(import_module(f"{package}.msg"), type_name)


@cache
def get_bag_types() -> Any:
    """Return rosbags' store of the standard messages and vision_msgs. Those used here are as in Humble."""
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    types = get_typestore(Stores.ROS2_JAZZY)
    for name, definition in VISION_DEFINITIONS.items():
        types.register(get_types_from_msg(definition, name))
    return types


@cache
def get_ros1_types() -> Any:
    """Return the store for ROS 1, with the message of /tf under both of its type names."""
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    types = get_typestore(Stores.ROS1_NOETIC)
    for name in TF_TYPES:
        types.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", name))
    return types


@cache
def get_bag_class(name: str) -> Any:
    """Return a constructor with ROS's defaults and conversions. rosbags' own need every field, and NumPy arrays."""
    defaults = {field: _build_default(*definition) for field, definition in get_bag_types().fielddefs[name][1]}
    if name == "geometry_msgs/msg/Quaternion":
        defaults["w"] = 1.0
    array_dtypes = {field: value.dtype for field, value in defaults.items() if isinstance(value, np.ndarray)}
    bag_class = get_bag_types().types[name]
    if not array_dtypes:
        return partial(bag_class, **defaults)

    def build_message(**values: Any) -> Any:
        fields = defaults | values
        for field, dtype in array_dtypes.items():
            fields[field] = np.asarray(fields[field], dtype)
        return bag_class(**fields)

    return build_message


def to_byte_array(values: np.ndarray) -> array[int]:
    """Return a message's ``data`` in the only type that rclpy accepts without checking every byte."""
    return array("B", values.tobytes())


def _build_default(kind: Any, detail: Any) -> Any:
    if kind.name == "NAME":
        return get_bag_class(detail)()
    if kind.name == "BASE":
        return "" if detail[0] == "string" else 0
    (inner_kind, inner), length = detail
    length = length if kind.name == "ARRAY" else 0
    if inner_kind.name == "BASE" and inner[0] != "string":
        return np.zeros(length, inner[0])
    return [_build_default(inner_kind, inner)] * length
