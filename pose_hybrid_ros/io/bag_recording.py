"""A bag's depth stream: each image with the calibration and the transforms of its own time."""

from __future__ import annotations

import logging
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from ..camera.cloud.viewpoint import CloudFrameError
from ..core.errors import InputError
from ..messages.decode import Decoder, is_rectified, to_nanoseconds
from ..messages.topics import CLOUD, INFO
from . import librealsense
from .bag_poses import BagPoses, is_static_topic, list_tf_topics
from .bag_topics import choose_depth_topic, choose_info_topic
from .bags import Bag
from .reader_options import ReaderOptions
from .stamped_frame import StampedFrame
from .storage.records import Record

logger = logging.getLogger(__name__)

TF_DELAY_NS = 300_000_000  # A transform is recorded up to this long after the image that it belongs to.
MAX_PENDING_IMAGES = 32  # held for that delay
PROBED_MESSAGES = 4  # at the start of the topic, to detect missing stamps and a cloud in another frame
_PROBED_TF_MESSAGES = 256  # searched for the name of an optical frame
_RECENT_INFOS = 4  # searched for one with an image's stamp
_STAMP_BYTES = slice(4, 12)  # of a serialised message that starts with a header, in ROS 1 and ROS 2
_AFTER_STAMP = slice(12, None)


@dataclass
class _PendingImage:
    record: Record
    info: Any  # its CameraInfo, or None


class BagRecording:
    """One camera of a bag."""

    def __init__(self, bag: Bag, options: ReaderOptions) -> None:
        self._bag = bag
        self._options = options
        self.topic = choose_depth_topic(bag, options.topic)
        self.frame_count = bag.counts[self.topic]
        self.is_cloud = bag.topics[self.topic] == CLOUD
        self._depth_scale = options.depth_scale or librealsense.read_depth_scale(bag, self.topic)

        self._info_topic = ""
        self._first_info = None
        if not (self.is_cloud or options.intrinsics or options.info_topic):
            self._first_info = librealsense.read_camera_info(bag, self.topic)
        if not (self.is_cloud or options.intrinsics or self._first_info):
            self._info_topic = choose_info_topic(bag, self.topic, options.info_topic)
            # A latched CameraInfo may be recorded after the first images.
            self._first_info = bag.read_first_message(self._info_topic)

        first_messages = [message for _, message, _ in islice(bag.messages([self.topic]), PROBED_MESSAGES)]
        first_stamps = [to_nanoseconds(message.header.stamp) for message in first_messages]
        self._has_stamps = first_stamps[:2] != [0, 0] and first_stamps != first_stamps[:1] * PROBED_MESSAGES
        self._camera_frame = self._find_camera_frame(first_messages) if self.is_cloud else ""
        needs_tf = options.world_frame or options.output_frame or self._camera_frame
        self._tf_topics = list_tf_topics(bag) if needs_tf else []

    def read_frames(self) -> Iterator[StampedFrame | InputError]:
        """Yield a frame for each message, or the error that makes the message unusable."""
        options = self._options
        decoder = Decoder(self._depth_scale, is_rectified(self.topic, options.rectified), options.K)
        if self._first_info is not None:
            decoder.set_info(self._first_info)
        poses = BagPoses(self._bag, self._tf_topics)
        if not self._has_stamps and self.frame_count:
            logger.warning("%s has no stamps: using the times of recording", self.topic)
        for image in self._read_images(poses):
            message = self._bag.deserialize(image.record)
            if message is None:
                continue
            if image.info is not None and image.info is not decoder.info:
                decoder.set_info(image.info)
            yield self._decode(decoder, poses, message, image.record.log_time_ns)
        poses.report_failures(options.output_frame)

    def _decode(self, decoder: Decoder, poses: BagPoses, message: Any, log_time_ns: int) -> StampedFrame | InputError:
        stamp_ns = to_nanoseconds(message.header.stamp) if self._has_stamps else log_time_ns
        frame_id = self._camera_frame or message.header.frame_id
        try:
            if self._camera_frame:
                frame = decoder.decode(message, poses.buffer.lookup(message.header.frame_id, frame_id, stamp_ns))
            else:
                frame = decoder.decode(message)
        except CloudFrameError as error:
            return InputError(f"{self.topic}: {error}; name the camera's frame in the bag's TF with --camera-frame")
        except InputError as error:
            return InputError(f"{self.topic}: {error}")
        # The joints of a cloud are in the cloud's frame, whichever that is.
        output_frame = self._options.output_frame or (message.header.frame_id if self._camera_frame else "")
        world_frame = self._options.world_frame
        targets = {world_frame, output_frame} - {""}
        found = {target: poses.find_camera_pose(target, frame_id, frame, stamp_ns) for target in sorted(targets)}
        return StampedFrame(
            frame, stamp_ns, frame_id, found.get(world_frame), found.get(output_frame), log_time_ns, output_frame
        )

    def _read_images(self, poses: BagPoses) -> Iterator[_PendingImage]:
        """Yield each image once the CameraInfo and the transforms that were sent with it have been read."""
        delay_ns = TF_DELAY_NS if self._tf_topics else 0
        pending: deque[_PendingImage] = deque()
        recent_infos: deque[tuple[bytes, Any]] = deque(maxlen=_RECENT_INFOS)  # with their serialised stamps
        info = None
        info_contents = b""
        for record in self._bag.read_records({self.topic, self._info_topic, *self._tf_topics}):
            stamp = bytes(record.data[_STAMP_BYTES])
            if record.topic == self.topic:
                while pending and (
                    record.log_time_ns - pending[0].record.log_time_ns >= delay_ns or len(pending) >= MAX_PENDING_IMAGES
                ):
                    yield pending.popleft()
                own_infos = [recent for recent_stamp, recent in recent_infos if recent_stamp == stamp]
                pending.append(_PendingImage(record, own_infos[-1] if own_infos else info))
            elif record.topic == self._info_topic:
                if record.data[_AFTER_STAMP] != info_contents:  # Most differ from the last only in their stamp.
                    info_contents = bytes(record.data[_AFTER_STAMP])
                    info = self._bag.deserialize(record) or info
                recent_infos.append((stamp, info))
                for image in pending:
                    if image.record.data[_STAMP_BYTES] == stamp and any(stamp):
                        image.info = info
            elif (message := self._bag.deserialize(record)) is not None:
                poses.buffer.add(message.transforms, static=is_static_topic(record.topic))
        yield from pending

    def _find_camera_frame(self, first_clouds: list[Any]) -> str:
        """Return the camera's frame if the clouds are in another, or "" if they are not or it cannot be told."""
        if self._options.camera_frame or not _is_outside_camera_frame(first_clouds):
            return self._options.camera_frame
        bag = self._bag
        tf_topics = list_tf_topics(bag)
        poses = BagPoses(bag, tf_topics)
        for topic, message, _ in islice(bag.messages(tf_topics), _PROBED_TF_MESSAGES):
            poses.buffer.add(message.transforms, static=is_static_topic(topic))
        infos = [bag.read_first_message(topic) for topic, kind in bag.topics.items() if kind == INFO and tf_topics]
        frame_ids = {info.header.frame_id for info in infos if info is not None}
        return frame_ids.pop() if len(frame_ids) == 1 else poses.buffer.find_optical_frame() or ""


def _is_outside_camera_frame(clouds: list[Any]) -> bool:
    for cloud in clouds:
        try:
            Decoder().decode(cloud)
        except CloudFrameError:
            return True
        except InputError:
            continue
    return False
