import threading

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from node_fixture import get_stamp_ns, get_still, start_node
from sensor_msgs.msg import Image

from pose_hybrid_ros import PoseEstimator
from pose_hybrid_ros.ros import warm_up
from pose_hybrid_ros.ros.diagnostics import reporter
from pose_hybrid_ros.ros.diagnostics.frame_statistics import FrameStatistics
from pose_hybrid_ros.ros.diagnostics.missing_input import get_transport_advice
from pose_hybrid_ros.ros.publisher import LATCHED_QOS


@pytest.fixture(autouse=True)
def shorten_timeouts(monkeypatch):
    monkeypatch.setattr(reporter, "FRAME_TIMEOUT_S", 0.6)
    monkeypatch.setattr(reporter, "PROBLEM_LIFETIME_S", 0.6)


def get_values(status):
    return {value.key: value.value for value in status.values}


def test_missing_frames_are_explained_at_each_step_of_connecting_a_camera(capfd):
    depth = get_still()[0]
    with start_node() as fixture:
        get_status = fixture.subscribe_to_status()
        other_publisher = fixture.driver.create_publisher(Image, "other/depth/image_raw", 1)
        fixture.wait_until(
            lambda: "No publisher" in get_status().message and other_publisher.topic_name in get_status().message
        )
        assert get_status().level == DiagnosticStatus.ERROR

        camera = fixture.create_camera()
        fixture.driver.destroy_publisher(camera.publishers[0])
        image = camera.build_messages(depth, 1)[1]
        fixture.send_until(
            lambda _: camera.publishers[1].publish(image), lambda: "No CameraInfo" in get_status().message
        )
        fixture.destroy_camera(camera)

        camera = fixture.create_camera()
        info = camera.build_messages(depth, 1)[0]
        fixture.send_until(
            lambda _: camera.publishers[0].publish(info), lambda: "CameraInfo arrives but" in get_status().message
        )

        fixture.publish_until(
            camera, depth, lambda: get_status().level == DiagnosticStatus.OK and get_values(get_status()).get("frames")
        )
        assert int(get_values(get_status())["people"]) == len(get_still()[2])
        assert float(get_values(get_status())["rate (Hz)"]) > 0
    log = "".join(capfd.readouterr())
    assert all(cause in log for cause in ("No publisher", "No CameraInfo", "lost in transport"))


def test_frames_that_are_missing_beside_their_camera_info_are_reported():
    with start_node() as fixture:
        get_status, camera = fixture.subscribe_to_status(), fixture.create_camera()

        def send(stamp):
            for offset_ns in (-3, -2, -1):
                camera.publishers[0].publish(camera.build_messages(get_still()[0], stamp + offset_ns)[0])
            camera.publish_depth(get_still()[0], stamp)

        fixture.send_until(send, lambda: "of the frames" in get_status().message)
        assert get_status().level == DiagnosticStatus.WARN
        assert int(get_values(get_status())["dropped frames"]) > 0


def test_each_kind_of_bad_message_is_logged_once_and_the_node_continues(capfd):
    depth = get_still()[0]
    faults = {"colour": {"encoding": "rgb8"}, "step": {"step": 2}, "1000": {"height": 1000}}
    with start_node() as fixture:
        get_status, camera = fixture.subscribe_to_status(), fixture.create_camera()
        fixture.get_people(camera, depth)
        for cause, fault in faults.items():
            messages = camera.build_messages(depth, 1)
            for name, value in fault.items():
                setattr(messages[1], name, value)
            fixture.send_until(
                lambda _, damaged_messages=messages: camera.publish_messages(damaged_messages),
                lambda cause=cause: cause in get_status().message,
            )
        assert fixture.get_people(camera, depth)
        unusable = int(get_values(get_status())["unusable messages"])
    log = "".join(capfd.readouterr())
    assert all(cause in log for cause in faults)
    assert log.count("Cannot use") < unusable


def test_gaps_in_the_stamps_count_as_drops_but_jitter_and_pauses_do_not():
    def count_dropped(milliseconds):
        statistics = FrameStatistics()
        for stamp in milliseconds:
            statistics.add_frame(stamp * 10**6, 0, 0.001)
        return statistics.finish_interval(0, is_image_input=False).dropped_count

    assert count_dropped([0, 33, 66, 165, 198, 231]) == 2
    assert count_dropped([0, 30, 68, 99, 135, 165]) == 0
    assert count_dropped([0, 33, 66, 9000, 9033, 0, 33]) == 0


