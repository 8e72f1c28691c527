from dataclasses import replace

import mannequin
import numpy as np
import pytest

from pose_hybrid_ros import InputError
from pose_hybrid_ros.synthesis.assets import CameraConfig, SynthesisAssets
from pose_hybrid_ros.synthesis.mocap import Motions

CAMERA = CameraConfig(width=320, height=240, fx=281, fy=282, cx=160, cy=120, above_floor=1.5, pitch=20)
ASSETS = replace(mannequin.studio(), seed=7, camera_config=CAMERA)
FORMAT_1_ARRAYS = {
    "format": 1,
    "kind": "studio",
    "vertices": ASSETS.bodies.vertices,
    "pivots": ASSETS.bodies.pivots,
    "to_t_pose": ASSETS.bodies.to_t_pose,
    "landmarks": ASSETS.bodies.landmarks,
    "heights": ASSETS.bodies.heights,
    "weights": ASSETS.bodies.weights,
    "faces": ASSETS.bodies.faces,
    "hair": ASSETS.bodies.is_hair,
    "poses": ASSETS.motions.poses,
    "clips": ASSETS.motions.clip_indices,
    "seed": 7,
    "mounting": [320.0, 240, 281, 282, 160, 120, 1.5, 20],
}


def test_saved_file_has_the_keys_of_format_1(tmp_path):
    ASSETS.save(tmp_path)
    with np.load(tmp_path / "studio.npz") as archive:
        np.testing.assert_equal(dict(archive), FORMAT_1_ARRAYS)


def test_format_1_file_loads(tmp_path):
    np.savez(tmp_path / "studio.npz", **FORMAT_1_ARRAYS)
    loaded = SynthesisAssets.load(tmp_path)
    np.testing.assert_equal(loaded.bodies, ASSETS.bodies)
    np.testing.assert_equal(loaded.motions, ASSETS.motions)
    assert loaded.seed == 7
    assert loaded.camera_config == CAMERA


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("faces", ASSETS.bodies.faces + 1),
        ("weights", ASSETS.bodies.weights[1:]),
        ("poses", ASSETS.motions.poses * np.float32("nan")),
        ("pivots", np.float64(ASSETS.bodies.pivots)),
    ],
)
def test_invalid_array_is_refused_by_key(tmp_path, key, value):
    np.savez(tmp_path / "studio.npz", **FORMAT_1_ARRAYS | {key: value})
    with pytest.raises(InputError, match=f"studio.npz: {key} "):
        SynthesisAssets.load(tmp_path)


def test_held_out_bodies_are_disjoint_from_training_bodies():
    assert sorted([*ASSETS.body_indices, *replace(ASSETS, testing=True).body_indices]) == list(range(10))


@pytest.mark.parametrize(("clip_count", "expected_frames"), [(1, [18, 19]), (2, range(10, 20)), (20, [9, 19])])
def test_held_out_motions_are_disjoint_for_any_clip_count(clip_count, expected_frames):
    frame_indices = np.arange(20)
    training = replace(ASSETS, motions=Motions(frame_indices, frame_indices * clip_count // 20))
    assert replace(training, testing=True).selected_motions.poses.tolist() == list(expected_frames)
    assert set(training.selected_motions.poses) == set(frame_indices) - set(expected_frames)


def test_high_resolution_camera_is_scaled_down():
    config = CameraConfig(1280, 720, 800, 800, 639.5, 359.5, 1, 0)
    assert config.limit_resolution() == (640, 360, 400, 400, 319.5, 179.5, 1, 0)


def test_unknown_camera_is_valid_and_stays_unknown():
    CameraConfig().validate()
    assert np.isnan(CameraConfig().limit_resolution()).all()


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"cx": 900}, "not a camera"),
        ({"fy": np.nan}, "not a camera"),
        ({"above_floor": 7}, "7 m"),
        ({"pitch": 91}, "91"),
    ],
)
def test_impossible_camera_is_refused(fields, message):
    with pytest.raises(InputError, match=message):
        CAMERA._replace(**fields).validate()
