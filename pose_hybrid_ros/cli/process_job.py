"""The work of `process` on one recording, in the command's own process or in a worker."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from ..core.errors import InputError
from ..estimator import PoseEstimator
from ..io.reader_options import ReaderOptions
from ..io.recording import estimate_all, merge_cameras, open_cameras, open_recording
from ..io.stamped_frame import Result
from ..io.writers import WriterOptions, get_result_format
from .input_warnings import log_input_warnings


@dataclass(frozen=True)
class ProcessOptions:
    """What all recordings of one command share."""

    reader: ReaderOptions
    topics: tuple[str, ...]  #: several are fused
    calibration: Path | None  #: the file that `calibrate` writes
    settings: Mapping[str, Any]  #: keywords of ``PoseEstimator``
    writer: WriterOptions

    @property
    def is_fused(self) -> bool:
        return len(self.topics) > 1 or self.calibration is not None


class Summary(NamedTuple):
    frame_count: int
    frames_with_people: int
    duration_s: float


class WorkerOutcome(NamedTuple):
    summary: Summary | None
    error: str  #: empty on success
    warnings: list[str]


def process_recording(path: Path, outputs: Sequence[Path], options: ProcessOptions, show_progress: bool) -> Summary:
    """Write the recording's results to ``outputs``. The caller guards them."""
    results, expected_count = (_open_fused_results if options.is_fused else _open_results)(path, options)
    frame_count = 0
    frames_with_people = 0
    start_s = time.perf_counter()
    with ExitStack() as stack:
        writers = [stack.enter_context(get_result_format(out).open_writer(out, options.writer)) for out in outputs]
        if show_progress:
            results = stack.enter_context(tqdm(results, total=expected_count, unit="frame", disable=None, leave=False))
        for result in results:
            frame_count += 1
            if result.people:
                frames_with_people += 1
            for write_result in writers:
                write_result(result)
    return Summary(frame_count, frames_with_people, time.perf_counter() - start_s)


def process_in_worker(path: Path, outputs: Sequence[Path], options: ProcessOptions) -> WorkerOutcome:
    """Run ``process_recording``, and return its warnings and its error instead of printing and raising them."""
    package_logger = logging.getLogger("pose_hybrid_ros")
    handler = BufferingHandler(capacity=10_000)
    package_logger.addHandler(handler)
    package_logger.propagate = False
    summary = None
    error = ""
    try:
        with log_input_warnings():
            summary = process_recording(path, outputs, options, show_progress=False)
    except (InputError, OSError) as exception:
        error = str(exception)
    finally:
        package_logger.propagate = True
        package_logger.removeHandler(handler)
    return WorkerOutcome(summary, error, [record.getMessage() for record in handler.buffer])


def _open_results(path: Path, options: ProcessOptions) -> tuple[Iterator[Result], int]:
    recording = open_recording(path, replace(options.reader, topic="".join(options.topics)))
    estimator = PoseEstimator(**options.settings)
    estimator.warm_up()
    needs_world_pose = bool(options.reader.world_frame and estimator.settings.exclude)
    return estimate_all(estimator, recording, needs_world_pose), recording.count


def _open_fused_results(path: Path, options: ProcessOptions) -> tuple[Iterator[Result], int]:
    from ..fusion.rig import read_rig
    from ..io.fused_recording import apply_rig, fuse_all

    cameras = open_cameras(path, options.reader, options.topics)
    frames = merge_cameras(cameras)
    world_frame = options.reader.world_frame
    if options.calibration is not None:
        rig = read_rig(options.calibration)
        frames = apply_rig(frames, rig)
        world_frame = rig.world_frame
    PoseEstimator(**options.settings).warm_up()
    return fuse_all(frames, options.settings, world_frame), sum(camera.count for camera in cameras.values())
