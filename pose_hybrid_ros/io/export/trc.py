"""TRC marker trajectories, as OpenSim reads them: one marker for each joint, in millimetres, with y up."""

from __future__ import annotations

from contextlib import AbstractContextManager
from pathlib import Path
from typing import IO

import numpy as np

from ...core.skeleton import JOINTS, N_JOINTS
from ..output_kinds import SIGNATURE
from ..stamped_frame import ResultWriter
from .motion import Motion, open_motion_writer

_ABSENT_JOINTS = np.full((N_JOINTS, 3), np.nan)


def open_trc_writer(path: Path) -> AbstractContextManager[ResultWriter]:
    return open_motion_writer(path, _write_trc)


def _write_trc(file: IO[str], motion: Motion) -> None:
    suffixes = motion.get_name_suffixes()
    markers = [joint + suffix for suffix in suffixes.values() for joint in JOINTS]
    times_s, step_s = motion.compute_times()
    rate_hz = f"{1 / step_s:.6g}"
    properties = {
        "DataRate": rate_hz,
        "CameraRate": rate_hz,
        "NumFrames": str(len(times_s)),
        "NumMarkers": str(len(markers)),
        "Units": "mm",
        "OrigDataRate": rate_hz,
        "OrigDataStartFrame": "1",
        "OrigNumFrames": str(len(times_s)),
    }
    header_rows: tuple[list[str], ...] = (
        ["PathFileType", "4", "(X/Y/Z)", f"{SIGNATURE}.trc"],
        list(properties),
        list(properties.values()),
        ["Frame#", "Time", *(cell for marker in markers for cell in (marker, "", ""))],
        ["", "", *(f"{axis}{index + 1}" for index in range(len(markers)) for axis in "XYZ")],
        [],
    )
    file.writelines("\t".join(row) + "\n" for row in header_rows)
    for index, (time_s, skeletons) in enumerate(zip(times_s, motion.read_frames())):
        joints = [skeletons[key].joints if key in skeletons else _ABSENT_JOINTS for key in suffixes]
        coordinates = "".join(f"\t{value:.1f}" for value in (1000 * np.ravel(joints)).tolist())
        file.write(f"{index + 1}\t{time_s:.6f}{coordinates.replace('nan', 'NaN')}\n")
