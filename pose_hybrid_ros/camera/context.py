"""The values that every stage of the pipeline reads for one frame."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..core.settings import Settings
from .frame import Frame
from .resampler import DepthResampler


class FrameContext(NamedTuple):
    """One frame with its time and gravity. The tracking frame is the world with ``camera_pose``, else the optical."""

    frame: Frame  #: of the real scene: already flipped back if ``settings.mirrored``
    resampler: DepthResampler
    camera_pose: np.ndarray | None  #: (4, 4) of the optical frame in the world
    time_s: float  #: monotonic, with an arbitrary origin
    step_s: float  #: since the previous frame; 0 for a still, the first frame and a restart
    up: np.ndarray  #: (3,) unit vector against gravity, optical frame
    floor_plane: np.ndarray | None  #: (4,) optical frame: ``plane[:3] @ x + plane[3]`` is the height above the floor
    settings: Settings

    def project(self, points: np.ndarray) -> np.ndarray:
        """Project (N, 3) metres in the optical frame to (N, 2) columns and rows of the input image."""
        pixels = self.frame.project(points)
        if self.settings.mirrored:
            pixels[:, 0] = self.frame.depth.shape[1] - 1 - pixels[:, 0]
        return pixels
