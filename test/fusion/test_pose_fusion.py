import numpy as np
import pytest
from simulated_cameras import get_floor_plane, make_body, make_camera_pose, make_walker, observe, observe_walkers

from pose_hybrid_ros import Frame, InputError, PoseFusion
from pose_hybrid_ros.core.skeleton import ANKLE, ELBOW, HAND, HIP, NECK, SHOULDER, WRIST
from pose_hybrid_ros.fusion.kernels import LIMB_BONES

POSES = {"a": make_camera_pose(0), "b": make_camera_pose(100), "c": make_camera_pose(220)}


def run_cameras(get_people, duration_s, cameras="ab", clock_offsets=None, fusion=None, start_s=0.0):
    """Feed interleaved 20 Hz cameras. ``get_people`` returns None for a silent camera."""
    fusion = fusion or PoseFusion()
    results = []
    for index, time_s in enumerate(np.arange(start_s, start_s + duration_s, 0.05 / len(cameras))):
        camera = cameras[index % len(cameras)]
        people = get_people(camera, time_s)
        if people is not None:
            stamp = time_s + (clock_offsets or {}).get(camera, 0)
            results.append((time_s, fusion.update(camera, people, stamp, POSES[camera])))
    return fusion, results


def get_walkers(camera, time_s):
    return observe_walkers(time_s, POSES[camera])


def collect_ids(results):
    return {tuple(person.id for person in people) for _, people in results}


def compute_neck_error(results):
    return max(np.linalg.norm(people[0].joints[NECK] - make_walker(time_s)[0][NECK]) for time_s, people in results)


def test_one_camera_gives_its_people_in_the_world():
    (person,) = PoseFusion().update("a", [observe(make_body(0.5), POSES["a"], 7)], 0.0, POSES["a"])
    np.testing.assert_allclose(person.joints, make_body(0.5), atol=1e-6)
    assert person.posture == "standing"


def test_unsynchronised_cameras_give_one_list_at_the_newest_stamp():
    _, results = run_cameras(get_walkers, 2, "abc")
    assert collect_ids(results) == {(1, 2)}
    assert compute_neck_error(results) < 0.01


def test_a_late_camera_does_not_pull_people_back():
    fusion = PoseFusion()
    for time_s in np.arange(0, 1, 0.05):
        fusion.update("a", get_walkers("a", time_s), time_s, POSES["a"])
        people = fusion.update("b", get_walkers("b", time_s - 0.3), time_s - 0.3, POSES["b"])
        assert len(people) == 2
        assert compute_neck_error([(time_s, people)]) < 0.02


def test_a_person_whom_only_a_slow_camera_sees_is_reported_between_its_frames():
    def get_people(camera, time_s):
        if camera == "b":
            return []
        return get_walkers(camera, time_s) if round(time_s * 20) % 10 == 0 else None

    assert collect_ids(run_cameras(get_people, 3)[1]) == {(1, 2)}


def test_ids_survive_a_camera_that_stops_and_returns_with_other_ids():
    def get_people(camera, time_s):
        if camera == "a" and time_s > 1:
            return observe_walkers(time_s, POSES["a"], first_id=5)[::-1] if time_s > 6 else None
        return get_walkers(camera, time_s)

    _, results = run_cameras(get_people, 7)
    assert collect_ids(results) == {(1, 2)}
    assert compute_neck_error(results) < 0.03


def test_an_id_survives_a_blind_gap_between_two_views():
    def get_people(camera, time_s):
        is_in_view = time_s < 1 if camera == "a" else time_s > 2
        return [observe(make_body(time_s), POSES[camera], velocity=(1, 0, 0))] if is_in_view else []

    assert collect_ids(run_cameras(get_people, 3)[1]) == {(1,), ()}


def test_a_child_does_not_continue_the_track_of_an_adult_who_left():
    def get_people(camera, time_s):
        return [] if 1 < time_s < 1.5 else [observe(make_body() * (1 if time_s <= 1 else 0.7), POSES[camera])]

    assert run_cameras(get_people, 2)[1][-1][1][0].id == 2


def test_an_id_switch_in_one_camera_does_not_propagate():
    def get_people(camera, time_s):
        phases = (0.7, 0.0) if camera == "a" and time_s > 1 else (0.0, 0.7)
        return observe_walkers(time_s, POSES[camera], phases)

    assert compute_neck_error(run_cameras(get_people, 2)[1]) < 0.02


def test_two_people_close_together_are_not_merged():
    _, results = run_cameras(lambda camera, time_s: observe_walkers(time_s, POSES[camera], (0, 0.28)), 1)
    assert collect_ids(results) == {(1, 2)}


def test_a_brief_misplacement_by_one_camera_gives_no_duplicate():
    def get_people(camera, time_s):
        is_misplaced = camera == "b" and 1 < time_s < 1.4
        return [observe(make_body(0.6 if is_misplaced else 0), POSES[camera], 2 if is_misplaced else 1)]

    assert collect_ids(run_cameras(get_people, 2)[1]) == {(1,)}


