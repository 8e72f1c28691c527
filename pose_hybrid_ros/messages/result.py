"""The input of the serialisers: one frame's people, and the image that they were found in."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..body.person import Person
from ..camera.frame import Frame
from .transforms import transform_people


@dataclass(frozen=True, eq=False)
class CameraView:
    """One camera's frame. ``compute_mask`` is valid until the estimator's next frame."""

    frame: Frame
    frame_id: str
    compute_mask: Callable[[float], np.ndarray]  #: from a margin in metres to (H, W) uint8 ids
    mirrored: bool = False

    @property
    def has_optical_frame_id(self) -> bool:
        """False for a cloud whose ``frame_id`` is x-forward. Gazebo labels such a cloud with the optical frame."""
        return self.frame.axes is None or "optical" in self.frame_id


@dataclass(frozen=True, eq=False)
class FrameResult:
    stamp_ns: int
    frame_id: str  #: of ``people`` and ``floor_plane``
    people: Sequence[Person]
    floor_plane: np.ndarray | None = None  #: (4,) unit normal and offset
    view: CameraView | None = None
    camera_people: Sequence[Person] | None = None  #: ``people`` in the frame of ``view``, if that is another


def build_result(
    stamp_ns: int,
    frame_id: str,
    people: Sequence[Person],
    floor_plane: np.ndarray | None,
    view: CameraView,
    output_frame: str = "",
    output_pose: np.ndarray | None = None,
) -> FrameResult:
    """Return the estimator's result in ``output_frame``, in which the optical frame has the (4, 4) ``output_pose``."""
    if output_pose is None:
        return FrameResult(stamp_ns, frame_id, people, floor_plane, view)
    if floor_plane is not None:
        optical_normal = floor_plane[:3] if view.frame.axes is None else floor_plane[:3] @ view.frame.axes
        normal = output_pose[:3, :3] @ optical_normal
        floor_plane = np.append(normal, floor_plane[3] - normal @ output_pose[:3, 3])
    moved_people = transform_people(people, view.frame, output_pose)
    return FrameResult(stamp_ns, output_frame, moved_people, floor_plane, view, people)
