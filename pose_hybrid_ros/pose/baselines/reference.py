"""The Hough and geodesic paper: forests vote for ten joints, and geodesic extrema become the hands."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ...body.person import Extrema
from ...camera.crop import CELL, MIDDLE, SIZE
from ...core.archive import get_validated_array
from ...core.errors import InputError
from ...core.jit import kernel
from ...core.settings import Settings
from ...core.skeleton import ELBOW
from ...predictors.trees import ONE_PIXEL, Trees, find_leaves
from ..geodesic.assignment import assign_extrema
from ..geodesic.graph import Graph, build_graph
from .depth_lifter import DepthLifter
from .heatmaps import add_vote, find_global_maxima, smooth_votes
from .silhouette import HANDS, NO_CLAMP, UPPER_JOINT_COUNT, HeatmapResult, Silhouette, UpperBodyPose, project_to_cells

FOREST_COUNT = 2 * UPPER_JOINT_COUNT  #: for each joint, one for the column and one for the row
OFFSET_UNIT_CM = 2  #: of a leaf's int8 offset
_MIN_DEPTH_M = 0.1


class Reference(NamedTuple):
    trees: Trees  #: those of each forest in turn
    offsets: np.ndarray  #: (L,) int8: each leaf's mean offset to its forest's joint, along its forest's axis
    lifter: DepthLifter

    def estimate(self, silhouette: Silhouette, settings: Settings) -> UpperBodyPose:
        return self.lifter.lift_result(silhouette, self.compute_heatmaps(silhouette, settings), settings.use_extrema)

    def compute_heatmaps(self, silhouette: Silhouette, settings: Settings) -> HeatmapResult:
        step = settings.vote_step
        rows, columns = np.nonzero(silhouette.mask[::step, ::step])
        voters = make_voters(silhouette, columns * step, rows * step)
        leaves = find_leaves(self.trees.nodes, self.trees.roots, silhouette.image, voters, NO_CLAMP)
        accumulators = smooth_votes(_cast_votes(self.offsets, leaves, voters))
        cells, support = find_global_maxima(accumulators)
        result = HeatmapResult(accumulators, cells, support)
        if not settings.use_extrema:
            return result
        graph = build_silhouette_graph(silhouette, settings.edge_limit)
        extrema = assign_extrema(graph, self.lifter.lift_cells(silhouette, cells))
        return _move_hands_to_extrema(result, extrema, silhouette.distance)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {**self.trees.to_arrays("forests"), "offsets": self.offsets, **self.lifter.to_arrays()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Reference:
        offsets = get_validated_array(arrays, "offsets", np.int8, None)
        trees = Trees.from_arrays(arrays, "forests", len(offsets))
        if len(trees.roots) % FOREST_COUNT:
            raise InputError(
                f"invalid model: forests.roots has {len(trees.roots)} trees, expected a multiple of {FOREST_COUNT}"
            )
        return cls(trees, offsets, DepthLifter.from_arrays(arrays))


def make_voters(silhouette: Silhouette, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return (N, 3) int32 column, row and scale. The scale is proportional to 1/depth, so offsets are centimetres."""
    depth_m = np.maximum(silhouette.distance + (silhouette.image[rows, columns] - MIDDLE) / 100, _MIN_DEPTH_M)
    scales = np.rint(ONE_PIXEL / (100 * CELL) * silhouette.distance / depth_m)
    return np.column_stack([columns, rows, scales]).astype(np.int32)


def build_silhouette_graph(silhouette: Silhouette, edge_limit_m: float) -> Graph:
    """Connect every cell of the person to those of its eight neighbours that are within ``edge_limit_m``."""
    labels = silhouette.mask.view(np.uint8)
    return build_graph(silhouette.image, silhouette.distance, labels, np.full((2, 2), edge_limit_m))


def _move_hands_to_extrema(result: HeatmapResult, extrema: Extrema, distance: float) -> HeatmapResult:
    """The extremum that is assigned to an elbow becomes that arm's hand, regardless of the votes."""
    is_hand = (extrema.parts == ELBOW) | (extrema.parts == ELBOW + 1)
    hands = HANDS.start + extrema.parts[is_hand] - ELBOW
    result.cells[hands] = project_to_cells(extrema.points[is_hand], distance)
    columns, rows = np.rint(result.cells[hands]).astype(int).clip(0, SIZE - 1).T
    result.support[hands] = result.heatmaps[hands, rows, columns]
    return result._replace(extrema=extrema._replace(trusted=is_hand))


@kernel
def _cast_votes(offsets: np.ndarray, leaves: np.ndarray, voters: np.ndarray) -> np.ndarray:
    """The paper's Algorithm 1: each voter adds one vote for each joint, at the mean offset of a forest's trees."""
    votes = np.zeros((UPPER_JOINT_COUNT, SIZE, SIZE), np.float32)
    tree_count = len(leaves) // FOREST_COUNT
    for joint in range(UPPER_JOINT_COUNT):
        for voter in range(len(voters)):
            column_sum = 0
            row_sum = 0
            for tree in range(2 * joint * tree_count, (2 * joint + 1) * tree_count):
                column_sum += offsets[leaves[tree, voter]]
                row_sum += offsets[leaves[tree + tree_count, voter]]
            scale = OFFSET_UNIT_CM * voters[voter, 2] / (ONE_PIXEL * tree_count)
            add_vote(votes[joint], voters[voter, 0] + column_sum * scale, voters[voter, 1] + row_sum * scale, 1.0)
    return votes
