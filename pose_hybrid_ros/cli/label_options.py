"""The options that say where a recording's ground truth is."""

from __future__ import annotations

import argparse
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from .options import add_reader_options, build_reader_options

if TYPE_CHECKING:
    from ..labels.labelled_recording import LabelledRecording


def add_label_options(parser: argparse.ArgumentParser) -> None:
    """Add --labels and --tolerance, and the options for reading a recording."""
    group = parser.add_argument_group("ground truth")
    group.add_argument(
        "--labels",
        default="",
        metavar="SOURCE",
        help="A joints topic, tf, tf:PATTERN, a CSV, or a directory with NAME.csv for each recording. "
        "Default: a clip's own labels, or a bag's one MultiDOFJointState topic.",
    )
    group.add_argument(
        "--tolerance",
        type=float,
        default=0.02,
        metavar="SECONDS",
        help="The maximum difference between the stamps of a frame and of its labels. Default: %(default)s.",
    )
    add_reader_options(parser, without=("output_frame",))


def open_labelled_inputs(paths: Iterable[str | Path], args: argparse.Namespace) -> list[LabelledRecording]:
    """Return the recordings at ``paths``, with the labels that the options name."""
    from ..labels.labelled_recording import open_labelled_recordings

    return open_labelled_recordings(paths, build_reader_options(args), args.labels, args.tolerance)
