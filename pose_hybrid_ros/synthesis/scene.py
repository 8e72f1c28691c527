"""A room with people and furniture, and the labelled frame that a camera takes of it."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from ..core.jit import kernel
from ..core.skeleton import HEAD, N_JOINTS, NECK, PELVIS, SHOULDER
from .posed_bodies import CARRIED, HAIR, LOWER_GARMENT, REGION_COUNT, UPPER_GARMENT, PosedBody
from .render import draw_mesh, draw_planes
from .sensor import ALWAYS_LOST, NEVER_LOST, Sensor, simulate_sensor
from .shapes import Mesh

MAX_PEOPLE = 8

# A person's surface ids are index * REGION_COUNT + region. The floor, the walls and the furniture follow.
_FLOOR_ID = MAX_PEOPLE * REGION_COUNT
_FIRST_FURNITURE_ID = _FLOOR_ID + 8
_SURFACE_COUNT = 256
_ALL_IDS = np.arange(_SURFACE_COUNT)
_IS_BODY_SURFACE = (_ALL_IDS < _FLOOR_ID) & (_ALL_IDS % REGION_COUNT != CARRIED)
_INSTANCE_ID_BY_SURFACE = np.where(_IS_BODY_SURFACE, _ALL_IDS // REGION_COUNT + 1, 0).astype(np.uint8)
_NO_FACE_OFFSETS = np.empty(0, np.uint8)

_REQUIRED_RANGE_M = (0.6, 6.0)
_MIN_DETECTABLE_AREA_M2 = 0.13  # of an adult, projected; admits a pair of legs, but not an arm
_MAX_PELVIS_OUTSIDE_VIEW_M = 1.0
_DARK_GARMENT_PROBABILITY = 0.06  # for each of a person's two garments
_DARK_GARMENT_LOSS_RANGE = (0.35, 0.95)


class LabelledFrame(NamedTuple):
    """One labelled frame of P people. The fields with defaults are None for frames that are not rendered."""

    depth: np.ndarray  #: (H, W) uint16 millimetres
    K: np.ndarray  #: (3, 3)
    joints: np.ndarray  #: (P, 17, 3) metres, optical frame; NaN where unlabelled
    required: np.ndarray  #: (P,) bool: the head and part of the trunk are visible
    up: np.ndarray  #: (3,) against gravity, optical frame
    is_detectable: np.ndarray | None = None  #: (P,) bool: required, or enough of any body part has readings
    instance_ids: np.ndarray | None = None  #: (H, W) uint8: person index + 1 on body, hair and clothes, else 0


class Camera(NamedTuple):
    K: np.ndarray
    size: tuple[int, int]  #: height, width
    pose: np.ndarray  #: (4, 4) from the optical frame to the world


def make_transform(position: np.ndarray | tuple[float, ...], heading: float) -> np.ndarray:
    """Return the (4, 4) rotation by ``heading`` radians about z, followed by the translation to ``position``."""
    cos, sin = math.cos(heading), math.sin(heading)
    return np.array([[cos, -sin, 0, position[0]], [sin, cos, 0, position[1]], [0, 0, 1, position[2]], [0, 0, 0, 1]])


def camera_pose(height: float, pitch: float, roll: float = 0.0, pan: float = 0.0) -> np.ndarray:
    """Return the pose of a camera above the origin that faces +y. Angles are degrees; positive ``pitch`` is down."""
    cos, sin = math.cos(math.radians(pitch)), math.sin(math.radians(pitch))
    tilt = np.array([[1, 0, 0, 0], [0, -sin, cos, 0], [0, -cos, -sin, 0], [0, 0, 0, 1]])
    return make_transform((0, 0, height), math.radians(pan)) @ tilt @ make_transform((0, 0, 0), math.radians(roll))


@dataclass
class Scene:
    """People and furniture, each with its (4, 4) transform to the world, and the planes of the room."""

    people: list[tuple[PosedBody, np.ndarray]] = field(default_factory=list)
    furniture: list[tuple[Mesh, np.ndarray]] = field(default_factory=list)
    #: (N, 4) planes n·x = d, the floor first
    planes: np.ndarray = field(default_factory=lambda: np.array([[0, 0, -1.0, 0]]))
    #: by surface id; see ``simulate_sensor``
    dropout_thresholds: np.ndarray = field(default_factory=lambda: np.full(_SURFACE_COUNT, NEVER_LOST))

    def sample_reflectances(self, rng: np.random.Generator) -> None:
        """Choose the hair, garments, planes and furniture that return too little light for full readings."""
        dark_probabilities = np.full(_SURFACE_COUNT, rng.uniform(0.05, 0.5))
        dark_probabilities[:_FLOOR_ID] = 0.06
        dark_probabilities[HAIR:_FLOOR_ID:REGION_COUNT] = 0.3
        dark_probabilities[_FLOOR_ID] = 0.3
        dark_probabilities[_FLOOR_ID + 1 : _FIRST_FURNITURE_ID] = 0.15
        dark_thresholds = rng.uniform(-1.5, 2, _SURFACE_COUNT)
        dark_thresholds[:_FLOOR_ID:REGION_COUNT] = 1.5
        for region in (UPPER_GARMENT, LOWER_GARMENT):
            dark_probabilities[region:_FLOOR_ID:REGION_COUNT] = _DARK_GARMENT_PROBABILITY
            losses = rng.uniform(*_DARK_GARMENT_LOSS_RANGE, MAX_PEOPLE)
            dark_thresholds[region:_FLOOR_ID:REGION_COUNT] = -ndtri(losses)
        is_dark = rng.random(_SURFACE_COUNT) < dark_probabilities
        self.dropout_thresholds = np.where(is_dark, dark_thresholds, rng.uniform(1.8, 6))

    def darken_last_furniture(self, rng: np.random.Generator) -> None:
        """Make the furniture that was added last return almost no readings, as screens and windows do."""
        self.dropout_thresholds[_get_furniture_id(len(self.furniture) - 1)] = rng.uniform(-3, -0.5)

    def remove_background(self) -> None:
        self.dropout_thresholds[_FLOOR_ID:] = ALWAYS_LOST

    def render_frame(self, camera: Camera, sensor: Sensor, rng: np.random.Generator) -> LabelledFrame:
        """Render the scene. With calibration errors, the labels agree with the frame's depth and reported ``K``."""
        rotation = camera.pose[:3, :3]
        position = camera.pose[:3, 3]
        inverse_depth, surface_ids = self._rasterize(camera)
        depth_mm, surface_ids = simulate_sensor(inverse_depth, surface_ids, self.dropout_thresholds, sensor, rng)

        K = camera.K.copy()
        K[:2, :2] *= sensor.focal_scale
        axis_scales = sensor.depth_scale / np.array([sensor.focal_scale, sensor.focal_scale, 1])
        up = rotation[2] / axis_scales
        joints = np.empty((len(self.people), N_JOINTS, 3))
        for index, (person, transform) in enumerate(self.people):
            joints[index] = (person.joints @ transform[:3, :3].T + transform[:3, 3] - position) @ rotation * axis_scales

        instance_ids, squared_depth_sums = _label_instances(surface_ids, depth_mm, _INSTANCE_ID_BY_SURFACE)
        areas = squared_depth_sums[1 : len(joints) + 1] / (1e6 * K[0, 0] * K[1, 1])
        min_areas = _MIN_DETECTABLE_AREA_M2 * np.array([min(person.scale, 1) ** 2 for person, _ in self.people])
        is_near_view = _compute_distance_outside_view(joints[:, PELVIS], K, camera.size) < _MAX_PELVIS_OUTSIDE_VIEW_M
        required = np.array(
            [_is_required(index, joints, surface_ids, depth_mm, K) for index in range(len(joints))], bool
        )
        is_detectable = required | ((areas >= min_areas) & is_near_view)
        return LabelledFrame(depth_mm, K, joints, required, up / np.linalg.norm(up), is_detectable, instance_ids)

    def _rasterize(self, camera: Camera) -> tuple[np.ndarray, np.ndarray]:
        rotation = camera.pose[:3, :3]
        position = camera.pose[:3, 3]
        inverse_depth = np.zeros(camera.size, np.float32)
        surface_ids = np.full(camera.size, _FLOOR_ID, np.uint8)
        normals = self.planes[:, :3]
        planes = normals @ rotation / (self.planes[:, 3] - normals @ position)[:, None]
        draw_planes(inverse_depth, surface_ids, camera.K, planes, _FLOOR_ID)
        world_projection = camera.K @ np.array([*rotation, -position @ rotation]).T

        def draw(mesh: Mesh, projection: np.ndarray, surface_id: int, offsets: np.ndarray = _NO_FACE_OFFSETS) -> None:
            draw_mesh(inverse_depth, surface_ids, projection, mesh.vertices, mesh.faces, surface_id, offsets)

        for index, (mesh, transform) in enumerate(self.furniture):
            draw(mesh, world_projection @ transform, _get_furniture_id(index))
        for index, (person, transform) in enumerate(self.people):
            projection = world_projection @ transform
            draw(person.mesh, projection, index * REGION_COUNT, person.face_regions)
            for accessory in person.accessories:
                draw(accessory.mesh, projection, index * REGION_COUNT + accessory.region)
        return inverse_depth, surface_ids


