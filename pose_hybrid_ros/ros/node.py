"""The node's life cycle: parameters, warm-up, subscriptions, pausing and status. ``FramePipeline`` does the rest."""

from __future__ import annotations

import traceback
import warnings
from collections.abc import Callable, Hashable
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from std_msgs.msg import Bool
from std_srvs.srv import SetBool

from ..core.errors import InputError, InputWarning
from ..estimator import PoseEstimator
from ..messages.errors import MissingCameraInfoError
from .diagnostics.reporter import DiagnosticsReporter, Status
from .inputs import DepthInputs
from .parameter_files import Sections, find_unused_files
from .parameters import Parameters, apply_parameter_changes, declare_parameters
from .pipeline import FramePipeline
from .publisher import LATCHED_QOS, create_publisher
from .subscription import AdaptiveSubscription
from .warm_up import CompilationNotice, WarmUp, load_cloud_kernels, load_rvl_kernel

UPDATE_PERIOD_S = 0.2  # between queries of the publishers: trades the delay in connecting for idle CPU time
STATUS_PERIOD_S = 1.0


class PoseNode(Node):
    _compilation_notice: CompilationNotice | None = None  # from Kilted on, rclpy destroys a node that failed to start

    def __init__(self, sections: Sections | None = None, **options: Any) -> None:
        """``options`` are those of rclpy's Node. A bad parameter raises ``InputError``."""
        super().__init__("pose_hybrid", **options)
        name = self.get_fully_qualified_name()
        for path in find_unused_files(sections or {}, name):
            self.get_logger().warning(f"{path} has no section for {name}, so it is ignored: key it `/**:`")
        warnings.filterwarnings("ignore", category=InputWarning)  # they go to the log and /diagnostics instead

        self.is_ready = False  #: whether the kernels are loaded; also latched on `~/ready`
        self._is_enabled = True
        self._settings = declare_parameters(self, Parameters)
        self._estimator = PoseEstimator(**self._settings.get_estimator_keywords())
        self._has_deferred_settings = False  # the estimator is not changed while the warm-up thread uses it
        self._inputs = DepthInputs(self, self._on_depth)
        self._inputs.configure(self._settings)
        self._diagnostics = DiagnosticsReporter(self, self._inputs)
        self._pipeline = FramePipeline(self, self._settings, self._inputs, self._estimator, self._diagnostics)
        self._waiting_image: tuple[AdaptiveSubscription, Any] | None = None  # one that preceded its CameraInfo
        self._ready_publisher = create_publisher(self, "std_msgs/msg/Bool", "~/ready", LATCHED_QOS)
        self._ready_publisher.publish(Bool(data=False))

        self._warm_up = WarmUp()
        self._compilation_notice = CompilationNotice(
            lambda: self.get_logger().info("Compiling for this machine; this is cached for later starts")
        )
        self.add_on_set_parameters_callback(self._on_parameters)
        self.create_service(SetBool, "~/set_enabled", self._on_set_enabled)
        steady_clock = Clock(clock_type=ClockType.STEADY_TIME)  # simulated time is stopped until /clock arrives
        self._update_timer = self.create_timer(UPDATE_PERIOD_S, self._update, clock=steady_clock)
        self.create_timer(STATUS_PERIOD_S, self._publish_status, clock=steady_clock)
        self._update()

    def destroy_node(self) -> None:
        if self._compilation_notice:
            self._compilation_notice.close()
            self._pipeline.clear_outputs()
        super().destroy_node()

    def _on_depth(self, subscription: AdaptiveSubscription, message: Any) -> None:
        self._waiting_image = None
        try:
            self._pipeline.process_message(subscription, message)
        except MissingCameraInfoError:
            self._waiting_image = (subscription, message)
        except InputError as error:
            self._diagnostics.record_unusable_message(subscription.topic, error)
        except Exception as error:  # a robot is better served by a lost frame than by a lost node
            self._estimator.reset()
            reason = f"this is an internal error of the node; please report it\n{traceback.format_exc()}"
            self._diagnostics.record_unusable_message(subscription.topic, error, reason)

    def _update(self) -> None:
        """Follow the publishers, and subscribe once the kernels for the input are loaded."""
        self._inputs.match_publishers()
        self._pipeline.update()
        self._update_readiness()
        if not self.is_ready:
            return
        try:
            self._inputs.open()
        except InputError as error:
            self._diagnostics.record_unusable_message(self._inputs.camera_info.topic, error)
        if self._waiting_image and self._inputs.decoder.info is not None:
            self._on_depth(*self._waiting_image)

    def _update_readiness(self) -> None:
        if self._has_deferred_settings and not self._warm_up.is_running:
            self._has_deferred_settings = False
            try:
                self._estimator.configure(**self._settings.get_estimator_keywords())
            except InputError as error:  # the model file has changed since it was checked
                self._diagnostics.report_problem("settings", f"Cannot apply the parameters: {error}")
        is_ready = self._warm_up.run_pending(self._list_warm_up_jobs()) and not self._has_deferred_settings
        if is_ready == self.is_ready:
            return
        self.is_ready = is_ready
        self._ready_publisher.publish(Bool(data=is_ready))
        self._inputs.close()  # which also restarts the inputs' timeouts
        if is_ready:
            self._diagnostics.restart_frame_timeout()
            self.get_logger().info("Ready for depth")

    def _list_warm_up_jobs(self) -> dict[Hashable, Callable[[], None]]:
        settings = self._estimator.settings
        jobs: dict[Hashable, Callable[[], None]] = {(settings.method, settings.model): self._estimator.warm_up}
        subscription = self._inputs.get_preferred()
        if subscription is self._inputs.points:
            jobs["points"] = load_cloud_kernels
        elif subscription is self._inputs.compressed:
            jobs["compressed"] = load_rvl_kernel
        return jobs

    def _publish_status(self) -> None:
        idle_status = None
        if not self._is_enabled:
            idle_status = Status(DiagnosticStatus.OK, "Paused by set_enabled")
        elif not self.is_ready and self._warm_up.error is not None:
            idle_status = Status(DiagnosticStatus.ERROR, f"Cannot load the kernels: {self._warm_up.error!r}")
            self._diagnostics.report_problem("warm_up", idle_status.message, idle_status.level)
        elif not self.is_ready:
            idle_status = Status(DiagnosticStatus.WARN, "Compiling or loading the kernels")
        self._diagnostics.publish_status(idle_status)

    def _on_parameters(self, changes: list[Any]) -> SetParametersResult:
        try:
            settings = apply_parameter_changes(self._settings, changes)
            FramePipeline.check_parameters(settings)
            self._configure_estimator(settings)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self._settings = settings
        self._inputs.configure(settings)
        self._pipeline.configure(settings)
        self._update_readiness()
        return SetParametersResult(successful=True)

    def _configure_estimator(self, settings: Parameters) -> None:
        """Apply or defer the estimator's settings, or raise ``InputError`` and change nothing."""
        keywords = settings.get_estimator_keywords()
        if keywords == self._settings.get_estimator_keywords():
            return
        if not self._warm_up.is_running:
            self._estimator.configure(**keywords)
            return
        if (settings.method, settings.model) != (self._settings.method, self._settings.model):
            PoseEstimator(**keywords)  # checks the model file
        self._has_deferred_settings = True

    def _on_set_enabled(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        if request.data and not self._is_enabled:
            self._diagnostics.restart_frame_timeout()
            self._update_timer.reset()
            self._update()
        elif self._is_enabled and not request.data:
            self._update_timer.cancel()
            self._inputs.close()
            self._pipeline.pause()
            self._waiting_image = None
        self._is_enabled = request.data
        response.success = True
        response.message = "running" if request.data else "paused"
        return response
