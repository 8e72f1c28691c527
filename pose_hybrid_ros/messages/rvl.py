"""RVL, the run-length and variable-length depth code of Wilson (2017), as compressedDepth lays it out."""

from __future__ import annotations

import numpy as np

from ..camera.frame import check_size
from ..core.errors import InputError
from ..core.jit import kernel

# The decoder's states: what the next number encodes.
_ZERO_COUNT = 0
_READING_COUNT = 1
_DELTA = 2


def decode_rvl(payload: np.ndarray) -> np.ndarray:
    """Decode bytes (uint32 width and height, then 32-bit words) to an (H, W) uint16 image."""
    words = payload[: len(payload) // 4 * 4].view("<u4").copy()
    if len(words) < 3:
        raise InputError(f"the RVL image is cut short: it has only {len(payload)} bytes")
    width, height = words[:2].tolist()
    check_size(height, width)
    pixels = np.zeros(height * width, np.uint16)
    if not _decode_words(words[2:], pixels):
        raise InputError(f"the RVL image is cut short or damaged: its runs do not add up to {width}x{height}")
    return pixels.reshape(height, width)


def encode_rvl(depth: np.ndarray) -> bytes:
    """Encode an (H, W) uint16 image, for benchmarks."""
    pixels = depth.ravel().astype(np.int64)
    run_edges = [0, *np.flatnonzero(np.diff(pixels > 0, prepend=False)), len(pixels)]
    if len(run_edges) % 2 == 0:  # The stream ends with a run of readings, which may be empty.
        run_edges.append(len(pixels))
    run_lengths = np.diff(run_edges)  # of zeros and of readings, alternating
    reading_counts = run_lengths[1::2]
    deltas = np.diff(pixels[pixels > 0], prepend=0)
    zigzag_deltas = deltas << 1 ^ deltas >> 63
    run_starts = np.cumsum(reading_counts) - reading_counts
    numbers = np.insert(zigzag_deltas, run_starts.repeat(2), run_lengths)
    groups = numbers[:, None] >> np.arange(0, 27, 3)
    is_emitted = (groups > 0) | (np.arange(9) == 0)
    nibbles = (groups & 7 | np.where(groups > 7, 8, 0))[is_emitted]
    words = np.pad(nibbles, (0, -len(nibbles) % 8)).reshape(-1, 8) @ 16 ** np.arange(7, -1, -1)
    return np.array([depth.shape[1], depth.shape[0], *words.tolist()], "<u4").tobytes()


@kernel
def _decode_words(words: np.ndarray, pixels: np.ndarray) -> bool:
    """Fill the zeroed ``pixels``. Return False if the words end early or run past the image."""
    pixel_index = 0
    remaining_readings = 0
    depth = 0
    number = 0
    number_bits = 0
    state = _ZERO_COUNT
    for word_index in range(len(words)):
        word = int(words[word_index])
        for nibble_shift in range(28, -4, -4):
            number |= (word >> nibble_shift & 7) << number_bits
            if word >> nibble_shift & 8:
                number_bits += 3
                if number_bits > 30:
                    return False
                continue
            if state == _DELTA:
                depth += (number >> 1) ^ -(number & 1)
                pixels[np.uint64(pixel_index)] = depth & 0xFFFF
                pixel_index += 1
                remaining_readings -= 1
            elif number > len(pixels) - pixel_index:
                return False
            elif state == _ZERO_COUNT:
                pixel_index += number
            else:
                remaining_readings = number
            number = 0
            number_bits = 0
            if remaining_readings:
                state = _DELTA
            elif pixel_index == len(pixels):
                return True
            else:
                state = _READING_COUNT if state == _ZERO_COUNT else _ZERO_COUNT
    return False
