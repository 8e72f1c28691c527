"""The proposals that the networks learn from: perturbed true torsos, and what the earlier stages really produce."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..camera.crop import Crop, TorsoProposal
from ..camera.frame import Frame
from ..camera.resampler import DepthResampler
from ..detection.gravity import IMAGE_UP
from ..detection.proposals import SEARCH_ROLL_ANGLES, find_torso_proposals, render_search_view
from ..detection.screening import Screener, screen_proposal
from ..pose.fitter import extract_pose_crop
from ..predictors.mlp import sigmoid
from ..predictors.voting import VotingForest
from ..synthesis.scene import LabelledFrame
from .labels import find_detectable_people, match_proposal, perturb_proposal

_ROLLED_FRACTION = 0.3  # of the search views
_CANDIDATE_COUNT = 14
_SEARCHED_FRACTION = 0.6  # of the frames, which also give the search's proposals: false positives, against time
_RANDOM_FRACTION = 0.15  # of the frames, which also give a proposal anywhere, like a track's after its person has left
_UNKNOWN_UP_FRACTION = 0.35  # of the frames, in which the top of the image is taken for up, as in a still
_TRACKING_SIGMA_M = 0.025
_DETECTION_SIGMA_M = 0.055


class LabelledCrop(NamedTuple):
    crop: Crop
    person: int | None  #: the index in the frame of the person whose joints are the target
    label: float  #: 1 for a person, 0 for nobody, NaN for either


def create_resampler(frame: LabelledFrame) -> DepthResampler:
    return DepthResampler(Frame.from_depth(frame.depth, frame.K))


def sample_roll(rng: np.random.Generator) -> float:
    """Return the roll of a search view in radians: mostly upright, else near one of the rolled views."""
    if rng.random() > _ROLLED_FRACTION:
        return 0.0
    return float(rng.choice(SEARCH_ROLL_ANGLES) + rng.uniform(-math.pi / 4, math.pi / 4))


def search_frame(
    forest: VotingForest, resampler: DepthResampler, rng: np.random.Generator
) -> Iterator[tuple[TorsoProposal, np.ndarray]]:
    """Yield the forest's proposals, each with the direction that screening takes for up."""
    view = render_search_view(resampler, sample_roll(rng))
    for proposal, _ in find_torso_proposals(forest, view, _CANDIDATE_COUNT):
        yield proposal, view.top


def sample_labelled_crops(
    forest: VotingForest, screener: Screener, frame: LabelledFrame, rng: np.random.Generator
) -> Iterator[LabelledCrop]:
    """Yield crops of the frame's people, and of the objects that pass screening."""
    resampler = create_resampler(frame)
    up = IMAGE_UP if rng.random() < _UNKNOWN_UP_FRACTION else frame.up
    proposals = []
    for joints in frame.joints[find_detectable_people(frame)]:
        proposals.append(perturb_proposal(joints, rng, _TRACKING_SIGMA_M))
        if rng.random() < 0.5:
            proposals.append(perturb_proposal(joints, rng, _DETECTION_SIGMA_M))
    if rng.random() < _RANDOM_FRACTION:
        proposals.append(_sample_random_proposal(frame, rng))
    if rng.random() < _SEARCHED_FRACTION:
        for candidate, view_up in search_frame(forest, resampler, rng):
            proposal, logit = screen_proposal(screener, resampler, candidate, view_up)
            is_false_positive = match_proposal(frame, proposal)[1] == 0
            if rng.random() < (0.02 + 8 * sigmoid(logit) if is_false_positive else 0.4):
                proposals.append(proposal)
    for proposal in proposals:
        person, label = match_proposal(frame, proposal)
        if person is not None or label == 0:
            yield LabelledCrop(extract_pose_crop(resampler, proposal, up), person, label)


def _sample_random_proposal(frame: LabelledFrame, rng: np.random.Generator) -> TorsoProposal:
    """Return an upright torso at a random surface, or in front of it."""
    row, column = rng.integers(frame.depth.shape)
    distance = max((frame.depth[row, column] / 1000 or 3) + 0.1 - rng.exponential(0.3), 0.7)
    neck = np.linalg.solve(frame.K, (column, row, 1)) * distance
    return TorsoProposal(neck, neck - 0.5 * frame.up + rng.normal(0, 0.08, 3), bool(rng.random() < 0.5))
