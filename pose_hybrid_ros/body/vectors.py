"""3D vectors and frames as tuples of floats. For one skeleton they are several times faster than NumPy arrays."""

from __future__ import annotations

import math
from collections.abc import Sequence

Vector = Sequence[float]
Axes = tuple[Vector, Vector, Vector]  #: The x, y and z axes of a frame: the columns of its rotation matrix.

MIN_LENGTH = 1e-6  #: A shorter vector has no direction.


def subtract(first: Vector, second: Vector) -> Vector:
    return first[0] - second[0], first[1] - second[1], first[2] - second[2]


def add_scaled(vector: Vector, direction: Vector, scale: float) -> Vector:
    return vector[0] + scale * direction[0], vector[1] + scale * direction[1], vector[2] + scale * direction[2]


def interpolate(start: Vector, end: Vector, fraction: float = 0.5) -> Vector:
    return add_scaled(start, subtract(end, start), fraction)


def dot(first: Vector, second: Vector) -> float:
    return first[0] * second[0] + first[1] * second[1] + first[2] * second[2]


def cross(first: Vector, second: Vector) -> Vector:
    return (
        first[1] * second[2] - first[2] * second[1],
        first[2] * second[0] - first[0] * second[2],
        first[0] * second[1] - first[1] * second[0],
    )


def normalize(vector: Vector, default: Vector = (0.0, 0.0, 0.0)) -> Vector:
    """Return the unit vector, or ``default`` if ``vector`` is zero or NaN."""
    length = math.hypot(*vector)
    return (vector[0] / length, vector[1] / length, vector[2] / length) if length > MIN_LENGTH else default


def remove_component(vector: Vector, axis: Vector) -> Vector:
    """Return the part of ``vector`` that is perpendicular to the unit vector ``axis``."""
    return add_scaled(vector, axis, -dot(vector, axis))


def orthonormalize(vector: Vector, axis: Vector) -> Vector:
    """Return the unit vector perpendicular to ``axis`` that is nearest to ``vector``; any such vector if none is."""
    result = normalize(remove_component(vector, axis), default=())
    return result or normalize(cross(axis, (1.0, 0.0, 0.0) if abs(axis[0]) < 0.9 else (0.0, 1.0, 0.0)))


def compute_angle(first: Vector, second: Vector) -> float:
    return math.atan2(math.hypot(*cross(first, second)), dot(first, second))


def apply_swing(vector: Vector, start: Vector, end: Vector) -> Vector:
    """Rotate ``vector``, which is perpendicular to ``start``, by the shortest rotation from ``start`` to ``end``."""
    return add_scaled(vector, add_scaled(start, end, 1.0), -dot(vector, end) / max(1 + dot(start, end), MIN_LENGTH))


def to_local(axes: Axes, vector: Vector) -> Vector:
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = axes
    x, y, z = vector
    return xx * x + xy * y + xz * z, yx * x + yy * y + yz * z, zx * x + zy * y + zz * z


def from_local(axes: Axes, vector: Vector) -> Vector:
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = axes
    x, y, z = vector
    return xx * x + yx * y + zx * z, xy * x + yy * y + zy * z, xz * x + yz * y + zz * z


def rotate_axes(axes: Axes, axis_index: int, angle: float) -> Axes:
    """Rotate a frame about one of its own axes."""
    cosine, sine = math.cos(angle), math.sin(angle)
    first_index, second_index = (axis_index + 1) % 3, (axis_index + 2) % 3
    (x1, y1, z1), (x2, y2, z2) = axes[first_index], axes[second_index]
    result = list(axes)
    result[first_index] = cosine * x1 + sine * x2, cosine * y1 + sine * y2, cosine * z1 + sine * z2
    result[second_index] = cosine * x2 - sine * x1, cosine * y2 - sine * y1, cosine * z2 - sine * z1
    return result[0], result[1], result[2]
