"""Find the joints in recordings, and write them as CSV, MCAP, GIF, BVH, TRC or RRD.

INPUT is a rosbag2 (directory, .mcap or .db3), a ROS 1 .bag, a clip (.npz) or a
directory of 16-bit PNG files. Every frame is processed, in order.

examples:
  pose-hybrid process walk.mcap -o joints.csv -o joints.gif
  pose-hybrid process bags/* -o 'results/{name}.csv'
  pose-hybrid process room.mcap --topic /a/depth/image --topic /b/depth/image --world-frame map -o people.mcap
"""

from __future__ import annotations

import argparse
import logging
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..core.errors import InputError
from ..io.atomic import atomic_output, check_distinct_outputs
from ..io.bag_formats import METADATA_FILE
from ..io.writers import WriterOptions, get_result_format
from ..visualization.stick_figure import MIN_CONFIDENCE
from .options import (
    add_estimator_options,
    add_force_option,
    add_reader_options,
    build_reader_options,
    get_estimator_settings,
)

if TYPE_CHECKING:
    from .process_job import ProcessOptions, Summary, WorkerOutcome

logger = logging.getLogger(__name__)

NAME_PLACEHOLDER = "{name}"


class _Job(NamedTuple):
    input_path: Path
    output_paths: list[Path]
    temporary_paths: list[Path]
    guards: ExitStack  # Closing it renames the temporary paths to the output paths.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", type=Path, nargs="+", metavar="INPUT", help="One or more recordings.")
    parser.add_argument(
        "--jobs", type=int, default=-1, metavar="N",
        help="Recordings that are processed at once. Default: one for each core.",
    )  # fmt: skip
    output = parser.add_argument_group("output")
    output.add_argument(
        "-o", "--output", action="append", required=True, metavar="OUT",
        help="A file whose suffix gives the format. Repeat it for several formats in one pass. "
        f"{NAME_PLACEHOLDER} stands for the recording's name.",
    )  # fmt: skip
    output.add_argument(
        "--min-confidence", type=float, default=MIN_CONFIDENCE, metavar="N",
        help="MCAP, GIF: joints below it are left out of joints, markers and images. Default: %(default)s.",
    )  # fmt: skip
    output.add_argument(
        "--publish", action="append", default=[], metavar="NAME",
        help="MCAP: add one of the node's topics, such as detections, poses, joint_states or mask. Can be repeated.",
    )  # fmt: skip
    for option, name, description in (
        ("--publish-tf", "tf", "MCAP: add each person's frames on /tf."),
        ("--overlay", "overlay", "MCAP: add the depth with skeletons drawn on it."),
    ):
        output.add_argument(option, dest="publish", action="append_const", const=name, help=description)
    add_force_option(parser)
    cameras = parser.add_argument_group("cameras")
    cameras.add_argument(
        "--topic", action="append", default=[], metavar="NAME",
        help="The bag's depth image or point cloud; needed only if there are several cameras. Repeat it to fuse them.",
    )  # fmt: skip
    cameras.add_argument(
        "--calibration", type=Path, metavar="FILE",
        help="Fuse the cameras with the poses that `pose-hybrid calibrate` wrote, instead of those of the bag's TF.",
    )  # fmt: skip
    add_reader_options(parser, without=("topic",))
    add_estimator_options(parser)


def run(args: argparse.Namespace) -> None:
    from .process_job import process_recording

    options = _build_options(args)
    with ExitStack() as stack:
        jobs = _claim_outputs(args, options, stack)
        if len(jobs) > 1:
            _run_in_parallel(jobs, options, args.jobs)
        else:
            _finish_job(jobs[0], process_recording(jobs[0].input_path, jobs[0].temporary_paths, options, True))


