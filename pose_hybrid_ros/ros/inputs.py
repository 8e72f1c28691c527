"""A camera's topics as one stream of frames, each frame once."""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2

from ..camera.frame import Frame
from ..messages.decode import Decoder, is_rectified, to_nanoseconds
from ..messages.topics import check_depth_topic_name, strip_transport
from .parameters import Parameters
from .subscription import AdaptiveSubscription

INPUT_TIMEOUT_S = 1.5  # without a usable frame, before the next more expensive input is subscribed to as well
STREAMING_MATCH_PERIOD_S = 1.0  # between queries of the publishers while frames arrive
CAMERA_INFO_QUEUE_SIZE = 50  # more than arrive between two updates
_DEFAULT_TRANSPORT = "/compressedDepth"
# In a serialised message that starts with a header.
_STAMP_BYTES = slice(4, 12)
_BYTES_AFTER_STAMP = slice(12, None)


class _Arrival(NamedTuple):
    subscription: AdaptiveSubscription
    stamp_ns: int
    time: float


class DepthInputs:
    """Subscribes to the cheapest form of depth that has frames. Each queue holds only the newest message."""

    def __init__(self, node: Node, on_message: Callable[[AdaptiveSubscription, Any], None]) -> None:
        def resolve_topic(name: str, default: str) -> str:
            topic = node.resolve_topic_name(name)
            return default if topic == node.resolve_topic_name(name, only_expand=True) else topic

        def create_subscription(message_type: type, topic: str) -> AdaptiveSubscription:
            subscription = AdaptiveSubscription(
                node, message_type, topic, 1, lambda data: on_message(subscription, data)
            )
            return subscription

        # As in image_transport, the other topics follow a remapped image unless they are remapped themselves.
        remapped_topic = node.resolve_topic_name("depth/image")
        image_topic = strip_transport(remapped_topic)
        self._is_compressed_only = image_topic != remapped_topic
        compressed_topic = remapped_topic if self._is_compressed_only else image_topic + _DEFAULT_TRANSPORT
        compressed_topic = resolve_topic(f"depth/image{_DEFAULT_TRANSPORT}", compressed_topic)
        info_topic = resolve_topic("depth/camera_info", f"{image_topic.rpartition('/')[0]}/camera_info")
        self.image = create_subscription(Image, image_topic)
        self.compressed = create_subscription(CompressedImage, compressed_topic)
        self.points = create_subscription(PointCloud2, node.resolve_topic_name("depth/points"))
        self.camera_info = AdaptiveSubscription(
            node, CameraInfo, info_topic, CAMERA_INFO_QUEUE_SIZE, accept_latched=True
        )

        self.allowed: list[AdaptiveSubscription] = []  #: by the parameter ``input``, cheapest first
        self.decoder = Decoder()
        self.camera_info_count = 0
        #: Distinct CameraInfo stamps, which count the driver's frames. Some drivers send two CameraInfos for each.
        self.sent_frame_count = 0
        self._by_cost = (self.image, self.compressed, self.points)
        self._recent_info_stamps: deque[bytes] = deque(maxlen=CAMERA_INFO_QUEUE_SIZE)
        self._last_calibration = b""
        self._timeout_start_times: dict[AdaptiveSubscription, float] = {}  # the last usable frame, or the discovery
        self._last_arrival = _Arrival(self.image, 0, -math.inf)
        self._last_match_time = -math.inf
        self._last_match_call_time = -math.inf

    def configure(self, parameters: Parameters) -> None:
        images = [self.compressed] if self._is_compressed_only else [self.image, self.compressed]
        choices = {"auto": [*images, self.points], "image": images, "compressed": images[-1:], "points": [self.points]}
        self.allowed = choices[parameters.input]
        self.decoder.depth_scale = parameters.depth_scale
        self.decoder.rectified = is_rectified(self.image.topic, parameters.rectified)

    def get_preferred(self) -> AdaptiveSubscription:
        """Return the cheapest allowed input that has a publisher, or else the cheapest allowed one."""
        return next((entry for entry in self.allowed if entry.has_publisher), self.allowed[0])

    def match_publishers(self) -> None:
        """Query the publishers, unless that was done recently and frames have arrived since the last call."""
        now = time.monotonic()
        is_streaming = self._last_arrival.time > self._last_match_call_time
        self._last_match_call_time = now
        if is_streaming and now - self._last_match_time < STREAMING_MATCH_PERIOD_S:
            return
        self._last_match_time = now
        for subscription in (*self.allowed, self.camera_info):
            had_publisher = subscription.has_publisher
            subscription.match_publishers()
            if not had_publisher:
                self._timeout_start_times[subscription] = now

    def open(self) -> None:
        """Subscribe to the allowed inputs up to the first that has frames, and to no others."""
        now = time.monotonic()
        is_supplied = False
        for subscription in self._by_cost:
            if subscription in self.allowed and not is_supplied:
                subscription.open()
                start_time = self._timeout_start_times.setdefault(subscription, now)
                is_supplied = subscription.has_publisher and now - start_time < INPUT_TIMEOUT_S
            else:
                subscription.close()
        self.camera_info.open()  # with a cloud too: its frame_id names the camera's frame
        self._read_camera_info()

    def close(self) -> None:
        for subscription in (*self._by_cost, self.camera_info):
            subscription.close()
        self._timeout_start_times.clear()

    def decode(
        self, subscription: AdaptiveSubscription, message: Any, camera_pose: np.ndarray | None = None
    ) -> Frame | None:
        """Return the frame, or None if it has arrived or will arrive in another form."""
        previous = self._last_arrival
        if subscription is not previous.subscription and self._is_cheaper_input_active(subscription):
            return None
        if subscription is not self.points:
            check_depth_topic_name(self.image.topic)
            self._read_camera_info()
        frame = self.decoder.decode(message, camera_pose)
        arrival = _Arrival(subscription, to_nanoseconds(message.header.stamp), time.monotonic())
        self._timeout_start_times[subscription] = arrival.time
        is_switch = subscription is not previous.subscription and arrival.time - previous.time < INPUT_TIMEOUT_S
        if is_switch and arrival.stamp_ns <= previous.stamp_ns:
            return None
        self._last_arrival = arrival
        return frame

    def _is_cheaper_input_active(self, subscription: AdaptiveSubscription) -> bool:
        """Return whether a cheaper input has a publisher, perhaps since the last update, and has not timed out."""
        now = time.monotonic()
        for cheaper in self._by_cost[: self._by_cost.index(subscription)]:
            start_time = self._timeout_start_times.get(cheaper, now) if cheaper.has_publisher else now
            if cheaper in self.allowed and now - start_time < INPUT_TIMEOUT_S and cheaper.query_offers():
                return True
        return False

    def _read_camera_info(self) -> None:
        for data in self.camera_info.take_messages():
            self.camera_info_count += 1
            if data[_STAMP_BYTES] not in self._recent_info_stamps:
                self._recent_info_stamps.append(data[_STAMP_BYTES])
                self.sent_frame_count += 1
            if data[_BYTES_AFTER_STAMP] != self._last_calibration:
                self._last_calibration = data[_BYTES_AFTER_STAMP]
                self.decoder.set_info(self.camera_info.deserialize(data))
