"""The pose state of one track: its fitted body and its velocity, carried through the camera's motion."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..body.label_offsets import apply_label_offsets
from ..body.person import NO_EXTREMA, Extrema
from ..camera.context import FrameContext
from ..core.geometry import to_camera, to_world
from ..core.skeleton import HIP, MIRROR, N_JOINTS, NECK, PELVIS, SHOULDER
from ..pose.fitter import PoseEstimate
from ..pose.kinematics.fit import BodyFitter, Motion, Observation
from ..pose.kinematics.points import sample_long_range_image

MAX_EXTRAPOLATION_S = 1.0  #: for which an undetected person is assumed to keep moving
_VELOCITY_TIME_CONSTANT_S = 0.15  # noise against lag
_MAX_SPEED_M_PER_S = 4.0
_PREDICTED_CONFIDENCE_FACTOR, _CONFIDENCE_DECAY_HZ = 0.5, 3.0  # while the person is not detected
_BASELINE_CONFIDENCE = np.full(N_JOINTS, 0.7)  # of the detection's joints, which track the papers' methods
_MIRRORED_PARTS = np.append(MIRROR, -1)
_TORSO_WEIGHTS = np.zeros(N_JOINTS)
_TORSO_WEIGHTS[[NECK, PELVIS, SHOULDER, SHOULDER + 1, HIP, HIP + 1]] = 0.1, 0.3, 0.05, 0.05, 0.25, 0.25
_IDENTITY = np.eye(4)


class FilteredPose(NamedTuple):
    """A track's pose at one frame, in the optical frame. It shares no memory with the filter."""

    joints: np.ndarray  #: (17, 3) metres
    confidence: np.ndarray  #: (17,)
    velocity: np.ndarray  #: (3,) m/s
    extrema: Extrema


