"""Labels and estimates over an enlarged crop of the depth image."""

from __future__ import annotations

import numpy as np
from PIL import Image

from ..camera.frame import Frame
from .drawing import draw_skeleton

LABEL_COLOUR = (60, 220, 90)
ESTIMATE_COLOUR = (255, 140, 0)
FALSE_POSITIVE_COLOUR = (255, 40, 200)
IMAGE_SIZE = 480  # pixels, wide and high

_MIN_CROP_M = 1.6  # shows the body around labels that are only a head
_MARGIN_FACTOR = 1.25
_DEPTH_MARGIN_M = 0.5  # the grey scale spans the joints' depths and this much on either side, so that limbs stand out
_NEAR_GREY, _FAR_GREY = 235, 45


def render_comparison(
    frame: Frame,
    *,
    label_pixels: np.ndarray,
    estimate_pixels: np.ndarray,
    false_pixels: np.ndarray,
    focus_pixels: np.ndarray,
    focus_depths_m: np.ndarray,
) -> Image.Image:
    """Draw (P, 17, 2) skeletons over a square crop that contains ``focus_pixels``.

    ``focus_depths_m`` are the depths of those joints, or NaN; they set the range of the grey scale.
    """
    depths_m = focus_depths_m[focus_depths_m > 0]
    min_side = _MIN_CROP_M * frame.K[0, 0] / np.median(depths_m) if len(depths_m) else min(frame.depth.shape) / 2
    corner, side = _choose_crop(focus_pixels.reshape(-1, 2), min_side, frame.depth.shape)
    scale = IMAGE_SIZE / side
    image = _render_depth(_sample_depth_m(frame, corner, scale), depths_m)
    layers = {LABEL_COLOUR: label_pixels, ESTIMATE_COLOUR: estimate_pixels, FALSE_POSITIVE_COLOUR: false_pixels}
    for colour, skeletons in layers.items():
        for pixels in skeletons:
            draw_skeleton(image, (pixels + 0.5 - corner) * scale - 0.5, colour)
    return image


def _choose_crop(pixels: np.ndarray, min_side: float, shape: tuple[int, ...]) -> tuple[np.ndarray, float]:
    """Return the column and row of the square's top left corner, and its side. It stays in the image if it fits."""
    size = np.array(shape[::-1], float)
    pixels = pixels[np.isfinite(pixels).all(axis=1)].clip(0, size)
    if not len(pixels):
        pixels = np.array([(0, 0), size])
    side = min(max(_MARGIN_FACTOR * np.ptp(pixels, axis=0).max(), min_side, 1), size.max())
    corner = (pixels.min(axis=0) + pixels.max(axis=0) - side) / 2
    return np.where(side <= size, corner.clip(0, size - side), (size - side) / 2), side


def _sample_depth_m(frame: Frame, corner: np.ndarray, scale: float) -> np.ndarray:
    """Return the crop in metres, with NaN for no reading and outside the image."""
    height, width = frame.depth.shape
    columns, rows = np.floor(corner[:, None] + (np.arange(IMAGE_SIZE) + 0.5) / scale).astype(int)
    depth_m = frame.depth[np.ix_(rows.clip(0, height - 1), columns.clip(0, width - 1))] * frame.unit
    is_inside = np.outer((rows >= 0) & (rows < height), (columns >= 0) & (columns < width))
    return np.where(is_inside & np.isfinite(depth_m) & (depth_m > 0), depth_m, np.nan)


def _render_depth(depth_m: np.ndarray, focus_depths_m: np.ndarray) -> Image.Image:
    reference_m = focus_depths_m if len(focus_depths_m) else depth_m[np.isfinite(depth_m)]
    greys = np.zeros(depth_m.shape)
    if len(reference_m):
        depth_range_m = (reference_m.min() - _DEPTH_MARGIN_M, reference_m.max() + _DEPTH_MARGIN_M)
        greys = np.nan_to_num(np.interp(depth_m, depth_range_m, (_NEAR_GREY, _FAR_GREY)))
    return Image.fromarray(greys.astype(np.uint8)).convert("RGB")
