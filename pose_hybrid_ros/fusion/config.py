"""The thresholds of fusion."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class FusionConfig:
    """The thresholds of ``PoseFusion``."""

    #: The mean distance of the torso joints up to which a camera's person matches a track.
    gate_radius_m: float = 0.45
    gate_growth_m_per_s: float = 0.8  #: while no camera observes the track
    max_gate_growth_s: float = 1.5
    #: Subtracted from that distance if the camera's id was matched to the track before. It is smaller than the
    #: distance between two people, so that an id switch in one camera does not propagate.
    same_id_bonus_m: float = 0.2
    #: A lost track is not continued by a body whose torso is longer or shorter by this factor.
    max_torso_length_ratio: float = 1.3
    #: Tracks this close are one person, unless a camera observes both.
    merge_distance_m: float = 0.3
    #: A track that starts this close to another is reported once two cameras observe it, or after the delay.
    duplicate_radius_m: float = 0.7
    confirmation_delay_s: float = 0.6

    #: An observation is used for this many of its camera's frame intervals, within the range.
    observation_lifetime_intervals: float = 2.5
    observation_lifetime_range_s: tuple[float, float] = (0.25, 2.5)
    max_coast_s: float = 0.3  #: a track without observations is reported as predicted for this long
    max_extrapolation_s: float = 1.5
    track_timeout_s: float = 3.0  #: and keeps its id for this long

    #: Log-odds per second against a person whom only one camera has observed, from each camera that measures free
    #: space there. The person is dropped above ``max_free_space_logit``.
    free_space_logit_per_s: float = 15.0
    max_free_space_logit: float = 4.0
    #: The same from a camera without a depth image that should see the person and does not. Furniture may hide them,
    #: so this only lowers the score, by at most ``max_missed_logit``.
    missed_logit_per_s: float = 3.0
    max_missed_logit: float = 2.5

    floor_smoothing: float = 0.02  #: the weight of one frame in the floor's height
