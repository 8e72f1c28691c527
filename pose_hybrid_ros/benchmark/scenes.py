"""Frames to time: a recording at any resolution, and the bundled room with any number of people in it."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..core.skeleton import BONES, PELVIS
from ..io.clips import Clip
from ..io.stamped_frame import StampedFrame
from ..messages.encode import unproject_depth

DEMO_PATH = Path(__file__).parents[1] / "data" / "demo.npz"
MAX_FRAMES = 100  # of a recording; they are held in memory
#: The x and z of each person of a crowd, in metres: two staggered rows.
CROWD_POSITIONS = (
    *((0.23, 2.9), (-0.51, 2.9), (0.96, 2.9), (-1.15, 2.8)),
    *((1.65, 3.6), (0.74, 3.6), (-1.05, 3.5), (-0.1, 3.4)),
)
_CROWD_FRAME_OFFSET = 11  # between the people of a crowd, so that their poses differ
_BONE_RADIUS_M = 0.24  # points this near to a labelled bone belong to the person
_BODY_EXTENT_M = 1.3  # from the pelvis, along each axis


class Scene(NamedTuple):
    depth: list[np.ndarray]  #: (H, W) uint16 millimetres
    K: np.ndarray

    def get_depth(self, index: int) -> np.ndarray:
        """Return a frame of the endless playback of this scene."""
        return self.depth[reflect_index(index, len(self.depth))]

    def resize(self, width: int, height: int) -> Scene:
        """Return the same field of view at another resolution."""
        scales = np.array([width, height]) / self.depth[0].shape[::-1]
        columns, rows = (((np.arange(side) + 0.5) / scale).astype(int) for side, scale in zip((width, height), scales))
        K = np.diag([*scales, 1]) @ self.K
        K[:2, 2] += (scales - 1) / 2
        return Scene([np.ascontiguousarray(depth[rows][:, columns]) for depth in self.depth], K)


def reflect_index(index: int, count: int) -> int:
    """Map ``index`` to a sequence that is played alternately forwards and backwards, so that motion is continuous."""
    phase = index % (2 * count)
    return min(phase, 2 * count - 1 - phase)


def load_recorded_scene(recording: Iterable[StampedFrame]) -> Scene:
    """Return the first frames of a recording, ignoring its distortion."""
    frames = [stamped.frame for stamped in islice(recording, MAX_FRAMES)]
    frames = [frame for frame in frames if frame.depth.shape == frames[0].depth.shape]
    depths_mm = (np.nan_to_num(frame.depth * (frame.unit * 1000), posinf=0, neginf=0) for frame in frames)
    return Scene([np.rint(depth_mm.clip(0, 65535)).astype(np.uint16) for depth_mm in depths_mm], frames[0].K)


@cache
def make_crowd_scene(person_count: int) -> Scene:
    """Return the bundled room with copies of its people at CROWD_POSITIONS."""
    background, bodies, K = _segment_demo()
    frame_count = len(bodies[0])
    frames = []
    for frame_index in range(frame_count):
        depth = background.copy()
        for person, (x, z) in enumerate(CROWD_POSITIONS[:person_count]):
            body = bodies[person % len(bodies)]
            points = body[reflect_index(frame_index + _CROWD_FRAME_OFFSET * person, frame_count)]
            _splat_points(depth, points @ _compute_view_rotation(x, z).T + [x, 0, z], K)
        frames.append(depth)
    return Scene(frames, K)


@cache
def _segment_demo() -> tuple[np.ndarray, list[list[np.ndarray]], np.ndarray]:
    """Return the empty room, each person's (N, 3) points in each frame with the pelvis at x = z = 0, and K."""
    clip = Clip(DEMO_PATH)
    labels = clip.labels()
    assert labels is not None and labels.joints is not None
    background = np.zeros(clip.shape[1:], np.uint16)
    bodies: list[list[np.ndarray]] = [[] for _ in labels.joints[0]]
    for depth, people in zip(clip.depths(), labels.joints):
        points = unproject_depth(depth, clip.K)
        is_foreground = np.zeros(depth.shape, bool)
        for body, joints in zip(bodies, people):
            is_person = _compute_body_mask(points, joints)
            x, _, z = joints[PELVIS]
            body.append((points[is_person] - [x, 0, z]) @ _compute_view_rotation(x, z))
            is_foreground |= is_person
        is_new = (background == 0) & ~ndimage.binary_dilation(is_foreground, iterations=3)
        background[is_new] = depth[is_new]
    # Pixels that are occluded in every frame take the nearest reading.
    nearest_indices = ndimage.distance_transform_edt(background == 0, return_distances=False, return_indices=True)
    return background[tuple(nearest_indices)], bodies, clip.K


def _compute_view_rotation(x: float, z: float) -> np.ndarray:
    """Return the rotation about y from the optical axis to (x, z), which keeps a body's visible side to the camera."""
    sin, cos = np.array([x, z]) / np.hypot(x, z)
    return np.array([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]])


def _compute_body_mask(points: np.ndarray, joints: np.ndarray) -> np.ndarray:
    starts, ends = joints[np.array(BONES).T]
    samples = np.linspace(starts, ends, 4).reshape(-1, 3)
    mask = (np.abs(points - joints[PELVIS]) < _BODY_EXTENT_M).all(axis=2)
    candidates = points[mask]
    squared_distances = (candidates**2).sum(axis=1)[:, None] - 2 * candidates @ samples.T + (samples**2).sum(axis=1)
    mask[mask] = squared_distances.min(axis=1) < _BONE_RADIUS_M**2
    return mask


def _splat_points(depth: np.ndarray, points: np.ndarray, K: np.ndarray) -> None:
    """Draw in place, with a depth test. Each point covers 2x2 pixels, so that a body moved nearer has no gaps."""
    points = points[np.argsort(-points[:, 2])]
    pixels = np.floor(points[:, :2] / points[:, 2:] * K.diagonal()[:2] + K[:2, 2]).astype(int)
    is_inside = ((pixels >= 0) & (pixels < np.subtract(depth.shape[::-1], 1))).all(axis=1)
    columns, rows = pixels[is_inside].T
    new_mm = points[is_inside, 2] * 1000
    for row_offset, column_offset in np.ndindex(2, 2):
        indices = (rows + row_offset, columns + column_offset)
        old_mm = depth[indices]
        depth[indices] = np.where((old_mm == 0) | (new_mm < old_mm), new_mm, old_mm)
