"""Hough voting: the peaks of a cloud of weighted votes."""

from __future__ import annotations

import numpy as np

from ..core.jit import kernel

_BIN_COUNT = 2048  # the 3D accumulator is a hash table, since votes fill very little of it
_MEAN_SHIFT_STEPS = 3
_SUPPRESSION_RADIUS_SQUARED = 1.4  # in squared radii: votes this near to a peak count for no later one


@kernel
def find_peaks(votes: np.ndarray, count: int, radius: float, peaks: np.ndarray) -> None:
    """Fill (P, 4) ``peaks`` with x, y, z and mass, strongest first. Those that are not found have a mass of 0.

    ``votes`` is (4, at least count) float32: x, y, z and weight. Each peak starts in the heaviest bin, moves by mean
    shift within ``radius``, and then suppresses its votes.
    """
    f4 = np.float32
    xs, ys, zs = votes[0], votes[1], votes[2]
    weights = np.empty(count, np.float32)
    bins = np.empty(count, np.uint32)
    accumulator = np.zeros(_BIN_COUNT, np.float32)
    bins_per_m = f4(1 / radius)
    falloff = f4(1 / radius**2)
    for i in range(count):
        a, b = np.int32(xs[i] * bins_per_m + f4(999)), np.int32(ys[i] * bins_per_m + f4(999))
        bins[i] = (a + b * 37 + np.int32(zs[i] * bins_per_m) * 743) & (_BIN_COUNT - 1)
        weights[i] = votes[3, i]
    for i in range(count):
        accumulator[bins[i]] += weights[i]
    densities = np.empty(count, np.int32)  # integers, whose maximum vectorises
    for i in range(count):
        densities[i] = np.int32((accumulator[bins[i]] + weights[i]) * f4(4096))
    for peak in range(len(peaks)):
        for k in range(4):
            peaks[peak, k] = 0
    for peak in range(len(peaks)):
        best = np.int64(0)  # density << 32 | index
        for i in range(count):
            best = max(best, np.int64(densities[i]) << 32 | i)
        if best >> 32 == 0:
            break
        seed = best & 0xFFFFFFFF
        x, y, z = xs[seed], ys[seed], zs[seed]
        mass = f4(0)
        for _ in range(_MEAN_SHIFT_STEPS):
            dx = dy = dz = mass = f4(0)
            for i in range(count):
                u, v, w = xs[i] - x, ys[i] - y, zs[i] - z
                closeness = f4(1) - (u * u + v * v + w * w) * falloff
                weight = weights[i] * closeness if closeness > 0 else f4(0)
                dx, dy, dz = dx + weight * u, dy + weight * v, dz + weight * w
                mass += weight
            x, y, z = x + dx / (mass + f4(1e-9)), y + dy / (mass + f4(1e-9)), z + dz / (mass + f4(1e-9))
        for i in range(count):
            u, v, w = xs[i] - x, ys[i] - y, zs[i] - z
            if (u * u + v * v + w * w) * falloff < f4(_SUPPRESSION_RADIUS_SQUARED):
                weights[i] = 0
                densities[i] = 0
        rank = peak
        while rank and peaks[rank - 1, 3] < mass:
            for k in range(4):
                peaks[rank, k] = peaks[rank - 1, k]
            rank -= 1
        peaks[rank, 0], peaks[rank, 1], peaks[rank, 2] = x, y, z
        peaks[rank, 3] = mass
