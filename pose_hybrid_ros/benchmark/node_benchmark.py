"""The node's CPU time over real DDS, beside a baseline: an idle subscriber, with or without the Python call.

Run as a module, it is that baseline.
"""

from __future__ import annotations

import os
import struct
import subprocess
import sys
import time
from collections.abc import Generator
from contextlib import ExitStack
from importlib.util import find_spec
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..core.errors import InputError
from ..messages.classes import get_ros_class
from ..messages.encode import build_header
from ..messages.outputs import OUTPUT_TYPES
from ..ros.launch.arguments import get_transport_environment
from ..ros.main import configure_malloc
from ..ros.testing.harness import (
    FRAME_ID,
    CameraPublisher,
    create_client_node,
    find_config_directory,
    isolate_ros_domain,
    spin_until,
    start_node_process,
)

MEASUREMENT_DURATION_S = 8.0
START_TIMEOUT_S = 600.0  # for a first compilation on a slow machine
MAX_FRAMES = 20  # of the recording, played forwards and backwards; each is kept serialised
TF_MESSAGES_PER_FRAME = 33  # of other frames on /tf: 1,000 a second at 30 Hz
_STAMP = struct.Struct("<iI")  # follows the four bytes that start a serialised message
_CALL_ARGUMENT = "call_estimator:=true"
_ALL_OUTPUTS = tuple(name for name in OUTPUT_TYPES if name != "overlay")


class Case(NamedTuple):
    width: int
    rate_hz: int
    is_cloud: bool = False
    has_busy_tf: bool = False
    outputs: tuple[str, ...] = ("joints", "markers")


CASES = {
    "image": Case(640, 30),
    "image, every output but the overlay": Case(640, 30, outputs=_ALL_OUTPUTS),
    "image, 848x480 at 90 Hz": Case(848, 90),
    "cloud": Case(640, 30, is_cloud=True),
    "image, world_frame, /tf at 1 kHz": Case(640, 30, has_busy_tf=True),
}


def measure_node(depth: np.ndarray, K: np.ndarray) -> list[dict[str, Any]]:
    """Return one row for each of CASES, with (N, H, W) millimetres played into the node."""
    isolate_ros_domain()
    os.environ.update(get_transport_environment(find_config_directory()))
    return [
        {"case": name} | measure_case(case, *_resize_frames(depth[:MAX_FRAMES], K, case.width))
        for name, case in CASES.items()
        if find_spec("tf2_msgs") or not case.has_busy_tf
    ]


def measure_case(case: Case, frames: np.ndarray, K: np.ndarray) -> dict[str, float]:
    """Return CPU milliseconds a frame. The three processes take turns each second, so they see the same load."""
    outputs = [name for name in case.outputs if find_spec(OUTPUT_TYPES[name].partition("/")[0])]
    node_arguments = ["-p", "world_frame:=odom"] if case.has_busy_tf else []
    node_arguments += ["-p", "publish_tf:=true"] if "tf" in outputs else []
    with ExitStack() as stack:
        node = _Subject(stack, "node", case, frames, K, node_arguments)
        idle = _Subject(stack, "idle", case._replace(has_busy_tf=False), frames, K, [], module=__name__)
        call = _Subject(stack, "call", case._replace(has_busy_tf=False), frames, K, ["-p", _CALL_ARGUMENT], __name__)
        for name in outputs:
            node.subscribe(name)
        joint_messages = node.joint_messages
        subjects = (node, idle, call)
        for subject in subjects:
            subject.wait_until_subscribed()
        deadline = time.monotonic() + START_TIMEOUT_S
        while not joint_messages and time.monotonic() < deadline:
            node.play_frames(1)
        for subject in subjects:
            subject.play_frames(case.rate_hz)
        joint_messages.clear()
        round_count = round(MEASUREMENT_DURATION_S)
        cpu_times_s = np.array([[each.play_frames(case.rate_hz) for each in subjects] for _ in range(round_count)])
        peak_mb = _read_peak_memory_mb(node.process.pid)
    node_ms, idle_ms, call_ms = np.median(cpu_times_s, axis=0) * 1e3 / case.rate_hz
    answered_fraction = min(len(joint_messages) / (round_count * case.rate_hz), 1.0)
    node_ms /= max(answered_fraction, 1e-3)  # a skipped frame must not count as a cheap one
    figures = {
        "people": sum(message.count(b"pelvis_") for message in joint_messages) / max(len(joint_messages), 1),
        "answered": answered_fraction,
        "node_cpu_ms": node_ms,
        "idle_cpu_ms": idle_ms,
        "extra_cpu_ms": node_ms - idle_ms,
        "call_cpu_ms": call_ms - idle_ms,
        "overhead_cpu_ms": node_ms - call_ms,
        "peak_mb": peak_mb,
    }
    return {key: round(float(value), 3) for key, value in figures.items()}


