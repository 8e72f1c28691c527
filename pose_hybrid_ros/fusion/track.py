"""The state of one fused person."""

from __future__ import annotations

import math

import numpy as np

from ..body.history import PersonHistory
from ..body.person import Person
from ..core.skeleton import MIRROR, N_JOINTS, NECK, SHOULDER
from .config import FusionConfig
from .kernels import EXPIRY, LIMB_BONES, TIME, VELOCITY, constrain_limb_lengths, fuse_observations, store_observation
from .views import CameraView, Observation

SIDE_LOGIT_PER_S = 6.0  # from each camera's vote on left and right
MAX_SIDE_LOGIT = 4.0
SIDE_SWAP_LOGIT = -0.5  # below 0 for hysteresis
WALKING_VOTE_WEIGHT = 0.7  # people walk forwards, but this must not outvote a single camera
WALKING_SPEED_M_PER_S = 1.0  # at which that vote has its full weight
SHOULDER_WIDTH_M = 0.35
CONFIDENCE_DECAY_PER_S = 3.0  # while the person is only predicted
WORLD_UP = np.array([0.0, 0.0, 1.0])


class FusedTrack:
    """One person in the world, with the latest observation of each camera."""

    def __init__(self, observation: Observation, view: CameraView, config: FusionConfig) -> None:
        self.id = 0  #: 0 until the track is confirmed
        self.start_time_s = view.time_s
        self.time_s = view.time_s  #: of ``joints``
        self.joints = observation.joints[:, :3].copy()
        self.confidence = np.zeros(N_JOINTS)
        self.velocity = np.zeros(3)
        self.score = 0.0
        self.local_ids: dict[int, int] = {}  #: each camera's own id of this person, by camera index
        self.camera_indices: set[int] = set()  #: of the cameras that have a current observation
        self.free_space_logit = 0.0
        self.missed_logit = 0.0
        self.observations = np.zeros((0, N_JOINTS, 5))  #: by camera index
        self.table = np.zeros((0, VELOCITY + 3))  #: by camera index: time, expiry, score and velocity
        self._config = config
        self._side_logit = 0.0
        self._limb_lengths = np.zeros((len(LIMB_BONES), 2))
        self._history = PersonHistory()
        self.add_observation(observation, view)

    @property
    def is_corroborated(self) -> bool:
        """Whether more than one camera has observed this person."""
        return len(self.local_ids) > 1

    def predict_joints(self, time_s: float) -> np.ndarray:
        """Return the (17, 3) joints at ``time_s``, at constant velocity."""
        return self.joints + self.velocity * min(time_s - self.time_s, self._config.max_extrapolation_s)

    def add_observation(self, observation: Observation, view: CameraView) -> None:
        """Replace the observation of the camera ``view``."""
        index = view.index
        if index >= len(self.table):
            padding = index + 1 - len(self.table)
            self.observations = np.concatenate([self.observations, np.zeros((padding, N_JOINTS, 5))])
            self.table = np.concatenate([self.table, np.full((padding, VELOCITY + 3), -np.inf)])
        vote = store_observation(observation.joints, self.predict_joints(view.time_s), self.observations[index])
        self.table[index] = view.time_s, view.expiry_s, observation.score, *observation.velocity
        self.local_ids[index] = observation.local_id
        self.camera_indices.add(index)
        self._update_sides(vote, view.interval_s)

    def remove_observation(self, camera_index: int) -> None:
        """Stop using the observation of a camera, if there is one."""
        if camera_index in self.camera_indices:
            self.camera_indices.remove(camera_index)
            self.table[camera_index, EXPIRY] = -np.inf

    def fuse(self, time_s: float) -> None:
        """Advance to ``time_s`` with the current observations. Without any, the last result stays for prediction."""
        if not self.camera_indices:
            return
        self.joints = self.predict_joints(time_s)
        self.score = fuse_observations(
            self.observations, self.table, time_s, self.joints, self.confidence, self.velocity
        )
        constrain_limb_lengths(self.joints, self.confidence, self._limb_lengths, time_s - self.time_s)
        self.time_s = time_s

    def absorb(self, duplicate: FusedTrack, views: list[CameraView]) -> None:
        """Take over the observations of another track of the same person."""
        for index in duplicate.camera_indices:
            _, _, score, *velocity = duplicate.table[index].tolist()
            observation = Observation(duplicate.local_ids[index], score, duplicate.observations[index], velocity)
            self.add_observation(observation, views[index])

    def get_observed_neck(self, camera_index: int, time_s: float) -> np.ndarray:
        """Return the neck as one camera observed it, extrapolated to ``time_s``."""
        return self.observations[camera_index, NECK, :3] + self.velocity * (time_s - self.table[camera_index, TIME])

    def make_person(self, time_s: float, floor_plane: np.ndarray | None) -> Person:
        """Return the result at ``time_s``. It shares no memory with the track."""
        odds = self.score * math.exp(-self.missed_logit - self.free_space_logit)
        person = Person(
            id=self.id,
            score=odds / (odds + 1 - self.score),
            joints=self.predict_joints(time_s),
            pixels=np.full((N_JOINTS, 2), np.nan),
            confidence=self.confidence * math.exp(-CONFIDENCE_DECAY_PER_S * (time_s - self.time_s)),
            velocity=self.velocity.copy(),
            is_visible=bool(self.camera_indices),
            up=WORLD_UP.copy(),
            floor_plane=None if floor_plane is None else floor_plane.copy(),
        )
        return self._history.record(person, time_s)

    def _update_sides(self, vote: float, interval_s: float) -> None:
        """Accumulate the evidence for left and right, and exchange them once it is against the present assignment."""
        (left_x, left_y, _), (right_x, right_y, _) = self.joints[SHOULDER : SHOULDER + 2].tolist()
        velocity_x, velocity_y, _ = self.velocity.tolist()
        forward_speed = ((left_y - right_y) * velocity_x - (left_x - right_x) * velocity_y) / SHOULDER_WIDTH_M
        if math.isfinite(forward_speed):
            vote += WALKING_VOTE_WEIGHT * min(max(forward_speed / WALKING_SPEED_M_PER_S, -1.0), 1.0)
        self._side_logit = min(self._side_logit + SIDE_LOGIT_PER_S * interval_s * vote, MAX_SIDE_LOGIT)
        if self._side_logit < SIDE_SWAP_LOGIT:
            self._side_logit = -self._side_logit
            self.joints = self.joints[MIRROR]
            self.confidence = self.confidence[MIRROR]
            self.observations = np.ascontiguousarray(self.observations[:, MIRROR])
