"""The thresholds of detection."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class SchedulerConfig:
    """How often each view is searched. Trades the delay for a new person against time."""

    upright_interval_s: float = 0.19
    rolled_interval_s: float = 0.45  #: between rolled views, which find people who lie or are seen from overhead
    high_rate_step_s: float = 0.1  #: below this frame interval, work can be deferred to a later frame


@dataclass(frozen=True)
class DetectorConfig:
    """Which proposals reach the pose fitter."""

    spare_proposal_count: int = 8  #: vote peaks that are screened in the upright view, beyond ``max_people``
    rolled_proposal_count: int = 3  #: the same in a rolled view, beyond the known people
    rolled_voter_step: int = 2  #: a rolled view uses one voter in this many: time against distant lying people
    min_neck_distance_m: float = 0.24  #: a proposal nearer to a known neck is that person

    #: A vote peak of this mass weighs as much as screening's correction. A strong peak is the more accurate, above all
    #: for someone in front of another person, towards whom screening moves the proposal.
    half_weight_peak_mass: float = 4.0
    min_first_screening_logit: float = -2.0  #: time, against people who are mostly hidden
    min_second_screening_logit: float = 0.0
    #: Added to both screening thresholds at a high frame rate. Reduces detection time, but delays some new
    #: people until the next search.
    high_rate_logit_margin: float = 1.0
    rolled_logit_margin: float = 2.0  #: added in a rolled view instead, where only a clear person passes verification
    #: The most proposals fitted in one frame at a high frame rate. Bounds the slowest frame.
    max_high_rate_fit_count: int = 3

    min_recentering_logit: float = -3.0  #: a weaker detection is not fitted a second time
    max_recentering_logit: float = 2.0  #: a stronger one is not fitted a third time
    max_recentering_count: int = 3  #: time, against people whose proposal is poor, as when only their legs show
    recentering_logit_tolerance: float = 0.7  #: a larger fall discards the new fit, and a smaller rise ends the search
    max_proposal_error_m: float = 0.05  #: a detection that moves the torso further is fitted a second time
    region_tolerance_m: float = 0.15  #: the position error of a proposal, at the borders of the region of interest
    #: Detections this far below ``min_score`` are returned, since the tracker has further evidence.
    candidate_logit_margin: float = 2.0


@dataclass(frozen=True)
class GravityConfig:
    """How the up vector and the floor plane follow the scene."""

    update_interval_s: float = 0.23  #: differs from the search interval, so that few frames have both
    update_weight: float = 0.5  #: of each measurement: the delay after the camera turns, against noise
    surface_timeout_s: float = 3.0  #: a hidden floor still holds for this time
    max_floor_change: float = 0.08  #: radians or metres; a larger change replaces the plane without averaging
    min_straight_cosine: float = 0.95  #: between the torso and the legs of someone who stands
    bent_person_weight: float = 0.3  #: of the torso of anyone else
    min_upright_cosine: float = 0.8  #: a straight body further from the up vector lies, or shows another floor
    max_bed_height_m: float = 1.0  #: a pelvis up to this far above the level surface may rest on it
    max_ankle_height_m: float = 0.25  #: of someone who stands on a surface


@dataclass(frozen=True)
class InputMonitorConfig:
    """When input is implausible."""

    check_interval_s: float = 1.0
    still_interval_s: float = 0.1  #: the time that a still counts for
    tail_fraction: float = 0.15  #: of the depth readings, which may be in range while the unit is wrong
    min_far_depth_m: float = 7.0  #: depth is too far beyond both this and ``max_range``
    max_near_depth_m: float = 0.25
    max_camera_height_m: float = 3.3  #: a floor within this distance confirms the unit of a large hall
    camera_height_tolerance: float = 1.3  #: so does one within this multiple of the camera pose's height
    min_agreement_cosine: float = 0.87  #: 30 degrees between two estimates of the up vector


DETECTOR_CONFIG = DetectorConfig()
