"""The topics of one body under /humans/bodies, as REP-155 and hri_msgs define them, serialised."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from ..body.person import Person
from ..body.urdf import build_urdf
from ..core.skeleton import JOINTS, PELVIS
from .body_frames import get_id_prefix
from .cdr import CdrWriter
from .joint_cloud import POSTURE_CODES  # equal to BodyPosture's constants
from .result import FrameResult
from .sensor_fields import serialize_joint_state

#: The type of each topic that has a message for each frame.
BODY_TOPIC_TYPES = {
    "roi": "hri_msgs/msg/NormalizedRegionOfInterest2D",
    "skeleton2d": "hri_msgs/msg/Skeleton2D",
    "joint_states": "sensor_msgs/msg/JointState",
    "position": "geometry_msgs/msg/PointStamped",
    "velocity": "geometry_msgs/msg/TwistStamped",
    "posture": "hri_msgs/msg/BodyPosture",
    "gesture": "hri_msgs/msg/Gesture",
}
IMAGE_TOPICS = ("roi", "skeleton2d")  #: those that need a camera's view
ROI_MARGIN_FRACTION = 0.08  # of the joints' longer extent, on each side: about the radius of a head

# Skeleton2D's first 14 keypoints. The head stands for the nose; the eyes and ears that follow get no confidence.
_KEYPOINT_JOINTS = [
    JOINTS.index(name)
    for name in (
        "head",
        "neck",
        *(f"{side}_{joint}" for side in ("right", "left") for joint in ("shoulder", "elbow", "wrist")),
        *(f"{side}_{joint}" for side in ("right", "left") for joint in ("hip", "knee", "ankle")),
    )
]
_KEYPOINT_COUNT = 18
# The constants of Gesture's fields `gesture` and `handedness`.
_OTHER, _LEFT_HAND_RAISED, _RIGHT_HAND_RAISED, _BOTH_HANDS_RAISED, _WAVING = 0, 3, 4, 5, 6
_INDEPENDENT, _RIGHT, _LEFT = 0, 1, 2
# By whether the left and the right hand are raised.
_RAISED_HAND_CODES = {
    (False, False): (_OTHER, _INDEPENDENT),
    (True, False): (_LEFT_HAND_RAISED, _LEFT),
    (False, True): (_RIGHT_HAND_RAISED, _RIGHT),
    (True, True): (_BOTH_HANDS_RAISED, _INDEPENDENT),
}


def format_body_id(person_id: int, namespace: str) -> str:
    """Return "b3", or "front_3" in the namespace /front. A part of a topic name cannot start with a digit."""
    return f"{get_id_prefix(namespace) or 'b'}{person_id}"


def serialize_ids(stamp_ns: int, frame_id: str, body_ids: Sequence[str]) -> bytes:
    """Return an hri_msgs/IdsList."""
    writer = CdrWriter()
    writer.write_header(stamp_ns, frame_id)
    writer.write_length(len(body_ids))
    writer.write_strings(body_ids)
    return writer.to_bytes()


class BodySerializer:
    """For one tracked person. The URDF is that of the first frame; prismatic joints carry later changes of length."""

    def __init__(self, person: Person, body_id: str) -> None:
        self.body_id = body_id
        self._urdf_dimensions = dict(person.kinematics.dimensions)

    def serialize_urdf(self) -> bytes:
        """Return a std_msgs/String."""
        writer = CdrWriter()
        writer.write_string(build_urdf(self.body_id, self._urdf_dimensions))
        return writer.to_bytes()

    def serialize(self, topic_name: str, result: FrameResult, person: Person) -> bytes:
        """Return the message of one of BODY_TOPIC_TYPES."""
        if topic_name == "joint_states":
            positions = person.kinematics.get_joint_positions(self._urdf_dimensions)
            return serialize_joint_state(result.stamp_ns, result.frame_id, {self.body_id: positions})
        writer = CdrWriter()
        if topic_name == "velocity":  # in the body's own frame, as hri_body_detect has it
            writer.write_header(result.stamp_ns, f"body_{self.body_id}")
            writer.write_values("6d", *(person.velocity @ person.rotations[PELVIS]).tolist(), 0.0, 0.0, 0.0)
        elif topic_name in IMAGE_TOPICS:
            assert result.view is not None
            writer.write_header(result.stamp_ns, result.view.frame_id)
            write_fields = _write_roi if topic_name == "roi" else _write_skeleton
            write_fields(writer, person, np.array(result.view.frame.depth.shape[::-1]))
        else:
            writer.write_header(result.stamp_ns, result.frame_id)
            _FIELD_WRITERS[topic_name](writer, person)
        return writer.to_bytes()


def _write_roi(writer: CdrWriter, person: Person, image_size: np.ndarray) -> None:
    lower, upper = np.fmin.reduce(person.pixels), np.fmax.reduce(person.pixels)
    margin = ROI_MARGIN_FRACTION * (upper - lower).max()
    corners = np.array([lower - margin, upper + margin]) / image_size
    writer.write_values("5f", *np.fmin(np.fmax(corners, 0.0), 1.0).ravel().tolist(), person.score)


def _write_skeleton(writer: CdrWriter, person: Person, image_size: np.ndarray) -> None:
    positions = person.pixels[_KEYPOINT_JOINTS] / image_size
    clipped = np.fmin(np.fmax(positions, 0.0), 1.0)  # NaN becomes 0
    keypoints = np.zeros((_KEYPOINT_COUNT, 3), "<f4")
    keypoints[: len(positions), :2] = clipped
    is_in_image = (clipped == positions).all(axis=1)
    keypoints[: len(positions), 2] = np.where(is_in_image, person.confidence[_KEYPOINT_JOINTS], 0.0)
    writer.write_array(keypoints)


def _write_position(writer: CdrWriter, person: Person) -> None:
    writer.write_values("3d", *person.kinematics.positions[PELVIS].tolist())


def _write_posture(writer: CdrWriter, person: Person) -> None:
    writer.write_values("B", POSTURE_CODES[person.posture])


def _write_gesture(writer: CdrWriter, person: Person) -> None:
    gestures = person.gestures
    gesture, handedness = _RAISED_HAND_CODES["left_hand_raised" in gestures, "right_hand_raised" in gestures]
    # hri_msgs before the field `handedness` ignores the extra byte.
    writer.write_values("2B", _WAVING if "waving" in gestures else gesture, handedness)


_FIELD_WRITERS: dict[str, Callable[[CdrWriter, Person], None]] = {
    "position": _write_position,
    "posture": _write_posture,
    "gesture": _write_gesture,
}
