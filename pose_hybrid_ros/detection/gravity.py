"""The direction against gravity, and the floor plane."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ..camera.thumbnail import Thumbnail
from ..core.clock import Tick
from ..core.settings import Settings
from ..core.skeleton import ANKLE, KNEE, NECK, PELVIS
from .config import GravityConfig
from .floor import LevelSurface, find_level_surface

IMAGE_UP = np.array([0.0, -1.0, 0.0])
_PITCHED_UP = np.array([0.0, -math.sqrt(0.5), -math.sqrt(0.5)])  # of a camera that looks down by 45 degrees
_MIN_ROLL_RAD = 0.15  # the search tolerates less
_MIN_PROJECTED_UP_LENGTH = 0.25  # below this, the camera looks along gravity and has no defined roll


def compute_roll(up: np.ndarray) -> float:
    """Return the clockwise radians from the image's top to ``up``; 0 if it is nearly upright or looks down."""
    x, y, _ = up.tolist()
    roll = math.atan2(x, -y)
    return roll if abs(roll) > _MIN_ROLL_RAD and math.hypot(x, y) > _MIN_PROJECTED_UP_LENGTH else 0.0


class GravityEstimator:
    """Owns the up vector and the floor plane, both in the optical frame.

    The up vector is the setting ``up``, else that of the camera's pose, else the normal of the level surfaces. People
    give it only while no level surface is visible.
    """

    def __init__(self, config: GravityConfig | None = None) -> None:
        self.config = config or GravityConfig()
        self.up = IMAGE_UP
        self.floor_plane: np.ndarray | None = None
        self._camera_pose: np.ndarray | None = None
        self._update_time_s = -math.inf
        self._surface_time_s = -math.inf  # when a level surface was last visible
        self._floor_time_s = -math.inf

    def update(
        self,
        thumbnail: Thumbnail,
        tick: Tick,
        settings: Settings,
        camera_pose: np.ndarray | None,
        skeletons: Sequence[np.ndarray],
    ) -> None:
        """Advance to a frame. ``skeletons`` are the (17, 3) joints of people who do not depend on this estimate."""
        if not tick.step_s:
            self.up = IMAGE_UP
            self.floor_plane = None
            self._update_time_s = self._surface_time_s = -math.inf
        if self.floor_plane is not None and camera_pose is not None and self._camera_pose is not None:
            self.floor_plane = _move_plane(self.floor_plane, self._camera_pose, camera_pose)
        self._camera_pose = camera_pose
        if settings.up:
            self.up = np.divide(settings.up, math.hypot(*settings.up))
        elif camera_pose is not None:
            self.up = camera_pose[2, :3].copy()
        if tick.time_s - self._update_time_s < self.config.update_interval_s:
            return
        self._update_time_s = tick.time_s
        if settings.up or camera_pose is not None:
            surface = find_level_surface(thumbnail, self.up, is_up_known=True)
        else:
            surface = self._estimate_up(thumbnail, tick, skeletons)
        self._update_floor(surface, tick.time_s, skeletons)

    def _estimate_up(self, thumbnail: Thumbnail, tick: Tick, skeletons: Sequence[np.ndarray]) -> LevelSurface | None:
        surface = find_level_surface(thumbnail, self.up)
        floor = self._find_floor_under_people(thumbnail, surface, skeletons)
        if self.up is IMAGE_UP and floor is None:
            initial_surface = surface or find_level_surface(thumbnail, _PITCHED_UP, is_up_known=True)
            floor = initial_surface if initial_surface is not None and initial_surface.is_floor else None
        if floor is not None:
            self.up = floor.normal.copy()
            self._surface_time_s = tick.time_s
            return floor
        if surface is not None:  # it may be small or sloping, so one frame does not decide
            self.up = self._blend_up(surface.normal) if tick.step_s else self.up
            self._surface_time_s = tick.time_s
        elif skeletons and tick.time_s - self._surface_time_s > self.config.surface_timeout_s:
            weights = [1.0 if self._is_straight(joints) else self.config.bent_person_weight for joints in skeletons]
            self.up = self._blend_up(np.dot(weights, [compute_torso_direction(joints) for joints in skeletons]))
        return surface

    def _find_floor_under_people(
        self, thumbnail: Thumbnail, surface: LevelSurface | None, skeletons: Sequence[np.ndarray]
    ) -> LevelSurface | None:
        """Return another floor, if someone stands on it and ``surface`` cannot support them: it is then a wall."""
        for joints in skeletons:
            direction = compute_torso_direction(joints)
            if direction @ self.up > self.config.min_upright_cosine or not self._is_straight(joints):
                continue
            if surface is not None and 0 < compute_height(surface.plane, joints[PELVIS]) < self.config.max_bed_height_m:
                continue
            floor = find_level_surface(thumbnail, direction)
            if floor is not None and floor.is_floor:
                ankle_height_m = compute_height(floor.plane, joints[ANKLE : ANKLE + 2].mean(axis=0))
                if abs(ankle_height_m) < self.config.max_ankle_height_m:
                    return floor
        return None

    def _update_floor(self, surface: LevelSurface | None, time_s: float, skeletons: Sequence[np.ndarray]) -> None:
        plane = self.floor_plane
        if plane is not None and time_s - self._floor_time_s > self.config.surface_timeout_s:
            plane = None
        if surface is not None and surface.is_floor:
            is_same = plane is not None and np.abs(surface.plane - plane).max() < self.config.max_floor_change
            if plane is not None and is_same:
                plane = plane + self.config.update_weight * (surface.plane - plane)
                plane /= math.hypot(*plane[:3].tolist())
            else:
                plane = surface.plane
            self._floor_time_s = time_s
        if plane is not None and any(compute_height(plane, joints[PELVIS]) < 0 for joints in skeletons):
            plane = None  # a table top, with someone seated behind it
        self.floor_plane = plane

    def _blend_up(self, direction: np.ndarray) -> np.ndarray:
        # The small term prevents a zero vector when the two directions are opposite.
        weight = self.config.update_weight
        return _normalize((1 - weight) * self.up + weight * direction + (1e-6, 0, 0))

    def _is_straight(self, joints: np.ndarray) -> bool:
        leg_direction = _normalize(joints[PELVIS] - joints[KNEE : ANKLE + 2].mean(axis=0))
        return bool(compute_torso_direction(joints) @ leg_direction > self.config.min_straight_cosine)


def compute_torso_direction(joints: np.ndarray) -> np.ndarray:
    """Return the unit vector from the pelvis to the neck."""
    return _normalize(joints[NECK] - joints[PELVIS])


def compute_height(plane: np.ndarray, point: np.ndarray) -> float:
    """Return the metres from ``plane`` up to ``point``."""
    return float(plane[:3] @ point + plane[3])


def _move_plane(plane: np.ndarray, old_pose: np.ndarray, new_pose: np.ndarray) -> np.ndarray:
    """Return a plane that is fixed in the world, in the optical frame at ``new_pose``."""
    moved = plane.copy()
    world_normal = old_pose[:3, :3] @ plane[:3]
    moved[:3] = world_normal @ new_pose[:3, :3]
    moved[3] += world_normal @ (new_pose[:3, 3] - old_pose[:3, 3])
    return moved


def _normalize(vector: np.ndarray) -> np.ndarray:
    return vector / (math.hypot(*vector.tolist()) + 1e-12)
