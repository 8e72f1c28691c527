"""One run of the service `~/calibrate`: record for a while, then compute in a thread so that fusion continues."""

from __future__ import annotations

import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from ...body.person import Person
from ...fusion.calibration.calibrator import CameraCalibrator
from ...fusion.calibration.pairwise import CameraPoseEstimate
from ...fusion.rig import Rig, format_rig
from ...io.atomic import atomic_output, check_output
from ...io.output_kinds import CALIBRATION_YAML, sign_yaml
from .parameters import FusionParameters

CALIBRATED_SUFFIX = ".calibrated.yaml"


class LiveCalibration:
    """Raises ``InputError`` at once if the result could not be saved."""

    def __init__(self, rig: Rig, parameters: FusionParameters) -> None:
        self.output_path = choose_output_path(parameters)
        if self.output_path is not None:
            check_output(self.output_path, kind=CALIBRATION_YAML)
        self._rig = rig
        self._calibrator = CameraCalibrator(list(rig.cameras))
        self._frame_ids: dict[str, str] = {}
        self._end_time = time.monotonic() + parameters.calibration_duration
        self._future: Future[dict[str, CameraPoseEstimate]] | None = None

    @property
    def remaining_s(self) -> float:
        """The time until recording ends."""
        return max(self._end_time - time.monotonic(), 0.0)

    def add_frame(self, camera: str, frame_id: str, people: Sequence[Person], stamp: float) -> None:
        """Record one message, unless recording has ended."""
        if self._future is None:
            self._frame_ids[camera] = frame_id
            self._calibrator.add_frame(camera, people, stamp)

    def poll(self) -> Rig | None:
        """Return the calibrated rig, or None if it is not ready. Raises ``InputError`` if calibration fails."""
        if self._future is None and not self.remaining_s:
            executor = ThreadPoolExecutor(1)
            self._future = executor.submit(self._calibrator.calibrate)
            executor.shutdown(wait=False)
        if self._future is None or not self._future.done():
            return None
        rig = self._rig
        for name, estimate in self._future.result().items():
            rig = rig.with_pose(name, self._frame_ids[name], estimate.pose, estimate.residual_m)
        return rig

    def save(self, rig: Rig) -> None:
        """Write ``rig`` to ``output_path``, if there is one."""
        if self.output_path is not None:
            with atomic_output(self.output_path, kind=CALIBRATION_YAML) as temporary_path:
                temporary_path.write_text(sign_yaml(format_rig(rig)), "utf-8")


def choose_output_path(parameters: FusionParameters) -> Path | None:
    """Return the file for a new calibration, or None if the node was given no file at all."""
    if parameters.calibration_file:
        return Path(parameters.calibration_file).expanduser()
    if not parameters.rig_file:
        return None
    path = Path(parameters.rig_file).expanduser()
    return path if path.name.endswith(CALIBRATED_SUFFIX) else path.with_suffix(CALIBRATED_SUFFIX)
