"""Runs the estimator over clips in parallel, and formats rows of metrics."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed

from pose_hybrid_ros import PoseEstimator
from pose_hybrid_ros.evaluation.detection_metrics import (
    DetectionCounts,
    compute_detection_metrics,
    count_detections,
    measure_stationary_steps,
)
from pose_hybrid_ros.evaluation.matching import Matches
from pose_hybrid_ros.evaluation.pose_metrics import compute_pose_metrics
from pose_hybrid_ros.evaluation.run import PROBE_FRAME_COUNT, is_frame_sequence
from pose_hybrid_ros.evaluation.tables import format_with_raw
from pose_hybrid_ros.labels.skeletons import Skeletons
from pose_hybrid_ros.visualization.table import MISSING_CELL, Table, format_cell


class Sample(NamedTuple):
    """One frame with its ground truth."""

    depth: np.ndarray
    K: np.ndarray
    stamp: float
    labels: Skeletons | None
    camera_pose: np.ndarray | None = None


class Job(NamedTuple):
    """One clip: ``generate(*arguments)`` yields its samples."""

    generate: Callable
    arguments: tuple
    settings: tuple = ()  #: the estimator's keywords, as pairs so that a job is hashable

    def with_settings(self, **settings):
        return self._replace(settings=tuple((dict(self.settings) | settings).items()))


class ClipResult(NamedTuple):
    matches: Matches
    counts: DetectionCounts
    stationary_steps_m: np.ndarray


class Options(NamedTuple):
    data_directory: Path | None
    studio_directory: Path | None
    size: float  #: scales the derived and the synthetic sets
    max_clips: int | None
    model: str
    process_count: int

    def list_clips(self, pattern, is_scaled=False):
        """Return the clips that match ``pattern`` under the data directory, or an evenly spaced subset of them."""
        paths = sorted(self.data_directory.glob(pattern))
        if not paths:
            raise SystemExit(f"no file matches {self.data_directory / pattern}")
        count = min(self.scale(len(paths)) if is_scaled else len(paths), self.max_clips or len(paths), len(paths))
        return [paths[index] for index in np.linspace(0, len(paths) - 1, count).astype(int)]

    def scale(self, count):
        return max(round(count * self.size), 1)


_results_by_job = {}  # several tables share rows


def measure_rows(jobs_by_row, options):
    """Return each row's metrics: those of `pose-hybrid evaluate`, and the summed ``counts``."""
    jobs = [job for row in jobs_by_row.values() for job in row]
    new_jobs = [job for job in dict.fromkeys(jobs) if job not in _results_by_job]
    results = Parallel(options.process_count)(delayed(run_job)(job, options.model) for job in new_jobs)
    _results_by_job.update(zip(new_jobs, results))
    results_by_row = {name: list(filter(None, map(_results_by_job.get, row))) for name, row in jobs_by_row.items()}
    return {name: _compute_metrics(results) for name, results in results_by_row.items() if results}


def run_job(job, model):
    """Return the result, or None if the clip has no labelled frame. Frames are tracked by the rule of `evaluate`."""
    samples = list(job.generate(*job.arguments))
    is_sequence = is_frame_sequence([sample.stamp for sample in samples[:PROBE_FRAME_COUNT]])
    estimator = PoseEstimator(**{"model": model, "track": is_sequence, **dict(job.settings)})
    parts = []
    for index, sample in enumerate(samples):
        people = estimator(sample.depth, sample.K, sample.stamp, sample.camera_pose)
        if sample.labels is not None:
            parts.append(Matches.from_frame(index, sample.K, sample.labels, Skeletons.from_people(people)))
    if not parts:
        return None
    matches = Matches.concatenate(parts)
    is_tracked = estimator.settings.track
    steps_m = measure_stationary_steps(matches) if is_tracked else np.empty(0)
    return ClipResult(matches, count_detections(matches, len(parts), is_tracked), steps_m)


def build_summary_table(title, metrics_by_row):
    """Return detection and joint accuracy, with the raw figures in parentheses."""
    rows = [
        [
            name,
            *_format_counts(metrics["counts"]),
            format_with_raw(metrics, "within_10cm"),
            format_with_raw(metrics, "joints", "hand"),
            format_with_raw(metrics, "mean_error_cm", decimals=1),
        ]
        for name, metrics in metrics_by_row.items()
    ]
    header = [title, *_COUNT_COLUMNS, "joints (raw)", "hands (raw)", "mean error, cm (raw)"]
    return drop_empty_columns(Table("", header, rows))


def build_detection_table(title, metrics_by_row):
    rows = [
        [name, str(metrics["counts"].labelled_frames), *_format_counts(metrics["counts"])]
        for name, metrics in metrics_by_row.items()
    ]
    return drop_empty_columns(Table("", [title, "frames", *_COUNT_COLUMNS], rows))


def drop_empty_columns(table):
    columns = [column for column in zip(table.header, *table.rows) if set(column[1:]) != {MISSING_CELL}]
    header, *rows = zip(*columns)
    return Table(table.title, header, rows)


_COUNT_COLUMNS = ("people", "found", "false a frame", "id switches")


def _format_counts(counts):
    has_people = counts.required_people > 0
    values = (
        counts.required_people if has_people else None,
        counts.true_positives / counts.required_people if has_people else None,
        counts.false_positives / counts.labelled_frames,
        counts.id_switches if has_people else None,
    )
    return map(format_cell, values)


def _compute_metrics(results):
    counts = [result.counts for result in results]
    return {
        **compute_pose_metrics(Matches.concatenate([result.matches for result in results])),
        **compute_detection_metrics(counts, [result.stationary_steps_m for result in results]),
        "counts": DetectionCounts._make(map(sum, zip(*counts))),
    }
