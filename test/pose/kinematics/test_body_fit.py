"""The fit recovers planted poses from rendered depth, where the networks' joints are noisy or wrong."""

import numpy as np
import pytest
from planted_body import DISTANCE_M, make_body, make_observation, render_depth
from scipy.ndimage import distance_transform_edt

from pose_hybrid_ros.body.person import PATH_POINTS
from pose_hybrid_ros.camera.crop import CELL, SIZE
from pose_hybrid_ros.core.skeleton import ANKLE, ELBOW, HAND, HIP, KNEE, MIRROR, N_JOINTS, SHOULDER, WRIST
from pose_hybrid_ros.pose.kinematics.config import FitConfig
from pose_hybrid_ros.pose.kinematics.fit import BodyFitter, Motion
from pose_hybrid_ros.pose.kinematics.points import GRID_CELL_M

NO_MOTION = Motion(1 / 30, np.eye(3), np.zeros(3), np.zeros(3))
STANDING = make_body()
STANDING_DEPTH = render_depth(STANDING)
KICKING = make_body(left_hip_flexion=20, left_hip_abduction=55)
KICKING_DEPTH = render_depth(KICKING)
REACHING = make_body(left_shoulder_flexion=110, left_shoulder_abduction=25)
REACHING_DEPTH = render_depth(REACHING)
LEFT_LEG = [KNEE, ANKLE]
LEFT_ARM = [ELBOW, WRIST, HAND]


def fit_frames(observations, smoothing=0.5, fitter=None):
    """Fit the observations as a track, or as its continuation if ``fitter`` is given."""
    motion = None if fitter is None else NO_MOTION
    fitter = fitter or BodyFitter()
    for observation in observations:
        fitter.fit(observation, motion, smoothing)
        motion = NO_MOTION
    return fitter


def compute_errors(fitter, body):
    return np.linalg.norm(fitter.joints - body.joints, axis=1)


def make_confidence(doubtful_joints, value=0.4):
    confidence = np.full(N_JOINTS, 0.9)
    confidence[doubtful_joints] = value
    return confidence


def add_noise(body, rng, std_m):
    return body.joints + rng.normal(0, std_m, body.joints.shape)


@pytest.mark.parametrize("seed", range(6))
def test_random_pose_is_recovered_from_noisy_joints(seed):
    rng = np.random.default_rng(seed)
    ranges_deg = {"shoulder_flexion": (30, 130), "elbow_flexion": (10, 80), "hip_flexion": (0, 40)}
    angles = {
        f"{side}_{name}": rng.uniform(*limits) for side in ("left", "right") for name, limits in ranges_deg.items()
    }
    body = make_body(root_yaw=rng.uniform(-30, 30), waist_pitch=rng.uniform(0, 25), **angles)
    joints = add_noise(body, rng, 0.035)
    errors = compute_errors(fit_frames([make_observation(render_depth(body), joints)]), body)
    assert errors.mean() < 0.035  # the noise moves a joint by 0.056 m on average


def test_mirrored_crop_gives_the_same_joints():
    observation = make_observation(REACHING_DEPTH, REACHING.joints)
    mirrored = make_observation(REACHING_DEPTH[:, ::-1].copy(), REACHING.joints)
    mirrored = mirrored._replace(crop=mirrored.crop._replace(rotation=np.diag([-1.0, 1, 1]), mirrored=True))
    np.testing.assert_allclose(fit_frames([mirrored]).joints, fit_frames([observation]).joints, atol=0.01)


@pytest.mark.parametrize("height_m", [0.9, 1.3, 2.0])
def test_height_settles_for_children_and_adults(height_m):
    body, rng = make_body(scale=height_m / 1.7), np.random.default_rng(0)
    depth = render_depth(body)
    fitter = fit_frames(make_observation(depth, add_noise(body, rng, 0.02)) for _ in range(30))
    assert fitter.height_m == pytest.approx(height_m, rel=0.03)


def test_height_is_uncertain_while_the_legs_are_hidden():
    depth = STANDING_DEPTH.copy()
    depth[68:] = 1.0
    confidence = make_confidence(slice(KNEE, None), 0.1)
    hidden = fit_frames([make_observation(depth, STANDING.joints, confidence, depth > 2)] * 10)
    visible = fit_frames([make_observation(STANDING_DEPTH, STANDING.joints)] * 10)
    assert hidden.height_std_m > 2 * visible.height_std_m


def test_kick_that_the_networks_miss_is_found_in_a_still():
    fitter = fit_frames([make_observation(KICKING_DEPTH, STANDING.joints, make_confidence(LEFT_LEG))])
    assert compute_errors(fitter, KICKING).max() < 0.06


