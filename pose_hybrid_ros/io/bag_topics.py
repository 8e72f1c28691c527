"""The choice of a bag's depth and CameraInfo topics, by their names and their first messages."""

from __future__ import annotations

from typing import Any

from ..core.errors import InputError
from ..messages.calibration import Calibration
from ..messages.errors import AmbiguousTopicError, MissingCameraInfoError
from ..messages.images import decompress_image, has_depth_encoding
from ..messages.topics import (
    CLOUD,
    COMPRESSED,
    IMAGE,
    INFO,
    check_depth_topic_name,
    find_depth_topic,
    find_depth_topics,
    find_info_topic,
    format_topic_list,
)
from .bags import Bag


def choose_depth_topic(bag: Bag, requested_topic: str = "") -> str:
    """Return the bag's name for ``requested_topic`` or, without one, the depth topic of its only camera."""
    if requested_topic:
        topic = _resolve_topic(bag, requested_topic, (IMAGE, COMPRESSED, CLOUD), "a depth image or a point cloud")
        if bag.topics[topic] != CLOUD:
            check_depth_topic_name(topic)
        return topic
    try:
        return find_depth_topic(bag.topics, lambda topic: _holds_depth(bag, topic))
    except AmbiguousTopicError as error:
        raise AmbiguousTopicError(f"{error} with --topic", error.candidates) from None


def list_camera_topics(bag: Bag) -> list[str]:
    """Return one depth topic for each camera."""
    return find_depth_topics(bag.topics, lambda topic: _holds_depth(bag, topic))


def choose_info_topic(bag: Bag, image_topic: str, requested_topic: str = "") -> str:
    """Return the CameraInfo topic that is requested, is related by name, or has the image's frame_id and size."""
    if requested_topic:
        return _resolve_topic(bag, requested_topic, (INFO,), "a CameraInfo")
    try:
        return find_info_topic(bag.topics, image_topic)
    except MissingCameraInfoError as error:
        image = bag.read_first_message(image_topic)
        infos = {topic: bag.read_first_message(topic) for topic in error.candidates}
        matches = {
            Calibration.from_message(info): topic for topic, info in infos.items() if _describes_image(info, image)
        }
        if len(matches) == 1:
            return matches.popitem()[1]
        hint = " with --info-topic, or give" if error.candidates else ": give"
        raise MissingCameraInfoError(f"{error}{hint} --intrinsics FX FY CX CY", error.candidates) from None


def _describes_image(info: Any, image: Any) -> bool:
    if info is None or image is None:
        return False
    frame_id = image.header.frame_id.lstrip("/")
    if not frame_id or frame_id != info.header.frame_id.lstrip("/"):
        return False
    shape = (image.height, image.width) if hasattr(image, "height") else decompress_image(image).shape
    return shape == (info.height, info.width)


def _holds_depth(bag: Bag, image_topic: str) -> bool:
    image = bag.read_first_message(image_topic)
    return image is not None and has_depth_encoding(image)


def _resolve_topic(bag: Bag, name: str, expected_types: tuple[str, ...], description: str) -> str:
    topic = next((topic for topic in bag.topics if topic.strip("/") == name.strip("/")), None)
    if topic is None:
        raise InputError(f"{bag.path} has no messages on {name}; {format_topic_list(bag.topics, [])}")
    if bag.topics[topic] not in expected_types:
        raise InputError(f"{topic} is a {bag.topics[topic]}, not {description}")
    return topic
