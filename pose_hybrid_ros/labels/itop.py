"""ITOP (Haque et al., 2016): a pair of HDF5 files, ``*_depth_map.h5`` and ``*_labels.h5``."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ..camera.frame import Frame
from ..core.errors import InputError
from ..core.skeleton import JOINTS, N_JOINTS
from ..io.clips import Labels
from ..io.stamped_frame import StampedFrame

DEPTH_SUFFIX = "depth_map.h5"
LABELS_SUFFIX = "labels.h5"
IMAGE_SHAPE = (240, 320)
K = np.array([[1 / 0.0035, 0, 160], [0, 1 / 0.0035, 120], [0, 0, 1]])
MAX_FRAMES = 1_000_000  # its largest file has 39,795
#: ITOP's joints in its order. Its feet are read as ankles; its torso, halfway up the trunk, has no counterpart.
JOINT_NAMES = (
    *("head", "neck", "right_shoulder", "left_shoulder", "right_elbow", "left_elbow", "right_hand", "left_hand"),
    *("torso", "right_hip", "left_hip", "right_knee", "left_knee", "right_ankle", "left_ankle"),
)
_TO_OPTICAL_AXES = np.array([1.0, -1.0, 1.0])  # ITOP's y points up


@dataclass(frozen=True)
class Subject:
    """The valid frames of one person. As in the benchmark they are stills: frame n is stamped n seconds."""

    depth_path: Path
    labels_path: Path
    name: str
    rows: tuple[int, ...]

    def __iter__(self) -> Iterator[StampedFrame]:
        with _open_hdf5(self.depth_path) as file:
            depth = file["data"]
            for row in self.rows:
                yield StampedFrame(Frame.from_depth(depth[row], K), row * 1_000_000_000, "itop")

    def read_labels(self) -> Labels:
        with _open_hdf5(self.labels_path) as file:
            positions = file["real_world_coordinates"][:][list(self.rows)] * _TO_OPTICAL_AXES
        joints = np.full((len(positions), 1, N_JOINTS, 3), np.nan)
        for column, name in enumerate(JOINT_NAMES):
            if name in JOINTS:
                joints[:, 0, JOINTS.index(name)] = positions[:, column]
        return Labels(joints, None, np.ones((len(positions), 1), bool), np.isin(JOINTS, JOINT_NAMES))


def list_subjects(path: Path) -> list[Subject]:
    """Return the subjects in the pair of files to which ``path`` belongs."""
    if path.suffix == ".gz":
        raise InputError(f"{path} is compressed: unpack ITOP's depth map and labels with gunzip")
    prefix = path.name.removesuffix(DEPTH_SUFFIX).removesuffix(LABELS_SUFFIX)
    depth_path = path.with_name(prefix + DEPTH_SUFFIX)
    labels_path = path.with_name(prefix + LABELS_SUFFIX)
    if not (depth_path.is_file() and labels_path.is_file()):
        raise InputError(f"ITOP needs both *_{DEPTH_SUFFIX} and *_{LABELS_SUFFIX} in one directory, got only {path}")
    with _open_hdf5(labels_path) as file:
        count = min(len(file["id"]), MAX_FRAMES)
        _check_shapes(file, id=(count,), is_valid=(count,), real_world_coordinates=(count, len(JOINT_NAMES), 3))
        frame_ids = file["id"][:]  # PERSON_FRAME
        is_valid = file["is_valid"][:] != 0
        person_ids = np.array([frame_id.decode().partition("_")[0] for frame_id in frame_ids])
    with _open_hdf5(depth_path) as file:
        _check_shapes(file, id=(count,), data=(count, *IMAGE_SHAPE))
        if not np.array_equal(file["id"][:], frame_ids):
            raise InputError(f"its frame ids differ from those of {labels_path.name}")
    subjects = []
    for person_id in dict.fromkeys(person_ids[is_valid].tolist()):
        rows = np.flatnonzero(is_valid & (person_ids == person_id))
        subjects.append(Subject(depth_path, labels_path, prefix + person_id, tuple(rows.tolist())))
    return subjects


def _check_shapes(file: Any, **expected_shapes: tuple[int, ...]) -> None:
    for key, expected_shape in expected_shapes.items():
        if file[key].shape != expected_shape:
            raise InputError(f"{key} has the shape {file[key].shape}, expected {expected_shape}")


@contextmanager
def _open_hdf5(path: Path) -> Iterator[Any]:
    try:
        with h5py.File(path, "r") as file:
            yield file
    except (OSError, KeyError, ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is not a usable ITOP file: {error}") from None
