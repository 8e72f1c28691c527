"""A frame of a recording, and the estimator's result for it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..body.person import Person
from ..camera.frame import Frame

if TYPE_CHECKING:
    from ..estimator import PoseEstimator

OPTICAL_FRAME = "camera_optical_frame"  # the frame_id of recordings that name none


class StampedFrame(NamedTuple):
    """One frame of a recording."""

    frame: Frame
    stamp_ns: int
    frame_id: str = OPTICAL_FRAME
    camera_pose: np.ndarray | None = None  #: (4, 4) of the optical frame in the world
    output_pose: np.ndarray | None = None  #: (4, 4) of the optical frame in the output frame; None if TF has none
    log_time_ns: int | None = None  #: the time at which a bag recorded it
    output_frame_id: str = ""  #: the frame in which results are written; empty for ``frame_id``


class Result(NamedTuple):
    """The people of one frame."""

    stamped_frame: StampedFrame
    people: list[Person]
    frame_id: str  #: the frame that the people are in
    estimator: PoseEstimator | None = None  #: its state is that of this frame until the next result is requested
    floor_plane: np.ndarray | None = None  #: (4,) unit normal and offset, in ``frame_id``


ResultWriter = Callable[[Result], None]
