import numpy as np
import pytest
from scipy.sparse import csgraph, csr_matrix

from pose_hybrid_ros.camera.crop import CELL, MIDDLE, SIZE, Crop
from pose_hybrid_ros.core.skeleton import ELBOW, HEAD, HIP
from pose_hybrid_ros.pose.geodesic.assignment import assign_extrema
from pose_hybrid_ros.pose.geodesic.graph import UNREACHED, build_graph, dijkstra, find_extrema
from pose_hybrid_ros.pose.geodesic.repair import build_repaired_graph
from pose_hybrid_ros.pose.parts import ARM, PART_LIMBS, PART_RANKS

FLAT = np.full((SIZE, SIZE), MIDDLE, np.int16)


def create_random_graph(seed):
    rng = np.random.default_rng(seed)
    image = (MIDDLE + rng.integers(-7, 8, (SIZE, SIZE))).astype(np.int16)
    graph = build_graph(image, 2.0, (rng.random((56, 56)) < 0.75).astype(np.uint8), np.full((2, 2), 0.12))
    rows, edges = np.nonzero(graph.neighbours >= 0)
    shape = (len(graph.points),) * 2
    return graph, csr_matrix((graph.lengths[rows, edges], (rows, graph.neighbours[rows, edges])), shape)


@pytest.mark.parametrize("seed", range(4))
def test_distances_agree_with_scipy(seed):
    graph, matrix = create_random_graph(seed)
    distances, parents = np.full(matrix.shape[0], UNREACHED, np.float32), np.empty(matrix.shape[0], np.int32)
    dijkstra(graph.neighbours, graph.lengths, 1000, distances, parents)
    assert matrix.max() < 0.12
    np.testing.assert_allclose(distances, np.minimum(csgraph.dijkstra(matrix, indices=1000), UNREACHED), atol=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_each_extremum_is_farthest_from_all_before_it(seed):
    graph, matrix = create_random_graph(seed)
    sources = [1000]
    for extremum in find_extrema(graph.neighbours, graph.lengths, 1000, 5)[0]:
        distances = csgraph.dijkstra(matrix, indices=sources, min_only=True)
        assert distances[extremum] == pytest.approx(distances[np.isfinite(distances)].max(), abs=1e-3)
        sources.append(extremum)


def get_cell_point(column, row):
    return np.array([(2 * column - 55.5) * CELL, (2 * row - 55.5) * CELL, 2.0])


def create_figure(is_touching):
    """The left forearm hangs from an outstretched upper arm or, ``is_touching``, lies back along it to the torso."""
    parts, joints = np.zeros((56, 56), np.uint8), np.zeros((17, 3))
    upper, lower = (np.flatnonzero((PART_LIMBS == ARM) & (PART_RANKS == rank))[0] for rank in (1, 3))
    parts[20:34, 24:32] = parts[14:20, 26:30] = parts[34:52, 24:27] = parts[34:52, 29:32] = parts[20:23, 9:24] = 3
    parts[20:23, 32:42] = upper
    parts[23:30, 39:42] = lower
    parts[27:30, 32:42] |= np.uint8(lower * is_touching)
    for joint, cell in {HEAD: (28, 16), ELBOW: (40, 21), ELBOW + 1: (16, 21), HIP: (30, 34), HIP + 1: (25, 34)}.items():
        joints[joint] = get_cell_point(*cell)
    return parts, joints


def get_left_hand(extrema):
    return extrema.points[extrema.parts == ELBOW][0]


def test_extrema_go_to_their_own_limbs():
    parts, joints = create_figure(is_touching=False)
    extrema = assign_extrema(build_graph(FLAT, 2.0, parts, np.full((31, 31), 0.12)), joints)
    expected_cells = {HEAD: (28, 14), ELBOW: (40, 29), ELBOW + 1: (9, 21), HIP: (30, 51), HIP + 1: (25, 51)}
    for extremum, part, path in zip(*extrema[:3]):
        assert np.linalg.norm(extremum - get_cell_point(*expected_cells.pop(part))) < 0.1
        np.testing.assert_allclose(path[[0, -1]], [extremum, joints[part]], atol=0.03)
    assert not expected_cells


def test_the_repaired_graph_finds_a_hand_that_touches_the_torso():
    parts, joints = create_figure(is_touching=True)
    plain = assign_extrema(build_graph(FLAT, 2.0, parts, np.full((31, 31), 0.12)), joints)
    repaired = assign_extrema(build_repaired_graph(Crop(FLAT, np.eye(3), 2.0, False), parts, 0.12), joints)
    assert (
        np.linalg.norm(get_left_hand(repaired) - get_cell_point(32, 28))
        < 0.1
        < np.linalg.norm(get_left_hand(plain) - get_cell_point(32, 28))
    )
