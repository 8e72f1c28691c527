"""Depth frames, lens models, and the resampled views that the stages read."""
