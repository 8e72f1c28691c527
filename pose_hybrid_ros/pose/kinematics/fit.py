"""The fit of one frame, and the object that carries a person's body from frame to frame."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...camera.crop import Crop
from ...core.jit import kernel
from ...core.skeleton import N_JOINTS
from .body_model import MODEL_DTYPE, build_body_model
from .confidence import update_confidence
from .config import FitConfig
from .facing import align_sides
from .layout import (
    FITTED,
    LINK_COUNT,
    MEASURED,
    ORIGIN,
    PREDICTED,
    PREVIOUS,
    SMOOTHED,
    STATE_DTYPE,
)
from .points import extract_points, label_blocks, label_near_points, label_regions
from .search import search_pose
from .shape import initialize_shape, update_height, update_output_lengths, update_shape
from .smoothing import smooth_body

DEFAULT_CONFIG = FitConfig()
_NO_FLOOR = (0.0, 0.0, 0.0, 1e3)
_FLIP_X = np.array([-1.0, 1.0, 1.0])


class Observation(NamedTuple):
    """What one frame shows of a person. Positions are metres in the optical frame, with the crop's left and right."""

    crop: Crop
    long_range_image: np.ndarray  #: from ``points.sample_long_range_image``
    parts: np.ndarray  #: square uint8 grid over the crop: the forest's body parts, 0 for the background
    peaks: np.ndarray  #: (17, peaks, 4) float32: the Hough peaks' x, y, z in the crop, and their mass
    joints: np.ndarray  #: (17, 3) from the networks
    confidence: np.ndarray  #: (17,)
    side_swap_logit: float  #: the log-odds that the joints named left are the person's right
    paths: np.ndarray  #: (extrema, points, 3) geodesic paths from the extrema
    anchors: np.ndarray  #: (extrema,) the joint that each path was assigned to
    floor_plane: np.ndarray | None  #: (4,) normal and offset


class Motion(NamedTuple):
    """The expected motion of a body since its last fit: ``rotation @ x + translation``, between optical frames."""

    elapsed_s: float
    rotation: np.ndarray
    translation: np.ndarray
    velocity: np.ndarray  #: (3,) m/s of the torso, in the new optical frame


