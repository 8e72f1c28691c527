"""The life cycle of tracks, and their ids."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from ..body.person import MAX_ID
from ..camera.context import FrameContext
from ..core.clock import Tick
from ..core.geometry import to_camera
from ..core.skeleton import NECK, PELVIS
from ..detection.region import RegionOfInterest
from ..pose.fitter import Detection, PoseEstimate
from .association import create_gate, is_size_compatible, match_by_position, match_by_size
from .background import BackgroundModel
from .config import TrackerConfig
from .evidence import TrackEvidence, compute_initial_motion_logit
from .pose_filter import PoseFilter
from .track import Track, TrackState
from .track_fitting import TrackPrediction

_TIME_TOLERANCE_S = 1e-6  # a timeout that is a multiple of the frame interval must not depend on rounding
_LOGIT_TOLERANCE = 1e-9


class Tracker:
    """Owns the tracks and the ids. For each frame, call ``predict``, ``associate`` and ``select_reported_tracks``."""

    def __init__(
        self,
        config: TrackerConfig | None = None,
        create_pose_filter: Callable[[PoseEstimate, FrameContext], PoseFilter] = PoseFilter,
    ) -> None:
        self.config = config or TrackerConfig()
        self.tracks: list[Track] = []
        self._create_pose_filter = create_pose_filter
        self._free_ids = deque(range(1, MAX_ID + 1))  # the longest unused first
        self._camera_pose: np.ndarray | None = None
        self._jump_time_s = math.inf  # of the previous frame, if its stamp was a jump
        self._reported_tracks: list[Track] = []

    def clear(self) -> None:
        """Delete all tracks. Their ids are the last to be assigned again."""
        self._retain_tracks([])
        self._reported_tracks = []

    def predict(self, tick: Tick, context: FrameContext) -> list[TrackPrediction]:
        """Advance to a frame, and return the predictions of the tracks that are to be fitted in it."""
        if tick.is_restart:
            self._retain_tracks([track for track in self.tracks if track.start_time_s >= self._jump_time_s])
        self._jump_time_s = tick.time_s if tick.is_suspect else math.inf
        self._change_tracking_frame(context.camera_pose)
        for track in self.tracks:
            if not track.is_visible and self._get_elapsed_time(track, context) > self.config.max_coast_s:
                track.state = TrackState.LOST
        active_tracks = [track for track in self.tracks if track.state is not TrackState.LOST]
        return [self._predict_track(track, context) for track in active_tracks]

    def get_search_range(self, context: FrameContext) -> float:
        """Return the distance in metres within which a new person would be reported, given ``max_people``."""
        if len(self._reported_tracks) < context.settings.max_people or not context.step_s:
            return math.inf
        return self._reported_tracks[-1].distance_m - self.config.replacement_margin_m

    def get_gravity_skeletons(self) -> list[np.ndarray]:
        """Return the last joints of the people whose evidence does not depend on a gravity that they influenced."""
        return [
            track.pose_filter.estimate.detection.joints
            for track in self._reported_tracks
            if track.is_visible
            and (track.evidence.initial_logit > self.config.min_gravity_logit or track.evidence.motion_logit > 0)
        ]

    def select_candidates(
        self, detections: Sequence[Detection], background: BackgroundModel, context: FrameContext
    ) -> list[Detection]:
        """Return the new detections that have enough evidence for a track, nearest first."""
        candidates = []
        for detection in detections:
            observation = background.observe_body(detection.joints, context)
            motion_logit = compute_initial_motion_logit(observation, self.config.evidence)
            credit_logit = self._get_reacquisition_credit(detection, context)
            if detection.person_logit + motion_logit + credit_logit > context.settings.min_logit:
                candidates.append(detection)
        candidates.sort(key=lambda detection: math.hypot(*detection.joints[PELVIS].tolist()))
        return candidates[: context.settings.max_people]

    def associate(
        self,
        estimates: Mapping[Track, PoseEstimate],
        new_estimates: Sequence[PoseEstimate],
        background: BackgroundModel,
        context: FrameContext,
    ) -> None:
        """Update the fitted tracks, give each new estimate to an undetected track or a new one, and update states."""
        for track in self.tracks:
            track.is_visible = False
        for track, estimate in estimates.items():
            self._update_track(track, estimate, context)
        if new_estimates:
            self._associate_new_estimates(new_estimates, context)
        for track in self.tracks:
            if track.is_visible and (background.is_updated or track.start_time_s == context.time_s):
                observation = background.observe_body(track.pose_filter.estimate.detection.joints, context)
                track.evidence.add_observation(observation, track.pose_filter, context.time_s)
        self._update_track_states(context)

    def select_reported_tracks(self, region: RegionOfInterest, context: FrameContext) -> list[Track]:
        """Return the nearest ``max_people`` confirmed tracks in ``region``, nearest first."""
        min_logit = context.settings.min_logit
        may_coast = not self._is_isolated_frame(context) and self._jump_time_s != context.time_s
        tracks = []
        for track in self.tracks:
            if track.state is not TrackState.CONFIRMED or not (track.is_visible or may_coast):
                continue
            pose_filter = track.pose_filter
            joints = pose_filter.joints if track.is_visible else pose_filter.predict_joints(context.time_s)
            joints = to_camera(joints, context.camera_pose)
            track.distance_m = math.hypot(*joints[PELVIS].tolist())
            if track.logit > min_logit + _LOGIT_TOLERANCE and region.contains(joints[NECK], joints[PELVIS]):
                tracks.append(track)
        tracks.sort(key=lambda track: track.distance_m)
        for track in tracks[context.settings.max_people :]:
            track.state = TrackState.LOST
        self._reported_tracks = tracks[: context.settings.max_people]
        return self._reported_tracks

    def _change_tracking_frame(self, camera_pose: np.ndarray | None) -> None:
        """Move the tracks if the pose has appeared or disappeared, assuming that the camera has not moved."""
        previous_pose, self._camera_pose = self._camera_pose, camera_pose
        if camera_pose is not None and previous_pose is None:
            transform = camera_pose
        elif camera_pose is None and previous_pose is not None:
            transform = np.linalg.inv(previous_pose)
        else:
            return
        for track in self.tracks:
            track.pose_filter.transform(transform)

    def _predict_track(self, track: Track, context: FrameContext) -> TrackPrediction:
        min_logit = context.settings.min_logit - track.evidence.credit_logit
        return TrackPrediction(track, create_gate(track.pose_filter, context, self.config.association), min_logit)

    def _get_reacquisition_credit(self, detection: Detection, context: FrameContext) -> float:
        """Return the credit of an undetected track at the position of ``detection``, or 0."""
        config = self.config.association
        credits = (
            track.evidence.credit_logit
            for track in self.tracks
            if not track.is_visible
            and self._get_elapsed_time(track, context) < config.position_timeout_s
            and create_gate(track.pose_filter, context, config).compute_cost(detection) < config.max_reacquisition_cost
        )
        return max(credits, default=0.0)

    def _update_track(self, track: Track, estimate: PoseEstimate, context: FrameContext) -> None:
        track.evidence.add_detection(estimate.detection.person_logit, self._get_elapsed_time(track, context))
        track.pose_filter.update(estimate, context)
        track.is_visible = True
        if track.state is TrackState.LOST:
            track.state = TrackState.CONFIRMED

    def _associate_new_estimates(self, estimates: Sequence[PoseEstimate], context: FrameContext) -> None:
        pose_filters = [self._create_pose_filter(estimate, context) for estimate in estimates]
        undetected_tracks = [track for track in self.tracks if not track.is_visible]
        config = self.config.association
        matches = match_by_position(pose_filters, undetected_tracks, context, config, config.immediate_height_std_count)
        for index, estimate in enumerate(estimates):
            if index in matches:
                self._update_track(matches[index], estimate, context)
            else:
                evidence = TrackEvidence(estimate.detection.person_logit, self.config.evidence)
                self.tracks.append(Track(pose_filters[index], evidence, context.time_s))

    def _update_track_states(self, context: FrameContext) -> None:
        for track in self.tracks:
            if track.state is TrackState.LOST:
                continue
            track.logit = track.evidence.logit
            if not track.is_visible:
                coast_fraction = min(self._get_elapsed_time(track, context) / self.config.max_coast_s, 1.0)
                track.logit -= max(track.logit - context.settings.min_logit, 0.0) * coast_fraction
            if track.state is TrackState.TENTATIVE and track.is_visible and self._is_confirmable(track, context):
                self._confirm_track(track, context)
        retained_tracks = [track for track in self.tracks if self._is_retained(track, context)]
        if len(retained_tracks) > self.config.max_track_count:
            retained_tracks.sort(key=lambda track: -track.pose_filter.last_update_time_s)
        self._retain_tracks(retained_tracks[: self.config.max_track_count])

    def _is_retained(self, track: Track, context: FrameContext) -> bool:
        if track.state is TrackState.TENTATIVE:
            return track.is_visible and context.time_s - track.start_time_s < self.config.tentative_timeout_s
        return bool(track.id) and self._get_elapsed_time(track, context) < self.config.track_timeout_s

    def _confirm_track(self, track: Track, context: FrameContext) -> None:
        """Assign the id of a lost person by position or size, or an unused one. Measuring the size may defer that."""
        config = self.config
        std_count = config.association.height_std_count
        lost_tracks = [
            other
            for other in self.tracks
            if not other.is_visible
            and other.id
            and other.pose_filter.last_update_time_s < track.start_time_s
            and is_size_compatible(track.pose_filter, other.pose_filter, config.association, std_count)
        ]
        is_settled = context.time_s - track.start_time_s + _TIME_TOLERANCE_S >= config.reidentification.settling_time_s
        if lost_tracks and not is_settled and not self._is_isolated_frame(context):
            return
        matches = match_by_position([track.pose_filter], lost_tracks, context, config.association, std_count)
        match = matches.get(0) or match_by_size(track.pose_filter, lost_tracks, config.reidentification)
        track.state = TrackState.CONFIRMED
        if match is None:
            track.id = self._free_ids.popleft()
        else:
            track.id = match.id
            match.id = 0

    def _is_confirmable(self, track: Track, context: FrameContext) -> bool:
        if self._is_isolated_frame(context):
            margin = 0.0
        elif context.time_s - track.start_time_s < self.config.confirmation_time_s:
            margin = self.config.immediate_confirmation_logit_margin
        else:
            margin = self.config.confirmation_logit_margin
        return track.logit > context.settings.min_logit + margin

    def _is_isolated_frame(self, context: FrameContext) -> bool:
        """Return whether no next frame can be expected soon enough to defer a decision to it."""
        return not 0 < context.step_s < self.config.max_deferral_s

    @staticmethod
    def _get_elapsed_time(track: Track, context: FrameContext) -> float:
        """Return the seconds since the track's last detection."""
        return context.time_s - track.pose_filter.last_update_time_s + _TIME_TOLERANCE_S

    def _retain_tracks(self, tracks: list[Track]) -> None:
        if len(tracks) < len(self.tracks):
            deleted_tracks = set(self.tracks).difference(tracks)
            self._free_ids.extend(sorted(track.id for track in deleted_tracks if track.id))
        self.tracks = tracks
