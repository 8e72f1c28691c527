"""The cells of a crop vote for joints, and the forest labels each with a body part."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..camera.crop import CELL, FAR, MIDDLE, SIZE, Crop, unproject_cell
from ..core.jit import kernel
from ..core.skeleton import N_JOINTS
from ..predictors.hough import find_peaks
from ..predictors.trees import ONE_PIXEL
from ..predictors.voting import MIN_VOTE_WEIGHT, WEIGHT_SCALE, VotingForest
from .parts import ARM, LEG, PART_LIMBS

STRIDE = 2  #: crop cells between two grid cells
GRID = SIZE // STRIDE  #: grid cells a side
VOTES_PER_LEAF = 6
PEAKS = 3  #: kept for each joint

_VOTER_SCALE = round(ONE_PIXEL / (100 * CELL))  # makes the forest's offsets centimetres
_MAX_VOTER_DISTANCE_CM = 140  # from the middle of the torso to a tall person's foot
_MIN_BODY_PROBABILITY = 0.45
_PEAK_RADIUS_M = 0.11  # votes within this distance agree
# One in this many voters on each part descends all trees and votes, with that weight. The torso and the legs have
# voters to spare, while every voter on an arm counts. Trades time against the noise of the peaks.
_VOTER_PERIODS = np.where((PART_LIMBS >= ARM) & (PART_LIMBS < LEG), 1, 3).astype(np.uint32)


class Votes(NamedTuple):
    peaks: np.ndarray  #: (17, PEAKS, 4) float32: x, y, z in the crop and mass, strongest first
    parts: np.ndarray  #: (GRID, GRID) uint8: the body part at each grid cell


def cast_votes(forest: VotingForest, crop: Crop) -> Votes:
    """Return the Hough peaks of each joint, and the body part of each grid cell."""
    voters = select_grid_voters(crop.image)
    first_leaves, indices, leaves = forest.predict_leaves(crop.image, voters, _VOTER_PERIODS)
    sampled = voters.take(indices, axis=0)
    peaks = _accumulate_votes(forest.votes, forest.parts, leaves, sampled, _VOTER_PERIODS, crop.image, crop.distance)
    return Votes(peaks, _label_voters(forest.parts, first_leaves, voters, leaves, sampled))


@kernel
def select_grid_voters(image: np.ndarray) -> np.ndarray:
    """Return the (N, 3) int32 column, row and scale of the grid cells with a reading near the torso."""
    voters = np.empty((GRID * GRID + 1, 3), np.int32)
    count = 0
    for row in range(0, SIZE, STRIDE):
        for column in range(0, SIZE, STRIDE):
            voters[count, 0], voters[count, 1], voters[count, 2] = column, row, _VOTER_SCALE
            squared_cells = (row - SIZE // 2) ** 2 + (column - SIZE // 2) ** 2
            squared_cm = squared_cells * (100 * CELL) ** 2 + (image[row, column] - MIDDLE) ** 2
            count += (squared_cm < _MAX_VOTER_DISTANCE_CM**2) & (0 < image[row, column] < FAR)
    return voters[:count]


@kernel
def _accumulate_votes(
    leaf_votes: np.ndarray,
    leaf_parts: np.ndarray,
    leaves: np.ndarray,
    voters: np.ndarray,
    periods: np.ndarray,
    image: np.ndarray,
    distance: float,
) -> np.ndarray:
    f4 = np.float32
    capacity = leaves.size + 1
    votes = np.empty((N_JOINTS, 4, capacity), np.float32)
    counts = np.zeros(N_JOINTS, np.int64)
    fetched = np.empty((len(voters), len(leaves), VOTES_PER_LEAF * 5), np.int8)
    for voter in range(len(voters)):  # a loop of its own, so that the cache misses overlap
        for tree in range(len(leaves)):
            leaf = np.uint32(leaves[tree, voter])
            for vote in range(VOTES_PER_LEAF):
                for k in range(5):
                    fetched[voter, tree, 5 * vote + k] = leaf_votes[leaf, vote, k]
    for voter in range(len(voters)):
        column, row = voters[voter, 0], voters[voter, 1]
        x, y, z = unproject_cell(column, row, image[row, column], distance)
        mass_per_weight = f4(periods[leaf_parts[leaves[0, voter], 0]] / (WEIGHT_SCALE * len(leaves)))
        for tree in range(len(leaves)):
            for start in range(0, VOTES_PER_LEAF * 5, 5):
                joint = np.uint8(fetched[voter, tree, start])
                weight = fetched[voter, tree, start + 4]
                index = np.uint64(counts[joint])
                votes[joint, 0, index] = f4(x) + f4(fetched[voter, tree, start + 1]) * f4(0.01)
                votes[joint, 1, index] = f4(y) + f4(fetched[voter, tree, start + 2]) * f4(0.01)
                votes[joint, 2, index] = f4(z) + f4(fetched[voter, tree, start + 3]) * f4(0.01)
                votes[joint, 3, index] = f4(weight) * mass_per_weight
                counts[joint] += (weight >= MIN_VOTE_WEIGHT) & (counts[joint] < capacity - 1)
    peaks = np.empty((N_JOINTS, PEAKS, 4), np.float32)
    for j in range(N_JOINTS):
        find_peaks(votes[j], counts[j], _PEAK_RADIUS_M, peaks[j])
    return peaks


@kernel
def _label_voters(
    leaf_parts: np.ndarray, first_leaves: np.ndarray, all_voters: np.ndarray, leaves: np.ndarray, voters: np.ndarray
) -> np.ndarray:
    """Label each voter on a body with the part that has the largest sum of fractions over its trees."""
    parts = np.zeros((GRID, GRID), np.uint8)
    for voter in range(len(all_voters)):
        leaf = np.uint32(first_leaves[voter])
        is_body = leaf_parts[leaf, 2] > _MIN_BODY_PROBABILITY * WEIGHT_SCALE
        parts[all_voters[voter, 1] // STRIDE, all_voters[voter, 0] // STRIDE] = leaf_parts[leaf, 0] * is_body
    for voter in range(len(voters)):
        body_weight = 0
        best = np.int64(0)  # the sum of fractions << 8 | part
        for tree in range(len(leaves)):
            leaf = np.uint32(leaves[tree, voter])
            body_weight += leaf_parts[leaf, 2]
            score = np.int64(leaf_parts[leaf, 0])
            for other_tree in range(len(leaves)):
                other = np.uint32(leaves[other_tree, voter])
                score += (np.int64(leaf_parts[other, 1]) << 8) * (leaf_parts[other, 0] == leaf_parts[leaf, 0])
            best = max(best, score)
        is_body = body_weight > _MIN_BODY_PROBABILITY * WEIGHT_SCALE * len(leaves)
        parts[voters[voter, 1] // STRIDE, voters[voter, 0] // STRIDE] = (best & 255) * is_body
    return parts
