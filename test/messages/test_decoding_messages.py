import struct
import tracemalloc
import zlib

import numpy as np
import pytest
from bag_files import build_header_at
from depth_forms import FORMS, build_ripple_scene, build_zstd_image, encode_png, encode_rvl_reference, metres

from pose_hybrid_ros import InputError
from pose_hybrid_ros.messages.classes import get_bag_class, get_ros_class
from pose_hybrid_ros.messages.compression import import_zstd
from pose_hybrid_ros.messages.decode import Decoder, is_rectified, view_image_array
from pose_hybrid_ros.messages.encode import build_header, build_image_message, build_info_message
from pose_hybrid_ros.messages.errors import MixedCamerasError
from pose_hybrid_ros.messages.images import decompress_image
from pose_hybrid_ros.messages.rvl import decode_rvl, encode_rvl

DEPTH, K = build_ripple_scene()


def build_messages(form, depth=DEPTH, K=K):
    return [message for _, message in FORMS[form](get_bag_class, build_header_at(0), depth, K)]


def decode_messages(*messages, **keywords):
    decoder = Decoder(**keywords)
    for info in messages[:-1]:
        decoder.set_info(info)
    return decoder.decode(messages[-1])


def build_compressed_image(name, data):
    return get_bag_class("sensor_msgs/msg/CompressedImage")(format=name, data=np.frombuffer(data, np.uint8))


