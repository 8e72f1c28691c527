"""Replays the bundled synthetic recording through the real node over ROS 2, and saves an animation of the results."""

from __future__ import annotations

import argparse
import sys
from collections import Counter
from pathlib import Path

from ...body.person import Person
from ...camera.frame import Frame
from ...core.errors import InputError
from ...core.interrupts import handle_interrupts
from ...core.skeleton import JOINTS
from ...io.clips import Clip
from ...io.stamped_frame import Result, StampedFrame
from ...io.writers import open_writer
from ...messages.classes import get_ros_class
from ...messages.decode import to_nanoseconds
from ...messages.joint_cloud import people_from_cloud
from .harness import FRAME_ID, CameraPublisher, create_client_node, isolate_ros_domain, spin_until, start_node_process

RECORDING_PATH = Path(__file__).parents[2] / "data" / "demo.npz"
START_TIMEOUT_S = 600.0  # for a first compilation on a slow machine
MAX_ATTEMPTS = 30  # of a second each for one frame; the first may go out before the node has found its subscriber


def replay_clip(clip: Clip) -> list[Result]:
    """Return the node's results. Each frame waits for the previous result, so a slow machine gives the same ones."""
    people_by_stamp: dict[int, list[Person]] = {}
    results = []
    with create_client_node() as node, start_node_process() as process:
        camera = CameraPublisher(node, clip.K)
        node.create_subscription(
            get_ros_class("sensor_msgs/msg/PointCloud2"),
            "pose_hybrid/joint_cloud",
            lambda cloud: people_by_stamp.update({to_nanoseconds(cloud.header.stamp): people_from_cloud(cloud)}),
            10,
        )
        spin_until(node, lambda: camera.is_connected() or process.poll() is not None, START_TIMEOUT_S)
        for depth, seconds in zip(clip.depths(), clip.stamps, strict=True):
            stamp = round((1 + seconds) * 1e9)
            for _ in range(MAX_ATTEMPTS):
                camera.publish_depth(depth, stamp)
                spin_until(node, lambda: people_by_stamp or process.poll() is not None, 1.0)
                if stamp in people_by_stamp:
                    break
                people_by_stamp.clear()
            else:
                raise InputError("the node does not answer; its log above says why")
            stamped_frame = StampedFrame(Frame.from_depth(depth, clip.K), stamp, FRAME_ID)
            results.append(Result(stamped_frame, people_by_stamp.pop(stamp), FRAME_ID))
    return results


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/demo", description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=Path("demo.gif"), help="default: %(default)s")
    output = parser.parse_args().output
    isolate_ros_domain()
    try:
        with handle_interrupts(), open_writer(output, inputs=[RECORDING_PATH]) as write:
            results = replay_clip(Clip(RECORDING_PATH))
            for result in results:
                write(result)
    except (InputError, OSError) as error:
        print(f"demo: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    frame_counts = Counter(person.id for result in results for person in result.people)
    print(f"\nThe node answered {len(results)} frames and found {len(frame_counts)} people.")
    for person_id, person in {person.id: person for result in results for person in result.people}.items():
        print(
            f"\nPerson {person_id}, in {frame_counts[person_id]} frames. Last seen at (x, y, z in metres; confidence):"
        )
        for name, (x, y, z), confidence in zip(JOINTS, person.joints, person.confidence, strict=True):
            print(f"  {name:15}{x:6.2f}{y:6.2f}{z:6.2f}{confidence:7.2f}")
    print(f"\nSaved {output}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