def test_the_majority_decides_left_and_right():
    def get_people(camera, _):
        return [observe(make_body(), POSES[camera], is_swapped=camera == "a")]

    np.testing.assert_allclose(run_cameras(get_people, 1, "abc")[1][-1][1][0].joints, make_body(), atol=0.01)


def test_the_walking_direction_decides_between_two_cameras():
    _, results = run_cameras(lambda camera, t: observe_walkers(t, POSES[camera], [0], is_swapped=camera == "a"), 1)
    time_s, (person,) = results[-1]
    np.testing.assert_allclose(person.joints, make_walker(time_s)[0], atol=0.02)


@pytest.mark.parametrize(("cameras", "wrong_confidence"), [("abc", 0.8), ("ab", 0.4)])
def test_a_wrong_hand_is_outvoted_and_not_averaged(cameras, wrong_confidence):
    def get_people(camera, _):
        joints, confidence = make_body(), np.full(17, 0.8)
        if camera == "a":
            joints[[WRIST, HAND], 2] = 1.37, 1.45
            confidence[[WRIST, HAND]] = wrong_confidence
        return [observe(joints, POSES[camera], confidence=confidence)]

    (person,) = run_cameras(get_people, 1, cameras)[1][-1][1]
    assert np.linalg.norm(person.joints[HAND] - make_body()[HAND]) < 0.02


def test_a_joint_behind_the_torso_counts_less_than_one_in_front_of_it():
    fusion = PoseFusion()
    for azimuth, hand_height in ((180, 1.05), (0, 1.3)):
        joints = make_body()
        joints[[WRIST, HAND]] = (0.22, 0.1, hand_height), (0.3, 0.05, hand_height)
        pose = make_camera_pose(azimuth, height=1.2)
        people = fusion.update(str(azimuth), [observe(joints, pose)], 0.0, pose)
    assert people[0].joints[HAND, 2] > 1.25


def test_limb_lengths_are_constant_under_noise():
    generator = np.random.default_rng(0)
    _, results = run_cameras(lambda camera, t: observe_walkers(t, POSES[camera], [0], generator=generator), 3)
    joints = np.array([people[0].joints for time_s, people in results if time_s > 1])
    assert (
        np.ptp(np.linalg.norm(joints[:, LIMB_BONES[:, 0]] - joints[:, LIMB_BONES[:, 1]], axis=2), axis=0).max() < 0.01
    )


def test_joints_that_one_method_lacks_come_from_the_other_camera():
    upper_body = make_body()
    upper_body[HIP:] = np.nan
    fusion = PoseFusion()
    (person,) = fusion.update("a", [observe(upper_body, POSES["a"])], 0.0, POSES["a"])
    assert np.isnan(person.joints[ANKLE]).all()
    (person,) = fusion.update("b", [observe(make_body(), POSES["b"])], 0.01, POSES["b"])
    np.testing.assert_allclose(person.joints, make_body(), atol=1e-3)


def test_fused_people_have_gestures_and_the_floor():
    joints = make_body()
    joints[[ELBOW, WRIST, HAND]] = joints[SHOULDER] + [[0, 0, 0.28], [0, 0, 0.53], [0, 0, 0.61]]

    def get_people(camera, _):
        return [observe(joints, POSES[camera], floor_plane=get_floor_plane(POSES[camera]))]

    (person,) = run_cameras(get_people, 1.5)[1][-1][1]
    assert "left_hand_raised" in person.gestures
    np.testing.assert_allclose(person.floor_plane, [0, 0, 1, 0], atol=1e-6)


@pytest.mark.parametrize(("depth_m", "person_count"), [(6.0, 0), (2.0, 1), (0.0, 1)])
def test_a_person_is_dropped_only_in_measured_free_space(depth_m, person_count):
    frame = Frame.from_depth(np.full((120, 160), depth_m, np.float32), [140, 0, 80, 0, 140, 60, 0, 0, 1])
    fusion = PoseFusion()
    for time_s in np.arange(0, 1, 0.05):
        fusion.update("a", [observe(make_body(), POSES["a"])], time_s, POSES["a"])
        people = fusion.update("b", [], time_s, POSES["b"], frame)
    assert len(people) == person_count


@pytest.mark.parametrize(("x", "is_doubted"), [(0.0, True), (-3.0, False)])
def test_without_depth_a_person_whom_another_camera_should_see_is_doubted(x, is_doubted):
    _, results = run_cameras(lambda camera, _: [observe(make_body(x), POSES["a"])] if camera == "a" else [], 2)
    assert (results[-1][1][0].score < 0.5) == is_doubted


