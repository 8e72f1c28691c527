"""Calibration of a model's probabilities, on bodies, motions and rooms that it did not learn from."""

from __future__ import annotations

from functools import lru_cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.optimize import minimize
from scipy.special import logit

from ..body.label_offsets import apply_label_offsets
from ..core.skeleton import MIRROR, N_JOINTS, NECK
from ..estimator import PoseEstimator
from ..model import Model
from ..pose.person_score import CONSTANT, FEATURE_COUNT, NETWORK_LOGIT
from ..predictors.mlp import sigmoid
from ..synthesis.scene import LabelledFrame
from ..synthesis.scene_sampler import SceneConstraints
from .dataset import TrainingDataset
from .labels import match_proposal

_CONFIDENCE_FRAME_COUNT = 3000
#: Frame counts and constraints. Cluttered rooms stand for the objects of real rooms that training has never seen.
_SCORE_SCENES = {
    "people": (4000, SceneConstraints(clutter_probability=0.3)),
    "objects": (2000, SceneConstraints(people=0, clutter_probability=1)),
}
_TARGET_FALSE_POSITIVES_PER_FRAME = (
    0.01  # in stills at the default min_score, against half-hidden people who are missed
)
_MIN_CANDIDATE_SCORE = 0.01
_OVERLAP_DISTANCE_M = 0.5  # a false detection whose neck is this near to a true joint is left to duplicate suppression


def fit_logistic_regression(
    inputs: np.ndarray, labels: np.ndarray, initial: np.ndarray, regularisation: float
) -> np.ndarray:
    """Return the weights of a logistic regression on (N, K) ``inputs``, regularised towards ``initial``."""

    def compute_loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = inputs @ weights
        deviation = weights - initial
        loss = (np.logaddexp(0, logits) - logits * labels).sum() + regularisation * deviation @ deviation
        return loss, (sigmoid(logits) - labels) @ inputs + 2 * regularisation * deviation

    return minimize(compute_loss, initial, jac=True).x


def calibrate_score(model: Model, dataset: TrainingDataset) -> Model:
    """Fit the score's weights, and lower its bias until false positives are rare, as a robot meets mostly furniture."""
    initial = np.eye(FEATURE_COUNT)[NETWORK_LOGIT]
    with TemporaryDirectory(dir=dataset.scratch_directory) as directory:
        path = Path(directory) / "model.npz"
        model._replace(score_weights=initial).save(path)
        extract = partial(_extract_score_examples, path)
        sets = [
            dataset.collect_examples(f"score {name}", extract, frame_count, constraints, True, label="detections")
            for name, (frame_count, constraints) in _SCORE_SCENES.items()
        ]
    features, labels = map(np.concatenate, zip(*sets))
    is_labelled = np.isfinite(labels)
    weights = fit_logistic_regression(features[is_labelled], labels[is_labelled], initial, 1.0)
    frame_count = sum(frame_count for frame_count, _ in _SCORE_SCENES.values()) * dataset.effort
    allowed_count = round(_TARGET_FALSE_POSITIVES_PER_FRAME * frame_count)
    weights[CONSTANT] -= np.sort(features[labels == 0] @ weights)[::-1][allowed_count:].max(initial=0)
    return model._replace(score_weights=weights)


def calibrate_confidence(model: Model, dataset: TrainingDataset) -> Model:
    """Apply Platt scaling to each joint's confidence, with both sides together."""
    with TemporaryDirectory(dir=dataset.scratch_directory) as directory:
        path = Path(directory) / "model.npz"
        model.save(path)
        extract = partial(_extract_confidence_examples, path)
        logits, labels = dataset.collect_examples("confidence", extract, _CONFIDENCE_FRAME_COUNT, testing=True)
    calibration = model.confidence_calibration.copy()
    for joint in range(N_JOINTS):
        both_sides = [joint, MIRROR[joint]]
        is_labelled = np.isfinite(labels[:, both_sides])
        inputs = np.c_[logits[:, both_sides][is_labelled], np.ones(is_labelled.sum())]
        gain, bias = fit_logistic_regression(inputs, labels[:, both_sides][is_labelled], np.array([1.0, 0]), 3.0)
        calibration[:, joint] = gain * calibration[:, joint] + (0, bias)
    return model._replace(confidence_calibration=calibration)


@lru_cache(maxsize=1)
def _create_estimator(model_path: Path, min_score: float) -> PoseEstimator:
    return PoseEstimator(model=model_path, track=False, min_score=min_score)


def _extract_score_examples(model_path: Path, frame: LabelledFrame, _: np.random.Generator) -> list[tuple]:
    """Each frame also gives one unlabelled example, so that a set of frames without any detection is not empty."""
    estimator = _create_estimator(model_path, _MIN_CANDIDATE_SCORE)
    estimator.configure(up=frame.up)
    estimator(frame.depth, frame.K)
    examples = [(np.zeros(FEATURE_COUNT), np.nan)]
    for estimate in estimator.fits:
        detection = estimate.detection
        label = match_proposal(frame, detection.proposal)[1]
        is_overlapping = (np.linalg.norm(frame.joints - detection.joints[NECK], axis=2) < _OVERLAP_DISTANCE_M).any()
        if label == 1 or not is_overlapping:
            examples.append((detection.score_features, label))
    return examples


def _extract_confidence_examples(model_path: Path, frame: LabelledFrame, _: np.random.Generator) -> list[tuple]:
    """Left and right are taken to be correct, since a track knows them better than one frame does."""
    estimator = _create_estimator(model_path, 0.5)
    estimator(frame.depth, frame.K)
    examples = [(np.zeros(N_JOINTS), np.full(N_JOINTS, np.nan))]
    for estimate in estimator.fits:
        person = match_proposal(frame, estimate.detection.proposal)[0]
        offsets = estimate.label_offsets
        if person is not None:
            joints = apply_label_offsets(frame.joints[person], None if offsets is None else -offsets)
            targets = (joints, joints[MIRROR])
            errors = min((np.linalg.norm(estimate.joints - target, axis=1) for target in targets), key=np.nansum)
            labels = np.where(np.isnan(errors), np.nan, errors < 0.1)
            examples.append((logit(estimate.confidence.clip(1e-6, 1 - 1e-6)), labels))
    return examples
