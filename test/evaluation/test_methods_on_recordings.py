"""The shipped models through `evaluate`: on the bundled recording and, where they are at hand, on real ones."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from labelled_data import DEMO, START_NS, make_joints_message, make_stamps_ns, run_evaluate, save_bag
from PIL import Image

from pose_hybrid_ros.cli.main import main
from pose_hybrid_ros.io.clips import Clip, write_clip

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"
needs_recordings = pytest.mark.skipif(not (SHARED / "data/utd").is_dir(), reason="the real recordings are not here")


def test_the_papers_table_has_every_row(tmp_path, capsys):
    figures = run_evaluate(tmp_path, DEMO, "--papers", "--no-track")["methods"]
    assert "published: poselets without inference" in capsys.readouterr().out
    pcp = {name: row["offset_free"]["pcp"] for name, row in figures.items()}
    assert len(pcp) == 7 and all(pcp[name]["total"] > 0.5 for name in list(pcp)[1:])
    for alone, full in (("poselets without inference", "poselets"), ("forests alone", "reference")):
        assert pcp[alone]["head"] == pcp[full]["head"] and pcp[alone]["forearm"] != pcp[full]["forearm"]


def test_a_clip_and_the_same_clip_as_a_bag_give_the_same_figures(tmp_path):
    clip, frames = Clip(DEMO), 20
    depth, joints = list(clip.depths())[:frames], clip.labels().joints[:frames]
    write_clip(tmp_path / "clip.npz", depth, clip.K, START_NS / 1e9 + np.arange(frames) / 20, joints=joints)
    labels = [
        ("/truth", make_joints_message(stamp, people), stamp) for stamp, people in zip(make_stamps_ns(frames), joints)
    ]
    save_bag(tmp_path / "bag.mcap", make_stamps_ns(frames), labels, depth, clip.K)
    rows = ("--method", "hybrid", "--method", "poselets")
    from_clip, from_bag = (
        run_evaluate(tmp_path, tmp_path / name, *rows)["methods"] for name in ("clip.npz", "bag.mcap")
    )
    assert from_clip == from_bag and from_clip["hybrid"]["raw"]["within_10cm"] > 0.4


def test_each_methods_stages_are_drawn(tmp_path):
    heights = {}
    for method in ("reference", "poselets", "hybrid", "votes"):
        path = tmp_path / f"{method}.png"
        assert main(["evaluate", str(DEMO), "--method", method, "--stages", str(path), "--frame", "45"]) == 0
        image = np.array(Image.open(path).convert("RGB"), int)
        assert (np.ptp(image, axis=2) > 100).mean() > 0.002
        heights[method] = len(image)
    assert heights["reference"] == heights["poselets"] == 2 * heights["hybrid"]


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("--frame 900", "has no frame 900"),
        ("--frame -1", "from 0"),
        ("--method mean-pose", "has no stages"),
        ("--json figures.json", "no --json"),
        ("--max-range 0.5", "finds nobody"),
    ],
)
def test_stages_that_cannot_be_drawn_are_refused(tmp_path, arguments, cause, capsys):
    assert main(["evaluate", str(DEMO), "--stages", str(tmp_path / "stages.png"), *arguments.split()]) == 1
    assert cause in capsys.readouterr().err and not list(tmp_path.iterdir())


@needs_recordings
def test_both_shipped_models_clearly_beat_the_mean_pose(tmp_path):
    clips = sorted((SHARED / "data/utd").glob("*_t2.npz"))
    for figures in run_evaluate(tmp_path, *clips, "--method", "reference", "--method", "poselets")["methods"].values():
        assert figures["offset_free"]["pcp"]["head"] >= 0.9 and figures["offset_free"]["pcp"]["upper_arm"] >= 0.8


@needs_recordings
def test_the_figures_agree_with_an_independent_check(tmp_path):
    (directory := tmp_path / "clips").mkdir()
    for clip in sorted((SHARED / "data/utd").glob("*.npz"))[::13]:
        (directory / clip.name).symlink_to(clip)
    command = [sys.executable, SHARED / "checks/accuracy.py", "pose", directory]
    expected = json.loads(
        subprocess.run(command, env={"PYTHONPATH": str(ROOT)}, capture_output=True, check=True).stdout
    )
    actual = run_evaluate(tmp_path, directory)["methods"]["hybrid"]
    free, raw = actual["offset_free"], actual["raw"]
    pairs = [(free[key], expected[key]) for key in ("within_10cm", "within_5cm", "active_hands")]
    pairs += [(actual[key], expected[key]) for key in ("confident", "confident_right", "jitter_cm")]
    pairs += [(raw["within_10cm"], expected["within_10cm_raw"])]
    for actual_values, key_name in ((free["joints"], "joints"), (free["pcp"], "pcp"), (raw["pcp"], "pcp_raw")):
        pairs += [(actual_values[key], value) for key, value in expected[key_name].items()]
    np.testing.assert_allclose(*zip(*pairs), atol=0.005)
