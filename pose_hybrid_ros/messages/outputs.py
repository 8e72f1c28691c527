"""The messages that the nodes publish and `pose-hybrid process` writes, serialised straight from arrays."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..body.person import Person
from ..body.vectors import cross, orthonormalize
from ..core.errors import InputError
from ..core.skeleton import JOINTS
from ..visualization.stick_figure import MIN_CONFIDENCE, get_visible_joints
from .body_frames import build_joint_frames, get_id_prefix, serialize_body_frames
from .cdr import CdrWriter
from .depth_without_people import (
    DEFAULT_MARGIN_M,
    RectifiedDepth,
    build_decimated_cloud,
    build_depth_without_people,
    get_rectified_camera,
)
from .joint_cloud import GESTURE_BITS, build_joint_records
from .markers import serialize_markers
from .poses import PoseEncoder
from .result import CameraView, FrameResult, build_result
from .sensor_fields import (
    serialize_camera_info,
    serialize_cloud,
    serialize_image,
    serialize_joint_state,
    write_suffixed_names,
)

__all__ = [
    "IMAGE_OUTPUTS",
    "MIN_CONFIDENCE",
    "OUTPUT_TYPES",
    "PEOPLE_OUTPUTS",
    "CameraView",
    "FrameResult",
    "OutputSerializer",
    "build_result",
]

SURFACE_POINT = np.dtype([("x", "<f4"), ("y", "<f4"), ("z", "<f4"), ("person", "<u4")])
_ZERO_COVARIANCE = bytes(36 * 8)  # which ROS reads as unknown


class OutputSerializer:
    """For one stream of results: it keeps the signs of quaternions continuous."""

    def __init__(
        self, min_confidence: float = MIN_CONFIDENCE, namespace: str = "", people_margin: float = DEFAULT_MARGIN_M
    ) -> None:
        self.min_confidence = min_confidence
        self.people_margin = people_margin  #: metres around people that `depth_without_people` removes too
        self._id_prefix = get_id_prefix(namespace)
        self._encoder = PoseEncoder()
        self._last_image: tuple[CameraView, RectifiedDepth] | None = None

    def serialize(self, name: str, result: FrameResult) -> bytes | None:
        """Return the message of one of OUTPUT_TYPES, or None if this result has none."""
        if name in IMAGE_OUTPUTS:
            return None if result.view is None else IMAGE_OUTPUTS[name].serialize(self, result, result.view)
        return PEOPLE_OUTPUTS[name].serialize(self, result)

    def _serialize_joints(self, result: FrameResult) -> bytes:
        """Joints are named as in ``left_hand_3``, and each transform is in the header's frame."""
        shown_masks = [get_visible_joints(person, self.min_confidence) for person in result.people]
        name_lists = [_list_joint_names(is_shown.tobytes()) for is_shown in shown_masks]
        joint_count = sum(map(len, name_lists))
        writer = _start_message(result, joint_count)
        for person, names in zip(result.people, name_lists):
            writer.write_cached(write_suffixed_names, names, person.id)
        writer.write_length(joint_count)
        for person, is_shown in zip(result.people, shown_masks):
            rows = self._encoder.encode(("joints", person.id), person.joints, person.rotations)
            writer.write_array(rows.compress(is_shown, axis=0))
        writer.write_values("2I", 0, 0)  # no twists or wrenches
        return writer.to_bytes()

    def _serialize_joint_cloud(self, result: FrameResult) -> bytes:
        return serialize_cloud(result.stamp_ns, result.frame_id, build_joint_records(result.people))

    def _serialize_markers(self, result: FrameResult) -> bytes:
        return serialize_markers(result, self.min_confidence)

    def _serialize_poses(self, result: FrameResult) -> bytes:
        writer = _start_message(result, len(result.people))
        for person in result.people:
            writer.write_array(self._encode_floor_pose(person))
        return writer.to_bytes()

    def _serialize_detections(self, result: FrameResult) -> bytes:
        writer = _start_message(result, len(result.people))
        for person in result.people:
            floor_pose, box = self._encode_floor_pose(person), person.bounding_box
            writer.write_header(result.stamp_ns, result.frame_id)
            writer.write_length(1)  # one hypothesis
            writer.write_string(person.posture)
            writer.write_values("d", person.score)
            writer.write_array(floor_pose)
            writer.write_bytes(_ZERO_COVARIANCE)
            writer.write_values("10d", *box.pose[:3, 3].tolist(), *floor_pose[3:].tolist(), *box.size.tolist())
            writer.write_string(str(person.id))
        return writer.to_bytes()

    def _serialize_joint_states(self, result: FrameResult) -> bytes:
        angles_by_id = {
            str(person.id): {name: angle for name, angle in person.joint_angles.items() if not math.isnan(angle)}
            for person in result.people
        }
        return serialize_joint_state(result.stamp_ns, result.frame_id, angles_by_id)

    def _serialize_gestures(self, result: FrameResult) -> bytes:
        writer = _start_message(result, len(result.people))
        for person in result.people:
            ray = person.pointing_ray
            vectors = {} if ray is None else {"pointing_origin": ray[0], "pointing_direction": ray[1]}
            if person.pointing_target is not None:
                vectors["pointing_target"] = person.pointing_target
            writer.write_cached(_write_gesture_status, person.id, person.posture, person.gestures, len(vectors))
            for key, vector in vectors.items():
                writer.write_strings([key, "{:.3f} {:.3f} {:.3f}".format(*vector.tolist())])
        return writer.to_bytes()

    def _serialize_people_points(self, result: FrameResult) -> bytes:
        records = np.empty(sum(len(person.surface_points) for person in result.people), SURFACE_POINT)
        start = 0
        for person in result.people:
            end = start + len(person.surface_points)
            records.view("<f4").reshape(-1, 4)[start:end, :3] = person.surface_points
            records["person"][start:end] = person.id
            start = end
        return serialize_cloud(result.stamp_ns, result.frame_id, records, is_dense=True)

    def _serialize_floor_plane(self, result: FrameResult) -> bytes | None:
        """The pose is the point of the floor nearest to the frame's origin, with z up."""
        if result.floor_plane is None:
            return None
        *normal, offset = result.floor_plane.tolist()
        x_axis = orthonormalize((1.0, 0.0, 0.0), normal)
        rotation = np.array([x_axis, cross(normal, x_axis), normal]).T
        writer = CdrWriter()
        writer.write_header(result.stamp_ns, result.frame_id)
        writer.write_array(self._encoder.encode("floor", -offset * result.floor_plane[None, :3], rotation[None]))
        return writer.to_bytes()

    def _serialize_tf(self, result: FrameResult) -> bytes | None:
        bodies = [
            build_joint_frames(person, f"{self._id_prefix}{person.id}", self.min_confidence, self._encoder)
            for person in result.people
        ]
        return serialize_body_frames(result.stamp_ns, result.frame_id, bodies) if bodies else None

    def _serialize_mask(self, result: FrameResult, view: CameraView) -> bytes:
        return serialize_image(result.stamp_ns, view.frame_id, view.compute_mask(0.0), "mono8")

    def _serialize_depth_image(self, result: FrameResult, view: CameraView) -> bytes:
        depth = self._remove_people(_require_optical_frame_id(view)).depth
        return serialize_image(result.stamp_ns, view.frame_id, depth, "16UC1" if depth.dtype == np.uint16 else "32FC1")

    def _serialize_depth_info(self, result: FrameResult, view: CameraView) -> bytes:
        K, shape = get_rectified_camera(_require_optical_frame_id(view))
        return serialize_camera_info(result.stamp_ns, view.frame_id, K, shape)

    def _serialize_depth_points(self, result: FrameResult, view: CameraView) -> bytes:
        axes = None if view.has_optical_frame_id else view.frame.axes
        return serialize_cloud(result.stamp_ns, view.frame_id, build_decimated_cloud(self._remove_people(view), axes))

    def _serialize_overlay(self, result: FrameResult, view: CameraView) -> bytes:
        from ..visualization.drawing import draw_people  # loads Pillow

        pixels = draw_people(view.frame, result.camera_people or result.people, self.min_confidence)
        return serialize_image(result.stamp_ns, view.frame_id, pixels, "rgb8")

    def _encode_floor_pose(self, person: Person) -> np.ndarray:
        return self._encoder.encode_matrices(("floor_pose", person.id), person.floor_pose[None])[0]

    def _remove_people(self, view: CameraView) -> RectifiedDepth:
        if self._last_image is None or self._last_image[0] is not view:
            self._last_image = (view, build_depth_without_people(view, self.people_margin))
        return self._last_image[1]


