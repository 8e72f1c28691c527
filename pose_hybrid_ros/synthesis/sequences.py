"""Frame sequences of people who walk and gesture in a furnished room."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation, Slerp

from . import rig
from .accessories import add_outfit
from .assets import CameraConfig, SynthesisAssets
from .posed_bodies import pose_body
from .postures import rest_on_floor
from .rooms import furnish_room
from .scene import Camera, LabelledFrame, Scene, make_transform
from .scene_sampler import sample_camera
from .sensor import SENSOR_FRACTIONS, Sensor, sample_sensor

FRAME_RATE_HZ = 30.0
_GESTURE_INTERVAL_S = 0.9  # between two key poses of the arms
_STRIDE_LENGTH_M = 1.3  # of two steps
_FALL_DURATION_S = 0.8
_CLIP_DURATION_S = 3
_MAX_LANE_DISTANCE_M = 2.4  # from the camera to the nearest person of a random clip


class Trajectory(NamedTuple):
    """A person's motion on the floor over N frames."""

    positions: np.ndarray  #: (N, 2) metres
    headings: np.ndarray  #: (N,) radians; 0 faces -y, and pi/2 faces +x
    fall_time_s: float = math.inf  #: the person falls at this time, and then lies still


class Walk(NamedTuple):
    """A straight path on the floor, in metres: x to the camera's right, and y away from it."""

    start: tuple[float, float]
    end: tuple[float, float]
    headings: tuple[float, float] = (0.0, 0.0)  #: degrees at the start and the end; 0 faces -y, and 90 faces +x
    fall_time_s: float = math.inf

    def to_trajectory(self, frame_count: int) -> Trajectory:
        headings = np.radians(np.linspace(self.headings[0], self.headings[1], frame_count))
        return Trajectory(np.linspace(self.start, self.end, frame_count), headings, self.fall_time_s)


def animate_scene(
    assets: SynthesisAssets, trajectories: Sequence[Trajectory], cameras: Sequence[Camera], rng: Generator
) -> Iterator[Scene]:
    """Yield one scene for each frame of ``trajectories``, updated in place. The room encloses all ``cameras``."""
    frame_count = len(trajectories[0].positions)
    times = np.arange(frame_count) / FRAME_RATE_HZ
    occupied = [trajectory.positions[::-5] for trajectory in trajectories]
    occupied += [camera.pose[None, :2, 3] for camera in cameras[1:]]
    fall_area = 0.4 * (np.indices((5, 5)).reshape(2, -1).T - 2)
    occupied += [positions[-1] + fall_area for positions, _, fall_time_s in trajectories if fall_time_s < math.inf]
    scene = Scene()
    furnish_room(scene, assets, cameras[0], np.concatenate(occupied), rng)
    body_indices = rng.choice(assets.body_indices, len(trajectories))
    outfit_seeds = rng.integers(2**31, size=len(trajectories))
    motions = [_make_motion(assets, trajectory, times, rng) for trajectory in trajectories]
    for frame_index, time in enumerate(times):
        scene.people = []
        for trajectory, motion, body_index, outfit_seed in zip(trajectories, motions, body_indices, outfit_seeds):
            posture = "lying" if time >= trajectory.fall_time_s + _FALL_DURATION_S else "standing"
            person = pose_body(assets.bodies, assets.face_regions, body_index, motion[frame_index], posture)
            add_outfit(person, np.random.default_rng(outfit_seed))
            transform = make_transform((*trajectory.positions[frame_index], 0), trajectory.headings[frame_index])
            scene.people.append((person, transform))
        yield scene


def render_sequence(
    assets: SynthesisAssets, walks: Sequence[Walk], cameras: Sequence[Camera], sensor: Sensor, rng: Generator
) -> Iterator[LabelledFrame]:
    """Render one frame for each of ``cameras``, which are the successive poses of one camera above the origin."""
    trajectories = [walk.to_trajectory(len(cameras)) for walk in walks]
    for camera, scene in zip(cameras, animate_scene(assets, trajectories, cameras[:1], rng)):
        yield scene.render_frame(camera, sensor, rng)