def test_arm_that_the_forest_misses_too_is_found_before_a_wall():
    is_body = np.isfinite(STANDING_DEPTH) & np.isfinite(REACHING_DEPTH)
    depth = np.minimum(REACHING_DEPTH, DISTANCE_M + 0.4)
    fitter = fit_frames([make_observation(depth, STANDING.joints, make_confidence(LEFT_ARM), is_body)])
    assert compute_errors(fitter, REACHING).max() < 0.08


@pytest.mark.parametrize("source", ["none", "peaks", "paths"])
def test_peaks_and_paths_start_a_limb(source):
    """The points are too few to give a start of their own, so only a peak or a path leads the arm to them."""
    observation = make_observation(REACHING_DEPTH, STANDING.joints, make_confidence(LEFT_ARM))
    if source == "peaks":
        observation.peaks[:, 1] = np.c_[REACHING.joints, np.ones(N_JOINTS)]
    if source == "paths":
        path = np.linspace(REACHING.joints[HAND], REACHING.joints[ELBOW], PATH_POINTS)
        observation = observation._replace(paths=path[None], anchors=np.array([ELBOW]))
    fitter = BodyFitter(FitConfig(min_unexplained_distance_m=10.0, min_limb_error=0.01))
    fitter.fit(observation)
    assert (compute_errors(fitter, REACHING).max() < 0.08) == (source != "none")


def test_wall_that_the_forest_takes_for_the_body_does_not_attract_an_arm():
    depth = np.minimum(STANDING_DEPTH, DISTANCE_M + 0.15)
    is_body = np.isfinite(STANDING_DEPTH)
    is_body[36:46, 60:90] = True
    fitter = fit_frames([make_observation(depth, STANDING.joints, is_body=is_body)] * 5)
    assert compute_errors(fitter, STANDING).max() < 0.05


@pytest.mark.parametrize("background_m", [DISTANCE_M + 0.5, 8.0, np.inf])
def test_hidden_arm_leaves_observed_free_space(background_m):
    body = make_body(
        left_shoulder_flexion=-30, left_shoulder_abduction=30, left_shoulder_twist=-170, left_elbow_flexion=90
    )
    silhouette = render_depth(body)
    depth = np.minimum(silhouette, background_m)
    fitter = fit_frames(
        [make_observation(depth, REACHING.joints, make_confidence(LEFT_ARM), np.isfinite(silhouette))] * 3
    )
    arm = fitter.joints[LEFT_ARM]
    columns, rows = np.rint(arm[:, :2] / arm[:, 2:] * DISTANCE_M / CELL + (SIZE - 1) / 2).astype(int).T
    distances_m = CELL * distance_transform_edt(np.isinf(silhouette))[rows, columns]
    assert distances_m.max() <= GRID_CELL_M  # the networks' hand is 0.5 m from the silhouette


@pytest.mark.parametrize("hidden_depth_m", [np.inf, 2.3, 0.0], ids=["no reading", "occluded", "outside the image"])
def test_leg_in_unknown_cells_stays_where_the_networks_put_it(hidden_depth_m):
    depth = np.minimum(KICKING_DEPTH, 5.0)
    depth[74:, 62:] = np.where(np.isfinite(KICKING_DEPTH[74:, 62:]), hidden_depth_m, 5.0)
    fitter = fit_frames([make_observation(depth, KICKING.joints, is_body=abs(depth - DISTANCE_M) < 0.5)] * 5)
    assert compute_errors(fitter, KICKING)[LEFT_LEG].max() < 0.06


def test_hidden_legs_stay_above_the_floor():
    depth = STANDING_DEPTH.copy()
    depth[68:] = 2.0
    floor_y = STANDING.joints[ANKLE, 1] - 0.1
    observation = make_observation(
        depth,
        STANDING.joints,
        make_confidence(slice(KNEE, None)),
        depth > 2.1,
        floor_plane=np.array([0, -1, 0, floor_y]),
    )
    assert fit_frames([observation] * 5).joints[:, 1].max() < floor_y


def test_hidden_legs_do_not_enter_each_other():
    depth = STANDING_DEPTH.copy()
    depth[68:] = 2.0
    joints = STANDING.joints.copy()
    joints[KNEE:, 0] = 0
    fitter = fit_frames([make_observation(depth, joints, make_confidence(slice(KNEE, None)), depth > 2.1)] * 5)
    assert np.linalg.norm(fitter.joints[KNEE] - fitter.joints[KNEE + 1]) > 0.09


def test_knees_and_feet_tell_the_facing_against_weak_networks():
    crouch = {f"{side}_{name}_flexion": 60 for side in ("left", "right") for name in ("hip", "knee")}
    body = make_body(root_yaw=50, **crouch)
    fitter = fit_frames([make_observation(render_depth(body), body.joints, side_swap_logit=1.0)])
    assert compute_errors(fitter, body).max() < 0.05


