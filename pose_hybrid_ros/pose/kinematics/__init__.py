"""A kinematic capsule body, and its fit to a person's depth points."""
