"""GIF's LZW compression. Pillow's encoder takes longer than the estimator does for a frame."""

from __future__ import annotations

import numpy as np

from ..core.jit import kernel

_SYMBOL_BITS = 8
_CLEAR_CODE = 1 << _SYMBOL_BITS
_END_CODE = _CLEAR_CODE + 1
_FIRST_FREE_CODE = _CLEAR_CODE + 2
_CODE_COUNT = 4096
_MAX_BLOCK_BYTES = 255


class LzwEncoder:
    """Encodes images one after another, reusing its dictionary's memory."""

    def __init__(self) -> None:
        self._codes = np.zeros(_CLEAR_CODE * _CODE_COUNT, np.uint16)  # by symbol * _CODE_COUNT + prefix code
        self._keys = np.zeros(_CODE_COUNT, np.uint32)  # each code's index in the above, to clear it again

    def encode(self, pixels: bytes) -> bytes:
        """Return a GIF's image data for palette indices: the code size, the sub-blocks and the terminator."""
        output = np.empty(2 * len(pixels) + 8, np.uint8)
        size = _compress_pixels(np.frombuffer(pixels, np.uint8), self._codes, self._keys, output)
        full_size = size - size % _MAX_BLOCK_BYTES
        blocks = np.full((size // _MAX_BLOCK_BYTES, 1 + _MAX_BLOCK_BYTES), _MAX_BLOCK_BYTES, np.uint8)
        blocks[:, 1:] = output[:full_size].reshape(-1, _MAX_BLOCK_BYTES)
        last_block = bytes([size - full_size]) + output[full_size:size].tobytes() if size > full_size else b""
        return bytes([_SYMBOL_BITS]) + blocks.tobytes() + last_block + b"\0"


@kernel
def _compress_pixels(pixels: np.ndarray, codes: np.ndarray, keys: np.ndarray, output: np.ndarray) -> int:
    """Write the code stream of at least one pixel to ``output`` and return its size. ``codes`` is left zeroed."""
    code_bits = _SYMBOL_BITS + 1
    next_code = _FIRST_FREE_CODE
    bit_buffer = _CLEAR_CODE
    bit_count = code_bits
    size = 0
    index = 0
    while index < len(pixels):
        prefix = int(np.int64(pixels[index]))
        key = 0
        index += 1
        while index < len(pixels):  # finds the longest string that has a code
            key = int(np.int64(pixels[np.uint64(index)])) * _CODE_COUNT + prefix
            code = int(np.int64(codes[np.uint64(key)]))
            if code == 0:
                break
            prefix = code
            index += 1
        bit_buffer |= prefix << bit_count
        bit_count += code_bits
        if next_code == 1 << code_bits and next_code < _CODE_COUNT:
            code_bits += 1
        is_last = index == len(pixels)
        if is_last or next_code == _CODE_COUNT:
            bit_buffer |= (_END_CODE if is_last else _CLEAR_CODE) << bit_count
            bit_count += code_bits + (7 if is_last else 0)  # The padding completes the last byte.
            for code in range(_FIRST_FREE_CODE, next_code):
                codes[keys[code]] = 0
            code_bits = _SYMBOL_BITS + 1
            next_code = _FIRST_FREE_CODE
        else:
            codes[key] = next_code
            keys[next_code] = key
            next_code += 1
        while bit_count >= 8:
            output[size] = bit_buffer & 0xFF
            size += 1
            bit_buffer >>= 8
            bit_count -= 8
    return size
