"""A model of the static scene, which tells a body that has moved from furniture. No track influences it."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..camera.context import FrameContext
from ..camera.thumbnail import NO_READING_CM, Thumbnail
from ..core.jit import inner_kernel, kernel
from ..core.skeleton import N_JOINTS, PELVIS
from .config import BackgroundConfig

# The channels of a cell: the farthest confirmed depth, the previous reading, the seconds for which that surface has
# been visible, and the seconds for which it is remembered while it is hidden.
_DEPTH, _PREVIOUS_DEPTH, _VISIBLE_TIME, _LIFETIME = range(4)
_UNKNOWN, _STATIC, _FOREGROUND = range(3)
_NOISE_M = 0.07  # depth differences below this, plus the next constant times the squared depth, are noise
_NOISE_GROWTH_PER_M = 0.006
_MIN_EDGE_STEP_CM = 35
_MAX_JOINT_DEPTH_M = 0.25  # a joint further from the visible surface is hidden or wrong
_MIN_JOINT_COUNT = 4
_SUPPORT_PROBE_M = 0.3  # below the lowest joint, under it and under the pelvis, where a support is expected
_MIN_FREE_DEPTH_M = 0.5  # the camera sees this far past a probe that is in free space
_MAX_GROUNDED_HEIGHT_M = 0.45  # of the lowest joint above the floor
_MAX_SUNKEN_DEPTH_M = 0.3  # of the pelvis below the floor; deeper is a reflection
_IDENTITY = np.eye(4)
_NO_FLOOR = np.zeros(4)


class BodyObservation(NamedTuple):
    """The evidence of the scene about one skeleton."""

    #: The fraction of the visible joints in space that was seen empty before; NaN if the camera may have moved.
    foreground_fraction: float = math.nan
    static_time_s: float = 0.0  #: for which none of the visible joints has moved
    is_unsupported: bool = False  #: the body is in mid-air or under the floor
    background_start_time_s: float = 0.0  #: motion before this time is unknown


class BackgroundModel:
    """The farthest surface seen in each cell of a thumbnail, from a reference pose of the camera.

    It is trusted only while most depth edges of each direction stay where the model has them. A camera that moves
    without a pose, or with a wrong one, displaces the edges of all furniture.
    """

    def __init__(self, config: BackgroundConfig | None = None) -> None:
        self.config = config or BackgroundConfig()
        self.is_updated = False  #: whether the current frame was compared with the model
        self.is_trusted = False
        self._cells = np.zeros((0, 0, 4), np.float32)
        self._intrinsics = (0.0, 0.0, 0.0)
        self._reference_inverse: np.ndarray | None = None  # from the world to the reference camera
        self._to_reference = _IDENTITY
        self._thumbnail: Thumbnail | None = None
        self._start_time_s = self._update_time_s = self._trusted_time_s = -math.inf

    def update(self, thumbnail: Thumbnail, context: FrameContext) -> None:
        """Advance to a frame."""
        config = self.config
        self._thumbnail = thumbnail
        elapsed_s = context.time_s - self._update_time_s
        self.is_updated = elapsed_s >= config.update_interval_s or not context.step_s
        if not context.settings.track:
            return
        has_same_frame = (context.camera_pose is None) == (self._reference_inverse is None)
        if context.camera_pose is not None and self._reference_inverse is not None:
            self._to_reference = self._reference_inverse @ context.camera_pose
        if not self.is_updated and has_same_frame:
            return
        self._update_time_s = context.time_s
        image = thumbnail.get_image()
        has_same_camera = (image.intrinsics, image.depth_cm.shape) == (self._intrinsics, self._cells.shape[:2])
        if not (context.step_s and has_same_frame and has_same_camera):
            self._restart(thumbnail, context)
            return
        static_count, moved_fraction = _compare_edges(self._cells, image.depth_cm, self._intrinsics, self._to_reference)
        self.is_trusted = static_count >= config.min_static_edge_count and moved_fraction < config.max_moved_fraction
        if np.abs(self._to_reference - _IDENTITY).max() < config.max_pose_change:
            self._integrate(image.depth_cm, elapsed_s)
            if self.is_trusted:
                self._trusted_time_s = context.time_s
        if context.time_s - self._trusted_time_s > config.restart_timeout_s:
            self._restart(thumbnail, context)

    def observe_body(self, joints: np.ndarray, context: FrameContext) -> BodyObservation:
        """Return the evidence about (17, 3) ``joints`` in the optical frame of the current frame."""
        if self._thumbnail is None:
            return BodyObservation()
        image = self._thumbnail.get_image()
        floor_plane = _NO_FLOOR if context.floor_plane is None else context.floor_plane
        is_unsupported = _is_unsupported(image.depth_cm, image.intrinsics, joints, floor_plane)
        if not self.is_trusted or image.intrinsics != self._intrinsics:
            return BodyObservation(is_unsupported=is_unsupported)
        fraction, static_time_s = _observe_motion(
            self._cells, image.depth_cm, self._intrinsics, self._to_reference, joints
        )
        return BodyObservation(fraction, static_time_s, is_unsupported, self._start_time_s)

    def _restart(self, thumbnail: Thumbnail, context: FrameContext) -> None:
        image = thumbnail.get_image()
        self._cells = np.zeros((*image.depth_cm.shape, 4), np.float32)
        self._intrinsics = image.intrinsics
        self._reference_inverse = None if context.camera_pose is None else np.linalg.inv(context.camera_pose)
        self._to_reference = _IDENTITY
        self._start_time_s = self._trusted_time_s = context.time_s
        self.is_trusted = False
        self._integrate(image.depth_cm, self.config.update_interval_s)

    def _integrate(self, depth_cm: np.ndarray, elapsed_s: float) -> None:
        _integrate_image(self._cells, depth_cm, elapsed_s, self.config.lifetime_ratio, self.config.max_lifetime_s)


def load_background_kernels() -> None:
    """Compile or load the kernel that runs only once a model is trusted."""
    cells = np.zeros((1, 1, 4), np.float32)
    _observe_motion(cells, np.zeros((1, 1), np.int16), (1.0, 0.0, 0.0), _IDENTITY, np.ones((N_JOINTS, 3)))


@inner_kernel
def _get_noise(depth_m: float) -> float:
    return _NOISE_M + _NOISE_GROWTH_PER_M * depth_m * depth_m


@inner_kernel
def _project(image: np.ndarray, intrinsics: tuple, x: float, y: float, z: float) -> tuple[int, int]:
    """Return the row and column of a point, or (0, 0) unless it has a neighbouring cell on every side."""
    row = y / z * intrinsics[0] + intrinsics[2] + 0.5
    column = x / z * intrinsics[0] + intrinsics[1] + 0.5
    if z > 0 and 1 <= row < image.shape[0] - 1 and 1 <= column < image.shape[1] - 1:
        return int(row), int(column)
    return 0, 0


@inner_kernel
def _classify_cell(
    cells: np.ndarray, depth_cm: np.ndarray, intrinsics: tuple, transform: np.ndarray, row: int, column: int
) -> tuple[int, float]:
    """Return the class of a cell's surface point, and the seconds for which the model has seen it."""
    z = depth_cm[row, column] / 100
    x = (column - intrinsics[1]) / intrinsics[0] * z
    y = (row - intrinsics[2]) / intrinsics[0] * z
    depth = transform[2, 0] * x + transform[2, 1] * y + transform[2, 2] * z + transform[2, 3]
    model_row, model_column = _project(
        cells[:, :, _DEPTH],
        intrinsics,
        transform[0, 0] * x + transform[0, 1] * y + transform[0, 2] * z + transform[0, 3],
        transform[1, 0] * x + transform[1, 1] * y + transform[1, 2] * z + transform[1, 3],
        depth,
    )
    if model_row == 0:
        return _UNKNOWN, 0.0
    noise = _get_noise(depth)
    farther_count = 0
    visible_time = -1.0
    for i in range(model_row - 1, model_row + 2):
        for j in range(model_column - 1, model_column + 2):
            farther_count += cells[i, j, _DEPTH] > depth + noise
            if abs(cells[i, j, _DEPTH] - depth) <= noise:
                visible_time = max(visible_time, np.float64(cells[i, j, _VISIBLE_TIME]))
    if visible_time >= 0:
        return _STATIC, visible_time
    return (_FOREGROUND if farther_count == 9 else _UNKNOWN), 0.0


