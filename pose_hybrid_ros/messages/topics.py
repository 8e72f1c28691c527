"""Which of a bag's topics hold depth and its calibration. Topics are given as a mapping from name to type."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from os.path import commonprefix

from ..core.errors import InputError
from .errors import AmbiguousTopicError, MissingCameraInfoError

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED = "sensor_msgs/msg/CompressedImage"
CLOUD = "sensor_msgs/msg/PointCloud2"
INFO = "sensor_msgs/msg/CameraInfo"

_TRANSPORTS = ("compressedDepth", "zstd", "compressed")  # in order of preference
_TRANSPORT_SUFFIX = re.compile(f"/({'|'.join(_TRANSPORTS)})$")
_DEPTH_NAME = re.compile("depth|stereo/image_raw|points|cloud", re.IGNORECASE)
_REGISTERED_NAME = re.compile("aligned|_to_|registered")  # depth resampled into the colour camera's view
_COLOUR_NAME = re.compile("colou?r|rgb", re.IGNORECASE)
_OTHER_STREAM_NAME = re.compile("colou?r|rgb|left|right|infra", re.IGNORECASE)
_LIDAR_NAME = re.compile("lidar|laser|scan|velodyne|ouster|livox|map", re.IGNORECASE)
_NON_DEPTH_NAME = re.compile(
    r"(^|[/_])(ir\d?|infra\w*|confidence|disparity|amplitude|intensity)([/_]|$)", re.IGNORECASE
)
_OWN_OUTPUT_NAME = re.compile(r"/(joint_cloud|overlay|people_points|mask|depth_without_people/.*)$")

TopicTest = Callable[[str], object]


def strip_transport(topic: str) -> str:
    """Return the base topic of an image_transport topic such as ``image_raw/compressedDepth``."""
    return _TRANSPORT_SUFFIX.sub("", topic)


def check_depth_topic_name(topic: str) -> None:
    """Refuse infrared, confidence and disparity. They have depth's encodings, so only their names identify them."""
    if stream_kind := find_non_depth_kind(topic):
        raise InputError(f"{topic} is {stream_kind} by its name, not depth: use the camera's depth topic")


def find_non_depth_kind(name: str) -> str:
    """Return what the last two parts of an image's name say that it is, such as "infrared", or "" for depth."""
    parts = strip_transport(name).split("/")[-2:]
    match = None if "depth" in parts[-1].lower() else _NON_DEPTH_NAME.search("/".join(parts))
    if match is None:
        return ""
    word = match[2].lower()
    return "infrared" if word.startswith(("ir", "infra")) else word


def find_depth_topic(topics: Mapping[str, str], holds_depth: TopicTest | None = None) -> str:
    """Return the depth topic of the only camera. The parameters are those of ``find_depth_topics``."""
    candidates = find_depth_topics(topics, holds_depth)
    if len(candidates) > 1:
        raise AmbiguousTopicError(f"several topics hold depth: choose one of {', '.join(candidates)}", candidates)
    return candidates[0]


def find_depth_topics(topics: Mapping[str, str], holds_depth: TopicTest | None = None) -> list[str]:
    """Return one depth topic for each camera: images before clouds, and raw images before registered ones.

    ``holds_depth`` tests an image topic by its messages. Without it, the name decides.
    """
    sensor_topics = [name for name, kind in sorted(topics.items()) if kind in (IMAGE, COMPRESSED, CLOUD)]
    holds_depth = holds_depth or _DEPTH_NAME.search
    candidates = [
        name
        for name in sensor_topics
        if not _OWN_OUTPUT_NAME.search(name)
        and (topics[name] == CLOUD or (not find_non_depth_kind(name) and holds_depth(name)))
    ]
    if not candidates:
        raise InputError(f"no topic holds depth; {format_topic_list(topics, sensor_topics)}")
    candidates = _prefer(candidates, lambda name: topics[name] != CLOUD or not _LIDAR_NAME.search(name))
    candidates = _prefer(candidates, lambda name: topics[name] == CLOUD or _list_info_topics(topics, name))
    candidates = _prefer(candidates, lambda name: topics[name] != CLOUD)
    candidates = _prefer(candidates, _DEPTH_NAME.search)
    streams = []
    for camera_topics in _group_by(candidates, _get_camera_prefix):
        unregistered = _prefer(camera_topics, lambda name: not _REGISTERED_NAME.search(name))
        streams += _group_by(unregistered, lambda name: name if topics[name] == CLOUD else _get_namespace(name))
    return [min(stream_topics, key=_rank_image_topic) for stream_topics in streams]


def find_info_topic(topics: Mapping[str, str], image_topic: str) -> str:
    """Return the image's CameraInfo topic: its sibling, as ROS has it, or else one that the names relate to it."""
    related = _list_info_topics(topics, image_topic)
    if len(related) != 1:
        candidates = [name for name, kind in sorted(topics.items()) if kind == INFO]
        choice = f": choose one of {', '.join(candidates)}" if candidates else ""
        raise MissingCameraInfoError(f"no CameraInfo belongs to {image_topic}{choice}", candidates)
    return related[0]


def format_topic_list(topics: Mapping[str, str], names: list[str]) -> str:
    """Return a clause that lists ``names`` or, where there are none, every topic."""
    if names:
        return f"the images and clouds are {', '.join(names)}"
    return f"the topics are {', '.join(sorted(topics))}" if topics else "there are no messages"


def _prefer(names: list[str], test: TopicTest) -> list[str]:
    return list(filter(test, names)) or names


def _group_by(names: list[str], get_key: Callable[[str], str]) -> list[list[str]]:
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(get_key(name), []).append(name)
    return list(groups.values())


def _rank_image_topic(topic: str) -> tuple[int, bool]:
    """Return a sort key: uncompressed first, and then image_raw before the copies that image_proc makes of it."""
    transport = _TRANSPORT_SUFFIX.search(topic)
    transport_rank = _TRANSPORTS.index(transport[1]) if transport else -1
    return transport_rank, not strip_transport(topic).endswith("/image_raw")


def _get_namespace(topic: str) -> str:
    return strip_transport(topic).rpartition("/")[0]


def _get_camera_prefix(topic: str) -> str:
    """Return the name up to the part that identifies the depth stream."""
    return re.split("/[^/]*depth", strip_transport(topic), maxsplit=1, flags=re.IGNORECASE)[0]


def _list_info_topics(topics: Mapping[str, str], image_topic: str) -> list[str]:
    """Return the CameraInfo topics that may belong to the image. Another stream's would give wrong joints silently."""
    namespace = _get_namespace(image_topic)
    if topics.get(f"{namespace}/camera_info") == INFO:
        return [f"{namespace}/camera_info"]
    info_topics = [name for name, kind in topics.items() if kind == INFO]

    def is_of_same_stream(name: str) -> bool:
        """As in librealsense's Depth_0/image/data and Depth_0/info/camera_info."""
        shared_parts = commonprefix([namespace.split("/"), name.split("/")])
        return _get_namespace(name) == namespace or "depth" in "".join(shared_parts[-1:]).lower()

    if related := list(filter(is_of_same_stream, info_topics)):
        return related
    if len(info_topics) == 1 and not _OTHER_STREAM_NAME.search(info_topics[0]):
        return info_topics
    if _REGISTERED_NAME.search(image_topic) and "infra" not in image_topic:
        prefix = f"{_get_camera_prefix(image_topic)}/"
        return [name for name in info_topics if name.startswith(prefix) and _COLOUR_NAME.search(name[len(prefix) :])]
    return []
