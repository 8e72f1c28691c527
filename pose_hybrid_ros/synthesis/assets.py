"""The contents of studio.npz: bodies, motions and a seed, from which any number of frames can be rendered."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..core.archive import read_archive, write_archive
from ..core.errors import InputError
from .bodies import Bodies
from .furniture import FurnitureItem, make_furniture
from .gestures import make_gestures
from .mocap import Motions
from .posed_bodies import compute_face_regions
from .postures import make_postures
from .rig import SEGMENTS

ASSETS_FILE = "studio.npz"
_ARCHIVE_KIND = "studio"

# The key in the file of each field.
_BODY_KEYS = {
    "vertices": "vertices",
    "pivots": "pivots",
    "to_t_pose": "to_t_pose",
    "landmarks": "landmarks",
    "heights": "heights",
    "weights": "weights",
    "faces": "faces",
    "is_hair": "hair",
}
_MOTION_KEYS = {"poses": "poses", "clip_indices": "clips"}
_SEED_KEY = "seed"
_CAMERA_KEY = "mounting"
_CAMERA_FIELDS = ("width", "height", "fx", "fy", "cx", "cy", "above_floor", "pitch")  # in their stored order
# The type and shape of each stored array. A name stands for a length that must be the same in all arrays.
_ARRAY_FORMATS: dict[str, tuple[type, tuple[str | int, ...]]] = {
    "vertices": (np.float32, ("bodies", "vertices", 3)),
    "pivots": (np.float32, ("bodies", len(SEGMENTS), 3)),
    "to_t_pose": (np.float32, ("bodies", len(SEGMENTS), 3, 3)),
    "landmarks": (np.float32, ("bodies", 3, 3)),
    "heights": (np.float32, ("bodies",)),
    "weights": (np.float32, ("vertices", len(SEGMENTS))),
    "faces": (np.int32, ("faces", 3)),
    "hair": (np.bool_, ("faces",)),
    "poses": (np.float32, ("frames", len(SEGMENTS), 3, 3)),
    "clips": (np.integer, ("frames",)),
    _CAMERA_KEY: (np.number, (len(_CAMERA_FIELDS),)),
}

_HELD_OUT_INTERVAL = 10  # every tenth body and clip is reserved for testing
_MAX_FOCAL_LENGTH = 400.0  # pixels; the estimator samples no finer, so a larger image would only render slower
_MAX_CHILD_HEIGHT_M = 1.44


class CameraConfig(NamedTuple):
    """The known properties of the user's camera. NaN is random in each scene."""

    width: float = np.nan
    height: float = np.nan
    fx: float = np.nan
    fy: float = np.nan
    cx: float = np.nan
    cy: float = np.nan
    above_floor: float = np.nan  #: metres
    pitch: float = np.nan  #: degrees below level

    def validate(self) -> None:
        """Raise ``InputError`` unless the intrinsics are all NaN or plausible, and the mount is NaN or plausible."""
        intrinsics = [self.width, self.height, self.fx, self.fy, self.cx, self.cy]
        are_intrinsics_valid = (
            all(32 <= size <= 8192 for size in (self.width, self.height))
            and all(20 <= focal_length < 1e5 for focal_length in (self.fx, self.fy))
            and 0 <= self.cx <= self.width
            and 0 <= self.cy <= self.height
        )
        if not are_intrinsics_valid and not np.isnan(intrinsics).all():
            raise InputError(f"{intrinsics} is not a camera's width, height, fx, fy, cx and cy in pixels")
        if self.above_floor < 0.05 or self.above_floor > 6:
            raise InputError(f"the camera's height is {self.above_floor:g} m, expected 0.05 to 6 m above the floor")
        if abs(self.pitch) > 90:
            raise InputError(f"the camera's pitch is {self.pitch:g} degrees, expected -90 to 90")

    def limit_resolution(self) -> CameraConfig:
        """Return the same view with the image scaled down to a focal length of at most 400 pixels."""
        scale = min(_MAX_FOCAL_LENGTH / self.fx, 1.0)
        return self._replace(
            width=np.rint(self.width * scale),
            height=np.rint(self.height * scale),
            fx=self.fx * scale,
            fy=self.fy * scale,
            cx=(self.cx + 0.5) * scale - 0.5,
            cy=(self.cy + 0.5) * scale - 0.5,
        )


