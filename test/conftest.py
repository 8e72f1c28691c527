"""Keeps the tests' ROS 2 traffic on this machine, and apart from other runs and from a robot's own nodes."""

import signal

from pose_hybrid_ros.ros.testing.harness import isolate_ros_domain

isolate_ros_domain()
# A shell's background jobs ignore Ctrl-C, and the commands that the tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