class Output(NamedTuple):
    type_name: str
    serialize: Callable[..., bytes | None]


#: By topic name below the node's, except for "tf", which is /tf.
PEOPLE_OUTPUTS = {
    "joints": Output("sensor_msgs/msg/MultiDOFJointState", OutputSerializer._serialize_joints),
    "joint_cloud": Output("sensor_msgs/msg/PointCloud2", OutputSerializer._serialize_joint_cloud),
    "markers": Output("visualization_msgs/msg/MarkerArray", OutputSerializer._serialize_markers),
    "poses": Output("geometry_msgs/msg/PoseArray", OutputSerializer._serialize_poses),
    "detections": Output("vision_msgs/msg/Detection3DArray", OutputSerializer._serialize_detections),
    "joint_states": Output("sensor_msgs/msg/JointState", OutputSerializer._serialize_joint_states),
    "gestures": Output("diagnostic_msgs/msg/DiagnosticArray", OutputSerializer._serialize_gestures),
    "people_points": Output("sensor_msgs/msg/PointCloud2", OutputSerializer._serialize_people_points),
    "floor_plane": Output("geometry_msgs/msg/PoseStamped", OutputSerializer._serialize_floor_plane),
    "tf": Output("tf2_msgs/msg/TFMessage", OutputSerializer._serialize_tf),
}
#: These need a ``CameraView``, and stay in its frame.
IMAGE_OUTPUTS = {
    "mask": Output("sensor_msgs/msg/Image", OutputSerializer._serialize_mask),
    "depth_without_people/camera_info": Output("sensor_msgs/msg/CameraInfo", OutputSerializer._serialize_depth_info),
    "depth_without_people/image": Output("sensor_msgs/msg/Image", OutputSerializer._serialize_depth_image),
    "depth_without_people/points": Output("sensor_msgs/msg/PointCloud2", OutputSerializer._serialize_depth_points),
    "overlay": Output("sensor_msgs/msg/Image", OutputSerializer._serialize_overlay),
}
OUTPUT_TYPES = {name: output.type_name for name, output in (PEOPLE_OUTPUTS | IMAGE_OUTPUTS).items()}


