"""Input errors to which each front end adds its own hint: an option, a parameter or a launch argument."""

from __future__ import annotations

from collections.abc import Sequence

from ..core.errors import InputError


class AmbiguousTopicError(InputError):
    """Several cameras' topics hold depth. ``candidates`` are their names."""

    def __init__(self, message: str, candidates: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.candidates = tuple(candidates)


class MissingCameraInfoError(InputError):
    """A depth image has no CameraInfo. ``candidates`` are the CameraInfo topics that exist, if they are known."""

    def __init__(self, message: str, candidates: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.candidates = tuple(candidates)


class MixedCamerasError(InputError):
    """A frame is from a second camera that publishes on the same topic."""
