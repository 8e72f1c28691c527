# An obstacle layer for Nav2: the global costmap gets no people, and the local one does. Merge this into your own file,
# and add `depth_layer` to the `plugins` of both costmaps.
global_costmap:
  global_costmap:
    ros__parameters:
      depth_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        observation_sources: scene
        scene:
          topic: /pose_hybrid/depth_without_people/points
          data_type: PointCloud2
          marking: true
          clearing: true
          min_obstacle_height: 0.1
          max_obstacle_height: 2.0
          obstacle_max_range: 3.5
          raytrace_max_range: 4.0

local_costmap:
  local_costmap:
    ros__parameters:
      depth_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        observation_sources: scene people
        scene:
          topic: /pose_hybrid/depth_without_people/points
          data_type: PointCloud2
          marking: true
          clearing: true
          min_obstacle_height: 0.1
          max_obstacle_height: 2.0
          obstacle_max_range: 3.5
          raytrace_max_range: 4.0
        people:
          topic: /pose_hybrid/people_points
          data_type: PointCloud2
          # With output_frame, set sensor_frame to the camera's frame: ranges are measured from it.
          marking: true
          clearing: false
          min_obstacle_height: 0.0
          max_obstacle_height: 2.0
          obstacle_max_range: 3.5
