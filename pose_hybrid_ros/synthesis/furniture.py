"""Random furniture, on the floor at the origin and facing -y. Lengths are metres.

Many kinds are hard negatives that resemble a person: chairs with coats, plants, tripods, robots and heaps.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from .rig import make_rotation
from .shapes import (
    BALL,
    BOX,
    CONE,
    CUSHION,
    CYLINDER,
    LEAF,
    ROUNDED_BOX,
    SPHERE,
    STICK,
    Mesh,
    make_segment,
    merge_meshes,
)

SEAT_HEIGHT_M = 0.45
SOFA_BACKREST_Y_M = 0.24
SOFA_WIDTH_M = 1.5


def _sample_primitive(rng: Generator) -> Mesh:
    return (BOX, BOX, CYLINDER, CONE, BALL, CUSHION)[rng.integers(6)]


def _add_wrinkles(mesh: Mesh, amplitude: float, rng: Generator) -> Mesh:
    waves = np.sin(mesh.vertices @ rng.normal(0, 12, (3, 3)) + rng.uniform(0, 7, 3))
    return mesh.transform(amplitude * (waves + rng.normal(0, 0.25, waves.shape)))


def _make_lump(centre: Any, size: Any, rng: Generator) -> Mesh:
    """Make an ellipsoid with random bulges and folds."""
    frequencies = rng.normal(0, 1, (3, 8)) * np.repeat([5, 14], 4)
    waves = np.sin(SPHERE.vertices @ frequencies + rng.uniform(0, 7, 8)) @ np.repeat([0.11, 0.04], 4)
    return SPHERE.transform(centre, size * (1 + rng.uniform(0.4, 1.3) * waves[:, None]))


def _make_legs(width: float, depth: float, height: float, rng: Generator) -> list[Mesh]:
    thickness = rng.uniform(0.02, 0.06)
    corners = [(x * width / 2, y * depth / 2) for x in (-0.9, 0.9) for y in (-0.9, 0.9)]
    return [STICK.transform((x, y, height / 2), (thickness, thickness, height)) for x, y in corners]


def _make_radial_legs(hub_height: float, radius: float, count: int, thickness: float) -> list[Mesh]:
    feet = [(radius * np.cos(angle), radius * np.sin(angle), 0.02) for angle in np.arange(count) * 2 * np.pi / count]
    return [make_segment(STICK, (0, 0, hub_height), foot, thickness) for foot in feet]


def _make_clutter(width: float, depth: float, height: float, count: int | np.integer, rng: Generator) -> list[Mesh]:
    """Make ``count`` small objects and monitors on a surface of ``width`` by ``depth`` at ``height``."""
    parts = []
    for x, y in rng.uniform(-0.45, 0.45, (count, 2)) * (width, depth):
        size = rng.uniform(0.05, 0.36, 3)
        rotation = make_rotation("z", rng.normal(0, 35))
        if rng.random() < 0.3:  # a monitor
            size = rng.uniform((0.35, 0.04, 0.27), (0.6, 0.2, 0.38))
            parts.append(BOX.transform((x, y, height + 0.12 + size[2] / 2), size, rotation))
            parts.append(STICK.transform((x, y, height + 0.08), (0.08, 0.08, 0.16)))
        else:
            parts.append(_sample_primitive(rng).transform((x, y, height + size[2] / 2), size, rotation))
    return parts


def make_chair(rng: Generator) -> list[Mesh]:
    width = rng.uniform(0.38, 0.58)
    top = rng.uniform(0.75, 1.25)
    primitive = (BOX, CUSHION, CUSHION)[rng.integers(3)]
    parts = [primitive.transform((0, 0, SEAT_HEIGHT_M - 0.04), (width, 0.46, 0.08))]
    backrest_bottom = rng.uniform(0.42, 0.68)
    recline = rng.uniform(0, 0.14)
    backrest = (primitive, primitive, BALL)[rng.integers(3)]
    backrest = backrest.transform(0, (width * rng.uniform(0.8, 1.1), rng.uniform(0.03, 0.13), top - backrest_bottom))
    curvature = rng.uniform(0, 1.5)
    backrest.vertices[:, 1] -= curvature * backrest.vertices[:, 0] ** 2 - recline * backrest.vertices[:, 2] * 2
    parts.append(backrest.transform((0, 0.27, (top + backrest_bottom) / 2)))
    parts.append(make_segment(STICK, (0, 0.22, 0.4), (0, 0.29, top - 0.1), 0.06))
    if rng.random() < 0.5:  # a swivel base
        parts += [STICK.transform((0, 0, 0.25), (0.06, 0.06, 0.35)), *_make_radial_legs(0.12, 0.32, 5, 0.045)]
    else:
        parts += _make_legs(width, 0.46, SEAT_HEIGHT_M, rng)
    if rng.random() < 0.45:  # armrests
        for x in (-width / 2 - 0.03, width / 2 + 0.03):
            parts.append(BOX.transform((x, 0.03, 0.66), (0.06, 0.35, 0.04)))
            parts.append(STICK.transform((x, 0, 0.54), (0.04, 0.04, 0.22)))
    if top > 1.05 and rng.random() < 0.4:  # a headrest
        parts.append(CUSHION.transform((0, 0.33, top + 0.1), (0.27, 0.09, 0.17)))
    if rng.random() < 0.2:  # a coat over the backrest
        parts.append(_add_wrinkles(CUSHION.transform((0, 0.31, top - 0.3), (width + 0.08, 0.18, 0.68)), 0.025, rng))
    return parts


def make_desk(rng: Generator) -> list[Mesh]:
    width = rng.uniform(0.7, 2)
    depth = rng.uniform(0.55, 0.8)
    height = rng.choice([0.45, 0.72, 0.74, 0.76, 0.95])
    parts = [BOX.transform((0, 0, height - 0.02), (width, depth, rng.uniform(0.03, 0.09)))]
    parts += _make_legs(width, depth, height, rng)
    if rng.random() < 0.35:  # a front panel
        parts.append(BOX.transform((0, -depth / 2, height * 0.6), (width, 0.03, height * 0.8)))
    return parts + _make_clutter(width, depth, height, rng.integers(6), rng)


def make_sofa(rng: Generator, seat_width: float | None = None, pillow_count: int | None = None) -> list[Mesh]:
    """Make a sofa or an armchair with a seat from y = -0.33 to the backrest at ``SOFA_BACKREST_Y_M``."""
    width = seat_width or rng.uniform(0.55, 2.1)
    top = rng.uniform(0.7, 1.05)
    primitive = (BOX, ROUNDED_BOX, ROUNDED_BOX, CUSHION)[rng.integers(4)]
    clearance = rng.uniform(0, 0.16)
    parts = [BOX.transform((0, 0.08, (0.3 + clearance) / 2), (width + 0.1, 0.76, 0.3 - clearance))]
    parts += _make_legs(width, 0.65, 0.2, rng)
    parts.append(ROUNDED_BOX.transform((0, 0.47, top / 2), (width + 0.15, 0.2, top - 0.1)))
    count = max(1, round(width / rng.uniform(0.55, 1.3)))
    recline = make_rotation("x", -rng.uniform(8, 20))
    for x in (np.arange(count) + 0.5) * width / count - width / 2:
        parts.append(primitive.transform((x, 0, SEAT_HEIGHT_M - 0.11), (1.04 * width / count, 0.68, 0.2)))
        parts.append(
            primitive.transform((x, 0.37, (top + 0.36) / 2), (1.04 * width / count, 0.22, top - 0.36), recline)
        )
    if rng.random() < 0.85:
        size = rng.uniform((0.08, 0.7, 0.4), (0.28, 0.85, 0.6))
        parts += [primitive.transform((x * (width + size[0]), 0.07, 0.1 + size[2] / 2), size) for x in (-0.5, 0.5)]
    for x in rng.uniform(-0.5, 0.5, rng.integers(5) if pillow_count is None else pillow_count):
        rotation = make_rotation("yxz", *rng.normal((0, -25, 0), 20))
        size = rng.uniform((0.33, 0.13, 0.3), (0.55, 0.22, 0.5))
        parts.append(CUSHION.transform((x * width, 0.19, 0.6), size, rotation))
    if pillow_count is None and rng.random() < 0.25:  # a blanket or clothes
        parts.append(_make_lump((rng.uniform(-0.3, 0.3) * width, 0, 0.47), rng.uniform(0.2, (0.9, 0.6, 0.4)), rng))
    return parts


def make_blob(rng: Generator) -> list[Mesh]:
    """Make an irregular shape up to the size of a person: a beanbag, a sack, a covered machine or a sculpture."""
    parts = []
    height = 0.0
    for _ in range(rng.integers(1, 4)):
        size = rng.uniform((0.2, 0.2, 0.25), (0.85, 0.7, 0.85))
        parts.append(_make_lump((*rng.normal(0, 0.1, 2), height + 0.4 * size[2]), size, rng))
        height += rng.uniform(0.1, 0.75) * size[2]
    return parts


def make_bed(rng: Generator) -> list[Mesh]:
    width = rng.uniform(0.85, 1.8)
    height = rng.uniform(0.35, 0.65)
    parts = [ROUNDED_BOX.transform((0, 0, height - 0.15), (width, 2, 0.3)), *_make_legs(width, 2, height - 0.1, rng)]
    parts.append(BOX.transform((0, 1.02, 0.5), (width, 0.06, rng.uniform(0.5, 1))))
    parts.append(CUSHION.transform((rng.uniform(-0.25, 0.25) * width, 0.75, height + 0.05), (0.65, 0.42, 0.17)))
    if rng.random() < 0.7:  # a duvet
        parts.append(_make_lump((0, -0.3, height), rng.uniform((0.7, 0.6, 0.1), (1.3, 1.5, 0.3)), rng))
    return parts


def make_table(rng: Generator) -> list[Mesh]:
    """Make a table or a stool, some with legs as thick as a person's, and some with chairs."""
    width, depth = rng.uniform(0.35, (1.6, 0.9))
    height = rng.uniform(0.65, 1.1)
    thickness = rng.uniform(0.04, 0.15)
    parts = [(BOX, BOX, CYLINDER)[rng.integers(3)].transform((0, 0, height), (width, depth, rng.uniform(0.03, 0.14)))]
    primitive = (BOX, CYLINDER, CONE)[rng.integers(3)]
    splay = rng.uniform(1, 1.3)
    for x in (-0.38 * width, 0.38 * width):
        for y in (-0.35 * depth, 0.35 * depth) if splay > 1.08 else (0.0,):
            parts.append(make_segment(primitive, (x, y, height), (splay * x, splay * y, 0), thickness))
    for side in (-1, 1):
        if width > 0.8 and rng.random() < 0.5:
            position = (rng.uniform(-0.3, 0.3) * width, side * (depth / 2 + rng.uniform(-0.1, 0.3)), 0)
            rotation = make_rotation("z", rng.normal(90 - 90 * side, 20))
            parts.append(merge_meshes(make_chair(rng)).transform(position, 1.0, rotation))
    return parts + _make_clutter(width, depth, height, rng.integers(4), rng)


