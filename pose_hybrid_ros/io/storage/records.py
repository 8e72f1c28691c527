"""What the storage formats have in common: the record type, the size limit and the handling of damage."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import NamedTuple

from ...messages.compression import SizeLimitError, create_decompressor

MAX_RECORD_BYTES = 512 << 20  # of a chunk or a message, decompressed; the largest cloud fits
_PIECE_BYTES = 1 << 14  # of compressed data at a time: damage loses only the piece that it is in
_MAX_OUTPUT_PIECE_BYTES = 1 << 22


class Record(NamedTuple):
    """One serialised message."""

    topic: str
    message_type: str
    log_time_ns: int  #: the time of recording
    data: bytes | memoryview


class Storage(NamedTuple):
    """One opened file of a bag."""

    counts: Counter[tuple[str, str]]  #: the number of messages by topic and type
    read_records: Callable[[Collection[str]], Iterator[Record]]  #: yields the records of some topics, in order
    is_complete: bool  #: False if the file has no usable index and is read from the front


DamageHandler = Callable[[Exception], None]


@contextmanager
def catch_damage(handle_damage: DamageHandler | None = None) -> Iterator[None]:
    """End the block at a parsing error. A lack of memory or permission, and a size past the limit, propagate."""
    try:
        yield
    except (MemoryError, SizeLimitError, PermissionError):
        raise
    except Exception as error:  # The parsers and decompressors share no narrower base class.
        if handle_damage is not None:
            handle_damage(error)


def open_by_scanning(scan_records: Callable[[], Iterator[Record]], is_complete: bool = False) -> Storage:
    """Return the storage of a file without an index, which ``scan_records`` reads from the front."""

    def read_records(topics: Collection[str]) -> Iterator[Record]:
        return (record for record in scan_records() if record.topic in topics)

    counts = Counter((record.topic, record.message_type) for record in scan_records())
    return Storage(counts, read_records, is_complete)


def check_record_size(size: int) -> None:
    """Raise ``SizeLimitError`` if a chunk of ``size`` bytes is past the limit."""
    if size > MAX_RECORD_BYTES:
        raise SizeLimitError(f"a chunk of at least {size >> 20} MB is past the limit of {MAX_RECORD_BYTES >> 20} MB")


def decompress_prefix(data: bytes, compression: str) -> BytesIO:
    """Return as much of a chunk as can be decompressed from ``data``, which may be cut short or damaged."""
    if not compression:
        return BytesIO(data)
    output = BytesIO()
    with catch_damage():
        decompressor = create_decompressor(compression)
        for start in range(0, len(data), _PIECE_BYTES):
            piece = data[start : start + _PIECE_BYTES]
            while not decompressor.eof and output.write(decompressor.decompress(piece, _MAX_OUTPUT_PIECE_BYTES)):
                check_record_size(output.tell())
                piece = b""
    output.seek(0)
    return output
