"""Rate, latency and dropped frames over one reporting interval."""

from __future__ import annotations

import time
from statistics import fmean, median
from typing import NamedTuple

MAX_GAP_NS = 2_000_000_000  # a longer gap between stamps is a pause of the camera, not dropped frames
MAX_LATENCY_S = 60.0  # a stamp that is older, or in the future, is from another clock


class IntervalStatistics(NamedTuple):
    rate_hz: float  #: of processed frames
    latency_s: float | None  #: from the stamp to the outputs; None if the clocks cannot be compared
    processing_time_s: float  #: mean for one frame
    processed_count: int
    dropped_count: int  #: frames that were sent and did not reach the estimator

    @property
    def dropped_fraction(self) -> float:
        return self.dropped_count / max(self.dropped_count + self.processed_count, 1)


class FrameStatistics:
    def __init__(self) -> None:
        self._interval_start_time = time.monotonic()
        self._previous_sent_count = 0
        self._previous_stamp_ns: int | None = None
        self._gaps_ns: list[int] = []
        self._latencies_s: list[float] = []
        self._processing_times_s: list[float] = []

    def add_frame(self, stamp_ns: int, now_ns: int, processing_time_s: float) -> None:
        if self._previous_stamp_ns is not None and 0 < stamp_ns - self._previous_stamp_ns < MAX_GAP_NS:
            self._gaps_ns.append(stamp_ns - self._previous_stamp_ns)
        self._previous_stamp_ns = stamp_ns
        self._processing_times_s.append(processing_time_s)
        latency_s = (now_ns - stamp_ns) / 1e9
        if 0 <= latency_s < MAX_LATENCY_S:
            self._latencies_s.append(latency_s)

    def finish_interval(self, sent_count: int, is_image_input: bool) -> IntervalStatistics:
        """Return the statistics since the last call. ``sent_count`` is the total of distinct CameraInfo stamps."""
        now = time.monotonic()
        processed_count = len(self._processing_times_s)
        period_ns = median(self._gaps_ns) if self._gaps_ns else 1
        dropped_count = max(round(sum(self._gaps_ns) / period_ns) - len(self._gaps_ns), 0)
        if is_image_input and processed_count:
            in_transit_count = 1
            missing_count = sent_count - self._previous_sent_count - processed_count - in_transit_count
            dropped_count = max(dropped_count, missing_count)
        statistics = IntervalStatistics(
            rate_hz=processed_count / max(now - self._interval_start_time, 1e-3),
            latency_s=fmean(self._latencies_s) if self._latencies_s else None,
            processing_time_s=fmean(self._processing_times_s) if processed_count else 0.0,
            processed_count=processed_count,
            dropped_count=dropped_count,
        )
        self._interval_start_time = now
        self._previous_sent_count = sent_count
        self._gaps_ns.clear()
        self._latencies_s.clear()
        self._processing_times_s.clear()
        return statistics
