"""Pairs of skeletons that two cameras measured at the same instant, and which of them are the same person."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...body.person import Person
from ...core.geometry import to_world
from ...core.skeleton import HIP, MIRROR, SHOULDER

MAX_FRAME_COUNT = 600  # evenly spaced instants; more add time and little information
MAX_INTERPOLATION_GAP_S = 0.25
#: The joints that both cameras place most consistently. Side-dependent joints follow in left-right pairs.
TORSO_JOINTS = np.array([*range(SHOULDER), SHOULDER, SHOULDER + 1, HIP, HIP + 1])
MATCH_RADIUS_M = 0.25


class Skeleton(NamedTuple):
    """The part of a ``Person`` that calibration uses, in the camera's frame."""

    id: int
    joints: np.ndarray  #: (17, 3) metres, with zeros where the method has no such joint
    confidence: np.ndarray  #: (17,), with zeros there too


@dataclass(frozen=True)
class SkeletonPairs:
    """N pairs of a skeleton from each of two cameras."""

    frame_indices: np.ndarray  #: (N,)
    keys: np.ndarray  #: (N, 2) a number for each skeleton that is unique within its camera
    reference: np.ndarray  #: (N, 17, 4) position and confidence
    other: np.ndarray  #: (N, 17, 4)

    def __len__(self) -> int:
        return len(self.frame_indices)

    def select(self, indices: np.ndarray) -> SkeletonPairs:
        """Return the pairs at ``indices``."""
        return SkeletonPairs(
            self.frame_indices[indices], self.keys[indices], self.reference[indices], self.other[indices]
        )

    def get_weights(self) -> np.ndarray:
        """Return the (N, 17) probability that a joint is correct in both cameras."""
        return self.reference[..., 3] * self.other[..., 3]


def extract_skeletons(people: Sequence[Person]) -> list[Skeleton]:
    """Return copies of the skeletons that were measured, without those that are only predicted."""
    skeletons = []
    for person in people:
        is_known = np.isfinite(person.joints).all(axis=1) & np.isfinite(person.confidence)
        confidence = np.where(is_known, person.confidence, 0.0)
        if person.is_visible and confidence[:SHOULDER].any():
            skeletons.append(Skeleton(person.id, np.where(is_known[:, None], person.joints, 0.0), confidence))
    return skeletons


def interpolate_skeletons(stamps: Sequence[float], frames: Sequence[list[Skeleton]], stamp: float) -> list[Skeleton]:
    """Return the skeletons at ``stamp``, between the frames of a camera whose ``stamps`` are sorted."""
    index = bisect_left(stamps, stamp)
    if index < len(stamps) and stamps[index] == stamp:
        return frames[index]
    if index in (0, len(stamps)) or stamps[index] - stamps[index - 1] > MAX_INTERPOLATION_GAP_S:
        return []
    fraction = (stamp - stamps[index - 1]) / (stamps[index] - stamps[index - 1])
    later_skeletons = {skeleton.id: skeleton for skeleton in frames[index]}
    return [
        Skeleton(
            earlier.id,
            earlier.joints + fraction * (later.joints - earlier.joints),
            np.minimum(earlier.confidence, later.confidence),
        )
        for earlier in frames[index - 1]
        if (later := later_skeletons.get(earlier.id)) is not None
    ]


def list_candidate_pairs(
    reference_frames: Sequence[list[Skeleton]], other_frames: Sequence[list[Skeleton]]
) -> SkeletonPairs:
    """Return every combination of two simultaneous skeletons."""
    shared_indices = [index for index, pair in enumerate(zip(reference_frames, other_frames)) if all(pair)]
    frame_indices, keys = [], []
    references: list[np.ndarray] = []
    others: list[np.ndarray] = []
    for index in shared_indices[:: len(shared_indices) // MAX_FRAME_COUNT + 1]:
        for row in range(len(reference_frames[index])):
            for column in range(len(other_frames[index])):
                frame_indices.append(index)
                keys.append((len(references) + row, len(others) + column))
        references += [np.c_[skeleton.joints, skeleton.confidence] for skeleton in reference_frames[index]]
        others += [np.c_[skeleton.joints, skeleton.confidence] for skeleton in other_frames[index]]
    key_array = np.array(keys, int).reshape(-1, 2)
    return SkeletonPairs(
        np.array(frame_indices, int),
        key_array,
        np.reshape(references, (-1, len(MIRROR), 4))[key_array[:, 0]],
        np.reshape(others, (-1, len(MIRROR), 4))[key_array[:, 1]],
    )


def compute_torso_errors(pairs: SkeletonPairs, pose: np.ndarray) -> np.ndarray:
    """Return the (N,) weighted mean distance of head, neck and pelvis if the other camera has ``pose``."""
    residuals = to_world(pairs.other[:, :SHOULDER, :3], pose) - pairs.reference[:, :SHOULDER, :3]
    weights = pairs.reference[:, :SHOULDER, 3] * pairs.other[:, :SHOULDER, 3]
    total_weights = weights.sum(axis=1)
    errors = (np.linalg.norm(residuals, axis=2) * weights).sum(axis=1) / np.maximum(total_weights, 1e-12)
    return np.where(total_weights > 0, errors, np.inf)


def select_matches(pairs: SkeletonPairs, pose: np.ndarray) -> SkeletonPairs:
    """Return the pairs that are the same person under ``pose``, with the other camera's sides made to agree."""
    errors = compute_torso_errors(pairs, pose)
    indices = np.flatnonzero(errors < MATCH_RADIUS_M)
    for camera in range(2):  # each skeleton keeps only its nearest partner
        indices = indices[np.argsort(errors[indices])]
        indices = indices[np.unique(pairs.keys[indices, camera], return_index=True)[1]]
    matches = pairs.select(indices)
    moved = to_world(matches.other[..., :3], pose)
    other = matches.other.copy()
    for group in (slice(SHOULDER, HIP), slice(HIP, None)):
        same, exchanged = (
            (np.linalg.norm(joints - matches.reference[..., :3], axis=2) * matches.get_weights())[:, group].sum(axis=1)
            for joints in (moved, moved[:, MIRROR])
        )
        other[exchanged < same, group] = matches.other[:, MIRROR][exchanged < same, group]
    return replace(matches, other=other)
