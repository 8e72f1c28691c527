import base64
import io
import re

import numpy as np
import pytest
from labelled_data import STANDING, make_walk, run_evaluate, save_clip, save_csv
from PIL import Image

from pose_hybrid_ros import Frame
from pose_hybrid_ros.cli.main import main
from pose_hybrid_ros.visualization.comparison import LABEL_COLOUR, render_comparison


@pytest.fixture
def data(tmp_path):
    """Three clips, and predictions whose worst frame is the fifth of b."""
    for name, error in zip("abc", (0.05, 0.15, 0.1)):
        save_clip(tmp_path / f"{name}.npz", make_walk())
        estimates = make_walk()
        estimates[4] += error
        save_csv(tmp_path / f"{name}.csv", estimates)
    return tmp_path


def test_the_report_embeds_its_images_and_keeps_names_as_text(data, capsys):
    name = "<script>$x^$|</script>"
    run_evaluate(data, data, "--predictions", f"{name}={data}", "--html", data / "report.html", "--worst", 2)
    page = (data / "report.html").read_text()
    assert "<script" not in page and "&lt;script&gt;" in page
    assert r"\<script\>$x^$\|" in capsys.readouterr().out
    assert re.findall("<figcaption>(.*?)<", page) == ["b, frame 4, mean error 26 cm", "c, frame 4, mean error 17 cm"]
    urls = re.findall('(?:src|href)="(.*?)"', page)
    assert len(urls) == 3 and all(url.startswith("data:image/") for url in urls)
    image = np.array(Image.open(io.BytesIO(base64.b64decode(urls[1].partition(",")[2]))), int)
    assert (image[..., 1] - image[..., 0] > 100).any() and (image[..., 0] - image[..., 2] > 150).any()


def test_a_second_run_replaces_its_own_reports_and_force_any_other_file(data):
    arguments = (data, data / "a.npz", "--predictions", data / "a.csv", "--worst", 0, "--html", data / "b.csv")
    assert run_evaluate(*arguments, "--force") == run_evaluate(*arguments)
    assert (data / "b.csv").read_text().startswith("<!DOCTYPE html>")


def test_a_comparison_enlarges_a_distant_person():
    frame = Frame.from_depth(np.full((480, 640), 6000, np.uint16), [[500, 0, 320], [0, 500, 240], [0, 0, 1]])
    joints = STANDING + (2.5, 0, 3)
    pixels = frame.project(joints)[None]
    nobody = pixels[:0]
    image = render_comparison(
        frame,
        label_pixels=pixels,
        estimate_pixels=nobody,
        false_pixels=nobody,
        focus_pixels=pixels,
        focus_depths_m=joints[:, 2],
    )
    rows, columns = np.nonzero((np.array(image) == LABEL_COLOUR).all(axis=2))
    assert np.ptp(rows) == pytest.approx(0.8 * image.height, abs=10)
    assert columns.mean() == pytest.approx(image.width / 2, abs=5)


def test_processes_and_a_dask_cluster_give_the_same_figures(data):
    arguments = (data, data, "--predictions", f"tool={data}")
    expected = run_evaluate(*arguments)
    assert expected["methods"]["tool"]["raw"]["within_10cm"] == round(16 / 18, 4)
    assert run_evaluate(*arguments, job_count=2) == expected
    distributed = pytest.importorskip("dask.distributed")
    options = {"n_workers": 1, "processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster:
        assert run_evaluate(*arguments, "--dask", cluster.scheduler_address) == expected
        assert cluster.scheduler.n_tasks > 0


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("missing.npz", "does not exist"),
        ("a.npz --method best", "must begin with one of"),
        ("a.npz --method reference,step=2", "'step' is not a setting"),
        ("a.npz --method reference,vote_step=fine", "vote_step must be a whole number"),
        ("a.npz --method votes --method votes", "two rows are named votes"),
        ("a.npz --predictions /joints", "only a bag has topics"),
        ("a.npz --predictions missing.csv", "missing.csv"),
        ("a.npz --predictions a.csv --tolerance -1", "tolerance"),
        ("a.npz --predictions a.csv --json a.npz", "would replace the input"),
        (". --predictions . --html b.csv", "would replace the input"),
        ("a.npz --predictions a.csv --json a.npz --force", "would replace the input"),
        ("--json a.npz b.npz c.npz --predictions .", "--force"),
        ("a.npz --predictions a.csv --html b.csv", "--force"),
        ("a.npz --stages b.npz", "--force"),
        ("a.npz --predictions a.csv --json out --html ./out", "the same file"),
    ],
)
def test_a_failure_names_its_cause_and_changes_no_file(data, arguments, cause, monkeypatch, capsys):
    monkeypatch.chdir(data)
    before = {path: path.read_bytes() for path in data.iterdir()}
    assert main(["evaluate", *arguments.split()]) == 1
    assert cause in capsys.readouterr().err
    assert {path: path.read_bytes() for path in data.iterdir()} == before
