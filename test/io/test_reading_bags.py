import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from bag_files import FRAME_ID, START_NS, STEP_NS, build_header_at, build_tf_message, stream, transform, write_bag
from depth_forms import FORMS, IMAGE, INFO, build_ripple_scene, build_zstd_image
from mcap.writer import Writer

from pose_hybrid_ros import InputError
from pose_hybrid_ros.io import bags
from pose_hybrid_ros.io.recording import ReaderOptions, merge_cameras, open_cameras, open_recording
from pose_hybrid_ros.io.storage import mcap, records, ros1
from pose_hybrid_ros.messages.classes import get_bag_class, get_bag_types
from pose_hybrid_ros.messages.compression import import_zstd
from pose_hybrid_ros.messages.encode import build_header, build_image_message, build_info_message

DEPTH, K = build_ripple_scene()
# Noise keeps compressed chunks large, so that a cut falls inside one.
DEPTHS = [DEPTH + noise for noise in np.random.default_rng(0).integers(0, 999, (40, *DEPTH.shape), np.uint16)]
REALSENSE = Path(__file__).parents[3] / "shared/data/bags/realsense_no_person.bag"


def read_frames(path, **options):
    return list(open_recording(path, ReaderOptions(**options)))


def assert_first_frames(frames, min_count):
    assert len(frames) >= min_count
    for index, stamped_frame in enumerate(frames):
        assert (stamped_frame.stamp_ns, stamped_frame.frame_id) == (START_NS + index * STEP_NS, FRAME_ID)
        np.testing.assert_array_equal(stamped_frame.frame.depth, DEPTHS[index])
        np.testing.assert_array_equal(stamped_frame.frame.K, K)


def write_bag_and_find_file(tmp_path, storage, compression=None):
    path = write_bag(tmp_path / ("walk.bag" if storage == "ros1" else "walk"), stream(DEPTHS, K), storage, compression)
    return path, path if path.is_file() else next(path.glob("walk*"))


@pytest.mark.parametrize(
    ("storage", "compression"),
    [("mcap", None), ("mcap", "STORAGE"), ("mcap", "FILE"), ("sqlite3", None), ("sqlite3", "MESSAGE"), ("ros1", "LZ4")],
)
def test_every_storage_gives_every_frame_without_a_warning(tmp_path, caplog, storage, compression):
    path, file = write_bag_and_find_file(tmp_path, storage, compression)
    assert open_recording(path).count == 40
    for entry in {path, file}:
        assert_first_frames(read_frames(entry), 40)
    assert not caplog.text


