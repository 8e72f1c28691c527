"""Samples the input image in place, as another pinhole camera at the same position would see it."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np
from numba import types

from ..core.errors import InputError
from ..core.jit import kernel
from .frame import Frame

OUTSIDE = 0  #: a sample beyond the image's edge; like an occluder, it may hide anything

_NO_LOOKUP = np.empty((0, 0, 2), np.int16)
_NO_MASK = np.empty((0, 0), bool)


class DepthResampler:
    """A frame, and the mask of the pixels that may be read."""

    def __init__(self, frame: Frame, mask: Any = None) -> None:
        if mask is not None:
            mask = np.asarray(mask, bool)
            if mask.shape != frame.depth.shape:
                raise InputError(f"mask has shape {mask.shape}, expected that of the depth image, {frame.depth.shape}")
        #: the pinhole camera that sees what the frame does, and its height and width
        self.K = frame.K if frame.lens is None else frame.lens.K
        self.size = frame.depth.shape if frame.lens is None else frame.lens.lookup.shape[:2]
        self._depth = frame.depth
        self._cm_per_unit = frame.unit * 100
        self._lookup = _NO_LOOKUP if frame.lens is None else frame.lens.lookup
        self._mask = _NO_MASK if mask is None else mask
        self._kernel = _compile_signatures()

    def __call__(
        self,
        rotation: np.ndarray,
        intrinsics: tuple[float, float, float],
        shape: tuple[int, int],
        offset_cm: int,
        max_value: int,
    ) -> np.ndarray:
        """Return int16 centimetres beyond ``offset_cm``, from OUTSIDE to ``max_value``, which is also "no reading".

        The view's axes are the columns of ``rotation``. ``intrinsics`` are its focal length, centre column and row.
        """
        focal, centre_column, centre_row = intrinsics
        image = np.empty(shape, np.int16)
        self._kernel(
            self._depth,
            self._cm_per_unit,
            self.K,
            self._lookup,
            self._mask,
            rotation,
            focal,
            centre_column,
            centre_row,
            offset_cm,
            max_value,
            image,
        )
        return image


@cache
def _compile_signatures() -> Any:
    """Two signatures serve every stride and read-only buffer, so no new kind of input stalls the node to compile."""

    def any_layout(dtype: Any, dimensions: int) -> Any:
        return types.Array(dtype, dimensions, "A", readonly=True, aligned=False)

    f8, i8 = types.float64, types.int64
    source = (f8, any_layout(f8, 2), any_layout(types.int16, 3), any_layout(types.boolean, 2))
    view = (any_layout(f8, 2), f8, f8, f8, i8, i8, types.int16[:, ::1])
    for dtype in (types.uint16, types.float32):
        _resample.compile((any_layout(dtype, 2), *source, *view))
    _resample.disable_compile()
    return _resample


@kernel
def _resample(
    depth: np.ndarray,
    cm_per_unit: float,
    K: np.ndarray,
    lookup: np.ndarray,
    mask: np.ndarray,
    R: np.ndarray,
    focal: float,
    centre_column: float,
    centre_row: float,
    offset_cm: int,
    max_value: int,
    image: np.ndarray,
) -> None:
    f4 = np.float32
    cell_count = image.shape[1]
    height, width = (lookup.shape[0], lookup.shape[1]) if len(lookup) else depth.shape
    fx, fy, cx, cy = f4(K[0, 0]), f4(K[1, 1]), f4(K[0, 2] + 0.5), f4(K[1, 2] + 0.5)
    step_x, step_y, step_z = f4(R[0, 0] / focal), f4(R[1, 0] / focal), f4(R[2, 0] / focal)
    columns = np.empty(cell_count, np.int32)
    rows = np.empty(cell_count, np.int32)
    scales = np.empty(cell_count, np.float32)
    readings = np.empty(cell_count, np.float32)
    for row in range(image.shape[0]):
        a, b = -centre_column / focal, (row - centre_row) / focal
        x = f4(R[0, 0] * a + R[0, 1] * b + R[0, 2])
        y = f4(R[1, 0] * a + R[1, 1] * b + R[1, 2])
        z = f4(R[2, 0] * a + R[2, 1] * b + R[2, 2])
        # The reads have a loop of their own, so that the arithmetic before and after them vectorises.
        for i in range(cell_count):
            inverse_z = f4(1) / (z + step_z * f4(i))
            u, v = (x + step_x * f4(i)) * inverse_z * fx + cx, (y + step_y * f4(i)) * inverse_z * fy + cy
            is_inside = (inverse_z > 0) & (u >= 0) & (u < f4(width)) & (v >= 0) & (v < f4(height))
            columns[i] = np.int32(u if is_inside else f4(-1))
            rows[i] = np.int32(v if is_inside else f4(-1))
            scales[i] = inverse_z * f4(cm_per_unit)
        for i in range(cell_count if len(lookup) else 0):
            if columns[i] >= 0:
                r, c = np.uint32(rows[i]), np.uint32(columns[i])
                is_inside = np.uint32(lookup[r, c, 1]) < depth.shape[0] and np.uint32(lookup[r, c, 0]) < depth.shape[1]
                columns[i] = lookup[r, c, 0] if is_inside else -1
                rows[i] = lookup[r, c, 1] if is_inside else -1
        for i in range(cell_count):
            readings[i] = f4(depth[np.uint32(max(rows[i], 0)), np.uint32(max(columns[i], 0))])
        for i in range(cell_count if len(mask) else 0):
            if not mask[np.uint32(max(rows[i], 0)), np.uint32(max(columns[i], 0))]:
                readings[i] = 0
        values = image[row]
        for i in range(cell_count):
            reading_cm = readings[i] * scales[i]
            value = min(max(reading_cm - f4(offset_cm - 0.5), f4(OUTSIDE)), f4(max_value))
            value = value if reading_cm > 0 else f4(max_value)
            values[i] = np.int32(value if columns[i] >= 0 else f4(OUTSIDE))
