"""One depth message through the node: decode, look up TF, estimate, publish."""

from __future__ import annotations

import time
from typing import Any, NamedTuple

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.node import Node

from ..camera.cloud.viewpoint import CloudFrameError
from ..camera.frame import Frame
from ..core.errors import InputError, InputWarning, WarningKind
from ..estimator import PoseEstimator
from ..messages.decode import to_nanoseconds
from ..messages.outputs import CameraView, build_result
from .diagnostics.reporter import DiagnosticsReporter
from .inputs import DepthInputs
from .outputs import ImagePublishers, PeoplePublishers
from .parameters import Parameters
from .publisher import import_message_type
from .subscription import AdaptiveSubscription
from .tf import TF_TYPE, TransformListener
from .view_frame import ViewFramePublisher

OUTPUT_TIMEOUT_S = 2.0  # without a result, before the last people are withdrawn from /humans/bodies
_WARNING_HINTS = {
    WarningKind.INTRINSICS: "check that depth/camera_info is the depth image's own",
    WarningKind.CAMERA_POSE: "check TF; the image's frame_id, or else camera_frame, must be an optical frame",
}


class _Source(NamedTuple):
    """An input topic, with the coordinate frame and axes of its messages."""

    subscription: AdaptiveSubscription
    frame_id: str
    is_optical: bool


