"""People in known poses, from forward kinematics. The frame has x forward, y left, z up, and the floor at z = 0."""

import numpy as np
from scipy.spatial.transform import Rotation

from pose_hybrid_ros import Person
from pose_hybrid_ros.body.inverse_kinematics import solve_kinematics
from pose_hybrid_ros.body.kinematic_tree import ANGLE_NAMES, JOINT_LINKS, compute_forward_kinematics
from pose_hybrid_ros.body.proportions import ANKLE_HEIGHT_M, REST_OFFSETS
from pose_hybrid_ros.core.skeleton import BONES

UP = np.array([0.0, 0.0, 1.0])
FLOOR_PLANE = np.array([0.0, 0.0, 1.0, 0.0])


def _build_rest_dimensions():
    joints = np.zeros((17, 3))
    for parent, child in BONES:
        joints[child] = joints[parent] + REST_OFFSETS[child]
    return solve_kinematics(joints, UP).dimensions


DIMENSIONS = _build_rest_dimensions()


def build_joints(pitch=0.0, heading=0.0, scale=1.0, **degrees):
    """Return (17, 3) joints that rest on the floor. An angle without a side, such as ``knee``, applies to both."""
    angles = {}
    for name, value in degrees.items():
        names = [f"l_{name}", f"r_{name}"] if f"l_{name}" in ANGLE_NAMES else [name]
        angles |= dict.fromkeys(names, np.radians(value))
    body_pose = np.eye(4)
    body_pose[:3, :3] = Rotation.from_euler("yz", [pitch, heading], degrees=True).as_matrix()
    poses = compute_forward_kinematics(body_pose, angles, DIMENSIONS)
    joints = np.array([poses[link][:3, 3] for link in JOINT_LINKS])
    return scale * (joints + UP * (ANKLE_HEIGHT_M - joints[:, 2].min()))


def build_person(joints=None, person_id=1, **fields):
    joints = build_joints() if joints is None else joints
    fields = {"up": UP.copy(), "floor_plane": FLOOR_PLANE.copy()} | fields
    return Person(
        person_id, 0.9, joints, np.zeros((17, 2)), np.where(np.isnan(joints[:, 0]), 0, 0.9), np.zeros(3), **fields
    )
