"""The node: several cameras' people in, one list of people out."""

from __future__ import annotations

import math
import time
import traceback
from importlib.util import find_spec
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from std_srvs.srv import Trigger

from ...body.person import Person
from ...core.errors import InputError
from ...fusion.pose_fusion import PoseFusion, load_kernels
from ...fusion.rig import Rig, format_rig
from ...messages.decode import to_nanoseconds
from ...messages.joint_cloud import people_from_cloud
from ...messages.result import FrameResult
from ..diagnostics.status import StatusPublisher
from ..outputs import PeoplePublishers
from ..parameter_files import Sections, find_unused_files
from ..parameters import apply_parameter_changes, declare_parameters
from ..tf import StaticBroadcaster, TransformListener
from ..warm_up import WarmUp
from .camera_input import CameraInput
from .live_calibration import LiveCalibration
from .parameters import STARTUP_PARAMETERS, FusionParameters

NODE_NAME = "pose_fusion"
UPDATE_PERIOD_S = 0.2  # between two queries of the publishers: the delay in connecting, against idle CPU
REPORT_PERIOD_S = 1.0
STARTUP_TIMEOUT_S = 10.0  # until then the cameras' nodes may be starting, so problems are not logged
RATE_TOLERANCE = 0.9  # of the period of max_rate, so that a camera at that rate loses no frame to jitter


