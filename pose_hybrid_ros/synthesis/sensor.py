"""The noise and the missing readings of structured-light, stereo and time-of-flight cameras and their drivers."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter

from ..core.jit import kernel

#: The fraction of frames from each type of sensor.
SENSOR_FRACTIONS = {"structured_light": 0.45, "stereo": 0.27, "time_of_flight": 0.28}
#: Dropout thresholds, in standard deviations of the dropout noise, of a surface that is never or always lost.
NEVER_LOST = 9.0
ALWAYS_LOST = -9.0

_NOISE_TILE_SIZE = 256
_FILL_FROM_LEFT, _FILL_FARTHEST, _FILL_NEAREST = range(3)


class Sensor(NamedTuple):
    """The faults of one camera. Lengths in the image are in pixels."""

    dilation_probability: float  #: that a near surface extends one pixel past its edge
    edge_jitter: float  #: standard deviation of the fine displacement of edges
    edge_warp: float  #: standard deviation of the coarse displacement of edges
    blur_threshold_m: float  #: depth steps below this are smoothed
    pixel_noise_m: float  #: uncorrelated noise at 2 m
    patch_noise_m: float  #: noise at 2 m that is correlated over a few pixels
    wave_noise_m: float  #: noise at 2 m that is correlated over tens of pixels
    inverse_depth_step: float  #: quantisation, in 1/m
    shadow_disparity: float  #: signed baseline times focal length; near surfaces shadow those beside them
    edge_dropout_probability: float  #: of no reading at an edge or on a steep slope
    flying_pixel_probability: float  #: that a pixel at an edge lies between the two surfaces
    speckle_fraction: float  #: the fraction of the dropout noise's variance that is uncorrelated
    max_range_m: float
    valid_radius: float  #: the fraction of the half diagonal that has readings
    depth_step_mm: int = 1  #: quantisation by the driver
    max_filled_width: int = 0  #: the driver fills horizontal gaps up to this width
    fill_mode: int = _FILL_FROM_LEFT
    margins: tuple[int, int, int, int] = (0, 0, 0, 0)  #: without readings: top, bottom, left, right
    depth_scale: float = 1.0  #: measured over true depth
    focal_scale: float = 1.0  #: reported over true focal length


def sample_sensor(kind: str, focal_length: float, rng: Generator) -> Sensor:
    """Sample a calibrated sensor of a ``kind`` in ``SENSOR_FRACTIONS``, without driver faults."""
    uniform = rng.uniform
    shadow_disparity = float((rng.integers(3) - 1) * uniform(0.02, 0.08) * focal_length)
    if kind == "structured_light":
        return Sensor(
            dilation_probability=uniform(0, 1),
            edge_jitter=uniform(0.15, 0.75),
            edge_warp=uniform(0, 0.4),
            blur_threshold_m=uniform(0.03, 0.12),
            pixel_noise_m=uniform(0.001, 0.005),
            patch_noise_m=uniform(0, 0.005),
            wave_noise_m=uniform(0, 0.004),
            inverse_depth_step=uniform(0.001, 0.0035),
            shadow_disparity=shadow_disparity,
            edge_dropout_probability=uniform(0, 0.9) ** 3,
            flying_pixel_probability=0.0,
            speckle_fraction=uniform(0, 0.1),
            max_range_m=uniform(4.5, 12),
            valid_radius=2.0,
        )
    if kind == "stereo":
        return Sensor(
            dilation_probability=uniform(0, 1),
            edge_jitter=uniform(0.3, 1.1),
            edge_warp=uniform(0, 1.1),
            blur_threshold_m=uniform(0.05, 0.3),
            pixel_noise_m=uniform(0.001, 0.005),
            patch_noise_m=uniform(0.003, 0.016),
            wave_noise_m=0.025 * uniform(0.2, 1) ** 2,
            inverse_depth_step=1e-5,
            shadow_disparity=shadow_disparity,
            edge_dropout_probability=uniform(0, 1) ** 2,
            flying_pixel_probability=uniform(0, 0.6) ** 2,
            speckle_fraction=uniform(0, 0.06),
            max_range_m=uniform(4.5, 12),
            valid_radius=2.0,
        )
    return Sensor(
        dilation_probability=uniform(0, 0.3),
        edge_jitter=uniform(0, 0.3),
        edge_warp=0.0,
        blur_threshold_m=uniform(0, 0.04),
        pixel_noise_m=uniform(0.001, 0.007),
        patch_noise_m=uniform(0, 0.002),
        wave_noise_m=uniform(0, 0.003),
        inverse_depth_step=1e-5,
        shadow_disparity=shadow_disparity / 4,
        edge_dropout_probability=uniform(0, 1),
        flying_pixel_probability=uniform(0, 0.7),
        speckle_fraction=uniform(0.05, 0.7),
        max_range_m=uniform(4.5, 12),
        valid_radius=uniform(0.75, 1.2),
    )


def add_driver_faults(sensor: Sensor, width: int, rng: Generator, can_fill_holes: bool = True) -> Sensor:
    """Add, each at random, coarse quantisation, hole filling, registration margins and calibration errors."""
    if rng.random() < 0.12:
        sensor = sensor._replace(depth_step_mm=int(rng.integers(4, 31)))
    if can_fill_holes and rng.random() < 0.13:
        max_width = (3, 8, 16, width)[rng.integers(4)]
        sensor = sensor._replace(max_filled_width=max_width, fill_mode=int(rng.integers(3)))
    if rng.random() < 0.45:
        sensor = sensor._replace(margins=tuple(rng.integers(1, width // 14 + 2, 4).tolist()))
    if rng.random() < 0.3:
        sensor = sensor._replace(depth_scale=rng.uniform(0.95, 1.05), focal_scale=rng.uniform(0.95, 1.05))
    return sensor


# The planes of the noise texture. The last two are uniform in 0 to 1; the others are standard normal.
_WHITE_A, _WHITE_B, _FINE_A, _FINE_B, _PATCH_A, _PATCH_B, _WAVE, _DROPOUT, _UNIFORM_A, _UNIFORM_B = range(10)


@cache
def _make_noise_texture(width: int) -> np.ndarray:
    """Return (10, 256, W) periodic noise, in which any column of the first tile can start a row of ``width``."""
    rng = np.random.default_rng(0)
    shape = (_NOISE_TILE_SIZE, _NOISE_TILE_SIZE)
    sigmas = (0, 0, 1.1, 1.1, 3, 3, 9, 2, 6)
    tiles = [gaussian_filter(rng.normal(size=shape), sigma, mode="wrap") for sigma in sigmas]
    tiles = [(tile - tile.mean()) / tile.std() for tile in tiles]
    dropout = 0.6 * tiles[-2] + 0.8 * tiles[-1]
    uniform = tiles[_FINE_A].ravel().argsort().argsort().reshape(shape).T / _NOISE_TILE_SIZE**2
    planes = np.array([*tiles[:_DROPOUT], dropout, uniform[::-1], uniform], np.float32)
    return np.tile(planes, width // _NOISE_TILE_SIZE + 2)


def simulate_sensor(
    inverse_depth: np.ndarray, surface_ids: np.ndarray, dropout_thresholds: np.ndarray, sensor: Sensor, rng: Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return the measured uint16 depth in millimetres, and the id of the surface that each pixel measures.

    A pixel has no reading where standard normal noise exceeds its surface's entry of the (256,) ``dropout_thresholds``.
    """
    height, width = inverse_depth.shape
    row_offset, column_offset = rng.integers(_NOISE_TILE_SIZE, size=2)
    texture = _make_noise_texture(width)
    depth_mm, measured_ids = _measure_depth(
        inverse_depth, surface_ids, dropout_thresholds, sensor, texture, row_offset, column_offset
    )
    if sensor.max_filled_width:
        _fill_holes(depth_mm, measured_ids, sensor.max_filled_width, sensor.fill_mode)
    top, bottom, left, right = sensor.margins
    depth_mm[:top] = 0
    depth_mm[height - bottom :] = 0
    depth_mm[:, :left] = 0
    depth_mm[:, width - right :] = 0
    return depth_mm, measured_ids


