"""The contents of the tables, never their timings."""

import json
import os
from importlib.util import find_spec

import numpy as np
import pytest
from demo_clip import DEPTH, K

from pose_hybrid_ros import PoseEstimator
from pose_hybrid_ros.benchmark import output_tables
from pose_hybrid_ros.benchmark.registry import TABLES
from pose_hybrid_ros.benchmark.scenes import CROWD_POSITIONS, make_crowd_scene
from pose_hybrid_ros.benchmark.stage_profiler import STAGE_BY_MODULE, find_stage
from pose_hybrid_ros.cli.benchmark import TABLE_NAMES
from pose_hybrid_ros.cli.main import main
from pose_hybrid_ros.core.settings import METHODS
from pose_hybrid_ros.core.skeleton import PELVIS


def run_benchmark(directory, table_names, frame_count=2):
    np.savez(directory / "a.npz", depth=DEPTH[:3], K=K, stamps=np.arange(3) / 30)
    options = ["--frames", frame_count, "--max-people", 2, "--json", directory / "a.json", "--only", *table_names]
    assert main(["benchmark", str(directory / "a.npz"), *map(str, options)]) == 0
    return json.loads((directory / "a.json").read_text())


def test_each_case_times_real_work_on_a_recording(tmp_path, capsys):
    table_names = ["stills", "stages", "sizes", "methods", "messages", "hostile", "process"]
    cores = os.sched_getaffinity(0)
    report = run_benchmark(tmp_path, table_names)
    output = capsys.readouterr().out
    assert list(report) == ["machine", *table_names]
    assert all(f"### {name}\n" in output for name in table_names)
    assert [row["case"] for row in report["methods"]] == list(METHODS)
    assert {row["people"] for name in ("sizes", "methods", "messages") for row in report[name]} == {2}
    assert {"votes", "proposals"} <= {row["stage"] for row in report["stages"]}
    assert report["hostile"][0]["people"] == 0
    assert os.sched_getaffinity(0) == cores


def test_outputs_exports_and_fusion_are_timed_on_people(tmp_path, monkeypatch):
    monkeypatch.setitem(output_tables.INPUT_SIZES, "large_ms", (1, 640, 480))
    monkeypatch.setattr(output_tables, "FUSION_SIZES", [(3, 1)])
    report = run_benchmark(tmp_path, ["outputs", "topics", "exports", "fusion"], frame_count=8)
    assert [row["case"] for row in report["outputs"][1:]] == list(output_tables.OUTPUTS)
    assert {"mask", "depth_without_people/image", "markers"} <= {row["case"] for row in report["topics"]}
    assert {".csv", ".mcap", ".gif"} <= {row["case"] for row in report["exports"]}
    assert 0 < report["fusion"][0]["people"] <= 1


def test_the_json_replaces_only_an_earlier_report(tmp_path, capsys):
    run_benchmark(tmp_path, ["stills"], frame_count=1)
    run_benchmark(tmp_path, ["stills"], frame_count=1)
    content = (tmp_path / "a.npz").read_bytes()
    assert main(["benchmark", "--json", str(tmp_path / "a.npz")]) == 1
    assert "--force" in capsys.readouterr().err
    assert (tmp_path / "a.npz").read_bytes() == content


def test_the_option_values_are_the_registered_tables():
    expected = "tracking stills stages sizes methods messages hostile outputs topics exports fusion process memory"
    assert list(TABLE_NAMES) == list(TABLES) == [*expected.split(), "start", "node"]


@pytest.mark.parametrize("module_name", STAGE_BY_MODULE)
def test_each_stage_names_an_existing_module(module_name):
    assert find_spec(f"pose_hybrid_ros.{module_name}") is not None
    assert find_stage(f"pose_hybrid_ros.{module_name}.child") == STAGE_BY_MODULE[module_name]


@pytest.mark.parametrize("person_count", [0, 1, 4])
def test_a_crowd_has_people_at_its_positions(person_count):
    scene = make_crowd_scene(person_count).resize(640, 480)
    people = PoseEstimator(track=False)(scene.depth[0], scene.K)
    positions = np.reshape([person.joints[PELVIS, ::2] for person in people], (-1, 2))
    is_occupied = [np.linalg.norm(positions - position, axis=1).min(initial=1) < 0.2 for position in CROWD_POSITIONS]
    assert np.flatnonzero(is_occupied).tolist() == list(range(person_count))