class PoseFilter:
    """Positions are in the tracking frame: the world where the camera's pose is known, else the optical frame."""

    estimate: PoseEstimate  #: of the last frame in which the person was detected
    joints: np.ndarray  #: (17, 3) metres, smoothed
    confidence: np.ndarray  #: (17,)
    height_m: float  #: standing height, settled over the track
    height_std_m: float  #: the uncertainty of ``height_m``
    fit_residual_m: float  #: the mean distance from the person's points to the body's surface in the last frame
    last_update_time_s: float
    _torso: np.ndarray  # (3,) its centre as last fitted, without smoothing
    _camera_pose: np.ndarray  # (4, 4) in the last fit

    def __init__(self, estimate: PoseEstimate, context: FrameContext) -> None:
        self.velocity = np.zeros(3)  #: of the torso, m/s
        self._body = BodyFitter()
        self._fit_body(estimate, context, None)

    def update(self, estimate: PoseEstimate, context: FrameContext) -> None:
        """Fit the body to a later frame."""
        elapsed_s = context.time_s - self.last_update_time_s
        previous_pose = self._camera_pose
        camera_pose = _IDENTITY if context.camera_pose is None else context.camera_pose
        rotation = camera_pose[:3, :3]
        displacement = self.velocity * min(elapsed_s, MAX_EXTRAPOLATION_S)
        translation = (previous_pose[:3, 3] + displacement - camera_pose[:3, 3]) @ rotation
        motion = Motion(elapsed_s, rotation.T @ previous_pose[:3, :3], translation, self.velocity @ rotation)
        previous_torso = self._torso
        self._fit_body(estimate, context, motion)
        measured_velocity = (self._torso - previous_torso) / elapsed_s
        gain = elapsed_s / (elapsed_s + _VELOCITY_TIME_CONSTANT_S)
        speed = max(math.hypot(*measured_velocity.tolist()), _MAX_SPEED_M_PER_S)
        self.velocity = (1 - gain) * self.velocity + gain * _MAX_SPEED_M_PER_S / speed * measured_velocity

    def predict_joints(self, time_s: float) -> np.ndarray:
        """Return the (17, 3) joints extrapolated to ``time_s``."""
        return self.joints + self.velocity * min(time_s - self.last_update_time_s, MAX_EXTRAPOLATION_S)

    def transform(self, transform: np.ndarray) -> None:
        """Move the state to another tracking frame by a (4, 4) ``transform``."""
        self.joints = to_world(self.joints, transform)
        self._torso = to_world(self._torso, transform)
        self._camera_pose = transform @ self._camera_pose
        self.velocity = transform[:3, :3] @ self.velocity

    def get_output(self, context: FrameContext) -> FilteredPose:
        """Return the pose at the context's time. Confidence decays while the person is only predicted."""
        camera_pose = context.camera_pose
        if self._has_all_joints:
            joints = to_camera(self.predict_joints(context.time_s), camera_pose)
            joints = apply_label_offsets(joints, self.estimate.label_offsets)
        else:
            joints = self._order_sides(self.estimate.joints)
        velocity = self.velocity.copy() if camera_pose is None else self.velocity @ camera_pose[:3, :3]
        elapsed_s = context.time_s - self.last_update_time_s
        if elapsed_s > 0:
            decay = _PREDICTED_CONFIDENCE_FACTOR * math.exp(-_CONFIDENCE_DECAY_HZ * elapsed_s)
            return FilteredPose(joints, self.confidence * decay, velocity, NO_EXTREMA)
        extrema = self.estimate.extrema
        if self._body.is_swapped:
            extrema = extrema._replace(parts=_MIRRORED_PARTS.take(extrema.parts))
        return FilteredPose(joints, self.confidence.copy(), velocity, extrema)

    def get_capsules(self, context: FrameContext) -> np.ndarray:
        """Return (20, 2, 4) metres: x, y, z in the context's optical frame and the radius, at each capsule's ends.

        They are not smoothed, and are in the order of ``pose.kinematics.body_model.CAPSULES``.
        """
        capsules = self._body.capsules
        displacement = self.velocity * min(context.time_s - self.last_update_time_s, MAX_EXTRAPOLATION_S)
        centres = to_world(capsules[..., :3], self._camera_pose) + displacement
        capsules[..., :3] = to_camera(centres, context.camera_pose)
        return capsules

    def _fit_body(self, estimate: PoseEstimate, context: FrameContext, motion: Motion | None) -> None:
        body, detection = self._body, estimate.detection
        self._has_all_joints = not math.isnan(estimate.joints[-1, 0])  # the papers' methods have no legs
        observation = Observation(
            crop=detection.crop,
            long_range_image=sample_long_range_image(context.resampler, detection.crop),
            parts=detection.votes.parts,
            peaks=detection.votes.peaks,
            joints=estimate.joints if self._has_all_joints else detection.joints,
            confidence=estimate.confidence if self._has_all_joints else _BASELINE_CONFIDENCE,
            side_swap_logit=estimate.side_swap_logit,
            paths=estimate.extrema.paths,
            anchors=estimate.extrema.parts,
            floor_plane=context.floor_plane,
        )
        body.fit(observation, motion, context.settings.smoothing)
        self.estimate = estimate
        self.joints = to_world(body.joints, context.camera_pose)
        self.confidence = body.confidence if self._has_all_joints else self._order_sides(estimate.confidence)
        self.height_m = body.height_m
        self.height_std_m = body.height_std_m
        self.fit_residual_m = body.residual_m
        self.last_update_time_s = context.time_s
        self._torso = to_world(_TORSO_WEIGHTS @ body.fitted_joints, context.camera_pose)
        self._camera_pose = _IDENTITY if context.camera_pose is None else context.camera_pose.copy()

    def _order_sides(self, values: np.ndarray) -> np.ndarray:
        """Return a copy of an estimate's per-joint ``values`` with the track's left and right."""
        return values[MIRROR] if self._body.is_swapped else values.copy()
