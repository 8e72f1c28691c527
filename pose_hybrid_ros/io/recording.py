"""Any recording as a stream of frames, and the estimator's loop over it."""

from __future__ import annotations

import heapq
import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from decimal import Decimal
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import TYPE_CHECKING

from ..body.person import Person
from ..camera.frame import Frame
from ..core.errors import InputError
from ..core.interrupts import raise_if_interrupted
from ..messages.result import CameraView, build_result
from .bag_formats import METADATA_FILE, is_bag
from .clips import Clip
from .reader_options import ReaderOptions
from .stamped_frame import Result, StampedFrame

if TYPE_CHECKING:
    from ..estimator import PoseEstimator
    from .bags import Bag

__all__ = [
    "ReaderOptions",
    "Recording",
    "Result",
    "StampedFrame",
    "estimate_all",
    "merge_cameras",
    "open_cameras",
    "open_recording",
]

logger = logging.getLogger(__name__)

BAG_SUFFIXES = (".mcap", ".db3", ".bag", ".active")
MAX_INITIAL_DECODE_FAILURES = 100  # without one usable frame; after this many the recording is refused
_BAG_OPTIONS = ("topic", "info_topic", "world_frame", "output_frame", "camera_frame")

FrameReader = Callable[[], Iterator[StampedFrame | InputError]]


class Recording:
    """An iterable of ``StampedFrame`` that can be read repeatedly. Unusable frames are skipped, with one warning."""

    def __init__(self, path: Path, count: int, read_frames: FrameReader) -> None:
        self.path = path
        self.count = count  #: the number of frames, with the unusable ones
        self._read_frames = read_frames

    def __iter__(self) -> Iterator[StampedFrame]:
        used_count = 0
        skipped_count = 0
        first_error = None
        for frame_or_error in self._read_frames():
            raise_if_interrupted()
            if isinstance(frame_or_error, InputError):
                skipped_count += 1
                first_error = first_error or frame_or_error
                if not used_count and skipped_count >= MAX_INITIAL_DECODE_FAILURES:
                    break
            else:
                used_count += 1
                yield frame_or_error
        if not used_count:
            raise first_error or InputError(f"{self.path} has no frames")
        if skipped_count:
            total_count = used_count + skipped_count
            logger.warning("%d of %d frames could not be used; the first: %s", skipped_count, total_count, first_error)


def open_recording(path: str | Path, options: ReaderOptions | None = None) -> Recording:
    """Open a bag, a clip or a directory of PNG files. Only the libraries of that format are loaded."""
    path = _resolve_path(path)
    options = options or ReaderOptions()
    if is_bag(path):
        return _open_bag_camera(_open_bag(path), options)[1]
    is_png_directory = path.is_dir() and any(file.suffix.lower() == ".png" for file in path.iterdir())
    if not is_png_directory and not (path.is_file() and path.suffix.lower() == ".npz"):
        raise InputError(
            f"{path} is not a rosbag2 (directory, .mcap or .db3), a ROS 1 .bag, a clip (.npz) "
            "or a directory of 16-bit PNG files"
        )
    for option in _list_given_options(options, _BAG_OPTIONS):
        raise InputError(f"{option} is for bags, and {path} is not one")
    if is_png_directory:
        from .png_directory import PngRecording

        images = PngRecording(path, options)
        if images.has_stamps:
            _warn_of_unused_options(options, ["fps"], f"the file names in {path} hold times")
        return Recording(path, images.frame_count, images.read_frames)
    clip = Clip(path, options.K)
    _warn_of_unused_options(options, ["fps", "rectified"], f"{path} is a clip")
    return Recording(path, len(clip), partial(_read_clip_frames, clip, options))


def open_cameras(path: str | Path, options: ReaderOptions, topics: Sequence[str] = ()) -> dict[str, Recording]:
    """Open the cameras of a bag that ``topics`` names, or all of them. The keys are their depth topics."""
    path = _resolve_path(path)
    if not is_bag(path):
        raise InputError(f"{path} is not a bag, and only a bag can hold several cameras")
    for option in _list_given_options(options, ("info_topic", "intrinsics", "camera_frame")):
        raise InputError(f"{option} describes one camera, and cannot be used with several")
    from .bag_topics import list_camera_topics

    bag = _open_bag(path)
    topics = topics or list_camera_topics(bag)
    cameras = dict(_open_bag_camera(bag, replace(options, topic=topic)) for topic in topics)
    if len(cameras) < len(topics):
        raise InputError(f"--topic names the same topic twice: {', '.join(topics)}")
    return cameras


