"""A small image of the whole frame, for the floor and the background model."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .resampler import DepthResampler

NO_READING_CM = 3000
_LONG_SIDE = 80  # cells
_MAX_RAY_SLOPE = 1.75  # a field of view of 120 degrees
_IDENTITY = np.eye(3)


class ThumbnailImage(NamedTuple):
    """A pinhole image on the axes of the optical frame."""

    depth_cm: np.ndarray  #: (H, W) int16; valid between 0 and NO_READING_CM, both excluded
    intrinsics: tuple[float, float, float]  #: focal length, centre column and centre row


class Thumbnail:
    """Renders its image at most once, and only if a stage reads it."""

    def __init__(self, resampler: DepthResampler) -> None:
        self._resampler = resampler
        self._image: ThumbnailImage | None = None

    def get_image(self) -> ThumbnailImage:
        """Return the image."""
        if self._image is None:
            self._image = _render_thumbnail(self._resampler)
        return self._image


def _render_thumbnail(resampler: DepthResampler) -> ThumbnailImage:
    (fx, _, cx), (_, fy, cy), _ = resampler.K.tolist()
    height, width = resampler.size
    slopes = (-cx / fx, (width - 1 - cx) / fx, -cy / fy, (height - 1 - cy) / fy)
    left, right, top, bottom = (min(max(slope, -_MAX_RAY_SLOPE), _MAX_RAY_SLOPE) for slope in slopes)
    focal = (_LONG_SIDE - 1) / max(right - left, bottom - top, 1e-3)
    shape = (round((bottom - top) * focal) + 1, round((right - left) * focal) + 1)
    intrinsics = (focal, -left * focal, -top * focal)
    return ThumbnailImage(resampler(_IDENTITY, intrinsics, shape, 0, NO_READING_CM), intrinsics)
