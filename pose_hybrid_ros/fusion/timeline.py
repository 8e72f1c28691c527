"""One time axis for the stamps of several cameras, whose clocks may disagree or jump."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

MAX_SKEW_S = 1.0  # a stamp further from the current time is a jump, or comes from another clock
MAX_GAP_S = 10.0  # a shorter forward step of all active cameras is a gap, and not a restart
ACTIVE_TIMEOUT_S = 1.0  # a camera that has been silent for longer does not keep the current time
DEFAULT_INTERVAL_S = 0.1  # between the frames of a camera that has sent only one
SILENT_INTERVAL_COUNT = 3  # after missing this many frames, a camera no longer opposes a jump of another
#: A skew must be constant for this long to be adopted. A backlog after a network outage is shorter or not constant.
MIN_SKEW_DURATION_S = 0.5
MAX_SKEW_VARIATION_S = 0.3


class Placement(NamedTuple):
    """The position of one frame on the time axis."""

    time_s: float
    is_restart: bool = False  #: the time of all cameras has jumped, so earlier state is invalid


@dataclass
class _Skew:
    """A run of frames of one camera whose stamps disagree with the current time."""

    first_stamp: float
    first_time_s: float  #: the current time when it began
    frame_count: int = 0


class Timeline:
    """Follows the newest stamp. A camera that lastingly disagrees with the others gets a clock offset."""

    def __init__(self) -> None:
        self.time_s: float | None = None
        self.offsets_s: dict[str, float] = {}  #: subtracted from the stamps of the cameras that have one
        self._last_times_s: dict[str, float] = {}
        self._intervals_s: dict[str, float] = {}
        self._skews: dict[str, _Skew] = {}

    def place(self, camera: str, stamp: float) -> Placement | None:
        """Return the time of a frame, or None if it must be dropped because its stamp is an outlier."""
        if self.time_s is None or abs(stamp - self.time_s) <= MAX_SKEW_S:
            self.offsets_s.pop(camera, None)
            return self._accept(camera, stamp)
        time_s = stamp - self.offsets_s.get(camera, 0.0)
        if abs(time_s - self.time_s) <= MAX_SKEW_S:
            return self._accept(camera, time_s)

        skew = self._skews.setdefault(camera, _Skew(stamp, self.time_s))
        skew.frame_count += 1
        duration_s = stamp - skew.first_stamp
        elapsed_s = self.time_s - skew.first_time_s
        # The active cameras that have not jumped. If they stay silent for long enough, they have stopped.
        intervals_s = [
            self._intervals_s.get(other, DEFAULT_INTERVAL_S)
            for other, last_time_s in self._last_times_s.items()
            if other not in self._skews and last_time_s >= self.time_s - ACTIVE_TIMEOUT_S
        ]
        is_unopposed = not intervals_s or (not elapsed_s and duration_s > SILENT_INTERVAL_COUNT * max(intervals_s))
        is_backlog = self._last_times_s.get(camera, time_s) < time_s < self.time_s
        if is_unopposed and 0 < time_s - self.time_s < MAX_GAP_S:
            return self._accept(camera, time_s)
        if is_unopposed and skew.frame_count > 1 and not is_backlog:
            return self._restart(camera, stamp)
        if duration_s < 0 or (elapsed_s and abs(duration_s - elapsed_s) > MAX_SKEW_VARIATION_S):
            self._skews[camera] = _Skew(stamp, self.time_s, frame_count=1)
        elif duration_s >= (MIN_SKEW_DURATION_S if elapsed_s else MAX_GAP_S):
            self.offsets_s[camera] = stamp - self.time_s
            return self._accept(camera, self.time_s)
        return None

    def is_possibly_outdated(self, camera: str) -> bool:
        """Return whether the camera's stamps are far ahead, and no other camera has confirmed the time since."""
        skew = self._skews.get(camera)
        return skew is not None and skew.first_time_s == self.time_s and skew.first_stamp > skew.first_time_s

    def _accept(self, camera: str, time_s: float) -> Placement:
        self._skews.pop(camera, None)
        if time_s > self._last_times_s.get(camera, time_s):
            self._intervals_s[camera] = min(time_s - self._last_times_s[camera], ACTIVE_TIMEOUT_S)
        self._last_times_s[camera] = time_s
        self.time_s = time_s if self.time_s is None else max(self.time_s, time_s)
        return Placement(time_s)

    def _restart(self, camera: str, stamp: float) -> Placement:
        self.time_s = stamp
        self.offsets_s.clear()
        self._skews.clear()
        self._last_times_s = {camera: stamp}
        return Placement(stamp, is_restart=True)
