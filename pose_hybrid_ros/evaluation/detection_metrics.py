"""Recall, false positives, id switches and jitter."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .matching import Matches

MAX_STATIONARY_STEP_M = 0.005  # a label that moves less between two frames is stationary
JITTER_PERCENTILE = 90


class DetectionCounts(NamedTuple):
    """One predictor on one recording."""

    labelled_frames: int
    required_people: int  #: summed over the frames
    true_positives: int
    false_positives: int
    id_switches: int  #: times that a labelled person's estimate has another id than their previous one

    def to_json(self) -> dict[str, int]:
        return {
            "frames": self.labelled_frames,
            "people": self.required_people,
            "found": self.true_positives,
            "false": self.false_positives,
            "switches": self.id_switches,
        }


def count_detections(matches: Matches, labelled_frame_count: int, is_sequence: bool) -> DetectionCounts:
    rows = _list_true_positives(matches)
    is_same_person = np.diff(matches.labels.ids[rows]) == 0
    is_new_id = np.diff(matches.estimates.ids[matches.assignment[rows]]) != 0
    return DetectionCounts(
        labelled_frames=labelled_frame_count,
        required_people=int(matches.labels.required.sum()),
        true_positives=len(rows),
        false_positives=int(matches.is_false_positive.sum()),
        id_switches=int((is_same_person & is_new_id).sum()) if is_sequence else 0,
    )


def measure_stationary_steps(matches: Matches) -> np.ndarray:
    """Return the metres that each estimated joint moved between consecutive frames in which its label is stationary."""
    rows = _list_true_positives(matches)
    is_consecutive = (np.diff(matches.labels.ids[rows]) == 0) & (np.diff(matches.label_frames[rows]) == 1)
    label_steps, estimate_steps = (
        np.linalg.norm(np.diff(people.joints[rows], axis=0)[is_consecutive], axis=2)
        for people in (matches.labels, matches.matched_estimates)
    )
    return estimate_steps[(label_steps < MAX_STATIONARY_STEP_M) & np.isfinite(estimate_steps)]


def compute_detection_metrics(counts: Sequence[DetectionCounts], steps_m: Sequence[np.ndarray]) -> dict[str, Any]:
    """Recall and false positives are means over recordings, so that a long one does not outweigh a short one."""
    recalls = [row.true_positives / row.required_people for row in counts if row.required_people]
    all_steps_m = np.concatenate([np.empty(0), *steps_m])
    return {
        "recall": float(np.mean(recalls)) if recalls else None,
        "false_per_frame": float(np.mean([row.false_positives / row.labelled_frames for row in counts])),
        "id_switches": sum(row.id_switches for row in counts),
        "jitter_cm": 100 * float(np.percentile(all_steps_m, JITTER_PERCENTILE)) if len(all_steps_m) else None,
    }


def _list_true_positives(matches: Matches) -> np.ndarray:
    """Return the rows of the required labels that are matched, sorted by person and then by time."""
    rows = np.flatnonzero(matches.labels.required & matches.is_matched)
    return rows[np.argsort(matches.labels.ids[rows], kind="stable")]
