import mannequin
import numpy as np
import pytest

from pose_hybrid_ros.core.skeleton import ANKLE, HEAD, NECK, PELVIS, SHOULDER
from pose_hybrid_ros.synthesis import rig
from pose_hybrid_ros.synthesis.assets import CameraConfig
from pose_hybrid_ros.synthesis.mocap import Motions
from pose_hybrid_ros.synthesis.person_sampler import sample_person
from pose_hybrid_ros.synthesis.placement import make_contact_group, make_sofa_group
from pose_hybrid_ros.synthesis.posed_bodies import CARRIED, Accessory
from pose_hybrid_ros.synthesis.postures import POSTURE_FRACTIONS, make_postures
from pose_hybrid_ros.synthesis.scene import Camera, Scene, camera_pose, make_transform
from pose_hybrid_ros.synthesis.scene_sampler import SceneConstraints, render_random_frame
from pose_hybrid_ros.synthesis.sensor import Sensor
from pose_hybrid_ros.synthesis.shapes import BOX

ASSETS = mannequin.studio()
K = np.array([[280, 0, 159.5], [0, 280, 119.5], [0, 0, 1]])
IDEAL_SENSOR = Sensor(*[0.0] * 14)._replace(inverse_depth_step=1e-5, max_range_m=20.0, valid_radius=2.0)


def make_standing_person():
    person = sample_person(ASSETS, "standing", np.random.default_rng(0), "supporting")
    person.accessories.clear()
    return person


def render_person(person, position, camera_height=1.0, sensor=IDEAL_SENSOR):
    scene = Scene([(person, make_transform((*position, 0), 0))])
    return scene.render_frame(Camera(K, (240, 320), camera_pose(camera_height, 0)), sensor, np.random.default_rng(0))


def get_pixel(frame, point):
    column, row = np.rint(frame.K[:2] @ point / point[2]).astype(int).clip(0, (319, 239))
    return row, column


@pytest.mark.parametrize("posture", POSTURE_FRACTIONS)
def test_head_label_is_just_behind_the_rendered_surface(posture):
    rng = np.random.default_rng(0)
    frames = [render_random_frame(ASSETS, rng, SceneConstraints(1, posture)) for _ in range(25)]
    offsets = [
        head[2] - frame.depth[get_pixel(frame, head)] / 1000
        for frame in frames
        for head in frame.joints[frame.required, HEAD]
    ]
    assert len(offsets) > 8
    assert 0.04 < np.percentile(offsets, 35) < 0.16  # limbs occlude some heads


def test_random_frames_have_consistent_labels():
    rng = np.random.default_rng(0)
    frames = [render_random_frame(ASSETS, rng) for _ in range(80)]
    for frame in frames:
        assert np.isfinite(frame.joints).all()
        assert frame.is_detectable[frame.required].all()
        assert frame.instance_ids.max() <= len(frame.joints)
    is_partial = np.concatenate([frame.is_detectable & ~frame.required for frame in frames])
    assert 0.05 < is_partial.mean() < 0.4


def test_same_seed_gives_same_frame():
    first, second = (render_random_frame(mannequin.studio(), np.random.default_rng(3)) for _ in range(2))
    np.testing.assert_array_equal(first.depth, second.depth)


def test_legs_in_a_low_camera_are_detectable_but_not_required():
    frame = render_person(make_standing_person(), (0, 1.6), camera_height=0.3)
    assert frame.is_detectable[0]
    assert not frame.required[0]


def test_person_almost_outside_the_image_is_not_detectable():
    frame = render_person(make_standing_person(), (2, 3))
    assert frame.instance_ids.any()
    assert not frame.is_detectable[0]


def test_instance_ids_exclude_carried_objects():
    person = make_standing_person()
    frame = render_person(person, (0, 3))
    trunk_pixel = get_pixel(frame, frame.joints[0, [NECK, PELVIS]].mean(axis=0))
    assert frame.instance_ids[trunk_pixel] == 1
    person.accessories.append(Accessory(BOX.transform(person.joints[PELVIS] + (0, -0.5, 0.25), 0.4), CARRIED))
    assert render_person(person, (0, 3)).instance_ids[trunk_pixel] == 0


