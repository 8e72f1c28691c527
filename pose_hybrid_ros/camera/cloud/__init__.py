"""Projection of point clouds to depth frames."""
