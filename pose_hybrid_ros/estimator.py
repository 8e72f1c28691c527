"""The pipeline for one frame: predict, fit known tracks, detect, associate, report."""

from __future__ import annotations

import copy
import math
from dataclasses import asdict
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from .body.person import Person
from .camera.context import FrameContext
from .camera.frame import Frame, validate_pose
from .camera.mirror import mirror_frame
from .camera.resampler import DepthResampler
from .camera.thumbnail import Thumbnail
from .core.clock import FrameClock
from .core.compilation import compile_kernels
from .core.errors import InputError, InputWarning
from .core.interrupts import unwrap_system_error
from .core.settings import Settings, create_settings
from .detection.detector import PersonDetector
from .detection.duplicates import is_same_person
from .detection.gravity import GravityEstimator
from .detection.input_monitor import InputMonitor
from .detection.region import RegionOfInterest
from .pose.fitter import PoseEstimate, PoseFitter
from .tracking.background import BackgroundModel, load_background_kernels
from .tracking.reporting import Reporter
from .tracking.track_fitting import fit_known_tracks
from .tracking.tracker import Tracker

_WARM_UP_CLIP = Path(__file__).parent / "data" / "warm_up.npz"  # one frame with a person in it
_WARM_UP_STAMPS = (0.0, 0.03, 0.5)  # a first frame, a tracked one, and one in which every periodic stage is due
_WARM_UP_MASK_MARGIN_M = 0.05
_LEVEL_CAMERA_POSE = np.array([[0.0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 1], [0, 0, 0, 1]])


