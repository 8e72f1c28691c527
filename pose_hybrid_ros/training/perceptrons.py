"""Training of the refinement networks and the arm network, each on the real output of the stages before it."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from ..body.person import NO_EXTREMA
from ..camera.crop import Crop
from ..core.settings import Settings
from ..core.skeleton import ELBOW, HAND, N_JOINTS, NECK
from ..detection.screening import Screener
from ..model import REFINEMENT_STAGE_COUNT, Model
from ..pose import arm_selection, refine
from ..pose.fitter import NO_POSE
from ..pose.geodesic.assignment import assign_extrema
from ..pose.geodesic.repair import build_repaired_graph
from ..pose.votes import Votes, cast_votes
from ..predictors.mlp import OUTPUT_UNIT_M, Network
from ..predictors.voting import VotingForest
from ..synthesis.scene import LabelledFrame
from .dataset import TrainingDataset
from .labels import transform_to_crop
from .optimizer import TrainingExamples, create_network, predict_outputs, quantise_inputs, train_network
from .proposal_sampling import sample_labelled_crops

_FRAME_COUNT = 130_000
_REFINEMENT_SIZES = (refine.INPUT_COUNT, 320, 256, 256, refine.OUTPUT_COUNT)
_ARM_SIZES = (arm_selection.INPUT_COUNT, 256, 192, 128, arm_selection.OUTPUT_COUNT)
_GENERALISATION_SIGMA_M = 0.008  # a network is this much worse on unseen frames than on its training set
_NO_EXTREMA_FRACTION = 0.3  # of the arms, which are selected as `votes` does, so that one network serves both methods


class _CropExamples(NamedTuple):
    """N crops and their votes, of people and of objects that passed screening."""

    images: np.ndarray
    distances: np.ndarray
    peaks: np.ndarray
    parts: np.ndarray
    joints: np.ndarray  #: (N, 17, 3) in the crop; NaN for an object
    labels: np.ndarray  #: (N, 2): is it a person, and are the sides swapped

    def get_crop(self, index: int) -> Crop:
        return Crop(self.images[index].astype(np.int16), np.eye(3), float(self.distances[index]), False)


def train_perceptrons(
    dataset: TrainingDataset, proposal_forest: VotingForest, screener: Screener, joint_forest: VotingForest
) -> Model:
    """Return an uncalibrated model of the given stages and of new refinement and arm networks."""
    extract = partial(_extract_crop_examples, proposal_forest, screener, joint_forest)
    crops = _CropExamples(*dataset.collect_examples("perceptrons", extract, _FRAME_COUNT, label="crops"))
    rng = dataset.create_rng("perceptron weights")
    joints = np.array([refine.initialise_joints(*pair) for pair in zip(crops.peaks, crops.distances)])
    networks = []
    for stage in range(REFINEMENT_STAGE_COUNT):
        inputs = np.empty((len(joints), refine.INPUT_COUNT), np.int8)
        for i in range(len(joints)):
            crop = crops.get_crop(i)
            features = refine.extract_refinement_inputs(crop.image, crop.distance, crops.peaks[i], joints[i])
            inputs[i] = quantise_inputs(features)
        examples = TrainingExamples(inputs, ((crops.joints - joints) / OUTPUT_UNIT_M).astype(np.float32), crops.labels)
        network = train_network(create_network(_REFINEMENT_SIZES, rng), examples, 14, rng, f"refinement {stage + 1}")
        joints += predict_outputs(network, inputs)[:, : refine.LOGIT_OFFSET].reshape(joints.shape) * OUTPUT_UNIT_M
        joints += rng.normal(0, _GENERALISATION_SIGMA_M, joints.shape)
        networks.append(network)
    return Model(proposal_forest, screener, joint_forest, tuple(networks), _train_arm_network(crops, joints, rng))


def _extract_crop_examples(
    proposal_forest: VotingForest,
    screener: Screener,
    joint_forest: VotingForest,
    frame: LabelledFrame,
    rng: np.random.Generator,
) -> list[tuple]:
    examples = []
    for example in sample_labelled_crops(proposal_forest, screener, frame, rng):
        crop = example.crop
        joints = np.full((N_JOINTS, 3), np.nan, np.float32)
        labels = np.array([example.label, np.nan], np.float32)
        if example.person is not None:
            joints[:], labels[1] = transform_to_crop(frame.joints[example.person], crop)
        votes = cast_votes(joint_forest, crop)
        examples.append((crop.image.astype(np.uint8), crop.distance, votes.peaks, votes.parts, joints, labels))
    return examples


def _train_arm_network(crops: _CropExamples, joints: np.ndarray, rng: np.random.Generator) -> Network:
    people = np.flatnonzero(np.isfinite(crops.joints[:, HAND : HAND + 2]).all(axis=(1, 2)))
    arms = [
        _extract_arm_examples(crops, i, joints[i], rng.choice(people), rng) for i in tqdm(people, "arms", disable=None)
    ]
    inputs, corrections = map(np.concatenate, zip(*arms))
    examples = TrainingExamples(inputs, corrections, np.empty((len(inputs), 0), np.float32))
    return train_network(create_network(_ARM_SIZES, rng), examples, 10, rng, "arm network")


def _extract_arm_examples(
    crops: _CropExamples, index: int, joints: np.ndarray, other_index: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A track's prediction is simulated by the perturbed true pose or, so that it is not trusted, by another's."""
    crop = crops.get_crop(index)
    votes = Votes(crops.peaks[index], crops.parts[index])
    target = crops.joints[index]
    extrema = NO_EXTREMA
    if rng.random() > _NO_EXTREMA_FRACTION:
        extrema = assign_extrema(build_repaired_graph(crop, votes.parts, Settings.edge_limit), joints)
    predicted_joints = NO_POSE
    choice = rng.random()
    if choice < 0.3:
        predicted_joints = target + rng.normal(0, rng.uniform(0.03, 0.12), target.shape)
    elif choice < 0.55:
        predicted_joints = (crops.joints[other_index] - crops.joints[other_index, NECK] + target[NECK]).astype(float)
    hypotheses = arm_selection.generate_arm_hypotheses(votes.peaks, joints, extrema, np.nan_to_num(predicted_joints))
    corrections = (target[ELBOW + hypotheses.sides[:, None] + (0, 2, 4)] - hypotheses.arms) / OUTPUT_UNIT_M
    corrections[hypotheses.sides == 1, :, 0] *= -1
    inputs = arm_selection.extract_arm_inputs(crop, votes, joints, extrema, hypotheses)
    return quantise_inputs(inputs), corrections.astype(np.float32)
