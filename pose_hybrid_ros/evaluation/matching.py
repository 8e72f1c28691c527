"""Assignment of estimates to labelled people."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..labels.skeletons import Skeletons

MATCH_RADIUS_M = 0.3  # an estimate can match a required person if some joint is this near to its label
OPTIONAL_MATCH_RADIUS_M = 0.5  # the same for a person who is not required, from any joint to any label
NOMINAL_DEPTH_M = 2.5  # converts pixels to metres where neither the label nor the estimate has a depth
UNMATCHED = -1
_FORBIDDEN_COST = 1e6  # finite, since the solver rejects a matrix without a complete assignment


class Matches(NamedTuple):
    """T labelled and E estimated people over any number of frames, in the optical frame."""

    labels: Skeletons  #: T rows
    label_frames: np.ndarray  #: (T,) index of the frame in its recording
    focal_lengths: np.ndarray  #: (T, 2) fx and fy of that frame
    assignment: np.ndarray  #: (T,) row of ``estimates``, or UNMATCHED
    estimates: Skeletons  #: E rows
    estimate_frames: np.ndarray  #: (E,)

    @classmethod
    def from_frame(
        cls, index: int, K: np.ndarray, labels: Skeletons, estimates: Skeletons, assignment: np.ndarray | None = None
    ) -> Matches:
        """Match the people of one frame, unless their ``assignment`` is given."""
        focal_length = K.diagonal()[:2]
        return cls(
            labels=labels,
            label_frames=np.full(len(labels.ids), index),
            focal_lengths=np.full((len(labels.ids), 2), focal_length),
            assignment=match_people(labels, estimates, focal_length) if assignment is None else assignment,
            estimates=estimates,
            estimate_frames=np.full(len(estimates.ids), index),
        )

    @classmethod
    def concatenate(cls, parts: Sequence[Matches]) -> Matches:
        first_rows = np.cumsum([0, *(len(part.estimate_frames) for part in parts)])
        assignments = [
            np.where(part.is_matched, part.assignment + first_row, UNMATCHED)
            for part, first_row in zip(parts, first_rows)
        ]
        return cls(
            labels=Skeletons.concatenate([part.labels for part in parts]),
            label_frames=np.concatenate([part.label_frames for part in parts]),
            focal_lengths=np.concatenate([part.focal_lengths for part in parts]),
            assignment=np.concatenate(assignments),
            estimates=Skeletons.concatenate([part.estimates for part in parts]),
            estimate_frames=np.concatenate([part.estimate_frames for part in parts]),
        )

    @property
    def is_matched(self) -> np.ndarray:
        """(T,) bool: the labelled person has an estimate."""
        return self.assignment != UNMATCHED

    @property
    def is_false_positive(self) -> np.ndarray:
        """(E,) bool: the estimate matches no labelled person."""
        return ~np.isin(np.arange(len(self.estimate_frames)), self.assignment)

    @property
    def matched_estimates(self) -> Skeletons:
        """The estimate for each row of ``labels``; all NaN where there is none."""
        padded = Skeletons.concatenate([self.estimates, Skeletons.from_columns([UNMATCHED])])
        return padded.take(self.assignment)  # UNMATCHED indexes the last row


def match_people(labels: Skeletons, estimates: Skeletons, focal_length: np.ndarray) -> np.ndarray:
    """Return the row of ``estimates`` for each labelled person of one frame, or UNMATCHED. No row is used twice."""
    costs = np.full((len(labels.ids), len(estimates.ids)), np.inf)
    for row, is_required in enumerate(labels.required):
        distances = _compute_joint_distances(labels.take(row), estimates, focal_length)
        if is_required:
            relative_distances = distances.diagonal(axis1=1, axis2=2) / MATCH_RADIUS_M
        else:
            relative_distances = np.fmin.reduce(distances, axis=2) / OPTIONAL_MATCH_RADIUS_M
        is_candidate = (relative_distances < 1).any(axis=1)
        costs[row, is_candidate] = np.nanmean(relative_distances[is_candidate], axis=1)
    rows, columns = linear_sum_assignment(np.minimum(costs, _FORBIDDEN_COST))
    assignment = np.full(len(costs), UNMATCHED)
    assignment[rows] = np.where(np.isfinite(costs[rows, columns]), columns, UNMATCHED)
    return assignment


def _compute_joint_distances(person: Skeletons, estimates: Skeletons, focal_length: np.ndarray) -> np.ndarray:
    """Return (E, 17, 17) metres from each of one person's labels to each estimated joint.

    Where either has no 3D coordinates, it is the distance in the image plane.
    """
    distances_3d = np.linalg.norm(person.joints[:, None] - estimates.joints[:, None], axis=3)
    depths = np.nan_to_num(np.fmin(person.joints[:, None, 2], estimates.joints[:, None, :, 2]), nan=NOMINAL_DEPTH_M)
    angles = np.linalg.norm((person.pixels[:, None] - estimates.pixels[:, None]) / focal_length, axis=3)
    return np.where(np.isnan(distances_3d), angles * np.abs(depths), distances_3d)
