"""Growth of one tree of depth comparisons, for every method."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..core.jit import inner_kernel, kernel
from ..predictors.trees import Trees, allocate_feature_batch, compute_features, pack_voter

ENTROPY, GINI, SQUARED_ERROR = range(3)

#: The thresholds that a split tries, in centimetres: dense near zero, where the shape of a surface shows.
THRESHOLDS = np.array([-70, -42, -26, -15, -8, -4, -2, 0, 1, 3, 7, 14, 25, 41, 69])
_PARTITION_BATCH_SIZE = 256


class TreeSamples(NamedTuple):
    images: np.ndarray  #: (I, H, W) uint8 or int16
    voters: np.ndarray  #: (N, 4) int32: column and row inside the image, scale, and the image's index
    targets: np.ndarray  #: (N,) classes from 0 or, for SQUARED_ERROR, values


class TreeConfig(NamedTuple):
    offsets: np.ndarray  #: (D, 4) int8: the dictionary of ux, uy, vx, vy
    max_depth_difference_cm: int  #: centimetres, as in ``trees.compute_features``
    criterion: int = ENTROPY
    thresholds: np.ndarray = THRESHOLDS  #: ascending, within int8
    max_features: int = 200  #: entries of the dictionary that a node tries
    max_split_samples: int = 1000  #: on which a node's splits are compared
    max_depth: int = 26
    min_samples_leaf: int = 30


def grow_tree(samples: TreeSamples, config: TreeConfig, rng: np.random.Generator) -> tuple[Trees, np.ndarray]:
    """Return the tree, and the (N,) leaf of each sample. Every leaf has samples."""
    voters = np.ascontiguousarray(samples.voters, np.int32)
    image_count, height, width = samples.images.shape
    indices = voters[:, [0, 1, 3]]
    assert len(voters) and ((indices >= 0) & (indices < (width, height, image_count))).all()
    offsets = np.ascontiguousarray(config.offsets, np.int8).view(np.int32).ravel()
    config = config._replace(offsets=offsets, thresholds=np.asarray(config.thresholds, np.int64))
    nodes, leaves = _grow_nodes(samples.images, voters, samples.targets.astype(np.float32), config, rng.integers(2**31))
    return Trees(nodes, np.zeros(1, np.int32)), leaves


def sample_offsets(sigmas: tuple[float, ...], rng: np.random.Generator, count: int = 50_000) -> np.ndarray:
    """Return a dictionary of normal offsets with each of the ``sigmas``. Half compare with the voter itself."""
    offsets = rng.normal(0, rng.choice(sigmas, (count, 1)), (count, 4))
    offsets[::2, 2:] = 0
    return np.rint(offsets).clip(-127, 127).astype(np.int8)


@kernel
def _grow_nodes(
    images: np.ndarray, voters: np.ndarray, targets: np.ndarray, config: TreeConfig, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    np.random.seed(seed)
    order = np.arange(len(voters))
    buffer = np.empty(len(voters), np.int64)
    packed = np.empty((len(voters), 3), np.int32)
    for v in range(len(voters)):
        packed[v, 0], packed[v, 1] = pack_voter(images[voters[v, 3]], voters[v, 0], voters[v, 1], voters[v, 2])
        packed[v, 2] = voters[v, 3]
    nodes = np.zeros((2 * (len(voters) // config.min_samples_leaf) + 1, 2), np.int32)
    leaves = np.empty(len(voters), np.int32)
    counts = np.arange(config.max_split_samples + 1).astype(np.float64)
    purity = counts * np.log(np.maximum(counts, 1)) if config.criterion == ENTROPY else counts**2
    stack = [(0, 0, len(voters), 0)]
    node_count = 1
    leaf_count = 0
    while stack:
        node, start, stop, level = stack.pop()
        offsets = np.int32(0)
        threshold = 0
        middle = start
        if stop - start >= 2 * config.min_samples_leaf and level < config.max_depth:
            offsets, threshold = _find_best_split(images, packed, targets, order[start:stop], config, purity)
            middle += _partition(
                images, packed, order[start:stop], buffer, offsets, threshold, config.max_depth_difference_cm
            )
        if 2 * min(middle - start, stop - middle) < config.min_samples_leaf or node_count + 2 > len(nodes):
            for i in range(start, stop):
                leaves[order[i]] = leaf_count
            nodes[node, 1] = ~leaf_count << 8
            leaf_count += 1
        else:
            nodes[node, 0] = offsets
            nodes[node, 1] = node_count << 8 | threshold & 255
            stack.append((node_count + 1, middle, stop, level + 1))
            stack.append((node_count, start, middle, level + 1))
            node_count += 2
    return nodes[:node_count].copy(), leaves


@kernel
def _partition(
    images: np.ndarray,
    packed: np.ndarray,
    members: np.ndarray,
    buffer: np.ndarray,
    offsets: int,
    threshold: int,
    max_difference: int,
) -> int:
    """Move the members that go left to the front, and count them. It is stable, so an image's samples stay together."""
    batch = allocate_feature_batch(_PARTITION_BATCH_SIZE)
    batch.offsets[:] = offsets
    pixels = images.reshape(len(images), -1)
    start = left_count = right_count = 0
    while start < len(members):
        image = packed[members[start], 2]
        count = 0
        while count < min(_PARTITION_BATCH_SIZE, len(members) - start) and packed[members[start + count], 2] == image:
            v = members[start + count]
            batch.positions[count], batch.scales[count] = packed[v, 0], packed[v, 1]
            count += 1
        compute_features(batch, count, pixels[image], images.shape[1], images.shape[2], max_difference)
        for i in range(count):
            goes_right = batch.values[i] > threshold
            members[left_count] = buffer[right_count] = members[start + i]
            left_count += 1 - goes_right
            right_count += goes_right
        start += count
    for i in range(right_count):
        members[left_count + i] = buffer[i]
    return left_count


