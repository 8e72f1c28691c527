"""Several cameras: one list of people from their skeletons, and their poses from people who walk about."""
