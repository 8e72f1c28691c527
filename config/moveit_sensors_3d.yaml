# An octomap without people for MoveIt 2. Copy this to config/sensors_3d.yaml of your MoveIt configuration package.
# The updater starts only if all of these keys are present, with these types.
sensors:
  - depth_without_people
depth_without_people:
  sensor_plugin: occupancy_map_monitor/PointCloudOctomapUpdater
  point_cloud_topic: /pose_hybrid/depth_without_people/points
  max_range: 3.0
  point_subsample: 1
  padding_offset: 0.05
  padding_scale: 1.0
  max_update_rate: 5.0
  filtered_cloud_topic: filtered_cloud
