"""A node's entry on /diagnostics, and its throttled log of problems."""

from __future__ import annotations

import time
import traceback
from collections.abc import Hashable, Mapping

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from ..publisher import create_publisher

LOG_INTERVAL_S = 10.0  # between two log lines of one cause
MAX_LOGGED_CAUSES = 8  # within that interval


class StatusPublisher:
    def __init__(self, node: Node, task_name: str) -> None:
        self._node = node
        self._name = f"{node.get_fully_qualified_name()[1:]}: {task_name}"
        self._publisher = create_publisher(node, "diagnostic_msgs/msg/DiagnosticArray", "/diagnostics", 10)
        self._log_times: dict[Hashable, float] = {}

    def publish(self, level: bytes, message: str, hardware_id: str, values: Mapping[str, object]) -> None:
        """Publish one status. ``level`` is one of DiagnosticStatus' constants."""
        key_values = [KeyValue(key=key, value=str(value)) for key, value in values.items()]
        status = DiagnosticStatus(
            level=level, name=self._name, message=message, hardware_id=hardware_id, values=key_values
        )
        diagnostics = DiagnosticArray(status=[status])
        diagnostics.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(diagnostics)

    def log_problem(self, cause: Hashable, text: str) -> None:
        """Log ``text`` as a warning, unless the same ``cause`` was logged within LOG_INTERVAL_S."""
        now = time.monotonic()
        self._log_times = {key: logged for key, logged in self._log_times.items() if now - logged < LOG_INTERVAL_S}
        if cause not in self._log_times and len(self._log_times) < MAX_LOGGED_CAUSES:
            self._log_times[cause] = now
            self._node.get_logger().warning(text)


def get_error_origin(error: BaseException) -> Hashable:
    """Return the code locations that raised ``error``, which identify its cause whatever values its text holds."""
    return tuple((frame.f_code, line_number) for frame, line_number in traceback.walk_tb(error.__traceback__))[-2:]
