import os
import time

import pytest

from pose_hybrid_ros.ros.testing.harness import create_client_node

rclpy = pytest.importorskip("rclpy")
from rclpy.clock import Clock, ClockType  # noqa: E402
from rclpy.parameter import Parameter  # noqa: E402
from rosgraph_msgs.msg import Clock as ClockMessage  # noqa: E402
from std_msgs.msg import Bool  # noqa: E402
from std_srvs.srv import SetBool  # noqa: E402

from pose_hybrid_ros.ros.executor import WaitSetExecutor  # noqa: E402


def test_timers_services_later_subscriptions_and_simulated_time_all_work():
    with create_client_node(f"/executor{os.getpid()}") as client:
        node = rclpy.create_node(
            "subject",
            context=client.context,
            namespace=client.get_namespace(),
            cli_args=["--ros-args", "-r", "/clock:=clock"],
            parameter_overrides=[Parameter("use_sim_time", value=True)],
        )
        executor = WaitSetExecutor(node)
        ticks, received_times_s = [], []

        def on_request(_, response):
            node.create_subscription(
                Bool, "data", lambda _: received_times_s.append(node.get_clock().now().nanoseconds / 1e9), 1
            )
            return response

        def run_until(condition, step=lambda: None):
            deadline = time.monotonic() + 20
            while not condition():
                assert time.monotonic() < deadline
                step()
                executor.spin_once()
                client.executor.spin_once(0)

        node.create_timer(0.01, lambda: ticks.append(1), clock=Clock(clock_type=ClockType.STEADY_TIME))
        node.create_service(SetBool, "subscribe", on_request)
        service = client.create_client(SetBool, "subscribe")
        run_until(lambda: len(ticks) > 2 and service.service_is_ready())
        run_until(service.call_async(SetBool.Request()).done)

        clock_publisher, data_publisher = (
            client.create_publisher(ClockMessage, "clock", 1),
            client.create_publisher(Bool, "data", 1),
        )
        clock_message = ClockMessage()
        clock_message.clock.sec = 42

        def publish():
            clock_publisher.publish(clock_message)
            data_publisher.publish(Bool())

        run_until(lambda: 42 in received_times_s, publish)
        executor.shutdown()
        node.destroy_node()
