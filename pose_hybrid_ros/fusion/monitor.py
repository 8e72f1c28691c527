"""Detection of a camera that has moved since its calibration, and of clocks that disagree."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.skeleton import NECK
from .track import FusedTrack
from .views import CameraView

SAMPLE_INTERVAL_S = 0.1
WINDOW_SAMPLE_COUNT = 50  # only frames with a person in two views count, so a problem stays while the room is empty
MIN_SAMPLE_COUNT = 20
MAX_COMPARED_CAMERAS = 4
MAX_POSITION_ERROR_M = 0.12  # median; calibrated cameras agree on a neck to about 0.04
MAX_CLOCK_OFFSET_S = 0.08
MIN_CLOCK_ERROR_REDUCTION = 0.6  # a clock offset is reported if it reduces the position error by this factor
MAX_LAG_S = 0.4
#: A person with two tracks, which a large error causes, is recognised by their equal velocities.
MIN_DUPLICATE_SPEED_M_PER_S = 0.4
MAX_DUPLICATE_VELOCITY_ERROR = 0.6  # relative to the speed
MAX_DUPLICATE_DISTANCE_M = 2.5


class CameraStatus(NamedTuple):
    """How well one camera agrees with the others."""

    position_error_m: float  #: median distance to the nearest other camera's neck; NaN without enough shared people
    clock_offset_s: float  #: by which its stamps are ahead of the others'; 0 if none is detected
    problem: str  #: a sentence that names the cause and the remedy, or empty


class AgreementMonitor:
    """Compares the people of one camera with the other cameras' observations of them."""

    def __init__(self) -> None:
        self._samples: deque[np.ndarray] = deque(maxlen=WINDOW_SAMPLE_COUNT)  # (6,) residual and velocity
        self._lags_s: deque[float] = deque(maxlen=WINDOW_SAMPLE_COUNT)
        self._sample_time_s = -math.inf
        self._sample_count = 0

    def update(self, view: CameraView, tracks: Sequence[FusedTrack], current_time_s: float) -> None:
        """Sample one person of the camera's latest frame, each in turn."""
        if abs(view.time_s - self._sample_time_s) < SAMPLE_INTERVAL_S:
            return
        self._sample_time_s = view.time_s
        self._sample_count += 1
        self._lags_s.append(current_time_s - view.time_s)
        own_tracks = [track for track in tracks if view.index in track.camera_indices]
        if not own_tracks:
            return
        track = own_tracks[self._sample_count % len(own_tracks)]
        other_indices = [index for index in track.camera_indices if index != view.index][:MAX_COMPARED_CAMERAS]
        necks = [track.get_observed_neck(index, view.time_s) for index in other_indices]
        necks = necks or [other.predict_joints(view.time_s)[NECK] for other in _find_duplicates(track, tracks, view)]
        neck = track.get_observed_neck(view.index, view.time_s)
        residual = min((neck - other for other in necks), key=lambda vector: vector @ vector, default=None)
        if residual is not None and residual @ residual < MAX_DUPLICATE_DISTANCE_M**2:
            self._samples.append(np.concatenate([residual, track.velocity]))

    def get_status(self, name: str, timeline_offset_s: float) -> CameraStatus:
        """Return the status of the camera ``name``, from whose stamps ``timeline_offset_s`` is being subtracted."""
        position_error_m, motion_offset_s = self._estimate_errors()
        clock_offset_s = timeline_offset_s + motion_offset_s
        lag_s = float(np.median(self._lags_s)) if len(self._lags_s) >= MIN_SAMPLE_COUNT else 0.0
        problem = ""
        if clock_offset_s:
            direction = "ahead of" if clock_offset_s > 0 else "behind"
            problem = (
                f"the clock of camera {name} is {abs(clock_offset_s):.2f} s {direction} the others: "
                "synchronise the computers with chrony or PTP"
            )
        elif lag_s > MAX_LAG_S:
            problem = (
                f"the stamps of camera {name} are {lag_s:.2f} s behind the newest camera's: "
                "synchronise the clocks with chrony or PTP, and check the network's latency"
            )
        elif position_error_m > MAX_POSITION_ERROR_M:
            problem = (
                f"camera {name} sees people {position_error_m:.2f} m from where the others do: "
                "a camera has moved or its pose is wrong, so calibrate again"
            )
        return CameraStatus(position_error_m, clock_offset_s, problem)

    def _estimate_errors(self) -> tuple[float, float]:
        """Return the position error, and the clock offset if the residuals are proportional to the velocities."""
        if len(self._samples) < MIN_SAMPLE_COUNT:
            return math.nan, 0.0
        residuals, velocities = np.hsplit(np.array(self._samples), 2)
        position_error_m = float(np.median(np.linalg.norm(residuals, axis=1)))
        # A constant residual is a position error, so only changes of velocity are evidence for a clock offset.
        centred_residuals = residuals - residuals.mean(axis=0)
        centred_velocities = velocities - velocities.mean(axis=0)
        variance = np.vdot(centred_velocities, centred_velocities)
        if variance < len(velocities) * (MIN_DUPLICATE_SPEED_M_PER_S / 2) ** 2:
            return position_error_m, 0.0
        offset_s = -float(np.vdot(centred_residuals, centred_velocities) / variance)
        remaining_error_m = np.median(np.linalg.norm(residuals + offset_s * velocities, axis=1))
        is_explained = remaining_error_m < MIN_CLOCK_ERROR_REDUCTION * position_error_m
        return position_error_m, offset_s if is_explained and abs(offset_s) > MAX_CLOCK_OFFSET_S else 0.0


def _find_duplicates(track: FusedTrack, tracks: Sequence[FusedTrack], view: CameraView) -> list[FusedTrack]:
    """Return the tracks that only other cameras observe and that move like ``track``."""
    speed = math.hypot(*track.velocity)
    if speed < MIN_DUPLICATE_SPEED_M_PER_S:
        return []
    return [
        other
        for other in tracks
        if other.camera_indices
        and view.index not in other.camera_indices
        and math.dist(other.velocity, track.velocity) < MAX_DUPLICATE_VELOCITY_ERROR * speed
    ]
