"""Raised hands, waving and pointing: one state machine for each arm."""

from __future__ import annotations

import math
from typing import NamedTuple

from ..core.skeleton import ELBOW, HAND, HEAD, NECK, PELVIS, SHOULDER, SIDES
from .observation import Debounced, Observation
from .vectors import Vector, compute_angle, dot, normalize, subtract

WAVING, POINTING = "waving", "pointing"
RAISED_HANDS = tuple(f"{side}_hand_raised" for side in SIDES)
GESTURES = (*RAISED_HANDS, WAVING, POINTING)

# Lengths are those of a person of the reference height. A pair holds the thresholds to start and to continue.
MIN_HAND_CONFIDENCE = (0.3, 0.1)
RAISED_HEIGHT_M = (0.0, -0.1)  # Of the hand, above the centre of the head.
RAISED_DELAY_S = 0.15

WAVE_HEIGHT_M = -0.12  # Of the hand, above the shoulder. Lower, hands that work or clap oscillate too.
WAVE_FOREARM_RISE_M = 0.08  # Of the hand, above the elbow.
WAVE_MIN_HAND_DISTANCE_M = 0.25  # Hands that come nearer to each other are clapping.
WAVE_STROKE_M = 0.07  # Lateral travel that counts as a stroke; well above the jitter of a hand.
WAVE_STROKE_TIMEOUT_S = 0.8
WAVE_MIN_STROKE_COUNT = 3
WAVE_MIN_STROKE_DURATION_S = 0.08  # A faster reversal is an error of the pose.

POINTING_MAX_BEND_RAD = (math.radians(40), math.radians(55))
POINTING_MIN_ELEVATION_RAD = (math.radians(32), math.radians(24))  # From hanging, by gravity and by the trunk.
POINTING_MAX_ELEVATION_RAD = (math.radians(135), math.radians(145))
POINTING_MAX_DRIFT_RAD = math.radians(10)  # While the arm is held, before the gesture starts.
POINTING_HOLD_S = 0.4  # A longer hold rejects more reaching and swinging, but responds later.
POINTING_RELEASE_S = 0.2


class WaveState(NamedTuple):
    extreme_m: float  #: The furthest lateral position of the current stroke.
    direction: int  #: Of the current stroke: 1, -1, or 0 before the first.
    stroke_count: int
    stroke_stamp: float  #: When the current stroke was detected.


class ArmState(NamedTuple):
    is_raised: Debounced[bool]
    is_pointing: Debounced[bool]
    hold_direction: Vector | None = None  #: The direction of the extended arm when it came to rest.
    wave: WaveState | None = None


def initialize_arm(observation: Observation, side: int, is_still: bool) -> ArmState:
    """Return the state for a first frame. Only in a still, which has no later frames, does pointing need no hold."""
    is_pointing = is_still and _is_extended(observation, side, False) and not _is_extended(observation, 1 - side, False)
    return ArmState(Debounced(_is_raised(observation, side, False)), Debounced(is_pointing))


def update_arm(state: ArmState, observation: Observation, side: int) -> ArmState:
    stamp = observation.stamp
    is_raised = state.is_raised.update(_is_raised(observation, side, state.is_raised.value), stamp, RAISED_DELAY_S)
    wave = _update_wave(state.wave, observation, side)
    if state.is_pointing.value:
        is_extended = _is_extended(observation, side, True) and not _is_waving(wave)
        return ArmState(is_raised, state.is_pointing.update(is_extended, stamp, POINTING_RELEASE_S), None, wave)
    if not _is_extended(observation, side, False) or _is_extended(observation, 1 - side, False) or _is_waving(wave):
        return ArmState(is_raised, Debounced(False), None, wave)
    direction = subtract(observation.joints[HAND + side], observation.joints[SHOULDER + side])
    if state.hold_direction is None or compute_angle(direction, state.hold_direction) > POINTING_MAX_DRIFT_RAD:
        return ArmState(is_raised, Debounced(False, stamp), direction, wave)
    return ArmState(is_raised, state.is_pointing.update(True, stamp, POINTING_HOLD_S), state.hold_direction, wave)


