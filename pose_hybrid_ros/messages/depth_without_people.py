"""The scene without its people, as costmaps, octomaps and SLAM take it."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..camera.lens import Lens
from ..camera.mirror import mirror_intrinsics
from ..pose.segmentation.depth_filter import remove_people
from .result import CameraView

DEFAULT_MARGIN_M = 0.05
# The cloud is decimated to this many columns: 3 cm between points at 4 m and a 60 degree view, finer than a map's cell.
MAX_CLOUD_WIDTH = 160
XYZ_POINT = np.dtype([("x", "<f4"), ("y", "<f4"), ("z", "<f4")])


class RectifiedDepth(NamedTuple):
    depth: np.ndarray  #: (H, W) as REP-118 has it: uint16 millimetres with 0, or float32 metres with NaN
    K: np.ndarray


def build_depth_without_people(view: CameraView, margin_m: float) -> RectifiedDepth:
    """Return the depth with "no reading" on people. It is undistorted and unmirrored, as its consumers assume."""
    frame = view.frame
    depth = frame.depth
    if depth.dtype == np.uint16 and frame.unit == 0.001:
        no_reading = 0.0
    else:
        depth = depth * np.float32(frame.unit)
        no_reading = math.nan
        np.copyto(depth, no_reading, where=depth == 0)
    depth = remove_people(depth, view.compute_mask(margin_m))
    if frame.lens is not None:
        depth = np.append(depth, depth.dtype.type(no_reading)).take(_build_flat_lookup(frame.lens))
    return RectifiedDepth(depth[:, ::-1] if view.mirrored else depth, get_rectified_camera(view)[0])


def get_rectified_camera(view: CameraView) -> tuple[np.ndarray, tuple[int, ...]]:
    """Return K and the (height, width) of the depth without people."""
    frame = view.frame
    K, shape = (frame.K, frame.depth.shape) if frame.lens is None else (frame.lens.K, frame.lens.lookup.shape[:2])
    return (mirror_intrinsics(K, shape[1]) if view.mirrored else K), shape


def build_decimated_cloud(image: RectifiedDepth, axes: np.ndarray | None) -> np.ndarray:
    """Return (h, w) XYZ_POINT records in metres, NaN for no reading, on ``axes`` or else the optical axes."""
    stride = math.ceil(image.depth.shape[1] / MAX_CLOUD_WIDTH)
    samples = image.depth[::stride, ::stride]
    depth_m = samples * np.float32(0.001 if samples.dtype == np.uint16 else 1.0)
    np.copyto(depth_m, np.nan, where=~((depth_m > 0) & (depth_m < np.inf)))
    points = np.empty(samples.shape, XYZ_POINT)
    for name, rays in zip(
        "xyz", _build_rays(image.K.tobytes(), None if axes is None else axes.tobytes(), samples.shape, stride)
    ):
        np.multiply(rays, depth_m, out=points[name])
    return points


@lru_cache(maxsize=2)
def _build_flat_lookup(lens: Lens) -> np.ndarray:
    """Return the index of each undistorted pixel in the flat source image; -1 where there is none."""
    columns, rows = np.moveaxis(lens.lookup.astype(np.intp), 2, 0)
    return np.where(columns < 0, -1, rows * lens.shape[1] + columns)


@lru_cache(maxsize=2)
def _build_rays(intrinsics: bytes, axes: bytes | None, shape: tuple[int, int], stride: int) -> np.ndarray:
    """Return (3, h, w) float32 points at unit depth, from the bytes of K and of the (3, 3) axes."""
    rows, columns = np.indices(shape) * stride
    pixels = np.array([columns, rows, np.ones(shape)])
    unprojection = np.linalg.inv(np.frombuffer(intrinsics).reshape(3, 3))
    if axes is not None:
        unprojection = np.frombuffer(axes).reshape(3, 3) @ unprojection
    return np.tensordot(unprojection, pixels, 1).astype(np.float32)
