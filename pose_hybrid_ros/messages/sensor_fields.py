"""Arrays as serialised sensor_msgs."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from .cdr import CdrWriter
from .points import FIELD_TYPES

POINT_FIELD_DATATYPES = {code: datatype for datatype, code in FIELD_TYPES.items()}


def serialize_image(stamp_ns: int, frame_id: str, pixels: np.ndarray, encoding: str) -> bytes:
    """Return a sensor_msgs/Image of little-endian (H, W) or (H, W, C) ``pixels``."""
    height, width = pixels.shape[:2]
    writer = CdrWriter()
    writer.write_header(stamp_ns, frame_id)
    writer.write_values("2I", height, width)
    writer.write_string(encoding)
    writer.write_values("?", False)  # is_bigendian
    writer.write_values("I", pixels.nbytes // height)
    writer.write_byte_sequence(pixels)
    return writer.to_bytes()


def serialize_camera_info(stamp_ns: int, frame_id: str, K: np.ndarray, shape: tuple[int, ...]) -> bytes:
    """Return the sensor_msgs/CameraInfo of a rectified image of (height, width) ``shape``."""
    writer = CdrWriter()
    writer.write_header(stamp_ns, frame_id)
    writer.write_cached(_write_calibration, shape, K.tobytes())
    return writer.to_bytes()


def serialize_cloud(stamp_ns: int, frame_id: str, records: np.ndarray, is_dense: bool = False) -> bytes:
    """Return a sensor_msgs/PointCloud2 of (N,) or (H, W) little-endian ``records``."""
    height, width = records.shape if records.ndim == 2 else (1, len(records))
    writer = CdrWriter()
    writer.write_header(stamp_ns, frame_id)
    writer.write_values("2I", height, width)
    writer.write_cached(_write_point_fields, records.dtype)
    writer.write_values("2I", records.itemsize, width * records.itemsize)
    writer.write_byte_sequence(records.reshape(-1).view(np.uint8))
    writer.write_values("?", is_dense)
    return writer.to_bytes()


def serialize_joint_state(
    stamp_ns: int, frame_id: str, positions_by_suffix: Mapping[str, Mapping[str, float]]
) -> bytes:
    """Return a sensor_msgs/JointState of positions, each named ``<joint>_<suffix>``."""
    values = [value for positions in positions_by_suffix.values() for value in positions.values()]
    writer = CdrWriter()
    writer.write_header(stamp_ns, frame_id)
    writer.write_length(len(values))
    for suffix, positions in positions_by_suffix.items():
        writer.write_cached(write_suffixed_names, tuple(positions), suffix)
    writer.write_length(len(values))
    writer.write_array(np.array(values, float))
    writer.write_values("2I", 0, 0)  # no velocities or efforts
    return writer.to_bytes()


def write_suffixed_names(writer: CdrWriter, names: tuple[str, ...], suffix: str) -> None:
    """Write the strings ``<name>_<suffix>``."""
    writer.write_strings([f"{name}_{suffix}" for name in names])


def _write_calibration(writer: CdrWriter, shape: tuple[int, int], intrinsics: bytes) -> None:
    K = np.frombuffer(intrinsics).reshape(3, 3)
    writer.write_values("2I", *shape)
    writer.write_string("plumb_bob")
    writer.write_length(5)
    for values in (np.zeros(5), K, np.eye(3), K @ np.eye(3, 4)):
        writer.write_array(values)
    writer.write_values("6I?", 0, 0, 0, 0, 0, 0, False)  # no binning or region of interest


def _write_point_fields(writer: CdrWriter, dtype: np.dtype) -> None:
    fields: Mapping[str, tuple] = dtype.fields or {}
    writer.write_length(len(fields))
    for name, (field_dtype, offset, *_) in fields.items():
        writer.write_string(name)
        writer.write_values("IB", offset, POINT_FIELD_DATATYPES[field_dtype.str[1:]])
        writer.write_values("I", 1)  # count
    writer.write_values("?", False)  # is_bigendian
