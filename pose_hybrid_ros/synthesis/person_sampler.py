"""Random people: a body, a pose of a given posture, an activity of the arms, and an outfit."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeVar

import numpy as np
from numpy.random import Generator

from . import rig
from .accessories import add_carried_object, add_outfit
from .assets import SynthesisAssets
from .posed_bodies import PosedBody, pose_body
from .postures import rest_on_floor
from .render import compute_pivots

Key = TypeVar("Key")

# The probabilities of the arms' activities by posture. "recorded" keeps the arms of motion capture; "free" is any
# gesture relative to the chest, and "level" is one relative to gravity.
_ACTIVITIES: dict[str, dict[str, float]] = {
    "moving": {"recorded": 0.6, "free": 0.34, "carrying": 0.06},
    "athletic": {"recorded": 0.88, "free": 0.12},
    "standing": {"free": 0.92, "carrying": 0.08},
    "stepping": {"free": 0.9, "carrying": 0.1},
    "bent": {"free": 0.3, "level": 0.27, "reaching_down": 0.4, "carrying": 0.03},
    "seated": {"free": 0.35, "level": 0.17, "lap": 0.3, "desk": 0.1, "carrying": 0.08},
    "reclining": {"free": 0.5, "lap": 0.4, "carrying": 0.1},
    "crouched": {"free": 0.3, "level": 0.35, "reaching_down": 0.17, "desk": 0.18},
    "kneeling": {"free": 0.35, "level": 0.35, "reaching_down": 0.2, "lap": 0.1},
    "all_fours": {"supporting": 0.85, "reaching_down": 0.15},
    "on_floor": {"free": 0.35, "level": 0.15, "lap": 0.3, "leaning_back": 0.13, "carrying": 0.07},
    "inverted": {"overhead": 1.0},
    "lying": {"free": 0.95, "carrying": 0.05},
}
_GRAVITY_ALIGNED_ACTIVITIES = ("level", "reaching_down", "supporting", "leaning_back", "desk", "pushing")
_LEVEL_ARM_ROTATION = rig.make_rotation("x", -15.0)  # forwards, so that hanging arms clear the thighs
_BACKPACK_POSTURES = ("moving", "standing", "stepping", "bent", "crouched")
_LEG_SEGMENTS = [segment + side for segment in (rig.THIGH, rig.SHIN, rig.FOOT) for side in (0, rig.RIGHT)]
_MAX_ARM_ATTEMPTS = 5
_CHILD_HEIGHT_RANGE_M = (0.9, 1.4)


def sample_key(weights: Mapping[Key, float], rng: Generator) -> Key:
    """Return a key with a probability in proportion to its weight."""
    remainder = rng.random() * sum(weights.values())
    for key, weight in weights.items():
        remainder -= weight
        if remainder < 0:
            return key
    return key


def sample_person(
    assets: SynthesisAssets, posture: str, rng: Generator, activity: str | None = None, is_child: bool = False
) -> PosedBody:
    """Sample a person in ``posture``. ``activity`` fixes the arms' gesture pool, and ``is_child`` a small body."""
    candidates = assets.child_indices if is_child else assets.body_indices
    body_index = candidates[rng.integers(len(candidates))]
    height = assets.bodies.heights[body_index]
    scale = float(rng.uniform(*_CHILD_HEIGHT_RANGE_M) / height) if is_child else 1.0

    poses = assets.postures[posture]
    pose = poses[rng.integers(len(poses))].copy()
    for _ in range(_MAX_ARM_ATTEMPTS):
        sampled_activity = activity or sample_key(_ACTIVITIES.get(posture, {"free": 1.0}), rng)
        if sampled_activity == "recorded":
            break
        _pose_arms(pose, assets, sampled_activity, rng)
        if posture in ("standing", "moving", "all_fours", "inverted", "lying"):
            break
        if _are_hands_above_floor(assets, body_index, pose):
            break
    if posture == "lying":
        rest_on_floor(pose, rng, rng.uniform(0.15, 0.65) if rng.random() < 0.25 else 0.0)

    person = pose_body(assets.bodies, assets.face_regions, body_index, pose, posture, scale)
    add_outfit(person, rng, posture in _BACKPACK_POSTURES)
    if sampled_activity == "carrying":
        add_carried_object(person, rng)
    return person


def _pose_arms(pose: np.ndarray, assets: SynthesisAssets, activity: str, rng: Generator) -> None:
    gestures = assets.gestures["free" if activity == "level" else activity]
    arms = gestures[rng.integers(len(gestures))]
    for side, collar in enumerate((rig.COLLAR, rig.COLLAR + rig.RIGHT)):
        pose[collar : collar + 4] = pose[rig.CHEST] @ arms[side]
        if activity == "level":
            pose[collar + 1 : collar + 4] = _LEVEL_ARM_ROTATION @ arms[side, 1:]
        elif activity in _GRAVITY_ALIGNED_ACTIVITIES:
            pose[collar + 1 : collar + 4] = arms[side, 1:]
    if activity in ("lap", "desk", "reaching_down") and rng.random() < 0.3:  # one arm gestures
        free_gestures = assets.gestures["free"]
        side = int(rng.integers(2))
        collar = rig.COLLAR + side * rig.RIGHT
        pose[collar : collar + 4] = pose[rig.CHEST] @ free_gestures[rng.integers(len(free_gestures)), side]


def _are_hands_above_floor(assets: SynthesisAssets, body_index: int, pose: np.ndarray) -> bool:
    rotations = (pose @ assets.bodies.to_t_pose[body_index]).astype(np.float32)
    heights = compute_pivots(assets.bodies.pivots[body_index], rig.PARENTS, rotations)[:, 2].tolist()
    return min(heights[rig.PALM], heights[rig.PALM + rig.RIGHT]) > min(heights[index] for index in _LEG_SEGMENTS)
