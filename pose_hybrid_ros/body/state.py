"""What is filtered over a track: height, posture and gestures."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..core.skeleton import ANKLE, HEAD, KNEE, NECK, PELVIS
from .gestures import ArmState, initialize_arm, list_gestures, update_arm
from .observation import Debounced, Observation
from .posture import update_posture
from .proportions import REFERENCE_HEIGHT_M, measure_height

if TYPE_CHECKING:
    from .person import Person

# The mean of the height forgets beyond this total weight, about 10 s of confident frames at 30 Hz.
MAX_HEIGHT_WEIGHT = 300.0
_HEIGHT_JOINTS = (HEAD, NECK, PELVIS, KNEE, KNEE + 1, ANKLE, ANKLE + 1)


class BodyState(NamedTuple):
    """The results that need earlier frames. None of them depends on the coordinate frame."""

    height: float
    posture: str
    gestures: frozenset[str]
    pointing_side: int | None  #: 0 for the left arm and 1 for the right.


class StateFilter(NamedTuple):
    height: float
    height_weight: float
    posture: Debounced[str]
    arms: tuple[ArmState, ...]

    def get_state(self) -> BodyState:
        pointing_side = next((side for side, arm in enumerate(self.arms) if arm.is_pointing.value), None)
        return BodyState(self.height, self.posture.value, list_gestures(self.arms), pointing_side)


class Measurement(NamedTuple):
    """The fields of a ``Person`` that the filter reads."""

    joints: np.ndarray
    confidence: np.ndarray
    up: np.ndarray
    floor_plane: np.ndarray | None
    is_visible: bool
    seat_detector: Callable[[], bool] | None


def copy_measurement(person: Person) -> Measurement:
    floor_plane = None if person.floor_plane is None else person.floor_plane.copy()
    joints, confidence, up = person.joints.copy(), person.confidence.copy(), person.up.copy()
    return Measurement(joints, confidence, up, floor_plane, person.is_visible, person.seat_detector)


def update_filter(previous: StateFilter | None, measurement: Measurement, stamp: float | None) -> StateFilter:
    """Advance by one frame. ``stamp`` is None for a still. A predicted frame changes nothing."""
    if previous is not None and not measurement.is_visible:
        return previous
    joints, confidence = measurement.joints.tolist(), measurement.confidence.tolist()
    height = measure_height(joints)
    weight = 1e-3 + (sum(confidence[joint] for joint in _HEIGHT_JOINTS) / len(_HEIGHT_JOINTS)) ** 4
    total_weight = weight
    if previous is not None:
        total_weight = min(previous.height_weight + weight, MAX_HEIGHT_WEIGHT)
        height = previous.height + (height - previous.height) * weight / total_weight

    if measurement.floor_plane is None:
        up, floor_offset = measurement.up.tolist(), None
    else:
        *up, floor_offset = measurement.floor_plane.tolist()
    scale = height / REFERENCE_HEIGHT_M
    observation = Observation(stamp or 0.0, joints, confidence, up, floor_offset, scale, measurement.seat_detector)
    if previous is None:
        arms = tuple(initialize_arm(observation, side, is_still=stamp is None) for side in (0, 1))
    else:
        arms = tuple(update_arm(arm, observation, side) for side, arm in enumerate(previous.arms))
    return StateFilter(height, total_weight, update_posture(previous and previous.posture, observation), arms)
