"""Decision trees whose features compare two depths near a voter. Images are integer centimetres."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..core.archive import get_validated_array
from ..core.errors import InputError
from ..core.jit import inner_kernel, kernel

ONE_PIXEL = 256  #: the scale of a voter for which an offset of 1 is one pixel
#: As vy, it makes a node test the voter's position. ux, uy and vx are then the weights of its column, row and depth.
POSITION_FEATURE = -128
_MAX_TREE_COUNT = 512
_MAX_DEPTH = 64


class Trees(NamedTuple):
    """A node is two int32: the int8 offsets ux, uy, vx, vy; and ``child << 8`` over an int8 threshold.

    A voter goes to ``child`` if its feature is at most the threshold, else to ``child + 1``. In a leaf's node,
    ``child`` is the complement of the leaf's index.
    """

    nodes: np.ndarray  #: (N, 2) int32
    roots: np.ndarray  #: (T,) int32

    @classmethod
    def join(cls, trees: Sequence[Trees]) -> Trees:
        """Return one forest, with the leaves numbered consecutively from tree to tree."""
        nodes = []
        roots = []
        node_count = leaf_count = 0
        for tree in trees:
            is_leaf = tree.nodes[:, 1] < 0
            renumbered = tree.nodes.copy()
            renumbered[:, 1] += np.where(is_leaf, -leaf_count, node_count).astype(np.int32) << 8
            nodes.append(renumbered)
            roots.append(tree.roots + node_count)
            node_count += len(renumbered)
            leaf_count += int(is_leaf.sum())
        return cls(np.concatenate(nodes), np.concatenate(roots).astype(np.int32))

    def to_arrays(self, name: str) -> dict[str, np.ndarray]:
        return {f"{name}.nodes": self.nodes, f"{name}.roots": self.roots}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], name: str, leaf_count: int) -> Trees:
        """Refuse trees in which a traversal could loop, or leave the nodes or the ``leaf_count`` leaves."""
        nodes = get_validated_array(arrays, f"{name}.nodes", np.int32, None, 2)
        roots = get_validated_array(arrays, f"{name}.roots", np.int32, None)
        children = nodes[:, 1] >> 8
        if not np.where(children < 0, ~children < leaf_count, children < len(nodes) - 1).all():
            raise InputError(f"invalid model: {name}.nodes has links outside {len(nodes)} nodes or {leaf_count} leaves")
        if len(roots) > _MAX_TREE_COUNT or roots.min() < 0 or roots.max() >= len(nodes):
            raise InputError(
                f"invalid model: {name}.roots must be at most {_MAX_TREE_COUNT} indices below {len(nodes)}"
            )
        level = roots
        for _ in range(_MAX_DEPTH):
            if len(level) > len(nodes):
                break
            left_children = children[level][children[level] >= 0]
            level = np.r_[left_children, left_children + 1]
        if len(level):
            raise InputError(f"invalid model: {name}.nodes has a cycle, or a tree deeper than {_MAX_DEPTH}")
        return cls(nodes, roots)


class FeatureBatch(NamedTuple):
    """Buffers for many features at once, as int32 arrays of one length, so that their arithmetic vectorises."""

    positions: np.ndarray  #: the voter's ``row << 16 | column``
    scales: np.ndarray  #: the voter's ``scale << 16 | depth``
    offsets: np.ndarray
    u: np.ndarray
    v: np.ndarray
    values: np.ndarray


@kernel
def allocate_feature_batch(count: int) -> FeatureBatch:
    buffers = np.empty((6, count), np.int32)
    return FeatureBatch(buffers[0], buffers[1], buffers[2], buffers[3], buffers[4], buffers[5])


@inner_kernel
def pack_voter(image: np.ndarray, column: int, row: int, scale: int) -> tuple[np.int32, np.int32]:
    """Return a voter's entries in ``FeatureBatch.positions`` and ``FeatureBatch.scales``."""
    return np.int32(row << 16 | column), np.int32(min(scale, 32767) << 16 | image[row, column])


@inner_kernel
def _get_byte(word: int, index: int) -> np.int32:
    return np.int32(np.int32(word << (24 - 8 * index)) >> 24)