def test_facing_survives_a_few_contrary_frames_and_yields_to_many():
    observation = make_observation(STANDING_DEPTH, STANDING.joints)
    contrary = observation._replace(side_swap_logit=8.0)
    fitter = fit_frames([observation] * 15 + [contrary] * 5)
    assert not fitter.is_swapped
    fitter = BodyFitter(FitConfig(facing_logit_per_energy=0.0))
    fitter.fit(observation)
    assert fit_frames([contrary] * 30, fitter=fitter).is_swapped


def test_sides_follow_the_track_when_the_crop_exchanges_them():
    exchanged = make_observation(KICKING_DEPTH, KICKING.joints[MIRROR], side_swap_logit=0.0)
    fitter = fit_frames([make_observation(KICKING_DEPTH, KICKING.joints)] * 5 + [exchanged])
    assert compute_errors(fitter, KICKING).max() < 0.05


def test_limb_lengths_are_constant_after_the_first_second():
    rng, lengths = np.random.default_rng(0), []
    fitter = fit_frames(make_observation(STANDING_DEPTH, add_noise(STANDING, rng, 0.03)) for _ in range(30))
    for body, depth in [(KICKING, KICKING_DEPTH), (REACHING, REACHING_DEPTH)] * 10:
        joints = fit_frames([make_observation(depth, add_noise(body, rng, 0.05))], fitter=fitter).joints
        lengths.append(
            np.linalg.norm(joints[[*LEFT_ARM, *LEFT_LEG]] - joints[[SHOULDER, ELBOW, WRIST, HIP, KNEE]], axis=1)
        )
    assert np.ptp(lengths, axis=0).max() < 1e-6


def test_jitter_falls_as_smoothing_rises():
    jitters = []
    for smoothing in (0.0, 0.5, 1.0):
        rng, joints = np.random.default_rng(0), []
        fitter = fit_frames([make_observation(STANDING_DEPTH, STANDING.joints)] * 30)
        for _ in range(30):
            depth = STANDING_DEPTH + rng.normal(0, 0.01, STANDING_DEPTH.shape)
            joints.append(
                fit_frames([make_observation(depth, add_noise(STANDING, rng, 0.02))], smoothing, fitter).joints
            )
        jitters.append(np.percentile(np.linalg.norm(np.diff(joints, axis=0), axis=2), 90))
    assert jitters[2] < jitters[1] < min(0.01, 0.6 * jitters[0])


def test_smoothing_does_not_lag_a_wave():
    fitter, errors = fit_frames([make_observation(REACHING_DEPTH, REACHING.joints)]), []
    for frame in range(1, 16):
        body = make_body(left_shoulder_flexion=110 + 35 * np.sin(frame / 3), left_shoulder_abduction=25)
        fit_frames([make_observation(render_depth(body), body.joints)], fitter=fitter)
        errors.append(compute_errors(fitter, body)[HAND])
    assert np.mean(errors) < 0.03


def test_confidence_and_residual_tell_a_body_from_a_box():
    box_depth = np.full_like(STANDING_DEPTH, np.inf)
    box_depth[35:90, 30:82] = DISTANCE_M
    box = fit_frames([make_observation(box_depth, STANDING.joints)])
    person = fit_frames([make_observation(STANDING_DEPTH, STANDING.joints)])
    assert box.confidence.mean() < 0.7 < 0.8 < person.confidence.min()
    assert person.residual_m < 0.01 < 0.04 < box.residual_m


def test_capsules_are_those_of_the_planted_body():
    capsules = fit_frames([make_observation(KICKING_DEPTH, KICKING.joints)]).capsules
    np.testing.assert_allclose(capsules, KICKING.spheres.reshape(-1, 10, 4)[:, [0, -1]], atol=0.04)


@pytest.mark.parametrize("seed", range(4))
def test_arbitrary_input_gives_a_finite_body(seed):
    rng, fitter = np.random.default_rng(seed), BodyFitter()
    for frame in range(40):
        noise_m = rng.choice([0, 0.02, 2])
        depth = rng.choice([0, DISTANCE_M, np.inf]) + rng.normal(0, noise_m, STANDING_DEPTH.shape)
        joints = rng.choice([0, DISTANCE_M]) * np.eye(3)[2] + rng.normal(0, rng.choice([0, 0.3, 5]), (N_JOINTS, 3))
        observation = make_observation(depth, joints, rng.choice([0.0, 1.0]), side_swap_logit=rng.normal(0, 30))
        part_grid_size = rng.choice([28, 38, 56, 112])
        observation = observation._replace(parts=rng.integers(0, 3, (part_grid_size, part_grid_size), np.uint8))
        fitter.fit(observation, NO_MOTION if frame else None)
        assert np.isfinite([*fitter.joints.ravel(), *fitter.confidence, fitter.residual_m, fitter.height_std_m]).all()
        assert 0.6 < fitter.height_m < 2.6
