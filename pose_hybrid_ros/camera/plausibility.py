"""Tests of intrinsics and depth values that are valid as numbers, but that no camera in a room produces."""

from __future__ import annotations

import math

import numpy as np

from .frame import Frame

_FIELD_OF_VIEW_RANGE_DEG = (15.0, 150.0)  # along the image's longer side
_MAX_FOCAL_RATIO = 2.2  # binning along one axis gives 2
_MAX_CENTRE_OFFSET = 0.12  # of the principal point from the image's centre, as a fraction of its size
_SAMPLES_PER_SIDE = 24
_MIN_READING_COUNT = 12
_TYPICAL_DEPTH_M = 3.0
_COMMON_UNITS_M = (1.0, 0.01, 0.001, 0.00025, 0.0002, 0.0001)


def find_intrinsics_problem(K: np.ndarray, shape: tuple[int, ...]) -> str:
    """Return why the (3, 3) ``K`` is implausible for an image of (height, width), or "" if it is plausible."""
    (fx, _, cx), (_, fy, cy), _ = np.reshape(K, (3, 3)).tolist()
    height, width = shape[:2]
    prefix = f"the intrinsics are implausible for a {width}x{height} image"
    if not (fx > 0 and fy > 0 and 1 / _MAX_FOCAL_RATIO < fx / fy < _MAX_FOCAL_RATIO):
        return f"{prefix}: the focal lengths are fx={fx:g} and fy={fy:g}, expected similar positive values"
    field_of_view_deg = math.degrees(2 * math.atan(max(width / fx, height / fy) / 2))
    if not _FIELD_OF_VIEW_RANGE_DEG[0] < field_of_view_deg < _FIELD_OF_VIEW_RANGE_DEG[1]:
        return (
            f"{prefix}: the focal length fx={fx:g} gives a field of view of {field_of_view_deg:.0f} degrees; "
            "it must be in pixels"
        )
    # Another resolution moves the principal point the same way along both axes; a crop usually does not.
    offsets = (cx / width - 0.5, cy / height - 0.5)
    if min(offsets) > _MAX_CENTRE_OFFSET or max(offsets) < -_MAX_CENTRE_OFFSET:
        return (
            f"{prefix}: the principal point ({cx:g}, {cy:g}) is the centre of a {2 * cx:.0f}x{2 * cy:.0f} image; "
            "unless the image is cropped, K is that of another resolution"
        )
    return ""


def sample_depth(frame: Frame) -> np.ndarray:
    """Return the sorted readings on a coarse grid in metres; empty if there are too few to judge."""
    height, width = frame.depth.shape
    values = frame.depth[:: height // _SAMPLES_PER_SIDE + 1, :: width // _SAMPLES_PER_SIDE + 1].ravel()
    # The largest uint16 is some drivers' mark for a saturated pixel.
    values = values[(values > 0) & (values < (65535 if values.dtype.kind == "u" else np.inf))]
    if len(values) < _MIN_READING_COUNT:
        return np.empty(0)
    return np.sort(values).astype(np.float64) * frame.unit


def suggest_depth_unit(median_depth_m: float, unit: float) -> float:
    """Return the common unit, other than ``unit``, that brings the median depth nearest to that of a room."""
    ideal_unit = unit * _TYPICAL_DEPTH_M / median_depth_m
    alternatives = (candidate for candidate in _COMMON_UNITS_M if candidate != unit)
    return min(alternatives, key=lambda candidate: abs(math.log(candidate / ideal_unit)))
