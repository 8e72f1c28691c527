"""Joint frames and angles of the kinematic tree, in closed form from the 17 joint positions."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..core.skeleton import ANKLE, ELBOW, HAND, HEAD, HIP, KNEE, N_JOINTS, NECK, PELVIS, SHOULDER, WRIST
from .kinematic_tree import ANGLE_NAMES, SIDE_PREFIXES, SIDE_SIGNS, X, Y, Z
from .proportions import complete_skeleton
from .vectors import (
    MIN_LENGTH,
    Axes,
    Vector,
    add_scaled,
    apply_swing,
    compute_angle,
    cross,
    dot,
    from_local,
    interpolate,
    normalize,
    orthonormalize,
    rotate_axes,
    subtract,
    to_local,
)

# The bend of an elbow or knee shows the limb's twist. Between these bends the twist blends from neutral to measured.
# Lower values follow the twist of straighter limbs, but amplify the noise of the middle joint.
MIN_TWIST_BEND_RAD = math.radians(10)
FULL_TWIST_BEND_RAD = math.radians(35)
MAX_WAIST_PITCH_RAD = 1.0  # The limit in human_description; the hips take the rest of a bow.
SHOULDER_YAW_RANGE_RAD = (-2.0, 2.7)  # Outside it, the equivalent solution with a negative pitch is used.

_DOWN = (0.0, 0.0, -1.0)
_FORWARD = (1.0, 0.0, 0.0)
# The centres of the ranges of motion. The neutral twist is singular only opposite to them, where no limb can point.
_ARM_CENTRES = tuple(normalize((0.7, 0.6 * sign, -0.4)) for sign in SIDE_SIGNS)
_LEG_CENTRE = normalize((0.7, 0.0, -0.7))


class KinematicState(NamedTuple):
    """One skeleton as a configuration of ``KINEMATIC_TREE``. Joints that a method lacks are in the rest pose."""

    positions: np.ndarray  #: (17, 3) metres
    rotations: np.ndarray  #: (17, 3, 3) frames of ``JOINT_LINKS``
    angles: dict[str, float]  #: Radians for each revolute joint.
    dimensions: dict[str, float]  #: Metres of total offset along each prismatic joint.

    @property
    def body_pose(self) -> np.ndarray:
        """The (4, 4) pose of the root link."""
        pose = np.eye(4)
        pose[:3, :3] = self.rotations[PELVIS]
        pose[:3, 3] = self.positions[PELVIS]
        return pose

    def get_joint_positions(self, urdf_dimensions: Mapping[str, float]) -> dict[str, float]:
        """Return the position of every movable joint of a URDF that was built from ``urdf_dimensions``."""
        return self.angles | {name: value - urdf_dimensions[name] for name, value in self.dimensions.items()}


def solve_kinematics(joints: np.ndarray, up: np.ndarray) -> KinematicState:
    """Solve for (17, 3) ``joints``, which may hold NaN. ``up`` is the unit vector against gravity."""
    positions = complete_skeleton(joints, up)
    solver = _Solver(positions.tolist())
    solver.solve_trunk(up.tolist())
    for side in (0, 1):
        solver.solve_arm(side)
        solver.solve_leg(side)
    values = [value for joint in range(N_JOINTS) for axis in solver.frames[joint] for value in axis]
    rotations = np.array(values, float).reshape(N_JOINTS, 3, 3).transpose(0, 2, 1)
    return KinematicState(positions.copy(), np.ascontiguousarray(rotations), solver.angles, solver.dimensions)


def list_unobserved_angles(joints: np.ndarray) -> list[str]:
    """Return the names of the angles that depend on a NaN joint."""
    is_known = np.isfinite(joints).all(axis=1).tolist()
    unobserved = [] if is_known[HEAD] else ["r_head", "y_head", "p_head"]
    if not (is_known[HIP] and is_known[HIP + 1]):
        unobserved += ["waist", "r_waist", "y_waist"]
    for side, prefix in enumerate(SIDE_PREFIXES):
        has_elbow, has_wrist, has_hand = (is_known[joint + side] for joint in (ELBOW, WRIST, HAND))
        observed_parts = {
            "shoulder": has_elbow,
            "elbow": has_elbow and (has_wrist or has_hand),
            "hand": has_wrist and has_hand,
            "hip": is_known[KNEE + side],
            "knee": is_known[ANKLE + side],
        }
        for part, is_observed in observed_parts.items():
            if not is_observed:
                unobserved += [name for name in ANGLE_NAMES if name.startswith(f"{prefix}_") and part in name]
    return unobserved


class _Solver:
    """Collects the frames, angles and dimensions of one skeleton, parents first."""

    def __init__(self, joints: Sequence[Vector]) -> None:
        self.joints = joints
        self.frames: dict[int, Axes] = {}
        self.angles = dict.fromkeys(ANGLE_NAMES, 0.0)
        self.dimensions: dict[str, float] = {}

    def solve_trunk(self, up: Vector) -> None:
        joints = self.joints
        spine = self._measure_bone("spine_length", PELVIS, NECK, default=up)
        torso_left = orthonormalize(subtract(joints[SHOULDER], joints[SHOULDER + 1]), spine)
        torso = self.frames[NECK] = (cross(torso_left, spine), torso_left, spine)

        pelvis_left = normalize(subtract(joints[HIP], joints[HIP + 1]), default=torso_left)
        pelvis_up = orthonormalize(spine, pelvis_left)
        pelvis: Axes = (cross(pelvis_left, pelvis_up), pelvis_left, pelvis_up)
        # The joints do not show the tilt of the pelvis. The waist takes a forward lean as far as both hips are flexed,
        # so the pelvis is upright in a bow, and in line with the spine of someone who lies.
        thighs = [to_local(pelvis, subtract(joints[KNEE + side], joints[HIP + side])) for side in (0, 1)]
        hip_flexion = min(math.atan2(thigh[0], -thigh[2]) for thigh in thighs)
        lean = math.atan2(-dot(pelvis[0], up), math.hypot(dot(pelvis_left, up), dot(pelvis_up, up)))
        waist_pitch = max(min(lean, hip_flexion, MAX_WAIST_PITCH_RAD), 0.0)
        pelvis = self.frames[PELVIS] = rotate_axes(pelvis, Y, -waist_pitch)

        x, y, z = to_local(pelvis, spine)
        self.angles["waist"] = math.atan2(x, z) if math.hypot(x, z) > MIN_LENGTH else 0.0
        self.angles["r_waist"] = math.atan2(-y, math.hypot(x, z))
        untwisted = rotate_axes(rotate_axes(pelvis, Y, self.angles["waist"]), X, self.angles["r_waist"])
        self.angles["y_waist"] = math.atan2(dot(torso[0], untwisted[1]), dot(torso[0], untwisted[0]))

        # The head is one point, so its yaw is that of the torso.
        x, y, z = to_local(torso, self._measure_bone("neck_length", NECK, HEAD, default=spine))
        self.angles["r_head"] = math.atan2(-y, z)
        self.angles["p_head"] = math.atan2(-x, math.hypot(y, z))
        self.frames[HEAD] = rotate_axes(rotate_axes(torso, X, self.angles["r_head"]), Y, -self.angles["p_head"])

    def solve_arm(self, side: int) -> None:
        prefix, sign, torso = SIDE_PREFIXES[side], SIDE_SIGNS[side], self.frames[NECK]
        self._measure_offset(f"{prefix}_clavicle", NECK, SHOULDER + side)
        down = from_local(torso, _DOWN)
        upper_arm = self._measure_bone(f"{prefix}_upper_arm_length", SHOULDER + side, ELBOW + side, default=down)
        forearm = self._measure_bone(f"{prefix}_forearm_length", ELBOW + side, WRIST + side, default=upper_arm)
        hand = self._measure_bone(f"{prefix}_hand_length", WRIST + side, HAND + side, default=forearm)
        shoulder = _compute_limb_frame(torso, _ARM_CENTRES[side], upper_arm, forearm, flexion_sign=1)
        self.frames[SHOULDER + side] = shoulder

        x, y, z = to_local(torso, upper_arm)
        yaw = math.atan2(x, sign * y) if math.hypot(x, y) > MIN_LENGTH else 0.0
        pitch = math.atan2(math.hypot(x, y), -z)
        if not SHOULDER_YAW_RANGE_RAD[0] < yaw < SHOULDER_YAW_RANGE_RAD[1]:
            yaw -= math.copysign(math.pi, yaw)
            pitch = -pitch
        untwisted = rotate_axes(rotate_axes(torso, Z, -sign * yaw), X, sign * pitch)
        roll = sign * math.atan2(dot(shoulder[0], untwisted[1]), dot(shoulder[0], untwisted[0]))
        self.angles |= {f"{prefix}_y_shoulder": yaw, f"{prefix}_p_shoulder": pitch, f"{prefix}_r_shoulder": roll}

        elbow = self._solve_bend(shoulder, forearm, sign, f"{prefix}_elbow_valgus", f"{prefix}_elbow")
        self.frames[ELBOW + side] = self.frames[WRIST + side] = elbow
        self.frames[HAND + side] = self._solve_bend(elbow, hand, sign, f"{prefix}_r_hand", f"{prefix}_p_hand")

    def solve_leg(self, side: int) -> None:
        prefix, sign, pelvis = SIDE_PREFIXES[side], SIDE_SIGNS[side], self.frames[PELVIS]
        self._measure_offset(f"{prefix}_pelvis", PELVIS, HIP + side)
        thigh = self._measure_bone(f"{prefix}_thigh_length", HIP + side, KNEE + side, from_local(pelvis, _DOWN))
        shin = self._measure_bone(f"{prefix}_shin_length", KNEE + side, ANKLE + side, default=thigh)
        hip = self.frames[HIP + side] = _compute_limb_frame(pelvis, _LEG_CENTRE, thigh, shin, flexion_sign=-1)

        x, y, z = to_local(pelvis, hip[1])
        yaw = math.atan2(x, y)
        abduction = math.atan2(z, math.hypot(x, y))
        unflexed = rotate_axes(rotate_axes(pelvis, Z, -yaw), X, abduction)
        flexion = math.atan2(dot(thigh, unflexed[0]), -dot(thigh, unflexed[2]))
        self.angles |= {f"{prefix}_y_hip": yaw, f"{prefix}_p_hip": sign * abduction, f"{prefix}_r_hip": flexion}

        knee = self._solve_bend(hip, shin, sign, f"{prefix}_knee_valgus", f"{prefix}_knee")
        self.frames[KNEE + side] = self.frames[ANKLE + side] = knee

    def _measure_bone(self, name: str, parent: int, child: int, default: Vector) -> Vector:
        """Store the bone's length as the dimension ``name``, and return its direction."""
        offset = subtract(self.joints[child], self.joints[parent])
        self.dimensions[name] = math.hypot(*offset)
        return normalize(offset, default)

    def _measure_offset(self, name: str, parent: int, child: int) -> None:
        offset = to_local(self.frames[parent], subtract(self.joints[child], self.joints[parent]))
        self.dimensions |= {f"{name}_x": offset[0], f"{name}_y": offset[1], f"{name}_z": offset[2]}

    def _solve_bend(self, parent: Axes, direction: Vector, sign: int, lateral_name: str, flexion_name: str) -> Axes:
        """Store the rotations about x and then -y that take -z to ``direction``, and return the resulting frame."""
        x, y, z = to_local(parent, direction)
        lateral = math.atan2(y if z < 0 else -y, abs(z)) if abs(y) > MIN_LENGTH else 0.0
        axes = rotate_axes(parent, X, lateral)
        flexion = math.atan2(x, -dot(direction, axes[2]))
        self.angles[lateral_name] = sign * lateral
        self.angles[flexion_name] = flexion
        return rotate_axes(axes, Y, -flexion)


def _compute_limb_frame(parent: Axes, centre: Vector, upper: Vector, lower: Vector, flexion_sign: int) -> Axes:
    """Return the frame with -z along ``upper`` and y along the hinge. ``lower`` flexes to ``flexion_sign`` x."""
    neutral = apply_swing(apply_swing(_FORWARD, _DOWN, centre), centre, to_local(parent, upper))
    neutral = from_local(parent, neutral)
    measured = orthonormalize(add_scaled((0.0, 0.0, 0.0), lower, flexion_sign), upper)
    weight = (compute_angle(upper, lower) - MIN_TWIST_BEND_RAD) / (FULL_TWIST_BEND_RAD - MIN_TWIST_BEND_RAD)
    x_axis = measured if weight >= 1 else orthonormalize(interpolate(neutral, measured, max(weight, 0.0)), upper)
    z_axis = (-upper[0], -upper[1], -upper[2])
    return x_axis, cross(z_axis, x_axis), z_axis