@kernel
def _find_best_split(
    images: np.ndarray,
    packed: np.ndarray,
    targets: np.ndarray,
    members: np.ndarray,
    config: TreeConfig,
    purity: np.ndarray,
) -> tuple[np.int32, int]:
    """Return the offsets and the threshold. If no split helps, the offsets are zero, which separates nothing."""
    count = min(len(members), config.max_split_samples)
    is_regression = config.criterion == SQUARED_ERROR
    subset = np.empty(count, np.int64)
    for i in range(count):
        subset[i] = members[min(int((i + np.random.random()) * len(members) / count), len(members) - 1)]
    # The histograms have a column for each class that is present, or one for the sum of the values.
    columns = np.zeros(count, np.uint32)
    amounts = np.ones(count, np.float32)
    classes = np.empty(count, np.float32)
    column_count = 1 if is_regression else 0
    for i in range(count):
        if is_regression:
            amounts[i] = targets[subset[i]]
        else:
            classes[column_count] = targets[subset[i]]
            while classes[columns[i]] != classes[column_count]:
                columns[i] += 1
            column_count += columns[i] == column_count
    if column_count == 1 and not is_regression:
        return np.int32(0), 0

    batch = allocate_feature_batch(config.max_features)
    positions, scales, offsets, _, _, values = batch
    is_exhaustive = config.max_features == len(config.offsets)
    for feature in range(config.max_features):
        offsets[feature] = config.offsets[feature if is_exhaustive else np.random.randint(len(config.offsets))]
    value_bins = np.empty(257, np.uint8)
    below_count = 0
    for value in range(-128, 129):
        below_count += below_count < len(config.thresholds) and config.thresholds[below_count] < value
        value_bins[value + 128] = below_count
    bins = np.empty((count, config.max_features), np.uint8)
    pixels = images.reshape(len(images), -1)
    for i in range(count):
        position, scale, image = packed[subset[i], 0], packed[subset[i], 1], packed[subset[i], 2]
        row = bins[i]
        for feature in range(len(row)):
            positions[feature], scales[feature] = position, scale
        compute_features(
            batch, len(row), pixels[image], images.shape[1], images.shape[2], config.max_depth_difference_cm
        )
        for feature in range(len(row)):
            values[feature] = min(max(values[feature], np.int32(-128)), np.int32(128)) + 128
        for feature in range(len(row)):
            row[feature] = value_bins[np.uint32(values[feature])]

    last = len(config.thresholds)
    min_count = max(config.min_samples_leaf * count // len(members), 1)
    sums = np.empty((last + 1, column_count), np.float32)
    sizes = np.empty(last + 1, np.int64)
    best = (np.int32(0), 0)
    best_gain = 1e-6
    for feature in range(config.max_features):
        sums[:] = 0
        sizes[:] = 0
        for i in range(count):
            sums[bins[i, feature], columns[i]] += amounts[i]
            sizes[bins[i, feature]] += 1
        for b in range(last):
            sizes[b + 1] += sizes[b]
            for c in range(column_count):
                sums[b + 1, c] += sums[b, c]
        unsplit_score = _compute_split_score(sums, last, sizes[last], count, config.criterion, purity)
        for b in range(last):
            if min_count <= sizes[b] <= count - min_count and (b == 0 or sizes[b] > sizes[b - 1]):
                gain = _compute_split_score(sums, b, sizes[b], count, config.criterion, purity) - unsplit_score
                if gain > best_gain:
                    best = (offsets[feature], config.thresholds[b])
                    best_gain = gain
    return best


@inner_kernel
def _compute_split_score(
    sums: np.ndarray, row: int, left_count: int, count: int, criterion: int, purity: np.ndarray
) -> float:
    """Return minus the impurity of both sides, up to a constant. Gini is the squared error of one-hot classes."""
    left_score = right_score = 0.0
    for c in range(sums.shape[1]):
        left, right = sums[row, c], sums[-1, c] - sums[row, c]
        if criterion == SQUARED_ERROR:
            left_score += left * left
            right_score += right * right
        else:
            left_score += purity[np.uint32(left)]
            right_score += purity[np.uint32(right)]
    if criterion == ENTROPY:
        return left_score + right_score - purity[left_count] - purity[count - left_count]
    return left_score / left_count + right_score / max(count - left_count, 1)
