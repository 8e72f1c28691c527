import numpy as np
import pytest

from pose_hybrid_ros.predictors.trees import ONE_PIXEL, find_leaves
from pose_hybrid_ros.training.tree_grower import (
    ENTROPY,
    GINI,
    SQUARED_ERROR,
    TreeConfig,
    TreeSamples,
    grow_tree,
    sample_offsets,
)


@pytest.mark.parametrize("criterion", [ENTROPY, GINI, SQUARED_ERROR])
def test_a_planted_split_is_found_and_traversed_as_it_was_grown(criterion):
    rng = np.random.default_rng(criterion)
    images = rng.integers(100, 140, (30, 24, 24)).astype(np.int16)
    columns, rows = rng.integers(4, 20, (2, 3000))
    indices = np.sort(rng.integers(30, size=3000))
    targets = images[indices, rows - 2, columns + 3] - images[indices, rows + 1, columns] > 3
    voters = np.c_[columns, rows, np.full(3000, ONE_PIXEL), indices]
    offsets = sample_offsets((4,), rng, 40)
    offsets[17] = 3, -2, 0, 1
    config = TreeConfig(offsets, 50, criterion, max_features=40)
    tree, leaves = grow_tree(TreeSamples(images, voters, targets), config, rng)
    assert len(tree.nodes) == 3
    assert (leaves == targets).all()
    traversed = find_leaves(tree.nodes, tree.roots, images[0], np.int32(voters[indices == 0, :3]), 50)
    assert (traversed == leaves[indices == 0]).all()
