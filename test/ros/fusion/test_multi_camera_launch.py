import pytest

from pose_hybrid_ros import InputError
from pose_hybrid_ros.fusion.rig import Rig, RigCamera
from pose_hybrid_ros.ros.fusion.launch_plan import plan_camera_launches

RIG = Rig(
    {
        "left": RigCamera(arguments={"camera": "realsense", "serial_no": "_123"}),
        "right": RigCamera(depth_topic="/kinect/depth"),
        "top": RigCamera(host="shelf", arguments={"camera": "oak"}),
    }
)


def test_each_local_camera_starts_in_its_namespace_with_or_without_a_driver():
    left, right = plan_camera_launches(RIG, "", "false")
    shared = {"rviz": "false", "use_sim_time": "false"}
    assert left == ("camera.launch.py", shared | {"namespace": "left", "camera": "realsense", "serial_no": "_123"})
    assert right == ("pose.launch.py", shared | {"namespace": "right", "depth_topic": "/kinect/depth"})


def test_another_host_starts_only_its_own_cameras():
    assert [launch.arguments["namespace"] for launch in plan_camera_launches(RIG, "shelf", "false")] == ["top"]


def test_an_unknown_host_is_refused():
    with pytest.raises(InputError, match="the hosts are shelf"):
        plan_camera_launches(RIG, "shelve", "false")


def test_an_argument_that_changes_the_cameras_frame_is_refused():
    with pytest.raises(InputError, match="output_frame"):
        plan_camera_launches(Rig({"left": RigCamera(arguments={"output_frame": "map"})}), "", "false")
