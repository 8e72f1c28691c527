import mannequin
import numpy as np
import pytest

from pose_hybrid_ros.cli.main import main
from pose_hybrid_ros.synthesis import assets, bodies


@pytest.fixture
def synthesize(tmp_path, monkeypatch):
    """Return a function that runs the command, with mannequins in place of the optional body model."""
    monkeypatch.setattr(bodies, "make_bodies", lambda count, rng: mannequin.make_bodies(count))
    for pool in ("postures", "gestures", "furniture"):  # full-size pools take seconds to generate
        monkeypatch.setattr(assets.SynthesisAssets, pool, getattr(mannequin.studio(), pool))
    (tmp_path / "mocap").mkdir()
    (tmp_path / "mocap" / "a.bvh").write_text(mannequin.make_bvh_text())

    def run(*options, width=64):
        camera = ["--camera", str(width), "48", "50", "50", "32", "24"]
        return main(["synthesize", str(tmp_path / "mocap"), "-o", str(tmp_path), "--bodies", "10", *camera, *options])

    return run


def get_clip_widths(directory):
    return {path.name: np.load(path)["depth"].shape[2] for path in (directory / "clips").iterdir()}


def test_second_run_with_fewer_clips_leaves_one_set(synthesize, tmp_path):
    assert synthesize("--clips", "3") == 0
    assert synthesize("--clips", "1", width=80) == 0
    assert get_clip_widths(tmp_path) == {"000.npz": 80}


def test_users_clip_is_replaced_only_with_force(synthesize, tmp_path, capsys):
    (tmp_path / "clips").mkdir()
    for name in ("000.npz", "005.npz"):
        np.savez(tmp_path / "clips" / name, depth=np.zeros((1, 2, 3), np.uint16))
    assert synthesize("--clips", "1") == 1
    assert "--force" in capsys.readouterr().err
    assert get_clip_widths(tmp_path) == {"000.npz": 3, "005.npz": 3}
    assert synthesize("--clips", "1", "--force") == 0
    assert get_clip_widths(tmp_path) == {"000.npz": 64, "005.npz": 3}


def test_other_file_named_studio_is_not_replaced(synthesize, tmp_path):
    (tmp_path / "studio.npz").write_text("a recording")
    assert synthesize() == 1
    assert (tmp_path / "studio.npz").read_text() == "a recording"


def test_refused_run_keeps_the_earlier_set(synthesize, tmp_path, capsys):
    assert synthesize("--clips", "1") == 0
    (tmp_path / "mocap" / "a.bvh").write_text(mannequin.make_bvh_text(frame_count=1))
    assert synthesize("--clips", "0", width=80) == 1
    assert "held out" in capsys.readouterr().err
    assert get_clip_widths(tmp_path) == {"000.npz": 64}
    assert assets.SynthesisAssets.load(tmp_path).camera_config.width == 64
