"""The poses of cameras, from the people whom they see at the same time."""
