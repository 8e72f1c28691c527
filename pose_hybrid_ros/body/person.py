"""The result for one person. Everything beyond the fields is computed when it is first read."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from ..core.skeleton import HAND, N_JOINTS, SHOULDER
from .extent import OrientedBox, compute_bounding_box, compute_floor_pose, sample_model_surface
from .history import HistoryWindow
from .inverse_kinematics import KinematicState, list_unobserved_angles, solve_kinematics
from .proportions import REFERENCE_HEIGHT_M, complete_skeleton
from .quaternions import convert_to_quaternions
from .state import BodyState, copy_measurement, update_filter
from .vectors import normalize

MAX_ID = 99
PATH_POINTS = 12
# Further away, one degree of the arm moves the target by more than 1.3 m.
MAX_POINTING_DISTANCE_M = 10.0


class Extrema(NamedTuple):
    """A body's geodesic extrema and the body parts that they were assigned to."""

    points: np.ndarray  #: (E, 3) metres
    parts: np.ndarray  #: (E,) index into JOINTS of the assigned body part; -1 where there is none
    paths: np.ndarray  #: (E, PATH_POINTS, 3) metres, along the surface from the extremum to its body part
    trusted: np.ndarray  #: (E,) bool: the extremum was used as the position of a hand

    def moved(self, rotation: np.ndarray, translation: np.ndarray | float = 0.0) -> Extrema:
        """Return the same extrema in another frame."""
        if not len(self.points):
            return self
        points, paths = self.points @ rotation.T + translation, self.paths @ rotation.T + translation
        return Extrema(points, self.parts, paths, self.trusted)


NO_EXTREMA = Extrema(np.empty((0, 3)), np.empty(0, np.int64), np.empty((0, PATH_POINTS, 3)), np.empty(0, bool))


