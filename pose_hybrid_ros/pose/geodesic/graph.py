"""The geodesic graph of a body's surface, shortest paths on it, and its extrema."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...camera.crop import unproject_cell
from ...core.jit import kernel

UNREACHED = 1e9  #: the distance to a vertex that no path leads to
_BUCKET_WIDTH_M = 0.02  # shorter than nearly every edge
_BUCKET_COUNT = 32  # together wider than any edge


class Graph(NamedTuple):
    points: np.ndarray  #: (V, 3) metres in the crop
    cells: np.ndarray  #: (V, 2) int32 column and row in the crop
    neighbours: np.ndarray  #: (V, 8) int32, padded with -1
    lengths: np.ndarray  #: (V, 8) float32 metres


def build_graph(image: np.ndarray, distance: float, parts: np.ndarray, max_lengths: np.ndarray) -> Graph:
    """Make a vertex of each non-zero entry of ``parts``, a square uint8 grid that spans the crop with a whole stride.

    Vertices on 8-neighbouring entries share an edge if it is shorter than ``max_lengths[part, other part]`` metres.
    """
    points, cells, neighbours, lengths = _build_graph(image, distance, parts, max_lengths)
    return Graph(points, cells, neighbours, lengths)


@kernel
def _build_graph(image: np.ndarray, distance: float, parts: np.ndarray, max_lengths: np.ndarray) -> tuple:
    size = len(parts)
    stride = len(image) // size
    indices = np.empty((size, size), np.int32)
    count = 0
    for row in range(size):
        for column in range(size):
            indices[row, column] = count
            count += parts[row, column] > 0
    points = np.empty((count, 3))
    cells = np.empty((count, 2), np.int32)
    degrees = np.zeros(count, np.int64)
    neighbours = np.empty((count, 8), np.int32)
    lengths = np.empty((count, 8), np.float32)
    for row in range(size):
        for column in range(size):
            if parts[row, column] == 0:
                continue
            v = indices[row, column]
            cells[v, 0], cells[v, 1] = column * stride, row * stride
            x, y, z = unproject_cell(cells[v, 0], cells[v, 1], image[row * stride, column * stride], distance)
            points[v, 0], points[v, 1], points[v, 2] = x, y, z
            for edge in range(8):
                neighbours[v, edge] = -1
            for earlier in range(4):
                r, c = row - 1 + earlier // 3, column - 1 + earlier % 3
                if r >= 0 and 0 <= c < size and parts[r, c]:
                    w = indices[r, c]
                    length = np.sqrt((points[w, 0] - x) ** 2 + (points[w, 1] - y) ** 2 + (points[w, 2] - z) ** 2)
                    if length < max_lengths[parts[row, column], parts[r, c]]:
                        for start, end in ((v, w), (w, v)):
                            neighbours[start, degrees[start]] = end
                            lengths[start, degrees[start]] = length
                            degrees[start] += 1
    return points, cells, neighbours, lengths


@kernel
def dijkstra(
    neighbours: np.ndarray, lengths: np.ndarray, source: int, distances: np.ndarray, parents: np.ndarray
) -> None:
    """Shorten the float32 ``distances`` with paths from ``source``, and set each vertex's parent on its path.

    Distances from earlier sources stay valid, which is equivalent to an edge of length 0 between the sources.
    """
    # Dial's queue: a ring of buckets by distance, each a linked list. A vertex is pushed once for each of its edges.
    entry_vertices = np.empty(8 * len(distances) + 2, np.uint32)
    next_entries = np.empty(8 * len(distances) + 2, np.uint32)
    heads = np.zeros(_BUCKET_COUNT, np.uint32)
    is_settled = np.zeros(len(distances), np.bool_)
    entry_vertices[1] = source
    next_entries[1] = 0
    heads[0] = 1
    distances[source] = 0
    parents[source] = -1
    push_count, pop_count = np.uint64(1), np.uint64(0)
    current = 0
    while pop_count < push_count:
        entry = heads[current & (_BUCKET_COUNT - 1)]
        if entry == 0:
            current += 1
            continue
        vertex = entry_vertices[entry]
        heads[current & (_BUCKET_COUNT - 1)] = next_entries[entry]
        pop_count += np.uint64(1)
        if is_settled[vertex]:
            continue
        is_settled[vertex] = True
        vertex_distance = distances[vertex]
        for edge in range(8):
            if neighbours[vertex, edge] < 0:
                break
            other = np.uint32(neighbours[vertex, edge])
            distance = vertex_distance + lengths[vertex, edge]
            if distance < distances[other] - np.float32(1e-5) and push_count < len(next_entries) - 1:
                bucket = min(int(distance * np.float32(1 / _BUCKET_WIDTH_M)), current + _BUCKET_COUNT - 1)
                bucket &= _BUCKET_COUNT - 1
                distances[other] = distance
                parents[other] = vertex
                is_settled[other] = False
                push_count += np.uint64(1)
                entry_vertices[push_count] = other
                next_entries[push_count] = heads[bucket]
                heads[bucket] = push_count


@kernel
def find_nearest_vertex(points: np.ndarray, target: np.ndarray, distances: np.ndarray) -> int:
    """Return the vertex nearest to ``target`` among those whose ``distances`` are not UNREACHED."""
    nearest = 0
    min_squared = np.inf
    for v in range(len(points)):
        squared = (points[v, 0] - target[0]) ** 2 + (points[v, 1] - target[1]) ** 2 + (points[v, 2] - target[2]) ** 2
        if squared < min_squared and distances[v] < UNREACHED:
            nearest = v
            min_squared = squared
    return nearest


@kernel
def find_extrema(
    neighbours: np.ndarray, lengths: np.ndarray, origin: int, max_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return vertices that are each the farthest from the origin and those before it, and the remaining distances."""
    distances = np.empty(len(neighbours), np.float32)
    parents = np.empty(len(neighbours), np.int32)
    for v in range(len(distances)):
        distances[v] = UNREACHED
    extrema = np.empty(max_count, np.int64)
    source = origin
    for count in range(max_count):
        dijkstra(neighbours, lengths, source, distances, parents)
        for v in range(len(distances)):
            if distances[source] < distances[v] < UNREACHED:
                source = v
        if distances[source] == 0:
            return extrema[:count], distances
        extrema[count] = source
    return extrema, distances
