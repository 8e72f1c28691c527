"""Restoring the real scene from the image of a driver that flips it horizontally."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache

import numpy as np

from .frame import Frame
from .lens import Lens

_FLIP_X = np.array([-1.0, 1.0])


class MirroredLens(Lens):
    """A lens for the horizontally flipped images of another lens."""

    def __init__(self, lens: Lens) -> None:
        self._lens = lens
        self.shape = lens.shape
        self.K = mirror_intrinsics(lens.K, lens.lookup.shape[1])
        self.lookup = lens.lookup[:, ::-1].copy()
        columns = self.lookup[..., 0]
        columns[columns >= 0] = lens.shape[1] - 1 - columns[columns >= 0]

    def distort(self, rays: np.ndarray) -> np.ndarray:
        return self._lens.distort(rays * _FLIP_X) * _FLIP_X


_get_mirrored_lens = lru_cache(maxsize=4)(MirroredLens)


def mirror_frame(frame: Frame) -> Frame:
    """Return ``frame`` flipped horizontally, without copying its depth."""
    return replace(
        frame,
        depth=frame.depth[:, ::-1],
        K=mirror_intrinsics(frame.K, frame.depth.shape[1]),
        lens=None if frame.lens is None else _get_mirrored_lens(frame.lens),
    )


def mirror_intrinsics(K: np.ndarray, width: int) -> np.ndarray:
    """Return the intrinsics of an image of ``width`` columns after a horizontal flip."""
    mirrored = K.copy()
    mirrored[0, 1] = -K[0, 1]
    mirrored[0, 2] = width - 1 - K[0, 2]
    return mirrored
