import json
import os

import numpy as np
import pytest
from bag_files import START_NS, build_header_at, stream, write_bag
from depth_forms import build_ripple_scene
from PIL import Image
from PIL.PngImagePlugin import PngInfo
from standing_person import build_standing_person

from pose_hybrid_ros import Frame, InputError
from pose_hybrid_ros.core.archive import write_archive
from pose_hybrid_ros.io import output_kinds
from pose_hybrid_ros.io.atomic import atomic_output, check_output
from pose_hybrid_ros.io.clips import write_clip
from pose_hybrid_ros.io.output_kinds import OutputKind
from pose_hybrid_ros.io.stamped_frame import Result, StampedFrame
from pose_hybrid_ros.io.writers import open_writer
from pose_hybrid_ros.messages.classes import get_bag_class

DEPTH, K = build_ripple_scene()
KINDS = {name: kind for name, kind in vars(output_kinds).items() if isinstance(kind, OutputKind)}


def write_result(path):
    stamped_frame = StampedFrame(Frame.from_depth(DEPTH, K), START_NS)
    with open_writer(path) as write:
        write(Result(stamped_frame, [build_standing_person()], 'a,"b"'))
        write(Result(stamped_frame._replace(stamp_ns=START_NS + 10**8), [], "camera"))


def write_labelled_clip(path):
    write_clip(path, [DEPTH] * 2, K, np.arange(2) / 30, joints=np.zeros((2, 1, 17, 3)), required=np.ones((2, 1), bool))


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    """A directory with the files of ``EXPECTED_KINDS``."""
    root = tmp_path_factory.mktemp("files")
    for suffix in ("csv", "mcap", "gif"):
        write_result(root / f"result.{suffix}")
    rows = (root / "result.csv").read_text()
    (root / "corrected.csv").write_text(rows.replace("3.0000", "3.1", 1))
    (root / "labels.csv").write_text("stamp,person,joint,x,y,z\n1.0,1,head,0,0,2\n")
    write_bag(root / "depth", stream([DEPTH], K))
    joints = get_bag_class("sensor_msgs/msg/MultiDOFJointState")(header=build_header_at(0))
    write_bag(root / "recorded", [("/pose_hybrid/joints", joints)])
    write_archive(root / "model.npz", "hybrid", {})
    write_archive(root / "studio/studio.npz", "studio", {})
    for name in ("studio/clips/000.npz", "studio/clips/walk.npz", "clips/000.npz"):
        write_labelled_clip(root / name)
    (root / "report.json").write_text(json.dumps(dict.fromkeys(["frames", "labelled_frames", "methods", "recordings"])))
    (root / "benchmark.json").write_text(json.dumps({"machine": "CPU; Python 3.12.3, numpy 1.26.4, numba 0.60.0"}))
    (root / "other.json").write_text(json.dumps({"machine": 3}))
    (root / "rig.yaml").write_text(output_kinds.sign_yaml("cameras: {}\n"))
    (root / "edited.yaml").write_text(output_kinds.sign_yaml("cameras: {}\n") + "world_frame: map\n")
    metadata = PngInfo()
    metadata.add_text("Software", output_kinds.SIGNATURE)
    Image.new("RGBA", (4, 4)).save(root / "stages.png", pnginfo=metadata)
    Image.fromarray(DEPTH).save(root / "depth.png")
    Image.new("L", (4, 4)).save(root / "other.gif")
    return root


EXPECTED_KINDS = {
    "result.csv": "RESULT_CSV",
    "result.mcap": "RESULT_MCAP",
    "result.gif": "RESULT_GIF",
    "model.npz": "MODEL",
    "studio/studio.npz": "STUDIO",
    "studio/clips/000.npz": "SYNTHETIC_CLIP",
    "report.json": "EVALUATION_JSON",
    "benchmark.json": "BENCHMARK_JSON",
    "rig.yaml": "CALIBRATION_YAML",
    "stages.png": "STAGE_FIGURE",
    **dict.fromkeys(["corrected.csv", "labels.csv", "depth/depth.mcap", "recorded/recorded.mcap"]),
    **dict.fromkeys(["studio/clips/walk.npz", "clips/000.npz", "other.json", "edited.yaml", "depth.png", "other.gif"]),
}


@pytest.mark.parametrize(("name", "expected_kind"), EXPECTED_KINDS.items())
def test_a_file_is_replaced_without_force_only_by_an_output_of_its_own_kind(directory, name, expected_kind):
    for kind_name, kind in KINDS.items():
        check_output(directory / name, kind=kind, force=True)
        if kind_name == expected_kind:
            check_output(directory / name, kind=kind)
        else:
            with pytest.raises(InputError, match="--force"):
                check_output(directory / name, kind=kind)


def test_an_earlier_result_beside_a_bags_files_is_replaced(tmp_path):
    bag = write_bag(tmp_path / "bag", stream([DEPTH], K))
    write_result(bag / "result.mcap")
    check_output(bag / "result.mcap", [bag], kind=output_kinds.RESULT_MCAP)
    with pytest.raises(InputError, match="would replace the input"):
        check_output(bag / "bag.mcap", [bag], kind=output_kinds.RESULT_MCAP, force=True)


def test_a_read_only_result_needs_force(tmp_path):
    write_result(tmp_path / "a.csv")
    (tmp_path / "a.csv").chmod(0o444)
    with pytest.raises(InputError, match="read-only"):
        write_result(tmp_path / "a.csv")


def test_a_failure_removes_the_directories_that_were_created(tmp_path):
    with pytest.raises(KeyboardInterrupt), atomic_output(tmp_path / "a/b/c.csv", kind=output_kinds.RESULT_CSV):
        raise KeyboardInterrupt
    assert not os.listdir(tmp_path)
