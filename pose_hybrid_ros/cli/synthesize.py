"""Make the studio from which `train` renders its frames, and labelled clips to view or evaluate on.

The studio holds bodies, motions and the known properties of your camera. The clips show held-out bodies and motions,
which training never uses. A second run replaces the studio and all its clips.
Making bodies needs the body model: pip install anny==0.6.2
"""

from __future__ import annotations

import argparse
import logging
import math
import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import InputError
from ..core.interrupts import raise_if_interrupted
from .options import add_force_option

if TYPE_CHECKING:
    from ..synthesis.assets import SynthesisAssets

_LOGGER = logging.getLogger(__name__)
_MIN_BODY_COUNT = 10
_MAX_BODY_COUNT = 20_000
_MAX_CLIP_COUNT = 100_000
_MAX_SEED = 2**63 - 1  # a larger integer cannot be stored as int64


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("motions", type=Path, metavar="BVH_DIRECTORY", help="Motion capture, with the joints of the CMU database.")
    add("-o", "--output", type=Path, required=True, metavar="DIRECTORY")
    add("--seed", type=int, default=0, metavar="N", help="Default: 0.")
    add("--bodies", type=int, default=2000, metavar="N", help="Default: 2000.")
    add("--clips", type=int, default=2, metavar="N", help="Clips of 3 s, written to DIRECTORY/clips. Default: 2.")
    add_force_option(parser)
    add = parser.add_argument_group("your camera", "A property that is not given is random in each room.").add_argument
    names = ("WIDTH", "HEIGHT", "FX", "FY", "CX", "CY")
    add("--camera", type=float, nargs=6, default=[math.nan] * 6, metavar=names, help="In pixels.")
    add("--height", type=float, default=math.nan, metavar="METRES", help="Above the floor.")
    add("--pitch", type=float, default=math.nan, metavar="DEGREES", help="Below level: 90 looks straight down.")


def run(args: argparse.Namespace) -> None:
    import numpy as np
    from tqdm import tqdm

    from ..io.atomic import atomic_output, check_output
    from ..io.output_kinds import STUDIO, SYNTHETIC_CLIP
    from ..synthesis.assets import ASSETS_FILE, CameraConfig, SynthesisAssets, select_held_out
    from ..synthesis.bodies import make_bodies
    from ..synthesis.mocap import read_bvh_directory

    _check_range("--bodies", args.bodies, _MIN_BODY_COUNT, _MAX_BODY_COUNT)
    _check_range("--clips", args.clips, 0, _MAX_CLIP_COUNT)
    _check_range("--seed", args.seed, 0, _MAX_SEED)
    width, height, fx, fy, cx, cy = args.camera
    camera_config = CameraConfig(width, height, fx, fy, cx, cy, above_floor=args.height, pitch=args.pitch)
    camera_config.validate()

    clip_directory = args.output / "clips"
    if args.clips and clip_directory.exists() and not clip_directory.is_dir():
        raise InputError(f"{clip_directory} exists and is not a directory")
    clip_paths = [clip_directory / f"{index:03d}.npz" for index in range(args.clips)]
    numbered_paths = {path for path in clip_directory.glob("*.npz") if re.fullmatch(r"\d{3,}", path.stem)}
    obsolete_paths = {path for path in numbered_paths if path in clip_paths or SYNTHETIC_CLIP.matches(path)}
    for path in sorted(obsolete_paths):
        check_output(path, kind=SYNTHETIC_CLIP, force=args.force)

    with atomic_output(args.output / ASSETS_FILE, kind=STUDIO, force=args.force) as temporary_path:
        motions = read_bvh_directory(args.motions)
        select_held_out(motions.clip_indices, "motion frames")  # refuses too few before the bodies are made
        bodies = make_bodies(args.bodies, np.random.default_rng(args.seed))
        assets = SynthesisAssets(bodies, motions, args.seed, camera_config.limit_resolution())
        assets.save(temporary_path.parent)
        # Deleted before the studio is replaced, so that no interruption leaves the clips of two studios together.
        for path in obsolete_paths:
            path.unlink()
    for path in sorted(numbered_paths - obsolete_paths):
        _LOGGER.warning("kept %s, which is not a clip of this studio", path)

    held_out_assets = replace(assets, testing=True)
    for index, path in enumerate(tqdm(clip_paths, "clips", disable=None)):
        raise_if_interrupted()
        _write_random_clip(path, held_out_assets, index)
    _LOGGER.info("wrote %s", args.output)


def _check_range(option: str, value: int, minimum: int, maximum: int) -> None:
    if not minimum <= value <= maximum:
        raise InputError(f"{option} is {value}, expected {minimum} to {maximum}")


def _write_random_clip(path: Path, assets: SynthesisAssets, index: int) -> None:
    import numpy as np

    from ..io.clips import write_clip
    from ..synthesis.sequences import FRAME_RATE_HZ, render_random_sequence

    frames = list(render_random_sequence(assets, assets.rng(1, index)))
    write_clip(
        path,
        (frame.depth for frame in frames),
        frames[0].K,
        np.arange(len(frames)) / FRAME_RATE_HZ,
        joints=np.array([frame.joints for frame in frames], np.float32),
        required=np.array([frame.required for frame in frames]),
    )
