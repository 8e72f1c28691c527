"""Find the poses of several cameras from a bag of someone walking about.

BAG holds the depth of two or more static cameras. Walk for about 20 s through
the areas where their views overlap. The result is the rig_file of
multi_camera.launch.py, and the --calibration of `process`.
"""

from __future__ import annotations

import argparse
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import InputError
from .options import (
    add_estimator_options,
    add_force_option,
    add_reader_options,
    build_reader_options,
    get_estimator_settings,
)

if TYPE_CHECKING:
    from ..fusion.rig import Rig
    from ..io.recording import Recording

# These describe one camera, or need the poses that are to be found.
_UNUSED_SOURCE_OPTIONS = ("topic", "info_topic", "intrinsics", "camera_frame", "world_frame", "output_frame", "fps")
_UNUSED_SETTINGS = ("up", "exclude", "track")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", type=Path, metavar="BAG", help="The recording.")
    parser.add_argument(
        "-o", "--output", type=Path, default=Path("rig.calibrated.yaml"), metavar="OUT",
        help="The YAML file to write. Default: %(default)s.",
    )  # fmt: skip
    parser.add_argument(
        "--topic", action="append", default=[], metavar="NAME",
        help="A camera's depth topic; repeat it. The world's origin is below the first. Default: every camera.",
    )  # fmt: skip
    parser.add_argument(
        "--rig-file", type=Path, metavar="FILE", help="Take the cameras' names and launch settings from this file."
    )
    add_force_option(parser)
    add_reader_options(parser, without=_UNUSED_SOURCE_OPTIONS)
    add_estimator_options(parser, without=_UNUSED_SETTINGS)


def run(args: argparse.Namespace) -> None:
    from ..fusion.rig import format_rig, read_rig
    from ..io.atomic import atomic_output
    from ..io.output_kinds import CALIBRATION_YAML, sign_yaml
    from ..io.recording import open_cameras

    settings = get_estimator_settings(args)
    recordings = open_cameras(args.input, build_reader_options(args), args.topic)
    if len(recordings) < 2:
        raise InputError(f"calibration needs at least 2 cameras, but found only {', '.join(recordings)}")
    if args.rig_file is None:
        rig, recordings = _create_rig(recordings)
    else:
        rig = read_rig(args.rig_file)
        recordings = _match_rig(rig, recordings)
    inputs = [args.input, *filter(None, [args.rig_file, settings.get("model")])]
    with atomic_output(args.output, inputs, kind=CALIBRATION_YAML, force=args.force) as temporary_path:
        rig = _calibrate_rig(rig, recordings, settings)
        temporary_path.write_text(sign_yaml(format_rig(rig)), "utf-8")
    for name, camera in rig.cameras.items():
        assert camera.pose is not None
        x, y, z = camera.pose[:3, 3]
        print(f"{name}: at x {x:.2f}, y {y:.2f}, z {z:.2f} m, residual {camera.residual_m:.3f} m")
    print(f"Wrote {args.output}")


def _create_rig(recordings: Mapping[str, Recording]) -> tuple[Rig, dict[str, Recording]]:
    """Return an uncalibrated rig with one camera for each topic, and the recordings by camera name."""
    from ..fusion.rig import Rig, RigCamera, derive_camera_names
    from ..io.bags import Bag
    from ..messages.topics import CLOUD

    topic_types = Bag(next(iter(recordings.values())).path).topics
    names = derive_camera_names(list(recordings))
    cameras = {
        name: RigCamera(points_topic=topic) if topic_types[topic] == CLOUD else RigCamera(depth_topic=topic)
        for name, topic in zip(names, recordings)
    }
    return Rig(cameras), dict(zip(names, recordings.values()))


def _match_rig(rig: Rig, recordings: Mapping[str, Recording]) -> dict[str, Recording]:
    """Return the recording of each of the rig's cameras, by name. A pose from an earlier world cannot be kept."""
    matched = {}
    for name in rig.cameras:
        topics = [topic for topic in recordings if rig.find_camera_name(topic) == name]
        if len(topics) != 1:
            raise InputError(
                f"camera {name} of --rig-file matches {len(topics)} of the topics {', '.join(recordings)}, "
                "expected 1: set its depth_topic in the file, or choose the topics with --topic"
            )
        matched[name] = recordings[topics[0]]
    return matched


def _calibrate_rig(rig: Rig, recordings: Mapping[str, Recording], settings: Mapping[str, object]) -> Rig:
    from tqdm import tqdm

    from ..estimator import PoseEstimator
    from ..fusion.calibration.calibrator import CameraCalibrator
    from ..io.recording import merge_cameras

    calibrator = CameraCalibrator(list(recordings))
    estimators = {name: PoseEstimator(**settings) for name in recordings}
    frame_ids = {}
    frame_count = sum(recording.count for recording in recordings.values())
    with tqdm(merge_cameras(recordings), total=frame_count, unit="frame", disable=None, leave=False) as frames:
        for name, stamped_frame in frames:
            stamp = stamped_frame.stamp_ns / 1e9
            calibrator.add_frame(name, estimators[name].estimate(stamped_frame.frame, stamp), stamp)
            frame_ids[name] = stamped_frame.frame_id
    for name, estimate in calibrator.calibrate().items():
        rig = rig.with_pose(name, frame_ids[name], estimate.pose, estimate.residual_m)
    return rig
