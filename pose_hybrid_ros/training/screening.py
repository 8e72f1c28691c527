"""Training of the screening network, on the proposal forest's real output."""

from __future__ import annotations

from functools import partial

import numpy as np

from ..camera.crop import compute_yaw_score
from ..core.skeleton import NECK, PELVIS
from ..detection.screening import HEAD_TO_KNEE_VIEW, INPUT_COUNT, OUTPUT_COUNT, Screener, extract_screening_input
from ..predictors.mlp import OUTPUT_UNIT_M
from ..predictors.voting import VotingForest
from ..synthesis.scene import LabelledFrame
from .dataset import TrainingDataset
from .labels import find_detectable_people, match_proposal, perturb_proposal
from .optimizer import TrainingExamples, create_network, quantise_inputs, train_network
from .proposal_sampling import create_resampler, search_frame

_FRAME_COUNT = 80_000
_HIDDEN_SIZES = (192, 128, 96)
_EPOCH_COUNT = 12
_NEGATIVE_FRACTION = 0.7  # of the false proposals, which are kept


def train_screener(dataset: TrainingDataset, forest: VotingForest) -> Screener:
    rng = dataset.create_rng("screening network")
    extract = partial(extract_screening_examples, forest)
    examples = TrainingExamples(*dataset.collect_examples("screening", extract, _FRAME_COUNT, label="proposals"))
    initial = create_network((INPUT_COUNT, *_HIDDEN_SIZES, OUTPUT_COUNT), rng)
    return Screener(train_network(initial, examples, _EPOCH_COUNT, rng, "screening network"), HEAD_TO_KNEE_VIEW)


def extract_screening_examples(forest: VotingForest, frame: LabelledFrame, rng: np.random.Generator) -> list[tuple]:
    resampler = create_resampler(frame)
    proposals = list(search_frame(forest, resampler, rng))
    for joints in frame.joints[find_detectable_people(frame)]:
        proposals += [(perturb_proposal(joints, rng, sigma_m), frame.up) for sigma_m in (0.03, 0.06)]
    examples = []
    for proposal, up in proposals:
        proposal = proposal._replace(mirrored=bool(rng.random() < 0.5))
        person, label = match_proposal(frame, proposal)
        if person is None and (label != 0 or rng.random() > _NEGATIVE_FRACTION):
            continue
        crop, inputs = extract_screening_input(HEAD_TO_KNEE_VIEW, resampler, proposal, up)
        corrections = np.full((2, 3), np.nan, np.float32)
        yaw_label = np.nan
        if person is not None:
            joints = frame.joints[person]
            corrections[:] = (joints[[NECK, PELVIS]] - (proposal.neck, proposal.pelvis)) @ crop.rotation / OUTPUT_UNIT_M
            yaw_label = (1 + compute_yaw_score(joints) * (-1 if proposal.mirrored else 1)) / 2
        examples.append((quantise_inputs(inputs)[0], corrections, np.array([yaw_label, label], np.float32)))
    return examples
