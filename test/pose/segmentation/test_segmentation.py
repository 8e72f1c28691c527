"""Masks and surface points in ray-cast scenes whose true silhouettes are known."""

from importlib.resources import files

import numpy as np
import pytest
from scipy.spatial import KDTree
from skeletons import build_joints

from pose_hybrid_ros import Frame, InputError, Lens, PoseEstimator
from pose_hybrid_ros.core.skeleton import HAND, WRIST
from pose_hybrid_ros.pose.segmentation.capsules import build_capsule_body
from pose_hybrid_ros.pose.segmentation.depth_filter import remove_people
from pose_hybrid_ros.pose.segmentation.instance_mask import Segmentation

K = np.array([[260.0, 0, 159.5], [0, 260, 119.5], [0, 0, 1]])
SHAPE = (240, 320)
UP = np.array([0.0, -1.0, 0.0])
FLOOR_PLANE = np.array([0.0, -1.0, 0.0, 1.0])
PIXEL_RAYS = np.dstack([*(np.indices(SHAPE)[::-1] - K[:2, 2, None, None]) / 260, np.ones(SHAPE)])


def build_body(x=0.0, **degrees):
    """Return a body that faces the camera from 2.8 m."""
    forward, left, up = build_joints(**degrees).T
    return build_capsule_body(np.column_stack([x + left, 1 - up, 2.8 - forward]), np.ones(17), UP)


def render_scene(bodies, wall_m=3.3):
    """Return metres and ids, for bodies of spheres between a floor and a wall."""
    depth = np.minimum(wall_m, 1 / np.maximum(PIXEL_RAYS[..., 1], 1e-6))
    ids = np.zeros(SHAPE, np.uint8)
    for person_id, body in bodies.items():
        for (start, end), radius in zip(body.ends, body.radii):
            for centre in np.linspace(start, end, 12):
                column, row = (K @ centre / centre[2])[:2].astype(int)
                region = np.s_[max(row - 16, 0) : row + 16, max(column - 16, 0) : column + 16]
                along, squared = PIXEL_RAYS[region] @ centre, (PIXEL_RAYS[region] ** 2).sum(axis=2)
                discriminant = along**2 - squared * (centre @ centre - radius**2)
                z = np.where(discriminant > 0, (along - np.sqrt(np.abs(discriminant))) / squared, np.inf)
                ids[region][z < depth[region]] = person_id
                depth[region] = np.minimum(depth[region], z)
    return depth.astype(np.float32), ids


def compute_mask(frame, bodies, margin=0.0, floor_plane=FLOOR_PLANE):
    return Segmentation(frame, bodies, floor_plane).render_mask(margin)


def compute_iou(first, second):
    return (first & second).sum() / (first | second).sum()


@pytest.mark.parametrize("floor_plane", [FLOOR_PLANE, None])
def test_people_who_touch_are_separated_from_each_other_and_the_room(floor_plane):
    bodies = {3: build_body(-0.22), 8: build_body(0.22, l_p_shoulder=120)}
    depth, ids = render_scene(bodies)
    mask = compute_mask(Frame.from_depth(depth, K), bodies, floor_plane=floor_plane)
    assert min(compute_iou(mask == key, ids == key) for key in bodies) > 0.88


def test_mask_includes_an_arm_that_the_pose_missed():
    depth, ids = render_scene({1: build_body(l_y_shoulder=30, l_p_shoulder=60, l_elbow=60)})
    mask = compute_mask(Frame.from_depth(depth, K), {1: build_body()})
    is_missed_arm = (ids > 0) & (render_scene({1: build_body()})[1] == 0)
    assert mask[is_missed_arm].mean() > 0.95


def test_margin_covers_the_body_and_not_a_distant_wall():
    bodies = {1: build_body()}
    depth, ids = render_scene(bodies, wall_m=4.5)
    mask = compute_mask(Frame.from_depth(depth, K), bodies, margin=0.1)
    points = PIXEL_RAYS * depth[..., None]
    distances = KDTree(points[ids > 0]).query(points, distance_upper_bound=0.4)[0]
    assert mask[distances < 0.08].all()
    assert not mask[np.isinf(distances)].any()


