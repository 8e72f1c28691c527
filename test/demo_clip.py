"""The bundled recording: two people, the nearer one first, in a furnished room."""

from pathlib import Path

import numpy as np

import pose_hybrid_ros

with np.load(Path(pose_hybrid_ros.__file__).parent / "data" / "demo.npz") as file:
    DEPTH, K, STAMPS, TRUTH = (file[key] for key in ("depth", "K", "stamps", "joints"))


def compute_joint_accuracy(people, truth):
    return float(np.mean(np.linalg.norm([person.joints for person in people] - truth, axis=-1) < 0.1))


def remove_person(frame, person):
    """A frame with no readings where that person is."""
    pixels = TRUTH[frame, person] @ K.T
    columns = pixels[:, 0] / pixels[:, 2]
    depth = DEPTH[frame].copy()
    depth[:, max(int(columns.min()) - 14, 0) : int(columns.max()) + 14] = 0
    return depth
