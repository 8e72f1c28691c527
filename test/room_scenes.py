"""Depth images of planes and boxes, in metres."""

import numpy as np

ROOM_K = np.array([[300.0, 0, 160], [0, 300, 120], [0, 0, 1]])
RAYS = np.dstack([*np.indices((240, 320))[::-1], np.ones((240, 320))]) @ np.linalg.inv(ROOM_K).T


def render_room(up=(0, -1, 0), camera_height_m=1.0, wall_distance_m=5.0):
    """Render a floor, and a wall that faces the camera."""
    return np.minimum(camera_height_m / np.maximum(-RAYS @ up, 1e-6), wall_distance_m)


def add_panel(depth, x_m, z_m, width_m=0.7, top_m=-0.85, bottom_m=1.0):
    """Add an upright rectangle that faces the camera."""
    is_inside = (abs(RAYS[..., 0] * z_m - x_m) < width_m / 2) & (RAYS[..., 1] * z_m > top_m)
    return np.where(is_inside & (RAYS[..., 1] * z_m < bottom_m), np.minimum(depth, z_m), depth)


def create_level_pose(x_m=0.0, height_m=1.0):
    """Return the pose of a level optical frame that looks along the world's y axis."""
    return np.array([[1.0, 0, 0, x_m], [0, 0, 1, 0], [0, -1, 0, height_m], [0, 0, 0, 1]])
