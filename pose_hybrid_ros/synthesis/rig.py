"""The segments of the body rig, and operations on their rotations.

A pose is a (21, 3, 3) array: the world rotation of each segment from a T-pose with vertical legs.
"""

from __future__ import annotations

import numpy as np
from scipy.spatial.transform import Rotation

_TRUNK_SEGMENTS = ("Hips", "LowerBack", "Spine", "Spine1", "Neck", "Neck1", "Head")
_LIMB_SEGMENTS = ("Shoulder", "Arm", "ForeArm", "Hand", "UpLeg", "Leg", "Foot")
#: The joint names of the CMU motion capture files.
SEGMENTS = (*_TRUNK_SEGMENTS, *(side + name for side in ("Left", "Right") for name in _LIMB_SEGMENTS))
PARENTS = np.array([-1, 0, 1, 2, 3, 4, 5, 3, 7, 8, 9, 0, 11, 12, 3, 14, 15, 16, 0, 18, 19])

HIPS = 0
CHEST = 3
NECK_BASE = 4
SKULL = 6
# These are the indices of the left segments; add RIGHT for the right ones.
COLLAR, UPPER_ARM, FOREARM, PALM, THIGH, SHIN, FOOT = range(7, 14)
RIGHT = len(_LIMB_SEGMENTS)

_MIRRORED_SEGMENTS = np.r_[0:COLLAR, COLLAR + RIGHT : len(SEGMENTS), COLLAR : COLLAR + RIGHT]
_REFLECTION_SIGNS = np.outer([-1, 1, 1], [-1, 1, 1]).astype(np.float32)


def reflect_rotations(rotations: np.ndarray) -> np.ndarray:
    """Reflect (..., 3, 3) ``rotations`` in the plane x = 0."""
    return rotations * _REFLECTION_SIGNS


def mirror_poses(poses: np.ndarray) -> np.ndarray:
    """Swap left and right in (..., 21, 3, 3) ``poses``."""
    return reflect_rotations(poses[..., _MIRRORED_SEGMENTS, :, :])


def make_rotation(axes: str, *degrees: np.ndarray | float) -> np.ndarray:
    """Compose rotations about ``axes``, which are extrinsic in lower case and intrinsic in upper case.

    A positive angle about x bends an upright body forwards.
    """
    angles = np.stack(np.broadcast_arrays(*degrees), axis=-1)
    return Rotation.from_euler(axes, angles, degrees=True).as_matrix().reshape(*angles.shape[:-1], 3, 3)


def normalize(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def align_directions(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return the (N, 3, 3) minimal rotations from the (N, 3) directions ``source`` to ``target``."""
    source, target = np.broadcast_arrays(normalize(source), normalize(target))
    return Rotation.from_quat(np.c_[np.cross(source, target), 1 + (source * target).sum(-1)]).as_matrix()
