import numpy as np
import pytest

from pose_hybrid_ros import InputError
from pose_hybrid_ros.predictors.trees import POSITION_FEATURE, Trees, find_leaves


def create_random_tree(rng, split_count=60):
    nodes = np.zeros((2 * split_count + 1, 2), np.int32)
    leaves = [0]
    for child in range(1, 2 * split_count, 2):
        node = leaves.pop(rng.integers(len(leaves)))
        offsets = rng.integers(-127, 128, 4).astype(np.int8)
        offsets[3] = POSITION_FEATURE if rng.random() < 0.2 else offsets[3]
        nodes[node] = offsets.view(np.int32)[0], child << 8 | int(rng.integers(-30, 30)) & 255
        leaves += [child, child + 1]
    nodes[leaves, 1] = ~np.arange(len(leaves)) << 8
    return Trees(nodes, np.zeros(1, np.int32))


def find_leaf_naively(nodes, node, image, voter, max_difference):
    column, row, scale = voter
    height, width = image.shape
    depth = int(image[row, column])

    def read_depth(x, y):
        index = np.clip((row + (y * scale + 128) // 256, column + (x * scale + 128) // 256), 0, (height - 1, width - 1))
        return np.clip(int(image[tuple(index)]), depth - max_difference, depth + max_difference)

    while nodes[node, 1] >= 0:
        ux, uy, vx, vy, threshold = nodes[node].view(np.int8)[:5].tolist()
        position = (ux * (column - (width - 1) // 2) + uy * (row - (height - 1) // 2) + vx * (depth - 128)) // 32
        feature = position if vy == POSITION_FEATURE else read_depth(ux, uy) - read_depth(vx, vy)
        node = (nodes[node, 1] >> 8) + int(feature > threshold)
    return ~(nodes[node, 1] >> 8)


@pytest.mark.parametrize("seed", range(5))
def test_batched_traversal_reaches_the_leaves_of_naive_traversal(seed):
    rng = np.random.default_rng(seed)
    trees = Trees.join([create_random_tree(rng), create_random_tree(rng)])
    image = rng.integers(0, 300, rng.integers(1, 90, 2)).astype(np.int16)
    voters = rng.integers(0, (*image.shape[::-1], 400), (rng.integers(1, 150), 3)).astype(np.int32)
    expected = [[find_leaf_naively(trees.nodes, root, image, v, 50) for v in voters.tolist()] for root in trees.roots]
    assert find_leaves(trees.nodes, trees.roots, image, voters, 50).tolist() == expected


@pytest.mark.parametrize(
    ("link", "cause"), [(0, "cycle"), (10_000 << 8, "links outside"), (~500 << 8, "links outside")]
)
def test_a_tree_with_a_cycle_or_an_invalid_link_is_refused(link, cause):
    tree = create_random_tree(np.random.default_rng(0))
    Trees.from_arrays(tree.to_arrays("t"), "t", 61)
    tree.nodes[1, 1] = link
    with pytest.raises(InputError, match=cause):
        Trees.from_arrays(tree.to_arrays("t"), "t", 61)