def _get_furniture_id(index: int) -> int:
    return min(_FIRST_FURNITURE_ID + index, _SURFACE_COUNT - 1)


@kernel
def _label_instances(
    surface_ids: np.ndarray, depth_mm: np.ndarray, instance_id_by_surface: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the image of instance ids, and the sum of squared ``depth_mm`` over the pixels of each id."""
    instance_ids = np.zeros_like(surface_ids)
    sums = np.zeros(MAX_PEOPLE + 1)
    for row in range(surface_ids.shape[0]):
        for column in range(surface_ids.shape[1]):
            if surface_ids[row, column] < _FLOOR_ID:
                instance_id = instance_id_by_surface[surface_ids[row, column]]
                instance_ids[row, column] = instance_id
                sums[instance_id] += float(depth_mm[row, column]) ** 2
    return instance_ids, sums


def _compute_distance_outside_view(points: np.ndarray, K: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Return how far each of the (N, 3) ``points`` is beyond the side planes of the view; negative inside."""
    inward_normals = np.array([K[0], K[1], size[1] * K[2] - K[0], size[0] * K[2] - K[1]])
    return -(points @ inward_normals.T / np.linalg.norm(inward_normals, axis=1)).min(axis=1)


# Points whose visibility is tested, as weights of joints: three on the head and the neck, then five on the trunk.
_HEAD_PROBE_COUNT = 3
_MIN_VISIBLE_TRUNK_PROBES = 3
_PROBE_WEIGHTS = np.zeros((8, N_JOINTS))
_PROBE_WEIGHTS[:, [HEAD, NECK, PELVIS, SHOULDER, SHOULDER + 1]] = [  # type: ignore[assignment]
    [1.2, -0.2, 0, 0, 0],
    [1, 0, 0, 0, 0],
    [0.5, 0.5, 0, 0, 0],
    [0, 0.2, 0, 0.8, 0],
    [0, 0.2, 0, 0, 0.8],
    [0, 0.8, 0.2, 0, 0],
    [0, 0.6, 0.4, 0, 0],
    [0, 0.3, 0.7, 0, 0],
]


def _is_required(index: int, joints: np.ndarray, surface_ids: np.ndarray, depth_mm: np.ndarray, K: np.ndarray) -> bool:
    if not _REQUIRED_RANGE_M[0] < joints[index, NECK, 2] < _REQUIRED_RANGE_M[1]:
        return False
    height, width = depth_mm.shape
    is_visible = []
    for u, v, z in (_PROBE_WEIGHTS @ joints[index] @ K.T).tolist():
        row = round(v / max(z, 0.01))
        column = round(u / max(z, 0.01))
        is_inside = 0 <= row < height and 0 <= column < width
        is_visible.append(
            is_inside and surface_ids.item(row, column) // REGION_COUNT == index and depth_mm.item(row, column) > 0
        )
    return (
        any(is_visible[:_HEAD_PROBE_COUNT]) and is_visible[_HEAD_PROBE_COUNT:].count(True) >= _MIN_VISIBLE_TRUNK_PROBES
    )
