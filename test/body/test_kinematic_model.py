"""Angles, rotations and the URDF describe the same skeleton, with REP-155's conventions."""

from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from skeletons import build_joints, build_person

from pose_hybrid_ros import JOINTS
from pose_hybrid_ros.body.kinematic_tree import JOINT_LINKS
from pose_hybrid_ros.body.urdf import build_urdf
from pose_hybrid_ros.core.skeleton import ELBOW, HIP, KNEE, PELVIS, SHOULDER


def evaluate_urdf(text, body_pose, positions):
    """Return the pose of each link, by the URDF specification alone."""
    poses = {"body_7": body_pose}
    for joint in ElementTree.fromstring(text).findall("joint"):
        transform = np.eye(4)
        transform[:3, 3] = np.array(joint.find("origin").get("xyz").split(), float)
        if joint.get("type") != "fixed":
            position = positions[joint.get("name").removesuffix("_7")]
            assert float(joint.find("limit").get("lower")) <= position <= float(joint.find("limit").get("upper"))
            motion = np.array(joint.find("axis").get("xyz").split(), float) * position
            if joint.get("type") == "revolute":
                transform[:3, :3] = Rotation.from_rotvec(motion).as_matrix()
            else:
                transform[:3, 3] += motion
        poses[joint.find("child").get("link")] = poses[joint.find("parent").get("link")] @ transform
    return poses


@pytest.mark.parametrize("noise_m", [0.0, 0.01, 0.05, 0.25])
def test_urdf_of_the_first_frame_reproduces_later_joints_and_rotations(noise_m):
    generator = np.random.default_rng(0)
    dimensions = build_person().kinematics.dimensions
    urdf = build_urdf(7, dimensions)
    for elbow in np.linspace(0, 180, 13):
        person = build_person(build_joints(elbow=elbow) + generator.normal(0, noise_m, (17, 3)))
        poses = evaluate_urdf(urdf, person.kinematics.body_pose, person.kinematics.get_joint_positions(dimensions))
        link_poses = np.array([poses[f"{link}_7"] for link in JOINT_LINKS])
        np.testing.assert_allclose(link_poses[:, :3, 3], person.joints, atol=1e-5)
        np.testing.assert_allclose(link_poses[:, :3, :3], person.rotations, atol=1e-5)


def test_rest_pose_has_zero_angles_and_identity_rotations():
    person = build_person()
    np.testing.assert_allclose(list(person.joint_angles.values()), 0, atol=1e-9)
    np.testing.assert_allclose(person.rotations, np.tile(np.eye(3), (17, 1, 1)), atol=1e-9)


@pytest.mark.parametrize(
    ("degrees", "parent", "child", "direction"),
    [
        ({"p_shoulder": 90}, "left_shoulder", "left_elbow", (0, 1, 0)),
        ({"p_shoulder": 90}, "right_shoulder", "right_elbow", (0, -1, 0)),
        ({"p_shoulder": 90, "y_shoulder": 90}, "right_shoulder", "right_elbow", (1, 0, 0)),
        ({"elbow": 90}, "left_elbow", "left_wrist", (1, 0, 0)),
        ({"l_r_hip": 90}, "left_hip", "left_knee", (1, 0, 0)),
        ({"knee": -90}, "right_knee", "right_ankle", (-1, 0, 0)),
        ({"waist": 90}, "pelvis", "neck", (1, 0, 0)),
        ({"p_head": 90}, "neck", "head", (-1, 0, 0)),
    ],
)
def test_axes_and_signs_are_those_of_human_description(degrees, parent, child, direction):
    joints = build_joints(**degrees)
    bone = joints[JOINTS.index(child)] - joints[JOINTS.index(parent)]
    np.testing.assert_allclose(bone / np.linalg.norm(bone), direction, atol=1e-9)


def test_planted_angles_are_recovered():
    degrees = {"waist": 30, "y_waist": 15, "l_y_shoulder": 50, "l_p_shoulder": 70, "l_r_shoulder": -20, "l_elbow": 80}
    degrees |= {"r_y_hip": 10, "r_p_hip": 15, "r_r_hip": 45, "r_knee": -60, "p_head": -20}
    angles = build_person(build_joints(heading=120, **degrees)).joint_angles
    assert {name: np.degrees(angles[name]) for name in degrees} == pytest.approx(degrees)


def test_noise_does_not_twist_straight_limbs():
    generator = np.random.default_rng(1)
    for _ in range(30):
        joints = build_joints()
        joints[[ELBOW, KNEE]] += generator.normal(0, 0.008, (2, 3))
        assert build_person(joints).rotations[[SHOULDER, HIP], 0, 0].min() > 0.95


def test_missing_legs_give_nan_leg_angles_and_valid_arm_angles():
    joints = build_joints(heading=90, elbow=60)
    joints[[PELVIS, *range(HIP, 17)]] = np.nan
    person = build_person(joints)
    assert np.isnan([person.joint_angles[name] for name in ("l_knee", "r_r_hip", "waist")]).all()
    assert np.degrees(person.joint_angles["r_elbow"]) == pytest.approx(60)
    np.testing.assert_allclose(person.rotations[PELVIS][:, 0], (0, 1, 0), atol=1e-9)


@pytest.mark.parametrize("value", [0.0, np.nan])
def test_degenerate_skeleton_gives_proper_rotations(value):
    person = build_person(np.full((17, 3), value))
    np.testing.assert_allclose(np.linalg.det(person.rotations), 1)
    assert np.isfinite(person.bounding_box.size).all()
