"""Rerun recordings: depth, skeletons, geodesic extrema and their assignments, on a timeline."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ...body.person import Person
from ...camera.frame import Frame
from ...core.errors import InputError
from ...core.skeleton import HEAD
from ...visualization.stick_figure import (
    TRUSTED_COLOUR,
    UNTRUSTED_COLOUR,
    get_known_joints,
    get_person_colour,
    list_connecting_bones,
)
from ..output_kinds import SIGNATURE
from ..stamped_frame import Result, ResultWriter

MAX_DEPTH_WIDTH = 400  # Pixels. Wider images are subsampled, which bounds the size of the file.
FLUSH_INTERVAL_FRAMES = 30  # Bounds the data that waits in memory for the disk.
POINTING_RAY_LENGTH_M = 2.0  # For a ray that does not meet the floor.


def import_rerun() -> Any:
    try:
        import rerun
    except ImportError as error:
        raise InputError(f"Rerun is not available ({error}): install it with `pip install rerun-sdk`") from None
    return rerun


@contextmanager
def open_rerun_writer(path: Path) -> Iterator[ResultWriter]:
    rerun = import_rerun()
    stream = rerun.RecordingStream(SIGNATURE)
    stream.save(path)
    try:
        yield _RerunLogger(rerun, stream).log_result
        stream.flush()
    finally:
        stream.disconnect()


class _RerunLogger:
    def __init__(self, rerun: Any, stream: Any) -> None:
        self._rerun = rerun
        self._stream = stream
        self._frame_index = 0
        self._first_stamp_ns = 0
        self._entity_paths: set[str] = set()

    def log_result(self, result: Result) -> None:
        rerun, stream, stamped = self._rerun, self._stream, result.stamped_frame
        pose = stamped.output_pose
        if pose is None:
            pose = np.eye(4)
            pose[:3, :3] = np.eye(3) if stamped.frame.axes is None else stamped.frame.axes
        if self._frame_index == 0:
            self._first_stamp_ns = stamped.stamp_ns
            is_optical = np.allclose(pose[:3, :3], np.eye(3), atol=0.5)
            stream.log("/", rerun.ViewCoordinates.RDF if is_optical else rerun.ViewCoordinates.FLU, static=True)
        stream.set_time("frame", sequence=self._frame_index)
        stream.set_time("time", duration=(stamped.stamp_ns - self._first_stamp_ns) / 1e9)

        is_mirrored = result.estimator is not None and result.estimator.settings.mirrored
        depth_mm, K = _make_pinhole_depth(stamped.frame, is_mirrored)
        camera_path = ["cameras", stamped.frame_id]
        stream.log(camera_path, rerun.Transform3D(translation=pose[:3, 3], mat3x3=pose[:3, :3]))
        stream.log([*camera_path, "image"], rerun.Pinhole(image_from_camera=K, resolution=depth_mm.shape[::-1]))
        stream.log([*camera_path, "image", "depth"], rerun.DepthImage(depth_mm, meter=1000.0, colormap="grayscale"))

        entities = {
            f"people/{person.id}/{name}": archetype
            for person in result.people
            for name, archetype in self._build_archetypes(person).items()
        }
        for entity_path in self._entity_paths - entities.keys():
            stream.log(entity_path, rerun.Clear(recursive=False))
        self._entity_paths = set(entities)
        for entity_path, archetype in entities.items():
            stream.log(entity_path, archetype)
        self._frame_index += 1
        if self._frame_index % FLUSH_INTERVAL_FRAMES == 0:
            stream.flush()

    def _build_archetypes(self, person: Person) -> dict[str, Any]:
        points, lines = self._rerun.Points3D, self._rerun.LineStrips3D
        colour, extrema = [get_person_colour(person.id)], person.extrema
        is_known = get_known_joints(person.joints)
        bones = [person.joints[list(bone)] for bone in list_connecting_bones(tuple(is_known.tolist()))]
        extremum_colours = np.where(extrema.trusted[:, None], TRUSTED_COLOUR, UNTRUSTED_COLOUR).astype(np.uint8)
        is_assigned = extrema.parts >= 0
        label = ", ".join([f"{person.id}: {person.posture}", *sorted(person.gestures)])
        rays = []
        if person.pointing_ray is not None:
            origin, direction = person.pointing_ray
            target = person.pointing_target
            rays.append(np.array([origin, origin + POINTING_RAY_LENGTH_M * direction if target is None else target]))
        return {
            "joints": points(person.joints[is_known], colors=colour, radii=0.025),
            "bones": lines(bones, colors=colour, radii=0.012),
            "label": points([person.kinematics.positions[HEAD] + 0.3 * person.up], colors=colour, labels=[label]),
            "extrema": points(extrema.points, colors=extremum_colours, radii=0.035),
            "assignments": lines(list(extrema.paths[is_assigned]), colors=extremum_colours[is_assigned], radii=0.005),
            "pointing": lines(rays, colors=colour, radii=0.005),
        }


def _make_pinhole_depth(frame: Frame, is_mirrored: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the undistorted, unmirrored and subsampled uint16 millimetres, and their intrinsics."""
    K = (frame.K if frame.lens is None else frame.lens.K).copy()
    width = frame.depth.shape[1] if frame.lens is None else frame.lens.lookup.shape[1]
    stride = math.ceil(width / MAX_DEPTH_WIDTH)
    if frame.lens is None:
        depth = frame.depth[::stride, ::stride]
    else:
        columns, rows = frame.lens.lookup[::stride, ::stride].transpose(2, 0, 1)
        depth = np.where(columns >= 0, frame.depth[rows, columns], 0)
    K[:2] /= stride
    if is_mirrored:
        depth = depth[:, ::-1]
        K[0, 2] = depth.shape[1] - 1 - K[0, 2]
    K[:2, 2] += 0.5  # Rerun measures from the corner of the first pixel, and ROS from its centre.
    depth_mm = depth * (1000 * frame.unit)
    return np.where((depth_mm > 0) & (depth_mm < 65535), np.rint(depth_mm), 0).astype(np.uint16), K
