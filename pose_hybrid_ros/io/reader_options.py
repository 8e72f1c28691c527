"""How to read a recording, where the recording does not say."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..camera.frame import validate_intrinsics
from ..core.errors import InputError
from ..core.settings import define_setting
from ..messages.decode import RECTIFIED_CHOICES, is_rectified

MIN_FPS = 0.001


@dataclass(frozen=True)
class ReaderOptions:
    """The defaults suit any recording that holds one depth stream with its calibration."""

    topic: str = define_setting("", "The bag's depth image or point cloud; needed only if there are several cameras.")
    info_topic: str = define_setting("", "The bag's CameraInfo; needed only if it cannot be matched to the image.")
    intrinsics: tuple[float, ...] = define_setting((), "fx fy cx cy in pixels, instead of the recording's calibration.")
    depth_scale: float = define_setting(
        0.0, "Metres per depth value; 0 for millimetres in integers and metres in floats."
    )
    fps: float = define_setting(30.0, "Frames a second, for PNG files whose names hold no time.")
    world_frame: str = define_setting(
        "", "A fixed frame of the bag's TF with z up: gives gravity and the camera's motion."
    )
    output_frame: str = define_setting(
        "", "The frame of the bag's TF in which joints are written, if not the camera's."
    )
    rectified: str = define_setting(
        "auto", "Whether the images are already undistorted; auto goes by the topic's name.", choices=RECTIFIED_CHOICES
    )
    camera_frame: str = define_setting(
        "", "The camera's optical frame in the bag's TF, for a cloud in another frame; needed only if it is ambiguous."
    )

    def __post_init__(self) -> None:
        if len(self.intrinsics) not in (0, 4):
            raise InputError(f"intrinsics must be four numbers, fx fy cx cy, not {len(self.intrinsics)}")
        if not 0 <= self.depth_scale < math.inf:
            raise InputError(f"depth_scale must be a positive number of metres, not {self.depth_scale}")
        if not MIN_FPS <= self.fps < math.inf:
            raise InputError(f"fps must be at least {MIN_FPS}, not {self.fps}")
        is_rectified("", self.rectified)  # validates the value

    @property
    def K(self) -> np.ndarray | None:
        """``intrinsics`` as a (3, 3) matrix."""
        if not self.intrinsics:
            return None
        fx, fy, cx, cy = self.intrinsics
        return validate_intrinsics([fx, 0, cx, 0, fy, cy, 0, 0, 1])
