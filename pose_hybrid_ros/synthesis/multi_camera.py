"""One room with people who cross and turn, seen at the same times by several fixed cameras."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator

from .assets import SynthesisAssets
from .scene import Camera, LabelledFrame, camera_pose
from .sensor import SENSOR_FRACTIONS, sample_sensor
from .sequences import FRAME_RATE_HZ, Trajectory, animate_scene

_RING_RADIUS_M = 3.6
AREA_CENTRE = np.array([0, _RING_RADIUS_M])  #: of the walking area, in the world; the first camera is above the origin
_AREA_RADIUS_M = 1.5
_MIN_SEPARATION_M = 0.55  # between two pelvises
_AVOIDANCE_RANGE_M = 1.1
_VELOCITY_TIME_CONSTANT_S = 0.35
_MAX_TURN_RATE = math.radians(170)  # per second


def make_camera_ring(count: int, rng: Generator) -> list[Camera]:
    """Return ``count`` cameras of 320x240 pixels, 1.3 to 2.4 m above the floor, that face ``AREA_CENTRE``."""
    cameras = []
    for index in range(count):
        angle = 2 * math.pi * (index + (rng.uniform(-0.1, 0.1) if index else 0)) / count
        height = rng.uniform(1.3, 2.4)
        pitch = math.degrees(math.atan2(height - 1, _RING_RADIUS_M))
        pose = camera_pose(height, pitch, rng.normal(0, 2), math.degrees(angle) + rng.normal(0, 3))
        pose[:2, 3] = AREA_CENTRE + _RING_RADIUS_M * np.array([math.sin(angle), -math.cos(angle)])
        focal_length = rng.uniform(220, 280)
        K = np.array([[focal_length, 0, 159.5], [0, focal_length, 119.5], [0, 0, 1]])
        cameras.append(Camera(K, (240, 320), pose))
    return cameras


def render_multi_camera_sequence(
    assets: SynthesisAssets, cameras: Sequence[Camera], rng: Generator, person_count: int = 4, duration_s: float = 20.0
) -> Iterator[list[LabelledFrame]]:
    """Yield one frame from each of ``cameras`` at ``FRAME_RATE_HZ``. A person has the same index in all frames."""
    trajectories = simulate_crossing_people(person_count, round(duration_s * FRAME_RATE_HZ), rng)
    sensors = [sample_sensor(rng.choice(list(SENSOR_FRACTIONS)), camera.K[0, 0], rng) for camera in cameras]
    for scene in animate_scene(assets, trajectories, cameras, rng):
        yield [scene.render_frame(camera, sensor, rng) for camera, sensor in zip(cameras, sensors)]


def simulate_crossing_people(person_count: int, frame_count: int, rng: Generator) -> list[Trajectory]:
    """Simulate people who repeatedly cross the walking area, avoid each other, and turn round at its edge.

    Positions are complex numbers x + iy, relative to ``AREA_CENTRE``.
    """
    interval_s = 1 / FRAME_RATE_HZ
    positions = _AREA_RADIUS_M * np.exp(2j * np.pi * (np.arange(person_count) + rng.random()) / person_count)
    targets = -positions
    speeds = rng.uniform(0.5, 1.0, person_count)
    velocities = np.zeros(person_count, complex)
    headings = np.angle(1j * targets)
    position_history = np.empty((person_count, frame_count), complex)
    heading_history = np.empty((person_count, frame_count))
    for frame_index in range(frame_count):
        has_arrived = np.abs(targets - positions) < 0.35
        targets = np.where(has_arrived, -targets * np.exp(1j * rng.uniform(-0.9, 0.9, person_count)), targets)
        offsets = positions[:, None] - positions
        distances = np.abs(offsets)
        directions = offsets / np.maximum(distances, 1e-9)
        # The repulsion is rotated so that two people who meet head-on pass each other.
        repulsion = (1 + 1j) * (directions * np.maximum(_AVOIDANCE_RANGE_M - distances, 0)).sum(axis=1)
        desired_velocities = speeds * np.exp(1j * np.angle(targets - positions)) + 1.2 * repulsion
        velocities += (desired_velocities - velocities) * interval_s / _VELOCITY_TIME_CONSTANT_S
        overlap_correction = (directions * np.maximum(_MIN_SEPARATION_M - distances, 0)).sum(axis=1) / 2
        positions = positions + velocities * interval_s + overlap_correction
        heading_errors = np.angle(1j * velocities * np.exp(-1j * headings))
        headings = headings + np.clip(5 * heading_errors, -_MAX_TURN_RATE, _MAX_TURN_RATE) * interval_s
        position_history[:, frame_index] = positions
        heading_history[:, frame_index] = headings
    return [
        Trajectory(np.c_[path.real, path.imag] + AREA_CENTRE, path_headings)
        for path, path_headings in zip(position_history, heading_history)
    ]
