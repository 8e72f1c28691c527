"""ROS 1 bags. rosbags needs the index at the end of the file, so a file without one is read from the front."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import IO

from rosbags.rosbag1 import Reader
from rosbags.rosbag1.reader import decompressors

from ...messages.compression import decompress_bytes
from .indexed import open_with_reader
from .records import (
    MAX_RECORD_BYTES,
    DamageHandler,
    Record,
    Storage,
    catch_damage,
    decompress_prefix,
    open_by_scanning,
)

_MAGIC = b"#ROSBAG V2.0\n"
_MESSAGE_OP = b"\x02"
_CHUNK_OP = b"\x05"
_CONNECTION_OP = b"\x07"


def open_ros1(path: Path, handle_damage: DamageHandler, resources: ExitStack) -> Storage:
    """Open a ROS 1 bag. ``resources`` closes it."""
    with catch_damage():
        reader = Reader(path)
        storage = open_with_reader(reader, handle_damage, resources)
        _limit_chunk_sizes(reader)
        return storage
    return open_by_scanning(partial(_scan_records, path))


def _limit_chunk_sizes(reader: Reader) -> None:
    """Replace rosbags' decompressors, which set no limit."""
    for compression in ("bz2", "lz4"):
        decompress = partial(decompress_bytes, compression=compression, max_bytes=MAX_RECORD_BYTES)
        for position, chunk in reader.chunks.items():
            if chunk.decompressor is decompressors[compression]:
                reader.chunks[position] = chunk._replace(decompressor=decompress)


def _scan_records(path: Path) -> Iterator[Record]:
    with path.open("rb") as file, catch_damage():
        if file.read(len(_MAGIC)) == _MAGIC:
            yield from _parse_records(file, {}, is_in_chunk=False)


def _parse_records(file: IO[bytes], connections: dict[bytes, tuple[str, str]], is_in_chunk: bool) -> Iterator[Record]:
    while header := _read_fields(file):
        if header[b"op"] == _CHUNK_OP and not is_in_chunk:
            size = int.from_bytes(file.read(4), "little")
            if header[b"compression"] != b"none":
                # The size is written when the chunk is closed; an open chunk runs to the end of the file.
                data = file.read(min(size or MAX_RECORD_BYTES, MAX_RECORD_BYTES))
                contents = decompress_prefix(data, header[b"compression"].decode())
                yield from _parse_records(contents, connections, is_in_chunk=True)
        elif header[b"op"] == _CONNECTION_OP:
            message_type = _read_fields(file)[b"type"].decode().replace("/", "/msg/")
            connections[header[b"conn"]] = (header[b"topic"].decode(), message_type)
        elif header[b"op"] == _MESSAGE_OP:
            seconds, nanoseconds = struct.unpack("<II", header[b"time"])
            topic, message_type = connections[header[b"conn"]]
            yield Record(topic, message_type, seconds * 10**9 + nanoseconds, _read_block(file))
        else:
            _read_block(file)


def _read_block(file: IO[bytes]) -> bytes:
    """Read a 32-bit length and that many bytes. Return b"" at the end of the file."""
    size = int.from_bytes(file.read(4), "little")
    if size > MAX_RECORD_BYTES or len(data := file.read(size)) < size:
        raise EOFError
    return data


def _read_fields(file: IO[bytes]) -> dict[bytes, bytes]:
    """Read a record's header. Return no fields at the end of the file."""
    header = BytesIO(_read_block(file))
    fields = {}
    while field := _read_block(header):
        name, _, value = field.partition(b"=")
        fields[name] = value
    return fields
