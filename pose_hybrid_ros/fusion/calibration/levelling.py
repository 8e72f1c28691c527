"""The floor, and the world frame that stands on it. Inputs are in the first camera's frame."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...core.skeleton import ANKLE, NECK, PELVIS
from .bundle import is_same_floor, transform_plane
from .pairwise import CalibrationError

SUPPORTING_ANKLE_HEIGHT_M = 0.09  # of an adult who walks in shoes
ANKLE_SIGMA_M = 0.025  # of the supporting ankle's height
LEAN_SIGMA = np.radians(1.5)  # of the mean body axis against gravity
STEP_COUNT = 40  # independent measurements of the ankle's height in a calibration walk
PLANE_ITERATION_COUNT = 6
MAX_TILT_DIFFERENCE = np.radians(1.5)  # beyond it, the people were not walking on the floor
MIN_HEADING_LENGTH = 0.2  # of the horizontal part of the optical axis; below it the camera looks straight down


def estimate_floor(
    poses: Sequence[np.ndarray], floor_planes: Sequence[np.ndarray | None], skeletons: np.ndarray
) -> np.ndarray:
    """Return the (4,) floor, from the cameras' planes and from (N, 17, 4) joints with confidences."""
    measured = _select_measured_floor(poses, floor_planes)
    inferred = _infer_floor_from_people(skeletons)
    if measured is None:
        if inferred is None:
            raise CalibrationError("no camera sees the floor or anyone's feet: tilt one camera down")
        return inferred
    if inferred is None or np.linalg.norm(measured[:3] - inferred[:3]) > MAX_TILT_DIFFERENCE:
        return measured
    # Both tilts are good to about half a degree, and independent. Only the measured plane has an exact height.
    normal = (measured[:3] + inferred[:3]) / np.linalg.norm(measured[:3] + inferred[:3])
    centre = skeletons[:, NECK, :3].mean(axis=0)
    return np.append(normal, measured[3] + (measured[:3] - normal) @ centre)


def _select_measured_floor(poses: Sequence[np.ndarray], floor_planes: Sequence[np.ndarray | None]) -> np.ndarray | None:
    """Return the mean of the largest group of the cameras' planes that agree, or None if no camera sees a floor."""
    planes = [transform_plane(plane, pose) for pose, plane in zip(poses, floor_planes) if plane is not None]
    if not planes:
        return None
    groups = [[other for other in planes if is_same_floor(plane, other)] for plane in planes]
    plane = np.mean(max(groups, key=len), axis=0)
    return plane / np.linalg.norm(plane[:3])


def _infer_floor_from_people(skeletons: np.ndarray) -> np.ndarray | None:
    """Return the plane on which the people walk, or None if they have no legs."""
    has_legs = (skeletons[:, [NECK, PELVIS, ANKLE, ANKLE + 1], 3] > 0).all(axis=1)
    if not has_legs.any():
        return None
    joints = skeletons[has_legs, :, :3]
    ankles = joints[:, ANKLE : ANKLE + 2]
    up = np.median(joints[:, NECK] - ankles.mean(axis=1), axis=0)
    up /= np.linalg.norm(up)
    supporting_ankles = ankles[np.arange(len(ankles)), (ankles @ up).argmin(axis=1)]
    # People lean, so their axis is only a prior for the plane through the supporting ankles.
    prior = (ANKLE_SIGMA_M / LEAN_SIGMA) ** 2 / STEP_COUNT * (np.eye(3) - np.outer(up, up))
    normal = up
    for _ in range(PLANE_ITERATION_COUNT):
        heights = supporting_ankles @ normal
        weights = 1 / (1 + ((heights - np.median(heights)) / ANKLE_SIGMA_M) ** 2)
        normal = np.linalg.eigh(np.cov(supporting_ankles.T, aweights=weights, bias=True) + prior)[1][:, 0]
        normal *= np.sign(normal @ up)
    return np.append(normal, SUPPORTING_ANKLE_HEIGHT_M - np.median(supporting_ankles @ normal))


def compute_world_pose(floor_plane: np.ndarray, skeletons: np.ndarray) -> np.ndarray:
    """Return the first camera's pose in a world with z up, the origin below the camera, and x where it faces."""
    up = floor_plane[:3]
    # The people are in front of the camera, which tells an optical frame from an x-forward one.
    x, _, z = np.median(skeletons[:, NECK, :3], axis=0)
    forward, image_up = ([1.0, 0.0, 0.0], [0.0, 0.0, 1.0]) if x > z else ([0.0, 0.0, 1.0], [0.0, -1.0, 0.0])
    left = np.cross(up, forward)
    if np.linalg.norm(left) < MIN_HEADING_LENGTH:
        left = np.cross(up, image_up)
    left /= np.linalg.norm(left)
    pose = np.eye(4)
    pose[:3, :3] = np.cross(left, up), left, up
    pose[2, 3] = floor_plane[3]
    return pose
