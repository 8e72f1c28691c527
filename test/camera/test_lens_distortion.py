import numpy as np
import pytest
from depth_forms import LENSES, bend, build_ripple_scene, distort_image

from pose_hybrid_ros import InputError
from pose_hybrid_ros.camera.lens import MAX_LOOKUP_PIXELS, Lens

DEPTH, K = build_ripple_scene()
RAYS = np.random.default_rng(0).uniform(-0.5, 0.5, (200, 2))


@pytest.mark.parametrize("model", LENSES)
def test_rays_are_distorted_as_opencv_documents(model):
    lens = Lens(K, LENSES[model], model, DEPTH.shape)
    np.testing.assert_allclose(lens.distort(RAYS), bend(RAYS, model, LENSES[model]), atol=1e-9)


@pytest.mark.parametrize("model", LENSES)
def test_rays_are_distorted_as_opencv_computes(model):
    cv2 = pytest.importorskip("cv2")
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    points = np.c_[RAYS, np.ones(len(RAYS))][:, None]
    expected = project(points, np.zeros(3), np.zeros(3), np.eye(3), np.array(LENSES[model]))[0][:, 0]
    np.testing.assert_allclose(Lens(K, LENSES[model], model, DEPTH.shape).distort(RAYS), expected, atol=1e-9)


@pytest.mark.parametrize("model", LENSES)
def test_the_lookup_covers_the_sensor_and_finds_each_pinhole_ray(model):
    lens = Lens(K, LENSES[model], model, DEPTH.shape)
    rows, columns = np.nonzero(lens.lookup[..., 0] >= 0)
    u, v = lens.lookup[rows, columns].T
    expected = (np.c_[columns, rows] - lens.K[:2, 2]) / lens.K.diagonal()[:2]
    assert np.abs(distort_image(DEPTH, K, model)[1][v, u] - expected).max() * K[0, 0] < 1.3
    assert len(set(zip(u, v))) > 0.97 * DEPTH.size
    assert (u.min(), v.min(), v.max(), u.max()) == (0, 0, 119, 159)


def test_a_polynomial_that_folds_back_is_limited_to_its_monotonic_range():
    lens = Lens(K, [-0.5], "plumb_bob", DEPTH.shape)
    middle = lens.lookup[int(lens.K[1, 2]), :, 0]
    assert (np.diff(middle[middle >= 0]) >= 0).all()
    assert (np.diff(lens.distort(np.c_[np.linspace(0, 5, 50), np.zeros(50)])[:, 0]) > 0).all()


def test_orbbecs_fisheye_layout_is_understood():
    k1, k2, k3, k4 = LENSES["equidistant"]
    lens = Lens(K, [k1, k2, 0, 0, k3, k4, 0, 0], "equidistant", DEPTH.shape)
    np.testing.assert_allclose(lens.distort(RAYS), bend(RAYS, "equidistant", LENSES["equidistant"]), atol=1e-9)


def test_a_wide_lens_has_a_bounded_lookup():
    lens = Lens([[500, 0, 1024], [0, 500, 1024], [0, 0, 1]], [0] * 4, "equidistant", (2048, 2048))
    assert lens.lookup[..., 0].size < 1.01 * MAX_LOOKUP_PIXELS


@pytest.mark.parametrize(
    ("coefficients", "model", "cause"),
    [([0.1], "fov", "'fov' is not one of"), ([np.nan], "plumb_bob", "not calibrated"), ([0.1] * 12, "plumb_bob", "12")],
)
def test_an_unusable_calibration_is_refused(coefficients, model, cause):
    with pytest.raises(InputError, match=cause):
        Lens(K, coefficients, model, DEPTH.shape)
