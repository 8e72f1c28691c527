import csv
import os
import signal
import subprocess
import sys
import time
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from bag_files import FRAME_ID, START_NS, STEP_NS, build_header_at, build_tf_message, stream, transform, write_bag
from depth_forms import FORMS, IMAGE, POINTS, encode_png
from PIL import Image
from rosbags.highlevel import AnyReader

import pose_hybrid_ros
from pose_hybrid_ros import JOINTS, PoseEstimator
from pose_hybrid_ros.camera.cloud.projector import X_FORWARD
from pose_hybrid_ros.cli import process_job
from pose_hybrid_ros.cli.main import main
from pose_hybrid_ros.fusion.rig import Rig, RigCamera, format_rig
from pose_hybrid_ros.io.bags import Bag
from pose_hybrid_ros.io.clips import Clip, write_clip
from pose_hybrid_ros.io.output_kinds import RESULT_CSV, RESULT_MCAP
from pose_hybrid_ros.messages.classes import get_bag_class
from pose_hybrid_ros.messages.encode import build_cloud_message, unproject_depth
from pose_hybrid_ros.messages.joint_cloud import people_from_cloud
from pose_hybrid_ros.messages.outputs import OUTPUT_TYPES, PEOPLE_OUTPUTS

PACKAGE = Path(pose_hybrid_ros.__file__).parent
DEMO = Clip(PACKAGE / "data/demo.npz")
DEPTHS, K = list(islice(DEMO.depths(), 10)), DEMO.K


@cache
def compute_expected_joints():
    """(P, 17, 3) for each frame, from the Python call."""
    estimator = PoseEstimator()
    people = [estimator(depth, K, stamp=(START_NS + i * STEP_NS) / 1e9) for i, depth in enumerate(DEPTHS)]
    assert len(people[-1]) == 2
    return [np.reshape([person.joints for person in frame], (-1, len(JOINTS), 3)) for frame in people]


def run_process(source, output, *options):
    assert main(["process", str(source), "-o", str(output), *map(str, options)]) == 0
    return output


def read_joints(path):
    frames = {}
    with path.open(newline="") as file:
        for row in csv.DictReader(file):
            frames.setdefault(row["stamp"], []).extend([float(row[axis]) for axis in "xyz"] if row["person"] else [])
    return [np.reshape(values, (-1, len(JOINTS), 3)) for values in frames.values()]


def compute_mean_error(actual, axes=None):
    """Over the second half of the frames, by which time everybody must have been found."""
    assert len(actual) == len(DEPTHS) and [len(people) for people in actual[5:]] == [2] * 5
    actual, expected = np.concatenate(actual[5:]), np.concatenate(compute_expected_joints()[5:])
    return np.linalg.norm((actual if axes is None else actual @ axes) - expected, axis=2).mean()


@pytest.mark.parametrize("form", FORMS)
def test_every_form_in_a_real_bag_gives_the_joints_of_the_clean_image(tmp_path, form):
    actual = read_joints(run_process(write_bag(tmp_path / "bag", stream(DEPTHS, K, form)), tmp_path / "a.csv"))
    assert compute_mean_error(actual, X_FORWARD if "x-forward" in form else None) < (
        0.04 if "distorted" in form else 0.02
    )


@pytest.mark.parametrize("kind", ["mcap", "sqlite3", "ros1", "clip", "png"])
def test_every_kind_of_recording_gives_the_joints_of_the_python_call(tmp_path, kind):
    source, options = tmp_path / {"ros1": "a.bag", "clip": "a.npz"}.get(kind, "a"), []
    if kind == "clip":
        write_clip(source, DEPTHS, K, np.arange(10) / 30)
    elif kind == "png":
        source.mkdir()
        for index, depth in enumerate(DEPTHS):
            (source / f"{index}.png").write_bytes(encode_png(depth))
        options = ["--intrinsics", K[0, 0], K[1, 1], K[0, 2], K[1, 2]]
    else:
        write_bag(source, stream(DEPTHS, K), kind)
    assert compute_mean_error(read_joints(run_process(source, tmp_path / "a.csv", *options))) < 0.001


