"""The nodes' use of TF: a listener that is cheap on a busy /tf, and a static broadcaster."""

from __future__ import annotations

from typing import Any

import numpy as np
from rclpy.node import Node

from ..camera.frame import Frame
from ..core.errors import InputError
from ..messages.cdr import CdrWriter
from ..messages.poses import PoseEncoder
from ..messages.transforms import TransformBuffer
from .publisher import LATCHED_QOS, create_publisher, import_message_type
from .subscription import AdaptiveSubscription

TF_TYPE = "tf2_msgs/msg/TFMessage"
QUEUE_SIZE = 1000  # messages of /tf that may arrive between two frames


class TransformListener:
    """Reads /tf at each lookup, and deserialises only the messages that name a frame which a lookup has needed."""

    def __init__(self, node: Node) -> None:
        message_type = import_message_type(TF_TYPE)
        self._buffer = TransformBuffer()
        self._dynamic = AdaptiveSubscription(node, message_type, node.resolve_topic_name("/tf"), QUEUE_SIZE)
        self._static = AdaptiveSubscription(
            node, message_type, node.resolve_topic_name("/tf_static"), QUEUE_SIZE, accept_latched=True
        )
        self._endpoints: set[str] = set()  # the frames of the lookups so far

    def update(self) -> None:
        """Subscribe, with the publishers' quality of service. Call it a few times a second."""
        for subscription in (self._static, self._dynamic):
            subscription.match_publishers()
            subscription.open()

    def close(self) -> None:
        self._static.close()
        self._dynamic.close()

    def lookup(self, target: str, source: str, stamp_ns: int) -> np.ndarray:
        """Return the (4, 4) pose of ``source`` in ``target``, or raise ``InputError``. It never waits."""
        self._read_messages(target, source)
        return self._buffer.lookup(target, source, stamp_ns)

    def lookup_camera_pose(self, target: str, frame_id: str, frame: Frame, stamp_ns: int) -> np.ndarray:
        """Return the pose in ``target`` of the optical frame of the camera that took ``frame``."""
        self._read_messages(target, frame_id)
        return self._buffer.camera_pose(target, frame_id, frame, stamp_ns)

    def find_optical_frame(self) -> str | None:
        """Return the only frame that is named as a depth camera's optical frame, or None."""
        self._read_messages()
        return self._buffer.find_optical_frame()

    def _read_messages(self, *endpoints: str) -> None:
        self._endpoints.update(endpoints)
        for data in self._static.take_messages():
            self._buffer.add(self._static.deserialize(data).transforms, static=True)
        messages = list(self._dynamic.take_messages())
        # Each pass may add parents, whose own transforms are in messages that it skipped.
        searched_names: set[bytes] = set()
        while messages and (names := self._list_needed_names() - searched_names):
            searched_names |= names
            skipped = []
            for data in messages:
                if any(name in data for name in names):
                    self._buffer.add(self._dynamic.deserialize(data).transforms)
                else:
                    skipped.append(data)
            messages = skipped

    def _list_needed_names(self) -> set[bytes]:
        """Return the serialised names of the endpoints and their ancestors."""
        names = set(self._endpoints)
        for endpoint in self._endpoints:
            try:
                names.update(self._buffer.ancestors(endpoint))
            except InputError:  # a loop, which the lookup reports; any message may resolve it
                return {b""}
        return {f"{name.lstrip('/')}\0".encode() for name in names}


class StaticBroadcaster:
    """Keeps the latest transform of each child frame latched on /tf_static."""

    def __init__(self, node: Node) -> None:
        self._publisher: Any = create_publisher(node, TF_TYPE, "/tf_static", LATCHED_QOS)
        self._transforms: dict[str, tuple[str, np.ndarray]] = {}  # by child frame: the parent, and the pose's 7 values

    def send(self, parent: str, child: str, pose: np.ndarray) -> None:
        """Publish the (4, 4) ``pose`` of ``child`` in ``parent``, together with the other children's."""
        self._transforms[child] = (parent, PoseEncoder().encode_matrices(child, pose[None]))
        self.resend()

    def resend(self) -> None:
        """Publish every transform again, for listeners that have cleared their buffers."""
        writer = CdrWriter()
        writer.write_length(len(self._transforms))
        for child, (parent, values) in self._transforms.items():
            writer.write_header(0, parent)
            writer.write_string(child)
            writer.write_array(values)
        self._publisher.publish(writer.to_bytes())
