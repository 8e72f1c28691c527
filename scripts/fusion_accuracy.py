"""Print the tables of docs/multi_camera.md: four synthetic cameras around four people who cross and turn.

The cameras are calibrated from the recording itself, and fusion uses those poses.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.transform import Rotation

from pose_hybrid_ros import PoseEstimator, PoseFusion
from pose_hybrid_ros.core.geometry import to_world
from pose_hybrid_ros.core.skeleton import HAND, NECK, PELVIS
from pose_hybrid_ros.fusion.calibration.calibrator import CameraCalibrator
from pose_hybrid_ros.synthesis.assets import SynthesisAssets
from pose_hybrid_ros.synthesis.multi_camera import make_camera_ring, render_multi_camera_sequence
from pose_hybrid_ros.synthesis.sequences import FRAME_RATE_HZ
from pose_hybrid_ros.visualization.table import Table, format_cell

CAMERA_COUNT = 4
FRAME_STEP = 2  # each camera takes every other frame, and neighbouring cameras alternate, so they are not synchronised
MATCH_RADIUS_M = 0.4
DUPLICATE_RADIUS_M = 1.0  # a surplus person this close to a true one is a duplicate; further away, a false positive
JOINT_TOLERANCE_M = 0.1
WARM_UP_S = 0.5


def render_recording(assets, seed):
    """Return the arrays of one recording, with the true joints in the world."""
    rng = np.random.default_rng(seed)
    cameras = make_camera_ring(CAMERA_COUNT, rng)
    depths, joints = [], []
    for index, frames in enumerate(render_multi_camera_sequence(assets, cameras, rng)):
        depths.append([frames[camera].depth for camera in list_cameras(index)])
        joints.append(to_world(frames[0].joints, cameras[0].pose))
    return {
        "depth": np.array(depths),
        "joints": np.array(joints),
        "K": np.array([camera.K for camera in cameras]),
        "poses": np.array([camera.pose for camera in cameras]),
    }


def list_cameras(frame_index):
    return range(frame_index % FRAME_STEP, CAMERA_COUNT, FRAME_STEP)


def estimate_people(recording):
    """Return (frame index, camera index, people) for each depth image, in time order."""
    estimators = [PoseEstimator() for _ in range(CAMERA_COUNT)]
    return [
        (index, camera, estimators[camera](depth, recording["K"][camera], index / FRAME_RATE_HZ))
        for index, depths in enumerate(recording["depth"])
        for camera, depth in zip(list_cameras(index), depths)
    ]


def calibrate_cameras(results, true_poses):
    """Return the estimated poses, after the turn about z and the horizontal shift that the world's definition fixes."""
    calibrator = CameraCalibrator([str(camera) for camera in range(CAMERA_COUNT)])
    for index, camera, people in results:
        calibrator.add_frame(str(camera), people, index / FRAME_RATE_HZ)
    alignment = np.eye(4)
    alignment[:3, :3] = Rotation.from_euler("z", np.arctan2(true_poses[0, 1, 2], true_poses[0, 0, 2])).as_matrix()
    alignment[:2, 3] = true_poses[0, :2, 3]
    return np.array([alignment @ estimate.pose for estimate in calibrator.calibrate().values()])


def score_people(frames, true_joints):
    """Score (frame index, people in the world). The joints of a person who is missed count as wrong."""
    counts = Counter()
    last_ids = {}
    frames = [(index, people) for index, people in frames if index >= WARM_UP_S * FRAME_RATE_HZ]
    for index, people in frames:
        joints = np.reshape([person.joints for person in people], (-1, 1, *true_joints.shape[2:]))
        errors = np.linalg.norm(joints - true_joints[index], axis=3)
        distances = errors[..., [NECK, PELVIS]].mean(axis=2)
        pairs = zip(*linear_sum_assignment(np.minimum(distances, MATCH_RADIUS_M)))
        matches = {row: column for row, column in pairs if distances[row, column] < MATCH_RADIUS_M}
        for row, column in matches.items():
            counts["found"] += 1
            counts["joints"] += (errors[row, column] < JOINT_TOLERANCE_M).mean()
            counts["hands"] += (errors[row, column, HAND : HAND + 2] < JOINT_TOLERANCE_M).mean()
            counts["switches"] += last_ids.get(column, people[row].id) != people[row].id
            last_ids[column] = people[row].id
        surplus_rows = [row for row in range(len(people)) if row not in matches]
        counts["duplicates"] += bool((distances[surplus_rows][:, list(matches.values())] < DUPLICATE_RADIUS_M).any())
    person_count = len(frames) * true_joints.shape[1]
    return {
        "people found": counts["found"] / person_count,
        "joints within 10 cm": counts["joints"] / person_count,
        "hands within 10 cm": counts["hands"] / person_count,
        "frames without a duplicate": 1 - counts["duplicates"] / len(frames),
        "id switches": counts["switches"],
    }


def measure_recording(recording, results):
    """Return the table rows of the best single camera, which is given its true pose, and of the fusion."""
    true_poses = recording["poses"]
    single_scores = [
        score_people(
            [
                (index, [person.moved(pose[:3, :3], pose[:3, 3]) for person in people])
                for index, source, people in results
                if source == camera
            ],
            recording["joints"],
        )
        for camera, pose in enumerate(true_poses)
    ]
    poses = calibrate_cameras(results, true_poses)
    errors = np.linalg.inv(true_poses) @ poses
    fusion = PoseFusion()
    fused = {
        index: fusion.update(str(camera), people, index / FRAME_RATE_HZ, poses[camera])
        for index, camera, people in results
    }
    fused_scores = score_people(fused.items(), recording["joints"]) | {
        "worst pose, cm": 100 * np.linalg.norm(errors[:, :3, 3], axis=1).max(),
        "worst pose, degrees": np.degrees(Rotation.from_matrix(errors[:, :3, :3]).magnitude()).max(),
        "warnings": len(fusion.get_problems()),
    }
    return {"best camera": max(single_scores, key=lambda scores: scores["hands within 10 cm"]), "fused": fused_scores}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studio", type=Path, help="A directory that `pose-hybrid synthesize` wrote.")
    parser.add_argument("cache_directory", type=Path, help="Keeps the rendered recordings, 180 MB each.")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2], help="One recording for each.")
    args = parser.parse_args()
    args.cache_directory.mkdir(parents=True, exist_ok=True)
    assets = None
    rows = []
    for seed in args.seeds:
        path = args.cache_directory / f"four_cameras_{seed}.npz"
        if not path.exists():
            assets = assets or SynthesisAssets.load(args.studio, testing=True)
            np.savez(path, **render_recording(assets, seed))
        with np.load(path) as file:
            recording = dict(file)
        for name, scores in measure_recording(recording, estimate_people(recording)).items():
            rows.append({"room": seed, "source": name} | scores)
    columns = list(rows[-1])
    print(Table("", columns, [[format_cell(row.get(column)) for column in columns] for row in rows]).to_markdown())


if __name__ == "__main__":
    main()
