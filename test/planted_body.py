"""A capsule body in a known pose, computed without the kernels, and the observation that a camera makes of it."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from pose_hybrid_ros.body.person import NO_EXTREMA
from pose_hybrid_ros.camera.crop import CELL, FAR, MIDDLE, SIZE, Crop
from pose_hybrid_ros.core.skeleton import JOINTS
from pose_hybrid_ros.pose.kinematics.body_model import CAPSULES, LINK_INDICES, LINKS
from pose_hybrid_ros.pose.kinematics.fit import Observation
from pose_hybrid_ros.pose.kinematics.points import NO_READING_CM

DISTANCE_M = 3.0
#: Columns: the forward, left and up axes of someone who faces the camera, in the optical frame.
FACING_CAMERA = np.array([[0.0, 1.0, 0.0], [0.0, 0.0, -1.0], [-1.0, 0.0, 0.0]])
STANDING_DEG = {
    f"{side}_{name}": degrees
    for side in ("left", "right")
    for name, degrees in (("hip_flexion", 4), ("knee_flexion", 8), ("elbow_flexion", 30), ("hip_abduction", 7))
}


class Body(NamedTuple):
    joints: np.ndarray  #: (17, 3)
    spheres: np.ndarray  #: (N, 4) centres and radii along the capsules


def compute_frames(values, base):
    """Return the (links, 4, 4) transforms of the links for their ``values`` and the (4, 4) ``base`` frame."""
    frames = [base]
    for link, value in zip(LINKS[1:], values[1:]):
        vector = np.eye(3)["xyz".index(link.axis)] * link.sign * value
        step = np.eye(4)
        if link.is_prismatic:
            step[:3, 3] = vector
        else:
            step[:3, :3] = Rotation.from_rotvec(vector).as_matrix()
        frames.append(frames[LINK_INDICES[link.parent] if link.parent else -1] @ step)
    return np.array(frames)


def make_base_frame(scale=1.0):
    base = np.eye(4)
    base[:3, :3] = FACING_CAMERA
    base[:3, 3] = 0, 0.28 * scale, DISTANCE_M
    return base


def make_body(scale=1.0, **angles_deg):
    """Return a standing body, with the links that the keywords name rotated to their values."""
    values = [link.rest * (scale if link.is_prismatic else 1) for link in LINKS]
    for name, degrees in (STANDING_DEG | angles_deg).items():
        values[LINK_INDICES[name]] = np.radians(degrees)
    frames = dict(zip(LINK_INDICES, compute_frames(values, make_base_frame(scale))))
    spheres = []
    for capsule in CAPSULES:
        start = frames[capsule.start_link][:3] @ (*np.multiply(scale, capsule.start_offset), 1)
        end = frames[capsule.end_link][:3] @ (*np.multiply(scale, capsule.end_offset), 1)
        spheres += list(np.linspace((*start, scale * capsule.radii[0]), (*end, scale * capsule.radii[1]), 10))
    return Body(np.array([frames[name][:3, 3] for name in JOINTS]), np.array(spheres))


def render_depth(body):
    """Return (SIZE, SIZE) metres in a crop on the optical axis, and infinity beside the body."""
    rows, columns = (np.indices((SIZE, SIZE)).reshape(2, -1) - (SIZE - 1) / 2) * CELL / DISTANCE_M
    rays = np.stack([columns, rows, np.ones_like(rows)], axis=1)
    squared_lengths = (rays**2).sum(axis=1)
    along = rays @ body.spheres[:, :3].T
    discriminants = along**2 - squared_lengths[:, None] * ((body.spheres[:, :3] ** 2).sum(1) - body.spheres[:, 3] ** 2)
    cells, spheres = np.nonzero(discriminants > 0)
    depth = np.full(SIZE * SIZE, np.inf)
    np.minimum.at(
        depth, cells, (along[cells, spheres] - np.sqrt(discriminants[cells, spheres])) / squared_lengths[cells]
    )
    return depth.reshape(SIZE, SIZE)


def make_observation(depth, joints, confidence=0.9, is_body=None, side_swap_logit=-6.0, floor_plane=None):
    """Return the observation of ``depth`` by networks that answer ``joints``. ``is_body`` is the forest's mask."""
    image = np.clip(np.rint((depth - DISTANCE_M) * 100) + MIDDLE, 0, FAR).astype(np.int16)
    is_body = np.isfinite(depth) if is_body is None else is_body
    return Observation(
        crop=Crop(image, np.eye(3), DISTANCE_M, False),
        long_range_image=np.minimum(depth[2::4, 2::4] * 100, NO_READING_CM).astype(np.int16),
        parts=is_body[::2, ::2].astype(np.uint8),
        peaks=np.zeros((len(JOINTS), 3, 4), np.float32),
        joints=joints,
        confidence=np.broadcast_to(confidence, len(JOINTS)),
        side_swap_logit=side_swap_logit,
        paths=NO_EXTREMA.paths,
        anchors=NO_EXTREMA.parts,
        floor_plane=floor_plane,
    )
