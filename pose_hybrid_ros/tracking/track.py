"""The state of one tracked person."""

from __future__ import annotations

import math
from dataclasses import dataclass
from enum import Enum, auto

from .evidence import TrackEvidence
from .pose_filter import PoseFilter


class TrackState(Enum):
    """The stages in the life of a track."""

    TENTATIVE = auto()  #: detected, without enough evidence to be reported; it has no id
    CONFIRMED = auto()  #: fitted in every frame, and reported
    LOST = auto()  #: no longer fitted or reported; it keeps its id until it is detected again or times out


@dataclass(eq=False)
class Track:
    """One person's identity, evidence and pose."""

    pose_filter: PoseFilter
    evidence: TrackEvidence
    start_time_s: float
    state: TrackState = TrackState.TENTATIVE
    id: int = 0  #: assigned at confirmation
    is_visible: bool = True  #: whether the person was detected in the latest frame
    logit: float = 0.0  #: the log-odds of a person in the latest frame
    distance_m: float = 0.0  #: from the camera to the pelvis in the latest frame

    @property
    def score(self) -> float:
        """The probability of a person in the latest frame."""
        return 0.5 + 0.5 * math.tanh(self.logit / 2)
