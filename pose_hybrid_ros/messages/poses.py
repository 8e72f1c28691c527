"""Poses as rows of x, y, z and a quaternion: the layout of geometry_msgs/Pose and geometry_msgs/Transform."""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np

from ..body.quaternions import align_signs, convert_to_quaternions

MAX_SEQUENCES = 1024  # bounds the memory for ids that are not the estimator's


class PoseEncoder:
    """Converts rotations to quaternions whose signs are continuous from one message to the next."""

    def __init__(self) -> None:
        self._previous_quaternions: dict[Hashable, np.ndarray] = {}

    def encode(self, sequence_key: Hashable, positions: np.ndarray, rotations: np.ndarray) -> np.ndarray:
        """Return (N, 7) rows for (N, 3) ``positions`` and (N, 3, 3) ``rotations``. N is constant for each key."""
        quaternions = convert_to_quaternions(rotations)
        previous = self._previous_quaternions.get(sequence_key)
        if previous is not None:
            quaternions = align_signs(quaternions, previous)
        elif len(self._previous_quaternions) >= MAX_SEQUENCES:
            del self._previous_quaternions[next(iter(self._previous_quaternions))]
        self._previous_quaternions[sequence_key] = quaternions
        return np.concatenate([positions, quaternions], axis=1)

    def encode_matrices(self, sequence_key: Hashable, poses: np.ndarray) -> np.ndarray:
        """Return (N, 7) rows for (N, 4, 4) ``poses``."""
        return self.encode(sequence_key, poses[:, :3, 3], poses[:, :3, :3])
