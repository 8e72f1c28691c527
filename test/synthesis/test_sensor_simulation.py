import numpy as np
import pytest

from pose_hybrid_ros.synthesis.sensor import ALWAYS_LOST, NEVER_LOST, SENSOR_FRACTIONS, sample_sensor, simulate_sensor


def measure_wall(distance_m, kind="structured_light", stripe_threshold=NEVER_LOST, **sensor_fields):
    """Measure a wall whose columns 100 to 219 have the dropout threshold ``stripe_threshold``."""
    rng = np.random.default_rng(0)
    surface_ids = np.zeros((240, 320), np.uint8)
    surface_ids[:, 100:220] = 1
    thresholds = np.full(256, NEVER_LOST)
    thresholds[1] = stripe_threshold
    sensor = sample_sensor(kind, 280, rng)._replace(valid_radius=2.0, max_range_m=9.0, **sensor_fields)
    return simulate_sensor(np.full((240, 320), 1 / distance_m, np.float32), surface_ids, thresholds, sensor, rng)[0]


@pytest.mark.parametrize("kind", SENSOR_FRACTIONS)
def test_noise_is_unbiased_and_grows_with_distance(kind):
    near = measure_wall(1, kind)
    assert near.mean() == pytest.approx(1000, abs=5)
    assert measure_wall(4, kind).std() > 4 * near.std() > 0


@pytest.mark.parametrize("kind", SENSOR_FRACTIONS)
@pytest.mark.parametrize(("threshold", "expected_loss"), [(ALWAYS_LOST, 1), (0, 0.5), (NEVER_LOST, 0)])
def test_dropout_threshold_sets_the_fraction_of_lost_readings(kind, threshold, expected_loss):
    depth_mm = measure_wall(2, kind, threshold)
    assert np.mean(depth_mm[:, 110:210] == 0) == pytest.approx(expected_loss, abs=0.08)
    assert depth_mm[:, :90].all()


def test_hole_filling_closes_only_gaps_up_to_its_width():
    assert measure_wall(2, stripe_threshold=ALWAYS_LOST, max_filled_width=140).all()
    assert not measure_wall(2, stripe_threshold=ALWAYS_LOST, max_filled_width=16)[:, 110:210].any()


def test_depth_is_quantised_to_the_driver_step():
    assert set(np.unique(measure_wall(2, depth_step_mm=30))) <= {1950, 1980, 2010, 2040}
