"""Sensor messages to frames. Messages are duck-typed, so the node and the bag reader share this one decoder."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ..camera.cloud.projector import CloudProjector
from ..camera.frame import Frame
from ..camera.lens import Lens
from ..core.errors import InputError
from .calibration import Calibration
from .camera_selector import CameraSelector
from .errors import MissingCameraInfoError
from .images import decompress_image, view_image_array
from .points import read_fields
from .topics import strip_transport

__all__ = ["RECTIFIED_CHOICES", "Decoder", "is_rectified", "to_nanoseconds", "view_image_array"]

RECTIFIED_CHOICES = ("auto", "true", "false")
_RECTIFIED_WORDS = frozenset({"rect", "rectified", "undistorted"})
_METRIC_CLOUD_RANGE_M = (0.05, 40.0)  # A cloud whose median depth is outside this range is not in metres.
_MAX_CAMERA_INFOS = 8  # bounds the memory for a publisher whose frame_id keeps changing


class Decoder:
    """Decodes the messages of one camera. An uncompressed image or an organised cloud is viewed, not copied."""

    def __init__(self, depth_scale: float = 0.0, rectified: bool = False, K: np.ndarray | None = None) -> None:
        self.depth_scale = depth_scale  #: metres per value; 0 for REP-118's millimetres and metres
        self.rectified = rectified  #: the images are free of the distortion that their CameraInfo describes
        self.K = K  #: intrinsics to use instead of any CameraInfo
        self.info: Any = None  #: the latest CameraInfo
        self._calibrations: dict[str, Calibration] = {}  # by frame_id
        self._camera_key: Any = None
        self._camera: tuple[np.ndarray, Lens | None]
        self._projector = CloudProjector()
        # One camera's image and cloud may have different frame ids.
        self._image_selector = CameraSelector()
        self._cloud_selector = CameraSelector()

    def set_info(self, info: Any) -> None:
        """Use this CameraInfo for images of its frame_id, and for those of a frame_id that has none."""
        self.info = info
        if len(self._calibrations) >= _MAX_CAMERA_INFOS:
            self._calibrations.clear()
        self._calibrations[info.header.frame_id] = Calibration.from_message(info)

    def decode(self, message: Any, camera_pose: np.ndarray | None = None) -> Frame:
        """Decode an Image, a CompressedImage or a PointCloud2.

        ``camera_pose`` is for a cloud that is not in the camera's frame: the camera's (4, 4) pose in the cloud's frame.
        """
        if hasattr(message, "point_step"):
            return self._decode_cloud(message, camera_pose)
        if hasattr(message, "encoding"):
            depth = view_image_array(message)
        elif hasattr(message, "format"):
            depth = decompress_image(message)
        else:
            type_name = type(message).__name__.rpartition("__")[2]
            raise InputError(f"a {type_name} is not depth: use the camera's depth image or point cloud")
        frame_id = message.header.frame_id
        self._image_selector.check_frame(frame_id, depth)
        K, lens = self._get_camera(frame_id, (depth.shape[0], depth.shape[1]))
        return Frame.from_depth(depth, K, self.depth_scale or None, lens)

    def _decode_cloud(self, message: Any, camera_pose: np.ndarray | None) -> Frame:
        x, y, z = read_fields(message, "xyz")
        if any(values.dtype.kind != "f" for values in (x, y, z)):
            raise InputError(f"the cloud's x, y and z must be floats, not {x.dtype}, {y.dtype} and {z.dtype}")
        frame = self._projector.project((x, y, z), camera_pose=camera_pose)
        self._cloud_selector.check_frame(message.header.frame_id, frame.depth)
        # A driver's cloud is in metres whatever the unit of its image, to which depth_scale may refer.
        if self.depth_scale and not _is_in_metres(frame.depth):
            return replace(frame, unit=float(self.depth_scale))
        return frame

    def _get_camera(self, frame_id: str, shape: tuple[int, int]) -> tuple[np.ndarray, Lens | None]:
        if self.K is not None:
            return self.K, None
        if self.info is None:
            raise MissingCameraInfoError("no CameraInfo has come with the depth image")
        calibration = self._calibrations.get(frame_id) or self._calibrations[self.info.header.frame_id]
        key = (calibration, shape, self.rectified)
        if key != self._camera_key:
            self._camera = calibration.build_camera(shape, self.rectified)
            self._camera_key = key
        return self._camera


def to_nanoseconds(stamp: Any) -> int:
    """Return a header's stamp in nanoseconds."""
    return stamp.sec * 1_000_000_000 + stamp.nanosec


def is_rectified(topic: str, setting: str | bool = "auto") -> bool:
    """Resolve the setting ``rectified``. With "auto" the topic's name decides, as in ``image_rect_raw``."""
    choice = str(setting).lower()
    if choice not in RECTIFIED_CHOICES:
        raise InputError(f"rectified must be one of {', '.join(RECTIFIED_CHOICES)}, not {setting!r}")
    if choice != "auto":
        return choice == "true"
    image_name = strip_transport(topic).rpartition("/")[2]
    return not _RECTIFIED_WORDS.isdisjoint(image_name.split("_"))


def _is_in_metres(depth: np.ndarray) -> bool:
    height, width = depth.shape
    samples = depth[:: height // 16 + 1, :: width // 16 + 1]
    readings = samples[(samples > 0) & (samples < np.inf)]
    minimum_m, maximum_m = _METRIC_CLOUD_RANGE_M
    return not len(readings) or minimum_m <= float(np.median(readings)) <= maximum_m
