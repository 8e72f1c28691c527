"""Draw the figure of docs/accuracy.md: for each hard case, the first synthetic frame that fails."""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from pose_hybrid_ros import Frame, PoseEstimator
from pose_hybrid_ros.evaluation.pose_metrics import MAX_CORRECT_ERROR_M
from pose_hybrid_ros.labels.skeletons import NO_SKELETONS, Skeletons
from pose_hybrid_ros.synthesis.assets import CameraConfig, SynthesisAssets
from pose_hybrid_ros.synthesis.scene_sampler import SceneConstraints, render_random_frame
from pose_hybrid_ros.visualization.comparison import render_comparison

MIN_ACCURACY = 0.75  # a frame with a lower fraction of correct joints is a failure
LEVEL_CAMERA = CameraConfig(above_floor=1.2, pitch=10)
CASES = {
    "lying": (SceneConstraints(1, "lying", distance=3), CameraConfig(above_floor=1.5, pitch=25)),
    "overhead": (SceneConstraints(1, "standing", distance=2), CameraConfig(above_floor=3.5, pitch=90)),
    "bent": (SceneConstraints(1, "bent", 0, 2.8), LEVEL_CAMERA),
    "seated": (SceneConstraints(1, "seated", 45, 2.5), LEVEL_CAMERA),
    "from the side": (SceneConstraints(1, "standing", 90, 2.8), LEVEL_CAMERA),
    "from behind": (SceneConstraints(1, "standing", 180, 2.8), LEVEL_CAMERA),
}


def find_failure(assets, constraints, camera_config):
    rng = assets.rng(4)
    estimator = PoseEstimator(track=False)
    while True:
        labelled = render_random_frame(assets, rng, constraints, camera_config)
        if not labelled.required.any():
            continue
        estimates = Skeletons.from_people(estimator(labelled.depth, labelled.K))
        is_correct = np.linalg.norm(estimates.joints - labelled.joints[0], axis=2) < MAX_CORRECT_ERROR_M
        if is_correct.mean(axis=1).max(initial=0) < MIN_ACCURACY:
            return labelled, estimates


def render_failure(assets, name):
    labelled, estimates = find_failure(assets, *CASES[name])
    frame = Frame.from_depth(labelled.depth, labelled.K)
    label_pixels = frame.project(labelled.joints[0])[None]
    image = render_comparison(
        frame,
        label_pixels=label_pixels,
        estimate_pixels=estimates.pixels,
        false_pixels=NO_SKELETONS.pixels,
        focus_pixels=label_pixels,
        focus_depths_m=labelled.joints[0, :, 2],
    )
    ImageDraw.Draw(image).text((8, 6), name, "white", font_size=22, stroke_width=2, stroke_fill="black")
    return np.array(image)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studio", type=Path, help="The output of `pose-hybrid synthesize`.")
    parser.add_argument("output", type=Path, help="The PNG to write.")
    args = parser.parse_args()
    assets = SynthesisAssets.load(args.studio, testing=True)
    images = [render_failure(assets, name) for name in CASES]
    Image.fromarray(np.vstack([np.hstack(images[:3]), np.hstack(images[3:])])).save(args.output)


if __name__ == "__main__":
    main()
