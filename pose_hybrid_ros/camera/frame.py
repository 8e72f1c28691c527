"""One depth image with its camera, checked so that kernels may sample it in place."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.errors import InputError

if TYPE_CHECKING:
    from .lens import Lens

MAX_SIDE = 8192  # pixels
MAX_PIXELS = 4096 * 3072  # depth aligned to an Azure Kinect's largest colour image
_ROUNDING_TOLERANCE = 1e-3


@dataclass(frozen=True, eq=False)
class Frame:
    """Make one with ``Frame.from_depth``, which checks it."""

    depth: np.ndarray  #: (H, W) uint16 or float32 with any strides; 0, NaN and ±Inf are "no reading"
    K: np.ndarray  #: (3, 3) float64 intrinsics
    unit: float  #: metres per value of ``depth``
    lens: Lens | None = None  #: None for a rectified image
    axes: np.ndarray | None = None  #: (3, 3) from the optical frame to the input's, where they differ
    is_projected: bool = False  #: made from a point cloud, so K is fitted and its principal point can be anywhere

    @classmethod
    def from_depth(
        cls,
        depth: Any,
        K: Any,
        unit: float | None = None,
        lens: Lens | None = None,
        axes: np.ndarray | None = None,
        is_projected: bool = False,
    ) -> Frame:
        """Without ``unit``, integers are millimetres and floats metres. Native uint16 and float32 are not copied."""
        depth = np.asarray(depth)
        if depth.ndim == 3 and depth.shape[2] == 1:
            depth = depth[..., 0]
        if depth.ndim != 2:
            raise InputError(f"depth must be one channel of shape (height, width), not {depth.shape}")
        check_size(*depth.shape)
        if lens is not None and lens.shape != depth.shape:
            raise InputError(f"the lens was calibrated for images of shape {lens.shape}, not {depth.shape}")
        if depth.dtype.kind not in "uif" or depth.dtype.itemsize == 1:
            raise InputError(f"depth must be 16-bit millimetres or float metres, not {depth.dtype}")
        if unit is None:
            unit = 1.0 if depth.dtype.kind == "f" else 0.001
        elif not 0 < unit < np.inf:
            raise InputError(f"the depth unit must be a positive number of metres, not {unit}")
        if depth.dtype != np.uint16 and depth.dtype != np.float32:
            with np.errstate(over="ignore", invalid="ignore"):
                depth = depth.astype(np.uint16 if depth.dtype.str[1:] == "u2" else np.float32)
        return cls(depth, validate_intrinsics(K), float(unit), lens, axes, is_projected)

    def project(self, points: np.ndarray) -> np.ndarray:
        """Project (N, 3) metres in the optical frame to (N, 2) columns and rows."""
        rays = points[:, :2] / np.maximum(points[:, 2:], 1e-3)
        if self.lens is not None:
            rays = self.lens.distort(rays)
        return rays @ self.K[:2, :2].T + self.K[:2, 2]


def check_size(height: int, width: int) -> None:
    """Refuse an image that is empty, or larger than any depth camera's."""
    if height < 1 or width < 1:
        raise InputError(f"the image is empty ({width}x{height})")
    if max(height, width) > MAX_SIDE or height * width > MAX_PIXELS:
        raise InputError(f"{width}x{height} is past the limit of {MAX_SIDE} a side and {MAX_PIXELS} pixels")


def validate_intrinsics(K: Any) -> np.ndarray:
    """Return ``K`` as a (3, 3) float64 array."""
    try:
        matrix = np.array(K, np.float64, order="C").reshape(3, 3)
    except (TypeError, ValueError):
        raise InputError("K must be a 3x3 matrix of intrinsics") from None
    (fx, _, cx), (_, fy, cy), last_row = matrix.tolist()
    if not (1 <= fx < 1e6 and 1 <= fy < 1e6 and abs(cx) < 1e6 and abs(cy) < 1e6):
        raise InputError(f"the intrinsics are not calibrated: fx={fx:g}, fy={fy:g}, cx={cx:g}, cy={cy:g}")
    if not np.isfinite(matrix).all():
        raise InputError(f"the intrinsics are not all finite: {matrix.tolist()}")
    if last_row[0] or last_row[1]:
        raise InputError(f"the last row of K must be 0 0 1, not {last_row}: is it transposed?")
    if abs(last_row[2] - 1) > _ROUNDING_TOLERANCE:
        raise InputError(f"K[2, 2] must be 1, not {last_row[2]:g}: to resize, scale only its first two rows")
    return matrix


def validate_pose(pose: Any) -> np.ndarray:
    """Return ``pose`` as a (4, 4) float64 array of a rotation and a translation."""
    try:
        matrix = np.array(pose, np.float64, order="C").reshape(4, 4)
    except (TypeError, ValueError):
        raise InputError("camera_pose must be a 4x4 matrix") from None
    rotation = matrix[:3, :3]
    if not (np.abs(matrix).max() < 1e9 and np.abs(rotation @ rotation.T - np.eye(3)).max() < 0.01):
        raise InputError("camera_pose must hold a rotation and a finite translation")
    if matrix[3, :3].any():
        raise InputError(f"the last row of camera_pose must be 0 0 0 1, not {matrix[3].tolist()}: is it transposed?")
    if abs(matrix[3, 3] - 1) > _ROUNDING_TOLERANCE:
        raise InputError(f"the last row of camera_pose must be 0 0 0 1, not {matrix[3].tolist()}")
    if np.linalg.det(rotation) < 0:
        raise InputError("camera_pose is a reflection, expected a rotation; for a flipped image, set mirrored")
    return matrix
