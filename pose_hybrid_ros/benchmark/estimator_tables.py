"""The Python call: beside MediaPipe, and by stage, resolution, number of people, method and input format."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from io import BytesIO
from typing import Any

import numpy as np
from PIL import Image

from ..core.settings import METHODS
from ..messages.classes import get_bag_class
from ..messages.decode import Decoder
from ..messages.encode import (
    build_cloud_message,
    build_header,
    build_image_message,
    build_info_message,
    unproject_depth,
)
from ..messages.rvl import encode_rvl
from .mediapipe_baseline import make_mediapipe_step
from .scenes import Scene, make_crowd_scene, reflect_index
from .stage_profiler import profile_stages
from .timing import Step, time_interleaved
from .workload import Row, Workload

RESOLUTIONS = ((320, 240), (640, 480), (848, 480), (1280, 720))
CROWD_SIZES = (0, 1, 2, 5, 8)
MAX_MESSAGE_FRAMES = 12  # that are held as messages; a cloud takes 5 MB
_COMPRESSED_DEPTH_HEADER = bytes(12)
_DISTORTION = [0.09, -0.27, 0.0, 0.0, 0.09]


def measure_tracking(workload: Workload) -> list[Row]:
    steps = {"recording": workload.make_step()}
    for count in CROWD_SIZES:
        steps[f"room with {count}"] = workload.make_step(make_crowd_scene(count).resize(640, 480))
    return _time_cases(workload, steps, make_mediapipe_step(track=True))


def measure_stills(workload: Workload) -> list[Row]:
    return _time_cases(workload, {"recording": workload.make_step(track=False)}, make_mediapipe_step(track=False))


def measure_stages(workload: Workload) -> list[Row]:
    steps = {"tracking_ms": workload.make_step(), "stills_ms": workload.make_step(track=False)}
    rows: dict[str, Row] = {}
    for column, timing in time_interleaved(steps, workload.frame_count).items():
        for stage, fraction in profile_stages(steps[column], workload.frame_count).items():
            row = rows.setdefault(stage, {"stage": stage, **dict.fromkeys(steps, 0.0)})
            row[column] = fraction * timing.mean_ms
    return list(rows.values())


def measure_resolutions(workload: Workload) -> list[Row]:
    scenes = {f"{width}x{height}": workload.scene.resize(width, height) for width, height in RESOLUTIONS}
    return _time_cases(workload, {name: workload.make_step(scene) for name, scene in scenes.items()})


def measure_methods(workload: Workload) -> list[Row]:
    return _time_cases(workload, {method: workload.make_step(method=method, model="") for method in METHODS})


def measure_degenerate_frames(workload: Workload) -> list[Row]:
    rng = np.random.default_rng(0)
    height, width = workload.scene.depth[0].shape

    def make_noise_step(low_mm: int, high_mm: int, block_size: int = 1) -> Step:
        blocks = rng.integers(low_mm, high_mm, (8, height // block_size, width // block_size), np.uint16)
        depth = blocks.repeat(block_size, axis=1).repeat(block_size, axis=2)
        return workload.make_step(Scene(list(depth), workload.scene.K))

    steps = {
        "no readings": make_noise_step(0, 1),
        "wall at 20 cm": make_noise_step(199, 202),
        "noise, 0.5 to 6 m": make_noise_step(500, 6000),
        "noise, 2 to 2.4 m": make_noise_step(2000, 2400),
        "random 32-pixel blocks": make_noise_step(1000, 4000, 32),
    }
    return _time_cases(workload, steps)


def measure_messages(workload: Workload) -> list[Row]:
    return _time_cases(workload, make_message_steps(workload))


def make_message_steps(workload: Workload) -> dict[str, Step]:
    """Return for each message format a step that decodes and estimates."""
    start = max(len(workload.scene.depth) - MAX_MESSAGE_FRAMES, 0) // 2
    depths = workload.scene.depth[start:][: min(MAX_MESSAGE_FRAMES, workload.frame_count)]
    K = workload.scene.K
    header = build_header(get_bag_class, 0, "")

    def make_step(encode: Callable[[np.ndarray], Any], **calibration: Any) -> Step:
        messages = [encode(depth) for depth in depths]
        decoder = Decoder()
        decoder.set_info(build_info_message(get_bag_class, header, K, depths[0].shape, **calibration))
        decoder.decode(messages[0])
        return workload.make_frame_step(lambda index: decoder.decode(messages[reflect_index(index, len(messages))]))

    def encode_image(depth: np.ndarray) -> Any:
        return build_image_message(get_bag_class, header, depth)

    def encode_cloud(points: np.ndarray) -> Any:
        return build_cloud_message(get_bag_class, header, points)

    return {
        "16UC1": make_step(encode_image),
        "32FC1": make_step(lambda depth: encode_image(depth / np.float32(1000))),
        "distorted 16UC1": make_step(encode_image, d=_DISTORTION),
        "compressedDepth RVL": make_step(lambda depth: _build_compressed_message("rvl", encode_rvl(depth))),
        "compressedDepth PNG": make_step(lambda depth: _build_compressed_message("png", _encode_png(depth))),
        "organised cloud": make_step(lambda depth: encode_cloud(unproject_depth(depth, K))),
        "unorganised cloud": make_step(lambda depth: encode_cloud(unproject_depth(depth, K)[depth > 0])),
    }


def _build_compressed_message(codec: str, payload: bytes) -> Any:
    data = np.frombuffer(_COMPRESSED_DEPTH_HEADER + payload, np.uint8)
    return get_bag_class("sensor_msgs/msg/CompressedImage")(format=f"16UC1; compressedDepth {codec}", data=data)


def _encode_png(depth: np.ndarray) -> bytes:
    file = BytesIO()
    Image.fromarray(depth).save(file, "PNG")
    return file.getvalue()


def _time_cases(workload: Workload, steps: Mapping[str, Step], mediapipe_step: Step | None = None) -> list[Row]:
    if mediapipe_step:
        steps = {**steps, "MediaPipe": mediapipe_step}
    timings = time_interleaved(steps, workload.frame_count)
    rows = []
    for name, timing in timings.items():
        row = {"case": name, "people": timing.mean_people, "ms": timing.mean_ms, "worst_ms": timing.worst_ms}
        if mediapipe_step:
            row["times_faster"] = timings["MediaPipe"].mean_ms / timing.mean_ms
        rows.append(row)
    return rows
