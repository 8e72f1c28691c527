"""Show a recording with its skeletons in 3D, in the Rerun viewer.

The viewer has the depth as points, each person's skeleton, posture and gestures,
and the geodesic extrema with the paths to the body parts that they were assigned to.
It needs `pip install rerun-sdk`. Without a display, use `process INPUT -o OUT.rrd`.

example:
  pose-hybrid view walk.mcap
"""

from __future__ import annotations

import argparse
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from ..core.errors import InputError
from .options import add_estimator_options, add_reader_options, build_reader_options, get_estimator_settings

# Without --bind, the server in older viewers accepts connections from the whole network. --new keeps the viewer in
# this process tree, so the temporary file outlives it.
VIEWER_COMMAND = (sys.executable, "-m", "rerun", "--bind", "127.0.0.1", "--new", "--hide-welcome-screen")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", type=Path, metavar="INPUT", help="A recording, as for `process`.")
    add_reader_options(parser)
    add_estimator_options(parser)


def run(args: argparse.Namespace) -> None:
    from ..io.writers import WriterOptions
    from .process_job import ProcessOptions, process_recording

    reader = build_reader_options(args)
    topics = (reader.topic,) if reader.topic else ()
    options = ProcessOptions(reader, topics, None, get_estimator_settings(args), WriterOptions())
    with TemporaryDirectory(prefix="pose-hybrid-view-") as directory:
        path = Path(directory) / "view.rrd"
        process_recording(args.input, [path], options, show_progress=True)
        exit_status = subprocess.run([*VIEWER_COMMAND, str(path)], check=False).returncode
    if exit_status:
        raise InputError(
            f"the Rerun viewer exited with status {exit_status}. Without a display, write a file with "
            f"`pose-hybrid process {args.input} -o OUT.rrd` and open it on another machine"
        )
