"""Random scenes: a camera, then people in its view, then furniture and walls around them."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ..core.skeleton import HEAD, NECK, PELVIS
from .assets import CameraConfig, SynthesisAssets
from .person_sampler import sample_key
from .placement import ScenePopulator, make_contact_group, make_seated_group, make_single_group, make_sofa_group
from .postures import POSTURE_FRACTIONS
from .rooms import add_wall_behind_person, furnish_room
from .scene import Camera, LabelledFrame, Scene, camera_pose
from .sensor import SENSOR_FRACTIONS, add_driver_faults, sample_sensor


class _Mount(NamedTuple):
    height_range_m: tuple[float, float]
    pitch_range: tuple[float, float]  #: degrees below level


_LEVEL_MOUNT = _Mount((0.6, 1.7), (-10, 20))
_HIGH_MOUNT = _Mount((1.8, 3.2), (12, 55))
_LOW_MOUNT = _Mount((0.15, 0.6), (-25, 6))
_OVERHEAD_MOUNT = _Mount((2.5, 3.6), (55, 90))
_MOUNTS = {_LEVEL_MOUNT: 0.49, _HIGH_MOUNT: 0.22, _LOW_MOUNT: 0.2, _OVERHEAD_MOUNT: 0.09}
_LAYOUT_MOUNTS = {
    "exercise": {_Mount((0.7, 1.6), (-4, 16)): 0.85, _HIGH_MOUNT: 0.15},
    "close": {_Mount((0.7, 1.6), (-15, 20)): 0.75, _LOW_MOUNT: 0.25},
    "sofa": {_LEVEL_MOUNT: 0.72, _HIGH_MOUNT: 0.2, _LOW_MOUNT: 0.05, _OVERHEAD_MOUNT: 0.03},
}

# The fraction of unconstrained scenes with each layout of people.
_LAYOUTS = {
    "empty": 0.05,
    "scattered": 0.36,
    "exercise": 0.14,
    "close": 0.1,
    "sofa": 0.09,
    "contact": 0.22,
    "desks": 0.04,
}
_PERSON_COUNTS = {1: 0.15, 2: 0.22, 3: 0.24, 4: 0.19, 5: 0.12, 6: 0.08}
_ARRANGEMENTS = {"row": 0.2, "queue": 0.15, "cluster": 0.15, "child": 0.5}
_EXERCISE_POSTURES = {
    "standing": 0.2,
    "moving": 0.16,
    "athletic": 0.2,
    "kicking": 0.13,
    "bent": 0.13,
    "stepping": 0.04,
    "lunging": 0.06,
    "crouched": 0.04,
    "all_fours": 0.02,
    "inverted": 0.02,
}
_CLOSE_RANGE_M = (0.6, 1.5)
_NO_BACKGROUND_PROBABILITY = 0.1
_EXERCISE_NO_BACKGROUND_PROBABILITY = 0.4
_LEANING_PROBABILITY = 0.3  # that one standing person has a wall at their back
_MIN_CLUTTER_PROBABILITY = 0.15


class SceneConstraints(NamedTuple):
    """The fixed properties of a scene; None is random."""

    people: int | None = None  #: the number of people to place; one without a free position in view is left out
    posture: str | None = None
    facing: float | None = None  #: degrees from facing the camera
    distance: float | None = None  #: metres from the camera to the neck
    clutter_probability: float = (
        0.0  #: the minimum probability that the room is as cluttered as an office or a workshop
    )


NO_CONSTRAINTS = SceneConstraints()


def render_random_frame(
    assets: SynthesisAssets,
    rng: Generator,
    constraints: SceneConstraints = NO_CONSTRAINTS,
    camera_config: CameraConfig | None = None,
) -> LabelledFrame:
    """Render one random scene. ``camera_config`` replaces that of ``assets``."""
    is_constrained = constraints._replace(clutter_probability=0.0) != NO_CONSTRAINTS
    layout = "scattered" if is_constrained else sample_key(_LAYOUTS, rng)
    camera = sample_camera(camera_config or assets.camera_config, rng, layout)
    scene = Scene()
    populator = ScenePopulator(scene, camera, rng)
    if layout == "scattered":
        count = sample_key(_PERSON_COUNTS, rng) if constraints.people is None else constraints.people
        _add_scattered_people(populator, assets, count, constraints)
    elif layout != "empty":
        _add_layout(populator, assets, layout)
    scene.sample_reflectances(rng)

    probability = _EXERCISE_NO_BACKGROUND_PROBABILITY if layout == "exercise" else _NO_BACKGROUND_PROBABILITY
    has_background = not scene.people or rng.random() >= probability
    if has_background:
        is_cluttered = rng.random() < max(constraints.clutter_probability, _MIN_CLUTTER_PROBABILITY)
        furnish_room(scene, assets, camera, np.concatenate([np.empty((0, 2)), *populator.occupied]), rng, is_cluttered)
        if not is_constrained and rng.random() < _LEANING_PROBABILITY:
            add_wall_behind_person(scene, rng)
    else:
        scene.remove_background()
        if rng.random() < 0.85:  # otherwise the removed furniture still hides parts of people
            scene.furniture.clear()
        scene.planes[0, 3] = -rng.uniform(0, 0.13)  # removing the floor removes the soles too
    sensor = sample_sensor(sample_key(SENSOR_FRACTIONS, rng), camera.K[0, 0], rng)
    return scene.render_frame(camera, add_driver_faults(sensor, camera.size[1], rng, has_background), rng)


def sample_camera(config: CameraConfig, rng: Generator, layout: str = "scattered") -> Camera:
    """Sample the values that are NaN in ``config``, from the mounts that suit ``layout``."""
    mount = sample_key(_LAYOUT_MOUNTS.get(layout, _MOUNTS), rng)
    focal_length = rng.uniform(255, 300) if rng.random() < 0.5 else rng.uniform(160, 400)
    height_m = rng.uniform(*mount.height_range_m)
    sampled = CameraConfig(
        320, 240, focal_length, focal_length, 159.5, 119.5, height_m, rng.uniform(*mount.pitch_range)
    )
    config = CameraConfig._make(np.where(np.isnan(config), sampled, config).tolist())
    K = np.array([[config.fx, 0, config.cx], [0, config.fy, config.cy], [0, 0, 1]])
    pose = camera_pose(config.above_floor, config.pitch, rng.normal(0, 3))
    return Camera(K, (int(config.height), int(config.width)), pose)


def _add_scattered_people(
    populator: ScenePopulator, assets: SynthesisAssets, count: int, constraints: SceneConstraints = NO_CONSTRAINTS
) -> None:
    rng = populator.rng
    range_m = None if constraints.distance is None else (constraints.distance, constraints.distance)
    for _ in range(count):
        posture = constraints.posture or sample_key(POSTURE_FRACTIONS, rng)
        facing = None
        if constraints.facing is not None:
            facing = math.radians(constraints.facing) * rng.choice([-1, 1])
        elif posture == "lying":
            facing = rng.uniform(-math.pi, math.pi)
        anchor_joint = NECK if constraints.posture or constraints.distance else None
        populator.add_group(make_single_group(assets, posture, rng), range_m, facing, anchor_joint)


def _add_layout(populator: ScenePopulator, assets: SynthesisAssets, layout: str) -> None:
    """Add the people who define ``layout``, then some bystanders."""
    rng = populator.rng
    bystander_count = int(rng.integers(3))
    if layout == "exercise":
        for _ in range(rng.integers(1, 4)):
            group = make_single_group(assets, sample_key(_EXERCISE_POSTURES, rng), rng)
            populator.add_group(group, (2, 4), anchor_joint=PELVIS)
        bystander_count = 0
    elif layout == "close":
        posture = sample_key({"standing": 0.42, "moving": 0.15, "seated": 0.35, "bent": 0.04, "crouched": 0.04}, rng)
        group = make_single_group(assets, posture, rng)
        is_low_camera = populator.camera.pose[2, 3] < _LOW_MOUNT.height_range_m[1]
        anchor_joint = None if is_low_camera else sample_key({NECK: 0.55, HEAD: 0.2, PELVIS: 0.25}, rng)
        facing = rng.normal(0, 0.5) if rng.random() < 0.4 else None
        populator.add_group(group, _CLOSE_RANGE_M, facing, anchor_joint)
    elif layout == "sofa":
        postures = [sample_key({"reclining": 0.55, "seated": 0.45}, rng) for _ in range(rng.integers(1, 5))]
        facing = rng.normal(0, 0.55) if rng.random() < 0.8 else None
        populator.add_group(make_sofa_group(assets, postures, rng), (1.5, 4.5), facing, NECK)
    elif layout == "contact":
        arrangement = sample_key(_ARRANGEMENTS, rng)
        count = int(rng.integers(2, 4 if arrangement == "child" else 6))
        facing = rng.normal(0, 0.4) if arrangement == "child" and rng.random() < 0.6 else None
        populator.add_group(make_contact_group(assets, count, arrangement, rng), (1.6, 5), facing)
    elif layout == "desks":
        for _ in range(rng.integers(2, 6)):
            populator.add_group(make_seated_group(assets, rng, desk_probability=0.85))
    _add_scattered_people(populator, assets, bystander_count)
