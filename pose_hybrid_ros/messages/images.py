"""The pixels of Image and CompressedImage messages."""

from __future__ import annotations

import struct
from io import BytesIO
from typing import Any

import numpy as np

from ..camera.frame import check_size
from ..core.errors import InputError
from .compression import ZSTD_MAGIC, decompress_bytes
from .points import make_strided_view

DEPTH_ENCODINGS = {"16UC1": "u2", "mono16": "u2", "32FC1": "f4", "64FC1": "f8"}  #: NumPy's code for each

_COLOUR_PREFIXES = ("rgb", "bgr", "yuv", "yuy", "uyvy", "nv", "bayer", "8uc3", "8uc4", "jpeg", "jpg")
_PNG_MAGIC = b"\x89PNG"
_DEPTH_TRANSPORTS = ("", "compressedDepth", "compressedDepth png", "compressedDepth rvl")
_DEPTH_HEADER = struct.Struct("<4xff")  # compressedDepth: an unused format, then A and B of z = A / (q - B)
_ZSTD_HEADER = struct.Struct("<IIBII")  # zstd: height, width, is_bigendian, step and the length of the encoding
_MAX_ROW_PADDING_BYTES = 4096
_MAX_ENCODING_BYTES = 64


def view_image_array(image: Any) -> np.ndarray:
    """Return an Image's pixels as an (H, W) view, in the message's byte order."""
    dtype = _get_dtype(image.encoding, image.is_bigendian)
    check_size(image.height, image.width)
    return _view_rows(image.data, dtype, (image.height, image.width), image.step)


def decompress_image(image: Any) -> np.ndarray:
    """Return a CompressedImage's (H, W) pixels: as they were before compression, or float32 metres if quantised."""
    data = np.frombuffer(image.data, np.uint8)
    if image.format == "zstd":
        return _decompress_zstd_image(data)
    if _is_depth_png(image):
        return _decode_png(data)
    encoding, _, transport = image.format.partition(";")
    is_quantised = _get_dtype(encoding.strip()).itemsize == 4
    if transport.strip() not in _DEPTH_TRANSPORTS:
        raise InputError(f"the format {image.format!r} does not keep depth: use the compressedDepth topic")
    if len(data) <= _DEPTH_HEADER.size:
        raise InputError(f"the compressed image has only {len(data)} bytes")
    payload = data[_DEPTH_HEADER.size :]
    if "rvl" in transport:
        from .rvl import decode_rvl  # loads numba

        values = decode_rvl(payload)
    else:
        values = _decode_png(payload)
    return _dequantise(values, *_DEPTH_HEADER.unpack_from(data.data)) if is_quantised else values


def has_depth_encoding(image: Any) -> bool:
    """Return whether an Image or a CompressedImage has an encoding and a transport that keep depth."""
    if hasattr(image, "encoding"):
        return image.encoding in DEPTH_ENCODINGS
    if image.format == "zstd":
        return _read_zstd_encoding(np.frombuffer(image.data, np.uint8)) in DEPTH_ENCODINGS
    encoding, _, transport = image.format.partition(";")
    return _is_depth_png(image) or (encoding.strip() in DEPTH_ENCODINGS and transport.strip() in _DEPTH_TRANSPORTS)


def _is_depth_png(image: Any) -> bool:
    """Return whether this is the `compressed` transport with a 16-bit greyscale PNG, which is lossless."""
    head = bytes(image.data[:26])
    encoding = image.format.partition(";")[0].strip()
    return encoding in ("png", "16UC1", "mono16") and head.startswith(_PNG_MAGIC) and head[24:] == b"\x10\x00"


def _view_rows(buffer: Any, dtype: np.dtype, shape: tuple[int, int], step: int) -> np.ndarray:
    height, width = shape
    data = np.frombuffer(buffer, np.uint8)
    if step < width * dtype.itemsize:
        raise InputError(f"the image's step of {step} bytes is too short for {width} pixels of {dtype.itemsize} bytes")
    if len(data) != height * step:
        raise InputError(f"the image has {len(data)} bytes, where {height} rows of step {step} need {height * step}")
    return make_strided_view(data, dtype, shape, (step, dtype.itemsize))


def _read_zstd_encoding(data: np.ndarray) -> str:
    """Return the original image's encoding, or "" if the header is incomplete."""
    if len(data) < _ZSTD_HEADER.size:
        return ""
    length = min(_ZSTD_HEADER.unpack_from(data.data)[-1], _MAX_ENCODING_BYTES)
    return data[_ZSTD_HEADER.size :][:length].tobytes().decode("ascii", "replace")


def _decompress_zstd_image(data: np.ndarray) -> np.ndarray:
    encoding = _read_zstd_encoding(data)
    if not encoding:
        raise InputError(f"the zstd image's header is incomplete: it has {len(data)} bytes and no encoding")
    height, width, is_bigendian, step, encoding_length = _ZSTD_HEADER.unpack_from(data.data)
    dtype = _get_dtype(encoding, is_bigendian)
    check_size(height, width)
    if step > width * dtype.itemsize + _MAX_ROW_PADDING_BYTES:
        raise InputError(f"the zstd image's step of {step} bytes is too long for {width} pixels of {encoding}")
    payload = data[_ZSTD_HEADER.size + encoding_length :].tobytes()
    # Despite its name, the plugin writes zlib streams, except in its latest versions.
    compression = "zstd" if payload.startswith(ZSTD_MAGIC) else "zlib"
    return _view_rows(decompress_bytes(payload, compression, height * step), dtype, (height, width), step)


def _dequantise(values: np.ndarray, a: float, b: float) -> np.ndarray:
    if not (0 < a < np.inf and abs(b) < np.inf):
        raise InputError(f"the compressed image's quantisation is damaged: A={a:g}, B={b:g}")
    with np.errstate(all="ignore"):
        depth_m = np.float32(a) / (values - np.float32(b))
    depth_m[values == 0] = 0
    return depth_m


def _decode_png(data: np.ndarray) -> np.ndarray:
    from .png import decode_png  # loads Pillow

    return decode_png(BytesIO(data.tobytes()))


def _get_dtype(encoding: str, is_bigendian: int = 0) -> np.dtype:
    if encoding in DEPTH_ENCODINGS:
        return np.dtype((">" if is_bigendian else "<") + DEPTH_ENCODINGS[encoding])
    if encoding.lower().startswith(_COLOUR_PREFIXES):
        description = "a colour image"
    elif encoding in ("mono8", "8UC1", "16SC1"):
        description = "a grey or disparity image"
    else:
        description = "an unknown kind of image"
    raise InputError(
        f"{encoding!r} is {description}, not depth: use the depth topic, whose encoding is 16UC1, mono16 or 32FC1"
    )
