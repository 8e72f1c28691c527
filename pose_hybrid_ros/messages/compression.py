"""Decompression with a limit on the output, for messages and for the chunks of bags."""

from __future__ import annotations

import bz2
import sys
import zlib
from importlib import import_module
from typing import Any

from ..core.errors import InputError

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


class SizeLimitError(InputError):
    """Data is larger than a stated limit. Unlike damage, this is never skipped."""


def import_zstd() -> Any:
    """Return the standard library's zstd module or its backport."""
    try:
        return import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
    except ImportError:
        raise InputError("zstd compression needs Python 3.14 or the package backports.zstd") from None


def create_decompressor(compression: str) -> Any:
    """Return an incremental decompressor for "zstd", "lz4", "bz2" or "zlib"."""
    if compression == "zstd":
        return import_zstd().ZstdDecompressor()
    if compression == "lz4":
        return import_module("lz4.frame").LZ4FrameDecompressor()
    if compression == "bz2":
        return bz2.BZ2Decompressor()
    if compression == "zlib":
        return zlib.decompressobj(zlib.MAX_WBITS + 32)  # accepts a zlib or a gzip header
    raise InputError(f"the compression {compression[:40]!r} is not zstd, lz4, bz2 or zlib")


def decompress_bytes(data: bytes, compression: str, max_bytes: int) -> bytes:
    """Decompress a complete stream. Raise ``SizeLimitError`` as soon as the output exceeds ``max_bytes``."""
    # python-lz4 allocates the whole of max_length at once, so the output is requested in growing pieces.
    piece_bytes = min(max(8 * len(data), 1 << 20), max_bytes + 1)
    decompressor = create_decompressor(compression)
    pieces = []
    size = 0
    while not decompressor.eof and size <= max_bytes:
        try:
            piece = decompressor.decompress(data, min(piece_bytes, max_bytes + 1 - size))
        except MemoryError:
            raise
        except Exception as error:  # The four libraries share no narrower base class.
            raise InputError(f"the {compression} data is damaged: {error}") from None
        if not piece and not decompressor.eof:
            raise InputError(f"the {compression} data is cut short after {size} bytes")
        data = getattr(decompressor, "unconsumed_tail", b"")  # Only zlib hands its unused input back.
        pieces.append(piece)
        size += len(piece)
    if size > max_bytes:
        raise SizeLimitError(f"the {compression} data decompresses past the limit of {max_bytes} bytes")
    return b"".join(pieces)
