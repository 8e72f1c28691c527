"""Following people over time."""
