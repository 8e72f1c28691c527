"""A sampling profiler that attributes the estimator's time to its stages, without hooks in the estimator."""

from __future__ import annotations

import signal
import time
from collections import defaultdict
from types import FrameType

from .timing import ROUND_COUNT, Step

SAMPLE_INTERVAL_S = 0.00037  # not a divisor of a typical frame time
OTHER_STAGE = "the rest"
#: The stage of each module or package. Time in an unlisted module counts for its nearest listed caller.
STAGE_BY_MODULE = {
    "camera.resampler": "resampling",
    "detection.gravity": "gravity",
    "detection.proposals": "proposals",
    "detection.screening": "screening",
    "pose.votes": "votes",
    "pose.refine": "refinement",
    "pose.person_score": "person score",
    "pose.geodesic.assignment": "extrema and assignment",
    "pose.geodesic.repair": "geodesic graph",
    "pose.arm_selection": "arm selection",
    "pose.baselines": "papers' method",
    "pose.kinematics": "body fit",
    "tracking.pose_filter": "pose filter",
    "tracking.reporting": "reporting",
}


def profile_stages(step: Step, frame_count: int) -> dict[str, float]:
    """Return each stage's fraction of the time, the largest first.

    Python handles a signal that arrives during a kernel when the kernel returns, while its caller is still on the
    stack. Weighting each sample by the time since the previous one therefore counts kernels in full.
    """
    seconds_by_stage: defaultdict[str, float] = defaultdict(float)
    step(0)
    last_time_s = time.process_time()

    def record_sample(_: int, frame: FrameType | None) -> None:
        nonlocal last_time_s
        seconds_by_stage[_find_stage_on_stack(frame)] += time.process_time() - last_time_s
        last_time_s = time.process_time()

    previous_handler = signal.signal(signal.SIGALRM, record_sample)
    try:
        signal.setitimer(signal.ITIMER_REAL, SAMPLE_INTERVAL_S, SAMPLE_INTERVAL_S)
        for index in range(ROUND_COUNT * frame_count):
            step(index % frame_count)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous_handler)
    total_s = sum(seconds_by_stage.values())
    return {stage: seconds / total_s for stage, seconds in sorted(seconds_by_stage.items(), key=lambda item: -item[1])}


def find_stage(module_name: str) -> str | None:
    """Return the stage of a module, given its absolute name."""
    name = module_name.partition(".")[2]
    while name and name not in STAGE_BY_MODULE:
        name = name.rpartition(".")[0]
    return STAGE_BY_MODULE.get(name)


def _find_stage_on_stack(frame: FrameType | None) -> str:
    while frame is not None:
        if stage := find_stage(frame.f_globals.get("__name__", "")):
            return stage
        frame = frame.f_back
    return OTHER_STAGE
