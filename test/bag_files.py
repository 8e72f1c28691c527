"""Real bags for tests, written by rosbags."""

from depth_forms import FORMS
from rosbags import rosbag1, rosbag2

from pose_hybrid_ros.messages.classes import get_bag_class, get_bag_types, get_ros1_types
from pose_hybrid_ros.messages.encode import build_header

START_NS, STEP_NS = 1_700_000_000_123_456_789, 33_333_333
FRAME_ID = "camera_depth_optical_frame"


def build_header_at(index, frame_id=FRAME_ID):
    return build_header(get_bag_class, START_NS + index * STEP_NS, frame_id)


def stream(depths, K, form="16UC1"):
    """(topic, message) for each frame in one of FORMS."""
    return [
        pair
        for index, depth in enumerate(depths)
        for pair in FORMS[form](get_bag_class, build_header_at(index), depth, K)
    ]


def transform(parent, child, stamp_ns, translation=(0.0, 0.0, 0.0), rotation=(0.0, 0.0, 0.0, 1.0)):
    return get_bag_class("geometry_msgs/msg/TransformStamped")(
        header=build_header(get_bag_class, stamp_ns, parent),
        child_frame_id=child,
        transform=get_bag_class("geometry_msgs/msg/Transform")(
            translation=get_bag_class("geometry_msgs/msg/Vector3")(**dict(zip("xyz", translation))),
            rotation=get_bag_class("geometry_msgs/msg/Quaternion")(**dict(zip("xyzw", rotation))),
        ),
    )


def build_tf_message(*transforms):
    return get_bag_class("tf2_msgs/msg/TFMessage")(transforms=list(transforms))


def write_bag(path, messages, storage="mcap", compression=None):
    """Write a rosbag2 directory or, for the storage "ros1", a file. Messages are recorded a millisecond apart."""
    types = get_bag_types()
    if storage == "ros1":
        writer, types = rosbag1.Writer(path), get_ros1_types()
        if compression:
            writer.set_compression(writer.CompressionFormat[compression])
    else:
        writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage.upper()])
        if compression:
            writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for index, (topic, message) in enumerate(messages):
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=types)
            data = get_bag_types().serialize_cdr(message, kind)
            data = get_bag_types().cdr_to_ros1(data, kind) if storage == "ros1" else data
            writer.write(connections[topic], START_NS + index * 1_000_000, data)
    return path
