"""One person's skeleton, from a torso proposal: crop, votes, Hough peaks, networks, extrema and assignment."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..body.person import NO_EXTREMA, Extrema
from ..camera.crop import Crop, TorsoProposal, attenuate_up_vector, compute_distance, compute_yaw_score, extract_crop
from ..camera.resampler import DepthResampler
from ..core.jit import kernel
from ..core.settings import Settings
from ..core.skeleton import HIP, MIRROR, N_JOINTS, NECK, PELVIS, SHOULDER
from ..model import Model
from . import baselines
from .arm_selection import select_arms
from .geodesic.assignment import assign_extrema, mark_trusted_extrema
from .geodesic.repair import build_repaired_graph
from .mask import compute_person_mask
from .person_score import compute_person_logit, extract_score_features
from .refine import RefinedPose, initialise_joints, refine_pose
from .votes import Votes, cast_votes

NO_POSE = np.empty((0, 3))
# Of the yaw score. Without it the crop of someone who faces the camera would be mirrored with every sway.
_MIRROR_HYSTERESIS = 0.35


class Detection(NamedTuple):
    """The stages that decide whether there is a person, and where."""

    crop: Crop
    votes: Votes
    refined: RefinedPose
    joints: np.ndarray  #: (17, 3) metres, optical frame, with the crop's left and right
    score_features: np.ndarray
    person_logit: float

    @property
    def proposal(self) -> TorsoProposal:
        return make_proposal(self.joints, self.crop.mirrored)


class PoseEstimate(NamedTuple):
    """The result of all stages of one frame, in the optical frame and with the crop's left and right."""

    detection: Detection
    joints: np.ndarray  #: (17, 3) metres; NaN where the method has no such joint
    confidence: np.ndarray  #: (17,)
    extrema: Extrema
    label_offsets: np.ndarray | None = None  #: those of the model, which apply after the body fit

    @property
    def crop(self) -> Crop:
        return self.detection.crop

    @property
    def mask(self) -> np.ndarray:
        """(SIZE, SIZE) bool: the crop's cells that show this person."""
        return compute_person_mask(self.crop, self.detection.votes.parts, self.detection.refined.joints)

    @property
    def side_swap_logit(self) -> float:
        """The logit that the joints named left are the person's right."""
        logit = self.detection.refined.side_swap_logit
        return -logit if self.crop.mirrored else logit


def make_proposal(joints: np.ndarray, was_mirrored: bool) -> TorsoProposal:
    """Return the proposal for (17, 3) joints in the optical frame, given the mirroring of their previous crop."""
    threshold = _MIRROR_HYSTERESIS if was_mirrored else -_MIRROR_HYSTERESIS
    return TorsoProposal(joints[NECK], joints[PELVIS], compute_yaw_score(joints) < threshold)


def extract_pose_crop(resampler: DepthResampler, proposal: TorsoProposal, up: np.ndarray) -> Crop:
    """Return the crop that the joint forest and the networks read, in training as in inference."""
    return extract_crop(resampler, proposal, attenuate_up_vector(proposal.neck, proposal.pelvis, up))


class PoseFitter:
    """The model and the settings of one method."""

    def __init__(self, settings: Settings, model: Model | None = None) -> None:
        is_baseline = settings.method not in ("hybrid", "votes")
        self.model = model or Model.load("" if is_baseline else settings.model)
        self._baseline = baselines.load_method(settings.method, settings.model) if is_baseline else None
        self._settings = settings

    def fit_initial(self, resampler: DepthResampler, proposal: TorsoProposal, up: np.ndarray) -> Detection:
        model = self.model
        crop = extract_pose_crop(resampler, proposal, up)
        votes = cast_votes(model.joint_forest, crop)
        refined = refine_pose(
            model.refinement_networks, crop, votes.peaks, initialise_joints(votes.peaks, crop.distance)
        )
        joints = refined.joints @ crop.rotation.T
        features = extract_score_features(refined.person_logit, refined.joint_logits, votes.peaks, joints, up)
        person_logit = compute_person_logit(features, model.score_weights)
        return Detection(crop, votes, refined, joints, features, person_logit)

    def fit_final(self, detection: Detection, predicted_joints: np.ndarray = NO_POSE) -> PoseEstimate:
        """``predicted_joints`` is the track's (17, 3) prediction in the optical frame."""
        crop = detection.crop
        pose = detection.refined
        votes = detection.votes
        if self._baseline:
            from .baselines.silhouette import Silhouette

            silhouette = Silhouette.from_crop(crop, compute_person_mask(crop, votes.parts, pose.joints))
            joints, confidence, extrema = self._baseline.estimate(silhouette, self._settings)
            return PoseEstimate(detection, joints @ crop.rotation.T, confidence, extrema.moved(crop.rotation))
        extrema = NO_EXTREMA
        if self._settings.method == "hybrid":
            extrema = assign_extrema(build_repaired_graph(crop, votes.parts, self._settings.edge_limit), pose.joints)
        if len(predicted_joints) and compute_side_disagreement(predicted_joints, detection.joints) > 0:
            predicted_joints = predicted_joints[MIRROR]
        pose = select_arms(self.model.arm_network, crop, votes, pose, extrema, predicted_joints @ crop.rotation)
        if self.model.correction_network:
            corrected = refine_pose([self.model.correction_network], crop, votes.peaks, pose.joints)
            pose = pose._replace(joints=corrected.joints)
        mark_trusted_extrema(extrema.points, extrema.parts, pose.joints, extrema.trusted)
        confidence = _calibrate_confidence(pose.joint_logits, self.model.confidence_calibration)
        joints = pose.joints @ crop.rotation.T
        return PoseEstimate(detection, joints, confidence, extrema.moved(crop.rotation), self.model.label_offsets)


@kernel
def compute_side_disagreement(first: np.ndarray, second: np.ndarray) -> float:
    """Return -1 when the left sides of two (17, 3) skeletons point the same way, up to 1 when they are opposite."""
    total = 0.0
    for joint, weight in ((SHOULDER, 0.65), (HIP, 0.35)):
        lengths = compute_distance(first[joint], first[joint + 1]) * compute_distance(second[joint], second[joint + 1])
        for k in range(3):
            product = (first[joint, k] - first[joint + 1, k]) * (second[joint, k] - second[joint + 1, k])
            total -= weight * product / (lengths + 1e-9)
    return total


@kernel
def _calibrate_confidence(logits: np.ndarray, calibration: np.ndarray) -> np.ndarray:
    confidence = np.empty(N_JOINTS)
    for j in range(N_JOINTS):
        confidence[j] = 1 / (1 + np.exp(-calibration[0, j] * logits[j] - calibration[1, j]))
    return confidence
