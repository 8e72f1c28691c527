"""Explains why no frames arrive, with the remedy."""

from __future__ import annotations

from rclpy.node import Node
from rclpy.utilities import get_rmw_implementation_identifier

from ..inputs import DepthInputs

MAX_LISTED_TOPICS = 8  # in one message
_TRANSPORT_ADVICE = {
    "rmw_fastrtps": (
        "Start the driver with camera.launch.py, or with FASTRTPS_DEFAULT_PROFILES_FILE (from Kilted on, "
        "FASTDDS_DEFAULT_PROFILES_FILE) set to this package's config/fastdds.xml"
    ),
    "rmw_cyclonedds": (
        "Enlarge the UDP receive buffer with `sudo sysctl -w net.core.rmem_max=2147483647`, and set "
        "Internal/SocketReceiveBufferSize to min=10MB in the file of CYCLONEDDS_URI"
    ),
}
_GENERIC_TRANSPORT_ADVICE = "Enlarge the middleware's buffers, or enable its shared memory"


def get_transport_advice(middleware: str = "") -> str:
    """Return the remedy for lost frames with an RMW implementation, by default the one in use."""
    middleware = (middleware or get_rmw_implementation_identifier()).removesuffix("_cpp").removesuffix("_dynamic")
    return f"{_TRANSPORT_ADVICE.get(middleware, _GENERIC_TRANSPORT_ADVICE)}; over a network, use input:=compressed"


def describe_missing_publisher(node: Node, inputs: DepthInputs) -> str:
    """Return the explanation for a depth topic without a publisher, or "" if there is one."""
    if any(subscription.has_publisher for subscription in inputs.allowed):
        return ""
    expected = " or ".join(f"{entry.topic} ({entry.message_type.__name__})" for entry in inputs.allowed)
    topics = _find_topics(node, "Image", "depth") + _find_topics(node, "CompressedImage", "compresseddepth")
    topics += _find_topics(node, "PointCloud2")
    if not topics:
        return f"No publisher on {expected}. No depth topic exists: is the driver running?"
    return (
        f"No publisher on {expected}. Depth topics that exist: {_format_topics(topics)}. "
        "Remap depth/image or depth/points to one"
    )


def describe_missing_camera_info(node: Node, inputs: DepthInputs) -> str:
    """Return the explanation for an image whose CameraInfo has no publisher, or "" if that is not the case."""
    has_cloud = inputs.points in inputs.allowed and inputs.points.has_publisher
    if has_cloud or inputs.camera_info.has_publisher or inputs.camera_info_count:
        return ""
    topics = _format_topics(_find_topics(node, "CameraInfo")) or "none"
    return (
        f"No CameraInfo on {inputs.camera_info.topic}. Remap depth/camera_info to the depth image's; there is: {topics}"
    )


def describe_missing_frames(inputs: DepthInputs, is_camera_info_arriving: bool) -> str:
    """Return the explanation for a publisher from which nothing arrives."""
    subscription = next(entry for entry in inputs.allowed if entry.has_publisher)
    advice = get_transport_advice()
    if is_camera_info_arriving:
        return f"CameraInfo arrives but no frame on {subscription.topic} does: they are lost in transport. {advice}"
    reliability = "reliable" if subscription.is_reliable else "best-effort"
    return (
        f"{subscription.topic} has a {reliability} publisher, but no frames arrive: the driver has stalled, "
        f"or they are lost in transport. {advice}"
    )


def _find_topics(node: Node, type_name: str, keyword: str = "") -> list[str]:
    """Return the published topics of a sensor_msgs type that contain ``keyword``, except pose nodes' outputs."""
    return sorted(
        topic
        for topic, types in node.get_topic_names_and_types()
        if f"sensor_msgs/msg/{type_name}" in types
        and keyword in topic.lower()
        and f"/{node.get_name()}/" not in topic
        and node.count_publishers(topic)
    )


def _format_topics(topics: list[str]) -> str:
    omitted_count = len(topics) - MAX_LISTED_TOPICS
    return ", ".join(topics[:MAX_LISTED_TOPICS]) + (f" and {omitted_count} more" if omitted_count > 0 else "")
