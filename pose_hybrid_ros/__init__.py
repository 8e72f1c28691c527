"""Skeletons from any depth camera. Importing this package needs no ROS and compiles nothing."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .body.person import Person
from .camera.frame import Frame
from .camera.lens import Lens
from .core.errors import InputError
from .core.skeleton import BONES, JOINTS

if TYPE_CHECKING:
    from .camera.cloud.projector import CloudProjector
    from .estimator import PoseEstimator
    from .fusion.calibration.pairwise import estimate_camera_pose
    from .fusion.pose_fusion import PoseFusion
    from .messages.joint_cloud import people_from_cloud

__all__ = [
    "BONES",
    "JOINTS",
    "CloudProjector",
    "Frame",
    "InputError",
    "Lens",
    "Person",
    "PoseEstimator",
    "PoseFusion",
    "estimate_camera_pose",
    "people_from_cloud",
]

# These load numba, which takes longer than `--help` should.
_LAZY_EXPORTS = {
    "CloudProjector": ".camera.cloud.projector",
    "PoseEstimator": ".estimator",
    "PoseFusion": ".fusion.pose_fusion",
    "estimate_camera_pose": ".fusion.calibration.pairwise",
    "people_from_cloud": ".messages.joint_cloud",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY_EXPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_LAZY_EXPORTS[name], __name__), name)
