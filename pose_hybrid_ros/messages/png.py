"""16-bit PNG images, from a message or a file."""

from __future__ import annotations

from typing import IO

import numpy as np
from PIL.PngImagePlugin import PngImageFile

from ..camera.frame import check_size
from ..core.errors import InputError


def decode_png(file: IO[bytes]) -> np.ndarray:
    """Return an (H, W) uint16 image. Its size is checked before anything is decompressed."""
    try:
        with PngImageFile(file) as image:
            if image.mode not in ("I;16", "I"):  # Older versions of Pillow use the second name.
                raise InputError(f"the PNG is {image.mode} with 8 bits or colour, and depth is one channel of 16 bits")
            check_size(image.height, image.width)
            image.load()
            return np.asarray(image).astype(np.uint16, copy=False)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Pillow reports damage with half a dozen unrelated types
        raise InputError(f"the PNG is cut short or damaged: {error}") from None
