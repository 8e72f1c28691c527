"""Every setting of the estimator, defined once; the node's parameters and the command line derive from it."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from os import PathLike, fspath
from typing import Any

import numpy as np

from .errors import InputError

METHODS = ("hybrid", "votes", "reference", "poselets")


def define_setting(default: Any, description: str, **limits: Any) -> Any:
    """Return a field whose metadata holds ``description`` and, where they apply, ``range`` or ``choices``."""
    return field(default=default, metadata={"description": description, **limits})


@dataclass(frozen=True)
class Settings:
    """The keywords of ``PoseEstimator``. A bad value raises ``InputError`` with its reason."""

    method: str = define_setting("hybrid", "How joints are found.", choices=METHODS)
    model: str = define_setting("", "A model file made by `pose-hybrid train`; empty for the shipped one.")
    track: bool = define_setting(True, "Follow people over time; false treats every frame alone.")
    max_people: int = define_setting(8, "The most people reported in a frame.", range=(1, 32))
    min_score: float = define_setting(
        0.5, "The minimum probability of being a person that is reported.", range=(0.01, 0.999)
    )
    min_range: float = define_setting(
        0.3, "People whose chest is nearer than this are ignored, metres.", range=(0.0, 10.0)
    )
    max_range: float = define_setting(
        7.0, "People whose chest is farther than this are ignored, metres.", range=(0.5, 10.0)
    )
    up: tuple[float, ...] = define_setting(
        (), "The direction against gravity in the optical frame, x y z; empty to work it out from the scene."
    )
    exclude: tuple[float, ...] = define_setting(
        (),
        "Boxes in which nobody is reported, six numbers each: x y z of two opposite corners, metres. "
        "They are in the world where the camera's pose is known, otherwise in the optical frame.",
    )
    mirrored: bool = define_setting(
        False, "True for a driver that flips the image horizontally. K is that of the flipped image."
    )
    smoothing: float = define_setting(
        0.5, "Temporal smoothing of the joints: 0 is none, and more trades jitter for lag.", range=(0.0, 1.0)
    )
    vote_step: int = define_setting(2, "reference, poselets: pixels between voters or windows.", range=(1, 8))
    edge_limit: float = define_setting(0.12, "The longest edge of the geodesic graph, metres.", range=(0.03, 0.5))
    use_extrema: bool = define_setting(True, "reference: false stops after the forests, as the paper's baseline does.")
    inference: bool = define_setting(True, "poselets: infer elbows from the torso, and hands from the elbows.")
    poselet_threshold: float = define_setting(
        0.1, "poselets: the least probability c of an activation.", range=(0.0, 1.0)
    )

    def __post_init__(self) -> None:
        validate_fields(self)
        if self.min_range >= self.max_range:
            raise InputError(f"min_range ({self.min_range}) must be below max_range ({self.max_range})")
        if self.up and (len(self.up) != 3 or not math.hypot(*self.up) > 0):
            raise InputError(f"up must be three numbers that are not all zero, not {list(self.up)}")
        if len(self.exclude) % 6:
            raise InputError(f"exclude needs six numbers for each box, not {len(self.exclude)} in all")

    @property
    def min_logit(self) -> float:
        """``min_score`` as log-odds."""
        return math.log(self.min_score / (1 - self.min_score))


def validate_fields(instance: Any) -> None:
    """Convert and check, in place, each field of a frozen dataclass whose fields ``define_setting`` made."""
    for setting in fields(instance):
        value = _convert_value(setting.name, getattr(instance, setting.name), setting.default)
        low, high = setting.metadata.get("range", (None, None))
        if low is not None and not low <= value <= high:
            raise InputError(f"{setting.name} must be between {low} and {high}, not {value}")
        choices = setting.metadata.get("choices", (value,))
        if value not in choices:
            raise InputError(f"{setting.name} must be one of {', '.join(choices)}, not {value!r}")
        object.__setattr__(instance, setting.name, value)


def create_settings(keywords: dict[str, Any]) -> Settings:
    """Return the settings for ``keywords``. An unknown keyword raises ``InputError``."""
    names = [setting.name for setting in fields(Settings)]
    for name in keywords:
        if name not in names:
            raise InputError(f"there is no setting {name!r}; the settings are {', '.join(names)}")
    return Settings(**keywords)


def _convert_value(name: str, value: Any, default: Any) -> Any:
    """Convert ``value`` to the type of ``default``, if that is lossless."""
    is_boolean = isinstance(value, (bool, np.bool_))
    if isinstance(default, tuple):
        try:
            numbers = np.asarray(() if value is None else value, float).ravel()
        except (TypeError, ValueError):
            numbers = np.array([np.nan])
        if np.isfinite(numbers).all():
            return tuple(numbers.tolist())
        expected = "a list of finite numbers"
    elif isinstance(default, str):
        if value is None or isinstance(value, (str, PathLike)):
            return default if value is None else fspath(value)
        expected = "text"
    elif isinstance(default, bool):
        if is_boolean:
            return bool(value)
        expected = "true or false"
    elif isinstance(default, int):
        if not is_boolean and (isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())):
            return int(value)
        expected = "a whole number"
    else:
        if not is_boolean and isinstance(value, Real):
            return float(value)
        expected = "a number"
    raise InputError(f"{name} must be {expected}, not {value!r}")