def merge_cameras(cameras: Mapping[str, Recording]) -> Iterator[tuple[str, StampedFrame]]:
    """Yield every camera's frames in the order of their stamps, each with its key in ``cameras``."""
    streams = [zip(repeat(name), recording) for name, recording in cameras.items()]
    return heapq.merge(*streams, key=lambda entry: entry[1].stamp_ns)


def estimate_all(
    estimator: PoseEstimator, frames: Iterable[StampedFrame], needs_world_pose: bool = False
) -> Iterator[Result]:
    """Run the estimator on every frame. A frame without a pose in its output frame gives no result.

    With ``needs_world_pose``, frames before the first ``camera_pose`` give none either: `exclude` is in the world.
    """
    frame_id = None
    for stamped_frame in frames:
        if needs_world_pose and stamped_frame.camera_pose is None:
            continue
        needs_world_pose = False
        if frame_id not in (None, stamped_frame.frame_id):  # another camera
            estimator.reset()
        frame_id = stamped_frame.frame_id
        people = estimator.estimate(stamped_frame.frame, stamped_frame.stamp_ns / 1e9, stamped_frame.camera_pose)
        if not stamped_frame.output_frame_id:
            yield Result(stamped_frame, people, frame_id, estimator, estimator.floor_plane)
        elif stamped_frame.output_pose is not None:
            yield _build_output_frame_result(stamped_frame, people, estimator)


def _build_output_frame_result(stamped_frame: StampedFrame, people: list[Person], estimator: PoseEstimator) -> Result:
    view = CameraView(stamped_frame.frame, stamped_frame.frame_id, estimator.compute_instance_mask)
    moved = build_result(
        stamped_frame.stamp_ns,
        stamped_frame.frame_id,
        people,
        estimator.floor_plane,
        view,
        stamped_frame.output_frame_id,
        stamped_frame.output_pose,
    )
    return Result(stamped_frame, list(moved.people), moved.frame_id, estimator, moved.floor_plane)


def _resolve_path(path: str | Path) -> Path:
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path} does not exist")
    return path.parent if path.name == METADATA_FILE else path


def _open_bag(path: Path) -> Bag:
    from .bags import Bag

    return Bag(path)


def _open_bag_camera(bag: Bag, options: ReaderOptions) -> tuple[str, Recording]:
    from .bag_recording import BagRecording

    camera = BagRecording(bag, options)
    _warn_of_unused_options(options, ["fps"], f"{bag.path} is a bag")
    if camera.is_cloud:
        _warn_of_unused_options(options, ["info_topic", "intrinsics", "rectified"], f"{camera.topic} is a cloud")
    else:
        _warn_of_unused_options(options, ["camera_frame"], f"{camera.topic} is an image")
        if options.intrinsics:
            _warn_of_unused_options(options, ["info_topic", "rectified"], "--intrinsics replaces the calibration")
    return camera.topic, Recording(bag.path, camera.frame_count, camera.read_frames)


def _list_given_options(options: ReaderOptions, names: Collection[str]) -> list[str]:
    """Return the command-line spelling of those of ``names`` that differ from their defaults."""
    given = [field.name for field in fields(options) if getattr(options, field.name) != field.default]
    return [f"--{name.replace('_', '-')}" for name in given if name in names]


def _warn_of_unused_options(options: ReaderOptions, names: Collection[str], reason: str) -> None:
    for option in _list_given_options(options, names):
        logger.warning("%s has no effect: %s", option, reason)


def _read_clip_frames(clip: Clip, options: ReaderOptions) -> Iterator[StampedFrame | InputError]:
    for depth, stamp_s in zip(clip.depths(), clip.stamps.tolist(), strict=True):
        # Through its decimal digits, so that 1700000000.1 does not become 1700000000.099999905.
        stamp_ns = round(Decimal(repr(stamp_s)) * 10**9)
        yield StampedFrame(Frame.from_depth(depth, clip.K, options.depth_scale or None), stamp_ns)
