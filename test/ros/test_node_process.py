import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from node_fixture import TIMEOUT_S, get_still, load_recording, stack_joints, start_driver
from PIL import Image

from pose_hybrid_ros.ros.testing.harness import find_config_directory, start_node_process

READY = "Ready for depth"
ROOT = Path(__file__).parents[2]
CAPTURE_OPTIONS = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "cwd": ROOT}


@pytest.mark.parametrize("is_cloud", [False, True])
def test_another_process_publishes_the_python_calls_joints_and_stops_on_ctrl_c(tmp_path, is_cloud):
    depth, _, expected = get_still()
    file = tmp_path / "robot.yaml"
    file.write_text("/**:\n  ros__parameters:\n    track: false\n    max_range: 7\n    up: []\n    max_peple: 1\n")
    with start_driver() as fixture:
        with start_node_process(
            "-r", f"__ns:={fixture.driver.get_namespace()}", "--params-file", str(file), **CAPTURE_OPTIONS
        ) as node:
            actual = fixture.get_people(fixture.create_camera(is_cloud), depth)
            assert fixture.set_parameter("max_people", 4).successful
            waiter = {"module": "pose_hybrid_ros.ros.launch.wait_until_ready", "cwd": ROOT}
            if not is_cloud:
                with start_node_process("-r", f"__ns:={fixture.driver.get_namespace()}", **waiter) as process:
                    assert process.wait(TIMEOUT_S) == 0
            node.send_signal(signal.SIGINT)
            log = node.communicate(timeout=TIMEOUT_S)[0]
    assert np.linalg.norm(stack_joints(actual) - stack_joints(expected), axis=2).mean() < (0.02 if is_cloud else 1e-5)
    assert node.returncode == 0 and "Traceback" not in log
    assert "max_peple" in log and "did you mean max_people" in log and READY in log


def test_a_first_start_says_that_it_compiles_and_stops_on_ctrl_c_meanwhile(tmp_path):
    with start_node_process(env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, **CAPTURE_OPTIONS) as node:
        assert "Compiling" in next(line for line in node.stdout if "Compiling" in line or READY in line)
        node.send_signal(signal.SIGINT)
        log = node.communicate(timeout=TIMEOUT_S)[0]
    assert node.returncode == 0 and "Traceback" not in log and READY not in log


def test_a_bad_parameter_ends_the_start_with_its_reason():
    with start_node_process("-p", "exclude:=[0, 1.5]", **CAPTURE_OPTIONS) as node:
        log = node.communicate(timeout=TIMEOUT_S)[0]
    assert node.returncode == 1 and "six numbers" in log and "Traceback" not in log


def test_the_demo_prints_people_and_saves_an_animation(tmp_path):
    command = [sys.executable, "-m", "pose_hybrid_ros.ros.testing.demo", "-o", str(tmp_path / "demo.gif")]
    result = subprocess.run(command, timeout=2 * TIMEOUT_S, **CAPTURE_OPTIONS)
    assert result.returncode == 0, result.stdout
    assert f"answered {len(load_recording()[0])} frames" in result.stdout and "left_hand" in result.stdout
    assert Image.open(tmp_path / "demo.gif").n_frames > 10


def test_the_node_loads_no_library_that_rosdep_does_not_install():
    manifest = (find_config_directory().parent / "package.xml").read_text()
    assert all(f"python3-{key}<" in manifest for key in ("numba", "numpy", "pil", "scipy", "yaml"))
    code = """if True:
        import sys
        absent = "rosbags h5py jinja2 joblib lz4 matplotlib tqdm charset_normalizer hri_msgs vision_msgs"
        sys.modules.update(dict.fromkeys(absent.split()))
        import pose_hybrid_ros.visualization.drawing, pose_hybrid_ros.messages.png, pose_hybrid_ros.messages.rvl
        import pose_hybrid_ros.ros.launch.cameras, pose_hybrid_ros.ros.node
        import pose_hybrid_ros.pose.baselines.poselets, pose_hybrid_ros.pose.baselines.reference
        pose_hybrid_ros.PoseEstimator()
    """
    result = subprocess.run([sys.executable, "-c", code], timeout=TIMEOUT_S, **CAPTURE_OPTIONS)
    assert result.returncode == 0, result.stdout


def test_the_launch_files_modules_load_without_numba():
    """`ros2 launch` runs the system's Python, which does not see a numba in a virtual environment."""
    code = "import sys; sys.modules['numba'] = None; import pose_hybrid_ros.ros.launch.cameras"
    result = subprocess.run([sys.executable, "-c", code], timeout=TIMEOUT_S, **CAPTURE_OPTIONS)
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize("package", ["rosbag2_py", "rosbag2_storage_mcap", "python3-venv", "vision_msgs"])
def test_the_manifest_names_what_a_plain_installation_lacks(package):
    assert f"<exec_depend>{package}<" in (find_config_directory().parent / "package.xml").read_text()