@kernel
def _integrate_image(
    cells: np.ndarray, depth_cm: np.ndarray, elapsed_s: float, lifetime_ratio: float, max_lifetime_s: float
) -> None:
    for row in range(depth_cm.shape[0]):
        for column in range(depth_cm.shape[1]):
            if not 0 < depth_cm[row, column] < NO_READING_CM:
                continue
            depth = depth_cm[row, column] / 100
            noise = _get_noise(depth)
            model_depth = cells[row, column, _DEPTH]
            is_replaced = model_depth == 0
            if depth > model_depth + noise:  # a farther surface must be seen twice, unlike an outlier
                is_replaced |= abs(depth - cells[row, column, _PREVIOUS_DEPTH]) < noise
            elif depth < model_depth - noise:
                cells[row, column, _LIFETIME] -= elapsed_s
                is_replaced |= cells[row, column, _LIFETIME] < 0
            else:
                cells[row, column, _VISIBLE_TIME] += elapsed_s
                lifetime_s = cells[row, column, _LIFETIME] + lifetime_ratio * elapsed_s
                cells[row, column, _LIFETIME] = min(lifetime_s, max_lifetime_s)
            if is_replaced:
                cells[row, column, _DEPTH] = depth
                cells[row, column, _VISIBLE_TIME] = 0
                cells[row, column, _LIFETIME] = lifetime_ratio * elapsed_s
            cells[row, column, _PREVIOUS_DEPTH] = depth


