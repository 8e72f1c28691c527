"""Camera poses from a bag's TF."""

from __future__ import annotations

import logging
from collections import Counter
from itertools import islice

import numpy as np

from ..camera.frame import Frame
from ..core.errors import InputError
from ..messages.classes import TF_TYPES
from ..messages.transforms import TransformBuffer
from .bags import Bag

logger = logging.getLogger(__name__)

MAX_TF_LOOKUP_FAILURES = 600  # without one success; after this many the frame's name is taken to be wrong
MAX_PRELOADED_MESSAGES = 256  # of /tf_static, which are valid from the start even if they were recorded later


def list_tf_topics(bag: Bag) -> list[str]:
    return [topic for topic, message_type in bag.topics.items() if message_type in TF_TYPES]


def is_static_topic(topic: str) -> bool:
    return topic.endswith("_static")


class BagPoses:
    """A TF buffer that starts with the bag's static transforms, and counts the look-ups that fail."""

    def __init__(self, bag: Bag, tf_topics: list[str]) -> None:
        self.buffer = TransformBuffer()
        self._reached_targets: set[str] = set()
        self._failure_counts: Counter[str] = Counter()
        self._last_errors: dict[str, InputError] = {}
        static_messages = islice(bag.messages(list(filter(is_static_topic, tf_topics))), MAX_PRELOADED_MESSAGES)
        for _, message, _ in reversed(list(static_messages)):
            self.buffer.add(message.transforms, static=True)

    def find_camera_pose(self, target: str, frame_id: str, frame: Frame, stamp_ns: int) -> np.ndarray | None:
        """Return the (4, 4) pose of the optical frame in ``target``, or None if TF has none at this time."""
        try:
            pose = self.buffer.camera_pose(target, frame_id, frame, stamp_ns)
        except InputError as error:
            self._failure_counts[target] += 1
            self._last_errors[target] = error
            if self._failure_counts[target] > MAX_TF_LOOKUP_FAILURES and target not in self._reached_targets:
                raise
            return None
        self._reached_targets.add(target)
        return pose

    def report_failures(self, output_frame: str) -> None:
        """Raise for a target that was never reached, and warn of one that was missed for some frames."""
        for target, error in self._last_errors.items():
            if target not in self._reached_targets:
                raise error
            consequence = "are not written" if target == output_frame else "were processed without one"
            count = self._failure_counts[target]
            logger.warning("%d frames have no pose in %s, and %s: %s", count, target, consequence, error)
