import logging

import mannequin
import numpy as np
import pytest
from demo_clip import DEPTH, STAMPS, TRUTH, K, compute_joint_accuracy

from pose_hybrid_ros import InputError, PoseEstimator
from pose_hybrid_ros.cli.main import main
from pose_hybrid_ros.core.skeleton import HEAD, NECK
from pose_hybrid_ros.io.clips import write_clip
from pose_hybrid_ros.synthesis.assets import CameraConfig
from pose_hybrid_ros.synthesis.scene import LabelledFrame
from pose_hybrid_ros.synthesis.scene_sampler import SceneConstraints, render_random_frame
from pose_hybrid_ros.training.dataset import TrainingDataset
from pose_hybrid_ros.training.user_dataset import split_user_frames


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    directory = tmp_path_factory.mktemp("studio")
    mannequin.studio().save(directory)
    return directory


def extract_depth_sum(frame, rng):
    return [(frame.depth.sum(),)]


def test_frames_depend_on_the_seed_and_not_on_the_progress_label(studio):
    def collect_sums(seed, label):
        return TrainingDataset(studio, seed=seed, jobs=1).collect_examples("sums", extract_depth_sum, 20, label=label)[
            0
        ]

    assert (collect_sums(1, "first") == collect_sums(1, "second")).all()
    assert (collect_sums(1, "first") != collect_sums(2, "first")).all()


def test_a_model_trained_from_nothing_finds_people(studio, tmp_path):
    assert main(["train", "--studio", str(studio), "--effort", "0.02", "--jobs", "1", "-o", f"{tmp_path}/m.npz"]) == 0
    estimator = PoseEstimator(model=tmp_path / "m.npz", track=False)
    held_out_assets = mannequin.studio(True)
    rng = np.random.default_rng(0)
    found_count = 0
    for _ in range(30):
        constraints = SceneConstraints(1, "standing", 0, 2.5)
        frame = render_random_frame(held_out_assets, rng, constraints, CameraConfig(above_floor=1.2, pitch=5))
        errors = [np.linalg.norm(p.joints[NECK] - frame.joints[0, NECK]) for p in estimator(frame.depth, frame.K)]
        found_count += min(errors, default=1) < 0.15
    assert found_count >= 15


def test_tuning_learns_the_convention_of_the_labels_and_reports_held_out_figures(tmp_path, caplog):
    labels = TRUTH.copy()
    labels[:, :, HEAD, 1] -= 0.12
    write_clip(tmp_path / "user.npz", DEPTH[::3], K, STAMPS[::3], joints=labels[::3])
    with caplog.at_level(logging.INFO, "pose_hybrid_ros"):
        assert main(["train", str(tmp_path / "user.npz"), "--jobs", "1", "-o", str(tmp_path / "m.npz")]) == 0
    people = PoseEstimator(model=tmp_path / "m.npz")(DEPTH[40], K)
    assert np.linalg.norm(people[0].joints[HEAD] - labels[40, 0, HEAD]) < 0.06
    assert compute_joint_accuracy(people, labels[40]) > 0.8
    before, after, _ = (record.args for record in caplog.records if "held-out frames" in record.msg)
    assert after[2] >= before[2]
    assert after[3] > before[3]


def create_frames(count):
    return [LabelledFrame(DEPTH[i], K, TRUTH[i], np.ones(2, bool), np.array([0, -1.0, i])) for i in range(count)]


@pytest.mark.parametrize("count", [10, 11, 37, 80])
def test_held_out_frames_are_disjoint_from_the_training_frames(count):
    training, held_out = ({int(frame.up[2]) for frame in part} for part in split_user_frames(create_frames(count)))
    assert not training & held_out
    assert len(training) + len(held_out) == count
    assert len(held_out) == pytest.approx(count / 5, abs=1.5)


def test_too_few_frames_to_hold_some_out_are_refused():
    with pytest.raises(InputError, match="9 frames have a labelled person"):
        split_user_frames(create_frames(9))


def test_training_without_data_is_refused(tmp_path, capsys):
    assert main(["train", "-o", str(tmp_path / "m.npz")]) == 1
    assert "nothing to learn from" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