def make_tripod(rng: Generator) -> list[Mesh]:
    """Make a tripod, an easel or a stepladder."""
    height = rng.uniform(0.7, 1.7)
    parts = _make_radial_legs(height, rng.uniform(0.2, 0.55), int(rng.integers(3, 5)), rng.uniform(0.03, 0.1))
    top_size = rng.uniform(0.08, 0.25, 3) if rng.random() < 0.7 else rng.uniform((0.4, 0.04, 0.4), (0.8, 0.1, 0.8))
    return [*parts, _sample_primitive(rng).transform((0, -0.05, height + 0.05), top_size)]


def make_posts(rng: Generator) -> list[Mesh]:
    """Make a row of bins, bollards, gas cylinders or pipes."""
    diameter = rng.uniform(0.08, 0.4)
    spacing = diameter + rng.uniform(0.02, 0.3)
    height = rng.uniform(0.4, 1.6)
    primitive = (CYLINDER, CONE, ROUNDED_BOX)[rng.integers(3)]
    offsets = spacing * (np.arange(rng.integers(1, 4)) - 0.5)
    return [primitive.transform((x, rng.normal(0, 0.05), height / 2), (diameter, diameter, height)) for x in offsets]


def make_wheelchair(rng: Generator) -> list[Mesh]:
    half_width = rng.uniform(0.21, 0.26)
    top = rng.uniform(0.8, 1.15)
    parts = [BOX.transform((0, 0, SEAT_HEIGHT_M - 0.03), (2 * half_width, 0.44, 0.06))]
    parts.append(ROUNDED_BOX.transform((0, 0.23, (top + 0.5) / 2), (2 * half_width, 0.06, top - 0.5)))
    is_powered = rng.random() < 0.3
    radius = 0.17 if is_powered else 0.3
    if is_powered:
        parts.append(ROUNDED_BOX.transform((0, 0.05, 0.23), (0.45, 0.55, 0.3)))
    angles = np.linspace(0, 2 * np.pi, 11)
    for x in (-half_width, half_width):
        rim = np.c_[np.full(11, 1.3 * x), 0.12 + radius * np.cos(angles), radius + radius * np.sin(angles)]
        parts += [make_segment(STICK, start, end, 0.055) for start, end in zip(rim, rim[1:])]
        parts += [make_segment(STICK, rim[index], rim[index + 5], 0.015) for index in (0, 2, 4)]
        frame = [(x, 0.38, 0.93), (x, 0.25, 0.93), (x, 0.21, 0.42), (x, -0.26, 0.42), (0.7 * x, -0.42, 0.08)]
        parts += [make_segment(STICK, start, end, 0.035) for start, end in zip(frame, frame[1:])]
        parts.append(BOX.transform((1.1 * x, 0.02, 0.67), (0.05, 0.34, 0.04)))
        parts.append(BOX.transform((1.1 * x, 0.03, 0.55), (0.015, 0.3, 0.2)))
        parts.append(BALL.transform((x, -0.27, 0.08), (0.04, 0.16, 0.16)))
        parts.append(BOX.transform((0.5 * x, -0.47, 0.05), (0.16, 0.16, 0.02)))
    return parts


