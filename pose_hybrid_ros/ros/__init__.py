"""The ROS 2 node. Importing this package loads nothing, so launch files can use its light modules."""
