import numpy as np
import pytest
import yaml
from depth_forms import LENSES, build_ripple_scene, encode_png

from pose_hybrid_ros import JOINTS, InputError
from pose_hybrid_ros.io.clips import Clip, write_clip
from pose_hybrid_ros.io.recording import ReaderOptions, open_recording

DEPTH, K = build_ripple_scene()
DEPTHS = np.stack([DEPTH, DEPTH + 1, DEPTH + 2])
CLIP = {"depth": DEPTHS, "K": K, "stamps": [1_700_000_000.1, 1_700_000_000.2, 1_700_000_000.3]}
CALIBRATION = f"""\
image_width: 160
image_height: 120
camera_name: depth  # Küche
camera_matrix:
  rows: 3
  cols: 3
  data: {K.ravel().tolist()}
distortion_model: plumb_bob
distortion_coefficients:
  data: [0, 0, 0e-5, 0, 0]
"""


def write_png_directory(path, names, calibration=CALIBRATION):
    for name, depth in zip(names, DEPTHS):
        (path / name).write_bytes(encode_png(depth))
    (path / "camera_info.yaml").write_bytes(calibration if isinstance(calibration, bytes) else calibration.encode())
    return path


def offset_stamps(*offsets_ms):
    return [1_700_000_000 * 10**9 + offset_ms * 10**6 for offset_ms in offsets_ms]


def assert_frames(path, stamps, **options):
    frames = list(open_recording(path, ReaderOptions(**options)))
    assert [stamped_frame.stamp_ns for stamped_frame in frames] == stamps
    np.testing.assert_array_equal([stamped_frame.frame.depth for stamped_frame in frames], DEPTHS)
    np.testing.assert_allclose(frames[0].frame.K, K)


def test_a_written_clip_is_plain_numpy_and_keeps_its_labels(tmp_path):
    heads = np.arange(18.0).reshape(3, 2, 1, 3)
    write_clip(tmp_path / "a.npz", iter(DEPTHS), K, [0, 1, 2], joints=heads, joint_names=["neck"])
    np.testing.assert_array_equal(np.load(tmp_path / "a.npz", allow_pickle=False)["depth"], DEPTHS)
    labels = Clip(tmp_path / "a.npz").labels()
    np.testing.assert_array_equal(labels.joints[:, :, JOINTS.index("neck")], heads[:, :, 0])
    assert np.isfinite(labels.joints).sum() == 18 and labels.named.sum() == 1 and labels.required.all()


def test_a_clip_with_too_few_frames_is_not_written(tmp_path):
    with pytest.raises(InputError, match="one stamp for each frame"):
        write_clip(tmp_path / "a.npz", DEPTHS, K, [0, 1])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("depth", [DEPTHS, np.asfortranarray(DEPTHS), DEPTHS.astype(">u2"), DEPTHS.astype(np.int32)])
def test_a_clip_is_read_however_numpy_saved_it(tmp_path, save, depth):
    save(tmp_path / "a.npz", **CLIP | {"depth": depth})
    assert_frames(tmp_path / "a.npz", [1_700_000_000_000_000_000 + i * 10**8 for i in (1, 2, 3)])


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"K": None}, "lacks K"),
        ({"depth": DEPTH}, r"shape \(N, H, W\)"),
        ({"stamps": [0, 1]}, "3 times in seconds"),
        ({"stamps": [0, 1, 1.7e18]}, "in seconds"),
        ({"K": np.array([{}])}, "never loaded"),
        ({"joints": np.zeros((3, 17, 3))}, "joints must have the shape"),
        ({"joints": np.zeros((3, 1, 1, 3)), "joint_names": ["Head"]}, "it has Head"),
    ],
)
def test_a_bad_clip_is_refused_with_its_cause(tmp_path, changes, cause):
    np.savez(tmp_path / "a.npz", **{key: value for key, value in (CLIP | changes).items() if value is not None})
    with pytest.raises(InputError, match=f"a.npz .*{cause}"):
        Clip(tmp_path / "a.npz").labels()


@pytest.mark.parametrize(
    ("names", "stamps"),
    [
        (["d9.png", "d10.PNG", "d100.png"], [0, 50_000_000, 100_000_000]),
        (["9.25.png", "9.5.png", "10.000000001.png"], [9_250_000_000, 9_500_000_000, 10_000_000_001]),
        ([f"140363657976355558{i}.png" for i in range(3)], [1403636579763555580 + i for i in range(3)]),
        ([f"cam2_depth_1700000000.{end}.png" for end in (25, 5, 625)], offset_stamps(250, 500, 625)),
        ([f"{9 - i}_1700000000{ms}_depth.png" for i, ms in enumerate((100, 133, 166))], offset_stamps(100, 133, 166)),
        ([f"1700000000_{ms:03}000000.png" for ms in (90, 123, 156)], offset_stamps(90, 123, 156)),
        ([f"1700000000.{ms}000000.png" for ms in (90, 123, 156)], offset_stamps(90, 123, 156)),
        (["t0.95.png", "t1.0.png", "t1.05.png"], [950_000_000, 1_000_000_000, 1_050_000_000]),
        ([f"take_1.00{i}.png" for i in range(3)], [0, 50_000_000, 100_000_000]),
        (["12-00-59.95.png", "12-01-00.00.png", "12-01-00.05.png"], [0, 50_000_000, 100_000_000]),
    ],
)
def test_png_files_are_ordered_and_stamped_by_their_names(tmp_path, names, stamps):
    (tmp_path / "d9.colour.png").write_bytes(encode_png(np.zeros((4, 4, 3), np.uint8)))
    (tmp_path / "._d9.png").write_bytes(b"Finder's")
    assert_frames(write_png_directory(tmp_path, names), stamps, fps=20)


