"""Which PNG files of a directory are depth, and their order and stamps, from their names."""

from __future__ import annotations

import re
import statistics
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path

from ..core.errors import InputError
from ..messages.topics import find_non_depth_kind

_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_SECONDS_AND_NANOSECONDS = re.compile(r"(?<![\d.])(1\d{9})[_-](\d{9})(?![\d.])")
_UNIX_TIMES = (  # each pattern with the nanoseconds in its unit
    (re.compile(r"1\d{9}\.\d+"), 10**9),
    (re.compile(r"1\d{12}(\.\d+)?"), 10**6),
    (re.compile(r"1\d{15}"), 10**3),
    (re.compile(r"1\d{18}"), 1),
)
_SECONDS = re.compile(r"\d{1,10}\.\d+")
_MIN_FRAME_INTERVAL_NS = 4_000_000  # Numbers that are closer than this, as in take_1.001.png, are counters.
_GREY_16_BITS = b"\x10\x00"  # bytes 24 and 25 of a PNG file: the bit depth and the colour type


def list_depth_files(directory: Path) -> list[Path]:
    """Return the depth images in natural order, 9 before 10, without the colour and infrared images beside them."""
    files = [file for file in directory.iterdir() if file.suffix.lower() == ".png" and not file.name.startswith(".")]
    files = list(filter(_may_be_16_bit_grey, files))
    if not files:
        raise InputError(f"the PNG files in {directory} have 8 bits or colour, and depth is one channel of 16 bits")
    files.sort(key=lambda file: (re.sub(r"\d+", lambda digits: digits[0].zfill(24), file.stem), file.name))
    depth_files = [file for file in files if not _find_non_depth_kind(file)]
    if not depth_files:
        kind = _find_non_depth_kind(files[0])
        raise InputError(f"the PNG files in {directory}, such as {files[0].name}, are {kind} by their names, not depth")
    depth_files = [file for file in depth_files if "depth" in file.stem.lower()] or depth_files
    _check_single_stream(depth_files)
    return depth_files


def parse_stamps(files: Sequence[Path]) -> list[int] | None:
    """Return each file's time in nanoseconds, from a name such as depth_1305031102.160407.png, or None."""
    names = [_SECONDS_AND_NANOSECONDS.sub(r"\1.\2", file.stem) for file in files]
    numbers = [_NUMBER.findall(name) for name in names]
    if len(set(map(len, numbers))) > 1:
        return None
    fields = list(zip(*numbers))
    if len(files) > 1:
        fields = [field for field in fields if len(set(field)) > 1]  # A constant is a serial number or a start time.
    for field in fields:
        for pattern, unit_ns in _UNIX_TIMES:
            if all(map(pattern.fullmatch, field)):
                return _convert_seconds(field) if unit_ns == 10**9 else [round(Decimal(n) * unit_ns) for n in field]
    if len(fields) == 1 and all(map(_SECONDS.fullmatch, fields[0])):
        stamps_ns = _convert_seconds(fields[0])
        ordered = sorted(stamps_ns)
        intervals_ns = [later - earlier for earlier, later in zip(ordered, ordered[1:])]
        if not intervals_ns or statistics.median(intervals_ns) >= _MIN_FRAME_INTERVAL_NS:
            return stamps_ns
    return None


def _convert_seconds(texts: Sequence[str]) -> list[int]:
    parts = [text.split(".") for text in texts]
    fractions = [fraction for _, fraction in parts]
    # f"{stamp.sec}.{stamp.nanosec}" drops leading zeros: most fractions have nine digits, and none starts with 0.
    if 2 * sum(len(fraction) == 9 for fraction in fractions) > len(fractions) and all(
        len(fraction) <= 9 and str(int(fraction)) == fraction for fraction in fractions
    ):
        return [int(seconds) * 10**9 + int(nanoseconds) for seconds, nanoseconds in parts]
    return [round(Decimal(text) * 10**9) for text in texts]


def _may_be_16_bit_grey(path: Path) -> bool:
    """Return False only for a PNG of another type. A damaged file is kept, to be reported."""
    with path.open("rb") as file:
        head = file.read(26)
    return not (head.startswith(b"\x89PNG") and len(head) == 26 and head[24:] != _GREY_16_BITS)


def _find_non_depth_kind(path: Path) -> str:
    """Return "infrared", "confidence" and so on, or "". In depth_0001_ir.png, the last word decides."""
    words = re.findall("[a-z]+", path.stem.lower())
    return find_non_depth_kind("_".join(words)) or find_non_depth_kind("".join(words[-1:]))


def _check_single_stream(files: Sequence[Path]) -> None:
    """Refuse files such as left_1.png and right_1.png, whose names differ only in their words."""
    files_by_numbers: dict[tuple[str, ...], Path] = {}
    for file in files:
        numbers = tuple(_NUMBER.findall(file.stem))
        other = files_by_numbers.setdefault(numbers, file)
        if numbers and other != file:
            raise InputError(
                f"{file.parent} holds several 16-bit images of each frame, such as {other.name} and {file.name}: "
                "put the depth images of one camera in a directory of their own"
            )
