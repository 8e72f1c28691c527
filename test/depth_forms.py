"""Every form in which drivers send depth, made from a clean image. The encoders here share no code with the decoder."""

import struct
import zlib
from functools import partial
from io import BytesIO

import numpy as np
from PIL import Image

from pose_hybrid_ros.messages.classes import to_byte_array
from pose_hybrid_ros.messages.encode import (
    build_cloud_message,
    build_image_message,
    build_info_message,
    unproject_depth,
)

IMAGE, INFO, POINTS = "/camera/depth/image_raw", "/camera/depth/camera_info", "/camera/depth/points"
LENSES = {
    "plumb_bob": [0.09, -0.27, 0.002, -0.001, 0.09],
    "rational_polynomial": [5.2, 3.4, 5e-5, -1e-4, 0.17, 5.5, 5.1, 0.93],
    "equidistant": [0.03, -0.02, 0.01, -0.002],
}


def build_ripple_scene(height=120, width=160):
    """A smooth scene with a hole, in millimetres, and its intrinsics."""
    rows, columns = np.indices((height, width)) / [[[height]], [[width]]]
    depth = (2500 + 900 * columns - 500 * rows + 150 * np.sin(9 * columns) * np.cos(7 * rows)).astype(np.uint16)
    depth[height // 8 : height // 5, width // 2 : width * 5 // 8] = 0
    return depth, np.array([[0.9 * width, 0, width / 2 - 1.3], [0, 0.91 * width, height / 2 + 0.6], [0, 0, 1]])


def encode_png(values):
    file = BytesIO()
    Image.fromarray(values).save(file, "PNG", compress_level=1)
    return file.getvalue()


def encode_rvl_reference(values):
    flat, numbers, previous, start = values.ravel().tolist(), [], 0, 0
    while start < len(flat):
        first = next((i for i in range(start, len(flat)) if flat[i]), len(flat))
        end = next((i for i in range(first, len(flat)) if not flat[i]), len(flat))
        numbers += [first - start, end - first]
        for value in flat[first:end]:
            numbers.append(2 * (value - previous) if value >= previous else 2 * (previous - value) - 1)
            previous = value
        start = end
    nibbles = []
    for number in numbers:
        while number > 7:
            nibbles.append(8 + number % 8)
            number //= 8
        nibbles.append(number)
    words = np.reshape(nibbles + [0] * (-len(nibbles) % 8), (-1, 8)) @ 16 ** np.arange(7, -1, -1)
    return struct.pack("<II", *values.shape[::-1]) + words.astype("<u4").tobytes()


def bend(rays, model, D):
    """OpenCV's documented formulas, on (..., 2) rays."""
    x, y = np.moveaxis(rays, -1, 0)
    r = np.hypot(x, y) + 1e-12
    if model == "equidistant":
        theta = np.arctan(r)
        return rays * (theta * np.polyval([*D[::-1], 1], theta**2) / r)[..., None]
    k1, k2, p1, p2, k3, k4, k5, k6 = [*D, 0, 0, 0][:8]
    radial = np.polyval([k3, k2, k1, 1], r**2) / np.polyval([k6, k5, k4, 1], r**2)
    shift = [2 * p1 * x * y + p2 * (r**2 + 2 * x**2), p1 * (r**2 + 2 * y**2) + 2 * p2 * x * y]
    return rays * radial[..., None] + np.stack(shift, axis=-1)


def distort_image(depth, K, model, cache={}):  # noqa: B006
    """The image that the lens would have taken, and each of its pixels' rays."""
    key = (depth.shape, K.tobytes(), model)
    if key not in cache:
        bent = (np.stack(np.indices(depth.shape)[::-1], axis=-1) - K[:2, 2]) / K.diagonal()[:2]
        cache[key] = bent.copy()
        for _ in range(40):
            cache[key] += bent - bend(cache[key], model, LENSES[model])
    rays = cache[key]
    columns, rows = np.moveaxis(np.rint(rays * K.diagonal()[:2] + K[:2, 2]).astype(int), -1, 0)
    return np.pad(depth, 1)[np.clip(rows + 1, 0, depth.shape[0] + 1), np.clip(columns + 1, 0, depth.shape[1] + 1)], rays


def build_plain_messages(cls, header, depth, K, convert=lambda depth: depth, **changes):
    image = build_image_message(cls, header, convert(depth))
    for name, value in changes.items():
        setattr(image, name, value)
    return [(INFO, build_info_message(cls, header, K, depth.shape)), (IMAGE, image)]


def metres(depth, holes=(np.nan,)):
    return np.where(depth > 0, depth / 1000, np.resize(holes, depth.shape)).astype(np.float32)


def build_padded_messages(cls, header, depth, K, padding):
    rows = np.pad(np.ascontiguousarray(depth).view(np.uint8), ((0, 0), (0, padding)), constant_values=9)
    data = cls("sensor_msgs/msg/Image")(data=to_byte_array(rows)).data
    return build_plain_messages(cls, header, depth, K, step=rows.shape[1], data=data)


def build_compressed_messages(cls, header, depth, K, name):
    values, a, b = depth, 0.0, 0.0
    if name.startswith("32FC1"):
        a, b = 100 * 101, 1 - 100 * 101 / 10  # the plugin's defaults: quantisation 100, up to 10 m
        values = np.where((depth > 0) & (depth < 10_000), a / np.maximum(depth / 1000, 0.2) + b, 0).astype(np.uint16)
    data = struct.pack("<iff", 0, a, b) + (encode_rvl_reference if name.endswith("rvl") else encode_png)(values)
    image = cls("sensor_msgs/msg/CompressedImage")(
        header=header, format=name, data=to_byte_array(np.frombuffer(data, "u1"))
    )
    return [(INFO, build_info_message(cls, header, K, depth.shape)), (f"{IMAGE}/compressedDepth", image)]


def build_zstd_image(cls, header, depth, encoding="16UC1", compress=zlib.compress):
    """Return the message of zstd_image_transport, which compresses with zlib in its released versions."""
    data = struct.pack("<IIBII", *depth.shape, 0, depth.strides[0], len(encoding)) + encoding.encode()
    data += compress(depth.tobytes())
    return cls("sensor_msgs/msg/CompressedImage")(
        header=header, format="zstd", data=to_byte_array(np.frombuffer(data, "u1"))
    )


def build_distorted_messages(cls, header, depth, K, model, label=None):
    info = build_info_message(cls, header, K, depth.shape, distortion_model=label or model, d=LENSES[model])
    return [(INFO, info), (IMAGE, build_image_message(cls, header, distort_image(depth, K, model)[0]))]


def build_rectified_messages(cls, header, depth, K):
    """K and D are the raw image's, as kinect2_bridge and image_proc leave them."""
    raw = (np.diag([1.2, 1.2, 1]) @ K).ravel().tolist()
    info = build_info_message(cls, header, K, depth.shape, k=raw, d=LENSES["rational_polynomial"])
    return [(INFO, info), ("/camera/depth/image_rect", build_image_message(cls, header, depth))]


def build_windowed_messages(cls, header, depth, K, binning, margin):
    """The image is a window, ``margin`` pixels in from each side, of a sensor with ``binning`` times its pitch."""
    height, width = binning * np.array(depth.shape)
    full = np.diag([binning, binning, 1.0]) @ K + margin * np.array([[0, 0, 1], [0, 0, 1], [0, 0, 0]])
    window = {"x_offset": margin, "y_offset": margin, "height": int(height), "width": int(width)} if margin else {}
    roi, size = cls("sensor_msgs/msg/RegionOfInterest")(**window), (int(height + 2 * margin), int(width + 2 * margin))
    info = build_info_message(cls, header, full, size, binning_x=binning, binning_y=binning, roi=roi)
    return [(INFO, info), (IMAGE, build_image_message(cls, header, depth))]


def build_cloud_messages(cls, header, depth, K, keep="all", x_forward=False, layout=None, lens=None, holes=np.nan):
    points = unproject_depth(depth, K)
    if lens:  # as an Azure Kinect's: the unrectified image's points, in whole millimetres
        depth, rays = distort_image(depth, K, lens)
        points = np.rint(np.dstack([rays, np.ones(depth.shape)]) * depth[..., None]) / 1000
    points[depth == 0] = holes
    if x_forward:
        points = points[..., [2, 0, 1]] * [1, -1, -1]
    if keep != "all":
        points = points[depth > 0] if keep != "flat" else points.reshape(-1, 3)
    if keep == "shuffled":
        points = np.random.default_rng(0).permutation(points)
    if layout:
        records = np.ones(points.shape[:-1], layout)
        records["x"], records["y"], records["z"] = np.moveaxis(points, -1, 0)
        points = records
    return [(POINTS, build_cloud_message(cls, header, points))]


def _build_layout(names, code="<f4"):
    return [(name, code) for name in names.split()]


#: name: function(message_class, header, depth, K) -> [(topic, message)], the frame last.
FORMS = {
    "16UC1": build_plain_messages,
    "mono16": partial(build_plain_messages, encoding="mono16"),
    "32FC1": partial(build_plain_messages, convert=metres),
    "32FC1 with infinities": partial(build_plain_messages, convert=partial(metres, holes=(np.nan, np.inf, -np.inf))),
    "big-endian 16UC1": partial(build_plain_messages, convert=lambda depth: depth.astype(">u2")),
    "big-endian 32FC1": partial(build_plain_messages, convert=lambda depth: metres(depth).astype(">f4")),
    "padded rows": partial(build_padded_messages, padding=64),
    "oddly padded rows": partial(build_padded_messages, padding=3),
    "png": partial(build_compressed_messages, name="16UC1; compressedDepth png"),
    "png unnamed": partial(build_compressed_messages, name="16UC1; compressedDepth"),
    "png of floats": partial(build_compressed_messages, name="32FC1; compressedDepth png"),
    "rvl": partial(build_compressed_messages, name="16UC1; compressedDepth rvl"),
    "rvl of floats": partial(build_compressed_messages, name="32FC1; compressedDepth rvl"),
    **{f"distorted {model}": partial(build_distorted_messages, model=model) for model in LENSES},
    "distorted, 8 labelled plumb_bob": partial(
        build_distorted_messages, model="rational_polynomial", label="plumb_bob"
    ),
    "rectified beside raw coefficients": build_rectified_messages,
    "binning": partial(build_windowed_messages, binning=2, margin=0),
    "region of interest": partial(build_windowed_messages, binning=1, margin=40),
    "binned region of interest": partial(build_windowed_messages, binning=2, margin=60),
    "cloud": build_cloud_messages,
    "cloud with zeros for holes": partial(build_cloud_messages, holes=0),
    "cloud x-forward": partial(build_cloud_messages, x_forward=True, holes=np.inf),
    "cloud with extra fields": partial(
        build_cloud_messages, layout=_build_layout("x y z rgb normal_x normal_y normal_z curvature")
    ),
    "cloud in another order, packed": partial(
        build_cloud_messages, layout=[("ring", "u1"), *_build_layout("z intensity x y")]
    ),
    "cloud of doubles": partial(build_cloud_messages, layout=_build_layout("x y z", "<f8")),
    "cloud big-endian": partial(build_cloud_messages, layout=_build_layout("x y z", ">f4")),
    "cloud unorganised": partial(build_cloud_messages, keep="readings"),
    "cloud unorganised with holes": partial(build_cloud_messages, keep="flat"),
    "cloud unorganised, shuffled doubles": partial(
        build_cloud_messages, keep="shuffled", layout=_build_layout("y x z", "<f8")
    ),
    "cloud unorganised x-forward": partial(build_cloud_messages, keep="readings", x_forward=True),
    "distorted cloud": partial(build_cloud_messages, lens="rational_polynomial"),
    "distorted cloud unorganised": partial(build_cloud_messages, lens="rational_polynomial", keep="readings"),
}
