"""The plausibility check of depth, calibration, camera pose and stamps, for every front end."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence

import numpy as np

from ..camera.context import FrameContext
from ..camera.plausibility import find_intrinsics_problem, sample_depth, suggest_depth_unit
from ..camera.thumbnail import Thumbnail
from ..core.clock import STAMP_UNIT_NAMES
from ..core.errors import InputWarning, WarningKind
from ..pose.fitter import PoseEstimate
from .config import InputMonitorConfig
from .floor import find_level_surface
from .gravity import IMAGE_UP, compute_torso_direction

_CALLER_STACK_LEVEL = 4  # the caller of PoseEstimator.estimate


class InputMonitor:
    """Checks the first frame, any frame whose format differs, and frames at intervals. Each kind is issued once."""

    def __init__(self, config: InputMonitorConfig | None = None) -> None:
        self.config = config or InputMonitorConfig()
        self.warnings: tuple[InputWarning, ...] = ()  #: those that held at the last check
        self._issued_kinds: set[WarningKind] = set()
        self._format: tuple[object, ...] = ()
        self._unchecked_time_s = 0.0

    def check(
        self,
        context: FrameContext,
        thumbnail: Thumbnail,
        people: Sequence[PoseEstimate],
        stamp_unit_s: float,
        is_pose_missing: bool,
    ) -> None:
        """Update ``warnings``. ``is_pose_missing`` is True if an earlier frame had a camera pose and this has none."""
        frame = context.frame
        has_pose = context.camera_pose is not None
        input_format = (frame.depth.shape, frame.K.tobytes(), frame.unit, stamp_unit_s, has_pose, bool(people))
        self._unchecked_time_s += context.step_s or self.config.still_interval_s
        if input_format == self._format and self._unchecked_time_s < self.config.check_interval_s:
            return
        self._format = input_format
        self._unchecked_time_s = 0.0
        found = (
            _check_intrinsics(context),
            None if people else self._check_depth_unit(context),
            self._check_camera_pose(context, thumbnail, people) if has_pose and not context.settings.up else None,
            _check_stamp_unit(stamp_unit_s),
            _check_exclude_frame(context) if is_pose_missing else None,
        )
        self.warnings = tuple(warning for warning in found if warning is not None)
        for warning in self.warnings:
            if warning.kind not in self._issued_kinds:
                self._issued_kinds.add(warning.kind)
                warnings.warn(warning, stacklevel=_CALLER_STACK_LEVEL)

    def _check_depth_unit(self, context: FrameContext) -> InputWarning | None:
        config = self.config
        depths_m = sample_depth(context.frame)
        if not len(depths_m):
            return None
        tail_count = int(config.tail_fraction * len(depths_m))
        far_limit_m = max(context.settings.max_range, config.min_far_depth_m)
        if depths_m[tail_count] > far_limit_m and not self._is_floor_height_plausible(context):
            symptom = f"beyond {far_limit_m:g} m"
        elif depths_m[-1 - tail_count] < config.max_near_depth_m:
            symptom = f"nearer than {config.max_near_depth_m:g} m"
        else:
            return None
        median_m = float(depths_m[len(depths_m) // 2])
        unit = suggest_depth_unit(median_m, context.frame.unit)
        message = (
            f"the depth unit is probably wrong: at {context.frame.unit:g} m per value, nearly all depth is {symptom} "
            f"(median {median_m:.3g} m); a unit of {unit:g} m would be plausible"
        )
        return InputWarning(message, WarningKind.DEPTH_UNIT, unit)

    def _is_floor_height_plausible(self, context: FrameContext) -> bool:
        """Return whether the floor confirms the scale: the camera is at a usual height, or at that of its pose."""
        if context.floor_plane is None:
            return False
        pose_height_m = 0.0 if context.camera_pose is None else context.camera_pose[2, 3]
        limit_m = max(self.config.max_camera_height_m, self.config.camera_height_tolerance * pose_height_m)
        return bool(context.floor_plane[3] < limit_m)

    def _check_camera_pose(
        self, context: FrameContext, thumbnail: Thumbnail, people: Sequence[PoseEstimate]
    ) -> InputWarning | None:
        """Compare the pose's up vector with the floor that an upright camera would see, and with the people."""
        config = self.config
        torsos = [compute_torso_direction(person.detection.joints) for person in people]
        if any(torso @ context.up > config.min_agreement_cosine for torso in torsos):
            return None
        surface = find_level_surface(thumbnail, IMAGE_UP)
        is_floor_visible = surface is not None and surface.is_floor
        scene_up = surface.normal if surface is not None and is_floor_visible else IMAGE_UP
        cosine = float(scene_up @ context.up)
        if cosine > config.min_agreement_cosine:
            return None
        has_upright_person = any(torso @ scene_up > config.min_agreement_cosine for torso in torsos)
        if context.up[2] > config.min_agreement_cosine:  # the pose has the camera looking at the ceiling
            is_contradicted = is_floor_visible or has_upright_person
        else:
            is_contradicted = is_floor_visible and (has_upright_person or context.floor_plane is None)
        if not is_contradicted:
            return None
        message = (
            f"the camera pose is probably wrong: its z axis is {math.degrees(np.arccos(max(cosine, -1))):.0f} degrees "
            "from the vertical that the floor and the people show; it must be the pose of the optical frame "
            "(x right, y down, z forward) in a world with z up"
        )
        return InputWarning(message, WarningKind.CAMERA_POSE)


def _check_intrinsics(context: FrameContext) -> InputWarning | None:
    frame = context.frame
    problem = "" if frame.is_projected else find_intrinsics_problem(frame.K, frame.depth.shape)
    return InputWarning(problem, WarningKind.INTRINSICS) if problem else None


def _check_stamp_unit(stamp_unit_s: float) -> InputWarning | None:
    if stamp_unit_s not in STAMP_UNIT_NAMES:
        return None
    message = f"the stamps appear to be {STAMP_UNIT_NAMES[stamp_unit_s]} and are read as such; expected seconds"
    return InputWarning(message, WarningKind.STAMP_UNIT)


def _check_exclude_frame(context: FrameContext) -> InputWarning | None:
    if not context.settings.exclude:
        return None
    message = "the camera pose is missing: the exclude boxes are placed in the world by the last known pose"
    return InputWarning(message, WarningKind.EXCLUDE_FRAME)
