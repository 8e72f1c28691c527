"""Depth as sensor messages, in the form that drivers publish: for the demo, the benchmarks and the tests."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np

from .classes import MessageClass, to_byte_array
from .sensor_fields import POINT_FIELD_DATATYPES


def build_header(message_class: MessageClass, stamp_ns: int, frame_id: str) -> Any:
    sec, nanosec = divmod(stamp_ns, 1_000_000_000)
    stamp = message_class("builtin_interfaces/msg/Time")(sec=sec, nanosec=nanosec)
    return message_class("std_msgs/msg/Header")(stamp=stamp, frame_id=frame_id)


def build_image_message(message_class: MessageClass, header: Any, depth: np.ndarray) -> Any:
    """Return uint16 millimetres as 16UC1, or float32 metres as 32FC1."""
    height, width = depth.shape
    return message_class("sensor_msgs/msg/Image")(
        header=header,
        height=height,
        width=width,
        encoding={"u2": "16UC1", "f4": "32FC1"}[depth.dtype.str[1:]],
        is_bigendian=int(depth.dtype.byteorder == ">"),
        step=width * depth.itemsize,
        data=to_byte_array(depth),
    )


def build_info_message(
    message_class: MessageClass, header: Any, K: np.ndarray, shape: tuple[int, ...], **fields: Any
) -> Any:
    """Return the CameraInfo of a pinhole image of (height, width) ``shape``; ``fields`` replace its own."""
    pinhole = {
        "distortion_model": "plumb_bob",
        "d": [0.0] * 5,
        "k": np.asarray(K, float).ravel().tolist(),
        "r": np.eye(3).ravel().tolist(),
        "p": (K @ np.eye(3, 4)).ravel().tolist(),
    }
    return message_class("sensor_msgs/msg/CameraInfo")(
        header=header, height=shape[0], width=shape[1], **pinhole | fields
    )


def unproject_depth(depth: np.ndarray, K: np.ndarray) -> np.ndarray:
    """Return (H, W, 3) float32 metres in the optical frame, NaN for no reading, from millimetres or metres."""
    z = np.where(depth > 0, depth * (1.0 if depth.dtype.kind == "f" else 0.001), np.nan)
    rows = np.arange(depth.shape[0])[:, None]
    columns = np.arange(depth.shape[1])
    return np.stack([(columns - K[0, 2]) / K[0, 0] * z, (rows - K[1, 2]) / K[1, 1] * z, z], axis=2).astype(np.float32)


def build_cloud_message(message_class: MessageClass, header: Any, points: np.ndarray) -> Any:
    """Return (H, W, 3) or (N, 3) points in the usual 16-byte layout, or (H, W) or (N,) records in their own."""
    if points.dtype.names is None:
        padded = np.zeros((*points.shape[:-1], 4), np.float32)
        padded[..., :3] = points
        points = padded.view(np.dtype({"names": ["x", "y", "z"], "formats": ["<f4"] * 3, "itemsize": 16}))[..., 0]
    return message_class("sensor_msgs/msg/PointCloud2")(
        header=header,
        height=len(points) if points.ndim == 2 else 1,
        width=points.shape[-1],
        fields=build_point_fields(message_class, points.dtype),
        is_bigendian=points.dtype[0].byteorder == ">",
        point_step=points.itemsize,
        row_step=points.shape[-1] * points.itemsize,
        data=to_byte_array(points),
    )


@lru_cache(maxsize=8)
def build_point_fields(message_class: MessageClass, dtype: np.dtype) -> list[Any]:
    """Return the PointFields that describe a record."""
    field = message_class("sensor_msgs/msg/PointField")
    return [
        field(name=name, offset=layout[1], datatype=POINT_FIELD_DATATYPES[layout[0].str[1:]], count=1)
        for name, layout in (dtype.fields or {}).items()
    ]