class _Subject:
    """One process under test, with its own camera in its own namespace."""

    def __init__(
        self,
        stack: ExitStack,
        namespace: str,
        case: Case,
        frames: np.ndarray,
        K: np.ndarray,
        arguments: list[str],
        module: str = "",
    ) -> None:
        from rclpy.serialization import serialize_message

        # The transport profile is the driver's; the process under test gets the defaults.
        environment = {name: value for name, value in os.environ.items() if not name.endswith("_PROFILES_FILE")}
        options: dict[str, Any] = {"env": environment, "stderr": subprocess.DEVNULL}
        if module:
            options["module"] = module
        self.client = stack.enter_context(create_client_node(namespace))
        self.process = stack.enter_context(start_node_process("-r", f"__ns:=/{namespace}", *arguments, **options))
        self._rate_hz = case.rate_hz
        self._camera = CameraPublisher(self.client, K, case.is_cloud)
        serialized = [list(map(serialize_message, self._camera.build_messages(depth, 0))) for depth in frames]
        self._serialized_frames = cycle(serialized + serialized[::-1])
        self._tf_sender = _send_busy_tf(self.client) if case.has_busy_tf else None
        self._stamp_ns = time.time_ns()
        self._subscriptions: dict[str, Any] = {}
        self.joint_messages: list[bytes] = []

    def subscribe(self, output_name: str) -> None:
        """Subscribe to an output. It is polled and stays serialised, so that this process keeps the camera's rate."""
        from ..ros.subscription import AdaptiveSubscription

        topic = "/tf" if output_name == "tf" else f"pose_hybrid/{output_name}"
        subscription = AdaptiveSubscription(self.client, get_ros_class(OUTPUT_TYPES[output_name]), topic, 10)
        subscription.open()
        self._subscriptions[output_name] = subscription

    def wait_until_subscribed(self) -> None:
        publisher = self._camera.publishers[-1]
        spin_until(
            self.client, lambda: publisher.get_subscription_count() or self.process.poll() is not None, START_TIMEOUT_S
        )
        if self.process.poll() is not None:
            raise InputError("the node does not start: run pose_node to see why")
        if self._tf_sender:
            next(self._tf_sender)

    def play_frames(self, frame_count: int) -> float:
        """Publish frames at the camera's rate, and return the process's CPU seconds meanwhile."""
        start_cpu_s = _read_cpu_seconds(self.process.pid)
        for _ in range(frame_count):
            due_time = time.monotonic() + 1 / self._rate_hz  # a late sender does not catch up, and nor does a camera
            self._stamp_ns += 10**9 // self._rate_hz  # without a gap between turns, which would end the tracks
            stamp = _STAMP.pack(*divmod(self._stamp_ns, 10**9))
            if self._tf_sender:
                self._tf_sender.send(self._stamp_ns)
            messages = [b"".join((data[:4], stamp, memoryview(data)[12:])) for data in next(self._serialized_frames)]
            self._camera.publish_messages(messages)
            time.sleep(max(due_time - time.monotonic(), 0))
            for name, subscription in self._subscriptions.items():
                received = list(subscription.take_messages())
                if name == "joints":
                    self.joint_messages += received
        return _read_cpu_seconds(self.process.pid) - start_cpu_s


def _resize_frames(depth: np.ndarray, K: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    scale = np.array([width / depth.shape[2], 480 / depth.shape[1], 1.0])
    rows = (np.arange(480) / scale[1]).astype(int)
    columns = (np.arange(width) / scale[0]).astype(int)
    return depth[:, rows][:, :, columns], K * scale[:, None]


def _send_busy_tf(node: Any) -> Generator[None, int, None]:
    """For each stamp that it is sent, publish the camera's pose in odom and many messages of a six-joint arm."""
    from rclpy.serialization import serialize_message

    build_tf_message = get_ros_class("tf2_msgs/msg/TFMessage")
    transform = get_ros_class("geometry_msgs/msg/TransformStamped")
    publisher = node.create_publisher(build_tf_message, "/tf", 100)
    links = [
        transform(header=build_header(get_ros_class, 0, f"arm_{index}"), child_frame_id=f"arm_{index + 1}")
        for index in range(6)
    ]
    arm_message = serialize_message(build_tf_message(transforms=links))
    while True:
        stamp_ns = yield
        pose = transform(header=build_header(get_ros_class, stamp_ns, "odom"), child_frame_id=FRAME_ID)
        pose.transform.rotation = get_ros_class("geometry_msgs/msg/Quaternion")(x=-0.5, y=0.5, z=-0.5, w=0.5)
        publisher.publish(build_tf_message(transforms=[pose]))
        for _ in range(TF_MESSAGES_PER_FRAME):
            publisher.publish(arm_message)


def _read_cpu_seconds(pid: int) -> float:
    """Return the CPU time of all threads, the middleware's included, from Linux's CPU clock of that process."""
    return time.clock_gettime(~pid << 3 | 2)  # the id that clock_getcpuclockid returns


def _read_peak_memory_mb(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def _run_baseline() -> None:
    """Subscribe as a user's own rclpy node would, and optionally call the estimator with each frame."""
    import rclpy

    from ..estimator import PoseEstimator
    from ..messages.decode import Decoder, to_nanoseconds

    configure_malloc()  # as the node does, which makes this the stricter comparison
    rclpy.init()
    node = rclpy.create_node("baseline", start_parameter_services=False)
    estimator = PoseEstimator() if _CALL_ARGUMENT in sys.argv else None
    decoder = Decoder()

    def on_camera_info(message: Any) -> None:
        decoder.set_info(message)
        node.destroy_subscription(info_subscription)

    def on_depth(message: Any) -> None:
        if estimator and (decoder.info or hasattr(message, "fields")):
            estimator.estimate(decoder.decode(message), to_nanoseconds(message.header.stamp) / 1e9)

    if estimator:
        estimator.warm_up()
    info_type = get_ros_class("sensor_msgs/msg/CameraInfo")
    info_subscription = node.create_subscription(info_type, "depth/camera_info", on_camera_info, 1)
    for type_name, topic in (("Image", "depth/image"), ("PointCloud2", "depth/points")):
        node.create_subscription(get_ros_class(f"sensor_msgs/msg/{type_name}"), topic, on_depth, 1)
    executor = rclpy.executors.SingleThreadedExecutor()
    executor.add_node(node)
    executor.spin()


if __name__ == "__main__":
    _run_baseline()
