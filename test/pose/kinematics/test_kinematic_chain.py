"""Forward kinematics, inverse kinematics and the Gauss-Newton step, against dense linear algebra."""

import numba
import numpy as np
import pytest
from planted_body import compute_frames, make_base_frame

from pose_hybrid_ros.pose.kinematics.body_model import LINKS, build_body_model
from pose_hybrid_ros.pose.kinematics.chain import add_residual, apply_step, set_limb_pose, update_frames
from pose_hybrid_ros.pose.kinematics.config import FitConfig
from pose_hybrid_ros.pose.kinematics.layout import (
    CURRENT,
    HINGE,
    LIMB_COUNT,
    LINK_COUNT,
    LOWER_LENGTH,
    STATE_DTYPE,
    UPPER_LENGTH,
    WHOLE_BODY,
)

CONFIG = FitConfig()
MODEL = build_body_model(CONFIG)
REST = MODEL["rest_values"][0]
IS_FREE = MODEL["prior_weights"][0] > 0
BASE = make_base_frame()


@numba.njit
def run_step(states, models, block, links, rows):
    """Each row has a point, a direction, a residual and a weight."""
    update_frames(states[0], models[0], np.int64(WHOLE_BODY))
    for link, row in zip(links, rows):
        add_residual(states[0], link, (row[0], row[1], row[2]), (row[3], row[4], row[5]), row[6], row[7])
    apply_step(states[0], models[0], block, np.bool_(False))


@numba.njit
def run_inverse_kinematics(states, models, limb, middle, end):
    update_frames(states[0], models[0], np.int64(WHOLE_BODY))
    set_limb_pose(states[0], models[0], limb, middle, end)


def make_state(values):
    states = np.zeros(1, STATE_DTYPE)
    states["poses"][0, CURRENT] = np.r_[values, BASE[:3].T.ravel()]
    states["rest_values"] = REST
    states["scale"] = 1.0
    return states


def sample_values(rng, spread):
    """Return link values that are ``spread`` of the way from rest to random values within the limits."""
    lower, upper = MODEL["limits"][0].clip(-4, 4).T
    return REST + spread * IS_FREE * (rng.uniform(lower, upper) - REST)


def test_link_count_matches_the_layout():
    assert len(LINKS) == LINK_COUNT


@pytest.mark.parametrize("block", [0, 3, WHOLE_BODY])
def test_step_equals_dense_gauss_newton_with_finite_difference_jacobians(block):
    rng = np.random.default_rng(block)
    values = sample_values(rng, 0.15)
    frames = compute_frames(values, BASE)
    links = rng.integers(1, LINK_COUNT, 600)
    local_points = np.c_[rng.normal(0, 0.1, (len(links), 3)), np.ones(len(links))]
    directions = rng.normal(size=(len(links), 3))
    residuals = rng.normal(0, 0.002, len(links))
    weights = rng.uniform(0.5, 2, len(links))
    points = np.einsum("nij,nj->ni", frames[links, :3], local_points)

    first, end = MODEL["blocks"][0, block, :2]
    free_links = first + np.flatnonzero(IS_FREE[first:end])
    jacobian = np.empty((len(links), len(free_links)))
    for column, link in enumerate(free_links):
        moved_frames = compute_frames(values + 1e-7 * np.eye(LINK_COUNT)[link], BASE)
        moved_points = np.einsum("nij,nj->ni", moved_frames[links, :3], local_points)
        jacobian[:, column] = ((moved_points - points) * directions).sum(axis=1) / 1e-7
    prior_weights = MODEL["prior_weights"][0, free_links]
    damping = np.where(MODEL["is_prismatic"][0, free_links], CONFIG.translation_damping, CONFIG.rotation_damping)
    hessian = jacobian.T * weights @ jacobian + np.diag(prior_weights + damping)
    gradient = jacobian.T @ (weights * residuals) + prior_weights * (values - REST)[free_links]
    expected = values.copy()
    expected[free_links] -= np.linalg.solve(hessian, gradient)

    states = make_state(values)
    run_step(states, MODEL, block, links, np.c_[points, directions, residuals, weights])
    np.testing.assert_allclose(states["frames"][0], frames[:, :3].transpose(0, 2, 1), atol=1e-12)
    np.testing.assert_allclose(states["poses"][0, CURRENT, :LINK_COUNT], expected, atol=1e-6)


def test_steps_keep_every_link_within_its_limits():
    rng = np.random.default_rng(1)
    states = make_state(sample_values(rng, 1.0))
    for _ in range(30):
        rows = np.c_[rng.normal(0, 1, (200, 7)), np.ones(200)]
        run_step(states, MODEL, WHOLE_BODY, rng.integers(1, LINK_COUNT, 200), rows)
        values = states["poses"][0, CURRENT, :LINK_COUNT]
        np.testing.assert_array_equal(values, values.clip(*MODEL["limits"][0].T))


@pytest.mark.parametrize("limb", range(LIMB_COUNT))
def test_inverse_kinematics_reaches_the_joints_of_random_poses(limb):
    rng = np.random.default_rng(limb)
    first = MODEL["blocks"][0, limb, 0]
    joint_links = [first + UPPER_LENGTH, first + LOWER_LENGTH]
    for _ in range(10):
        values = REST.copy()
        values[first : first + UPPER_LENGTH] = sample_values(rng, 0.9)[first : first + UPPER_LENGTH]
        values[first + HINGE] = rng.uniform(0.3, 2.4)
        expected = compute_frames(values, BASE)[joint_links, :3, 3]
        states = make_state(REST)
        run_inverse_kinematics(states, MODEL, limb, *map(tuple, expected))
        actual = compute_frames(states["poses"][0, CURRENT], BASE)[joint_links, :3, 3]
        # The twist is biased towards rest by up to 0.1 of the lower segment's length.
        assert np.linalg.norm(actual - expected, axis=1).max() < 0.045
