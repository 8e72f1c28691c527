"""MCAP files. An indexed file is read chunk by chunk without copying its messages, and any other from the front."""

from __future__ import annotations

import heapq
import os
import struct
import zlib
from collections import Counter
from collections.abc import Collection, Iterator
from functools import partial
from io import BufferedReader
from pathlib import Path
from typing import IO, Any

from mcap.data_stream import ReadDataStream
from mcap.exceptions import EndOfFile
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.records import Channel, Chunk, ChunkIndex, DataEnd, McapRecord, Message, Schema
from mcap.stream_reader import StreamReader
from mcap.summary import Summary

from ...core.errors import InputError
from ...messages.compression import decompress_bytes
from .records import (
    MAX_RECORD_BYTES,
    DamageHandler,
    Record,
    Storage,
    catch_damage,
    check_record_size,
    decompress_prefix,
    open_by_scanning,
)

_MAGIC = b"\x89MCAP0\r\n"
_RECORD_HEADER = struct.Struct("<BQ")  # opcode and length
_MESSAGE_HEADER = struct.Struct("<H4xQ8x")  # channel and log time
_CHUNK_HEADER = struct.Struct("<9x24xI12x")  # the CRC, among the fields of fixed size
_MESSAGE_OPCODE = int(Opcode.MESSAGE)


def open_mcap(path: Path, handle_damage: DamageHandler) -> Storage:
    """Open an MCAP file. ``handle_damage`` is called for each damaged chunk of an indexed file, which is skipped."""
    summary = None
    is_complete = False
    with path.open("rb") as file, catch_damage():
        file.seek(-len(_MAGIC), os.SEEK_END)
        if file.read() == _MAGIC:
            file.seek(0)
            summary = SeekingReader(file, record_size_limit=MAX_RECORD_BYTES).get_summary()
            is_complete = True
    if summary is None or summary.statistics is None or not (summary.chunk_indexes and summary.schemas):
        return open_by_scanning(partial(_scan_records, path, handle_damage if is_complete else None), is_complete)
    channels = {
        channel.id: (channel.topic, summary.schemas[channel.schema_id].name)
        for channel in summary.channels.values()
        if channel.schema_id in summary.schemas
    }
    counts: Counter[tuple[str, str]] = Counter()
    for channel_id, topic_and_type in channels.items():
        counts[topic_and_type] += summary.statistics.channel_message_counts.get(channel_id, 0)
    return Storage(counts, partial(_read_indexed_records, path, summary, channels, handle_damage), is_complete=True)


def _read_indexed_records(
    path: Path,
    summary: Summary,
    channels: dict[int, tuple[str, str]],
    handle_damage: DamageHandler,
    topics: Collection[str],
) -> Iterator[Record]:
    """Yield in order of log time. The time ranges of chunks may overlap."""
    selected = {channel_id: channel for channel_id, channel in channels.items() if channel[0] in topics}
    if not selected:
        return
    pending: list[tuple[int, int, int, Record]] = []  # a heap by log time, and then by position in the file
    with path.open("rb", buffering=0) as file:
        for index in sorted(summary.chunk_indexes, key=lambda index: index.message_start_time):
            if index.message_index_offsets and selected.keys().isdisjoint(index.message_index_offsets):
                continue
            while pending and pending[0][0] < index.message_start_time:
                yield heapq.heappop(pending)[-1]
            with catch_damage(handle_damage):
                for offset, record in _parse_messages(_read_chunk(file, index), selected):
                    heapq.heappush(pending, (record.log_time_ns, index.chunk_start_offset, offset, record))
    while pending:
        yield heapq.heappop(pending)[-1]


def _read_chunk(file: IO[bytes], index: ChunkIndex) -> bytes:
    check_record_size(max(index.uncompressed_size, index.compressed_size))
    file.seek(index.chunk_start_offset)
    (expected_crc,) = _CHUNK_HEADER.unpack_from(file.read(_CHUNK_HEADER.size + len(index.compression)))
    data = file.read(index.compressed_size)
    if index.compression:
        data = decompress_bytes(data, index.compression, MAX_RECORD_BYTES)
    if len(data) != index.uncompressed_size:
        raise InputError(f"a chunk has {len(data)} bytes, expected {index.uncompressed_size}")
    if expected_crc and zlib.crc32(data) != expected_crc:
        raise InputError("a chunk's CRC does not match")
    return data


def _parse_messages(chunk: bytes, channels: dict[int, tuple[str, str]]) -> Iterator[tuple[int, Record]]:
    """Yield each message of ``channels`` with its offset. The mcap package would copy every image once more."""
    view = memoryview(chunk)
    end = 0
    while end < len(chunk):
        opcode, length = _RECORD_HEADER.unpack_from(chunk, end)
        start = end + _RECORD_HEADER.size
        end = start + length
        if not opcode or end > len(chunk):
            raise InputError(f"a chunk has an invalid record at byte {start}")
        if opcode == _MESSAGE_OPCODE:
            channel_id, log_time_ns = _MESSAGE_HEADER.unpack_from(chunk, start)
            if channel_id in channels:
                topic, message_type = channels[channel_id]
                yield start, Record(topic, message_type, log_time_ns, view[start + _MESSAGE_HEADER.size : end])


def _scan_records(path: Path, handle_damage: DamageHandler | None) -> Iterator[Record]:
    schema_names = {0: ""}
    channels: dict[int, tuple[str, str]] = {}
    with path.open("rb") as file, catch_damage(handle_damage):
        for record in _unpack_chunks(file):
            if isinstance(record, Schema):
                schema_names[record.id] = record.name
            elif isinstance(record, Channel):
                channels[record.id] = (record.topic, schema_names[record.schema_id])
            elif isinstance(record, Message):
                topic, message_type = channels[record.channel_id]
                yield Record(topic, message_type, record.log_time, record.data)


def _unpack_chunks(file: BufferedReader) -> Iterator[McapRecord]:
    """Yield the records of the data section, with those of each chunk instead of the chunk."""
    for record in _read_data_section(file, skip_magic=False):
        if isinstance(record, Chunk):
            check_record_size(record.uncompressed_size)
            contents = BufferedReader(decompress_prefix(record.data, record.compression))
            yield from _read_data_section(contents, skip_magic=True)
        else:
            yield record


def _read_data_section(file: BufferedReader[Any], skip_magic: bool) -> Iterator[McapRecord]:
    """Yield records up to the end of the data. The last may be a chunk that was cut short."""
    offset = 0
    try:
        for record in StreamReader(file, skip_magic, emit_chunks=True, record_size_limit=MAX_RECORD_BYTES).records:
            yield record
            if isinstance(record, DataEnd) or _is_at_end(file):
                return
            offset = file.tell()
    except EndOfFile:
        file.seek(offset)
        if _RECORD_HEADER.unpack(file.read(_RECORD_HEADER.size))[0] != Opcode.CHUNK:
            raise
        yield Chunk.read(ReadDataStream(file))


def _is_at_end(file: BufferedReader) -> bool:
    """A power loss can leave zeros at the end of a file, and no opcode is zero."""
    return file.peek(1)[:1] in (b"", b"\0")