def make_walker(rng: Generator) -> list[Mesh]:
    """Make a walking frame, a rollator or a trolley, with handles 0.9 m above y = 0.2."""
    parts = [BOX.transform((0, -0.14, height), (0.52, 0.03, 0.03)) for height in (rng.uniform(0.3, 0.5), 0.78)]
    for x in (-0.26, 0.26):
        frame = [(x, -0.25, 0), (x, -0.12, 0.88), (x, 0.22, 0.9), (1.1 * x, 0.3, 0)]
        parts += [make_segment(STICK, start, end, 0.035) for start, end in zip(frame, frame[1:])]
        parts += [BALL.transform((x, y, 0.08), (0.04, 0.16, 0.16)) for y in (-0.25, 0.3)]
    if rng.random() < 0.6:  # a seat, a basket or a load
        size = rng.uniform((0.4, 0.25, 0.04), (0.52, 0.7, 0.5))
        parts.append(ROUNDED_BOX.transform((0, 0.05 - size[1] / 2, 0.58), size))
    return parts


def make_cabinet(rng: Generator) -> list[Mesh]:
    width, depth, height = rng.uniform((0.3, 0.3, 0.4), (1.3, 0.7, 2.1))
    cabinet = BOX.transform((0, 0, height / 2), (width, depth, height))
    return [cabinet, *_make_clutter(width, depth, height, rng.integers(4), rng)]


