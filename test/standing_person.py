"""A person for tests of what happens after the estimator."""

import numpy as np

from pose_hybrid_ros import Person
from pose_hybrid_ros.body.person import PATH_POINTS, Extrema

_LEFT = [(0.18, -0.45), (0.25, -0.18), (0.3, 0.07), (0.31, 0.15), (0.09, 0.0), (0.1, 0.42), (0.1, 0.84)]


def build_standing_person(person_id=1, x=0.0):
    """Faces a 160x120 camera from 3 m. Of three extrema the first is trusted and the last unassigned."""
    flat = [(0, -0.7), (0, -0.52), (0, 0), *((side * across, down) for across, down in _LEFT for side in (1, -1))]
    joints = np.c_[flat, np.full(17, 3.0)] + [x, 0, 0]
    tips, parts = joints[[9, 10, 15]], np.array([5, 6, -1])
    extrema = Extrema(tips, parts, np.linspace(tips, joints[parts], PATH_POINTS, axis=1), np.arange(3) == 0)
    pixels = joints[:, :2] / 3 * 144 + [80, 60]
    return Person(person_id, 0.9, joints, pixels, np.linspace(0.6, 1, 17), np.array([0.5, 0, -0.1]), extrema)
