"""Walking people as the estimators of several cameras would report them, without depth images."""

import numpy as np
from scipy.spatial.transform import Rotation

from pose_hybrid_ros import Person
from pose_hybrid_ros.core.geometry import to_camera
from pose_hybrid_ros.core.skeleton import MIRROR

# Forward, left and up of the left shoulder, elbow, wrist, hand, hip, knee and ankle.
_LEFT_JOINTS = [
    (0, 0.18, 1.42), (0, 0.24, 1.14), (0.1, 0.26, 0.91), (0.13, 0.26, 0.83),
    (0, 0.09, 0.93), (0.02, 0.1, 0.5), (0, 0.1, 0.08),
]  # fmt: skip
BODY = np.array(
    [(0, 0, 1.65), (0, 0, 1.48), (0, 0, 0.95), *((x, side * y, z) for x, y, z in _LEFT_JOINTS for side in (1, -1))]
)


def make_camera_pose(azimuth_deg, distance=3.5, height=1.8):
    """Return the pose of an optical frame that looks at the point 1 m above the origin."""
    azimuth = np.radians(azimuth_deg)
    position = np.array([distance * np.cos(azimuth), distance * np.sin(azimuth), height])
    forward = ([0, 0, 1] - position) / np.linalg.norm([0, 0, 1] - position)
    right = np.cross(forward, [0, 0, 1])
    right /= np.linalg.norm(right)
    return np.block([[np.c_[right, np.cross(forward, right), forward, position]], [0, 0, 0, 1]])


def make_body(x=0.0, y=0.0, heading=0.0):
    """Return the (17, 3) world joints of a standing person."""
    return Rotation.from_euler("z", heading).apply(BODY) + [x, y, 0]


def make_walker(time_s, phase=0.0, radius=1.0, speed=1.0):
    """Return the world joints and the velocity of a person who walks a circle about the origin."""
    angle = phase + speed / radius * time_s
    heading = angle + np.sign(speed) * np.pi / 2
    velocity = speed * np.array([-np.sin(angle), np.cos(angle), 0])
    return make_body(radius * np.cos(angle), radius * np.sin(angle), heading), velocity


def observe(joints, camera_pose, person_id=1, velocity=(0, 0, 0), is_swapped=False, generator=None, **fields):
    """Return the ``Person`` that a camera reports, with 2 cm of noise if a ``generator`` is given."""
    local_joints = to_camera(joints, camera_pose)
    if generator is not None:
        local_joints += generator.normal(0, 0.02, joints.shape)
    defaults = {"score": 0.9, "pixels": np.zeros((17, 2)), "confidence": np.full(17, 0.8)}
    return Person(
        id=person_id,
        joints=local_joints[MIRROR] if is_swapped else local_joints,
        velocity=np.asarray(velocity) @ camera_pose[:3, :3],
        **defaults | fields,
    )


def observe_walkers(time_s, camera_pose, phases=(0.0, 2.0), first_id=1, radius=1.0, **keywords):
    """Return one ``Person`` for each walker on the circle."""
    walkers = [make_walker(time_s, phase, radius) for phase in phases]
    return [
        observe(joints, camera_pose, first_id + index, velocity, **keywords)
        for index, (joints, velocity) in enumerate(walkers)
    ]


def get_floor_plane(camera_pose):
    """Return the floor z = 0 in the camera's frame."""
    return camera_pose[2].copy()


def compute_pose_error(pose, expected):
    """Return the distance in metres and the angle in degrees between two poses."""
    error = np.linalg.inv(expected) @ pose
    return np.linalg.norm(error[:3, 3]), np.degrees(Rotation.from_matrix(error[:3, :3]).magnitude())
