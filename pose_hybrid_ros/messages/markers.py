"""People as a serialised visualization_msgs/MarkerArray."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..body.person import PATH_POINTS, Person
from ..core.skeleton import HEAD, PELVIS
from ..visualization.stick_figure import (
    TRUSTED_COLOUR,
    UNTRUSTED_COLOUR,
    get_known_joints,
    get_person_colour,
    get_visible_joints,
    list_visible_bones,
)
from .cdr import CdrWriter
from .result import FrameResult

# Marker's constants.
ADD = 0
DELETEALL = 3
LINE_LIST = 5
SPHERE_LIST = 7
TEXT_VIEW_FACING = 9

LIFETIME_S = 1  # clears the view when the node stops; people who leave vanish with the next message
IDS_PER_PERSON = 8
LABEL_OFFSET_FRACTION = 0.4  # of the distance from the pelvis to the head, above the head


class _Style(NamedTuple):
    id_offset: int  #: a marker's id is the person's times IDS_PER_PERSON, plus this
    namespace: str
    marker_type: int
    scale_m: tuple[float, float, float]  #: RViz warns of a component that the type does not use
    colour: tuple[int, int, int] | None = None  #: None for the person's


_BONES = _Style(0, "skeletons", LINE_LIST, (0.025, 0.0, 0.0))
_JOINTS = _Style(1, "skeletons", SPHERE_LIST, (0.06, 0.06, 0.06))
_TRUSTED_EXTREMA = _Style(2, "extrema", SPHERE_LIST, (0.11, 0.11, 0.11), TRUSTED_COLOUR)
_UNTRUSTED_EXTREMA = _Style(3, "extrema", SPHERE_LIST, (0.07, 0.07, 0.07), UNTRUSTED_COLOUR)
_PATHS = _Style(4, "assignments", LINE_LIST, (0.008, 0.0, 0.0), UNTRUSTED_COLOUR)
_LABEL = _Style(5, "labels", TEXT_VIEW_FACING, (0.0, 0.0, 0.18))
_CLEAR = _Style(0, "", 0, (0.0, 0.0, 0.0), (0, 0, 0))

# Indices of the start and end of each of the five segments that draw a path.
_PATH_SEGMENTS = np.linspace(0, PATH_POINTS - 1, 6).round().astype(int).repeat(2)[1:-1]
_ORIGIN = bytes(24)


def serialize_markers(result: FrameResult, min_confidence: float) -> bytes:
    """Return an array that starts with DELETEALL, so a lost or late message leaves no stale marker."""
    markers = [(person, *marker) for person in result.people for marker in _list_markers(person, min_confidence)]
    writer = CdrWriter()
    writer.write_length(len(markers) + 1)
    writer.write_header(result.stamp_ns, result.frame_id)
    writer.write_cached(_write_list_prefix, _CLEAR, 0, 0)
    writer.write_cached(_write_suffix, "")
    for person, style, points in markers:
        writer.write_header(result.stamp_ns, result.frame_id)
        if style is _LABEL:
            writer.write_cached(_write_identity, style, person.id)
            writer.write_array(points)
            writer.write_cached(_write_appearance, style, person.id, 0)
            writer.write_cached(_write_suffix, format_label(person))
        else:
            writer.write_cached(_write_list_prefix, style, person.id, len(points))
            writer.write_array(points)
            writer.write_cached(_write_suffix, "")
    return writer.to_bytes()


def format_label(person: Person) -> str:
    """Return the id, then one line for a posture other than standing and one for each gesture."""
    postures = [] if person.posture in ("standing", "unknown") else [person.posture]
    return "\n".join([str(person.id), *postures, *sorted(person.gestures)])


def _list_markers(person: Person, min_confidence: float) -> Iterator[tuple[_Style, np.ndarray]]:
    """Yield each style with its (N, 3) float64 points. RViz reports an empty list as an error, so there is none."""
    joints, extrema = np.asarray(person.joints, float), person.extrema
    is_known = get_known_joints(joints)
    is_shown = get_visible_joints(person, min_confidence)
    point_lists = [
        (_BONES, joints.take(_list_bone_ends(is_known.tobytes(), is_shown.tobytes()), axis=0)),
        (_JOINTS, joints.compress(is_shown, axis=0)),
    ]
    if len(extrema.points):
        point_lists += [
            (_TRUSTED_EXTREMA, extrema.points.compress(extrema.trusted, axis=0)),
            (_UNTRUSTED_EXTREMA, extrema.points.compress(~extrema.trusted, axis=0)),
            (_PATHS, extrema.paths.compress(extrema.parts >= 0, axis=0).take(_PATH_SEGMENTS, axis=1).reshape(-1, 3)),
        ]
    yield from ((style, np.asarray(points, float)) for style, points in point_lists if len(points))
    if is_known[HEAD] and is_known[PELVIS]:
        yield _LABEL, joints[HEAD] + LABEL_OFFSET_FRACTION * (joints[HEAD] - joints[PELVIS])
    elif is_known.any():
        yield _LABEL, joints[is_known.argmax()]


@lru_cache(maxsize=256)
def _list_bone_ends(is_known: bytes, is_shown: bytes) -> np.ndarray:
    """Return the joint indices of the visible bones, two for each, from the bytes of two (17,) bool arrays."""
    return np.array(list_visible_bones(np.frombuffer(is_known, bool), np.frombuffer(is_shown, bool)), np.intp).ravel()


def _write_list_prefix(writer: CdrWriter, style: _Style, person_id: int, point_count: int) -> None:
    _write_identity(writer, style, person_id)
    writer.write_bytes(_ORIGIN, 8)
    _write_appearance(writer, style, person_id, point_count)


def _write_identity(writer: CdrWriter, style: _Style, person_id: int) -> None:
    """Write the fields from ``ns`` to ``action``."""
    writer.write_string(style.namespace)
    action = DELETEALL if style is _CLEAR else ADD
    writer.write_values("3i", IDS_PER_PERSON * person_id + style.id_offset, style.marker_type, action)


def _write_appearance(writer: CdrWriter, style: _Style, person_id: int, point_count: int) -> None:
    """Write the fields from ``pose.orientation`` to the length of ``points``."""
    red, green, blue = (value / 255 for value in style.colour or get_person_colour(person_id))
    writer.write_values("7d", 0.0, 0.0, 0.0, 1.0, *style.scale_m)
    writer.write_values("4f", red, green, blue, 1.0)
    writer.write_values("iI", LIFETIME_S, 0)
    # frame_locked: RViz otherwise looks up the exact stamp once, and drops the marker if TF lags behind the image.
    writer.write_values("?", True)
    writer.write_length(point_count)


def _write_suffix(writer: CdrWriter, text: str) -> None:
    """Write the fields after ``points``, all empty except ``text``."""
    writer.write_length(0)  # colors
    writer.write_string("")  # texture_resource
    writer.write_header(0, "")  # texture
    writer.write_string("")
    writer.write_length(0)
    writer.write_length(0)  # uv_coordinates
    writer.write_string(text)
    writer.write_string("")  # mesh_resource
    writer.write_string("")  # mesh_file
    writer.write_length(0)
    writer.write_values("?", False)  # mesh_use_embedded_materials
