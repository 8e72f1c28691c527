"""All metrics of a run as plain data: the content of the JSON report, and the input of the tables."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .detection_metrics import DetectionCounts, compute_detection_metrics, count_detections, measure_stationary_steps
from .matching import Matches
from .pose_metrics import DISTANCES_M, PCP_RATIOS, compute_pose_metrics
from .predictors import MeanPose, Method, Predictor
from .run import RecordingResult

MIN_POSES_FOR_OFFSETS = 100  # with fewer labelled poses, the median offsets overfit the errors
DECIMALS = 4


def summarize_results(results: Sequence[RecordingResult], predictors: Sequence[Predictor]) -> dict[str, Any]:
    pose_count = sum(int(result.matches[0].labels.required.sum()) for result in results)
    summary = {
        "frames": sum(result.frame_count for result in results),
        "labelled_frames": sum(result.labelled_frame_count for result in results),
        "people": pose_count,
        "tolerance_s": results[0].recording.tolerance_s,
        "pcp_ratios": PCP_RATIOS.tolist(),
        "distances_m": DISTANCES_M.tolist(),
        "methods": {
            predictor.name: _summarize_predictor(results, index, predictor)
            for index, predictor in enumerate(predictors)
        },
        "recordings": [_summarize_recording(result, predictors) for result in results],
        "notes": _list_notes(results, predictors, pose_count),
    }
    return _round_floats(summary)


def _summarize_predictor(results: Sequence[RecordingResult], index: int, predictor: Predictor) -> dict[str, Any]:
    metrics = compute_pose_metrics(Matches.concatenate([result.matches[index] for result in results]))
    if isinstance(predictor, Method):
        metrics["settings"] = predictor.settings
    if not isinstance(predictor, MeanPose):  # it is given every person's position
        steps_m = [measure_stationary_steps(result.matches[index]) for result in results if result.is_sequence]
        metrics |= compute_detection_metrics([_count_detections(result, index) for result in results], steps_m)
    return metrics


def _summarize_recording(result: RecordingResult, predictors: Sequence[Predictor]) -> dict[str, Any]:
    return {
        "name": result.recording.name,
        "labels": result.recording.label_source or "its own",
        "frames": result.frame_count,
        "sequence": result.is_sequence,
        "counts": {
            predictor.name: _count_detections(result, index).to_json()
            for index, predictor in enumerate(predictors)
            if not isinstance(predictor, MeanPose)
        },
    }


def _count_detections(result: RecordingResult, index: int) -> DetectionCounts:
    return count_detections(result.matches[index], result.labelled_frame_count, result.is_sequence)


def _list_notes(results: Sequence[RecordingResult], predictors: Sequence[Predictor], pose_count: int) -> list[str]:
    notes = []
    if 0 < pose_count < MIN_POSES_FOR_OFFSETS:
        notes.append(f"Offsets fitted to only {pose_count} labelled poses overstate accuracy: read the raw figures.")
    for index, predictor in enumerate(predictors):
        if count := sum(result.unpredicted_counts[index] for result in results):
            notes.append(f"{predictor.name} has no stamp near {count} labelled frames: their people count as missed.")
    return notes


def _round_floats(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: item if key == "settings" else _round_floats(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_round_floats(item) for item in value]
    return round(value, DECIMALS) + 0.0 if isinstance(value, float) else value  # the sum turns -0.0 into 0.0
