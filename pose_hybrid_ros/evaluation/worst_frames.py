"""Images of the frames with the largest errors, cropped to the people concerned."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from ..camera.frame import Frame
from ..labels.skeletons import Skeletons
from ..visualization.comparison import render_comparison
from .matching import NOMINAL_DEPTH_M, Matches
from .pose_metrics import compute_constant_offsets, translate_joints
from .run import RecordingResult

MAX_ERROR_M = 0.5  # the limit on a joint's error, and the cost of a missed person or a false positive
MAX_WINDOW_FRAMES = 90  # consecutive frames fail alike, so each window of a sequence offers only its worst
FOCUS_COST_FRACTION = 0.5  # of the frame's worst person: the cost from which another one is included in the crop


class CaptionedImage(NamedTuple):
    caption: str
    image: Image.Image


class _FrameKey(NamedTuple):
    recording_index: int
    frame_index: int


def render_worst_frames(results: Sequence[RecordingResult], count: int) -> list[list[CaptionedImage]]:
    """Return each predictor's ``count`` worst frames, the worst first. Recordings are read again to get them."""
    predictor_indices = range(len(results[0].matches))
    label_costs = [_compute_label_costs([result.matches[index] for result in results]) for index in predictor_indices]
    selections = [_select_frames(results, index, label_costs[index], count) for index in predictor_indices]
    frames = _read_frames(results, set(itertools.chain(*selections)))
    images: list[list[CaptionedImage]] = [[] for _ in predictor_indices]
    for index, keys in enumerate(selections):
        for key in keys:
            result = results[key.recording_index]
            costs = label_costs[index][key.recording_index]
            caption, image = _render_frame(frames[key], key.frame_index, result.matches[index], costs)
            images[index].append(CaptionedImage(f"{result.recording.name}, {caption}", image))
    return images


def _compute_label_costs(recordings: Sequence[Matches]) -> list[np.ndarray]:
    """Return for each recording the (T,) mean offset-free error of each labelled person, or 0 if not required."""
    offsets = compute_constant_offsets(Matches.concatenate(recordings))
    costs = []
    for matches in recordings:
        labels = matches.labels
        estimates = translate_joints(matches.matched_estimates, -offsets, matches.focal_lengths)
        errors_3d = np.linalg.norm(estimates.joints - labels.joints, axis=2)
        angles = np.linalg.norm((estimates.pixels - labels.pixels) / matches.focal_lengths[:, None], axis=2)
        errors = np.minimum(np.where(np.isnan(errors_3d), angles * NOMINAL_DEPTH_M, errors_3d), MAX_ERROR_M)
        means = np.ma.masked_invalid(errors).mean(axis=1).filled(MAX_ERROR_M) if len(errors) else np.empty(0)
        costs.append(np.where(labels.required, means, 0))
    return costs


def _select_frames(
    results: Sequence[RecordingResult], predictor_index: int, label_costs: Sequence[np.ndarray], count: int
) -> list[_FrameKey]:
    cost_by_frame = {}
    for recording_index, result in enumerate(results):
        matches = result.matches[predictor_index]
        false_counts = np.bincount(matches.estimate_frames, matches.is_false_positive, result.frame_count)
        costs = np.bincount(matches.label_frames, label_costs[recording_index], result.frame_count)
        costs = costs + MAX_ERROR_M * false_counts
        window = 1
        if result.is_sequence:
            window = max(1, min(MAX_WINDOW_FRAMES, result.frame_count * len(results) // (2 * count + 1)))
        for start in range(0, len(costs), window):
            frame_index = start + int(costs[start : start + window].argmax())
            if costs[frame_index] > 0:
                cost_by_frame[_FrameKey(recording_index, frame_index)] = costs[frame_index]
    return sorted(cost_by_frame, key=lambda key: -cost_by_frame[key])[:count]


def _read_frames(results: Sequence[RecordingResult], keys: set[_FrameKey]) -> dict[_FrameKey, Frame]:
    indices_by_recording = defaultdict(set)
    for key in keys:
        indices_by_recording[key.recording_index].add(key.frame_index)
    frames = {}
    for recording_index, frame_indices in indices_by_recording.items():
        stamped_frames = results[recording_index].recording.read_frames()
        for frame_index, stamped in enumerate(itertools.islice(stamped_frames, max(frame_indices) + 1)):
            if frame_index in frame_indices:
                frames[_FrameKey(recording_index, frame_index)] = stamped.frame
    return frames


def _render_frame(frame: Frame, frame_index: int, matches: Matches, label_costs: np.ndarray) -> CaptionedImage:
    is_label = matches.label_frames == frame_index
    is_estimate = matches.estimate_frames == frame_index
    is_false_positive = is_estimate & matches.is_false_positive
    miss_count = (is_label & matches.labels.required & ~matches.is_matched).sum()
    worst_cost = MAX_ERROR_M if is_false_positive.any() else label_costs[is_label].max()

    is_focused_label = is_label & (label_costs >= FOCUS_COST_FRACTION * worst_cost)
    is_focused_estimate = is_false_positive.copy()
    is_focused_estimate[matches.assignment[is_focused_label & matches.is_matched]] = True
    focus = Skeletons.concatenate([matches.labels.take(is_focused_label), matches.estimates.take(is_focused_estimate)])
    image = render_comparison(
        frame,
        label_pixels=matches.labels.pixels[is_label],
        estimate_pixels=matches.estimates.pixels[is_estimate & ~is_false_positive],
        false_pixels=matches.estimates.pixels[is_false_positive],
        focus_pixels=focus.pixels,
        focus_depths_m=focus.joints[..., 2],
    )
    details = [f"frame {frame_index}"]
    if (is_focused_label & matches.is_matched).any():
        details.append(f"mean error {100 * label_costs[is_focused_label & matches.is_matched].max():.0f} cm")
    if miss_count:
        details.append(f"{miss_count} missed")
    if is_false_positive.any():
        details.append(f"{is_false_positive.sum()} false")
    return CaptionedImage(", ".join(details), image)
