"""The recent frames of a track. Recording copies a few small arrays; the filters run only when a result is read."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from ..core.geometry import to_world
from ..core.skeleton import N_JOINTS
from .inverse_kinematics import solve_kinematics
from .quaternions import align_signs, convert_to_quaternions, multiply_quaternions
from .state import BodyState, Measurement, StateFilter, copy_measurement, update_filter

if TYPE_CHECKING:
    from .person import Person

# A first read replays this much of the track: longer than any gesture takes to be recognised.
HISTORY_DURATION_S = 3.0
MAX_SAMPLE_COUNT = 300
VELOCITY_WINDOW_S = 0.15  # A longer window gives less noise and more lag.

Result = TypeVar("Result")


@dataclass(eq=False)
class Sample:
    stamp: float
    measurement: Measurement
    pose: np.ndarray | None  #: (4, 4) from the measurement's frame to the fixed frame; None if they are the same.
    results: dict[Callable, Any] = field(default_factory=dict)  #: The state of each filter that has run on it.


@dataclass(frozen=True, eq=False)
class HistoryWindow:
    """A track up to one frame. Later frames do not change it."""

    samples: tuple[Sample, ...]
    rotation: np.ndarray | None = None  #: From the last sample's frame to the person's; None if they are the same.

    def rotate(self, rotation: np.ndarray) -> HistoryWindow:
        return HistoryWindow(self.samples, np.array(rotation) if self.rotation is None else rotation @ self.rotation)

    def compute_state(self) -> BodyState:
        return self._run_filter(_filter_state).get_state()

    def compute_joint_velocities(self) -> np.ndarray | None:
        """Return (17, 3) m/s relative to the fixed frame, on the person's axes; None in the first frame."""
        start = self.samples[-1].stamp - VELOCITY_WINDOW_S
        samples = self.samples[-max(sum(sample.stamp >= start for sample in self.samples), 2) :]
        if len(samples) < 2:
            return None
        times = np.array([sample.stamp - start for sample in samples])
        times -= times.mean()
        joints = np.array([to_world(sample.measurement.joints, sample.pose) for sample in samples])
        slopes = (times / (times @ times)) @ joints.reshape(len(samples), -1)
        return slopes.reshape(N_JOINTS, 3) @ self._get_rotation_from_fixed_frame().T

    def compute_quaternions(self) -> np.ndarray:
        """Return (17, 4) quaternions on the person's axes, whose signs are continuous over the track."""
        quaternions = self._run_filter(_filter_quaternions)
        if self.rotation is None and self.samples[-1].pose is None:
            return quaternions.copy()
        return multiply_quaternions(convert_to_quaternions(self._get_rotation_from_fixed_frame()), quaternions)

    def _get_rotation_from_fixed_frame(self) -> np.ndarray:
        pose = self.samples[-1].pose
        rotation = np.eye(3) if pose is None else pose[:3, :3].T
        return rotation if self.rotation is None else self.rotation @ rotation

    def _run_filter(self, step: Callable[[Result | None, Sample], Result]) -> Result:
        """Run ``step`` from the newest sample that has its result, or else from the oldest sample."""
        start = len(self.samples)
        while start and step not in self.samples[start - 1].results:
            start -= 1
        result = self.samples[start - 1].results[step] if start else None
        for sample in self.samples[start:]:
            result = sample.results[step] = step(result, sample)
        return self.samples[-1].results[step]


def _filter_state(previous: StateFilter | None, sample: Sample) -> StateFilter:
    return update_filter(previous, sample.measurement, sample.stamp)


def _filter_quaternions(previous: np.ndarray | None, sample: Sample) -> np.ndarray:
    rotations = solve_kinematics(sample.measurement.joints, sample.measurement.up).rotations
    quaternions = convert_to_quaternions(rotations if sample.pose is None else sample.pose[:3, :3] @ rotations)
    return quaternions if previous is None else align_signs(quaternions, previous)


class PersonHistory:
    """The history of one track."""

    def __init__(self) -> None:
        self._samples: deque[Sample] = deque(maxlen=MAX_SAMPLE_COUNT)

    def record(self, person: Person, stamp: float, pose: np.ndarray | None = None) -> Person:
        """Append a frame, and return ``person`` with the history up to it.

        ``pose`` is (4, 4) from the person's frame to a fixed frame, if the former moves. A repeated ``stamp`` replaces
        the last frame. An earlier one, or a ``pose`` that appears or disappears, restarts the history.
        """
        samples = self._samples
        if samples and (stamp < samples[-1].stamp or (pose is None) != (samples[-1].pose is None)):
            samples.clear()
        if samples and stamp == samples[-1].stamp:
            samples.pop()
        while samples and samples[0].stamp < stamp - HISTORY_DURATION_S:
            samples.popleft()
        samples.append(Sample(stamp, copy_measurement(person), None if pose is None else pose.copy()))
        return replace(person, history=HistoryWindow(tuple(samples)))


class PeopleHistory:
    """The histories of the people in a stream, by id."""

    def __init__(self) -> None:
        self._histories: dict[int, PersonHistory] = {}

    def record(self, people: Sequence[Person], stamp: float, pose: np.ndarray | None = None) -> list[Person]:
        """Return ``people`` with their histories, as ``PersonHistory.record`` does."""
        return [self._histories.setdefault(person.id, PersonHistory()).record(person, stamp, pose) for person in people]
