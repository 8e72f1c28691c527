"""The pose node's status, in the log and on /diagnostics."""

from __future__ import annotations

import time
from collections.abc import Hashable
from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.node import Node

from ..inputs import DepthInputs
from ..subscription import AdaptiveSubscription
from .frame_statistics import FrameStatistics, IntervalStatistics
from .missing_input import (
    describe_missing_camera_info,
    describe_missing_frames,
    describe_missing_publisher,
    get_transport_advice,
)
from .status import StatusPublisher, get_error_origin

FRAME_TIMEOUT_S = 3.5  # without a frame, before the node explains why; discovery alone can take 3 s
PROBLEM_LIFETIME_S = 2.0  # a problem stays in the diagnostics this long after it last occurred
MAX_SHOWN_PROBLEMS = 3
MAX_DROPPED_FRACTION = 0.25  # above it in MIN_LOSSY_INTERVALS consecutive intervals, the node warns
MIN_LOSSY_INTERVALS = 2
OVERLOAD_FRACTION = 0.6  # of the time spent on frames; above it, drops are due to the node's CPU time


class Status(NamedTuple):
    level: bytes
    message: str


class DiagnosticsReporter:
    def __init__(self, node: Node, inputs: DepthInputs) -> None:
        self._node = node
        self._inputs = inputs
        self._publisher = StatusPublisher(node, "tracking")
        self._statistics = FrameStatistics()
        self._problems: dict[Hashable, tuple[float, Status]] = {}  # by cause: the last occurrence
        self._subscription: AdaptiveSubscription | None = None  # of the last frame
        self._has_timed_out = False
        self._previous_clock_ns = 0
        self._previous_camera_info_count = 0
        self._frame_count = 0
        self._dropped_count = 0
        self._unusable_count = 0
        self._people_count = 0
        self._lossy_interval_count = 0
        self.restart_frame_timeout()

    def restart_frame_timeout(self) -> None:
        self._last_frame_time = time.monotonic()

    def record_frame(
        self, subscription: AdaptiveSubscription, stamp_ns: int, start_time: float, people_count: int
    ) -> None:
        """Count a processed frame. ``start_time`` is ``time.monotonic()`` at its arrival."""
        if subscription is not self._subscription or self._has_timed_out:
            self._has_timed_out = False
            self._node.get_logger().info(f"Receiving depth on {subscription.topic}")
        self._last_frame_time = time.monotonic()
        self._subscription = subscription
        self._people_count = people_count
        self._frame_count += 1
        now_ns = self._node.get_clock().now().nanoseconds
        self._statistics.add_frame(stamp_ns, now_ns, self._last_frame_time - start_time)

    def record_unusable_message(self, topic: str, error: Exception, reason: str = "") -> None:
        """Count a message that raised ``error``, and report ``reason``, by default the error's text."""
        self._unusable_count += 1
        self.report_problem(get_error_origin(error), f"Cannot use a message on {topic}: {reason or error}")

    def report_problem(self, cause: Hashable, text: str, level: bytes = DiagnosticStatus.WARN) -> None:
        """Show ``text`` in the next diagnostics, and log it unless ``cause`` was logged recently."""
        self._problems.pop(cause, None)  # keeps the dictionary in order of occurrence
        self._problems[cause] = (time.monotonic(), Status(level, text))
        self._publisher.log_problem(cause, text)

    def publish_status(self, idle_status: Status | None = None) -> None:
        """Publish the diagnostics. ``idle_status`` is given while the node takes no frames, and says why."""
        inputs = self._inputs
        statistics = self._statistics.finish_interval(inputs.sent_frame_count, self._subscription is not inputs.points)
        self._dropped_count += statistics.dropped_count
        if idle_status:
            self.restart_frame_timeout()
        status = idle_status or self._determine_status(statistics)
        self._previous_camera_info_count = inputs.camera_info_count
        self._previous_clock_ns = self._node.get_clock().now().nanoseconds
        values = {
            "input": self._subscription.topic if self._subscription else "none",
            "rate (Hz)": f"{statistics.rate_hz:.1f}",
            "latency (ms)": "unknown" if statistics.latency_s is None else f"{statistics.latency_s * 1e3:.1f}",
            "processing (ms)": f"{statistics.processing_time_s * 1e3:.2f}",
            "people": self._people_count if statistics.processed_count else 0,
            "frames": self._frame_count,
            "dropped frames": self._dropped_count,
            "unusable messages": self._unusable_count,
        }
        self._publisher.publish(status.level, status.message, (self._subscription or inputs.allowed[0]).topic, values)

    def _determine_status(self, statistics: IntervalStatistics) -> Status:
        now = time.monotonic()
        self._problems = {key: entry for key, entry in self._problems.items() if now - entry[0] < PROBLEM_LIFETIME_S}
        problems = [status for _, status in reversed(self._problems.values())][:MAX_SHOWN_PROBLEMS]
        problem_text = ". ".join(problem.message for problem in problems)
        is_clock_stopped = self._node.get_clock().now().nanoseconds == self._previous_clock_ns
        is_camera_info_arriving = self._inputs.camera_info_count > self._previous_camera_info_count + 1
        if is_clock_stopped and not (statistics.processed_count or problems or is_camera_info_arriving):
            self.restart_frame_timeout()
            return Status(DiagnosticStatus.WARN, "Simulated time stands still: waiting for the bag or the simulator")
        if now - self._last_frame_time >= FRAME_TIMEOUT_S:
            self._has_timed_out = True
            return Status(DiagnosticStatus.ERROR, self._explain_timeout(problem_text, is_camera_info_arriving))
        if problems:
            return Status(max(problem.level for problem in problems), problem_text)
        if statistics.processed_count:
            is_lossy = statistics.dropped_fraction > MAX_DROPPED_FRACTION
            self._lossy_interval_count = self._lossy_interval_count + 1 if is_lossy else 0
            if self._lossy_interval_count >= MIN_LOSSY_INTERVALS:
                return Status(DiagnosticStatus.WARN, self._log_problem("drops", _describe_drops(statistics)))
        if not self._frame_count:
            return Status(DiagnosticStatus.WARN, "Waiting for the first frame")
        return Status(DiagnosticStatus.OK, "Tracking")

    def _explain_timeout(self, problem_text: str, is_camera_info_arriving: bool) -> str:
        if text := describe_missing_publisher(self._node, self._inputs):
            return self._log_problem("publisher", text)
        if text := describe_missing_camera_info(self._node, self._inputs):
            return self._log_problem("camera_info", text)
        if problem_text:
            return problem_text
        text = describe_missing_frames(self._inputs, is_camera_info_arriving)
        return self._log_problem(("frames", is_camera_info_arriving), text)

    def _log_problem(self, cause: Hashable, text: str) -> str:
        self._publisher.log_problem(cause, text)
        return text


def _describe_drops(statistics: IntervalStatistics) -> str:
    fraction = f"{statistics.dropped_fraction:.0%} of the frames"
    if statistics.rate_hz * statistics.processing_time_s > OVERLOAD_FRACTION:
        duration = f"{statistics.processing_time_s * 1e3:.0f} ms"
        return f"{fraction} are skipped, since one takes {duration}: lower the camera's rate, or free a core"
    return f"{fraction} are lost in transport. {get_transport_advice()}"
