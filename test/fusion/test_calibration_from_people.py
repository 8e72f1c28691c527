import numpy as np
import pytest
from simulated_cameras import (
    compute_pose_error,
    get_floor_plane,
    make_body,
    make_camera_pose,
    make_walker,
    observe,
    observe_walkers,
)

from pose_hybrid_ros import InputError, estimate_camera_pose
from pose_hybrid_ros.camera.cloud.projector import X_FORWARD
from pose_hybrid_ros.fusion.calibration.calibrator import CameraCalibrator

TIMES = np.arange(0, 6, 0.1)
REFERENCE = make_camera_pose(180)
#: The calibrated world stands below the first camera.
WORLD_SHIFT = np.block([[np.eye(3), np.c_[[3.5, 0, 0]]], [0, 0, 0, 1]])


def assert_pose_is_close(pose, expected):
    distance_m, angle_deg = compute_pose_error(pose, expected)
    assert distance_m < 0.03
    assert angle_deg < 0.6


@pytest.mark.parametrize("azimuth", [215, 90, 0])
def test_the_pose_is_recovered_despite_exchanged_sides_and_unshared_people(azimuth):
    generator, other_pose = np.random.default_rng(0), make_camera_pose(azimuth, height=2.3)
    reference_frames = [observe_walkers(t, REFERENCE, (0, 2, 3), generator=generator) for t in TIMES]
    other_frames = [
        [
            observe(make_body(2, 1), other_pose, 9),
            *observe_walkers(t, other_pose, (2, 0), is_swapped=generator.random() < 0.7, generator=generator),
        ]
        for t in TIMES
    ]
    result = estimate_camera_pose(reference_frames, other_frames)
    assert_pose_is_close(result.pose, np.linalg.inv(REFERENCE) @ other_pose)
    assert 0.03 < result.residual_m < 0.06


def make_frames(get_bodies, pose):
    generator = np.random.default_rng(int(pose[2, 3] * 10))
    return [[observe(joints, pose, generator=generator) for joints in get_bodies(t)] for t in TIMES]


@pytest.mark.parametrize(
    ("get_reference", "get_other", "cause"),
    [
        (lambda t: [make_body()], lambda t: [make_body()], "move too little"),
        (lambda t: [make_walker(t)[0]], lambda t: [], "overlap"),
        (lambda t: [make_walker(t)[0]], lambda t: [make_walker(t, speed=-2.5, radius=0.6)[0]], "do not agree"),
        (*[lambda t: [make_body(-1), make_body(1, 0.5)]] * 2, "move too little"),
        (*[lambda t: [make_walker(t)[0], make_walker(t, np.pi)[0]]] * 2, "two different poses"),
    ],
)
def test_data_that_cannot_determine_the_pose_are_refused(get_reference, get_other, cause):
    other_pose = make_camera_pose(90, height=2.3)
    with pytest.raises(InputError, match=cause):
        estimate_camera_pose(make_frames(get_reference, REFERENCE), make_frames(get_other, other_pose))


def test_a_short_path_that_is_walked_repeatedly_is_enough_motion():
    other_pose = make_camera_pose(90, height=2.3)
    frames = [
        make_frames(lambda t: [make_body(t / 12 - 1), make_body(1, 0.5 - t / 12)], pose) * 10
        for pose in (REFERENCE, other_pose)
    ]
    assert_pose_is_close(estimate_camera_pose(*frames).pose, np.linalg.inv(REFERENCE) @ other_pose)


def test_lists_of_different_lengths_are_refused():
    with pytest.raises(InputError, match="2 frames"):
        estimate_camera_pose([[], []], [[]])


def record_cameras(poses, has_floor, is_in_view=lambda index, time_s: True):
    generator = np.random.default_rng(0)
    calibrator = CameraCalibrator([str(index) for index in range(len(poses))])
    for index, pose in enumerate(poses):
        floor_plane = get_floor_plane(pose) if has_floor else None
        for t in np.arange(0.013 * index, 10, 0.1 - 0.01 * index):
            people = observe_walkers(t, pose, [0], generator=generator, floor_plane=floor_plane)
            calibrator.add_frame(str(index), people if is_in_view(index, t) else [], t)
    return calibrator


@pytest.mark.parametrize("has_floor", [True, False])
def test_unsynchronised_cameras_are_calibrated_in_a_level_world(has_floor):
    poses = [REFERENCE, make_camera_pose(70, height=2.4), make_camera_pose(-40, height=1.0)]
    for estimate, expected in zip(record_cameras(poses, has_floor).calibrate().values(), poses):
        assert_pose_is_close(estimate.pose, WORLD_SHIFT @ expected)


def test_cameras_without_a_shared_view_are_chained_through_a_third():
    poses = [REFERENCE, make_camera_pose(70), make_camera_pose(-40)]
    calibrator = record_cameras(poses, True, lambda index, t: (t < 5, t > 5, True)[index])
    assert_pose_is_close(calibrator.calibrate()["1"].pose, WORLD_SHIFT @ poses[1])


def test_an_x_forward_camera_gives_the_same_world():
    pose = REFERENCE.copy()
    pose[:3, :3] = pose[:3, :3] @ X_FORWARD.T
    assert_pose_is_close(record_cameras([pose, make_camera_pose(70)], True).calibrate()["0"].pose, WORLD_SHIFT @ pose)


def test_a_camera_that_shares_no_person_is_named():
    poses = [REFERENCE, make_camera_pose(70), make_camera_pose(-40)]
    with pytest.raises(InputError, match="cannot calibrate 2 against .*overlap"):
        record_cameras(poses, True, lambda index, t: (t > 6) == (index == 2)).calibrate()
