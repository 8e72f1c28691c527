"""Labelled clips, bags and CSVs for the tests of evaluation."""

import json
from importlib.resources import files

import numpy as np

from pose_hybrid_ros import JOINTS
from pose_hybrid_ros.cli.main import main
from pose_hybrid_ros.io.clips import write_clip
from pose_hybrid_ros.io.mcap import McapWriter
from pose_hybrid_ros.messages.classes import get_bag_class
from pose_hybrid_ros.messages.encode import build_header, build_image_message, build_info_message

DEMO = files("pose_hybrid_ros") / "data" / "demo.npz"
K = np.array([[40.0, 0, 16], [0, 40.0, 12], [0, 0, 1]])
CAMERA = "camera_optical_frame"
START_NS = 1_700_000_000_000_000_000
PERIOD_NS = 50_000_000
_X = [0, 0, 0] + [x * side for x in (0.2, 0.25, 0.25, 0.25, 0.1, 0.1, 0.1) for side in (1, -1)]
_Y = [-0.7, -0.5, 0] + [y for y in (-0.45, -0.15, 0.1, 0.18, 0, 0.45, 0.9) for _ in range(2)]
STANDING = np.column_stack([_X, _Y, np.full(17, 3.0)])


def make_walk(frames=6, people=1):
    """Return (frames, people, 17, 3), a metre apart and moving 2 cm a frame."""
    x = 0.02 * np.arange(frames)[:, None] + np.arange(people)
    return STANDING + x[..., None, None] * [1, 0, 0]


def make_stamps_ns(frames):
    return [START_NS + i * PERIOD_NS for i in range(frames)]


def make_wall(frames):
    return np.full((frames, 24, 32), 3000, np.uint16)


def save_clip(path, joints, **arrays):
    frames = len(arrays.get("pixels", joints))
    write_clip(path, make_wall(frames), K, START_NS / 1e9 + np.arange(frames) / 20, joints=joints, **arrays)
    return path


def save_csv(path, joints, ids=None, frame_id="", delay_ns=0):
    """``ids`` is (frames, people)."""
    lines = ["stamp,frame_id,person,joint,x,y,z"]
    for i, (stamp, people) in enumerate(zip(make_stamps_ns(len(joints)), joints)):
        start = "{}.{:09d},{}".format(*divmod(stamp + delay_ns, 10**9), frame_id)
        rows = [
            f"{start},{person + 1 if ids is None else ids[i][person]},{name},{x:.6f},{y:.6f},{z:.6f}"
            for person, positions in enumerate(people)
            for name, (x, y, z) in zip(JOINTS, positions)
            if np.isfinite(x)
        ]
        lines += rows or [start + ",,,,,"]
    path.write_text("\n".join(lines) + "\n")
    return path


def make_transform(position, quaternion=(0.0, 0.0, 0.0, 1.0)):
    return get_bag_class("geometry_msgs/msg/Transform")(
        translation=get_bag_class("geometry_msgs/msg/Vector3")(**dict(zip("xyz", position))),
        rotation=get_bag_class("geometry_msgs/msg/Quaternion")(**dict(zip("xyzw", quaternion))),
    )


def make_joints_message(stamp, people, frame_id=CAMERA):
    named = {
        f"{name}_{person + 1}": make_transform(position)
        for person, positions in enumerate(people)
        for name, position in zip(JOINTS, positions)
        if np.isfinite(position).all()
    }
    return get_bag_class("sensor_msgs/msg/MultiDOFJointState")(
        header=build_header(get_bag_class, stamp, frame_id), joint_names=list(named), transforms=list(named.values())
    )


def make_tf_message(stamp, parent, children):
    """``children`` maps a frame to its Transform."""
    header, stamped = build_header(get_bag_class, stamp, parent), get_bag_class("geometry_msgs/msg/TransformStamped")
    transforms = [stamped(header=header, child_frame_id=child, transform=pose) for child, pose in children.items()]
    return get_bag_class("tf2_msgs/msg/TFMessage")(transforms=transforms)


def save_bag(path, stamps, other_records, depth=None, K=K):
    """Depth images at ``stamps``, and ``other_records`` as (topic, message, time of recording)."""
    records = list(other_records)
    for stamp, image in zip(stamps, make_wall(len(stamps)) if depth is None else depth):
        header = build_header(get_bag_class, stamp, CAMERA)
        records.append(("/depth/camera_info", build_info_message(get_bag_class, header, K, image.shape), stamp))
        records.append(("/depth/image", build_image_message(get_bag_class, header, image), stamp))
    with McapWriter(path) as bag:
        for record in sorted(records, key=lambda record: record[2]):
            bag.write(*record)
    return path


def run_evaluate(directory, *arguments, job_count=1):
    """Return the JSON of a run of the command, which must succeed."""
    output = directory / "figures.json"
    assert main(["evaluate", "--jobs", str(job_count), "--json", str(output), *map(str, arguments)]) == 0
    return json.loads(output.read_text())
