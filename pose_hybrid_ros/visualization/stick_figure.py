"""Shared by images and markers: each person's colour, and which joints and bones are visible."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from ..body.person import Person
from ..core.skeleton import BONES, HEAD, HIP, N_JOINTS, NECK, PELVIS, SHOULDER

#: The default minimum confidence of a joint that is drawn or published.
MIN_CONFIDENCE = 0.2

#: Bright on grey depth and on RViz's dark background; neighbouring ids differ for colour-blind eyes too.
PERSON_COLOURS = (
    (255, 160, 0),
    (0, 190, 255),
    (255, 90, 200),
    (250, 235, 60),
    (150, 130, 255),
    (0, 215, 165),
    (255, 85, 70),
    (175, 230, 90),
)
TRUSTED_COLOUR = (40, 255, 70)  # an extremum that placed a hand
UNTRUSTED_COLOUR = (225, 225, 255)

_PARENT_BY_CHILD = {child: parent for parent, child in BONES}


def get_person_colour(person_id: int) -> tuple[int, int, int]:
    """Return red, green and blue, 0 to 255."""
    return PERSON_COLOURS[(person_id - 1) % len(PERSON_COLOURS)]


def get_visible_joints(person: Person, min_confidence: float) -> np.ndarray:
    """Return (17,) bool: the finite joints that have ``min_confidence``. The pelvis needs no confidence."""
    is_visible = person.confidence >= min_confidence
    is_visible[PELVIS] = True
    return is_visible & get_known_joints(person.joints)


def get_known_joints(positions: np.ndarray) -> np.ndarray:
    """Return (17,) bool: the finite rows of (17, 2) or (17, 3) positions."""
    return np.isfinite(positions.sum(axis=1))


def list_visible_bones(is_known: np.ndarray, is_visible: np.ndarray) -> list[tuple[int, int]]:
    """Return the bones between visible joints. They bridge joints that the method lacks, such as elbow to hand."""
    visible = is_visible.tolist()
    return [(a, b) for a, b in list_connecting_bones(tuple(is_known.tolist())) if visible[a] and visible[b]]


@lru_cache(maxsize=64)
def list_connecting_bones(is_known: tuple[bool, ...]) -> tuple[tuple[int, int], ...]:
    """Return (parent, child) for each finite joint and its nearest finite ancestor."""
    bones = []
    for child in filter(is_known.__getitem__, range(N_JOINTS)):
        parent = _PARENT_BY_CHILD.get(child)
        while parent is not None and not is_known[parent]:
            parent = _PARENT_BY_CHILD.get(parent)
        if parent is not None:
            bones.append((parent, child))
    if not is_known[NECK]:  # keeps the upper body connected
        neck_substitutes = [(SHOULDER, SHOULDER + 1), (SHOULDER, HEAD), (SHOULDER + 1, HEAD)]
        bones += [(a, b) for a, b in neck_substitutes if is_known[a] and is_known[b]]
    if not is_known[PELVIS]:
        pelvis_substitutes = [(HIP, HIP + 1), (HIP, SHOULDER), (HIP + 1, SHOULDER + 1)]
        bones += [(a, b) for a, b in pelvis_substitutes if is_known[a] and is_known[b]]
    return tuple(bones)
