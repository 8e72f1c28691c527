"""The nodes' parameters. Run as a module, it prints config/pose_hybrid.yaml. Launch files import it without rclpy."""

from __future__ import annotations

import json
import textwrap
from collections.abc import Iterable
from dataclasses import Field, dataclass, fields, replace
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any, TypeVar

from ..core.errors import InputError
from ..core.settings import Settings, define_setting, validate_fields
from ..visualization.stick_figure import MIN_CONFIDENCE

if TYPE_CHECKING:
    from rclpy.node import Node

#: Launch cannot pass an empty list, so this text stands for one.
EMPTY_LIST_TEXT = "[]"


@dataclass(frozen=True)
class OutputParameters:
    """The parameters of ``PeoplePublishers``. A bad value raises ``InputError``."""

    min_confidence: float = define_setting(
        MIN_CONFIDENCE, "Joints below this confidence are left out of joints, markers and /tf.", range=(0.0, 1.0)
    )
    publish_tf: bool = define_setting(False, "Publish each person's frames on /tf. Listeners never forget a frame.")
    publish_hri: bool = define_setting(False, "Publish REP-155's /humans/bodies topics and frames. Needs hri_msgs.")

    def __post_init__(self) -> None:
        validate_fields(self)


@dataclass(frozen=True)
class _NodeParameters(OutputParameters):
    input: str = define_setting(
        "auto",
        "auto takes the first of image, compressedDepth and points that has frames; image, of the first two.",
        choices=("auto", "image", "compressed", "points"),
    )
    depth_scale: float = define_setting(
        0.0, "Metres per depth value; 0 for millimetres in integers and metres in floats.", range=(0.0, 1000.0)
    )
    rectified: str = define_setting(
        "auto",
        "Whether the image is already undistorted; auto if its topic's name has `rect`.",
        choices=("auto", "true", "false"),
    )
    camera_frame: str = define_setting(
        "",
        "The camera's optical TF frame. It replaces an image's frame_id, and a cloud in another frame, such as "
        "base_link, is transformed to it. Empty to take it from the messages.",
    )
    world_frame: str = define_setting("", "A fixed TF frame with z up, in which people are tracked; empty for none.")
    output_frame: str = define_setting("", "The TF frame of the outputs; empty for the input's.")
    people_margin: float = define_setting(
        0.05, "Metres around each person that depth_without_people removes too.", range=(0.0, 0.5)
    )
    view_frame: str = define_setting(
        "", "An upright TF frame to publish for RViz's fixed frame; the launch files set it."
    )


@dataclass(frozen=True)
class Parameters(_NodeParameters, Settings):
    """The parameters of `pose_node`."""

    def __post_init__(self) -> None:
        Settings.__post_init__(self)

    def get_estimator_keywords(self) -> dict[str, Any]:
        return {setting.name: getattr(self, setting.name) for setting in fields(Settings)}


AnyParameters = TypeVar("AnyParameters", bound=OutputParameters)


def declare_parameters(node: Node, parameter_class: type[AnyParameters]) -> AnyParameters:
    """Declare every field with the value that the node was started with. Unknown names are logged."""
    names = [setting.name for setting in fields(parameter_class)]
    overrides = node._parameter_overrides  # rclpy has no public view of the values of undeclared parameters
    for name in overrides:
        if name not in names and not node.has_parameter(name) and not name.startswith("qos_overrides."):
            suggestion = "".join(f"; did you mean {match}?" for match in get_close_matches(name, names, 1))
            node.get_logger().warning(f"There is no parameter named {name}, so it is ignored{suggestion}")
    parameters = parameter_class(**_convert_values(parameter_class, overrides.values()))
    for setting in fields(parameter_class):
        value = getattr(parameters, setting.name)
        value = list(value) if isinstance(value, tuple) else value
        node.declare_parameter(setting.name, value, _build_descriptor(setting), ignore_override=True)
    return parameters


def apply_parameter_changes(parameters: AnyParameters, changes: Iterable[Any]) -> AnyParameters:
    """Return ``parameters`` with the values of rclpy's ``changes``, or raise ``InputError``."""
    values = _convert_values(type(parameters), changes)
    for name, value in values.items():
        if value is None:
            raise InputError(f"{name} cannot be unset; give it an empty list or empty text")
    return replace(parameters, **values)


def format_parameter_file(parameter_class: type[OutputParameters] = Parameters) -> str:
    """Return every parameter with its description and default, as YAML."""
    lines = ["# The defaults. Copy this file, keep what you change, and pass it as params_file:=PATH."]
    lines += ["/**:", "  ros__parameters:"]
    for setting in fields(parameter_class):
        lines += textwrap.wrap(describe_parameter(setting), 120, initial_indent="    # ", subsequent_indent="    # ")
        lines.append(f"    {setting.name}: {json.dumps(setting.default)}")
    return "\n".join(lines)


def describe_parameter(setting: Field) -> str:
    """Return the description with the range or the choices."""
    return f"{setting.metadata['description']} {_format_limits(setting)}".strip()


def _convert_values(parameter_class: type[OutputParameters], parameters: Iterable[Any]) -> dict[str, Any]:
    """Return the values of those rclpy ``parameters`` that are fields of the class."""
    defaults = {setting.name: setting.default for setting in fields(parameter_class)}
    values = {parameter.name: parameter.value for parameter in parameters if parameter.name in defaults}
    for name, value in values.items():
        if name == "rectified" and isinstance(value, bool):  # YAML reads these two choices as booleans
            values[name] = str(value).lower()
        elif isinstance(defaults[name], tuple) and isinstance(value, str) and value == EMPTY_LIST_TEXT:
            values[name] = ()
    return values


def _format_limits(setting: Field) -> str:
    if "range" in setting.metadata:
        return "From {} to {}.".format(*setting.metadata["range"])
    return f"One of {', '.join(setting.metadata['choices'])}." if "choices" in setting.metadata else ""


def _build_descriptor(setting: Field) -> Any:
    from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor

    # Dynamic typing lets 1 stand for 1.0; the dataclass checks the type.
    descriptor = ParameterDescriptor(description=setting.metadata["description"], dynamic_typing=True)
    if "range" not in setting.metadata:
        descriptor.additional_constraints = _format_limits(setting)
        return descriptor
    minimum, maximum = map(type(setting.default), setting.metadata["range"])
    if isinstance(minimum, int):
        descriptor.integer_range = [IntegerRange(from_value=minimum, to_value=maximum, step=1)]
    else:
        descriptor.floating_point_range = [FloatingPointRange(from_value=minimum, to_value=maximum)]
    return descriptor


if __name__ == "__main__":
    print(format_parameter_file())
