"""The body: a tree of links with one degree of freedom each, and the capsules that they carry.

Dimensions are metres on a reference adult, measured on the generator's bodies. In the rest pose the body stands with
hanging arms, and every frame has x forwards, y to the left and z up.
"""

from __future__ import annotations

import math
from dataclasses import asdict
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...core.skeleton import BONES, ELBOW, JOINTS, KNEE, MIRROR, PELVIS
from .config import FitConfig
from .layout import CAPSULES_PER_LIMB, LIMB_COUNT, TORSO_CAPSULE_COUNT

_UNLIMITED = 1e3
_TORSO_JOINTS = ("head", "neck", "pelvis", "shoulder", "hip")
_LIMB_JOINTS = ("elbow", "wrist", "hand", "knee", "ankle")
_BONE_LENGTHS_M = {"head": 0.15, "neck": 0.56, "pelvis": 0.0, "shoulder": 0.205, "elbow": 0.272, "wrist": 0.245}
_BONE_LENGTHS_M |= {"hand": 0.081, "hip": 0.112, "knee": 0.39, "ankle": 0.425}
_BONE_RADII_M = {"head": 0.11, "neck": 0.18, "pelvis": 0.18, "shoulder": 0.08, "elbow": 0.06, "wrist": 0.05}
_BONE_RADII_M |= {"hand": 0.06, "hip": 0.12, "knee": 0.09, "ankle": 0.07}
_HEIGHT_FRACTIONS = dict.fromkeys(("waist", "neck", "head", "left_knee", "left_ankle"), 1.0)
_SIDES = (("left", 1), ("right", -1))


class Link(NamedTuple):
    """A rotation about, or a translation along, one axis of the parent's frame. Values are radians or metres."""

    name: str
    parent: str  #: empty for the preceding link
    axis: str
    sign: int  #: of the axis, so that a value means the same on both sides
    is_prismatic: bool
    rest: float
    std: float  #: of the prior about ``rest``; 0 for a constant
    lower: float
    upper: float
    length_joint: str = ""  #: for a body dimension, the joint whose confidence says how well it is observed


class Capsule(NamedTuple):
    """A segment between points in two links' frames, with a radius at each end."""

    start_link: str
    start_offset: tuple[float, float, float]
    end_link: str
    end_offset: tuple[float, float, float]
    radii: tuple[float, float]
    sample_count: int  #: points on the axis that are tested against free space, other capsules and the floor
    split: float = 1.0  #: from this fraction of its length on, the surface moves with ``end_link``


def _make_rotation(
    name: str, axis: str, sign: int, rest_deg: float, std_deg: float, limits_deg: tuple[float, float]
) -> Link:
    lower, upper = map(math.radians, limits_deg)
    return Link(name, "", axis, sign, False, math.radians(rest_deg), math.radians(std_deg), lower, upper)


def _make_length(name: str, axis: str, sign: int, length: float, std: float, joint: str, parent: str = "") -> Link:
    return Link(name, parent, axis, sign, True, length, std, 0.7 * length, 1.35 * length, joint)


def _make_arm_links(side: str, sign: int) -> list[Link]:
    return [
        _make_length(f"{side}_shoulder_width", "y", sign, 0.18, 0.012, f"{side}_shoulder", parent="neck"),
        Link(f"{side}_shoulder_protraction", "", "x", 1, True, 0.015, 0.02, -0.05, 0.09),
        Link(f"{side}_shoulder", "", "z", 1, True, -0.095, 0.02, -0.15, 0.01),
        # The arm is raised in this vertical plane, which puts the singular directions at the edge of its range.
        _make_rotation(f"{side}_shoulder_plane", "z", sign, 53, 0, (53, 53)),
        _make_rotation(f"{side}_shoulder_flexion", "y", -1, 25, 60, (-60, 200)),
        _make_rotation(f"{side}_shoulder_abduction", "x", sign, -5, 40, (-88, 80)),
        _make_rotation(f"{side}_shoulder_twist", "z", sign, -65, 50, (-190, 70)),
        _make_length(f"{side}_elbow", "z", -1, 0.272, 0.012, f"{side}_elbow"),
        _make_rotation(f"{side}_elbow_flexion", "y", -1, 45, 60, (0, 155)),
        _make_length(f"{side}_wrist", "z", -1, 0.245, 0.012, f"{side}_wrist"),
        _make_rotation(f"{side}_wrist_flexion", "y", -1, 0, 20, (-60, 60)),
        _make_rotation(f"{side}_wrist_deviation", "x", sign, 0, 20, (-60, 60)),
        Link(f"{side}_hand", "", "z", -1, True, 0.081, 0, 0.04, 0.12, f"{side}_hand"),
    ]


