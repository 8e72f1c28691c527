"""Inputs of the refinement and arm networks. Each writer fills ``inputs`` from ``index`` and returns the next index."""

from __future__ import annotations

import numpy as np

from ..camera.crop import SIZE
from ..core.jit import inner_kernel


@inner_kernel
def sample_relative_depth(image: np.ndarray, column: float, row: float, value: float, range_cm: float) -> float:
    """Return how far the surface at a cell is behind ``value``, from -1 to 1 over ``range_cm`` either way."""
    if not (-0.5 <= column < SIZE - 0.5 and -0.5 <= row < SIZE - 0.5):
        return 1.0
    return min(max((image[np.uint32(row + 0.5), np.uint32(column + 0.5)] - value) / range_cm, -1.0), 1.0)


@inner_kernel
def write_patch(
    inputs: np.ndarray, index: int, image: np.ndarray, cell: tuple, size: int, dx: float, dy: float, range_cm: float
) -> int:
    """Write the relative depth on a square grid of ``size`` samples a side, ``dx`` and ``dy`` cells apart."""
    half = (size - 1) / 2
    for i in range(size):
        for j in range(size):
            column, row = cell[0] + (j - half) * dx, cell[1] + (i - half) * dy
            inputs[index + i * size + j] = sample_relative_depth(image, column, row, cell[2], range_cm)
    return index + size * size


@inner_kernel
def write_offset(
    inputs: np.ndarray, index: int, start: np.ndarray, end: np.ndarray, unit_m: float, x_sign: float
) -> int:
    """Write ``end - start`` in units of ``unit_m``, shortened to at most 2."""
    x, y, z = (end[0] - start[0]) / unit_m, (end[1] - start[1]) / unit_m, (end[2] - start[2]) / unit_m
    scale = 2 / max(np.sqrt(x * x + y * y + z * z), 2.0)
    inputs[index], inputs[index + 1], inputs[index + 2] = x * scale * x_sign, y * scale, z * scale
    return index + 3
