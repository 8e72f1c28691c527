"""Pose estimation for one person, from a torso proposal to joints."""
