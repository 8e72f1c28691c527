"""A small TF buffer for the node and for bags. Look-ups never wait, and adding a transform does no arithmetic."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..body.person import Person
from ..camera.frame import Frame
from ..core.errors import InputError
from .decode import to_nanoseconds

HISTORY_NS = 10_000_000_000  # as in tf2
MAX_HISTORY_LENGTH = 10_000  # transforms of one link, whatever their stamps
MAX_EXTRAPOLATION_NS = 500_000_000  # Farther than this from a link's first or last transform, the pose is unknown.
MAX_BACKWARD_STEP_NS = 1_000_000_000  # Two successive stamps this far before a link's newest restart its history.


@dataclass
class _Link:
    parent: str
    is_static: bool
    stamps_ns: list[int]  # ascending
    transforms: list[Any]
    outlier: tuple[int, Any] | None = None  # the latest stamp and transform, if that stamp was a backward jump

    def insert(self, stamp_ns: int, transform: Any) -> None:
        stamps_ns = self.stamps_ns
        if stamp_ns < stamps_ns[-1] - MAX_BACKWARD_STEP_NS:
            if self.outlier is None:
                self.outlier = (stamp_ns, transform)
                return
            stamps_ns[:] = [self.outlier[0]]
            self.transforms[:] = [self.outlier[1]]
        self.outlier = None
        index = len(stamps_ns) if stamp_ns >= stamps_ns[-1] else bisect_left(stamps_ns, stamp_ns)
        stamps_ns.insert(index, stamp_ns)
        self.transforms.insert(index, transform)
        if stamps_ns[0] < stamp_ns - 2 * HISTORY_NS or len(stamps_ns) > 2 * MAX_HISTORY_LENGTH:  # trims in batches
            expired_count = max(bisect_left(stamps_ns, stamp_ns - HISTORY_NS), len(stamps_ns) - MAX_HISTORY_LENGTH)
            del stamps_ns[:expired_count]
            del self.transforms[:expired_count]


class TransformBuffer:
    """The recent transforms of a TF tree."""

    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}  # by child frame

    def add(self, transforms: Iterable[Any], static: bool = False) -> None:
        """Store the TransformStamped messages of one TFMessage."""
        for message in transforms:
            child = message.child_frame_id.lstrip("/")
            parent = message.header.frame_id.lstrip("/")
            stamp_ns = to_nanoseconds(message.header.stamp)
            link = self._links.get(child)
            if link is None or static or link.is_static or link.parent != parent:
                self._links[child] = _Link(parent, static, [stamp_ns], [message.transform])
            else:
                link.insert(stamp_ns, message.transform)

    def lookup(self, target: str, source: str, stamp_ns: int) -> np.ndarray:
        """Return the (4, 4) pose of ``source`` in ``target``."""
        source_path = self.ancestors(source)
        target_path = self.ancestors(target)
        if source_path[-1] != target_path[-1]:
            roots = f"{source!r} leads to {source_path[-1]!r} and {target!r} to {target_path[-1]!r}"
            raise InputError(f"TF does not connect {source!r} to {target!r}: {roots if self._links else 'it is empty'}")
        pose = self._compose([frame for frame in source_path if frame not in target_path], stamp_ns)
        target_branch = [frame for frame in target_path if frame not in source_path]
        return np.linalg.solve(self._compose(target_branch, stamp_ns), pose) if target_branch else pose

    def camera_pose(self, target: str, frame_id: str, frame: Frame, stamp_ns: int) -> np.ndarray:
        """Return the pose in ``target`` of the optical frame of the camera that took ``frame``."""
        pose = self.lookup(target, frame_id, stamp_ns)
        # Gazebo labels its x-forward cloud with the optical frame, whose pose then needs no rotation.
        if frame.axes is not None and "optical" not in frame_id:
            pose[:3, :3] = pose[:3, :3] @ frame.axes
        return pose

    def ancestors(self, frame_id: str) -> list[str]:
        """Return ``frame_id``, its parent, and so on to the root."""
        path = [frame_id.lstrip("/")]
        while path[-1] in self._links:
            path.append(self._links[path[-1]].parent)
            if len(path) > len(self._links) + 1:
                raise InputError(f"TF has a loop through {path[-1]!r}")
        return path

    def find_optical_frame(self) -> str | None:
        """Return the only frame that is named as a depth camera's optical frame, or None."""
        optical_frames = [name for name in self._links if "optical" in name]
        candidates = [name for name in optical_frames if "depth" in name] or optical_frames
        return candidates[0] if len(candidates) == 1 else None

    def _compose(self, children: list[str], stamp_ns: int) -> np.ndarray:
        pose = np.eye(4)
        for child in children:
            pose = _build_matrix(_sample_link(self._links[child], child, stamp_ns)) @ pose
        return pose