@pytest.mark.parametrize(
    "calibration",
    [
        CALIBRATION.replace("\n", "\r\n").encode("utf-8-sig"),
        CALIBRATION.encode("utf-16"),
        CALIBRATION.encode("cp1252"),
        "%YAML:1.0\n---\n" + CALIBRATION.replace("camera_matrix:", "camera_matrix: !!opencv-matrix"),
        yaml.dump({"width": 320, "height": 240, "k": (np.diag([2, 2, 1]) @ K).ravel().tolist(), "d": []}) + "---\n",
    ],
    ids=["Notepad", "PowerShell", "cp1252", "OpenCV", "ros2 topic echo"],
)
def test_a_calibration_is_read_as_people_save_it(tmp_path, calibration):
    assert_frames(write_png_directory(tmp_path, ["1.png", "2.png", "3.png"], calibration), [0, 10**9, 2 * 10**9], fps=1)


def test_a_calibrations_distortion_is_used(tmp_path):
    calibration = CALIBRATION.replace("[0, 0, 0e-5, 0, 0]", str(LENSES["plumb_bob"]))
    assert next(iter(open_recording(write_png_directory(tmp_path, ["1.png"], calibration)))).frame.lens is not None


@pytest.mark.parametrize(
    ("calibration", "cause"), [("", "camera_matrix"), ("k: [1, 2]", "k with 9"), ("[", "not YAML")]
)
def test_a_bad_calibration_is_refused_with_its_cause(tmp_path, calibration, cause):
    with pytest.raises(InputError, match=cause):
        open_recording(write_png_directory(tmp_path, ["1.png"], calibration))


def test_png_files_without_a_calibration_ask_for_one(tmp_path):
    (write_png_directory(tmp_path, ["1.png"]) / "camera_info.yaml").unlink()
    with pytest.raises(InputError, match="--intrinsics FX FY CX CY"):
        open_recording(tmp_path)


def test_a_damaged_png_is_left_out_and_named(tmp_path, caplog):
    (write_png_directory(tmp_path, ["1.png", "2.png"]) / "3.png").write_bytes(encode_png(DEPTH)[:999])
    assert len(list(open_recording(tmp_path))) == 2
    assert "3.png: the PNG is cut short" in caplog.text


@pytest.mark.parametrize(
    ("depth_name", "other_name"), [("{}", "{}_ir"), ("{}_depth", "{}_ab"), ("{}", "IR{}"), ("depth_{}", "depth_{}_ir")]
)
def test_infrared_files_beside_the_depth_are_skipped(tmp_path, depth_name, other_name):
    for index in range(3):
        (tmp_path / f"{other_name.format(index)}.png").write_bytes(encode_png(DEPTH // 9))
    names = [f"{depth_name.format(index)}.png" for index in range(3)]
    assert_frames(write_png_directory(tmp_path, names), [0, 10**9, 2 * 10**9], fps=1)


@pytest.mark.parametrize(
    ("names", "cause"),
    [(["left_1.png", "right_1.png"], "left_1.png and right_1.png"), (["1_ir.png"], "infrared by their names")],
)
def test_a_directory_without_exactly_one_depth_stream_is_refused(tmp_path, names, cause):
    with pytest.raises(InputError, match=cause):
        open_recording(write_png_directory(tmp_path, names))


def test_the_calibration_file_is_found_in_any_case(tmp_path):
    (write_png_directory(tmp_path, ["1.png", "2.png", "3.png"]) / "camera_info.yaml").rename(
        tmp_path / "Camera_Info.YAML"
    )
    assert_frames(tmp_path, [0, 10**9, 2 * 10**9], fps=1)


def test_rectified_png_files_use_the_projection_matrix(tmp_path):
    calibration = {"k": (np.diag([1.2, 1.2, 1]) @ K).tolist(), "p": (K @ np.eye(3, 4)).tolist(), "d": [0.1, 0, 0, 0]}
    write_png_directory(tmp_path, ["1.png"], yaml.dump(calibration))
    (stamped_frame,) = open_recording(tmp_path, ReaderOptions(rectified="true"))
    np.testing.assert_allclose(stamped_frame.frame.K, K)
    assert stamped_frame.frame.lens is None


def test_intrinsics_replace_a_clips_invalid_ones(tmp_path):
    np.savez(tmp_path / "a.npz", **CLIP | {"K": 0 * K})
    assert_frames(tmp_path / "a.npz", offset_stamps(100, 200, 300), intrinsics=(K[0, 0], K[1, 1], K[0, 2], K[1, 2]))


def test_an_option_without_effect_is_named(tmp_path, caplog):
    np.savez(tmp_path / "a.npz", **CLIP)
    open_recording(tmp_path / "a.npz", ReaderOptions(fps=10))
    assert "--fps has no effect" in caplog.text