@pytest.mark.parametrize("values_per_mm, dtype", [(1, np.float32), (4, np.uint16)])
def test_depth_in_the_wrong_unit_is_a_warning_until_depth_scale_is_set(values_per_mm, dtype):
    depth, _, expected = get_still()
    depth = (depth.astype(float) * values_per_mm).astype(dtype)
    with start_node(track=True) as fixture:
        get_status, camera = fixture.subscribe_to_status(), fixture.create_camera()
        fixture.publish_until(camera, depth, lambda: "depth_scale" in get_status().message)
        assert get_status().level == DiagnosticStatus.WARN
        assert fixture.set_parameter("depth_scale", 0.001 / values_per_mm).successful
        fixture.publish_until(camera, depth, lambda: get_status().level == DiagnosticStatus.OK)
        assert fixture.track_people(camera, depth, len(expected))


def test_intrinsics_of_another_resolution_are_a_warning():
    depth, K, _ = get_still()
    with start_node(track=True) as fixture:
        get_status, camera = fixture.subscribe_to_status(), fixture.create_camera()
        camera.K = np.diag([4.0, 4.0, 1.0]) @ K
        fixture.publish_until(camera, depth, lambda: "depth/camera_info is" in get_status().message)
        assert get_status().level == DiagnosticStatus.WARN


def test_two_camera_infos_for_each_frame_are_not_lost_frames():
    depth = get_still()[0]
    with start_node(track=True) as fixture:
        get_status, camera = fixture.subscribe_to_status(), fixture.create_camera()
        fixture.get_people(camera, depth)
        fixture.wait_until(
            lambda: get_values(get_status()).get("rate (Hz)") == "0.0" and get_values(get_status())["frames"] != "0"
        )
        before = get_values(get_status())
        for stamp_ns in range(10**12, 10**12 + 20 * 33_000_000, 33_000_000):
            camera.publishers[0].publish(camera.build_messages(depth, stamp_ns)[0])
            camera.publish_depth(depth, stamp_ns)
            fixture.wait_until(lambda stamp_ns=stamp_ns: get_stamp_ns(fixture.clouds[-1]) == stamp_ns)
        fixture.wait_until(lambda: int(get_values(get_status())["frames"]) >= int(before["frames"]) + 20)
        assert get_values(get_status())["dropped frames"] == before["dropped frames"]


def test_a_replay_that_has_not_started_logs_no_warning(capfd):
    with start_node(track=True, use_sim_time=True) as fixture:
        statuses = fixture.subscribe("diagnostic_msgs/msg/DiagnosticArray", "/diagnostics")
        fixture.wait_until(lambda: len(statuses) > 5)
        assert "Simulated time" in statuses[-1].status[0].message
    assert "WARN" not in "".join(capfd.readouterr())


def test_the_node_is_ready_only_after_a_warm_up_that_succeeds(monkeypatch, capfd):
    can_finish = threading.Event()
    errors = [MemoryError("no memory for the compiler")]

    def warm_up_after_one_failure(_):
        can_finish.wait()
        if errors:
            raise errors[0]

    monkeypatch.setattr(PoseEstimator, "warm_up", warm_up_after_one_failure)
    monkeypatch.setattr(warm_up, "RETRY_INTERVAL_S", 0.1)
    with start_node(track=True, wait_until_ready=False) as fixture:
        arrays = fixture.subscribe("diagnostic_msgs/msg/DiagnosticArray", "/diagnostics")
        get_status = fixture.subscribe_to_status()
        readiness = fixture.subscribe("std_msgs/msg/Bool", "pose_hybrid/ready", LATCHED_QOS)
        fixture.wait_until(lambda: len(arrays) > 4)
        assert "Compiling" in get_status().message
        can_finish.set()
        fixture.wait_until(lambda: "no memory for the compiler" in get_status().message)
        assert get_status().level == DiagnosticStatus.ERROR
        assert [message.data for message in readiness] == [False]
        assert "is the driver running" not in "".join(capfd.readouterr())
        errors.clear()
        fixture.wait_until(lambda: readiness[-1].data)


@pytest.mark.parametrize(
    "middleware, expected",
    [("rmw_fastrtps_cpp", "fastdds.xml"), ("rmw_cyclonedds_cpp", "net.core.rmem_max"), ("rmw_zenoh_cpp", "buffers")],
)
def test_the_transport_advice_is_for_the_middleware_in_use(middleware, expected):
    assert expected in get_transport_advice(middleware)