def transform_people(people: Sequence[Person], frame: Frame, camera_pose: np.ndarray) -> list[Person]:
    """Move the estimator's people, which are on the input's axes, to the frame in which ``camera_pose`` is given."""
    rotation = camera_pose[:3, :3] if frame.axes is None else camera_pose[:3, :3] @ frame.axes.T
    return [person.moved(rotation, camera_pose[:3, 3]) for person in people]


def _sample_link(link: _Link, child: str, stamp_ns: int) -> list[float]:
    """Return the link's translation and quaternion at ``stamp_ns``."""
    index = bisect_left(link.stamps_ns, stamp_ns)
    previous_index = max(index - 1, 0)
    next_index = min(index, len(link.stamps_ns) - 1)
    next_stamp_ns = link.stamps_ns[next_index]
    next_values = _read_transform(link.transforms[next_index], child)
    if previous_index != next_index:
        previous_stamp_ns = link.stamps_ns[previous_index]
        fraction = (stamp_ns - previous_stamp_ns) / (next_stamp_ns - previous_stamp_ns)
        return _interpolate(_read_transform(link.transforms[previous_index], child), next_values, fraction)
    if link.is_static or abs(stamp_ns - next_stamp_ns) <= MAX_EXTRAPOLATION_NS:
        return next_values
    if link.outlier is not None and abs(stamp_ns - link.outlier[0]) <= MAX_EXTRAPOLATION_NS:
        return _read_transform(link.outlier[1], child)
    age_s = (stamp_ns - next_stamp_ns) / 1e9
    direction = "older" if age_s > 0 else "newer"
    raise InputError(f"TF from {link.parent!r} to {child!r} is {abs(age_s):.1f} s {direction} than the image")


def _read_transform(transform: Any, child: str) -> list[float]:
    """Return x, y and z of the translation, then x, y, z and w of the unit quaternion."""
    t = transform.translation
    q = transform.rotation
    norm = math.hypot(q.x, q.y, q.z, q.w)
    if not (0.5 < norm < 2 and math.hypot(t.x, t.y, t.z) < 1e9):
        raise InputError(f"the transform of {child!r} is not a number, or its quaternion is not of unit length")
    return [t.x, t.y, t.z, q.x / norm, q.y / norm, q.z / norm, q.w / norm]


def _interpolate(first: list[float], second: list[float], fraction: float) -> list[float]:
    """Interpolate the translation linearly and the rotation spherically."""
    cosine = sum(a * b for a, b in zip(first[3:], second[3:], strict=True))
    angle = max(math.acos(min(abs(cosine), 1.0)), 1e-9)
    first_weight = math.sin((1 - fraction) * angle) / math.sin(angle)
    second_weight = math.copysign(math.sin(fraction * angle) / math.sin(angle), cosine)
    weights = [(1 - fraction, fraction)] * 3 + [(first_weight, second_weight)] * 4
    return [a * u + b * v for a, b, (u, v) in zip(first, second, weights, strict=True)]


def _build_matrix(values: list[float]) -> np.ndarray:
    tx, ty, tz, x, y, z, w = values
    return np.array(
        [
            [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w), tx],
            [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w), ty],
            [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y), tz],
            [0.0, 0.0, 0.0, 1.0],
        ]
    )
