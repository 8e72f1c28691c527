"""A table of skeletons: labels, estimates, or another tool's predictions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..body.person import Person
from ..camera.frame import Frame
from ..core.geometry import to_camera
from ..core.skeleton import N_JOINTS


class Skeletons(NamedTuple):
    """One row for each person. Unknown values are NaN."""

    ids: np.ndarray  #: (P,) int
    joints: np.ndarray  #: (P, 17, 3) metres
    pixels: np.ndarray  #: (P, 17, 2) column and row
    confidence: np.ndarray  #: (P, 17)
    required: np.ndarray  #: (P,) bool: false for a labelled person too occluded or distant to count as a miss

    @classmethod
    def from_columns(
        cls, ids: Any, joints: Any = np.nan, pixels: Any = np.nan, confidence: Any = np.nan, required: Any = True
    ) -> Skeletons:
        """Broadcast each column to its shape."""
        shape = (len(ids), N_JOINTS)
        return cls(
            ids=np.asarray(ids, np.int64),
            joints=np.full((*shape, 3), joints, float),
            pixels=np.full((*shape, 2), pixels, float),
            confidence=np.full(shape, confidence, float),
            required=np.full(len(ids), required, bool),
        )

    @classmethod
    def from_people(cls, people: Sequence[Person]) -> Skeletons:
        if not people:
            return NO_SKELETONS
        return cls.from_columns(
            ids=[person.id for person in people],
            joints=[person.joints for person in people],
            pixels=[person.pixels for person in people],
            confidence=[person.confidence for person in people],
        )

    @classmethod
    def concatenate(cls, tables: Sequence[Skeletons]) -> Skeletons:
        return cls._make(map(np.concatenate, zip(NO_SKELETONS, *tables)))

    def take(self, rows: Any) -> Skeletons:
        """Index every column with ``rows``."""
        return Skeletons._make(column[rows] for column in self)

    @property
    def has_position(self) -> np.ndarray:
        """(P, 17) bool: the joint has coordinates, in 3D or in the image."""
        return np.isfinite(self.joints).all(axis=2) | np.isfinite(self.pixels).all(axis=2)

    def project(self, frame: Frame, camera_pose: np.ndarray | None = None) -> Skeletons:
        """Return these in the optical frame of ``frame``, with the pixels of every joint that has 3D coordinates.

        ``camera_pose`` is the (4, 4) pose of that optical frame in the frame of these joints, if the two differ.
        """
        joints = to_camera(self.joints, camera_pose)
        is_3d = np.isfinite(joints).all(axis=2)
        pixels = self.pixels.copy()
        pixels[is_3d] = frame.project(joints[is_3d])
        return self._replace(joints=joints, pixels=pixels)


NO_SKELETONS = Skeletons.from_columns([])