def _make_leg_links(side: str, sign: int) -> list[Link]:
    return [
        _make_length(f"{side}_hip", "y", sign, 0.112, 0.008, f"{side}_hip", parent="pelvis"),
        _make_rotation(f"{side}_hip_plane", "z", sign, 0, 0, (0, 0)),
        _make_rotation(f"{side}_hip_flexion", "y", -1, 20, 45, (-45, 150)),
        _make_rotation(f"{side}_hip_abduction", "x", sign, 4, 22, (-35, 85)),
        _make_rotation(f"{side}_hip_twist", "z", sign, 5, 22, (-55, 80)),
        _make_length(f"{side}_knee", "z", -1, 0.39, 0.015, f"{side}_knee"),
        _make_rotation(f"{side}_knee_flexion", "y", 1, 20, 55, (0, 160)),
        _make_length(f"{side}_ankle", "z", -1, 0.425, 0.015, f"{side}_ankle"),
        _make_rotation(f"{side}_ankle_flexion", "y", 1, 0, 20, (-35, 60)),
        Link(f"{side}_toe", "", "x", 1, True, 0.14, 0, 0.14, 0.14),
    ]


def _make_links() -> list[Link]:
    unlimited = (0.0, _UNLIMITED, -_UNLIMITED, _UNLIMITED)
    return [
        Link("base", "base", "x", 1, True, 0, 0, 0, 0),
        *(Link(f"root_{axis}", "", axis, 1, True, *unlimited) for axis in "xyz"),
        Link("root_yaw", "", "z", 1, False, *unlimited),
        Link("root_pitch", "", "y", 1, False, *unlimited),
        Link("pelvis", "", "x", 1, False, *unlimited),
        _make_length("waist", "z", 1, 0.22, 0.012, "pelvis"),
        _make_rotation("waist_pitch", "y", 1, 2, 16, (-35, 70)),
        _make_rotation("waist_roll", "x", 1, 0, 8, (-40, 40)),
        _make_rotation("chest", "z", 1, 0, 14, (-60, 60)),
        _make_length("neck", "z", 1, 0.345, 0.012, "neck"),
        _make_rotation("neck_pitch", "y", 1, 20, 15, (-35, 75)),
        _make_rotation("neck_roll", "x", 1, 0, 12, (-45, 45)),
        _make_length("head", "z", 1, 0.15, 0.01, "head"),
        *(link for side in _SIDES for link in _make_arm_links(*side)),
        *(link for side in _SIDES for link in _make_leg_links(*side)),
    ]


def _make_capsules() -> list[Capsule]:
    zero = (0.0, 0.0, 0.0)
    torso = [
        Capsule("neck_roll", zero, "head", (0, 0, -0.05), (0.06, 0.055), 0),
        Capsule("head", (0.02, 0, -0.03), "head", (-0.015, 0, 0.022), (0.08, 0.096), 1),
    ]
    arms, legs = [], []
    for side, sign in _SIDES:
        torso += [
            Capsule("pelvis", (0.01, 0.055 * sign, 0), "waist", (0.025, 0.045 * sign, 0), (0.122, 0.116), 1),
            Capsule("chest", (0.025, 0.048 * sign, 0.06), "neck", (0.012, 0.058 * sign, -0.16), (0.12, 0.115), 1),
            Capsule("neck", (-0.015, 0.05 * sign, -0.065), f"{side}_shoulder", zero, (0.07, 0.063), 1, split=0.5),
        ]
        arms += [
            Capsule(f"{side}_shoulder_twist", zero, f"{side}_elbow", zero, (0.059, 0.049), 2),
            Capsule(f"{side}_elbow_flexion", zero, f"{side}_wrist", zero, (0.047, 0.033), 2),
            Capsule(f"{side}_wrist_deviation", zero, f"{side}_hand", (0, 0, -0.04), (0.032, 0.028), 1),
        ]
        legs += [
            Capsule(f"{side}_hip_twist", zero, f"{side}_knee", zero, (0.1, 0.07), 2),
            Capsule(f"{side}_knee_flexion", zero, f"{side}_ankle", zero, (0.067, 0.051), 3),
            Capsule(f"{side}_ankle_flexion", (0, 0, -0.03), f"{side}_toe", (0, 0, -0.05), (0.05, 0.04), 0),
        ]
    return torso + arms + legs


LINKS = _make_links()
CAPSULES = _make_capsules()
LINK_INDICES = {link.name: index for index, link in enumerate(LINKS)}


def _get_opposite_name(name: str) -> str:
    side, _, suffix = name.partition("_")
    return {"left": f"right_{suffix}", "right": f"left_{suffix}"}.get(side, name)


def _compute_point_count(capsule: Capsule) -> float:
    """Return the order of magnitude of the number of points that a visible capsule has."""
    return 1.0 + 2.0 * capsule.sample_count


