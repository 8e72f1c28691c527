"""Poses from BVH files with the joints and the rest pose of the CMU motion capture database."""

from __future__ import annotations

import gzip
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..core.errors import InputError
from ..core.interrupts import raise_if_interrupted
from .rig import FOOT, HIPS, RIGHT, SEGMENTS, SHIN, THIGH, align_directions, make_rotation

_Y_UP_TO_Z_UP = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])
_SAMPLE_INTERVAL_S = 0.1


class Motions(NamedTuple):
    """Concatenated clips, at about 10 frames a second."""

    poses: np.ndarray  #: (N, 21, 3, 3), each rotated so that its hips face -y
    clip_indices: np.ndarray  #: (N,) the clip of each frame


def read_bvh_directory(directory: Path) -> Motions:
    """Read all .bvh and .bvh.gz files under ``directory``, in the order of their paths."""
    from tqdm import tqdm

    paths = sorted(path for path in directory.rglob("*") if path.name.lower().endswith((".bvh", ".bvh.gz")))
    if not paths:
        raise InputError(f"no .bvh or .bvh.gz file in {directory}")
    clips = []
    for path in tqdm(paths, "motions", disable=None):
        raise_if_interrupted()
        clips.append(read_bvh(path))
    clip_indices = np.repeat(np.arange(len(clips)), [len(clip) for clip in clips])
    return Motions(np.concatenate(clips).astype(np.float32), clip_indices)


def read_bvh(path: Path) -> np.ndarray:
    """Return (N, 21, 3, 3) poses. The file's bone lengths and root positions are not used."""
    open_file = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with open_file(path, "rt") as file:
            hierarchy, motion = file.read().split("MOTION")
        rotations, offsets = _parse_joints(hierarchy.split(), motion.split())
        poses = np.stack([rotations[name] for name in SEGMENTS], axis=1)
    except KeyError as error:
        raise InputError(f"{path} has no joint {error}: expected the joint names of the CMU files") from None
    except (ValueError, IndexError, OSError, EOFError, ZeroDivisionError, zlib.error) as error:
        raise InputError(f"{path} is not a complete BVH file: {error}") from None
    if not np.isfinite(poses).all():
        raise InputError(f"{path} has angles that are not finite")
    for side in (0, RIGHT):
        for segment, child in ((THIGH, SHIN), (SHIN, FOOT)):  # the files' rest pose has abducted legs
            abduction = align_directions(np.array([[0, -1.0, 0]]), offsets[SEGMENTS[child + side]])[0]
            poses[:, segment + side] = poses[:, segment + side] @ abduction
    poses = _Y_UP_TO_Z_UP @ poses @ _Y_UP_TO_Z_UP.T
    headings = np.degrees(np.arctan2(poses[:, HIPS, 1, 0], poses[:, HIPS, 0, 0]))
    return make_rotation("z", -headings)[:, None] @ poses


def _parse_joints(hierarchy: list[str], motion: list[str]) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """Return each joint's (N, 3, 3) world rotations and its offset from its parent, from the two sections' tokens."""
    _, frame_count, _, _, frame_interval_s, *values = motion  # Frames: N Frame Time: T
    frame_step = max(1, round(_SAMPLE_INTERVAL_S / float(frame_interval_s)))
    channels = iter(np.array(values, float).reshape(int(frame_count), -1)[::frame_step].T)
    rotations = {"": np.eye(3)}
    offsets = {}
    ancestors = [""]
    name = ""
    for index, token in enumerate(hierarchy):
        if token in ("ROOT", "JOINT", "End"):
            name = hierarchy[index + 1]
        elif token == "{":
            ancestors.append(name)
        elif token == "}":
            ancestors.pop()
        elif token == "OFFSET":
            offsets[name] = np.array(hierarchy[index + 1 : index + 4], float)
        elif token == "CHANNELS":
            labels = hierarchy[index + 2 : index + 2 + int(hierarchy[index + 1])]
            angles = {label[0].upper(): data for label, data in zip(labels, channels) if label.endswith("rotation")}
            rotations[name] = rotations[ancestors[-2]] @ make_rotation("".join(angles), *angles.values())
    return rotations, offsets
