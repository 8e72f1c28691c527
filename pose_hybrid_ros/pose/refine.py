"""Perceptrons that correct a whole skeleton, from the Hough peaks and the depth around each joint."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..camera.crop import Crop, project_to_cell
from ..core.jit import kernel
from ..core.skeleton import HEAD, N_JOINTS, NECK, PELVIS
from ..predictors.mlp import OUTPUT_UNIT_M, Network
from .patch_features import write_offset, write_patch

INPUT_COUNT = N_JOINTS * (3 + 2 * 4 + 25) + 81 + 144 + 1
#: Outputs: each joint's correction; the logits that each is within 10 cm, of a person, and of swapped sides.
LOGIT_OFFSET = 3 * N_JOINTS
PERSON_OUTPUT = 4 * N_JOINTS
SIDE_SWAP_OUTPUT = PERSON_OUTPUT + 1
OUTPUT_COUNT = PERSON_OUTPUT + 2
_HALF_WEIGHT_MASS = 0.15  # a peak of this mass has the same weight as the rest pose

# Joints without votes start from this pose: x, y and z from the middle of the torso.
_LEFT_LIMBS = [(0.17, -0.18), (0.22, 0.08), (0.22, 0.25), (0.22, 0.3), (0.1, 0.27), (0.11, 0.65), (0.12, 1.0)]
_REST_POSE = np.array(
    [(0, -0.4, 0), (0, -0.27, 0), (0, 0.27, 0), *((s * x, y, s * x / 2) for x, y in _LEFT_LIMBS for s in (1, -1))]
)


class RefinedPose(NamedTuple):
    """A skeleton in a crop."""

    joints: np.ndarray  #: (17, 3) metres
    joint_logits: np.ndarray  #: (17,) that each joint is within 10 cm
    person_logit: float
    side_swap_logit: float  #: that the joints named left are on the right of the person whom the crop shows


def refine_pose(networks: Sequence[Network], crop: Crop, peaks: np.ndarray, joints: np.ndarray) -> RefinedPose:
    """Apply each of the ``networks`` in turn, starting from the (17, 3) ``joints``."""
    person_logit = 0.0
    for network in networks:
        outputs = network(extract_refinement_inputs(crop.image, crop.distance, peaks, joints))[0]
        joints = joints + outputs[:LOGIT_OFFSET].reshape(N_JOINTS, 3) * OUTPUT_UNIT_M
        person_logit += float(outputs[PERSON_OUTPUT]) / len(networks)  # their false positives seldom coincide
    return RefinedPose(joints, outputs[LOGIT_OFFSET:PERSON_OUTPUT], person_logit, float(outputs[SIDE_SWAP_OUTPUT]))


@kernel
def initialise_joints(peaks: np.ndarray, distance: float) -> np.ndarray:
    """Return each joint's strongest peak, blended with the rest pose where that peak is weak."""
    joints = np.empty((N_JOINTS, 3))
    for j in range(N_JOINTS):
        weight = peaks[j, 0, 3] ** 2 / (peaks[j, 0, 3] ** 2 + _HALF_WEIGHT_MASS**2)
        for k in range(3):
            joints[j, k] = weight * peaks[j, 0, k] + (1 - weight) * (_REST_POSE[j, k] + distance * (k == 2))
    return joints


@kernel
def extract_refinement_inputs(image: np.ndarray, distance: float, peaks: np.ndarray, joints: np.ndarray) -> np.ndarray:
    """Return (1, INPUT_COUNT): the pose, two peaks of each joint, and the depth around joints, head and torso."""
    batch = np.zeros((1, INPUT_COUNT), np.float32)
    inputs = batch[0]
    index = np.int64(0)
    chest = np.empty(3)
    for k in range(3):
        chest[k] = 0.6 * joints[NECK, k] + 0.4 * joints[PELVIS, k]
    for j in range(N_JOINTS):
        for k in range(3):
            inputs[index + k] = (joints[j, k] - chest[k] - _REST_POSE[j, k]) / 0.2
        index += 3
        for rank in range(2):
            if peaks[j, rank, 3] > 0:
                write_offset(inputs, index, joints[j], peaks[j, rank], 0.12, 1.0)
                inputs[index + 3] = np.log1p(2 * peaks[j, rank, 3]) / 2
            index += 4
        index = write_patch(inputs, index, image, project_to_cell(joints[j], distance), np.int64(5), 2.6, 2.6, 22.0)
    index = write_patch(inputs, index, image, project_to_cell(joints[HEAD], distance), np.int64(9), 1.7, 1.9, 16.0)
    index = write_patch(inputs, index, image, project_to_cell(chest, distance), np.int64(12), 3.0, 3.6, 35.0)
    inputs[index] = 2 / distance
    return batch
