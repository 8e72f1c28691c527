import pytest

from pose_hybrid_ros import InputError
from pose_hybrid_ros.messages.errors import AmbiguousTopicError, MissingCameraInfoError
from pose_hybrid_ros.messages.topics import (
    CLOUD,
    COMPRESSED,
    IMAGE,
    INFO,
    check_depth_topic_name,
    find_depth_topic,
    find_info_topic,
)


def infer_types(names):
    kinds = {
        "camera_info": INFO,
        "points": CLOUD,
        "points2": CLOUD,
        "joint_cloud": CLOUD,
        "point_cloud": CLOUD,
        "cloud_registered": CLOUD,
        "people_points": CLOUD,
        "xyz": CLOUD,
        "compressedDepth": COMPRESSED,
        "compressed": COMPRESSED,
        "zstd": COMPRESSED,
    }
    return {name: kinds.get(name.rpartition("/")[2], IMAGE) for name in names.split()}


def has_16_bits(topic):
    return not any(word in topic for word in ("/color/image", "/rgb/image"))


@pytest.mark.parametrize(
    "names",  # the image that should be chosen, its CameraInfo, and the rest
    [
        "/c/c/depth/image_rect_raw /c/c/depth/camera_info /c/c/aligned_depth_to_color/image_raw /c/c/color/image_raw"
        " /c/c/aligned_depth_to_color/camera_info /c/c/depth/color/points /c/c/depth/image_rect_raw/compressedDepth",
        "/depth/image_raw /depth/camera_info /depth_to_rgb/image_raw /depth_to_rgb/camera_info /points2 /ir/image_raw"
        " /ir/camera_info /rgb/image_raw /rgb/camera_info",
        "/camera/depth/image_raw /camera/depth/camera_info /camera/depth/image /camera/depth/image_rect",
        "/kinect2/sd/image_depth_rect /kinect2/sd/camera_info /kinect2/sd/image_ir_rect",
        "/z/depth/depth_registered /z/depth/camera_info /z/confidence/confidence_map /z/disparity/map",
        "/oak/stereo/image_raw /oak/stereo/camera_info /oak/points /oak/rgb/image_raw /oak/rgb/camera_info",
        "/rgbd_camera/depth_image /rgbd_camera/camera_info /rgbd_camera/points /pose_hybrid/joint_cloud",
        "/d/Depth_0/image/data /d/Depth_0/info/camera_info /d/Color_0/info/camera_info",
        "/depth/image_raw/compressedDepth /depth/camera_info /lidar/points",
        "/depth_image /camera_info",
        "/c/depth/image_raw/compressedDepth /c/depth/camera_info /c/depth/image_raw/compressed /c/depth/image_raw/zstd",
        "/c/depth/image_raw/zstd /c/depth/camera_info /c/depth/image_raw/compressed",
        "/c/depth/image_raw /c/depth/camera_info /c/depth/image_raw/zstd /c/ir/image_raw/zstd /c/ir/camera_info",
        "/c/depth/image /c/depth/camera_info /p/depth_without_people/image /p/depth_without_people/camera_info",
        "/camera/depth_registered/image /camera/rgb/camera_info /other/rgb/camera_info",
        "/tof/range /calibration/camera_info",
    ],
)
def test_one_cameras_depth_and_calibration_are_found(names):
    topics = infer_types(names)
    image = find_depth_topic(topics, has_16_bits)
    assert [image, find_info_topic(topics, image)] == names.split()[:2]


def test_the_cloud_is_taken_where_the_image_has_no_calibration():
    assert find_depth_topic(infer_types("/camera/depth/image_raw /camera/depth/points")) == "/camera/depth/points"


@pytest.mark.parametrize(
    "names",
    [
        "/front/depth/image /front/depth/camera_info /rear/depth/image /rear/depth/camera_info",
        "/a/depth/image /a/depth/camera_info /b/aligned_depth/image/compressedDepth /b/aligned_depth/camera_info",
        "/depth_front/image /depth_front/camera_info /depth_rear/image/compressedDepth /depth_rear/camera_info",
        "/front/points /rear/points",
    ],
)
def test_two_cameras_are_not_chosen_between(names):
    with pytest.raises(AmbiguousTopicError, match="choose one of .*, .*"):
        find_depth_topic(infer_types(names))


@pytest.mark.parametrize("info", ["/camera/color/camera_info", "/camera/depth_to_rgb/camera_info"])
def test_another_streams_calibration_is_never_guessed(info):
    with pytest.raises(MissingCameraInfoError, match=info):
        find_info_topic(infer_types(f"/camera/depth/image_raw {info}"), "/camera/depth/image_raw")


def test_disparity_and_infrared_are_refused_by_name():
    check_depth_topic_name("/disparity/depth")
    check_depth_topic_name("/first/camera/depth/image_rect_raw")
    for topic, kind in (("/zed/disparity/map", "disparity"), ("/ir/image_raw/compressedDepth", "infrared")):
        with pytest.raises(InputError, match=f"is {kind} by its name"):
            check_depth_topic_name(topic)


@pytest.mark.parametrize(
    "names",  # The first is expected.
    [
        "/zed/zed_node/point_cloud/cloud_registered /pose_hybrid/joint_cloud /pose_hybrid/people_points",
        "/robot/kinect/point_cloud /robot/lidar/point_cloud",
        "/tof/xyz",
    ],
)
def test_a_cloud_is_found_under_any_name(names):
    assert find_depth_topic(infer_types(names)) == names.split()[0]
