"""A directory of 16-bit PNG files as a recording."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np

from ..camera.frame import Frame
from ..camera.lens import Lens
from ..core.errors import InputError
from ..messages.calibration import Calibration
from ..messages.decode import is_rectified
from ..messages.png import decode_png
from .camera_info_file import find_calibration_file, read_calibration_file
from .png_files import list_depth_files, parse_stamps
from .reader_options import ReaderOptions
from .stamped_frame import StampedFrame

_build_camera = lru_cache(maxsize=1)(Calibration.build_camera)


class PngRecording:
    """The depth images of a directory, in time order."""

    def __init__(self, directory: Path, options: ReaderOptions) -> None:
        files = list_depth_files(directory)
        stamps_ns = parse_stamps(files)
        self.frame_count = len(files)
        self.has_stamps = stamps_ns is not None  #: the names hold times, so ``options.fps`` is not used
        stamps_ns = stamps_ns or [round(index * 1e9 / options.fps) for index in range(len(files))]
        self._stamped_files = sorted(zip(stamps_ns, files, strict=True))
        self._options = options
        self._calibration = None if options.intrinsics else _read_calibration(directory)

    def read_frames(self) -> Iterator[StampedFrame | InputError]:
        """Yield a frame for each file, or the error that makes the file unusable."""
        for stamp_ns, path in self._stamped_files:
            try:
                with path.open("rb") as file:
                    depth = decode_png(file)
                K, lens = self._get_camera((depth.shape[0], depth.shape[1]))
                yield StampedFrame(Frame.from_depth(depth, K, self._options.depth_scale or None, lens), stamp_ns)
            except InputError as error:
                yield InputError(f"{path}: {error}")

    def _get_camera(self, shape: tuple[int, int]) -> tuple[np.ndarray | None, Lens | None]:
        if self._calibration is None:
            return self._options.K, None
        return _build_camera(self._calibration, shape, is_rectified("", self._options.rectified))


def _read_calibration(directory: Path) -> Calibration:
    path = find_calibration_file(directory)
    if path is None:
        raise InputError(
            f"PNG files hold no calibration: give --intrinsics FX FY CX CY, or {directory}/camera_info.yaml"
        )
    return read_calibration_file(path)