def test_each_run_writes_the_same_files_in_every_format(tmp_path):
    bag = write_bag(tmp_path / "bag", stream(DEPTHS, K))
    for run in "ab":
        run_process(bag, tmp_path / f"{run}.csv", "-o", tmp_path / f"{run}.mcap", "-o", tmp_path / f"{run}.gif")
    for suffix in ("csv", "mcap", "gif"):
        assert (tmp_path / f"a.{suffix}").read_bytes() == (tmp_path / f"b.{suffix}").read_bytes()
    with Bag(tmp_path / "a.mcap") as output, Image.open(tmp_path / "a.gif") as gif:
        clouds = [people_from_cloud(cloud) for _, cloud, _ in output.messages(["/pose_hybrid/joint_cloud"])]
        assert gif.n_frames == len(DEPTHS)
    assert compute_mean_error([[person.joints for person in people] for people in clouds]) < 1e-6


def test_joints_are_written_in_the_output_frame(tmp_path):
    mount = build_tf_message(transform("base", FRAME_ID, 0, (0, 0, 1), (-0.5, 0.5, -0.5, 0.5)))
    bag = write_bag(tmp_path / "bag", [("/tf_static", mount), *stream(DEPTHS, K)])
    output = run_process(bag, tmp_path / "a.csv", "--output-frame", "base")
    assert compute_mean_error([people - [0, 0, 1] for people in read_joints(output)], X_FORWARD) < 0.001
    assert output.read_text().splitlines()[-1].split(",")[1] == "base"


def test_the_world_frame_and_the_options_reach_the_estimator(tmp_path):
    mount = build_tf_message(transform("map", FRAME_ID, 0, (100, 0, 1), (-0.5, 0.5, -0.5, 0.5)))
    bag = write_bag(tmp_path / "bag", [("/tf_static", mount), *stream(DEPTHS, K)])
    around_the_camera = ["--exclude", 90, -9, -9, 110, 9, 9]
    assert len(read_joints(run_process(bag, tmp_path / "a.csv", *around_the_camera, "--max-people", 1))[-1]) == 1
    assert not len(read_joints(run_process(bag, tmp_path / "a.csv", *around_the_camera, "--world-frame", "map"))[-1])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("nothing.mcap -o a.csv", "nothing.mcap does not exist"),
        (". -o a.csv", "is not a rosbag2"),
        ("a.npz -o a.txt", "must end in .csv, .mcap, .gif"),
        ("a.npz -o a.npz/a.csv", "a.npz"),
        ("a.npz -o a.csv --max-people 0", "max_people must be between"),
        ("a.npz -o a.csv --world-frame map", "--world-frame is for bags"),
        ("a.npz -o a.csv --intrinsics 1 2 3", "four numbers"),
        ("bag -o bag/bag.mcap", "would replace the input"),
        ("bag -o bag/bag.mcap --force", "would replace the input"),
        ("bag/metadata.yaml -o bag/bag.mcap --force", "would replace the input"),
        ("a.npz -o bag/bag.mcap", "is not an MCAP result"),
        ("a.npz -o a.csv -o ./a.csv", "two outputs name the same file"),
        ("a.npz bag -o a.csv", "put {name} in every -o"),
        ("bag -o new/a.csv --world-frame map", "TF does not connect"),
        ("bag -o a.csv --topic /a --topic /b", "pose-hybrid calibrate"),
    ],
)
def test_a_failure_is_one_line_that_names_the_cause(tmp_path, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(tmp_path)
    write_clip("a.npz", DEPTHS[:1], K, [0])
    write_bag(tmp_path / "bag", stream(DEPTHS[:1], K))
    assert main(["process", *arguments.split()]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and sorted(os.listdir()) == ["a.npz", "bag"]


def start_python(*arguments, **keywords):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(PACKAGE.parent), os.environ.get("PYTHONPATH", "")])}
    return subprocess.Popen([sys.executable, *map(str, arguments)], env=environment, text=True, **keywords)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP])
def test_an_interrupted_run_leaves_nothing_behind(tmp_path, number):
    np.savez(tmp_path / "a.npz", depth=np.array(DEPTHS * 30), K=K, stamps=np.arange(300) / 30)
    command = ["-m", "pose_hybrid_ros.cli", "process", tmp_path / "a.npz", "-o", tmp_path / "a.gif"]
    with start_python(*command, stderr=subprocess.PIPE) as child:
        while child.poll() is None and not any(file.stat().st_size for file in tmp_path.glob(".partial-*/a.gif")):
            time.sleep(0.002)
        child.send_signal(number)
        assert child.communicate()[1].splitlines()[-1] == "pose-hybrid: interrupted"
    assert child.returncode == 130 and os.listdir(tmp_path) == ["a.npz"]


