"""Adaptation of a model to a user's labelled frames.

Detection and the existing networks stay as they are, since a few recordings would make them forget other rooms and
poses. Constant offsets learn the labels' convention, and a small perceptron the remaining errors. Each is kept only if
it helps on held-out frames.
"""

from __future__ import annotations

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ..body.label_offsets import apply_label_offsets, compute_torso_axes
from ..core.settings import Settings
from ..core.skeleton import HAND, N_JOINTS, NECK
from ..estimator import PoseEstimator
from ..model import Model
from ..pose import refine
from ..pose.fitter import PoseFitter
from ..predictors.mlp import OUTPUT_UNIT_M
from ..synthesis.scene import LabelledFrame
from .calibration import calibrate_confidence
from .dataset import TrainingDataset
from .labels import perturb_proposal, select_required_people, transform_to_crop
from .optimizer import TrainingExamples, create_network, quantise_inputs, train_network
from .proposal_sampling import create_resampler

_LOGGER = logging.getLogger(__name__)
_FRAME_COUNT = 60_000
_HIDDEN_SIZES = (128, 96)
_EPOCH_COUNT = 8
_MAX_ESTIMATED_FRAME_COUNT = 1000
_FOUND_DISTANCE_M = 0.3  # between a labelled neck and an estimated one
_CORRECT_DISTANCE_M = 0.1
_MAX_OFFSET_M = 0.25


def tune_model(model: Model, dataset: TrainingDataset) -> Model:
    """Return the best of ``model`` and its tuned forms on the held-out frames, recalibrated, and log their figures."""
    with_offsets = model._replace(label_offsets=_estimate_label_offsets(model, dataset.user_frames))
    rng = dataset.create_rng("tuning network")
    columns = dataset.collect_examples("tuning", partial(_extract_examples, with_offsets), _FRAME_COUNT, label="crops")
    initial = create_network((refine.INPUT_COUNT, *_HIDDEN_SIZES, refine.OUTPUT_COUNT), rng)
    network = train_network(initial, TrainingExamples(*columns), _EPOCH_COUNT, rng, "correction network")
    candidates = {
        "before tuning": model,
        "with offsets": with_offsets,
        "with offsets and a correction network": with_offsets._replace(correction_network=network),
    }
    scores = {
        name: _validate_model(candidate, dataset.held_out_user_frames, name) for name, candidate in candidates.items()
    }
    best = max(scores, key=scores.__getitem__)
    _LOGGER.info("kept the model %s", best)
    return calibrate_confidence(candidates[best], dataset)


def _estimate_joints(model: Model, frames: Sequence[LabelledFrame]) -> tuple[np.ndarray, np.ndarray]:
    """Return the (P, 17, 3) estimates and labels of the people in a sample of ``frames``. A missed person is NaN."""
    with TemporaryDirectory() as directory:
        model.save(Path(directory) / "model.npz")
        estimator = PoseEstimator(model=Path(directory) / "model.npz", track=False)
    frames = [frame for frame in frames if len(select_required_people(frame))]
    estimates = []
    labels = []
    for frame in frames[:: len(frames) // _MAX_ESTIMATED_FRAME_COUNT + 1]:
        estimator.configure(up=frame.up)
        people = estimator(frame.depth, frame.K)
        for target in select_required_people(frame):
            nearby = [p.joints for p in people if np.linalg.norm(p.joints[NECK] - target[NECK]) < _FOUND_DISTANCE_M]
            estimates.append(nearby[0] if nearby else np.full((N_JOINTS, 3), np.nan))
            labels.append(target)
    return np.array(estimates), np.array(labels)


def _estimate_label_offsets(model: Model, frames: Sequence[LabelledFrame]) -> np.ndarray:
    """Return each joint's median offset to its label, or 0 where it has none."""
    offsets = [
        (label - joints) @ compute_torso_axes(joints).T for joints, label in zip(*_estimate_joints(model, frames))
    ]
    return np.ma.median(np.ma.masked_invalid(offsets), axis=0).filled(0).clip(-_MAX_OFFSET_M, _MAX_OFFSET_M)


def _validate_model(model: Model, frames: Sequence[LabelledFrame], name: str) -> float:
    """Log a model's figures, and return its fraction of correct joints. All those of a missed person are wrong."""
    estimates, labels = _estimate_joints(model, frames)
    is_labelled = np.isfinite(labels[..., 0])
    is_correct = np.linalg.norm(estimates - labels, axis=2) < _CORRECT_DISTANCE_M
    joints = is_correct.sum() / is_labelled.sum()
    hands = is_correct[:, HAND : HAND + 2].sum() / max(is_labelled[:, HAND : HAND + 2].sum(), 1)
    found = np.isfinite(estimates[:, NECK, 0]).mean()
    message = "held-out frames, %s: %d people, found %.3f, joints within 10 cm %.3f, hands %.3f"
    _LOGGER.info(message, name, len(labels), found, joints, hands)
    return float(joints)


def _extract_examples(model: Model, frame: LabelledFrame, rng: np.random.Generator) -> list[tuple]:
    fitter = PoseFitter(Settings(), model)
    resampler = create_resampler(frame)
    offsets = None if model.label_offsets is None else -model.label_offsets
    examples = []
    for labels in select_required_people(frame):
        target = apply_label_offsets(labels, offsets)
        detection = fitter.fit_initial(resampler, perturb_proposal(target, rng), frame.up)
        crop = detection.crop
        joints = fitter.fit_final(detection).joints @ crop.rotation
        inputs = refine.extract_refinement_inputs(crop.image, crop.distance, detection.votes.peaks, joints)
        corrections = (transform_to_crop(target, crop)[0] - joints) / OUTPUT_UNIT_M
        examples.append((quantise_inputs(inputs)[0], corrections.astype(np.float32), np.full(2, np.nan, np.float32)))
    return examples
