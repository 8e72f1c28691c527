"""Converting tracks to the ``Person`` objects that the estimator returns."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ..body.history import PersonHistory
from ..body.person import Person
from ..camera.context import FrameContext
from ..camera.crop import Crop
from ..core.errors import InputError
from ..core.skeleton import N_JOINTS, PELVIS
from ..pose.segmentation.capsules import CapsuleBody, build_capsule_body
from ..pose.segmentation.instance_mask import Segmentation, list_neighbours
from ..pose.segmentation.seat import detect_seat
from ..pose.segmentation.surface import compute_surface_points
from .track import Track


class _Skeleton(NamedTuple):
    joints: np.ndarray  #: (17, 3) finite
    confidence: np.ndarray


class _Scene(NamedTuple):
    """Copies of what segmentation needs of one frame, in the optical frame."""

    skeletons: dict[int, _Skeleton]
    up: np.ndarray
    floor_plane: np.ndarray | None

    def build_bodies(self) -> dict[int, CapsuleBody]:
        return {
            person_id: build_capsule_body(skeleton.joints, skeleton.confidence, self.up)
            for person_id, skeleton in self.skeletons.items()
        }

    def compute_surface_points(self, person_id: int, crop: Crop) -> np.ndarray:
        bodies = self.build_bodies()
        neighbours = list_neighbours(bodies[person_id], list(bodies.values()))
        return compute_surface_points(crop, bodies[person_id], neighbours, self.floor_plane)

    def detect_seat(self, person_id: int, crop: Crop) -> bool:
        joints = self.skeletons[person_id].joints
        return detect_seat(crop, build_capsule_body(joints, np.ones(N_JOINTS), self.up), joints[PELVIS], self.up)


class Reporter:
    """Builds the results of each frame, and keeps what the instance mask of the last frame needs."""

    def __init__(self) -> None:
        self._histories: WeakKeyDictionary[Track, PersonHistory] = WeakKeyDictionary()
        self._context: FrameContext | None = None
        self._scene = _Scene({}, np.zeros(3), None)
        self._segmentation: Segmentation | None = None

    def report(self, tracks: Sequence[Track], context: FrameContext) -> list[Person]:
        """Return a ``Person`` for each track, in the same order, on the axes of the input."""
        self._context = context
        self._scene = _Scene({}, context.up.copy(), _copy_plane(context.floor_plane))
        self._segmentation = None
        return [self._report_track(track, context) for track in tracks]

    def compute_instance_mask(self, margin: float = 0.0) -> np.ndarray:
        """Return (H, W) uint8 ids for the last frame: the pixels within ``margin`` metres of a person's surface."""
        if self._context is None:
            raise InputError("there is no instance mask before the first frame")
        if self._segmentation is None:
            self._segmentation = Segmentation(self._context.frame, self._scene.build_bodies(), self._scene.floor_plane)
        return self._segmentation.render_mask(margin)

    def _report_track(self, track: Track, context: FrameContext) -> Person:
        pose = track.pose_filter.get_output(context)
        estimate = track.pose_filter.estimate
        if math.isnan(pose.joints[-1, 0]):  # The papers' methods report no legs, but their detection has them.
            self._scene.skeletons[track.id] = _Skeleton(estimate.detection.joints.copy(), np.ones(N_JOINTS))
        else:
            self._scene.skeletons[track.id] = _Skeleton(pose.joints.copy(), pose.confidence.copy())
        surface_source = seat_detector = None
        if track.is_visible:
            surface_source = partial(self._scene.compute_surface_points, track.id, estimate.crop)
            seat_detector = partial(self._scene.detect_seat, track.id, estimate.crop)
        person = Person(
            track.id,
            track.score,
            pose.joints,
            context.project(pose.joints),
            pose.confidence,
            pose.velocity,
            pose.extrema,
            is_visible=track.is_visible,
            up=context.up.copy(),
            floor_plane=_copy_plane(context.floor_plane),
            surface_source=surface_source,
            seat_detector=seat_detector,
        )
        if context.settings.track:
            if track not in self._histories:
                self._histories[track] = PersonHistory()
            person = self._histories[track].record(person, context.time_s, context.camera_pose)
        return person if context.frame.axes is None else person.moved(context.frame.axes)


def _copy_plane(plane: np.ndarray | None) -> np.ndarray | None:
    return None if plane is None else plane.copy()