def test_help_loads_no_heavy_library():
    code = "import sys, pose_hybrid_ros.cli.main as cli; cli.build_parser().format_help(); print(*sys.modules)"
    loaded = start_python("-c", code, stdout=subprocess.PIPE).communicate()[0].split()
    assert "argparse" in loaded and not {"numba", "rosbags", "matplotlib", "torch", "rclpy"} & set(loaded)


OPTICAL_ROTATION = (-0.5, 0.5, -0.5, 0.5)  # of a level camera that looks along x


def test_a_cloud_in_the_robots_frame_needs_tf_and_gives_joints_in_that_frame(tmp_path, capsys):
    offset = np.array([0.1, 0.0, 1.2])
    clouds = [
        (POINTS, build_cloud_message(get_bag_class, build_header_at(index, "base"), points @ X_FORWARD.T + offset))
        for index, points in enumerate(unproject_depth(depth, K) for depth in DEPTHS)
    ]
    assert main(["process", str(write_bag(tmp_path / "bare", clouds[:2])), "-o", str(tmp_path / "a.csv")]) == 1
    assert "--camera-frame" in capsys.readouterr().err
    mount = ("/tf_static", build_tf_message(transform("base", FRAME_ID, 0, offset, OPTICAL_ROTATION)))
    output = run_process(write_bag(tmp_path / "bag", [mount, *clouds]), tmp_path / "a.csv")
    assert compute_mean_error([people - offset for people in read_joints(output)], X_FORWARD) < 0.02
    assert output.read_text().splitlines()[-1].split(",")[1] == "base"


def test_frames_without_a_pose_in_the_output_frame_are_not_written(tmp_path, caplog):
    pose = ("/tf", build_tf_message(transform("base", FRAME_ID, START_NS - 400_000_000)))
    bag = write_bag(tmp_path / "bag", [pose, *stream(DEPTHS, K)])
    rows = run_process(bag, tmp_path / "a.csv", "--output-frame", "base").read_text().splitlines()[1:]
    assert {row.split(",")[1] for row in rows} == {"base"}
    assert "6 frames have no pose in base, and are not written" in caplog.text


def test_a_world_box_is_not_applied_before_the_first_pose(tmp_path):
    pose = build_tf_message(transform("map", FRAME_ID, START_NS + 750_000_000, (100, 0, 1), OPTICAL_ROTATION))
    bag = write_bag(tmp_path / "bag", [("/tf", pose), *stream(DEPTHS, K)])
    output = run_process(bag, tmp_path / "a.csv", "--exclude", 90, -9, -9, 110, 9, 9, "--world-frame", "map")
    assert [len(people) for people in read_joints(output)] == [0, 0]


@pytest.mark.parametrize("process_count", [1, 2])
def test_several_recordings_get_an_output_each_although_one_fails(tmp_path, caplog, process_count):
    write_clip(tmp_path / "a.npz", DEPTHS, K, np.arange(10) / 30)
    (tmp_path / "b.npz").write_text("not a clip")
    write_bag(tmp_path / "c", stream(DEPTHS, K))
    inputs = [str(tmp_path / name) for name in ("a.npz", "b.npz", "c")]
    assert main(["process", *inputs, "-o", str(tmp_path / "out/{name}.csv"), "--jobs", str(process_count)]) == 1
    assert sorted(os.listdir(tmp_path / "out")) == ["a.csv", "c.csv"]
    assert "b.npz is not a usable clip" in caplog.text
    for name in "ac":
        assert compute_mean_error(read_joints(tmp_path / f"out/{name}.csv")) < 0.001


def test_an_option_that_is_repeated_with_another_value_is_refused(capsys):
    with pytest.raises(SystemExit):
        main("process a.npz -o a.csv --max-people 1 --max-people 2".split())
    assert "--max-people: given twice" in capsys.readouterr().err


