"""Three-vectors as tuples, which kernels keep in registers."""

from __future__ import annotations

import math
from typing import Any

from ...core.jit import inner_kernel

Vector = tuple[float, float, float]
Record = Any  #: an element of a structured array: the state of layout.py, or the model of body_model.py


@inner_kernel
def add_scaled(a: Vector, b: Vector, factor: float) -> Vector:
    return a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]


@inner_kernel
def subtract(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inner_kernel
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inner_kernel
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inner_kernel
def normalize(a: Vector) -> tuple[Vector, float]:
    """Return the direction of ``a`` and its length. The direction of a zero vector is x."""
    x = a[0] + 1e-9
    length = math.sqrt(x * x + a[1] * a[1] + a[2] * a[2])
    return (x / length, a[1] / length, a[2] / length), length


@inner_kernel
def compute_distance(a: Vector, b: Vector) -> float:
    return math.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2)


@inner_kernel
def clamp(value: float, lower: float, upper: float) -> float:
    """Limit ``value`` to the range from ``lower`` to ``upper``. NaN gives ``lower``."""
    return upper if value > upper else value if value > lower else lower


@inner_kernel
def get_joint(state: Record, row: int) -> Vector:
    joints = state.joints
    return joints[row, 0], joints[row, 1], joints[row, 2]


@inner_kernel
def set_joint(state: Record, row: int, point: Vector) -> None:
    for k in range(3):
        state.joints[row, k] = point[k]


@inner_kernel
def get_frame_row(state: Record, link: int, row: int) -> Vector:
    """Return an axis (``row`` 0 to 2) or the origin (3) of a link's frame."""
    frames = state.frames
    return frames[link, row, 0], frames[link, row, 1], frames[link, row, 2]


@inner_kernel
def get_origin(state: Record, link: int) -> Vector:
    frames = state.frames
    return frames[link, 3, 0], frames[link, 3, 1], frames[link, 3, 2]


@inner_kernel
def get_point(state: Record, index: int) -> Vector:
    points = state.points
    return points[0, index] + 0.0, points[1, index] + 0.0, points[2, index] + 0.0
