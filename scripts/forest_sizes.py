"""Print the table of docs/training.md: the joint forest's accuracy by its scenes, depth and number of trees."""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pose_hybrid_ros.camera.crop import extract_crop
from pose_hybrid_ros.core.skeleton import HAND
from pose_hybrid_ros.evaluation.pose_metrics import MAX_CORRECT_ERROR_M
from pose_hybrid_ros.model import Model
from pose_hybrid_ros.pose.votes import cast_votes
from pose_hybrid_ros.synthesis.assets import SynthesisAssets
from pose_hybrid_ros.synthesis.scene_sampler import render_random_frame
from pose_hybrid_ros.training.dataset import TrainingDataset
from pose_hybrid_ros.training.forests import train_joint_forest
from pose_hybrid_ros.training.labels import perturb_proposal, select_required_people, transform_to_crop
from pose_hybrid_ros.training.proposal_sampling import create_resampler
from pose_hybrid_ros.visualization.table import Table, format_cell

TEST_SCENE_COUNT = 1500


class ForestSize(NamedTuple):
    effort: float = 1 / 16  #: the fraction of the shipped model's scenes
    tree_count: int = 3
    max_depth: int = 26


SHIPPED_SIZE = ForestSize(effort=1)
SIZES = [
    *(ForestSize(effort=effort) for effort in (1 / 64, 1 / 16, 1 / 4, 1)),
    *(ForestSize(max_depth=max_depth) for max_depth in (12, 16, 20, 32)),
    *(ForestSize(tree_count=tree_count) for tree_count in (2, 5, 8)),
]


def generate_test_crops(assets):
    rng = assets.rng(4)
    for _ in range(TEST_SCENE_COUNT):
        frame = render_random_frame(assets, rng)
        resampler = create_resampler(frame)
        for joints in select_required_people(frame):
            crop = extract_crop(resampler, perturb_proposal(joints, rng), frame.up)
            yield crop, transform_to_crop(joints, crop)[0]


def measure_forest(studio_directory, size, test_crops):
    if size == SHIPPED_SIZE:
        forest = Model.load().joint_forest
    else:
        dataset = TrainingDataset(studio_directory, effort=size.effort)
        forest = train_joint_forest(dataset, size.tree_count, size.max_depth)
    errors = [cast_votes(forest, crop).peaks[:, 0, :3] - joints for crop, joints in test_crops]
    is_correct = np.linalg.norm(errors, axis=2) < MAX_CORRECT_ERROR_M
    accuracies = (is_correct.mean(), is_correct[:, [HAND, HAND + 1]].mean())
    return [f"{size.effort:.1%}", *map(format_cell, (size.tree_count, size.max_depth, len(forest.votes), *accuracies))]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studio", type=Path, help="The output of `pose-hybrid synthesize`.")
    studio_directory = parser.parse_args().studio
    test_crops = list(generate_test_crops(SynthesisAssets.load(studio_directory, testing=True)))
    rows = [measure_forest(studio_directory, size, test_crops) for size in SIZES]
    print(Table("", ["scenes", "trees", "depth", "leaves", "joints", "hands"], rows).to_markdown())


if __name__ == "__main__":
    main()
