"""A regression forest whose leaves vote for joints."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..core.archive import get_validated_array
from ..core.errors import InputError
from ..core.jit import kernel
from .trees import Trees, find_leaves

MAX_DEPTH_DIFFERENCE_CM = 50  #: features clamp depths to this distance from the voter's
WEIGHT_SCALE = 127  #: the int8 that represents a fraction of 1
MIN_FOREGROUND_WEIGHT = 12  #: out of WEIGHT_SCALE: voters that the first tree rates lower skip the other trees
MIN_VOTE_WEIGHT = 3  #: out of WEIGHT_SCALE: weaker votes are not cast


class LeafPrediction(NamedTuple):
    first_leaves: np.ndarray  #: (N,) of all voters in the first tree
    indices: np.ndarray  #: (M,) of the voters that descended the other trees too
    leaves: np.ndarray  #: (T, M) of those


class VotingForest(NamedTuple):
    trees: Trees
    votes: np.ndarray  #: (L, V, 5) int8: joint; x, y, z in centimetres from the voter; weight out of WEIGHT_SCALE
    parts: np.ndarray  #: (L, 3) int8: the likeliest body part, its fraction, and that of all parts, out of WEIGHT_SCALE

    def predict_leaves(self, image: np.ndarray, voters: np.ndarray, periods: np.ndarray) -> LeafPrediction:
        """Send (N, 3) ``voters`` down the first tree, and those that may be on a body down the others.

        Of the voters that the first tree assigns to a part, only those on one in ``periods[part]`` diagonals continue.
        """
        first_leaves, indices, leaves = _predict_leaves(
            self.trees.nodes, self.trees.roots, self.parts, image, voters, periods
        )
        return LeafPrediction(first_leaves, indices, leaves)

    def to_arrays(self, name: str) -> dict[str, np.ndarray]:
        return {**self.trees.to_arrays(name), f"{name}.votes": self.votes, f"{name}.parts": self.parts}

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, np.ndarray], name: str, votes_per_leaf: int, joint_count: int, part_count: int
    ) -> VotingForest:
        votes = get_validated_array(arrays, f"{name}.votes", np.int8, None, votes_per_leaf, 5)
        parts = get_validated_array(arrays, f"{name}.parts", np.int8, len(votes), 3)
        joints = votes[..., 0]
        if min(joints.min(), parts.min()) < 0 or joints.max() >= joint_count or parts[:, 0].max() >= part_count:
            raise InputError(f"invalid model: {name} has indices outside {joint_count} joints or {part_count} parts")
        return cls(Trees.from_arrays(arrays, name, len(votes)), votes, parts)


@kernel
def _predict_leaves(
    nodes: np.ndarray,
    roots: np.ndarray,
    leaf_parts: np.ndarray,
    image: np.ndarray,
    voters: np.ndarray,
    periods: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    max_difference_cm = np.int64(MAX_DEPTH_DIFFERENCE_CM)
    first_leaves = find_leaves(nodes, roots[:1], image, voters, max_difference_cm)[0]
    indices = np.empty(len(voters), np.int64)
    foreground = np.empty(voters.shape, np.int32)
    count = 0
    for voter in range(len(voters)):
        indices[count] = voter
        for k in range(3):
            foreground[count, k] = voters[voter, k]
        leaf = np.uint32(first_leaves[voter])
        is_sampled = np.uint32((voters[voter, 0] + voters[voter, 1]) >> 1) % periods[np.uint8(leaf_parts[leaf, 0])] == 0
        count += is_sampled & (leaf_parts[leaf, 2] >= MIN_FOREGROUND_WEIGHT)
    other_leaves = find_leaves(nodes, roots[1:], image, foreground[:count], max_difference_cm)
    leaves = np.empty((len(roots), count), np.int32)
    for tree in range(len(roots)):
        for voter in range(count):
            leaves[tree, voter] = other_leaves[tree - 1, voter] if tree else first_leaves[indices[voter]]
    return first_leaves, indices[:count], leaves
