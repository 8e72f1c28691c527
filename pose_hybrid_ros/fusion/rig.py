"""The YAML file that describes several cameras: how to start each of them, and its pose in the world."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from scipy.spatial.transform import Rotation

from ..core.errors import InputError

DEFAULT_WORLD_FRAME = "world"
MAX_FILE_BYTES = 1 << 20
MAX_QUATERNION_NORM_ERROR = 0.01

_NAME_PATTERN = re.compile(r"[A-Za-z]\w*(/[A-Za-z]\w*)*", re.ASCII)
_TEXT_KEYS = ("host", "depth_topic", "points_topic", "frame_id")
_CAMERA_KEYS = (*_TEXT_KEYS, "arguments", "position", "orientation", "residual_m")


@dataclass(frozen=True)
class RigCamera:
    """One entry of ``cameras``. Its name is the namespace of its nodes."""

    host: str = ""  #: the value of the launch argument ``host`` on the computer that runs it
    depth_topic: str = ""
    points_topic: str = ""
    arguments: Mapping[str, str] = field(default_factory=dict)  #: of camera.launch.py, or of pose.launch.py
    frame_id: str = ""  #: the frame that ``pose`` belongs to
    pose: np.ndarray | None = None  #: (4, 4) in the world; None if it comes from TF or is not calibrated yet
    residual_m: float | None = None


@dataclass(frozen=True)
class Rig:
    """The contents of the file."""

    cameras: Mapping[str, RigCamera]
    world_frame: str = DEFAULT_WORLD_FRAME

    def find_camera_name(self, topic: str) -> str | None:
        """Return the name of the camera that has the depth or cloud ``topic``, or in whose namespace it is."""
        topic = topic.strip("/").removesuffix("/compressedDepth")
        for name, camera in self.cameras.items():
            own_topics = (camera.depth_topic.removesuffix("/compressedDepth"), camera.points_topic)
            if topic in (own_topic.strip("/") for own_topic in own_topics):
                return name
        return max((name for name in self.cameras if topic.startswith(f"{name}/")), key=len, default=None)

    def get_camera_pose(self, topic: str, frame_id: str = "") -> np.ndarray:
        """Return the pose of the camera that publishes ``topic``, whose messages are in ``frame_id``."""
        name = self.find_camera_name(topic)
        if name is None:
            raise InputError(f"the calibration has no camera for {topic}; its cameras are {', '.join(self.cameras)}")
        return self.get_pose_by_name(name, frame_id)

    def get_pose_by_name(self, name: str, frame_id: str = "") -> np.ndarray:
        """Return the pose of camera ``name``, whose messages are in ``frame_id``."""
        camera = self.cameras[name]
        if camera.pose is None:
            raise InputError(f"camera {name} has no position and orientation: run pose-hybrid calibrate")
        if frame_id and camera.frame_id and frame_id != camera.frame_id:
            raise InputError(f"camera {name} was calibrated in frame {camera.frame_id}, not in {frame_id}")
        return camera.pose

    def with_pose(self, name: str, frame_id: str, pose: np.ndarray, residual_m: float) -> Rig:
        """Return a copy in which camera ``name`` is calibrated, and keeps its other settings."""
        camera = replace(self.cameras[name], frame_id=frame_id, pose=pose, residual_m=residual_m)
        return replace(self, cameras={**self.cameras, name: camera})


def read_rig(path: str | Path) -> Rig:
    """Read and validate a file, or raise ``InputError``."""
    try:
        with Path(path).expanduser().open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise InputError(f"it is larger than {MAX_FILE_BYTES} bytes")
        # Every scalar stays text, so a serial number keeps its leading zeros. Only comments may be other than ASCII.
        return _parse_rig(yaml.load(data.decode("utf-8-sig", "replace"), yaml.BaseLoader))
    except (OSError, yaml.YAMLError, InputError) as error:
        raise InputError(f"cannot read the cameras in {path}: {error}") from None


def make_uncalibrated_rig(names: Sequence[str]) -> Rig:
    """Return a rig of cameras about which only the ``names`` are known, or raise ``InputError``."""
    return _parse_rig({"cameras": dict.fromkeys(names)})


def format_rig(rig: Rig) -> str:
    """Return the text of a file."""
    cameras = {}
    for name, camera in rig.cameras.items():
        entry: dict[str, Any] = {key: getattr(camera, key) for key in _TEXT_KEYS if getattr(camera, key)}
        if camera.arguments:
            entry["arguments"] = dict(camera.arguments)
        if camera.pose is not None:
            entry["position"] = camera.pose[:3, 3].round(4).tolist()
            entry["orientation"] = Rotation.from_matrix(camera.pose[:3, :3]).as_quat().round(6).tolist()
        if camera.residual_m is not None:
            entry["residual_m"] = round(camera.residual_m, 3)
        cameras[name] = entry
    document = {"world_frame": rig.world_frame, "cameras": cameras}
    return yaml.safe_dump(document, sort_keys=False, default_flow_style=None)


def derive_camera_names(topics: Sequence[str]) -> list[str]:
    """Return a distinct name for each topic: the fewest leading components that distinguish them all."""
    components = [re.findall(r"[A-Za-z0-9]+(?:_[A-Za-z0-9]+)*", topic) for topic in topics]
    for count in range(1, max(map(len, components)) + 1):
        names = ["_".join(parts[:count]) for parts in components]
        if len(set(names)) == len(names) and all(map(_NAME_PATTERN.fullmatch, names)):
            return names
    return [f"camera_{index + 1}" for index in range(len(topics))]


def _parse_rig(document: Any) -> Rig:
    _check_mapping("the file", document, ("world_frame", "cameras"))
    entries = document.get("cameras")
    if not isinstance(entries, dict) or not entries:
        raise InputError("cameras must map each camera's name to its settings")
    cameras = {}
    for name, entry in entries.items():
        if not _NAME_PATTERN.fullmatch(name.strip("/")):
            raise InputError(f"the camera name {name!r} is not a ROS namespace: use letters, digits and underscores")
        cameras[name.strip("/")] = _parse_camera(f"cameras.{name}", entry or {})
    return Rig(cameras, _get_text("world_frame", document.get("world_frame", "")) or DEFAULT_WORLD_FRAME)


def _parse_camera(label: str, entry: Any) -> RigCamera:
    _check_mapping(label, entry, _CAMERA_KEYS)
    arguments = entry.get("arguments") or {}
    if not isinstance(arguments, dict):
        raise InputError(f"{label}.arguments must be `name: value` pairs")
    pose = None
    if "position" in entry or "orientation" in entry:
        quaternion = _parse_numbers(f"{label}.orientation", entry.get("orientation"), 4)
        if abs(np.linalg.norm(quaternion) - 1) > MAX_QUATERNION_NORM_ERROR:
            raise InputError(f"{label}.orientation is {quaternion.tolist()}, expected a unit quaternion x, y, z, w")
        pose = np.eye(4)
        pose[:3, :3] = Rotation.from_quat(quaternion).as_matrix()
        pose[:3, 3] = _parse_numbers(f"{label}.position", entry.get("position"), 3)
    residual_m = (
        _parse_numbers(f"{label}.residual_m", [entry["residual_m"]], 1).item() if "residual_m" in entry else None
    )
    return RigCamera(
        **{key: _get_text(f"{label}.{key}", entry.get(key, "")) for key in _TEXT_KEYS},
        arguments={name: _format_argument(value) for name, value in arguments.items()},
        pose=pose,
        residual_m=residual_m,
    )


def _format_argument(value: Any) -> str:
    return f"[{', '.join(map(str, value))}]" if isinstance(value, list) else str(value)


def _check_mapping(label: str, value: Any, keys: Sequence[str]) -> None:
    if not isinstance(value, dict):
        raise InputError(f"{label} must be a mapping with the keys {', '.join(keys)}")
    for key in value:
        if key not in keys:
            raise InputError(f"{label} has the unknown key {key!r}, expected one of {', '.join(keys)}")


def _get_text(label: str, value: Any) -> str:
    if not isinstance(value, str):
        raise InputError(f"{label} must be text, not {value!r}")
    return value


def _parse_numbers(label: str, values: Any, count: int) -> np.ndarray:
    try:
        numbers = np.array(values, np.float64)
    except (TypeError, ValueError):
        numbers = np.empty(0)
    if numbers.shape != (count,) or not np.isfinite(numbers).all():
        raise InputError(f"{label} is {values!r}, expected {count} finite numbers")
    return numbers
