"""CameraInfo to the intrinsics of the image that actually arrives."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..camera.frame import validate_intrinsics
from ..camera.lens import Lens
from ..camera.plausibility import find_intrinsics_problem
from ..core.errors import InputError

MIN_DISTORTION = 1e-4  # Smaller coefficients move no pixel of a depth camera.
MAX_ASPECT_ERROR = 0.005  # relative; within it, an image of another size is the same view, scaled


class Calibration(NamedTuple):
    """The values of a CameraInfo, which compare equal while the camera's configuration is unchanged."""

    size: tuple[int, int]  #: width and height at full resolution
    K: bytes  #: float64, as are the next two; bytes compare equal even where they hold NaN
    P: bytes
    D: bytes
    model: str
    binning: tuple[int, int]
    roi: tuple[int, int, int, int]  #: x, y, width and height, at full resolution

    @classmethod
    def from_message(cls, info: Any) -> Calibration:
        arrays = (info.k, info.p, info.d) if hasattr(info, "k") else (info.K, info.P, info.D)  # ROS 1 has capitals.
        K, P, D = (np.asarray(values, np.float64).tobytes() for values in arrays)
        roi = (info.roi.x_offset, info.roi.y_offset, info.roi.width, info.roi.height)
        return cls((info.width, info.height), K, P, D, info.distortion_model, (info.binning_x, info.binning_y), roi)

    def build_camera(self, shape: tuple[int, int], rectified: bool) -> tuple[np.ndarray, Lens | None]:
        """Return the intrinsics and the lens of an image of (height, width) ``shape``.

        K and D describe the raw image, and P the rectified one: both topics share one CameraInfo.
        Where the matrix that applies is unset or implausible and the other is not, the other is used.
        """
        raw_matrix = np.frombuffer(self.K).reshape(3, 3)
        rectified_matrix = np.frombuffer(self.P).reshape(3, 4)[:, :3]
        rectified = rectified or not raw_matrix.any()
        matrices = [rectified_matrix, raw_matrix] if rectified else [raw_matrix, rectified_matrix]
        candidates = [self._adjust_to_image(matrix, shape) for matrix in matrices]
        K = validate_intrinsics(max(candidates, key=lambda matrix: _rank_intrinsics(matrix, shape)))
        coefficients = np.frombuffer(self.D)
        # A fisheye without coefficients still bends rays.
        if rectified or (self.model != "equidistant" and (np.abs(coefficients) < MIN_DISTORTION).all()):
            return K, None
        return K, Lens(K, coefficients, self.model, shape)

    def _adjust_to_image(self, matrix: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
        offset, scale = self._compute_window(shape)
        adjusted = matrix.copy()
        adjusted[:2, 2] -= offset
        adjusted[:2] *= scale[:, None]
        return adjusted

    def _compute_window(self, shape: tuple[int, int]) -> tuple[tuple[int, int], np.ndarray]:
        """Return the full-resolution pixel at which the image starts, and its pixels per full-resolution pixel."""
        image_size = np.array(shape[::-1])
        binning = np.maximum(self.binning, 1)
        is_cropped = all(self.roi[2:])
        offset = self.roi[:2] if is_cropped else (0, 0)
        window_size = np.array(self.roi[2:] if is_cropped else self.size)
        if not window_size.all() or (np.abs(window_size / binning - image_size) < 1).all():
            return offset, 1 / binning
        if shape[::-1] == self.size:  # The driver has applied them to K already, or reports them without cropping.
            return (0, 0), np.ones(2)
        scale = image_size / window_size
        if abs(scale[0] / scale[1] - 1) < MAX_ASPECT_ERROR:
            return offset, scale
        expected = "x".join(map(str, window_size // binning))
        raise InputError(f"the image is {shape[1]}x{shape[0]}, but its CameraInfo describes {expected}")


def _rank_intrinsics(matrix: np.ndarray, shape: tuple[int, int]) -> tuple[bool, bool]:
    """Return a sort key: plausible intrinsics rank above valid ones, and those above invalid ones."""
    try:
        validate_intrinsics(matrix)
    except InputError:
        return False, False
    return True, not find_intrinsics_problem(matrix, shape)
