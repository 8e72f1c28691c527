"""Skinning and rasterisation. Images hold inverse depth, so that nearer is larger and empty is zero."""

from __future__ import annotations

import numpy as np

from ..core.jit import kernel

_NEAR_PLANE_M = 0.12


@kernel
def compute_pivots(rest_pivots: np.ndarray, parents: np.ndarray, rotations: np.ndarray) -> np.ndarray:
    """Return the (S, 3) pivots, relative to the root, of segments with the (S, 3, 3) world ``rotations``."""
    pivots = np.zeros_like(rest_pivots)
    for segment in range(1, len(parents)):
        parent = parents[segment]
        for i in range(3):
            pivots[segment, i] = pivots[parent, i]
            for j in range(3):
                pivots[segment, i] += rotations[parent, i, j] * (rest_pivots[segment, j] - rest_pivots[parent, j])
    return pivots


@kernel
def skin_vertices(
    vertices: np.ndarray, weights: np.ndarray, rest_pivots: np.ndarray, pivots: np.ndarray, rotations: np.ndarray
) -> np.ndarray:
    """Return the (V, 3) posed ``vertices``, by linear blend skinning with (V, S) ``weights``."""
    posed = np.zeros_like(vertices)
    for vertex in range(len(vertices)):
        for segment in range(len(pivots)):
            if weights[vertex, segment] > 0:
                for i in range(3):
                    value = pivots[segment, i]
                    for j in range(3):
                        value += rotations[segment, i, j] * (vertices[vertex, j] - rest_pivots[segment, j])
                    posed[vertex, i] += weights[vertex, segment] * value
    return posed


@kernel
def draw_planes(
    inverse_depth: np.ndarray, surface_ids: np.ndarray, K: np.ndarray, planes: np.ndarray, first_id: int
) -> None:
    """Draw the (N, 3) ``planes`` p·x = 1, with consecutive surface ids from ``first_id``."""
    height, width = inverse_depth.shape
    for row in range(height):
        values = inverse_depth[row]
        ids = surface_ids[row]
        for index in range(len(planes)):
            slope = np.float32(planes[index, 0] / K[0, 0])
            start = np.float32(planes[index, 2] + planes[index, 1] * (row - K[1, 2]) / K[1, 1] - slope * K[0, 2])
            if max(start, start + slope * width) <= 0:
                continue
            surface_id = np.uint8(first_id + index)
            for column in range(width):
                value = start + slope * np.float32(np.int32(column))
                ids[column] = surface_id if value > values[column] else ids[column]
                values[column] = max(value, values[column])


@kernel
def draw_mesh(
    inverse_depth: np.ndarray,
    surface_ids: np.ndarray,
    projection: np.ndarray,
    vertices: np.ndarray,
    faces: np.ndarray,
    surface_id: int,
    face_id_offsets: np.ndarray,
) -> None:
    """Draw the front-facing ``faces`` through a (3, 4) ``projection``.

    A face's pixels get ``surface_id`` plus its entry of ``face_id_offsets``, which is (F,) or empty.
    """
    count = len(vertices)
    height, width = inverse_depth.shape
    homogeneous = np.empty((count, 3))
    screen = np.empty((count + 2, 3))  # the last two rows hold the intersections with the near plane
    for vertex in range(count):
        for i in range(3):
            homogeneous[vertex, i] = projection[i, 3]
            for j in range(3):
                homogeneous[vertex, i] += projection[i, j] * vertices[vertex, j]
        inverse = 1 / homogeneous[vertex, 2] if homogeneous[vertex, 2] > _NEAR_PLANE_M else -1.0
        screen[vertex, 0] = homogeneous[vertex, 0] * inverse
        screen[vertex, 1] = homogeneous[vertex, 1] * inverse
        screen[vertex, 2] = inverse
    polygon = np.empty(4, np.int64)
    for face in range(len(faces)):
        corner_count = 0
        intersection = count
        for edge in range(3):
            start = faces[face, edge]
            end = faces[face, edge + 1 if edge < 2 else 0]
            if screen[start, 2] > 0:
                polygon[corner_count] = start
                corner_count += 1
            if (screen[start, 2] > 0) != (screen[end, 2] > 0):
                fraction = (_NEAR_PLANE_M - homogeneous[start, 2]) / (homogeneous[end, 2] - homogeneous[start, 2])
                for i in range(2):
                    value = homogeneous[start, i] + fraction * (homogeneous[end, i] - homogeneous[start, i])
                    screen[intersection, i] = value / _NEAR_PLANE_M
                screen[intersection, 2] = 1 / _NEAR_PLANE_M
                polygon[corner_count] = intersection
                corner_count += 1
                intersection += 1
        for corner in range(2, corner_count):
            a, b, c = polygon[0], polygon[corner - 1], polygon[corner]
            ux, uy = screen[b, 0] - screen[a, 0], screen[b, 1] - screen[a, 1]
            vx, vy = screen[c, 0] - screen[a, 0], screen[c, 1] - screen[a, 1]
            area = ux * vy - uy * vx
            if area > -1e-9 or max(screen[a, 0], screen[b, 0], screen[c, 0]) < 0:
                continue
            if min(screen[a, 0], screen[b, 0], screen[c, 0]) > width:
                continue
            uz, vz = screen[b, 2] - screen[a, 2], screen[c, 2] - screen[a, 2]
            gradient_x = (uz * vy - vz * uy) / area
            gradient_y = (vz * ux - uz * vx) / area
            top = min(screen[a, 1], screen[b, 1], screen[c, 1])
            bottom = max(screen[a, 1], screen[b, 1], screen[c, 1])
            face_id = np.uint8(surface_id + (face_id_offsets[face] if len(face_id_offsets) else 0))
            for row in range(max(int(np.ceil(top)), 0), min(int(np.ceil(bottom)), height)):
                left, right = 1e9, -1e9
                for p, q in ((a, b), (b, c), (c, a)):
                    if (screen[p, 1] <= row) != (screen[q, 1] <= row):
                        edge_slope = (screen[q, 0] - screen[p, 0]) / (screen[q, 1] - screen[p, 1])
                        x = screen[p, 0] + (row - screen[p, 1]) * edge_slope
                        left, right = min(left, x), max(right, x)
                offset = screen[a, 2] + gradient_y * (row - screen[a, 1]) - gradient_x * screen[a, 0]
                for signed_column in range(max(int(np.ceil(left)), 0), min(int(np.ceil(right)), width)):
                    column = np.uint32(signed_column)
                    value = offset + gradient_x * signed_column
                    if value > inverse_depth[row, column]:
                        inverse_depth[row, column] = value
                        surface_ids[row, column] = face_id


@kernel
def drape_height_field(heights: np.ndarray, points: np.ndarray, max_step: float) -> None:
    """Raise ``heights`` over the (N, 3) ``points`` (row, column, height), with slopes of at most ``max_step``."""
    row_count, column_count = heights.shape
    for index in range(len(points)):
        row = int(np.floor(points[index, 0] + 0.5))
        column = int(np.floor(points[index, 1] + 0.5))
        if 0 <= row < row_count and 0 <= column < column_count:
            heights[row, column] = max(heights[row, column], points[index, 2])
    for _ in range(2):
        for row in range(1, row_count):
            for column in range(1, column_count):
                neighbour = max(heights[row - 1, column], heights[row, column - 1])
                heights[row, column] = max(heights[row, column], neighbour - max_step)
        heights = heights[::-1, ::-1]
