"""The mean-pose baseline: the labels' median pose, positioned on the centroid of each person's depth points."""

from __future__ import annotations

import numpy as np

from ..camera.frame import Frame
from ..labels.skeletons import Skeletons
from .matching import Matches
from .pose_metrics import compute_median, translate_joints

BODY_RADIUS_M = 1.5  # depth points this near to a labelled person count as theirs


def compute_centroids(frame: Frame, labels: Skeletons) -> Skeletons:
    """Return for each labelled person a skeleton with every joint at the centroid of their depth points."""
    depth_m = frame.depth * frame.unit
    rows, columns = np.nonzero(np.isfinite(depth_m) & (depth_m > 0))
    rays = (np.stack([columns, rows], axis=1) - frame.K[:2, 2]) / frame.K.diagonal()[:2]
    points = np.column_stack([rays, np.ones(len(rays))]) * depth_m[rows, columns, None]
    centroids = np.full((len(labels.ids), 1, 3), np.nan)
    for index, joints in enumerate(labels.joints):
        labelled_joints = joints[np.isfinite(joints).all(axis=1)]
        if not len(labelled_joints):
            continue
        is_near = np.linalg.norm(points - labelled_joints.mean(axis=0), axis=1) < BODY_RADIUS_M
        if is_near.any():
            centroids[index] = points[is_near].mean(axis=0)
    return Skeletons.from_columns(labels.ids, centroids).project(frame)


def add_mean_pose(recordings: list[Matches]) -> list[Matches]:
    """Add the median pose of all recordings to estimates that came from ``compute_centroids``."""
    combined = Matches.concatenate(recordings)
    pose = compute_median((combined.labels.joints - combined.estimates.joints)[combined.labels.required])
    return [
        matches._replace(estimates=translate_joints(matches.estimates, pose, matches.focal_lengths))
        for matches in recordings
    ]
