"""One list of people from several cameras: place in time, associate, combine, report."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from ..body.person import MAX_ID, Person
from ..camera.frame import Frame, validate_pose
from ..core.errors import InputError
from ..core.skeleton import N_JOINTS, NECK
from .association import find_neighbours, match_observations
from .config import FusionConfig
from .free_space import is_detection_expected, is_space_free
from .monitor import AgreementMonitor, CameraStatus
from .timeline import Timeline
from .track import FusedTrack
from .views import CameraView, Observation


class PoseFusion:
    """Fuses the skeletons of cameras that need not be synchronised. Use one instance from one thread."""

    def __init__(self, config: FusionConfig | None = None) -> None:
        self.config = config or FusionConfig()
        self._free_ids = deque(range(1, MAX_ID + 1))  # the longest unused first
        self._tracks: list[FusedTrack] = []  # the oldest first
        self.reset()

    @property
    def stamp(self) -> float | None:
        """The time of the last result in seconds: the newest stamp of any camera."""
        return self._timeline.time_s

    def update(
        self, camera: str, people: Sequence[Person], stamp: float, camera_pose: Any, frame: Frame | None = None
    ) -> list[Person]:
        """Add one camera's result, and return everyone in the world frame, by id.

        ``camera_pose`` is the 4x4 pose, in a world whose z is up, of the frame that ``people`` are in. With the depth
        ``frame``, a person whom only another camera reports is dropped if this camera measures free space there.
        """
        if not (isinstance(stamp, Real) and math.isfinite(stamp)):
            raise InputError(f"stamp must be a finite number of seconds, not {stamp!r}")
        camera_pose = validate_pose(camera_pose)
        _validate_people(people)
        if camera not in self._views:
            self._views[camera] = CameraView(camera, len(self._views), self.config)
            self._monitors[camera] = AgreementMonitor()
        view = self._views[camera]

        placement = self._timeline.place(camera, float(stamp))
        time_s = self._timeline.time_s
        assert time_s is not None
        if placement is None:
            return [] if self._timeline.is_possibly_outdated(camera) else self._report(time_s)
        if placement.is_restart:
            self._restart()
        if placement.time_s < view.time_s:  # this frame is out of order, or else the previous stamp was wrong
            view.time_s = placement.time_s
        else:
            view.advance(placement.time_s, camera_pose)
            view.set_expiry(time_s)
            self._remove_expired(time_s)
            observations = view.observe(people)
            self._associate(observations, view)
            self._update_doubts(observations, view, frame)
            self._update_floor(people, view)
            for track in self._tracks:
                track.fuse(time_s)
            self._resolve_duplicates(time_s)
            self._monitors[camera].update(view, self._tracks, time_s)
        return self._report(time_s)

    def get_camera_statuses(self) -> dict[str, CameraStatus]:
        """Return how well each camera agrees with the others."""
        offsets_s = self._timeline.offsets_s
        return {name: monitor.get_status(name, offsets_s.get(name, 0.0)) for name, monitor in self._monitors.items()}

    def get_problems(self) -> list[str]:
        """Return a sentence for each camera that has moved, or whose clock disagrees with the others."""
        return [status.problem for status in self.get_camera_statuses().values() if status.problem]

    def reset(self) -> None:
        """Delete the tracks and the cameras' state. The tracks' ids are the last to be assigned again."""
        self._retain_tracks([])
        #: (4,) unit normal and offset of the floor in the world, once a camera has reported one
        self.floor_plane: np.ndarray | None = None
        self._timeline = Timeline()
        self._views: dict[str, CameraView] = {}
        self._monitors: dict[str, AgreementMonitor] = {}

    def _restart(self) -> None:
        self._retain_tracks([])
        for view in self._views.values():
            view.time_s = view.expiry_s = -math.inf

    def _retain_tracks(self, tracks: list[FusedTrack]) -> None:
        if len(tracks) < len(self._tracks):
            self._free_ids.extend(track.id for track in self._tracks if track.id and track not in tracks)
            self._tracks = tracks

    def _remove_expired(self, time_s: float) -> None:
        expired_indices = {view.index for view in self._views.values() if view.expiry_s < time_s}
        for track in self._tracks:
            for index in track.camera_indices & expired_indices:
                track.remove_observation(index)
        min_time_s = time_s - self.config.track_timeout_s
        self._retain_tracks(
            [track for track in self._tracks if track.camera_indices or (track.id and track.time_s > min_time_s)]
        )

    def _associate(self, observations: list[Observation], view: CameraView) -> None:
        matches = match_observations(observations, self._tracks, view, self.config)
        for track in self._tracks:
            track.remove_observation(view.index)
        for index, observation in enumerate(observations):
            if index in matches:
                matches[index].add_observation(observation, view)
            else:
                self._tracks.append(FusedTrack(observation, view, self.config))

    def _update_doubts(self, observations: list[Observation], view: CameraView, frame: Frame | None) -> None:
        config = self.config
        for track in self._tracks:
            if track.is_corroborated:
                track.free_space_logit = track.missed_logit = 0.0
            elif track.camera_indices and view.index not in track.camera_indices:
                joints = track.predict_joints(view.time_s)
                if frame is not None:
                    step = config.free_space_logit_per_s * view.interval_s
                    # Slower on the way back, because cameras that cannot see the position also report no free space.
                    step = step if is_space_free(joints, view, frame) else -step / len(self._views) / 2
                    track.free_space_logit = min(max(track.free_space_logit + step, 0), 2 * config.max_free_space_logit)
                elif is_detection_expected(joints, view, observations):
                    step = config.missed_logit_per_s * view.interval_s
                    track.missed_logit = min(track.missed_logit + step, config.max_missed_logit)

    def _update_floor(self, people: Sequence[Person], view: CameraView) -> None:
        """Keep the world's level floor at the height that the cameras measure below their people."""
        if not people or people[0].floor_plane is None:
            return
        normal, offset = people[0].floor_plane[:3], people[0].floor_plane[3]
        neck = people[0].joints[NECK]
        height = (view.pose[2, :3] @ (neck - (normal @ neck + offset) * normal) + view.pose[2, 3]).item()
        if not math.isfinite(height):
            return
        if self.floor_plane is None:
            self.floor_plane = np.array([0.0, 0.0, 1.0, -height])
        self.floor_plane[3] += self.config.floor_smoothing * (-height - self.floor_plane[3])

    def _resolve_duplicates(self, time_s: float) -> None:
        """Merge the tracks of one person, and give an id to each new track that is not a likely duplicate."""
        config = self.config
        tracks = [track for track in self._tracks if track.camera_indices]
        merged: list[FusedTrack] = []
        suspected: list[FusedTrack] = []
        for first, second, distance_m in find_neighbours(tracks, time_s, config.duplicate_radius_m):
            older, newer = tracks[first], tracks[second]
            if newer.id and not older.id:
                older, newer = newer, older
            if older in merged or newer in merged or older.camera_indices & newer.camera_indices:
                continue
            if distance_m < config.merge_distance_m:
                older.absorb(newer, list(self._views.values()))
                merged.append(newer)
            elif not newer.is_corroborated and time_s - newer.start_time_s < config.confirmation_delay_s:
                suspected.append(newer)
        if merged:
            self._retain_tracks([track for track in self._tracks if track not in merged])
        for track in self._tracks:
            if not track.id and track.camera_indices and track not in suspected and self._free_ids:
                track.id = self._free_ids.popleft()

    def _report(self, time_s: float) -> list[Person]:
        config = self.config
        tracks = [
            track
            for track in self._tracks
            if track.id
            and time_s - track.time_s <= config.max_coast_s
            and track.free_space_logit <= config.max_free_space_logit
        ]
        return [track.make_person(time_s, self.floor_plane) for track in sorted(tracks, key=lambda track: track.id)]


def load_kernels() -> None:
    """Compile or load the kernels now, so that no update waits for them."""
    person = Person(1, 1.0, np.eye(N_JOINTS, 3), np.zeros((N_JOINTS, 2)), np.ones(N_JOINTS), np.zeros(3))
    fusion = PoseFusion()
    for camera in ("first", "second"):
        fusion.update(camera, [person], 0.0, np.eye(4))


def _validate_people(people: Sequence[Person]) -> None:
    """Check the shapes that the kernels rely on."""
    for person in people:
        shapes = (np.shape(person.joints), np.shape(person.confidence), np.shape(person.velocity))
        if shapes != ((N_JOINTS, 3), (N_JOINTS,), (3,)):
            raise InputError(
                f"person {person.id} has joints, confidence and velocity of shapes {shapes}, "
                f"expected ({N_JOINTS}, 3), ({N_JOINTS},) and (3,)"
            )