def render_random_sequence(assets: SynthesisAssets, rng: Generator) -> Iterator[LabelledFrame]:
    """Render 3 s of one to three people. A camera whose mount ``assets`` does not fix is at chest height."""
    config = np.where(np.isnan(assets.camera_config), CameraConfig(above_floor=1.3, pitch=8), assets.camera_config)
    camera = sample_camera(CameraConfig._make(config), rng)
    sensor = sample_sensor(rng.choice(list(SENSOR_FRACTIONS)), camera.K[0, 0], rng)
    # The distance at which the optical axis is at waist height.
    distance = (camera.pose[2, 3] - 1) / np.tan(max(np.arcsin(-camera.pose[2, 2]), 1e-3))
    if not 0 <= distance < _MAX_LANE_DISTANCE_M:
        distance = _MAX_LANE_DISTANCE_M
    walks = _sample_walks(int(rng.integers(1, 4)), distance, rng)
    return render_sequence(assets, walks, [camera] * round(_CLIP_DURATION_S * FRAME_RATE_HZ), sensor, rng)


def _sample_walks(count: int, min_distance: float, rng: Generator) -> list[Walk]:
    """Sample walks in lanes across the view, in alternating directions so that people cross."""
    walks = []
    for lane in range(count):
        distance = min_distance + 0.8 * lane + rng.uniform(0, 0.2)
        direction = (-1) ** lane
        end_x = direction * rng.uniform(0.2, 0.35) * max(distance, 2)
        headings = (direction * rng.uniform(0, 90), direction * rng.uniform(0, 120))
        walks.append(Walk((-end_x, distance), (end_x, distance), headings))
    return walks


def _make_motion(assets: SynthesisAssets, trajectory: Trajectory, times: np.ndarray, rng: Generator) -> np.ndarray:
    """Return (N, 21, 3, 3) poses with a gait that follows ``trajectory``, and arms that move between gestures."""
    standing_poses = assets.postures["standing"]
    # A gait added to crossed legs or a wide stance is not a walk.
    is_straight = standing_poses[:, [rig.THIGH, rig.THIGH + rig.RIGHT], 2, 2].min(axis=1) > math.cos(math.radians(10))
    poses = np.repeat(standing_poses[[rng.choice(np.flatnonzero(is_straight))]], len(times), axis=0)
    key_times = np.arange(-rng.random(), times[-1] + 2 * _GESTURE_INTERVAL_S, _GESTURE_INTERVAL_S)
    gestures = assets.gestures["free"]
    key_gestures = gestures[rng.integers(len(gestures), size=len(key_times))]
    step_lengths = np.linalg.norm(np.diff(trajectory.positions, axis=0), axis=1)
    speeds = FRAME_RATE_HZ * np.r_[step_lengths, step_lengths[-1:].sum()]
    phases = 2 * np.pi * np.r_[0, np.cumsum(step_lengths)] / _STRIDE_LENGTH_M
    amplitudes = np.sqrt(np.minimum(speeds, 1.0))
    for side, offset in enumerate((0, rig.RIGHT)):
        for segment in range(4):
            arm = Slerp(key_times, Rotation.from_matrix(key_gestures[:, side, segment]))(times).as_matrix()
            poses[:, rig.COLLAR + offset + segment] = poses[:, rig.CHEST] @ arm
        hip_angles = -24 * np.sin(phases + side * np.pi)
        knee_angles = 45 * np.maximum(np.cos(phases + side * np.pi), 0)
        leg_angles = {rig.THIGH: hip_angles, rig.SHIN: hip_angles + knee_angles, rig.FOOT: knee_angles / 3}
        for segment, angles in leg_angles.items():
            poses[:, segment + offset] = rig.make_rotation("x", amplitudes * angles) @ poses[:, segment + offset]
    if trajectory.fall_time_s < math.inf:
        _apply_fall(assets, poses, ((times - trajectory.fall_time_s) / _FALL_DURATION_S).clip(0, 1), rng)
    return poses


def _apply_fall(assets: SynthesisAssets, poses: np.ndarray, progress: np.ndarray, rng: Generator) -> None:
    """Interpolate ``poses`` in place to a lying pose, with constant acceleration as ``progress`` goes from 0 to 1."""
    lying_poses = assets.postures["lying"]
    lying_pose = lying_poses[rng.integers(len(lying_poses))].copy()
    rest_on_floor(lying_pose, rng)
    for pose, fraction in zip(poses, progress**2):
        rotation_vectors = Rotation.from_matrix(lying_pose @ pose.transpose(0, 2, 1)).as_rotvec()
        pose[:] = Rotation.from_rotvec(fraction * rotation_vectors).as_matrix() @ pose
