"""A calibration in YAML, as camera_calibration or OpenCV writes it, or as `ros2 topic echo` prints a CameraInfo."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import charset_normalizer
import numpy as np
import yaml

from ..core.errors import InputError
from ..messages.calibration import Calibration

FILE_NAMES = ("camera_info.yaml", "camera_info.yml")  # in any case
MAX_FILE_BYTES = 1 << 16
_MAX_MAGNITUDE = 1e9


def find_calibration_file(directory: Path) -> Path | None:
    return min((file for file in directory.iterdir() if file.name.lower() in FILE_NAMES), default=None)


def read_calibration_file(path: Path) -> Calibration:
    """Read the file's first document."""
    fields = _load_fields(path)

    def get_numbers(keys: Sequence[str], count: int | None, default: Any = None) -> list[float]:
        key = next((key for key in keys if key in fields), keys[0])
        return _convert_numbers(path, key, fields.get(key, default), count)

    def get_integer(*keys: str) -> int:
        return int(get_numbers(keys, 1, 0)[0])

    K = get_numbers(("camera_matrix", "k"), 9)
    P = get_numbers(("projection_matrix", "p"), 12, [0] * 12)
    D = get_numbers(("distortion_coefficients", "d"), None, [])
    model = fields.get("distortion_model", "plumb_bob")
    if not isinstance(model, str):
        raise InputError(f"{path} needs distortion_model to be a name, such as plumb_bob")
    return Calibration(
        size=(get_integer("image_width", "width"), get_integer("image_height", "height")),
        K=np.array(K).tobytes(),
        P=np.array(P).tobytes(),
        D=np.array(D).tobytes(),
        model=model.strip().lower(),
        binning=(get_integer("binning_x"), get_integer("binning_y")),
        roi=(
            get_integer("roi.x_offset"),
            get_integer("roi.y_offset"),
            get_integer("roi.width"),
            get_integer("roi.height"),
        ),
    )


def _load_fields(path: Path) -> dict[str, Any]:
    """Return the top-level entries and those of ``roi``, by lower-case key. Scalars are text."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is past the limit of {MAX_FILE_BYTES >> 10} kB for a calibration")
    text = str(charset_normalizer.from_path(path).best() or "")
    text = text.replace("%YAML:1.0", "", 1)  # OpenCV's header, which is not valid YAML
    try:
        document = next(filter(None, yaml.load_all(text, yaml.BaseLoader)), None)  # BaseLoader ignores OpenCV's tags.
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{path} is not YAML: {' '.join(str(error).split())}") from None
    fields = {str(key).lower(): value for key, value in document.items()} if isinstance(document, dict) else {}
    if isinstance(fields.get("roi"), dict):
        fields |= {f"roi.{key}": value for key, value in fields["roi"].items()}
    return fields


def _convert_numbers(path: Path, key: str, entry: Any, count: int | None) -> list[float]:
    """Convert a number, a list, a list of rows, or a matrix with ``data``. A ``count`` of None allows any length."""
    entry = entry.get("data") if isinstance(entry, dict) else entry
    items = entry if isinstance(entry, list) else [entry]
    if len(items) <= 4 and all(isinstance(row, list) for row in items):
        items = [item for row in items for item in row]
    try:
        numbers = [float(item) for item in items]
    except (TypeError, ValueError):
        numbers = [np.nan]
    if not (np.abs(numbers) < _MAX_MAGNITUDE).all() or len(numbers) != (count or len(numbers)):
        expected = "a number" if count == 1 else f"{count or 'a list of'} numbers"
        raise InputError(f"{path} needs {key} with {expected}")
    return numbers
