"""Growth of a voting forest: trees that classify body parts, and leaves that hold the modes of offsets to joints."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from tqdm import tqdm

from ..core.jit import inner_kernel, kernel
from ..pose.parts import BACKGROUND, N_PARTS
from ..predictors.trees import Trees, find_leaves
from ..predictors.voting import MAX_DEPTH_DIFFERENCE_CM, MIN_FOREGROUND_WEIGHT, WEIGHT_SCALE, VotingForest
from .tree_grower import TreeConfig, TreeSamples, grow_tree

_MAX_MODE_SAMPLES = 96  # offsets in the search for a leaf's mode
_MAX_MODE_SEEDS = 24


class VoterExamples(NamedTuple):
    """I images with V voters each. Lengths are centimetres."""

    images: np.ndarray  #: (I, H, W)
    voters: np.ndarray  #: (I, V, 3) column, row, scale
    parts: np.ndarray  #: (I, V) uint8
    points: np.ndarray  #: (I, V, 3) int16
    owners: np.ndarray  #: (I, V) uint8: the index of the person whom the voter is on
    joints: np.ndarray  #: (I, P, J, 3) float32, NaN where unknown


class ForestConfig(NamedTuple):
    tree: TreeConfig
    sample_fractions: tuple[float, ...]  #: for each tree, the voters that choose its splits; all fill its leaves
    radius_cm: float  #: offsets within this distance agree
    votes_per_leaf: int  #: if fewer than the joints, a leaf keeps those with the densest modes


def grow_forest(examples: VoterExamples, config: ForestConfig, rng: np.random.Generator, jobs: int) -> VotingForest:
    """The first tree learns from all voters, and the others from those that it rates as possible foreground."""
    fractions = config.sample_fractions
    rngs = [np.random.default_rng(seed) for seed in rng.integers(2**31, size=len(fractions))]
    with tqdm(desc="trees", total=len(rngs), disable=None) as progress:
        first, leaves = _grow_voting_tree(examples, np.arange(examples.parts.size), config, fractions[0], rngs[0])
        progress.update()
        foreground = np.flatnonzero(first.parts[leaves, 2] >= MIN_FOREGROUND_WEIGHT)
        forests = [first]
        tasks = (
            delayed(_grow_voting_tree)(examples, foreground, config, f, r) for f, r in zip(fractions[1:], rngs[1:])
        )
        for forest, _ in Parallel(jobs, prefer="threads", return_as="generator")(tasks):
            forests.append(forest)
            progress.update()
    trees, votes, parts = zip(*forests)
    return VotingForest(Trees.join(trees), np.concatenate(votes), np.concatenate(parts))


def _grow_voting_tree(
    examples: VoterExamples, indices: np.ndarray, config: ForestConfig, fraction: float, rng: np.random.Generator
) -> tuple[VotingForest, np.ndarray]:
    """Return a forest of one tree, and the leaf of each of the ``indices``, which count voters over all images."""
    chosen = indices[rng.random(len(indices)) < fraction]
    voters = np.c_[examples.voters.reshape(-1, 3)[chosen], (chosen // examples.parts.shape[1]).astype(np.int32)]
    tree, _ = grow_tree(TreeSamples(examples.images, voters, examples.parts.ravel()[chosen]), config.tree, rng)
    leaves = _find_all_leaves(tree.nodes, tree.roots, examples.images, examples.voters).ravel()[indices]
    shuffled = rng.permutation(len(indices))
    order = indices[shuffled[np.argsort(leaves[shuffled], kind="stable")]]
    ends = np.cumsum(np.bincount(leaves))
    votes, parts = _fill_leaves(examples, order, ends, config.radius_cm, config.votes_per_leaf)
    return VotingForest(tree, votes, parts), leaves


@kernel
def _find_all_leaves(nodes: np.ndarray, roots: np.ndarray, images: np.ndarray, voters: np.ndarray) -> np.ndarray:
    leaves = np.empty(voters.shape[:2], np.int32)
    for i in range(len(images)):
        leaves[i] = find_leaves(nodes, roots, images[i], voters[i].astype(np.int32), MAX_DEPTH_DIFFERENCE_CM)[0]
    return leaves


@kernel
def _fill_leaves(
    examples: VoterExamples, order: np.ndarray, ends: np.ndarray, radius_cm: float, votes_per_leaf: int
) -> tuple[np.ndarray, np.ndarray]:
    """``order`` lists the voters leaf by leaf, and ``ends`` where each leaf's end."""
    parts, points, owners, joints = examples.parts, examples.points, examples.owners, examples.joints
    joint_count = joints.shape[2]
    votes = np.zeros((len(ends), votes_per_leaf, 5), np.int8)
    leaf_parts = np.zeros((len(ends), 3), np.int8)
    offsets = np.empty((joint_count, 3, _MAX_MODE_SAMPLES), np.float32)
    modes = np.empty((joint_count, 4))
    for leaf in range(len(ends)):
        members = order[ends[leaf - 1] if leaf else 0 : ends[leaf]]
        histogram = np.zeros(N_PARTS, np.int64)
        counts = np.zeros(joint_count, np.int64)
        for member in members[: 20 * _MAX_MODE_SAMPLES]:
            image, voter = divmod(member, parts.shape[1])
            histogram[parts[image, voter]] += 1
            for j in range(joint_count if parts[image, voter] != BACKGROUND else 0):
                joint = joints[image, owners[image, voter], j]
                if counts[j] < _MAX_MODE_SAMPLES and np.isfinite(joint[0]):
                    for k in range(3):
                        offsets[j, k, counts[j]] = joint[k] - points[image, voter, k]
                    counts[j] += 1
        total = histogram.sum()
        part = 1 + histogram[1:].argmax()
        body_fraction = 1 - histogram[BACKGROUND] / total
        leaf_parts[leaf, 0] = part
        leaf_parts[leaf, 1] = WEIGHT_SCALE * histogram[part] / total
        leaf_parts[leaf, 2] = WEIGHT_SCALE * body_fraction
        for j in range(joint_count):
            _find_mode(offsets[j], counts[j], np.float32(radius_cm), modes[j])
        ranking = np.arange(joint_count) if votes_per_leaf == joint_count else np.argsort(-modes[:, 3])
        for vote in range(votes_per_leaf):
            j = ranking[vote]
            votes[leaf, vote, 0] = j
            votes[leaf, vote, 4] = WEIGHT_SCALE * (body_fraction * modes[j, 3]) ** 1.5
            for k in range(3 if votes[leaf, 0, 4] else 0):
                votes[leaf, vote, 1 + k] = min(max(np.rint(modes[j, k]), -WEIGHT_SCALE), WEIGHT_SCALE)
    return votes, leaf_parts


