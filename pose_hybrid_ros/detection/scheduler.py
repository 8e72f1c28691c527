"""The schedule of searches for new people."""

from __future__ import annotations

import itertools
import math
from typing import NamedTuple

from ..core.clock import Tick
from .config import SchedulerConfig
from .proposals import SEARCH_ROLL_ANGLES


class SearchPlan(NamedTuple):
    """The searches of one frame."""

    roll_angles: list[float]  #: radians from upright, one for each view
    is_high_frame_rate: bool


class SearchScheduler:
    """Spreads the upright view and the rolled views over frames. At a high frame rate a frame has at most one."""

    def __init__(self, config: SchedulerConfig | None = None) -> None:
        self.config = config or SchedulerConfig()
        self._upright_time_s = -math.inf
        self._rolled_time_s = 0.0
        self._roll_angles = itertools.cycle(SEARCH_ROLL_ANGLES)

    def plan_searches(self, tick: Tick, is_still: bool = False) -> SearchPlan:
        """Return the searches that are due. A still is searched in every view."""
        if is_still:
            return SearchPlan([0.0, *SEARCH_ROLL_ANGLES], False)
        time_s, step_s = tick.time_s, tick.step_s
        is_high_frame_rate = 0 < step_s < self.config.high_rate_step_s
        roll_angles = []
        if not step_s or tick.is_suspect or time_s - self._upright_time_s > self.config.upright_interval_s:
            self._upright_time_s = time_s
            roll_angles.append(0.0)
        due_count = min(int((time_s - self._rolled_time_s) / self.config.rolled_interval_s), len(SEARCH_ROLL_ANGLES))
        if due_count and not (roll_angles and is_high_frame_rate):
            self._rolled_time_s = time_s
            roll_angles.extend(itertools.islice(self._roll_angles, 1 if is_high_frame_rate else due_count))
        return SearchPlan(roll_angles, is_high_frame_rate)
