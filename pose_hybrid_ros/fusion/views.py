"""What fusion knows of one camera, and that camera's people in the world."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..body.person import Person
from ..camera.cloud.sampling import X_FORWARD
from ..core.geometry import to_camera
from ..core.skeleton import NECK, SHOULDER
from .config import FusionConfig
from .kernels import make_observations

INITIAL_INTERVAL_S = 0.2
MAX_INTERVAL_S = 1.0
INTERVAL_SMOOTHING = 0.3
#: The field of view that every supported depth camera has at least: that of the first Kinect, less a margin.
MAX_VIEW_SLOPES = (math.tan(math.radians(25)), math.tan(math.radians(19)))
VIEW_RANGE_M = (1.0, 4.5)
SCORE_RANGE = (1e-6, 1 - 1e-6)


class Observation(NamedTuple):
    """One camera's person, in the world."""

    local_id: int
    score: float
    joints: np.ndarray  #: (17, 5) position, weight and confidence
    velocity: Sequence[float]


class CameraView:
    """The pose and timing of one camera."""

    def __init__(self, name: str, index: int, config: FusionConfig) -> None:
        self.name = name
        self.index = index
        self.pose = np.eye(4)
        self.time_s = -math.inf  #: of its latest frame
        self.expiry_s = -math.inf  #: of that frame's observations
        self.interval_s = INITIAL_INTERVAL_S
        self._config = config
        self._x_forward_votes = 0

    def advance(self, time_s: float, pose: np.ndarray) -> None:
        """Record a frame."""
        if math.isfinite(self.time_s):
            self.interval_s += INTERVAL_SMOOTHING * (min(time_s - self.time_s, MAX_INTERVAL_S) - self.interval_s)
        self.pose = pose
        self.time_s = time_s

    def set_expiry(self, current_time_s: float) -> None:
        """Start the lifetime of the latest frame's observations. It counts from their arrival, which may be late."""
        min_lifetime_s, max_lifetime_s = self._config.observation_lifetime_range_s
        lifetime_s = self._config.observation_lifetime_intervals * self.interval_s
        self.expiry_s = current_time_s + min(max(lifetime_s, min_lifetime_s), max_lifetime_s)

    def observe(self, people: Sequence[Person]) -> list[Observation]:
        """Return the people whom the camera measured in this frame. Those whom it only predicts are left out."""
        people = [person for person in people if person.is_visible]
        if not people:
            return []
        local_joints = np.array([person.joints for person in people], np.float64)
        confidence = np.array([person.confidence for person in people], np.float64)
        joints = make_observations(local_joints, confidence, self.pose)
        velocities = np.array([person.velocity for person in people], np.float64)
        velocities = np.where(np.isfinite(velocities), velocities, 0.0) @ self.pose[:3, :3].T
        x, _, z = local_joints[0, NECK].tolist()
        self._x_forward_votes += 1 if x > z else -1
        has_torso = np.isfinite(joints[:, :SHOULDER, 0]).any(axis=1).tolist()
        return [
            Observation(person.id, _clip_score(person.score), joints[index], velocity)
            for index, (person, velocity) in enumerate(zip(people, velocities.tolist()))
            if has_torso[index]
        ]

    def is_in_view(self, point: np.ndarray) -> bool:
        """Return whether a point of the world is in the camera's field of view, whatever its model."""
        local = to_camera(point, self.pose)
        x, y, z = (local @ X_FORWARD if self._x_forward_votes > 0 else local).tolist()
        is_in_range = VIEW_RANGE_M[0] < z < VIEW_RANGE_M[1]
        return is_in_range and abs(x) < MAX_VIEW_SLOPES[0] * z and abs(y) < MAX_VIEW_SLOPES[1] * z


def _clip_score(score: float) -> float:
    """Keep the log-odds finite. A joint cloud without scores gives NaN, which counts as certain."""
    return max(float(score), SCORE_RANGE[0]) if score < SCORE_RANGE[1] else SCORE_RANGE[1]
