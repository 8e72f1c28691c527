"""The real fusion node on real DDS, fed with simulated joint clouds and spun by the test."""

import itertools
import os
from contextlib import contextmanager

import numpy as np
import pytest
from simulated_cameras import compute_pose_error, get_floor_plane, make_camera_pose, make_walker, observe_walkers

from pose_hybrid_ros import InputError, people_from_cloud
from pose_hybrid_ros.fusion.rig import Rig, RigCamera, format_rig, read_rig
from pose_hybrid_ros.messages.decode import to_nanoseconds
from pose_hybrid_ros.messages.outputs import OutputSerializer
from pose_hybrid_ros.messages.result import FrameResult
from pose_hybrid_ros.ros.testing.harness import create_client_node, spin_until

pytest.importorskip("rclpy")
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.parameter import Parameter
from sensor_msgs.msg import PointCloud2
from std_srvs.srv import Trigger
from visualization_msgs.msg import Marker, MarkerArray

from pose_hybrid_ros.ros.fusion import camera_input, live_calibration
from pose_hybrid_ros.ros.fusion import node as node_module
from pose_hybrid_ros.ros.tf import StaticBroadcaster

TIMEOUT_S = 60  # reached only by a failure, and long enough for compiling on a busy machine
POSES = {"left": make_camera_pose(180), "right": make_camera_pose(80)}
CALIBRATED_RIG = Rig({name: RigCamera(frame_id=name, pose=pose) for name, pose in POSES.items()}, "room")
_namespaces = (f"/fusion{os.getpid()}_{index}" for index in itertools.count())


class Cameras:
    """Publishes the joint clouds of two cameras, and collects the fusion node's outputs."""

    def __init__(self, driver, node):
        self.driver = driver
        self.node = node
        self.time_s = 100.0
        self.publishers = {
            name: driver.create_publisher(PointCloud2, f"{name}/pose_hybrid/joint_cloud", 10) for name in POSES
        }
        self.clouds = self.subscribe(PointCloud2, "pose_fusion/joint_cloud")
        self._diagnostics = self.subscribe(DiagnosticArray, "/diagnostics")

    def subscribe(self, message_type, topic):
        messages = []
        self.driver.create_subscription(message_type, topic, lambda message: messages.append(message), 100)
        return messages

    def wait_until(self, condition):
        assert spin_until(self.driver, condition, TIMEOUT_S)

    def get_status(self):
        prefix = self.driver.get_namespace()[1:] + "/"
        statuses = [status for array in self._diagnostics for status in array.status if status.name.startswith(prefix)]
        return statuses[-1] if statuses else DiagnosticStatus(level=DiagnosticStatus.STALE)

    def stream_until(self, condition, poses=POSES, clock_offsets=None):
        """Publish at 10 Hz of simulated time, as fast as the node takes the messages."""
        for _ in range(TIMEOUT_S * 100):
            self.time_s += 0.1
            for name, pose in poses.items():
                people = observe_walkers(self.time_s, pose, floor_plane=get_floor_plane(pose))
                stamp_ns = round(1e9 * (self.time_s + (clock_offsets or {}).get(name, 0)))
                self.publishers[name].publish(
                    OutputSerializer().serialize("joint_cloud", FrameResult(stamp_ns, name, people))
                )
            for _ in range(8):
                self.driver.executor.spin_once(0.001)
            if condition():
                return
        pytest.fail(f"timed out with the status {self.get_status().message!r}")

    def call_calibrate(self):
        service = self.driver.create_client(Trigger, "pose_fusion/calibrate")
        self.wait_until(service.service_is_ready)
        future = service.call_async(Trigger.Request())
        self.wait_until(future.done)
        return future.result()


@pytest.fixture(autouse=True)
def shorten_periods(monkeypatch):
    monkeypatch.setattr(node_module, "UPDATE_PERIOD_S", 0.05)
    monkeypatch.setattr(node_module, "REPORT_PERIOD_S", 0.1)


@contextmanager
def run_fusion_node(**parameters):
    with create_client_node(next(_namespaces)) as driver:
        overrides = [Parameter(name, value=value) for name, value in parameters.items()]
        node = node_module.FusionNode(
            context=driver.context, namespace=driver.get_namespace(), parameter_overrides=overrides
        )
        driver.executor.add_node(node)
        try:
            yield Cameras(driver, node)
        finally:
            driver.executor.remove_node(node)
            node.destroy_node()


@pytest.fixture
def rig_file(tmp_path):
    (tmp_path / "rig.yaml").write_text(format_rig(CALIBRATED_RIG))
    return str(tmp_path / "rig.yaml")


