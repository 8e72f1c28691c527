"""A spin loop with little overhead for each message."""

from __future__ import annotations

from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node

WAIT_TIMEOUT_NS = 250_000_000  # bounds the delay in reacting to a signal


class WaitSetExecutor:
    """Spins one node whose timers use the steady clock.

    rclpy's executor builds a wait set and a task for each message. This one keeps its wait set, calls subscription
    and timer callbacks directly, and leaves services to rclpy. `/clock` is read before other work and wakes nothing.
    """

    def __init__(self, node: Node) -> None:
        self._node = node
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)
        self._entities: tuple[tuple[Any, ...], ...] = ()
        self._subscriptions: dict[int, Any] = {}  # by handle pointer
        self._clock_subscriptions: list[Any] = []
        self._wait_set: Any = None

    def spin_once(self) -> None:
        """Wait for messages, timers or requests, and handle them."""
        node = self._node
        entities = (tuple(node.subscriptions), tuple(node.timers), tuple(node.services))
        if entities != self._entities:
            self._create_wait_set(entities)
        _, timers, services = entities
        wait_set = self._wait_set
        wait_set.clear_entities()
        for subscription in self._subscriptions.values():
            wait_set.add_subscription(subscription.handle)
        for timer in timers:
            wait_set.add_timer(timer.handle)
        for service in services:
            wait_set.add_service(service.handle)
        wait_set.wait(WAIT_TIMEOUT_NS)

        for subscription in self._clock_subscriptions:
            _dispatch_message(subscription)
        for pointer in wait_set.get_ready_entities("subscription"):
            _dispatch_message(self._subscriptions[pointer])
        if wait_set.get_ready_entities("timer"):
            for timer in timers:
                if timer.is_ready():
                    timer.handle.call_timer()
                    timer.callback()
        if wait_set.get_ready_entities("service"):
            self._executor.spin_once(0)

    def shutdown(self) -> None:
        self._executor.shutdown()

    def _create_wait_set(self, entities: tuple[tuple[Any, ...], ...]) -> None:
        self._entities = entities
        subscriptions, timers, services = entities
        subscriptions = tuple(entity for entity in subscriptions if entity.callback_group.can_execute(entity))
        self._clock_subscriptions = [entity for entity in subscriptions if entity.topic == "/clock"]
        self._subscriptions = {entity.handle.pointer: entity for entity in subscriptions if entity.topic != "/clock"}
        entity_counts = (len(self._subscriptions), 0, len(timers), 0, len(services), 0)
        self._wait_set = rclpy_implementation.WaitSet(*entity_counts, self._node.context.handle)


def _dispatch_message(subscription: Any) -> None:
    with subscription.handle:
        message_and_info = subscription.handle.take_message(subscription.msg_type, subscription.raw)
    if message_and_info is not None:
        subscription.callback(message_and_info[0])
