import mannequin
import numpy as np
import pytest
from labelled_data import DEMO, run_evaluate

from pose_hybrid_ros.cli.main import main
from pose_hybrid_ros.core.skeleton import HAND, WRIST
from pose_hybrid_ros.io.clips import Clip, write_clip
from pose_hybrid_ros.pose.baselines.poselets import PROBABILITY_SCALE
from pose_hybrid_ros.pose.baselines.silhouette import project_to_cells
from pose_hybrid_ros.predictors.mlp import sigmoid
from pose_hybrid_ros.predictors.trees import ONE_PIXEL
from pose_hybrid_ros.synthesis.scene_sampler import SceneConstraints, render_random_frame
from pose_hybrid_ros.training import poselets, reference
from pose_hybrid_ros.training.upper_bodies import UpperBodies, extract_examples, fit_confidence


@pytest.fixture(scope="module")
def bodies():
    studio, rng = mannequin.studio(), np.random.default_rng(0)
    frames = (render_random_frame(studio, rng, SceneConstraints(1, "standing", 5, 3.0)) for _ in range(40))
    return UpperBodies(*map(np.array, zip(*(example for frame in frames for example in extract_examples(frame, rng)))))


def test_a_mirrored_frame_keeps_its_joints_on_the_body_and_their_sides(bodies):
    cells, count = np.rint(bodies.append_mirrored().project_joints()).astype(int).clip(0, 111), len(bodies.images)
    depths = bodies.append_mirrored().images[np.arange(2 * count)[:, None], cells[..., 1], cells[..., 0]]
    np.testing.assert_array_equal(depths[count:], depths[:count, [0, 1, 3, 2, 5, 4, 7, 6, 9, 8]])
    assert (depths < 255).mean() > 0.7 and (cells[:, 2, 0] > cells[:, 3, 0]).all()


def test_each_image_gives_100_pixels_that_point_at_its_joints(bodies):
    voters, offsets = reference.sample_voters(bodies, np.random.default_rng(0))
    assert (np.bincount(voters[:, 3]) == 100).all()
    assert (bodies.images[voters[:, 3], voters[:, 1], voters[:, 0]] < 255).all()
    reached = voters[:, None, :2] + offsets.reshape(-1, 10, 2) * voters[:, 2, None, None] / ONE_PIXEL
    np.testing.assert_allclose(reached, bodies.project_joints()[voters[:, 3]], atol=1e-3)


def test_a_small_body_part_gets_as_many_pixels_as_a_large_one(bodies):
    silhouette, joints = next(bodies.iterate_examples())
    silhouette.image[:] = 255
    silhouette.image[10:14, 54:58] = silhouette.image[50:90, 40:72] = 128
    joints = np.full_like(joints, np.nan)
    joints[:2] = (0, -1, silhouette.distance), (0, 0.3, silhouette.distance)
    assert project_to_cells(joints, silhouette.distance)[0, 1] < 14
    assert 35 < (reference.sample_stratified_pixels(silhouette, joints, np.random.default_rng(0))[1] < 14).sum() < 65


def test_a_poselets_windows_hold_its_joints_in_one_position(bodies):
    cells, rng = bodies.project_joints(), np.random.default_rng(0)
    for pair in poselets.JOINT_PAIRS:
        _, windows, positions = poselets.extract_cluster(cells, pair, 50, rng)
        in_cells = windows[:, None, :2] + positions * windows[:, 2, None, None] / ONE_PIXEL
        np.testing.assert_allclose(in_cells, cells[windows[:, 3]][:, pair], atol=1e-6)
        deviation = np.sqrt(((positions - positions.mean(axis=0)) ** 2).sum(axis=2).mean())
        assert 0 < deviation < poselets.CLUSTER_RADIUS + 0.3  # windows are centred on whole cells


def test_pixel_pairs_cover_the_24_by_18_window():
    pairs = poselets.sample_pixel_pairs(np.random.default_rng(0))
    assert [len(set(column)) for column in pairs.T] == [24, 18, 24, 18]
    assert (pairs.min(axis=0) == -pairs.max(axis=0)).all()


def test_a_leaf_keeps_its_most_frequent_poselets():
    leaves, sample_classes = np.array([1] * 10 + [0] * 2), np.array([7, 7, 7, 7, 3, 3, 1, 2, 4, 5, 9, 9])
    classes, probabilities = poselets.compute_top_classes(leaves, sample_classes)
    assert classes[:, 0].tolist() == [9, 7] and classes[1, 1] == 3
    assert probabilities / PROBABILITY_SCALE == pytest.approx(np.array([[1, 0, 0, 0], [0.4, 0.2, 0.1, 0.1]]), abs=0.005)


def test_calibration_finds_a_planted_logit():
    rng = np.random.default_rng(0)
    features = rng.random(20_000)
    errors = np.where(rng.random(20_000) < sigmoid(5 * features - 2), 0.05, 0.3)
    errors[::3] = np.nan
    assert fit_confidence(features, errors) == pytest.approx([5, -2], abs=0.25)


def save_short_clip(path, removed_joints=()):
    clip = Clip(DEMO)
    joints, _, required, _ = clip.labels()
    joints[:, :, list(removed_joints)] = np.nan
    write_clip(path, list(clip.depths())[::9], clip.K, clip.stamps[::9], joints=joints[::9], required=required[::9])
    return path


@pytest.mark.parametrize("method", ["reference", "poselets"])
def test_a_model_trained_on_a_clip_loads_and_knows_that_clip(tmp_path, method):
    clip, model = save_short_clip(tmp_path / "clip.npz"), tmp_path / "model.npz"
    assert main(["train", str(clip), "--method", method, "--effort", "0.02", "--jobs", "1", "-o", str(model)]) == 0
    figures = run_evaluate(tmp_path, clip, "--method", f"{method},model={model},name=own", "--method", method)[
        "methods"
    ]
    assert figures["own"]["raw"]["pcp"]["total"] > 0.6 and figures["own"]["raw"] != figures[method]["raw"]


def test_labels_without_hands_are_refused_by_name(tmp_path, capsys):
    clip = save_short_clip(tmp_path / "clip.npz", removed_joints=(HAND, HAND + 1, WRIST, WRIST + 1))
    arguments = ["train", str(clip), "--method", "poselets", "--effort", "0.01", "-o", str(tmp_path / "model.npz")]
    assert main(arguments) == 1 and "need labels for the hand;" in capsys.readouterr().err
