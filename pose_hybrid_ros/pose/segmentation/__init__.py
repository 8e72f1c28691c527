"""The pixels and surface points of each person, and depth without them."""