def _start_message(result: FrameResult, item_count: int) -> CdrWriter:
    """Return a writer that holds the header, and the length of the sequence that follows it."""
    writer = CdrWriter()
    writer.write_header(result.stamp_ns, result.frame_id)
    writer.write_length(item_count)
    return writer


@lru_cache(maxsize=256)
def _list_joint_names(is_shown: bytes) -> tuple[str, ...]:
    return tuple(name for name, shown in zip(JOINTS, is_shown) if shown)


def _write_gesture_status(
    writer: CdrWriter, person_id: int, posture: str, gestures: frozenset[str], extra_value_count: int
) -> None:
    """Write a DiagnosticStatus, of whose values the caller appends ``extra_value_count``."""
    writer.write_values("B", 0)  # level OK
    writer.write_strings([str(person_id), " ".join([posture, *sorted(gestures)]), ""])
    writer.write_length(1 + len(GESTURE_BITS) + extra_value_count)
    writer.write_strings(["posture", posture])
    for gesture in GESTURE_BITS:
        writer.write_strings([gesture, "true" if gesture in gestures else "false"])


def _require_optical_frame_id(view: CameraView) -> CameraView:
    if not view.has_optical_frame_id:
        raise InputError(
            f"an image needs an optical frame, but the input cloud's frame {view.frame_id!r} is x-forward: "
            "use depth_without_people/points"
        )
    return view
