"""Posture and gestures on skeletons in known poses, with noise and in time."""

import numpy as np
import pytest
from skeletons import build_joints, build_person

from pose_hybrid_ros.body.history import PeopleHistory
from pose_hybrid_ros.core.skeleton import HIP, PELVIS

POINTING_ARM = {"r_y_shoulder": 90, "r_p_shoulder": 50}


def track_motion(get_joints, duration_s=2.0, rate_hz=30, noise_m=0.008):
    generator, history = np.random.default_rng(0), PeopleHistory()
    return [
        history.record([build_person(get_joints(time_s) + generator.normal(0, noise_m, (17, 3)))], time_s)[0]
        for time_s in np.arange(0, duration_s, 1 / rate_hz)
    ]


def count_changes(values):
    return sum(first != second for first, second in zip(values, values[1:]))


def build_waving_joints(time_s):
    elbow = 90 + 25 * np.sin(2 * np.pi * 1.5 * time_s)
    return build_joints(l_p_shoulder=75, l_r_shoulder=90, l_elbow=elbow)


@pytest.mark.parametrize("scale", [0.65, 1.1])
@pytest.mark.parametrize(
    ("degrees", "expected"),
    [
        ({}, "standing"),
        ({"waist": 90}, "standing"),
        ({"l_r_hip": 90, "l_knee": -90}, "standing"),
        ({"r_hip": 90, "knee": -90}, "sitting"),
        ({"r_hip": 90}, "sitting"),
        ({"r_hip": 100, "knee": -135, "waist": 40}, "crouching"),
        ({"knee": -95}, "crouching"),
        ({"pitch": 90, "r_hip": 90, "knee": -90}, "crouching"),
        ({"pitch": 90}, "lying"),
        ({"pitch": -90, "r_hip": 50, "knee": -100}, "lying"),
    ],
)
def test_posture_of_one_frame(degrees, expected, scale):
    assert build_person(build_joints(heading=30, scale=scale, **degrees)).posture == expected


def test_posture_is_unknown_without_legs():
    joints = build_joints()
    joints[[PELVIS, *range(HIP, 17)]] = np.nan
    assert build_person(joints).posture == "unknown"


def test_slow_noisy_squat_changes_posture_once():
    people = track_motion(lambda t: build_joints(r_hip=8 * t, knee=-16 * t, waist=6 * t), duration_s=7)
    assert count_changes([person.posture for person in people]) == 1


def test_one_wrong_frame_changes_nothing():
    wrong_joints = build_joints(pitch=90, l_p_shoulder=170)
    people = track_motion(lambda t: wrong_joints if abs(t - 1) < 0.01 else build_joints())
    assert {(person.posture, person.gestures) for person in people} == {("standing", frozenset())}


def test_slowly_raised_hand_is_reported_once():
    people = track_motion(lambda t: build_joints(l_p_shoulder=60 + 15 * t, l_r_shoulder=90, l_elbow=70), duration_s=4)
    assert [people[0].gestures, people[-1].gestures] == [set(), {"left_hand_raised"}]
    assert count_changes([person.gestures for person in people]) == 1


@pytest.mark.parametrize("rate_hz", [10, 30, 90])
def test_waving_starts_and_ends_once(rate_hz):
    people = track_motion(lambda t: build_waving_joints(min(t, 2)), duration_s=3.5, rate_hz=rate_hz)
    assert count_changes(["waving" in person.gestures for person in people]) == 2


def test_pointing_target_is_where_the_arm_meets_the_floor():
    joints = build_joints(**POINTING_ARM)
    person = track_motion(lambda _: joints, noise_m=0)[-1]
    assert person.gestures == {"pointing"}
    np.testing.assert_allclose(
        person.pointing_target, (joints[4, 2] * np.tan(np.radians(50)), joints[4, 1], 0), atol=1e-6
    )


def test_ray_above_the_horizon_has_no_target():
    person = build_person(build_joints(l_p_shoulder=100))
    assert person.pointing_ray is not None
    assert person.pointing_target is None


@pytest.mark.parametrize(
    "get_joints",
    [
        lambda t: build_joints(p_shoulder=10),
        lambda t: build_joints(waist=70, y_shoulder=90, p_shoulder=70),
        lambda t: build_joints(pitch=-90),
        lambda t: build_joints(p_shoulder=90),
        lambda t: build_joints(l_y_shoulder=90, l_p_shoulder=60 * np.sin(2 * np.pi * t)),
        lambda t: build_joints(y_shoulder=100 + 20 * np.sin(12 * t), p_shoulder=50, elbow=70),
    ],
    ids=["hanging", "hanging in a bow", "lying", "both extended", "swinging", "clapping"],
)
def test_ordinary_arms_make_no_gesture(get_joints):
    assert not any(person.gestures for person in track_motion(get_joints))


@pytest.mark.parametrize(("has_seat", "expected"), [(True, "sitting"), (False, "crouching")])
def test_visible_seat_decides_when_the_feet_are_below_the_body(has_seat, expected):
    joints = build_joints(r_hip=90, knee=-120, waist=10)
    assert build_person(joints, seat_detector=lambda: has_seat).posture == expected
