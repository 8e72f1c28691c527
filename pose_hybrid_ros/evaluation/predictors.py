"""What is evaluated: methods with their settings, another tool's predictions, and the mean pose."""

from __future__ import annotations

import json
import os
from dataclasses import fields
from typing import Any, NamedTuple

from ..core.errors import InputError
from ..core.settings import METHODS, Settings

MEAN_POSE = "mean-pose"

#: The values of --method that --papers stands for.
PAPER_METHODS = (
    f"{MEAN_POSE},name=mean pose",
    "poselets,inference=false,name=poselets without inference",
    "poselets",
    "reference,use_extrema=false,name=forests alone",
    "reference",
    "votes",
    "hybrid",
)


class Method(NamedTuple):
    """One of the estimator's methods."""

    name: str
    settings: dict[str, Any]  #: keywords of PoseEstimator


class Predictions(NamedTuple):
    """The stored results of another tool."""

    name: str
    source: str  #: any label source: a CSV, a directory of them, a topic or TF


class MeanPose(NamedTuple):
    """The baseline that knows only where each person is."""

    name: str


Predictor = Method | Predictions | MeanPose


def parse_method(text: str, shared_settings: dict[str, Any]) -> Method | MeanPose:
    """Parse ``METHOD[,SETTING=VALUE...][,name=NAME]``, whose settings override ``shared_settings``."""
    method, *assignments = (part.strip() for part in text.split(","))
    settings = {**shared_settings, "method": method}
    defaults = {setting.name: setting.default for setting in fields(Settings) if setting.name != "method"}
    name = text
    for key, _, value in (assignment.partition("=") for assignment in assignments):
        key = key.strip().replace("-", "_")
        if key == "name":
            name = value
        elif key not in defaults:
            raise InputError(f"--method {text}: {key!r} is not a setting; expected name, {', '.join(defaults)}")
        else:
            settings[key] = value if isinstance(defaults[key], str) else _parse_literal(value)
    if method == MEAN_POSE:
        return MeanPose(name)
    if method not in METHODS:
        raise InputError(f"--method must begin with one of {', '.join((*METHODS, MEAN_POSE))}, got {method!r}")
    if model := Settings(**settings).model:  # an invalid value stops the command before any work
        settings["model"] = os.path.abspath(os.path.expanduser(model))  # workers have other working directories
    return Method(name, settings)


def _parse_literal(text: str) -> Any:
    """Parse a boolean, a number, or numbers separated by spaces. Other text is returned for Settings to reject."""
    try:
        values = [json.loads(word.lower()) for word in text.split()]
    except ValueError:
        return text
    return values[0] if len(values) == 1 else values
