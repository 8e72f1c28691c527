"""Training of Connected Poselets: clusters of windows around two joints, and a forest that classifies them."""

from __future__ import annotations

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..camera.crop import SIZE
from ..core.archive import write_archive
from ..core.errors import InputError
from ..core.skeleton import ELBOW, HAND, HEAD, HIP, JOINTS, NECK, SHOULDER
from ..pose.baselines import UPPER_BODY
from ..pose.baselines.poselets import (
    CLASSES_PER_LEAF,
    INSTANCE_SUBDIVISIONS,
    PROBABILITY_SCALE,
    WINDOW_SCALES,
    WINDOW_SIZE,
    Poselets,
)
from ..pose.baselines.silhouette import NO_CLAMP
from ..predictors.trees import ONE_PIXEL, Trees
from .dataset import TrainingDataset
from .tree_grower import GINI, TreeConfig, TreeSamples, grow_tree
from .upper_bodies import UpperBodies, calibrate_confidence, collect_upper_bodies, fit_depth_lifter, grow_trees

SCENE_COUNT = 9000
POSELET_COUNT = 1400
WINDOWS_PER_TREE = 520  # of each poselet; twice as many are extracted
INSTANCE_COUNT = 16  # that vote for each poselet: trades smooth heatmaps against the time for a frame
CLUSTER_RADIUS = 2.5  # half pixels of the window, between the joints of a seed and those of a member
FEATURE_COUNT = 50_000
MAX_DEPTH = 40
# These trade accuracy against the size of the file:
TREE_COUNT = 8
MIN_SAMPLES_LEAF = 19
# The features and samples that a node tests, which trade accuracy against training time:
MAX_FEATURES = 100
MAX_SPLIT_SAMPLES = 500

# Seeds cycle through these pairs. Forearms vary most and hips have the least distinct shape, so both are listed twice.
_CENTRAL_PAIRS = [(HEAD, NECK), (SHOULDER, SHOULDER + 1), (HIP, HIP + 1), (HIP, HIP + 1)]
_LEFT_PAIRS = [
    *((HEAD, SHOULDER), (NECK, HIP), (SHOULDER, HIP), (SHOULDER, ELBOW)),
    *((HIP, ELBOW), (SHOULDER, HAND), (ELBOW, HAND), (ELBOW, HAND)),
]
_SIDE_PAIRS = [
    (first if first in (HEAD, NECK) else first + side, last + side) for first, last in _LEFT_PAIRS for side in (0, 1)
]
#: Indices into UPPER_BODY.
JOINT_PAIRS = np.array([[UPPER_BODY.index(joint) for joint in pair] for pair in _CENTRAL_PAIRS + _SIDE_PAIRS])

_HALF_EXTENT = np.array(WINDOW_SIZE) - 1  # half pixels from a window's centre to its last pixel
_CELLS_PER_HALF_PIXEL = WINDOW_SCALES / ONE_PIXEL
_CLASS_BITS = 16


class Cluster(NamedTuple):
    """The training windows of one poselet."""

    pair: np.ndarray  #: (2,) indices into UPPER_BODY
    windows: np.ndarray  #: (N, 4) int32 column, row, scale and image
    positions: np.ndarray  #: (N, 2, 2) the joints in each window, in half pixels from its centre


def train(dataset: TrainingDataset, path: Path) -> None:
    """Train, calibrate and write a model."""
    model = fit_poselets(collect_upper_bodies(dataset, "poselets", SCENE_COUNT), dataset)
    write_archive(path, "poselets", calibrate_confidence(model, dataset, "inference").to_arrays())


def fit_poselets(bodies: UpperBodies, dataset: TrainingDataset) -> Poselets:
    """The numbers of poselets and of their windows each scale with the square root of the effort."""
    bodies = bodies.append_mirrored()
    rng = dataset.create_rng("poselet seeds")
    poselet_count, window_count = (
        max(round(count * math.sqrt(dataset.effort)), len(JOINT_PAIRS)) for count in (POSELET_COUNT, WINDOWS_PER_TREE)
    )
    cells = bodies.project_joints()
    pairs = np.resize(JOINT_PAIRS, (poselet_count, 2))
    clusters = [extract_cluster(cells, pair, 2 * window_count, rng) for pair in pairs]
    features = sample_pixel_pairs(rng)
    config = TreeConfig(
        features,
        NO_CLAMP,
        GINI,
        np.array([0]),
        MAX_FEATURES,
        MAX_SPLIT_SAMPLES,
        max_depth=MAX_DEPTH,
        min_samples_leaf=MIN_SAMPLES_LEAF,
    )
    jobs = [(bodies.images, clusters, config, dataset.create_rng("poselet tree", tree)) for tree in range(TREE_COUNT)]
    trees, classes, probabilities = zip(*grow_trees(_grow_classification_tree, jobs, dataset))
    positions = np.array([rng.choice(cluster.positions, INSTANCE_COUNT) for cluster in clusters])
    return Poselets(
        trees=Trees.join(trees),
        classes=np.concatenate(classes),
        probabilities=np.concatenate(probabilities),
        pairs=pairs.astype(np.int8),
        instances=np.rint(positions * INSTANCE_SUBDIVISIONS).clip(-127, 127).astype(np.int8),
        lifter=fit_depth_lifter(bodies),
    )


