"""Evidence from one camera against a person whom only another camera reports."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..camera.frame import Frame
from ..core.geometry import to_camera
from ..core.skeleton import NECK, PELVIS
from .views import CameraView, Observation

TORSO_FRACTIONS = np.c_[[0.2, 0.5, 0.8]]  # of the way from the neck to the pelvis
LATERAL_OFFSETS_M = np.linspace(-0.24, 0.24, 7)  # a calibration error of this size must not remove a person
MIN_FREE_DEPTH_M = 0.4  # the surface must be this far behind the torso
MIN_RANGE_M = 0.5
OCCLUSION_RADIUS_M = 0.5  # another person this close to the line of sight may hide the person


def is_space_free(joints: np.ndarray, view: CameraView, frame: Frame) -> bool:
    """Return whether the camera measures surfaces behind the whole torso. Missing depth is not free space."""
    torso = to_camera(joints[NECK] + TORSO_FRACTIONS * (joints[PELVIS] - joints[NECK]), view.pose)
    if frame.axes is not None:
        torso = torso @ frame.axes
    if not (torso[:, 2] > MIN_RANGE_M).all():
        return False
    offsets = np.concatenate([np.outer(LATERAL_OFFSETS_M, axis) for axis in np.eye(3)[:2]])
    points = (torso[:, None] + offsets).reshape(-1, 3)
    pixels = np.rint(frame.project(points))
    if not ((pixels >= 0) & (pixels < frame.depth.shape[::-1])).all():
        return False
    columns, rows = pixels.astype(int).T
    depth_m = frame.depth[rows, columns] * frame.unit
    return bool(((depth_m > points[:, 2] + MIN_FREE_DEPTH_M) & np.isfinite(depth_m)).all())


def is_detection_expected(joints: np.ndarray, view: CameraView, observations: Sequence[Observation]) -> bool:
    """Return whether the person is in the camera's field of view, and not behind one of the people that it reports."""
    if not view.is_in_view(joints[NECK]):
        return False
    origin = view.pose[:3, 3]
    ray = joints[NECK] - origin
    for observation in observations:
        offset = observation.joints[NECK, :3] - origin
        fraction = min(max(offset @ ray / (ray @ ray), 0.0), 1.0)
        if np.linalg.norm(offset - fraction * ray) < OCCLUSION_RADIUS_M:
            return False
    return True
