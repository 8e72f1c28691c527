"""Triangle meshes, and the primitives that furniture and accessories are built from."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import ConvexHull


class Mesh(NamedTuple):
    vertices: np.ndarray  #: (V, 3) float32 metres
    faces: np.ndarray  #: (F, 3) int32, anticlockwise from outside

    def transform(self, translation: Any, scale: Any = 1.0, rotation: np.ndarray | None = None) -> Mesh:
        """Return a copy with ``scale``, then ``rotation``, then ``translation`` applied."""
        vertices = self.vertices * scale
        if rotation is not None:
            vertices = vertices @ rotation.T
        return Mesh((vertices + translation).astype(np.float32), self.faces)


def merge_meshes(meshes: list[Mesh]) -> Mesh:
    vertex_offsets = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes)])
    faces = np.concatenate([mesh.faces + offset for mesh, offset in zip(meshes, vertex_offsets)])
    return Mesh(np.concatenate([mesh.vertices for mesh in meshes]), faces.astype(np.int32))


def make_segment(primitive: Mesh, start: Any, end: Any, width: float, depth: float | None = None) -> Mesh:
    """Return ``primitive`` with its z axis from ``start`` to ``end``. ``depth`` defaults to ``width``."""
    axis = np.subtract(end, start)
    x, y, z = axis
    length = np.sqrt(x * x + y * y + z * z) + 1e-9
    horizontal_length = np.hypot(x, y) + 1e-9
    x_axis = (-y / horizontal_length, x / horizontal_length, 0.0) if horizontal_length > 1e-6 else (1.0, 0.0, 0.0)
    y_axis = np.array([-z * x_axis[1], z * x_axis[0], x * x_axis[1] - y * x_axis[0]]) / length
    rotation = np.array([x_axis, y_axis, axis / length]).T
    return primitive.transform(np.add(start, end) / 2, (width, depth or width, length), rotation)


def make_grid_faces(row_count: int, column_count: int) -> np.ndarray:
    """Return the upward faces of a height field with row-major vertices, whose x increases with the row index."""
    corners = np.arange(row_count * column_count).reshape(row_count, column_count)[:-1, :-1].reshape(-1, 1)
    lower = corners + [0, column_count, column_count + 1]
    upper = corners + [0, column_count + 1, 1]
    return np.concatenate([lower, upper]).astype(np.int32)


def _make_convex_hull(points: np.ndarray) -> Mesh:
    hull = ConvexHull(points)
    a, b, c = points[hull.simplices].transpose(1, 0, 2)
    is_anticlockwise = (np.cross(b - a, c - a) * hull.equations[:, :3]).sum(1) > 0
    faces = np.where(is_anticlockwise[:, None], hull.simplices, hull.simplices[:, ::-1])
    return Mesh(points.astype(np.float32), np.ascontiguousarray(faces, np.int32))


def _make_prism(side_count: int, top_scale: float = 1.0) -> Mesh:
    angles = np.arange(side_count) * 2 * np.pi / side_count
    ring = np.c_[np.cos(angles), np.sin(angles)]
    return _make_convex_hull(np.r_[np.c_[ring, -np.ones(side_count)], np.c_[ring * top_scale, np.ones(side_count)]] / 2)


def _make_sphere(vertex_count: int) -> Mesh:
    heights = np.linspace(-1, 1, vertex_count)
    angles = np.arange(vertex_count) * np.pi * (3 - 5**0.5)  # the golden angle
    radii = np.sqrt(1 - heights**2)
    return _make_convex_hull(np.c_[radii * np.cos(angles), radii * np.sin(angles), heights] / 2)


# Each primitive spans the unit cube around the origin.
BOX = _make_convex_hull(np.array(list(np.ndindex(2, 2, 2))) - 0.5)
ROUNDED_BOX = _make_convex_hull(
    np.concatenate([BOX.vertices * size for size in (*(0.78 + 0.22 * np.eye(3)), *(0.95 - 0.15 * np.eye(3)))])
)
CYLINDER = _make_prism(12)
CONE = _make_prism(12, top_scale=0.62)
STICK = _make_prism(5)
TUBE = _make_convex_hull(np.concatenate([CYLINDER.vertices * (1, 1, 0.75), CYLINDER.vertices * (0.7, 0.7, 1)]))
SPHERE = _make_sphere(220)
BALL = _make_sphere(56)
LEAF = _make_sphere(9)
CUSHION = Mesh(np.sign(BALL.vertices) * np.abs(2 * BALL.vertices) ** 0.5 / 2, BALL.faces)
