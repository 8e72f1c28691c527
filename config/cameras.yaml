# The cameras of camera.launch.py. To add or replace one, write a file like this and pass it as cameras_file:=PATH.
#
#   package      the driver's ROS package
#   launch       its launch file; or
#   executable   its node, with `command` for the node's command line and `arguments` as its parameters
#   arguments    for the driver; those on the command line win
#   name         the argument that names the driver's topics and TF frames, set from namespace:= so that two cameras do
#                not collide. A driver without one is put into the namespace instead
#   depth_topic  with {argument} filled in; CameraInfo is its sibling. Or `points_topic`, for a cloud
#   versions     for a version of the package: the keys that differ from that version on
realsense:
  package: realsense2_camera
  launch: rs_launch.py
  arguments: {camera_namespace: camera, camera_name: camera}
  name: camera_name
  depth_topic: "{camera_namespace}/{camera_name}/depth/image_rect_raw"

# Other models have their own launch file, as in driver_launch:=femto_bolt.launch.py
orbbec:
  package: orbbec_camera
  launch: gemini_330_series.launch.py
  arguments: {camera_name: camera, enable_point_cloud: false}
  name: camera_name
  depth_topic: "{camera_name}/depth/image_raw"

# The driver's own defaults are 5 frames a second, and a wide mode that cannot reach 30.
azure_kinect:
  package: azure_kinect_ros_driver
  launch: driver.launch.py
  arguments: {fps: 30, depth_mode: NFOV_UNBINNED, point_cloud: false, rgb_point_cloud: false}
  depth_topic: depth/image_raw

openni2:
  package: openni2_camera
  launch: camera_with_cloud_norgb.launch.py
  arguments: {namespace: camera}
  name: namespace
  depth_topic: "{namespace}/depth/image_raw"
  versions:
    "2.2.1": {depth_topic: "{namespace}/depth_raw/image"}

# The node, since the driver's launch file always opens an RViz of its own.
kinect1:
  package: kinect_ros2
  executable: kinect_ros2_node
  depth_topic: depth/image_raw

kinect2:
  package: kinect2_bridge
  launch: kinect2_bridge_launch.yaml
  arguments: {base_name: kinect2}
  name: base_name
  depth_topic: "{base_name}/sd/image_depth_rect"

zed:
  package: zed_wrapper
  launch: zed_camera.launch.py
  arguments: {camera_model: zed2i, camera_name: zed, node_name: zed_node}
  name: camera_name
  depth_topic: "{camera_name}/{node_name}/depth/depth_registered"

oak:
  package: depthai_ros_driver
  launch: camera.launch.py
  arguments: {name: oak}
  name: name
  depth_topic: "{name}/stereo/image_raw"
  versions:
    "3": {launch: driver.launch.py}

# Bridges an rgbd_camera of a simulation that is running; sensor:= is its <topic>.
gazebo:
  package: ros_gz_bridge
  executable: parameter_bridge
  command:
    - "/{sensor}/depth_image@sensor_msgs/msg/Image[gz.msgs.Image"
    - "/{sensor}/camera_info@sensor_msgs/msg/CameraInfo[gz.msgs.CameraInfo"
  arguments: {sensor: rgbd_camera}
  depth_topic: "/{sensor}/depth_image"