def make_shelves(rng: Generator) -> list[Mesh]:
    width = rng.uniform(0.5, 1.6)
    height = rng.uniform(0.9, 2.1)
    parts = [BOX.transform((x * width, 0, height / 2), (0.03, rng.choice([0.04, 0.35]), height)) for x in (-0.5, 0.5)]
    for shelf_height in np.arange(0.1, height, rng.uniform(0.3, 0.5)):
        parts.append(BOX.transform((0, 0, shelf_height), (width, 0.35, 0.03)))
        parts += _make_clutter(width, 0.2, shelf_height, rng.integers(3), rng)
    return parts


def make_panel(rng: Generator) -> list[Mesh]:
    """Make a door, a partition, a board on legs or a pillar."""
    width = rng.uniform(0.25, 1.4)
    top = rng.uniform(1.1, 2.6)
    bottom = rng.choice([0, 0, 0.8])
    depth = rng.choice([0.04, 0.04, 0.35])
    panel = (BOX, BOX, CYLINDER)[rng.integers(3)].transform((0, 0, (top + bottom) / 2), (width, depth, top - bottom))
    return [panel, *_make_legs(width, 0.2, bottom + 0.01, rng)]


def make_curtain(rng: Generator) -> list[Mesh]:
    height = rng.uniform(1.8, 2.6)
    spacing = rng.uniform(0.08, 0.25)
    folds = np.arange(-rng.uniform(0.1, 0.7), 0.3, spacing)
    return [CYLINDER.transform((x, rng.normal(0, 0.03), height / 2), (spacing * 1.3, spacing, height)) for x in folds]


