"""The thresholds of tracking. Logit margins are relative to the setting ``min_score``."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class EvidenceConfig:
    """How the log-odds that a track is a person accumulate."""

    #: Consecutive frames repeat the networks' errors, so their logits are averaged over this time and not summed.
    appearance_time_constant_s: float = 0.09
    max_appearance_logit: float = 8.0  #: bounds the time that a certain track needs to fall below ``min_score``

    #: A track keeps the part of its highest mean logit above ``min_history_logit``, up to ``max_history_logit``.
    #: Trades people who stay still in a hard pose against furniture that the networks once took for a person.
    min_history_logit: float = 1.0
    max_history_logit: float = 1.5

    max_observation_time_s: float = 0.15  #: the longest time that one observation of the scene counts for
    min_foreground_fraction: float = 0.35  #: a body with this fraction in formerly empty space has moved
    motion_logit_per_s: float = 8.0
    max_motion_logit: float = 2.5  #: trades people in hard poses against furniture that was pushed
    max_background_fraction: float = 0.1  #: a body with less is part of the static scene
    background_logit_per_s: float = -3.0  #: removes the motion term of a track that has passed to furniture
    static_logit_per_s: float = -0.05  #: for each second in which no joint has moved
    min_static_logit: float = -1.0  #: trades furniture against people who sleep

    #: While a body is unsupported, of an impossible height or fitted badly. Otherwise it recovers at the same rate.
    implausible_body_logit_per_s: float = -4.0
    initial_body_time_s: float = 0.3  #: the time that the first frame of a track, and so a still, counts for
    min_body_logit: float = -2.0
    height_range_m: tuple[float, float] = (0.7, 2.2)
    max_fit_residual_m: float = 0.07


@dataclass(frozen=True)
class BackgroundConfig:
    """The model of the static scene."""

    update_interval_s: float = 0.12
    lifetime_ratio: float = 60.0  #: a hidden surface is remembered for this multiple of the time that it was seen
    max_lifetime_s: float = 1800.0  #: after this, furniture that was moved is part of the scene
    min_static_edge_count: int = 10  #: thumbnail cells; fewer cannot show that the camera is still
    max_moved_fraction: float = 0.4  #: of the edges of one direction; more means that the camera has moved
    max_pose_change: float = 0.008  #: radians or metres from the reference pose, within which the model learns
    restart_timeout_s: float = 1.0  #: a model that has not been confirmed for this time starts again


@dataclass(frozen=True)
class AssociationConfig:
    """Which detection belongs to which track."""

    gate_radius_m: float = 0.45  #: around the predicted torso
    max_speed_m_per_s: float = 2.0  #: the gate grows at this rate over one frame interval
    gate_growth_m_per_s: float = 0.9  #: and at this rate while the person is undetected
    max_gate_growth_s: float = 1.2
    stop_penalty_m_per_s: float = 0.3  #: added to the distance from the last position, against the predicted one
    age_cost_per_s: float = 0.3  #: offsets the larger gate of a track that was detected longer ago
    max_reacquisition_cost: float = 0.5  #: gate radii within which a detection has the credit of an undetected track
    position_timeout_s: float = 3.0  #: after this, only body size identifies a lost person
    max_height_difference_m: float = 0.08  #: beyond the uncertainty of both heights: more is another person
    height_std_count: float = 2.0  #: standard deviations in that uncertainty
    #: The same for a single detection. One that differs more starts a track, and is compared again when it has settled.
    immediate_height_std_count: float = 0.25


@dataclass(frozen=True)
class ReidentificationConfig:
    """When a new track takes the id of a lost one. Trades ids that are kept against ids given to someone else."""

    settling_time_s: float = 0.2  #: a track that may be a lost person is measured for this time before it is reported
    max_height_std_m: float = 0.06  #: a less certain height identifies nobody
    max_height_difference_m: float = 0.04
    min_runner_up_margin_m: float = 0.04  #: the second best lost track must differ by this much more


@dataclass(frozen=True)
class TrackerConfig:
    """The life cycle of tracks."""

    max_coast_s: float = 0.3  #: an undetected person is reported for this time, while the score falls to ``min_score``
    track_timeout_s: float = 30.0  #: a lost track is deleted this long after its last detection
    max_track_count: int = 64  #: below MAX_ID, so that an id is always free

    #: A tentative track is confirmed at once above this margin, which falls to ``confirmation_logit_margin`` over
    #: ``confirmation_time_s``. Trades the delay for new people against short false tracks.
    immediate_confirmation_logit_margin: float = 2.0
    confirmation_logit_margin: float = 0.67
    confirmation_time_s: float = 0.06
    tentative_timeout_s: float = 0.22  #: limits the time spent on fitting a candidate
    max_deferral_s: float = 0.19  #: at a longer frame interval, each decision is made from the current frame

    #: At ``max_people``, a new person replaces the farthest one only when nearer by this distance.
    replacement_margin_m: float = 0.2

    #: A track whose first detection had this logit, or that has moved, can show the direction of gravity.
    min_gravity_logit: float = 1.0

    reidentification: ReidentificationConfig = ReidentificationConfig()
    association: AssociationConfig = AssociationConfig()
    evidence: EvidenceConfig = EvidenceConfig()
