"""Placement of people in a camera's view, alone or in contact, with the furniture that supports them."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from ..core.skeleton import ANKLE, ELBOW, HAND, HEAD, HIP, KNEE, N_JOINTS, NECK, PELVIS, SHOULDER
from . import rig
from .accessories import add_blanket
from .assets import SynthesisAssets
from .furniture import SEAT_HEIGHT_M, SOFA_BACKREST_Y_M, SOFA_WIDTH_M
from .person_sampler import sample_key, sample_person
from .posed_bodies import PosedBody
from .rooms import is_overhead
from .scene import MAX_PEOPLE, Camera, Scene, make_transform
from .shapes import BOX, CUSHION, CYLINDER, ROUNDED_BOX, Mesh

_CANDIDATE_COUNT = 32
_MAX_IMAGE_OFFSETS = (0.3, 0.42, 0.52)  # of a person's anchor joint from the centre; 0.5 is the image's edge
_LOW_CAMERA_HEIGHT_M = 0.6
_PELVIS_ABOVE_SEAT_M = 0.09
_EXTRA_CHILD_PROBABILITY = 0.03  # in addition to the children among the bodies
# The probability that a person is placed by this joint being in view; the rest may be outside the image.
_ANCHOR_JOINTS = {NECK: 0.74, HEAD: 0.08, PELVIS: 0.12, KNEE: 0.06}
_LOW_CAMERA_ANCHOR_JOINTS = {NECK: 0.25, PELVIS: 0.3, KNEE: 0.45}
_DESK_PROBABILITIES = {"standing": 0.1, "bent": 0.2}

# Collision spheres: two joints, the fraction of the way from the first to the second, and the radius in metres.
_SPHERES = [(HEAD, HEAD, 0.0, 0.1), *((NECK, PELVIS, fraction, 0.115) for fraction in (0.25, 0.5, 0.75, 1.0))]
for _side in (0, 1):
    _SPHERES += [(SHOULDER + _side, ELBOW + _side, fraction, 0.045) for fraction in (0.0, 0.5)]
    _SPHERES += [(HIP + _side, KNEE + _side, fraction, 0.075) for fraction in (0.0, 0.35, 0.7)]
    _SPHERES += [(KNEE + _side, ANKLE + _side, fraction, 0.06) for fraction in (0.0, 0.5, 1.0)]
_JOINT_WEIGHTS = np.eye(N_JOINTS)
_SPHERE_WEIGHTS = np.array([(1 - t) * _JOINT_WEIGHTS[start] + t * _JOINT_WEIGHTS[end] for start, end, t, _ in _SPHERES])
_SPHERE_RADII = np.array([radius for *_, radius in _SPHERES])
_SQUARED_CONTACT_DISTANCES = (_SPHERE_RADII[:, None] + _SPHERE_RADII) ** 2


@dataclass
class Group:
    """People and their furniture in a local frame. The first person is the one who is placed in view."""

    people: list[tuple[PosedBody, np.ndarray]]
    furniture: list[tuple[Mesh, np.ndarray]] = field(default_factory=list)
    #: floor positions of the furniture, which walls and other furniture must avoid
    footprint: list[tuple[float, float]] = field(default_factory=list)


def _compute_spheres(person: PosedBody, transform: np.ndarray) -> np.ndarray:
    return _SPHERE_WEIGHTS @ person.joints @ transform[:3, :3].T + transform[:3, 3]


def _compute_separation(fixed: np.ndarray, moving: np.ndarray, direction: np.ndarray) -> float:
    """Return the distance along the unit ``direction`` after which the spheres ``moving`` are clear of ``fixed``."""
    offsets = fixed[:, None] - moving
    axial = offsets @ direction
    squared_overlaps = _SQUARED_CONTACT_DISTANCES - (offsets * offsets).sum(axis=2) + axial * axial
    is_hit = squared_overlaps > 0
    return float((axial[is_hit] + np.sqrt(squared_overlaps[is_hit])).max(initial=0.2))


def _is_colliding(first: np.ndarray, second: np.ndarray) -> bool:
    offsets = first[:, None] - second
    return bool(((offsets * offsets).sum(axis=2) < 0.8 * _SQUARED_CONTACT_DISTANCES).any())


def make_single_group(assets: SynthesisAssets, posture: str, rng: Generator) -> Group:
    """Make one person in ``posture``, with any seat, bed, desk or walker."""
    is_child = rng.random() < _EXTRA_CHILD_PROBABILITY
    if posture == "reclining" or (posture == "seated" and rng.random() < 0.12):
        return make_sofa_group(assets, [posture], rng)
    if posture == "seated":
        return make_seated_group(assets, rng)
    if posture == "lying":
        return _make_lying_group(assets, rng, is_child)

    has_walker = posture in ("standing", "stepping") and rng.random() < 0.035
    person = sample_person(assets, posture, rng, "pushing" if has_walker else None, is_child)
    group = Group([(person, np.eye(4))])
    pelvis_height = float(person.joints[PELVIS, 2])
    if has_walker:
        _, hand_y, hand_height = person.joints[HAND : HAND + 2].mean(axis=0).tolist()
        transform = make_transform((0, hand_y - 0.15, 0), 0) @ np.diag([1, 1, (hand_height - 0.03) / 0.9, 1])
        group.furniture.append((assets.sample_furniture("walker", rng).mesh, transform))
    elif rng.random() < _DESK_PROBABILITIES.get(posture, 0):
        _add_desk(group, assets, rng)
    elif posture == "athletic" and _is_sitting(person) and rng.random() < 0.7:
        height = pelvis_height - _PELVIS_ABOVE_SEAT_M
        stool = (BOX, CYLINDER)[rng.integers(2)].transform((0, 0.05, height / 2), (0.4, 0.36, height))
        group.furniture.append((stool, np.eye(4)))
    elif posture in ("athletic", "kicking", "stepping") and rng.random() < 0.08:  # in the air
        group.people[0][1][2, 3] = rng.uniform(0.03, 0.3)
    return group


def _is_sitting(person: PosedBody) -> bool:
    thigh_cosine = person.pose[[rig.THIGH, rig.THIGH + rig.RIGHT], 2, 2].max()
    return bool(0.35 < person.joints[PELVIS, 2] < 0.7 and thigh_cosine < 0.45 and person.pose[rig.CHEST, 2, 2] > 0.6)


def _add_desk(group: Group, assets: SynthesisAssets, rng: Generator) -> None:
    position = (rng.normal(0, 0.25), -rng.uniform(0.55, 0.8), 0)
    group.furniture.append((assets.sample_furniture("desk", rng).mesh, make_transform(position, rng.normal(0, 0.1))))


def make_seated_group(assets: SynthesisAssets, rng: Generator, desk_probability: float = 0.5) -> Group:
    """Make one person on a chair or in a wheelchair."""
    has_desk = rng.random() < desk_probability
    person = sample_person(assets, "seated", rng, "desk" if has_desk and rng.random() < 0.5 else None)
    is_wheelchair = rng.random() < (0.04 if has_desk else 0.2)
    seat_height = float(person.joints[PELVIS, 2]) - _PELVIS_ABOVE_SEAT_M
    elevation = max(rng.uniform(0.36, 0.45) - seat_height, 0.05 if is_wheelchair else 0)
    group = Group([(person, make_transform((0, 0, elevation), 0))], footprint=[(0, 0.2)])
    heading = 0.0 if is_wheelchair else rng.normal(0, 0.2)
    transform = make_transform((0, rng.uniform(-0.09, 0.04), 0), heading)
    transform[2, 2] = (seat_height + elevation) / SEAT_HEIGHT_M
    group.furniture.append((assets.sample_furniture("wheelchair" if is_wheelchair else "chair", rng).mesh, transform))
    if has_desk:
        _add_desk(group, assets, rng)
    return group


def _add_sofa(
    group: Group, assets: SynthesisAssets, x_range: tuple[float, float], height: float, rng: Generator
) -> None:
    """Add a sofa whose seat spans ``x_range`` at ``height`` metres, and sometimes a coffee table."""
    transform = make_transform((sum(x_range) / 2, 0, 0), 0)
    transform[0, 0] = (x_range[1] - x_range[0]) / SOFA_WIDTH_M
    transform[2, 2] = height / SEAT_HEIGHT_M
    group.furniture.append((assets.sample_furniture("occupied_sofa", rng).mesh, transform))
    group.footprint += [(x, y) for x in x_range for y in (-0.2, 0.4)]
    if rng.random() < 0.3:
        table_transform = make_transform((rng.uniform(*x_range), -rng.uniform(1.1, 1.6), 0), rng.normal(0, 0.1))
        table_transform[2, 2] = rng.uniform(0.5, 0.65)
        group.furniture.append((assets.sample_furniture("desk", rng).mesh, table_transform))


def make_sofa_group(assets: SynthesisAssets, postures: list[str], rng: Generator) -> Group:
    """Make people who sit side by side on a sofa, sunk into its cushions, and often touching."""
    group = Group([])
    people = [sample_person(assets, posture, rng, is_child=rng.random() < 0.06) for posture in postures]
    max_pelvis_height = max(float(person.joints[PELVIS, 2]) for person in people)
    seat_height = min(max(rng.uniform(0.38, 0.46), max_pelvis_height - 0.12), 0.52)
    previous_spheres = None
    x = 0.0
    for person in people:
        y = SOFA_BACKREST_Y_M - rng.uniform(0.03, 0.12) - max(0.9 * float(person.joints[NECK, 1]) - 0.1, 0)
        if person.joints[NECK, 1] < -0.1:  # a person who leans forwards sits near the front
            y -= rng.uniform(0, 0.25)
        elevation = max(seat_height + rng.uniform(0.02, 0.09) - float(person.joints[PELVIS, 2]), -0.04)
        knee_y = float(person.joints[KNEE : KNEE + 2, 1].max())
        transform = make_transform((x, min(y, -0.3 - knee_y), elevation), rng.normal(0, 0.2))
        if previous_spheres is not None:
            x += _compute_separation(previous_spheres, _compute_spheres(person, transform), np.array([1.0, 0, 0]))
            x += rng.uniform(-0.02, 0.04) if rng.random() < 0.65 else rng.uniform(0.05, 0.4)
            transform[0, 3] = x
        previous_spheres = _compute_spheres(person, transform)
        group.people.append((person, transform))
        foot_x, foot_y, foot_height = previous_spheres[-1].tolist()
        if foot_height > 0.33 and foot_y < -0.65 and person.joints[ANKLE, 2] + elevation > 0.33:
            height = foot_height - 0.06
            footstool = ROUNDED_BOX.transform((foot_x, foot_y, height / 2), (rng.uniform(0.5, 1), 0.5, height))
            group.furniture.append((footstool, np.eye(4)))
    left_margin, right_margin = (0.3 + 0.9 * rng.random(2) ** 2 / len(people)).tolist()
    _add_sofa(group, assets, (-left_margin, x + right_margin), seat_height, rng)
    group.people.insert(0, group.people.pop(len(people) // 2))
    return group


def _make_lying_group(assets: SynthesisAssets, rng: Generator, is_child: bool, surface: str | None = None) -> Group:
    person = sample_person(assets, "lying", rng, is_child=is_child)
    surface = surface or sample_key({"floor": 0.45, "bed": 0.27, "sofa": 0.28}, rng)
    if rng.random() < (0.06 if surface == "floor" else 0.3):
        add_blanket(person, rng)
    height = 0.0 if surface == "floor" else rng.uniform(0.36, 0.48 if surface == "sofa" else 0.7)
    sunk_depth = 0.0 if surface == "floor" else rng.uniform(0.01, 0.06)
    transform = make_transform((0, 0, height - sunk_depth), 0)
    group = Group([(person, transform)])
    if surface == "sofa":
        transform[:] = make_transform((0, -0.06, height - sunk_depth), math.pi * (rng.integers(2) - 0.5))
        _add_sofa(group, assets, (-rng.uniform(0.8, 1.1), rng.uniform(0.8, 1.1)), height, rng)
    elif surface == "bed":
        width = rng.uniform(0.8, 1.8)
        centre = (rng.uniform(-0.5, 0.5) * (width - 0.7), 0, height / 2)
        group.furniture.append(
            ((BOX, ROUNDED_BOX)[rng.integers(2)].transform(centre, (width, 2.15, height)), np.eye(4))
        )
    head_x, head_y, head_height = person.joints[HEAD].tolist()
    if surface != "floor" and rng.random() < 0.7:
        pillow = CUSHION.transform((head_x, head_y + 0.04, head_height / 2 - 0.04), (0.55, 0.4, head_height + 0.02))
        group.furniture.append((pillow, transform))
    return group


def make_contact_group(assets: SynthesisAssets, count: int, arrangement: str, rng: Generator) -> Group:
    """Make ``count`` people in a "row", a "queue" or a "cluster", or an adult with a "child" in front."""
    postures = {"standing": 0.55, "moving": 0.35, "stepping": 0.1}
    if arrangement == "cluster":
        postures |= {"bent": 0.1, "crouched": 0.1, "on_floor": 0.12, "kneeling": 0.05}
    elif arrangement == "row" and rng.random() < 0.2:
        postures = {"on_floor": 0.8, "kneeling": 0.1, "crouched": 0.1}
    group = Group([])
    spheres: list[np.ndarray] = []
    for index in range(count):
        is_child = (arrangement == "child" and index > 0) or rng.random() < _EXTRA_CHILD_PROBABILITY
        person = sample_person(assets, sample_key(postures, rng), rng, is_child=is_child)
        heading = rng.uniform(-math.pi, math.pi) if arrangement == "cluster" else rng.normal(0, 0.3)
        transform = make_transform((0, 0, 0), heading)
        if group.people:
            mean_angle, deviation = {"row": (0, 0.25), "queue": (math.pi / 2, 0.3), "child": (-math.pi / 2, 0.45)}.get(
                arrangement, (0, 10)
            )
            angle = rng.normal(mean_angle, deviation)
            direction = np.array([math.cos(angle), math.sin(angle), 0])
            transform[:3, 3] = group.people[0 if arrangement == "child" else -1][1][:3, 3]
            moving = _compute_spheres(person, transform)
            separation = max(_compute_separation(fixed, moving, direction) for fixed in spheres)
            gap = rng.uniform(0, 0.05) if rng.random() < 0.5 else rng.uniform(0.05, 0.45)
            transform[:3, 3] += (separation + gap) * direction
        spheres.append(_compute_spheres(person, transform))
        group.people.append((person, transform))
    if arrangement != "child":
        group.people.insert(0, group.people.pop(count // 2))
    return group


def _sample_position(
    camera: Camera, height: float, ranges: np.ndarray, max_offset: float, rng: Generator
) -> tuple[float, float] | None:
    """Return a floor position whose point at ``height`` is at one of ``ranges`` metres, and in view.

    Its pixel is within ``max_offset`` of the image's centre, as a fraction of the image's size.
    """
    rise = height - camera.pose[2, 3]
    horizontal = np.sqrt(np.maximum(ranges**2 - rise**2, 0))
    bearings = rng.uniform(-1, 1, len(ranges)) * (math.pi if is_overhead(camera) else 0.85)
    points = np.array([horizontal * np.sin(bearings), horizontal * np.cos(bearings), np.full(len(ranges), rise)])
    u, v, z = camera.K @ camera.pose[:3, :3].T @ points
    margin = max_offset * z
    is_valid = (np.abs(u / camera.size[1] - z / 2) < margin) & (np.abs(v / camera.size[0] - z / 2) < margin)
    is_valid &= (z > 0.5) & (horizontal > 0)
    index = is_valid.argmax()
    return (points[0, index], points[1, index]) if is_valid[index] else None


@dataclass
class ScenePopulator:
    """Adds groups to a scene so that they are in view and do not intersect."""

    scene: Scene
    camera: Camera
    rng: Generator
    occupied: list[np.ndarray] = field(default_factory=list)  #: (N, 2) floor positions of each group
    _spheres: list[np.ndarray] = field(default_factory=list)

    def add_group(
        self,
        group: Group,
        range_m: tuple[float, float] | None = None,
        facing: float | None = None,
        anchor_joint: int | None = None,
    ) -> None:
        """Add ``group``, unless no free position is found.

        Its first person's ``anchor_joint`` is within ``range_m`` of the camera, and it is rotated ``facing`` radians
        from facing the camera. None is random.
        """
        rng = self.rng
        if len(self.scene.people) + len(group.people) > MAX_PEOPLE:
            return
        is_low_camera = self.camera.pose[2, 3] < _LOW_CAMERA_HEIGHT_M
        if anchor_joint is None:
            anchor_joint = sample_key(_LOW_CAMERA_ANCHOR_JOINTS if is_low_camera else _ANCHOR_JOINTS, rng)
        if facing is None:
            facing = rng.normal(0, 0.45) if rng.random() < 0.42 else rng.uniform(-math.pi, math.pi)
        first_person, first_transform = group.people[0]
        anchor = first_transform[:3, :3] @ first_person.joints[anchor_joint] + first_transform[:3, 3]
        for max_offset in (_MAX_IMAGE_OFFSETS[rng.integers(3)], *_MAX_IMAGE_OFFSETS[1:]):
            if range_m is None:
                ranges = 0.6 + rng.gamma(3.2, 0.55 if is_low_camera else 0.72, _CANDIDATE_COUNT)
                ranges = np.minimum(ranges, rng.uniform(5, 6.6))
            else:
                ranges = rng.uniform(*range_m, _CANDIDATE_COUNT)
            position = _sample_position(self.camera, anchor[2], ranges, max_offset, rng)
            if position is None:
                continue
            transform = make_transform((*position, 0), facing - math.atan2(*position))
            transform[:2, 3] -= transform[:2, :2] @ anchor[:2]
            if self._try_add(group, transform):
                return

    def _try_add(self, group: Group, transform: np.ndarray) -> bool:
        people = [(person, transform @ local) for person, local in group.people]
        spheres = [_compute_spheres(person, world) for person, world in people]
        # The head, the pelvis and the ankles outline a person in any posture.
        occupied = np.concatenate([centres[[0, 4, 12, 20], :2] for centres in spheres])
        if group.footprint:
            occupied = np.concatenate([occupied, group.footprint @ transform[:2, :2].T + transform[:2, 3]])
        camera_position = self.camera.pose[:3, 3]
        if min(((centres - camera_position) ** 2).sum(axis=1).min() for centres in spheres) < 0.45**2:
            return False
        if self.occupied:
            others = np.concatenate(self.occupied)
            offsets = occupied[:, None] - others
            distance = math.sqrt((offsets * offsets).sum(axis=2).min())
            if distance < 0.45 and (group.furniture or self.scene.furniture):
                return False
            if distance < 0.6 and any(_is_colliding(new, old) for new in spheres for old in self._spheres):
                return False
            x, y = occupied[1].tolist()
            lateral_distances = np.abs(x * others[:, 1] - y * others[:, 0]) / np.maximum(
                np.hypot(*others.T), math.hypot(x, y)
            )
            if lateral_distances.min() < 0.25 and self.rng.random() < 0.7:  # one would hide most of the other
                return False
        self.scene.people += people
        self.scene.furniture += [(mesh, transform @ local) for mesh, local in group.furniture]
        self.occupied.append(occupied)
        self._spheres += spheres
        return True