def test_unit_and_strides_do_not_change_the_mask():
    bodies = {1: build_body()}
    depth_mm = np.rint(1000 * render_scene(bodies)[0]).astype(np.uint16)
    expected = compute_mask(Frame.from_depth(depth_mm, K), bodies)
    frame = Frame.from_depth(np.asfortranarray(4 * depth_mm), K, unit=0.00025)
    assert compute_iou(compute_mask(frame, bodies) > 0, expected > 0) > 0.999


def test_mask_is_on_the_pixels_of_a_distorted_image():
    bodies = {1: build_body(x=1.1)}
    depth, ids = render_scene(bodies)
    lens = Lens(K, [-0.3, 0.05], "plumb_bob", SHAPE)
    pixels = np.rint(Frame.from_depth(depth, K, lens=lens).project(PIXEL_RAYS.reshape(-1, 3))).astype(int)
    distorted_depth, distorted_ids = np.zeros_like(depth), np.zeros_like(ids)
    distorted_depth[pixels[:, 1], pixels[:, 0]] = depth.ravel()
    distorted_ids[pixels[:, 1], pixels[:, 0]] = ids.ravel()
    mask = compute_mask(Frame.from_depth(distorted_depth, K, lens=lens), bodies)
    assert compute_iou(mask > 0, distorted_ids > 0) > 0.9


def test_bodies_at_any_position_and_invalid_readings_stay_in_bounds():
    generator = np.random.default_rng(0)
    body = build_body()
    for _ in range(60):
        shape = generator.integers(1, 90, 2)
        depth = generator.choice([0, np.nan, np.inf, -1, 0.3, 2.8, 2.8, 2.8], shape).astype(np.float32)
        frame = Frame.from_depth(depth, [[40, 0, shape[1] / 2], [0, 40, shape[0] / 2], [0, 0, 1]])
        bodies = {5: body._replace(ends=body.ends + generator.normal(0, 1.5, 3))}
        mask = compute_mask(frame, bodies, margin=generator.uniform(0, 1))
        assert not mask[~(np.isfinite(depth) & (depth > 0))].any()


@pytest.mark.parametrize("margin", [-0.1, 5.0, np.nan, "0.1"])
def test_invalid_margin_is_refused(margin):
    with pytest.raises(InputError, match="margin must be from 0 to 1 metres"):
        compute_mask(Frame.from_depth(np.ones(SHAPE), K), {}, margin)


@pytest.mark.parametrize(("dtype", "expected"), [(np.uint16, [2, 0]), (np.float32, [2, np.nan])])
def test_people_become_no_reading(dtype, expected):
    np.testing.assert_array_equal(remove_people(np.full((1, 2), 2, dtype), np.array([[0, 7]], np.uint8))[0], expected)


@pytest.fixture(scope="module")
def person_frame():
    with np.load(files("pose_hybrid_ros") / "data" / "warm_up.npz") as clip:
        return clip["depth"], clip["K"]


def test_surface_points_are_on_the_mask_after_the_input_is_reused(person_frame):
    depth, intrinsics = person_frame[0].copy(), person_frame[1]
    estimator = PoseEstimator()
    person = estimator(depth, intrinsics)[0]
    rows, columns = np.nonzero(estimator.compute_instance_mask() == person.id)
    rays = np.column_stack([columns, rows, np.ones(len(rows))]) @ np.linalg.inv(intrinsics).T
    expected = rays * depth[rows, columns, None] / 1000
    depth[:] = 0
    person.joints[[WRIST, HAND]] = 0
    assert np.percentile(KDTree(expected).query(person.surface_points)[0], 98) < 0.03
    assert np.percentile(KDTree(person.surface_points).query(expected)[0], 95) < 0.04


def test_mask_of_a_mirrored_image_is_on_its_pixels(person_frame):
    depth, intrinsics = person_frame
    mirrored_intrinsics = intrinsics.copy()
    mirrored_intrinsics[0, 2] = depth.shape[1] - 1 - intrinsics[0, 2]
    plain, mirrored = PoseEstimator(), PoseEstimator(mirrored=True)
    plain(depth, intrinsics)
    mirrored(depth[:, ::-1], mirrored_intrinsics)
    assert compute_iou(mirrored.compute_instance_mask()[:, ::-1] > 0, plain.compute_instance_mask() > 0) > 0.99