def make_plant(rng: Generator) -> list[Mesh]:
    height = rng.uniform(0.6, 2)
    radius = rng.uniform(0.1, 0.28)
    leaf_width = rng.uniform(0.1, 0.35) * 0.6
    parts = [CYLINDER.transform((0, 0, 0.17), (0.33, 0.33, 0.34))]
    parts.append(STICK.transform((0, 0, height / 2), (0.04, 0.04, height)))
    for start in rng.normal((0, 0, 0.72 * height), (radius, radius, 0.18 * height), (rng.integers(15, 60), 3)):
        parts.append(make_segment(LEAF, start, start + rng.normal(0, leaf_width, 3), leaf_width, 0.03))
    return parts


def make_stand(rng: Generator) -> list[Mesh]:
    """Make a lamp, a fan or a coat stand."""
    height = rng.uniform(0.9, 1.9)
    parts = [STICK.transform((0, 0, height * 0.6), (0.05, 0.05, height * 0.8))]
    parts += _make_radial_legs(height * rng.uniform(0.2, 0.8), rng.uniform(0.2, 0.5), 3, rng.uniform(0.03, 0.06))
    if rng.random() < 0.55:
        return [*parts, _sample_primitive(rng).transform((0, 0, height), rng.uniform(0.12, 0.42, 3))]
    for x, y in rng.normal(0, 0.11, (rng.integers(1, 4), 2)):
        size = rng.uniform((0.25, 0.12, 0.6), (0.55, 0.3, 1.15))
        primitive = (CUSHION, BALL)[rng.integers(2)]
        coat = primitive.transform((x, y, height - size[2] / 2), size, make_rotation("z", rng.uniform(0, 180)))
        parts.append(_add_wrinkles(coat, 0.03, rng))
    return parts


def make_robot(rng: Generator) -> list[Mesh]:
    """Make a column of primitives, with or without an articulated arm."""
    parts = []
    height = 0.0
    for _ in range(rng.integers(1, 6)):
        size = rng.uniform(0.08, 0.55) * rng.uniform(0.8, 1.2, 3)
        size[2] = rng.uniform(0.15, 0.55)
        parts.append(_sample_primitive(rng).transform((*rng.normal(0, 0.025, 2), height + size[2] / 2), size))
        height += size[2] * 0.93
    joint = np.array([0, 0, height])
    thickness = rng.uniform(0.07, 0.2)
    for link in rng.normal((0, 0, 0.12), 0.23, (rng.choice([0, 0, 2, 3, 4]), 3)):
        parts += [make_segment(CYLINDER, joint, joint + link, thickness), BALL.transform(joint, thickness * 1.35)]
        joint = joint + link
        thickness *= 0.85
    return parts


def make_heap(rng: Generator) -> list[Mesh]:
    """Make a heap of bags, laundry, boxes or toys."""
    centres = np.abs(rng.normal(0, (0.3, 0.2, rng.uniform(0.15, 0.6)), (rng.integers(1, 8), 3))) - (0.2, 0.15, -0.1)
    parts = []
    for centre in centres:
        primitive = _sample_primitive(rng)
        parts.append(
            primitive.transform(centre, rng.uniform(0.15, 0.6, 3), make_rotation("xyz", *rng.normal(0, 30, 3)))
        )
    return [_add_wrinkles(part, rng.uniform(0, 0.04), rng) for part in parts]


