"""The real node and a driver on real DDS. The test spins both in turn, so nothing depends on timing."""

import itertools
import os
import time
from contextlib import contextmanager
from functools import cache
from unittest.mock import patch

import numpy as np
import pytest

from pose_hybrid_ros import PoseEstimator
from pose_hybrid_ros.io.clips import Clip
from pose_hybrid_ros.messages.classes import get_ros_class
from pose_hybrid_ros.messages.decode import to_nanoseconds
from pose_hybrid_ros.messages.encode import build_header
from pose_hybrid_ros.messages.joint_cloud import people_from_cloud
from pose_hybrid_ros.ros.testing.demo import RECORDING_PATH
from pose_hybrid_ros.ros.testing.harness import CameraPublisher, create_client_node, spin_until

pytest.importorskip("rclpy")
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter

from pose_hybrid_ros.ros import node as node_module

TIMEOUT_S = 20  # reached only by a failure
START_TIMEOUT_S = 300  # long enough for compiling on a busy machine
PERIOD_NS = 33_333_333
_namespaces = (f"/test{os.getpid()}_{index}" for index in itertools.count())


@cache
def load_recording():
    """Return the demo's (N, H, W) depth and K."""
    clip = Clip(RECORDING_PATH)
    return np.stack(list(clip.depths())), clip.K


@cache
def get_still():
    """Return a frame of the demo in which the Python call finds people, K, and those people."""
    depths, K = load_recording()
    estimator = PoseEstimator(track=False)
    results = [(depth, K, estimator(depth, K)) for depth in depths[:: len(depths) // 4]]
    best = max(results, key=lambda result: sum(person.score for person in result[2]))
    assert best[2]
    return best


def stack_joints(people):
    return np.array([person.joints for person in people])


def get_stamp_ns(message):
    return to_nanoseconds(message.header.stamp)


class NodeFixture:
    def __init__(self, driver, node=None):
        self.driver = driver
        self.node = node
        self.stamps = itertools.count(10**9, PERIOD_NS)
        self.clouds = self.subscribe("sensor_msgs/msg/PointCloud2", "pose_hybrid/joint_cloud")

    def wait_until(self, condition):
        assert spin_until(self.driver, condition, TIMEOUT_S)

    def subscribe(self, type_name, topic, qos=100):
        """Return a list to which the topic's messages are appended."""
        messages = []
        self.driver.create_subscription(get_ros_class(type_name), topic, lambda message: messages.append(message), qos)
        return messages

    def create_camera(self, is_cloud=False, qos=5):
        return CameraPublisher(self.driver, load_recording()[1], is_cloud, qos)

    def create_sender(self, topics_and_messages):
        """Return a ``send(stamp_ns)`` for a list of (topic, message), as depth_forms builds them."""
        publishers = [
            (self.driver.create_publisher(type(message), topic[1:], 5), message)
            for topic, message in topics_and_messages
        ]

        def send(stamp_ns):
            for publisher, message in publishers:
                message.header = build_header(get_ros_class, stamp_ns, "camera")
                publisher.publish(message)

        return send

    def destroy_camera(self, camera):
        for publisher in camera.publishers:
            self.driver.destroy_publisher(publisher)

    def send_until(self, send, condition):
        """Call ``send(stamp_ns)`` repeatedly, as a camera does, until the condition holds."""
        deadline = time.monotonic() + TIMEOUT_S
        while time.monotonic() < deadline:
            send(next(self.stamps))
            if spin_until(self.driver, condition, 0.04):
                return
        pytest.fail(f"the condition was not met within {TIMEOUT_S} s")

    def publish_until(self, camera, depth, condition):
        self.send_until(lambda stamp_ns: camera.publish_depth(depth, stamp_ns), condition)

    def get_next_cloud(self, send):
        """Return the joint cloud of a frame that ``send(stamp_ns)`` sends from now on."""
        first_stamp_ns = next(self.stamps)
        self.send_until(send, lambda: self.clouds and get_stamp_ns(self.clouds[-1]) > first_stamp_ns)
        return self.clouds[-1]

    def get_people(self, camera, depth):
        return people_from_cloud(self.get_next_cloud(lambda stamp_ns: camera.publish_depth(depth, stamp_ns)))

    def track_people(self, camera, depth, people_count):
        """Publish ``depth`` until a new result has ``people_count`` people, and return them."""
        self.clouds.clear()
        self.publish_until(camera, depth, lambda: self.clouds and self.clouds[-1].width == 17 * people_count)
        return people_from_cloud(self.clouds[-1])

    def call_service(self, service_type, name, **request):
        client = self.driver.create_client(service_type, f"pose_hybrid/{name}")
        self.wait_until(client.service_is_ready)
        future = client.call_async(service_type.Request(**request))
        self.wait_until(future.done)
        return future.result()

    def set_parameters(self, **values):
        parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
        return self.call_service(SetParameters, "set_parameters", parameters=parameters).results

    def set_parameter(self, name, value):
        return self.set_parameters(**{name: value})[0]

    def subscribe_to_status(self):
        """Return a function that returns the node's latest status."""
        arrays = self.subscribe("diagnostic_msgs/msg/DiagnosticArray", "/diagnostics")
        name = f"{self.driver.get_namespace()[1:]}/pose_hybrid"
        empty = get_ros_class("diagnostic_msgs/msg/DiagnosticStatus")()
        return lambda: [empty, *(entry for array in arrays for entry in array.status if entry.name.startswith(name))][
            -1
        ]


@contextmanager
def start_driver(namespace=None):
    with create_client_node(next(_namespaces) if namespace is None else namespace) as driver:
        yield NodeFixture(driver)


@contextmanager
def start_node(*remappings, namespace=None, wait_until_ready=True, **parameters):
    """Yield a fixture with a node in this process. It tracks only with ``track=True``, and its timers run faster."""
    with start_driver(namespace) as fixture, patch.multiple(node_module, UPDATE_PERIOD_S=0.03, STATUS_PERIOD_S=0.25):
        fixture.node = node_module.PoseNode(
            context=fixture.driver.context,
            namespace=fixture.driver.get_namespace(),
            cli_args=["--ros-args", *(word for remapping in remappings for word in ("-r", remapping))],
            parameter_overrides=[
                Parameter(name, value=value) for name, value in ({"track": False} | parameters).items()
            ],
        )
        fixture.driver.executor.add_node(fixture.node)
        try:
            if wait_until_ready:
                assert spin_until(fixture.driver, lambda: fixture.node.is_ready, START_TIMEOUT_S)
            yield fixture
        finally:
            fixture.driver.executor.remove_node(fixture.node)
            fixture.node.destroy_node()
