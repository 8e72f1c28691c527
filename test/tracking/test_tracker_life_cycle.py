"""The tracker alone, on scripted detections and without a model."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from standing_person import build_standing_person

from pose_hybrid_ros.body.person import MAX_ID
from pose_hybrid_ros.core.clock import FrameClock
from pose_hybrid_ros.core.settings import Settings
from pose_hybrid_ros.detection.region import RegionOfInterest
from pose_hybrid_ros.tracking.background import BodyObservation
from pose_hybrid_ros.tracking.track import TrackState
from pose_hybrid_ros.tracking.tracker import Tracker

MOVED = BodyObservation(foreground_fraction=0.9)
STATIC = BodyObservation(foreground_fraction=0.0, static_time_s=60.0)


class StationaryPoseFilter:
    """Holds the last estimate."""

    height_std_m = 0.03
    fit_residual_m = math.nan

    def __init__(self, estimate, context):
        self.height_m = estimate.height_m
        self.update(estimate, context)

    def update(self, estimate, context):
        self.estimate = estimate
        self.joints = estimate.detection.joints
        self.last_update_time_s = context.time_s

    def predict_joints(self, time_s):
        return self.joints


def create_estimate(x=0.0, z=3.0, logit=5.0, height_m=1.75):
    joints = build_standing_person(x=x).joints + np.array([0, 0, z - 3])
    detection = SimpleNamespace(joints=joints, person_logit=logit, refined=SimpleNamespace(joint_logits=np.zeros(17)))
    return SimpleNamespace(detection=detection, height_m=height_m)


class Scenario:
    """Runs the tracker, with every estimate offered as a new detection."""

    def __init__(self, rate_hz=30, **settings):
        self.tracker = Tracker(create_pose_filter=StationaryPoseFilter)
        self.settings = Settings(**settings)
        self.clock = FrameClock()
        self.rate_hz = rate_hz
        self.frame_count = 0

    def run(self, duration_s, *estimates, observation=None):
        """Return the tracks that are reported in the last frame."""
        background = SimpleNamespace(is_updated=True, observe_body=lambda *_: observation or BodyObservation())
        for _ in range(max(round(duration_s * self.rate_hz), 1)):
            tick = self.clock.advance(self.frame_count / self.rate_hz)
            self.frame_count += 1
            context = SimpleNamespace(time_s=tick.time_s, step_s=tick.step_s, camera_pose=None, settings=self.settings)
            self.tracker.predict(tick, context)
            self.tracker.associate({}, estimates, background, context)
            tracks = self.tracker.select_reported_tracks(RegionOfInterest(self.settings, None), context)
        return tracks


def get_ids(tracks):
    return [track.id for track in tracks]


def test_a_track_is_tentative_then_confirmed_then_lost_then_deleted():
    scenario = Scenario()
    scenario.run(0.1)
    assert not scenario.run(0, create_estimate(logit=1.0))
    (track,) = scenario.tracker.tracks
    assert track.state is TrackState.TENTATIVE
    assert scenario.run(0.1, create_estimate(logit=1.0)) == [track]
    scenario.run(0.5)
    assert track.state is TrackState.LOST
    scenario.run(30)
    assert not scenario.tracker.tracks


def test_the_score_falls_while_a_person_is_undetected():
    scenario = Scenario()
    scenario.run(0.5, create_estimate())
    scores = [scenario.run(0)[0].score for _ in range(8)]
    assert all(np.diff(scores) < 0)
    assert scores[-1] < 0.9


def test_a_walker_at_one_hertz_keeps_one_id():
    scenario = Scenario(rate_hz=1)
    assert [get_ids(scenario.run(0, create_estimate(z=z))) for z in (6.0, 4.5, 3.0, 1.5)] == [[1]] * 4


def test_ids_are_assigned_in_turn_and_continue_after_clearing():
    scenario = Scenario()
    ids = []
    for _ in range(MAX_ID + 2):
        ids += get_ids(scenario.run(0, create_estimate()))
        scenario.tracker.clear()
    assert ids == [*range(1, MAX_ID + 1), 1, 2]


def test_a_nearer_person_replaces_the_farthest_at_max_people():
    scenario = Scenario(max_people=1)
    scenario.run(0.2, create_estimate(z=4))
    assert get_ids(scenario.run(0, create_estimate(z=4), create_estimate(x=1, z=2))) == [2]


def test_an_excluded_box_holds_in_the_first_frame():
    scenario = Scenario(exclude=(0.1, -2, 0, 2, 2, 9))
    assert scenario.run(0.2, create_estimate(x=0.05))
    assert not scenario.run(0, create_estimate(x=0.15))


@pytest.mark.parametrize(
    ("absence_s", "x", "height_m", "expected_id"),
    [(1, 0, 1.75, 1), (1, 0, 1.2, 2), (20, 2, 1.76, 1), (20, 0, 1.65, 2), (31, 0, 1.75, 2)],
)
def test_only_a_person_of_the_same_size_gets_a_lost_id(absence_s, x, height_m, expected_id):
    scenario = Scenario()
    scenario.run(0.5, create_estimate())
    scenario.run(absence_s)
    assert get_ids(scenario.run(0.3, create_estimate(x, height_m=height_m))) == [expected_id]


def test_a_size_that_fits_two_lost_people_gets_a_new_id():
    scenario = Scenario()
    scenario.run(0.5, create_estimate(-1), create_estimate(1, height_m=1.77))
    scenario.run(10)
    assert get_ids(scenario.run(0.3, create_estimate())) == [3]


@pytest.mark.parametrize(
    ("logit", "observation", "is_reported"),
    [
        (-0.5, MOVED, True),
        (-0.5, None, False),
        (0.9, None, True),
        (0.9, STATIC, False),
        (0.9, BodyObservation(is_unsupported=True), False),
    ],
)
def test_motion_and_support_decide_a_weak_detection(logit, observation, is_reported):
    scenario = Scenario()
    scenario.run(0.1)
    assert bool(scenario.run(1, create_estimate(logit=logit), observation=observation)) == is_reported


@pytest.mark.parametrize(("background_start_time_s", "is_reported"), [(0.0, False), (5.0, True)])
def test_motion_credit_ends_only_on_a_surface_that_was_there_before(background_start_time_s, is_reported):
    scenario = Scenario()
    scenario.run(1, create_estimate(), observation=MOVED)
    observation = BodyObservation(0.0, 1.0, False, background_start_time_s)
    assert bool(scenario.run(2, create_estimate(logit=-1), observation=observation)) == is_reported