def make_stairs(rng: Generator) -> list[Mesh]:
    width = rng.uniform(0.4, 1.1)
    degrees_per_step = rng.choice([0, 22])
    tread_depth = rng.choice([0.08, 0.26])
    parts = []
    for step in range(rng.integers(4, 13)):
        rotation = make_rotation("z", degrees_per_step * step)
        x, y = (width / 2, 0) if degrees_per_step else (0, tread_depth * (step - 4))
        centre = rotation @ (x, y, 0.19 * step + 0.15)
        parts.append(BOX.transform(centre, (width, tread_depth, rng.choice([0.05, 0.19])), rotation))
        parts.append(STICK.transform(centre + rotation @ (width / 2, 0, 0.45), (0.03, 0.03, 0.9)))
    return parts


def make_litter(rng: Generator) -> list[Mesh]:
    """Make screens, bags, papers and cables, to be added at the position of another item."""
    height = rng.choice([0.45, 0.74, 0.74, 0.74, 1.0])
    cable_ends = rng.normal((0, 0, height), 0.16, (rng.integers(3), 2, 3))
    cables = [make_segment(STICK, start, end, rng.uniform(0.02, 0.1)) for start, end in cable_ends]
    objects = _make_clutter(1.0, 0.6, height, rng.integers(1, 6), rng)
    return [_add_wrinkles(part, 0.012, rng) for part in objects] + cables


# For each kind of furniture, its generator and its fraction of all furniture.
_KINDS: dict[str, tuple[Callable[[Generator], list[Mesh]], float]] = {
    "chair": (make_chair, 0.19),
    "desk": (make_desk, 0.12),
    "table": (make_table, 0.06),
    "sofa": (make_sofa, 0.07),
    "bed": (make_bed, 0.015),
    "cabinet": (make_cabinet, 0.07),
    "shelves": (make_shelves, 0.05),
    "panel": (make_panel, 0.05),
    "curtain": (make_curtain, 0.02),
    "plant": (make_plant, 0.05),
    "stand": (make_stand, 0.06),
    "tripod": (make_tripod, 0.025),
    "posts": (make_posts, 0.025),
    "robot": (make_robot, 0.06),
    "heap": (make_heap, 0.05),
    "blob": (make_blob, 0.04),
    "stairs": (make_stairs, 0.015),
    "wheelchair": (make_wheelchair, 0.018),
    "walker": (make_walker, 0.012),
}


class FurnitureItem(NamedTuple):
    mesh: Mesh
    bounds: tuple[float, ...]  #: the minimum x and y, then the maximum x, y and z, in metres

    @classmethod
    def from_parts(cls, parts: list[Mesh]) -> FurnitureItem:
        mesh = merge_meshes(parts)
        return cls(mesh, (*mesh.vertices.min(axis=0)[:2].tolist(), *mesh.vertices.max(axis=0).tolist()))


def make_furniture(count: int, rng: Generator) -> dict[str, list[FurnitureItem]]:
    """Return about ``count`` items by kind, and all of them under "any".

    Not in "any" are "litter", which lies on other items, and "occupied_sofa", whose seat is ``SOFA_WIDTH_M`` wide.
    """
    items = {
        kind: [FurnitureItem.from_parts(make_parts(rng)) for _ in range(1 + int(count * fraction))]
        for kind, (make_parts, fraction) in _KINDS.items()
    }
    items["any"] = [item for kind_items in items.values() for item in kind_items]
    items["litter"] = [FurnitureItem.from_parts(make_litter(rng)) for _ in range(1 + count // 4)]
    sofas = (make_sofa(rng, SOFA_WIDTH_M, int(rng.integers(3))) for _ in range(1 + count // 15))
    items["occupied_sofa"] = [FurnitureItem.from_parts(parts) for parts in sofas]
    return items
