"""Real nodes on separate simulated computers. It needs root and iproute2, so pytest only runs it by name.

Each camera has a network namespace with a player and a `pose_node`. A third has the bridge, `fusion_node` and a
recorder. The host's own network is not touched. Run as a script, this file is the player or the recorder.
"""

import itertools
import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np

from pose_hybrid_ros import people_from_cloud
from pose_hybrid_ros.camera.cloud.projector import X_FORWARD
from pose_hybrid_ros.fusion.rig import Rig, RigCamera, format_rig
from pose_hybrid_ros.io.clips import Clip
from pose_hybrid_ros.messages.classes import get_ros_class
from pose_hybrid_ros.ros.testing.demo import RECORDING_PATH
from pose_hybrid_ros.ros.testing.harness import CameraPublisher, create_client_node

CAMERAS = ("left", "right")
FRAME_RATE_HZ = 15
OUTAGE_S = 5
TIMEOUT_S = 180  # long enough for compiling on a busy machine
PERSON_COUNT = 2


def play_recording(name):
    """Publish the demo clip forwards and backwards. The frame follows from the clock, so all players agree."""
    clip = Clip(RECORDING_PATH)
    depths = list(clip.depths())
    depths += depths[-2:0:-1]
    with create_client_node(f"/{name}") as node:
        camera = CameraPublisher(node, clip.K)
        while True:
            time.sleep(1 / FRAME_RATE_HZ - time.time() % (1 / FRAME_RATE_HZ))
            stamp_ns = time.time_ns()
            camera.publish_depth(depths[round(stamp_ns / 1e9 * FRAME_RATE_HZ) % len(depths)], stamp_ns)


def record_outputs():
    """Print one JSON line for each result and each status of the fusion."""

    def print_ids(cloud):
        print(json.dumps({"ids": [person.id for person in people_from_cloud(cloud)]}), flush=True)

    def print_status(array):
        for status in array.status:
            if status.name.startswith("pose_fusion"):
                print(json.dumps({"status": status.message}), flush=True)

    with create_client_node() as node:
        node.create_subscription(
            get_ros_class("sensor_msgs/msg/PointCloud2"), "/pose_fusion/joint_cloud", print_ids, 99
        )
        node.create_subscription(get_ros_class("diagnostic_msgs/msg/DiagnosticArray"), "/diagnostics", print_status, 99)
        node.executor.spin()


class Network:
    """A namespace "hub" with a bridge, and one namespace on it for each camera."""

    def __init__(self, stack):
        self._stack = stack
        for host in ("hub", *CAMERAS):
            subprocess.run(["ip", "netns", "add", self._get_name(host)], check=True)
            stack.callback(subprocess.run, ["ip", "netns", "delete", self._get_name(host)], check=True)
            self.run_ip(host, "link set lo up")
        self.run_ip("hub", "link add eth0 type bridge mcast_snooping 0")
        for host in CAMERAS:
            self.run_ip("hub", f"link add {host} type veth peer name eth0 netns {self._get_name(host)}")
            self.run_ip("hub", f"link set {host} master eth0 up")
        for index, host in enumerate(("hub", *CAMERAS)):
            self.run_ip(host, f"address add 192.0.2.{index + 1}/24 dev eth0")
            self.run_ip(host, "link set eth0 up")
            self.run_ip(host, "route add 224.0.0.0/4 dev eth0")

    def run_ip(self, host, command):
        subprocess.run(["ip", "-netns", self._get_name(host), *command.split()], check=True)

    def start_python(self, host, *arguments, **options):
        # Shared memory would bypass the link. The subnet exists only inside the namespaces.
        environment = os.environ | {"FASTDDS_BUILTIN_TRANSPORTS": "UDPv4", "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"}
        environment.pop("ROS_LOCALHOST_ONLY", None)
        command = ["ip", "netns", "exec", self._get_name(host), sys.executable, *arguments]
        process = self._stack.enter_context(subprocess.Popen(command, env=environment, **options))
        self._stack.callback(process.kill)
        return process

    @staticmethod
    def _get_name(host):
        return f"pose_hybrid_{os.getpid()}_{host}"


def test_cutting_a_link_and_killing_a_node_change_no_id(tmp_path):
    pose = np.block([[X_FORWARD, np.c_[[0, 0, 1.3]]], [0, 0, 0, 1]])
    (tmp_path / "rig.yaml").write_text(format_rig(Rig({name: RigCamera(pose=pose) for name in CAMERAS})))
    log_path = tmp_path / "outputs.jsonl"

    def read_log(key):
        records = map(json.loads, log_path.read_text().split("\n")[:-1])
        return [record[key] for record in records if key in record]

    def wait_for_status(text):
        deadline = time.monotonic() + TIMEOUT_S
        first_index = len(read_log("status"))
        while not any(text in status for status in read_log("status")[first_index:]):
            assert time.monotonic() < deadline, read_log("status")[-1:]
            time.sleep(0.2)

    with ExitStack() as stack:
        network = Network(stack)
        network.start_python("hub", __file__, stdout=stack.enter_context(log_path.open("w")))
        fusion_arguments = ["--ros-args", "-p", f"rig_file:={tmp_path / 'rig.yaml'}"]
        network.start_python("hub", "-m", "pose_hybrid_ros.ros.fusion.main", *fusion_arguments)
        nodes = {}
        for name in CAMERAS:
            network.start_python(name, __file__, name)
            nodes[name] = network.start_python(
                name, "-m", "pose_hybrid_ros.ros.main", "--ros-args", "-r", f"__ns:=/{name}"
            )
        wait_for_status("Fusing 2 cameras")
        time.sleep(2)
        result_counts = [len(read_log("ids"))]

        network.run_ip("hub", "link set left down")
        end_time = time.monotonic() + OUTAGE_S
        wait_for_status("camera left")
        time.sleep(max(end_time - time.monotonic(), 0))
        network.run_ip("hub", "link set left up")
        result_counts.append(len(read_log("ids")))
        wait_for_status("Fusing 2 cameras")

        nodes["right"].kill()
        result_counts.append(len(read_log("ids")))
        wait_for_status("camera right")
        time.sleep(2)
        results = read_log("ids")

    assert all(later > earlier for earlier, later in itertools.pairwise([*result_counts, len(results)]))
    expected_ids = results[result_counts[0]]
    assert len(expected_ids) == PERSON_COUNT
    assert {tuple(ids) for ids in results[result_counts[0] :]} == {tuple(expected_ids)}


if __name__ == "__main__":
    if sys.argv[1:]:
        play_recording(sys.argv[1])
    else:
        record_outputs()
