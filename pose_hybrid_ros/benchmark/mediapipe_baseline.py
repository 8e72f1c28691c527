"""MediaPipe Pose, the usual alternative, as a baseline for speed."""

from __future__ import annotations

import logging
from importlib import import_module
from importlib.util import find_spec

import numpy as np

from .timing import Step

logger = logging.getLogger(__name__)

_FULL_MODEL = 1


def make_mediapipe_step(track: bool) -> Step | None:
    """Return a step that runs the Full model on a 640x480 colour portrait, or None if it is not installed."""
    mediapipe = import_module("mediapipe") if find_spec("mediapipe") else None
    solutions = getattr(mediapipe, "solutions", None)
    if solutions is None:
        logger.info("to compare with MediaPipe: pip install mediapipe==0.10.14")
        return None
    from matplotlib.cbook import get_sample_data
    from PIL import Image, ImageOps

    with get_sample_data("grace_hopper.jpg") as file:  # type: ignore[union-attr]
        image = np.array(ImageOps.pad(Image.open(file), (640, 480)))
    pose = solutions.pose.Pose(static_image_mode=not track, model_complexity=_FULL_MODEL)
    return lambda _: 0 if pose.process(image).pose_landmarks is None else 1