class FusionNode(Node):
    def __init__(self, sections: Sections | None = None, **options: Any) -> None:
        """``options`` are those of rclpy's Node. A bad parameter raises ``InputError``."""
        super().__init__(NODE_NAME, **options)
        node_name = self.get_fully_qualified_name()
        for path in find_unused_files(sections or {}, node_name):
            self.get_logger().warning(f"{path} has no section for {node_name}, so it is ignored: key it `/**:`")
        self._settings = declare_parameters(self, FusionParameters)
        rig = self._settings.load_rig()
        self._fusion = PoseFusion()
        self._inputs = [CameraInput(self, name, self._on_joint_cloud) for name in rig.cameras]
        self._outputs = PeoplePublishers(self, self._settings)
        self._status = StatusPublisher(self, "fusion")
        self._broadcaster = StaticBroadcaster(self) if find_spec("tf2_msgs") else None
        self._listener: TransformListener | None = None
        self._warm_up = WarmUp()
        self._is_ready = False
        self._start_time = time.monotonic()
        self._calibration: LiveCalibration | None = None
        self._calibration_error = ""
        self._output_problems: list[str] = []
        self._published_stamp = -math.inf
        self._person_count = 0
        self._apply_rig(rig)

        self.add_on_set_parameters_callback(self._on_parameters)
        self.create_service(Trigger, "~/calibrate", self._on_calibrate)
        steady_clock = Clock(clock_type=ClockType.STEADY_TIME)  # simulated time stands still without a publisher
        self.create_timer(UPDATE_PERIOD_S, self._update, clock=steady_clock)
        self.create_timer(REPORT_PERIOD_S, self._report, clock=steady_clock)

    def _apply_rig(self, rig: Rig) -> None:
        self._rig = rig
        self._fusion.reset()
        if self._broadcaster is None:
            return
        for name, camera in rig.cameras.items():
            if camera.pose is not None:  # a frame of its own, since the driver gives the camera's frame a parent
                self._broadcaster.send(rig.world_frame, f"{name.replace('/', '_')}_calibrated", camera.pose)
            elif self._listener is None:
                self._listener = TransformListener(self)
        if self._listener is not None and all(camera.pose is not None for camera in rig.cameras.values()):
            self._listener.close()
            self._listener = None

    def _on_joint_cloud(self, camera: CameraInput, message: Any) -> None:
        try:
            stamp_ns = to_nanoseconds(message.header.stamp) or self.get_clock().now().nanoseconds
            people = people_from_cloud(message)
            if self._calibration is not None:
                self._calibration.add_frame(camera.name, camera.frame_id, people, stamp_ns / 1e9)
            camera_pose = self._get_camera_pose(camera, stamp_ns)
            self._publish(self._fusion.update(camera.name, people, stamp_ns / 1e9, camera_pose))
            camera.error = ""
        except InputError as error:
            camera.error = str(error)
        except Exception:  # a robot is better served by a lost frame than by a lost node
            self._fusion.reset()
            camera.error = f"internal error; please report it\n{traceback.format_exc()}"

    def _get_camera_pose(self, camera: CameraInput, stamp_ns: int) -> np.ndarray:
        if self._rig.cameras[camera.name].pose is not None:
            return self._rig.get_pose_by_name(camera.name, camera.frame_id)
        reason = "tf2_msgs is not installed"
        if self._listener is not None:
            try:
                return self._listener.lookup(self._rig.world_frame, camera.frame_id, stamp_ns)
            except InputError as error:
                reason = str(error)
        service = self.resolve_service_name("~/calibrate")
        raise InputError(f"it is not calibrated, and {reason}. Call the service {service}, and walk about")

    def _publish(self, people: list[Person]) -> None:
        stamp = self._fusion.stamp
        if stamp is None or 0 <= stamp - self._published_stamp < RATE_TOLERANCE / self._settings.max_rate:
            return
        self._published_stamp = stamp
        self._person_count = len(people)
        result = FrameResult(round(stamp * 1e9), self._rig.world_frame, people, self._fusion.floor_plane)
        self._output_problems = self._outputs.publish(result)

    def _update(self) -> None:
        if self._listener is not None:
            self._listener.update()
        if not self._is_ready and self._warm_up.run_pending({"fusion": load_kernels}):
            self._is_ready = True
            self.get_logger().info(f"Ready for the cameras {', '.join(self._rig.cameras)}")
        if self._is_ready:
            for camera in self._inputs:
                camera.update()
        if not any(camera.is_active and not camera.error for camera in self._inputs):
            self._person_count = 0
            self._outputs.clear()
        if self._calibration is not None:
            self._poll_calibration(self._calibration)

    def _on_calibrate(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        problems = [camera.get_problem() for camera in self._inputs if not camera.is_active]
        try:
            if self._calibration is not None:
                raise InputError("a calibration is already running")
            if problems:
                raise InputError("; ".join(problems))
            self._calibration = LiveCalibration(self._rig, self._settings)
        except (InputError, OSError) as error:
            response.message = str(error)
            return response
        self._calibration_error = ""
        response.success = True
        response.message = (
            f"Walk where the cameras' views overlap for {self._settings.calibration_duration:g} s. "
            "The result follows in the log and on /diagnostics"
        )
        return response

    def _poll_calibration(self, calibration: LiveCalibration) -> None:
        try:
            rig = calibration.poll()
        except Exception as error:  # fusion continues, whatever went wrong in the calibration's thread
            self._calibration = None
            self._calibration_error = f"calibration failed, so the poses are unchanged: {error}"
            return
        if rig is None:
            return
        self._calibration = None
        self._apply_rig(rig)
        self.get_logger().info(f"Calibrated:\n{format_rig(rig)}")
        try:
            calibration.save(rig)
        except (InputError, OSError) as error:
            self._calibration_error = f"the calibration is in use, but could not be saved: {error}"
            return
        if calibration.output_path is not None:
            self.get_logger().info(f"To keep this calibration, start with rig_file:={calibration.output_path}")

    def _report(self) -> None:
        statuses = self._fusion.get_camera_statuses()
        values: dict[str, object] = {"people": self._person_count}
        problems: dict[str, str] = {}
        for camera in self._inputs:
            status = statuses.get(camera.name)
            problems[camera.name] = camera.get_problem() or (status.problem if status else "")
            values[f"{camera.name}/frames"] = camera.frame_count
            if status is not None:
                values[f"{camera.name}/position_error_m"] = f"{status.position_error_m:.3f}"
                values[f"{camera.name}/clock_offset_s"] = f"{status.clock_offset_s:.3f}"
            if (residual_m := self._rig.cameras[camera.name].residual_m) is not None:
                values[f"{camera.name}/calibration_residual_m"] = f"{residual_m:.3f}"
        problems |= {"/calibration": self._calibration_error, "/outputs": "; ".join(self._output_problems)}
        problems = {cause: problem for cause, problem in problems.items() if problem}

        level = DiagnosticStatus.WARN
        if not self._is_ready:
            error = self._warm_up.error
            message = "Compiling or loading the kernels" if error is None else f"Cannot load the kernels: {error}"
        elif self._calibration is not None:
            message = f"Calibrating: keep walking for {self._calibration.remaining_s:.0f} s"
        elif problems:
            message = "; ".join(problems.values())
            for cause, problem in problems.items():
                if time.monotonic() - self._start_time > STARTUP_TIMEOUT_S:
                    self._status.log_problem(cause, problem)
            if not any(camera.is_active and not camera.error for camera in self._inputs):
                level = DiagnosticStatus.ERROR
        else:
            level = DiagnosticStatus.OK
            message = f"Fusing {len(self._inputs)} cameras"
        self._status.publish(level, message, self._rig.world_frame, values)

    def _on_parameters(self, changes: list[Any]) -> SetParametersResult:
        try:
            settings = apply_parameter_changes(self._settings, changes)
            for name in STARTUP_PARAMETERS:
                if getattr(settings, name) != getattr(self._settings, name):
                    raise InputError(f"{name} is only read at start-up")
            self._outputs.configure(settings)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self._settings = settings
        return SetParametersResult(successful=True)
