import numpy as np
import pytest
from depth_forms import build_ripple_scene

from pose_hybrid_ros.camera.cloud.projector import X_FORWARD, CloudProjector
from pose_hybrid_ros.camera.cloud.viewpoint import CloudFrameError
from pose_hybrid_ros.messages.encode import unproject_depth

DEPTH, K = build_ripple_scene()
POINTS = unproject_depth(DEPTH, K)


def sample_depth(frame, points):
    u, v = np.rint(frame.project(points)).astype(int).T
    assert u.min() >= 0 and v.min() >= 0
    return frame.depth[v, u]


def test_an_organised_cloud_recovers_its_intrinsics():
    frame = CloudProjector()(POINTS)
    np.testing.assert_allclose(frame.K, K, atol=1e-3)
    assert frame.lens is None and np.shares_memory(frame.depth, POINTS)


def test_intrinsics_are_cached_through_a_blank_cloud_and_refitted_for_another_camera():
    projector = CloudProjector()
    first = projector(POINTS).K
    assert (projector(np.nan * POINTS).K == first).all()
    zoomed = np.diag([1.1, 1.1, 1]) @ K
    np.testing.assert_allclose(projector(unproject_depth(DEPTH, zoomed)).K, zoomed, atol=1e-3)
    np.testing.assert_array_equal(projector(POINTS @ X_FORWARD.T).axes, X_FORWARD)


def test_an_unorganised_cloud_recovers_its_image_exactly():
    frame, points = CloudProjector()(POINTS[DEPTH > 0]), POINTS[DEPTH > 0]
    np.testing.assert_array_equal(sample_depth(frame, points), points[:, 2])
    assert np.count_nonzero(frame.depth) == len(points)
    np.testing.assert_allclose(frame.K.diagonal(), K.diagonal(), rtol=1e-5)


def test_the_grid_grows_when_more_of_the_view_has_readings():
    projector = CloudProjector()
    projector(POINTS[40:80, 60:100].reshape(-1, 3))
    assert np.count_nonzero(projector(POINTS[DEPTH > 0]).depth) == np.count_nonzero(DEPTH)


@pytest.mark.parametrize("step", [2, 3])
def test_the_grid_follows_a_drop_in_resolution(step):
    projector = CloudProjector()
    projector(POINTS[DEPTH > 0])
    assert projector(POINTS[::step, ::step].reshape(-1, 3)).K[0, 0] == pytest.approx(K[0, 0] / step, rel=1e-4)


def make_room_points():
    """Return the organised cloud of a wall at 4 m, a floor 1.2 m down, and a 0.4 m wide board at 1.5 m."""
    y, x = (np.indices((240, 320)) - np.reshape([120, 160], (2, 1, 1))) / 280
    z = np.minimum(4.0, 1.2 / np.maximum(y, 1e-6))
    z[(np.abs(x) < 0.2 / 1.5) & (y > -0.1)] = 1.5
    return np.stack([x * z, y * z, z], axis=2).astype(np.float32)


def filter_voxels(points, leaf_size):
    points = points.reshape(-1, 3)
    _, indices, counts = np.unique(np.floor(points / leaf_size) @ [1, 1e3, 1e6], False, True, True)
    return np.stack([np.bincount(indices, values) / counts for values in points.T], axis=1)


@pytest.mark.parametrize("leaf_size", [0.02, 0.03, 0.05])
def test_a_voxel_filtered_cloud_gives_closed_surfaces_of_their_true_width(leaf_size):
    points = make_room_points()
    frame = CloudProjector()(filter_voxels(points, leaf_size))
    interior = points[10:-10, 10:-10].reshape(-1, 3)
    assert (np.abs(sample_depth(frame, interior) - interior[:, 2]) < 0.03).mean() > 0.95
    board_pixel_count = (np.abs(frame.depth[int(frame.K[1, 2]) :][:50] - 1.5) < 0.03).sum(axis=1).mean()
    assert board_pixel_count / frame.K[0, 0] * 1.5 == pytest.approx(0.4, abs=0.025)


def test_a_cloud_in_the_colour_cameras_frame_is_accepted():
    assert CloudProjector()(make_room_points().reshape(-1, 3) + [0.05, 0, 0]).depth.any()


@pytest.mark.parametrize("shape", [(240, 320, 3), (-1, 3)])
def test_a_cloud_in_base_link_is_refused_every_time(shape):
    projector = CloudProjector()
    for _ in range(2):
        with pytest.raises(CloudFrameError, match="camera's own frame"):
            projector((make_room_points() @ X_FORWARD.T + [0.1, 0, 1.2]).reshape(shape))


def test_a_cloud_in_base_link_with_the_cameras_pose_recovers_its_image():
    points = make_room_points()
    points[:20, :20] = 0
    camera_pose = np.block([[X_FORWARD, np.c_[[0.1, 0, 1.2]]], [0, 0, 0, 1]])
    frame = CloudProjector()((points @ X_FORWARD.T + [0.1, 0, 1.2]).astype(np.float32), camera_pose=camera_pose)
    np.testing.assert_allclose(np.nan_to_num(frame.depth), points[..., 2], atol=1e-5)
    assert frame.K[0, 0] == pytest.approx(280)


@pytest.mark.parametrize("reorder", [np.fliplr, np.flipud, lambda points: points.swapaxes(0, 1)])
def test_rows_and_columns_that_fit_no_camera_are_projected_instead(reorder):
    points = POINTS[DEPTH > 0]
    np.testing.assert_array_equal(sample_depth(CloudProjector()(reorder(POINTS)), points), points[:, 2])


@pytest.mark.parametrize(
    "points", [np.zeros((0, 3)), np.zeros((500, 3)), np.full((40, 50, 3), np.nan), np.ones((1, 3))]
)
def test_a_cloud_without_readings_is_an_empty_room(points):
    assert not CloudProjector()(points).depth.any()


def test_a_cloud_all_around_its_frame_is_refused():
    with pytest.raises(CloudFrameError, match="camera's own frame"):
        CloudProjector()(np.random.default_rng(0).normal(size=(5000, 3)))


@pytest.mark.parametrize("points", [POINTS, POINTS[DEPTH > 0], POINTS[:0, 0]])
def test_frames_of_clouds_are_marked_as_having_fitted_intrinsics(points):
    assert CloudProjector()(points).is_projected
