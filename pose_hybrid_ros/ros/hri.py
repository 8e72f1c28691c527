"""The publishers of REP-155 for bodies: the list of tracked ids, and a set of topics for each person."""

from __future__ import annotations

from typing import Any

from rclpy.node import Node

from ..body.person import Person
from ..messages.body_frames import build_model_frames, serialize_body_frames
from ..messages.hri import BODY_TOPIC_TYPES, IMAGE_TOPICS, BodySerializer, format_body_id, serialize_ids
from ..messages.poses import PoseEncoder
from ..messages.result import FrameResult
from .publisher import LATCHED_QOS, create_publisher

BODIES_NAMESPACE = "/humans/bodies"


class HriPublishers:
    def __init__(self, node: Node, tf_publisher: Any) -> None:
        self._node = node
        self._tf_publisher = tf_publisher
        self._tracked_publisher = create_publisher(node, "hri_msgs/msg/IdsList", f"{BODIES_NAMESPACE}/tracked", 1)
        self._bodies: dict[int, _BodyPublishers] = {}  # by person id
        self._encoder = PoseEncoder()

    def publish(self, result: FrameResult) -> None:
        for person_id in self._bodies.keys() - {person.id for person in result.people}:
            self._bodies.pop(person_id).destroy()
        for person in result.people:
            if person.id not in self._bodies:
                self._bodies[person.id] = _BodyPublishers(self._node, person, has_view=result.view is not None)
            self._bodies[person.id].publish(result, person)
        body_ids = [self._bodies[person.id].body_id for person in result.people]
        # The frames go first, so that a listener that learns of a body can look it up.
        if body_ids and self._tf_publisher.get_subscription_count():
            frames = [build_model_frames(*body, self._encoder) for body in zip(result.people, body_ids)]
            self._tf_publisher.publish(serialize_body_frames(result.stamp_ns, result.frame_id, frames))
        self._tracked_publisher.publish(serialize_ids(result.stamp_ns, result.frame_id, body_ids))

    def destroy(self) -> None:
        """Announce that no body is tracked, and remove the bodies' topics."""
        self._tracked_publisher.publish(serialize_ids(self._node.get_clock().now().nanoseconds, "", []))
        while self._bodies:
            self._bodies.popitem()[1].destroy()
        self._node.destroy_publisher(self._tracked_publisher)


class _BodyPublishers:
    def __init__(self, node: Node, person: Person, has_view: bool) -> None:
        self.body_id = format_body_id(person.id, node.get_namespace())
        self._node = node
        self._serializer = BodySerializer(person, self.body_id)
        prefix = f"{BODIES_NAMESPACE}/{self.body_id}"
        self._publishers = {
            name: create_publisher(node, type_name, f"{prefix}/{name}", 1)
            for name, type_name in BODY_TOPIC_TYPES.items()
            if has_view or name not in IMAGE_TOPICS
        }
        self._urdf_publisher = create_publisher(node, "std_msgs/msg/String", f"{prefix}/urdf", LATCHED_QOS)
        self._urdf_publisher.publish(self._serializer.serialize_urdf())

    def publish(self, result: FrameResult, person: Person) -> None:
        for name, publisher in self._publishers.items():
            if publisher.get_subscription_count():
                publisher.publish(self._serializer.serialize(name, result, person))

    def destroy(self) -> None:
        for publisher in (*self._publishers.values(), self._urdf_publisher):
            self._node.destroy_publisher(publisher)
