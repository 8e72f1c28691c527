import csv
import os
import struct
from io import BytesIO

import numpy as np
import pytest
from bag_files import START_NS
from depth_forms import build_ripple_scene, metres
from PIL import Image, ImageSequence
from standing_person import build_standing_person

from pose_hybrid_ros import JOINTS, Frame, InputError
from pose_hybrid_ros.io.bags import Bag
from pose_hybrid_ros.io.lzw import LzwEncoder
from pose_hybrid_ros.io.stamped_frame import Result, StampedFrame
from pose_hybrid_ros.io.writers import open_writer
from pose_hybrid_ros.messages.decode import to_nanoseconds
from pose_hybrid_ros.messages.joint_cloud import people_from_cloud
from pose_hybrid_ros.visualization.drawing import draw_people, get_person_colour, render_depth_image

DEPTH, K = build_ripple_scene()
FRAME = Frame.from_depth(DEPTH, K)


def build_result(people, stamp=START_NS, frame_id="camera", frame=FRAME):
    return Result(StampedFrame(frame, stamp, frame_id), people, frame_id)


def write_results(path, results, **keywords):
    with open_writer(path, **keywords) as write:
        for result in results:
            write(result)
    return path


def read_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def test_a_csv_has_a_row_for_each_joint_and_one_for_an_empty_frame(tmp_path):
    rows = read_rows(
        write_results(tmp_path / "a.csv", [build_result([build_standing_person(4)]), build_result([], -5)])
    )
    assert rows[0] == "stamp frame_id person joint x y z u v confidence".split()
    assert rows[1] == "1700000000.123456789 camera 4 head 0.0000 -0.7000 3.0000 80.00 26.40 0.600".split()
    assert tuple(row[3] for row in rows[1:18]) == JOINTS
    assert rows[18:] == [["-0.000000005", "camera", *[""] * 8]]


@pytest.mark.parametrize(("name", "cell"), [("=1+1", "'=1+1"), ('a,"b"\nü', 'a,"b"\nü'), ("", ""), ("{x}%s", "{x}%s")])
def test_a_frame_id_stays_text_in_a_spreadsheet(tmp_path, name, cell):
    assert {
        row[1]
        for row in read_rows(
            write_results(tmp_path / "a.csv", [build_result([build_standing_person()], frame_id=name)])
        )[1:]
    } == {cell}


def test_an_mcap_holds_the_nodes_topics(tmp_path):
    results = [build_result([build_standing_person(4)]), build_result([], START_NS + 1)]
    with Bag(write_results(tmp_path / "a.mcap", results, extra_outputs=("tf", "detections"))) as bag:
        topics = [f"/pose_hybrid/{name}" for name in ("joints", "joint_cloud", "markers", "detections")]
        assert bag.counts == dict.fromkeys(topics, 2) | {"/tf": 1}
        cloud = bag.read_first_message("/pose_hybrid/joint_cloud")
    assert (to_nanoseconds(cloud.header.stamp), cloud.header.frame_id) == (START_NS, "camera")
    np.testing.assert_allclose(people_from_cloud(cloud)[0].joints, build_standing_person().joints, atol=1e-6)
    assert os.listdir(tmp_path) == ["a.mcap"]


@pytest.mark.parametrize("count", [1, 64, 150])
def test_an_mcap_holds_every_frame_in_order_with_its_own_markers(tmp_path, count):
    results = [build_result([build_standing_person(i % 7 + 1)], START_NS + i) for i in range(count)]
    with Bag(write_results(tmp_path / "a.mcap", results)) as bag:
        labels = [array.markers[-1] for _, array, _ in bag.messages(["/pose_hybrid/markers"])]
    assert [(to_nanoseconds(m.header.stamp) - START_NS, int(m.text)) for m in labels] == [
        (i, i % 7 + 1) for i in range(count)
    ]


def test_a_gif_shows_each_image_for_as_long_as_the_recording_did(tmp_path):
    larger = Frame.from_depth(*build_ripple_scene(240, 424))
    results = [build_result([build_standing_person(i + 1)], ms * 10**6) for i, ms in enumerate([0, 50, 55, 150])]
    with Image.open(write_results(tmp_path / "a.gif", [*results, build_result([], 10**11, frame=larger)])) as gif:
        frames = [(frame.info["duration"], np.array(frame.convert("RGB"))) for frame in ImageSequence.Iterator(gif)]
    assert [duration for duration, _ in frames] == [50, 100, 1000, 1000]
    np.testing.assert_array_equal(frames[1][1], draw_people(FRAME, [build_standing_person(2)]))


@pytest.mark.parametrize("suffix", [".csv", ".mcap", ".gif"])
def test_an_interrupted_run_leaves_the_earlier_file_as_it_was(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    earlier = write_results(path, [build_result([])]).read_bytes()
    with pytest.raises(KeyboardInterrupt), open_writer(path) as write:
        write(build_result([build_standing_person()]))
        raise KeyboardInterrupt
    assert path.read_bytes() == earlier and os.listdir(tmp_path) == [path.name]


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_output_never_replaces_an_input_under_any_name(tmp_path, link):
    (tmp_path / "bag").mkdir()
    recording = write_results(tmp_path / "bag/bag_0.mcap", [build_result([])])
    link(recording, tmp_path / "other.mcap")
    for source in (recording, tmp_path / "bag"):
        for output in (recording, tmp_path / "other.mcap", tmp_path / "bag/../bag/bag_0.mcap"):
            with pytest.raises(InputError, match="would replace the input"):
                write_results(output, [], inputs=[source])


def test_an_image_has_the_skeleton_where_the_joints_are_at_any_width():
    for width, scale in ((None, 1), (480, 3)):
        image = draw_people(FRAME, [build_standing_person(2)], width=width)
        column, row = np.rint(scale * build_standing_person().pixels[[1, 2]].mean(axis=0) + (scale - 1) / 2).astype(int)
        assert image.shape == (120 * scale, 160 * scale, 3)
        assert tuple(image[row, column]) == get_person_colour(2)


def test_depth_is_shaded_near_bright_and_holes_black_whatever_its_type():
    image = render_depth_image(FRAME)[..., 0]
    assert image[-1, 0] > image[0, -1] > 0 == image[DEPTH == 0].max()
    floats = render_depth_image(Frame.from_depth(metres(DEPTH, (np.nan, np.inf, -np.inf, -1)), K))[..., 0]
    np.testing.assert_allclose(floats, image, atol=3)


@pytest.mark.parametrize("colour_count", [1, 2, 256])
def test_pillow_decodes_the_lzw_stream_of_any_length(colour_count):
    encoder = LzwEncoder()
    generator = np.random.default_rng(colour_count)
    for length in [1, 2, *range(250, 262), *range(3940, 3980), 60_000]:
        pixels = generator.integers(0, colour_count, length, np.uint8).tobytes()
        header = struct.pack("<6sHH3xc4xHHx", b"GIF89a", length, 1, b",", length, 1)
        assert Image.open(BytesIO(header + encoder.encode(pixels) + b";")).tobytes() == pixels
