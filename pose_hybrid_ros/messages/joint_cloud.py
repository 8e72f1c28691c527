"""`~/joint_cloud`: the complete result as a PointCloud2 of 17 points for each person, and its parser."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..body.person import Person
from ..body.state import BodyState
from ..core.errors import InputError
from ..core.skeleton import N_JOINTS
from .points import read_fields

#: The values of the field ``posture``.
POSTURE_CODES = {"unknown": 0, "standing": 1, "sitting": 2, "crouching": 3, "lying": 4}
#: The bits of the field ``gestures``.
GESTURE_BITS = {"left_hand_raised": 1, "right_hand_raised": 2, "waving": 4, "pointing": 8}
RIGHT_ARM_POINTS_BIT = 16

_JOINT_FIELDS = ("x", "y", "z", "confidence", "u", "v")
_REQUIRED_FIELDS = (*_JOINT_FIELDS, "person", "joint")
# These repeat in each of a person's points. Recordings of version 0.1 have only the first four.
_PERSON_FLOAT_FIELDS = ("score", "vx", "vy", "vz", "height", "up_x", "up_y", "up_z", "floor_offset")
_PERSON_BYTE_FIELDS = ("visible", "posture", "gestures")
_POSTURES_BY_CODE = {float(code): posture for posture, code in POSTURE_CODES.items()}

POINT = np.dtype(
    {
        "names": [*_REQUIRED_FIELDS, *_PERSON_FLOAT_FIELDS, *_PERSON_BYTE_FIELDS],
        "formats": ["<f4"] * 6 + ["<u4", "u1"] + ["<f4"] * 9 + ["u1"] * 3,
        "offsets": [*range(0, 68, 4), 29, 30, 31],
    }
)
_JOINT_INDICES = np.arange(N_JOINTS)


def build_joint_records(people: Sequence[Person]) -> np.ndarray:
    """Return (17 P,) records of type POINT."""
    floats = np.empty((len(people), N_JOINTS, POINT.itemsize // 4), "<f4")
    for person, rows in zip(people, floats):
        state = person.state
        floor = [*person.up.tolist(), math.nan] if person.floor_plane is None else person.floor_plane.tolist()
        rows[:, :3] = person.joints
        rows[:, 3] = person.confidence
        rows[:, 4:6] = person.pixels
        rows[:, 8:] = (person.score, *person.velocity.tolist(), state.height, *floor)
        byte_fields = bytes([0, person.is_visible, POSTURE_CODES[state.posture], _encode_gestures(state)])
        integers = rows.view("<u4")
        integers[:, 6] = person.id
        integers[:, 7] = _JOINT_INDICES + int.from_bytes(byte_fields, "little")
    return floats.view(POINT).reshape(-1)


def people_from_cloud(cloud: Any) -> list[Person]:
    """Return the people of a `~/joint_cloud` message, nearest first. Extrema are only in the markers."""
    present_names = {field.name for field in cloud.fields}
    names = [*_REQUIRED_FIELDS, *(name for name in _PERSON_FLOAT_FIELDS + _PERSON_BYTE_FIELDS if name in present_names)]
    with np.errstate(invalid="ignore"):
        table = np.array([values.ravel() for values in read_fields(cloud, names)], float).T
    ids, joint_indices = table[:, 6], table[:, 7]
    if not np.isin(joint_indices, _JOINT_INDICES).all() or not np.isfinite(ids).all():
        raise InputError(f"each point of a joint cloud needs a finite person and a joint from 0 to {N_JOINTS - 1}")
    people = []
    for person_id in dict.fromkeys(ids.tolist()):
        points = table[ids == person_id]
        rows = np.full((N_JOINTS, len(_JOINT_FIELDS)), np.nan)
        rows[:, 3] = 0
        rows[points[:, 7].astype(int)] = points[:, : len(_JOINT_FIELDS)]
        people.append(_build_person(rows, dict(zip(names, points[0].tolist()))))
    return people


def _build_person(rows: np.ndarray, values: Mapping[str, float]) -> Person:
    """Build a person from (17, 6) ``rows`` of _JOINT_FIELDS, and the field ``values`` of one of their points."""
    score, *velocity, height, up_x, up_y, up_z, floor_offset = (
        values.get(name, math.nan) for name in _PERSON_FLOAT_FIELDS
    )
    optional_fields: dict[str, Any] = {}
    if 0.5 < math.hypot(up_x, up_y, up_z) < 2:
        optional_fields["up"] = np.array([up_x, up_y, up_z])
        if math.isfinite(floor_offset):
            optional_fields["floor_plane"] = np.array([up_x, up_y, up_z, floor_offset])
    posture = _POSTURES_BY_CODE.get(values.get("posture", math.nan))
    gesture_bits = values.get("gestures", math.nan)
    if 0 < height < math.inf and posture and math.isfinite(gesture_bits):
        optional_fields["received_state"] = _decode_state(height, posture, int(gesture_bits))
    return Person(
        id=int(values["person"]),
        score=score,
        joints=rows[:, :3],
        pixels=rows[:, 4:],
        confidence=rows[:, 3],
        velocity=np.array(velocity),
        is_visible=bool(values.get("visible", True)),
        **optional_fields,
    )


def _encode_gestures(state: BodyState) -> int:
    side_bit = RIGHT_ARM_POINTS_BIT if state.pointing_side == 1 else 0
    return sum(GESTURE_BITS[gesture] for gesture in state.gestures) | side_bit


def _decode_state(height: float, posture: str, gesture_bits: int) -> BodyState:
    gestures = frozenset(gesture for gesture, bit in GESTURE_BITS.items() if gesture_bits & bit)
    pointing_side = 1 if gesture_bits & RIGHT_ARM_POINTS_BIT else 0
    return BodyState(height, posture, gestures, pointing_side if "pointing" in gestures else None)