class FramePipeline:
    def __init__(
        self,
        node: Node,
        parameters: Parameters,
        inputs: DepthInputs,
        estimator: PoseEstimator,
        diagnostics: DiagnosticsReporter,
    ) -> None:
        self._node = node
        self._parameters = parameters
        self._inputs = inputs
        self._estimator = estimator
        self._diagnostics = diagnostics
        self._people_publishers = PeoplePublishers(node, parameters)
        self._image_publishers = ImagePublishers(node)
        self._view_frame_publisher: ViewFramePublisher | None = None
        self._listener: TransformListener | None = None
        self._first_source: _Source | None = None  # without output_frame, the outputs stay in its frame
        self._last_source: _Source | None = None
        self._has_world_pose = False  # whether TF has reached world_frame since that was set or the node resumed
        self._transformed_cloud_frame: str | None = None  # the frame_id of clouds that are not in the camera's frame
        self._last_result_time = 0.0
        self.configure(parameters)

    @staticmethod
    def check_parameters(parameters: Parameters) -> None:
        """Raise ``InputError`` if ``parameters`` need a message package that is not installed."""
        PeoplePublishers.check_options(parameters)
        if parameters.world_frame or parameters.output_frame or parameters.view_frame:
            import_message_type(TF_TYPE)

    def configure(self, parameters: Parameters) -> None:
        """Apply ``parameters``, or raise ``InputError`` and change nothing."""
        self.check_parameters(parameters)
        if parameters.world_frame != self._parameters.world_frame:
            self._has_world_pose = False
            self._estimator.reset()
        if (parameters.input, parameters.camera_frame) != (self._parameters.input, self._parameters.camera_frame):
            self._first_source = None
        self._parameters = parameters
        self._people_publishers.configure(parameters)
        self._image_publishers.configure(parameters.min_confidence, parameters.people_margin)
        if parameters.view_frame and self._view_frame_publisher is None:
            self._view_frame_publisher = ViewFramePublisher(self._node)
        if parameters.world_frame or parameters.output_frame:
            self._get_listener()
        elif self._listener is not None:
            self._listener.close()
            self._listener = None

    def update(self) -> None:
        """Follow TF's publishers, and withdraw people whose results have stopped. Call it a few times a second."""
        if time.monotonic() - self._last_result_time > OUTPUT_TIMEOUT_S:
            self.clear_outputs()
        self._people_publishers.advertise_detections()
        if self._listener is not None:
            self._listener.update()

    def pause(self) -> None:
        """Unsubscribe from TF, and delete the tracks and what shows them."""
        if self._listener is not None:
            self._listener.close()
        self._last_source = None
        self._has_world_pose = False
        self.clear_outputs()

    def clear_outputs(self) -> None:
        self._people_publishers.clear()

    def process_message(self, subscription: AdaptiveSubscription, message: Any) -> None:
        """Publish the people in a depth message, or raise ``InputError``."""
        start_time = time.monotonic()
        parameters = self._parameters
        stamp_ns = to_nanoseconds(message.header.stamp)
        frame, frame_id = self._decode(subscription, message, stamp_ns)
        if frame is None:
            return
        output_frame = self._select_output_frame(_Source(subscription, frame_id, frame.axes is None))
        view = CameraView(frame, frame_id, self._estimator.compute_instance_mask, parameters.mirrored)

        world_pose = self._lookup_world_pose(view, stamp_ns)
        if parameters.exclude and parameters.world_frame and not self._has_world_pose:
            self._diagnostics.record_frame(subscription, stamp_ns, start_time, people_count=0)
            return
        if output_frame == parameters.world_frame and world_pose is not None:
            output_pose: np.ndarray | None = world_pose
        else:
            output_pose = self._lookup_output_pose(output_frame, view, stamp_ns)

        people = self._estimator.estimate(frame, stamp_ns / 1e9 if stamp_ns else None, world_pose)

        result = build_result(stamp_ns, frame_id, people, self._estimator.floor_plane, view, output_frame, output_pose)
        problems = []
        if output_pose is not None or not output_frame:
            problems += self._people_publishers.publish(result)
            self._last_result_time = start_time
        problems += self._image_publishers.publish(result)
        self._publish_view_frame(view, stamp_ns)

        self._diagnostics.record_frame(subscription, stamp_ns, start_time, len(people))
        for index, problem in enumerate(problems):
            self._diagnostics.report_problem(("output", index), problem)
        for warning in self._estimator.warnings:
            self._diagnostics.report_problem(warning.kind, f"On {subscription.topic}, {_add_hint(warning)}")

    def _decode(self, subscription: AdaptiveSubscription, message: Any, stamp_ns: int) -> tuple[Frame | None, str]:
        """Return the frame and its frame_id. A cloud that is not in the camera's frame is moved there."""
        frame_id = message.header.frame_id
        camera_frame = self._parameters.camera_frame
        if subscription is not self._inputs.points:
            return self._inputs.decode(subscription, message), camera_frame or frame_id
        if not camera_frame and frame_id != self._transformed_cloud_frame:
            try:
                return self._inputs.decode(subscription, message), frame_id
            except CloudFrameError:
                self._transformed_cloud_frame = frame_id
        camera_frame = camera_frame or self._find_camera_frame(frame_id)
        if camera_frame == frame_id:
            return self._inputs.decode(subscription, message), frame_id
        camera_pose = self._get_listener().lookup(frame_id, camera_frame, stamp_ns)
        return self._inputs.decode(subscription, message, camera_pose), camera_frame

    def _find_camera_frame(self, cloud_frame: str) -> str:
        camera_info = self._inputs.decoder.info
        camera_frame = camera_info.header.frame_id if camera_info else self._get_listener().find_optical_frame()
        if not camera_frame:
            self._transformed_cloud_frame = None
            raise InputError(
                f"the cloud's frame {cloud_frame!r} is not the camera's: set camera_frame to the camera's TF frame"
            )
        return camera_frame

    def _select_output_frame(self, source: _Source) -> str:
        """Return the frame to transform the people to, or "" for none. Another camera restarts the tracks."""
        if self._last_source is None or source.frame_id != self._last_source.frame_id:
            self._estimator.reset()
        self._last_source = source
        first = self._first_source
        if first is None or first.subscription is source.subscription:
            first = self._first_source = source
        # A driver's cloud, which replaces a stalled image, may be in another of the camera's frames.
        is_in_first_frame = (source.frame_id, source.is_optical) == (first.frame_id, first.is_optical)
        return self._parameters.output_frame or ("" if is_in_first_frame else first.frame_id)

    def _lookup_world_pose(self, view: CameraView, stamp_ns: int) -> np.ndarray | None:
        world_frame = self._parameters.world_frame
        if not world_frame:
            return None
        try:
            pose = self._get_listener().lookup_camera_pose(world_frame, view.frame_id, view.frame, stamp_ns)
        except InputError as error:
            if self._parameters.exclude and not self._has_world_pose:
                text = f"{error}; nothing is published, since the boxes of exclude are in world_frame"
                self._diagnostics.report_problem("exclude", text, DiagnosticStatus.ERROR)
            else:
                self._diagnostics.report_problem("world_frame", f"{error}; the camera's motion is not compensated")
            return None
        self._has_world_pose = True
        return pose

    def _lookup_output_pose(self, output_frame: str, view: CameraView, stamp_ns: int) -> np.ndarray | None:
        if not output_frame:
            return None
        try:
            return self._get_listener().lookup_camera_pose(output_frame, view.frame_id, view.frame, stamp_ns)
        except InputError as error:
            text = f"{error}; no people are published, since the outputs are in {output_frame!r}"
            self._diagnostics.report_problem("output_frame", text, DiagnosticStatus.ERROR)
            return None

    def _publish_view_frame(self, view: CameraView, stamp_ns: int) -> None:
        if self._parameters.view_frame and self._view_frame_publisher is not None:
            parent = self._parameters.world_frame if self._has_world_pose else view.frame_id
            is_parent_optical = not self._has_world_pose and view.frame.axes is None
            self._view_frame_publisher.update(self._parameters.view_frame, parent, is_parent_optical, stamp_ns)

    def _get_listener(self) -> TransformListener:
        if self._listener is None:
            self._listener = TransformListener(self._node)
        return self._listener


def _add_hint(warning: InputWarning) -> str:
    """Return the warning's text, followed by the parameter or topic that corrects it."""
    if warning.kind is WarningKind.DEPTH_UNIT:
        suggestion = "" if warning.suggested_unit is None else f", perhaps {warning.suggested_unit:g}"
        return f"{warning}: set depth_scale to the metres per value{suggestion}"
    return f"{warning}: {_WARNING_HINTS[warning.kind]}" if warning.kind in _WARNING_HINTS else str(warning)
