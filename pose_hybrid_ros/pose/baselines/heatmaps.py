"""Vote images, one for each joint, and their maxima."""

from __future__ import annotations

import numpy as np

from ...camera.crop import SIZE
from ...core.jit import inner_kernel, kernel

# A grid of voters leaves gaps that a vote from every pixel would fill, so the votes are smoothed with a Gaussian.
_RADIUS_CELLS = 4
_SIGMA_CELLS = 1.8
_GAUSSIAN = np.exp(-0.5 * (np.arange(-_RADIUS_CELLS, _RADIUS_CELLS + 1) / _SIGMA_CELLS) ** 2).astype(np.float32)


@inner_kernel
def add_vote(image: np.ndarray, column: float, row: float, weight: float) -> None:
    """Add ``weight`` to the nearest cell, if it is in the image."""
    if -0.5 < column < SIZE - 0.5 and -0.5 < row < SIZE - 0.5:
        image[int(row + 0.5), int(column + 0.5)] += weight


@inner_kernel
def sample_nearest(image: np.ndarray, column: float, row: float) -> np.float32:
    """Return the nearest cell's value, or 0 outside the image."""
    is_inside = -0.5 < column < SIZE - 0.5 and -0.5 < row < SIZE - 0.5
    return image[int(row + 0.5), int(column + 0.5)] if is_inside else np.float32(0)


@kernel
def smooth_votes(votes: np.ndarray) -> np.ndarray:
    """Smooth and normalise (J, SIZE, SIZE) float32 votes, so that a cell with all of a joint's votes holds 1."""
    heatmaps = np.zeros(votes.shape, np.float32)
    smoothed_row = np.empty(SIZE + 2 * _RADIUS_CELLS, np.float32)
    for joint in range(len(votes)):
        scale = np.float32(1 / max(votes[joint].sum(), 1e-20))
        for row in range(SIZE):
            if not votes[joint, row].any():
                continue
            smoothed_row[:] = 0
            for tap in range(len(_GAUSSIAN)):
                for column in range(SIZE):
                    smoothed_row[column + tap] += votes[joint, row, column] * scale * _GAUSSIAN[tap]
            for output_row in range(max(row - _RADIUS_CELLS, 0), min(row + _RADIUS_CELLS + 1, SIZE)):
                weight = _GAUSSIAN[output_row - row + _RADIUS_CELLS]
                for column in range(SIZE):
                    heatmaps[joint, output_row, column] += smoothed_row[column + _RADIUS_CELLS] * weight
    return heatmaps


def find_global_maxima(heatmaps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the (J, 2) column and row of each heatmap's maximum, and its value. An empty one gives the centre."""
    flattened = heatmaps.reshape(len(heatmaps), -1)
    indices = flattened.argmax(axis=1)
    maxima = flattened[np.arange(len(heatmaps)), indices].astype(float)
    cells = np.column_stack([indices % SIZE, indices // SIZE]).astype(float)
    cells[maxima == 0] = (SIZE - 1) / 2
    return cells, maxima


@kernel
def suppress_non_maxima(heatmaps: np.ndarray) -> np.ndarray:
    """Return the heatmaps with zero in every cell that has a higher one among its eight neighbours."""
    peaks = np.zeros(heatmaps.shape, np.float32)
    for joint in range(len(heatmaps)):
        for row in range(SIZE):
            for column in range(SIZE):
                value = heatmaps[joint, row, column]
                if value > 0:
                    maximum = value
                    for other_row in range(max(row - 1, 0), min(row + 2, SIZE)):
                        for other_column in range(max(column - 1, 0), min(column + 2, SIZE)):
                            maximum = max(maximum, heatmaps[joint, other_row, other_column])
                    peaks[joint, row, column] = value if value == maximum else 0
    return peaks