def _build_options(args: argparse.Namespace) -> ProcessOptions:
    from ..core.settings import create_settings
    from ..messages.outputs import IMAGE_OUTPUTS, OUTPUT_TYPES
    from .process_job import ProcessOptions

    if not 0 <= args.min_confidence <= 1:
        raise InputError(f"--min-confidence must be between 0 and 1, not {args.min_confidence}")
    for name in args.publish:
        if name not in OUTPUT_TYPES:
            raise InputError(f"--publish must be one of {', '.join(OUTPUT_TYPES)}, not {name!r}")
    if args.jobs == 0:
        raise InputError("--jobs must not be 0")
    writer_options = WriterOptions(args.min_confidence, tuple(args.publish))
    topics = tuple(dict.fromkeys(args.topic))
    options = ProcessOptions(
        build_reader_options(args), topics, args.calibration, get_estimator_settings(args), writer_options
    )
    create_settings(dict(options.settings))  # A bad setting is refused once, not once for each recording.
    suffixes = {Path(output).suffix.lower() for output in args.output}
    if ".mcap" not in suffixes and args.publish:
        logger.warning("--publish, --publish-tf and --overlay have no effect: no output ends in .mcap")
    if options.is_fused:
        if bool(args.calibration) == bool(options.reader.world_frame):
            raise InputError(
                "fusing cameras needs their poses from one source: either --world-frame, for those in the bag's TF, "
                "or --calibration with the file that `pose-hybrid calibrate` writes"
            )
        if ".gif" in suffixes or not IMAGE_OUTPUTS.keys().isdisjoint(args.publish):
            raise InputError(f"fused cameras give no output of one camera: GIF, {', '.join(IMAGE_OUTPUTS)}")
    return options


def _claim_outputs(args: argparse.Namespace, options: ProcessOptions, stack: ExitStack) -> list[_Job]:
    """Guard every output before any work starts. ``stack`` removes the temporary files of unfinished jobs."""
    if len(args.inputs) > 1 and not all(NAME_PLACEHOLDER in output for output in args.output):
        raise InputError(
            f"{len(args.inputs)} recordings need an output each: put {NAME_PLACEHOLDER} in every -o, "
            f"as in -o 'results/{NAME_PLACEHOLDER}.csv'"
        )
    output_lists = [
        [Path(output.replace(NAME_PLACEHOLDER, _get_recording_name(path))) for output in args.output]
        for path in args.inputs
    ]
    check_distinct_outputs(path for paths in output_lists for path in paths)
    inputs = [*args.inputs, *filter(None, [options.settings.get("model"), options.calibration])]
    jobs = []
    for input_path, output_paths in zip(args.inputs, output_lists):
        guards = stack.enter_context(ExitStack())
        temporary_paths = [
            guards.enter_context(atomic_output(path, inputs, kind=get_result_format(path).kind, force=args.force))
            for path in output_paths
        ]
        jobs.append(_Job(input_path, output_paths, temporary_paths, guards))
    return jobs


def _get_recording_name(path: Path) -> str:
    path = path.absolute()
    if path.name == METADATA_FILE:
        path = path.parent
    return path.name if path.is_dir() else path.stem


def _run_in_parallel(jobs: Sequence[_Job], options: ProcessOptions, process_count: int) -> None:
    """Process every recording, also after one has failed."""
    from joblib import Parallel, delayed, effective_n_jobs

    from ..estimator import PoseEstimator
    from .process_job import process_in_worker

    PoseEstimator(**options.settings).warm_up()  # fills the kernel cache once, instead of in every worker
    parallel = Parallel(min(effective_n_jobs(process_count), len(jobs)), return_as="generator", batch_size=1)
    tasks = (delayed(process_in_worker)(job.input_path, job.temporary_paths, options) for job in jobs)
    failure_count = 0
    with closing(parallel(tasks)) as outcomes:  # stops the workers before their directories are removed
        for outcome, job in zip(outcomes, jobs):
            _report_outcome(job, outcome)
            if outcome.summary is None:
                failure_count += 1
    if failure_count:
        raise InputError(f"{failure_count} of {len(jobs)} recordings failed")


def _report_outcome(job: _Job, outcome: WorkerOutcome) -> None:
    for warning in outcome.warnings:
        logger.warning("%s: %s", job.input_path, warning)
    if outcome.summary is not None:
        _finish_job(job, outcome.summary)
        return
    logger.error("%s: error: %s", job.input_path, outcome.error)
    with suppress(InputError), job.guards:  # An exception makes the guards discard their files.
        raise InputError(outcome.error)


def _finish_job(job: _Job, summary: Summary) -> None:
    job.guards.close()
    rate_hz = summary.frame_count / summary.duration_s
    outputs = ", ".join(map(str, job.output_paths))
    print(f"{summary.frame_count} frames, {summary.frames_with_people} with people, {rate_hz:.0f} a second: {outputs}")