def test_labels_follow_calibration_errors():
    exact = render_person(make_standing_person(), (1, 3))
    sensor = IDEAL_SENSOR._replace(depth_scale=1.05, focal_scale=0.95)
    scaled = render_person(make_standing_person(), (1, 3), sensor=sensor)
    pixel = get_pixel(exact, exact.joints[0, HEAD])
    assert get_pixel(scaled, scaled.joints[0, HEAD]) == pixel
    assert scaled.K[0, 0] == pytest.approx(0.95 * 280)
    assert scaled.depth[pixel] == pytest.approx(1.05 * exact.depth[pixel], abs=2)
    assert scaled.joints[0, HEAD, 2] == pytest.approx(1.05 * exact.joints[0, HEAD, 2])


def test_surface_that_extends_behind_the_camera_is_drawn():
    scene = Scene(furniture=[(BOX.transform((0, 0, 0.25), (20, 20, 0.5)), np.eye(4))])
    frame = scene.render_frame(Camera(K, (240, 320), camera_pose(1, 0)), IDEAL_SENSOR, np.random.default_rng(0))
    assert frame.depth[200, 160] == pytest.approx(500 * 280 / (200 - 119.5), abs=2)


def test_left_shoulder_of_a_facing_person_is_on_the_right_of_the_image():
    rng = np.random.default_rng(1)
    constraints = SceneConstraints(1, "standing", 0, 3)
    frames = [render_random_frame(ASSETS, rng, constraints, CameraConfig(above_floor=1, pitch=0)) for _ in range(9)]
    joints = np.array([frame.joints[0] for frame in frames])
    assert np.median(joints[:, SHOULDER, 0] - joints[:, SHOULDER + 1, 0]) > 0.2
    assert np.median((joints[:, NECK] - joints[:, PELVIS]) @ frames[0].up) > 0.4


def sample_joint_heights(posture):
    rng = np.random.default_rng(0)
    return np.array([sample_person(ASSETS, posture, rng).joints[:, 2] for _ in range(60)])


def test_lying_people_rest_on_the_floor():
    heights = sample_joint_heights("lying")
    assert np.median(heights, axis=0).max() < 0.3
    assert np.percentile(heights, 10, axis=0).min() > -0.1


def test_kicking_people_raise_either_foot():
    ankle_heights = sample_joint_heights("kicking")[:, ANKLE : ANKLE + 2]
    assert np.percentile(ankle_heights, 85, axis=0).min() > 0.4
    assert np.median(ankle_heights.min(axis=1)) < 0.15


def test_rare_recorded_poses_are_oversampled():
    lean_angles = np.r_[np.full(990, 50.0), np.full(10, 170.0)]
    poses = np.float32(np.repeat(rig.make_rotation("x", lean_angles)[:, None], 21, axis=1))
    pool = make_postures(Motions(poses, np.zeros(1000, int)), 200, np.random.default_rng(0))["athletic"]
    assert np.mean(pool[:, rig.CHEST, 2, 2] < 0) > 0.05


def test_people_on_a_sofa_are_close_without_intersecting():
    rng = np.random.default_rng(0)
    groups = [make_sofa_group(ASSETS, ["seated", "reclining"], rng) for _ in range(30)]
    distances = [abs(group.people[0][1][0, 3] - group.people[1][1][0, 3]) for group in groups]
    assert 0.25 < min(distances) < 0.5


def test_child_is_placed_in_front_of_the_adult():
    rng = np.random.default_rng(0)
    for _ in range(10):
        _, (child, transform) = make_contact_group(ASSETS, 2, "child", rng).people
        assert child.joints[HEAD, 2] < 1.4
        assert transform[1, 3] < 0