def test_a_lack_of_memory_is_named_and_leaves_no_output(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(process_job, "open_recording", lambda *_: bytes(2**60))
    assert main(["process", "a.npz", "-o", str(tmp_path / "a.csv")]) == 1
    assert "out of memory" in capsys.readouterr().err and not os.listdir(tmp_path)


@pytest.mark.parametrize("pose_source", ["tf", "calibration"])
def test_several_topics_are_fused_into_one_set_of_people_in_the_world(tmp_path, pose_source):
    """Two cameras with the same view stand 0.1 m apart, so the fused joints lie between those of each."""
    positions = {"left": (0, 0.05, 1), "right": (0, -0.05, 1)}
    mounts = [transform("map", name, 0, position, OPTICAL_ROTATION) for name, position in positions.items()]
    messages = [("/tf_static", build_tf_message(*mounts))]
    for index, depth in enumerate(DEPTHS):
        for name in positions:
            pairs = FORMS["16UC1"](get_bag_class, build_header_at(index, name), depth, K)
            messages += [(f"/{name}{topic}", message) for topic, message in pairs]
    options = ["--topic", f"/left{IMAGE}", "--topic", f"/right{IMAGE}", "--world-frame", "map"]
    if pose_source == "calibration":
        cameras = {
            name: RigCamera(frame_id=name, pose=np.r_[np.c_[X_FORWARD, position], [[0, 0, 0, 1]]])
            for name, position in positions.items()
        }
        (tmp_path / "rig.yaml").write_text(format_rig(Rig(cameras, "map")))
        options = ["--calibration", tmp_path / "rig.yaml"]
    bag = write_bag(tmp_path / "bag", messages)
    output = run_process(bag, tmp_path / "a.csv", "-o", tmp_path / "a.mcap", *options)
    frames = read_joints(output)
    assert len(frames) == len(DEPTHS) and len(frames[-1]) == 2
    errors = np.linalg.norm((frames[-1][:, None] - [0, 0, 1]) @ X_FORWARD - compute_expected_joints()[-1], axis=3)
    assert errors.mean(axis=2).min(axis=0).max() < 0.04
    row = output.read_text().splitlines()[-1].split(",")
    assert (row[1], row[7], row[8]) == ("map", "", "")
    assert RESULT_CSV.matches(output)


def test_every_topic_of_the_node_can_be_written_to_an_mcap(tmp_path):
    mount = build_tf_message(transform("base", FRAME_ID, 0, (0, 0, 1), OPTICAL_ROTATION))
    bag = write_bag(tmp_path / "bag", [("/tf_static", mount), *stream(DEPTHS, K)])
    options = [word for name in OUTPUT_TYPES for word in ("--publish", name)]
    output = run_process(bag, tmp_path / "a.mcap", "--output-frame", "base", *options)
    with AnyReader([output]) as reader:  # It uses the definitions in the file.
        last_messages = {
            connection.topic.removeprefix("/pose_hybrid").strip("/"): reader.deserialize(data, connection.msgtype)
            for connection, _, data in reader.messages()
        }
    assert last_messages.keys() | {"floor_plane"} == OUTPUT_TYPES.keys()
    assert [detection.header.frame_id for detection in last_messages["detections"].detections] == ["base"] * 2
    assert last_messages["mask"].header.frame_id == FRAME_ID
    assert set(np.unique(last_messages["mask"].data)) == {0, 1, 2}
    assert RESULT_MCAP.matches(output)


def test_batched_messages_equal_those_that_are_written_after_each_frame(tmp_path):
    bag = write_bag(tmp_path / "bag", stream(DEPTHS, K))
    options = [word for name in PEOPLE_OUTPUTS for word in ("--publish", name)]
    contents = []
    for name, image_options in (("batched.mcap", []), ("immediate.mcap", ["--overlay"])):
        with Bag(run_process(bag, tmp_path / name, *options, *image_options)) as output:
            topics = output.topics.keys() - {"/pose_hybrid/overlay"}
            contents.append([bytes(record.data) for record in output.read_records(topics)])
    assert contents[0] == contents[1]


@pytest.mark.parametrize(
    ("depth_factor", "K_factor", "hint"), [(1, 1, ""), (10, 1, "--depth-scale 0.0001"), (1, 0.5, "--intrinsics")]
)
def test_an_implausible_input_gets_one_warning_with_its_option(tmp_path, caplog, depth_factor, K_factor, hint):
    depths = [depth * np.uint16(depth_factor) for depth in DEPTHS]
    write_clip(tmp_path / "a.npz", depths, np.diag([K_factor, K_factor, 1]) @ K, np.arange(10) / 30)
    run_process(tmp_path / "a.npz", tmp_path / "a.csv")
    assert caplog.text.count(hint) == 1 if hint else not caplog.text
