"""BVH animation: rigid bones in centimetres, with y up. At rest a person faces +z with hanging arms."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from ...core.skeleton import ANKLE, ELBOW, HAND, HEAD, HIP, KNEE, NECK, PELVIS, SHOULDER, WRIST
from ..output_kinds import SIGNATURE
from ..stamped_frame import ResultWriter
from .motion import Motion, Skeleton, open_motion_writer

_ROTATION_CHANNELS = "Zrotation Xrotation Yrotation"
_ALL_CHANNELS = f"CHANNELS 6 Xposition Yposition Zposition {_ROTATION_CHANNELS}"
_BVH_AXES = [1, 2, 0]  # Left, up and forward, among the axes of REP-155.
_CM_PER_M = 100


class _Bone(NamedTuple):
    name: str
    parent: str | None
    origin_joint: int  #: The index in JOINTS of its position.
    frame_joint: int  #: The index in JOINTS of its rotation.
    end_offset_cm: tuple[float, float, float] | None = None  #: Of a leaf.


def _list_bones() -> Iterator[_Bone]:
    """Yield the bones depth first, with the names that retargeting tools expect."""
    yield _Bone("Hips", None, PELVIS, PELVIS)
    yield _Bone("Spine", "Hips", PELVIS, NECK)
    yield _Bone("Neck", "Spine", NECK, HEAD)
    yield _Bone("Head", "Neck", HEAD, HEAD, (0, 11, 0))
    for side, prefix in enumerate(("Left", "Right")):
        yield _Bone(f"{prefix}Shoulder", "Spine", NECK, NECK)
        yield _Bone(f"{prefix}Arm", f"{prefix}Shoulder", SHOULDER + side, SHOULDER + side)
        yield _Bone(f"{prefix}ForeArm", f"{prefix}Arm", ELBOW + side, ELBOW + side)
        yield _Bone(f"{prefix}Hand", f"{prefix}ForeArm", WRIST + side, HAND + side, (0, -15, 0))
    for side, prefix in enumerate(("Left", "Right")):
        yield _Bone(f"{prefix}UpLeg", "Hips", HIP + side, HIP + side)
        yield _Bone(f"{prefix}Leg", f"{prefix}UpLeg", KNEE + side, KNEE + side)
        yield _Bone(f"{prefix}Foot", f"{prefix}Leg", ANKLE + side, ANKLE + side, (0, -6, 15))


_BONES = tuple(_list_bones())
_INDICES = {bone.name: index for index, bone in enumerate(_BONES)}
_PARENTS = np.array([_INDICES[bone.parent or bone.name] for bone in _BONES])
_ORIGIN_JOINTS = [bone.origin_joint for bone in _BONES]
_FRAME_JOINTS = [bone.frame_joint for bone in _BONES]
_ARMS = np.array([_INDICES["LeftArm"], _INDICES["RightArm"]])


def open_bvh_writer(path: Path) -> AbstractContextManager[ResultWriter]:
    return open_motion_writer(path, _write_bvh)


def _write_bvh(file: IO[str], motion: Motion) -> None:
    suffixes = motion.get_name_suffixes()
    rest_offsets, first_skeletons = _measure_rest_offsets(motion)
    # Every person is a child of one fixed root, because few importers read a second root.
    lines = ["HIERARCHY", f"ROOT {SIGNATURE}", "{", "\tOFFSET 0 0 0", f"\t{_ALL_CHANNELS}"]
    for person_id, suffix in suffixes.items():
        lines += _indent(_format_bone(0, suffix, rest_offsets[person_id]))
    if not suffixes:
        lines += _indent(_format_end_site((0, 0, 0)))

    # BVH has a constant rate, so each frame repeats until the next one is nearer in time.
    times_s, step_s = motion.compute_times()
    row_ends = np.ceil(np.append((times_s[:-1] + times_s[1:]) / 2, times_s[-1:] + step_s / 2) / step_s).astype(int)
    repeat_counts = np.diff(row_ends, prepend=0)
    lines += ["}", "MOTION", f"Frames: {repeat_counts.sum()}", f"Frame Time: {step_s:.7f}"]
    file.writelines(line + "\n" for line in lines)

    channels = {key: _compute_channels(first_skeletons[key], rest_offsets[key]) for key in suffixes}
    for repeat_count, skeletons in zip(repeat_counts.tolist(), motion.read_frames()):
        for person_id, skeleton in skeletons.items():
            values = _compute_channels(skeleton, rest_offsets[person_id])
            values[3:] -= 360 * np.rint((values[3:] - channels[person_id][3:]) / 360)  # Importers interpolate angles.
            channels[person_id] = values
        row = np.concatenate([np.zeros(6), *channels.values()]).tolist()
        file.write((" ".join(f"{value:.3f}" for value in row) + "\n") * repeat_count)


def _measure_rest_offsets(motion: Motion) -> tuple[dict[int, np.ndarray], dict[int, Skeleton]]:
    """Return each person's mean offsets, and their first skeleton."""
    sums: dict[int, np.ndarray] = {}
    counts: Counter[int] = Counter()
    first_skeletons: dict[int, Skeleton] = {}
    for skeletons in motion.read_frames():
        for person_id, skeleton in skeletons.items():
            sums[person_id] = sums.get(person_id, 0) + _measure_offsets(skeleton, _get_bone_frames(skeleton))
            counts[person_id] += 1
            first_skeletons.setdefault(person_id, skeleton)
    return {person_id: total / counts[person_id] for person_id, total in sums.items()}, first_skeletons


