"""Run as a module in the pose node's namespace, it exits with code 0 once `pose_hybrid/ready` is true."""

from __future__ import annotations

import sys

import rclpy
from rclpy.executors import ExternalShutdownException
from rclpy.task import Future
from std_msgs.msg import Bool

from ..publisher import LATCHED_QOS


def main() -> int:
    rclpy.init()
    node = rclpy.create_node("pose_hybrid_waiter", start_parameter_services=False)
    ready = Future()
    node.create_subscription(
        Bool, "pose_hybrid/ready", lambda message: message.data and ready.set_result(True), LATCHED_QOS
    )
    try:
        rclpy.spin_until_future_complete(node, ready)
    except (KeyboardInterrupt, ExternalShutdownException):
        pass
    node.destroy_node()
    rclpy.try_shutdown()
    return 0 if ready.done() else 1


if __name__ == "__main__":
    sys.exit(main())