def test_a_person_who_left_is_predicted_briefly_and_then_removed():
    _, results = run_cameras(lambda camera, time_s: get_walkers(camera, time_s) if time_s < 1 else [], 2)
    assert not any(person.is_visible for time_s, people in results if time_s > 1.06 for person in people)
    assert not any(people for time_s, people in results if time_s > 1.4)


def test_calibrated_cameras_have_no_problem():
    generator = np.random.default_rng(0)
    fusion, _ = run_cameras(lambda camera, t: observe_walkers(t, POSES[camera], generator=generator), 6, "abc")
    assert fusion.get_problems() == []


@pytest.mark.parametrize("angle_deg", [4, 20])
def test_a_camera_that_was_turned_is_named(angle_deg):
    turned_pose = make_camera_pose(220 + angle_deg)
    turned_pose[:3, 3] = POSES["c"][:3, 3]

    def get_people(camera, time_s):
        return observe_walkers(time_s, turned_pose if camera == "c" and time_s > 1 else POSES[camera])

    (problem,) = run_cameras(get_people, 7, "abc")[0].get_problems()
    assert "camera c sees people" in problem


@pytest.mark.parametrize("offset_s", [-3600, -0.2, 0.2, 5, 3600])
def test_a_clock_that_disagrees_is_named_and_keeps_the_ids(offset_s):
    fusion, results = run_cameras(get_walkers, 7, "abc", {"c": offset_s})
    assert fusion.get_camera_statuses()["c"].clock_offset_s == pytest.approx(offset_s, abs=0.05)
    assert len(fusion.get_problems()) == 1
    assert collect_ids(results[3:]) == {(1, 2)}


def test_a_camera_that_starts_after_the_others_stopped_gets_no_outdated_people():
    fusion, _ = run_cameras(get_walkers, 1, "a")
    _, results = run_cameras(lambda camera, _: [observe(make_body(), POSES[camera])], 1, "b", fusion=fusion, start_s=6)
    assert collect_ids(results) == {(), (3,)}
    assert collect_ids(results[5:]) == {(3,)}


@pytest.mark.parametrize("cameras", ["a", "ab"])
@pytest.mark.parametrize("stamp", [0.0, 100.5, 101.5, 1e9])
def test_a_single_wrong_stamp_changes_no_id(cameras, stamp):
    fusion, _ = run_cameras(get_walkers, 1, cameras, start_s=100)
    fusion.update("a", get_walkers("a", 101), stamp, POSES["a"])
    assert collect_ids(run_cameras(get_walkers, 1, cameras, fusion=fusion, start_s=101)[1]) == {(1, 2)}


def test_a_backlog_after_an_outage_is_dropped():
    fusion, _ = run_cameras(lambda camera, t: get_walkers(camera, t) if camera == "a" or t < 1 else None, 6)
    for time_s in np.arange(1, 2, 0.05):
        people = fusion.update("b", get_walkers("b", time_s), time_s, POSES["b"])
    assert compute_neck_error([(fusion.stamp, people)]) < 0.02
    assert collect_ids(run_cameras(get_walkers, 1, fusion=fusion, start_s=6)[1]) == {(1, 2)}


@pytest.mark.parametrize("start_s", [0, 1000])
def test_a_lasting_jump_of_all_cameras_restarts_with_unused_ids(start_s):
    fusion, _ = run_cameras(get_walkers, 1, start_s=100)
    _, results = run_cameras(get_walkers, 1, fusion=fusion, start_s=start_s)
    assert collect_ids(results[4:]) == {(3, 4)}
    assert fusion.get_problems() == []


def test_results_share_no_memory_with_the_tracks():
    fusion = PoseFusion()
    fusion.update("a", [observe(make_body(), POSES["a"])], 0.0, POSES["a"])[0].joints[:] = 0
    np.testing.assert_allclose(fusion.update("a", [], 0.05, POSES["a"])[0].joints, make_body(), atol=1e-6)


@pytest.mark.parametrize(
    ("people", "stamp", "pose", "cause"),
    [
        ([], np.nan, np.eye(4), "stamp"),
        ([], 0.0, None, "camera_pose"),
        ([observe(make_body()[:5], np.eye(4))], 0.0, np.eye(4), "shapes"),
    ],
)
def test_invalid_arguments_are_refused(people, stamp, pose, cause):
    with pytest.raises(InputError, match=cause):
        PoseFusion().update("a", people, stamp, pose)


def test_random_missing_values_give_no_error_and_no_infinite_joint():
    generator = np.random.default_rng(1)

    def get_people(camera, time_s):
        people = get_walkers(camera, time_s)
        for values in (people[0].joints, people[0].confidence, people[0].velocity):
            values[generator.random(values.shape) < 0.2] = generator.choice([np.nan, np.inf])
        return people

    fusion, results = run_cameras(get_people, 3)
    assert not any(np.isinf(person.joints).any() for _, people in results for person in people)
    assert all(0 <= person.score <= 1 for _, people in results for person in people)
