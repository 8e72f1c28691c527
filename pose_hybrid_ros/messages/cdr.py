"""Serialisation to CDR, the wire format of ROS 2 messages, without a Python object for each field."""

from __future__ import annotations

import struct
from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from ..core.errors import InputError

_ENCAPSULATION = b"\x00\x01\x00\x00"  # plain CDR, little-endian; alignment is counted from the byte after it
_MAX_ALIGNMENT = 8
_PADDING = tuple(bytes(size) for size in range(_MAX_ALIGNMENT))
_UINT32 = struct.Struct("<I")
_TIME = struct.Struct("<iI")
_NANOSECONDS_PER_SECOND = 1_000_000_000


class CdrWriter:
    """Appends the fields of one message in the order of its definition. Arrays are copied once, by ``to_bytes``."""

    __slots__ = ("_chunks", "_offset")

    def __init__(self, offset: int = 0) -> None:
        self._chunks: list[Any] = []
        self._offset = offset

    def write_bytes(self, data: bytes, alignment: int = 1) -> None:
        """Append ``data`` after padding to a multiple of ``alignment``."""
        padding_size = -self._offset % alignment
        self._chunks += (_PADDING[padding_size], data)
        self._offset += padding_size + len(data)

    def write_values(self, layout: str, *values: float) -> None:
        """Append numbers in a ``struct`` layout such as ``"3d4f"``, whose item sizes must not increase."""
        self.write_bytes(struct.pack("<" + layout, *values), _get_alignment(layout))

    def write_length(self, length: int) -> None:
        """Append the uint32 that precedes the items of a sequence."""
        self.write_bytes(_UINT32.pack(length), 4)

    def write_string(self, text: str) -> None:
        self.write_bytes(_encode_string(text), 4)

    def write_strings(self, texts: Sequence[str]) -> None:
        """Append the items of a sequence of strings, without its length."""
        for text in texts:
            self.write_string(text)

    def write_array(self, values: np.ndarray) -> None:
        """Append an array's memory in C order, without a length. It must not change before ``to_bytes``."""
        if values.size:
            padding_size = -self._offset % values.itemsize
            self._chunks += (_PADDING[padding_size], np.ascontiguousarray(values))
            self._offset += padding_size + values.nbytes

    def write_byte_sequence(self, values: np.ndarray) -> None:
        """Append an array's memory as a ``uint8[]`` field."""
        self.write_length(values.nbytes)
        self._chunks.append(np.ascontiguousarray(values))
        self._offset += values.nbytes

    def write_header(self, stamp_ns: int, frame_id: str) -> None:
        """Append a std_msgs/Header."""
        self.write_bytes(_encode_header(stamp_ns, frame_id), 4)

    def write_cached(self, write_fields: Callable[..., None], *arguments: Hashable) -> None:
        """Append what ``write_fields(writer, *arguments)`` writes, which is computed once for each alignment."""
        data = _encode_fields(write_fields, self._offset % _MAX_ALIGNMENT, arguments)
        self._chunks.append(data)
        self._offset += len(data)

    def to_bytes(self) -> bytes:
        """Return the serialised message, as ``Publisher.publish`` and bag files take it."""
        return b"".join([_ENCAPSULATION, *self._chunks])


@lru_cache(maxsize=2048)
def _encode_fields(write_fields: Callable[..., None], offset: int, arguments: tuple[Hashable, ...]) -> bytes:
    writer = CdrWriter(offset)
    write_fields(writer, *arguments)
    return writer.to_bytes()[len(_ENCAPSULATION) :]


@lru_cache(maxsize=64)
def _encode_header(stamp_ns: int, frame_id: str) -> bytes:
    seconds, nanoseconds = divmod(stamp_ns, _NANOSECONDS_PER_SECOND)
    if not -(2**31) <= seconds < 2**31:
        raise InputError(f"a ROS message cannot hold the stamp {stamp_ns / 1e9:g} s; the limit is {2**31} s")
    return _TIME.pack(seconds, nanoseconds) + _encode_string(frame_id)


def _encode_string(text: str) -> bytes:
    data = text.encode(errors="replace") + b"\0"
    return _UINT32.pack(len(data)) + data


@lru_cache(maxsize=64)
def _get_alignment(layout: str) -> int:
    return struct.calcsize("<" + layout.lstrip("0123456789")[0])
