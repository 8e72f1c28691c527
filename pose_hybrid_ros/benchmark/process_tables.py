"""Whole processes: `pose-hybrid process` beside the Python loop, start-up, and the node."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..core.errors import InputError
from ..estimator import PoseEstimator
from ..io.mcap import McapWriter
from ..io.recording import estimate_all, open_recording
from ..io.writers import open_writer
from ..messages.classes import get_bag_class
from ..messages.encode import build_header, build_image_message, build_info_message
from .timing import Step, time_interleaved
from .workload import Row, Workload

# The lengths of bags, as multiples of the frames in a round:
MEMORY_BAG_FACTOR = 10  # 0.6 GB by default
SPEED_BAG_FACTOR = 5  # long enough that opening it is negligible
OUTPUT_FORMATS = ("csv", "mcap", "gif")

# getrusage's peak would start at that of the parent process.
_PRINT_PEAK_KB = "print(next(line.split()[1] for line in open('/proc/self/status') if line.startswith('VmHWM')))"
_RUN_COMMAND = "import sys; from pose_hybrid_ros.cli.main import main; assert not main(sys.argv[1:])"
_ESTIMATE_ONE_FRAME = (
    "import sys, numpy as np; from pose_hybrid_ros import PoseEstimator; "
    "PoseEstimator(track=False)(np.load(sys.argv[1]), np.load(sys.argv[2]))"
)


class _ProcessUsage(NamedTuple):
    wall_time_s: float
    peak_mb: float


def measure_process_speed(workload: Workload) -> list[Row]:
    frame_count = workload.frame_count * SPEED_BAG_FACTOR
    loop_step = workload.make_step()
    loop_step(0)  # loads the kernels
    estimator = PoseEstimator(**workload.settings)
    with tempfile.TemporaryDirectory() as directory:
        bag_path = _write_bag(Path(directory, "in.mcap"), workload._replace(frame_count=frame_count))

        def make_conversion_step(output_format: str) -> Step:
            def convert_bag(_: int) -> int:
                estimator.reset()
                output_path = Path(directory, f"out.{output_format}")
                with open_writer(output_path) as write_result:
                    for result in estimate_all(estimator, open_recording(bag_path)):
                        write_result(result)
                output_path.unlink()
                return 0

            return convert_bag

        steps: dict[str, Step] = {"Python loop": lambda _: sum(map(loop_step, range(frame_count)))}
        steps |= {f"bag to .{name}": make_conversion_step(name) for name in OUTPUT_FORMATS}
        timings = time_interleaved(steps, 1, warm_up=False)
    loop_ms = timings["Python loop"].mean_ms
    return [
        {"case": name, "ms": timing.mean_ms / frame_count, "share_of_loop": loop_ms / timing.mean_ms}
        for name, timing in timings.items()
    ]


def measure_process_memory(workload: Workload) -> list[Row]:
    PoseEstimator().warm_up()  # compilation would add its own memory
    rows = []
    with tempfile.TemporaryDirectory() as directory:
        for frame_count in (workload.frame_count, workload.frame_count * MEMORY_BAG_FACTOR):
            bag_path = _write_bag(Path(directory, "in.mcap"), workload._replace(frame_count=frame_count))
            row: Row = {"frames": frame_count}
            for name in OUTPUT_FORMATS:
                usage = _run_python(_RUN_COMMAND, "process", bag_path, "-o", Path(directory, f"out.{name}"))
                row[f"{name}_mb"] = usage.peak_mb
            rows.append(row)
    return rows


def measure_start_up(workload: Workload) -> list[Row]:
    rows = []
    with tempfile.TemporaryDirectory() as directory:
        depth_path = Path(directory, "depth.npy")
        intrinsics_path = Path(directory, "K.npy")
        np.save(depth_path, workload.scene.depth[len(workload.scene.depth) // 2])
        np.save(intrinsics_path, workload.scene.K)
        for case in ("first start, compiling", "later starts"):
            usage = _run_python(_ESTIMATE_ONE_FRAME, depth_path, intrinsics_path, NUMBA_CACHE_DIR=directory)
            rows.append({"case": case, "seconds": usage.wall_time_s, "peak_mb": usage.peak_mb})
    return rows


def measure_node_usage(workload: Workload) -> list[Row]:
    if find_spec("rclpy") is None:
        raise InputError("timing the node needs ROS 2: source it first")
    from .node_benchmark import measure_node

    depth, K = workload.scene
    return measure_node(np.array(depth[len(depth) // 2 :]), K)


def _write_bag(path: Path, workload: Workload) -> Path:
    with McapWriter(path) as bag:
        for stamped in workload.iterate_frames():
            depth = stamped.frame.depth
            header = build_header(get_bag_class, stamped.stamp_ns, "camera")
            info = build_info_message(get_bag_class, header, stamped.frame.K, depth.shape)
            bag.write("/depth/camera_info", info, stamped.stamp_ns)
            bag.write("/depth/image", build_image_message(get_bag_class, header, depth), stamped.stamp_ns)
    return path


def _run_python(code: str, *arguments: Any, **environment: str) -> _ProcessUsage:
    start_time_s = time.perf_counter()
    command = [sys.executable, "-c", f"{code}; {_PRINT_PEAK_KB}", *map(str, arguments)]
    process = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    if process.returncode:
        raise InputError(f"a timed process failed: {process.stderr.strip().rpartition(os.linesep)[2]}")
    return _ProcessUsage(time.perf_counter() - start_time_s, int(process.stdout.split()[-1]) / 1024)