@kernel
def _compare_edges(
    cells: np.ndarray, depth_cm: np.ndarray, intrinsics: tuple, transform: np.ndarray
) -> tuple[int, float]:
    """Return the static cells of the rarer of left and right edges, and the largest moved fraction of a direction."""
    counts = np.zeros((4, 3), np.int64)
    for row in range(1, depth_cm.shape[0] - 1):
        for column in range(1, depth_cm.shape[1] - 1):
            if not 0 < depth_cm[row, column] < NO_READING_CM:
                continue
            limit_cm = depth_cm[row, column] + _MIN_EDGE_STEP_CM
            neighbours = (
                depth_cm[row, column - 1],
                depth_cm[row, column + 1],
                depth_cm[row - 1, column],
                depth_cm[row + 1, column],
            )
            if max(max(neighbours[0], neighbours[1]), max(neighbours[2], neighbours[3])) > limit_cm:
                cell_class = _classify_cell(cells, depth_cm, intrinsics, transform, row, column)[0]
                for direction in range(4):
                    counts[direction, cell_class] += neighbours[direction] > limit_cm
    moved_fraction = 0.0
    for direction in range(4):  # the constant discounts a direction with few edges
        moved_count = counts[direction, _FOREGROUND]
        moved_fraction = max(moved_fraction, moved_count / (moved_count + counts[direction, _STATIC] + 4))
    return min(counts[0, _STATIC], counts[1, _STATIC]), moved_fraction


@kernel
def _observe_motion(
    cells: np.ndarray, depth_cm: np.ndarray, intrinsics: tuple, transform: np.ndarray, joints: np.ndarray
) -> tuple[float, float]:
    """Return ``foreground_fraction`` and ``static_time_s``."""
    known_count = foreground_count = 0
    static_time_s = np.inf
    for joint in range(N_JOINTS):
        row, column = _project(depth_cm, intrinsics, joints[joint, 0], joints[joint, 1], joints[joint, 2])
        if row and abs(depth_cm[row, column] / 100 - joints[joint, 2]) < _MAX_JOINT_DEPTH_M:
            cell_class, visible_time_s = _classify_cell(cells, depth_cm, intrinsics, transform, row, column)
            known_count += cell_class != _UNKNOWN
            foreground_count += cell_class == _FOREGROUND
            static_time_s = min(static_time_s, visible_time_s)
    if known_count < _MIN_JOINT_COUNT:
        return np.nan, 0.0
    return foreground_count / known_count, static_time_s


@kernel
def _is_unsupported(depth_cm: np.ndarray, intrinsics: tuple, joints: np.ndarray, floor: np.ndarray) -> bool:
    """Return whether a body is under the floor, or above it with visibly free space below. A zero plane gives False."""
    lowest_joint = 0
    lowest_height = np.inf
    for joint in range(N_JOINTS):
        height = joints[joint, 0] * floor[0] + joints[joint, 1] * floor[1] + joints[joint, 2] * floor[2] + floor[3]
        if joint == PELVIS and height < -_MAX_SUNKEN_DEPTH_M:
            return True
        if height < lowest_height:
            lowest_joint, lowest_height = joint, height
    if lowest_height < _MAX_GROUNDED_HEIGHT_M:
        return False
    for joint in (lowest_joint, np.int64(PELVIS)):  # type: ignore[assignment]
        height = joints[joint, 0] * floor[0] + joints[joint, 1] * floor[1] + joints[joint, 2] * floor[2] + floor[3]
        drop = height - lowest_height + _SUPPORT_PROBE_M
        x = joints[joint, 0] - drop * floor[0]
        y = joints[joint, 1] - drop * floor[1]
        z = joints[joint, 2] - drop * floor[2]
        row, column = _project(depth_cm, intrinsics, x, y, z)
        if row == 0 or not 100 * (z + _MIN_FREE_DEPTH_M) < depth_cm[row, column] < NO_READING_CM:
            return False
    return True
