"""The rule that converts the stamps of a stream into monotonic time."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

#: The names of the units that stamps are mistakenly given in, by their length in seconds.
STAMP_UNIT_NAMES = {1e-3: "milliseconds", 1e-6: "microseconds", 1e-9: "nanoseconds"}


@dataclass(frozen=True)
class ClockConfig:
    """The thresholds of ``FrameClock``."""

    default_interval_s: float = 1 / 30  #: assumed between frames until their stamps give an interval
    max_forward_step_s: float = 3.0  #: a longer step is a jump
    max_backward_step_s: float = 0.25  #: a shorter backward step is jitter
    min_step_s: float = 0.004  #: a frame that follows sooner has a duplicate stamp or belongs to a burst
    max_lead_s: float = 0.5  #: the furthest that time runs ahead of the stamps during a burst
    interval_sample_count: int = 24  #: the number of steps in the mean frame interval
    max_interval_sample_s: float = 0.25  #: limits the effect of a gap on the mean frame interval
    #: Jumps indicate another unit if they are in this range in that unit: frame rates from 1 to 95 Hz.
    unit_interval_range_s: tuple[float, float] = (0.0105, 1.05)


class Tick(NamedTuple):
    """The time of one frame."""

    time_s: float  #: monotonic, with an arbitrary origin
    step_s: float  #: since the previous frame; 0 for the first frame and for a restart
    is_restart: bool = False  #: a jump of the stamps has lasted, so earlier state is invalid
    is_suspect: bool = False  #: the stamp has jumped, and the next frame tells whether that lasts


class FrameClock:
    """Bridges missing, duplicate, bursty and single wrong stamps. Only a jump that lasts two frames is a restart."""

    def __init__(self, config: ClockConfig | None = None) -> None:
        self.config = config or ClockConfig()
        self.stamp_unit_s = 1.0  #: the inferred length of one unit of the stamps
        self._time_s: float | None = None
        self._lead_s = 0.0  # of the time over the last accepted stamp
        self._accepted_stamps: deque[float] = deque(maxlen=2)
        self._jump_stamp: float | None = None  # the previous stamp, if it was a jump
        self._is_restarting = False
        self._intervals_s: deque[float] = deque(maxlen=self.config.interval_sample_count)

    def advance(self, stamp: float | None) -> Tick:
        """Return the time of the next frame."""
        if self._time_s is None:
            self._time_s = 0.0
            if stamp is not None:
                self._accepted_stamps.append(stamp)
            return Tick(0.0, 0.0)
        is_suspect = False
        if stamp is None or not self._accepted_stamps:
            step_s = self._extrapolate_step()
            if stamp is not None:
                self._rebase(stamp)
        elif self._is_continuous(self._accepted_stamps[-1], stamp):
            step_s = self._accept(stamp)
        elif self._is_previous_stamp_outlier(stamp) or self._infer_unit(stamp):
            step_s = self._extrapolate_step()
            self._rebase(stamp)
        elif self._jump_stamp is None and not self._is_restarting:
            step_s = self._extrapolate_step()
            self._jump_stamp = stamp
            is_suspect = True
        else:
            # While every step is a jump, as in a time-lapse, each frame is a restart.
            is_repeated = not self._is_continuous(
                self._accepted_stamps[-1] if self._jump_stamp is None else self._jump_stamp, stamp
            )
            self._time_s += self._extrapolate_step()
            self._rebase(stamp)
            self._is_restarting = is_repeated
            return Tick(self._time_s, 0.0, is_restart=True)
        self._time_s += step_s
        return Tick(self._time_s, step_s, is_suspect=is_suspect)

    def _is_continuous(self, earlier_stamp: float, stamp: float) -> bool:
        step_s = (stamp - earlier_stamp) * self.stamp_unit_s
        return -self.config.max_backward_step_s < step_s < self.config.max_forward_step_s

    def _is_previous_stamp_outlier(self, stamp: float) -> bool:
        """Return whether the last accepted stamp was too late, by less than a jump."""
        return self._jump_stamp is None and self._accepted_stamps[0] <= stamp < self._accepted_stamps[-1]

    def _infer_unit(self, stamp: float) -> bool:
        """Adopt another unit if the stream starts with two jumps that are frame intervals in that unit."""
        if self._jump_stamp is None or sum(interval_s > 0 for interval_s in self._intervals_s) > 1:
            return False
        steps = (self._jump_stamp - self._accepted_stamps[-1], stamp - self._jump_stamp)
        min_interval_s, max_interval_s = self.config.unit_interval_range_s
        for unit_s in STAMP_UNIT_NAMES:
            if all(min_interval_s < step * unit_s < max_interval_s for step in steps):
                self.stamp_unit_s = unit_s
                return True
        return False

    def _accept(self, stamp: float) -> float:
        """Return the step to a continuous stamp. A burst takes time in advance, and the following gap returns it."""
        stamp_step_s = (stamp - self._accepted_stamps[-1]) * self.stamp_unit_s
        self._intervals_s.append(min(stamp_step_s, self.config.max_interval_sample_s))
        self._accepted_stamps.append(stamp)
        self._jump_stamp = None
        self._is_restarting = False
        self._lead_s -= stamp_step_s
        if -self._lead_s < self.config.min_step_s:
            return self._extrapolate_step()
        step_s = -self._lead_s
        self._lead_s = 0.0
        return step_s

    def _extrapolate_step(self) -> float:
        """Return the mean frame interval, and record that time has advanced by it without a stamp."""
        step_s = math.fsum(self._intervals_s) / max(len(self._intervals_s), 1)
        if step_s < self.config.min_step_s:
            step_s = self.config.default_interval_s
        self._lead_s = min(self._lead_s + step_s, self.config.max_lead_s)
        return step_s

    def _rebase(self, stamp: float) -> None:
        self._accepted_stamps.clear()
        self._accepted_stamps.append(stamp)
        self._lead_s = 0.0
        self._jump_stamp = None
