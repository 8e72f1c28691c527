"""Joint refinement of all camera poses by robust Gauss-Newton on the matched joints and the floor."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from ...core.geometry import to_world
from ...core.skeleton import NECK
from .correspondences import SkeletonPairs

ITERATION_COUNT = 10
JOINT_SIGMA_M = 0.04  # the scale of the Cauchy loss
#: The errors of consecutive frames and of one body's joints are correlated, so a pair of cameras counts as at most
#: this many independent joints. It sets the weight of the floor against the people.
MAX_INDEPENDENT_JOINT_COUNT = 150
FLOOR_NORMAL_SIGMA = np.radians(0.8)
FLOOR_HEIGHT_SIGMA_M = 0.015
#: Beyond these a camera's plane is not the others' floor, and is ignored.
MAX_FLOOR_NORMAL_ERROR = np.radians(5)
MAX_FLOOR_HEIGHT_ERROR_M = 0.15
MIN_RESIDUAL_WEIGHT = 0.25


def adjust_poses(
    poses: Sequence[np.ndarray],
    matches: Mapping[tuple[int, int], SkeletonPairs],
    floor_planes: Sequence[np.ndarray | None] = (),
) -> list[np.ndarray]:
    """Return the refined poses, of which the first stays fixed.

    ``matches`` are keyed by the indices of their reference and other camera. ``floor_planes`` are (4,) in each
    camera's frame, and those that describe the same floor are made to coincide.
    """
    # About the people's centre, where the floor is measured, its height and its tilt are independent.
    centre = np.mean(
        [to_world(pairs.reference[:, NECK, :3], poses[key[0]]).mean(axis=0) for key, pairs in matches.items()], axis=0
    )
    poses = [pose.copy() for pose in poses]
    for pose in poses:
        pose[:3, 3] -= centre
    for _ in range(ITERATION_COUNT):
        # Each camera has a rotation vector and a translation, both applied in the common frame.
        hessian = np.zeros((6 * len(poses), 6 * len(poses)))
        gradient = np.zeros(6 * len(poses))
        terms = [
            (cameras, *_linearize_joints(pairs, *(poses[c] for c in cameras))) for cameras, pairs in matches.items()
        ]
        terms += _linearize_floors(poses, floor_planes)
        for cameras, jacobian, residuals in terms:
            columns = np.concatenate([np.arange(6) + 6 * camera for camera in cameras])
            hessian[np.ix_(columns, columns)] += jacobian.T @ jacobian
            gradient[columns] += jacobian.T @ residuals
        steps = -np.linalg.lstsq(hessian[6:, 6:], gradient[6:], rcond=None)[0]
        for pose, step in zip(poses[1:], steps.reshape(-1, 6)):
            pose[:3] = Rotation.from_rotvec(step[:3]).as_matrix() @ pose[:3]
            pose[:3, 3] += step[3:]
    for pose in poses:
        pose[:3, 3] += centre
    return poses


def compute_residual(matches: Iterable[tuple[SkeletonPairs, np.ndarray]]) -> float:
    """Return the median distance between the confident joints of matches, each given with its relative pose."""
    distances, weights = [], []
    for pairs, pose in matches:
        distances.append(np.linalg.norm(to_world(pairs.other[..., :3], pose) - pairs.reference[..., :3], axis=2))
        weights.append(pairs.get_weights())
    all_weights = np.concatenate(weights)
    return float(np.median(np.concatenate(distances)[all_weights >= MIN_RESIDUAL_WEIGHT * all_weights.max()]))


def transform_plane(plane: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """Return a (4,) plane of a camera's frame in the frame in which that camera has ``pose``."""
    normal = pose[:3, :3] @ plane[:3]
    return np.append(normal, plane[3] - normal @ pose[:3, 3])


def is_same_floor(first: np.ndarray, second: np.ndarray) -> bool:
    """Return whether two (4,) planes in one frame are the same floor, within the error of a calibration."""
    is_parallel = np.linalg.norm(first[:3] - second[:3]) < MAX_FLOOR_NORMAL_ERROR
    return bool(is_parallel and abs(first[3] - second[3]) < MAX_FLOOR_HEIGHT_ERROR_M)


def _compute_point_jacobians(points: np.ndarray) -> np.ndarray:
    """Return the (N, 3, 6) derivatives of (N, 3) points by a rotation vector and a translation."""
    jacobians = np.empty((len(points), 3, 6))
    jacobians[..., :3] = np.cross(np.eye(3), points[:, None]).swapaxes(1, 2)
    jacobians[..., 3:] = np.eye(3)
    return jacobians


def _linearize_joints(
    pairs: SkeletonPairs, reference_pose: np.ndarray, other_pose: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the whitened (3 N, 12) Jacobian and (3 N,) residuals of the joints of two cameras."""
    reference = to_world(pairs.reference[..., :3].reshape(-1, 3), reference_pose)
    other = to_world(pairs.other[..., :3].reshape(-1, 3), other_pose)
    residuals = reference - other
    weights = pairs.get_weights().ravel() ** 2 / (1 + (residuals**2).sum(axis=1) / JOINT_SIGMA_M**2)
    weights *= min(MAX_INDEPENDENT_JOINT_COUNT / max(weights.sum(), 1e-12), 1.0)
    scales = np.sqrt(weights)[:, None] / JOINT_SIGMA_M
    jacobians = np.concatenate([_compute_point_jacobians(reference), -_compute_point_jacobians(other)], axis=2)
    return (jacobians * scales[..., None]).reshape(-1, 12), (residuals * scales).ravel()


def _linearize_floors(
    poses: Sequence[np.ndarray], floor_planes: Sequence[np.ndarray | None]
) -> list[tuple[tuple[int, int], np.ndarray, np.ndarray]]:
    """Return the cameras, the whitened (4, 12) Jacobian and the (4,) residuals of each pair of floor planes."""
    planes = {c: transform_plane(plane, poses[c]) for c, plane in enumerate(floor_planes) if plane is not None}
    jacobians = {}
    for camera, plane in planes.items():
        jacobians[camera] = np.zeros((4, 6))
        jacobians[camera][:3, :3] = _compute_point_jacobians(plane[None, :3])[0, :, :3]
        jacobians[camera][3, 3:] = -plane[:3]
    scales = 1 / np.array([*[FLOOR_NORMAL_SIGMA] * 3, FLOOR_HEIGHT_SIGMA_M]) / np.sqrt(max(len(planes), 1))
    return [
        ((a, b), np.hstack([jacobians[a], -jacobians[b]]) * scales[:, None], (planes[a] - planes[b]) * scales)
        for a in planes
        for b in planes
        if a < b and is_same_floor(planes[a], planes[b])
    ]
