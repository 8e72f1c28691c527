"""The real node in its own process, and a camera that publishes arrays to it: for the demo, benchmark and tests."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import InputError
from ...messages.classes import get_ros_class
from ...messages.encode import (
    build_cloud_message,
    build_header,
    build_image_message,
    build_info_message,
    unproject_depth,
)

FRAME_ID = "camera_depth_optical_frame"
POSE_NODE_MODULE = "pose_hybrid_ros.ros.main"
SHUTDOWN_TIMEOUT_S = 30
# Constant, because rclpy restarts its round over the ready entities when the timeout changes, which starves the last.
SPIN_TIMEOUT_S = 0.01


def isolate_ros_domain() -> None:
    """Keep this process and its children on this machine, and out of the domains that robots commonly use."""
    for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
        os.environ.pop(name, None)
    os.environ["ROS_DOMAIN_ID"] = os.environ.get("POSE_HYBRID_TEST_DOMAIN_ID") or str(30 + os.getpid() % 70)
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"


@contextmanager
def create_client_node(namespace: str = "") -> Iterator[Any]:
    """Yield an rclpy node with its own context and ``executor``."""
    try:
        import rclpy
        from rclpy.executors import SingleThreadedExecutor
    except ImportError:
        raise InputError("this needs ROS 2: source its setup.bash, or install the package's extra `jazzy`") from None
    context = rclpy.Context()
    context.init(args=[])
    node = rclpy.create_node("camera", context=context, namespace=namespace, start_parameter_services=False)
    executor = SingleThreadedExecutor(context=context)
    executor.add_node(node)
    try:
        yield node
    finally:
        executor.shutdown()
        node.destroy_node()
        context.shutdown()


def spin_until(node: Any, condition: Callable[[], Any], timeout_s: float) -> bool:
    """Spin the node's executor until ``condition()`` holds, and return whether it did within the timeout."""
    deadline = time.monotonic() + timeout_s
    while not condition():
        if time.monotonic() >= deadline:
            return False
        node.executor.spin_once(SPIN_TIMEOUT_S)
    return True


@contextmanager
def start_node_process(*arguments: str, module: str = POSE_NODE_MODULE, **options: Any) -> Iterator[subprocess.Popen]:
    """Run `python -m MODULE --ros-args ARGUMENTS` until the block ends. ``options`` are Popen's."""
    with subprocess.Popen([sys.executable, "-m", module, "--ros-args", *arguments], **options) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            try:
                process.wait(SHUTDOWN_TIMEOUT_S)
            except subprocess.TimeoutExpired:
                process.kill()


def find_config_directory() -> Path:
    """Return config/, in a checkout or under the prefix that pip or colcon installed into."""
    package = Path(__file__).parents[2]
    installed = (prefix / "share" / package.name / "config" for prefix in package.parents)
    return next(path for path in (package.parent / "config", *installed) if (path / "fastdds.xml").is_file())


class CameraPublisher:
    """Publishes as a driver does: `depth/image` with its CameraInfo, or an organised `depth/points`."""

    def __init__(self, node: Any, K: np.ndarray, is_cloud: bool = False, qos: Any = 5) -> None:
        self.K = K
        self.frame_id = FRAME_ID
        self._is_cloud = is_cloud
        topics = {"PointCloud2": "points"} if is_cloud else {"CameraInfo": "camera_info", "Image": "image"}
        self.publishers = [
            node.create_publisher(get_ros_class(f"sensor_msgs/msg/{type_name}"), f"depth/{name}", qos)
            for type_name, name in topics.items()
        ]

    def is_connected(self) -> bool:
        return all(publisher.get_subscription_count() for publisher in self.publishers)

    def build_messages(self, depth: np.ndarray, stamp_ns: int) -> list[Any]:
        """Return one message for each of ``publishers``."""
        header = build_header(get_ros_class, stamp_ns, self.frame_id)
        if self._is_cloud:
            return [build_cloud_message(get_ros_class, header, unproject_depth(depth, self.K))]
        return [
            build_info_message(get_ros_class, header, self.K, depth.shape),
            build_image_message(get_ros_class, header, depth),
        ]

    def publish_messages(self, messages: list[Any]) -> None:
        for publisher, message in zip(self.publishers, messages, strict=True):
            publisher.publish(message)

    def publish_depth(self, depth: np.ndarray, stamp_ns: int) -> None:
        self.publish_messages(self.build_messages(depth, stamp_ns))