def list_gestures(arms: tuple[ArmState, ...]) -> frozenset[str]:
    gestures = {name for name, arm in zip(RAISED_HANDS, arms) if arm.is_raised.value}
    if any(_is_waving(arm.wave) for arm in arms):
        gestures.add(WAVING)
    if any(arm.is_pointing.value for arm in arms):
        gestures.add(POINTING)
    return frozenset(gestures)


def _measure_hand_height(observation: Observation, side: int, reference_joint: int) -> float:
    offset = subtract(observation.joints[HAND + side], observation.joints[reference_joint])
    return dot(offset, observation.up) / observation.scale


def _is_raised(observation: Observation, side: int, is_active: bool) -> bool:
    return (
        observation.confidence[HAND + side] >= MIN_HAND_CONFIDENCE[is_active]
        and _measure_hand_height(observation, side, HEAD) > RAISED_HEIGHT_M[is_active]
        # The head of someone who bows or lies is no higher than hands at rest.
        and _measure_hand_height(observation, side, SHOULDER + side) > 0.2 + RAISED_HEIGHT_M[is_active]
    )


def _is_extended(observation: Observation, side: int, is_active: bool) -> bool:
    """Return whether the arm is straight, and neither hangs, lies along the trunk nor reaches straight up."""
    joints = observation.joints
    shoulder, elbow, hand = joints[SHOULDER + side], joints[ELBOW + side], joints[HAND + side]
    reverse_arm = subtract(shoulder, hand)
    elevation = compute_angle(reverse_arm, observation.up)
    trunk_angle = compute_angle(reverse_arm, subtract(joints[NECK], joints[PELVIS]))
    return (
        observation.confidence[HAND + side] >= MIN_HAND_CONFIDENCE[is_active]
        and compute_angle(subtract(elbow, shoulder), subtract(hand, elbow)) < POINTING_MAX_BEND_RAD[is_active]
        and POINTING_MIN_ELEVATION_RAD[is_active] < elevation < POINTING_MAX_ELEVATION_RAD[is_active]
        and not trunk_angle < POINTING_MIN_ELEVATION_RAD[is_active]  # NaN without a pelvis
    )


def _is_waving(wave: WaveState | None) -> bool:
    return wave is not None and wave.stroke_count >= WAVE_MIN_STROKE_COUNT


def _update_wave(wave: WaveState | None, observation: Observation, side: int) -> WaveState | None:
    """Count the lateral strokes of a hand that is held up."""
    joints, stamp = observation.joints, observation.stamp
    if wave is not None and stamp - wave.stroke_stamp > WAVE_STROKE_TIMEOUT_S:
        wave = None
    is_held_up = (
        observation.confidence[HAND + side] >= MIN_HAND_CONFIDENCE[True]
        and _measure_hand_height(observation, side, SHOULDER + side) > WAVE_HEIGHT_M
        and _measure_hand_height(observation, side, ELBOW + side) > WAVE_FOREARM_RISE_M
        and not math.dist(joints[HAND], joints[HAND + 1]) < WAVE_MIN_HAND_DISTANCE_M * observation.scale
    )
    if not is_held_up:
        return wave if _is_waving(wave) else None
    left = normalize(subtract(joints[SHOULDER], joints[SHOULDER + 1]))
    position = dot(subtract(joints[HAND + side], joints[SHOULDER + side]), left) / observation.scale
    if wave is None:
        return WaveState(position, 0, 0, stamp)
    travel = position - wave.extreme_m
    if travel * wave.direction > 0:
        return wave._replace(extreme_m=position)
    if abs(travel) < WAVE_STROKE_M or (wave.direction and stamp - wave.stroke_stamp < WAVE_MIN_STROKE_DURATION_S):
        return wave
    return WaveState(position, 1 if travel > 0 else -1, wave.stroke_count + 1, stamp)
