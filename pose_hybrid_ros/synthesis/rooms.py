"""Walls, a ceiling and furniture around the people of a scene."""

from __future__ import annotations

import math

import numpy as np
from numpy.random import Generator

from ..core.skeleton import PELVIS
from .assets import SynthesisAssets
from .scene import Camera, Scene, make_transform
from .shapes import BOX

_OCCLUSION_PROBABILITY = 0.13  # that an item 1 m tall is kept where it hides a person
_MIN_STANDING_PELVIS_M = 0.6
_CLEARANCE_M = 0.2  # between an item's bounds and an occupied position


def is_overhead(camera: Camera) -> bool:
    return bool(camera.pose[2, 2] < -0.75)


def furnish_room(
    scene: Scene,
    assets: SynthesisAssets,
    camera: Camera,
    occupied: np.ndarray,
    rng: Generator,
    is_cluttered: bool = False,
) -> None:
    """Add walls around the origin and the (N, 2) ``occupied`` floor positions, and furniture that avoids them."""
    free_depth = rng.uniform(0.5, 4) + (2 if is_cluttered else 0)
    enclosed = np.concatenate([np.zeros((1, 2)), occupied if len(occupied) else [(0, free_depth)]])
    room_angle = rng.normal(0, 0.15) if rng.random() < 0.4 else rng.uniform(0, np.pi / 2)
    wall_angles = room_angle + np.arange(4) * np.pi / 2
    normals = np.array([np.cos(wall_angles), np.sin(wall_angles)]).T
    gaps = np.where(rng.random(4) < 0.25, rng.uniform(0.17, 0.45, 4), rng.uniform(0.5, 4.5, 4))
    wall_distances = (enclosed @ normals.T).max(0) + gaps
    ceiling_height = max(rng.uniform(2.4, 3.5), camera.pose[2, 3] + 0.1)
    walls = np.column_stack([normals, np.zeros(4), wall_distances])
    scene.planes = np.concatenate([scene.planes, walls, [(0, 0, 1, ceiling_height)]])
    _add_wall_fixtures(scene, wall_angles, wall_distances, rng)

    count = int(rng.integers(2, 24)) if rng.random() < 0.85 else 40
    min_range = 0.6
    if is_cluttered:  # nothing is so near that it hides the rest
        count = int(rng.integers(15, 40))
        min_range = rng.uniform(1.3, 3)
    ranges = min_range + (7 - min_range) * rng.random(count) ** 1.3
    bearings = rng.uniform(-0.75, 0.75, count)
    if is_overhead(camera):
        ranges /= 2.5
        bearings *= 4
    positions = np.array([ranges * np.sin(bearings), ranges * np.cos(bearings)]).T
    positions -= np.maximum(positions @ normals.T - wall_distances + 0.25, 0) @ normals  # back to the wall
    aligned_headings = wall_angles[rng.integers(4, size=count)]
    headings = np.where(rng.random(count) < 0.5, rng.uniform(0, 2 * np.pi, count), aligned_headings)
    is_office_item = rng.random(count) < (0.35 if is_cluttered else 0)
    kinds = np.where(is_office_item, np.where(rng.random(count) < 0.5, "desk", "chair"), "any").tolist()
    items = [assets.sample_furniture(kind, rng) for kind in kinds]

    min_x, min_y, max_x, max_y, heights = np.array([item.bounds for item in items]).T
    offset_x, offset_y = (enclosed[:, None] - positions).transpose(2, 0, 1)
    local_x = offset_x * np.cos(headings) + offset_y * np.sin(headings)
    local_y = offset_y * np.cos(headings) - offset_x * np.sin(headings)
    gaps = np.maximum(np.maximum(min_x - local_x, local_x - max_x), np.maximum(min_y - local_y, local_y - max_y))
    clearances = gaps.min(axis=0)
    occupied_ranges = np.hypot(occupied[:, :1], occupied[:, 1:])
    cross_products = np.abs(occupied[:, :1] * positions[:, 1] - occupied[:, 1:] * positions[:, 0])
    is_in_front = occupied_ranges > np.hypot(positions[:, 0], positions[:, 1])
    is_occluding = (is_in_front & (cross_products < (max_x + 0.25) * occupied_ranges)).any(axis=0)
    is_kept = (clearances > _CLEARANCE_M) & (~is_occluding | (rng.random(count) < _OCCLUSION_PROBABILITY / heights))

    for index in np.flatnonzero(is_kept).tolist():
        transform = make_transform((*positions[index].tolist(), 0), headings[index])
        scene.furniture.append((items[index].mesh, transform))
        for _ in range(rng.integers(3) if is_cluttered and clearances[index] > 0.5 else 0):
            scene.furniture.append((assets.sample_furniture("litter", rng).mesh, transform))
            if rng.random() < 0.4:
                scene.darken_last_furniture(rng)


def add_wall_behind_person(scene: Scene, rng: Generator) -> None:
    """Add a wall, door or cabinet that one of the standing people leans on, so that only their relief shows."""
    standing = [transform for body, transform in scene.people if body.joints[PELVIS, 2] > _MIN_STANDING_PELVIS_M]
    if not standing:
        return
    x, y = standing[rng.integers(len(standing))][:2, 3]
    thickness = 0.3
    size = (thickness, rng.uniform(0.9, 3.5), rng.uniform(1.9, 2.6))
    centre = (rng.uniform(0.07, 0.2) + thickness / 2, rng.uniform(-0.25, 0.25) * size[1], size[2] / 2)
    heading = math.atan2(y, x) + rng.normal(0, 0.25)
    scene.furniture.append((BOX.transform(centre, size), make_transform((x, y, 0), heading)))


def _add_wall_fixtures(scene: Scene, wall_angles: np.ndarray, wall_distances: np.ndarray, rng: Generator) -> None:
    """Add pictures, screens, windows, radiators and wall cabinets."""
    for angle, distance in zip(wall_angles.tolist(), wall_distances.tolist()):
        if math.sin(angle) < -0.3:  # behind the camera
            continue
        for lateral, height, width, vertical_size, thickness, darkness in rng.random((rng.integers(3), 6)).tolist():
            centre = (distance, (2 * lateral - 1) * 2.5 + 2 * math.cos(angle), 0.4 + 1.8 * height)
            size = (0.04 + 0.28 * thickness**2, 0.25 + 1.3 * width, 0.2 + 1.2 * vertical_size)
            scene.furniture.append((BOX.transform(centre, size), make_transform((0, 0, 0), angle)))
            if darkness < 0.2:
                scene.darken_last_furniture(rng)
