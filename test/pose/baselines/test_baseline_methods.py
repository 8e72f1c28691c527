"""Both papers' steps, with models that are small enough to write down."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter, maximum_filter

from pose_hybrid_ros import InputError
from pose_hybrid_ros.camera.crop import CELL, FAR, MIDDLE, SIZE
from pose_hybrid_ros.core.archive import write_archive
from pose_hybrid_ros.core.settings import Settings
from pose_hybrid_ros.core.skeleton import ELBOW, HAND, HEAD, HIP, PELVIS
from pose_hybrid_ros.pose import baselines
from pose_hybrid_ros.pose.baselines import UPPER_BODY
from pose_hybrid_ros.pose.baselines.depth_lifter import DepthLifter
from pose_hybrid_ros.pose.baselines.heatmaps import smooth_votes, suppress_non_maxima
from pose_hybrid_ros.pose.baselines.poselets import (
    INSTANCE_SUBDIVISIONS,
    PROBABILITY_SCALE,
    WINDOW_SCALES,
    Poselets,
    _cast_votes,
    _find_activations,
)
from pose_hybrid_ros.pose.baselines.reference import OFFSET_UNIT_CM, Reference, make_voters
from pose_hybrid_ros.pose.baselines.silhouette import Silhouette, project_to_cells
from pose_hybrid_ros.predictors.trees import ONE_PIXEL, Trees

LIFTER = DepthLifter(np.full(10, 0.05), np.zeros((2, 10, 2)))
LEAF = Trees(np.array([[0, ~0 << 8]], np.int32), np.zeros(1, np.int32))


def make_silhouette(*boxes, distance=3.0):
    """Each box is top, bottom, left and right."""
    image = np.full((SIZE, SIZE), FAR, np.int16)
    for top, bottom, left, right in boxes:
        image[top:bottom, left:right] = MIDDLE
    return Silhouette(image, distance)


def make_reference(offsets_cm):
    """Trees of one leaf; ``offsets_cm`` is (10, 2, trees)."""
    offsets = (np.ravel(offsets_cm) / OFFSET_UNIT_CM).astype(np.int8)
    return Reference(Trees.join([LEAF] * len(offsets)), offsets, LIFTER)


def make_one_poselet():
    classes, probabilities = np.zeros((1, 4), np.int16), np.array([[PROBABILITY_SCALE, 0, 0, 0]], np.uint8)
    return Poselets(LEAF, classes, probabilities, np.array([[0, 1]], np.int8), np.zeros((1, 3, 2, 2), np.int8), LIFTER)


def test_smoothing_and_suppression_agree_with_scipy():
    rng = np.random.default_rng(0)
    votes = (rng.random((3, SIZE, SIZE)) * (rng.random((3, SIZE, SIZE)) < 0.01)).astype(np.float32)
    heatmaps = smooth_votes(votes)
    blurred = gaussian_filter(votes, (0, 1.8, 1.8), mode="constant", truncate=2.2)
    scale = heatmaps.max(axis=(1, 2), keepdims=True) / blurred.max(axis=(1, 2), keepdims=True)
    np.testing.assert_allclose(heatmaps, blurred * scale, atol=1e-6)
    highest = maximum_filter(heatmaps, (1, 3, 3), mode="constant")
    np.testing.assert_array_equal(suppress_non_maxima(heatmaps), np.where(heatmaps == highest, heatmaps, 0))


def test_a_vote_is_the_mean_of_a_forests_trees_for_each_axis():
    offsets = np.zeros((10, 2, 2))
    offsets[3] = [[10, 80], [-20, -70]]
    result = make_reference(offsets).compute_heatmaps(make_silhouette((50, 51, 40, 41)), Settings(use_extrema=False))
    assert result.cells[3].tolist() == [40 + 0.45 / CELL, 50 - 0.45 / CELL]
    assert result.cells[2].tolist() == [40, 50] and result.support == pytest.approx(1)


def test_offsets_shrink_with_depth():
    silhouette = make_silhouette((0, SIZE, 0, SIZE), distance=1.0)
    silhouette.image[0, 1] += 100
    near, far = make_voters(silhouette, np.array([0, 1]), np.array([0, 0]))[:, 2]
    assert near == round(ONE_PIXEL * 0.01 / CELL) and far == round(near / 2)


def test_extrema_become_the_hands_wherever_the_votes_are():
    trunk, head, arms = (36, 64, 49, 63), (24, 36, 53, 59), (38, 41, 20, 92)
    silhouette = make_silhouette(trunk, head, arms, (64, 100, 49, 54), (64, 100, 58, 63))
    offsets = np.zeros((10, 2, 1))
    for joint, offset in {
        HEAD: (0, -70),
        ELBOW: (46, -40),
        ELBOW + 1: (-46, -40),
        HIP: (10, 30),
        HIP + 1: (-10, 30),
    }.items():
        offsets[UPPER_BODY.index(joint), :, 0] = offset
    model = make_reference(offsets)
    alone, full = (model.estimate(silhouette, Settings(use_extrema=flag, vote_step=1)) for flag in (False, True))
    assert np.abs(alone.joints[[HAND, HAND + 1], 0]).max() < 0.1 and not len(alone.extrema.points)
    assert project_to_cells(full.joints, 3.0)[[HAND, HAND + 1]] == pytest.approx(
        np.array([[91, 39], [20, 39]]), abs=1.01
    )
    assert sorted(full.extrema.parts) == [HEAD, ELBOW, ELBOW + 1, HIP, HIP + 1]
    assert sorted(full.extrema.parts[full.extrema.trusted]) == [ELBOW, ELBOW + 1]
    np.testing.assert_array_equal(alone.joints[:HAND], full.joints[:HAND])


def test_a_joint_lies_its_inset_behind_the_nearest_surface():
    silhouette = make_silhouette((50, 60, 50, 60))
    silhouette.image[50:60, 50:60] -= 30
    cells = np.linspace((55.0, 55.0), (100.0, 10.0), 10)
    joints = LIFTER.lift_cells(silhouette, cells)
    assert joints[UPPER_BODY, 2] == pytest.approx(2.75)
    assert project_to_cells(joints[UPPER_BODY], 3.0) == pytest.approx(cells)
    assert np.flatnonzero(np.isfinite(joints[:, 0])).tolist() == sorted([*UPPER_BODY, PELVIS])


@pytest.mark.parametrize("threshold", [0.0, 0.15, 0.25])
def test_an_activation_is_the_most_probable_poselet_of_the_mean_tree_if_above_c(threshold):
    rng = np.random.default_rng(1)
    classes, probabilities = rng.integers(0, 9, (30, 4), np.int16), rng.integers(1, 64, (30, 4), np.uint8)
    leaves = rng.integers(0, 30, (3, 200), np.int32)
    leaf_probabilities = np.zeros((30, 9))
    np.add.at(leaf_probabilities, (np.arange(30)[:, None], classes), probabilities / PROBABILITY_SCALE)
    mean, activations = (
        leaf_probabilities[leaves].mean(axis=0),
        _find_activations(classes, probabilities, leaves, 9, threshold + 1e-6),
    )
    is_active = mean.max(axis=1) > threshold + 1e-6
    assert is_active.any() and ((activations >= 0) == is_active).all()
    assert mean[is_active, activations[is_active]] == pytest.approx(mean[is_active].max(axis=1))


def test_inference_prefers_the_hand_whose_elbow_the_level_before_supports():
    instances = np.array([[[[0, 0], [10 * INSTANCE_SUBDIVISIONS, 0]]]], np.int8)
    windows = np.array([[20, 20, ONE_PIXEL]] * 3 + [[70, 70, ONE_PIXEL]], np.int32)
    heatmaps = np.zeros((10, SIZE, SIZE), np.float32)
    heatmaps[6, 20, 20], heatmaps[6, 70, 70] = 0.1, 0.9
    for connected, expected in ((False, [3, 1]), (True, [0.3, 0.9])):
        votes = _cast_votes(
            np.array([[6, 8]], np.int8), instances, windows, np.zeros(4, np.int64), heatmaps, 8, 10, connected
        )
        assert votes[0, [20, 70], [30, 80]] == pytest.approx(expected) and votes.sum() == pytest.approx(sum(expected))


def test_windows_come_in_several_sizes_and_none_is_active_above_certainty():
    assert len(set(WINDOW_SCALES)) > 1
    silhouette = make_silhouette((20, 22, 30, 32))
    assert make_one_poselet().compute_heatmaps(silhouette, Settings(vote_step=1)).cells[0] == pytest.approx(
        [30.5, 20.5], abs=3
    )
    assert not make_one_poselet().compute_heatmaps(silhouette, Settings(poselet_threshold=1)).heatmaps.any()


@pytest.mark.parametrize("method", ["reference", "poselets"])
def test_any_silhouette_gives_finite_joints(method):
    rng, model = np.random.default_rng(2), baselines.load_method(method)
    for fraction, distance, step in ((0, 3.0, 2), (0.0002, 3.0, 8), (0.05, 0.45, 1), (0.6, 20.0, 3), (1, 0.45, 4)):
        image = np.where(rng.random((SIZE, SIZE)) < fraction, rng.integers(1, FAR, (SIZE, SIZE)), FAR).astype(np.int16)
        joints, confidence, _ = model.estimate(Silhouette(image, distance), Settings(vote_step=step))
        assert np.isfinite(joints[UPPER_BODY]).all() and ((confidence >= 0) & (confidence <= 1)).all()


@pytest.mark.parametrize(
    "method, name, damage",
    [
        ("reference", "offsets", lambda array: array[:-1]),
        ("reference", "forests.roots", lambda array: array[:-1]),
        ("reference", "insets", lambda array: array * np.nan),
        ("poselets", "classes", lambda array: array + 1),
        ("poselets", "classes", lambda array: array - 1),
        ("poselets", "pairs", lambda array: array + 9),
        ("poselets", "shares", lambda array: array[:, :2]),
        ("poselets", "instances", lambda array: array.repeat(100, axis=1)),
    ],
)
def test_a_damaged_model_is_refused(tmp_path, method, name, damage):
    arrays = (make_reference(np.zeros((10, 2, 1))) if method == "reference" else make_one_poselet()).to_arrays()
    write_archive(tmp_path / "valid.npz", method, arrays)
    assert baselines.load_method(method, str(tmp_path / "valid.npz")) is baselines.load_method(
        method, str(tmp_path / "valid.npz")
    )
    write_archive(tmp_path / "damaged.npz", method, {**arrays, name: damage(arrays[name])})
    with pytest.raises(InputError, match="invalid model|the model is damaged"):
        baselines.load_method(method, str(tmp_path / "damaged.npz"))


@pytest.mark.parametrize(
    "method, own_keys",
    [
        ("reference", {"forests.nodes", "forests.roots", "offsets"}),
        ("poselets", {"forest.nodes", "forest.roots", "classes", "shares", "pairs", "instances"}),
    ],
)
def test_the_stored_keys_are_those_of_format_1(method, own_keys):
    assert set(baselines.load_method(method).to_arrays()) == own_keys | {"insets", "calibration"}


def test_one_methods_model_is_not_taken_for_the_others(tmp_path):
    write_archive(tmp_path / "model.npz", "poselets", make_one_poselet().to_arrays())
    with pytest.raises(InputError, match="'poselets' file, where a 'reference' file is needed"):
        baselines.load_method("reference", str(tmp_path / "model.npz"))