@dataclass(frozen=True, eq=False)
class SynthesisAssets:
    """The stored bodies and motions, and the pools of poses and furniture that are generated from ``seed``."""

    bodies: Bodies
    motions: Motions
    seed: int
    camera_config: CameraConfig = CameraConfig()
    testing: bool = False  #: use the held-out bodies and motions, which are disjoint from those of training
    pool_size: int = 20_000  #: poses for each posture; the pools of gestures and furniture are in proportion

    def save(self, directory: Path) -> None:
        arrays = {key: getattr(self.bodies, field) for field, key in _BODY_KEYS.items()}
        arrays |= {key: getattr(self.motions, field) for field, key in _MOTION_KEYS.items()}
        arrays[_SEED_KEY] = self.seed
        arrays[_CAMERA_KEY] = [getattr(self.camera_config, field) for field in _CAMERA_FIELDS]
        write_archive(directory / ASSETS_FILE, _ARCHIVE_KIND, arrays)

    @classmethod
    def load(cls, directory: Path, testing: bool = False) -> SynthesisAssets:
        path = directory / ASSETS_FILE
        arrays = read_archive(path, _ARCHIVE_KIND)
        _validate_arrays(arrays, path)
        return cls(
            bodies=Bodies(**{field: arrays[key] for field, key in _BODY_KEYS.items()}),
            motions=Motions(**{field: arrays[key] for field, key in _MOTION_KEYS.items()}),
            seed=int(arrays[_SEED_KEY].item()),
            camera_config=CameraConfig(**dict(zip(_CAMERA_FIELDS, arrays[_CAMERA_KEY].tolist()))),
            testing=testing,
        )

    def rng(self, *stream: int) -> np.random.Generator:
        """Return a new generator that depends only on ``seed``, ``testing`` and the ``stream`` ids."""
        return np.random.default_rng([self.seed, self.testing, *stream])

    @cached_property
    def body_indices(self) -> np.ndarray:
        """The indices of the training or the held-out bodies, according to ``testing``."""
        is_held_out = select_held_out(np.arange(len(self.bodies.vertices)), "bodies")
        return np.flatnonzero(is_held_out == self.testing)

    @cached_property
    def child_indices(self) -> np.ndarray:
        """The children among ``body_indices``, or all those bodies if none is a child."""
        children = self.body_indices[self.bodies.heights[self.body_indices] < _MAX_CHILD_HEIGHT_M]
        return children if len(children) else self.body_indices

    @cached_property
    def selected_motions(self) -> Motions:
        """The training or the held-out motions, according to ``testing``."""
        is_selected = select_held_out(self.motions.clip_indices, "motion frames") == self.testing
        return Motions(self.motions.poses[is_selected], self.motions.clip_indices[is_selected])

    @cached_property
    def postures(self) -> dict[str, np.ndarray]:
        return make_postures(self.selected_motions, self.pool_size, self.rng(0, 0))

    @cached_property
    def gestures(self) -> dict[str, np.ndarray]:
        return make_gestures(12 * self.pool_size, self.rng(0, 1))

    @cached_property
    def furniture(self) -> dict[str, list[FurnitureItem]]:
        return make_furniture(self.pool_size // 4, self.rng(0, 2))

    @cached_property
    def face_regions(self) -> np.ndarray:
        return compute_face_regions(self.bodies)

    def sample_furniture(self, kind: str, rng: np.random.Generator) -> FurnitureItem:
        items = self.furniture[kind]
        return items[int(rng.random() * len(items))]


def select_held_out(group_indices: np.ndarray, description: str) -> np.ndarray:
    """Return a mask of the items that are reserved for testing, which is never empty and never all of them.

    It selects every tenth group; of fewer than ten groups, the last; and of a single group, the last tenth.
    """
    count = len(group_indices)
    candidates = (
        group_indices % _HELD_OUT_INTERVAL == _HELD_OUT_INTERVAL - 1,
        group_indices == group_indices.max(),
        np.arange(count) >= count - max(count // _HELD_OUT_INTERVAL, 1),
    )
    for is_held_out in candidates:
        if is_held_out.any() and not is_held_out.all():
            return is_held_out
    raise InputError(f"the number of {description} is {count}, expected at least 2 so that some can be held out")


def _validate_arrays(arrays: Mapping[str, np.ndarray], path: Path) -> None:
    """Check the types, shapes and vertex indices, which the rendering kernels rely on."""
    for key in (*_ARRAY_FORMATS, _SEED_KEY):
        if key not in arrays:
            raise InputError(f"invalid studio {path}: the array {key!r} is missing")
    lengths: dict[str, int] = {}
    for key, (dtype, dimensions) in _ARRAY_FORMATS.items():
        array = arrays[key]
        for dimension, length in zip(dimensions, array.shape):
            if isinstance(dimension, str):
                lengths.setdefault(dimension, length)
        shape = tuple(lengths.get(dimension) if isinstance(dimension, str) else dimension for dimension in dimensions)
        if array.shape != shape or not array.size or not np.issubdtype(array.dtype, dtype):
            raise InputError(
                f"invalid studio {path}: {key} is {array.dtype} {array.shape}, "
                f"expected non-empty {dtype.__name__} {shape}"
            )
        if key != _CAMERA_KEY and not np.isfinite(array).all():
            raise InputError(f"invalid studio {path}: {key} has values that are not finite")
    if arrays["faces"].min() < 0 or arrays["faces"].max() >= lengths["vertices"]:
        raise InputError(f"invalid studio {path}: faces has indices outside 0 to {lengths['vertices'] - 1}")
