"""Points, rotations and rigid transforms."""

from __future__ import annotations

import numpy as np


def to_world(points: np.ndarray, camera_pose: np.ndarray | None) -> np.ndarray:
    """Transform (..., 3) points from the optical frame to the world. Without a pose the two are the same."""
    return points if camera_pose is None else points @ camera_pose[:3, :3].T + camera_pose[:3, 3]


def to_camera(points: np.ndarray, camera_pose: np.ndarray | None) -> np.ndarray:
    """Transform (..., 3) points from the world to the optical frame."""
    return points if camera_pose is None else (points - camera_pose[:3, 3]) @ camera_pose[:3, :3]
