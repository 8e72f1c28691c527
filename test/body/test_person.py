"""The derived quantities of a person: values, frames, and independence from when they are read."""

import pickle

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from skeletons import build_joints, build_person

from pose_hybrid_ros.body.history import PersonHistory
from pose_hybrid_ros.core.skeleton import HAND

ROTATION = Rotation.from_rotvec([0.4, -1.1, 2.0]).as_matrix()
TRANSLATION = np.array([1.0, -2.0, 0.5])


def record_track(skeletons, rate_hz=30):
    history = PersonHistory()
    return [history.record(build_person(joints), index / rate_hz) for index, joints in enumerate(skeletons)]


def test_derived_quantities_follow_moved():
    person = record_track([build_joints(r_y_shoulder=90, r_p_shoulder=50) + (0.01 * i, 0, 0) for i in range(30)])[-1]
    moved = person.moved(ROTATION, TRANSLATION)
    assert moved.state == person.state
    assert moved.joint_angles == pytest.approx(person.joint_angles, abs=1e-6)
    np.testing.assert_allclose(moved.rotations, ROTATION @ person.rotations, atol=1e-6)
    np.testing.assert_allclose(moved.joint_velocities, np.tile(ROTATION @ (0.3, 0, 0), (17, 1)), atol=1e-9)
    np.testing.assert_allclose(moved.pointing_target, ROTATION @ person.pointing_target + TRANSLATION)
    np.testing.assert_allclose(moved.floor_pose[:3, 3], ROTATION @ person.floor_pose[:3, 3] + TRANSLATION)
    np.testing.assert_allclose(moved.bounding_box.size, person.bounding_box.size)


def test_camera_motion_is_not_joint_velocity():
    history = PersonHistory()
    for index in range(5):
        pose = np.eye(4)
        pose[:3, :3] = Rotation.from_euler("z", 0.1 * index).as_matrix()
        pose[0, 3] = 0.05 * index
        inverse = np.linalg.inv(pose)
        person = history.record(build_person().moved(inverse[:3, :3], inverse[:3, 3]), index / 30, pose)
    np.testing.assert_allclose(person.joint_velocities, 0, atol=1e-9)


def test_quaternions_are_continuous_over_two_revolutions():
    people = record_track([build_joints(heading=heading) for heading in range(0, 720, 20)])
    quaternions = np.array([person.quaternions for person in people])
    assert (quaternions[1:] * quaternions[:-1]).sum(axis=2).min() > 0.9


def test_results_do_not_depend_on_the_order_of_reading():
    skeletons = [build_joints(r_p_shoulder=min(5 * index, 170)) for index in range(60)]
    expected = [person.state for person in record_track(skeletons)]
    assert [person.state for person in record_track(skeletons)[::-7]] == expected[::-7]


def test_changing_a_result_does_not_change_the_history():
    history = PersonHistory()
    history.record(build_person(), 0.0).joints[HAND] += 1.0
    np.testing.assert_allclose(history.record(build_person(), 0.1).joint_velocities, 0, atol=1e-9)


def test_person_can_be_pickled():
    person = record_track([build_joints()] * 3)[-1].moved(ROTATION)
    assert pickle.loads(pickle.dumps(person)).posture == "standing"


@pytest.mark.parametrize("scale", [0.7, 1.1])
def test_height_is_the_standing_height_while_sitting(scale):
    assert build_person(build_joints(scale=scale, r_hip=90, knee=-90)).height == pytest.approx(1.7 * scale)


@pytest.mark.parametrize("floor_plane", [None, np.array([0.0, 0.0, 1.0, 0.0])])
def test_floor_pose_is_below_the_pelvis_and_faces_forward_in_a_bow(floor_plane):
    person = build_person(build_joints(heading=90, waist=85) + (2, 1, 0), floor_plane=floor_plane)
    np.testing.assert_allclose(person.floor_pose[:3], [[0, -1, 0, 2], [1, 0, 0, 1], [0, 0, 1, 0]], atol=1e-9)


def test_box_holds_the_model_surface():
    person = build_person(build_joints(heading=40, l_p_shoulder=90))
    pose, size = person.bounding_box
    assert (np.abs((person.surface_points - pose[:3, 3]) @ pose[:3, :3]) <= size / 2 + 1e-9).all()
    np.testing.assert_allclose(size, (0.3, 1.06, 1.7), atol=0.05)