def extract_cluster(cells: np.ndarray, pair: np.ndarray, count: int, rng: np.random.Generator) -> Cluster:
    """Draw a seed window around ``pair``, and ``count`` windows whose joints are within CLUSTER_RADIUS of the seed's.

    ``cells`` is (I, 10, 2): the joints of every image.
    """
    joints = cells[:, pair]
    midpoints = joints.mean(axis=1)
    half_spans = (joints[:, 1] - midpoints)[:, None] / _CELLS_PER_HALF_PIXEL[:, None]  # (I, scales, 2)
    is_in_crop = ((midpoints >= 0) & (midpoints < SIZE)).all(axis=1, keepdims=True)
    images, scales = np.nonzero((np.abs(half_spans) < _HALF_EXTENT).all(axis=2) & is_in_crop)
    if not len(images):
        raise InputError(f"no frame shows both {' and '.join(JOINTS[UPPER_BODY[joint]] for joint in pair)}")
    half_spans = half_spans[images, scales]
    seed_half_span = rng.choice(half_spans)
    seed_midpoint = rng.uniform(-1, 1, 2) * (_HALF_EXTENT - np.abs(seed_half_span))

    # The mean squared distance of the two joints is that of their half spans plus that of their midpoints.
    max_squared_shifts = CLUSTER_RADIUS**2 - ((half_spans - seed_half_span) ** 2).sum(axis=1)
    candidates = np.flatnonzero(max_squared_shifts > 0)
    weights = max_squared_shifts[candidates]
    members = rng.choice(candidates, count, p=weights / weights.sum())
    shifts = np.sqrt(max_squared_shifts[members] * rng.random(count)) * np.exp(2j * np.pi * rng.random(count))

    images = images[members]
    scales = scales[members]
    window_midpoints = seed_midpoint + np.column_stack([shifts.real, shifts.imag])
    centres = np.rint(midpoints[images] - window_midpoints * _CELLS_PER_HALF_PIXEL[scales, None]).clip(0, SIZE - 1)
    positions = (joints[images] - centres[:, None]) / _CELLS_PER_HALF_PIXEL[scales, None, None]
    return Cluster(pair, np.column_stack([centres, WINDOW_SCALES[scales], images]).astype(np.int32), positions)


def sample_pixel_pairs(rng: np.random.Generator) -> np.ndarray:
    """Return (FEATURE_COUNT, 4) int8: the centres of two pixels of the window."""
    return (2 * rng.integers(0, WINDOW_SIZE * 2, (FEATURE_COUNT, 4)) - np.tile(_HALF_EXTENT, 2)).astype(np.int8)


def compute_top_classes(sample_leaves: np.ndarray, sample_classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each leaf's (L, CLASSES_PER_LEAF) most frequent classes, and their uint8 probabilities."""
    keys, counts = np.unique(sample_leaves.astype(np.int64) << _CLASS_BITS | sample_classes, return_counts=True)
    order = np.lexsort((-counts, keys >> _CLASS_BITS))
    leaves, classes = np.divmod(keys[order], 1 << _CLASS_BITS)
    probabilities = PROBABILITY_SCALE * counts[order] // np.bincount(sample_leaves)[leaves]
    ranks = np.arange(len(leaves)) - np.searchsorted(leaves, leaves)
    is_kept = ranks < CLASSES_PER_LEAF
    top_classes = np.zeros((leaves[-1] + 1, CLASSES_PER_LEAF), np.int16)
    top_probabilities = np.zeros(top_classes.shape, np.uint8)
    top_classes[leaves[is_kept], ranks[is_kept]] = classes[is_kept]
    top_probabilities[leaves[is_kept], ranks[is_kept]] = probabilities[is_kept]
    return top_classes, top_probabilities


def _grow_classification_tree(
    images: np.ndarray, clusters: list[Cluster], config: TreeConfig, rng: np.random.Generator
) -> tuple[Trees, np.ndarray, np.ndarray]:
    """Return a tree grown on a random half of each cluster, and the classes and probabilities of its leaves."""
    window_count = len(clusters[0].windows) // 2
    windows = np.concatenate([rng.choice(cluster.windows, window_count, replace=False) for cluster in clusters])
    order = np.argsort(windows[:, 3])  # by image, for cache locality
    classes = order // window_count
    tree, leaves = grow_tree(TreeSamples(images, windows[order], classes), config, rng)
    return tree, *compute_top_classes(leaves, classes)
