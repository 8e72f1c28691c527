"""A surface below the pelvis is a seat unless it is the body."""

import numpy as np
import pytest
from skeletons import build_joints

from pose_hybrid_ros.camera.crop import FAR, MIDDLE, SIZE, Crop
from pose_hybrid_ros.core.skeleton import PELVIS
from pose_hybrid_ros.pose.segmentation.capsules import build_capsule_body
from pose_hybrid_ros.pose.segmentation.seat import detect_seat


@pytest.mark.parametrize(("half_width_cells", "expected"), [(4, False), (12, True)])
def test_surface_that_is_wider_than_the_hips_is_a_seat(half_width_cells, expected):
    joints = build_joints(r_hip=90, knee=-90, p_shoulder=90)
    forward, left, height = (joints - joints[PELVIS]).T
    joints, up = np.column_stack([left, -height, 3 - forward]), np.array([0.0, -1.0, 0.0])
    image, centre = np.full((SIZE, SIZE), FAR, np.int16), SIZE // 2
    image[centre + 4 : centre + 7, centre - half_width_cells : centre + half_width_cells] = MIDDLE
    body = build_capsule_body(joints, np.ones(17), up)
    assert detect_seat(Crop(image, np.eye(3), 3.0, False), body, joints[PELVIS], up) is expected
