"""Skeletons from a bag: a joints topic, or TF frames that are named after joints."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from ..core.errors import InputError
from ..core.geometry import to_camera
from ..core.joint_names import JointName, check_joint_names, parse_joint_name
from ..core.skeleton import N_JOINTS
from ..io.bags import Bag
from ..io.stamped_frame import StampedFrame
from ..messages.decode import to_nanoseconds
from ..messages.joint_cloud import people_from_cloud
from ..messages.transforms import TransformBuffer
from .skeletons import Skeletons
from .timeline import JointRecord, Timeline, find_nearest_stamp

JOINTS_TYPE = "sensor_msgs/msg/MultiDOFJointState"
CLOUD_TYPE = "sensor_msgs/msg/PointCloud2"
TF_TYPES = ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage")
TF_LOOKAHEAD_NS = 2_000_000_000  # TF is read this far past an image's arrival, since trackers publish late
_OWN_TOPIC_SUFFIX = "/pose_hybrid/joints"  # never the default ground truth: it would score the method against itself


def find_joints_topic(bag: Bag) -> str:
    """Return the topic of the ground truth, if the bag has exactly one candidate."""
    topics = [topic for topic, message_type in bag.topics.items() if message_type == JOINTS_TYPE]
    candidates = [topic for topic in topics if not topic.endswith(_OWN_TOPIC_SUFFIX)]
    if len(candidates) != 1:
        detail = f"its joints topics are {', '.join(topics)}" if topics else "it has no MultiDOFJointState topic"
        raise InputError(f"name its ground truth with --labels (a topic, tf or a CSV): {detail}")
    return candidates[0]


def read_joints_topic(bag: Bag, topic: str) -> Timeline:
    """Read MultiDOFJointState messages, or the PointCloud2 of ``~/joint_cloud``."""
    message_type = bag.topics.get(topic)
    if message_type is None:
        raise InputError(f"{topic} is not a CSV, a directory or a topic; the topics are {', '.join(bag.topics)}")
    if message_type not in (JOINTS_TYPE, CLOUD_TYPE):
        raise InputError(f"{topic} is a {message_type}, expected a MultiDOFJointState or a joint cloud")
    parse_message = _parse_joint_cloud if message_type == CLOUD_TYPE else _parse_joint_state
    timeline = Timeline()
    joint_names: set[str] = set()
    for _, message, _ in bag.messages([topic]):
        stamp_ns = to_nanoseconds(message.header.stamp)
        timeline.add_stamp(stamp_ns, message.header.frame_id.lstrip("/"))
        if message_type == JOINTS_TYPE:
            joint_names.update(message.joint_names)
        for record in parse_message(message):
            timeline.add_joint(stamp_ns, record)
    if not timeline.stamps_ns:
        raise InputError(f"{topic} has no messages")
    check_joint_names(joint_names, topic)
    return timeline


def _parse_joint_state(message: Any) -> Iterator[JointRecord]:
    if len(message.joint_names) != len(message.transforms):
        raise InputError(
            f"a joints message has {len(message.joint_names)} names for {len(message.transforms)} transforms"
        )
    for name, transform in zip(message.joint_names, message.transforms):
        if joint_name := parse_joint_name(name):
            translation = transform.translation
            yield JointRecord(joint_name.person, joint_name.joint, (translation.x, translation.y, translation.z))


def _parse_joint_cloud(message: Any) -> Iterator[JointRecord]:
    for person in people_from_cloud(message):
        for joint in range(N_JOINTS):
            yield JointRecord(
                str(person.id), joint, person.joints[joint], person.pixels[joint], person.confidence[joint]
            )


class BagTransforms:
    """A bag's TF, read in step with its images so that memory does not grow with the bag."""

    def __init__(self, bag: Bag, joint_pattern: str = "") -> None:
        """Frames that match the shell pattern ``joint_pattern`` and are named after a joint are read as joints."""
        topics = [topic for topic, message_type in bag.topics.items() if message_type in TF_TYPES]
        static_topics = [topic for topic in topics if topic.endswith("tf_static")]
        self._buffer = TransformBuffer()
        for _, message, _ in bag.messages(static_topics):
            self._buffer.add(message.transforms, static=True)
        self._records = bag.messages([topic for topic in topics if topic not in static_topics])
        self._next_record = next(self._records, None)
        self._joint_pattern = joint_pattern.lstrip("/")
        self._joint_stamps_ns: dict[tuple[str, JointName], list[int]] = {}  # by child frame
        self._numeric_ids: dict[str, int] = {}

    def lookup_camera_pose(self, target_frame_id: str, stamped: StampedFrame) -> np.ndarray:
        """Return the (4, 4) pose of the image's optical frame in ``target_frame_id``."""
        self._read_ahead(stamped)
        return self._buffer.camera_pose(target_frame_id, stamped.frame_id, stamped.frame, stamped.stamp_ns)

    def lookup_people(self, stamped: StampedFrame, tolerance_ns: int) -> Skeletons | None:
        """Return the joints that have a transform within the tolerance, in the optical frame; None if none has."""
        self._read_ahead(stamped)
        people: dict[int, np.ndarray] = {}
        for (child_frame_id, joint_name), stamps_ns in list(self._joint_stamps_ns.items()):
            stamp_ns = find_nearest_stamp(stamps_ns, stamped.stamp_ns, tolerance_ns)
            if stamp_ns is not None:
                camera_pose = self._buffer.camera_pose(child_frame_id, stamped.frame_id, stamped.frame, stamp_ns)
                person_id = self._numeric_ids.setdefault(joint_name.person, len(self._numeric_ids) + 1)
                joints = people.setdefault(person_id, np.full((N_JOINTS, 3), np.nan))
                joints[joint_name.joint] = to_camera(np.zeros(3), camera_pose)
            del stamps_ns[: bisect_left(stamps_ns, stamped.stamp_ns - tolerance_ns - TF_LOOKAHEAD_NS)]
            if not stamps_ns:
                del self._joint_stamps_ns[child_frame_id, joint_name]
        if not people:
            return None
        return Skeletons.from_columns(list(people), list(people.values())).project(stamped.frame)

    def _read_ahead(self, stamped: StampedFrame) -> None:
        while self._next_record is not None:
            _, message, log_time_ns = self._next_record
            if log_time_ns > (stamped.log_time_ns or 0) + TF_LOOKAHEAD_NS:
                break
            self._next_record = next(self._records, None)
            self._buffer.add(message.transforms)
            if self._joint_pattern:
                self._index_joint_frames(message.transforms)

    def _index_joint_frames(self, transforms: list[Any]) -> None:
        for transform in transforms:
            child_frame_id = transform.child_frame_id.lstrip("/")
            joint_name = parse_joint_name(child_frame_id)
            if joint_name and fnmatchcase(child_frame_id, self._joint_pattern):
                stamps_ns = self._joint_stamps_ns.setdefault((child_frame_id, joint_name), [])
                insort(stamps_ns, to_nanoseconds(transform.header.stamp))
