"""Connected Poselets: a forest recognises arrangements of two joints in sliding windows, and each one votes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter

from ...camera.crop import CELL, SIZE
from ...core.archive import get_validated_array
from ...core.errors import InputError
from ...core.jit import kernel
from ...core.settings import Settings
from ...predictors.trees import ONE_PIXEL, Trees, find_leaves
from .depth_lifter import DepthLifter
from .heatmaps import add_vote, find_global_maxima, sample_nearest, smooth_votes, suppress_non_maxima
from .silhouette import ELBOWS, HANDS, NO_CLAMP, TORSO, UPPER_JOINT_COUNT, HeatmapResult, Silhouette, UpperBodyPose

WINDOW_SIZE = (24, 18)  #: width and height in the window's own pixels, at every scale
WINDOW_WIDTHS_M = (0.8, 1.1, 1.5)
#: The voter scale of each window. A tree's offsets are half pixels from the window's centre, which makes them integers.
WINDOW_SCALES = np.array([round(ONE_PIXEL * width / CELL / WINDOW_SIZE[0] / 2) for width in WINDOW_WIDTHS_M], np.int32)
WINDOW_MARGIN_CELLS = 6  #: the distance from the body up to which a window may be centred
INSTANCE_SUBDIVISIONS = 4  #: of half a pixel, in an instance's int8 coordinates
CLASSES_PER_LEAF = 4  #: a leaf keeps only its most probable poselets
PROBABILITY_SCALE = 255  #: the uint8 value of probability 1
LEVELS = (TORSO, ELBOWS, HANDS)
INACTIVE = -1

# The paper has no class for legs, so windows on them would be classified as hips.
_ROW_LIMIT = SIZE // 2 + round(0.5 / CELL)
_MAX_POSELETS = 32767
_MAX_INSTANCES = 256


class Poselets(NamedTuple):
    trees: Trees
    classes: np.ndarray  #: (L, CLASSES_PER_LEAF) int16 poselet indices
    probabilities: np.ndarray  #: (L, CLASSES_PER_LEAF) uint8
    pairs: np.ndarray  #: (P, 2) int8: each poselet's joints within UPPER_BODY, the proximal one first
    instances: np.ndarray  #: (P, I, 2, 2) int8: those joints in I training windows, relative to the centre
    lifter: DepthLifter

    def estimate(self, silhouette: Silhouette, settings: Settings) -> UpperBodyPose:
        return self.lifter.lift_result(silhouette, self.compute_heatmaps(silhouette, settings), settings.inference)

    def compute_heatmaps(self, silhouette: Silhouette, settings: Settings) -> HeatmapResult:
        windows = make_sliding_windows(silhouette, settings.vote_step)
        leaves = find_leaves(self.trees.nodes, self.trees.roots, silhouette.image, windows, NO_CLAMP)
        activations = _find_activations(
            self.classes, self.probabilities, leaves, len(self.pairs), settings.poselet_threshold
        )
        heatmaps = np.zeros((UPPER_JOINT_COUNT, SIZE, SIZE), np.float32)
        for level in LEVELS:
            is_connected = settings.inference and level is not TORSO
            votes = _cast_votes(
                self.pairs, self.instances, windows, activations, heatmaps, level.start, level.stop, is_connected
            )
            heatmaps[level] = smooth_votes(votes)
        peaks = suppress_non_maxima(heatmaps)
        cells, maxima = find_global_maxima(peaks)
        support = maxima**2 / np.maximum(peaks.sum(axis=(1, 2)), 1e-9)  # competing peaks lower it
        return HeatmapResult(heatmaps, cells, support)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {
            **self.trees.to_arrays("forest"),
            "classes": self.classes,
            "shares": self.probabilities,
            "pairs": self.pairs,
            "instances": self.instances,
            **self.lifter.to_arrays(),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Poselets:
        classes = get_validated_array(arrays, "classes", np.int16, None, CLASSES_PER_LEAF)
        probabilities = get_validated_array(arrays, "shares", np.uint8, *classes.shape)
        pairs = get_validated_array(arrays, "pairs", np.int8, None, 2)
        instances = get_validated_array(arrays, "instances", np.int8, len(pairs), None, 2, 2)
        for key, indices, limit in (("classes", classes, len(pairs)), ("pairs", pairs, UPPER_JOINT_COUNT)):
            if indices.min() < 0 or indices.max() >= limit:
                raise InputError(
                    f"invalid model: {key} spans {indices.min()} to {indices.max()}, expected 0 to {limit - 1}"
                )
        if len(pairs) > _MAX_POSELETS or instances.shape[1] > _MAX_INSTANCES:
            raise InputError(
                f"invalid model: instances has the shape {instances.shape}, "
                f"expected at most {_MAX_POSELETS} poselets of {_MAX_INSTANCES} instances"
            )
        trees = Trees.from_arrays(arrays, "forest", len(classes))
        return cls(trees, classes, probabilities, pairs, instances, DepthLifter.from_arrays(arrays))


def make_sliding_windows(silhouette: Silhouette, step: int) -> np.ndarray:
    """Return (N, 3) int32 column, row and scale: every window size, on a grid over the upper body and its margin."""
    dilated_mask = maximum_filter(silhouette.mask, 2 * WINDOW_MARGIN_CELLS + 1)
    rows, columns = np.nonzero(dilated_mask[:_ROW_LIMIT:step, ::step])
    windows = np.empty((len(WINDOW_SCALES), len(rows), 3), np.int32)
    windows[..., 0] = columns * step
    windows[..., 1] = rows * step
    windows[..., 2] = WINDOW_SCALES[:, None]
    return windows.reshape(-1, 3)


@kernel
def _find_activations(
    classes: np.ndarray, probabilities: np.ndarray, leaves: np.ndarray, poselet_count: int, threshold: float
) -> np.ndarray:
    """The paper's equations 4 and 5: each window's most probable poselet, or INACTIVE up to ``threshold``."""
    activations = np.empty(leaves.shape[1], np.int64)
    sums = np.zeros(poselet_count, np.int64)
    for window in range(len(activations)):
        for leaf in leaves[:, window]:
            for rank in range(CLASSES_PER_LEAF):
                sums[classes[leaf, rank]] += probabilities[leaf, rank]
        activations[window] = INACTIVE
        best_sum = threshold * PROBABILITY_SCALE * len(leaves)
        for leaf in leaves[:, window]:
            for poselet in classes[leaf]:
                if sums[poselet] > best_sum:
                    activations[window] = poselet
                    best_sum = sums[poselet]
                sums[poselet] = 0
    return activations


@kernel
def _cast_votes(
    pairs: np.ndarray,
    instances: np.ndarray,
    windows: np.ndarray,
    activations: np.ndarray,
    heatmaps: np.ndarray,
    start_joint: int,
    stop_joint: int,
    is_connected: bool,
) -> np.ndarray:
    """The paper's Algorithm 1 for one level of joints: every instance of an active poselet votes.

    A vote's weight is 1 or, if ``is_connected``, the previous level's heatmap at the instance's other joint.
    """
    votes = np.zeros((stop_joint - start_joint, SIZE, SIZE), np.float32)
    for window in range(len(windows)):
        poselet = activations[window]
        if poselet == INACTIVE:
            continue
        column = windows[window, 0]
        row = windows[window, 1]
        scale = windows[window, 2] / (ONE_PIXEL * INSTANCE_SUBDIVISIONS)
        for end in range(2):
            joint = pairs[poselet, end]
            other_joint = pairs[poselet, 1 - end]
            if not start_joint <= joint < stop_joint or (is_connected and other_joint >= start_joint):
                continue
            for instance in range(instances.shape[1]):
                weight = 1.0
                if is_connected:
                    offset = instances[poselet, instance, 1 - end]
                    weight = sample_nearest(heatmaps[other_joint], column + offset[0] * scale, row + offset[1] * scale)
                offset = instances[poselet, instance, end]
                add_vote(votes[joint - start_joint], column + offset[0] * scale, row + offset[1] * scale, weight)
    return votes
