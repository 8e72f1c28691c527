"""The tables of synthetic scenes, with the bodies and motions that training never uses."""

from functools import cache
from typing import NamedTuple

import numpy as np

from pose_hybrid_ros.labels.skeletons import Skeletons
from pose_hybrid_ros.synthesis.assets import CameraConfig, SynthesisAssets
from pose_hybrid_ros.synthesis.postures import POSTURE_FRACTIONS
from pose_hybrid_ros.synthesis.scene import camera_pose
from pose_hybrid_ros.synthesis.scene_sampler import SceneConstraints, render_random_frame, sample_camera
from pose_hybrid_ros.synthesis.sensor import SENSOR_FRACTIONS, sample_sensor
from pose_hybrid_ros.synthesis.sequences import FRAME_RATE_HZ, Walk, render_sequence

from .jobs import Job, Sample, build_summary_table, measure_rows

STILL_COUNT = 500
CLIP_COUNT = 20
CLIP_FRAME_COUNT = 90
FOCAL_LENGTH = 250
PAN_STEP_DEG = 2
PAN_LIMIT_DEG = 12
_STILLS_STREAM, _SEQUENCES_STREAM = 2, 3  # of the assets' random generator


class Stills(NamedTuple):
    constraints: SceneConstraints
    camera_height_m: float = 1.2
    pitch_deg: float = 8.0


class Sequence(NamedTuple):
    walks: tuple[Walk, ...]
    camera_height_m: float = 1.2
    pitch_deg: float = 6.0
    is_panning: bool = False  #: if so, the estimator is given the camera's pose


def _make_pair(shift_m=0.0):
    return (
        Walk((-0.5, 2.8 - shift_m), (-0.4, 3.0 - shift_m)),
        Walk((0.6, 3.4 - shift_m), (0.5, 3.1 - shift_m), (-30, 10)),
    )


STILL_TABLES = {
    "posture": {
        **{posture.replace("_", " "): Stills(SceneConstraints(1, posture)) for posture in POSTURE_FRACTIONS},
        "lying, seen from 45° above": Stills(SceneConstraints(1, "lying", distance=3.2), 2.5, 45.0),
    },
    "facing, standing": {f"{yaw}°": Stills(SceneConstraints(1, "standing", yaw)) for yaw in (0, 45, 90, 135, 180)},
    "distance, standing": {
        f"{distance} m": Stills(SceneConstraints(1, "standing", distance=distance), 1.4, 5.0)
        for distance in (1, 2, 3, 4, 5, 5.8)
    },
    "camera, moving": {
        "level, 1.2 m up": Stills(SceneConstraints(1, "moving", distance=2.5)),
        "45° down, 3.1 m up": Stills(SceneConstraints(1, "moving", distance=2.5), 3.1, 45.0),
        "overhead, 3.5 m up": Stills(SceneConstraints(1, "moving", distance=2.2), 3.5, 90.0),
        "20° up, 0.3 m up": Stills(SceneConstraints(1, "moving", distance=2.5), 0.3, -20.0),
    },
    "everything": {"any room, any camera": Stills(SceneConstraints(clutter_probability=0.3), np.nan, np.nan)},
}
SEQUENCES = {
    "two people": Sequence(_make_pair()),
    "panning at 60°/s, with the camera's pose": Sequence(_make_pair(), is_panning=True),
    "45° down, 3.1 m up": Sequence(_make_pair(1.0), 3.1, 45),
    "90° down, 3.8 m up": Sequence(_make_pair(3.1), 3.8, 90),
    "two people who cross": Sequence((Walk((-1, 2.6), (1, 2.6), (90, 90)), Walk((1, 3.3), (-1, 3.3), (-90, -90)))),
    "one who turns round": Sequence((Walk((0, 2.8), (0.1, 2.8), (0, 360)),)),
    "one who falls after 0.5 s, 25° down, 1.8 m up": Sequence((Walk((0, 3), (0, 3), (70, 70), 0.5),), 1.8, 25),
    "one who lies there from the start": Sequence((Walk((0, 3), (0, 3), (70, 70), -1),), 1.8, 25),
}


def build_still_tables(options):
    jobs = {
        (title, name): [Job(render_stills, (options.studio_directory, stills, options.scale(STILL_COUNT)))]
        for title, rows in STILL_TABLES.items()
        for name, stills in rows.items()
    }
    metrics = measure_rows(jobs, options)
    return [
        build_summary_table(title, {name: metrics[title, name] for name in rows})
        for title, rows in STILL_TABLES.items()
    ]


def build_sequence_tables(options):
    seeds = range(options.scale(CLIP_COUNT))
    jobs = {
        name: [Job(render_clip, (options.studio_directory, sequence, seed)) for seed in seeds]
        for name, sequence in SEQUENCES.items()
    }
    return [build_summary_table("tracked for 3 s", measure_rows(jobs, options))]


def render_stills(studio_directory, stills, count):
    assets = load_test_assets(studio_directory)
    rng = assets.rng(_STILLS_STREAM)
    camera_config = CameraConfig(above_floor=stills.camera_height_m, pitch=stills.pitch_deg)
    for index in range(count):
        yield _make_sample(render_random_frame(assets, rng, stills.constraints, camera_config), stamp=float(index))


def render_clip(studio_directory, sequence, seed):
    assets = load_test_assets(studio_directory)
    rng = assets.rng(_SEQUENCES_STREAM, seed)
    pans_deg = np.zeros(CLIP_FRAME_COUNT)
    if sequence.is_panning:  # a triangle wave
        phases_deg = (PAN_STEP_DEG * np.arange(CLIP_FRAME_COUNT) + PAN_LIMIT_DEG) % (4 * PAN_LIMIT_DEG)
        pans_deg = np.abs(phases_deg - 2 * PAN_LIMIT_DEG) - PAN_LIMIT_DEG
    camera = sample_camera(CameraConfig(fx=FOCAL_LENGTH, fy=FOCAL_LENGTH), rng)
    poses = [camera_pose(sequence.camera_height_m, sequence.pitch_deg, pan=pan_deg) for pan_deg in pans_deg]
    sensor = sample_sensor(rng.choice(list(SENSOR_FRACTIONS)), FOCAL_LENGTH, rng)
    frames = render_sequence(assets, sequence.walks, [camera._replace(pose=pose) for pose in poses], sensor, rng)
    for index, (frame, pose) in enumerate(zip(frames, poses)):
        yield _make_sample(frame, index / FRAME_RATE_HZ, pose if sequence.is_panning else None)


@cache
def load_test_assets(studio_directory):
    return SynthesisAssets.load(studio_directory, testing=True)


def _make_sample(frame, stamp, pose=None):
    labels = Skeletons.from_columns(range(len(frame.joints)), frame.joints, required=frame.required)
    return Sample(frame.depth, frame.K, stamp, labels, pose)
