"""A person's TF frames as REP-155 defines them: ``body_<id>``, and every other link as its child."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..body.kinematic_tree import JOINT_LINKS, ROOT_LINK, compute_forward_kinematics
from ..body.person import Person
from ..core.skeleton import N_JOINTS, NECK, PELVIS
from ..visualization.stick_figure import get_visible_joints
from .cdr import CdrWriter
from .poses import PoseEncoder

# The links of the joints, then `neck`, the joint's own name for `torso`, and `waist`, whose origin is the pelvis.
_LINK_NAMES = (*JOINT_LINKS, "neck", "waist")
_LINK_JOINTS = np.array([*range(N_JOINTS), NECK, PELVIS])


class BodyFrames(NamedTuple):
    body_id: str
    link_names: Sequence[str]
    rows: np.ndarray  #: (L, 7) poses: ROOT_LINK's in the message's frame, the others' in ROOT_LINK's


def get_id_prefix(namespace: str) -> str:
    """Return "robot_front_" for the namespace /robot/front, which keeps the frames of several cameras apart."""
    return "".join(f"{part}_" for part in namespace.split("/") if part)


def build_joint_frames(person: Person, body_id: str, min_confidence: float, encoder: PoseEncoder) -> BodyFrames:
    """Return the frames of the joints that have at least ``min_confidence``."""
    kinematics = person.kinematics
    origin, axes = kinematics.positions[PELVIS], kinematics.rotations[PELVIS]
    positions = (kinematics.positions[_LINK_JOINTS] - origin) @ axes
    rotations = axes.T @ kinematics.rotations[_LINK_JOINTS]
    positions[PELVIS] = origin
    rotations[PELVIS] = axes
    cosine, sine = np.cos(kinematics.angles["waist"]), np.sin(kinematics.angles["waist"])
    rotations[-1] = (cosine, 0.0, sine), (0.0, 1.0, 0.0), (-sine, 0.0, cosine)
    rows = encoder.encode(("joint_frames", person.id), positions, rotations)
    is_shown = get_visible_joints(person, min_confidence)[_LINK_JOINTS]
    is_shown[PELVIS] = True
    return BodyFrames(body_id, [name for name, shown in zip(_LINK_NAMES, is_shown.tolist()) if shown], rows[is_shown])


def build_model_frames(person: Person, body_id: str, encoder: PoseEncoder) -> BodyFrames:
    """Return the frames of all links of the URDF, as robot_state_publisher would compute them."""
    kinematics = person.kinematics
    poses = compute_forward_kinematics(np.eye(4), kinematics.angles, kinematics.dimensions)
    poses[ROOT_LINK] = kinematics.body_pose
    rows = encoder.encode_matrices(("model_frames", person.id), np.array(list(poses.values())))
    return BodyFrames(body_id, list(poses), rows)


def serialize_body_frames(stamp_ns: int, frame_id: str, bodies: Sequence[BodyFrames]) -> bytes:
    """Return a tf2_msgs/TFMessage."""
    writer = CdrWriter()
    writer.write_length(sum(len(body.rows) for body in bodies))
    for body in bodies:
        root_frame = f"{ROOT_LINK}_{body.body_id}"
        for name, row in zip(body.link_names, body.rows):
            writer.write_header(stamp_ns, frame_id if name == ROOT_LINK else root_frame)
            writer.write_string(f"{name}_{body.body_id}")
            writer.write_bytes(row.tobytes(), 8)
    return writer.to_bytes()