@inner_kernel
def _find_mode(offsets: np.ndarray, count: int, radius: float, mode: np.ndarray) -> None:
    """Set ``mode`` to the densest point among the (3, count) ``offsets``, and the fraction of them that is near it."""
    f4 = np.float32
    mode[:] = 0
    seed_count = min(count, _MAX_MODE_SEEDS)
    for seed in range(seed_count + 2 * (count > 0)):  # the best seed, then two steps of mean shift
        is_shifting = seed >= seed_count
        if is_shifting:
            x, y, z = f4(mode[0]), f4(mode[1]), f4(mode[2])
        else:
            x, y, z = offsets[0, seed], offsets[1, seed], offsets[2, seed]
        dx = dy = dz = mass = f4(0)
        for i in range(count):
            u, v, w = offsets[0, i] - x, offsets[1, i] - y, offsets[2, i] - z
            weight = max(f4(1) - ((u * u + v * v + w * w) / (radius * radius)) ** 2, f4(0))
            dx, dy, dz = dx + weight * u, dy + weight * v, dz + weight * w
            mass += weight
        if is_shifting or mass / (count + 1) > mode[3]:
            mode[0], mode[1], mode[2] = x + dx / mass, y + dy / mass, z + dz / mass
            mode[3] = mass / (count + 1)
