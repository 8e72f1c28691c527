import numpy as np
import pytest
from demo_clip import DEPTH, STAMPS, TRUTH, K, compute_joint_accuracy, remove_person
from scipy.spatial.transform import Rotation

from pose_hybrid_ros import PoseEstimator
from pose_hybrid_ros.core.errors import InputWarning
from pose_hybrid_ros.core.skeleton import ELBOW, PELVIS, SHOULDER


def get_ids(people):
    return [person.id for person in people]


def test_ids_are_stable_and_velocity_is_that_of_the_pelvis():
    estimator = PoseEstimator()
    frames = [estimator(depth, K, stamp) for depth, stamp in zip(DEPTH, STAMPS)]
    assert all(get_ids(people) == get_ids(frames[0]) for people in frames) and len(frames[0]) == 2
    assert np.mean([compute_joint_accuracy(people, truth) for people, truth in zip(frames, TRUTH)]) > 0.9
    truth = (TRUTH[-1, 1, PELVIS] - TRUTH[0, 1, PELVIS]) / STAMPS[-1]
    np.testing.assert_allclose(np.mean([people[1].velocity for people in frames[10:]], axis=0), truth, atol=0.06)
    assert np.std([np.linalg.norm(p[0].joints[ELBOW] - p[0].joints[SHOULDER]) for p in frames[30:]]) < 0.015


def test_someone_hidden_for_a_second_is_dropped_after_a_third_of_it_and_keeps_their_id():
    estimator = PoseEstimator()
    frames = [estimator(remove_person(i, 1) if 20 <= i < 50 else DEPTH[i], K, STAMPS[i]) for i in range(62)]
    assert len(frames[22]) == 2 and frames[22][1].confidence.max() < 0.5
    assert all(len(people) == 1 for people in frames[28:50])
    assert get_ids(frames[58]) == get_ids(frames[0])


@pytest.mark.parametrize("depth_mm", [0, 500, 3000, 9000])
def test_tracks_end_within_ten_frames_once_the_camera_is_covered_or_faces_a_wall(depth_mm):
    estimator = PoseEstimator()
    for i in range(20):
        people = estimator(DEPTH[i] if i < 10 else np.full_like(DEPTH[i], depth_mm), K, STAMPS[i])
    assert not people


@pytest.mark.parametrize("arrival_index", range(6, 12))
def test_a_new_person_is_reported_within_three_tenths_of_a_second(arrival_index):
    estimator = PoseEstimator()
    for i in range(arrival_index + 9):
        people = estimator(remove_person(i, 1) if i < arrival_index else DEPTH[i], K, STAMPS[i])
    assert len(people) == 2


def test_someone_who_stops_abruptly_is_found_where_they_were():
    estimator = PoseEstimator(max_people=1)
    for i in range(10):
        estimator(DEPTH[i], K, STAMPS[i])
    estimator._tracker.tracks[0].pose_filter.velocity[:] = 0, 0, -30  # it expects them a metre from where they are
    (person,) = estimator(DEPTH[10], K, STAMPS[10])
    assert person.confidence.max() > 0.9 and compute_joint_accuracy([person], TRUTH[10, :1]) > 0.8


@pytest.mark.parametrize("jump", [-5, 60])
def test_a_lasting_stamp_jump_restarts_with_ids_that_were_not_just_used(jump):
    estimator = PoseEstimator()
    before = estimator(DEPTH[20], K, 100)
    estimator(DEPTH[21], K, 100 + jump)
    after = estimator(DEPTH[22], K, 100.03 + jump)
    assert len(after) == 2 and not set(get_ids(before)) & set(get_ids(after)) and not after[1].velocity.any()


@pytest.mark.parametrize("step", [0, 1e-9, 0.25, 1])
def test_any_frame_rate_keeps_the_ids(step):
    estimator = PoseEstimator()
    assert len({tuple(get_ids(estimator(DEPTH[5 * i], K, 7 + step * i))) for i in range(6)}) == 1


def test_a_camera_that_turns_with_a_known_pose_sees_people_at_rest():
    level = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])
    rays = np.dstack([*np.indices((240, 320))[::-1], np.ones((240, 320))]) @ np.linalg.inv(K).T
    estimator, frames = PoseEstimator(), []
    for i in range(24):
        pan, pose = Rotation.from_euler("y", 8 * np.sin(i / 2), degrees=True).as_matrix(), np.eye(4)
        pose[:3, :3], old = level @ pan, rays @ pan.T
        columns, rows, _ = np.rint(old @ K.T / old[..., 2:]).astype(int).transpose(2, 0, 1)
        depth = DEPTH[20][rows.clip(0, 239), columns.clip(0, 319)] / old[..., 2] / 1000
        frames.append(estimator(depth, K, i / 30, None if i == 0 else pose))
        assert compute_joint_accuracy(frames[-1], TRUTH[20] @ pan) > 0.8
    assert get_ids(frames[-1]) == get_ids(frames[0]) and np.linalg.norm(frames[-1][0].velocity) < 0.15


def test_reset_does_not_reuse_ids():
    estimator = PoseEstimator()
    estimator(DEPTH[0], K)
    estimator.reset()
    assert sorted(get_ids(estimator(DEPTH[0], K))) == [3, 4]


def test_excluded_boxes_stay_in_the_world_while_the_camera_pose_is_missing():
    camera_pose = np.array([[0.0, 0, 1, 10], [-1, 0, 0, 0], [0, -1, 0, 1], [0, 0, 0, 1]])
    chest = camera_pose[:3, :3] @ TRUTH[0, 0, PELVIS] + camera_pose[:3, 3]
    estimator = PoseEstimator(exclude=[chest - 0.6, chest + 0.6])
    expected_ids = get_ids(estimator(DEPTH[0], K, camera_pose=camera_pose))
    with pytest.warns(InputWarning, match="exclude"):
        frames = [estimator(depth, K) for depth in DEPTH[1:12]]
    assert len(expected_ids) == 1
    assert all(get_ids(people) == expected_ids for people in frames)


def test_changing_a_result_does_not_change_the_track():
    estimator, control = PoseEstimator(), PoseEstimator()
    for depth in DEPTH[:4]:
        for person, expected in zip(estimator(depth, K), control(depth, K), strict=True):
            np.testing.assert_array_equal(person.joints, expected.joints)
            for array in (person.joints, person.confidence, person.velocity, estimator.up):
                array *= 100