@kernel
def _measure_depth(
    inverse_depth: np.ndarray,
    surface_ids: np.ndarray,
    dropout_thresholds: np.ndarray,
    sensor: Sensor,
    texture: np.ndarray,
    row_offset: int,
    column_offset: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Process each row in separate passes, so that the passes over all pixels vectorise."""
    f32 = np.float32
    height, width = inverse_depth.shape
    depth_mm = np.empty((height, width), np.uint16)
    measured_ids = np.empty((height, width), np.uint8)
    flat_values = inverse_depth.reshape(-1)
    flat_ids = surface_ids.reshape(-1)
    sources = np.empty(width, np.uint32)
    is_edge = np.empty(width, np.bool_)
    buffers = np.empty((7, width), np.float32)
    centre, left, right, above, below = buffers[0], buffers[1], buffers[2], buffers[3], buffers[4]
    thresholds, values = buffers[5], buffers[6]
    max_squared_radius = f32(sensor.valid_radius**2 * (height**2 + width**2) / 4)
    jitter, warp = f32(sensor.edge_jitter), f32(sensor.edge_warp)
    speckle_weight = f32(np.sqrt(sensor.speckle_fraction))
    patch_weight = f32(np.sqrt(1 - sensor.speckle_fraction))
    inverse_step = f32(sensor.inverse_depth_step)
    steps_per_metre = f32(1000 * sensor.depth_scale / sensor.depth_step_mm)
    for row in range(height):
        texture_row = (row + row_offset) & (_NOISE_TILE_SIZE - 1)
        white_a = texture[_WHITE_A, texture_row, column_offset:]
        white_b = texture[_WHITE_B, texture_row, column_offset:]
        fine_a = texture[_FINE_A, texture_row, column_offset:]
        fine_b = texture[_FINE_B, texture_row, column_offset:]
        patch_a = texture[_PATCH_A, texture_row, column_offset:]
        patch_b = texture[_PATCH_B, texture_row, column_offset:]
        wave = texture[_WAVE, texture_row, column_offset:]
        dropout = texture[_DROPOUT, texture_row, column_offset:]
        uniform_a = texture[_UNIFORM_A, texture_row, column_offset:]
        uniform_b = texture[_UNIFORM_B, texture_row, column_offset:]
        ids = measured_ids[row]

        for c in range(width):
            y = f32(row + 0.5) + jitter * (f32(0.85) * fine_a[c] + f32(0.4) * white_a[c]) + warp * patch_a[c]
            x = f32(c) + f32(0.5) + jitter * (f32(0.85) * fine_b[c] + f32(0.4) * white_b[c]) + warp * patch_b[c]
            sources[c] = min(max(np.int32(y), 1), height - 2) * width + min(max(np.int32(x), 1), width - 2)
        for c in range(width):
            source = sources[c]
            centre[c] = flat_values[source]
            left[c] = flat_values[source - np.uint32(1)]
            right[c] = flat_values[source + np.uint32(1)]
            above[c] = flat_values[source - np.uint32(width)]
            below[c] = flat_values[source + np.uint32(width)]
            surface_id = flat_ids[source]
            ids[c] = surface_id
            thresholds[c] = dropout_thresholds[surface_id]
        for c in range(width):
            nearest = max(left[c], right[c], above[c], below[c])
            is_edge[c] = nearest - min(left[c], right[c], above[c], below[c]) > f32(0.04) * nearest
        for c in range(width):
            if not is_edge[c]:
                continue
            if uniform_b[c] < sensor.dilation_probability:
                for neighbour in (sources[c] - 1, sources[c] + 1, sources[c] - width, sources[c] + width):
                    if flat_values[neighbour] > centre[c]:
                        centre[c] = flat_values[neighbour]
                        ids[c] = flat_ids[neighbour]
                        thresholds[c] = dropout_thresholds[ids[c]]
            if 1 - uniform_a[c] < sensor.flying_pixel_probability:
                farthest = min(left[c], right[c], above[c], below[c])
                centre[c] = farthest + (max(left[c], right[c], above[c], below[c]) - farthest) * uniform_b[c]
            if uniform_a[c] < sensor.edge_dropout_probability:
                thresholds[c] = ALWAYS_LOST
        for c in range(width):
            tolerance = f32(sensor.blur_threshold_m) * centre[c] * centre[c]
            left_weight = f32(abs(left[c] - centre[c]) < tolerance)
            right_weight = f32(abs(right[c] - centre[c]) < tolerance)
            above_weight = f32(abs(above[c] - centre[c]) < tolerance)
            below_weight = f32(abs(below[c] - centre[c]) < tolerance)
            total = left_weight * left[c] + right_weight * right[c] + above_weight * above[c] + below_weight * below[c]
            values[c] = (centre[c] + total) / (f32(1) + left_weight + right_weight + above_weight + below_weight)

        # A pixel is in shadow if a nearer surface covers its column in the projector's or second camera's view.
        max_projected_column = f32(-1e9)
        for step in range(width if sensor.shadow_disparity else 0):
            column = np.uint32(step if sensor.shadow_disparity > 0 else width - 1 - step)
            projected_column = f32(step) - f32(abs(sensor.shadow_disparity)) * values[column]
            if projected_column < max_projected_column - f32(0.8):
                thresholds[column] = ALWAYS_LOST
            max_projected_column = max(max_projected_column, projected_column)

        output = depth_mm[row]
        squared_row_distance = f32((row - height / 2) ** 2)
        for c in range(width):
            noise = patch_weight * dropout[c] + speckle_weight * white_a[c]
            squared_radius = squared_row_distance + (f32(c) - f32(width / 2)) ** 2
            is_lost = (noise > thresholds[c]) | (values[c] * f32(sensor.max_range_m) < f32(1) + f32(0.12) * noise)
            is_lost |= squared_radius > max_squared_radius * (f32(1) - f32(0.12) * noise)
            value = values[c] + f32(sensor.pixel_noise_m / 4) * white_b[c] + f32(sensor.patch_noise_m / 4) * patch_a[c]
            value += f32(sensor.wave_noise_m / 4) * wave[c]
            value = f32(np.int32(value / inverse_step + f32(0.5))) * inverse_step
            is_lost |= (value < f32(0.05)) | (value > f32(3.3))
            step_count = np.int32(f32(0) if is_lost else steps_per_metre / value + f32(0.5))
            output[c] = step_count * np.int32(sensor.depth_step_mm)
    return depth_mm, measured_ids


@kernel
def _fill_holes(depth_mm: np.ndarray, surface_ids: np.ndarray, max_width: int, mode: int) -> None:
    """Fill each horizontal gap of at most ``max_width`` pixels from one of its two ends, in place."""
    for row in range(depth_mm.shape[0]):
        previous = -1
        for column in range(depth_mm.shape[1]):
            if depth_mm[row, column] == 0:
                continue
            if previous >= 0 and 1 < column - previous <= max_width + 1:
                is_right_farther = depth_mm[row, column] > depth_mm[row, previous]
                use_right = mode != _FILL_FROM_LEFT and is_right_farther == (mode == _FILL_FARTHEST)
                source = column if use_right else previous
                for hole in range(previous + 1, column):
                    depth_mm[row, hole] = depth_mm[row, source]
                    surface_ids[row, hole] = surface_ids[row, source]
            previous = column
