"""Detecting the people that no track covers: propose torsos in the whole frame, screen them, and verify them."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ..camera.context import FrameContext
from ..camera.crop import TorsoProposal
from ..camera.resampler import DepthResampler
from ..core.clock import Tick
from ..core.settings import Settings
from ..core.skeleton import NECK, PELVIS
from ..pose.fitter import Detection, PoseFitter
from .config import DETECTOR_CONFIG, DetectorConfig
from .duplicates import is_same_person
from .gravity import compute_roll
from .proposals import SearchView, find_torso_proposals, render_search_view
from .region import RegionOfInterest
from .scheduler import SearchScheduler
from .screening import screen_proposal


class PersonDetector:
    """Searches the views that its scheduler selects, and returns the detections of people who are not known."""

    def __init__(self, config: DetectorConfig = DETECTOR_CONFIG) -> None:
        self.config = config
        self.scheduler = SearchScheduler()

    def detect(
        self,
        fitter: PoseFitter,
        tick: Tick,
        context: FrameContext,
        region: RegionOfInterest,
        known: Sequence[Detection],
        max_distance_m: float = math.inf,
    ) -> list[Detection]:
        """Return distinct detections in ``region`` whose pelvis is within ``max_distance_m``, most probable first."""
        plan = self.scheduler.plan_searches(tick, not context.settings.track)
        if not plan.roll_angles:
            return []
        min_logit = context.settings.min_logit
        detections: list[Detection] = []
        for roll_angle in plan.roll_angles:
            covered = [*known, *(detection for detection in detections if detection.person_logit > min_logit)]
            view = render_search_view(context.resampler, compute_roll(context.up) + roll_angle)
            proposals = generate_proposals(
                fitter,
                context.resampler,
                view,
                context.up,
                covered,
                context.settings,
                plan.is_high_frame_rate,
                bool(roll_angle),
                self.config,
            )
            tolerance_m = self.config.region_tolerance_m
            proposals = [
                proposal
                for proposal in proposals
                if region.contains(proposal.neck, proposal.pelvis, tolerance_m)
                and math.hypot(*proposal.pelvis.tolist()) < max_distance_m + tolerance_m
            ]
            if plan.is_high_frame_rate:
                del proposals[self.config.max_high_rate_fit_count :]
            for proposal in proposals:
                detections.append(fit_with_recentering(fitter, context.resampler, proposal, context.up, self.config))
        detections = [
            detection
            for detection in detections
            if detection.person_logit > min_logit - self.config.candidate_logit_margin
            and region.contains(detection.joints[NECK], detection.joints[PELVIS])
            and math.hypot(*detection.joints[PELVIS].tolist()) < max_distance_m
        ]
        return _suppress_duplicates(detections, known)


def generate_proposals(
    fitter: PoseFitter,
    resampler: DepthResampler,
    view: SearchView,
    up: np.ndarray,
    known: Sequence[Detection],
    settings: Settings,
    is_high_frame_rate: bool = False,
    is_rolled: bool = False,
    config: DetectorConfig = DETECTOR_CONFIG,
) -> list[TorsoProposal]:
    """Return the screened proposals of people who are not ``known``, most probable first.

    ``is_rolled`` is True for a view that is rolled from upright.
    """
    if is_rolled:
        # In an inverted view hips resemble shoulders, so every joint of a known body suppresses proposals.
        occupied = [joint for detection in known for joint in detection.joints.tolist()]
        margin = config.rolled_logit_margin
        max_count = len(known) + config.rolled_proposal_count
        up = view.top
        view = view.subsample_voters(config.rolled_voter_step)
    else:
        occupied = [detection.joints[NECK].tolist() for detection in known]
        margin = config.high_rate_logit_margin if is_high_frame_rate else 0.0
        max_count = settings.max_people + config.spare_proposal_count

    def is_occupied(proposal: TorsoProposal) -> bool:
        neck = proposal.neck.tolist()
        return any(math.dist(neck, point) < config.min_neck_distance_m for point in occupied)

    network = fitter.model.screening_network
    scored_proposals = []
    for peak, mass in find_torso_proposals(fitter.model.proposal_forest, view, max_count):
        if is_occupied(peak):
            continue
        peak_weight = mass**2 / (mass**2 + config.half_weight_peak_mass**2)
        proposal, logit = screen_proposal(network, resampler, peak, up)
        proposal = _blend_proposals(proposal, peak, peak_weight)
        if logit > config.min_first_screening_logit + margin and not is_occupied(proposal):
            proposal, logit = screen_proposal(network, resampler, proposal, up)
            scored_proposals.append((_blend_proposals(proposal, peak, peak_weight), logit))
    proposals = []
    for proposal, logit in sorted(scored_proposals, key=lambda scored: -scored[1]):
        if logit > config.min_second_screening_logit + margin and not is_occupied(proposal):
            proposals.append(proposal)
            occupied.append(proposal.neck.tolist())
    return proposals


def _blend_proposals(screened: TorsoProposal, peak: TorsoProposal, peak_weight: float) -> TorsoProposal:
    neck = screened.neck + peak_weight * (peak.neck - screened.neck)
    return TorsoProposal(neck, screened.pelvis + peak_weight * (peak.pelvis - screened.pelvis), screened.mirrored)


def fit_with_recentering(
    fitter: PoseFitter,
    resampler: DepthResampler,
    proposal: TorsoProposal,
    up: np.ndarray,
    config: DetectorConfig = DETECTOR_CONFIG,
) -> Detection:
    """Fit at ``proposal``, and again at each result while that shows an off-centre crop and raises the logit."""
    detection = fitter.fit_initial(resampler, proposal, up)
    for _ in range(config.max_recentering_count):
        corrected = detection.proposal
        error_m = max(math.dist(proposal.neck, corrected.neck), math.dist(proposal.pelvis, corrected.pelvis) / 2)
        is_centred = error_m <= config.max_proposal_error_m and corrected.mirrored == proposal.mirrored
        if is_centred or detection.person_logit <= config.min_recentering_logit:
            break
        recentred = fitter.fit_initial(resampler, corrected, up)
        if recentred.person_logit < detection.person_logit - config.recentering_logit_tolerance:
            break
        is_converged = recentred.person_logit < detection.person_logit + config.recentering_logit_tolerance
        proposal = corrected
        detection = recentred
        if is_converged or detection.person_logit > config.max_recentering_logit:
            break
    return detection


def _suppress_duplicates(detections: Sequence[Detection], known: Sequence[Detection]) -> list[Detection]:
    distinct: list[Detection] = []
    for detection in sorted(detections, key=lambda detection: -detection.person_logit):
        if not any(is_same_person(detection, other) for other in (*known, *distinct)):
            distinct.append(detection)
    return distinct
