"""Train a model on synthetic frames, on your own labelled recordings, or on both.

  pose-hybrid train --studio studio -o forest.npz                     from nothing
  pose-hybrid train --studio studio my_clips -o mine.npz              with 30% of the frames from your clips
  pose-hybrid train my_clips -o mine.npz                              the shipped model, tuned to your clips

Load the result with the `model` setting.
"""

from __future__ import annotations

import argparse
import logging
from pathlib import Path

from ..core.errors import InputError
from ..core.settings import METHODS
from .label_options import add_label_options, open_labelled_inputs
from .options import add_force_option

_MAX_EFFORT = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", nargs="*", type=Path, metavar="DATA", help="Labelled clips or bags, or directories of them.")
    add("-o", "--output", type=Path, required=True, metavar="FILE", help="The model to write, ending in .npz.")
    add("--studio", type=Path, metavar="DIRECTORY", help="What `pose-hybrid synthesize` wrote.")
    add("--method", choices=METHODS, default="hybrid", help="hybrid and votes share a model. Default: hybrid.")
    add("--effort", type=float, default=1.0, metavar="N", help="Scales frames, time and memory. Default: 1.")
    add("--seed", type=int, default=0, metavar="N", help="Default: 0.")
    add("--jobs", type=int, default=-1, metavar="N", help="Processes. Default: one for each core.")
    add_force_option(parser)
    add_label_options(parser)


def _validate_arguments(args: argparse.Namespace) -> None:
    if not args.studio and not args.data:
        raise InputError("there is nothing to learn from: give --studio, labelled recordings, or both")
    if not 0 < args.effort <= _MAX_EFFORT:
        raise InputError(f"--effort is {args.effort:g}, expected above 0 and at most {_MAX_EFFORT}")
    if args.seed < 0:
        raise InputError(f"--seed is {args.seed}, expected 0 or more")
    if args.jobs == 0:
        raise InputError("--jobs is 0, expected a number of processes, or -1 for one for each core")


def run(args: argparse.Namespace) -> None:
    import numpy as np

    from ..io.atomic import atomic_output
    from ..io.output_kinds import MODEL
    from ..synthesis.assets import ASSETS_FILE, SynthesisAssets
    from ..training import hybrid, poselets, reference
    from ..training.dataset import TrainingDataset
    from ..training.user_dataset import load_user_frames, split_user_frames

    _validate_arguments(args)
    recordings = open_labelled_inputs(args.data, args) if args.data else []
    inputs = [file for recording in recordings for file in recording.files()]
    if args.studio:
        SynthesisAssets.load(args.studio)
        inputs.append(args.studio / ASSETS_FILE)
    recipes = {"hybrid": hybrid.train, "votes": hybrid.train, "reference": reference.train, "poselets": poselets.train}
    with atomic_output(args.output, inputs, kind=MODEL, force=args.force) as temporary_path:
        training_frames, held_out_frames = (
            split_user_frames(load_user_frames(recordings, np.random.default_rng(args.seed)))
            if recordings
            else ([], [])
        )
        dataset = TrainingDataset(
            studio=args.studio,
            user_frames=training_frames,
            held_out_user_frames=held_out_frames,
            effort=args.effort,
            seed=args.seed,
            jobs=args.jobs,
            scratch_directory=temporary_path.parent,
        )
        recipes[args.method](dataset, temporary_path)
    logging.getLogger(__name__).info("wrote %s", args.output)
