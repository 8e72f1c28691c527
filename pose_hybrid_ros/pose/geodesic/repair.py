"""A geodesic graph in which an arm that touches the body makes no short cut, by the forest's body parts."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from ...camera.crop import Crop
from ..parts import ARM, PART_LIMBS, PART_RANKS
from .graph import Graph, build_graph

_MAX_SELF_OCCLUSION_M = 0.4  # an arm that points at the camera hides this much of its own length


def build_repaired_graph(crop: Crop, parts: np.ndarray, edge_limit: float) -> Graph:
    return build_graph(crop.image, crop.distance, parts, _compute_max_edge_lengths(edge_limit))


@lru_cache(maxsize=4)
def _compute_max_edge_lengths(edge_limit: float) -> np.ndarray:
    """From the elbow down an arm connects only to itself, and an arm connects to itself across a step in depth."""
    is_arm = (PART_LIMBS == ARM) | (PART_LIMBS == ARM + 1)
    is_lower_arm = is_arm & (PART_RANKS >= 2)
    is_same_limb = PART_LIMBS[:, None] == PART_LIMBS
    max_lengths = np.full(is_same_limb.shape, edge_limit)
    max_lengths[(is_lower_arm[:, None] | is_lower_arm) & ~is_same_limb] = 0
    max_lengths[is_arm[:, None] & is_same_limb] = max(edge_limit, _MAX_SELF_OCCLUSION_M)
    return max_lengths
