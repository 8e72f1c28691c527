"""Floors just under the figures of docs/accuracy.md, measured by the independent check beside the recordings."""

import runpy
from pathlib import Path

import pytest

SHARED = Path(__file__).parents[2] / "shared"
pytestmark = pytest.mark.skipif(not (SHARED / "data/utd").is_dir(), reason="the real recordings are not here")


def measure_accuracy(kind, directory):
    check = runpy.run_path(str(SHARED / "checks/accuracy.py"))
    return check[kind](check["load"](SHARED / "data" / directory))


def test_joints_on_utd_are_accurate_steady_and_calibrated():
    figures = measure_accuracy("pose", "utd")
    assert figures["within_10cm"] >= 0.96 and figures["within_5cm"] >= 0.8
    assert figures["joints"]["hand"] >= 0.9 and figures["joints"]["elbow"] >= 0.93 and figures["active_hands"] >= 0.85
    assert figures["pcp"]["total"] >= 0.955 and figures["pcp"]["forearm"] >= 0.9
    assert figures["jitter_cm"] <= 1
    assert figures["confident"] >= 0.7 and figures["confident_right"] >= 0.95 and figures["doubtful_right"] < 0.6


def test_joints_on_msr_are_right():
    figures = measure_accuracy("pose", "msr")
    assert figures["within_10cm"] >= 0.92 and figures["joints"]["hand"] >= 0.92


def test_everyone_in_real_rooms_is_found_without_false_people_or_id_switches():
    figures = measure_accuracy("rooms", "rooms")
    assert figures["recall"] >= 0.99 and figures["false_per_frame"] <= 0.03 and figures["id_switches"] == 0


def test_hard_poses_and_living_rooms(monkeypatch):
    monkeypatch.syspath_prepend(SHARED / "checks")
    check = runpy.run_path(str(SHARED / "checks/field.py"))
    pose = check["score_pose"](SHARED / "data/field")
    assert pose["all"] >= 0.89
    assert pose["hard"] >= 0.78
    assert check["score_rooms"](SHARED / "data/field")["recall"] >= 0.92
