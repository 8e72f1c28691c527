"""Hair, loose garments, carried objects and blankets, in the frame of a posed body."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from ..core.skeleton import ANKLE, HAND, HEAD, HIP, KNEE, NECK, PELVIS, SHOULDER
from . import rig
from .posed_bodies import CARRIED, HAIR, LOWER_GARMENT, UPPER_GARMENT, Accessory, PosedBody
from .render import drape_height_field
from .shapes import BALL, BOX, CONE, CUSHION, CYLINDER, STICK, TUBE, Mesh, make_grid_faces, make_segment

_BLANKET_GRID_SHAPE = (26, 20)
_BLANKET_FACES = make_grid_faces(*_BLANKET_GRID_SHAPE)
_BLANKET_GRID = np.indices(_BLANKET_GRID_SHAPE).reshape(2, -1).T


def add_outfit(person: PosedBody, rng: Generator, can_wear_backpack: bool = True) -> None:
    """Add random hair, garments and hand-held objects. The draws from ``rng`` do not depend on the pose."""
    joints, scale = person.joints, person.scale
    head, chest = person.pose[rig.SKULL], person.pose[rig.CHEST]
    uniform = rng.uniform
    add = person.accessories.append
    probabilities = (0.25, 0.05, 0.07, 0.08, 0.08, 0.16, 0.06, 0.12)
    has_hair, has_hat, has_hood, has_skirt, has_coat, has_loose_top, has_backpack, has_object = (
        rng.random(len(probabilities)) < probabilities
    ).tolist()
    if has_hair:
        length = uniform(0.2, 0.45) * scale
        centre = joints[HEAD] + head @ (0, 0.05, 0.115 - length / 2)
        add(Accessory(BALL.transform(centre, (uniform(0.18, 0.27), uniform(0.16, 0.22), length), head), HAIR))
    if has_hat:
        size = np.array([uniform(0.2, 0.32), uniform(0.24, 0.34), 0.1])
        add(Accessory(CONE.transform(joints[HEAD] + head @ (0, -0.02, 0.09), size, head), HAIR))
    if has_hood:
        centre = joints[NECK] + chest @ (0, uniform(0.02, 0.09), 0.01)
        add(Accessory(BALL.transform(centre, uniform((0.2, 0.18, 0.1), (0.3, 0.26, 0.2)), chest), UPPER_GARMENT))
    if has_skirt or has_coat:
        length = uniform(0.4, 1.7)  # in leg segments from the hip
        hips, knees, ankles = joints[HIP : HIP + 2], joints[KNEE : KNEE + 2], joints[ANKLE : ANKLE + 2]
        hems = hips + min(length, 1) * (knees - hips) + max(length - 1, 0) * (ankles - knees)
        waist = joints[PELVIS] + (0.7 if has_coat else 0.25) * (joints[NECK] - joints[PELVIS])
        width = uniform(0.28, 0.38) * scale
        region = UPPER_GARMENT if has_coat else LOWER_GARMENT
        for hem, hip, knee in zip(hems, hips, knees):
            is_thigh_raised = knee[2] > hip[2] - 0.25 * scale
            if is_thigh_raised:  # the cloth lies on the thigh
                add(Accessory(make_segment(CONE, hip, knee, 0.8 * width), region))
            else:
                add(Accessory(make_segment(CONE, hem, 0.55 * waist + 0.45 * hip, width), region))
    if has_loose_top:  # or a large abdomen
        centre = joints[PELVIS] + uniform(0.3, 0.45) * (joints[NECK] - joints[PELVIS])
        spine = person.pose[rig.CHEST - 1]
        size = uniform((0.34, 0.25, 0.5), (0.45, 0.36, 0.66)) * scale
        solid = BALL if rng.random() < 0.5 else TUBE
        add(Accessory(solid.transform(centre + spine @ (0, -0.025, 0), size, spine), UPPER_GARMENT))
    if has_backpack and can_wear_backpack:
        centre = (joints[SHOULDER] + joints[SHOULDER + 1]) / 2 + chest @ (0, 0.19 * scale, -0.2 * scale)
        size = uniform((0.26, 0.12, 0.3), (0.36, 0.26, 0.5)) * scale
        add(Accessory(CUSHION.transform(centre, size, chest), CARRIED))
    if has_object:
        add(Accessory(_make_hand_held_object(joints[HAND + rng.integers(2)], chest, rng), CARRIED))


def _make_hand_held_object(hand: np.ndarray, chest: np.ndarray, rng: Generator) -> Mesh:
    kind = rng.integers(5)
    if kind == 0:  # a tool or a racket
        return make_segment(STICK, hand, hand + rng.normal(0, 0.3, 3), 0.035)
    if kind == 1:  # a bag
        return CUSHION.transform(hand - (0, 0, 0.2), rng.uniform((0.1, 0.2, 0.25), (0.2, 0.4, 0.4)), chest)
    if kind == 2:  # a book or a tablet
        rotation = chest @ rig.make_rotation("xz", *rng.normal(0, 35, 2))
        return BOX.transform(hand + rng.normal(0, 0.04, 3), rng.uniform((0.14, 0.01, 0.2), (0.3, 0.04, 0.3)), rotation)
    return BOX.transform(hand + rng.normal(0, 0.03, 3), rng.uniform(0.04, 0.16, 3), chest)


def add_carried_object(person: PosedBody, rng: Generator) -> None:
    """Add a box, a board, a tray, a laptop or a soft object between the hands."""
    chest = person.pose[rig.CHEST]
    left_hand, right_hand = person.joints[HAND : HAND + 2]
    centre = (left_hand + right_hand) / 2
    width = max(float(np.linalg.norm(left_hand - right_hand)) - 0.03, 0.2)
    uniform = rng.uniform
    kind = rng.random()
    if kind < 0.4:  # a box
        size = (width * uniform(1, 1.25), uniform(0.2, 0.4), uniform(0.15, 0.55))
        meshes = [BOX.transform(centre + chest @ (0, -0.04, size[2] * uniform(0, 0.45)), size, chest)]
    elif kind < 0.65:  # a book, a newspaper or a board
        size = (width * uniform(0.9, 1.4), 0.025, uniform(0.2, 0.35) if rng.random() < 0.6 else uniform(0.35, 0.75))
        rotation = chest @ rig.make_rotation("x", uniform(0, 45) if size[2] < 0.35 else uniform(-5, 12))
        meshes = [BOX.transform(centre + rotation @ (0, -0.03, size[2] * uniform(0, 0.35)), size, rotation)]
    elif kind < 0.87:  # a tray with a cup, or a laptop
        meshes = [BOX.transform(centre + chest @ (0, -0.04, 0.02), (width + 0.04, 0.28, 0.025), chest)]
        if rng.random() < 0.5:
            meshes.append(BOX.transform(centre + chest @ (0, -0.19, 0.13), (width, 0.015, 0.23), chest))
        else:
            meshes.append(CYLINDER.transform(centre + (0, -0.05, 0.1), uniform(0.07, 0.2, 3), chest))
    else:  # a cushion, a ball or laundry
        solid = CUSHION if rng.random() < 0.6 else BALL
        meshes = [solid.transform(centre + (0, 0, 0.05), (width + 0.05, uniform(0.15, 0.3), uniform(0.25, 0.5)), chest)]
    person.accessories.extend(Accessory(mesh, CARRIED) for mesh in meshes)


def add_blanket(person: PosedBody, rng: Generator) -> None:
    """Drape a blanket over a person whose feet point to -y, from the feet to between the pelvis and the neck."""
    joints, vertices = person.joints, person.mesh.vertices
    legs = joints[HIP : ANKLE + 2]
    top_y = rng.uniform(0, 0.95) * joints[NECK, 1]
    lower = np.array([legs[:, 0].min() - rng.uniform(0.2, 0.4), legs[:, 1].min() - rng.uniform(-0.15, 0.3)])
    upper = np.array([legs[:, 0].max() + rng.uniform(0.2, 0.4), max(top_y, lower[1] + 0.3)])
    cell_size = (upper - lower) / (np.array(_BLANKET_GRID_SHAPE) - 1)
    heights = np.zeros(_BLANKET_GRID_SHAPE)
    points = np.c_[(vertices[:, :2] - lower) / cell_size, vertices[:, 2]]
    points = points[vertices[:, 2] < legs[:, 2].max() + 0.2]  # raised arms stay outside
    drape_height_field(heights, points, rng.uniform(0.04, 0.12))
    heights[1:-1] = (heights[:-2] + heights[1:-1] + heights[2:]) / 3
    heights[:, 1:-1] = (heights[:, :-2] + heights[:, 1:-1] + heights[:, 2:]) / 3
    heights += rng.uniform(0.025, 0.06)
    heights[[0, -1]] = -0.03
    heights[:, 0] = -0.03
    positions = lower + _BLANKET_GRID * cell_size
    folds = 0.006 * np.sin(positions @ rng.normal(0, 14, (2, 4)) + rng.uniform(0, 7, 4)).sum(axis=1)
    mesh = Mesh(np.c_[positions, heights.ravel() + folds].astype(np.float32), _BLANKET_FACES)
    person.accessories.append(Accessory(mesh, LOWER_GARMENT))
