"""Publishers, and the message packages that are imported on first use."""

from __future__ import annotations

from typing import Any

from rclpy.node import Node, PublisherEventCallbacks
from rclpy.qos import DurabilityPolicy, QoSProfile

from ..core.errors import InputError
from ..messages.classes import get_ros_class

LATCHED_QOS = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def import_message_type(type_name: str) -> type:
    """Return the class of a type such as "tf2_msgs/msg/TFMessage", or raise ``InputError`` naming its package."""
    try:
        return get_ros_class(type_name)
    except ImportError:
        package = type_name.partition("/")[0]
        raise InputError(f"{type_name} needs the ROS package {package}, which is not installed") from None


def create_publisher(node: Node, type_name: str, topic: str, qos: QoSProfile | int) -> Any:
    """Create a reliable publisher. That matches every subscriber, so it needs no incompatible-QoS event handler."""
    event_callbacks = PublisherEventCallbacks(use_default_callbacks=False)
    return node.create_publisher(import_message_type(type_name), topic, qos, event_callbacks=event_callbacks)
