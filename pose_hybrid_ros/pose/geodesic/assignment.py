"""Labelling of the geodesic extrema: the Hungarian algorithm matches them to body parts by geodesic distance."""

from __future__ import annotations

import numpy as np
from scipy.optimize import linear_sum_assignment

from ...body.person import NO_EXTREMA, PATH_POINTS, Extrema
from ...camera.crop import compute_distance
from ...core.jit import kernel
from ...core.skeleton import ELBOW, HAND, HEAD, HIP
from .graph import UNREACHED, Graph, dijkstra, find_extrema, find_nearest_vertex

ANCHORS = np.array([HEAD, ELBOW, ELBOW + 1, HIP, HIP + 1])
_MAX_TRUSTED_DISTANCE_M = 0.13  # from an extremum to the centre of the hand on its side


def assign_extrema(graph: Graph, joints: np.ndarray, count: int = len(ANCHORS)) -> Extrema:
    """Find ``count`` extrema from the centre of mass, and assign them to the ANCHORS among (17, 3) ``joints``."""
    if len(graph.points) < 2:
        return NO_EXTREMA
    vertices, costs, parents = _compute_anchor_paths(graph.points, graph.neighbours, graph.lengths, joints, count)
    rows, anchors = linear_sum_assignment(costs)
    points, parts, paths = _trace_paths(graph.points, vertices, rows, anchors, costs, parents)
    return Extrema(points, parts, paths, np.zeros(len(vertices), bool))


@kernel
def mark_trusted_extrema(points: np.ndarray, parts: np.ndarray, joints: np.ndarray, trusted: np.ndarray) -> None:
    """Set ``trusted`` for each extremum that is assigned to an elbow and lies at the hand of that arm."""
    for i in range(len(points)):
        is_arm = ELBOW <= parts[i] <= ELBOW + 1
        trusted[i] = is_arm and compute_distance(points[i], joints[parts[i] - ELBOW + HAND]) < _MAX_TRUSTED_DISTANCE_M


@kernel
def _compute_anchor_paths(
    points: np.ndarray, neighbours: np.ndarray, lengths: np.ndarray, joints: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the extrema's vertices, their (E, anchors) geodesic distances, and each anchor's shortest-path tree."""
    centre = np.zeros(3)
    distances = np.zeros(len(points), np.float32)
    for vertex in range(len(points)):
        for k in range(3):
            centre[k] += points[vertex, k] / len(points)
        if neighbours[vertex, 3] < 0:  # an isolated fragment near the centre must not become the origin
            distances[vertex] = UNREACHED
    extrema, reached = find_extrema(neighbours, lengths, find_nearest_vertex(points, centre, distances), count)
    costs = np.empty((len(extrema), len(ANCHORS)))
    parents = np.empty((len(ANCHORS), len(points)), np.int32)
    for anchor in range(len(ANCHORS)):
        for vertex in range(len(points)):
            distances[vertex] = UNREACHED
        source = find_nearest_vertex(points, joints[ANCHORS[anchor]], reached)
        dijkstra(neighbours, lengths, source, distances, parents[anchor])
        for i in range(len(extrema)):
            costs[i, anchor] = distances[extrema[i]]
    return extrema, costs, parents


@kernel
def _trace_paths(
    points: np.ndarray,
    extrema: np.ndarray,
    rows: np.ndarray,
    anchors: np.ndarray,
    costs: np.ndarray,
    parents: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each extremum's point, body part and path in even steps. An unassigned one's path stays at its point."""
    positions = np.empty((len(extrema), 3))
    parts = np.empty(len(extrema), np.int64)
    paths = np.empty((len(extrema), PATH_POINTS, 3))
    for i in range(len(extrema)):
        parts[i] = -1
        for k in range(3):
            positions[i, k] = points[extrema[i], k]
            for step in range(PATH_POINTS):
                paths[i, step, k] = positions[i, k]
    for pair in range(len(rows)):
        i, anchor = rows[pair], anchors[pair]
        parts[i] = ANCHORS[anchor]
        vertex = extrema[i]
        length = 0.0
        for step in range(1, PATH_POINTS if costs[i, anchor] < UNREACHED else 0):
            while parents[anchor, vertex] >= 0 and length < costs[i, anchor] * step / (PATH_POINTS - 1) - 0.01:
                length += compute_distance(points[vertex], points[parents[anchor, vertex]])
                vertex = parents[anchor, vertex]
            for k in range(3):
                paths[i, step, k] = points[vertex, k]
    return positions, parts, paths
