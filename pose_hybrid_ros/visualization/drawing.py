"""Depth with skeletons drawn on it, for the overlay, animations and reports."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..body.person import Person
from ..camera.frame import Frame
from ..core.skeleton import HEAD, JOINTS
from .stick_figure import (
    PERSON_COLOURS,
    TRUSTED_COLOUR,
    UNTRUSTED_COLOUR,
    get_known_joints,
    get_person_colour,
    get_visible_joints,
    list_visible_bones,
)

GREY_LEVELS = 96  # more levels would encode sensor noise, and enlarge a GIF
MAX_DEPTH_M = 8.0  # has the darkest grey. The scale is fixed, so that an animation does not flicker
_MAX_TEXT_OFFSET = 1e5  # pixels; also excludes NaN

# Black for no reading, greys from far to near, then the colours. With them all here, every image has one palette.
_PALETTE = [
    (0, 0, 0),
    *((grey, grey, grey) for grey in np.linspace(35, 225, GREY_LEVELS).astype(int).tolist()),
    *PERSON_COLOURS,
    TRUSTED_COLOUR,
    UNTRUSTED_COLOUR,
]
_GREY_INDEX_BY_CM = np.concatenate(
    [[0], 1 + np.linspace(1, 0, int(MAX_DEPTH_M * 100)) ** 2 * (GREY_LEVELS - 1)]
).astype(np.uint8)


def draw_people(
    frame: Frame, people: Sequence[Person], min_confidence: float = 0.0, width: int | None = None
) -> np.ndarray:
    """Return (H, W, 3) uint8 RGB, scaled to ``width`` if that is given."""
    return np.array(render_people_image(frame, people, min_confidence, width).convert("RGB"))


def render_depth_image(frame: Frame, width: int | None = None) -> np.ndarray:
    """Return the depth alone, near bright and far dark, as (H, W, 3) uint8 RGB."""
    return draw_people(frame, [], width=width)


def render_people_image(
    frame: Frame, people: Sequence[Person], min_confidence: float = 0.0, width: int | None = None
) -> Image.Image:
    """Return the result of ``draw_people`` as a palette image."""
    scale = 1.0 if width is None else width / frame.depth.shape[1]
    image = Image.fromarray(_compute_grey_indices(frame, scale))
    image.putpalette([value for colour in _PALETTE for value in colour])
    for person in reversed(people):  # the nearest on top
        pixels = (person.pixels + 0.5) * scale - 0.5
        colour = get_person_colour(person.id)
        draw_skeleton(image, pixels, colour, get_visible_joints(person, min_confidence))
        x, y = pixels[HEAD].tolist()
        if abs(x) + abs(y) < _MAX_TEXT_OFFSET:
            ImageDraw.Draw(image).text((x + 8, y - 18), str(person.id), fill=colour, font=_load_font())
    return image


def draw_skeleton(
    image: Image.Image, pixels: np.ndarray, colour: tuple[int, int, int], is_visible: np.ndarray | None = None
) -> None:
    """Draw (17, 2) columns and rows in place. Left joints are filled, and right ones hollow."""
    is_known = get_known_joints(pixels)
    # A joint at the camera's plane projects arbitrarily far, which Pillow would try to rasterise.
    is_drawable = is_known & (np.abs(pixels).max(axis=1) < 4 * max(image.size))
    is_visible = is_drawable if is_visible is None else is_drawable & is_visible
    draw = ImageDraw.Draw(image)
    points = pixels.tolist()
    thickness = max(1, round(max(image.size) / 240))
    for parent, child in list_visible_bones(is_known, is_visible):
        draw.line([*points[parent], *points[child]], fill=colour, width=thickness)
    radius = thickness + 1
    for joint in np.flatnonzero(is_visible).tolist():
        x, y = points[joint]
        is_right = JOINTS[joint].startswith("right_")
        draw.ellipse([x - radius, y - radius, x + radius, y + radius], (0, 0, 0) if is_right else colour, colour)


@cache
def _load_font() -> Any:
    return ImageFont.load_default()


def _compute_grey_indices(frame: Frame, scale: float) -> np.ndarray:
    """Return (H, W) uint8 indices into the palette."""
    depth = frame.depth
    if scale != 1:
        rows, columns = (
            np.minimum((np.arange(max(round(side * scale), 1)) + 0.5) / scale, side - 1).astype(int)
            for side in depth.shape
        )
        depth = depth[rows][:, columns]
    with np.errstate(invalid="ignore", over="ignore"):
        depth_cm = depth * np.float32(frame.unit * 100)
        if depth.dtype.kind == "f":
            depth_cm[~np.isfinite(depth_cm)] = 0
    return _GREY_INDEX_BY_CM.take(np.clip(depth_cm, 0, len(_GREY_INDEX_BY_CM) - 1, out=depth_cm).astype(np.intp))
