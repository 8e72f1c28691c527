"""Constant offsets between the fitted joints and those of another labelling convention."""

from __future__ import annotations

import numpy as np

from ..core.skeleton import NECK, PELVIS, SHOULDER


def compute_torso_axes(joints: np.ndarray) -> np.ndarray:
    """Return the forward, left and up directions of a (17, 3) skeleton as the rows of a rotation matrix."""
    up = joints[NECK] - joints[PELVIS]
    forward = np.cross(joints[SHOULDER] - joints[SHOULDER + 1], up)
    axes = np.array([forward, np.cross(up, forward), up])
    return axes / (np.linalg.norm(axes, axis=1, keepdims=True) + 1e-9)


def apply_label_offsets(joints: np.ndarray, offsets: np.ndarray | None) -> np.ndarray:
    """Return (17, 3) ``joints`` moved by ``offsets``, which are along the torso's axes."""
    return joints if offsets is None else joints + offsets @ compute_torso_axes(joints)