@pytest.mark.parametrize("message_class", [get_bag_class, get_ros_class], ids=["rosbags", "rclpy"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_depth_of_the_clean_image_along_each_ray(form, message_class):
    pairs = FORMS[form](message_class, build_header(message_class, 0, "camera"), DEPTH, K)
    frame = decode_messages(*(message for _, message in pairs), rectified=is_rectified(pairs[-1][0]))
    rows, columns = np.mgrid[30:105:3, 20:140:3].reshape(2, -1)
    rays = np.stack([columns, rows, np.ones(len(rows))], axis=1) @ np.linalg.inv(K).T
    u, v = np.rint(frame.project(rays)).astype(int).T
    errors = np.abs(frame.depth[v, u] * frame.unit - DEPTH[rows, columns] / 1000)
    assert np.median(errors) < (0.004 if "distorted" in form or "floats" in form else 1e-6)
    assert np.quantile(errors, 0.97) < (0.02 if "distorted" in form else 0.002)
    assert (frame.axes is not None) == ("x-forward" in form)


@pytest.mark.parametrize("form", ["16UC1", "32FC1", "padded rows", "distorted plumb_bob", "cloud", "distorted cloud"])
def test_uncompressed_images_and_organised_clouds_are_not_copied(form):
    messages = build_messages(form)
    assert np.shares_memory(decode_messages(*messages).depth, messages[-1].data)


@pytest.mark.parametrize("form", ["16UC1", "mono16", "32FC1", "big-endian 16UC1", "big-endian 32FC1"])
def test_images_are_read_as_cv_bridge_reads_them(form):
    bridge = pytest.importorskip("cv_bridge").CvBridge()
    image = FORMS[form](get_ros_class, build_header(get_ros_class, 0, "camera"), DEPTH, K)[-1][1]
    np.testing.assert_array_equal(view_image_array(image), bridge.imgmsg_to_cv2(image))


def test_rvl_follows_a_stream_worked_out_by_hand():
    # 2 zeros, 3 readings (+5, -1, +100: zigzag 10, 1, 200), 1 zero, 0 readings.
    payload = struct.pack("<IIII", 3, 2, 0x23A11893, 0x10000000)
    assert decode_rvl(np.frombuffer(payload, np.uint8)).tolist() == [[0, 0, 5], [4, 104, 0]]


@pytest.mark.parametrize("fraction", [0.0, 0.3, 1.0])
def test_rvl_is_lossless_on_noise(fraction):
    random = np.random.default_rng(0)
    values = (random.integers(1, 65536, (17, 23)) * (random.random((17, 23)) < fraction)).astype(np.uint16)
    np.testing.assert_array_equal(decode_rvl(np.frombuffer(encode_rvl_reference(values), np.uint8)), values)
    assert encode_rvl(values) == encode_rvl_reference(values)


def test_the_compressed_transport_is_accepted_only_where_it_is_lossless():
    np.testing.assert_array_equal(
        decompress_image(build_compressed_image("16UC1; png compressed ", encode_png(DEPTH))), DEPTH
    )
    with pytest.raises(InputError, match="use the compressedDepth topic"):
        decompress_image(build_compressed_image("16UC1; jpeg compressed ", b"\xff\xd8" * 20))


@pytest.mark.parametrize(
    ("form", "changes", "cause"),
    [
        ("16UC1", {"encoding": "rgb8"}, "'rgb8' is a colour image"),
        ("16UC1", {"encoding": "mono8"}, "disparity"),
        ("16UC1", {"step": 100}, "step of 100 bytes is too short"),
        ("16UC1", {"height": 121}, "121 rows"),
        ("16UC1", {"height": 60}, "60 rows"),
        ("16UC1", {"width": 0}, "empty"),
        ("16UC1", {"width": 100_000}, "past the limit"),
        ("png", {"format": "bgr8; jpeg compressed bgr8"}, "colour"),
        ("png", {"format": "16UC1; compressedDepth rvl"}, "limit|damaged"),
        ("png", {"format": "32FC1; compressedDepth"}, "quantisation"),
        ("rvl", {"format": "16UC1; compressedDepth png"}, "PNG"),
        ("cloud", {"point_step": 8}, "past the end"),
        ("cloud", {"height": 200}, "do not hold"),
        ("cloud", {"height": 1_000_000}, "past the limit"),
        ("cloud", {"fields": []}, "no field x, y, z"),
    ],
)
def test_a_bad_message_is_refused_with_its_cause(form, changes, cause):
    messages = build_messages(form)
    for name, value in changes.items():
        setattr(messages[-1], name, value)
    with pytest.raises(InputError, match=cause):
        decode_messages(*messages)


def test_a_disparity_message_is_refused_by_name():
    with pytest.raises(InputError, match="DisparityImage is not depth"):
        decode_messages(get_bag_class("stereo_msgs/msg/DisparityImage")())


@pytest.mark.parametrize("form", ["png", "rvl"])
def test_a_payload_that_is_cut_short_is_refused(form):
    info, image = build_messages(form)
    image.data = image.data[: len(image.data) // 2]
    with pytest.raises(InputError, match="cut short"):
        decode_messages(info, image)


def test_a_decompression_bomb_is_refused_before_memory_is_taken():
    png = bytearray(encode_png(DEPTH))
    png[16:24] = struct.pack(">II", 8000, 8000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    decompress_image(
        build_compressed_image("16UC1; compressedDepth", bytes(12) + encode_png(DEPTH))
    )  # imports are not counted
    tracemalloc.start()
    for name, payload in (("png", png), ("rvl", struct.pack("<III", 8000, 8000, 0))):
        with pytest.raises(InputError, match="8000x8000 is past the limit"):
            decompress_image(build_compressed_image(f"16UC1; compressedDepth {name}", bytes(12) + payload))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1_000_000


def test_cloud_rows_may_be_padded_or_leave_row_step_stale():
    (cloud,) = build_messages("cloud")
    cloud.row_step = 7
    np.testing.assert_allclose(decode_messages(cloud).depth, metres(DEPTH), atol=1e-6)
    cloud.data, cloud.row_step = np.pad(cloud.data.reshape(120, -1), ((0, 0), (0, 32))).ravel(), 160 * 16 + 32
    np.testing.assert_allclose(decode_messages(cloud).depth, metres(DEPTH), atol=1e-6)


def test_an_image_needs_a_calibrated_camera_info_of_its_own_shape():
    image = build_image_message(get_bag_class, build_header_at(0), DEPTH)
    with pytest.raises(InputError, match="no CameraInfo"):
        decode_messages(image)
    for bad in (0 * K, np.nan * K):
        with pytest.raises(InputError, match="not calibrated"):
            decode_messages(build_info_message(get_bag_class, build_header_at(0), bad, DEPTH.shape), image)
    with pytest.raises(InputError, match="160x120, but its CameraInfo describes 848x480"):
        decode_messages(build_info_message(get_bag_class, build_header_at(0), K, (480, 848)), image)


def test_a_latched_camera_info_is_scaled_to_another_resolution_of_the_same_view():
    info = build_info_message(get_bag_class, build_header_at(0), np.diag([4, 4, 1]) @ K, (480, 640))
    np.testing.assert_allclose(
        decode_messages(info, build_image_message(get_bag_class, build_header_at(0), DEPTH)).K, K
    )


def test_a_lens_is_made_once_and_again_when_the_camera_changes():
    decoder, lenses = Decoder(), []
    for form in ("distorted plumb_bob", "distorted plumb_bob", "distorted equidistant", "16UC1"):
        info, image = build_messages(form)
        decoder.set_info(info)
        lenses.append(decoder.decode(image).lens)
    assert lenses[0] is lenses[1] is not lenses[2]
    assert lenses[3] is None


def test_depth_scale_leaves_a_cloud_in_metres_alone():
    assert decode_messages(*build_messages("cloud"), depth_scale=0.0001).unit == 1
    assert decode_messages(*build_messages("cloud", DEPTH.astype(np.float32)), depth_scale=0.001).unit == 0.001


@pytest.mark.parametrize("compress", [zlib.compress, import_zstd().compress], ids=["zlib", "zstd"])
@pytest.mark.parametrize(("depth", "encoding"), [(DEPTH, "16UC1"), (metres(DEPTH), "32FC1")])
def test_the_zstd_transport_is_lossless(depth, encoding, compress):
    image = build_zstd_image(get_bag_class, build_header_at(0), depth, encoding, compress)
    np.testing.assert_array_equal(decompress_image(image), depth)


@pytest.mark.parametrize(
    ("compress", "cause"),
    [
        (lambda data: zlib.compress(data)[:999], "cut short"),
        (lambda data: zlib.compress(100 * data), "past the limit of 38400 bytes"),
        (lambda data: data, "damaged"),
    ],
)
def test_a_bad_zstd_payload_is_refused_with_its_cause(compress, cause):
    with pytest.raises(InputError, match=cause):
        decompress_image(build_zstd_image(get_bag_class, build_header_at(0), DEPTH, compress=compress))


@pytest.mark.parametrize(
    ("topic", "setting", "expected"),
    [
        ("/depth/image_rect_raw/zstd", "auto", True),
        ("/relay/depth", "auto", False),
        ("/relay/depth", "true", True),
        ("/relay/depth", True, True),
        ("/depth/image_rect", "false", False),
    ],
)
def test_the_rectified_setting_overrides_the_topic_name(topic, setting, expected):
    assert is_rectified(topic, setting) is expected


@pytest.mark.parametrize("bad_matrix", [0 * K, np.nan * K, np.eye(3), np.diag([0.5, 0.5, 1]) @ K])
def test_an_unusable_k_or_p_is_replaced_by_the_other(bad_matrix):
    image = build_image_message(get_bag_class, build_header_at(0), DEPTH)
    bad_k = build_info_message(get_bag_class, build_header_at(0), K, DEPTH.shape, k=bad_matrix.ravel())
    np.testing.assert_allclose(decode_messages(bad_k, image).K, K)
    bad_p = build_info_message(get_bag_class, build_header_at(0), K, DEPTH.shape, p=(bad_matrix @ np.eye(3, 4)).ravel())
    np.testing.assert_allclose(decode_messages(bad_p, image, rectified=True).K, K)


def decode_sequence(cameras, order):
    """Return the letters of ``order`` whose frames are accepted. ``cameras`` maps each to (frame_id, depth, K)."""
    decoder = Decoder()
    accepted = ""
    for index, letter in enumerate(order):
        frame_id, depth, camera_K = cameras[letter]
        decoder.set_info(build_info_message(get_bag_class, build_header_at(index, frame_id), camera_K, depth.shape))
        try:
            decoder.decode(build_image_message(get_bag_class, build_header_at(index, frame_id), depth))
        except MixedCamerasError:
            continue
        accepted += letter
    return accepted


@pytest.mark.parametrize("other_frame_id", ["rear", "front"])
def test_only_one_of_two_cameras_on_a_topic_is_followed_until_it_stops(other_frame_id):
    cameras = {"a": ("front", DEPTH, K), "b": (other_frame_id, DEPTH // 2, K)}
    accepted = decode_sequence(cameras, "ab" * 20)
    assert len(set(accepted[6:])) == 1 and len(accepted) >= 20
    followed = accepted[-1]
    other = "b" if followed == "a" else "a"
    assert decode_sequence(cameras, "ab" * 20 + other * 20).endswith(other * 12)


@pytest.mark.parametrize("order", ["a" * 9 + "b" * 9 + "a" * 9, "aaacaaaaacccaaa"], ids=["switch", "occlusion"])
def test_a_lasting_switch_or_a_passing_object_loses_no_frame(order):
    cameras = {"a": ("front", DEPTH, K), "b": ("rear", DEPTH, K), "c": ("front", DEPTH // 5, K)}
    assert decode_sequence(cameras, order) == order


def test_an_image_gets_the_camera_info_of_its_own_frame_id():
    own_info, image = build_messages("16UC1")
    other_info = build_info_message(get_bag_class, build_header_at(0, "rgb"), K + np.diag([9, 9, 0]), DEPTH.shape)
    np.testing.assert_array_equal(decode_messages(own_info, other_info, image).K, K)
