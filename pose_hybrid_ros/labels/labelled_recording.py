"""Recordings with their ground truth, frame by frame, for evaluation and for training."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..core.errors import InputError
from ..io.bags import Bag
from ..io.clips import Clip, Labels
from ..io.reader_options import ReaderOptions
from ..io.recording import BAG_SUFFIXES, open_recording
from ..io.stamped_frame import StampedFrame
from . import itop
from .bag_labels import find_joints_topic
from .skeletons import Skeletons
from .sources import SkeletonLookup, is_csv, open_label_source

DEFAULT_TOLERANCE_S = 0.02
MAX_DISTANCE_M = 40.0  # beyond any depth camera's range, and exceeded by a person at 0.4 m labelled in centimetres


@dataclass(frozen=True)
class LabelledRecording:
    """A recording and the source of its labels. It holds no open file, so it can be sent to another process."""

    name: str
    path: Path
    reader_options: ReaderOptions
    label_source: str  #: a CSV, a directory of them, a topic or TF; empty for the labels in a clip or in ITOP
    tolerance_s: float
    subject: itop.Subject | None = None

    def __iter__(self) -> Iterator[tuple[StampedFrame, Skeletons | None]]:
        """Yield each frame with its people in the optical frame, or with None if it is not labelled."""
        if self.label_source:
            with self.open_skeletons(self.label_source) as lookup:
                for stamped in self.read_frames():
                    yield stamped, self._validate_labels(lookup(stamped))
            return
        labels = self.subject.read_labels() if self.subject else Clip(self.path).labels()
        if labels is None:
            raise InputError(f"{self.path} has no labels: name a CSV with --labels")
        for index, stamped in enumerate(self.read_frames()):
            yield stamped, self._validate_labels(get_frame_labels(labels, index).project(stamped.frame))

    def read_frames(self) -> Iterator[StampedFrame]:
        return iter(self.subject or open_recording(self.path, self.reader_options))

    def open_skeletons(self, label_source: str) -> AbstractContextManager[SkeletonLookup]:
        """Open the people that ``label_source`` has for this recording's frames."""
        bag_path = self.path if _is_bag(self.path) else None
        return open_label_source(self._resolve_source(label_source), bag_path, self.tolerance_s)

    def files(self, other_sources: Iterable[str] = ()) -> list[Path]:
        """Return the paths that are read for this recording, its labels and ``other_sources``."""
        paths = [self.subject.depth_path, self.subject.labels_path] if self.subject else [self.path]
        return paths + [Path(self._resolve_source(source)) for source in (self.label_source, *other_sources) if source]

    def _resolve_source(self, label_source: str) -> str:
        """Return this recording's CSV if ``label_source`` is a directory. Its name may differ in case."""
        directory = Path(label_source)
        if not directory.is_dir():
            return label_source
        path = directory / f"{self.name}.csv"
        if path.exists():
            return str(path)
        return str(next((file for file in directory.iterdir() if file.name.lower() == path.name.lower()), path))

    def _validate_labels(self, people: Skeletons | None) -> Skeletons | None:
        """Drop padding rows. A frame in which someone is required, but no joint is given, is unlabelled."""
        if people is None:
            return None
        has_joints = people.has_position.any(axis=1)
        if people.required.any() and not has_joints.any():
            return None
        distances = np.linalg.norm(people.joints, axis=2)
        if (distances > MAX_DISTANCE_M).any() and not (distances <= MAX_DISTANCE_M).any():
            raise InputError(f"{self.name}: labels are {np.nanmin(distances):.0f} m from the camera; use metres")
        return people.take(has_joints)


def open_labelled_recordings(
    paths: Iterable[str | Path],
    reader_options: ReaderOptions | None = None,
    label_source: str = "",
    tolerance_s: float = DEFAULT_TOLERANCE_S,
) -> list[LabelledRecording]:
    """Return the recordings at ``paths``: clips, bags, ITOP's files, directories of PNGs, or directories of these.

    A label belongs to a frame when their stamps are at most ``tolerance_s`` apart.
    """
    if not 0 <= tolerance_s < math.inf:
        raise InputError(f"the tolerance must be a non-negative number of seconds, got {tolerance_s}")
    unique_recordings: dict[object, LabelledRecording] = {}  # a recording that is named twice counts once
    for path in (child.absolute() for parent in paths for child in _list_recordings(Path(parent))):
        name = path.name if path.is_dir() else path.stem
        recording = LabelledRecording(name, path, reader_options or ReaderOptions(), label_source, tolerance_s)
        if path.name.endswith((".h5", ".h5.gz")):
            for subject in itop.list_subjects(path):
                unique_recordings[subject] = replace(recording, name=subject.name, subject=subject)
        else:
            source = label_source or _find_default_source(path)
            unique_recordings[path.resolve()] = replace(recording, label_source=source)
    recordings = list(unique_recordings.values())
    if not recordings:
        raise InputError("there is no labelled recording")
    if not label_source:
        return recordings
    label_source = validate_label_source(label_source, recordings)
    return [replace(recording, label_source=label_source) for recording in recordings]


def validate_label_source(label_source: str, recordings: list[LabelledRecording]) -> str:
    """Check that the source's stamps belong to one recording each, and return it with an absolute path."""
    path = Path(label_source)
    if path.is_dir():
        name, count = Counter(recording.name for recording in recordings).most_common(1)[0]
        if count > 1:
            raise InputError(f"{count} recordings are named {name}, so {path / name}.csv is ambiguous")
    elif not is_csv(label_source):
        return label_source
    elif len(recordings) > 1:
        raise InputError(f"{path} is one CSV for {len(recordings)} recordings: give a directory with NAME.csv for each")
    return str(path.absolute())


def get_frame_labels(labels: Labels, index: int) -> Skeletons:
    """Return one frame of a clip's labels. A person's id is their column."""
    return Skeletons.from_columns(
        ids=np.arange(labels.required.shape[1]),
        joints=np.nan if labels.joints is None else labels.joints[index],
        pixels=np.nan if labels.pixels is None else labels.pixels[index],
        required=labels.required[index],
    )


def _list_recordings(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if not path.is_dir() or _is_bag(path):
        return [path]
    return [child for child in sorted(path.iterdir()) if _is_recording(child)] or [path]


def _is_recording(path: Path) -> bool:
    is_unpacked_archive = path.suffix == ".gz" and path.with_suffix("").exists()
    if path.name.startswith(".") or is_unpacked_archive:
        return False
    return path.name.lower().endswith((".npz", itop.DEPTH_SUFFIX, f"{itop.DEPTH_SUFFIX}.gz")) or _is_bag(path)


def _is_bag(path: Path) -> bool:
    return path.suffix.lower() in BAG_SUFFIXES or path.name == "metadata.yaml" or (path / "metadata.yaml").is_file()


def _find_default_source(path: Path) -> str:
    if path.suffix.lower() == ".npz":
        return ""
    if not _is_bag(path):
        raise InputError(f"{path} is no clip, bag or ITOP file and contains none; PNG files need a CSV with --labels")
    with Bag(path) as bag:
        try:
            return find_joints_topic(bag)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
