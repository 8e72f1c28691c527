"""Depth without people, for costmaps, octomaps and SLAM."""

from __future__ import annotations

import numpy as np


def remove_people(depth: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Return a copy of (H, W) ``depth`` with no reading where ``mask`` is not 0: NaN for floats, else 0 (REP 118)."""
    result = np.array(depth, order="C")
    np.copyto(result, np.nan if result.dtype.kind == "f" else 0, where=mask != 0)
    return result
