"""Timing in CPU time of the whole process, which includes a library's threads and excludes other processes."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from ..core.interrupts import raise_if_interrupted

ROUND_COUNT = 3  # each case keeps its fastest round

#: Processes the frame with the given index, resetting its state at 0, and returns the number of people found.
Step = Callable[[int], int]


class Timing(NamedTuple):
    mean_ms: float
    worst_ms: float
    mean_people: float


def time_interleaved(steps: Mapping[str, Step], frame_count: int, warm_up: bool = True) -> dict[str, Timing]:
    """Interleave the rounds of all cases, so that a temporary slowdown of the machine affects them equally."""
    if warm_up:
        for step in steps.values():
            step(0)
    rounds = [{name: _time_round(step, frame_count) for name, step in steps.items()} for _ in range(ROUND_COUNT)]
    return {name: min((timings[name] for timings in rounds), key=lambda timing: timing.mean_ms) for name in steps}


def _time_round(step: Step, frame_count: int) -> Timing:
    times_s = [time.process_time()]
    person_count = 0
    for index in range(frame_count):
        person_count += step(index)
        times_s.append(time.process_time())
        raise_if_interrupted()
    durations_ms = np.diff(times_s) * 1e3
    return Timing(float(durations_ms.mean()), float(durations_ms.max()), person_count / frame_count)