def _get_bone_frames(skeleton: Skeleton) -> np.ndarray:
    return skeleton.rotations[_FRAME_JOINTS][:, :, _BVH_AXES]


def _measure_offsets(skeleton: Skeleton, frames: np.ndarray) -> np.ndarray:
    """Return (B, 3) centimetres from each bone's parent, in the parent's frame."""
    origins = _CM_PER_M * skeleton.positions[_ORIGIN_JOINTS]
    return np.einsum("bij,bi->bj", frames[_PARENTS], origins - origins[_PARENTS])


def _compute_channels(skeleton: Skeleton, rest_offsets: np.ndarray) -> np.ndarray:
    """Return the position of the hips, and three angles in degrees for each bone."""
    frames = _get_bone_frames(skeleton)
    # A clavicle has no frame of its own: it swings the shoulder from its rest offset to the measured one.
    swings = _compute_swings(rest_offsets[_ARMS], _measure_offsets(skeleton, frames)[_ARMS])
    frames[_PARENTS[_ARMS]] = frames[_PARENTS[_ARMS]] @ swings
    local = frames[_PARENTS].transpose(0, 2, 1) @ frames
    local[0] = frames[0]
    return np.append(_CM_PER_M * skeleton.positions[PELVIS], np.degrees(_convert_to_zxy_angles(local)))


def _compute_swings(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    real_parts = np.linalg.norm(start, axis=1) * np.linalg.norm(end, axis=1) + (start * end).sum(axis=1) + 1e-9
    return Rotation.from_quat(np.column_stack([np.cross(start, end), real_parts])).as_matrix()


def _convert_to_zxy_angles(rotations: np.ndarray) -> np.ndarray:
    """Return (B, 3) intrinsic angles. Unlike SciPy's conversion, it does not warn when a joint is at x = 90 degrees."""
    z = np.arctan2(-rotations[:, 0, 1], rotations[:, 1, 1])
    x = np.arctan2(rotations[:, 2, 1], np.hypot(rotations[:, 0, 1], rotations[:, 1, 1]))
    first_rows = np.cos(z)[:, None] * rotations[:, 0] + np.sin(z)[:, None] * rotations[:, 1]
    return np.column_stack([z, x, np.arctan2(first_rows[:, 2], first_rows[:, 0])])


def _format_bone(index: int, suffix: str, offsets: np.ndarray) -> list[str]:
    bone = _BONES[index]
    body = [_format_offset(offsets[index]), f"CHANNELS 3 {_ROTATION_CHANNELS}" if bone.parent else _ALL_CHANNELS]
    for child_index, child in enumerate(_BONES):
        if child.parent == bone.name:
            body += _format_bone(child_index, suffix, offsets)
    if bone.end_offset_cm is not None:
        body += _format_end_site(bone.end_offset_cm)
    return [f"JOINT {bone.name}{suffix}", "{", *_indent(body), "}"]


def _format_end_site(offset: tuple[float, float, float]) -> list[str]:
    return ["End Site", "{", *_indent([_format_offset(offset)]), "}"]


def _format_offset(offset: np.ndarray | tuple[float, float, float]) -> str:
    return "OFFSET " + " ".join(f"{value:.3f}" for value in offset)


def _indent(lines: list[str]) -> list[str]:
    return ["\t" + line for line in lines]
