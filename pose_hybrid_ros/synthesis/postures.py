"""Pools of trunk and leg poses by posture: resampled motion capture, and generated poses for what it lacks.

All angles are in degrees, and all arrays have one entry per pose.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from .mocap import Motions
from .rig import (
    CHEST,
    COLLAR,
    FOOT,
    FOREARM,
    NECK_BASE,
    RIGHT,
    SEGMENTS,
    SHIN,
    SKULL,
    THIGH,
    UPPER_ARM,
    make_rotation,
    mirror_poses,
    reflect_rotations,
)

#: The fraction of people in each posture. "moving" and "athletic" are motion capture.
POSTURE_FRACTIONS = {
    "moving": 0.20,
    "standing": 0.26,
    "stepping": 0.04,
    "athletic": 0.075,
    "kicking": 0.04,
    "lunging": 0.02,
    "bent": 0.06,
    "seated": 0.115,
    "reclining": 0.02,
    "crouched": 0.035,
    "kneeling": 0.018,
    "all_fours": 0.012,
    "on_floor": 0.035,
    "inverted": 0.005,
    "lying": 0.065,
}
MOCAP_POSTURES = ("moving", "athletic")

# A bin of n similar frames is drawn in proportion to n ** (1 - exponent): 0 is uniform over frames, 1 over bins.
_BALANCE_EXPONENTS = {"moving": 0.3, "athletic": 0.55}
_MIN_LEG_DISTANCE_M = 0.085  # between the axes of the two legs; a smaller value lets them intersect


@dataclass
class _LegAngles:
    flexion: np.ndarray  #: of the thigh, forwards from straight down
    knee: np.ndarray
    abduction: np.ndarray  #: of the thigh, outwards
    rotation: np.ndarray  #: about the thigh, toes outwards


@dataclass
class _BodyAngles:
    lean: np.ndarray  #: of the chest, forwards
    tilt: np.ndarray  #: of the chest, to the left
    twist: np.ndarray  #: of the chest, about the spine
    azimuth: np.ndarray  #: of the direction of ``lean``, to the left
    pelvis_fraction: np.ndarray  #: the fraction of ``lean`` and ``tilt`` that the pelvis takes
    left: _LegAngles
    right: _LegAngles


Range = tuple[float, float]


def _sample_angles(
    count: int, rng: Generator, lean: Range, flexion: Range, knee: Range, abduction: Range, asymmetry: float
) -> _BodyAngles:
    """Sample uniform angles; ``asymmetry`` is the standard deviation of the difference between the legs."""
    amplitude = rng.choice([0.4, 1, 2], count)
    mean_flexion = rng.uniform(*flexion, count)
    mean_knee = rng.uniform(*knee, count)
    mean_abduction = rng.uniform(*abduction, count)
    difference = rng.normal(0, asymmetry, count)
    left, right = (
        _LegAngles(
            flexion=np.clip(mean_flexion + sign * difference, -40, 145),
            knee=mean_knee + rng.normal(0, asymmetry, count),
            abduction=mean_abduction + rng.normal(0, 2, count),
            rotation=rng.normal(4, 7, count),
        )
        for sign in (1, -1)
    )
    return _BodyAngles(
        lean=rng.uniform(*lean, count),
        tilt=rng.normal(0, 5, count) * amplitude,
        twist=rng.normal(0, 12, count) * amplitude,
        azimuth=np.zeros(count),
        pelvis_fraction=rng.uniform(0.2, 0.8, count),
        left=left,
        right=right,
    )


def _resample(angles: np.ndarray, mask: np.ndarray, limits: Range, rng: Generator) -> None:
    angles[mask] = rng.uniform(*limits, np.count_nonzero(mask))


def _resample_leg(
    leg: _LegAngles, mask: np.ndarray, rng: Generator, flexion: Range, knee: Range, abduction: Range, rotation: Range
) -> None:
    _resample(leg.flexion, mask, flexion, rng)
    _resample(leg.knee, mask, knee, rng)
    _resample(leg.abduction, mask, abduction, rng)
    _resample(leg.rotation, mask, rotation, rng)


def _split_variants(count: int, rng: Generator, *fractions: float) -> list[np.ndarray]:
    """Return disjoint random masks that select these ``fractions`` of ``count`` poses."""
    variants = np.searchsorted(np.cumsum(fractions), rng.random(count))
    return [variants == index for index in range(len(fractions))]


def _sample_standing(count: int, rng: Generator) -> _BodyAngles:
    body = _sample_angles(count, rng, (-6, 10), (-4, 8), (0, 12), (-3, 7), 4)
    is_crossed, is_relaxed, is_wide = _split_variants(count, rng, 0.1, 0.12, 0.1)
    _resample_leg(body.left, is_crossed, rng, (10, 28), (5, 40), (-26, -10), (-5, 30))
    _resample_leg(body.right, is_crossed, rng, (-8, 2), (0, 8), (-10, -2), (-5, 15))
    _resample_leg(body.left, is_relaxed, rng, (0, 25), (15, 50), (0, 14), (0, 35))
    for leg in (body.left, body.right):
        _resample(leg.abduction, is_wide, (9, 18), rng)
    return body


def _sample_stepping(count: int, rng: Generator) -> _BodyAngles:
    body = _sample_angles(count, rng, (-8, 30), (5, 30), (5, 50), (-4, 20), 22)
    body.twist += rng.normal(0, 15, count)
    return body


def _sample_kicking(count: int, rng: Generator) -> _BodyAngles:
    body = _sample_angles(count, rng, (-12, 15), (-5, 15), (0, 25), (-8, 4), 3)
    is_front, is_knee, is_side, is_back, is_across = _split_variants(count, rng, 0.3, 0.15, 0.3, 0.13, 0.12)
    _resample_leg(body.left, is_front, rng, (20, 110), (0, 45), (-10, 30), (-15, 25))
    _resample_leg(body.left, is_knee, rng, (40, 120), (60, 130), (-12, 45), (-15, 45))
    _resample_leg(body.left, is_side, rng, (-15, 60), (0, 50), (20, 95), (-30, 40))
    _resample_leg(body.left, is_back, rng, (-75, 0), (0, 115), (-5, 25), (-10, 25))
    _resample_leg(body.left, is_across, rng, (20, 75), (0, 70), (-40, -10), (0, 50))
    # The trunk counterbalances the raised leg.
    counterbalance = rng.uniform(0, 0.55, count)
    body.tilt -= counterbalance * body.left.abduction
    body.lean -= counterbalance * body.left.flexion * np.where(is_back, 2.2, 0.45)
    body.pelvis_fraction = rng.uniform(0.6, 1.1, count)
    return body


def _sample_lunging(count: int, rng: Generator) -> _BodyAngles:
    body = _sample_angles(count, rng, (-8, 45), (20, 85), (0, 0), (0, 8), 0)
    front, rear = body.left, body.right
    direction = np.radians(rng.choice([0, 45, 90], count) + rng.normal(0, 10, count))
    front.knee = front.flexion + rng.uniform(-15, 22, count)
    front.abduction += 28 * np.sin(direction)
    front.rotation += 25 * np.sin(direction)
    rear.knee = rng.uniform(0, 70, count) * np.cos(direction) ** 2
    # The rear leg's angle is solved so that both feet are on the floor.
    height = np.cos(np.radians(front.flexion)) + np.cos(np.radians(front.flexion - front.knee))
    height *= np.cos(np.radians(front.abduction))
    rear_angle = np.degrees(np.arccos(np.minimum(height / (2 * np.cos(np.radians(rear.knee / 2))), 1)))
    rear.flexion = rear.knee / 2 - rear_angle * np.cos(direction)
    rear.abduction = rear_angle * np.sin(direction)
    body.twist += rng.normal(0, 15, count)
    return body


def _sample_bent(count: int, rng: Generator) -> _BodyAngles:
    body = _sample_angles(count, rng, (22, 110), (-8, 45), (0, 0), (0, 20), 7)
    for leg in (body.left, body.right):
        leg.knee = np.maximum(leg.flexion, 0) * rng.uniform(0.9, 1.5, count)
    is_deep, is_sideways, is_backwards = _split_variants(count, rng, 0.3, 0.2, 0.04)
    _resample(body.lean, is_deep, (100, 155), rng)
    body.azimuth = rng.normal(0, 22, count)
    body.pelvis_fraction = rng.uniform(0.45, 0.75, count)
    _resample(body.lean, is_sideways, (-5, 40), rng)
    _resample(body.tilt, is_sideways, (20, 70), rng)
    _resample(body.pelvis_fraction, is_sideways, (0.1, 0.5), rng)
    _resample(body.lean, is_backwards, (-45, -15), rng)
    return body


def _vary_seated_legs(body: _BodyAngles, rng: Generator) -> None:
    variants = _split_variants(len(body.lean), rng, 0.17, 0.07, 0.08, 0.1)
    is_knee_crossed, is_ankle_on_knee, is_ankle_crossed, is_extended = variants
    _resample_leg(body.left, is_knee_crossed, rng, (105, 120), (75, 105), (-26, -14), (5, 28))
    _resample_leg(body.right, is_knee_crossed, rng, (80, 90), (70, 100), (-12, -3), (-5, 10))
    _resample_leg(body.left, is_ankle_on_knee, rng, (105, 120), (90, 115), (12, 30), (70, 90))
    _resample_leg(body.right, is_ankle_on_knee, rng, (82, 92), (75, 100), (-3, 8), (-5, 10))
    _resample_leg(body.left, is_ankle_crossed, rng, (76, 86), (20, 45), (-8, 0), (15, 35))
    _resample_leg(body.right, is_ankle_crossed, rng, (68, 76), (25, 45), (-8, 0), (10, 30))
    for leg in (body.left, body.right):
        _resample_leg(leg, is_extended, rng, (70, 80), (10, 50), (0, 20), (0, 20))


def _sample_seated(count: int, rng: Generator) -> _BodyAngles:
    body = _sample_angles(count, rng, (-18, 32), (74, 98), (60, 115), (-4, 24), 5)
    _vary_seated_legs(body, rng)
    is_slumped, is_on_stool = _split_variants(count, rng, 0.12, 0.06)
    _resample(body.lean, is_slumped, (30, 75), rng)
    body.pelvis_fraction = np.where(body.lean > 0, rng.uniform(-0.3, 0.6, count), rng.uniform(0.8, 1.4, count))
    for leg in (body.left, body.right):
        _resample_leg(leg, is_on_stool, rng, (50, 65), (50, 80), (0, 20), (0, 15))
    return body


def _sample_reclining(count: int, rng: Generator) -> _BodyAngles:
    body = _sample_angles(count, rng, (-48, -10), (84, 104), (55, 105), (-4, 26), 5)
    _vary_seated_legs(body, rng)
    is_raised, is_one_up, is_curled, is_cross_legged = _split_variants(count, rng, 0.1, 0.08, 0.06, 0.06)
    _resample_leg(body.left, is_one_up, rng, (125, 150), (125, 150), (0, 30), (0, 30))
    for leg, sign in ((body.left, 1), (body.right, -1)):
        _resample_leg(leg, is_raised, rng, (90, 108), (0, 35), (-5, 10), (0, 25))
        _resample_leg(leg, is_curled, rng, (95, 120), (120, 150), (20 * sign - 8, 20 * sign + 8), (0, 0))
        leg.rotation[is_curled] = 65 * sign
        _resample_leg(leg, is_cross_legged, rng, (95, 120), (120, 148), (32, 52), (58, 82))
    body.tilt += rng.normal(0, 10, count)
    body.pelvis_fraction = rng.uniform(1, 1.5, count)
    return body


def _sample_crouched(count: int, rng: Generator) -> _BodyAngles:
    body = _sample_angles(count, rng, (5, 70), (40, 125), (0, 0), (0, 34), 6)
    shin_angle = rng.uniform(12, 48, count)
    for leg in (body.left, body.right):
        leg.knee = leg.flexion + shin_angle + rng.normal(0, 4, count)
        leg.rotation += 0.4 * leg.abduction
    return body


def _sample_kneeling(count: int, rng: Generator) -> _BodyAngles:
    body = _sample_angles(count, rng, (-8, 60), (-5, 68), (0, 0), (0, 16), 2)
    for leg in (body.left, body.right):
        leg.knee = leg.flexion + rng.uniform(88, 100, count)
    is_one_knee = rng.random(count) < 0.4
    body.left.flexion[is_one_knee] = 85 + 0.55 * body.right.flexion[is_one_knee]
    body.left.knee[is_one_knee] = body.left.flexion[is_one_knee] + rng.uniform(-10, 25, count)[is_one_knee]
    return body


def _sample_all_fours(count: int, rng: Generator) -> _BodyAngles:
    body = _sample_angles(count, rng, (62, 88), (-12, 35), (0, 0), (0, 14), 12)
    body.pelvis_fraction = rng.uniform(0.8, 1.1, count)
    body.twist *= 0.5
    is_plank, is_piked = _split_variants(count, rng, 0.2, 0.15)
    _resample(body.lean, is_plank, (68, 80), rng)
    _resample(body.lean, is_piked, (108, 130), rng)
    for leg in (body.left, body.right):
        leg.knee = leg.flexion + rng.uniform(88, 102, count)
        _resample_leg(leg, is_plank, rng, (-72, -66), (0, 8), (0, 10), (0, 10))
        _resample_leg(leg, is_piked, rng, (-30, -10), (0, 35), (0, 14), (0, 10))
    return body


def _sample_on_floor(count: int, rng: Generator) -> _BodyAngles:
    body = _sample_angles(count, rng, (-35, 35), (90, 90), (0, 0), (0, 28), 0)
    is_cross_legged, is_side_sitting, is_one_folded = _split_variants(count, rng, 0.4, 0.1, 0.15)
    elevation = rng.uniform(0, 62, count)
    for leg, sign in ((body.left, 1), (body.right, -1)):
        # The heel stays on the floor while the knee rises.
        knee_elevation = np.where(rng.random(count) < 0.7, elevation, rng.uniform(0, 62, count))
        leg.flexion = 88 + knee_elevation
        leg.knee = 2 * knee_elevation + rng.uniform(0, 10, count)
        _resample_leg(leg, is_cross_legged, rng, (96, 125), (122, 150), (32, 54), (55, 80))
        _resample_leg(leg, is_side_sitting, rng, (84, 96), (105, 145), (22 * sign - 10, 22 * sign + 10), (0, 0))
        leg.rotation[is_side_sitting] = 80 * sign
    _resample_leg(body.left, is_one_folded, rng, (90, 105), (110, 150), (30, 55), (70, 88))
    _resample(body.lean, is_cross_legged, (-8, 42), rng)
    body.pelvis_fraction = np.where(body.lean > 0, rng.uniform(-0.6, 0.5, count), rng.uniform(1, 1.4, count))
    return body


def _sample_inverted(count: int, rng: Generator) -> _BodyAngles:
    return _sample_angles(count, rng, (-15, 25), (-10, 50), (0, 60), (0, 50), 25)


def _sample_lying(count: int, rng: Generator) -> _BodyAngles:
    body = _sample_angles(count, rng, (-5, 20), (0, 45), (0, 65), (-3, 14), 13)
    is_curled = rng.random(count) < 0.2
    for leg in (body.left, body.right):
        _resample_leg(leg, is_curled, rng, (45, 90), (70, 125), (-4, 12), (-5, 15))
    return body


_ANGLE_SAMPLERS: dict[str, Callable[[int, Generator], _BodyAngles]] = {
    "standing": _sample_standing,
    "stepping": _sample_stepping,
    "kicking": _sample_kicking,
    "lunging": _sample_lunging,
    "bent": _sample_bent,
    "seated": _sample_seated,
    "reclining": _sample_reclining,
    "crouched": _sample_crouched,
    "kneeling": _sample_kneeling,
    "all_fours": _sample_all_fours,
    "on_floor": _sample_on_floor,
    "inverted": _sample_inverted,
    "lying": _sample_lying,
}


def make_postures(motions: Motions, count: int, rng: Generator) -> dict[str, np.ndarray]:
    """Return about ``count`` (21, 3, 3) poses for each posture. Only those of ``MOCAP_POSTURES`` have posed arms."""
    postures = _resample_motions(motions, 4 * count, rng)
    for name, sample_angles in _ANGLE_SAMPLERS.items():
        poses = _compute_poses(sample_angles(count, rng), rng)
        postures[name] = poses[_compute_leg_distance(poses) > _MIN_LEG_DISTANCE_M]

    lying_count = len(postures["lying"])
    roll = rng.choice([0, 0, 90, -90, 180], lying_count) + rng.normal(0, 15, lying_count)
    postures["lying"] = make_rotation("zx", roll, -90)[:, None].astype(np.float32) @ postures["lying"]
    inverted_count = len(postures["inverted"])
    inversion = make_rotation("xy", rng.normal(0, 18, inverted_count), rng.normal(180, 28, inverted_count))
    postures["inverted"] = inversion[:, None].astype(np.float32) @ postures["inverted"]

    for poses in postures.values():
        poses[::2] = mirror_poses(poses[::2])
    return postures


def _resample_motions(motions: Motions, count: int, rng: Generator) -> dict[str, np.ndarray]:
    """Split the frames into upright ones and the rest, and resample each set so that rare poses are frequent."""
    poses = motions.poses
    chest_cosine = poses[:, CHEST, 2, 2]
    thigh_cosines = np.sort(poses[:, [THIGH, THIGH + RIGHT], 2, 2], axis=1)
    shin_cosine = poses[:, [SHIN, SHIN + RIGHT], 2, 2].min(axis=1)
    arm_elevations = poses[:, [UPPER_ARM, FOREARM], 2, 0] - poses[:, [UPPER_ARM + RIGHT, FOREARM + RIGHT], 2, 0]
    angles = np.arccos(np.c_[chest_cosine, thigh_cosines, shin_cosine].clip(-1, 1))
    features = np.c_[angles / np.radians(30), (arm_elevations + 2) / 1.2].astype(np.int64)
    _, bins, bin_sizes = np.unique(features @ 8 ** np.arange(6), return_inverse=True, return_counts=True)
    is_upright = (chest_cosine > np.cos(np.radians(35))) & (thigh_cosines[:, 0] > np.cos(np.radians(50)))

    pools = {}
    for name, mask in (("moving", is_upright), ("athletic", ~is_upright)):
        weights = bin_sizes[bins] ** -_BALANCE_EXPONENTS[name] * (mask if mask.any() else 1)
        pools[name] = poses[rng.choice(len(poses), count, p=weights / weights.sum())]
    return pools


def _compute_poses(body: _BodyAngles, rng: Generator) -> np.ndarray:
    count = len(body.lean)
    poses = np.zeros((count, len(SEGMENTS), 3, 3), np.float32)
    for segment in range(CHEST + 1):
        spine_fraction = segment / CHEST
        bend_fraction = body.pelvis_fraction + (1 - body.pelvis_fraction) * spine_fraction
        bend = make_rotation("zyx", body.twist * spine_fraction, body.tilt * bend_fraction, body.lean * bend_fraction)
        poses[:, segment] = make_rotation("z", body.azimuth * (0.4 + 0.6 * spine_fraction)) @ bend
    head_pitch = rng.normal(7, 14, count) - rng.uniform(0, 0.5, count) * body.lean.clip(-60, 90)
    head_yaw = rng.normal(0, 24, count)
    head_roll = rng.normal(0, 7, count)
    for segment in range(NECK_BASE, SKULL + 1):
        fraction = (segment - NECK_BASE + 2) / 4
        neck = make_rotation("yxz", head_roll * fraction, head_pitch * fraction, head_yaw * fraction)
        poses[:, segment] = poses[:, CHEST] @ neck

    for side, leg in ((0, body.left), (RIGHT, body.right)):
        knee = leg.knee.clip(0, 155)
        thigh = make_rotation("zyx", leg.rotation, -leg.abduction, -leg.flexion)
        shin = thigh @ make_rotation("x", knee)
        # A foot is level under a steep shin, and extended behind a kneeling one.
        ankle = np.where(knee - leg.flexion > 70, rng.uniform(-10, 65, count), np.clip(leg.flexion - knee, -30, 30))
        foot = shin @ make_rotation("zx", rng.normal(7, 9, count), ankle)
        for segment, rotation in ((THIGH, thigh), (SHIN, shin), (FOOT, foot)):
            poses[:, segment + side] = reflect_rotations(rotation) if side else rotation
        poses[:, COLLAR + side : THIGH + side] = poses[:, [CHEST]]
    return poses


def _compute_leg_distance(poses: np.ndarray) -> np.ndarray:
    """Return the minimum distance in metres between the axes of the two legs of an average adult."""
    legs = []
    for side, hip_x in ((0, 0.1), (RIGHT, -0.1)):
        hip = hip_x * poses[:, 0, :, 0]
        thigh = -0.41 * poses[:, THIGH + side, :, 2]
        shin = -0.41 * poses[:, SHIN + side, :, 2]
        points = [hip + 0.7 * thigh, *(hip + thigh + fraction * shin for fraction in (0, 0.33, 0.67, 1))]
        legs.append(np.stack(points, axis=1))
    return np.linalg.norm(legs[0][:, None] - legs[1][:, :, None], axis=-1).min(axis=(1, 2))


def rest_on_floor(pose: np.ndarray, rng: Generator, trunk_slope: float = 0.0) -> None:
    """Lower the limbs of a lying ``pose`` in place, and raise those that would lift the trunk off the floor.

    ``trunk_slope`` is the sine of the chest's elevation, for a person who leans on a pillow or an armrest.
    """
    for segment in range(SKULL + 1):
        slope = pose[segment, 2, 2] * 0.25 + trunk_slope * min(0.4 + 0.2 * segment, 1.2)
        _set_slope(pose[segment : segment + 1], (0, 0, 1), slope + (0.12 if segment > CHEST else 0))
    for side, sign in ((0, 1), (RIGHT, -1)):
        max_drop = 0.12 + 0.45 * max(sign * pose[CHEST, 2, 0], 0)  # larger for the upper limbs of a side-lying person
        for first, bone in ((UPPER_ARM + side, (sign, 0, 0)), (THIGH + side, (0, 0, -1))):
            retained_fraction = 1.0 if rng.random() < 0.3 else 0.2
            slope = 0.0
            for segments in (pose[first : first + 1], pose[first + 1 : first + 3]):
                initial_slope = segments[0, 2] @ bone
                slope = max(min(initial_slope, initial_slope * retained_fraction), -max_drop - max(slope, 0), -0.9)
                _set_slope(segments, bone, slope)


def _set_slope(segments: np.ndarray, bone: tuple[int, int, int], slope: float) -> None:
    """Rotate ``segments`` in place until the first, which is along ``bone`` in the T-pose, has the sine ``slope``."""
    x, y, z = (segments[0] @ bone).tolist()
    horizontal = math.hypot(x, y) + 1e-9
    angle = math.asin(min(slope, 1)) - math.atan2(z, horizontal)
    x /= horizontal
    y /= horizontal
    sine = math.sin(angle)
    versine = 1 - math.cos(angle)
    rotation = [
        [1 - versine * x * x, -versine * x * y, -sine * x],
        [-versine * x * y, 1 - versine * y * y, -sine * y],
        [sine * x, sine * y, 1 - versine],
    ]
    segments[:] = np.array(rotation) @ segments
