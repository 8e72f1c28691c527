"""Fitting the pose of each known track at its predicted position."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..camera.context import FrameContext
from ..detection.detector import fit_with_recentering
from ..detection.duplicates import is_same_person
from ..pose.fitter import Detection, PoseEstimate, PoseFitter, make_proposal
from .association import Gate
from .track import Track, TrackState


class TrackPrediction(NamedTuple):
    """What a detection must satisfy to continue a track."""

    track: Track
    gate: Gate
    min_logit: float


class _Match(NamedTuple):
    prediction: TrackPrediction
    detection: Detection
    cost: float


def fit_known_tracks(
    fitter: PoseFitter, predictions: Sequence[TrackPrediction], context: FrameContext
) -> dict[Track, PoseEstimate]:
    """Return the pose of each track that is found. Of two tracks on one person, the nearer confirmed one is kept."""
    matches = [match for prediction in predictions if (match := _find_match(fitter, prediction, context))]
    matches.sort(key=lambda match: (match.prediction.track.state is TrackState.TENTATIVE, match.cost))
    estimates: dict[Track, PoseEstimate] = {}
    for prediction, detection, _ in matches:
        if not any(is_same_person(detection, other.detection) for other in estimates.values()):
            estimates[prediction.track] = fitter.fit_final(detection, prediction.gate.predicted_joints)
    return estimates


def _find_match(fitter: PoseFitter, prediction: TrackPrediction, context: FrameContext) -> _Match | None:
    """Fit at the predicted position and, if that fails, at the last one: a person may stop abruptly, as in a fall."""
    is_crop_mirrored = prediction.track.pose_filter.estimate.crop.mirrored
    proposal = make_proposal(prediction.gate.predicted_joints, is_crop_mirrored)
    match = _test_detection(prediction, fitter.fit_initial(context.resampler, proposal, context.up))
    if match is None and prediction.track.state is TrackState.CONFIRMED:
        proposal = make_proposal(prediction.gate.last_joints, is_crop_mirrored)
        match = _test_detection(prediction, fit_with_recentering(fitter, context.resampler, proposal, context.up))
    return match


def _test_detection(prediction: TrackPrediction, detection: Detection) -> _Match | None:
    if detection.person_logit <= prediction.min_logit:
        return None
    cost = prediction.gate.compute_cost(detection)
    return _Match(prediction, detection, cost * prediction.gate.radius_m) if cost < 1 else None