@pytest.mark.parametrize("ending", ["cut", "zeros"])
@pytest.mark.parametrize(
    ("storage", "compression"),
    [("mcap", None), ("mcap", "STORAGE"), ("sqlite3", None), ("sqlite3", "MESSAGE"), ("ros1", None), ("ros1", "LZ4")],
)
def test_a_bag_cut_short_gives_the_frames_that_it_has_and_says_so(tmp_path, caplog, storage, compression, ending):
    path, file = write_bag_and_find_file(tmp_path, storage, compression)
    data = file.read_bytes()
    file.write_bytes(data[: len(data) // 2].ljust(len(data) if ending == "zeros" else 0, b"\0"))
    (tmp_path / "walk/metadata.yaml").unlink(missing_ok=True)
    frames = read_frames(path)
    assert len(frames) < 30
    assert_first_frames(frames[:-1], 15)  # zeros may have replaced the end of the last
    assert "cut short" in caplog.text


def test_the_files_of_a_split_bag_are_read_in_order_without_its_metadata(tmp_path, caplog):
    (tmp_path / "split").mkdir()
    for number, start in ((2, 0), (10, 8)):
        part = write_bag(tmp_path / f"part{number}", stream(DEPTHS, K)[start : start + 8])
        next(part.glob("*.mcap")).rename(tmp_path / f"split/split_{number}.mcap")
    assert_first_frames(read_frames(tmp_path / "split"), 8)
    assert "metadata.yaml" in caplog.text


def test_messages_still_in_sqlites_log_are_read(tmp_path):
    path, file = write_bag_and_find_file(tmp_path, "sqlite3")
    database = sqlite3.connect(file, isolation_level=None)
    last = database.execute("SELECT * FROM messages WHERE id > 70").fetchall()
    database.executescript("DELETE FROM messages WHERE id > 70; PRAGMA journal_mode=WAL")
    database.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", last)
    crashed = shutil.copytree(path, tmp_path / "crashed")
    database.close()
    assert_first_frames(read_frames(crashed), 40)


@pytest.mark.parametrize("name", ["a.mcap", "a.db3", "a.bag"])
@pytest.mark.parametrize("content", [b"", b"not a bag" * 99])
def test_a_file_that_is_no_bag_is_refused(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match="is not a bag"):
        read_frames(tmp_path / name)


def test_a_camera_info_latched_after_the_first_images_serves_them_all(tmp_path):
    messages = stream(DEPTHS[:5], K)
    assert_first_frames(read_frames(write_bag(tmp_path / "bag", [*messages[1:6:2], messages[0], *messages[7::2]])), 5)


@pytest.mark.parametrize("order", [1, -1], ids=["info first", "image first"])
def test_the_calibration_changes_with_the_resolution(tmp_path, order):
    wide, wide_K = build_ripple_scene(120, 212)
    before, after = stream(DEPTHS[:2], K), stream([wide] * 4, wide_K)[4:]
    pairs = [pair[::order] for pair in zip((before + after)[::2], (before + after)[1::2])]
    frames = read_frames(write_bag(tmp_path / "bag", [message for pair in pairs for message in pair]))
    assert [stamped_frame.frame.K[0, 0] for stamped_frame in frames] == [K[0, 0]] * 2 + [wide_K[0, 0]] * 2


def test_a_bad_frame_is_left_out_and_counted(tmp_path, caplog):
    messages = stream(DEPTHS[:3], K)
    messages[3][1].step = 1
    assert len(read_frames(write_bag(tmp_path / "bag", messages))) == 2
    assert "1 of 3 frames could not be used" in caplog.text and "step" in caplog.text


def test_colour_is_skipped_and_refused_when_asked_for(tmp_path):
    colour = get_bag_class("sensor_msgs/msg/Image")(header=build_header_at(0), encoding="rgb8")
    path = write_bag(tmp_path / "bag", [("/camera/depth/colourised", colour), *stream(DEPTHS[:2], K)])
    assert_first_frames(read_frames(path), 2)
    for topic, cause in (("camera/depth/colourised", "colour image"), ("/dept", IMAGE), (INFO, "not a depth image")):
        with pytest.raises(InputError, match=cause):
            read_frames(path, topic=topic)


def test_intrinsics_replace_a_missing_camera_info(tmp_path):
    path = write_bag(tmp_path / "bag", stream(DEPTHS[:2], K)[1::2])
    with pytest.raises(InputError, match="--intrinsics"):
        read_frames(path)
    assert_first_frames(read_frames(path, intrinsics=(K[0, 0], K[1, 1], K[0, 2], K[1, 2])), 2)


def test_images_without_stamps_get_the_time_of_recording(tmp_path):
    image = build_image_message(get_bag_class, build_header(get_bag_class, 0, FRAME_ID), DEPTH)
    frames = read_frames(write_bag(tmp_path / "bag", [(IMAGE, image)] * 2), intrinsics=(99, 99, 80, 60))
    assert [stamped_frame.stamp_ns - START_NS for stamped_frame in frames] == [0, 1_000_000]


@pytest.mark.parametrize("storage", ["mcap", "ros1"])
def test_poses_come_from_tf_at_the_images_stamp_though_it_is_recorded_later(tmp_path, storage):
    drive = [
        ("/tf", build_tf_message(transform("odom", "base", START_NS + 3 * i * STEP_NS, (i, 0, 0)))) for i in (0, 1)
    ]
    mount = ("/tf_static", build_tf_message(transform("base", FRAME_ID, 0, (0, 0, 1.5))))
    path = write_bag(
        tmp_path / ("a.bag" if storage == "ros1" else "a"), [*stream(DEPTHS[:4], K), *drive, mount], storage
    )
    frames = read_frames(path, world_frame="odom", output_frame="base")
    np.testing.assert_allclose(
        [stamped_frame.camera_pose[:3, 3] for stamped_frame in frames], [[i / 3, 0, 1.5] for i in range(4)]
    )
    np.testing.assert_allclose(frames[2].output_pose[:3, 3], [0, 0, 1.5])
    with pytest.raises(InputError, match="does not connect .* to 'map'"):
        read_frames(path, world_frame="map")


def test_librealsenses_recorded_unit_is_used(tmp_path):
    unit = ("/device_0/sensor_0/option/Depth Units/value", get_bag_class("std_msgs/msg/Float32")(data=0.0001))
    names = ["/device_0/sensor_0/Depth_0/info/camera_info", "/device_0/sensor_0/Depth_0/image/data"]
    messages = [(name, message) for name, (_, message) in zip(names, stream([DEPTH], K, "mono16"))]
    assert read_frames(write_bag(tmp_path / "d405.bag", [unit, *messages], "ros1"))[0].frame.unit == 0.0001


@pytest.mark.skipif(not REALSENSE.exists(), reason="needs the real recordings")
def test_a_bag_from_librealsenses_own_recorder_needs_no_options():
    frames = read_frames(REALSENSE)
    assert [stamped_frame.stamp_ns for stamped_frame in frames] == [360_815_089_000, 360_981_765_000]
    assert (frames[0].frame.K[0, 0], frames[0].frame.unit) == (pytest.approx(390.43, abs=0.01), 0.001)


@pytest.mark.parametrize("is_compressed", [False, True])
def test_a_realsense_viewer_db3_gives_its_text_unit_and_calibration(tmp_path, is_compressed):
    build_string = get_bag_class("std_msgs/msg/String")
    text = f"width=160;height=120;fx={K[0, 0]};ppx={K[0, 2]};fy={K[1, 1]};ppy={K[1, 2]};model=Brown Conrady;coeffs=0,0"
    messages = [
        ("/device_0/sensor_0/option/Depth_Units/value", build_string(data="0.000250")),
        ("/device_0/sensor_0/Depth_0/camera_info", build_string(data=text)),
        ("/device_0/sensor_0/Depth_0/image/data", stream(DEPTHS[:1], K, "mono16")[1][1]),
    ]
    file = next(write_bag(tmp_path / "bag", messages, "sqlite3").glob("*.db3"))
    if is_compressed:
        with closing(sqlite3.connect(file, isolation_level=None)) as database:
            database.create_function("compress", 1, import_zstd().compress)
            database.execute("UPDATE messages SET data = compress(data)")
    frames = read_frames(file)
    assert_first_frames(frames, 1)
    assert frames[0].frame.unit == 0.00025


@pytest.mark.parametrize(
    ("frame_id", "shape", "is_accepted"),
    [(FRAME_ID, (120, 160), True), ("rgb_optical_frame", (120, 160), False), (FRAME_ID, (240, 320), False)],
)
def test_the_colour_camera_info_is_used_only_with_the_images_frame_id_and_size(tmp_path, frame_id, shape, is_accepted):
    info = build_info_message(get_bag_class, build_header_at(0, frame_id), K, shape)
    path = write_bag(tmp_path / "bag", [("/camera/rgb/camera_info", info), stream(DEPTHS[:1], K)[1]])
    if is_accepted:
        assert_first_frames(read_frames(path), 1)
    else:
        with pytest.raises(InputError, match="/camera/rgb/camera_info with --info-topic"):
            read_frames(path)


def test_the_lossless_transport_of_a_bag_of_all_topics_is_chosen(tmp_path):
    jpeg = get_bag_class("sensor_msgs/msg/CompressedImage")(format="16UC1; jpeg compressed mono8", data=[255, 216])
    colour = build_zstd_image(get_bag_class, build_header_at(0), np.zeros((4, 12), np.uint8), "rgb8")
    messages = [
        stream(DEPTHS[:1], K)[0],
        (f"{IMAGE}/compressed", jpeg),
        (f"{IMAGE}/zstd", build_zstd_image(get_bag_class, build_header_at(0), DEPTHS[0])),
        ("/camera/depth/colourised/zstd", colour),
    ]
    assert_first_frames(read_frames(write_bag(tmp_path / "bag", messages)), 1)


def test_a_rectified_image_under_another_name_is_not_undistorted_again(tmp_path):
    (_, info), (_, image) = FORMS["rectified beside raw coefficients"](get_bag_class, build_header_at(0), DEPTHS[0], K)
    frames = read_frames(write_bag(tmp_path / "bag", [(INFO, info), (IMAGE, image)]), rectified="true")
    assert_first_frames(frames, 1)
    assert frames[0].frame.lens is None


def test_the_second_camera_on_a_topic_is_skipped_and_named(tmp_path, caplog):
    messages = stream(DEPTHS[:12], K)
    for _, image in messages[3::4]:
        image.header.frame_id = "rear"
    frames = read_frames(write_bag(tmp_path / "bag", messages))
    assert {stamped_frame.frame_id for stamped_frame in frames[2:]} == {FRAME_ID}
    assert "two cameras publish on one topic" in caplog.text


def test_every_camera_of_a_bag_is_read_in_the_order_of_the_stamps(tmp_path):
    messages = stream(DEPTHS[:4], K)
    front = [(f"/front{topic}", message) for topic, message in messages[0:2] + messages[4:6]]
    rear = [(f"/rear{topic}", message) for topic, message in messages[2:4] + messages[6:8]]
    cameras = open_cameras(write_bag(tmp_path / "bag", rear + front), ReaderOptions())
    topics, frames = zip(*merge_cameras(cameras))
    assert topics == (f"/front{IMAGE}", f"/rear{IMAGE}") * 2
    assert_first_frames(frames, 4)


COMPRESSED_STORAGES = [("mcap", "STORAGE"), ("sqlite3", "MESSAGE"), ("ros1", "LZ4"), ("ros1", "BZ2")]


@pytest.mark.parametrize(("storage", "compression"), COMPRESSED_STORAGES)
def test_a_chunk_past_the_limit_is_refused(tmp_path, monkeypatch, storage, compression):
    path = write_bag(tmp_path / ("a.bag" if storage == "ros1" else "a"), stream([DEPTH], K), storage, compression)
    for module in (bags, mcap, records, ros1):
        monkeypatch.setattr(module, "MAX_RECORD_BYTES", 20_000)
    with pytest.raises(InputError, match="past the limit"):
        read_frames(path)


@pytest.mark.parametrize(("storage", "compression"), COMPRESSED_STORAGES)
def test_a_lack_of_memory_is_not_taken_for_damage(tmp_path, monkeypatch, storage, compression):
    def raise_memory_error(*_, **__):
        raise MemoryError

    path = write_bag(tmp_path / ("a.bag" if storage == "ros1" else "a"), stream([DEPTH], K), storage, compression)
    for module in (bags, mcap, ros1):
        monkeypatch.setattr(module, "decompress_bytes", raise_memory_error)
    with pytest.raises(MemoryError):
        read_frames(path)


def write_mcap(path, order, **keywords):
    """Write DEPTHS' frames in ``order`` with the mcap package, which compresses each chunk and gives it a CRC."""
    with path.open("wb") as file:
        writer = Writer(file, **keywords)
        writer.start("ros2")
        channel_id = writer.register_channel(IMAGE, "cdr", writer.register_schema("sensor_msgs/msg/Image", "", b""))
        for index in order:
            image = build_image_message(get_bag_class, build_header_at(index), DEPTHS[index])
            writer.add_message(channel_id, index, bytes(get_bag_types().serialize_cdr(image, image.__msgtype__)), 0)
        writer.finish()
    return path


INTRINSICS = (K[0, 0], K[1, 1], K[0, 2], K[1, 2])


@pytest.mark.parametrize(
    ("order", "keywords"), [([0, 3, 1, 5, 2, 4], {"chunk_size": 50_000}), (range(6), {"use_chunking": False})]
)
def test_an_mcap_with_overlapping_chunks_or_none_is_read_in_order(tmp_path, caplog, order, keywords):
    assert_first_frames(read_frames(write_mcap(tmp_path / "a.MCAP", order, **keywords), intrinsics=INTRINSICS), 6)
    assert not caplog.text


def test_a_damaged_chunk_loses_only_its_own_messages(tmp_path, caplog):
    path = write_mcap(tmp_path / "a.mcap", range(5), chunk_size=1000)
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 0xFF
    path.write_bytes(data)
    assert [stamped_frame.log_time_ns for stamped_frame in read_frames(path, intrinsics=INTRINSICS)] == [0, 1, 3, 4]
    assert "is damaged" in caplog.text
