"""The poselets paper's experiment on UTD-MHAD: train on 345 frames of two subjects; test on seen and unseen ones.

python scripts/papers_experiment.py UTD_DIRECTORY
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from pose_hybrid_ros.cli.main import main
from pose_hybrid_ros.io.clips import write_clip

TRAINING_FRAME_COUNT = 345
SUBJECTS = {"seen": "[13]", "unseen": "[57]"}
ROWS = {
    "poselets without inference": "poselets,inference=false",
    "poselets": "poselets",
    "forests alone": "reference,use_extrema=false",
    "reference": "reference",
}


def run_experiment(utd_directory, work_directory):
    """Train on each action's first take, and evaluate on the second."""
    clips = [dict(np.load(path)) for path in sorted(utd_directory.glob(f"*_s{SUBJECTS['seen']}_t1.npz"))]
    depth, joints = (np.concatenate([clip[key] for clip in clips]) for key in ("depth", "joints"))
    labelled_indices = np.flatnonzero(np.isfinite(joints).any(axis=(1, 2, 3)))
    indices = labelled_indices[np.linspace(0, len(labelled_indices) - 1, TRAINING_FRAME_COUNT).astype(int)]
    labels = {"joints": joints[indices], "joint_names": clips[0]["joint_names"]}
    write_clip(work_directory / "frames.npz", depth[indices], clips[0]["K"], np.arange(TRAINING_FRAME_COUNT), **labels)
    for method in ("poselets", "reference"):
        assert (
            main(["train", f"{work_directory}/frames.npz", "--method", method, "-o", f"{work_directory}/{method}.npz"])
            == 0
        )
    rows = [f"--method={row},model={work_directory}/{row.split(',')[0]}.npz,name={name}" for name, row in ROWS.items()]
    for name, subjects in SUBJECTS.items():
        print(f"\n## {name}\n")
        test_paths = sorted(map(str, utd_directory.glob(f"*_s{subjects}_t2.npz")))
        assert main(["evaluate", *test_paths, "--method=mean-pose,name=mean pose", *rows]) == 0


if __name__ == "__main__":
    with TemporaryDirectory() as temporary_directory:
        run_experiment(Path(sys.argv[1]), Path(temporary_directory))
