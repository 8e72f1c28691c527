"""Time each stage, output and interface on one core of this machine, beside MediaPipe where it is installed.

Times are CPU milliseconds a frame: the mean, and the worst frame, of the
fastest of three rounds.
"""

from __future__ import annotations

import argparse
import json
import os
import platform
import re
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from ..io.atomic import atomic_output
from ..io.output_kinds import BENCHMARK_JSON
from ..visualization.table import Table, format_cell
from .options import (
    add_estimator_options,
    add_force_option,
    add_reader_options,
    build_reader_options,
    get_estimator_settings,
)

# The keys of benchmark.registry.TABLES, which is too slow to import for --help.
DEFAULT_TABLE_NAMES = (
    *("tracking", "stills", "stages", "sizes", "methods", "messages", "hostile"),
    *("outputs", "topics", "exports", "fusion", "process", "memory", "start"),
)
TABLE_NAMES = (*DEFAULT_TABLE_NAMES, "node")
MAX_FRAME_COUNT = 10_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "input",
        type=Path,
        nargs="?",
        metavar="INPUT",
        help="A recording, as for process, whose first 100 frames are used. Default: a bundled room with one person.",
    )
    add(
        "--only",
        nargs="+",
        choices=TABLE_NAMES,
        default=DEFAULT_TABLE_NAMES,
        metavar="TABLE",
        help=f"Some of: {', '.join(TABLE_NAMES)}.",
    )
    add("--node", action="store_true", help="Time the node too, which needs ROS 2.")
    add("--frames", type=int, default=100, metavar="N", help="In each round. Default: %(default)s.")
    add("--json", type=Path, metavar="FILE", help="Write the figures here too.")
    add_force_option(parser)
    add_reader_options(parser, without=("world_frame", "output_frame"))
    add_estimator_options(parser, without=("track",))


def run(args: argparse.Namespace) -> None:
    from ..benchmark.registry import TABLES
    from ..benchmark.scenes import load_recorded_scene, make_crowd_scene
    from ..benchmark.workload import Workload
    from ..io.recording import open_recording

    if not 1 <= args.frames <= MAX_FRAME_COUNT:
        raise InputError(f"--frames must be between 1 and {MAX_FRAME_COUNT}, got {args.frames}")
    settings = get_estimator_settings(args)
    inputs = list(filter(None, [args.input, settings.get("model")]))
    table_names = dict.fromkeys([*args.only, "node"] if args.node else args.only)
    with ExitStack() as stack:
        output_path = None
        if args.json:
            output_path = stack.enter_context(atomic_output(args.json, inputs, kind=BENCHMARK_JSON, force=args.force))
        if args.input:
            scene = load_recorded_scene(open_recording(args.input, build_reader_options(args)))
        else:
            scene = make_crowd_scene(1)
        workload = Workload(scene.resize(640, 480), args.frames, settings)
        report: dict[str, Any] = {"machine": _describe_machine()}
        print(f"{report['machine']}. Recording: {args.input.name if args.input else 'the bundled room'}.")
        cores = os.sched_getaffinity(0)
        stack.callback(os.sched_setaffinity, 0, cores)
        for name in table_names:
            definition = TABLES[name]
            os.sched_setaffinity(0, cores if definition.uses_all_cores else {max(cores)})
            report[name] = definition.measure(workload)
            print(f"\n### {name}\n\n{_build_table(definition.description, report[name]).to_markdown()}", flush=True)
        if output_path:
            output_path.write_text(json.dumps(report, indent=1) + "\n")


def _describe_machine() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE | re.IGNORECASE)
    versions = ", ".join(f"{name} {version(name)}" for name in ("numpy", "numba"))
    return f"{model[1] if model else platform.machine()}; Python {platform.python_version()}, {versions}"


def _build_table(title: str, rows: list[dict[str, Any]]) -> Table:
    keys = list(dict.fromkeys(key for row in rows for key in row))
    cells = [[format_cell(row.get(key), decimals=2) for key in keys] for row in rows]
    return Table(title, [key.replace("_", " ") for key in keys], cells)