def compute_joint_error(cloud, world_shift=(0, 0, 0)):
    joints = np.array([person.joints for person in people_from_cloud(cloud)]) - world_shift
    expected, _ = make_walker(to_nanoseconds(cloud.header.stamp) / 1e9)
    return np.linalg.norm(joints - expected, axis=2).mean(axis=1).min()


def test_people_are_fused_in_the_world_and_keep_their_ids_when_a_camera_stops(rig_file, monkeypatch):
    with run_fusion_node(rig_file=rig_file) as cameras:
        markers = cameras.subscribe(MarkerArray, "pose_fusion/markers")
        cameras.stream_until(lambda: cameras.clouds and markers and cameras.get_status().level == DiagnosticStatus.OK)
        assert cameras.clouds[-1].header.frame_id == "room"
        assert compute_joint_error(cameras.clouds[-1]) < 0.02
        ids = [person.id for person in people_from_cloud(cameras.clouds[-1])]
        assert len(ids) == 2

        monkeypatch.setattr(camera_input, "FRAME_TIMEOUT_S", 0.5)
        cameras.stream_until(lambda: "left sends nothing" in cameras.get_status().message, {"right": POSES["right"]})
        assert [person.id for person in people_from_cloud(cameras.clouds[-1])] == ids

        cameras.wait_until(lambda: cameras.get_status().level == DiagnosticStatus.ERROR)
        cameras.wait_until(lambda: all(marker.action != Marker.ADD for marker in markers[-1].markers))


def test_a_moved_camera_and_a_wrong_clock_show_in_the_diagnostics(rig_file):
    with run_fusion_node(rig_file=rig_file) as cameras:
        cameras.stream_until(lambda: cameras.get_status().level == DiagnosticStatus.OK)
        cameras.stream_until(lambda: "clock of camera" in cameras.get_status().message, clock_offsets={"right": -30})
        moved_poses = POSES | {"right": POSES["right"] + np.outer([0.25, 0, 0, 0], [0, 0, 0, 1])}
        cameras.stream_until(lambda: "a camera has moved" in cameras.get_status().message, moved_poses)
        assert cameras.get_status().level == DiagnosticStatus.WARN


def test_the_service_calibrates_saves_and_starts_fusing(tmp_path, monkeypatch):
    (tmp_path / "rig.yaml").write_text("cameras: {left: {host: shelf}, right: }")
    with run_fusion_node(rig_file=str(tmp_path / "rig.yaml")) as cameras:
        assert "camera left" in cameras.call_calibrate().message
        cameras.stream_until(lambda: cameras.get_status().message.count("not calibrated") == 2)
        assert not cameras.clouds

        end_time_s = cameras.time_s + 6  # of simulated time, so that the result does not depend on the load
        remaining_s = property(lambda _: max(end_time_s - cameras.time_s, 0))
        monkeypatch.setattr(live_calibration.LiveCalibration, "remaining_s", remaining_s)
        assert cameras.call_calibrate().success
        assert not cameras.call_calibrate().success
        cameras.stream_until(lambda: len(cameras.clouds) > 3)
        assert compute_joint_error(cameras.clouds[-1], world_shift=(3.5, 0, 0)) < 0.03
    left, right = read_rig(tmp_path / "rig.calibrated.yaml").cameras.values()
    expected = np.linalg.inv(POSES["left"]) @ POSES["right"]
    assert compute_pose_error(np.linalg.inv(left.pose) @ right.pose, expected)[0] < 0.01
    assert left.host == "shelf"


def test_poses_come_from_tf_without_a_rig_file():
    pytest.importorskip("tf2_msgs.msg")
    with run_fusion_node(cameras="left, right", world_frame="map") as cameras:
        broadcaster = StaticBroadcaster(cameras.driver)
        for name, pose in POSES.items():
            broadcaster.send("map", name, pose)
        cameras.stream_until(lambda: cameras.clouds and cameras.get_status().level == DiagnosticStatus.OK)
        assert compute_joint_error(cameras.clouds[-1]) < 0.02


def test_a_cloud_that_holds_no_joints_is_named_and_the_node_continues(rig_file):
    with run_fusion_node(rig_file=rig_file) as cameras:

        def is_reported():
            cameras.publishers["left"].publish(PointCloud2(height=1, width=1, point_step=4, data=bytes(4)))
            return "camera left is ignored" in cameras.get_status().message

        cameras.stream_until(lambda: is_reported() and cameras.clouds, {"right": POSES["right"]})


def test_only_the_output_parameters_can_change(rig_file):
    with run_fusion_node(rig_file=rig_file) as cameras:
        changes = [Parameter("max_rate", value=10.0), Parameter("world_frame", value="map")]
        assert [result.successful for result in cameras.node.set_parameters(changes)] == [True, False]


def test_a_node_without_cameras_is_refused():
    with pytest.raises(InputError, match="rig_file"), run_fusion_node():
        pass
