"""Lifts joints from the image to 3D and gives them a confidence. Both papers end before this step."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ...camera.crop import FAR, MIDDLE, SIZE, unproject_cell
from ...core.archive import get_validated_array
from ...core.jit import kernel
from ...core.skeleton import HIP, N_JOINTS, PELVIS
from ...predictors.mlp import sigmoid
from . import UPPER_BODY
from .silhouette import UPPER_JOINT_COUNT, HeatmapResult, Silhouette, UpperBodyPose

_SURFACE_RADIUS_CELLS = 2  # of the window whose median depth is the surface in front of a joint
_MAX_INSET_M = 1.0


class DepthLifter(NamedTuple):
    insets_m: np.ndarray  #: (10,) from the visible surface to each joint
    calibration: np.ndarray  #: (2, 10, 2) gain and bias of the logit; without and with the method's last step

    def lift_cells(self, silhouette: Silhouette, cells: np.ndarray) -> np.ndarray:
        """Return (17, 3) joints in the crop for (10, 2) cells."""
        joints = np.full((N_JOINTS, 3), np.nan)
        joints[UPPER_BODY] = _unproject_with_insets(silhouette.image, silhouette.distance, cells, self.insets_m)
        joints[PELVIS] = (joints[HIP] + joints[HIP + 1]) / 2
        return joints

    def lift_result(self, silhouette: Silhouette, result: HeatmapResult, has_last_step: bool) -> UpperBodyPose:
        """``has_last_step`` says whether the method ran its optional step: the extrema, or the inference."""
        gain, bias = self.calibration[int(has_last_step)].T
        confidence = np.zeros(N_JOINTS)
        confidence[UPPER_BODY] = sigmoid(gain * compute_confidence_feature(result.support) + bias)
        confidence[PELVIS] = (confidence[HIP] + confidence[HIP + 1]) / 2
        return UpperBodyPose(self.lift_cells(silhouette, result.cells), confidence, result.extrema)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"insets": self.insets_m, "calibration": self.calibration}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> DepthLifter:
        insets_m = get_validated_array(arrays, "insets", np.float64, UPPER_JOINT_COUNT)
        calibration = get_validated_array(arrays, "calibration", np.float64, 2, UPPER_JOINT_COUNT, 2)
        return cls(insets_m.clip(-_MAX_INSET_M, _MAX_INSET_M), calibration)


def compute_confidence_feature(support: np.ndarray) -> np.ndarray:
    """Return the input of the logistic model of confidence."""
    return np.sqrt(support)


@kernel
def _unproject_with_insets(image: np.ndarray, distance: float, cells: np.ndarray, insets_m: np.ndarray) -> np.ndarray:
    """The window around a joint that lies beside the body grows until it contains cells of the body."""
    points = np.empty((len(cells), 3))
    histogram = np.zeros(FAR + 1, np.int64)
    for joint in range(len(cells)):
        joint_column = int(cells[joint, 0] + 0.5)
        joint_row = int(cells[joint, 1] + 0.5)
        histogram[:] = 0
        count = 0
        radius = _SURFACE_RADIUS_CELLS
        while count == 0 and radius < 2 * SIZE:
            for row in range(max(joint_row - radius, 0), min(joint_row + radius + 1, SIZE)):
                for column in range(max(joint_column - radius, 0), min(joint_column + radius + 1, SIZE)):
                    histogram[image[row, column]] += 1
                    count += image[row, column] < FAR
            radius *= 2
        median = 0
        cumulative_count = histogram[0]
        while 2 * cumulative_count < count:
            median += 1
            cumulative_count += histogram[median]
        depth_cm = (median if count else MIDDLE) + 100 * insets_m[joint]
        point = unproject_cell(cells[joint, 0], cells[joint, 1], depth_cm, distance)
        points[joint, 0], points[joint, 1], points[joint, 2] = point
    return points
