"""Results as an animation of the depth with skeletons drawn on it."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from PIL import Image

from ..core.errors import InputError
from ..visualization.drawing import render_people_image
from .lzw import LzwEncoder
from .output_kinds import SIGNATURE
from .stamped_frame import Result, ResultWriter

MAX_WIDTH = 640
MIN_DURATION_MS = 20  # Viewers slow down anything shorter.
MAX_DURATION_MS = 1000  # A longer pause looks like the end of the animation.
_DEFAULT_DURATION_MS = 100
_TICK_NS = 10_000_000  # A GIF counts hundredths of a second.

# The blocks of GIF89a.
_SCREEN_DESCRIPTOR = struct.Struct("<6sHHB2x")
_HAS_256_COLOURS = 0xF7
_LOOP_EXTENSION = b"!\xff\x0bNETSCAPE2.0\x03\x01\0\0\0"
_COMMENT_EXTENSION = b"!\xfe" + bytes([len(SIGNATURE)]) + SIGNATURE.encode() + b"\0"
_CONTROL_EXTENSION = struct.Struct("<3sxH2x")
_IMAGE_DESCRIPTOR = struct.Struct("<c4xHHx")


@contextmanager
def open_gif_writer(path: Path, min_confidence: float) -> Iterator[ResultWriter]:
    with path.open("wb") as file:
        animation = _Animation(file, min_confidence)
        yield animation.add_result
        animation.finish()


class _Animation:
    """Writes each image when the next one gives its duration. Pillow's `save` would hold all of them in memory."""

    def __init__(self, file: IO[bytes], min_confidence: float) -> None:
        self._file = file
        self._min_confidence = min_confidence
        self._encoder = LzwEncoder()
        self._pending_image: Image.Image | None = None
        self._pending_stamp_ns = 0
        self._duration_ms = _DEFAULT_DURATION_MS

    def add_result(self, result: Result) -> None:
        frame = result.stamped_frame.frame
        stamp_ns = result.stamped_frame.stamp_ns
        elapsed_ms = 10 * (stamp_ns // _TICK_NS - self._pending_stamp_ns // _TICK_NS)
        if self._pending_image is None:
            width = min(frame.depth.shape[1], MAX_WIDTH)
            image = render_people_image(frame, result.people, self._min_confidence, width)
            self._write_header(image)
        elif stamp_ns > self._pending_stamp_ns and elapsed_ms < MIN_DURATION_MS:
            return
        else:
            if elapsed_ms > 0:
                self._duration_ms = min(elapsed_ms, MAX_DURATION_MS)
            self._write_image(self._pending_image)
            image = render_people_image(frame, result.people, self._min_confidence, self._pending_image.width)
            if image.size != self._pending_image.size:  # A GIF has one size.
                image = image.resize(self._pending_image.size)
        self._pending_image = image
        self._pending_stamp_ns = stamp_ns

    def finish(self) -> None:
        if self._pending_image is None:
            raise InputError("an animation needs at least one frame")
        self._write_image(self._pending_image)
        self._file.write(b";")

    def _write_header(self, image: Image.Image) -> None:
        """Write the size, and the palette that all images share."""
        self._file.write(_SCREEN_DESCRIPTOR.pack(b"GIF89a", image.width, image.height, _HAS_256_COLOURS))
        self._file.write(bytes(image.getpalette() or ()).ljust(3 * 256, b"\0"))
        self._file.write(_LOOP_EXTENSION + _COMMENT_EXTENSION)

    def _write_image(self, image: Image.Image) -> None:
        self._file.write(_CONTROL_EXTENSION.pack(b"!\xf9\x04", self._duration_ms // 10))
        self._file.write(_IMAGE_DESCRIPTOR.pack(b",", image.width, image.height))
        self._file.write(self._encoder.encode(image.tobytes()))
