"""The two papers' methods, built from the default method's trees, features, graph and assignment."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from ...core.archive import read_archive
from ...core.skeleton import ELBOW, HAND, HEAD, HIP, NECK, SHOULDER

if TYPE_CHECKING:
    from ...core.settings import Settings
    from .silhouette import HeatmapResult, Silhouette, UpperBodyPose

#: The papers' ten joints, as indices into JOINTS: the torso's six, then the elbows, then the hands.
UPPER_BODY = [HEAD, NECK, *(joint + side for joint in (SHOULDER, HIP, ELBOW, HAND) for side in (0, 1))]

_MODELS_DIRECTORY = Path(__file__).parents[2] / "models"


class BaselineMethod(Protocol):
    """A method that estimates the upper body from one person's silhouette."""

    def estimate(self, silhouette: Silhouette, settings: Settings) -> UpperBodyPose:
        """Return the joints in 3D, with their confidence."""

    def compute_heatmaps(self, silhouette: Silhouette, settings: Settings) -> HeatmapResult:
        """Return the joints in the image, with their votes."""


def load_method(method: str, model: str = "") -> BaselineMethod:
    """Return "reference" or "poselets" with the model file ``model``, or with the shipped one. Files are cached."""
    path = Path(model).expanduser().absolute() if model else _MODELS_DIRECTORY / f"{method}.npz"
    return _read_model(method, path, path.stat().st_mtime_ns if path.is_file() else 0)


@lru_cache(maxsize=4)
def _read_model(method: str, path: Path, modified_ns: int) -> BaselineMethod:
    """``modified_ns`` is part of the cache key, so that a retrained file is read again."""
    from .poselets import Poselets  # evaluating another tool's predictions needs no numba
    from .reference import Reference

    classes: dict[str, type[Reference] | type[Poselets]] = {"reference": Reference, "poselets": Poselets}
    return classes[method].from_arrays(read_archive(path, method))