class PoseEstimator:
    """Call it with each depth image. The keywords are the fields of ``Settings``. One for each camera and thread."""

    fits: list[PoseEstimate]  #: the intermediate results for each person last returned
    _last_camera_pose: np.ndarray | None  # keeps ``exclude`` in the world while the pose is missing

    def __init__(self, **settings: Any) -> None:
        self.settings = create_settings(settings)
        self._fitter = PoseFitter(self.settings)
        self._start_stream()

    def _start_stream(self) -> None:
        """Create the state that outlives ``reset``: the ids and the issued warnings."""
        self._monitor = InputMonitor()
        self._tracker = Tracker()
        self._axes: np.ndarray | None = None
        self.reset()

    def __call__(
        self, depth: Any, K: Any, stamp: float | None = None, camera_pose: Any = None, mask: Any = None
    ) -> list[Person]:
        """Return the people in (H, W) uint16 millimetres or float metres, nearest first."""
        return self.estimate(Frame.from_depth(depth, K), stamp, camera_pose, mask)

    def estimate(
        self, frame: Frame, stamp: float | None = None, camera_pose: Any = None, mask: Any = None
    ) -> list[Person]:
        """Return the people in any kind of frame, on its own axes. ``camera_pose`` is that of its optical frame."""
        if stamp is not None and not (isinstance(stamp, Real) and math.isfinite(stamp)):
            raise InputError(f"stamp must be a finite number of seconds, not {stamp!r}")
        if camera_pose is not None:
            camera_pose = validate_pose(camera_pose)
        if self.settings.mirrored:
            frame = mirror_frame(frame)
            mask = mask if np.ndim(mask) != 2 else np.fliplr(mask)
        resampler = DepthResampler(frame, mask)
        try:
            compile_kernels(self.settings.method)
            return self._run_pipeline(frame, resampler, None if stamp is None else float(stamp), camera_pose)
        except SystemError as error:
            raise unwrap_system_error(error) from None

    def _run_pipeline(
        self, frame: Frame, resampler: DepthResampler, stamp: float | None, camera_pose: np.ndarray | None
    ) -> list[Person]:
        settings = self.settings
        if not settings.track:
            self._tracker = Tracker()  # the ids of each still start at 1
            self._reset_stages()
        if camera_pose is not None:
            self._last_camera_pose = camera_pose
        self._axes = frame.axes
        fitter, tracker, gravity, background = self._fitter, self._tracker, self._gravity, self._background

        tick = self._clock.advance(stamp)
        thumbnail = Thumbnail(resampler)
        gravity.update(thumbnail, tick, settings, camera_pose, tracker.get_gravity_skeletons())
        context = FrameContext(
            frame, resampler, camera_pose, tick.time_s, tick.step_s, gravity.up, gravity.floor_plane, settings
        )
        region = RegionOfInterest(settings, self._last_camera_pose)
        background.update(thumbnail, context)

        predictions = tracker.predict(tick, context)
        estimates = fit_known_tracks(fitter, predictions, context)
        known = [estimate.detection for estimate in estimates.values()]
        detections = self._detector.detect(fitter, tick, context, region, known, tracker.get_search_range(context))
        candidates = tracker.select_candidates(detections, background, context)
        tracker.associate(estimates, [fitter.fit_final(candidate) for candidate in candidates], background, context)
        tracks = tracker.select_reported_tracks(region, context)
        self.fits = [track.pose_filter.estimate for track in tracks]

        is_pose_missing = camera_pose is None and self._last_camera_pose is not None
        self._monitor.check(context, thumbnail, self.fits, self._clock.stamp_unit_s, is_pose_missing)
        return self._reporter.report(tracks, context)

    @property
    def warnings(self) -> tuple[InputWarning, ...]:
        """What is implausible about the recent input. Each kind is also issued once as a Python warning."""
        return self._monitor.warnings

    @property
    def up(self) -> np.ndarray:
        """The (3,) direction against gravity in the last frame, on the axes of ``Person.joints``."""
        return self._gravity.up.copy() if self._axes is None else self._axes @ self._gravity.up

    @property
    def floor_plane(self) -> np.ndarray | None:
        """The (4,) unit normal ``n`` and offset ``d``, with ``n @ x + d`` the height above the floor; or None."""
        plane = self._gravity.floor_plane
        if plane is None:
            return None
        return plane.copy() if self._axes is None else np.append(self._axes @ plane[:3], plane[3])

    def compute_instance_mask(self, margin: float = 0.0) -> np.ndarray:
        """Return (H, W) uint8 for the last frame: a person's id, or 0. ``margin`` grows it by metres in 3D."""
        mask = self._reporter.compute_instance_mask(margin)
        return np.ascontiguousarray(mask[:, ::-1]) if self.settings.mirrored else mask

    def reset(self) -> None:
        """Delete the tracks. Later people get ids that were not used recently."""
        self._tracker.clear()
        self._last_camera_pose = None
        self._reset_stages()

    def _reset_stages(self) -> None:
        self._clock = FrameClock()
        self._gravity = GravityEstimator()
        self._background = BackgroundModel()
        self._detector = PersonDetector()
        self._reporter = Reporter()
        self.fits = []

    def configure(self, **changes: Any) -> None:
        """Change settings and keep the tracks. A bad value raises ``InputError`` and changes nothing."""
        settings = create_settings(asdict(self.settings) | changes)
        is_same_model = (settings.method, settings.model) == (self.settings.method, self.settings.model)
        self._fitter = PoseFitter(settings, self._fitter.model if is_same_model else None)
        if (settings.mirrored, settings.track) != (self.settings.mirrored, self.settings.track):
            self._tracker.clear()
            self._reset_stages()
        self.settings = settings

    def warm_up(self) -> None:
        """Compile or load every kernel now, so that no frame waits for it, and delete the tracks."""
        with np.load(_WARM_UP_CLIP) as clip:
            depth, K = clip["depth"], clip["K"]
        estimator = copy.copy(self)  # shares the model, and leaves the ids and the warnings of this one unused
        estimator.settings = Settings(method=self.settings.method)
        estimator._start_stream()
        for stamp in _WARM_UP_STAMPS:
            estimator(depth, K, stamp)
        people = estimator(depth, K, camera_pose=_LEVEL_CAMERA_POSE)
        estimator.compute_instance_mask(_WARM_UP_MASK_MARGIN_M)
        for person in people:
            _ = person.surface_points, person.rotations, person.joint_angles, person.posture, person.gestures
        for fit in estimator.fits:  # the clip has no second person
            is_same_person(fit.detection, fit.detection)
        load_background_kernels()
        self.reset()
