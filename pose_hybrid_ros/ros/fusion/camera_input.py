"""The subscription to one camera's people, and its state for diagnostics."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import PointCloud2

from ..subscription import AdaptiveSubscription

JOINT_CLOUD_TOPIC = "pose_hybrid/joint_cloud"  # below the camera's namespace
QUEUE_SIZE = 3  # after a network outage only the newest skeletons are of use
FRAME_TIMEOUT_S = 2.0


class CameraInput:
    """One camera's `~/joint_cloud`."""

    def __init__(self, node: Node, name: str, callback: Callable[[CameraInput, Any], None]) -> None:
        self.name = name
        self.frame_id = ""  #: of the last message
        self.frame_count = 0
        self.error = ""  #: why the last message could not be used
        self._callback = callback
        self._arrival_time = -math.inf
        topic = node.resolve_topic_name(f"{name}/{JOINT_CLOUD_TOPIC}")
        self._subscription = AdaptiveSubscription(node, PointCloud2, topic, QUEUE_SIZE, self._on_message)

    @property
    def is_active(self) -> bool:
        """Whether messages arrive."""
        return time.monotonic() - self._arrival_time < FRAME_TIMEOUT_S

    def update(self) -> None:
        """Subscribe, with the publishers' quality of service. Call it a few times a second."""
        self._subscription.match_publishers()
        self._subscription.open()

    def get_problem(self) -> str:
        """Return why this camera does not contribute, or an empty text."""
        topic = self._subscription.topic
        if self.is_active:
            return self.error and f"camera {self.name} is ignored: {self.error}"
        if self._subscription.has_publisher:
            return f"camera {self.name} sends nothing on {topic}: check its node's diagnostics and the network"
        return f"camera {self.name} has no publisher on {topic}: start its pose_node in the namespace {self.name}"

    def _on_message(self, message: Any) -> None:
        self._arrival_time = time.monotonic()
        self.frame_id = message.header.frame_id
        self.frame_count += 1
        self._callback(self, message)
