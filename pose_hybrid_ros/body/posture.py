"""Standing, sitting, crouching or lying, from the skeleton and gravity."""

from __future__ import annotations

import math

from ..core.skeleton import ANKLE, HEAD, HIP, KNEE, NECK, PELVIS, SHOULDER
from .observation import Debounced, Observation
from .proportions import ANKLE_HEIGHT_M
from .vectors import Vector, compute_angle, cross, dot, interpolate, normalize, remove_component, subtract

STANDING, SITTING, CROUCHING, LYING, UNKNOWN = POSTURES = ("standing", "sitting", "crouching", "lying", "unknown")

CHANGE_DELAY_S = 0.15  # A longer delay rejects longer errors of the pose, but reports a fall later.
# Each threshold has a hysteresis: it moves by that much in favour of the current posture.
LYING_TILT_RAD, TILT_HYSTERESIS_RAD = math.radians(58), math.radians(6)  # Of the trunk, from the vertical.
INVERTED_TILT_RAD = math.radians(135)
PRONE_ANGLE_RAD = math.radians(135)  # Of the chest's normal, from the vertical.
PRONE_HIP_ANGLE_RAD = math.radians(125)  # Between trunk and thighs; less is all fours or a deep bow.
STANDING_LEG_EXTENSION, EXTENSION_HYSTERESIS = 0.82, 0.03  # Hip height above the ankle, over the length of the leg.
# A body whose centre of mass is further behind its ankles would fall, so a seat must carry it.
SEATED_OFFSET_M, OFFSET_HYSTERESIS_M = 0.1, 0.03
AMBIGUOUS_OFFSET_M = 0.1  # Within this distance of that threshold, the depth decides by showing a seat or not.
FLOOR_SEAT_EXTENSION = 0.17  # With less extension the pelvis rests on the floor.
# Without reliable legs the height of the pelvis above the floor, where the floor is known, gives the extension.
MIN_LEG_CONFIDENCE = 0.3
REFERENCE_LEG_LENGTH_M = 0.82


def update_posture(previous: Debounced[str] | None, observation: Observation) -> Debounced[str]:
    if previous is None or previous.value == UNKNOWN:
        return Debounced(classify_posture(observation))
    return previous.update(classify_posture(observation, previous.value), observation.stamp, CHANGE_DELAY_S)


def classify_posture(observation: Observation, current: str = UNKNOWN) -> str:
    """Classify one frame. The thresholds favour the ``current`` posture."""
    joints = observation.joints
    tilt = compute_angle(subtract(joints[NECK], joints[PELVIS]), observation.up)
    extension = _measure_leg_extension(observation)
    if math.isnan(tilt) or math.isnan(extension):
        return UNKNOWN
    if extension > STANDING_LEG_EXTENSION - _get_bias(current, STANDING) * EXTENSION_HYSTERESIS:
        return STANDING
    if tilt > INVERTED_TILT_RAD:
        return UNKNOWN
    if tilt > LYING_TILT_RAD - _get_bias(current, LYING) * TILT_HYSTERESIS_RAD:
        return _classify_level_trunk(observation, current)
    if extension < FLOOR_SEAT_EXTENSION - _get_bias(current, CROUCHING) * EXTENSION_HYSTERESIS:
        return SITTING
    return _classify_support(observation, current)


def _classify_support(observation: Observation, current: str) -> str:
    threshold = SEATED_OFFSET_M + _get_bias(current, CROUCHING) * OFFSET_HYSTERESIS_M
    excess = _measure_balance_offset(observation) / observation.scale - threshold
    if abs(excess) < AMBIGUOUS_OFFSET_M and observation.seat_detector is not None:
        return SITTING if observation.seat_detector() else CROUCHING
    return SITTING if excess > 0 else CROUCHING


def _classify_level_trunk(observation: Observation, current: str) -> str:
    """Someone lies unless the chest faces down and the legs are below it or folded under it."""
    joints, up = observation.joints, observation.up
    spine = subtract(joints[NECK], joints[PELVIS])
    chest_normal = normalize(cross(subtract(joints[SHOULDER], joints[SHOULDER + 1]), spine))
    bias = _get_bias(current, LYING) * TILT_HYSTERESIS_RAD
    if compute_angle(chest_normal, up) < PRONE_ANGLE_RAD + bias:
        return LYING
    thighs = subtract(interpolate(joints[KNEE], joints[KNEE + 1]), joints[PELVIS])
    if compute_angle(spine, thighs) > PRONE_HIP_ANGLE_RAD - bias:
        return LYING
    return SITTING if current == SITTING else CROUCHING  # Someone who bends over on a seat is still on it.


def _get_bias(current: str, posture: str) -> int:
    if current == UNKNOWN:
        return 0
    return 1 if current == posture else -1


def _measure_leg_extension(observation: Observation) -> float:
    """Return the height of the hip above the ankle over the leg's length, for the leg that is more extended."""
    joints, up = observation.joints, observation.up
    extensions = []
    for side in (0, 1):
        hip, knee, ankle = joints[HIP + side], joints[KNEE + side], joints[ANKLE + side]
        extensions.append(dot(subtract(hip, ankle), up) / (math.dist(hip, knee) + math.dist(knee, ankle) + 1e-9))
    has_legs = max(observation.confidence[KNEE : KNEE + 2]) >= MIN_LEG_CONFIDENCE
    if has_legs or observation.floor_offset is None:
        return max(extensions)
    pelvis_height = (dot(joints[PELVIS], up) + observation.floor_offset) / observation.scale
    return (pelvis_height - ANKLE_HEIGHT_M) / REFERENCE_LEG_LENGTH_M


def _measure_balance_offset(observation: Observation) -> float:
    """Return the horizontal distance in metres by which the centre of mass is behind the ankles."""
    joints = observation.joints
    knees = interpolate(joints[KNEE], joints[KNEE + 1])
    ankles = interpolate(joints[ANKLE], joints[ANKLE + 1])
    upper_body = interpolate(joints[PELVIS], joints[HEAD], 0.45)
    legs = interpolate(joints[PELVIS], knees, 0.65)
    centre_of_mass: Vector = interpolate(upper_body, legs, 0.32)
    forward = normalize(remove_component(subtract(knees, joints[PELVIS]), observation.up))
    return dot(subtract(ankles, centre_of_mass), forward)
