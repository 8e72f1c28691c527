"""The unit and the calibration in the bags that librealsense and the RealSense Viewer record."""

from __future__ import annotations

import math
from typing import Any

from ..core.errors import InputError
from ..messages.classes import get_bag_class
from .bags import Bag

_STRING = "std_msgs/msg/String"
_FLOAT = "std_msgs/msg/Float32"


def read_depth_scale(bag: Bag, image_topic: str) -> float:
    """Return the recorded metres per depth value, or 0. A D405's and an L515's are not millimetres."""
    sensor_prefix = image_topic.partition("/Depth_")[0]
    for option_name in ("Depth Units", "Depth_Units"):
        topic = f"{sensor_prefix}/option/{option_name}/value"
        if bag.topics.get(topic) in (_FLOAT, _STRING) and (message := bag.read_first_message(topic)) is not None:
            try:
                depth_scale = float(f"{float(message.data):.6g}")  # removes the rounding error of a float32
            except ValueError:
                depth_scale = math.nan
            if not 0 < depth_scale < math.inf:
                raise InputError(f"{topic} is {message.data!r}, expected metres per value: give --depth-scale")
            return depth_scale
    return 0.0


def read_camera_info(bag: Bag, image_topic: str) -> Any:
    """Return a CameraInfo made from the text that a .db3 recording has instead of one, or None."""
    topic = image_topic.removesuffix("/image/data") + "/camera_info"
    if bag.topics.get(topic) != _STRING or (message := bag.read_first_message(topic)) is None:
        return None
    try:
        fields = dict(field.split("=", 1) for field in message.data.split(";") if field)
        fx, fy, cx, cy = (float(fields[name]) for name in ("fx", "fy", "ppx", "ppy"))
        coefficients = [float(value) for value in fields.get("coeffs", "0").split(",")]
        width, height = (int(fields[name]) for name in ("width", "height"))
    except (KeyError, ValueError):
        raise InputError(
            f"{topic} is {message.data[:200]!r}, expected width, height, fx, fy, ppx and ppy: "
            "give --intrinsics FX FY CX CY"
        ) from None
    # The mapping of realsense2_camera, so that this recording and one of the driver give the same joints.
    model = "equidistant" if fields.get("model", "").startswith("Kannala") else "plumb_bob"
    return get_bag_class("sensor_msgs/msg/CameraInfo")(
        width=width, height=height, distortion_model=model, d=coefficients, k=[fx, 0, cx, 0, fy, cy, 0, 0, 1]
    )