@dataclass(frozen=True, eq=False)
class Person:
    """One skeleton, in the frame of the input: for an image x is right, y down and z forward."""

    id: int  #: 1 to MAX_ID, stable while the person is tracked
    score: float  #: The probability that this is a person.
    joints: np.ndarray  #: (17, 3) metres; NaN where the method has no such joint
    pixels: np.ndarray  #: (17, 2) column and row
    confidence: np.ndarray  #: (17,) probability that the joint is within 10 cm of the truth
    velocity: np.ndarray  #: (3,) of the pelvis, m/s
    extrema: Extrema = NO_EXTREMA
    is_visible: bool = True  #: False while the person is only predicted.
    #: (3,) unit vector against gravity; by default that of a level camera
    up: np.ndarray = field(default_factory=lambda: np.array([0.0, -1.0, 0.0]))
    floor_plane: np.ndarray | None = None  #: (4,) unit normal and offset; ``n @ x + d`` is the height above the floor
    #: Set by ``PersonHistory.record``. Without it, results are those of a single frame.
    history: HistoryWindow | None = field(default=None, repr=False)
    #: A state that was filtered elsewhere, as in a message. It takes precedence over ``history``.
    received_state: BodyState | None = field(default=None, repr=False)
    #: Returns the measured (N, 3) surface on the axes of ``joints``.
    surface_source: Callable[[], np.ndarray] | None = field(default=None, repr=False)
    #: Returns whether the depth shows a seat below the pelvis.
    seat_detector: Callable[[], bool] | None = field(default=None, repr=False)

    def moved(self, rotation: np.ndarray, translation: np.ndarray | float = 0.0) -> Person:
        """Return the same person in another frame; ``pixels`` still refer to the image."""
        rotation, translation = np.array(rotation, float), np.zeros(3) + translation
        floor_plane = None
        if self.floor_plane is not None:
            normal = rotation @ self.floor_plane[:3]
            floor_plane = np.append(normal, self.floor_plane[3] - normal @ translation)
        return replace(
            self,
            joints=self.joints @ rotation.T + translation,
            velocity=rotation @ self.velocity,
            extrema=self.extrema.moved(rotation, translation),
            up=rotation @ self.up,
            floor_plane=floor_plane,
            history=self.history and self.history.rotate(rotation),
            surface_source=self.surface_source and partial(_move_surface, self.surface_source, rotation, translation),
        )

    @cached_property
    def state(self) -> BodyState:
        """Height, posture and gestures together."""
        if self.received_state is not None:
            return self.received_state
        if self.history is not None:
            return self.history.compute_state()
        return update_filter(None, copy_measurement(self), stamp=None).get_state()

    @property
    def height(self) -> float:
        """The standing height in metres, in any posture, averaged over the track."""
        return self.state.height

    @property
    def posture(self) -> str:
        """One of "standing", "sitting", "crouching", "lying" and "unknown"."""
        return self.state.posture

    @property
    def gestures(self) -> frozenset[str]:
        """Any of "left_hand_raised", "right_hand_raised", "waving" and "pointing"."""
        return self.state.gestures

    @cached_property
    def pointing_ray(self) -> np.ndarray | None:
        """(2, 3): the pointing hand, and the unit direction from its shoulder to it. None unless pointing."""
        side = self.state.pointing_side
        if side is None:
            return None
        hand = self.joints[HAND + side]
        return np.array([hand, normalize(hand - self.joints[SHOULDER + side])])

    @cached_property
    def pointing_target(self) -> np.ndarray | None:
        """(3,) where ``pointing_ray`` meets the floor. None if it does not within ``MAX_POINTING_DISTANCE_M``."""
        if self.pointing_ray is None:
            return None
        origin, direction = self.pointing_ray
        normal, floor_point = self.floor_pose[:3, 2], self.floor_pose[:3, 3]
        height, descent = (origin - floor_point) @ normal, -direction @ normal
        return origin + direction * height / descent if 0 < height < descent * MAX_POINTING_DISTANCE_M else None

    @cached_property
    def kinematics(self) -> KinematicState:
        """The configuration of the kinematic tree. It has no NaN: joints that the method lacks are in the rest pose."""
        return solve_kinematics(self.joints, self.up)

    @cached_property
    def rotations(self) -> np.ndarray:
        """(17, 3, 3) frames of REP-155's links, as columns x, y and z. Limbs point along -z."""
        return self.kinematics.rotations.copy()

    @cached_property
    def quaternions(self) -> np.ndarray:
        """(17, 4) ``rotations`` as x, y, z, w, with signs that are continuous over the track."""
        if self.history is None:
            return convert_to_quaternions(self.kinematics.rotations)
        return self.history.compute_quaternions()

    @cached_property
    def joint_angles(self) -> dict[str, float]:
        """Radians by the name of the joint in the kinematic tree. NaN where the method lacks a joint that it needs."""
        return self.kinematics.angles | dict.fromkeys(list_unobserved_angles(self.joints), math.nan)

    @cached_property
    def joint_velocities(self) -> np.ndarray:
        """(17, 3) m/s. Without an earlier frame, every joint has ``velocity``."""
        velocities = None if self.history is None else self.history.compute_joint_velocities()
        if velocities is None:
            velocities = np.tile(self.velocity, (N_JOINTS, 1))
        return np.where(np.isfinite(self.joints), velocities, np.nan)

    @cached_property
    def floor_pose(self) -> np.ndarray:
        """(4, 4) on the floor below the pelvis: x is where the person faces, and z is against gravity."""
        return compute_floor_pose(self._complete_joints, self.up, self.floor_plane, self._scale)

    @cached_property
    def bounding_box(self) -> OrientedBox:
        """The box around the body, on the axes of ``floor_pose``."""
        return compute_bounding_box(self._complete_joints, self.floor_pose, self._scale)

    @cached_property
    def surface_points(self) -> np.ndarray:
        """(N, 3) of the visible surface, a few centimetres apart. Without depth, the surface of a capsule model."""
        points = np.empty((0, 3)) if self.surface_source is None else self.surface_source()
        return points if len(points) else sample_model_surface(self._complete_joints, self._scale)

    @cached_property
    def _complete_joints(self) -> np.ndarray:
        return complete_skeleton(self.joints, self.up)

    @property
    def _scale(self) -> float:
        return self.height / REFERENCE_HEIGHT_M


def _move_surface(source: Callable[[], np.ndarray], rotation: np.ndarray, translation: np.ndarray) -> np.ndarray:
    return source() @ rotation.T + translation