def _make_obstacle_table() -> np.ndarray:
    """Return (capsules, 8) indices of the capsules that each one must not enter, padded with -1."""
    head, abdomen, chest = [1], [2, 5], [3, 6]
    table = np.full((len(CAPSULES), 8), -1)
    for limb in range(LIMB_COUNT):
        upper = TORSO_CAPSULE_COUNT + CAPSULES_PER_LIMB * limb
        opposite = TORSO_CAPSULE_COUNT + CAPSULES_PER_LIMB * (limb ^ 1)
        if limb < 2:
            rows = [abdomen + chest, [*head, *abdomen, *chest, opposite + 1], [*head, *abdomen, *chest]]
        else:
            rows = [[opposite], [opposite, opposite + 1], []]
        for offset, obstacles in enumerate(rows):
            table[upper + offset, : len(obstacles)] = obstacles
    return table


def _make_block_table() -> np.ndarray:
    """Return for each block its first link, its end link, its first capsule and its end capsule; ends are exclusive."""
    limb_links = [(f"{side}_shoulder_flexion", f"{side}_hand") for side, _ in _SIDES]
    limb_links += [(f"{side}_hip_flexion", f"{side}_toe") for side, _ in _SIDES]
    blocks = []
    for first_limb, last_limb in ((0, 0), (1, 1), (2, 2), (3, 3), (0, 1), (2, 3)):
        links = LINK_INDICES[limb_links[first_limb][0]], LINK_INDICES[limb_links[last_limb][1]] + 1
        capsules = (TORSO_CAPSULE_COUNT + CAPSULES_PER_LIMB * limb for limb in (first_limb, last_limb + 1))
        blocks.append((*links, *capsules))
    return np.array([*blocks, (1, len(LINKS), 0, len(CAPSULES))])


@lru_cache(maxsize=4)
def build_body_model(config: FitConfig) -> np.ndarray:
    """Return a structured array of one record, with the body's tables and the fields of ``config``."""
    parent_joints = np.full(len(JOINTS), PELVIS)
    for parent, child in BONES:
        parent_joints[child] = parent
    fields = {
        **asdict(config),
        "loss": np.array([config.narrow_scale_m**2, config.wide_scale_m**2, config.wide_weight], np.float32),
        "label_weights": [0.0, 1.0, 0.0, config.rejected_part_weight, config.unlabelled_weight, 1.0, 1.0, 0.0],
        "bone_reaches": [_BONE_RADII_M[name.split("_")[-1]] + config.bone_margin_m for name in JOINTS],
        "parents": [LINK_INDICES[link.parent] if link.parent else index - 1 for index, link in enumerate(LINKS)],
        "opposite_links": [LINK_INDICES[_get_opposite_name(link.name)] for link in LINKS],
        "axes": ["xyz".index(link.axis) for link in LINKS],
        "signs": [float(link.sign) for link in LINKS],
        "is_prismatic": [int(link.is_prismatic) for link in LINKS],
        "rest_values": [float(link.rest) for link in LINKS],
        "prior_weights": [(config.prior_noise_m / link.std) ** 2 if link.std else 0.0 for link in LINKS],
        "limits": [(float(link.lower), float(link.upper)) for link in LINKS],
        "length_joints": [JOINTS.index(link.length_joint) if link.length_joint else -1 for link in LINKS],
        "is_limb_segment": [int(link.name.endswith(_LIMB_JOINTS)) for link in LINKS],
        "joint_links": [LINK_INDICES[name] for name in JOINTS],
        "parent_joints": parent_joints,
        "bone_lengths": [_BONE_LENGTHS_M[name.split("_")[-1]] for name in JOINTS],
        "height_fractions": [_HEIGHT_FRACTIONS.get(link.name, 0.0) for link in LINKS],
        "measured_weights": [
            config.measured_weight * (config.measured_torso_factor if name.endswith(_TORSO_JOINTS) else 1.0)
            for name in JOINTS
        ],
        "capsule_areas": [_compute_point_count(capsule) for capsule in CAPSULES],
        "opposite_joints": MIRROR,
        "middle_joints": [ELBOW, ELBOW + 1, KNEE, KNEE + 1],
        "capsule_links": [(LINK_INDICES[c.start_link], LINK_INDICES[c.end_link]) for c in CAPSULES],
        "capsule_offsets": [(capsule.start_offset, capsule.end_offset) for capsule in CAPSULES],
        "capsule_radii": [capsule.radii for capsule in CAPSULES],
        "capsule_splits": [capsule.split for capsule in CAPSULES],
        "sample_counts": [capsule.sample_count for capsule in CAPSULES],
        "joint_capsules": [1, 0, 2, 4, 7, 8, 11, 9, 12, 10, 13, 2, 5, 14, 17, 15, 18],
        "obstacles": _make_obstacle_table(),
        "blocks": _make_block_table(),
    }
    arrays = {name: np.asarray(value) for name, value in fields.items()}
    model = np.zeros(1, np.dtype([(name, array.dtype, array.shape) for name, array in arrays.items()], align=True))
    for name, array in arrays.items():
        model[name] = array
    return model


MODEL_DTYPE = build_body_model(FitConfig()).dtype
