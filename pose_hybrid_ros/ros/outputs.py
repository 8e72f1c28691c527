"""The nodes' publishers. An output without a subscriber is not built."""

from __future__ import annotations

import time
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from rclpy.node import Node

from ..core.errors import InputError
from ..messages.body_frames import get_id_prefix
from ..messages.outputs import IMAGE_OUTPUTS, OUTPUT_TYPES, PEOPLE_OUTPUTS, FrameResult, OutputSerializer
from .hri import HriPublishers
from .parameters import OutputParameters
from .publisher import create_publisher, import_message_type

PEOPLE_QUEUE_SIZE = 10
IMAGE_QUEUE_SIZE = 1  # a late image is of no use, and each one is large
TF_QUEUE_SIZE = 100  # as tf2's broadcaster has it
DETECTIONS_CHECK_PERIOD_S = 0.3  # between queries for a subscriber, until `~/detections` is advertised


class PeoplePublishers:
    """The outputs that describe people in 3D, for one camera or for fused cameras."""

    def __init__(self, node: Node, options: OutputParameters) -> None:
        self._node = node
        self._serializer = OutputSerializer(namespace=node.get_namespace())
        self._publishers = {
            name: create_publisher(node, OUTPUT_TYPES[name], f"~/{name}", PEOPLE_QUEUE_SIZE)
            for name in PEOPLE_OUTPUTS
            if name not in ("tf", "detections")
        }
        self._tf_publisher: Any = None
        self._hri: HriPublishers | None = None
        self._last_result: FrameResult | None = None
        self._detections_topic = node.resolve_topic_name("~/detections")
        self._next_detections_check_time = 0.0
        self._detections_problems: list[str] = []
        self.configure(options)

    @staticmethod
    def check_options(options: OutputParameters) -> None:
        """Raise ``InputError`` if ``options`` need a message package that is not installed."""
        if options.publish_tf or options.publish_hri:
            import_message_type(OUTPUT_TYPES["tf"])
        if options.publish_hri:
            import_message_type("hri_msgs/msg/IdsList")

    def configure(self, options: OutputParameters) -> None:
        """Apply ``options``, or raise ``InputError`` and change nothing."""
        self.check_options(options)
        self._serializer.min_confidence = options.min_confidence
        if (options.publish_tf or options.publish_hri) and self._tf_publisher is None:
            self._tf_publisher = create_publisher(self._node, OUTPUT_TYPES["tf"], "/tf", TF_QUEUE_SIZE)
        # In a namespace both options give a person the same id, and the frames of publish_hri include the others.
        is_tf_covered = options.publish_hri and bool(get_id_prefix(self._node.get_namespace()))
        self._publishers.pop("tf", None)
        if options.publish_tf and not is_tf_covered:
            self._publishers["tf"] = self._tf_publisher
        if options.publish_hri:
            self._hri = self._hri or HriPublishers(self._node, self._tf_publisher)
        elif self._hri is not None:
            self._hri.destroy()
            self._hri = None

    def advertise_detections(self) -> None:
        """Advertise `~/detections` if it has a subscriber. Only then is vision_msgs loaded."""
        if "detections" in self._publishers or time.monotonic() < self._next_detections_check_time:
            return
        self._next_detections_check_time = time.monotonic() + DETECTIONS_CHECK_PERIOD_S
        self._detections_problems = []
        if self._node.count_subscribers(self._detections_topic):
            try:
                publisher = create_publisher(self._node, OUTPUT_TYPES["detections"], "~/detections", PEOPLE_QUEUE_SIZE)
                self._publishers["detections"] = publisher
            except InputError as error:
                self._detections_problems = [f"Cannot publish detections: {error}"]

    def publish(self, result: FrameResult) -> list[str]:
        """Publish the subscribed outputs, and return the reasons for any that cannot be built."""
        self._last_result = result
        self.advertise_detections()
        problems = _publish_subscribed(self._publishers.items(), self._serializer, result) + self._detections_problems
        if self._hri is not None:
            self._hri.publish(result)
        return problems

    def clear(self) -> None:
        """Delete the markers and the tracked bodies of the last result, for when no further result follows."""
        if self._last_result is not None:
            empty_result = replace(self._last_result, people=[])
            self._last_result = None
            self._publishers["markers"].publish(self._serializer.serialize("markers", empty_result))
            if self._hri is not None:
                self._hri.publish(empty_result)


class ImagePublishers:
    """The outputs that stay in one camera's image or frame."""

    def __init__(self, node: Node) -> None:
        self._serializer = OutputSerializer()
        self._publishers = {
            name: create_publisher(node, OUTPUT_TYPES[name], f"~/{name}", IMAGE_QUEUE_SIZE) for name in IMAGE_OUTPUTS
        }

    def configure(self, min_confidence: float, people_margin: float) -> None:
        self._serializer.min_confidence = min_confidence
        self._serializer.people_margin = people_margin

    def publish(self, result: FrameResult) -> list[str]:
        """Publish the subscribed outputs, and return the reasons for any that cannot be built."""
        return _publish_subscribed(self._publishers.items(), self._serializer, result)


def _publish_subscribed(
    publishers: Iterable[tuple[str, Any]], serializer: OutputSerializer, result: FrameResult
) -> list[str]:
    problems = []
    for name, publisher in publishers:
        if publisher.get_subscription_count():
            try:
                data = serializer.serialize(name, result)
            except InputError as error:
                problems.append(f"Cannot publish {name}: {error}")
                continue
            if data is not None:
                publisher.publish(data)
    return problems
