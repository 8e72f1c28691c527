"""The time that each optional output adds to a frame, and the time of fusion, on small and large inputs."""

from __future__ import annotations

import tempfile
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from ..body.person import Person
from ..camera.frame import Frame
from ..core.interrupts import raise_if_interrupted
from ..estimator import PoseEstimator
from ..fusion.pose_fusion import PoseFusion
from ..io.recording import estimate_all
from ..io.stamped_frame import OPTICAL_FRAME
from ..io.writers import RESULT_FORMATS, open_writer
from ..messages.outputs import OUTPUT_TYPES, OutputSerializer
from ..messages.result import CameraView, FrameResult
from .scenes import make_crowd_scene
from .timing import Step, time_interleaved
from .workload import FRAME_RATE_HZ, Row, Workload

#: For each column, the number of people, the width and the height.
INPUT_SIZES = {"small_ms": (1, 320, 240), "large_ms": (8, 1280, 720)}
FUSION_SIZES = ((2, 1), (2, 8), (8, 1), (8, 8), (32, 8))  #: cameras and people
MASK_MARGIN_M = 0.1
_OPTICAL_TO_WORLD = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 1.2], [0, 0, 0, 1]])

#: Computes one output from the estimator, its last frame and the people in it.
Output = Callable[[PoseEstimator, Frame, list[Person]], object]


def _read_attributes(*names: str) -> Output:
    return lambda estimator, frame, people: [getattr(person, name) for person in people for name in names]


def _make_message_output(name: str) -> Output:
    serializer = OutputSerializer()

    def serialize_message(estimator: PoseEstimator, frame: Frame, people: list[Person]) -> bytes | None:
        view = CameraView(frame, OPTICAL_FRAME, estimator.compute_instance_mask)
        return serializer.serialize(name, FrameResult(0, OPTICAL_FRAME, people, estimator.floor_plane, view))

    return serialize_message


OUTPUTS: dict[str, Output] = {
    "instance mask": lambda estimator, frame, people: estimator.compute_instance_mask(),
    "instance mask with a margin": lambda estimator, frame, people: estimator.compute_instance_mask(MASK_MARGIN_M),
    "surface points": _read_attributes("surface_points"),
    "rotations": _read_attributes("rotations"),
    "joint angles": _read_attributes("joint_angles"),
    "joint velocities": _read_attributes("joint_velocities"),
    "height, posture and gestures": _read_attributes("height", "posture", "gestures"),
    "pointing": _read_attributes("pointing_ray", "pointing_target"),
    "bounding box and floor pose": _read_attributes("bounding_box", "floor_pose"),
}


def measure_outputs(workload: Workload) -> list[Row]:
    workloads = _make_sized_workloads(workload)
    estimate_timings = time_interleaved(
        {column: sized.make_step() for column, sized in workloads.items()}, workload.frame_count
    )
    rows = [{"case": "the estimator itself", **{column: timing.mean_ms for column, timing in estimate_timings.items()}}]
    for name, output in OUTPUTS.items():
        rows.append({"case": name, **{column: _time_output(sized, output) for column, sized in workloads.items()}})
    return rows


def measure_topics(workload: Workload) -> list[Row]:
    workloads = _make_sized_workloads(workload)
    return [
        {
            "case": name,
            **{column: _time_output(sized, _make_message_output(name)) for column, sized in workloads.items()},
        }
        for name in OUTPUT_TYPES
    ]


def measure_exports(workload: Workload) -> list[Row]:
    workloads = _make_sized_workloads(workload)
    rows = []
    for suffix in _list_export_suffixes():
        _time_export(workloads["small_ms"]._replace(frame_count=min(workload.frame_count, 10)), suffix)  # loads it
        rows.append({"case": suffix, **{column: _time_export(sized, suffix) for column, sized in workloads.items()}})
    return rows


def measure_fusion(workload: Workload) -> list[Row]:
    steps = {
        f"{camera_count} cameras, room with {person_count}": _make_fusion_step(workload, camera_count, person_count)
        for camera_count, person_count in FUSION_SIZES
    }
    timings = time_interleaved(steps, workload.frame_count)
    return [
        {"case": name, "people": timing.mean_people, "ms": timing.mean_ms, "update_ms": timing.mean_ms / camera_count}
        for (name, timing), (camera_count, _) in zip(timings.items(), FUSION_SIZES)
    ]


def run_every_output(workload: Workload) -> None:
    """Compute each output, message and export, and fuse two cameras, so that their kernels are compiled."""
    for output in (*OUTPUTS.values(), *map(_make_message_output, OUTPUT_TYPES)):
        _time_output(workload, output)
    for suffix in _list_export_suffixes():
        _time_export(workload, suffix)
    fusion_step = _make_fusion_step(workload, camera_count=2, person_count=1)
    for index in range(workload.frame_count):
        fusion_step(index)


def _list_export_suffixes() -> list[str]:
    return [suffix for suffix in RESULT_FORMATS if suffix != ".rrd" or find_spec("rerun")]


def _make_sized_workloads(workload: Workload) -> dict[str, Workload]:
    return {
        column: workload._replace(scene=make_crowd_scene(person_count).resize(width, height))
        for column, (person_count, width, height) in INPUT_SIZES.items()
    }


def _time_output(workload: Workload, output: Output) -> float:
    """Return the median milliseconds a frame. Each output has its own estimator, since results cache shared work."""
    estimator = PoseEstimator(**workload.settings)
    durations_s = []
    for stamped in workload.iterate_frames():
        people = estimator.estimate(stamped.frame, stamped.stamp_ns / 1e9)
        start_time_s = time.process_time()
        output(estimator, stamped.frame, people)
        durations_s.append(time.process_time() - start_time_s)
        raise_if_interrupted()
    return 1e3 * float(np.median(durations_s))


def _time_export(workload: Workload, suffix: str) -> float:
    """Return the mean milliseconds a frame, including opening and closing the file."""
    results = estimate_all(PoseEstimator(**workload.settings), workload.iterate_frames())
    estimation_time_s = 0.0
    with tempfile.TemporaryDirectory() as directory:
        start_time_s = time.process_time()
        with open_writer(Path(directory, f"out{suffix}")) as write_result:
            for _ in range(workload.frame_count):  # a result's mask is valid only until the next frame
                estimation_start_s = time.process_time()
                result = next(results)
                estimation_time_s += time.process_time() - estimation_start_s
                write_result(result)
        return 1e3 * (time.process_time() - start_time_s - estimation_time_s) / workload.frame_count


def _make_fusion_step(workload: Workload, camera_count: int, person_count: int) -> Step:
    """One step is one update from every camera. All cameras share one view, so that everyone is seen by all."""
    frames = workload._replace(scene=make_crowd_scene(person_count)).iterate_frames()
    results = list(estimate_all(PoseEstimator(**workload.settings), frames))
    fusion = PoseFusion()

    def run_step(index: int) -> int:
        nonlocal fusion
        if index == 0:
            fusion = PoseFusion()
        for camera in range(camera_count):
            stamp = (index + camera / camera_count) / FRAME_RATE_HZ
            people = fusion.update(f"camera_{camera}", results[index].people, stamp, _OPTICAL_TO_WORLD)
        return len(people)

    return run_step
