"""The motion of a whole recording, buffered on disk: BVH and TRC headers depend on all frames."""

from __future__ import annotations

import logging
import pickle
from array import array
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, NamedTuple

import numpy as np

from ...body.vectors import cross, normalize, orthonormalize
from ..stamped_frame import Result, ResultWriter

logger = logging.getLogger(__name__)

DEFAULT_STEP_S = 1 / 30
MAX_GAP_STEPS = 100  # A longer gap between stamps, or a step backwards, is a jump of the clock and takes one step.


class Skeleton(NamedTuple):
    joints: np.ndarray  #: (17, 3) metres; NaN where the method has no such joint
    positions: np.ndarray  #: (17, 3) with those joints in the rest pose
    rotations: np.ndarray  #: (17, 3, 3)


class Motion:
    """Frames are read back in the export frame: y is against gravity and 0 on the floor, and x is the input's x."""

    def __init__(self, buffer: IO[bytes]) -> None:
        self._buffer = buffer
        self._stamps_ns = array("q")
        self._frame_counts: Counter[int] = Counter()
        self._up_sum = np.zeros(3)
        self._floor_point_sum = np.zeros(3)

    def append(self, result: Result) -> None:
        self._stamps_ns.append(result.stamped_frame.stamp_ns)
        skeletons = {}
        for person in result.people:
            skeletons[person.id] = Skeleton(person.joints, person.kinematics.positions, person.kinematics.rotations)
            self._frame_counts[person.id] += 1
            self._up_sum += person.floor_pose[:3, 2]
            self._floor_point_sum += person.floor_pose[:3, 3]
        pickle.dump(skeletons, self._buffer)

    def get_name_suffixes(self) -> dict[int, str]:
        """Return the suffix of joint names by id. The person in the most frames is first, and has none."""
        ids = [person_id for person_id, _ in self._frame_counts.most_common()]
        return {person_id: f"_{person_id}" if index else "" for index, person_id in enumerate(ids)}

    def compute_times(self) -> tuple[np.ndarray, float]:
        """Return the increasing seconds of each frame from the first, and the typical step."""
        steps_s = np.diff(self._stamps_ns) / 1e9
        step_s = float(np.median(steps_s[steps_s > 0])) if (steps_s > 0).any() else DEFAULT_STEP_S
        steps_s = np.where((steps_s > 0) & (steps_s < MAX_GAP_STEPS * step_s), steps_s, step_s)
        return np.append(0.0, np.cumsum(steps_s))[: len(self._stamps_ns)], step_s

    def read_frames(self) -> Iterator[dict[int, Skeleton]]:
        """Yield the skeletons of each frame by id."""
        y_axis = normalize(self._up_sum.tolist(), default=(0.0, 1.0, 0.0))
        x_axis = orthonormalize((1.0, 0.0, 0.0), y_axis)
        rotation = np.array([x_axis, y_axis, cross(x_axis, y_axis)])
        translation = np.array([0.0, -self._floor_point_sum @ y_axis / max(self._frame_counts.total(), 1), 0.0])
        self._buffer.seek(0)
        for _ in self._stamps_ns:
            yield {
                person_id: Skeleton(
                    skeleton.joints @ rotation.T + translation,
                    skeleton.positions @ rotation.T + translation,
                    rotation @ skeleton.rotations,
                )
                for person_id, skeleton in pickle.load(self._buffer).items()
            }


@contextmanager
def open_motion_writer(path: Path, write_motion: Callable[[IO[str], Motion], None]) -> Iterator[ResultWriter]:
    """Collect results, and call ``write_motion`` with the text file at ``path`` when the block ends without error."""
    with TemporaryFile(dir=path.parent) as buffer:
        motion = Motion(buffer)
        yield motion.append
        if not motion.get_name_suffixes():
            logger.warning("nobody was found, so the %s file has no skeleton", path.suffix)
        with path.open("w", encoding="ascii", newline="\n") as file:
            write_motion(file, motion)
