"""A small network on a coarse crop rejects most false torso proposals, and corrects the others."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..camera.crop import MIDDLE, Crop, TorsoProposal, extract_crop
from ..camera.resampler import DepthResampler
from ..core.jit import kernel
from ..predictors.mlp import OUTPUT_UNIT_M, Network

_SIZE = 30  # cells a side
INPUT_COUNT = _SIZE**2 + 1
#: Outputs: the corrections of neck and pelvis; the logit that the crop needs no mirroring; the logit of a person.
YAW_OUTPUT, PERSON_OUTPUT, OUTPUT_COUNT = 6, 7, 8


class ScreeningView(NamedTuple):
    """The crop that a screening network was trained on."""

    cell_m: float
    centre_fraction: float  #: of the way from the neck to the pelvis


UPPER_BODY_VIEW = ScreeningView(0.045, 0.25)  #: that of every format 1 model
HEAD_TO_KNEE_VIEW = ScreeningView(0.055, 0.6)  #: also shows someone of whom only the legs are in the image


class Screener(NamedTuple):
    network: Network
    view: ScreeningView


def extract_screening_input(
    view: ScreeningView, resampler: DepthResampler, proposal: TorsoProposal, up: np.ndarray
) -> tuple[Crop, np.ndarray]:
    """Return the coarse crop, and the network's (1, INPUT_COUNT) inputs."""
    crop = extract_crop(resampler, proposal, up, _SIZE, view.cell_m, view.centre_fraction)
    return crop, _compute_inputs(crop.image, crop.distance)


def screen_proposal(
    screener: Screener, resampler: DepthResampler, proposal: TorsoProposal, up: np.ndarray
) -> tuple[TorsoProposal, float]:
    """Return the corrected proposal, and the logit that it is a person."""
    crop, inputs = extract_screening_input(screener.view, resampler, proposal, up)
    outputs = screener.network(inputs)[0]
    neck_offset, pelvis_offset = outputs[:YAW_OUTPUT].reshape(2, 3) @ crop.rotation.T * OUTPUT_UNIT_M
    is_mirrored = bool(outputs[YAW_OUTPUT] < 0) != proposal.mirrored
    corrected = TorsoProposal(proposal.neck + neck_offset, proposal.pelvis + pelvis_offset, is_mirrored)
    return corrected, float(outputs[PERSON_OUTPUT])


@kernel
def _compute_inputs(image: np.ndarray, distance: float) -> np.ndarray:
    """Compress the depth, so that the shape of a body has more weight than the distance of the wall."""
    inputs = np.empty((1, INPUT_COUNT), np.float32)
    for row in range(_SIZE):
        for column in range(_SIZE):
            depth_cm = np.float32(min(max(image[row, column] - MIDDLE + 8, -60), 60))
            inputs[0, row * _SIZE + column] = np.float32(1.5) * depth_cm / (abs(depth_cm) + np.float32(22))
    inputs[0, -1] = 2 / distance
    return inputs
