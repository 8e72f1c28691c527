"""The user's labelled recordings, as training frames and held-out frames."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import numpy as np
from tqdm import tqdm

from ..camera.frame import Frame
from ..camera.resampler import DepthResampler
from ..core.errors import InputError
from ..detection.gravity import IMAGE_UP
from ..labels.labelled_recording import LabelledRecording
from ..synthesis.scene import LabelledFrame
from .labels import complete_joints, select_required_people

MAX_FRAME_COUNT = 20_000  #: of longer recordings, a random sample is kept
MIN_FRAME_COUNT = 10  #: with a labelled person, so that some can be held out
_BLOCK_COUNT = 10  # runs of consecutive frames, since a frame's neighbours in time are almost copies of it
_HELD_OUT_BLOCKS = (3, 8)
_MAX_FOCAL_PX = 300.0  # as fine as a crop at 6 m
_MAX_TANGENT = 1.75  # of the angle off the optical axis
_NO_READING_CM = 2000


def load_user_frames(recordings: Iterable[LabelledRecording], rng: np.random.Generator) -> list[LabelledFrame]:
    """Return the labelled frames in the order of the recordings, rectified and no finer than the stages sample."""
    reservoir: list[tuple[int, LabelledFrame]] = []
    labelled = ((stamped, labels) for recording in recordings for stamped, labels in recording if labels is not None)
    for index, (stamped, labels) in enumerate(tqdm(labelled, "labelled frames", disable=None)):
        slot = index if index < MAX_FRAME_COUNT else int(rng.integers(index + 1))
        if slot < MAX_FRAME_COUNT:
            depth, K = _rectify_frame(stamped.frame)
            up = IMAGE_UP if stamped.camera_pose is None else stamped.camera_pose[2, :3].copy()
            frame = LabelledFrame(depth, K, complete_joints(labels.joints), labels.required, up)
            reservoir[slot : slot + 1] = [(index, frame)]
    frames = [frame for _, frame in sorted(reservoir, key=lambda entry: entry[0])]
    if not any(len(select_required_people(frame)) for frame in frames):
        raise InputError("no frame has a person whose shoulders and hips are labelled in 3D")
    return frames


def split_user_frames(frames: Sequence[LabelledFrame]) -> tuple[list[LabelledFrame], list[LabelledFrame]]:
    """Return the training frames and the held-out frames, which have a fifth of those with a person."""
    person_frame_counts = np.cumsum([len(select_required_people(frame)) > 0 for frame in frames])
    total = int(person_frame_counts[-1])
    if total < MIN_FRAME_COUNT:
        raise InputError(f"{total} frames have a labelled person, expected {MIN_FRAME_COUNT} or more to hold some out")
    is_held_out = np.isin((person_frame_counts - 1) * _BLOCK_COUNT // total, _HELD_OUT_BLOCKS)
    return [frames[i] for i in np.flatnonzero(~is_held_out).tolist()], [
        frames[i] for i in np.flatnonzero(is_held_out).tolist()
    ]


def _rectify_frame(frame: Frame) -> tuple[np.ndarray, np.ndarray]:
    """Return the depth in uint16 millimetres, and its intrinsics."""
    resampler = DepthResampler(frame)
    (fx, _, cx), (_, fy, cy), _ = resampler.K.tolist()
    height, width = resampler.size
    focal = min(fx, _MAX_FOCAL_PX)
    left, top = np.clip((-cx / fx, -cy / fy), -_MAX_TANGENT, 0) * focal
    right, bottom = np.clip(((width - cx) / fx, (height - cy) / fy), 0, _MAX_TANGENT) * focal
    shape = (max(math.ceil(bottom - top), 1), max(math.ceil(right - left), 1))
    depth_cm = resampler(np.eye(3), (focal, -left, -top), shape, 0, _NO_READING_CM)
    return (depth_cm % _NO_READING_CM * 10).astype(np.uint16), np.array(
        [[focal, 0, -left], [0, focal, -top], [0, 0, 1]]
    )
