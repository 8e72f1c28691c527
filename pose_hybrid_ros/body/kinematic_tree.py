"""The human model of REP-155 as one table, and forward kinematics on it.

With all angles zero the person stands with hanging arms, and every link has x forward, y left and z up. The joints of
REP-155 keep their names, axes and signs. Two kinds of joint are added, so that the model reproduces any skeleton:

- Revolute: lateral bend and twist of the waist, the hands, and the valgus of a nearly straight elbow or knee.
- Prismatic: the difference between a measured offset and the constant one in the URDF. Those of the shoulders are the
  motion of the clavicles; they translate only, so shoulder angles stay relative to the torso as in REP-155.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

import numpy as np

from .vectors import Axes, Vector, add_scaled, rotate_axes

X, Y, Z = range(3)
ROOT_LINK = "body"
SIDE_PREFIXES = ("l", "r")
SIDE_SIGNS = (1, -1)


class ModelJoint(NamedTuple):
    name: str
    kind: Literal["revolute", "prismatic", "fixed"]
    axis_index: int
    axis_sign: int
    parent_link: str
    child_link: str


def _build_chain(parent_link: str, *rows: tuple) -> Iterator[ModelJoint]:
    """Link rows of (name, kind, axis index, axis sign[, child link]) in series; a link is named as its joint."""
    for name, kind, axis_index, axis_sign, *link in rows:
        child_link = link[0] if link else name
        yield ModelJoint(name, kind, axis_index, axis_sign, parent_link, child_link)
        parent_link = child_link


def _build_tree() -> Iterator[ModelJoint]:
    yield from _build_chain(
        ROOT_LINK,
        ("waist", "revolute", Y, 1),
        ("r_waist", "revolute", X, 1),
        ("y_waist", "revolute", Z, 1),
        ("spine_length", "prismatic", Z, 1),
        ("torso", "fixed", Z, 1),
        ("r_head", "revolute", X, 1),
        ("y_head", "revolute", Z, 1),
        ("p_head", "revolute", Y, -1),
        ("neck_length", "prismatic", Z, 1),
        ("head", "fixed", Z, 1),
    )
    for side, sign in zip(SIDE_PREFIXES, SIDE_SIGNS):
        yield from _build_chain(
            "torso",
            (f"{side}_clavicle_x", "prismatic", X, 1),
            (f"{side}_clavicle_y", "prismatic", Y, 1),
            (f"{side}_clavicle_z", "prismatic", Z, 1),
            (f"{side}_y_shoulder", "revolute", Z, -sign),
            (f"{side}_p_shoulder", "revolute", X, sign),
            (f"{side}_r_shoulder", "revolute", Z, sign, f"{side}_shoulder"),
            (f"{side}_upper_arm_length", "prismatic", Z, -1),
            (f"{side}_elbow_valgus", "revolute", X, sign),
            (f"{side}_elbow", "revolute", Y, -1),
            (f"{side}_forearm_length", "prismatic", Z, -1),
            (f"{side}_wrist", "fixed", Z, 1),
            (f"{side}_r_hand", "revolute", X, sign),
            (f"{side}_p_hand", "revolute", Y, -1),
            (f"{side}_hand_length", "prismatic", Z, -1, f"{side}_hand"),
        )
        yield from _build_chain(
            ROOT_LINK,
            (f"{side}_pelvis_x", "prismatic", X, 1),
            (f"{side}_pelvis_y", "prismatic", Y, 1),
            (f"{side}_pelvis_z", "prismatic", Z, 1),
            (f"{side}_y_hip", "revolute", Z, -1),
            (f"{side}_p_hip", "revolute", X, sign),
            (f"{side}_r_hip", "revolute", Y, -1, f"{side}_hip"),
            (f"{side}_thigh_length", "prismatic", Z, -1),
            (f"{side}_knee_valgus", "revolute", X, sign),
            (f"{side}_knee", "revolute", Y, -1),
            (f"{side}_shin_length", "prismatic", Z, -1),
            (f"{side}_ankle", "fixed", Z, 1),
        )


KINEMATIC_TREE = tuple(_build_tree())  #: Parents come first.
ANGLE_NAMES = tuple(joint.name for joint in KINEMATIC_TREE if joint.kind == "revolute")
DIMENSION_NAMES = tuple(joint.name for joint in KINEMATIC_TREE if joint.kind == "prismatic")

#: The link whose origin and frame each of ``JOINTS`` has.
JOINT_LINKS = (
    "head",
    "torso",
    ROOT_LINK,
    *(
        f"{side}_{name}"
        for name in ("shoulder", "elbow", "wrist", "hand", "hip", "knee", "ankle")
        for side in SIDE_PREFIXES
    ),
)


def compute_forward_kinematics(
    body_pose: np.ndarray, angles: Mapping[str, float], dimensions: Mapping[str, float]
) -> dict[str, np.ndarray]:
    """Return the (4, 4) pose of every link, in the frame of the (4, 4) ``body_pose``. Omitted angles are zero."""
    x_axis, y_axis, z_axis, origin = body_pose[:3].T.tolist()
    frames: dict[str, tuple[Axes, Vector]] = {ROOT_LINK: ((x_axis, y_axis, z_axis), origin)}
    for joint in KINEMATIC_TREE:
        axes, origin = frames[joint.parent_link]
        if joint.kind == "revolute":
            axes = rotate_axes(axes, joint.axis_index, joint.axis_sign * angles.get(joint.name, 0.0))
        elif joint.kind == "prismatic":
            origin = add_scaled(origin, axes[joint.axis_index], joint.axis_sign * dimensions[joint.name])
        frames[joint.child_link] = axes, origin
    poses = np.tile(np.eye(4), (len(frames), 1, 1))
    poses[:, :3] = np.array([(*axes, origin) for axes, origin in frames.values()]).transpose(0, 2, 1)
    return dict(zip(frames, poses))
