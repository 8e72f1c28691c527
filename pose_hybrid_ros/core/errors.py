"""The exception and the warning for input that cannot be used, or that is implausible."""

from __future__ import annotations

from enum import Enum


class InputError(ValueError):
    """A frame, message, file or setting that cannot be used. The message names the cause."""


class WarningKind(Enum):
    """The input that an ``InputWarning`` concerns."""

    DEPTH_UNIT = "depth_unit"
    INTRINSICS = "intrinsics"
    CAMERA_POSE = "camera_pose"
    STAMP_UNIT = "stamp_unit"
    EXCLUDE_FRAME = "exclude_frame"


class InputWarning(UserWarning):
    """Input that is processed, but is implausible and probably gives wrong results."""

    def __init__(
        self, message: str, kind: WarningKind = WarningKind.DEPTH_UNIT, suggested_unit: float | None = None
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.suggested_unit = suggested_unit  #: metres per depth value that would be plausible, for DEPTH_UNIT
