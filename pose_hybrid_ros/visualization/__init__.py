"""Images of depth frames and skeletons."""
