"""The fields of a PointCloud2, as views of its buffer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..camera.cloud.projector import check_points
from ..core.errors import InputError

#: NumPy's code for each of PointField's datatypes.
FIELD_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 8: "f8"}


def read_fields(cloud: Any, names: Sequence[str]) -> list[np.ndarray]:
    """Return one (height, width) view for each name, checked to lie inside the message's data."""
    height, width = cloud.height, cloud.width
    step = cloud.point_step
    check_points(height * width)
    if not height * width:
        return [np.empty((1, 0), np.float32) for _ in names]
    fields = {field.name: field for field in cloud.fields}
    if missing := [name for name in names if name not in fields]:
        raise InputError(f"the cloud has no field {', '.join(missing)}; its fields are {', '.join(fields) or 'none'}")
    data = np.frombuffer(cloud.data, np.uint8)
    # Drivers that drop points or reshape the cloud often leave row_step as it was; dense data cannot be misread.
    row_step = width * step if height == 1 or len(data) == height * width * step else cloud.row_step
    if row_step < width * step or len(data) < (height - 1) * row_step + width * step:
        raise InputError(
            f"the cloud's {len(data)} bytes do not hold {width}x{height} points of {step} bytes in rows of {row_step}"
        )
    views = []
    for name in names:
        field = fields[name]
        if field.datatype not in FIELD_TYPES:
            raise InputError(f"the cloud's field {name} has the unknown datatype {field.datatype}")
        dtype = np.dtype((">" if cloud.is_bigendian else "<") + FIELD_TYPES[field.datatype])
        if field.offset + dtype.itemsize > step:
            raise InputError(f"the cloud's field {name} at byte {field.offset} is past the end of a {step}-byte point")
        views.append(make_strided_view(data, dtype, (height, width), (row_step, step), field.offset))
    return views


def make_strided_view(
    data: np.ndarray, dtype: np.dtype, shape: tuple[int, int], strides: tuple[int, int], offset: int = 0
) -> np.ndarray:
    """Return a read-only view of bytes, or a copy if a stride is not a multiple of the item size, as kernels need."""
    view = np.ndarray(shape, dtype, data, offset, strides)
    if strides[0] % dtype.itemsize or strides[1] % dtype.itemsize:
        view = view.copy()
    view.flags.writeable = False
    return view
