"""Runs every predictor over every recording, with one job for each recording."""

from __future__ import annotations

import itertools
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed, parallel_config
from tqdm import tqdm

from ..core.errors import InputError
from ..core.interrupts import raise_if_interrupted
from ..io.stamped_frame import StampedFrame
from ..labels.labelled_recording import LabelledRecording
from ..labels.skeletons import NO_SKELETONS, Skeletons
from .matching import Matches
from .mean_pose import add_mean_pose, compute_centroids
from .predictors import MeanPose, Method, Predictions, Predictor

logger = logging.getLogger(__name__)

MAX_SEQUENCE_INTERVAL_S = 0.2  # frames that are farther apart are stills, and are not tracked
PROBE_FRAME_COUNT = 16  # the first frames, whose stamps decide that
DASK_TIMEOUT_S = 10

#: Maps a frame and its labels to the people in the optical frame, or to None if the frame has no prediction.
PredictFunction = Callable[[StampedFrame, Skeletons | None], Skeletons | None]


class RecordingResult(NamedTuple):
    """The results of all predictors on one recording."""

    recording: LabelledRecording
    frame_count: int
    labelled_frame_count: int
    is_sequence: bool
    matches: list[Matches]  #: for each predictor
    unpredicted_counts: list[int]  #: for each predictor, the labelled frames for which it has no stamp


def evaluate_recordings(
    recordings: Sequence[LabelledRecording], predictors: Sequence[Predictor], job_count: int = 1, dask_address: str = ""
) -> list[RecordingResult]:
    """Run in ``job_count`` processes (-1: one for each core), or on the Dask scheduler at ``dask_address``."""
    has_several = len(recordings) > 1
    if has_several and not dask_address:
        _compile_methods(predictors)
    with _open_backend(job_count if has_several else 1, dask_address):
        jobs = (delayed(evaluate_recording)(recording, predictors) for recording in recordings)
        pending = Parallel(return_as="generator")(jobs)
        results = list(tqdm(pending, total=len(recordings), unit="recording", disable=None if has_several else True))
    for result in results:
        if not result.labelled_frame_count:
            logger.warning("%s has no labelled frame, and is skipped", result.recording.name)
    results = [result for result in results if result.labelled_frame_count]
    if not results:
        raise InputError("no frame has labels")
    for index, predictor in enumerate(predictors):
        if isinstance(predictor, MeanPose):
            for result, matches in zip(results, add_mean_pose([result.matches[index] for result in results])):
                result.matches[index] = matches
    return results


def evaluate_recording(recording: LabelledRecording, predictors: Sequence[Predictor]) -> RecordingResult:
    """Each frame is decoded once, for all predictors."""
    remaining_frames = iter(recording)
    first_frames = list(itertools.islice(remaining_frames, PROBE_FRAME_COUNT))
    is_sequence = is_frame_sequence([stamped.stamp_ns / 1e9 for stamped, _ in first_frames])
    frame_matches: list[list[Matches]] = [[] for _ in predictors]
    unpredicted_counts = [0] * len(predictors)
    frame_index = -1
    with ExitStack() as stack:
        functions = [_make_predict_function(predictor, recording, is_sequence, stack) for predictor in predictors]
        frames = itertools.chain(first_frames, remaining_frames)
        progress = tqdm(frames, recording.name, unit="frame", delay=2, leave=False, disable=None)
        for frame_index, (stamped, labels) in enumerate(progress):
            raise_if_interrupted()
            if labels is None and not is_sequence:
                continue
            for index, predict in enumerate(functions):
                estimates = predict(stamped, labels)
                if labels is None:
                    continue
                if estimates is None:
                    unpredicted_counts[index] += 1
                    estimates = NO_SKELETONS
                assignment = np.arange(len(labels.ids)) if isinstance(predictors[index], MeanPose) else None
                matches = Matches.from_frame(frame_index, stamped.frame.K, labels, estimates, assignment)
                frame_matches[index].append(matches)
    return RecordingResult(
        recording=recording,
        frame_count=frame_index + 1,
        labelled_frame_count=len(frame_matches[0]),
        is_sequence=is_sequence,
        matches=[Matches.concatenate(parts) for parts in frame_matches if parts],
        unpredicted_counts=unpredicted_counts,
    )


def is_frame_sequence(stamps_s: Sequence[float]) -> bool:
    """Return whether frames with these stamps are close enough in time to be tracked."""
    return len(stamps_s) > 1 and bool(np.median(np.diff(stamps_s)) < MAX_SEQUENCE_INTERVAL_S)


def _compile_methods(predictors: Sequence[Predictor]) -> None:
    """Fill a cold kernel cache once, so that the workers do not each compile everything."""
    for predictor in predictors:
        if isinstance(predictor, Method):
            from ..core.compilation import compile_kernels

            compile_kernels(predictor.settings["method"])


def _make_predict_function(
    predictor: Predictor, recording: LabelledRecording, is_sequence: bool, stack: ExitStack
) -> PredictFunction:
    if isinstance(predictor, MeanPose):
        return lambda stamped, labels: None if labels is None else compute_centroids(stamped.frame, labels)
    if isinstance(predictor, Predictions):
        lookup = stack.enter_context(recording.open_skeletons(predictor.source))
        return lambda stamped, labels: lookup(stamped)
    from ..estimator import PoseEstimator  # evaluating another tool's predictions needs no numba

    estimator = PoseEstimator(**{"track": is_sequence, **predictor.settings})

    def predict(stamped: StampedFrame, labels: Skeletons | None) -> Skeletons:
        people = Skeletons.from_people(estimator.estimate(stamped.frame, stamped.stamp_ns / 1e9, stamped.camera_pose))
        axes = stamped.frame.axes
        return people if axes is None else people._replace(joints=people.joints @ axes)

    return predict


@contextmanager
def _open_backend(job_count: int, dask_address: str) -> Iterator[None]:
    if not dask_address:
        with parallel_config(n_jobs=job_count):
            yield
        return
    try:
        from dask.distributed import Client
    except ImportError:
        raise InputError("--dask needs Dask: pip install 'dask[distributed]'") from None
    try:
        client = Client(dask_address, timeout=DASK_TIMEOUT_S)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot connect to a Dask scheduler at {dask_address}: {error}") from None
    with client, parallel_config("dask", n_jobs=-1):
        yield
