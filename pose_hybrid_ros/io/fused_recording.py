"""Several cameras of a bag as one stream of people in the world."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any

import numpy as np

from ..estimator import PoseEstimator
from ..fusion.pose_fusion import PoseFusion
from ..fusion.rig import Rig
from .stamped_frame import Result, StampedFrame

logger = logging.getLogger(__name__)


def apply_rig(frames: Iterable[tuple[str, StampedFrame]], rig: Rig) -> Iterator[tuple[str, StampedFrame]]:
    """Give each topic's frames the ``camera_pose`` that ``rig`` has for that camera."""
    for topic, stamped_frame in frames:
        pose = rig.get_camera_pose(topic, stamped_frame.frame_id).copy()
        if stamped_frame.frame.axes is not None:
            pose[:3, :3] = pose[:3, :3] @ stamped_frame.frame.axes
        yield topic, stamped_frame._replace(camera_pose=pose)


def fuse_all(
    frames: Iterable[tuple[str, StampedFrame]], settings: Mapping[str, Any], world_frame: str
) -> Iterator[Result]:
    """Yield one result for each distinct stamp of ``merge_cameras``' frames. A frame without a pose is skipped."""
    fusion = PoseFusion()
    estimators: dict[str, PoseEstimator] = {}
    posed_frames = (entry for entry in frames if entry[1].camera_pose is not None)
    for stamp_ns, simultaneous_frames in groupby(posed_frames, key=lambda entry: entry[1].stamp_ns):
        for topic, stamped_frame in simultaneous_frames:
            if topic not in estimators:
                estimators[topic] = PoseEstimator(**settings)
            frame = stamped_frame.frame
            camera_people = estimators[topic].estimate(frame, stamp_ns / 1e9, stamped_frame.camera_pose)
            people = fusion.update(topic, camera_people, stamp_ns / 1e9, _get_input_pose(stamped_frame), frame)
        if not stamped_frame.output_frame_id:
            yield Result(stamped_frame, people, world_frame, floor_plane=fusion.floor_plane)
        elif stamped_frame.output_pose is not None and stamped_frame.camera_pose is not None:
            world_pose = stamped_frame.output_pose @ np.linalg.inv(stamped_frame.camera_pose)
            people = [person.moved(world_pose[:3, :3], world_pose[:3, 3]) for person in people]
            floor_plane = None if fusion.floor_plane is None else fusion.floor_plane @ np.linalg.inv(world_pose)
            yield Result(stamped_frame, people, stamped_frame.output_frame_id, floor_plane=floor_plane)
    for problem in fusion.get_problems():
        logger.warning("%s", problem)


def _get_input_pose(stamped_frame: StampedFrame) -> np.ndarray:
    """Return the pose in the world of the input's own axes, on which the estimator reports people."""
    pose = np.array(stamped_frame.camera_pose)
    if stamped_frame.frame.axes is not None:
        pose[:3, :3] = pose[:3, :3] @ stamped_frame.frame.axes.T
    return pose
