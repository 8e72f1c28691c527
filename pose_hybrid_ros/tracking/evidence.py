"""The accumulated log-odds that a track is a person."""

from __future__ import annotations

import math

from .background import BodyObservation
from .config import EvidenceConfig
from .pose_filter import PoseFilter


class TrackEvidence:
    """The sum of the networks' mean logit, a credit for motion or history, and the plausibility of the body.

    Each term is bounded and reads only measurements, never the sum, so no track can sustain itself.
    """

    def __init__(self, person_logit: float, config: EvidenceConfig) -> None:
        self._config = config
        self.initial_logit = person_logit
        self.appearance_logit = min(person_logit, config.max_appearance_logit)
        self.history_logit = 0.0
        self.motion_logit = 0.0
        self.body_logit = 0.0
        self._detection_count = 1
        self._observation_time_s = -math.inf
        self._motion_time_s = -math.inf  # when the body was last in the foreground

    @property
    def credit_logit(self) -> float:
        """The evidence that this was a person. History and motion both show that, so only the larger counts."""
        return max(self.history_logit, self.motion_logit)

    @property
    def logit(self) -> float:
        """The log-odds at the last detection."""
        return self.appearance_logit + self.credit_logit + min(self.motion_logit, 0.0) + self.body_logit

    def add_detection(self, person_logit: float, elapsed_s: float) -> None:
        """Add the networks' logit of a detection, ``elapsed_s`` after the previous one."""
        config = self._config
        self._detection_count += 1
        weight = max(1 - math.exp(-elapsed_s / config.appearance_time_constant_s), 1 / self._detection_count)
        self.appearance_logit += (min(person_logit, config.max_appearance_logit) - self.appearance_logit) * weight
        peak_logit = min(self.appearance_logit - config.min_history_logit, config.max_history_logit)
        self.history_logit = max(self.history_logit, peak_logit)

    def add_observation(self, observation: BodyObservation, pose_filter: PoseFilter, time_s: float) -> None:
        """Add the evidence that is independent of the networks, for the time since the previous observation."""
        config = self._config
        is_first = self._observation_time_s == -math.inf
        elapsed_s = min(time_s - self._observation_time_s, config.max_observation_time_s)
        self._observation_time_s = time_s

        if observation.foreground_fraction >= config.min_foreground_fraction:
            self._motion_time_s = time_s
            self.motion_logit = min(self.motion_logit + config.motion_logit_per_s * elapsed_s, config.max_motion_logit)
        elif observation.foreground_fraction <= config.max_background_fraction:
            # A model that started after the last motion contains the person, and says nothing against them.
            if not (self.motion_logit > 0 and observation.background_start_time_s >= self._motion_time_s):
                if self.motion_logit > 0:  # the track may have passed from its person to furniture
                    self.history_logit = 0.0
                static_logit = compute_static_logit(observation, config)
                decayed_logit = self.motion_logit + config.background_logit_per_s * elapsed_s
                self.motion_logit = static_logit if is_first else max(decayed_logit, static_logit)

        is_implausible = observation.is_unsupported or not _is_body_plausible(pose_filter, config)
        body_time_s = config.initial_body_time_s if is_first else elapsed_s
        change = config.implausible_body_logit_per_s * body_time_s * (1 if is_implausible else -1)
        self.body_logit = min(max(self.body_logit + change, config.min_body_logit), 0.0)


def compute_static_logit(observation: BodyObservation, config: EvidenceConfig) -> float:
    """Return the evidence against a body that has not moved. It depends on the scene, not on the age of a track."""
    return max(config.static_logit_per_s * observation.static_time_s, config.min_static_logit)


def compute_initial_motion_logit(observation: BodyObservation, config: EvidenceConfig) -> float:
    """Return the motion term that a new track starts with."""
    if observation.foreground_fraction >= config.min_foreground_fraction:
        return min(config.motion_logit_per_s * config.max_observation_time_s, config.max_motion_logit)
    return compute_static_logit(observation, config)


def _is_body_plausible(pose_filter: PoseFilter, config: EvidenceConfig) -> bool:
    min_height_m, max_height_m = config.height_range_m
    if not min_height_m - pose_filter.height_std_m <= pose_filter.height_m <= max_height_m + pose_filter.height_std_m:
        return math.isnan(pose_filter.height_m)
    return not pose_filter.fit_residual_m > config.max_fit_residual_m
