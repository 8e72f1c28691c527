"""Quaternions in ROS order: x, y, z, w."""

from __future__ import annotations

import numpy as np


def _build_outer_product_matrix() -> np.ndarray:
    """Return the (9, 16) matrix M for which ``R.ravel() @ M`` is ``4 q q^T - I`` of the rotation's quaternion q."""
    xx, xy, xz, yx, yy, yz, zx, zy, zz = np.eye(9)
    rows = [
        [xx - yy - zz, xy + yx, xz + zx, zy - yz],
        [xy + yx, yy - xx - zz, yz + zy, xz - zx],
        [xz + zx, yz + zy, zz - xx - yy, yx - xy],
        [zy - yz, xz - zx, yx - xy, xx + yy + zz],
    ]
    return np.array(rows).reshape(16, 9).T.copy()


_OUTER_PRODUCT_MATRIX = _build_outer_product_matrix()
_FLAT_IDENTITY = np.eye(4).ravel()


def convert_to_quaternions(rotations: np.ndarray) -> np.ndarray:
    """Convert (..., 3, 3) rotation matrices to (..., 4) unit quaternions with w >= 0."""
    products = rotations.reshape(-1, 9) @ _OUTER_PRODUCT_MATRIX + _FLAT_IDENTITY
    # Each row is a multiple of the quaternion; the one with the largest diagonal element is the best conditioned.
    rows = products.reshape(-1, 4, 4)[np.arange(len(products)), products[:, ::5].argmax(axis=1)]
    lengths = np.sqrt((rows * rows).sum(axis=1))
    return (rows / np.copysign(lengths, rows[:, 3])[:, None]).reshape(*rotations.shape[:-2], 4)


def align_signs(quaternions: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Return (N, 4) ``quaternions``, each with the sign that is nearer to its row of ``reference``."""
    return np.where((quaternions * reference).sum(axis=1, keepdims=True) < 0, -quaternions, quaternions)


def multiply_quaternions(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return the product of one quaternion ``left`` with each of (N, 4) ``right``."""
    x, y, z, w = left.tolist()
    return right @ np.array([[w, -z, y, x], [z, w, -x, y], [-y, x, w, z], [-x, -y, -z, w]]).T