class BodyFitter:
    """One person's body. After ``fit``, its attributes describe the last frame, in that frame's optical frame."""

    def __init__(self, config: FitConfig = DEFAULT_CONFIG) -> None:
        # Kernels take records as bytes, whose type is quick to dispatch on and to name in a list of signatures.
        self._model_bytes = build_body_model(config).view(np.uint8)
        self._state_bytes = np.zeros(STATE_DTYPE.itemsize, np.uint8)
        self._state = self._state_bytes.view(STATE_DTYPE)[0]
        self._joints = self._state["joints"]
        self._base_frame = self._state["poses"][PREVIOUS, LINK_COUNT:].reshape(4, 3)
        self._to_optical = np.eye(3)

    def fit(self, observation: Observation, motion: Motion | None = None, smoothing: float = 0.5) -> None:
        """Fit the body to a frame. ``motion`` is None for the first one; ``smoothing`` is from 0 to 1."""
        crop, state, joints = observation.crop, self._state, self._joints
        to_optical = crop.rotation * _FLIP_X if crop.mirrored else crop.rotation
        if motion is not None:
            rotation = self._to_optical.T @ motion.rotation.T @ to_optical
            translation = motion.translation @ to_optical
            joints[FITTED:] = joints[FITTED:] @ rotation + translation
            joints[PREDICTED:FITTED] = joints[FITTED:SMOOTHED]
            self._base_frame[:] = self._base_frame @ rotation
            self._base_frame[ORIGIN] += translation
            state["velocity"] = motion.velocity @ to_optical
        self._to_optical = to_optical
        joints[MEASURED:PREDICTED] = observation.joints @ to_optical
        state["measured_confidence"] = observation.confidence
        state["floor"] = _NO_FLOOR if observation.floor_plane is None else observation.floor_plane
        state["floor"][:3] = state["floor"][:3] @ to_optical
        state["crop_distance"] = crop.distance
        state["mirror_sign"] = -1.0 if crop.mirrored else 1.0
        state["has_previous"] = motion is not None
        records = self._state_bytes, self._model_bytes
        elapsed_s = 0.0 if motion is None else float(motion.elapsed_s)
        images = crop.image, observation.long_range_image, observation.parts
        _begin_frame(*records, *images, float(observation.side_swap_logit), elapsed_s)
        search_pose(*records, observation.peaks, observation.paths @ to_optical, observation.anchors)
        _end_frame(*records, elapsed_s, float(smoothing))

    @property
    def joints(self) -> np.ndarray:
        """(17, 3) metres: the smoothed joints of the body with its settled lengths, with the person's own sides."""
        return self._joints[SMOOTHED:] @ self._to_optical.T

    @property
    def fitted_joints(self) -> np.ndarray:
        """(17, 3) metres, before smoothing."""
        return self._joints[FITTED:SMOOTHED] @ self._to_optical.T

    @property
    def capsules(self) -> np.ndarray:
        """(20, 2, 4) metres: x, y, z and radius of both ends of each capsule of ``body_model.CAPSULES``, as fitted."""
        stored = self._state["capsules"]
        centres = stored[:, :6].reshape(-1, 2, 3) @ self._to_optical.T
        return np.concatenate([centres, stored[:, 6:, None]], axis=2).cumsum(axis=1)

    @property
    def confidence(self) -> np.ndarray:
        """(17,) the probability that each joint is within 10 cm."""
        return self._state["confidence"].copy()

    @property
    def is_swapped(self) -> bool:
        """Whether the observation's left is the person's right."""
        return bool(self._state["is_swapped"])

    @property
    def residual_m(self) -> float:
        """The mean distance from the person's points to the body's surface, each counted as at most 0.15 m."""
        return float(self._state["residual_m"])

    @property
    def height_m(self) -> float:
        """The standing height, averaged over the frames."""
        return float(self._state["height_m"])

    @property
    def height_std_m(self) -> float:
        return float(self._state["height_std_m"])


@kernel
def _begin_frame(
    state_bytes: np.ndarray,
    model_bytes: np.ndarray,
    image: np.ndarray,
    long_range_image: np.ndarray,
    parts: np.ndarray,
    side_swap_logit: float,
    elapsed_s: float,
) -> None:
    """Store the points, and the joints that attract the body with their weights."""
    state, model = state_bytes.view(STATE_DTYPE)[0], model_bytes.view(MODEL_DTYPE)[0]
    label_blocks(state, model, image, long_range_image, parts)
    if not state.has_previous:
        initialize_shape(state, model)
    extract_points(state, model, image)
    label_near_points(state, model)
    label_regions(state, model)
    extract_points(state, model, image)
    predicted_weight = model.predicted_weight * math.exp(-elapsed_s / model.prediction_time_constant_s)
    for joint in range(N_JOINTS):
        state.joint_weights[MEASURED + joint] = model.measured_weights[joint] * state.measured_confidence[joint] ** 2
        state.joint_weights[PREDICTED + joint] = predicted_weight * state.has_previous
    align_sides(state, model, side_swap_logit, elapsed_s)


@kernel
def _end_frame(state_bytes: np.ndarray, model_bytes: np.ndarray, elapsed_s: float, smoothing: float) -> None:
    state, model = state_bytes.view(STATE_DTYPE)[0], model_bytes.view(MODEL_DTYPE)[0]
    update_confidence(state, model)
    update_shape(state, model)
    update_height(state, model)
    update_output_lengths(state, model, elapsed_s)
    smooth_body(state, model, elapsed_s, smoothing * state.has_previous)
