"""The poses of any number of cameras in a world that is levelled by the floor."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from ...body.person import Person
from ...core.geometry import to_world
from .bundle import adjust_poses, compute_residual
from .correspondences import (
    MAX_FRAME_COUNT,
    Skeleton,
    SkeletonPairs,
    extract_skeletons,
    interpolate_skeletons,
    list_candidate_pairs,
    select_matches,
)
from .levelling import compute_world_pose, estimate_floor
from .pairwise import MIN_MATCH_COUNT, CalibrationError, CameraPoseEstimate, find_relative_pose


@dataclass
class _Recording:
    frames: dict[float, list[Skeleton]] = field(default_factory=dict)  #: by stamp
    floor_planes: list[np.ndarray] = field(default_factory=list)


class CameraCalibrator:
    """Collects the people of static cameras, which need not be synchronised, and computes the cameras' poses."""

    def __init__(self, cameras: Sequence[str]) -> None:
        """The world's origin is on the floor below the first of ``cameras``, and its x is where that camera faces."""
        if len(cameras) < 2:
            raise CalibrationError(f"calibration needs at least 2 cameras, not {len(cameras)}")
        self._recordings = {name: _Recording() for name in cameras}

    def add_frame(self, camera: str, people: Sequence[Person], stamp: float) -> None:
        """Record one result of ``camera``, in that camera's frame."""
        recording = self._recordings[camera]
        recording.frames[stamp] = extract_skeletons(people)
        if people and people[0].floor_plane is not None:
            recording.floor_planes.append(people[0].floor_plane.copy())

    def calibrate(self) -> dict[str, CameraPoseEstimate]:
        """Return each camera's pose in the world, or raise ``CalibrationError`` with what to do."""
        recordings = list(self._recordings.values())
        for name, recording in self._recordings.items():
            if not any(recording.frames.values()):
                raise CalibrationError(f"camera {name} saw nobody in {len(recording.frames)} frames: walk in its view")
        candidates = {
            (first, second): _pair_recordings(recordings[first], recordings[second])
            for first, second in combinations(range(len(recordings)), 2)
        }
        floor_planes = [_compute_median_plane(recording.floor_planes) for recording in recordings]
        poses = self._initialize_poses(candidates)
        for _ in range(2):
            matches = {key: select_matches(pairs, _get_relative_pose(poses, key)) for key, pairs in candidates.items()}
            matches = {key: pairs for key, pairs in matches.items() if len(pairs) >= MIN_MATCH_COUNT // 2}
            for index, name in enumerate(self._recordings):
                if not any(index in key for key in matches):
                    raise CalibrationError(f"camera {name} contradicts the others: let only one person walk about")
            poses = adjust_poses(poses, matches, floor_planes)

        skeletons = np.concatenate(
            [
                np.concatenate([to_world(pairs.reference[..., :3], poses[first]), pairs.reference[..., 3:]], axis=2)
                for (first, _), pairs in matches.items()
            ]
        )
        world_pose = compute_world_pose(estimate_floor(poses, floor_planes, skeletons), skeletons)
        estimates = {}
        for index, name in enumerate(self._recordings):
            own_matches = [(pairs, _get_relative_pose(poses, key)) for key, pairs in matches.items() if index in key]
            match_count = sum(len(pairs) for pairs, _ in own_matches)
            estimates[name] = CameraPoseEstimate(world_pose @ poses[index], compute_residual(own_matches), match_count)
        return estimates

    def _initialize_poses(self, candidates: dict[tuple[int, int], SkeletonPairs]) -> list[np.ndarray]:
        """Chain pairwise poses outwards from the first camera, trying the pairs with the most shared frames first."""
        names = list(self._recordings)
        poses = {0: np.eye(4)}
        errors: dict[int, str] = {}
        untried = sorted(candidates, key=lambda key: -len(np.unique(candidates[key].frame_indices)))
        while len(poses) < len(names):
            key = next((key for key in untried if (key[0] in poses) != (key[1] in poses)), None)
            if key is None:
                raise CalibrationError("; ".join(error for index, error in errors.items() if index not in poses))
            untried.remove(key)
            known, unknown = key if key[0] in poses else key[::-1]
            try:
                pose = find_relative_pose(candidates[key])
            except CalibrationError as error:
                errors.setdefault(unknown, f"cannot calibrate {names[unknown]} against {names[known]}: {error}")
                continue
            poses[unknown] = poses[known] @ (pose if known == key[0] else np.linalg.inv(pose))
        return [poses[index] for index in range(len(names))]


def _get_relative_pose(poses: Sequence[np.ndarray], cameras: tuple[int, int]) -> np.ndarray:
    return np.linalg.inv(poses[cameras[0]]) @ poses[cameras[1]]


def _pair_recordings(reference: _Recording, other: _Recording) -> SkeletonPairs:
    """Return the candidate pairs at the stamps of the slower camera, between which the faster one is interpolated."""
    slow, fast = sorted((reference, other), key=lambda recording: len(recording.frames))
    stamps = sorted(stamp for stamp, skeletons in slow.frames.items() if skeletons)
    stamps = stamps[:: len(stamps) // (4 * MAX_FRAME_COUNT) + 1]
    fast_stamps = sorted(fast.frames)
    fast_frames = [fast.frames[stamp] for stamp in fast_stamps]
    measured = [slow.frames[stamp] for stamp in stamps]
    interpolated = [interpolate_skeletons(fast_stamps, fast_frames, stamp) for stamp in stamps]
    if slow is reference:
        return list_candidate_pairs(measured, interpolated)
    return list_candidate_pairs(interpolated, measured)


def _compute_median_plane(planes: Sequence[np.ndarray]) -> np.ndarray | None:
    if not planes:
        return None
    plane = np.median(planes, axis=0)
    return plane / np.linalg.norm(plane[:3])
