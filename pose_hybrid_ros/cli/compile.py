"""Compile the kernels into the cache now, so that the first start does not, as in a Dockerfile.

The cache is valid for this processor model, and for these versions of Python,
numba and this package. NUMBA_CACHE_DIR chooses its directory.
"""

from __future__ import annotations

import argparse
import logging
import time

from ..core.errors import InputError
from ..core.settings import METHODS

_FRAME_COUNT = 6  # enough to confirm a track


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--method", nargs="+", choices=METHODS, default=METHODS, help="The methods to compile. Default: all."
    )


def run(args: argparse.Namespace) -> None:
    from ..core.compilation import compile_kernels, find_cache_directory
    from ..estimator import PoseEstimator

    start_time = time.monotonic()
    for method in args.method:
        compile_kernels(method)
        PoseEstimator(method=method).warm_up()
    cache_directory = find_cache_directory(args.method[0])
    if cache_directory is None:
        raise InputError("the kernels could not be cached: set NUMBA_CACHE_DIR to a writable directory with free space")
    _run_optional_kernels(args.method[0])
    elapsed_s = time.monotonic() - start_time
    logging.getLogger(__name__).info("the kernels are cached in %s (%.0f s)", cache_directory, elapsed_s)


def _run_optional_kernels(method: str) -> None:
    """Run the kernels that only some inputs and outputs need, which a warm-up leaves out."""
    from ..benchmark.estimator_tables import make_message_steps
    from ..benchmark.output_tables import run_every_output
    from ..benchmark.scenes import make_crowd_scene
    from ..benchmark.workload import Workload

    workload = Workload(make_crowd_scene(1), _FRAME_COUNT, {"method": method})
    for step in make_message_steps(workload).values():
        step(0)
    run_every_output(workload)
