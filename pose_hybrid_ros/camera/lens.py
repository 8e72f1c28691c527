"""Lens distortion, as a lookup table from a virtual pinhole image into the distorted one."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..core.errors import InputError
from .frame import check_size, validate_intrinsics

#: OpenCV's k1 k2 p1 p2 k3 k4 k5 k6 (as many as are given) for the first two; k1 k2 k3 k4 for the fisheye.
MODELS = ("plumb_bob", "rational_polynomial", "equidistant")
MAX_ANGLE = np.radians(70)  # from the optical axis: a pinhole image grows without bound towards 90 degrees
MAX_LOOKUP_PIXELS = 1_500_000  # 6 MB; a larger virtual image gets a shorter focal length instead
LOOKUP_CHUNK_ROWS = 64  # rows of the lookup table computed at once, which bounds the temporary memory


class Lens:
    """A distortion model for ``Frame.from_depth``. Construction takes tens of milliseconds, so reuse it."""

    def __init__(self, K: Any, coefficients: Any, model: str, shape: tuple[int, int]) -> None:
        """``K``, ``coefficients`` and ``model`` are CameraInfo's; ``shape`` is the image's (height, width)."""
        check_size(*shape)
        self.shape = (int(shape[0]), int(shape[1]))
        self._is_fisheye = model == "equidistant"
        self._coefficients = _validate_coefficients(coefficients, model)
        self._source_K = validate_intrinsics(K)
        self._max_slope = self._compute_max_slope()
        self.K, size = self._fit_virtual_camera()  #: (3, 3) intrinsics of the virtual image
        self.lookup = np.empty((*size, 2), np.int16)  #: (h, w, 2) source column and row; -1 where there is none
        x = (np.arange(size[1]) - self.K[0, 2]) / self.K[0, 0]
        y = (np.arange(size[0]) - self.K[1, 2]) / self.K[1, 1]
        for top in range(0, size[0], LOOKUP_CHUNK_ROWS):
            rows = slice(top, top + LOOKUP_CHUNK_ROWS)
            self.lookup[rows] = self._compute_source_pixels(x, y[rows, None])

    def distort(self, rays: np.ndarray) -> np.ndarray:
        """Distort (N, 2) rays, x/z and y/z. Outside the model's valid range the result is extrapolated linearly."""
        extrapolation = np.maximum(np.hypot(rays[:, 0], rays[:, 1]) / self._max_slope, 1.0)
        distorted = self._apply_distortion(rays[:, 0] / extrapolation, rays[:, 1] / extrapolation)
        return np.stack(distorted, axis=1) * extrapolation[:, None]

    def _apply_distortion(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        r2 = x * x + y * y
        if self._is_fisheye:
            k1, k2, k3, k4 = self._coefficients
            radius = np.sqrt(r2) + 1e-12
            angle = np.arctan(radius)
            a2 = angle * angle
            scale = angle * (1 + a2 * (k1 + a2 * (k2 + a2 * (k3 + a2 * k4)))) / radius
            return x * scale, y * scale
        k1, k2, p1, p2, k3, k4, k5, k6 = self._coefficients
        with np.errstate(divide="ignore", invalid="ignore"):
            scale = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
            scale = scale + 2 * (p1 * y + p2 * x)
            return x * scale + p2 * r2, y * scale + p1 * r2

    def _compute_max_slope(self) -> float:
        """Return the largest x/z up to which the distortion is monotonic. Beyond it the scene would appear twice."""
        radii = np.tan(np.linspace(0, MAX_ANGLE, 512))
        is_increasing = (
            np.diff(self._apply_distortion(radii, 0 * radii)[0] - self._apply_distortion(-radii, 0 * radii)[0]) > 0
        )
        return float(radii[-1 if is_increasing.all() else max(int(is_increasing.argmin()), 1)])

    def _compute_source_pixels(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return the (..., 2) nearest column and row for the rays ``x`` and ``y``; -1 outside the image."""
        (fx, _, cx), (_, fy, cy), _ = self._source_K
        distorted_x, distorted_y = self._apply_distortion(x, y)
        column = np.rint(distorted_x * fx + cx)
        row = np.rint(distorted_y * fy + cy)
        is_visible = (column >= 0) & (column < self.shape[1]) & (row >= 0) & (row < self.shape[0])
        is_visible &= x * x + y * y <= self._max_slope**2
        return np.stack([np.where(is_visible, column, -1), np.where(is_visible, row, -1)], axis=-1)

    def _fit_virtual_camera(self) -> tuple[np.ndarray, tuple[int, int]]:
        """Return the intrinsics and (height, width) of a pinhole image that covers the sensor's field of view."""
        rays = np.tan(np.linspace(-1, 1, 301) * np.arctan(self._max_slope))
        is_visible = self._compute_source_pixels(rays, rays[:, None])[..., 0] >= 0
        if not is_visible.any():
            raise InputError("the distortion coefficients map every ray outside the image: the calibration is wrong")
        indices = np.argwhere(is_visible)[:, ::-1]
        low = rays[np.maximum(indices.min(axis=0) - 1, 0)]
        high = rays[np.minimum(indices.max(axis=0) + 1, len(rays) - 1)]
        focal_length = self._source_K.diagonal()[:2]
        span = np.maximum((high - low) * focal_length, 1.0)
        focal_length = focal_length * min(1.0, np.sqrt(MAX_LOOKUP_PIXELS / span.prod()), 4096 / span.max())
        # Keep the source's subpixel phase, so that a mild lens neither skips nor repeats pixels near the centre.
        centre = np.ceil(-low * focal_length) + self._source_K[:2, 2] % 1
        width, height = (np.maximum(high * focal_length + centre, 0) + 1).astype(int).tolist()
        return np.array([[focal_length[0], 0, centre[0]], [0, focal_length[1], centre[1]], [0, 0, 1]]), (height, width)


def _validate_coefficients(coefficients: Any, model: str) -> list[float]:
    if model not in MODELS:
        raise InputError(f"the distortion model {model!r} is not one of {', '.join(MODELS)}: use a rectified image")
    values = np.asarray(coefficients, np.float64).ravel()
    count = 4 if model == "equidistant" else 8
    if count == 4 and len(values) == 8 and not values[2:4].any():
        values = np.delete(values, [2, 3])  # Orbbec's driver keeps zeros at the indices of p1 and p2
    if values[count:].any():
        raise InputError(f"{model} has at most {count} coefficients, not {len(values)}: use a rectified image")
    if not (np.abs(values) < 1e6).all():
        raise InputError(f"the distortion coefficients are not calibrated: {values.tolist()}")
    return [*values.tolist(), *[0.0] * count][:count]