@inner_kernel
def _apply_offset(start: int, offset: int, scale: int, last: np.int32) -> np.int32:
    return min(max(np.int32(start + (np.int32(offset * scale + 128) >> 8)), np.int32(0)), last)


@inner_kernel
def compute_features(
    batch: FeatureBatch, count: int, pixels: np.ndarray, height: int, width: int, max_difference: int
) -> None:
    """Set ``batch.values`` to differences of two depths in the flat image ``pixels``.

    Both are clamped to ``max_difference`` from the voter's depth, so that the background has little influence.
    """
    positions, scales, offsets, u, v, values = batch
    i4 = np.int32
    right, bottom = i4(width - 1), i4(height - 1)
    for i in range(count):
        column, row = i4(positions[i] & 0xFFFF), i4(positions[i] >> 16)
        scale = i4(scales[i] >> 16)
        word = offsets[i]
        u_row = _apply_offset(row, _get_byte(word, 1), scale, bottom)
        v_row = _apply_offset(row, _get_byte(word, 3), scale, bottom)
        u[i] = u_row * width + _apply_offset(column, _get_byte(word, 0), scale, right)
        v[i] = v_row * width + _apply_offset(column, _get_byte(word, 2), scale, right)
    for i in range(count):
        u[i], v[i] = pixels[np.uint32(u[i])], pixels[np.uint32(v[i])]
    for i in range(count):
        column, row = i4(positions[i] & 0xFFFF), i4(positions[i] >> 16)
        depth = i4(scales[i] & 0xFFFF)
        word = offsets[i]
        low, high = i4(depth - max_difference), i4(depth + max_difference)
        difference = i4(min(max(u[i], low), high) - min(max(v[i], low), high))
        position = _get_byte(word, 0) * (column - (right >> 1)) + _get_byte(word, 1) * (row - (bottom >> 1))
        position = i4(i4(position + _get_byte(word, 2) * (depth - 128)) >> 5)
        values[i] = position if _get_byte(word, 3) == POSITION_FEATURE else difference


@kernel
def find_leaves(
    nodes: np.ndarray, roots: np.ndarray, image: np.ndarray, voters: np.ndarray, max_difference: int
) -> np.ndarray:
    """Return the (T, N) leaves of (N, 3) int32 ``voters``: column and row in the C-contiguous ``image``, and scale.

    All voters descend a level together, so that the cache misses of their nodes overlap.
    """
    leaves = np.empty((len(roots), len(voters)), np.int32)
    batch = allocate_feature_batch(len(voters))
    positions, scales, offsets, _, _, values = batch
    active_voters = np.empty(len(voters), np.uint32)
    links = np.empty(len(voters), np.int32)
    words = nodes.reshape(-1)
    pixels = image.reshape(-1)
    for tree in range(len(roots)):
        tree_leaves = leaves[tree]
        count = np.int64(len(voters))
        for i in range(count):
            positions[i], scales[i] = pack_voter(image, voters[i, 0], voters[i, 1], voters[i, 2])
            active_voters[i] = i
            links[i] = 2 * roots[tree]
        while count:
            for i in range(count):
                node = np.uint32(links[i])
                offsets[i], links[i] = words[node], words[node + np.uint32(1)]
            sign_bits = np.int32(0)
            for i in range(count):
                sign_bits = np.int32(sign_bits | links[i])
            if sign_bits < 0:  # some voters have reached a leaf, and are removed
                kept = np.uint64(0)
                for i in range(count):
                    link = links[i]
                    tree_leaves[active_voters[i]] = ~(link >> 8)
                    active_voters[kept], links[kept], offsets[kept] = active_voters[i], link, offsets[i]
                    positions[kept], scales[kept] = positions[i], scales[i]
                    kept += np.uint64(link >= 0)
                count = np.int64(kept)
            compute_features(batch, count, pixels, image.shape[0], image.shape[1], max_difference)
            for i in range(count):
                links[i] = 2 * ((links[i] >> 8) + (values[i] > _get_byte(links[i], 0)))
    return leaves
