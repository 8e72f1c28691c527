"""Decoding and building of ROS messages, without rclpy."""
