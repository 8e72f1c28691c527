"""Training of the Hough and geodesic paper's forests: one for each joint and image axis, by squared error."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from ..camera.crop import CELL, MIDDLE
from ..core.archive import write_archive
from ..pose.baselines.reference import FOREST_COUNT, OFFSET_UNIT_CM, Reference, make_voters
from ..pose.baselines.silhouette import NO_CLAMP, Silhouette, project_to_cells
from ..predictors.trees import ONE_PIXEL, Trees
from .dataset import TrainingDataset
from .tree_grower import SQUARED_ERROR, TreeConfig, TreeSamples, grow_tree, sample_offsets
from .upper_bodies import UpperBodies, calibrate_confidence, collect_upper_bodies, fit_depth_lifter, grow_trees

SCENE_COUNT = 9000
FEATURE_COUNT = 2000  # the paper's F
PIXELS_PER_IMAGE = 100  # the paper's P
OFFSET_SIGMAS_CM = (8.0, 20.0, 45.0)  # of the features' offsets: from a limb's width to an arm's length
TREES_PER_FOREST = 3
MIN_SAMPLES_LEAF = 40  # trades accuracy against the size of the file
# The features and samples that a node tests, which trade accuracy against training time:
MAX_FEATURES = 160
MAX_SPLIT_SAMPLES = 400


def train(dataset: TrainingDataset, path: Path) -> None:
    """Train, calibrate and write a model."""
    model = fit_forests(collect_upper_bodies(dataset, "reference", SCENE_COUNT), dataset)
    write_archive(path, "reference", calibrate_confidence(model, dataset, "use_extrema").to_arrays())


def fit_forests(bodies: UpperBodies, dataset: TrainingDataset) -> Reference:
    """Each image's pixels are partitioned among the trees of a forest."""
    rng = dataset.create_rng("reference forests")
    features = sample_offsets(OFFSET_SIGMAS_CM, rng, FEATURE_COUNT)
    config = TreeConfig(
        features,
        NO_CLAMP,
        SQUARED_ERROR,
        max_features=MAX_FEATURES,
        max_split_samples=MAX_SPLIT_SAMPLES,
        min_samples_leaf=MIN_SAMPLES_LEAF,
    )
    voters, offsets = sample_voters(bodies, rng)
    jobs = []
    for forest in range(FOREST_COUNT):
        for tree in range(TREES_PER_FOREST):
            rows = slice(tree, None, TREES_PER_FOREST)
            samples = TreeSamples(bodies.images, voters[rows], offsets[rows, forest])
            jobs.append((samples, config, dataset.create_rng(f"forest {forest}", tree)))
    trees, leaf_offsets = zip(*grow_trees(_grow_regression_tree, jobs, dataset))
    return Reference(Trees.join(trees), np.concatenate(leaf_offsets), fit_depth_lifter(bodies))


def sample_voters(bodies: UpperBodies, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return (N, 4) voters, and their (N, FOREST_COUNT) offsets to the joints in centimetres; NaN if unlabelled."""
    all_voters = []
    all_offsets = []
    for image_index, (silhouette, joints) in enumerate(bodies.iterate_examples()):
        columns, rows = sample_stratified_pixels(silhouette, joints, rng)
        voters = make_voters(silhouette, columns, rows)
        offsets = (project_to_cells(joints, silhouette.distance) - voters[:, None, :2]).reshape(-1, FOREST_COUNT)
        all_voters.append(np.column_stack([voters, np.full(PIXELS_PER_IMAGE, image_index, np.int32)]))
        all_offsets.append((offsets * ONE_PIXEL / voters[:, 2:]).astype(np.float32))
    return np.concatenate(all_voters), np.concatenate(all_offsets)


def sample_stratified_pixels(
    silhouette: Silhouette, joints: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return columns and rows, about equally many for each body part. A pixel's part is that of the nearest joint."""
    rows, columns = np.nonzero(silhouette.mask)
    joints = joints[np.isfinite(joints[:, 0])]
    joint_columns, joint_rows = project_to_cells(joints, silhouette.distance).T[..., None]
    depth_gaps = (joints[:, 2:] - silhouette.distance - (silhouette.image[rows, columns] - MIDDLE) / 100) / CELL
    parts = ((joint_columns - columns) ** 2 + (joint_rows - rows) ** 2 + depth_gaps**2).argmin(axis=0)
    weights = 1 / np.bincount(parts)[parts]
    indices = rng.choice(len(rows), PIXELS_PER_IMAGE, p=weights / weights.sum())
    return columns[indices], rows[indices]


def _grow_regression_tree(
    samples: TreeSamples, config: TreeConfig, rng: np.random.Generator
) -> tuple[Trees, np.ndarray]:
    """Return a tree, and the mean offset in each of its leaves."""
    is_labelled = np.isfinite(samples.targets)
    targets = samples.targets[is_labelled]
    tree, leaves = grow_tree(TreeSamples(samples.images, samples.voters[is_labelled], targets), config, rng)
    means_cm = np.bincount(leaves, targets) / np.bincount(leaves)
    return tree, np.rint(means_cm / OFFSET_UNIT_CM).clip(-127, 127).astype(np.int8)
